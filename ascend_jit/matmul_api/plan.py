"""`SharePlan`: one core's share of a product with blank addresses, and its operations."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ascend_jit.base.dtypes import DType, accumulator_of, float32, int4, uint64
from ascend_jit.base.enums import HOST, CubeFormat, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, ceil_div, round_up
from ascend_jit.base.layouts import Axis, Matrix, Share
from ascend_jit.base.regions import Region
from ascend_jit.engine.job import (
    AS_STORED,
    ATOMIC_ADD,
    FROM_INT4,
    HF32_EVEN,
    TYPE_CODES,
    Batch,
    Job,
    Product,
    Sink,
    Source,
)
from ascend_jit.engine.plan import tile_count
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.operations import BIAS, FIRST, QUANT, SECOND, TARGET, Kind, Operation, Span
from ascend_jit.matmul_api import shares
from ascend_jit.matmul_api.config import IterateOrder, MatmulPolicy
from ascend_jit.matmul_api.shares import PLANS
from ascend_jit.matmul_api.spec import K, MatmulSpec, N, OrgShape, Shape
from ascend_jit.schedule.walk import tile_at

TRIANGLES = (MatmulPolicy.TrianUpper, MatmulPolicy.TrianLower)
_NO_BATCH = Batch()


@dataclass(eq=False, slots=True)
class SharePlan:
    """Its steps are tiles. With partial output, each tile takes a step for each block of K."""

    product: Product
    a: Share
    b: Share
    reads: Sequence[Span]
    step_count: int
    k_parts: int = 1
    triangle: MatmulPolicy | None = None
    is_part_of_sum: bool = False  # atomic adds put its results together with others'

    def tile(self, step: int) -> tuple[int, int, int, int]:
        """The top row, left column, height and width."""
        p = self.product
        tiles = ceil_div(p.m, p.base_m), ceil_div(p.n, p.base_n)
        i, j = tile_at(step // self.k_parts, *tiles, p.order, p.group)
        top, left = i * p.base_m, j * p.base_n
        return top, left, min(p.base_m, p.m - top), min(p.base_n, p.n - left)

    def skips(self, step: int) -> bool:
        if self.triangle is None:
            return False
        top, left, _, _ = self.tile(step)
        i, j = top // self.product.base_m, left // self.product.base_n
        return i > j if self.triangle is MatmulPolicy.TrianUpper else i < j

    def operation(
        self,
        call: str,
        c: Matrix,
        sink: Sink,
        writes: Sequence[Region],
        steps: int,
        ticks: bool = False,
        batch: Batch = _NO_BATCH,
    ) -> Operation:
        """So many steps. With `ticks`, each write comes a moment after the one before."""
        p, reads = self.product, self.reads
        unit = max(sink.c0, sink.pad_to)
        if p.base_n % unit and p.base_n < p.n:  # an 8-bit result's fractals and padding are 32 wide
            raise KernelError(
                "illegal-tiling",
                f"C is {c.dtype} in {c.format.name}, so tiles must start on multiples of "
                f"{unit} columns, and baseN is {p.base_n}. Pin it to such a multiple.",
            )
        if ticks:  # the inputs are in use until the last tile is done
            reads = [span._replace(tick=len(writes) - 1) for span in reads]
        mode, explain = WRITE + sink.atomic, functools.partial(shares.explain, c)
        spans = [
            Span(TARGET, mode, c.space, c.dtype, region, 0, index if ticks else 0, explain)
            for index, region in enumerate(writes)
        ]
        adds_bias = self.is_part_of_sum and sink.atomic == ATOMIC_ADD and batch is _NO_BATCH
        job = Job(p, sink, 0, steps, batch)
        return Operation(
            call, Kind.PRODUCT, Pipe.PIPE_M, [*reads, *spans], job=job, adds_bias=adds_bias
        )


@functools.lru_cache(PLANS)
def plan_for(
    spec: MatmulSpec,
    shape: Shape,
    org: OrgShape,
    transposes: tuple[bool, bool],
    is_staged: tuple[bool, bool],
    nibbles: tuple[int, int],
    bias_space: str | None,
    quant: tuple[str, bool] | None,
    hf32_mode: int | None,
    first_k: int,
) -> SharePlan:
    """`quant` is the scales' space, and whether each column has its own."""
    a, b = shares.input_matrices(spec, shape, org, *transposes)
    a_nibble, b_nibble = nibbles
    if is_staged[0]:
        a, a_nibble = _as_plain_rows(a), 0
    if is_staged[1]:
        b, b_nibble = _as_plain_rows(b), 0
    a_share = shares.input_share(a, spec.config.intrinsicsCheck, a_nibble)
    b_share = shares.input_share(b, spec.config.intrinsicsCheck, b_nibble)
    reads = [*reads_of(FIRST, a_share), *reads_of(SECOND, b_share)]
    if bias_space:
        reads.append(bias_read(bias_space, spec.bias.dtype, shape[N]))
    sources = shares.source_of(a_share, a_nibble), shares.source_of(b_share, b_nibble)
    product = product_of(spec, shape, *sources, hf32_mode, first_k)
    if quant:
        space, is_per_column = quant
        scales = Region.contiguous(0, 8 * shape[N] if is_per_column else 8)
        reads.append(Span(QUANT, READ, space, uint64, scales))
        product = product._replace(quant_step=8 if is_per_column else 0)
    k_parts = ceil_div(product.k, product.base_k) if spec.config.isPartialOutput else 1
    triangle = spec.policy if spec.policy in TRIANGLES else None
    steps, is_split = tile_count(product) * k_parts, shape[K] < min(org.ka, org.kb)
    return SharePlan(product, a_share, b_share, reads, steps, k_parts, triangle, is_split)


def _as_plain_rows(matrix: Matrix) -> Matrix:
    """What stands in for a share that a callback has fetched, or that was sparse or a number."""
    rows, columns = matrix.rows, matrix.columns
    pitch = round_up(columns.extent, 2 if matrix.dtype is int4 else 1)
    axes = Axis(rows.name, rows.extent, rows.extent), Axis(columns.name, columns.extent, pitch)
    return Matrix(matrix.name, matrix.dtype, HOST, CubeFormat.ND, *axes)


def reads_of(operand: int, share: Share, count: int = 1, step: int = 0) -> list[Span]:
    """The spans of a share, or of so many that are `step` bytes apart."""
    matrix, reach = share.matrix, share.reach + (count - 1) * step
    explain = functools.partial(shares.explain, matrix)
    return [
        Span(operand, READ, matrix.space, matrix.dtype, region, reach, 0, explain)
        for region in share.region.repeated(count, step)
    ]


def bias_read(space: str, dtype: DType, width: int, rows: int = 1) -> Span:
    def explain(_: str) -> tuple[str, str]:
        fix = "Check the bias offset, and that SetTail trims N at the matrix's edge."
        if rows > 1:
            fix = "Give each product a row, or share one with isBiasBatch=False."
        return f"The bias of {rows} x {width}", fix

    region = Region.contiguous(0, rows * width * dtype.size)
    return Span(BIAS, READ, space, dtype, region, 0, 0, explain)


def product_of(
    spec: MatmulSpec, shape: Shape, a: Source, b: Source, hf32_mode: int | None, first_k: int = 0
) -> Product:
    t, pinned = spec.tiling, spec.config.iterateOrder
    order = t.iterateOrder if pinned is IterateOrder.UNDEF else int(pinned)
    conversion = FROM_INT4 if spec.a.dtype is int4 else AS_STORED
    if spec.a.dtype is float32 and hf32_mode is not None:
        conversion = HF32_EVEN + hf32_mode
    walk = order, t.stepM if order else t.stepN
    dtype, bias_dtype = TYPE_CODES[spec.a.dtype.name], TYPE_CODES[spec.bias.dtype.name]
    return Product(dtype, *shape, *spec.base, *walk, conversion, first_k, a, b, 0, bias_dtype)


# Plans that follow from another


@functools.lru_cache(PLANS)
def onto_sums(plan: SharePlan, space: str) -> SharePlan:
    """Its one tile starts from sums in `space`, which take the bias's place."""
    p, dtype = plan.product, accumulator_of(plan.a.matrix.dtype)
    sums = Span(BIAS, READ, space, dtype, Region.contiguous(0, dtype.size * p.m * p.n))
    reads = [*(span for span in plan.reads if span.operand != BIAS), sums]
    return replace(plan, product=p._replace(earlier_sums=1), reads=reads)


@functools.lru_cache(PLANS)
def unscaled(plan: SharePlan) -> SharePlan:
    return replace(plan, reads=[span for span in plan.reads if span.operand != QUANT])


@functools.lru_cache(PLANS)
def part_of_k(plan: SharePlan, part: int) -> tuple[SharePlan, list[int]]:
    """One block of K, and how many bytes further on it starts in A and in B."""
    p, first = plan.product, part * plan.product.base_k
    blocks = plan.a.matrix.dtype.bytes_in(first) // BLOCK_BYTES
    shifts = [blocks * s.block_stride if s.k_is_inner else first * s.row_stride for s in (p.a, p.b)]
    a, b = (s._replace(end=s.end - shift) for s, shift in zip((p.a, p.b), shifts, strict=True))
    reads = list(plan.reads)
    for index, shift in enumerate(shifts):
        span = reads[index]
        reads[index] = span._replace(region=span.region.moved(-shift), reach=span.reach - shift)
    product = p._replace(a=a, b=b, k=min(p.base_k, p.k - first), first_k=0)
    return replace(plan, product=product, reads=reads), shifts


# The operations


@functools.lru_cache(PLANS)
def fetching(plan: SharePlan, call: str) -> Operation:
    """Only the reads, for a tile that is computed once it has somewhere to go."""
    return Operation(call, Kind.PRODUCT, Pipe.PIPE_M, plan.reads)


@functools.lru_cache(PLANS)
def in_place(
    plan: SharePlan, call: str, c: Share, atomic: int, tile: tuple[int, int] | None = None
) -> Operation:
    """The whole share, or one tile of this height and width, to its place in C."""
    region = c.layout.block(tile[0], round_up(tile[1], c.pad_to)) if tile else c.region
    steps = 1 if tile else plan.step_count
    return plan.operation(call, c.matrix, shares.sink_of(c, atomic), [region], steps)


@functools.lru_cache(PLANS)
def packed_tiles(plan: SharePlan, c: Matrix, steps: range) -> list[Share]:
    return [shares.packed_tile(c, *plan.tile(step)[2:]) for step in steps]


@functools.lru_cache(PLANS)
def in_slots(
    plan: SharePlan, call: str, c: Matrix, atomic: int, steps: range, ticks: bool
) -> Operation:
    """A run of tiles, each packed in a slot of a base block's size."""
    tiles = packed_tiles(plan, c, steps)
    size = plan.product.base_m * plan.product.base_n * c.dtype.size
    regions = [tile.region.moved(index * size) for index, tile in enumerate(tiles)]
    if c.space == HOST:
        regions = [Region.spanning(regions[0], regions[-1])]
    sink = shares.sink_of(tiles[0], atomic, size)
    return plan.operation(call, c, sink, regions, len(steps), ticks)
