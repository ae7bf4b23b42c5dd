// ASCENDC_TPL_*: the template parameters of an operator's kernel, and the tiling keys for them.
// cxx/operators/templates.py reads the declarations from the kernel's text.
#pragma once

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_AICORE 8
#define ASCENDC_TPL_VECTORCORE 9
#define ASCENDC_TPL_MIX_AICORE 10
#define ASCENDC_TPL_MIX_VECTOR_CORE 11

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#if defined(ASCEND_JIT_SURVEY)
// The declarations stay in the text.
#elif defined(ASCENDC_TPL_KERNEL)
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#else

#include <vector>

#include "graph/types.h"

namespace ascend_jit {

struct TemplateParameter {
    // Any number or enumerator will do, as it does in braces for the vendor's compiler.
    struct Number {
        template <typename _Tp>
        Number(_Tp number) : value(static_cast<uint64_t>(number))  // NOLINT
        {}
        uint64_t value;
    };

    const char* kind;
    const char* name;
    std::vector<Number> numbers;
};

inline uint64_t templateKey(const std::vector<TemplateParameter>& parameters,
                            const std::vector<TemplateParameter::Number>& values)
{
    const auto declared = computed([&parameters](Message& message) {
        message.pushName("tuple_of");
        for (const TemplateParameter& each : parameters) {
            putCall(message, "templates.declared", textOf(each.kind), textOf(each.name),
                    Bytes{each.numbers.data(), each.numbers.size() * sizeof(uint64_t)});
        }
        message.push(WordKind::Call, 0, parameters.size());
    });
    return call<uint64_t>("templates.key_of", declared,
                          Bytes{values.data(), values.size() * sizeof(uint64_t)});
}

}  // namespace ascend_jit

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

// clang-format off
#define ASCENDC_TPL_DTYPE_DECL(name, ...) {"DTYPE", #name, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) {"DATATYPE", #name, {__VA_ARGS__}}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) {"FORMAT", #name, {__VA_ARGS__}}
#define ASCENDC_TPL_UINT_DECL(name, ...) {"UINT", #name, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) {"BOOL", #name, {__VA_ARGS__}}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) {"KERNEL_TYPE", #name, {__VA_ARGS__}}
#define ASCENDC_TPL_ARGS_DECL(Operator, ...) \
    static const std::vector<::ascend_jit::TemplateParameter> g_tilingDeclareParams{__VA_ARGS__}
// clang-format on

#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(...) ::ascend_jit::templateKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
