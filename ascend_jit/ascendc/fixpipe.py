"""`Fixpipe`: a kernel's own way out of L0C, through the same output stage as Matmul's."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ascend_jit.ascendc import access
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.copies import atomic_for
from ascend_jit.ascendc.copy_params import field
from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.pointer import Pointer, private_pointer
from ascend_jit.ascendc.tensor import L0C, L1, LocalTensor, Tensor, pointer_in, require_aligned
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int8, int32
from ascend_jit.base.enums import CubeFormat, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_flag, as_int, ceil_div, round_up
from ascend_jit.base.packing import SCALE_MASK, scale_fault
from ascend_jit.engine.job import AS_STORED, LINE, TYPE_CODES, Product, Source
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.regions import Region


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

    nSize: int = 0
    mSize: int = 0
    srcStride: int = 0  # rows between L0C's column blocks
    dstStride: int = 0  # ND: elements between rows. NZ: 32 bytes between column blocks
    reluEn: bool = False
    quantPre: QuantMode_t = QuantMode_t.NoQuant
    deqScalar: int = 0  # as `pack_quant` makes it
    ndNum: int = 1
    srcNdStride: int = 0  # in fractals of 1024 bytes
    dstNdStride: int = 0  # in elements
    unitFlag: int = 0  # changes only a chip's speed
    isChannelSplit: bool = False


def quant_mode_of(sums: DType, result: DType) -> QuantMode_t:
    if (sums, result) not in _MODES:
        raise KernelError("bad-dtype", f"Fixpipe cannot turn {sums} sums into {result}.")
    return _MODES[sums, result]


def Fixpipe(
    dst: Tensor,
    src: LocalTensor,
    intriParams: FixpipeParamsV220,
    *,
    config: FixpipeConfig = CFG_ROW_MAJOR,
) -> None:
    """Write sums from L0C to GM or L1, cast or scaled, as ND or, with `CFG_NZ`, as they are."""
    call, params, launch = "Fixpipe", intriParams, current_core().launch
    target, source = pointer_in(dst, ("GM", L1), call), pointer_in(src, (L0C,), call)
    if not isinstance(params, FixpipeParamsV220):
        raise InputError("bad-argument", f"{call} needs FixpipeParamsV220, not {shorten(params)}.")
    require_aligned(source, call)
    m, n = field(params, "mSize", 1, 8192), field(params, "nSize", 1, 4095)
    c = _destination(target, m, n, params, as_enum(FixpipeConfig, config, "config"))
    scale = _scale(source.dtype, target.dtype, params)
    pitch = LINE * field(params, "srcStride", m if n > FRACTAL else 0, 2**16 - 1)
    for matrix in range(field(params, "ndNum", 0, 2**16 - 1)):
        start = source.address + matrix * FRACTAL * LINE * field(params, "srcNdStride", 0, 512)
        read = Read(source, Region.of(start, ceil_div(n, FRACTAL), pitch, m * LINE))
        sums = np.zeros((read.region.runs, round_up(m, FRACTAL) * FRACTAL), source.dtype.dtype)
        sums[:, : m * FRACTAL] = access.load(*read, call).values.view(sums.dtype)
        access.note_cube_read(launch, current_core(), read, call)
        if as_flag(params.reluEn, "reluEn"):
            np.maximum(sums, 0, out=sums)
        pointer = target.advanced(matrix * field(params, "dstNdStride", 0, 2**16 - 1))
        walk = _walk_over(private_pointer("L0C", sums), m, n, scale)
        walk.write(c._replace(pointer=pointer), 0, 1, atomic_for(target, call), call)
    if target.buffer.is_global and not target.buffer.is_workspace:
        launch.outputs.note_copy(target.buffer, target.dtype.size, None)


def _destination(
    target: Pointer, m: int, n: int, params: FixpipeParamsV220, config: FixpipeConfig
) -> Matrix:
    stride, dtype = field(params, "dstStride", 1, 2**32 - 1), target.dtype
    if params.isChannelSplit and (dtype is not float32 or config is not CFG_NZ):
        raise KernelError("bad-config", "isChannelSplit needs a float32 result and CFG_NZ.")
    if config is CFG_ROW_MAJOR:
        return Matrix("C", target, CubeFormat.ND, Axis("M", m, m, 0), Axis("N", n, stride, 0))
    c0 = dtype.c0 if params.isChannelSplit else dtype.result_c0
    rows, rest = divmod(stride * BLOCK_BYTES, c0 * dtype.size)
    if rest or (params.isChannelSplit and rows % FRACTAL):
        raise unsupported(f"Fixpipe to NZ with a dstStride of {stride}", "Use whole fractals.")
    return Matrix("C", target, CubeFormat.NZ, Axis("M", m, rows, 0), Axis("N", n, n, 0), c0)


def _scale(sums: DType, result: DType, params: FixpipeParamsV220) -> Pointer | None:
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
    return private_pointer("deqScalar", word)


def _walk_over(sums: Pointer, m: int, n: int, scale: Pointer | None) -> Walk:
    """A product of one tile that starts from `sums` and adds nothing to them."""
    kind = int8 if sums.dtype is int32 else float32
    # Only a product of -0 leaves every float as it is.
    a, b = (
        private_pointer("zeros", np.full(size, zero).astype(kind))
        for size, zero in ((m, -0.0), (n, 0.0))
    )
    product = Product(
        TYPE_CODES[kind.name],
        *(m, n, 1),
        *(round_up(m, FRACTAL), round_up(n, FRACTAL), kind.c0),
        order=0,
        group=1,
        conversion=AS_STORED,
        first_k=0,
        a=Source(a.address, m * kind.size, BLOCK_BYTES, False, a.buffer.end),
        b=Source(b.address, n * kind.size, BLOCK_BYTES, False, b.buffer.end),
        bias_address=0,
        bias_dtype=0,
        quant_address=scale.address if scale else 0,
        earlier_sums=sums.address,
    )
    reads = [Read(p, p.buffer.region) for p in (a, b, sums, scale) if p]
    return Walk(current_core().launch, product, reads)
