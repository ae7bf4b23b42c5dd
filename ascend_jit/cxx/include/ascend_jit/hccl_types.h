// Hccl's enumerations and its config. Host code may include this file, so it keeps to C++14.
#pragma once

#include "ascend_jit/generated/hccl_enums.h"

namespace AscendC {

using HcclHandle = int8_t;

constexpr uint32_t HCCL_GROUP_ID_0 = 0;

struct HcclServerConfig {
    CoreType type;
    int64_t blockId;
};

enum class ScopeType : uint8_t { ALL, QUEUE, BLOCK, INVALID_TYPE };

}  // namespace AscendC
