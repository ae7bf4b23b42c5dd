"""Copies between memories, and the atomic modes of those that end in global memory."""

from ascend_jit.ascendc.copies.atomics import (
    AtomicDtype,
    AtomicOp,
    DisableDmaAtomic,
    GetStoreAtomicConfig,
    SetAtomicAdd,
    SetAtomicMax,
    SetAtomicMin,
    SetAtomicNone,
    SetAtomicType,
    SetStoreAtomicConfig,
)
from ascend_jit.ascendc.copies.data_copy import DataCopy
from ascend_jit.ascendc.copies.fills import Fill, InitGlobalMemory, InitOutput
from ascend_jit.ascendc.copies.padded import DataCopyPad, SetPadValue
from ascend_jit.ascendc.copies.params import (
    BlockMode,
    DataCopyEnhancedParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    DeqScale,
    Nd2NzParams,
    Nz2NdParamsFull,
    SliceInfo,
    pad_t,
)

__all__ = [
    "AtomicDtype", "AtomicOp", "BlockMode", "DataCopy", "DataCopyEnhancedParams",
    "DataCopyExtParams", "DataCopyPad", "DataCopyPadExtParams", "DataCopyPadParams",
    "DataCopyParams", "DeqScale", "DisableDmaAtomic", "Fill", "GetStoreAtomicConfig",
    "InitGlobalMemory", "InitOutput", "Nd2NzParams", "Nz2NdParamsFull", "SetAtomicAdd",
    "SetAtomicMax", "SetAtomicMin", "SetAtomicNone", "SetAtomicType", "SetPadValue",
    "SetStoreAtomicConfig", "SliceInfo", "pad_t",
]  # fmt: skip
