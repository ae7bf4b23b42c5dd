"""One pass of a Matmul over its share: which tile is next, and sending tiles to the cube."""

import numpy as np

from ascend_jit.ascendc import addressing
from ascend_jit.ascendc.addressing import Axis, Matrix
from ascend_jit.ascendc.presets import MatmulPolicy
from ascend_jit.ascendc.tensor import private_pointer
from ascend_jit.device.launch import Launch
from ascend_jit.device.memory import Buffer, Region
from ascend_jit.dtypes import DType
from ascend_jit.engine.dispatch import is_worth_threads, tile_count
from ascend_jit.engine.job import Batch, Job, Product, Sink
from ascend_jit.enums import CubeFormat
from ascend_jit.errors import KernelError
from ascend_jit.integers import ceil_div
from ascend_jit.schedule.walk import tile_at


class Walk:
    def __init__(
        self,
        launch: Launch,
        product: Product,
        reads: list[Region],
        owners: list[Buffer],
        policy: MatmulPolicy = MatmulPolicy.Default,
    ) -> None:
        self.product = product
        self.tile_count = tile_count(product)
        self.next_step = 0
        self.changed_by = ""  # a setter that came after the start, too late to be followed
        self._launch = launch
        self.reads = reads
        self._owners = owners
        self._policy = policy
        self._open: tuple[Matrix, Job] | None = None  # a queued job that further tiles may join

    def write(self, c: Matrix, first_step: int, end_step: int, atomic: int, call: str) -> None:
        """Compute a run of tiles, each to its place in C."""
        if not self._policy:
            self._write_run(c, first_step, end_step, atomic, call)
            return
        for step in range(first_step, end_step):
            if not self._skips(step):
                self._write_run(c, step, step + 1, atomic, call)

    def _write_run(self, c: Matrix, first_step: int, end_step: int, atomic: int, call: str) -> None:
        launch, product = self._launch, self.product
        if self._open is not None and end_step == first_step + 1:
            open_c, job = self._open
            if open_c == c and job.c.atomic == atomic and launch.queue.extend(job, first_step):
                return
        sink = addressing.place_share(launch, c, atomic)
        self._require_aligned_tiles(c, sink)
        share = addressing.written_region(c, sink, 0, 0, product.m, product.n)
        if end_step - first_step == self.tile_count or c.pointer.is_plainly_inside(share):
            self._open = c, self._submit(c, sink, first_step, end_step, share, call)
            return
        # A kernel may give each tile a destination of its own, where the whole share never fits.
        for step in range(first_step, end_step):
            region = addressing.written_region(c, sink, *self._tile(step))
            self._submit(c, sink, step, step + 1, region, call)

    def write_packed(self, c: Matrix, step: int, atomic: int, call: str) -> None:
        """Compute one tile, packed at the start of C's tensor."""
        if self._skips(step):
            return
        tile = self._tile(step)
        sink = addressing.place_packed_tile(c, *tile, atomic)
        self._require_aligned_tiles(c, sink)
        if c.format is CubeFormat.ND_ALIGN and tile[3] % sink.pad_to:
            self._launch.warn_once(
                "packed-rows-overlap",
                f"A sequential ND_ALIGN write {tile[3]} columns wide pads each row into the next. "
                "The next row wins here; on a chip the order is unknown. Use ND for this write.",
            )
        self._submit(c, sink, step, step + 1, addressing.written_region(c, sink, *tile), call)

    def write_batch(
        self,
        c: Matrix,
        sink: Sink,
        region: Region,
        batch: Batch,
        products: range,
        in_order: bool,
        call: str,
    ) -> None:
        """Repeat the whole walk for some products of a batch, `in_order` if their results meet."""
        first, end = products.start * self.tile_count, products.stop * self.tile_count
        self._queue(c, Job(self.product, sink, first, end, batch), region, in_order, call)

    def continue_from(self, earlier: "Walk", sum_type: DType) -> None:
        """Start this walk's one tile from the sums of `earlier`'s, as if L0C had kept them."""
        p = self.product
        sums = private_pointer("L0C", np.empty(p.m * p.n, sum_type.dtype))
        copy = Matrix("L0C", sums, CubeFormat.NZ, Axis("M", p.m, p.m, 0), Axis("N", p.n, p.n, 0))
        earlier.product = earlier.product._replace(quant_address=0)
        earlier.write_packed(copy, 0, 0, "Iterate")
        self.product = p._replace(earlier_sums=sums.address)
        self.reads.append(Region.contiguous(sums.address, sums.buffer.array.nbytes))
        self._owners.append(sums.buffer)

    def _skips(self, step: int) -> bool:
        if not self._policy:
            return False
        top, left, _, _ = self._tile(step)
        i, j = top // self.product.base_m, left // self.product.base_n
        return i > j if self._policy is MatmulPolicy.TrianUpper else i < j

    def _require_aligned_tiles(self, c: Matrix, sink: Sink) -> None:
        """An 8-bit result's fractals and padding are 32 wide, and baseN need only be 16."""
        unit, base_n = max(sink.c0, sink.pad_to), self.product.base_n
        if base_n % unit and base_n < self.product.n:
            raise KernelError(
                "illegal-tiling",
                f"C is {c.pointer.dtype} in {c.format.name}, so tiles must start on multiples of "
                f"{unit} columns, and baseN is {base_n}. Pin it to such a multiple.",
            )

    def _tile(self, step: int) -> tuple[int, int, int, int]:
        """A tile's top row, left column, height and width."""
        p = self.product
        i, j = tile_at(step, ceil_div(p.m, p.base_m), ceil_div(p.n, p.base_n), p.order, p.group)
        top, left = i * p.base_m, j * p.base_n
        return top, left, min(p.base_m, p.m - top), min(p.base_n, p.n - left)

    def _submit(
        self, c: Matrix, sink: Sink, first: int, end: int, region: Region, call: str
    ) -> Job:
        job = Job(self.product, sink, first, end)
        self._queue(c, job, region, False, call)
        return job

    def _queue(self, c: Matrix, job: Job, region: Region, in_order: bool, call: str) -> None:
        launch, products = self._launch, ceil_div(job.end_step, self.tile_count)
        addressing.check_write(launch, c, region, call)
        in_place = any(map(region.may_overlap, self.reads))
        if in_place and products * self.tile_count > 1:
            launch.warn_once(
                "in-place",
                f"{call} writes to memory that this product also reads. Whether later tiles see "
                "the old or the new values depends on a chip's L1. Give C a buffer of its own.",
            )
        owners = (*self._owners, c.pointer.buffer)
        launch.queue.submit(job, self.reads, region, owners, in_order or in_place)
        # A small launch gains nothing from waiting, and in a debugger C then fills tile by tile.
        if not is_worth_threads(self.product, products * launch.core_count):
            launch.queue.drain()
