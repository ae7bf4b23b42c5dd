"""What a Matmul's setters record, and the product that those settings describe."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import ceil_div
from ascend_jit.host import TCubeTiling
from ascend_jit.host.cube_tiling import FIELDS
from ascend_jit.host.rules import l1_bytes
from ascend_jit.machine.outputs import Dealing
from ascend_jit.matmul_api.config import MatmulConfig, MatmulPolicy
from ascend_jit.matmul_api.operand_types import MatmulType
from ascend_jit.matmul_api.template_rules import check_template_tiling, variant_of

Types = tuple[MatmulType, MatmulType, MatmulType, MatmulType]  # of A, B, C and the bias
Shape = tuple[int, int, int]  # M, N, K


class OrgShape(NamedTuple):
    """The whole matrices, which give the pitches."""

    m: int
    n: int
    ka: int
    kb: int
    c_width: int


class Axes(NamedTuple):
    """A batch tensor's five axes, from the tiling. S and D are one matrix's rows and columns."""

    b: int
    s: int
    n: int
    g: int
    d: int


class Input(NamedTuple):
    pointer: Pointer
    is_transposed: bool


class Quant(NamedTuple):
    pointer: Pointer
    is_per_column: bool


@dataclass(slots=True)
class Operands:
    """The settings that a MIX vector core sends to its cube core in one message."""

    a: Input | None = None
    b: Input | None = None
    bias: Pointer | None = None
    quant: Quant | None = None
    tail: Shape | None = None  # -1 keeps an extent


class Tiling(NamedTuple):
    """What `Init` copies out of a TCubeTiling."""

    org: OrgShape
    share: Shape
    base: Shape
    order: int
    groups: tuple[int, int]  # stepN and stepM: what ORDER_M and ORDER_N take at a time
    k_chunk: int  # what MDL loads of K at a time
    steps: tuple[tuple[int, int], tuple[int, int]]  # blocks in one MDL load of A and of B; K last
    has_bias: bool
    is_shared: bool  # by several cores
    dealing: Dealing
    is_constant: bool
    keeps_a_in_l0: bool
    l1_bytes: int
    layouts: tuple[Axes, Axes, Axes]
    batch_num: int
    fields: tuple[int, ...]  # all of them, for a profile
    doubt: str  # why a chip may not run it as it runs here

    def axis(self, index: int, shape: Shape, whole: int) -> Axis:
        extent = shape[index]
        is_cut = extent == self.share[index] < whole
        stride = extent if is_cut and self.is_shared else 0
        return Axis("MNK"[index], extent, whole, stride, is_cut and whole == self.org[index])


def adopt_tiling(
    tiling: TCubeTiling, types: Types, config: MatmulConfig, policy: MatmulPolicy
) -> Tiling:
    """Check the rules that one core depends on, and copy what the object needs."""
    if not isinstance(tiling, TCubeTiling):
        raise KernelError(
            "bad-registration",
            f"A Matmul's tiling must be a TCubeTiling, not {shorten(tiling)}. From a struct of "
            "your own, pass the nested field, such as tiling.cubeTilingData.",
        )
    return _adopt(tiling.field_values(), types, config, policy)


@functools.lru_cache(maxsize=256)
def _adopt(
    values: tuple[int, ...], types: Types, config: MatmulConfig, policy: MatmulPolicy
) -> Tiling:
    check_template_tiling(*types, config, policy, values)
    t, (a, b, _, bias) = TCubeTiling(**dict(zip(FIELDS, values, strict=True))), types
    shapes = config.singleCoreM, config.singleCoreN, config.singleCoreK
    is_constant = all((*shapes, config.basicM, config.basicN, config.basicK))
    shares = ceil_div(t.M, t.singleCoreM) * ceil_div(t.N, t.singleCoreN)
    return Tiling(
        org=OrgShape(t.M, t.N, t.Ka, t.Kb, t.N),
        share=(t.singleCoreM, t.singleCoreN, t.singleCoreK),
        base=(t.baseM, t.baseN, t.baseK),
        order=t.iterateOrder,
        groups=(t.stepN, t.stepM),
        k_chunk=max(t.stepKa, t.stepKb) * t.baseK,
        steps=((t.stepM, t.stepKa), (t.stepN, t.stepKb)),
        has_bias=bool(t.isBias),
        is_shared=t.usedCoreNum > 1,
        dealing=Dealing(
            t.usedCoreNum, t.singleCoreM * t.singleCoreN, shares <= max(t.usedCoreNum, 1)
        ),
        is_constant=is_constant,
        keeps_a_in_l0=is_constant and t.singleCoreM <= t.baseM and t.singleCoreK <= t.baseK,
        l1_bytes=l1_bytes(t, a.dtype, bias.dtype, variant_of(a, b, config)),
        layouts=(
            Axes(t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD),
            Axes(t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD),
            Axes(t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2),
        ),
        batch_num=t.BatchNum,
        fields=values,
        doubt=_unequal_chunks(t) if config.is_mdl else "",
    )


def _unequal_chunks(t: TCubeTiling) -> str:
    """The vendor forbids these, yet its tiler makes a few."""
    if min(t.stepKa, t.stepKb) < 1:  # an operand in L1 has no step
        return ""
    a, b = (ceil_div(t.singleCoreK, t.baseK * step) for step in (t.stepKa, t.stepKb))
    if max(a, b) % min(a, b) == 0:
        return ""
    return (
        f"stepKa = {t.stepKa} and stepKb = {t.stepKb} cut K into {a} loads of A and {b} of B, and "
        "the vendor documents that under MDL one count must divide the other. Make the steps equal."
    )
