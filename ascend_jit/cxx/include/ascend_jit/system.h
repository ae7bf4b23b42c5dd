// The scalar, synchronising and system calls whose C++ is not generated.
#pragma once

#include "ascend_jit/generated/calls.h"
#include "ascend_jit/pipe.h"

// The compiler's own calls.

inline void set_flag(pipe_t src, pipe_t dst, int32_t id)
{
    ascend_jit::call("set_flag", src, dst, id);
}
inline void wait_flag(pipe_t src, pipe_t dst, int32_t id)
{
    ascend_jit::call("wait_flag", src, dst, id);
}
inline void icache_preload(int64_t length) { AscendC::ICachePreLoad(length); }
inline void pipe_barrier(pipe_t pipe) { ascend_jit::call("PipeBarrier", pipe); }

namespace AscendC {

template <pipe_t _Source, pipe_t _Target>
class TQueSync {
public:
    void SetFlag(TEventID id) { set_flag(_Source, _Target, id); }
    void WaitFlag(TEventID id) { wait_flag(_Source, _Target, id); }
};

template <PipeMode _Mode>
class GroupBarrier {
public:
    GroupBarrier(GM_ADDR groupWorkspace, uint32_t arriveSizeIn, uint32_t waitSizeIn)
        : self_(ascend_jit::call<ascend_jit::Kept>("GroupBarrier pipeMode", groupWorkspace,
                                                   arriveSizeIn, waitSizeIn, _Mode))
    {}

    void Arrive(uint32_t arriveIndex) { ascend_jit::call(".Arrive", self_, arriveIndex); }
    void Wait(uint32_t waitIndex) { ascend_jit::call(".Wait", self_, waitIndex); }
    uint64_t GetWorkspaceLen() { return ascend_jit::call<uint64_t>(".GetWorkspaceLen", self_); }

private:
    ascend_jit::Kept self_;
};

enum class EngineType : int32_t { AIC = 1, AIV = 2 };

template <EngineType _Engine, auto _Function, typename... _Args>
void Async(_Args... arguments)
{
    if (ascend_jit::call<bool>(_Engine == EngineType::AIC ? "ASCEND_IS_AIC" : "ASCEND_IS_AIV")) {
        _Function(arguments...);
    }
}

constexpr int16_t GetDataBlockSizeInBytes() { return 32; }

inline void GetArchVersion(uint32_t& coreVersion)
{
    coreVersion = ascend_jit::call<uint32_t>("GetArchVersion");
}

template <typename _Tp>
void DataCachePreload(const GlobalTensor<uint64_t>& src, _Tp cacheOffset)
{
    ascend_jit::call("DataCachePreload", src, static_cast<int64_t>(cacheOffset));
}

template <typename _Tp>
_Tp ReadGmByPassDCache(_Tp* addr)
{
    return ascend_jit::call<_Tp>("ReadGmByPassDCache", addr, ascend_jit::dtypeOf<_Tp>());
}

template <typename _Tp>
void WriteGmByPassDCache(_Tp* addr, ascend_jit::Same<_Tp> value)
{
    ascend_jit::call("WriteGmByPassDCache", addr, value, ascend_jit::dtypeOf<_Tp>());
}

template <typename _Tp, typename _Up, RoundMode _Mode>
_Up ScalarCast(_Tp valueIn)
{
    static_assert(std::is_same_v<_Tp, float>, "A scalar is cast only from float.");
    return ascend_jit::call<_Up>("ScalarCast", valueIn, ascend_jit::dtypeOf<_Up>(), _Mode);
}

template <typename _Tp, typename _Up, RoundMode _Mode>
_Up Cast(_Tp valueIn)
{
    return ScalarCast<_Tp, _Up, _Mode>(valueIn);
}

inline bfloat16_t ToBfloat16(const float& fVal) { return fVal; }
inline bfloat16_t Cast(const float& fVal) { return fVal; }
inline float ToFloat(const bfloat16_t& bVal) { return bVal; }
inline float Cast(const bfloat16_t& bVal) { return bVal; }

}  // namespace AscendC
