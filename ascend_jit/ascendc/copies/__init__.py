"""Copies between memories, and the atomic modes of those that end in global memory."""

from ascend_jit.ascendc.copies.data_copy import (
    DataCopy,
    DataCopyPad,
    DisableDmaAtomic,
    Fill,
    InitGlobalMemory,
    InitOutput,
    InitSocState,
    SetAtomicAdd,
    SetAtomicMax,
    SetAtomicMin,
    SetAtomicNone,
)
from ascend_jit.ascendc.copies.params import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    Nd2NzParams,
)

__all__ = [
    "DataCopy", "DataCopyExtParams", "DataCopyPad", "DataCopyPadExtParams", "DataCopyPadParams",
    "DataCopyParams", "DisableDmaAtomic", "Fill", "InitGlobalMemory", "InitOutput", "InitSocState",
    "Nd2NzParams", "SetAtomicAdd", "SetAtomicMax", "SetAtomicMin", "SetAtomicNone",
]  # fmt: skip
