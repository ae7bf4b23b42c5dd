// SoftMaxTiling, as a kernel reads it. Host code may include this file, so it keeps to C++14.
#pragma once

#include "ascend_jit/bridge.h"

// clang-format off
#define ASCEND_JIT_SOFTMAX_FIELDS(FIELD)                                                  \
    FIELD(srcM) FIELD(srcK) FIELD(srcSize) FIELD(outMaxM) FIELD(outMaxK) FIELD(outMaxSize) \
    FIELD(splitM) FIELD(splitK) FIELD(splitSize) FIELD(reduceM) FIELD(reduceK)            \
    FIELD(reduceSize) FIELD(rangeM) FIELD(tailM) FIELD(tailSplitSize) FIELD(tailReduceSize)
// clang-format on

namespace AscendC {
namespace tiling {

#define ASCEND_JIT_FIELD(name) uint32_t name = 0;
struct SoftMaxTiling {
    ASCEND_JIT_SOFTMAX_FIELDS(ASCEND_JIT_FIELD)
};
#undef ASCEND_JIT_FIELD

struct LogSoftMaxTiling : SoftMaxTiling {};

inline void put(ascend_jit::Message& message, const SoftMaxTiling& tiling)
{
#define ASCEND_JIT_FIELD(name) , tiling.name
    ascend_jit::putCall(message, "softmax_tiling" ASCEND_JIT_SOFTMAX_FIELDS(ASCEND_JIT_FIELD));
#undef ASCEND_JIT_FIELD
}

}  // namespace tiling
}  // namespace AscendC
