// What host code can ask about the chip.
#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ascend_jit/generated/host_enums.h"

enum class NpuArch : uint32_t { DAV_2002 = 2002, DAV_2201 = 2201, DAV_3510 = 3510 };

namespace fe {

// What a tiling function's context knows of the chip.
struct PlatFormInfos {
    ascend_jit::Kept platform;
};

}  // namespace fe

namespace platform_ascendc {

enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class PlatformAscendC {
public:
    explicit PlatformAscendC(ascend_jit::Kept platform) : platform_(platform) {}
    explicit PlatformAscendC(const fe::PlatFormInfos* infos) : platform_(infos->platform) {}

    void GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const
    {
        size = ascend_jit::call<uint64_t>(".GetCoreMemSize", self(), memType);
    }

    void GetCoreMemBw(const CoreMemType& memType, uint64_t& bwSize) const
    {
        bwSize = ascend_jit::call<uint64_t>(".GetCoreMemBw", self(), memType);
    }

    NpuArch GetCurNpuArch() const { return ascend_jit::call<NpuArch>(".GetCurNpuArch", self()); }

    void ReserveLocalMemory(ReservedSize size)
    {
        platform_ = ascend_jit::call<ascend_jit::Kept>("copy", self());  // others may share it
        ascend_jit::call(".ReserveLocalMemory", self(), 8192 << static_cast<int>(size));
    }

#include "ascend_jit/generated/PlatformAscendC.inc"

    ascend_jit::Kept self() const { return platform_; }

private:
    ascend_jit::Kept platform_;
};

class PlatformAscendCManager {
public:
    // The first call decides the chip.
    static PlatformAscendC* GetInstance(const char* socName = nullptr)
    {
#ifdef ASCEND_JIT_OPERATOR_HOST
        // A host function has the chip of its call. Python keeps the key, which is all of a
        // platform.
        if (const auto address = ascend_jit::call<uintptr_t>("contexts.platform")) {
            return reinterpret_cast<PlatformAscendC*>(address);
        }
#endif
        const auto chosen = ascend_jit::call<ascend_jit::Kept>(
            "device.platform", ascend_jit::textOf(socName != nullptr ? socName : ""));
        static PlatformAscendC platform(chosen);
        return &platform;
    }
};

}  // namespace platform_ascendc
