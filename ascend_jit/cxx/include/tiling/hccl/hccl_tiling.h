// Mc2CcTilingConfig, which fills the communication's part of the tiling data. It keeps to C++14.
#pragma once

#include <string>

#include "ascend_jit/bridge.h"
#include "kernel_tiling/kernel_tiling.h"
#include "tiling/hccl/hccl_tilingdata.h"

namespace AscendC {

class Mc2CcTilingConfig {
public:
    explicit Mc2CcTilingConfig(const std::string& groupName, uint32_t opType,
                               const std::string& algConfig, uint32_t reduceType = 0,
                               uint8_t dstDataType = 0, uint8_t srcDataType = 0,
                               uint8_t commEngine = 0)
        : config_(ascend_jit::call<ascend_jit::Kept>(
              "mc2.Mc2CcTilingConfig", ascend_jit::resultOf("text", bytesOf(groupName)), opType,
              ascend_jit::resultOf("text", bytesOf(algConfig)), reduceType, dstDataType,
              srcDataType, commEngine))
    {}

    Mc2CcTilingConfig(const Mc2CcTilingConfig& other) { *this = other; }
    virtual ~Mc2CcTilingConfig() { ascend_jit::call("forget", config_.key); }

    Mc2CcTilingConfig& operator=(const Mc2CcTilingConfig& other)
    {
        config_ = ascend_jit::call<ascend_jit::Kept>("copy", other.self());
        return *this;
    }

    uint32_t GetTiling(::Mc2InitTiling& tiling) { return fill("mc2.Mc2InitTiling", tiling); }
    uint32_t GetTiling(::Mc2CcTiling& tiling) { return fill("mc2.Mc2CcTiling", tiling); }
    uint32_t SetGroupName(const std::string& groupName) { return set(".SetGroupName", groupName); }
    uint32_t SetAlgConfig(const std::string& algConfig) { return set(".SetAlgConfig", algConfig); }

#include "ascend_jit/generated/Mc2CcTilingConfig.inc"

private:
    static ascend_jit::Bytes bytesOf(const std::string& text) { return {text.data(), text.size()}; }

    ascend_jit::Kept self() const { return config_; }

    uint32_t set(const char* setter, const std::string& text) const
    {
        return ascend_jit::call<uint32_t>(setter, self(),
                                          ascend_jit::resultOf("text", bytesOf(text)));
    }

    template <typename _Tiling>
    uint32_t fill(const char* kind, _Tiling& tiling) const
    {
        struct Outcome {
            uint32_t status;
            _Tiling tiling;
        };
        const auto outcome =
            ascend_jit::call<Outcome>("hccl.get_tiling", self(), ascend_jit::resultOf(kind));
        tiling = outcome.tiling;
        return outcome.status;
    }

    ascend_jit::Kept config_{0};
};

}  // namespace AscendC
