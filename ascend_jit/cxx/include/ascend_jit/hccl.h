// Hccl: the calls with which a kernel uses the communication server, and its context.
#pragma once

#include <cstring>

#include "ascend_jit/hccl_tiling_data.h"
#include "ascend_jit/hccl_types.h"

namespace ascend_jit {

// What GetHcclContext gives. It is a token, and points to no memory.
struct HcclContext {
    uintptr_t number;

    friend void put(Message& message, HcclContext context)
    {
        putCall(message, "hccl.context_at", context.number);
    }
};

template <>
struct Reply<HcclContext> {
    using Raw = uintptr_t;
    static const char* encoder() { return "hccl.context_bytes"; }
    static HcclContext decode(Raw raw) { return {raw}; }
};

// A copy of an array with a number for each rank.
class PerRank {
public:
    PerRank(const void* numbers, uint32_t ranks) : size_(ranks * sizeof *numbers_)
    {
        std::memcpy(numbers_, numbers, size_);
    }

    friend void put(Message& message, const PerRank& copy)
    {
        putCall(message, "hccl.numbers_in", Bytes{copy.numbers_, copy.size_});
    }

private:
    static constexpr size_t maxRanks = 128;  // in an A3's communicator
    uint64_t numbers_[maxRanks];
    size_t size_;
};

}  // namespace ascend_jit

namespace AscendC {

constexpr int32_t HCCL_SUCCESS = 0;
constexpr int32_t HCCL_FAILED = -1;
constexpr HcclHandle INVALID_HANDLE_ID = -1;
inline constexpr HcclServerConfig DEFAULT_CFG = {CoreType::DEFAULT, 0};

template <uint32_t _Index>
uint8_t* GetHcclContext()
{
    const auto context = ascend_jit::call<ascend_jit::HcclContext>("mc2.GetHcclContext", _Index);
    return reinterpret_cast<uint8_t*>(context.number);
}

template <uint32_t _Index>
void SetHcclContext(const void* context)
{
    ascend_jit::call("mc2.SetHcclContext",
                     ascend_jit::HcclContext{reinterpret_cast<uintptr_t>(context)}, _Index);
}

template <HcclServerType _ServerType = HCCL_SERVER_TYPE_AICPU, const auto& _Config = DEFAULT_CFG>
class Hccl {
public:
    // Another core may take the stack at any later call, so Python gets bytes and no pointer.
    void InitV2(const void* context, const void* initTiling)
    {
        Mc2InitTiling copy;
        ownTiling_ = reinterpret_cast<uintptr_t>(initTiling);
        if (initTiling != nullptr) {
            std::memcpy(&copy, initTiling, sizeof copy);
        }
        ascend_jit::call("hccl.init_v2", self(), contextOf(context), ownTiling_,
                         ascend_jit::Bytes{&copy, sizeof copy});
    }

    int32_t SetCcTilingV2(uint64_t offset)
    {
        const auto status = ascend_jit::call<int32_t>(".SetCcTilingV2", self(), offset);
        ascend_jit::call("hccl.check_own_copy", offset, wordAt(ownTiling_ + offset));
        return status;
    }

    void Init(const void* context, const void* initTiling = nullptr)
    {
        ascend_jit::call(".Init", self(), contextOf(context), inGm("Init", initTiling));
    }

    int32_t SetCcTiling(const void* ccOpTilingData)
    {
        return ascend_jit::call<int32_t>(".SetCcTiling", self(),
                                         inGm("SetCcTiling", ccOpTilingData));
    }

    template <bool _Commit = false>
    HcclHandle AlltoAllV(const void* sendBuf, const void* sendCounts, const void* sdispls,
                         HcclDataType sendType, const void* recvBuf, const void* recvCounts,
                         const void* rdispls, HcclDataType recvType, uint8_t repeat = 1)
    {
        using ascend_jit::PerRank;
        const uint32_t ranks = GetRankDim();
        return ascend_jit::call<HcclHandle>(".AlltoAllV commit", self(), sendBuf,
                                            PerRank(sendCounts, ranks), PerRank(sdispls, ranks),
                                            sendType, recvBuf, PerRank(recvCounts, ranks),
                                            PerRank(rdispls, ranks), recvType, repeat, _Commit);
    }

    template <ScopeType _Scope = ScopeType::ALL>
    void QueueBarrier(uint16_t queueID)
    {
        ascend_jit::call(".QueueBarrier", self(), queueID);
    }

#include "ascend_jit/generated/Hccl.inc"

private:
    static ascend_jit::HcclContext contextOf(const void* context)
    {
        return {reinterpret_cast<uintptr_t>(context)};
    }

    static auto inGm(const char* call, const void* tiling)
    {
        return ascend_jit::computed([call, tiling](ascend_jit::Message& message) {
            putCall(message, "hccl.tiling_in_gm", ascend_jit::textOf(call),
                    reinterpret_cast<uintptr_t>(tiling));
        });
    }

    // Unchecked, since the diagnosis for a struct that is gone or too short is Hccl's own.
    ASCEND_JIT_UNCHECKED static uint64_t wordAt(uintptr_t address)
    {
        return *reinterpret_cast<const uint64_t*>(address);
    }

    ascend_jit::Kept self() const
    {
        return handle_.get([] {
            return ascend_jit::call<ascend_jit::Kept>(
                "mc2.Hccl", _ServerType,
                ascend_jit::resultOf("mc2.HcclServerConfig", _Config.type, _Config.blockId));
        });
    }

    ascend_jit::Handle handle_;
    uintptr_t ownTiling_ = 0;  // the address that InitV2 was given
};

}  // namespace AscendC
