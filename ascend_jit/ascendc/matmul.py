"""The `Matmul` object, and the two ways to run one product: tile by tile, or all at once."""

from typing import Any

from ascend_jit.ascendc import access, local_results, pairing
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.batch import MatmulBatches
from ascend_jit.ascendc.inputs import start_walk
from ascend_jit.ascendc.pointer import Pointer, private_pointer
from ascend_jit.ascendc.setters import atomic_mode
from ascend_jit.ascendc.tensor import (
    L0C,
    L1,
    UB,
    GlobalTensor,
    LocalTensor,
    Tensor,
    pointer_of,
    space_of,
)
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import accumulator_of
from ascend_jit.base.enums import TPosition
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.missing import partly_emulated, respelled, with_checked_calls
from ascend_jit.host import ScheduleType
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.config import IterateMode, MatmulPolicy
from ascend_jit.schedule.walk import ORDER_M


@with_checked_calls
class Matmul(MatmulBatches):
    """`Matmul<A, B, C, BIAS, CFG, CALLBACKS, POLICY>`: one core's share of C = A x B + bias.

    It never offsets by core; the kernel passes tensors that start at its share.
    """

    def Iterate(
        self,
        enPartialSum: bool = False,
        localCmatrix: LocalTensor | None = None,
        *,
        sync: bool = True,
    ) -> bool:
        """Compute the next tile into L0C, or add it there. Returns False when none is left.

        With `sync=False`, the first call starts every tile, and the later ones only count them.
        """
        self._ready("Iterate")
        self._require_tile_by_tile()
        if not sync:
            return self._iterate_asynchronously(enPartialSum, localCmatrix)
        co1 = self._co1(localCmatrix)
        self._take_cube("Iterate")
        walk = self._current_walk("Iterate")
        if walk.next_step == walk.step_count:
            self._holder = None
            return False
        earlier, first = self._holder, walk.next_step
        if enPartialSum and self._taken:
            earlier = self._taken_walk(*self._taken)
        self._take_l0c("Iterate")
        if enPartialSum:
            self._add_onto(co1 or earlier, walk)
        walk.next_step += self._tiles_per_iterate(walk)
        walk.note_reads("Iterate")
        if co1 is not None:
            self._expect_copies()
            walk.write_sums(co1, first)
        else:
            self._holder, self._held_steps = walk, range(first, walk.next_step)
            current_core().tile_inputs = walk.regions
        return True

    def GetTensorC(self, gm: Tensor | None = None, *arguments: Any, **keywords: Any) -> Any:
        """`(dst, enAtomic=0, enSequentialWrite=False, *, sync=True)` takes the current tile.

        It goes to its place in C or, if sequential, packed to `dst[0]`. `(gm, ub, ...)` then fills
        `ub` from the start of `gm`. After an asynchronous Iterate it takes the next tile, into UB;
        with no tensor, it returns the tile's slot in the workspace.
        """
        if gm is None and keywords:
            keywords = respelled(keywords, ["gm"])
            gm = keywords.pop("gm", None)
        ub = None
        if arguments and isinstance(arguments[0], LocalTensor):
            ub, arguments = arguments[0], arguments[1:]
        elif gm is not None and not isinstance(gm, Tensor) and keywords.get("sync") is False:
            gm, arguments = None, (gm, *arguments)
        return self._get_tensor_c(gm, ub, *arguments, **keywords)

    def IterateAll(
        self,
        gm: Tensor,
        enAtomic: int = 0,
        enSequentialWrite: bool = False,
        waitIterateAll: bool = False,
        fakeMsg: bool = False,
        *,
        sync: bool = True,
    ) -> None:
        """Compute and write every tile that is left. `enAtomic`: 1 add, 2 max, 3 min."""
        call, core = "IterateAll", current_core()
        self._ready(call)
        atomic = atomic_mode(enAtomic)
        target = self._destination(gm, atomic, call)
        self._require_all_at_once(target, sync, waitIterateAll, fakeMsg)
        is_paired = pairing.is_paired(self)
        self._take_cube(call, sync and not is_paired)
        done = {}
        if pairing.join_request(self, fakeMsg) if is_paired else not fakeMsg:
            walk = self._current_walk(call)
            is_relayed = is_paired and not pairing.runs_own_requests(self)
            walk.actor = core if sync or is_relayed else core.start_background()
            is_packed = enSequentialWrite and target.buffer.is_global and not self._is_direct
            self._run_to_end(walk, target, atomic, is_packed)
            done = {} if sync else walk.actor.publish()
        if is_paired:
            pairing.announce_result(self, is_awaited=sync or waitIterateAll)
            if sync:
                pairing.await_result(self)
        if waitIterateAll:
            self._awaited.append(done)
        if not self._launch.cube_only:
            self.End()

    # Tile by tile

    def _require_tile_by_tile(self) -> None:
        self._require_iterate_mode("Iterate", IterateMode.ITERATE_MODE_NORMAL)
        config, is_mix, cause = self._config, not self._launch.cube_only, None
        if self._policy is MatmulPolicy.NBuffer33:
            cause = "The policy NBuffer33"
        elif config.scheduleType is ScheduleType.OUTER_PRODUCT and config.is_mdl:
            cause = "OUTER_PRODUCT under MDL"
        elif is_mix and config.enableMixDualMaster:
            cause = "enableMixDualMaster"
        elif is_mix and self._a_type.ibShare and self._b_type.ibShare:
            cause = "IBShare on both A and B"
        if cause:
            raise KernelError("bad-config", f"{cause} has no Iterate. Use IterateAll.")

    def _co1(self, tensor: LocalTensor | None) -> Pointer | None:
        if (tensor is None) == (self._c_type.position is TPosition.CO1):
            raise KernelError(
                "bad-config",
                "Iterate(enPartialSum, co1) goes with a C whose MatmulType is in CO1, and this one "
                f"is in {self._c_type.position.name}. Use both, or neither.",
            )
        if tensor is None:
            return None
        if not self._launch.cube_only:
            raise KernelError(
                "wrong-mode",
                "In MIX, Iterate(enPartialSum, co1) returns false at once. Use cube_only=True.",
            )
        return pointer_of(tensor, self._c_type.dtype, "Iterate", (L0C,))

    def _iterate_asynchronously(self, is_partial_sum: bool, co1: LocalTensor | None) -> bool:
        self._require_vector_core("Iterate(sync=False)")
        if is_partial_sum or co1 is not None or self._callbacks.DataCopyOut:
            raise unsupported("Iterate(sync=False) with enPartialSum, CO1 or DataCopyOut")
        self._take_cube("Iterate", sync=False)
        walk = self._current_walk("Iterate")
        has_tile = walk.next_step == 0 or self._iterates_left > 0
        if walk.next_step == 0:
            self._take_l0c("Iterate")
            self._start_all_tiles(walk)
        elif has_tile:
            self._iterates_left -= 1
        self.End()
        return has_tile

    def _tiles_per_iterate(self, walk: Walk) -> int:
        """OUTER_PRODUCT takes two neighbours that share a block of one operand."""
        step = walk.next_step
        if (
            self._config.scheduleType is not ScheduleType.OUTER_PRODUCT
            or step + 1 == walk.step_count
        ):
            return 1
        p, axis = walk.product, int(walk.product.order == ORDER_M)
        here, there = walk.tile(step), walk.tile(step + 1)
        span = p.group * (p.base_m, p.base_n)[axis]
        is_pair = here[1 - axis] == there[1 - axis] and here[axis] // span == there[axis] // span
        return 1 + is_pair

    def _taken_walk(self, walk: Walk, serial: int) -> Walk:
        """L0C keeps a taken tile's sums. Here they are computed again, from the same inputs."""
        for pointer, region in walk.reads:
            if space_of(pointer) == L1 or self._launch.ledger.writes_to(region, serial):
                raise unsupported(
                    "enPartialSum onto a taken tile whose inputs are in L1 or have changed",
                    "Call GetTensorC only after the last Iterate.",
                )
        return walk

    def _add_onto(self, earlier: Walk | Pointer | None, walk: Walk) -> None:
        tile = walk.product.base_m, walk.product.base_n
        if earlier is None:
            raise KernelError(
                "call-order",
                "enPartialSum has no sums in L0C to add onto, so a chip would start from junk. "
                "Begin with a plain Iterate, and call End only after the last one.",
            )
        for shape in ((w.product.m, w.product.n) for w in (earlier, walk) if isinstance(w, Walk)):
            if shape != tile:
                raise KernelError(
                    "call-order",
                    f"enPartialSum needs a share of exactly one base block, {tile}, not {shape}. "
                    "Pin the tiling's baseM and baseN to the share.",
                )
        if isinstance(earlier, Walk):
            walk.continue_from(earlier, accumulator_of(self._a_type.dtype))
        else:
            read = Read(earlier, Region.contiguous(earlier.address, 4 * tile[0] * tile[1]))
            sums = access.load(*read, "enPartialSum").values.copy()
            access.note_cube_read(self._launch, current_core(), read, "enPartialSum")
            walk.start_from(private_pointer("L0C", sums, earlier.dtype))
        self._operands.bias = None  # until the next SetBias

    @partly_emulated
    def _get_tensor_c(
        self,
        tensor: Tensor | None,
        ub: LocalTensor | None,
        enAtomic: int = 0,
        enSequentialWrite: bool = False,
        *,
        sync: bool = True,
    ) -> GlobalTensor | None:
        call, atomic = "GetTensorC", atomic_mode(enAtomic)
        self._ready(call)
        self._is_compiled_in(call, "enableGetTensorC")
        if not sync:
            self._require_vector_core("GetTensorC(sync=False)")
            if tensor is None:
                return self._next_tile_in_workspace(call)
            pointer_of(tensor, self._c_type.dtype, "GetTensorC(sync=False)", (UB,))
            self._copy_next_tile(self._destination(tensor, atomic, call), call)
            return None
        walk = self._holder
        if walk is None:
            raise KernelError(
                "call-order",
                "GetTensorC has no tile to write, and a chip would wait for ever. Call it once "
                "after each Iterate that returns True, before End, and with the same `sync`.",
            )
        _require_unchanged(walk)
        target = self._destination(tensor, atomic, call)
        if enSequentialWrite and len(self._held_steps) > 1:
            raise unsupported("A sequential write of OUTER_PRODUCT's two tiles")
        self._holder, current_core().tile_inputs = None, []
        self._taken = walk, self._launch.ledger.serial
        self._deliver(walk, self._held_steps, target, atomic, enSequentialWrite, call)
        if ub is not None:
            pointer_of(tensor, self._c_type.dtype, "GetTensorC(gm, ub)")
            self._require_vector_core("GetTensorC(gm, ub)")
            local_results.copy_start_in(pointer_of(ub, target.dtype, call, (UB,)), target, call)
        return None

    # All at once

    def _require_all_at_once(
        self, target: Pointer, sync: bool, is_awaited: bool, is_fake: bool
    ) -> None:
        self._require_iterate_mode("IterateAll", IterateMode.ITERATE_MODE_ALL)
        fault = None
        if not sync or is_awaited:
            self._require_vector_core("An asynchronous IterateAll")
            if sync or not target.buffer.is_global:
                fault = "waitIterateAll needs sync=False, and sync=False needs a result in GM."
        if self._config.isPartialOutput or space_of(target) == L0C:
            fault = "isPartialOutput and a C in CO1 have no IterateAll. Use Iterate."
        if is_fake and not (self._a_type.ibShare or self._b_type.ibShare):
            fault = "fakeMsg only keeps IBShare's cores in step. Drop it, or set ibShare."
        if self._a_type.ibShare and self._b_type.ibShare and not target.buffer.is_global:
            fault = "IBShare on both A and B needs a result in GM."
        if fault:
            raise KernelError("bad-config", fault)
        if space_of(target) == UB:
            self._launch.warn_once(
                "unconfirmed-on-a2",
                "The vendor documents IterateAll into UB, but its code for the A2 asserts a "
                "position in L1. Iterate and GetTensorC are the safe way.",
            )

    def _run_to_end(self, walk: Walk, target: Pointer, atomic: int, is_packed: bool) -> None:
        steps = range(walk.next_step, walk.step_count)
        if not steps:
            raise KernelError(
                "call-order",
                "IterateAll has no tile left, so a chip would compute nothing. Call SetTensorA or "
                "SetTensorB again to restart the walk.",
            )
        self._take_l0c("IterateAll")
        walk.next_step = steps.stop
        if is_packed:
            target = target.advanced(steps.start * walk.product.base_m * walk.product.base_n)
        self._deliver(walk, steps, target, atomic, is_packed, "IterateAll")

    # The walk

    def _current_walk(self, call: str) -> Walk:
        """The walk under way, or a new one if the settings restarted it."""
        walk = self._walk
        if walk is None:
            self._walk = walk = start_walk(self, call)
            self._slots = None
        elif walk.next_step == walk.step_count:
            return walk
        _require_unchanged(walk)
        self._require_fresh_inputs(walk, call)
        return walk

    def _require_fresh_inputs(self, walk: Walk, call: str) -> None:
        ledger = self._launch.ledger
        for name, (pointer, region) in zip("AB", walk.reads, strict=False):
            fetched = self._in_l1.get(name)
            if fetched and not walk.is_in_place and (writes := ledger.writes_to(*fetched)):
                fail(
                    "stale-input",
                    f"{call} uses an {name} that {writes[0].describe()} changed after it was "
                    f"fetched, and L1 may still hold the old values. Call SetTensor{name} again.",
                )
            if pointer.buffer.is_global:
                self._in_l1[name] = region, ledger.serial


def _require_unchanged(walk: Walk) -> None:
    if walk.changed_by:
        raise KernelError(
            "call-order",
            f"{walk.changed_by} came in the middle of a walk over the tiles. Call it before "
            "SetTensorA and SetTensorB, which restart the walk.",
        )
