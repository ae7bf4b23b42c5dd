// The vector calls whose C++ is not generated: those with lists, or with results in references.
#pragma once

#include "ascend_jit/generated/calls.h"

namespace ascend_jit {

template <typename _Tp>
auto listOf(const _Tp* entries, uint32_t count)
{
    return computed([entries, count](Message& message) {
        message.pushName("tuple_of");
        for (uint32_t index = 0; index < count; ++index) {
            put(message, entries[index]);
        }
        message.push(WordKind::Call, 0, count);
    });
}

template <typename _Result = void, typename... _Args>
_Result callOnVectors(const char* name, const _Args&... arguments)
{
    ascend_jit_uses_vectors();
    return call<_Result>(name, arguments...);
}

// The index comes as an integer's bits in a number of the value's type.
template <typename _Tp>
void getExtreme(const char* name, _Tp& value, _Tp& index)
{
    using Bits = std::conditional_t<sizeof(_Tp) == 2, uint16_t, uint32_t>;
    value = callOnVectors<_Tp>(".__getitem__", resultOf(name, dtypeOf<_Tp>()), 0);
    const auto bits = call<Bits>(".__getitem__", resultOf(name, dtypeOf<_Tp>()), 1);
    __builtin_memcpy(static_cast<void*>(&index), &bits, sizeof bits);
}

}  // namespace ascend_jit

namespace AscendC {

constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr int32_t VDEQ_TENSOR_SIZE = 16;
constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;

// Masks

class AscendCUtils {
public:
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return 32; }
    static constexpr int32_t GetC0Count(int32_t elementBytes) { return GetC0Size() / elementBytes; }
    static void SetOverflow(uint64_t mode) { ascend_jit::call("AscendCUtils.SetOverflow", mode); }

    template <typename _Tp, bool _IsSetMask = true>
    static void SetMask(uint64_t high, uint64_t low)
    {
        if (_IsSetMask) {
            SetVectorMask<_Tp>(high, low);
        }
    }

    template <typename _Tp, bool _IsSetMask = true>
    static void SetMask(int32_t lanes)
    {
        if (_IsSetMask) {
            SetVectorMask<_Tp>(lanes);
        }
    }

    template <bool _IsSetMask = true>
    static void ResetMask()
    {
        if (_IsSetMask) {
            AscendC::ResetMask();
        }
    }

    template <typename _Tp>
    static void SetMaskCount()
    {
        AscendC::SetMaskCount();
    }

    template <typename _Tp>
    static void SetMaskNorm()
    {
        AscendC::SetMaskNorm();
    }
};

// Arithmetic

// A program may name the scalar's type too, as in Muls<half, half, false>.
#define ASCEND_JIT_WITH_SCALAR_TYPE(name)                                         \
    template <typename _Tp, typename _Up, bool _IsSetMask = true>                 \
    void name(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src,           \
              ascend_jit::Same<_Up> scalar, int32_t count)                        \
    {                                                                             \
        name<_Tp, _IsSetMask>(dst, src, scalar, count);                           \
    }                                                                             \
    template <typename _Tp, typename _Up, bool _IsSetMask = true, typename _Mask, \
              typename... _Rest>                                                  \
    void name(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src,           \
              ascend_jit::Same<_Up> scalar, _Mask mask, uint8_t repeats,          \
              const UnaryRepeatParams& strides, _Rest... rest)                    \
    {                                                                             \
        name<_Tp, _IsSetMask>(dst, src, scalar, mask, repeats, strides, rest...); \
    }
ASCEND_JIT_WITH_SCALAR_TYPE(Adds)
ASCEND_JIT_WITH_SCALAR_TYPE(Muls)
ASCEND_JIT_WITH_SCALAR_TYPE(Maxs)
ASCEND_JIT_WITH_SCALAR_TYPE(Mins)
ASCEND_JIT_WITH_SCALAR_TYPE(LeakyRelu)
ASCEND_JIT_WITH_SCALAR_TYPE(ShiftLeft)
ASCEND_JIT_WITH_SCALAR_TYPE(ShiftRight)
#undef ASCEND_JIT_WITH_SCALAR_TYPE

template <bool _IsSetMask, typename _Mask>
void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0,
                const LocalTensor<int32_t>& src1, _Mask mask, uint8_t repeats,
                const BinaryRepeatParams& strides)
{
    AddDeqRelu<half, int32_t, _IsSetMask>(dst, src0, src1, mask, repeats, strides);
}

struct VdeqInfo {
    VdeqInfo() = default;
    VdeqInfo(const float* scales, const int16_t* offsets, const bool* signs)
    {
        for (int32_t lane = 0; lane < VDEQ_TENSOR_SIZE; ++lane) {
            vdeqScale[lane] = scales[lane];
            vdeqOffset[lane] = offsets[lane];
            vdeqSignMode[lane] = signs[lane];
        }
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

template <typename _Tp>
void SetDeqScale(const LocalTensor<_Tp>& vdeq, const VdeqInfo& info)
{
    using ascend_jit::listOf;
    ascend_jit::call("SetDeqScale", vdeq,
                     ascend_jit::resultOf("VdeqInfo", listOf(info.vdeqScale, VDEQ_TENSOR_SIZE),
                                          listOf(info.vdeqOffset, VDEQ_TENSOR_SIZE),
                                          listOf(info.vdeqSignMode, VDEQ_TENSOR_SIZE)));
}

template <typename _Tp>
void GetReduceRepeatMaxMinSpr(_Tp& value, _Tp& index)
{
    ascend_jit::getExtreme("GetReduceRepeatMaxMinSpr", value, index);
}

template <typename _Tp>
void GetReduceMaxMinCount(_Tp& value, _Tp& index)
{
    ascend_jit::getExtreme("GetReduceMaxMinCount", value, index);
}

// Rearranging

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };  // which the chip ignores
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

template <typename _Tp, typename _Up, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src,
                const LocalTensor<_Up>& bits, bool isCounted, uint32_t mask,
                const GatherMaskParams& params, uint64_t& kept)
{
    kept =
        ascend_jit::callOnVectors<uint64_t>("GatherMask", dst, src, bits, isCounted, mask, params);
}

template <typename _Tp, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<_Tp>& dst, const LocalTensor<_Tp>& src, uint8_t pattern,
                bool isCounted, uint32_t mask, const GatherMaskParams& params, uint64_t& kept)
{
    kept = ascend_jit::callOnVectors<uint64_t>("GatherMask", dst, src, pattern, isCounted, mask,
                                               params);
}

template <typename _Tp>
void TransDataTo5HD(const LocalTensor<_Tp> (&targets)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<_Tp> (&sources)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params)
{
    ascend_jit::callOnVectors("TransDataTo5HD",
                              ascend_jit::listOf(targets, NCHW_CONV_ADDR_LIST_SIZE),
                              ascend_jit::listOf(sources, NCHW_CONV_ADDR_LIST_SIZE), params);
}

template <typename _Tp>
void TransDataTo5HD(const uint64_t* targets, const uint64_t* sources,
                    const TransDataTo5HDParams& params)
{
    ascend_jit::callOnVectors("TransDataTo5HD", ascend_jit::dtypeOf<_Tp>(),
                              ascend_jit::listOf(targets, NCHW_CONV_ADDR_LIST_SIZE),
                              ascend_jit::listOf(sources, NCHW_CONV_ADDR_LIST_SIZE), params);
}

// Sorting

template <typename _Tp>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<_Tp>& first, const LocalTensor<_Tp>& second,
                   const LocalTensor<_Tp>& third, const LocalTensor<_Tp>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth)
    {}

    LocalTensor<_Tp> src1, src2, src3, src4;
};

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool stopsEarly, uint16_t queues, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stopsEarly),
          validBit(queues),
          repeatTimes(static_cast<uint8_t>(repeats))
    {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename _Tp>
void MrgSort(const LocalTensor<_Tp>& dst, const MrgSortSrcList<_Tp>& src, const MrgSort4Info& info)
{
    using ascend_jit::resultOf;
    ascend_jit::callOnVectors(
        "MrgSort", dst, resultOf("MrgSortSrcList", src.src1, src.src2, src.src3, src.src4),
        resultOf("MrgSort4Info", ascend_jit::listOf(info.elementLengths, MRG_SORT_ELEMENT_LEN),
                 info.ifExhaustedSuspension, info.validBit, info.repeatTimes));
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth)
{
    uint16_t* const counts[] = {&first, &second, &third, &fourth};
    for (int32_t queue = 0; queue < MRG_SORT_ELEMENT_LEN; ++queue) {
        *counts[queue] = ascend_jit::callOnVectors<uint16_t>(
            ".__getitem__", ascend_jit::resultOf("GetMrgSortResult"), queue);
    }
}

}  // namespace AscendC

// The compiler's own names for the mask calls.
inline void set_mask_norm() { AscendC::SetMaskNorm(); }
inline void set_mask_count() { AscendC::SetMaskCount(); }
inline void set_vector_mask(uint64_t high, uint64_t low)
{
    AscendC::SetVectorMask<int8_t>(high, low);
}
