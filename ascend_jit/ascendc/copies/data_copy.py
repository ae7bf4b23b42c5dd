"""`DataCopy`: runs of whole blocks, between global memory and a core's own."""

import functools

from ascend_jit.ascendc.copies.issuing import (
    check_path,
    ends_of,
    is_for_the_cube,
    issue_copy,
    leaves_it_to_the_cube,
)
from ascend_jit.ascendc.copies.params import (
    MAX_RUNS,
    DataCopyEnhancedParams,
    DataCopyParams,
    Nd2NzParams,
    as_struct,
    field,
)
from ascend_jit.ascendc.copies.reshaping import copy_slices, copy_to_nd, copy_to_nz
from ascend_jit.ascendc.system import doubt, require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, LocalU
from ascend_jit.base.calls import UInt32, overloaded
from ascend_jit.base.dtypes import float16, float32, int32, uint64
from ascend_jit.base.enums import BT, FB, L1, UB
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import BLOCK_BYTES, UINT16_MAX, as_int, as_ints
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED, UNITS, copy_operation

_CALL = "DataCopy"
_RUN_FIELDS = ("blockCount", "blockLen", "srcStride", "dstStride")
_TABLE_TYPES = {BT: (float32, int32), FB: (uint64,)}


def _copy(
    dst: GlobalTensor | LocalTensor,
    src: GlobalTensor | LocalTensor,
    count: UInt32 | DataCopyParams | Nd2NzParams,
) -> None:
    core = current_core()
    target, source = ends_of(core, dst, src, _CALL)
    if isinstance(count, list | tuple) and len(count) in (4, 8):  # C++'s braces
        count = Nd2NzParams(*count) if count[4:] else DataCopyParams(*count)
    space = target.buffer.space
    if core.is_cube and UB in (space, source.buffer.space):
        return require_vector_cores(core, _CALL)
    if is_for_the_cube(core, target, source):
        return None
    if not core.is_cube and L1 in (space, source.buffer.space):
        check_path(core, _CALL, target, source)
    if isinstance(count, Nd2NzParams):
        return copy_to_nz(core, _CALL, target, source, count)
    if isinstance(count, DataCopyParams):
        fields = count.blockCount, count.blockLen, count.srcStride, count.dstStride
        copy = _runs_of_blocks(space, *as_ints(fields, _RUN_FIELDS))
    else:
        width = _whole_blocks(core, source, as_int(count, "DataCopy's count"), UNITS[space])
        copy = Copy(1, width, width, width)
    if space in _TABLE_TYPES:
        return _copy_to_table(core, target, source, copy)
    size = source.dtype.size
    if space == UB == source.buffer.space:
        if target.address != source.address and copy.runs and copy.width:
            _check_overlap(core, target.address - source.address, copy)
    elif (target.address - target.buffer.start | source.address - source.buffer.start) % size:
        _check_elements(core, target, source)
    return issue_copy(core, _CALL, target, source, copy)


def _convert(dst: LocalTensor, src: LocalU, repeatParams: DataCopyParams) -> None:
    _copy(dst, src, repeatParams)


def _copy_enhanced(
    dst: GlobalTensor | LocalTensor,
    src: GlobalTensor | LocalTensor,
    intriParams: DataCopyParams,
    enhancedParams: DataCopyEnhancedParams,
) -> None:
    as_struct(DataCopyEnhancedParams, enhancedParams, _CALL)
    _copy(dst, src, as_struct(DataCopyParams, intriParams, _CALL))
    if dst.pointer and (space := dst.pointer.buffer.space) in _TABLE_TYPES:
        current_core().launch.forbid(
            "not-on-a2",
            f"With DataCopyEnhancedParams, an A2 copies nothing into {space}. Leave them out.",
        )


DataCopy = overloaded(
    _CALL,
    """Copy `count` elements, rounded down to whole blocks; or strided runs; or to another layout.

    It goes from GM to UB or L1 on PIPE_MTE2, from UB to GM or L1 and from L1 to GM on PIPE_MTE3,
    and within UB on PIPE_V, for any element type. A block has 32 bytes, and an on-chip address is
    a multiple of that. From L1, it also fills the bias table in C2, on PIPE_MTE1 and in blocks of
    64 bytes: with int32, with float32, or with float32 from float16. And it fills C2PIPE2GM with
    uint64 scales, on PIPE_FIX and in blocks of 128, where both strides go from start to start.
    A vector core reaches L1 only once it has registered a Matmul.
    """,
    [_copy, _convert, copy_to_nd, copy_slices, _copy_enhanced],
)


@functools.lru_cache(DECODED)
def _runs_of_blocks(space: str, *fields: int) -> Copy:
    params = DataCopyParams(*fields)
    runs = field(params, "blockCount", 0, MAX_RUNS)
    length, source_gap, target_gap = (field(params, n, 0, UINT16_MAX) for n in _RUN_FIELDS[1:])
    width = UNITS[space] * length
    before = 0 if space == FB else width
    return Copy(runs, width, before + BLOCK_BYTES * source_gap, before + UNITS[space] * target_gap)


def _whole_blocks(core: Core, source: Pointer, count: int, unit: int) -> int:
    if count < 0:
        raise InputError("bad-argument", f"DataCopy got a count of {count}; use 0 or more.")
    width = count * source.dtype.size  # a pair of int4 counts as one
    if rest := width % unit:
        core.launch.warn_once(
            "copy-truncated",
            f"DataCopy moves whole blocks of {unit} bytes, so it drops the last "
            f"{rest // source.dtype.size} of these {count} elements. "
            + ("Use DataCopyPad." if unit == BLOCK_BYTES else "Round the count up."),
        )
    return width - rest


def _check_overlap(core: Core, distance: int, copy: Copy) -> None:
    read = Region.of(0, copy.runs, copy.source_pitch, copy.width)
    written = Region.of(distance, copy.runs, copy.target_pitch, copy.width)
    if read.first_shared(written) is not None:
        doubt(
            core,
            f"{_CALL}'s dst starts {abs(distance)} bytes from its src in UB, and they overlap. The "
            "vendor promises no result for that, and here all is read first. Use another buffer.",
        )


def _check_elements(core: Core, target: Pointer, source: Pointer) -> None:
    in_gm, other = (target, source) if target.buffer.is_global else (source, target)
    if other.buffer.space == UB:
        doubt(
            core,
            f"{_CALL} uses `{in_gm.buffer.name}` from byte {in_gm.address - in_gm.buffer.start}, "
            f"and its page asks for a multiple of {in_gm.dtype.size} for {in_gm.dtype}. Check "
            "whether the offset counts bytes or elements, or use DataCopyPad.",
        )


def _copy_to_table(core: Core, target: Pointer, source: Pointer, copy: Copy) -> None:
    space = target.buffer.space
    if target.dtype not in _TABLE_TYPES[space]:
        kinds = " or ".join(kind.name for kind in _TABLE_TYPES[space])
        raise KernelError("bad-dtype", f"`{target.buffer.name}` holds {kinds}, not {target.dtype}.")
    require_aligned(target, _CALL, UNITS[space])
    if source.dtype is float16:
        copy = copy._replace(target_pitch=copy.target_pitch + copy.width, widen=1)
    if copy.runs and copy.width and not leaves_it_to_the_cube(core, _CALL):
        operation = copy_operation(_CALL, target.dtype, source.buffer.space, space, copy)
        core.issue(operation, target, source)
