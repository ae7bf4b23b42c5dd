// The host's functions for the high-level vector calls. It keeps to C++14.
#pragma once

#include "ascend_jit/softmax_tiling.h"
#include "ascend_jit/tiling_data.h"
#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

#define ASCEND_JIT_FIELD(name)                           \
    uint32_t get_##name() const { return fields_.name; } \
    void set_##name(uint32_t value_) { fields_.name = value_; }

class SoftMaxTiling {
public:
    ASCEND_JIT_SOFTMAX_FIELDS(ASCEND_JIT_FIELD)

    size_t GetDataSize() const { return sizeof fields_; }

    void SaveToBuffer(void* buffer, size_t capacity) const
    {
        ascend_jit::saveTiling(buffer, capacity, &fields_, sizeof fields_);
    }

    // So that the functions below take either struct.
    operator AscendC::tiling::SoftMaxTiling&() { return fields_; }  // NOLINT

private:
    AscendC::tiling::SoftMaxTiling fields_;
};

#undef ASCEND_JIT_FIELD

class LogSoftMaxTiling : public SoftMaxTiling {};

}  // namespace optiling

namespace ge {

inline void put(ascend_jit::Message& message, const Shape& shape)
{
    message.pushName("tuple_of");
    for (const int64_t extent : shape.GetDims()) {
        ascend_jit::put(message, extent);
    }
    message.push(ascend_jit::WordKind::Call, 0, static_cast<uint32_t>(shape.GetDimNum()));
}

inline void put(ascend_jit::Message& message, DataType type)
{
    ascend_jit::putCall(message, "host.DataType", static_cast<int32_t>(type));
}

}  // namespace ge

namespace ascend_jit {

template <typename... _Args>
uint32_t answer(const char* name, const _Args&... arguments)
{
    return call<uint32_t>(name, arguments...);
}

// For a function that answers through two of its parameters.
template <typename... _Args>
void answerInto(uint32_t& first, uint32_t& second, const char* name, const _Args&... arguments)
{
    struct Pair {
        uint32_t first, second;
    };
    const auto pair = call<Pair>("uint32_bytes", resultOf(name, arguments...));
    first = pair.first;
    second = pair.second;
}

}  // namespace ascend_jit

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

enum class ReducePattern : uint32_t { AR, RA };

#define ASCEND_JIT_SIZES(Name)                                                                  \
    inline void Name(const ge::Shape& shape, uint32_t size, bool isReuseSource, uint32_t& most, \
                     uint32_t& least)                                                           \
    {                                                                                           \
        ascend_jit::answerInto(most, least, "host." #Name, shape, size, isReuseSource);         \
    }
#define ASCEND_JIT_PLAIN_SIZES(Name)                                                         \
    inline void Name(const ge::Shape& shape, uint32_t size, uint32_t& most, uint32_t& least) \
    {                                                                                        \
        ascend_jit::answerInto(most, least, "host." #Name, shape, size);                     \
    }
#define ASCEND_JIT_FACTORS(Name)                                       \
    inline void Name(uint32_t size, uint32_t& factor, uint32_t& extra) \
    {                                                                  \
        ascend_jit::answerInto(factor, extra, "host." #Name, size);    \
    }
#define ASCEND_JIT_BOTH(Call) \
    ASCEND_JIT_SIZES(Get##Call##MaxMinTmpSize) ASCEND_JIT_FACTORS(Get##Call##TmpBufferFactorSize)

ASCEND_JIT_SIZES(GetSigmoidMaxMinTmpSize)
ASCEND_JIT_SIZES(GetReGluMaxMinTmpSize)
ASCEND_JIT_SIZES(GetSiluTmpSize)
ASCEND_JIT_SIZES(GetSwishTmpSize)
ASCEND_JIT_PLAIN_SIZES(GetGeluMaxMinTmpSize)
ASCEND_JIT_PLAIN_SIZES(GetAscendQuantMaxMinTmpSize)
ASCEND_JIT_PLAIN_SIZES(GetAscendDequantMaxMinTmpSize)
ASCEND_JIT_FACTORS(GetSwiGLUTmpBufferFactorSize)
ASCEND_JIT_FACTORS(GetExpTmpBufferFactorSize)
ASCEND_JIT_FACTORS(GetMeanTmpBufferFactorSize)
ASCEND_JIT_BOTH(GeGLU)
ASCEND_JIT_BOTH(Tanh)
ASCEND_JIT_BOTH(Erf)
ASCEND_JIT_BOTH(Log)
ASCEND_JIT_BOTH(Log2)
ASCEND_JIT_BOTH(Log10)
ASCEND_JIT_BOTH(Clamp)
ASCEND_JIT_BOTH(Floor)
ASCEND_JIT_BOTH(Trunc)
ASCEND_JIT_BOTH(Frac)
ASCEND_JIT_BOTH(Sign)
#undef ASCEND_JIT_SIZES
#undef ASCEND_JIT_PLAIN_SIZES
#undef ASCEND_JIT_FACTORS
#undef ASCEND_JIT_BOTH

inline uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t size)
{
    return ascend_jit::answer("host.GetGeluMaxTmpSize", shape, size);
}

inline uint32_t GetGeluMinTmpSize(const ge::Shape& shape, uint32_t size)
{
    return ascend_jit::answer("host.GetGeluMinTmpSize", shape, size);
}

inline void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t size, uint32_t& most,
                                   uint32_t& least, bool isReuseSource)
{
    ascend_jit::answerInto(most, least, "host.GetSwiGLUMaxMinTmpSize", shape, size, isReuseSource);
}

inline bool GetExpMaxMinTmpSize(const ge::Shape& shape, uint32_t size, bool isReuseSource,
                                uint32_t& most, uint32_t& least)
{
    ascend_jit::answerInto(most, least, "host.GetExpMaxMinTmpSize", shape, size, isReuseSource);
    return true;
}

// Quantisation

inline void GetAscendQuantTmpBufferFactorSize(uint32_t& factor, uint32_t& extra)
{
    ascend_jit::answerInto(factor, extra, "host.GetAscendQuantTmpBufferFactorSize");
}

inline void GetAscendDequantTmpBufferFactorSize(const ge::Shape& shape, uint32_t& factor,
                                                uint32_t& extra)
{
    ascend_jit::answerInto(factor, extra, "host.GetAscendDequantTmpBufferFactorSize", shape);
}

#define ASCEND_JIT_ANTIQUANT(One, Pair)                                                          \
    inline uint32_t One(const ge::Shape& shape, const ge::Shape& scales, bool isTranspose,       \
                        ge::DataType input, ge::DataType output)                                 \
    {                                                                                            \
        return ascend_jit::answer("host." #One, shape, scales, isTranspose, input, output);      \
    }                                                                                            \
    inline void Pair(const ge::Shape& shape, const ge::Shape& scales, bool isTranspose,          \
                     ge::DataType input, ge::DataType output, uint32_t& first, uint32_t& second) \
    {                                                                                            \
        ascend_jit::answerInto(first, second, "host." #Pair, shape, scales, isTranspose, input,  \
                               output);                                                          \
    }
ASCEND_JIT_ANTIQUANT(GetAscendAntiQuantMaxTmpSize, GetAscendAntiQuantMaxMinTmpSize)
ASCEND_JIT_ANTIQUANT(GetAscendAntiQuantMinTmpSize, GetAscendAntiQuantTmpBufferFactorSize)
#undef ASCEND_JIT_ANTIQUANT

// Along an axis

inline void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC& platform,
                                      const ge::Shape& source, const ge::Shape& target,
                                      uint32_t size, bool isReuseSource, uint32_t& most,
                                      uint32_t& least)
{
    ascend_jit::answerInto(most, least, "host.GetBroadCastMaxMinTmpSize", platform.self(), source,
                           target, size, isReuseSource);
}

#define ASCEND_JIT_REDUCTION(Name)                                                       \
    inline void Name(const ge::Shape& shape, ge::DataType type, ReducePattern pattern,   \
                     bool isPadded, bool isReuseSource, uint32_t& most, uint32_t& least) \
    {                                                                                    \
        ascend_jit::answerInto(most, least, "host." #Name, shape, type,                  \
                               static_cast<uint32_t>(pattern), isPadded, isReuseSource); \
    }
ASCEND_JIT_REDUCTION(GetReduceSumMaxMinTmpSize)
ASCEND_JIT_REDUCTION(GetReduceMeanMaxMinTmpSize)
ASCEND_JIT_REDUCTION(GetReduceMaxMaxMinTmpSize)
ASCEND_JIT_REDUCTION(GetReduceMinMaxMinTmpSize)
#undef ASCEND_JIT_REDUCTION

inline void GetSumMaxMinTmpSize(uint32_t count, uint32_t size, bool isReuseSource, uint32_t& most,
                                uint32_t& least)
{
    ascend_jit::answerInto(most, least, "host.GetSumMaxMinTmpSize", count, size, isReuseSource);
}

inline void GetMeanMaxMinTmpSize(uint32_t count, uint32_t size, uint32_t sumSize,
                                 bool isReuseSource, uint32_t& most, uint32_t& least)
{
    ascend_jit::answerInto(most, least, "host.GetMeanMaxMinTmpSize", count, size, sumSize,
                           isReuseSource);
}

// Softmax

#define ASCEND_JIT_SOFTMAX_SIZE(Name)                                               \
    inline uint32_t Name(const ge::Shape& shape, uint32_t size, bool isReuseSource) \
    {                                                                               \
        return ascend_jit::answer("host." #Name, shape, size, isReuseSource);       \
    }
#define ASCEND_JIT_FLASH_SIZE(Name)                                                              \
    inline uint32_t Name(const ge::Shape& shape, uint32_t size, uint32_t sumSize, bool isUpdate, \
                         bool isBasicBlock = false, bool hasSingleSums = false)                  \
    {                                                                                            \
        return ascend_jit::answer("host." #Name, shape, size, sumSize, isUpdate, isBasicBlock,   \
                                  hasSingleSums);                                                \
    }
ASCEND_JIT_SOFTMAX_SIZE(GetSoftMaxMaxTmpSize)
ASCEND_JIT_SOFTMAX_SIZE(GetSoftMaxMinTmpSize)
ASCEND_JIT_SOFTMAX_SIZE(GetLogSoftMaxMaxTmpSize)
ASCEND_JIT_SOFTMAX_SIZE(GetLogSoftMaxMinTmpSize)
ASCEND_JIT_FLASH_SIZE(GetSoftMaxFlashV2MaxTmpSize)
ASCEND_JIT_FLASH_SIZE(GetSoftMaxFlashV2MinTmpSize)
#undef ASCEND_JIT_SOFTMAX_SIZE
#undef ASCEND_JIT_FLASH_SIZE

inline void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t size, uint32_t bytes,
                              tiling::SoftMaxTiling& result)
{
    result = ascend_jit::call<tiling::SoftMaxTiling>("made_softmax_tiling", shape, size, bytes);
}

inline void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t size, uint32_t bytes,
                                 tiling::SoftMaxTiling& result)
{
    SoftMaxTilingFunc(shape, size, bytes, result);
}

inline void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t size, uint32_t sumSize,
                                     uint32_t bytes, tiling::SoftMaxTiling& result, bool isUpdate,
                                     bool isBasicBlock = false, bool hasSingleSums = false)
{
    result = ascend_jit::call<tiling::SoftMaxTiling>("made_flash_tiling", shape, size, sumSize,
                                                     bytes, isUpdate, isBasicBlock, hasSingleSums);
}

inline bool IsBasicBlockInSoftMax(tiling::SoftMaxTiling& given, uint32_t size = 2)
{
    return ascend_jit::call<bool>("host.IsBasicBlockInSoftMax", given, size);
}

}  // namespace AscendC
