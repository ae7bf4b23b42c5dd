// OP_ADD and the other macros that make an operator's parts known as its library loads.
#pragma once

// Projects count on these coming with the vendor's headers.
#include <cmath>
#include <functional>
#include <iostream>
#include <set>
#include <sstream>

#include "ascend_jit/operators/prototype.h"
#include "securec.h"

namespace ascend_jit {

template <typename _Operator>
ge::graphStatus define(const char* name)
{
    const _Operator definition(name);
    return ge::GRAPH_SUCCESS;
}

// It lasts for as long as the process, since each call on its chip may read it.
template <typename _Info>
ge::graphStatus makeCompileInfo(void** place)
{
    *place = new _Info();
    return ge::GRAPH_SUCCESS;
}

}  // namespace ascend_jit

namespace gert {

// For functions that a project keeps apart from its OpDef.
class OpImplRegisterV2 {
public:
    using TilingKernelFunc = ge::graphStatus (*)(TilingContext*);
    using InferShapeKernelFunc = ge::graphStatus (*)(InferShapeContext*);
    using InferDataTypeKernelFunc = ge::graphStatus (*)(InferDataTypeContext*);
    using InferShapeRangeKernelFunc = ge::graphStatus (*)(InferShapeRangeContext*);

    explicit OpImplRegisterV2(const char* name) : name_(name) {}

    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t /*capacity*/ = 0)
    {
        return note("Tiling", function);
    }

    template <typename _Info>
    OpImplRegisterV2& TilingParse(ge::graphStatus (*function)(TilingParseContext*))
    {
        return note("CompileInfo", &ascend_jit::makeCompileInfo<_Info>)
            .note("TilingParse", function);
    }

    OpImplRegisterV2& InferShape(InferShapeKernelFunc function)
    {
        return note("InferShape", function);
    }

    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function)
    {
        return note("InferDataType", function);
    }

    // These are for graphs. In a single-operator call, ValueDepend decides what the host can read.
    OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc /*function*/) { return *this; }
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t>) { return *this; }

private:
    template <typename _Function>
    OpImplRegisterV2& note(const char* role, _Function function)
    {
        ascend_jit::enrolPart(role, name_, function);
        return *this;
    }

    const char* name_;
};

}  // namespace gert

namespace optiling {

// Only a graph runs its tiling function on the device.
struct DeviceOpImplRegister {
    template <typename _Function>
    DeviceOpImplRegister& Tiling(_Function /*function*/)
    {
        return *this;
    }
};

}  // namespace optiling

#define OP_ADD(Operator, ...)             \
    static const bool ASCEND_JIT_UNIQUE = \
        ::ascend_jit::enrolPart("OpDef", #Operator, &::ascend_jit::define<Operator>);

#define IMPL_OP(Operator) \
    static const ::gert::OpImplRegisterV2 ASCEND_JIT_UNIQUE = ::gert::OpImplRegisterV2(#Operator)
#define IMPL_OP_OPTILING IMPL_OP
#define IMPL_OP_INFERSHAPE IMPL_OP

#define DEVICE_IMPL_OP_OPTILING(Operator)                             \
    static const ::optiling::DeviceOpImplRegister ASCEND_JIT_UNIQUE = \
        ::optiling::DeviceOpImplRegister()

#define REGISTER_OP_AICORE_CONFIG(Operator, soc, ...)                                        \
    static const bool ASCEND_JIT_UNIQUE = ::ascend_jit::enrolPart(                           \
        "Config", #Operator, +[](void*) -> ge::graphStatus {                                 \
            ::ascend_jit::call("definitions.add_spare_config", ::ascend_jit::stringOf(#soc), \
                               (__VA_ARGS__)().self());                                      \
            return ge::GRAPH_SUCCESS;                                                        \
        });
