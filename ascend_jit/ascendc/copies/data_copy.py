"""Copies between global memory, UB and L1."""

import functools
from typing import Any

from ascend_jit.ascendc.copies.params import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyParams,
    Nd2NzParams,
    field,
)
from ascend_jit.ascendc.system import require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, bits_of, pointer_in
from ascend_jit.base.calls import Element, Template, UInt32, UInt64, declared
from ascend_jit.base.dtypes import as_dtype, bfloat16, float16, float32, int8, int16, int32
from ascend_jit.base.enums import GM, UB
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, as_int, as_ints, round_up
from ascend_jit.checking import edges
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.checking.outputs import Outputs
from ascend_jit.engine.instructions import UNWRITTEN, WRITTEN, Copy
from ascend_jit.engine.job import ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN
from ascend_jit.machine.cores import Core, current_core, require_kernel
from ascend_jit.machine.jitted.records import NO_JUNK, SOME_JUNK
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED, copy_operation

_MAX_RUNS, _UINT16, _UINT32 = 4095, 2**16 - 1, 2**32 - 1
_ATOMIC_TYPES = (float16, bfloat16, float32, int8, int16, int32)
_RUN_FIELDS = ("blockCount", "blockLen", "srcStride", "dstStride")


@declared
def DataCopy(
    dst: GlobalTensor | LocalTensor,
    src: GlobalTensor | LocalTensor,
    count: UInt32 | DataCopyParams | Nd2NzParams,
) -> None:
    """Copy `count` elements, rounded down to 32 bytes; or strided runs; or from ND to NZ.

    It goes from GM to UB or L1 on PIPE_MTE2, from UB to GM or L1 and from L1 to GM on PIPE_MTE3,
    and within UB on PIPE_V. An on-chip address must be a multiple of 32 bytes.
    """
    call, core = "DataCopy", current_core()
    target, source = _ends(core, dst, src, call)
    if isinstance(count, list | tuple) and len(count) == 4:  # C++'s braces
        count = DataCopyParams(*count)
    if core.is_cube and UB in (target.buffer.space, source.buffer.space):
        require_vector_cores(core, call)
    elif isinstance(count, DataCopyParams):
        fields = count.blockCount, count.blockLen, count.srcStride, count.dstStride
        _issue(core, call, target, source, _runs_of_blocks(*as_ints(fields, _RUN_FIELDS)))
    elif isinstance(count, Nd2NzParams):
        _copy_to_nz(core, target, source, count)
    else:
        width = _whole_blocks(core, source, as_int(count, "DataCopy's count"))
        _issue(core, call, target, source, Copy(1, width, width, width))


@declared
def DataCopyPad(
    dst: GlobalTensor | LocalTensor,
    src: GlobalTensor | LocalTensor,
    dataCopyParams: DataCopyExtParams | DataCopyParams,
    padParams: DataCopyPadExtParams | None = None,
) -> None:
    """Copy runs of any length between GM and UB. In UB each starts on a multiple of 32 bytes.

    Only a copy into UB takes `padParams`. The pipes are `DataCopy`'s.
    """
    call, params, core = "DataCopyPad", dataCopyParams, current_core()
    target, source = _ends(core, dst, src, call)
    is_inbound, dtype = source.buffer.is_global, source.dtype
    if isinstance(params, list | tuple) and len(params) in (4, 5):
        params = DataCopyExtParams(*params)
    if isinstance(padParams, list | tuple) and len(padParams) == 4:
        padParams = DataCopyPadExtParams(*padParams)
    pads = padParams or DataCopyPadExtParams()
    if (
        {target.buffer.space, source.buffer.space} != {GM, UB}
        or not isinstance(params, DataCopyExtParams | DataCopyParams)
        or not isinstance(pads, DataCopyPadExtParams)
        or not (is_inbound or padParams is None)
    ):
        raise KernelError(
            "bad-copy",
            f"{call} copies between GM and UB, with DataCopyExtParams and, into UB only, "
            f"DataCopyPadExtParams. It got {source.buffer.space} to {target.buffer.space}, with "
            f"{shorten(params)} and {shorten(padParams)}.",
        )
    limit = _UINT32 if isinstance(params, DataCopyExtParams) else _UINT16
    runs, width = field(params, "blockCount", 0, _MAX_RUNS), field(params, "blockLen", 0, limit)
    source_gap, target_gap = (field(params, name, 0, limit) for name in ("srcStride", "dstStride"))
    if width % dtype.size:
        raise KernelError(
            "bad-copy", f"blockLen counts bytes, and {width} is no whole number of {dtype}."
        )
    if core.is_cube:
        require_vector_cores(core, call)
    elif not is_inbound:
        pitch = round_up(width, BLOCK_BYTES) + BLOCK_BYTES * source_gap
        _issue(core, call, target, source, Copy(runs, width, pitch, width + target_gap))
    elif runs and width:
        most = BLOCK_BYTES // dtype.size
        left, right = (
            dtype.size * field(pads, f"{side}Padding", 0, most) for side in ("left", "right")
        )
        padded, value = round_up(left + width + right, BLOCK_BYTES), 0
        copy = Copy(runs, width, width + source_gap, padded + BLOCK_BYTES * target_gap)
        if left or right:
            state = WRITTEN if pads.isPad else UNWRITTEN
            value = bits_of(pads.paddingValue, dtype, call)
            copy = copy._replace(padded=padded, left=left, pad_state=state)
        elif padded > width:  # the chip then repeats each run's first element
            copy = copy._replace(padded=padded, pads_with_first=1)
        _issue(core, call, target, source, copy, value)


@declared
def Fill(gmWorkspaceAddr: GlobalTensor, size: UInt64, value: Element) -> None:
    """On a vector core, set `size` elements of global memory to `value`, on PIPE_MTE3.

    The elements have 16 or 32 bits. A cube core returns at once.
    """
    _fill("Fill", gmWorkspaceAddr, size, value)


@declared
def InitGlobalMemory(gmWorkspaceAddr: GlobalTensor, size: UInt64, value: Element) -> None:
    """An older name for Fill."""
    _fill("InitGlobalMemory", gmWorkspaceAddr, size, value, takes_any_type=True)


@declared
def InitOutput(gmWorkspaceAddr: GlobalTensor, size: UInt32, value: Element = 0) -> None:
    """An older form of Fill."""
    _fill("InitOutput", gmWorkspaceAddr, size, value)


def _fill(call: str, tensor: Any, size: int, value: Any, takes_any_type: bool = False) -> None:
    core, target, count = current_core(), pointer_in(tensor, (GM,), call), as_int(size, "size")
    bits = bits_of(value, target.dtype, call)
    if count < 0:
        raise KernelError("bad-copy", f"{call} got a size of {count}; use 0 or more.")
    if not core.launch.mode.vectors:
        core.launch.warn_once(
            "vector-code-skipped",
            f"{call} does nothing on a cube core, and this kernel type has no vector cores. Set "
            "the values on the host, or use a MIX kernel type.",
        )
    elif core.is_cube:
        require_vector_cores(core, call)
    elif target.dtype.bits not in (16, 32) and not takes_any_type:
        raise KernelError(
            "bad-dtype",
            f"{call} takes elements of 16 or 32 bits, not {target.dtype}. Fill the same bytes "
            "through a tensor of uint16.",
        )
    elif count:
        fill = Copy(1, 0, 0, 0, padded=count * target.dtype.size)
        core.issue(copy_operation(call, target.dtype, UB, GM, fill), target, value=bits)


@declared
def SetAtomicAdd(dtype: Template = None) -> None:
    """Until `SetAtomicNone`, copies of this type to global memory add to what is there."""
    _set_atomic(ATOMIC_ADD, dtype)


@declared
def SetAtomicMax(dtype: Template = None) -> None:
    """Until `SetAtomicNone`, copies of this type to global memory keep the larger value."""
    _set_atomic(ATOMIC_MAX, dtype)


@declared
def SetAtomicMin(dtype: Template = None) -> None:
    """Until `SetAtomicNone`, copies of this type to global memory keep the smaller value."""
    _set_atomic(ATOMIC_MIN, dtype)


def SetAtomicNone() -> None:
    """Let copies to global memory overwrite it again."""
    _set_atomic(0, None)


def DisableDmaAtomic() -> None:
    """The newer name for SetAtomicNone."""
    _set_atomic(0, None)


def InitSocState() -> None:
    """Reset the core's modes and registers."""
    current_core().registers.clear()
    _set_atomic(0, None)


def _set_atomic(mode: int, dtype: Any) -> None:
    require_kernel()
    core = current_core()
    core.atomic, core.atomic_dtype = mode, None if dtype is None else as_dtype(dtype)


def atomic_for(core: Core, target: Pointer, call: str) -> int:
    """What the core's atomic mode makes of a write to `target`."""
    if not (core.atomic and target.buffer.is_global):
        return 0
    if target.dtype not in _ATOMIC_TYPES or core.atomic_dtype not in (None, target.dtype):
        raise KernelError(
            "type-mismatch",
            f"{call} writes {target.dtype} while the atomic mode is on, for {core.atomic_dtype}. "
            "Set the mode with the tensor's type, or call SetAtomicNone first.",
        )
    return core.atomic


def _ends(core: Core, dst: Any, src: Any, call: str) -> tuple[Pointer, Pointer]:
    paths = core.launch.chip.copy_paths
    source = pointer_in(src, tuple(paths), call)
    target = pointer_in(dst, paths[source.buffer.space], f"{call} from {source.buffer.space}")
    if target.dtype is not source.dtype:
        raise KernelError(
            "type-mismatch",
            f"{call} copies {source.dtype} to {target.dtype}, and converts nothing. Use Cast, or "
            "ReinterpretCast for the bare bytes.",
        )
    for pointer in (target, source):
        if not pointer.buffer.is_global:
            require_aligned(pointer, call)
    return target, source


@functools.lru_cache(DECODED)
def _runs_of_blocks(*fields: int) -> Copy:
    params = DataCopyParams(*fields)
    runs = field(params, "blockCount", 0, _MAX_RUNS)
    width, source_gap, target_gap = (
        BLOCK_BYTES * field(params, name, 0, _UINT16) for name in _RUN_FIELDS[1:]
    )
    return Copy(runs, width, width + source_gap, width + target_gap)


def _whole_blocks(core: Core, source: Pointer, count: int) -> int:
    if count < 0:
        raise InputError("bad-argument", f"DataCopy got a count of {count}; use 0 or more.")
    width = source.dtype.bytes_in(count)
    if rest := width % BLOCK_BYTES:
        core.launch.warn_once(
            "copy-truncated",
            f"DataCopy moves whole blocks of {BLOCK_BYTES} bytes, so it drops the last "
            f"{source.elements_in(rest)} of these {count} elements. Use DataCopyPad.",
        )
    return width - rest


def _copy_to_nz(core: Core, target: Pointer, source: Pointer, params: Nd2NzParams) -> None:
    if target.buffer.is_global:
        raise KernelError("bad-copy", "Nd2NzParams copies into L1 or UB, not into GM.")
    copy = Copy(
        runs=field(params, "nValue", 0, 16384),
        width=source.dtype.bytes_in(field(params, "dValue", 0, _UINT16)),
        source_pitch=source.dtype.bytes_in(field(params, "srcDValue", 1, _UINT16)),
        block_stride=BLOCK_BYTES * field(params, "dstNzC0Stride", 1, 16384),
        target_pitch=BLOCK_BYTES * field(params, "dstNzNStride", 1, 16384),
    )
    for matrix in range(field(params, "ndNum", 0, _MAX_RUNS) if copy.runs and copy.width else 0):
        start = source.advanced(matrix * field(params, "srcNdMatrixStride", 0, _UINT16))
        first = target.advanced(matrix * field(params, "dstNzMatrixStride", 0, _UINT16))
        _issue(core, "DataCopy", first, start, copy)


def _issue(
    core: Core, call: str, target: Pointer, source: Pointer, copy: Copy, value: int = 0
) -> None:
    if not (copy.runs and copy.width):
        return
    buffer, dtype = target.buffer, target.dtype
    is_result = buffer.is_global and not buffer.is_workspace
    atomic = core.atomic and atomic_for(core, target, call)
    junk = NO_JUNK if is_result else SOME_JUNK
    operation = copy_operation(call, dtype, source.buffer.space, buffer.space, copy, atomic, junk)
    in_gm, span = (target, operation.spans[1]) if buffer.is_global else (source, operation.spans[0])
    has_gaps = in_gm.buffer.is_global and span.region.has_gaps
    if has_gaps:
        edges.check_copy(
            core.launch, in_gm, span.region, call, "target" if buffer.is_global else "source"
        )
    core.issue(operation, target, source, value=value)
    if is_result:
        core.launch.parts[Outputs].note_copy(
            buffer, dtype.size, span.region.pitch if has_gaps else 0
        )
