"""`Fixpipe`: a kernel's own way out of L0C, through the same output stage as Matmul's."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ascend_jit.ascendc.copies.data_copy import atomic_for
from ascend_jit.ascendc.copies.params import field
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, LocalU, pointer_in
from ascend_jit.base.calls import UInt8, UInt16, UInt32, UInt64
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int8, int32
from ascend_jit.base.enums import GM, L0C, L1, CubeFormat, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_flag, as_int
from ascend_jit.base.layouts import Axis, Matrix
from ascend_jit.base.packing import SCALE_MASK, scale_fault
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.checking.outputs import Outputs
from ascend_jit.engine.job import LINE
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.cube import fixpipe_operation
from ascend_jit.machine.memory import Pointer
from ascend_jit.matmul_api import shares


class QuantMode_t(IntEnum):
    """What Fixpipe turns sums into. The modes that start with V scale each column on its own."""

    NoQuant = 0
    F322F16 = 1
    F322BF16 = 2
    DEQF16 = 3
    VDEQF16 = 4
    QF322B8_PRE = 5
    VQF322B8_PRE = 6
    REQ8 = 7
    VREQ8 = 8


class FixpipeConfig(IntEnum):
    """The layout that Fixpipe writes."""

    CFG_NZ = 0
    CFG_ROW_MAJOR = 1


CFG_NZ, CFG_ROW_MAJOR = FixpipeConfig
_MODES = {
    (float32, float32): QuantMode_t.NoQuant,
    (int32, int32): QuantMode_t.NoQuant,
    (float32, float16): QuantMode_t.F322F16,
    (float32, bfloat16): QuantMode_t.F322BF16,
    (int32, float16): QuantMode_t.DEQF16,
    (float32, int8): QuantMode_t.QF322B8_PRE,
    (int32, int8): QuantMode_t.REQ8,
}


@dataclass(slots=True)
class FixpipeParamsV220:
    """`ndNum` matrices of `mSize` x `nSize` sums."""

    arities = 5, 11

    nSize: UInt16 = 0
    mSize: UInt16 = 0
    srcStride: UInt16 = 0  # rows between L0C's column blocks
    dstStride: UInt32 = 0  # ND: elements between rows. NZ: 32 bytes between column blocks
    reluEn: bool = False
    quantPre: QuantMode_t = QuantMode_t.NoQuant
    deqScalar: UInt64 = 0  # as `pack_quant` makes it
    ndNum: UInt16 = 1
    srcNdStride: UInt16 = 0  # in fractals of 1024 bytes
    dstNdStride: UInt16 = 0  # in elements
    unitFlag: UInt8 = 0  # changes only a chip's speed
    isChannelSplit: bool = False


def quant_mode_of(sums: DType, result: DType) -> QuantMode_t:
    if (sums, result) not in _MODES:
        raise KernelError("bad-dtype", f"Fixpipe cannot turn {sums} sums into {result}.")
    return _MODES[sums, result]


def Fixpipe(
    dst: GlobalTensor | LocalTensor,
    src: LocalU,
    intriParams: FixpipeParamsV220,
    *,
    config: FixpipeConfig = CFG_ROW_MAJOR,
) -> None:
    """Write sums from L0C to GM or L1, cast or scaled, as ND or, with `CFG_NZ`, as they are.

    It runs on PIPE_FIX, and follows the core's atomic mode in GM.
    """
    call, params, core = "Fixpipe", intriParams, current_core()
    target, source = pointer_in(dst, (GM, L1), call), pointer_in(src, (L0C,), call)
    if not isinstance(params, FixpipeParamsV220):
        raise InputError("bad-argument", f"{call} needs FixpipeParamsV220, not {shorten(params)}.")
    require_aligned(source, call)
    m, n = field(params, "mSize", 1, 8192), field(params, "nSize", 1, 4095)
    if not (count := field(params, "ndNum", 0, 2**16 - 1)):
        return
    c = shares.result_share(
        _destination(target, m, n, params, as_enum(FixpipeConfig, config, "config"))
    )
    scale = _scale(source.dtype, target.dtype, params)
    pitch = LINE * field(params, "srcStride", m if n > FRACTAL else 0, 2**16 - 1)
    sink = shares.sink_of(c, atomic_for(core, target, call))
    has_relu, explain = as_flag(params.reluEn, "reluEn"), shares.explain
    operation = fixpipe_operation(
        source.dtype, pitch, c, sink, has_relu, scale is not None, explain
    )
    for matrix in range(count):
        sums = source.moved(matrix * FRACTAL * LINE * field(params, "srcNdStride", 0, 512))
        corner = target.advanced(matrix * field(params, "dstNdStride", 0, 2**16 - 1))
        shares.check_places(core, (corner, c))
        core.issue(operation, corner, sums, value=scale or 0)
    if target.buffer.is_global and not target.buffer.is_workspace:
        core.launch.parts[Outputs].note_copy(target.buffer, target.dtype.size)


def _destination(
    target: Pointer, m: int, n: int, params: FixpipeParamsV220, config: FixpipeConfig
) -> Matrix:
    stride = field(params, "dstStride", 1, 2**32 - 1)
    dtype = target.dtype
    space = target.buffer.space
    if params.isChannelSplit and (dtype is not float32 or config is not CFG_NZ):
        raise KernelError("bad-config", "isChannelSplit needs a float32 result and CFG_NZ.")
    if config is CFG_ROW_MAJOR:
        return Matrix("C", dtype, space, CubeFormat.ND, Axis("M", m, m), Axis("N", n, stride))
    c0 = dtype.c0 if params.isChannelSplit else dtype.result_c0
    rows, rest = divmod(stride * BLOCK_BYTES, c0 * dtype.size)
    if rest or (params.isChannelSplit and rows % FRACTAL):
        raise unsupported(f"Fixpipe to NZ with a dstStride of {stride}", "Use whole fractals.")
    return Matrix("C", dtype, space, CubeFormat.NZ, Axis("M", m, rows), Axis("N", n, n), c0)


def _scale(sums: DType, result: DType, params: FixpipeParamsV220) -> int | None:
    given, needed = as_enum(QuantMode_t, params.quantPre, "quantPre"), quant_mode_of(sums, result)
    if given.name.startswith("V"):
        raise unsupported(f"Fixpipe with {given.name}", "Let GetTensorC scale the columns.")
    if given is not needed:
        raise KernelError(
            "bad-quant", f"quantPre is {given.name}, and {sums} to {result} needs {needed.name}."
        )
    if needed < QuantMode_t.DEQF16:
        return None
    word = np.array([as_int(params.deqScalar, "deqScalar") % 2**64], np.uint64)
    if fault := scale_fault(word & np.uint64(SCALE_MASK)):
        raise KernelError("bad-quant", fault)
    return int(word.view(np.int64)[0])
