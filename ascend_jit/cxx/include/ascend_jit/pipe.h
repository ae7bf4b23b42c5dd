// TPipe and TBufPool, which deal out on-chip memory.
#pragma once

#include <tuple>

#include "ascend_jit/queues.h"

namespace ascend_jit {

// The calls that a pipe and a pool share. `_Owner` has a `self()`.
template <typename _Owner>
class Dealer {
public:
    template <typename _Queue>
    bool InitBuffer(_Queue& que, uint8_t num, uint32_t len)
    {
        return call<bool>(".InitBuffer", owner(), que.self(), num, len);
    }

    template <AscendC::TPosition _Position>
    bool InitBuffer(AscendC::TBuf<_Position>& buf, uint32_t len)
    {
        return call<bool>(".InitBuffer", owner(), buf.self(), len);
    }

    template <typename _Pool>
    bool InitBufPool(_Pool& bufPool, uint32_t len)
    {
        return call<bool>(".InitBufPool", owner(), bufPool.ascendJitPool(), len);
    }

    template <typename _Pool, typename _Shared>
    bool InitBufPool(_Pool& bufPool, uint32_t len, _Shared& shareBuf)
    {
        return call<bool>(".InitBufPool", owner(), bufPool.ascendJitPool(), len,
                          shareBuf.ascendJitPool());
    }

private:
    auto owner() const { return static_cast<const _Owner*>(this)->self(); }
};

struct PipeName {
    uintptr_t address;  // or 0 for the one that the core has
};

inline void put(Message& message, PipeName pipe)
{
    if (pipe.address == 0) {
        message.pushName("any_pipe");
    } else {
        putCall(message, "pipe_at", pipe.address);
    }
}

}  // namespace ascend_jit

namespace AscendC {

using TEventID = int8_t;
constexpr TEventID INVALID_TEVENTID = -1;

template <TPosition _Position, uint32_t _Buffers = 4>
class TBufPool : public ascend_jit::Dealer<TBufPool<_Position, _Buffers>> {
public:
    static constexpr TPosition poolPos = _Position;

    void Reset() { ascend_jit::call(".Reset", self()); }

    ascend_jit::Kept self() const
    {
        ascend_jit::markCoresOf<_Position>();
        return handle_.get(
            [] { return ascend_jit::call<ascend_jit::Kept>("TBufPool", _Position, _Buffers); });
    }

    ascend_jit::Kept ascendJitPool() const { return self(); }

private:
    ascend_jit::Handle handle_;
};

class TPipe : public ascend_jit::Dealer<TPipe> {
public:
    TPipe()
    {
        if (ascend_jit::ascend_jit_core() != 0) {
            ascend_jit::call("open_pipe", self());
        }
    }

    ~TPipe()
    {
        if (ascend_jit::ascend_jit_core() != 0 && !isDestroyed_) {
            Destroy();
        }
    }

    void Init() { turn(".Init", false); }
    void Destroy() { turn(".Destroy", true); }
    void DestroyWithoutPipeAll() { turn(".DestroyWithoutPipeAll", true); }

    using Dealer::InitBuffer;

    template <ascend_jit::Kept (*_Make)(), typename... _Addresses, typename... _Lengths>
    bool InitBuffer(ascend_jit::Queue<_Make>& que, const std::tuple<_Addresses, _Lengths>&... addrs)
    {
        using ascend_jit::resultOf;
        return ascend_jit::call<bool>(
            ".InitBuffer", self(), que.self(),
            resultOf("tuple_of", std::get<0>(addrs), std::get<1>(addrs))...);
    }

    TEventID FetchEventID(HardEvent event) const
    {
        return ascend_jit::call<TEventID>(".FetchEventID", anyPipe(), event);
    }

    template <HardEvent _Event>
    TEventID FetchEventID() const
    {
        return FetchEventID(_Event);
    }

    template <HardEvent _Event>
    TEventID AllocEventID() const
    {
        return ascend_jit::call<TEventID>(".AllocEventID", anyPipe(), _Event);
    }

#include "ascend_jit/generated/TPipe.inc"

    ascend_jit::PipeName self() const
    {
        return isOwn_ ? ascend_jit::PipeName{reinterpret_cast<uintptr_t>(this)} : anyPipe();
    }

private:
    static ascend_jit::PipeName anyPipe() { return {0}; }

    void turn(const char* method, bool isDestroyed)
    {
        ascend_jit::call(method, self());
        isDestroyed_ = isDestroyed;
    }

    bool isOwn_ = true;
    bool isDestroyed_ = false;
};

// It stands for whichever TPipe the core has.
inline TPipe* GetTPipePtr()
{
    static char zeros[sizeof(TPipe)];  // constructing one would reset the core
    return reinterpret_cast<TPipe*>(zeros);
}

template <typename _Tp, TPosition _Position>
bool PopStackBuffer(LocalTensor<_Tp>& popLocal)
{
    popLocal = ascend_jit::call<LocalTensor<_Tp>>("popped", LocalTensor<_Tp>(), _Position);
    return true;
}

}  // namespace AscendC

using AscendC::GetTPipePtr;

namespace ascend_jit {

inline Name pipeOrNone(const AscendC::TPipe* pipe)
{
    return {pipe != nullptr ? "any_pipe" : "None"};
}

}  // namespace ascend_jit

// The members of a pool whose InitBuffer is the user's own.
#define EXTERN_IMPL_BUFPOOL(Pool, position, buffers)                                             \
private:                                                                                         \
    AscendC::TBufPool<position, ((buffers) < 16 ? (buffers) : 16)> ascendJitPool_;               \
                                                                                                 \
public:                                                                                          \
    static constexpr AscendC::TPosition poolPos = position;                                      \
    ascend_jit::Kept ascendJitPool() const { return ascendJitPool_.self(); }                     \
    void Init() {}                                                                               \
    void Reset() { ascendJitPool_.Reset(); }                                                     \
    AscendC::TBufHandle GetBufHandle(uint8_t offset)                                             \
    {                                                                                            \
        return reinterpret_cast<AscendC::TBufHandle>(this) + offset;                             \
    }                                                                                            \
    uint32_t GetCurAddr() { return ascend_jit::call<uint32_t>(".GetCurAddr", ascendJitPool()); } \
    void SetCurAddr(uint32_t address)                                                            \
    {                                                                                            \
        ascend_jit::call(".SetCurAddr", ascendJitPool(), address);                               \
    }                                                                                            \
    uint8_t GetCurBufSize()                                                                      \
    {                                                                                            \
        return ascend_jit::call<uint8_t>(".GetCurBufSize", ascendJitPool());                     \
    }                                                                                            \
    void SetCurBufSize(uint8_t count)                                                            \
    {                                                                                            \
        ascend_jit::call(".SetCurBufSize", ascendJitPool(), count);                              \
    }
