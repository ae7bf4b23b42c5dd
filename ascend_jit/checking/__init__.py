"""The checks, which read operations and report. A launch is given them as `CHECKS`."""

from ascend_jit.base.arrays import Array
from ascend_jit.base.regions import Region
from ascend_jit.checking import bounds, junk, leftovers, pipes, races
from ascend_jit.checking.outputs import Outputs
from ascend_jit.checking.overflow import watching_overflow
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import READ
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.log import Checks
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.operations import Kind, Operation


class _AllChecks:
    judge_race = staticmethod(races.judge_race)
    judge_order = staticmethod(pipes.judge_order)
    report_junk = staticmethod(junk.report_junk)
    tolerated_states = staticmethod(junk.tolerated_states)
    watching = staticmethod(watching_overflow)

    def inspect(
        self, core: Core, operation: Operation, operand: int, pointer: Pointer
    ) -> Array | None:
        call, buffer, states = operation.call, pointer.buffer, None
        if buffer.is_freed:
            bounds.report_freed(core, buffer, call)
        if operand in operation.alignments:
            bounds.require_aligned(pointer, call, operation.alignments[operand])
        for span in operation.spans:
            if span.operand != operand:
                continue
            region = span.region.moved(pointer.address)
            if span.mode != READ:
                bounds.require_writable(buffer, call)
            end = pointer.address + span.reach if span.reach else region.end
            reach = Region.contiguous(region.start, end - region.start)
            bounds.check_bounds(core, pointer, reach, call, span.explain)
            if span.mode != READ and core.tile_inputs and operation.kind <= Kind.VECTOR:
                races.require_no_open_tile(core, region, call)
            if buffer.is_workspace:
                states = junk.check_workspace(core, operation, span, region, buffer)
        return states

    def check_at_end(self, launch: Launch) -> None:
        launch.parts[junk.Doubts].check()
        launch.parts[Outputs].check()
        leftovers.check_flags_are_paired(launch)


CHECKS: Checks = _AllChecks()
