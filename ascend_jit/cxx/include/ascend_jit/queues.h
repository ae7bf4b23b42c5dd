// The queues and buffers that a TPipe or a TBufPool sizes.
#pragma once

#include "ascend_jit/tensors.h"

namespace AscendC {

using QuePosition = TPosition;

struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

}  // namespace AscendC

namespace ascend_jit {

// `_Make` returns the new Python object.
template <Kept (*_Make)()>
class Reservation {
public:
    void InitStartBufHandle(AscendC::TBufHandle /*first*/, uint8_t num, uint32_t len)
    {
        call(".InitStartBufHandle", self(), nullptr, num, len);
    }

    template <typename _Pool>
    void InitBufHandle(_Pool* /*pool*/, uint32_t index, AscendC::TBufHandle /*handle*/,
                       uint32_t curPoolAddr, uint32_t len)
    {
        call(".InitBufHandle", self(), nullptr, index, nullptr, curPoolAddr, len);
    }

    Kept self() const { return handle_.get(_Make); }

private:
    Handle handle_;
};

template <Kept (*_Make)()>
class Queue : public Reservation<_Make> {
    using Position = AscendC::TPosition;
    template <typename _Tp>
    using Tensor = AscendC::LocalTensor<_Tp>;

public:
    template <typename _Tp>
    Tensor<_Tp> AllocTensor()
    {
        return call<Tensor<_Tp>>(".AllocTensor", this->self(), dtypeOf<_Tp>());
    }

    template <typename _Tp>
    void AllocTensor(Tensor<_Tp>& tensor)
    {
        tensor = call<Tensor<_Tp>>(".AllocTensor", this->self(), Tensor<_Tp>());
    }

    template <typename _Tp>
    bool EnQue(const Tensor<_Tp>& tensor)
    {
        return call<bool>(".EnQue", this->self(), tensor);
    }

    template <Position _Source, Position _Target, typename _Tp>
    bool EnQue(const Tensor<_Tp>& tensor)
    {
        return call<bool>(".EnQue srcUserPos dstUserPos", this->self(), tensor, _Source, _Target);
    }

    template <typename _Tp>
    Tensor<_Tp> DeQue()
    {
        return call<Tensor<_Tp>>(".DeQue", this->self(), dtypeOf<_Tp>());
    }

    template <Position _Source, Position _Target, typename _Tp>
    Tensor<_Tp> DeQue()
    {
        return call<Tensor<_Tp>>(".DeQue srcUserPos dstUserPos", this->self(), dtypeOf<_Tp>(),
                                 _Source, _Target);
    }

    template <typename _Tp>
    void DeQue(Tensor<_Tp>& tensor)
    {
        call(".DeQue", this->self(), tensor);
    }

#include "ascend_jit/generated/TQue.inc"
};

template <auto _Mask, typename... _Args>
Kept makeQueue(const char* kind, const _Args&... arguments)
{
    if constexpr (std::is_pointer_v<decltype(_Mask)>) {
        const AscendC::TQueConfig own = *_Mask;
        return call<Kept>(
            kind, arguments...,
            resultOf("TQueConfig enableLoopQueue", own.nd2nz, own.nz2nd, own.scmBlockGroup,
                     own.bufferLen, own.bufferNumber, own.enableLoopQueue));
    } else {
        return call<Kept>(kind, arguments..., +_Mask);
    }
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

template <AscendC::TPosition _Position>
Kept makeTBuf()
{
    markCoresOf<_Position>();
    return call<Kept>("TBuf", _Position);
}

}  // namespace ascend_jit

namespace AscendC {

template <TPosition _Position, int32_t _Depth, auto _Mask = 0>
class TQue : public ascend_jit::Queue<ascend_jit::makeTQue<_Position, _Depth, _Mask>> {};

template <TPosition _Source, TPosition _Target, int32_t _Depth, auto _Mask = 0>
class TQueBind
    : public ascend_jit::Queue<ascend_jit::makeTQueBind<_Source, _Target, _Depth, _Mask>> {};

template <TPosition _Position, int32_t _Depth = 1, auto _Mask = 0>
using TSCM = TQueBind<_Position, TPosition::TSCM, _Depth, _Mask>;

template <TPosition _Position = TPosition::LCM>
class TBuf : public ascend_jit::Reservation<ascend_jit::makeTBuf<_Position>> {
public:
#include "ascend_jit/generated/TBuf.inc"
};

}  // namespace AscendC
