// What an operator's host functions get. These classes hold nothing: each call goes to the Python
// context of the function that is running, in cxx/operators/contexts.py.
#pragma once

#include "ascend_jit/operators/logging.h"
#include "ascend_jit/operators/shapes.h"
#include "ascend_jit/tiling_data.h"
#include "tiling/platform/platform_ascendc.h"

namespace ascend_jit {

// Memory of Python's, which lasts until the host function returns.
template <typename _Tp, typename... _Args>
_Tp* lent(const char* name, const _Args&... arguments)
{
    return reinterpret_cast<_Tp*>(call<uintptr_t>(name, arguments...));
}

template <typename _Result, typename... _Args>
_Result askContext(const char* method, const _Args&... arguments)
{
    return call<_Result>("contexts.ask", textOf(method), arguments...);
}

// The declared types that an attribute may have, to be read as a `_Tp`.
template <typename _Tp>
constexpr const char* attributeKinds()
{
    if constexpr (std::is_same_v<_Tp, char>) {
        return "String";
    } else if constexpr (std::is_same_v<_Tp, bool>) {
        return "Bool";
    } else if constexpr (std::is_integral_v<_Tp> || std::is_enum_v<_Tp>) {
        return sizeof(_Tp) == 1 ? "Int Bool" : "Int";
    } else if constexpr (std::is_floating_point_v<_Tp>) {
        return sizeof(_Tp) == sizeof(float) ? "Float" : "double";
    } else if constexpr (std::is_same_v<_Tp, gert::ContinuousVector>) {
        return "ListInt ListFloat ListBool";
    } else if constexpr (std::is_same_v<_Tp, gert::TypedContinuousVector<int64_t>>) {
        return "ListInt";
    } else if constexpr (std::is_same_v<_Tp, gert::TypedContinuousVector<float>>) {
        return "ListFloat";
    } else if constexpr (std::is_same_v<_Tp, gert::ContinuousVectorVector>) {
        return "ListListInt";
    } else {
        return "";
    }
}

}  // namespace ascend_jit

namespace gert {

class RuntimeAttrs {
public:
    template <typename _Tp>
    const _Tp* GetAttrPointer(size_t index) const
    {
        const char* kinds = ascend_jit::attributeKinds<std::remove_cv_t<_Tp>>();
        return ascend_jit::lent<_Tp>("contexts.attribute", index, ascend_jit::textOf(kinds));
    }

    size_t GetAttrNum() const { return ascend_jit::call<size_t>("contexts.count_attributes"); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }

    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const
    {
        return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
    }

    const TypedContinuousVector<float>* GetListFloat(size_t index) const
    {
        return GetAttrPointer<TypedContinuousVector<float>>(index);
    }

    const ContinuousVectorVector* GetListListInt(size_t index) const
    {
        return GetAttrPointer<ContinuousVectorVector>(index);
    }
};

// `index` counts the tensors that were passed. `declared` counts those of the prototype, and
// `position` the tensors of a DYNAMIC one.
class ExtendedKernelContext {
public:
    const char* GetNodeName() const { return ascend_jit::lent<char>("contexts.node_name"); }
    const char* GetNodeType() const { return GetNodeName(); }

    const RuntimeAttrs* GetAttrs() const
    {
        static const RuntimeAttrs attributes;
        return &attributes;
    }

    const Tensor* GetInputTensor(size_t index) const { return tensor("GetInputTensor", index); }
    const Tensor* GetInputDesc(size_t index) const { return GetInputTensor(index); }
    const Tensor* GetOutputDesc(size_t index) const { return tensor("GetOutputDesc", index); }

    const Tensor* GetDynamicInputTensor(size_t declared, size_t position) const
    {
        return tensor("GetDynamicInputTensor", declared, position);
    }

    const Tensor* GetDynamicInputDesc(size_t declared, size_t position) const
    {
        return GetDynamicInputTensor(declared, position);
    }

    const Tensor* GetOptionalInputTensor(size_t declared) const { return first(declared); }
    const Tensor* GetOptionalInputDesc(size_t declared) const { return first(declared); }
    const Tensor* GetRequiredInputTensor(size_t declared) const { return first(declared); }
    const Tensor* GetRequiredInputDesc(size_t declared) const { return first(declared); }

protected:
    const Tensor* first(size_t declared) const { return GetDynamicInputTensor(declared, 0); }

private:
    template <typename... _Indices>
    static const Tensor* tensor(const char* getter, _Indices... indices)
    {
        return ascend_jit::lent<Tensor>("contexts.tensor", ascend_jit::textOf(getter), indices...);
    }
};

}  // namespace gert

namespace ascend_jit {

// A tiling function gets its inputs' shapes as StorageShapes, and InferShape as plain Shapes.
template <typename _Shape>
class ContextWithShapes : public gert::ExtendedKernelContext {
public:
    const _Shape* GetInputShape(size_t index) const { return shapeOf(GetInputTensor(index)); }
    const _Shape* GetOptionalInputShape(size_t declared) const { return shapeOf(first(declared)); }
    const _Shape* GetRequiredInputShape(size_t declared) const { return shapeOf(first(declared)); }

    const _Shape* GetDynamicInputShape(size_t declared, size_t position) const
    {
        return shapeOf(GetDynamicInputTensor(declared, position));
    }

protected:
    // A tensor starts with both.
    static const _Shape* shapeOf(const gert::Tensor* tensor)
    {
        return reinterpret_cast<const _Shape*>(tensor);
    }
};

inline fe::PlatFormInfos* platformOfCall() { return lent<fe::PlatFormInfos>("contexts.platform"); }

}  // namespace ascend_jit

namespace gert {

// The buffer that carries the tiling data to the kernel.
class TilingData {
public:
    void* GetData() const { return ascend_jit::lent<void>("contexts.tiling_buffer"); }
    size_t GetCapacity() const { return ask("GetCapacity"); }
    size_t GetDataSize() const { return ask("GetDataSize"); }
    void SetDataSize(size_t size) { ask("SetDataSize", size); }

private:
    template <typename... _Args>
    static size_t ask(const char* method, _Args... arguments)
    {
        return ascend_jit::call<size_t>("contexts.ask_buffer", ascend_jit::textOf(method),
                                        arguments...);
    }
};

class TilingContext : public ascend_jit::ContextWithShapes<StorageShape> {
public:
    const StorageShape* GetOutputShape(size_t index) const { return shapeOf(GetOutputDesc(index)); }
    fe::PlatFormInfos* GetPlatformInfo() const { return ascend_jit::platformOfCall(); }

    // What the function for TilingParse has filled, or null without one.
    template <typename _Tp = void>
    const _Tp* GetCompileInfo() const
    {
        return ascend_jit::lent<_Tp>("contexts.compile_info");
    }

    bool InputIsView(size_t index) const
    {
        return ascend_jit::askContext<bool>("InputIsView", index);
    }

    ge::graphStatus SetBlockDim(uint32_t blocks) { return set("SetBlockDim", blocks); }
    ge::graphStatus SetTilingKey(uint64_t key) { return set("SetTilingKey", key); }
    ge::graphStatus SetNeedAtomic(bool isNeeded) { return set("SetNeedAtomic", isNeeded); }
    ge::graphStatus SetAicpuBlockDim(uint32_t blocks) { return set("SetAicpuBlockDim", blocks); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return set("SetScheduleMode", mode); }
    uint32_t GetBlockDim() const { return ascend_jit::askContext<uint32_t>("GetBlockDim"); }
    uint64_t GetTilingKey() const { return ascend_jit::askContext<uint64_t>("GetTilingKey"); }

    size_t* GetWorkspaceSizes(size_t count)
    {
        return ascend_jit::lent<size_t>("contexts.workspace_sizes", count);
    }

    TilingData* GetRawTilingData()
    {
        static TilingData buffer;
        return &buffer;
    }

    // The buffer as a struct, which is not constructed. Null if that is too large.
    template <typename _Tp>
    _Tp* GetTilingData()
    {
        TilingData* const buffer = GetRawTilingData();
        if (sizeof(_Tp) > buffer->GetCapacity()) {
            return nullptr;
        }
        buffer->SetDataSize(sizeof(_Tp));
        ascend_jit::noteWritten<_Tp>(buffer->GetData());
        return static_cast<_Tp*>(buffer->GetData());
    }

private:
    template <typename _Tp>
    static ge::graphStatus set(const char* method, _Tp value)
    {
        return ascend_jit::askContext<ge::graphStatus>(method, value);
    }
};

class TilingParseContext : public ExtendedKernelContext {
public:
    fe::PlatFormInfos* GetPlatformInfo() const { return ascend_jit::platformOfCall(); }

    template <typename _Tp>
    _Tp* GetCompiledInfo()
    {
        return ascend_jit::lent<_Tp>("contexts.compile_info");
    }
};

class InferShapeContext : public ascend_jit::ContextWithShapes<Shape> {
public:
    Shape* GetOutputShape(size_t index)
    {
        return ascend_jit::lent<Shape>("contexts.output_shape", index);
    }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    ge::DataType GetInputDataType(size_t index) const { return typeOf(GetInputTensor(index)); }
    ge::DataType GetOptionalInputDataType(size_t declared) const { return typeOf(first(declared)); }
    ge::DataType GetRequiredInputDataType(size_t declared) const { return typeOf(first(declared)); }

    ge::DataType GetDynamicInputDataType(size_t declared, size_t position) const
    {
        return typeOf(GetDynamicInputTensor(declared, position));
    }

    ge::DataType GetOutputDataType(size_t index) const
    {
        return ascend_jit::call<ge::DataType>("contexts.output_type", index);
    }

    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type)
    {
        return ascend_jit::askContext<ge::graphStatus>(
            "SetOutputDataType", index,
            ascend_jit::resultOf("definitions.element_type", static_cast<int>(type)));
    }

private:
    static ge::DataType typeOf(const Tensor* tensor)
    {
        return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED;
    }
};

// Ranges are for graphs. Projects define such a function, and nothing here calls it.
template <typename _Tp>
class Range {
public:
    _Tp* GetMin() const { return least_; }
    _Tp* GetMax() const { return greatest_; }

private:
    _Tp* least_ = nullptr;
    _Tp* greatest_ = nullptr;
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    InferShapeRangeContext() = delete;
    const Range<Shape>* GetInputShapeRange(size_t /*index*/) const { return nullptr; }
    Range<Shape>* GetOutputShapeRange(size_t /*index*/) { return nullptr; }
};

}  // namespace gert
