"""Calls that return before the cube has finished, and the waits that go with them."""

from collections import deque
from typing import NamedTuple

from ascend_jit.ascendc import local_results, pairing
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.results import MatmulResults
from ascend_jit.ascendc.tensor import SPACES, UB, GlobalTensor, LocalTensor, pointer_of
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.errors import KernelError
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import AWAITED, WRITTEN, OnChipBuffer
from ascend_jit.machine.ordering import Clock
from ascend_jit.machine.regions import Region


class _Slot(NamedTuple):
    """A tile that waits in the workspace."""

    pointer: Pointer
    region: Region | None  # None if the policy skipped it
    done: Clock


class MatmulAsynchronous(MatmulResults):
    def _reset(self) -> None:
        super()._reset()
        self._slots: deque[_Slot] | None = None  # of the latest asynchronous Iterate
        self._slot_count = self._iterates_left = 0
        self._awaited: deque[Clock] = deque()  # calls made with waitIterateAll or waitIterateBatch
        self._copies: list[tuple[OnChipBuffer, Region]] = []  # that AsyncGetTensorC started

    def WaitIterateAll(self) -> None:
        """Join an IterateAll made with `sync=False` and `waitIterateAll=True`."""
        self._wait("WaitIterateAll", "waitIterateAll")
        if pairing.is_paired(self):
            pairing.await_result(self)

    def AsyncGetTensorC(self, c: LocalTensor) -> None:
        """Start to copy the next tile of an asynchronous Iterate into UB."""
        call = "AsyncGetTensorC"
        self._ready(call)
        ub = pointer_of(c, self._c_type.dtype, call, (UB,))
        self._copy_next_tile(ub, call)
        buffer, region = ub.buffer, local_results.extent_of(ub, call)
        assert isinstance(buffer, OnChipBuffer)
        states = buffer.states_of(region)
        states[states == WRITTEN] = AWAITED
        self._copies.append((buffer, region))

    def WaitGetTensorC(self) -> None:
        """Let vector code read what AsyncGetTensorC has copied."""
        self._ready("WaitGetTensorC")
        self._require_vector_core("WaitGetTensorC")
        while self._copies:
            buffer, region = self._copies.pop()
            states = buffer.states_of(region)
            states[states == AWAITED] = WRITTEN

    def _wait(self, call: str, flag: str) -> None:
        self._ready(call)
        self._require_vector_core(call)
        if not self._awaited:
            raise KernelError(
                "call-order",
                f"{call} has nothing to wait for, which hangs a chip. It follows one call made "
                f"with sync=False and {flag}=True.",
            )
        current_core().learn(self._awaited.popleft())

    def _start_all_tiles(self, walk: Walk) -> None:
        """Send every tile to its slot in the workspace."""
        call, p, workspace = "Iterate(sync=False)", walk.product, self._workspace
        if SPACES[self._c_type.position] != UB:
            raise KernelError(
                "bad-config",
                f"{call} needs C's MatmulType in VECIN, not {self._c_type.position.name}. For a "
                "result in GM, use IterateAll with sync=False.",
            )
        slot = p.base_m * p.base_n
        needed = walk.step_count * slot * self._c_type.dtype.size
        size = f"{walk.step_count} tiles of {p.base_m} x {p.base_n} need {needed} bytes per core"
        if workspace is None:
            raise KernelError(
                "no-workspace", f"{call} has nowhere to put its tiles: {size}. Call SetWorkspace."
            )
        if not workspace.buffer.holds(Region.contiguous(workspace.address, needed)):
            left = workspace.buffer.end - workspace.address
            raise KernelError(
                "short-workspace",
                f"For {call}, {size}, and from SetWorkspace's offset `{workspace.buffer.name}` "
                f"has {max(left, 0)}. Allocate that much for each vector core, after the system's.",
            )
        self._expect_copies()
        c = local_results.as_plain(self._result(workspace))
        walk.actor = current_core().start_background()
        walk.clocks = []
        regions, clocks = walk.write_slots(c, range(walk.step_count), 0, call), iter(walk.clocks)
        self._slots = deque(
            _Slot(workspace.advanced(step * slot), region, next(clocks) if region else {})
            for step, region in enumerate(regions)
        )
        walk.next_step = self._slot_count = walk.step_count
        self._iterates_left = walk.step_count - 1

    def _next_slot(self, call: str) -> _Slot:
        if not self._slots:
            cause = "no Iterate(sync=False) has started any"
            if self._slots is not None:
                cause = f"all {self._slot_count} have been taken"
            raise KernelError(
                "call-order",
                f"{call} waits for an asynchronous tile, and {cause}. A chip would hang or return "
                "stale data. Call it once for each tile of the share.",
            )
        slot = self._slots.popleft()
        current_core().learn(slot.done)
        return slot

    def _next_tile_in_workspace(self, call: str) -> GlobalTensor:
        return GlobalTensor._at(self._next_slot(call).pointer)

    def _copy_next_tile(self, ub: Pointer, call: str) -> None:
        slot = self._next_slot(call)
        local_results.copy_tile_in(ub, slot.pointer, slot.region, call)
