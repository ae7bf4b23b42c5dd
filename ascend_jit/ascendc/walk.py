"""One pass of a Matmul over its share: which tile is next, and sending tiles to the cube."""

from collections.abc import Sequence

import numpy as np

from ascend_jit.ascendc import access, addressing
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.pointer import Pointer, private_pointer
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, ceil_div
from ascend_jit.base.source_lines import Line, current_line
from ascend_jit.engine.dispatch import is_worth_threads, tile_count, work_of
from ascend_jit.engine.job import ATOMIC_ADD, ELEMENT_BYTES, FROM_INT4, Batch, Job, Product, Sink
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Overwrite
from ascend_jit.machine.ordering import Actor, Clock
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.config import MatmulPolicy
from ascend_jit.schedule.walk import tile_at

Tile = tuple[int, int, int, int]  # top row, left column, height and width
TRIANGLES = (MatmulPolicy.TrianUpper, MatmulPolicy.TrianLower)
_JOB_WORK, _JOBS_PER_LAUNCH = 2**27, 64  # multiply-adds that repay a job; how many are of use


class Walk:
    """Its steps are tiles. With partial output, each tile takes a step for each block of K."""

    def __init__(
        self,
        launch: Launch,
        product: Product,
        reads: list[Read],
        policy: MatmulPolicy = MatmulPolicy.Default,
        is_partial: bool = False,
    ) -> None:
        self.product, self.reads = product, reads
        self.regions = [read.region for read in reads]
        self._k_parts = ceil_div(product.k, product.base_k) if is_partial else 1
        self.step_count = tile_count(product) * self._k_parts
        self.next_step = 0
        self.changed_by = ""  # a setter that came after the start, too late to be followed
        self.is_part_of_sum = False  # atomic adds put its results together with others'
        self.is_in_place = False
        self.actor: Actor = current_core()
        self.clocks: list[Clock] | None = None  # if set, it gets the moment that each tile is done
        self._launch = launch
        self._is_batch = False
        self._triangle = policy if policy in TRIANGLES else None
        self._read_at: tuple[Actor, int] | None = None
        self._open: tuple[Matrix, Job] | None = None  # a queued job that further tiles may join

    def tile(self, step: int) -> Tile:
        p = self.product
        tiles = ceil_div(p.m, p.base_m), ceil_div(p.n, p.base_n)
        i, j = tile_at(step // self._k_parts, *tiles, p.order, p.group)
        top, left = i * p.base_m, j * p.base_n
        return top, left, min(p.base_m, p.m - top), min(p.base_n, p.n - left)

    def skips(self, step: int) -> bool:
        if self._triangle is None:
            return False
        top, left, _, _ = self.tile(step)
        i, j = top // self.product.base_m, left // self.product.base_n
        return i > j if self._triangle is MatmulPolicy.TrianUpper else i < j

    def note_reads(self, call: str, line: Line = None) -> None:
        if self._read_at != (self.actor, self.actor.time):
            self._read_at = self.actor, self.actor.time
            for read in self.reads:
                access.note_cube_read(self._launch, self.actor, read, call, line)

    def write(self, c: Matrix, first_step: int, end_step: int, atomic: int, call: str) -> None:
        """Compute a run of tiles, each to its place in C."""
        launch, product = self._launch, self.product
        if self._triangle is None and end_step - first_step == self.step_count:
            sink = addressing.place_share(launch, c, atomic)
            share = addressing.written_region(c, sink, 0, 0, product.m, product.n)
            self._issue(c, Job(product, sink, first_step, end_step), [share], call)
            return
        for step in range(first_step, end_step):
            if not self.skips(step):
                self._write_tile(c, step, atomic, call)

    def write_packed(self, c: Matrix, step: int, atomic: int, call: str) -> None:
        """Compute one tile, packed at the start of C's tensor."""
        if not self.skips(step):
            tile = self.tile(step)
            sink = addressing.place_packed_tile(self._launch, c, *tile, atomic)
            region = addressing.written_region(c, sink, *tile)
            self._issue(c, self._job_for(step, sink), [region], call)

    def write_slots(self, c: Matrix, steps: range, atomic: int, call: str) -> list[Region | None]:
        """Compute tiles, each packed in a slot of a base block's size. The first is C's start.

        Returns the bytes that each one fills, or None where the policy skips it.
        """
        p, launch = self.product, self._launch
        slot = p.base_m * p.base_n
        slot_bytes = slot * c.pointer.dtype.size
        sizes = [self.tile(step)[2:] for step in steps]
        packed = {size: addressing.packed_region(launch, c, *size) for size in dict.fromkeys(sizes)}
        regions = [packed[size].moved(i * slot_bytes) for i, size in enumerate(sizes)]
        if self._triangle or self._k_parts > 1:
            for i, step in enumerate(steps):
                self.write_packed(
                    c._replace(pointer=c.pointer.advanced(i * slot)), step, atomic, call
                )
        else:
            sink = addressing.place_slots(c, steps.start, slot_bytes, atomic)
            count = self._steps_per_job()
            for i in range(0, len(steps), count):
                job = Job(p, sink, steps[i], min(steps[i] + count, steps.stop))
                self._issue(c, job, regions[i : i + count], call)
        return [None if self.skips(s) else region for s, region in zip(steps, regions, strict=True)]

    def write_batch(
        self, c: Matrix, sink: Sink, regions: list[Region], batch: Batch, products: range, call: str
    ) -> None:
        """Repeat the whole walk for some products of a batch."""
        first, end = products.start * self.step_count, products.stop * self.step_count
        job, self._is_batch = Job(self.product, sink, first, end, batch), True
        self._issue(c, job, regions, call, in_order=self.is_part_of_sum)

    def write_sums(self, l0c: Pointer, step: int) -> None:
        """Compute one tile as L0C holds it: in fractals, neither cast nor scaled."""
        product, (_, _, height, width) = self.product, self.tile(step)
        axes = Axis("M", height, height, 0), Axis("N", width, width, 0)
        self.product = product._replace(quant_address=0)
        self.write_packed(Matrix("L0C", l0c, CubeFormat.NZ, *axes), step, 0, "Iterate")
        self.product = product

    def continue_from(self, earlier: "Walk", sum_type: DType) -> None:
        """Start this walk's one tile from the sums of `earlier`'s, as if L0C had kept them."""
        sums = private_pointer("L0C", np.empty(self.product.m * self.product.n, sum_type.dtype))
        earlier.write_sums(sums, 0)
        self.start_from(sums)

    def start_from(self, sums: Pointer) -> None:
        self.product = self.product._replace(earlier_sums=sums.address)
        self.reads.append(Read(sums, sums.buffer.region))
        self.regions.append(sums.buffer.region)

    def _steps_per_job(self) -> int:
        """Slots are filled in several jobs, so vector code can start on the first ones early."""
        work, all_steps = work_of(self.product), self.step_count * self._launch.core_count
        return max(ceil_div(_JOB_WORK * self.step_count, work), all_steps // _JOBS_PER_LAUNCH)

    def _write_tile(self, c: Matrix, step: int, atomic: int, call: str) -> None:
        """Consecutive tiles join one job, which shares their packed operands."""
        launch, product = self._launch, self.product
        if self._open is not None and self._open[0] == c and self._open[1].c.atomic == atomic:
            job = self._open[1]
            region = addressing.written_region(c, job.c, *self.tile(step))
            overwrites = self._enter(c, [region], atomic, call)
            if not launch.queue.extend(job, step):
                self._submit_open(c, job._replace(first_step=step, end_step=step + 1), call)
        else:
            sink = addressing.place_share(launch, c, atomic)
            job = Job(product, sink, step, step + 1)
            region = addressing.written_region(c, sink, *self.tile(step))
            share = addressing.written_region(c, sink, 0, 0, product.m, product.n)
            if not c.pointer.is_plainly_inside(share):  # each tile may have a place of its own
                self._issue(c, job, [region], call)
                return
            self._require_aligned_tiles(c, sink)
            overwrites = self._enter(c, [region], atomic, call)
            self._submit_open(c, job, call)
        for overwrite in overwrites:
            launch.ledger.settle(overwrite)

    def _submit_open(self, c: Matrix, job: Job, call: str) -> None:
        share = addressing.written_region(c, job.c, 0, 0, self.product.m, self.product.n)
        self._submit(c, job, share, call, in_order=False)
        self._open = c, job

    def _job_for(self, step: int, sink: Sink) -> Job:
        p, (tile, part) = self.product, divmod(step, self._k_parts)
        if self._k_parts > 1:
            first = part * p.base_k
            byte = first // 2 if p.conversion == FROM_INT4 else first * ELEMENT_BYTES[p.dtype]
            a, b = (
                s._replace(
                    address=s.address
                    + (
                        byte // BLOCK_BYTES * s.block_stride
                        if s.k_is_inner
                        else first * s.row_stride
                    )
                )
                for s in (p.a, p.b)
            )
            p = p._replace(a=a, b=b, k=min(p.base_k, p.k - first), first_k=0)
        return Job(p, sink, tile, tile + 1)

    def _require_aligned_tiles(self, c: Matrix, sink: Sink) -> None:
        """An 8-bit result's fractals and padding are 32 wide, and baseN need only be 16."""
        unit, base_n = max(sink.c0, sink.pad_to), self.product.base_n
        if base_n % unit and base_n < self.product.n:
            raise KernelError(
                "illegal-tiling",
                f"C is {c.pointer.dtype} in {c.format.name}, so tiles must start on multiples of "
                f"{unit} columns, and baseN is {base_n}. Pin it to such a multiple.",
            )

    def _issue(
        self, c: Matrix, job: Job, regions: Sequence[Region], call: str, in_order: bool = False
    ) -> None:
        self._require_aligned_tiles(c, job.c)
        overwrites = self._enter(c, regions, job.c.atomic, call)
        span = regions[0] if len(regions) == 1 else Region.spanning(regions[0], regions[-1])
        self._submit(c, job, span, call, in_order)
        for overwrite in overwrites:
            self._launch.ledger.settle(overwrite)

    def _enter(
        self, c: Matrix, regions: Sequence[Region], atomic: int, call: str
    ) -> list[Overwrite]:
        """Check the reads and writes of some tiles, and enter them in the ledger."""
        launch, is_summed = self._launch, self.is_part_of_sum and atomic == ATOMIC_ADD
        bias = self.product.bias_address if is_summed and not self._is_batch else 0
        for region in regions:
            addressing.check_write(launch, c, region, call)
        line = current_line()
        self.note_reads(call, line)
        overwrites = []
        for region in regions:
            if self.clocks is not None and region is regions[-1]:
                self.note_reads(call, line)  # the inputs are in use until the last tile is done
            if is_summed:
                access.require_cleared(launch, c.pointer, region, call, not self._is_batch)
            overwrites.append(
                access.note_write(launch, self.actor, c.pointer, region, call, atomic, bias, line)
            )
            if self.clocks is not None:
                self.clocks.append(self.actor.publish())
        return list(filter(None, overwrites))

    def _submit(self, c: Matrix, job: Job, span: Region, call: str, in_order: bool) -> None:
        launch, products = self._launch, ceil_div(job.end_step, self.step_count)
        in_place = any(span.first_shared(region) is not None for region in self.regions)
        self.is_in_place |= in_place
        if in_place and products * self.step_count > 1:
            launch.warn_once(
                "in-place",
                f"{call} writes to memory that this product also reads. Whether later tiles see "
                "the old or the new values depends on a chip's L1. Give C a buffer of its own.",
            )
        owners = [c.pointer.buffer, *(read.pointer.buffer for read in self.reads)]
        launch.queue.submit(job, self.regions, span, owners, in_order or in_place)
        # A small launch gains nothing from waiting, and in a debugger C then fills tile by tile.
        if not is_worth_threads(self.product, products * launch.core_count):
            launch.queue.drain()
