// ACL's calls, as calls of cxx/running/device.py.
#include "acl/acl.h"

#include <string.h>

#include "ascend_jit/numbers.h"
#include "runtime.h"
#include "runtime/rt_ffts.h"

using ascend_jit::call;
using ascend_jit::number;
using ascend_jit::resultOf;

namespace {

template <typename... Arguments>
aclError run(const char* name, const Arguments&... arguments)
{
    call(name, arguments...);
    return ACL_SUCCESS;
}

template <typename Value>
aclError give(Value* place, Value value)
{
    if (place == nullptr) {
        return ACL_ERROR_INVALID_PARAM;
    }
    *place = value;
    return ACL_SUCCESS;
}

template <typename... Arguments>
aclError make(void** place, const char* name, const Arguments&... arguments)
{
    return give(place, reinterpret_cast<void*>(call<uintptr_t>(name, arguments...)));
}

// Where the bytes really are. The copy is made here, so that a wild host pointer is reported.
struct Ends {
    void* target;
    const void* source;
};

template <typename Stream>
aclError copy(void* dst, size_t destMax, const void* src, size_t count, int kind, Stream stream)
{
    if (count > 0) {
        const auto ends =
            call<Ends>("device.start_copy", number(dst), destMax, number(src), count, kind, stream);
        if (ends.target != nullptr) {
            memmove(ends.target, ends.source, count);
        }
        call("device.end_copy");
    }
    return ACL_SUCCESS;
}

template <typename Stream>
aclError fill(void* dst, size_t maxCount, int32_t value, size_t count, Stream stream)
{
    if (count > 0) {
        const auto ends =
            call<Ends>("device.start_fill", number(dst), maxCount, value, count, stream);
        if (ends.target != nullptr) {
            memset(ends.target, value, count);
        }
        call("device.end_copy");
    }
    return ACL_SUCCESS;
}

constexpr uint32_t devicesInServer = 8;
constexpr uint64_t syncAddress = uint64_t{1} << 47;  // above all that a process maps unasked

}  // namespace

extern "C" {

aclError aclInit(const char* /*configPath*/) { return ACL_SUCCESS; }
aclError aclFinalize() { return run("streams.wait_for_all"); }
aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) { return ACL_SUCCESS; }

float aclFloat16ToFloat(aclFloat16 value)
{
    half number;
    memcpy(static_cast<void*>(&number), &value, sizeof value);
    return number;
}

aclFloat16 aclFloatToFloat16(float value)
{
    const half number = value;
    aclFloat16 bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

aclError aclrtSetDevice(int32_t deviceId)
{
    return deviceId < 0 ? ACL_ERROR_INVALID_PARAM : run("acl_contexts.set_device", deviceId);
}

aclError aclrtGetDevice(int32_t* deviceId)
{
    return give(deviceId, call<int32_t>("acl_contexts.current_device"));
}

aclError aclrtResetDevice(int32_t deviceId) { return run("streams.wait_for_device", deviceId); }
aclError aclrtGetDeviceCount(uint32_t* count) { return give(count, devicesInServer); }
aclError aclrtGetRunMode(aclrtRunMode* runMode) { return give(runMode, ACL_HOST); }

aclError aclrtGetDeviceInfo(uint32_t /*deviceId*/, aclrtDevAttr attr, int64_t* value)
{
    return give(value, call<int64_t>("device.count_cores", attr == ACL_DEV_ATTR_VECTOR_CORE_NUM));
}

const char* aclrtGetSocName()
{
    struct Text {
        char letters[32];
    };
    static const auto name = call<Text>("device.chip_name");
    return name.letters;
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId)
{
    return deviceId < 0 ? ACL_ERROR_INVALID_PARAM : make(context, "acl_contexts.create", deviceId);
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
    return call<bool>("acl_contexts.select", number(context)) ? ACL_SUCCESS
                                                              : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtDestroyContext(aclrtContext context)
{
    return run("streams.wait_for_device", resultOf("acl_contexts.destroy", number(context)));
}

aclError aclrtGetHardwareSyncAddr(void** addr)
{
    return give(addr, reinterpret_cast<void*>(syncAddress));
}

rtError_t rtGetC2cCtrlAddr(uint64_t* addr, uint32_t* len)
{
    return give(len, 0U) != ACL_SUCCESS ? ACL_ERROR_INVALID_PARAM : give(addr, syncAddress);
}

// Programs pass a size of 0 and a null pointer for a bias that they do not have.

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/)
{
    return size == 0 ? ACL_ERROR_INVALID_PARAM : make(devPtr, "device.allocate", size);
}

aclError aclrtMallocHost(void** hostPtr, size_t size)
{
    return size == 0 ? ACL_ERROR_INVALID_PARAM : make(hostPtr, "device.allocate_on_host", size);
}

aclError aclrtFree(void* devPtr)
{
    return devPtr == nullptr ? ACL_ERROR_INVALID_PARAM : run("device.free", number(devPtr));
}

aclError aclrtFreeHost(void* hostPtr)
{
    const bool isFreed =
        hostPtr != nullptr && ascend_jit::call<bool>("device.free_on_host", number(hostPtr));
    return isFreed ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind)
{
    return copy(dst, destMax, src, count, kind, nullptr);
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream)
{
    return copy(dst, destMax, src, count, kind, number(stream));
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count)
{
    return fill(devPtr, maxCount, value, count, nullptr);
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream)
{
    return fill(devPtr, maxCount, value, count, number(stream));
}

aclError aclrtCreateStream(aclrtStream* stream) { return make(stream, "streams.create"); }
aclError aclrtDestroyStream(aclrtStream stream)
{
    return call<bool>("streams.destroy", number(stream)) ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtSynchronizeStream(aclrtStream stream) { return run("streams.wait", number(stream)); }

aclError aclrtSynchronizeDevice()
{
    return run("streams.wait_for_device", resultOf("acl_contexts.current_device"));
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t /*timeout*/)
{
    return aclrtSynchronizeStream(stream);
}

aclError aclrtCreateEvent(aclrtEvent* event) { return make(event, "streams.create_event"); }
aclError aclrtDestroyEvent(aclrtEvent event) { return run("streams.destroy_event", number(event)); }

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t /*flag*/)
{
    return aclrtCreateEvent(event);
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t /*flag*/)
{
    return aclrtCreateEvent(event);
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    return run("streams.record", number(event), number(stream));
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
    return run("streams.follow", number(stream), number(event));
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    return run("streams.wait_for_event", number(event));
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent)
{
    const auto ns = call<int64_t>("streams.ns_between", number(startEvent), number(endEvent));
    return give(ms, static_cast<float>(ns) / 1e6F);
}
}
