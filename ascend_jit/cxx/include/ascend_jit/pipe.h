// TPipe, and the queues and buffers that it sizes.
#pragma once

#include "ascend_jit/tensors.h"

namespace ascend_jit {

// `_Make` returns the new Python object.
template <Kept (*_Make)()>
class Queue {
public:
#include "ascend_jit/generated/TQue.inc"

    Kept self() const { return handle_.get(_Make); }

private:
    Handle handle_;
};

template <auto _Mask>
constexpr bool isPlainQueue()
{
    if constexpr (std::is_integral_v<decltype(_Mask)>) {
        return _Mask == 0;
    } else {
        return false;
    }
}

template <auto _Mask, typename... _Args>
Kept makeQueue(const char* kind, const _Args&... arguments)
{
    static_assert(isPlainQueue<_Mask>(), "A queue's mask is not emulated. Leave it out.");
    return call<Kept>(kind, arguments...);
}

template <AscendC::TPosition _Position, int32_t _Depth, auto _Mask>
Kept makeTQue()
{
    markCoresOf<_Position>();
    return makeQueue<_Mask>("TQue", _Position, _Depth);
}

template <AscendC::TPosition _Source, AscendC::TPosition _Target, int32_t _Depth, auto _Mask>
Kept makeTQueBind()
{
    markCoresOf<_Source, _Target>();
    return makeQueue<_Mask>("TQueBind", _Source, _Target, _Depth);
}

}  // namespace ascend_jit

namespace AscendC {

using QuePosition = TPosition;
using TEventID = int8_t;

template <TPosition _Position, int32_t _Depth, auto _Mask = 0>
class TQue : public ascend_jit::Queue<ascend_jit::makeTQue<_Position, _Depth, _Mask>> {};

template <TPosition _Source, TPosition _Target, int32_t _Depth, auto _Mask = 0>
class TQueBind
    : public ascend_jit::Queue<ascend_jit::makeTQueBind<_Source, _Target, _Depth, _Mask>> {};

template <TPosition _Position, int32_t _Depth = 1, auto _Mask = 0>
using TSCM = TQueBind<_Position, TPosition::TSCM, _Depth, _Mask>;

template <TPosition _Position = TPosition::LCM>
class TBuf {
public:
#include "ascend_jit/generated/TBuf.inc"

    ascend_jit::Kept self() const
    {
        ascend_jit::markCoresOf<_Position>();
        return handle_.get([] { return ascend_jit::call<ascend_jit::Kept>("TBuf", _Position); });
    }

private:
    ascend_jit::Handle handle_;
};

class TPipe {
public:
    TPipe()
    {
        if (ascend_jit::ascend_jit_core() != 0) {
            ascend_jit::call("InitSocState");
        }
    }

    ~TPipe()
    {
        if (ascend_jit::ascend_jit_core() != 0) {
            ascend_jit::call("end_pipe");
        }
    }

    template <ascend_jit::Kept (*_Make)()>
    bool InitBuffer(ascend_jit::Queue<_Make>& queue, uint8_t count, uint32_t bytes)
    {
        return ascend_jit::call<bool>(".InitBuffer", self(), queue.self(), count, bytes);
    }

    template <TPosition _Position>
    bool InitBuffer(TBuf<_Position>& buffer, uint32_t bytes)
    {
        return ascend_jit::call<bool>(".InitBuffer", self(), buffer.self(), bytes);
    }

#include "ascend_jit/generated/TPipe.inc"

    template <HardEvent _Event>
    TEventID FetchEventID() const
    {
        return static_cast<TEventID>(FetchEventID(_Event));
    }

    static ascend_jit::Name self() { return {"any_pipe"}; }
};

// A core's TPipes all share its memory, so any one will do.
inline TPipe* GetTPipePtr()
{
    static char place;  // a TPipe has no members, and constructing one would reset the core
    return reinterpret_cast<TPipe*>(&place);
}

}  // namespace AscendC

using AscendC::GetTPipePtr;
