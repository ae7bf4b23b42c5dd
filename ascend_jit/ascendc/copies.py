"""Copies between global memory, UB and L1."""

from typing import Any

import numpy as np

from ascend_jit.ascendc import access, edges
from ascend_jit.ascendc.access import Data
from ascend_jit.ascendc.copy_params import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyParams,
    Nd2NzParams,
    field,
)
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.system import runs_vector_call
from ascend_jit.ascendc.tensor import (
    L1,
    UB,
    GlobalTensor,
    Tensor,
    pointer_in,
    require_aligned,
    scalar_of,
    space_of,
)
from ascend_jit.base.dtypes import as_dtype, bfloat16, float16, float32, int8, int16, int32
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, as_int, ceil_div, round_up
from ascend_jit.base.missing import partly_emulated
from ascend_jit.engine.job import ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import UNWRITTEN, WRITTEN
from ascend_jit.machine.regions import Region

_PATHS = {"GM": (UB, L1), UB: ("GM", UB, L1), L1: ("GM",)}  # from a source to its targets
_MAX_RUNS, _UINT16, _UINT32 = 4095, 2**16 - 1, 2**32 - 1
_ATOMIC_TYPES = (float16, bfloat16, float32, int8, int16, int32)


@partly_emulated
def DataCopy(dst: Tensor, src: Tensor, count: int | DataCopyParams | Nd2NzParams) -> None:
    """Copy `count` elements, rounded down to 32 bytes; or strided runs; or from ND to NZ."""
    call = "DataCopy"
    target, source = _ends(dst, src, call)
    if isinstance(count, list | tuple) and len(count) == 4:  # C++'s braces
        count = DataCopyParams(*count)
    if not _runs_here(target, source, call):
        return
    if isinstance(count, Nd2NzParams):
        _copy_to_nz(target, source, count)
    elif isinstance(count, DataCopyParams):
        runs = field(count, "blockCount", 0, _MAX_RUNS)
        width, source_gap, target_gap = (
            BLOCK_BYTES * field(count, name, 0, _UINT16)
            for name in ("blockLen", "srcStride", "dstStride")
        )
        _copy(target, source, runs, width, width + target_gap, width + source_gap, call)
    else:
        width = _whole_blocks(source, as_int(count, "DataCopy's count"))
        _copy(target, source, 1, width, width, width, call)


@partly_emulated
def DataCopyPad(
    dst: Tensor,
    src: Tensor,
    dataCopyParams: DataCopyExtParams | DataCopyParams,
    padParams: DataCopyPadExtParams | None = None,
) -> None:
    """Copy runs of any length between GM and UB. In UB each starts on a multiple of 32 bytes."""
    call, params = "DataCopyPad", dataCopyParams
    target, source = _ends(dst, src, call)
    is_inbound = source.buffer.is_global
    if isinstance(params, list | tuple) and len(params) in (4, 5):
        params = DataCopyExtParams(*params)
    if isinstance(padParams, list | tuple) and len(padParams) == 4:
        padParams = DataCopyPadExtParams(*padParams)
    pads = padParams or DataCopyPadExtParams()
    if (
        {space_of(target), space_of(source)} != {"GM", UB}
        or not isinstance(params, DataCopyExtParams | DataCopyParams)
        or not isinstance(pads, DataCopyPadExtParams)
        or not (is_inbound or padParams is None)
    ):
        raise KernelError(
            "bad-copy",
            f"{call} copies between GM and UB, with DataCopyExtParams and, into UB only, "
            f"DataCopyPadExtParams. It got {space_of(source)} to {space_of(target)}, with "
            f"{shorten(params)} and {shorten(padParams)}.",
        )
    limit = _UINT32 if isinstance(params, DataCopyExtParams) else _UINT16
    runs, width = field(params, "blockCount", 0, _MAX_RUNS), field(params, "blockLen", 0, limit)
    source_gap, target_gap = (field(params, name, 0, limit) for name in ("srcStride", "dstStride"))
    if width % source.dtype.size:
        raise KernelError(
            "bad-copy", f"blockLen counts bytes, and {width} is no whole number of {source.dtype}."
        )
    if not (_runs_here(target, source, call) and runs and width):
        return
    if is_inbound:
        data = _padded(_load(source, runs, width, width + source_gap, call), source, pads)
        _store(target, data, data.values.shape[1] + BLOCK_BYTES * target_gap, call)
    else:
        pitch = round_up(width, BLOCK_BYTES) + BLOCK_BYTES * source_gap
        _copy(target, source, runs, width, width + target_gap, pitch, call)


def InitGlobalMemory(gmWorkspaceAddr: GlobalTensor, size: int, value: Any) -> None:
    """On a vector core, set `size` elements of global memory to `value`."""
    call = "InitGlobalMemory"
    target, count = pointer_in(gmWorkspaceAddr, ("GM",), call), as_int(size, "size")
    element = scalar_of(value, target.dtype, call).view(np.uint8)
    if count < 0:
        raise KernelError("bad-copy", f"{call} got a size of {count}; use 0 or more.")
    if runs_vector_call(call) and count:
        region = Region.contiguous(target.address, count * element.size)
        target.check(current_core().launch, region, call, "Check the offset and the size.")
        access.store(target, region, Data(np.tile(element, count)), call)


@partly_emulated
def SetAtomicAdd(dtype: Any = None) -> None:
    """Until `SetAtomicNone`, copies to global memory add to what is there."""
    _set_atomic(ATOMIC_ADD, dtype)


@partly_emulated
def SetAtomicMax(dtype: Any = None) -> None:
    _set_atomic(ATOMIC_MAX, dtype)


@partly_emulated
def SetAtomicMin(dtype: Any = None) -> None:
    _set_atomic(ATOMIC_MIN, dtype)


def SetAtomicNone() -> None:
    _set_atomic(0, None)


def _set_atomic(mode: int, dtype: Any) -> None:
    core = current_core()
    core.atomic, core.atomic_dtype = mode, None if dtype is None else as_dtype(dtype)


def atomic_for(target: Pointer, call: str) -> int:
    """What the core's atomic mode makes of a write to `target`."""
    core = current_core()
    if not (core.atomic and target.buffer.is_global):
        return 0
    if target.dtype not in _ATOMIC_TYPES or core.atomic_dtype not in (None, target.dtype):
        raise KernelError(
            "type-mismatch",
            f"{call} writes {target.dtype} while the atomic mode is on, for {core.atomic_dtype}. "
            "Set the mode with the tensor's type, or call SetAtomicNone first.",
        )
    return core.atomic


def _ends(dst: Tensor, src: Tensor, call: str) -> tuple[Pointer, Pointer]:
    source = pointer_in(src, tuple(_PATHS), call)
    target = pointer_in(dst, _PATHS[space_of(source)], f"{call} from {space_of(source)}")
    if target.dtype is not source.dtype:
        raise KernelError(
            "type-mismatch",
            f"{call} copies {source.dtype} to {target.dtype}, and converts nothing. Use Cast, or "
            "ReinterpretCast for the bare bytes.",
        )
    for pointer in (target, source):
        require_aligned(pointer, call)
    return target, source


def _runs_here(target: Pointer, source: Pointer, call: str) -> bool:
    return UB not in (space_of(target), space_of(source)) or runs_vector_call(call)


def _whole_blocks(source: Pointer, count: int) -> int:
    if count < 0:
        raise InputError("bad-argument", f"DataCopy got a count of {count}; use 0 or more.")
    width = source.dtype.bytes_in(count)
    if rest := width % BLOCK_BYTES:
        current_core().launch.warn_once(
            "copy-truncated",
            f"DataCopy moves whole blocks of {BLOCK_BYTES} bytes, so it drops the last "
            f"{source.elements_in(rest)} of these {count} elements. Use DataCopyPad.",
        )
    return width - rest


def _copy(
    target: Pointer,
    source: Pointer,
    runs: int,
    width: int,
    target_pitch: int,
    source_pitch: int,
    call: str,
) -> None:
    if runs and width:
        _store(target, _load(source, runs, width, source_pitch, call), target_pitch, call)


def _load(source: Pointer, runs: int, width: int, pitch: int, call: str) -> Data:
    region = Region.of(source.address, runs, pitch, width)
    if not source.buffer.is_ub:
        launch = current_core().launch
        edges.check_copy(launch, source, region, call)
        launch.await_cube(region)
    return access.load(source, region, call)


def _store(target: Pointer, data: Data, pitch: int, call: str) -> None:
    runs, width = data.values.shape
    region = Region.of(target.address, runs, pitch, width)
    launch = current_core().launch
    edges.check_copy(launch, target, region, call)
    access.store(target, region, data, call, atomic_for(target, call))
    if target.buffer.is_global and not target.buffer.is_workspace:
        launch.outputs.note_copy(target.buffer, target.dtype.size, region)


def _padded(data: Data, source: Pointer, pads: DataCopyPadExtParams) -> Data:
    """Runs with their padding, filled up to whole blocks."""
    size, (runs, width) = source.dtype.size, data.values.shape
    left, right = (
        size * field(pads, name, 0, BLOCK_BYTES // size) for name in ("leftPadding", "rightPadding")
    )
    shape = runs, round_up(left + width + right, BLOCK_BYTES)
    if shape[1] == width:
        return data
    values, states = np.empty(shape, np.uint8), np.full(shape, WRITTEN, np.uint8)
    filler = values.reshape(runs, -1, size)
    if left == right == 0:  # the chip then repeats each run's first element
        filler[...] = data.values[:, None, :size]
    else:
        filler[...] = scalar_of(pads.paddingValue, source.dtype, "DataCopyPad").view(np.uint8)
        states[...] = WRITTEN if pads.isPad else UNWRITTEN
    values[:, left : left + width] = data.values
    states[:, left : left + width] = WRITTEN if data.states is None else data.states
    return Data(values, states)


def _copy_to_nz(target: Pointer, source: Pointer, params: Nd2NzParams) -> None:
    call, dtype = "DataCopy", source.dtype
    if target.buffer.is_global:
        raise KernelError("bad-copy", "Nd2NzParams copies into L1 or UB, not into GM.")
    rows, width = (
        field(params, "nValue", 0, 16384),
        dtype.bytes_in(field(params, "dValue", 0, _UINT16)),
    )
    pitch = dtype.bytes_in(field(params, "srcDValue", 1, _UINT16))
    block_stride = BLOCK_BYTES * field(params, "dstNzC0Stride", 1, 16384)
    row_stride = BLOCK_BYTES * field(params, "dstNzNStride", 1, 16384)
    blocks = ceil_div(width, BLOCK_BYTES)
    for matrix in range(field(params, "ndNum", 0, _MAX_RUNS) if rows and width else 0):
        start = source.advanced(matrix * field(params, "srcNdMatrixStride", 0, _UINT16))
        data = _load(start, rows, width, pitch, call)
        padding = (0, 0), (0, blocks * BLOCK_BYTES - width)  # the last block is filled with zeros
        values = np.pad(data.values, padding)
        states = (
            None if data.states is None else np.pad(data.states, padding, constant_values=WRITTEN)
        )
        first = target.advanced(matrix * field(params, "dstNzMatrixStride", 0, _UINT16))
        for block in range(blocks):
            part = np.s_[:, block * BLOCK_BYTES : (block + 1) * BLOCK_BYTES]
            region = Region.of(first.address + block * block_stride, rows, row_stride, BLOCK_BYTES)
            piece = Data(values[part], None if states is None else states[part])
            access.store(target, region, piece, call)
