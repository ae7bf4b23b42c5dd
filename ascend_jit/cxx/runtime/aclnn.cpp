// The objects that callers of operators make: ACL's descriptions, and aclnn's arguments.
#include <stdlib.h>
#include <string.h>

#include "aclnn/aclnn_base.h"
#include "runtime.h"

struct aclTensorDesc {
    aclDataType dataType;
    aclFormat format;
    size_t numDims;
    int64_t* dims;
};

struct aclDataBuffer {
    void* data;
    size_t size;
};

namespace ascend_jit {

Bytes checked(const void* start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 4096) {
        static_cast<void>(static_cast<const volatile char*>(start)[offset]);
    }
    if (size > 0) {
        static_cast<void>(static_cast<const volatile char*>(start)[size - 1]);
    }
    return {start, size};
}

namespace {

template <typename Value>
Bytes valuesAt(const Value* values, uint64_t count)
{
    call("aclnn.objects.require_count", count);
    return checked(values, count * sizeof(Value));  // NOLINT: some values are pointers
}

template <typename Object, typename... Arguments>
Object* create(const char* name, const Arguments&... arguments)
{
    return reinterpret_cast<Object*>(call<uintptr_t>(name, arguments...));
}

template <typename Array, typename Value>
Array* createArray(const char* kind, const Value* values, uint64_t size)
{
    return create<Array>("aclnn.objects.create_array", textOf(kind), valuesAt(values, size));
}

aclnnStatus destroy(const char* kind, const void* object)
{
    call("aclnn.objects.destroy", textOf(kind), number(object));
    return ACLNN_SUCCESS;
}

}  // namespace

extern "C" {

aclnnStatus aclnnInit(const char* configPath) { return aclInit(configPath); }
aclnnStatus aclnnFinalize() { return aclFinalize(); }

const char* aclGetRecentErrMsg() { return create<const char>("aclnn.refusals.take_message"); }

size_t aclDataTypeSize(aclDataType dataType)
{
    return call<size_t>("aclnn.objects.bytes_in", static_cast<int>(dataType), 1);
}

aclTensorDesc* aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t* dims,
                                   aclFormat format)
{
    if (numDims < 0 || (numDims > 0 && dims == nullptr)) {
        return nullptr;
    }
    const auto count = static_cast<size_t>(numDims);
    auto* const desc = new aclTensorDesc{dataType, format, count, new int64_t[count]};
    for (size_t index = 0; index < count; ++index) {
        desc->dims[index] = dims[index];
    }
    return desc;
}

void aclDestroyTensorDesc(const aclTensorDesc* desc)
{
    if (desc != nullptr) {
        delete[] desc->dims;
        delete desc;
    }
}

aclDataType aclGetTensorDescType(const aclTensorDesc* desc) { return desc->dataType; }
aclFormat aclGetTensorDescFormat(const aclTensorDesc* desc) { return desc->format; }
size_t aclGetTensorDescNumDims(const aclTensorDesc* desc) { return desc->numDims; }

size_t aclGetTensorDescElementCount(const aclTensorDesc* desc)
{
    size_t count = 1;
    for (size_t index = 0; index < desc->numDims; ++index) {
        count *= desc->dims[index];
    }
    return count;
}

size_t aclGetTensorDescSize(const aclTensorDesc* desc)
{
    return call<size_t>("aclnn.objects.bytes_in", static_cast<int>(desc->dataType),
                        aclGetTensorDescElementCount(desc));
}

aclError aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, int64_t* dimSize)
{
    if (desc == nullptr || dimSize == nullptr || index >= desc->numDims) {
        return ACL_ERROR_INVALID_PARAM;
    }
    *dimSize = desc->dims[index];
    return ACL_SUCCESS;
}

aclDataBuffer* aclCreateDataBuffer(void* data, size_t size)
{
    return new aclDataBuffer{data, size};
}

aclError aclDestroyDataBuffer(const aclDataBuffer* dataBuffer)
{
    const aclError status = dataBuffer != nullptr ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
    delete dataBuffer;
    return status;
}

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData)
{
    return create<aclTensor>(
        "aclnn.objects.create_tensor", valuesAt(viewDims, viewDimsNum), static_cast<int>(dataType),
        valuesAt(stride, stride != nullptr ? viewDimsNum : 0), offset, static_cast<int>(format),
        valuesAt(storageDims, storageDims != nullptr ? storageDimsNum : 0), number(tensorData));
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size)
{
    return create<aclTensorList>("aclnn.objects.create_list", textOf("aclTensor"),
                                 valuesAt(value, size));
}

aclScalarList* aclCreateScalarList(const aclScalar* const* value, uint64_t size)
{
    return create<aclScalarList>("aclnn.objects.create_list", textOf("aclScalar"),
                                 valuesAt(value, size));
}

aclScalar* aclCreateScalar(void* value, aclDataType dataType)
{
    return create<aclScalar>("aclnn.objects.create_scalar",
                             checked(value, aclDataTypeSize(dataType)), static_cast<int>(dataType));
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size)
{
    return createArray<aclIntArray>("aclIntArray", value, size);
}

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size)
{
    return createArray<aclFloatArray>("aclFloatArray", value, size);
}

aclBoolArray* aclCreateBoolArray(const bool* value, uint64_t size)
{
    return createArray<aclBoolArray>("aclBoolArray", value, size);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return destroy("aclTensor", tensor); }
aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return destroy("aclScalar", scalar); }
aclnnStatus aclDestroyScalarList(const aclScalarList* array)
{
    return destroy("aclScalarList", array);
}
aclnnStatus aclDestroyIntArray(const aclIntArray* array) { return destroy("aclIntArray", array); }
aclnnStatus aclDestroyBoolArray(const aclBoolArray* array)
{
    return destroy("aclBoolArray", array);
}
aclnnStatus aclDestroyFloatArray(const aclFloatArray* array)
{
    return destroy("aclFloatArray", array);
}
aclnnStatus aclDestroyTensorList(const aclTensorList* array)
{
    return destroy("aclTensorList", array);
}
}

}  // namespace ascend_jit
