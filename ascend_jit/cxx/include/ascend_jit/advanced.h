// The high-level vector calls whose C++ is not generated.
#pragma once

#include "ascend_jit/generated/calls.h"
#include "ascend_jit/softmax.h"
#include "ascend_jit/vector.h"

namespace ascend_jit {

template <int32_t _Rank>
auto extentsOf(const uint32_t* shape)
{
    static_assert(_Rank == 1 || _Rank == 2, "An A2 has this call for one or two dimensions.");
    return computed([shape](Message& message) {
        if constexpr (_Rank == 1) {
            putCall(message, "tuple_of", shape[0]);
        } else {
            putCall(message, "tuple_of", shape[0], shape[1]);
        }
    });
}

}  // namespace ascend_jit

namespace AscendC {

inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG;

// Its twelve forms take no braces, so Python can choose among them.
template <typename _Tp, bool _IsReuseSource = false,
          const AscendQuantConfig& _Config = ASCEND_QUANT_DEFAULT_CFG, typename... _Rest>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<_Tp>& src, const _Rest&... rest)
{
    ascend_jit::callOnVectors("AscendQuant config", dst, src, rest..., _Config);
}

// With one scale, whose own type is deduced.

template <typename _Tp, typename _Up, DeQuantMode _Mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<_Tp>& dst, const LocalTensor<int32_t>& src, _Up scale,
                   const LocalTensor<uint8_t>& buffer, const DequantParams& params)
{
    static_assert(std::is_same_v<_Up, float> || std::is_same_v<_Up, bfloat16_t>,
                  "A single scale is a float or a bfloat16_t.");
    ascend_jit::callOnVectors("AscendDequant mode", dst, src, scale, buffer, params, _Mode);
}

template <typename _Tp, typename _Up, DeQuantMode _Mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<_Tp>& dst, const LocalTensor<int32_t>& src, _Up scale,
                   const DequantParams& params)
{
    static_assert(std::is_same_v<_Up, float> || std::is_same_v<_Up, bfloat16_t>,
                  "A single scale is a float or a bfloat16_t.");
    ascend_jit::callOnVectors("AscendDequant mode", dst, src, scale, params, _Mode);
}

#define ASCEND_JIT_BROADCAST(Name)                                                                \
    template <typename _Tp, int32_t _Rank, int32_t _Axis, bool _IsReuseSource = false,            \
              typename... _Bytes>                                                                 \
    void Name(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src, const uint32_t* dstShape, \
              const uint32_t* srcShape, const LocalTensor<_Bytes>&... buffer)                     \
    {                                                                                             \
        ascend_jit::callOnVectors(                                                                \
            "Broadcast dim axis", dst, src, ascend_jit::extentsOf<_Rank>(dstShape),               \
            ascend_jit::extentsOf<_Rank>(srcShape), buffer..., _Rank, _Axis);                     \
    }
ASCEND_JIT_BROADCAST(Broadcast)
ASCEND_JIT_BROADCAST(BroadCast)
#undef ASCEND_JIT_BROADCAST

namespace Pattern::Reduce {
struct AR : std::integral_constant<int32_t, 0> {};
struct RA : std::integral_constant<int32_t, 1> {};
}  // namespace Pattern::Reduce

#define ASCEND_JIT_REDUCTION(Name)                                                             \
    template <typename _Tp, typename _Pattern, bool _IsReuseSource = false>                    \
    void Name(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src,                        \
              const LocalTensor<uint8_t>& buffer, const uint32_t* shape, bool isPadded)        \
    {                                                                                          \
        ascend_jit::callOnVectors(#Name " pattern isReuseSource", dst, src, buffer,            \
                                  ascend_jit::extentsOf<2>(shape), isPadded, _Pattern::value,  \
                                  _IsReuseSource);                                             \
    }                                                                                          \
    template <typename _Tp, typename _Pattern, bool _IsReuseSource = false>                    \
    void Name(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src, const uint32_t* shape, \
              bool isPadded)                                                                   \
    {                                                                                          \
        ascend_jit::callOnVectors(#Name " pattern isReuseSource", dst, src,                    \
                                  ascend_jit::extentsOf<2>(shape), isPadded, _Pattern::value,  \
                                  _IsReuseSource);                                             \
    }
ASCEND_JIT_REDUCTION(ReduceSum)
ASCEND_JIT_REDUCTION(ReduceMean)
ASCEND_JIT_REDUCTION(ReduceMax)
ASCEND_JIT_REDUCTION(ReduceMin)
#undef ASCEND_JIT_REDUCTION

template <typename _Tp, typename _Sum = _Tp, bool _IsReuseSource = false, bool _IsBasic = false,
          int32_t _Axis = -1>
void Mean(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src,
          const LocalTensor<uint8_t>& buffer, const MeanParams& params)
{
    ascend_jit::callOnVectors("Mean accType", dst, src, buffer, params,
                              ascend_jit::dtypeOf<_Sum>());
}

template <typename _Tp, typename _Sum = _Tp, bool _IsReuseSource = false, bool _IsBasic = false,
          int32_t _Axis = -1>
void Mean(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src, const MeanParams& params)
{
    ascend_jit::callOnVectors("Mean accType", dst, src, params, ascend_jit::dtypeOf<_Sum>());
}

}  // namespace AscendC
