// OpDef and its builders. Each call goes to its namesake in Python's mc2.OpDef, through
// cxx/operators/definitions.py.
#pragma once

#include <string>
#include <vector>

#include "ascend_jit/operators/contexts.h"
#include "graph/operator.h"

namespace ascend_jit {

template <typename _Tp>
auto listOf(const char* decoder, const std::vector<_Tp>& values)
{
    return computed([decoder, &values](Message& message) {
        putCall(message, decoder, Bytes{values.data(), values.size() * sizeof(_Tp)});
    });
}

inline auto stringOf(const char* text)
{
    return computed([text](Message& message) {
        putCall(message, "text", textOf(text != nullptr ? text : ""));
    });
}

template <typename _Tp>
auto hostFunction(ge::graphStatus (*function)(_Tp*))
{
    return computed([function](Message& message) {
        putCall(message, "contexts.HostFunction", callableOnHost(function));
    });
}

// `_Self` is the class that derives from it, which each of its calls returns.
template <typename _Self>
class Builder {
public:
    explicit Builder(Kept object) : object_(object) {}
    Kept self() const { return object_; }

protected:
    template <typename... _Args>
    _Self& apply(const char* method, const _Args&... arguments)
    {
        call("definitions.apply", object_, textOf(method), arguments...);
        return static_cast<_Self&>(*this);
    }

    // A builder of one of its parts. Users may keep the reference, so it is never freed.
    template <typename _Part, typename... _Args>
    _Part& part(const char* method, const _Args&... arguments)
    {
        return *new _Part(call<Kept>("definitions.apply", object_, textOf(method), arguments...));
    }

    Kept object_;
};

}  // namespace ascend_jit

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);
using PARAM_GENERALIZE_FUNC = ge::graphStatus (*)(const ge::Operator&, const ge::AscendString&,
                                                  ge::AscendString&);
}  // namespace optiling

namespace ops {

enum Option { OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3 };
enum class FollowType : uint32_t { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope : uint32_t { ALL, TILING };
enum class FormatCheckOption : uint32_t { DEFAULT, STRICT };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum HcclServerType : uint32_t { AICPU, AICORE, CCU, MAX };
enum class ScalarType {
    UINT64,
    INT64,
    UINT32,
    INT32,
    UINT16,
    INT16,
    UINT8,
    INT8,
    FLOAT32,
    FLOAT16
};

struct ScalarVar {
    template <typename _Tp>
    ScalarVar(ScalarType type, _Tp number)
        : scalar_type(type),
          isReal(std::is_floating_point_v<_Tp>),
          real(static_cast<double>(number)),
          integer(isReal ? 0 : static_cast<int64_t>(number))
    {}

    ScalarType scalar_type;
    int32_t isReal;
    double real;
    int64_t integer;
};

class OpParamDef : public ascend_jit::Builder<OpParamDef> {
    using Types = const std::vector<ge::DataType>&;
    using Formats = const std::vector<ge::Format>&;

public:
    using Builder::Builder;

    OpParamDef& ParamType(Option option) { return apply("ParamType", static_cast<int>(option)); }
    OpParamDef& DataType(Types types) { return set("DataType", types); }
    OpParamDef& DataTypeList(Types types) { return set("DataTypeList", types); }
    OpParamDef& DataTypeForBinQuery(Types types) { return set("DataTypeForBinQuery", types); }
    OpParamDef& Format(Formats formats) { return set("Format", formats); }
    OpParamDef& FormatList(Formats formats) { return set("FormatList", formats); }
    OpParamDef& UnknownShapeFormat(Formats formats) { return set("UnknownShapeFormat", formats); }
    OpParamDef& FormatForBinQuery(Formats formats) { return set("FormatForBinQuery", formats); }
    OpParamDef& IgnoreContiguous() { return apply("IgnoreContiguous"); }
    OpParamDef& AutoContiguous() { return apply("AutoContiguous"); }
    OpParamDef& Scalar() { return apply("Scalar"); }
    OpParamDef& ScalarList() { return apply("ScalarList"); }
    OpParamDef& To(const char* name) { return apply("To", ascend_jit::stringOf(name)); }
    OpParamDef& Version(uint32_t version) { return apply("Version", version); }
    OpParamDef& Comment(const char* /*comment*/) { return *this; }
    OpParamDef& OutputShapeDependOnCompute() { return apply("OutputShapeDependOnCompute"); }
    OpParamDef& InitValue(uint64_t value) { return apply("InitValue", value); }

    OpParamDef& To(ge::DataType type)
    {
        return apply("To",
                     ascend_jit::resultOf("definitions.element_type", static_cast<int>(type)));
    }

    OpParamDef& Follow(const char* name, FollowType kind = FollowType::ALL)
    {
        return apply("Follow", ascend_jit::stringOf(name), static_cast<int>(kind));
    }

    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL)
    {
        return apply("ValueDepend", static_cast<int>(option), static_cast<int>(scope));
    }

    OpParamDef& InitValue(const ScalarVar& value)
    {
        const ascend_jit::Bytes bytes{&value, sizeof value};
        return apply("InitValue", ascend_jit::resultOf("definitions.scalar", bytes));
    }

    OpParamDef& InitValue(const std::vector<ScalarVar>& values)
    {
        return apply("InitValue", ascend_jit::listOf("definitions.scalars", values));
    }

private:
    OpParamDef& set(const char* method, Types types)
    {
        return apply(method, ascend_jit::listOf("definitions.element_types", types));
    }

    OpParamDef& set(const char* method, Formats formats)
    {
        return apply(method, ascend_jit::listOf("definitions.formats", formats));
    }
};

class OpAttrDef : public ascend_jit::Builder<OpAttrDef> {
public:
    using Builder::Builder;

    OpAttrDef& AttrType(Option option) { return apply("AttrType", static_cast<int>(option)); }
    OpAttrDef& Version(uint32_t version) { return apply("Version", version); }
    OpAttrDef& Comment(const char* /*comment*/) { return *this; }
    OpAttrDef& Bool() { return apply("Bool"); }
    OpAttrDef& Float() { return apply("Float"); }
    OpAttrDef& Int() { return apply("Int"); }
    OpAttrDef& String() { return apply("String"); }
    OpAttrDef& ListBool() { return apply("ListBool"); }
    OpAttrDef& ListFloat() { return apply("ListFloat"); }
    OpAttrDef& ListInt() { return apply("ListInt"); }
    OpAttrDef& ListListInt() { return apply("ListListInt"); }
    OpAttrDef& Bool(bool value) { return apply("Bool", value); }
    OpAttrDef& Float(float value) { return apply("Float", static_cast<double>(value)); }
    OpAttrDef& Int(int64_t value) { return apply("Int", value); }
    OpAttrDef& String(const char* value) { return apply("String", ascend_jit::stringOf(value)); }

    OpAttrDef& ListBool(const std::vector<bool>& values)
    {
        const std::vector<int64_t> numbers(values.begin(), values.end());
        return apply("ListBool", ascend_jit::listOf("definitions.integers", numbers));
    }

    OpAttrDef& ListFloat(const std::vector<float>& values)
    {
        return apply("ListFloat", ascend_jit::listOf("definitions.floats", values));
    }

    OpAttrDef& ListInt(const std::vector<int64_t>& values)
    {
        return apply("ListInt", ascend_jit::listOf("definitions.integers", values));
    }

    OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>& lists)
    {
        return apply("ListListInt", ascend_jit::computed([&lists](ascend_jit::Message& message) {
                         message.pushName("tuple_of");
                         for (const auto& values : lists) {
                             put(message, ascend_jit::listOf("definitions.integers", values));
                         }
                         message.push(ascend_jit::WordKind::Call, 0, lists.size());
                     }));
    }

    bool IsRequired() const
    {
        return ascend_jit::call<bool>("definitions.apply", self(),
                                      ascend_jit::textOf("IsRequired"));
    }
};

class OpAICoreConfig : public ascend_jit::Builder<OpAICoreConfig> {
public:
    explicit OpAICoreConfig(const char* /*soc*/) : OpAICoreConfig() {}
    OpAICoreConfig() : Builder(ascend_jit::call<ascend_jit::Kept>("definitions.Config")) {}
    OpAICoreConfig(const OpAICoreConfig& other) : Builder(other) { *this = other; }

    OpAICoreConfig& operator=(const OpAICoreConfig& other)
    {
        object_ = ascend_jit::call<ascend_jit::Kept>("definitions.copy_of", other.self());
        return *this;
    }

    OpParamDef& Input(const char* name) { return tensor("Input", name); }
    OpParamDef& Output(const char* name) { return tensor("Output", name); }

    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value)
    {
        return apply("ExtendCfgInfo", ascend_jit::stringOf(key), ascend_jit::stringOf(value));
    }

    // These steer only the graph compiler.
    OpAICoreConfig& DynamicCompileStaticFlag(bool /*flag*/) { return *this; }
    OpAICoreConfig& DynamicFormatFlag(bool /*flag*/) { return *this; }
    OpAICoreConfig& DynamicRankSupportFlag(bool /*flag*/) { return *this; }
    OpAICoreConfig& DynamicShapeSupportFlag(bool /*flag*/) { return *this; }
    OpAICoreConfig& NeedCheckSupportFlag(bool /*flag*/) { return *this; }
    OpAICoreConfig& PrecisionReduceFlag(bool /*flag*/) { return *this; }

private:
    OpParamDef& tensor(const char* method, const char* name)
    {
        return part<OpParamDef>(method, ascend_jit::stringOf(name));
    }
};

class OpAICoreDef : public ascend_jit::Builder<OpAICoreDef> {
public:
    using Builder::Builder;

    OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*))
    {
        return apply("SetTiling", ascend_jit::hostFunction(function));
    }

    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config = {})
    {
        ascend_jit::call("definitions.add_config", ascend_jit::stringOf(soc), config.self());
        return *this;
    }

    OpAICoreDef& LaunchWithZeroEleOutputTensors(bool flag)
    {
        return apply("LaunchWithZeroEleOutputTensors", flag);
    }

    // Only the graph compiler calls these functions.
    OpAICoreDef& SetCheckSupport(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
    OpAICoreDef& SetOpSelectFormat(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
    OpAICoreDef& SetOpSupportInfo(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
    OpAICoreDef& SetOpSpecInfo(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
    OpAICoreDef& SetParamGeneralize(optiling::PARAM_GENERALIZE_FUNC /*function*/) { return *this; }
};

class OpMC2Def : public ascend_jit::Builder<OpMC2Def> {
public:
    using Builder::Builder;

    OpMC2Def& HcclGroup(const char* name) { return apply("HcclGroup", ascend_jit::stringOf(name)); }

    OpMC2Def& HcclGroup(const std::vector<const char*>& names)
    {
        for (const char* name : names) {
            HcclGroup(name);
        }
        return *this;
    }

    void HcclServerType(enum HcclServerType type, const char* soc = nullptr)
    {
        apply("HcclServerType", static_cast<int>(type), ascend_jit::stringOf(soc));
    }
};

// An operator's implementation for a CPU, which has no bearing on its call on the AI Cores.
class OpAICPUDef {
public:
    OpAICPUDef& Engine(const char* /*value*/) { return *this; }
    OpAICPUDef& ComputeCost(const char* /*value*/) { return *this; }
    OpAICPUDef& OpkernelLib(const char* /*value*/) { return *this; }
    OpAICPUDef& KernelSo(const char* /*value*/) { return *this; }
    OpAICPUDef& FunctionName(const char* /*value*/) { return *this; }
    OpAICPUDef& FlagPartial(bool /*flag*/) { return *this; }
    OpAICPUDef& FlagAsync(bool /*flag*/) { return *this; }
    OpAICPUDef& UserDefined(bool /*flag*/) { return *this; }
    OpAICPUDef& ExtendCfgInfo(const char* /*key*/, const char* /*value*/) { return *this; }
};

using OpHostCPUDef = OpAICPUDef;

class OpDef : public ascend_jit::Builder<OpDef> {
public:
    explicit OpDef(const char* /*name*/)
        : Builder(ascend_jit::call<ascend_jit::Kept>("definitions.current"))
    {}

    OpParamDef& Input(const char* name) { return named<OpParamDef>("Input", name); }
    OpParamDef& Output(const char* name) { return named<OpParamDef>("Output", name); }
    OpAttrDef& Attr(const char* name) { return named<OpAttrDef>("Attr", name); }
    OpAICoreDef& AICore() { return part<OpAICoreDef>("AICore"); }
    OpMC2Def& MC2() { return part<OpMC2Def>("MC2"); }
    OpAICPUDef& AICPU() { return onCpu_; }
    OpHostCPUDef& HostCPU() { return onCpu_; }

    OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*))
    {
        return apply("SetInferShape", ascend_jit::hostFunction(function));
    }

    OpDef& SetInferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*))
    {
        return apply("SetInferDataType", ascend_jit::hostFunction(function));
    }

    OpDef& FormatMatchMode(FormatCheckOption option)
    {
        return apply("FormatMatchMode", static_cast<uint32_t>(option));
    }

    // These are for graphs, and for comments in generated headers.
    OpDef& SetInferShapeRange(ge::graphStatus (*)(gert::InferShapeRangeContext*)) { return *this; }
    OpDef& EnableFallBack() { return *this; }
    OpDef& Comment(CommentSection /*section*/, const char* /*comment*/) { return *this; }

private:
    template <typename _Part>
    _Part& named(const char* method, const char* name)
    {
        return part<_Part>(method, ascend_jit::stringOf(name));
    }

    OpAICPUDef onCpu_;
};

}  // namespace ops
