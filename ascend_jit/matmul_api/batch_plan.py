"""A batch as a plan with strides: one operation, however many products it has."""

import functools
from dataclasses import replace
from typing import NamedTuple

from ascend_jit.base.enums import GM, CubeFormat, TPosition
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.base.layouts import Axis, Layout, Matrix, Share
from ascend_jit.base.regions import Region
from ascend_jit.engine.job import ATOMIC_ADD, Batch
from ascend_jit.engine.plan import tile_count
from ascend_jit.machine.operations import BIAS, FIRST, SECOND, Operation
from ascend_jit.matmul_api import shares
from ascend_jit.matmul_api.batch_layout import Axes, Picks, broadcast, pair_inputs, pitch_and_step
from ascend_jit.matmul_api.batch_rules import INTERLEAVED, l1_bytes, require_room
from ascend_jit.matmul_api.config import BatchMode
from ascend_jit.matmul_api.operand_types import LayoutMode
from ascend_jit.matmul_api.plan import SharePlan, bias_read, product_of, reads_of
from ascend_jit.matmul_api.spec import MatmulSpec, N, OrgShape, Shape


class BatchCall(NamedTuple):
    name: str
    batches: tuple[int, int]
    strides: tuple[int, ...]  # 0 for the layout's own
    atomic: int
    is_sequential: bool


class Stack(NamedTuple):
    """The matrices of A or of B."""

    first: Share
    last: Share  # the same, under the name of the last one that is used
    last_offset: int
    whole: Layout | None  # all of them as one matrix, if the tiling's layout tells


class BatchShare(NamedTuple):
    plan: SharePlan
    stacks: list[Stack]
    c: Share
    results: list[Region]
    batch: Batch
    operations: list[Operation]  # with the bias, and then any without


def summed_group(spec: MatmulSpec) -> int:
    """How many neighbouring products add into one C: all of G, where C's G is 1."""
    a, b, c = spec.layouts
    return max(a.g, b.g) if c.g == 1 and spec.a.layout is not LayoutMode.NORMAL else 1


@functools.lru_cache(shares.PLANS)
def plan_batch(
    spec: MatmulSpec,
    shape: Shape,
    org: OrgShape,
    transposes: tuple[bool, bool],
    bias_space: str | None,
    c_space: str,
    hf32_mode: int | None,
    call: BatchCall,
) -> BatchShare:
    a_axes, b_axes, c_axes = spec.layouts
    products, group = max(call.batches), summed_group(spec)
    _require_layouts(spec)
    matrices = shares.input_matrices(spec, shape, org, *transposes)
    _require_room(spec, shape, call, matrices)
    picks = pair_inputs(spec.a.layout, (a_axes, b_axes), call.batches)

    stacks, sources, reads, pairings = [], [], [], []
    for index, operand in enumerate((FIRST, SECOND)):
        matrix, axes, last = matrices[index], spec.layouts[index], picks[index].last(products)
        first, step = _first_and_step(spec, matrix, axes, call.strides[index])
        named = replace(first, matrix=first.matrix._replace(name=f"{matrix.name}[{last}]"))
        is_plain = matrix.format is CubeFormat.ND and axes.d == matrix.columns.extent
        stacks.append(Stack(first, named, last * step, as_one(axes, matrix) if is_plain else None))
        sources.append(shares.source_of(first)._replace(end=last * step + first.reach))
        reads += reads_of(operand, first, last + 1, step)
        pairings.append(picks[index].every(step))

    c_picks = bias_picks = Picks(1, group)
    if group == 1 and spec.a.layout is not LayoutMode.NORMAL:
        bias_picks = broadcast(c_axes, Axes(*map(max, a_axes, b_axes)))
    bias_step = 0
    if bias_space:
        rows = bias_picks.last(products) + 1 if spec.config.isBiasBatch else 1
        bias_step = shape[N] * spec.bias.dtype.size if spec.config.isBiasBatch else 0
        reads.append(bias_read(bias_space, spec.bias.dtype, shape[N], rows))
    last = c_picks.last(products)
    c, c_step = _place_results(spec, shape, org, c_space, call, last)
    results, named_c = c.region.repeated(last + 1, c_step), c.matrix._replace(name=f"C[0..{last}]")
    batch = Batch(pairings[0], pairings[1], bias_picks.every(bias_step), c_picks.every(c_step))

    product = product_of(spec, shape, sources[0], sources[1], hf32_mode)
    plan = SharePlan(product, stacks[0].first, stacks[1].first, reads, tile_count(product))
    plan.is_part_of_sum = group > 1
    runs = [(plan, products)]
    if group > 1 and bias_space and products > 1:  # a sum over G has it for its first product only
        without = replace(plan, reads=[span for span in reads if span.operand != BIAS])
        runs = [(plan, 1), (without, products - 1)]
    sink = shares.sink_of(c, ATOMIC_ADD if group > 1 else call.atomic)
    operations = [
        own.operation(call.name, named_c, sink, results, count * plan.step_count, batch=batch)
        for own, count in runs
    ]
    return BatchShare(plan, stacks, c, results, batch, operations)


def as_one(axes: Axes, matrix: Matrix) -> Layout | None:
    rows = axes.b * axes.s * axes.n * axes.g
    return Layout(rows, axes.d, matrix.dtype.bits, axes.d * matrix.dtype.size) if rows else None


def _require_layouts(spec: MatmulSpec) -> None:
    for name, kind, axes in zip("ABC", (spec.a, spec.b, spec.c), spec.layouts, strict=True):
        if kind.layout is not LayoutMode.NORMAL and min(axes) < 1:
            raise KernelError(
                "illegal-tiling",
                f"{name} is {kind.layout.name}, and its layout in the tiling is {tuple(axes)}. "
                f"Call Set{name}Layout(b, s, n, g, d) on the host's tiler.",
            )


def _require_room(
    spec: MatmulSpec, shape: Shape, call: BatchCall, matrices: tuple[Matrix, Matrix]
) -> None:
    mode = spec.config.batchMode
    sizes = [
        l1_bytes(m.rows.extent, m.columns.extent, m.dtype, m.rows.name == "K") for m in matrices
    ]
    bias_bytes = shape[N] * spec.bias.dtype.size if spec.tiling.isBias else 0
    total = sum(size * batch for size, batch in zip(sizes, call.batches, strict=True)) + bias_bytes
    require_room(mode, total, sum(sizes) + bias_bytes, spec.chip)
    if mode is BatchMode.BATCH_LARGE_THAN_L1 and total > spec.chip.l1_buffer_bytes:
        for matrix, stride in zip(matrices, call.strides, strict=True):
            own = matrix.rows.extent * matrix.columns.extent
            if matrix.format is CubeFormat.ND and stride not in (0, own):
                raise KernelError(
                    "bad-batch",
                    f"matrixStride{matrix.name} is {stride}, but under BATCH_LARGE_THAN_L1 a chip "
                    f"starts each chunk as if it were {own}. Pass no more than fits L1 at once.",
                )


def _first_and_step(spec: MatmulSpec, matrix: Matrix, axes: Axes, stride: int) -> tuple[Share, int]:
    """An operand's first matrix, and the bytes between two."""
    rows, columns, dtype = matrix.rows.extent, matrix.columns.extent, matrix.dtype
    pitch, step = pitch_and_step(spec.a.layout, axes, rows, columns, axes.d)
    if (
        spec.config.batchMode is not BatchMode.SINGLE_LARGE_THAN_L1
    ):  # which reads as IterateAll does
        is_nz, is_global = matrix.format is CubeFormat.NZ, matrix.space == GM
        height = rows if is_global else matrix.rows.whole
        matrix = matrix._replace(
            rows=Axis(matrix.rows.name, rows, height),
            columns=Axis(matrix.columns.name, columns, pitch),
        )
        width = round_up(columns, dtype.c0)
        if is_nz or not (is_global or spec.a.layout in INTERLEAVED):
            step = round_up(height, FRACTAL) * width
        elif not is_global:
            step = width
        step = step if is_nz else stride or step
    return shares.input_share(matrix, spec.config.intrinsicsCheck), step * dtype.size


def _place_results(
    spec: MatmulSpec, shape: Shape, org: OrgShape, space: str, call: BatchCall, last: int
) -> tuple[Share, int]:
    """The first result, and the bytes between two."""
    (m, n, _), kind, axes = shape, spec.c, spec.layouts[2]
    # A result's slot has the tiling's share, whatever the tail, and goes by C's declared position.
    is_single = spec.config.batchMode is BatchMode.SINGLE_LARGE_THAN_L1
    rows, columns, _ = shape if is_single else spec.share
    pitch, step = org.c_width, rows * columns
    if kind.layout in INTERLEAVED:
        unit = kind.dtype.c0 if kind.format is CubeFormat.ND_ALIGN else 1
        pitch, step = pitch_and_step(
            kind.layout, axes, rows, round_up(columns, unit), round_up(axes.d, unit)
        )
    elif kind.format is CubeFormat.NZ and kind.dtype.size == 4:
        step = rows * round_up(columns, FRACTAL)
    elif space != GM or (kind.position is not TPosition.GM and not is_single):
        step = rows * round_up(columns, kind.dtype.c0)
    if call.is_sequential:
        pitch = n
    sides = Axis("M", m, org.m), Axis("N", n, pitch)
    c = shares.result_share(Matrix("C", kind.dtype, space, kind.format, *sides, spec.result_c0))
    first, step_bytes = c.region, step * kind.dtype.size
    is_side_by_side = first.width <= step_bytes and last * step_bytes + first.width <= first.pitch
    if last and step_bytes < first.end and not is_side_by_side:
        raise KernelError(
            "out-of-bounds",
            f"{call.name} puts its {last + 1} results {step} elements apart, and each is "
            f"{c.matrix} at pitch {pitch}, so they overwrite each other. Check C's layout and "
            "the original shape; outside BSNGD and SBNGD, a chip leaves no room for padding.",
        )
    return c, step_bytes
