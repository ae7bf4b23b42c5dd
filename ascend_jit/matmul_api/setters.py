"""What a Matmul's setters check, before they fill in its pending settings."""

import functools
import operator
from numbers import Real
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import float16, float32, uint8
from ascend_jit.base.enums import L1, UB, Pipe
from ascend_jit.base.errors import KernelError, shorten, unsupported
from ascend_jit.base.integers import INT32_MAX, as_flag, as_ints, ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import Copy
from ascend_jit.host.rules import NBUFFER_BLOCKS
from ascend_jit.machine.jitted.records import ANY_JUNK, READ, UNSEEN
from ascend_jit.machine.memory import NOWHERE, Pointer, host_pointer, pointer_to
from ascend_jit.machine.moves import DECODED, copy_operation
from ascend_jit.machine.operations import FIRST, Kind, Operation, Span, altered
from ascend_jit.matmul_api import agreement
from ascend_jit.matmul_api.config import MatmulPolicy
from ascend_jit.matmul_api.instance import Instance, compiled_out
from ascend_jit.matmul_api.operand_types import ONE_ROW, MatmulType
from ascend_jit.matmul_api.settings import KEEP, Input
from ascend_jit.matmul_api.shares import PLANS
from ascend_jit.matmul_api.spec import K, M, MatmulSpec, OrgShape, Shape


def checked_input(mm: Instance, given: Input, kind: MatmulType, call: str) -> Input:
    pointer, transpose = taken(mm, given[0], call), as_flag(given[1], "isTranspose")
    if transpose == kind.isTrans:
        return pointer, transpose
    start = (
        f"{call} has isTranspose = {transpose}, and its MatmulType has isTrans = {kind.isTrans}."
    )
    if kind.dtype.bits != 16:  # their fractals are not square, so isTrans lays out L1
        rule = f"For {kind.dtype} they must agree, or a chip computes garbage."
        raise KernelError("transpose-mismatch", f"{start} {rule}")
    if transpose and kind.format in ONE_ROW:
        raise KernelError("transpose-mismatch", f"{start} A VECTOR has no transpose; drop it.")
    if transpose:
        mm.launch.warn_once(
            "transpose-mismatch",
            f"{start} The vendor's documents forbid that, though its own programs do it with "
            "16-bit types. Set isTrans.",
        )
    return pointer, transpose


def taken(mm: Instance, pointer: Pointer, call: str) -> Pointer:
    """Where the cube will read a tensor. It cannot reach UB, so that is copied out now."""
    buffer = pointer.buffer
    if buffer.space != UB:
        return pointer
    mm.require_vector_core(f"{call} from UB")
    size = buffer.end - buffer.start
    copy = mm.core.spare_buffer(buffer.name, UB, size)
    operation = copy_operation(call, uint8, UB, UB, Copy(1, size, size, size), junk=ANY_JUNK)
    if buffer.start <= pointer.address < pointer.limit and not pointer.nibble:
        mm.core.issue(_copying_out(call, pointer.limit - pointer.address), NOWHERE, pointer)
    mm.core.issue(
        altered(operation, traits=UNSEEN), pointer_to(copy, uint8), pointer_to(buffer, uint8)
    )
    start = pointer_to(copy, pointer.dtype, pointer.origin - buffer.start, pointer.declared)
    return start.advanced(pointer.elements_in(pointer.address - pointer.origin) + pointer.nibble)


@functools.lru_cache(DECODED)
def _copying_out(call: str, byte_count: int) -> Operation:
    """What a chip's pipes do for it: they wait for PIPE_V, and take only the tensor's own bytes."""
    spans = [Span(FIRST, READ, UB, uint8, Region.contiguous(0, byte_count))]
    return altered(Operation(call, Kind.COPY, Pipe.PIPE_MTE3, spans, junk=ANY_JUNK), "V_MTE3")


def scalar_input(mm: Instance, name: str, value: Any, is_transposed: bool) -> Input:
    """A number in place of A or B. It does not restart the walk."""
    dtype, is_too_large = mm.spec.a.dtype, isinstance(value, int) and abs(value) > 2**128
    if not isinstance(value, Real) or is_transposed or is_too_large:
        raise KernelError(
            "bad-tensor", f"{name} is SCALAR: pass one number, untransposed, not {shorten(value)}."
        )
    if dtype not in (float16, float32):
        raise KernelError("bad-dtype", f"A scalar {name} is half or float, not {dtype}.")
    if mm.spec.a.layout:
        raise unsupported(f"A scalar {name} in a batch", "Pass a tensor.")
    mm.cursor.note_change(f"SetTensor{name}")
    return host_pointer(f"the scalar {name}", np.full(1, value, dtype.dtype)), False


def check_b_has_left_l0(mm: Instance) -> None:
    """L0B knows its two blocks only by their numbers. In a longer walk, others push them out."""
    assert mm.cursor.fetched_b is not None
    product = mm.cursor.fetched_b[0].plan.product
    if product.n <= 2 * product.base_n:
        mm.launch.forbid(
            "stale-input",
            "SetTensorB changes B while the old one is in L0B, where these constant shapes keep "
            "it, so a chip would go on using it. Call End first.",
        )


def set_one_scale(mm: Instance, parameter: int) -> None:
    word = np.array([parameter % 2**64], np.uint64)
    set_scales(mm, host_pointer("the scalar", word), False, "SetQuantScalar")


def set_scales(mm: Instance, pointer: Pointer, is_per_column: bool, call: str) -> None:
    spec, earlier = mm.spec, mm.port.pending.quant or mm.settings.quant
    if not spec.config.enableQuantVector:
        compiled_out(mm.core, call, "enableQuantVector")
        return
    if not spec.is_quantised:
        raise KernelError(
            "bad-quant", f"{spec.a.dtype} to {spec.c.dtype} is not quantised; drop {call}."
        )
    if earlier is not None and earlier[1] and not is_per_column:
        raise KernelError(
            "bad-quant", f"{call} follows SetQuantVector, whose mode sticks. Call Init first."
        )
    if earlier is not None and earlier[0].buffer.space == L1 and pointer.buffer.is_global:
        raise KernelError(
            "bad-quant", f"{call} from GM follows one from L1, which sticks. Call Init first."
        )
    if spec.declared is not None:
        agreement.check_scales(spec.declared, is_per_column, call)
    mm.port.pending.quant = pointer, is_per_column
    mm.cursor.note_change(call)


def set_tail(mm: Instance, given: Shape, call: str) -> None:
    m, n, k = given
    if not (int is type(m) is type(n) is type(k)):
        m, n, k = as_ints(given, [f"{call}'s extent"] * 3)
    if fault := _check_tail(mm.spec, m, n, k, call):
        mm.launch.forbid("not-on-a2", fault)
    if mm.spec.config.enableSetTail:
        mm.port.set_tail((m, n, k), call)
    else:
        compiled_out(mm.core, call, "enableSetTail")


@functools.lru_cache(PLANS)
def _check_tail(spec: MatmulSpec, m: int, n: int, k: int, call: str) -> str:
    """Returns the fault that need not stop a launch, if there is one."""
    has_no_tails = spec.config.doBasicBlock or spec.config.doSpecialBasicBlock
    for axis, extent, base in zip("MNK", (m, n, k), spec.base, strict=True):
        if extent == KEEP:
            continue
        if not 0 < extent <= INT32_MAX:
            raise KernelError(
                "bad-tail",
                f"{call} got {axis} = {extent}, and a share needs at least 1. A core with no "
                "work must return first: compare GetBlockIdx() with the tiling's usedCoreNum.",
            )
        if has_no_tails and axis != "K" and extent % base:
            raise KernelError(
                "bad-tail",
                f"{call} got {axis} = {extent}, and the BasicBlock template takes only whole "
                f"blocks of {base}. Use CFG_NORM.",
            )
    if ceil_div(k, spec.base[K]) > ceil_div(spec.share[K], spec.base[K]):
        raise KernelError(
            "bad-tail",
            f"{call} raises K to {k}, but L1 was laid out for singleCoreK = {spec.share[K]}. Tile "
            "for the largest K that this object will use.",
        )
    if spec.config.doIBShareNorm and any(map(operator.gt, (m, n, k), spec.share)):
        return (
            f"{call} got {(m, n, k)}, and the IBShare template holds no more than the tiling's "
            f"share of {spec.share}. Tile for the largest share that this object will use."
        )
    if spec.policy is MatmulPolicy.NBuffer33 and m > NBUFFER_BLOCKS * spec.base[M]:
        return (
            f"{call} got M = {m}, and the policy NBuffer33 holds {NBUFFER_BLOCKS} blocks of "
            f"{spec.base[M]}. Loop over the rest."
        )
    for axis, extent, share, base in zip("MN", (m, n), spec.share, spec.base, strict=False):
        if spec.is_constant and share <= base < extent:
            return (
                f"{call} got {axis} = {extent}, and the constant shapes compile in a single block "
                f"of {base} along {axis}. Raise the config's singleCore{axis}."
            )
    return ""


def set_org_shape(mm: Instance, given: tuple[int, ...]) -> None:
    org = OrgShape(*as_ints(given, ["SetOrgShape's extent"] * 5))
    if not 0 < min(org) <= max(org) <= INT32_MAX:
        raise KernelError(
            "bad-shape", f"SetOrgShape got {tuple(org)}; extents run from 1 to {INT32_MAX}."
        )
    if not mm.spec.config.enableSetOrgShape:
        compiled_out(mm.core, "SetOrgShape", "enableSetOrgShape")
        return
    if org[:4] != mm.settings.org[:4]:
        mm.cursor.note_change("SetOrgShape")
    mm.settings.org = org
    mm.port.discard("SetOrgShape")


def takes_user_data(mm: Instance, call: str) -> bool:
    if mm.spec.is_dual_master:
        mm.doubt(f"The vendor documents that enableMixDualMaster has no {call}; its code has.")
    if not mm.spec.config.enableSetDefineData:
        compiled_out(mm.core, call, "enableSetDefineData")
    return mm.spec.config.enableSetDefineData
