"""One IterateBatch call, checked and queued as a single job however many products it has."""

from typing import NamedTuple

from ascend_jit.ascendc import addressing
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.inputs import input_matrices, product_of
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.presets import BatchMode
from ascend_jit.ascendc.setters import MatmulSetters
from ascend_jit.ascendc.settings import Axes, Input
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.base.recording import open_profiles
from ascend_jit.engine.job import ATOMIC_ADD, Batch, Sink, Source
from ascend_jit.host.platform import DEFAULT_CHIP
from ascend_jit.machine.ordering import Actor
from ascend_jit.machine.outputs import Output
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.batch_layout import Picks, broadcast, pair_inputs, pitch_and_step
from ascend_jit.matmul_api.batch_rules import INTERLEAVED, l1_bytes, require_room
from ascend_jit.matmul_api.operand_types import LayoutMode


class BatchCall(NamedTuple):
    name: str
    a: Input
    b: Input
    bias: Pointer | None
    c: Pointer
    batches: tuple[int, int]
    strides: tuple[int, int]  # 0 for the layout's own
    atomic: int
    is_sequential: bool
    actor: Actor


def summed_group(mm: MatmulSetters, axes: tuple[Axes, Axes, Axes]) -> int:
    """How many neighbouring products add into one C: all of G, where C's G is 1."""
    a, b, c = axes
    return max(a.g, b.g) if c.g == 1 and mm._a_type.layout is not LayoutMode.NORMAL else 1


def run_batch(mm: MatmulSetters, call: BatchCall) -> list[Region]:
    """Returns where the results go."""
    tiling, launch = mm._ready(call.name), mm._launch
    a_axes, b_axes, c_axes = tiling.layouts
    products = max(call.batches)
    _require_layouts(mm, tiling.layouts)
    shares = input_matrices(mm, call.a, call.b)
    _require_room(mm, call, shares, tiling.has_bias)
    picks = pair_inputs(mm._a_type.layout, (a_axes, b_axes), call.batches)

    sources, reads, pairings = [], [], []
    for share, axes, stride, pick in zip(
        shares, (a_axes, b_axes), call.strides, picks, strict=True
    ):
        source, matrices, step = _read_matrices(mm, share, axes, stride, pick.last(products))
        sources.append(source)
        reads += matrices
        _expect_input(mm, share, axes)
        pairings.append(pick.every(step))

    group = summed_group(mm, tiling.layouts)
    c_picks, bias_picks = Picks(1, group), Picks(1, group)
    if group == 1 and mm._a_type.layout is not LayoutMode.NORMAL:
        bias_picks = broadcast(c_axes, Axes(*map(max, a_axes, b_axes)))
    n, bias_step = mm._shape[1], 0
    if call.bias is not None:
        rows = bias_picks.last(products) + 1 if mm._config.isBiasBatch else 1
        bias_step = n * call.bias.dtype.size * mm._config.isBiasBatch
        reads.append(addressing.read_bias(launch, call.bias, n, rows))
    c, sink, regions, c_step = _place_results(mm, call, c_axes, c_picks.last(products), group > 1)
    batch = Batch(pairings[0], pairings[1], bias_picks.every(bias_step), c_picks.every(c_step))

    def queue(bias: Pointer | None, first: int, end: int) -> None:
        walk = Walk(launch, product_of(mm, sources[0], sources[1], bias), reads)
        walk.actor, walk.is_part_of_sum = call.actor, group > 1
        walk.write_batch(c, sink, regions, batch, range(first, end), call.name)

    if open_profiles.get():
        from ascend_jit.ascendc.profiling import record_products

        a, b = ([i % p.modulus + i // p.divisor for i in range(products)] for p in pairings)
        record_products(mm, call.a, call.b, call.bias is not None, zip(a, b, strict=True))
    _expect_output(mm, call.c, c_axes)
    if group == 1 or call.bias is None or products == 1:
        queue(call.bias, 0, products)
        return regions
    queue(call.bias, 0, 1)  # a sum over G switches the bias off after its first product, for good
    queue(None, 1, products)
    mm._operands.bias = None
    if products > group:
        launch.warn_once(
            "bias-first-group-only",
            f"{call.name} sums {products // group} groups over G, and a chip gives the bias only "
            "to the first. Call SetBias and then it once per group.",
        )
    return regions


def _expect_input(mm: MatmulSetters, share: Matrix, axes: Axes) -> None:
    rows, size = axes.b * axes.s * axes.n * axes.g, share.pointer.dtype.size
    if share.format is CubeFormat.ND and rows and axes.d == share.columns.extent:
        matrix = Output(rows, axes.d, size, axes.d * size)
        mm._launch.outputs.expect_input(share.pointer.buffer, matrix)


def _expect_output(mm: MatmulSetters, c: Pointer, axes: Axes) -> None:
    """A buffer of just the size that C's layout describes should be filled."""
    buffer, size = c.buffer, c.dtype.size
    if buffer.is_global and not buffer.is_workspace:
        rows, is_plain = axes.b * axes.s * axes.n * axes.g, mm._c_type.format is CubeFormat.ND
        fits = is_plain and rows * axes.d * size == buffer.end - buffer.start
        mm._launch.outputs.expect(
            buffer, Output(rows, axes.d, size, axes.d * size) if fits else None
        )


def _require_layouts(mm: MatmulSetters, layouts: tuple[Axes, Axes, Axes]) -> None:
    for name, kind, axes in zip("ABC", (mm._a_type, mm._b_type, mm._c_type), layouts, strict=True):
        if kind.layout is not LayoutMode.NORMAL and min(axes) < 1:
            raise KernelError(
                "illegal-tiling",
                f"{name} is {kind.layout.name}, and its layout in the tiling is {tuple(axes)}. "
                f"Call Set{name}Layout(b, s, n, g, d) on the host's tiler.",
            )


def _require_room(mm: MatmulSetters, call: BatchCall, shares: list[Matrix], has_bias: bool) -> None:
    sizes = [
        l1_bytes(s.rows.extent, s.columns.extent, s.pointer.dtype, s.rows.name == "K")
        for s in shares
    ]
    bias_bytes = has_bias * mm._shape[1] * mm._bias_type.dtype.size
    total = sum(size * batch for size, batch in zip(sizes, call.batches, strict=True)) + bias_bytes
    require_room(mm._config.batchMode, total, sum(sizes) + bias_bytes)
    if (
        mm._config.batchMode is BatchMode.BATCH_LARGE_THAN_L1
        and total > DEFAULT_CHIP.l1_buffer_bytes
    ):
        for share, stride in zip(shares, call.strides, strict=True):
            own = share.rows.extent * share.columns.extent
            if share.format is CubeFormat.ND and stride not in (0, own):
                raise KernelError(
                    "bad-batch",
                    f"matrixStride{share.name} is {stride}, but under BATCH_LARGE_THAN_L1 a chip "
                    f"starts each chunk as if it were {own}. Pass no more than fits L1 at once.",
                )


def _read_matrices(
    mm: MatmulSetters, share: Matrix, axes: Axes, stride: int, last: int
) -> tuple[Source, list[Read], int]:
    """The first matrix, the bytes of all up to matrix `last`, and the bytes between two."""
    rows, columns, dtype = share.rows.extent, share.columns.extent, share.pointer.dtype
    pitch, step = pitch_and_step(mm._a_type.layout, axes, rows, columns, axes.d)
    if mm._config.batchMode is not BatchMode.SINGLE_LARGE_THAN_L1:  # which reads as IterateAll does
        is_nz, is_global = share.format is CubeFormat.NZ, share.pointer.buffer.is_global
        height = rows if is_global else share.rows.whole
        share = share._replace(
            rows=Axis(share.rows.name, rows, height, 0),
            columns=Axis(share.columns.name, columns, pitch, 0),
        )
        width = round_up(columns, dtype.c0)
        if is_nz or not (is_global or mm._a_type.layout in INTERLEAVED):
            step = round_up(height, FRACTAL) * width
        elif not is_global:
            step = width
        step = step if is_nz else stride or step
    long_rows = mm._config.intrinsicsCheck
    source, first = addressing.read_input(mm._launch, share, long_rows)
    addressing.read_input(mm._launch, _matrix_at(share, last, step), long_rows)
    regions = first.region.repeated(last + 1, step * dtype.size)
    return source, [Read(share.pointer, region) for region in regions], step * dtype.size


def _place_results(
    mm: MatmulSetters, call: BatchCall, axes: Axes, last: int, is_summed: bool
) -> tuple[Matrix, Sink, list[Region], int]:
    (m, n, _), org, kind = mm._shape, mm._org, mm._c_type
    pitch, step = org.c_width, m * n
    if kind.layout in INTERLEAVED:
        unit = kind.dtype.c0 if kind.format is CubeFormat.ND_ALIGN else 1
        pitch, step = pitch_and_step(
            kind.layout, axes, m, round_up(n, unit), round_up(axes.d, unit)
        )
    elif kind.format is CubeFormat.NZ and kind.dtype.size == 4:
        step = m * round_up(n, FRACTAL)
    elif not call.c.buffer.is_global:
        step = m * round_up(n, kind.dtype.c0)
    if call.is_sequential:
        pitch = n
    c = Matrix(
        "C", call.c, kind.format, Axis("M", m, org.m, 0), Axis("N", n, pitch, 0), mm._result_c0
    )
    sink = addressing.place_share(mm._launch, c, ATOMIC_ADD if is_summed else call.atomic)
    first = addressing.written_region(c, sink, 0, 0, m, n)
    step_bytes = step * kind.dtype.size
    is_side_by_side = first.width <= step_bytes and last * step_bytes + first.width <= first.pitch
    if last and step_bytes < first.end - first.start and not is_side_by_side:
        raise KernelError(
            "out-of-bounds",
            f"{call.name} puts its {last + 1} results {step} elements apart, and each is "
            f"{c.describe()} at pitch {pitch}, so they overwrite each other. Check C's layout and "
            "the original shape; outside BSNGD and SBNGD, a chip leaves no room for padding.",
        )
    return c._replace(name=f"C[0..{last}]"), sink, first.repeated(last + 1, step_bytes), step_bytes


def _matrix_at(first: Matrix, index: int, step: int) -> Matrix:
    return first._replace(
        name=f"{first.name}[{index}]", pointer=first.pointer.advanced(index * step)
    )
