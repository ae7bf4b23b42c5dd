"""Everything that a tiling depends on, and the alignments that follow from it."""

from typing import Any, NamedTuple

from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.integers import FRACTAL
from ascend_jit.chips import Chip, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host.enums import MatrixTraverse, ScheduleType

UNSET = -1
_SCALE_BYTES = 8
_SPARSE_K = 64  # so much of K leaves a sparse B one fractal of values, and one of index
IN_UB = (TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC)


class Refusal(Exception):
    """No tiling is given for a request; the message says why."""


class Unsplittable(Refusal):
    """No share of a B in TSCM fits L1. `GetTiling` has a result of its own for this."""


class Misuse(Refusal):
    """The tiler's calls are at fault, so no other setting is suggested."""


class Extents(NamedTuple):
    m: int
    n: int
    k: int


class Operand(NamedTuple):
    dtype: DType
    format: CubeFormat
    transposed: bool
    position: TPosition = TPosition.GM

    @property
    def in_tscm(self) -> bool:
        return self.position is TPosition.TSCM

    @property
    def in_ub(self) -> bool:
        return self.position in IN_UB

    @property
    def is_nz(self) -> bool:
        return self.format is CubeFormat.NZ


class Request(NamedTuple):
    m: int
    n: int
    k: int
    a: Operand
    b: Operand
    c: Operand
    budget: Chip  # the chip, with its buffers cut down by SetBufferSpace
    bias: DType | None = None
    has_column_scales: bool = False
    base_m: int = UNSET  # unless pinned
    base_n: int = UNSET
    traverse: MatrixTraverse = MatrixTraverse.NOSET
    schedule: ScheduleType = ScheduleType.INNER_PRODUCT
    is_mdl: bool = True
    is_batch: bool = False
    is_sparse: bool = False
    preloaded: str = ""  # "A" or "B"; only a constant tiling is told of doMTE2Preload
    cores: int | None = None  # None for the one-core tiler
    split_k: bool = False
    counts_atomics: bool = False  # in choosing how to split K, as only `make_tiling` does
    share: tuple[int, int, int] | None = None  # pinned by SetSingleShape
    align_n: int = 1  # from SetAlignSplit; it counts only if B is in TSCM
    has_shape: bool = True  # whether SetShape gave M or N

    @property
    def cuts_pins(self) -> bool:
        """Given only the original shape, several cores cut a pin that is larger than a share."""
        is_shared = (self.cores or 1) > 1 and self.share is None
        return is_shared and not (self.has_shape or self.split_k)

    @property
    def dtype(self) -> DType:
        """The type that sizes the blocks. Mixed types are tiled as the wider one."""
        return self.a.dtype if self.a.dtype.bits >= self.b.dtype.bits else self.b.dtype

    @property
    def l1_bytes_per_column(self) -> int:
        """L1 that the bias and the scales take for each column of a base block."""
        return (self.bias.size if self.bias else 0) + _SCALE_BYTES * self.has_column_scales

    def fractal_steps(self) -> Extents:
        """Along each axis, the distance between places where a share or a block may start.

        An NZ operand can only be cut between fractals: every 16 stored rows and C0 columns.
        Every unit is a power of two, so the largest satisfies them all.
        """
        m = n = k = 1
        c0 = self.dtype.c0
        if self.a.is_nz:
            m, k = (c0, FRACTAL) if self.a.transposed else (FRACTAL, c0)
        if self.b.is_nz:
            n, b_k = (FRACTAL, c0) if self.b.transposed else (c0, FRACTAL)
            k = max(k, b_k)
        if self.is_sparse:
            n, k = max(n, FRACTAL), max(k, _SPARSE_K)
        if self.c.is_nz:
            m, n = max(m, FRACTAL), max(n, self.c.dtype.result_c0)
        elif self.c.format is CubeFormat.ND_ALIGN:  # padded rows of neighbours must not overlap
            n = max(n, self.c.dtype.c0)
        return Extents(m, n, k)


def request_for(p: Problem, **settings: Any) -> Request:
    """The request to tile a problem's operands in GM. `settings` are its later fields."""
    dtype = as_dtype(p.dtype)
    a = Operand(dtype, CubeFormat[p.a_format], p.trans_a)
    b = Operand(dtype, CubeFormat[p.b_format], p.trans_b)
    c = Operand(as_dtype(p.out_dtype), CubeFormat[p.c_format], False)
    bias = as_dtype(p.bias_dtype) if p.bias_dtype else None
    return Request(p.m, p.n, p.k, a, b, c, find_chip(p.soc), bias, **settings)
