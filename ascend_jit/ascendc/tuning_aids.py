"""Calls for a chip's caches, profiler and task scheduler. None changes a value here."""

from enum import IntEnum
from typing import Annotated

from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import Int64, UInt32, UInt64, by_hand, declared, overloaded
from ascend_jit.base.enums import GM, UB, Pipe, as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_int
from ascend_jit.checking.caches import DataCaches
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import GmAddress


class CacheLine(IntEnum):
    """How much of the scalar unit's data cache a call is for."""

    SINGLE_CACHE_LINE = 0
    ENTIRE_DATA_CACHE = 1


class DcciDst(IntEnum):
    """The memory that the data cache is to agree with. The A2 lacks CACHELINE_ATOMIC."""

    CACHELINE_ALL = 0
    CACHELINE_UB = 1
    CACHELINE_OUT = 2
    CACHELINE_ATOMIC = 3


class MemDsbT(IntEnum):
    """The scalar accesses that `DataSyncBarrier` waits for. DDR is global memory."""

    ALL = 0
    DDR = 1
    UB = 2
    SEQ = 3


@declared
def DataCacheCleanAndInvalid(
    dst: GlobalTensor | LocalTensor,
    *,
    entireType: CacheLine,
    dcciDst: DcciDst = DcciDst.CACHELINE_OUT,
) -> None:
    """Write back and drop the data cache's line of 64 bytes at `dst`, or all of its lines.

    Values go straight to memory here, and a missing call is a `stale-cache`.
    """
    core, memory, line = current_core(), as_enum(DcciDst, dcciDst, "dcciDst"), None
    if memory is DcciDst.CACHELINE_ATOMIC:
        raise InputError("bad-argument", "The A2 lacks CACHELINE_ATOMIC. Use CACHELINE_OUT.")
    if as_enum(CacheLine, entireType, "entireType") is CacheLine.SINGLE_CACHE_LINE:
        line = pointer_in(dst, (GM, UB), "DataCacheCleanAndInvalid")
    if memory is not DcciDst.CACHELINE_UB:
        core.launch.parts[DataCaches].flush(core, line)


@by_hand
@declared
def DataCachePreload(src: Annotated[GlobalTensor, "uint64_t"], cacheOffset: Int64) -> None:
    """Fetch the line `cacheOffset` bytes into `src` to the data cache, where it may go stale."""
    core, pointer = current_core(), pointer_in(src, (GM,), "DataCachePreload")
    core.launch.parts[DataCaches].preload(core, pointer.moved(as_int(cacheOffset, "cacheOffset")))


@declared
def ICachePreLoad(preFetchLen: Int64) -> None:
    """Fetch so many times 2 KiB of the kernel's code. No effect on values."""
    as_int(preFetchLen, "preFetchLen")


def GetICachePreloadStatus() -> Int64:
    """0, which says that `ICachePreLoad` is done."""
    return 0


@declared
def DataSyncBarrier(*, arg0: MemDsbT) -> None:
    """Let the scalar unit's accesses finish first. Here they always do."""
    as_enum(MemDsbT, arg0, "arg0")


@declared
def SetSyncBaseAddr(config: UInt64) -> None:
    """Name the chip's registers for cross-core flags. The flags work without it here."""


@declared
def SetNextTaskStart(
    *, AIV_PIPE: Pipe = Pipe.PIPE_MTE3, AIC_PIPE: Pipe = Pipe.PIPE_FIX, FORCE: bool = False
) -> None:
    """Let the next kernel of a fused series start. It does nothing, as on an A2."""


@declared
def WaitPreTaskEnd(*, FORCE: bool = False) -> None:
    """Wait for the kernel before in a fused series. It does nothing, as on an A2."""


@declared
def OOMCheckAddrRange(gmAddr: GmAddress, gmSize: UInt64) -> None:
    """Tell the vendor's bounds check of `gmSize` bytes. Here every access is checked anyway."""


def _init_dump(mixFlag: bool, gmLen: UInt32) -> None:
    pass


def _init_dump_at(mixFlag: bool, dumpStartAddr: GmAddress, gmLen: UInt32) -> None:
    pass


InitDump = overloaded(
    "InitDump", "Prepare for `printf` and dumps, which need none.", [_init_dump, _init_dump_at]
)


def MetricsProfStart() -> None:
    """Start the chip's profiler. It does nothing here."""


def MetricsProfStop() -> None:
    """Stop the chip's profiler. It does nothing here."""


@declared
def PrintTimeStamp(descId: UInt32) -> None:
    """It prints nothing, as on a chip without `ASCENDC_TIME_STAMP_ON`."""
