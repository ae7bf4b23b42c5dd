// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/generated/host_enums.h"
namespace matmul_tiling {
struct MatmulConfigParams {
    int32_t mmConfigType = 1;
    bool enableL1CacheUB = false;
    matmul_tiling::ScheduleType scheduleType = matmul_tiling::ScheduleType::INNER_PRODUCT;
    matmul_tiling::MatrixTraverse traverse = matmul_tiling::MatrixTraverse::NOSET;
    bool enVecND2NZ = false;
    constexpr MatmulConfigParams() {}
    constexpr MatmulConfigParams(int32_t mmConfigType_) : mmConfigType(mmConfigType_) {}
    constexpr MatmulConfigParams(int32_t mmConfigType_, bool enableL1CacheUB_) : mmConfigType(mmConfigType_), enableL1CacheUB(enableL1CacheUB_) {}
    constexpr MatmulConfigParams(int32_t mmConfigType_, bool enableL1CacheUB_, matmul_tiling::ScheduleType scheduleType_) : mmConfigType(mmConfigType_), enableL1CacheUB(enableL1CacheUB_), scheduleType(scheduleType_) {}
    constexpr MatmulConfigParams(int32_t mmConfigType_, bool enableL1CacheUB_, matmul_tiling::ScheduleType scheduleType_, matmul_tiling::MatrixTraverse traverse_) : mmConfigType(mmConfigType_), enableL1CacheUB(enableL1CacheUB_), scheduleType(scheduleType_), traverse(traverse_) {}
    constexpr MatmulConfigParams(int32_t mmConfigType_, bool enableL1CacheUB_, matmul_tiling::ScheduleType scheduleType_, matmul_tiling::MatrixTraverse traverse_, bool enVecND2NZ_) : mmConfigType(mmConfigType_), enableL1CacheUB(enableL1CacheUB_), scheduleType(scheduleType_), traverse(traverse_), enVecND2NZ(enVecND2NZ_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const matmul_tiling::MatmulConfigParams& value_) { putCall(message_, "host.MatmulConfigParams", value_.mmConfigType, value_.enableL1CacheUB, value_.scheduleType, value_.traverse, value_.enVecND2NZ); } }
namespace matmul_tiling {
struct PlatformInfo {
    platform_ascendc::SocVersion socVersion = platform_ascendc::SocVersion::ASCEND910B;
    uint64_t l1Size = 0;
    uint64_t l0CSize = 0;
    uint64_t ubSize = 0;
    uint64_t l0ASize = 0;
    uint64_t l0BSize = 0;
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const matmul_tiling::PlatformInfo& value_) { putCall(message_, "host.PlatformInfo", value_.socVersion, value_.l1Size, value_.l0CSize, value_.ubSize, value_.l0ASize, value_.l0BSize); } }
