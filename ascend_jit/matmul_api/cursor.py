"""How far a Matmul has come: its walk, the tile that it holds, and what it has yet to wait for."""

from collections import deque
from typing import NamedTuple

from ascend_jit.base.regions import Region
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.ordering import Clock
from ascend_jit.matmul_api.ub_results import TilesAhead
from ascend_jit.matmul_api.walk import Walk


class Parked(NamedTuple):
    """A tile of an asynchronous Iterate, or a step of IterateNBatch, in the workspace."""

    number: int
    pointer: Pointer
    regions: list[Region]  # from there; none for a tile that the policy skips
    done: Clock


class Promise(NamedTuple):
    """A call made with waitIterateAll or waitIterateBatch."""

    call: str
    site: int
    done: Clock


class Cursor:
    walk: Walk | None = None
    holder: Walk | None = None  # the walk whose latest tile waits in L0C
    held_steps = range(0)
    taken: tuple[Walk, int] | None = None  # or was taken, and the log's serial then
    ahead: TilesAhead | None = None

    # The walks that brought A and B into L1, and the log's serial when they last did.
    fetched_a: tuple[Walk, int] | None = None
    fetched_b: tuple[Walk, int] | None = None

    # The asynchronous calls.
    tiles: deque[Parked] | None = None
    iterates_left = 0
    steps: deque[Parked] | None = None
    awaited: deque[Promise] | None = None
    arriving: tuple[tuple[Pointer, int], ...] = ()  # what AsyncGetTensorC fills, and its size

    @property
    def is_at_end(self) -> bool:
        return self.walk is not None and self.walk.next_step == self.walk.plan.step_count

    def note_change(self, call: str) -> None:
        """Note a change that the walk under way, if any, cannot follow."""
        for walk in (self.walk, self.holder):
            if walk is not None:
                walk.changed_by = call
