"""Loading whole fractals into L0A and L0B, as they are or transposed, and filling them."""

import functools
import operator
from typing import Any

from ascend_jit.ascendc.copies.issuing import leaves_it_to_the_cube
from ascend_jit.ascendc.copies.params import as_struct, field, require_one_type
from ascend_jit.ascendc.cube.params import (
    InitConstValueParams,
    LoadData2DParams,
    LoadData2dTransposeParams,
)
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, LocalU, bits_of, pointer_in
from ascend_jit.base.calls import Int32, UInt8, declared
from ascend_jit.base.dtypes import DType, int4, int8, int16, uint8, uint16
from ascend_jit.base.enums import GM, L0A, L0B, L1, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL_BYTES, UINT16_MAX, as_flag
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.instructions import Copy, Run, Square
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.loads import FRACTALS_PER_SQUARE, load_operation
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import DECODED, copy_operation
from ascend_jit.machine.operations import Operation

SHORT_INTEGERS = int16, uint16  # which only the plain 2D load takes
_MAX_REPEATS = 255
_TARGETS = {L1: (L0A, L0B), GM: (L0A, L0B, L1)}
_INDEX_BYTES = FRACTAL_BYTES // 4  # for each fractal of a sparse B
_fields_of_2d = operator.attrgetter(*LoadData2DParams.__slots__)
_fields_of_transpose = operator.attrgetter(*LoadData2dTransposeParams.__slots__)

# An operation, if there is anything to do, and where its source starts: before the tensor, if it
# steps backwards.
_Decoded = tuple[Operation | None, int]


def load_2d(
    dst: LocalTensor, src: LocalTensor | GlobalTensor, loadDataParams: LoadData2DParams
) -> None:
    call, core, params = "LoadData", current_core(), loadDataParams
    source = pointer_in(src, (L1, GM), call)
    target = pointer_in(dst, _TARGETS[source.buffer.space], call)
    if type(params) is not LoadData2DParams:
        params = as_struct(LoadData2DParams, params, call)
    ends = target.dtype, source.dtype, target.buffer.space, source.buffer.space
    load, start = _decode_2d(ends, _fields_of_2d(params))
    if load and not leaves_it_to_the_cube(core, call):
        core.issue(load, target, source.moved(start) if start else source)


@declared
def LoadDataWithTranspose(
    dst: LocalTensor, src: LocalTensor, loadDataParams: LoadData2dTransposeParams
) -> None:
    """Transpose squares of fractals from L1 into L0A or L0B, on PIPE_MTE1.

    The elements have 8 or 32 bits, or are 16-bit floats; int4 goes only into L0B. `dst` starts on a
    multiple of 512 bytes, and `src` of 32.
    """
    call, core = "LoadDataWithTranspose", current_core()
    target, source = pointer_in(dst, (L0A, L0B), call), pointer_in(src, (L1,), call)
    params = as_struct(LoadData2dTransposeParams, loadDataParams, call)
    fields = _fields_of_transpose(params)
    load, start = _decode_transpose(target.dtype, source.dtype, target.buffer.space, fields)
    if not load or leaves_it_to_the_cube(core, call):
        return
    if source.dtype in SHORT_INTEGERS:
        forbid_short_integers(core, call, source.dtype)
    if params.addrMode and params.srcStride and params.repeatTimes > 1:
        doubt(
            core,
            f"{call}'s addrMode steps backwards here, as its page says, and the vendor's code for "
            "an A2 always steps forwards. Leave it at 0, and load each square on its own.",
        )
    core.issue(load, target, source.moved(start) if start else source)


def forbid_short_integers(core: Core, call: str, dtype: DType) -> None:
    core.launch.forbid(
        "not-on-a2", f"On an A2, {call} takes no {dtype}. Reinterpret both tensors as float16."
    )


@functools.lru_cache(DECODED)
def _decode_2d(ends: tuple[DType, DType, str, str], fields: tuple[Any, ...]) -> _Decoded:
    call, params, (dtype, other, target, source) = "LoadData", LoadData2DParams(*fields), ends
    require_one_type(call, dtype, other)
    is_turned = as_flag(params.ifTranspose, "ifTranspose")
    if dtype.bits > 32 or (dtype is int4 and source == GM):
        raise KernelError(
            "bad-dtype", f"{call} takes no {dtype} from {source}. Reinterpret both as uint8."
        )
    if is_turned and (source == GM or dtype.bits != 16):
        raise KernelError(
            "bad-config",
            f"ifTranspose is for 16-bit elements in L1, and this is {dtype} in {source}. Use "
            "LoadDataWithTranspose, from L1.",
        )
    if params.addrMode and target != L1:
        raise KernelError("bad-config", "addrMode is only for a load from GM to L1. Leave it at 0.")
    sources, start = _sources_of(params, FRACTAL_BYTES)
    if not sources:
        return None, 0
    pitch = FRACTAL_BYTES * (1 + field(params, "dstGap", 0, UINT16_MAX))
    if is_turned:
        squares = [Square(i * pitch, at, FRACTAL_BYTES) for i, at in enumerate(sources)]
        written = [Region.of(0, len(sources), pitch, FRACTAL_BYTES)]
        return load_operation(call, dtype, source, target, (), squares, written), start
    runs = [Run(i * pitch, at, FRACTAL_BYTES) for i, at in enumerate(sources)]
    if pitch == FRACTAL_BYTES and params.srcStride == 1 and not params.addrMode:
        runs = [Run(0, sources[0], len(sources) * FRACTAL_BYTES)]
    return load_operation(call, dtype, source, target, runs), start


@functools.lru_cache(DECODED)
def _decode_transpose(dtype: DType, other: DType, target: str, fields: tuple[Any, ...]) -> _Decoded:
    call, params = "LoadDataWithTranspose", LoadData2dTransposeParams(*fields)
    require_one_type(call, dtype, other)
    if dtype.bits > 32 or (dtype is int4 and target == L0A):
        raise KernelError("bad-dtype", f"{call} takes no {dtype} into {target}.")
    fractals = FRACTALS_PER_SQUARE[dtype.bits]
    sources, start = _sources_of(params, fractals * FRACTAL_BYTES)
    if not sources:
        return None, 0
    pitch, stride = (1 + field(params, name, 0, UINT16_MAX) for name in ("dstGap", "dstFracGap"))
    places = [i * pitch + part * stride for i in range(len(sources)) for part in range(fractals)]
    if len(set(places)) < len(places):
        raise KernelError(
            "bad-copy",
            f"With dstGap = {pitch - 1} and dstFracGap = {stride - 1}, {call} puts two fractals in "
            f"one place. Each square of {dtype} has {fractals}.",
        )
    pitch, stride = pitch * FRACTAL_BYTES, stride * FRACTAL_BYTES
    squares = [Square(i * pitch, at, stride) for i, at in enumerate(sources)]
    written = Region.of(0, len(sources), pitch, FRACTAL_BYTES).repeated(fractals, stride)
    return load_operation(call, dtype, L1, target, (), squares, written), start


def _sources_of(params: Any, unit: int) -> tuple[list[int], int]:
    """Where each repeat reads, counted from a start which is at or before the tensor's."""
    first, stride = (
        unit * field(params, name, 0, UINT16_MAX) for name in ("startIndex", "srcStride")
    )
    step = -stride if field(params, "addrMode", 0, 1) else stride
    places = [first + i * step for i in range(field(params, "repeatTimes", 0, _MAX_REPEATS))]
    start = min([0, *places])
    return [place - start for place in places], start


@declared
def LoadDataWithSparse(
    dst: LocalTensor, src: LocalTensor, idx: LocalU, loadDataParam: LoadData2DParams
) -> None:
    """Load fractals of a packed int8 B from L1 into L0B, with their uint8 indices, on PIPE_MTE1.

    Each has 128 bytes of indices. As on the chip, only `startIndex` and `repeatTimes` count.
    """
    call, core = "LoadDataWithSparse", current_core()
    target = pointer_in(dst, (L0B,), call)
    source, indices = pointer_in(src, (L1,), call), pointer_in(idx, (L1,), call)
    if (target.dtype, source.dtype, indices.dtype) != (int8, int8, uint8):
        raise KernelError("bad-dtype", f"{call} takes values in int8 and indices in uint8.")
    params = as_struct(LoadData2DParams, loadDataParam, call)
    first, count = field(params, "startIndex", 0, UINT16_MAX), field(params, "repeatTimes", 0, 255)
    require_aligned(indices, call)
    if count and not leaves_it_to_the_cube(core, call):
        core.issue(_sparse_load(first, count), target, source)
        copy = Copy(1, count * _INDEX_BYTES, 0, 0)
        operation = copy_operation(call, uint8, L1, L0B, copy, pipe=Pipe.PIPE_MTE1)
        core.issue(operation, indices_of(core, target), indices.moved(first * _INDEX_BYTES))


@functools.lru_cache(DECODED)
def _sparse_load(first: int, count: int) -> Operation:
    run = Run(0, first * FRACTAL_BYTES, count * FRACTAL_BYTES)
    return load_operation("LoadDataWithSparse", int8, L1, L0B, [run])


def indices_of(core: Core, values: Pointer) -> Pointer:
    """The cube keeps a sparse B's indices in a buffer of their own, which here follows L0B."""
    size = core.launch.chip.l0b_bytes
    buffer = core.buffer("the indices of a sparse B", L0B, size, size // 4)
    return pointer_to(buffer, uint8, values.place // 4)


@declared
def InitConstValue(dst: LocalTensor, initConstValueParams: InitConstValueParams) -> None:
    """Fill runs of L1, on PIPE_MTE2, or of L0A or L0B, on PIPE_MTE1, with 16 or 32 bits."""
    _fill("InitConstValue", dst, initConstValueParams)


@declared
def Fill(dst: LocalTensor, initConstValueParams: InitConstValueParams) -> None:
    """The newer name for `InitConstValue`, on PIPE_MTE2 or PIPE_MTE1."""
    _fill("Fill", dst, initConstValueParams)


def _fill(call: str, dst: LocalTensor, given: InitConstValueParams) -> None:
    core, target = current_core(), pointer_in(dst, (L1, L0A, L0B), call)
    params, dtype, space = (
        as_struct(InitConstValueParams, given, call),
        dst.dtype,
        target.buffer.space,
    )
    if dtype.bits not in (16, 32):
        raise KernelError(
            "bad-dtype",
            f"{call} takes elements of 16 or 32 bits, not {dtype}. Fill the same bytes as uint16.",
        )
    unit, pipe = (BLOCK_BYTES, Pipe.PIPE_MTE2) if space == L1 else (FRACTAL_BYTES, Pipe.PIPE_MTE1)
    runs, blocks, gap = (field(params, n, 0, 32767) for n in ("repeatTimes", "blockNum", "dstGap"))
    require_aligned(target, call, unit)
    if runs and blocks and not leaves_it_to_the_cube(core, call):
        fill = Copy(runs, 0, 0, (blocks + gap) * unit, padded=blocks * unit)
        operation = copy_operation(call, dtype, "", space, fill, pipe=pipe)
        core.issue(operation, target, value=bits_of(params.initValue, dtype, call))


@declared
def BroadCastVecToMM(
    dst: LocalTensor, src: LocalU, blockCount: Int32, blockLen: UInt8, srcGap: UInt8, dstGap: UInt8
) -> None:
    """An error: only older chips have a path from UB to L0C, on PIPE_V."""
    raise KernelError(
        "bad-tensor",
        "BroadCastVecToMM goes from UB to L0C, and an A2 has no such path. Copy the bias to C2, "
        "and give it to Mmad.",
    )
