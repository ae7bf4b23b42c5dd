// The softmax calls. Their sums' type is deduced, so it comes after the flags that users spell out.
#pragma once

#include "ascend_jit/generated/calls.h"
#include "ascend_jit/softmax_tiling.h"
#include "ascend_jit/vector.h"

// A call with and without its temporary buffer. HEAD is its template parameters, TENSORS its first
// parameters and VALUES their names. FLAGS are the last arguments, whose keywords follow the name.
#define ASCEND_JIT_LIST(...) __VA_ARGS__
#define ASCEND_JIT_SOFTMAX(Name, keywords, HEAD, TENSORS, VALUES, FLAGS)                         \
    template <typename _Tp, ASCEND_JIT_LIST HEAD>                                                \
    void Name(ASCEND_JIT_LIST TENSORS, const LocalTensor<uint8_t>& buffer,                       \
              const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})                   \
    {                                                                                            \
        ascend_jit::callOnVectors(#Name keywords, ASCEND_JIT_LIST VALUES, buffer, tiling, shape, \
                                  ASCEND_JIT_LIST FLAGS);                                        \
    }                                                                                            \
    template <typename _Tp, ASCEND_JIT_LIST HEAD>                                                \
    void Name(ASCEND_JIT_LIST TENSORS, const SoftMaxTiling& tiling,                              \
              const SoftMaxShapeInfo& shape = {})                                                \
    {                                                                                            \
        ascend_jit::callOnVectors(#Name keywords, ASCEND_JIT_LIST VALUES, tiling, shape,         \
                                  ASCEND_JIT_LIST FLAGS);                                        \
    }
#define ASCEND_JIT_DATA(name) const LocalTensor<_Tp>& name
#define ASCEND_JIT_SUMS(name) const LocalTensor<_Up>& name
#define ASCEND_JIT_FLAGS                                                    \
    bool _IsReuseSource = false, bool _IsBasic = false, bool _IsNz = false, \
         const SoftmaxConfig &_Config = SOFTMAX_DEFAULT_CFG, typename _Up

namespace AscendC {

using tiling::LogSoftMaxTiling;
using tiling::SoftMaxTiling;

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

ASCEND_JIT_SOFTMAX(SoftMax, " isBasicBlock isDataFormatNZ config", (ASCEND_JIT_FLAGS),
                   (ASCEND_JIT_DATA(dst), ASCEND_JIT_SUMS(sum), ASCEND_JIT_SUMS(max),
                    ASCEND_JIT_DATA(src)),
                   (dst, sum, max, src), (_IsBasic, _IsNz, _Config))

ASCEND_JIT_SOFTMAX(SoftMax, " isBasicBlock config",
                   (bool _IsReuseSource = false, bool _IsBasic = false,
                    const SoftmaxConfig& _Config = SOFTMAX_DEFAULT_CFG),
                   (ASCEND_JIT_DATA(dst), ASCEND_JIT_DATA(src)), (dst, src), (_IsBasic, _Config))

ASCEND_JIT_SOFTMAX(SimpleSoftMax, " isBasicBlock isDataFormatNZ config", (ASCEND_JIT_FLAGS),
                   (ASCEND_JIT_DATA(dst), ASCEND_JIT_SUMS(sum), ASCEND_JIT_SUMS(max),
                    ASCEND_JIT_DATA(src)),
                   (dst, sum, max, src), (_IsBasic, _IsNz, _Config))

ASCEND_JIT_SOFTMAX(SoftmaxFlashV2, " isUpdate isBasicBlock isDataFormatNZ config",
                   (bool _IsUpdate = false, ASCEND_JIT_FLAGS),
                   (ASCEND_JIT_DATA(dst), ASCEND_JIT_SUMS(sum), ASCEND_JIT_SUMS(max),
                    ASCEND_JIT_DATA(src), ASCEND_JIT_DATA(expMax), ASCEND_JIT_SUMS(inSum),
                    ASCEND_JIT_SUMS(inMax)),
                   (dst, sum, max, src, expMax, inSum, inMax),
                   (_IsUpdate, _IsBasic, _IsNz, _Config))

ASCEND_JIT_SOFTMAX(SoftmaxFlashV2, " isUpdate isBasicBlock isDataFormatNZ config",
                   (bool _IsUpdate = false, ASCEND_JIT_FLAGS),
                   (ASCEND_JIT_DATA(dst), ASCEND_JIT_SUMS(reduceMax), ASCEND_JIT_SUMS(sum),
                    ASCEND_JIT_SUMS(max), ASCEND_JIT_DATA(src), ASCEND_JIT_DATA(expMax),
                    ASCEND_JIT_SUMS(inSum), ASCEND_JIT_SUMS(inMax)),
                   (dst, reduceMax, sum, max, src, expMax, inSum, inMax),
                   (_IsUpdate, _IsBasic, _IsNz, _Config))

template <typename _Tp, bool _IsReuseSource = false, bool _IsNz = false>
void LogSoftMax(ASCEND_JIT_DATA(dst), ASCEND_JIT_DATA(sum), ASCEND_JIT_DATA(max),
                ASCEND_JIT_DATA(src), const LocalTensor<uint8_t>& buffer,
                const LogSoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})
{
    ascend_jit::callOnVectors("LogSoftMax isDataFormatNZ", dst, sum, max, src, buffer, tiling,
                              shape, _IsNz);
}

// Programs use this in constant expressions, where Python cannot be asked, so it repeats
// SoftMaxFlashV2TilingFunc of softmax_shapes.py. `floats` is the size of the temporary buffer.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(uint32_t rows, uint32_t columns, uint32_t size,
                                                     uint32_t sumSize, uint32_t floats,
                                                     bool /*isUpdate*/ = false,
                                                     bool isBasicBlock = false, bool isNz = false,
                                                     bool hasSingleSums = false)
{
    const uint32_t block = 32 / sumSize;
    const bool isBasic = isBasicBlock && !isNz && rows % 8 == 0 && columns % 64 == 0;
    const uint32_t widened = size == 2 ? columns + (isBasic ? 0 : block) : 0;
    uint32_t split = floats / (isNz ? 48 + columns : block + widened + 64);
    split = split < rows ? split : rows;
    if (isBasic && split > 8) {
        while (split % 8 != 0 || rows % split != 0) {
            --split;
        }
        while (split * columns >= 16384) {
            split /= 2;
        }
    }
    const uint32_t unit = hasSingleSums ? 32 / size : 8;
    split -= unit < split && split < rows ? split % unit : 0;
    const uint32_t pieces = split == 0 ? 0 : rows / split, tail = split == 0 ? 0 : rows % split;
    return {rows,   columns, rows * columns,  rows,        block, rows * block,
            split,  columns, split * columns, split,       block, split * block,
            pieces, tail,    tail * columns,  tail * block};
}

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t size,
                                                 uint32_t sumSize, uint32_t bytes,
                                                 bool isUpdate = false, bool isBasicBlock = false,
                                                 bool isNz = false, bool hasSingleSums = false)
{
    return SoftMaxFlashV2TilingFuncImpl(shape.srcM, shape.srcK, size, sumSize, bytes / 4, isUpdate,
                                        isBasicBlock, isNz, hasSingleSums);
}

}  // namespace AscendC

#undef ASCEND_JIT_LIST
#undef ASCEND_JIT_SOFTMAX
#undef ASCEND_JIT_DATA
#undef ASCEND_JIT_SUMS
#undef ASCEND_JIT_FLAGS
