"""One pass of a Matmul over its share: a plan with addresses, which sends tiles to the cube."""

import functools
from typing import TYPE_CHECKING

from ascend_jit.base.dtypes import accumulator_of
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.layouts import Axis, Matrix, Share
from ascend_jit.base.regions import Region
from ascend_jit.checking.junk import check_share_of_sum
from ascend_jit.engine.job import ATOMIC_ADD
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.operations import Operation
from ascend_jit.machine.ordering import Actor, Clock
from ascend_jit.matmul_api import plan as plans
from ascend_jit.matmul_api import shares
from ascend_jit.matmul_api.plan import SharePlan

if TYPE_CHECKING:
    from ascend_jit.matmul_api.profiling import Timer

Inputs = tuple[Pointer, Pointer, Pointer, Pointer]  # A, B, the bias and the scales, or NOWHERE


class Walk:
    next_step = 0
    changed_by = ""  # a setter that came after the start, too late to be followed
    is_in_place = False
    sums: Pointer | None = None  # what its one tile starts from, in place of the bias
    clocks: list[Clock] | None = None  # if set, it gets the moment that each tile is done
    timer: "Timer | None" = None  # while a profile is open
    _fetched_at: tuple[Actor, int] | None = None

    def __init__(self, core: Core, plan: SharePlan, inputs: Inputs) -> None:
        self.core, self.plan, self.inputs = core, plan, inputs
        self.actor: Actor = core

    @functools.cached_property
    def regions(self) -> list[Region]:
        """The bytes that it reads: A's, B's and then any others."""
        return [
            span.region.moved(self.inputs[span.operand - 1].address) for span in self.plan.reads
        ]

    def fetch(self, call: str) -> None:
        """Read the inputs for a tile that is not yet written."""
        if self._fetched_at != (self.actor, self.actor.time):
            self._fetched_at = self.actor, self.actor.time
            self.core.issue(
                plans.fetching(self.plan, call), NOWHERE, *self.inputs, actor=self.actor
            )

    def write(self, target: Pointer, c: Share, steps: range, atomic: int, call: str) -> None:
        """Compute a run of tiles, each to its place in C."""
        shares.check_places(self.core, (target, c))
        plan, inputs = self._with_sums() if self.sums else (self.plan, self.inputs)
        if plan.triangle is None and steps == range(plan.step_count):
            self.issue(plans.in_place(plan, call, c, atomic), target, inputs, 0, target.address)
            return
        for step in steps:
            if not plan.skips(step):
                top, left, height, width = plan.tile(step)
                operation = plans.in_place(plan, call, c, atomic, (height, width))
                corner = target.moved(c.layout.offset(top, left))
                self.issue(operation, corner, inputs, step, target.address)

    def write_slots(
        self, target: Pointer, c: Matrix, steps: range, atomic: int, call: str, scales: bool = True
    ) -> list[Region | None]:
        """Compute tiles, each packed in a slot of a base block's size. The first is at `target`.

        Returns the bytes that each one fills of its slot, or None where the policy skips it.
        """
        plan, inputs = self._with_sums()
        if not scales:
            plan, inputs = plans.unscaled(plan), (*inputs[:3], NOWHERE)
        tiles, slot = plans.packed_tiles(plan, c, steps), plan.product.base_m * plan.product.base_n
        for warning in {warning for tile in tiles for warning in tile.warnings}:
            self.core.launch.warn_once(*warning)
        if plan.triangle is None and plan.k_parts == 1:
            self._write_run(plan, inputs, target, c, steps, atomic, call)
            return [tile.region for tile in tiles]
        for index, step in enumerate(steps):
            if not plan.skips(step):
                part, (a, b, bias, quant) = plan, inputs
                if plan.k_parts > 1:
                    part, shifts = plans.part_of_k(plan, step % plan.k_parts)
                    a, b = a.moved(shifts[0]), b.moved(shifts[1])
                start, one = target.advanced(index * slot), range(step, step + 1)
                self._write_run(part, (a, b, bias, quant), start, c, one, atomic, call)
        return [
            None if plan.skips(s) else tile.region for s, tile in zip(steps, tiles, strict=True)
        ]

    def write_sums(self, l0c: Pointer, step: int) -> None:
        """Compute one tile as L0C holds it: in fractals, neither cast nor scaled."""
        _, _, height, width = self.plan.tile(step)
        axes = Axis("M", height, height), Axis("N", width, width)
        sums = Matrix("L0C", l0c.dtype, l0c.buffer.space, CubeFormat.NZ, *axes)
        self.write_slots(l0c, sums, range(step, step + 1), 0, "Iterate", scales=False)

    def continue_from(self, earlier: "Walk") -> None:
        """Start this walk's one tile from the sums of `earlier`'s, as if L0C had kept them."""
        product, dtype = self.plan.product, accumulator_of(self.plan.a.matrix.dtype)
        sums = self.core.scratch("L0C", product.m * product.n, dtype)
        earlier.write_sums(sums, 0)
        self.sums = sums

    def issue(
        self,
        operation: Operation,
        target: Pointer,
        inputs: Inputs,
        step: int,
        origin: int,
        in_order: bool = False,
    ) -> None:
        """`origin` is where the engine counts C from. Tiles that go `in_order` get one thread."""
        core, c = self.core, target.buffer
        if self.plan.is_part_of_sum and operation.spans[-1].mode == WRITE + ATOMIC_ADD:
            bias = inputs[2].address if operation.adds_bias else 0
            for region in _writes(operation, target):
                check_share_of_sum(core, target, region, operation.call, bias, operation.adds_bias)
        in_place = False
        for pointer in self.inputs:
            if pointer.buffer.start < c.end and c.start < pointer.buffer.end:
                in_place = self._overwrites_inputs(operation, target)
                break
        core.issue(operation, target, *inputs, step, origin, self.actor, in_order or in_place)
        self.is_in_place |= in_place
        if in_place and operation.job and max(self.plan.step_count, operation.job.end_step) > 1:
            core.launch.warn_once(
                "in-place",
                f"{operation.call} writes to memory that this product also reads. Whether later "
                "tiles see the old or the new values depends on a chip's L1. Give C a buffer of "
                "its own.",
            )

    def _with_sums(self) -> tuple[SharePlan, Inputs]:
        if self.sums is None:
            return self.plan, self.inputs
        a, b, _, quant = self.inputs
        return plans.onto_sums(self.plan, self.sums.buffer.space), (a, b, self.sums, quant)

    def _write_run(
        self,
        plan: SharePlan,
        inputs: Inputs,
        target: Pointer,
        c: Matrix,
        steps: range,
        atomic: int,
        call: str,
    ) -> None:
        operation = plans.in_slots(plan, call, c, atomic, steps, self.clocks is not None)
        tile = steps.start // plan.k_parts
        origin = target.address - tile * plan.product.base_m * plan.product.base_n * c.dtype.size
        self.issue(operation, target, inputs, tile, origin)
        if self.clocks is not None:
            for step in steps:
                if self.timer:
                    self.timer.store(self.actor, step + 1, call, target)
                self.clocks.append(self.actor.publish())

    def _overwrites_inputs(self, operation: Operation, target: Pointer) -> bool:
        writes = _writes(operation, target)
        span = writes[0] if len(writes) == 1 else Region.spanning(writes[0], writes[-1])
        return any(span.first_shared(read) is not None for read in self.regions)


def _writes(operation: Operation, target: Pointer) -> list[Region]:
    return [span.region.moved(target.address) for span in operation.spans if span.mode >= WRITE]
