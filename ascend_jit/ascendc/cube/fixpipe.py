"""The ways out of L0C: `Fixpipe`, and the `DataCopy` that it is made of."""

import functools
import operator
from typing import Annotated, Any, NamedTuple

from ascend_jit.ascendc.copies.atomics import atomic_for
from ascend_jit.ascendc.copies.issuing import leaves_it_to_the_cube
from ascend_jit.ascendc.copies.params import as_struct, field
from ascend_jit.ascendc.cube import registers
from ascend_jit.ascendc.cube.fixpipe_rules import check_ends, check_fields, one_scale, overlap
from ascend_jit.ascendc.cube.params import (
    CFG_ROW_MAJOR,
    CO2Layout,
    DataCopyCO12DstParams,
    FixpipeParamsV220,
    QuantMode_t,
)
from ascend_jit.ascendc.cube.unit import check_unit_flag, take_over
from ascend_jit.ascendc.places import whole_memory
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, LocalU, pointer_in
from ascend_jit.base.calls import by_hand, declared, overloaded
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int8, int32, uint8, uint64
from ascend_jit.base.enums import FB, GM, L0C, L1, TPosition, as_enum
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, UINT16_MAX, as_flag, ceil_div
from ascend_jit.checking import edges
from ascend_jit.checking.outputs import Outputs
from ascend_jit.engine.instructions import Copy
from ascend_jit.engine.job import LINE
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.cube import SUMS_BYTES, Unloading, fixpipe_operation
from ascend_jit.machine.jitted.records import ANY_JUNK, UNIT_FLAG
from ascend_jit.machine.memory import NOWHERE, Pointer, pointer_to
from ascend_jit.machine.moves import DECODED, copy_operation
from ascend_jit.machine.operations import altered

_MODES = {  # each mode that scales is followed by its V form
    (float32, float32): QuantMode_t.NoQuant,
    (int32, int32): QuantMode_t.NoQuant,
    (float32, float16): QuantMode_t.F322F16,
    (float32, bfloat16): QuantMode_t.F322BF16,
    (int32, float16): QuantMode_t.DEQF16,
    **{(float32, result): QuantMode_t.QF322B8_PRE for result in (int8, uint8)},
    **{(int32, result): QuantMode_t.REQ8 for result in (int8, uint8)},
}
_PER_COLUMN = QuantMode_t.VDEQF16, QuantMode_t.VQF322B8_PRE, QuantMode_t.VREQ8
_FIELDS = "nSize", "mSize", "srcStride", "dstStride", "reluEn", "quantPre", "isChannelSplit"
_fields_of = operator.attrgetter(*_FIELDS)


class _Part(NamedTuple):
    """Columns that one operation moves, and their first bytes in the source and the target."""

    unloading: Unloading
    source: int = 0
    target: int = 0
    column: int = 0


def quant_mode_of(sums: DType, result: DType) -> QuantMode_t:
    if (sums, result) not in _MODES:
        raise KernelError("bad-dtype", f"Fixpipe cannot turn {sums} sums into {result}.")
    return _MODES[sums, result]


@by_hand
def _with_one_scale(
    dst: GlobalTensor | LocalTensor,
    src: LocalU,
    intriParams: FixpipeParamsV220,
    *,
    config: CO2Layout = CFG_ROW_MAJOR,
) -> None:
    _fixpipe(dst, src, NOWHERE, intriParams, config)


@by_hand
def _with_scales(
    dst: GlobalTensor | LocalTensor,
    src: LocalU,
    cbufWorkspace: Annotated[LocalTensor, "uint64_t"],
    intriParams: FixpipeParamsV220,
    *,
    config: CO2Layout = CFG_ROW_MAJOR,
) -> None:
    scales = pointer_in(cbufWorkspace, (L1,), "Fixpipe's cbufWorkspace")
    if scales.dtype is not uint64:
        raise KernelError("bad-dtype", f"Fixpipe takes its scales in uint64, not {scales.dtype}.")
    _fixpipe(dst, src, scales, intriParams, config)


Fixpipe = overloaded(
    "Fixpipe",
    """Write sums from L0C to GM or L1, on PIPE_FIX: as ND or, with `CFG_NZ` or into L1, as NZ.

    float32 becomes float32, float16, bfloat16, int8 or uint8; int32 becomes int32, float16, int8 or
    uint8; and `quantPre` must name that step. The V modes take a scale for each column from
    `cbufWorkspace`, in L1, or else from `SetFixPipeConfig`.
    `src` starts on a multiple of 64 bytes, and an NZ `dst` of 32. In GM, the atomic mode applies.
    """,
    [_with_one_scale, _with_scales],
)


def _fixpipe(dst: Any, src: Any, scales: Pointer, given: Any, config: Any) -> None:
    params = as_struct(FixpipeParamsV220, given, "Fixpipe")
    layout = config.upper().removeprefix("CFG_") if isinstance(config, str) else config
    is_nd = as_enum(CO2Layout, layout, "config") is CFG_ROW_MAJOR
    _unload("Fixpipe", dst, src, params, is_nd, scales)


@declared
def DataCopy(
    dst: GlobalTensor | LocalTensor, src: LocalU, intriParams: DataCopyCO12DstParams
) -> None:
    """From L0C, it is `Fixpipe`, on PIPE_FIX.

    `SetFixpipeNz2ndFlag` comes first for ND, and `SetFixpipePreQuantFlag` or `SetFixPipeConfig` for
    a mode that scales.
    """
    call, core = "DataCopy", current_core()
    own = as_struct(DataCopyCO12DstParams, intriParams, call)
    if own.clipReluPre or own.eltWiseOp:
        raise unsupported("clipReluPre or eltWiseOp, which an A2 lacks,", "Leave them at 0.")
    if leaves_it_to_the_cube(core, call):
        return
    mode, has_relu = as_enum(QuantMode_t, own.quantPre, "quantPre"), field(own, "reluPre", 0, 1)
    params = FixpipeParamsV220(own.nSize, own.mSize, own.srcStride, own.dstStride, bool(has_relu))
    params.quantPre, params.unitFlag, params.isChannelSplit = mode, own.unitFlag, own.channelSplit
    is_nd = as_flag(own.nz2ndEn, "nz2ndEn") and isinstance(dst, GlobalTensor)
    if is_nd:
        matrices = _register(core, registers.ND_MATRICES, "nz2ndEn", "SetFixpipeNz2ndFlag")
        params.ndNum, params.srcNdStride, params.dstNdStride = matrices
    if mode in _PER_COLUMN:
        _register(core, registers.SCALES, mode.name, "SetFixPipeConfig")
    elif mode >= QuantMode_t.DEQF16:
        params.deqScalar = _register(core, registers.SCALE, mode.name, "SetFixpipePreQuantFlag")
    _unload(call, dst, src, params, is_nd, NOWHERE)


def _register(core: Core, name: str, need: str, setter: str) -> Any:
    if (value := core.registers.get(name)) is None:
        raise KernelError(
            "call-order",
            f"With {need}, DataCopy reads a register that nothing has set. Call {setter} first.",
        )
    return value


def _unload(
    call: str, dst: Any, src: Any, params: FixpipeParamsV220, is_nd: bool, scales: Pointer
) -> None:
    core, target, source = (
        current_core(),
        pointer_in(dst, (GM, L1), call),
        pointer_in(src, (L0C,), call),
    )
    if scales is NOWHERE and (place := core.registers.get(registers.SCALES)) is not None:
        scales = pointer_to(whole_memory(TPosition.C2PIPE2GM), uint64, place)
    buffer, scale_space = target.buffer, "" if scales is NOWHERE else scales.buffer.space
    kinds = source.dtype, target.dtype, buffer.space, scale_space
    count, source_step, target_step = registers.nd_matrices(
        params.ndNum, params.srcNdStride, params.dstNdStride
    )
    is_nd = is_nd and buffer.is_global
    count = count if is_nd else 1
    parts = count and _decode(call, *kinds, is_nd, *_fields_of(params))
    if not parts or leaves_it_to_the_cube(core, call):
        return
    # A Matmul object keeps its unit flags to itself.
    unit_flag = core.has_multiplied and check_unit_flag(params.unitFlag, call)
    first = parts[0].unloading
    check_ends(core, target, source, first)
    check_fields(core, first, params, scale_space == L1)
    has_one_scale = first.is_scaled and not first.scale_space
    value = one_scale(core, call, params, target.dtype) if has_one_scale else 0
    is_result = buffer.is_global and not buffer.is_workspace
    atomic = atomic_for(core, target, call)
    # The vendor's code has this barrier, but not on the way to L1 unless it fetches scales.
    before = "FIX_FIX" if call == "Fixpipe" and (buffer.is_global or scale_space == L1) else ""
    if count > 1 and overlap(first, count, target_step):
        before = "FIX_FIX"  # that has its own warning, and is no race between two calls
    for matrix in range(count):
        sums = source.moved(matrix * source_step * SUMS_BYTES) if matrix else source
        corner = target.advanced(matrix * target_step) if matrix else target
        for unloading, start, to, column in parts:
            operation = fixpipe_operation(unloading, atomic, is_result, _explain)
            operation = altered(operation, before, traits=UNIT_FLAG if params.unitFlag else 0)
            rows = operation.spans[-1].region
            if buffer.is_global and rows.has_gaps:
                edges.check_copy(core.launch, corner, rows, call, "target")
            own = scales.advanced(column) if unloading.scale_space else NOWHERE
            # A repeat may move only a tensor that is issued as it was given.
            ends = (corner.moved(to), sums.moved(start)) if column else (corner, sums)
            core.issue(operation, *ends, NOWHERE, NOWHERE, own, value)
        if unit_flag:
            take_over(core, sums, _fractals(sums, params), unit_flag, call)
    if is_result and is_nd:  # which is how the check reads it
        core.launch.parts[Outputs].note_copy(buffer, target.dtype.size)
    if call == "Fixpipe":
        _overwrite_settings(core, first, params, scales)


def _overwrite_settings(
    core: Core, unloading: Unloading, params: FixpipeParamsV220, scales: Pointer
) -> None:
    """Fixpipe uses the registers and the scales' buffer that the kernel has set for DataCopy."""
    held = core.registers
    if not unloading.c0 and registers.ND_MATRICES in held:
        matrices = params.ndNum, params.srcNdStride, params.dstNdStride
        held[registers.ND_MATRICES] = registers.nd_matrices(*matrices)
    if unloading.is_scaled and not unloading.scale_space and registers.SCALE in held:
        held[registers.SCALE] = int(params.deqScalar)
    if unloading.scale_space == L1 and FB in core.arenas:
        # More scales than it holds come in turns of half as many, and the last turn's stay.
        n, room = int(params.nSize), core.launch.chip.fixpipe_bytes // uint64.size
        first = 0 if n <= room else (n - 1) // (room // 2) * (room // 2)
        copy = Copy(1, (n - first) * uint64.size, 0, 0)
        table = pointer_to(whole_memory(TPosition.C2PIPE2GM), uint64)
        operation = copy_operation("Fixpipe", uint64, L1, FB, copy, junk=ANY_JUNK)
        core.issue(altered(operation, "FIX_FIX", "FIX_FIX"), table, scales.advanced(first))
        held[registers.SCALES] = 0


@functools.lru_cache(DECODED)
def _decode(
    call: str, sums: DType, result: DType, space: str, scale_space: str, is_nd: bool, *fields: Any
) -> list[_Part]:
    params = FixpipeParamsV220(**dict(zip(_FIELDS, fields, strict=True)))
    m, n = field(params, "mSize", 0, 8192 if is_nd else UINT16_MAX), field(params, "nSize", 0, 4095)
    if not (m and n):
        return []
    mode = _quant_mode(call, sums, result, params.quantPre, scale_space)
    pitch = LINE * field(params, "srcStride", m if n > FRACTAL else 0, UINT16_MAX)
    is_split = as_flag(params.isChannelSplit, "isChannelSplit") and space == GM
    if is_split and (result is not float32 or is_nd):
        raise KernelError("bad-config", "isChannelSplit needs a float32 result and CFG_NZ.")
    c0 = 0 if is_nd else result.c0 if is_split else result.result_c0
    stride = field(params, "dstStride", 1, 2**32 - 1) * (result.size if is_nd else BLOCK_BYTES)
    lines, width = (m, n) if is_nd else (ceil_div(n, c0), m * c0)
    if lines > 1 and width * result.size > stride:
        what = "row" if is_nd else "column block"
        raise KernelError(
            "out-of-bounds",
            f"Each {what} that {call} writes has {width * result.size} bytes, and a dstStride of "
            f"{params.dstStride} puts them {stride} apart, so the result overwrites itself. It "
            "counts elements for ND, and blocks of 32 bytes for NZ.",
        )
    has_relu, is_scaled = as_flag(params.reluEn, "reluEn"), mode >= QuantMode_t.DEQF16
    scales = scale_space if mode in _PER_COLUMN else ""
    whole = Unloading(
        call, sums, result, space, m, n, pitch, stride, c0, has_relu, is_scaled, scales
    )
    if c0 <= FRACTAL or not 0 < n % c0 <= FRACTAL:
        return [_Part(whole)]
    # 8-bit fractals merge in pairs, and one that is left over stays 16 wide.
    merged = n - n % c0
    last = whole._replace(n=n - merged, c0=FRACTAL)
    tail = _Part(last, merged // FRACTAL * pitch, merged // c0 * stride, merged)
    return [_Part(whole._replace(n=merged)), tail] if merged else [tail]


def _quant_mode(call: str, sums: DType, result: DType, given: Any, scales: str) -> QuantMode_t:
    mode, needed = as_enum(QuantMode_t, given, "quantPre"), quant_mode_of(sums, result)
    if mode - (mode in _PER_COLUMN) != needed:
        other = f" or V{needed.name}" * (needed >= QuantMode_t.DEQF16)
        raise KernelError(
            "bad-quant",
            f"quantPre is {mode.name}, and {sums} to {result} needs {needed.name}{other}.",
        )
    if mode in _PER_COLUMN and not scales:
        raise KernelError(
            "bad-quant",
            f"{mode.name} scales each column, and {call} has no scales. Pass them as "
            f"cbufWorkspace, call SetFixPipeConfig first, or use {needed.name}.",
        )
    return mode


def _fractals(sums: Pointer, params: FixpipeParamsV220) -> int:
    """A bit for each fractal that is read, from the one in which `sums` starts."""
    fractals = 0
    for block in range(ceil_div(params.nSize, FRACTAL)):
        top = sums.place % SUMS_BYTES // LINE + block * int(params.srcStride)
        fractals |= (1 << ceil_div(top + int(params.mSize), FRACTAL)) - (1 << top // FRACTAL)
    return fractals


def _explain(call: str) -> tuple[str, str]:
    return call, "Check the offsets, mSize and nSize at a tail, and the units of the two strides."
