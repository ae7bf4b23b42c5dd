// The copies whose C++ is not generated.
#pragma once

#include <cstring>

#include "ascend_jit/generated/calls.h"

using AscendC::pad_t;

namespace ascend_jit {

template <typename _Dst, typename _Src>
void copySlices(const _Dst& target, const _Src& source, const AscendC::SliceInfo* targetSlices,
                const AscendC::SliceInfo* sourceSlices, uint32_t axes)
{
    const auto listOf = [count = axes < 8 ? axes : 8](const AscendC::SliceInfo* slices) {
        return computed([count, slices](Message& message) {
            message.pushName("tuple_of");
            for (uint32_t axis = 0; axis < count; ++axis) {
                put(message, slices[axis]);
            }
            message.push(WordKind::Call, 0, count);
        });
    };
    call("DataCopy", target, source, listOf(targetSlices), listOf(sourceSlices), axes);
}

struct AtomicConfig {
    int32_t type, operation;
};

template <>
struct Reply<AtomicConfig> {
    using Raw = AtomicConfig;
    static const char* encoder() { return "int32_bytes"; }
    static AtomicConfig decode(const Raw& raw) { return raw; }
};

}  // namespace ascend_jit

namespace AscendC {

template <typename _Tp>
void DataCopy(const LocalTensor<_Tp>& target, const GlobalTensor<_Tp>& source,
              const SliceInfo targetSlices[], const SliceInfo sourceSlices[], uint32_t axes = 1)
{
    ascend_jit::copySlices(target, source, targetSlices, sourceSlices, axes);
}

template <typename _Tp>
void DataCopy(const GlobalTensor<_Tp>& target, const LocalTensor<_Tp>& source,
              const SliceInfo targetSlices[], const SliceInfo sourceSlices[], uint32_t axes = 1)
{
    ascend_jit::copySlices(target, source, targetSlices, sourceSlices, axes);
}

// Each struct of runs goes with its own struct of padding. The older one's value is bare bits.

struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

template <typename _Tp>
void DataCopyPad(const LocalTensor<_Tp>& target, const GlobalTensor<_Tp>& source,
                 const DataCopyExtParams& runs,
                 const DataCopyPadExtParams<ascend_jit::Same<_Tp>>& padding)
{
    ascend_jit::call("DataCopyPad", target, source, runs, padding);
}

template <typename _Tp>
void DataCopyPad(const LocalTensor<_Tp>& target, const GlobalTensor<_Tp>& source,
                 const DataCopyParams& runs, const DataCopyPadParams& padding)
{
    DataCopyPadExtParams<_Tp> typed(padding.isPad, padding.leftPadding, padding.rightPadding, {});
    std::memcpy(static_cast<void*>(&typed.paddingValue), &padding.paddingValue, sizeof(_Tp));
    ascend_jit::call("DataCopyPad", target, source, runs, typed);
}

template <typename _Tp>
void DataCopyPad(const GlobalTensor<_Tp>& target, const LocalTensor<_Tp>& source,
                 const DataCopyExtParams& runs)
{
    ascend_jit::call("DataCopyPad", target, source, runs);
}

template <typename _Tp>
void DataCopyPad(const GlobalTensor<_Tp>& target, const LocalTensor<_Tp>& source,
                 const DataCopyParams& runs)
{
    ascend_jit::call("DataCopyPad", target, source, runs);
}

template <typename _Tp>
void DataCopyPad(const LocalTensor<_Tp>& target, const LocalTensor<_Tp>& source,
                 const DataCopyExtParams& runs, const Nd2NzParams& matrix)
{
    ascend_jit::call("DataCopyPad", target, source, runs, matrix);
}

template <typename _Tp>
void DataCopyPad(const LocalTensor<_Tp>& target, const LocalTensor<_Tp>& source,
                 const DataCopyParams& runs, const Nd2NzParams& matrix)
{
    ascend_jit::call("DataCopyPad", target, source, runs, matrix);
}

template <typename _Tp, TPosition _Position = TPosition::VECIN>
void SetPadValue(_Tp value)
{
    ascend_jit::call("SetPadValue", value, ascend_jit::dtypeOf<_Tp>());
}

inline void GetStoreAtomicConfig(uint16_t& atomicType, uint16_t& atomicOp)
{
    const auto config = ascend_jit::call<ascend_jit::AtomicConfig>("GetStoreAtomicConfig");
    atomicType = config.type;
    atomicOp = config.operation;
}

}  // namespace AscendC
