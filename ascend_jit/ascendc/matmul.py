"""`Matmul`, with its calls for one product. The parts in `matmul_api` do every call's work."""

from typing import Any, cast

from ascend_jit.ascendc.matmul_batches import BatchCalls
from ascend_jit.ascendc.matmul_setters import SetterCalls
from ascend_jit.ascendc.matmul_targets import (
    atomic_in_force,
    destination,
    in_co1,
    take_parked_tile,
)
from ascend_jit.ascendc.pipe import TPipe
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, Tensor, pointer_in
from ascend_jit.base.calls import (
    UInt8,
    UInt32,
    declared,
    forms_of,
    with_declared_calls,
    with_forms,
)
from ascend_jit.base.enums import GM, UB, TPosition
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.machine.cores import Core, CubeUser, current_core
from ascend_jit.matmul_api import asynchronous, iterating, pairing, ub_results
from ascend_jit.matmul_api.instance import compiled_out

_PADDING = frozenset(["doPad", "height", "width", "srcGap", "dstGap"])


@with_declared_calls
class Matmul(BatchCalls, SetterCalls):
    """`Matmul<A, B, C, BIAS, CFG, CALLBACKS, POLICY>`: one core's share of C = A x B + bias.

    It never offsets by core; the kernel passes tensors that start at its share. On a cube core
    the setters act at once. On a vector core they fill a message for the cube.
    """

    def Iterate(
        self,
        enPartialSum: bool = False,
        localCmatrix: LocalTensor | None = None,
        *,
        sync: bool = True,
    ) -> bool:
        """Compute the next tile into L0C, or add it there. Returns False when none is left.

        Where C's type is in CO1, `localCmatrix` gets the sums. With `sync=False`, the first call
        starts every tile, and the later ones only count them.
        """
        mm, co1 = self.ready("Iterate"), None
        if mm.spec.lacks_iterate:
            raise KernelError("bad-config", mm.spec.lacks_iterate)
        if not sync and mm.spec.cube_only:
            mm.ignore_sync("Iterate")
        elif not sync:
            if enPartialSum or localCmatrix is not None or mm.callbacks.DataCopyOut:
                raise unsupported("Iterate(sync=False) with enPartialSum, CO1 or DataCopyOut")
            return asynchronous.iterate(mm)
        if localCmatrix is not None or mm.spec.c.position is TPosition.CO1:
            co1 = in_co1(mm, localCmatrix)
        return iterating.iterate(mm, enPartialSum, co1)

    def _to_one(
        self,
        gm: GlobalTensor | None = None,
        enAtomic: UInt8 = 0,
        enSequentialWrite: bool = False,
        *,
        sync: bool = True,
    ) -> GlobalTensor | None:
        mm, call = self.ready("GetTensorC"), "GetTensorC"
        if not mm.spec.config.enableGetTensorC:
            compiled_out(mm.core, call, "enableGetTensorC")
        if gm is None or mm.cursor.tiles is not None:
            return take_parked_tile(mm, gm, enAtomic, sync)
        if not sync and mm.spec.cube_only:
            mm.ignore_sync(call)
            sync = True
        walk, target = iterating.held_walk(mm), destination(mm, gm, enAtomic, call)
        atomic = atomic_in_force(mm, target, enAtomic, call) if mm.core.atomic else int(enAtomic)
        iterating.take_tile(mm, walk, target, atomic, enSequentialWrite, sync)
        return None

    def _to_ub(
        self,
        c: LocalTensor,
        enAtomic: UInt8 = 0,
        enSequentialWrite: bool = False,
        height: UInt32 = 0,
        width: UInt32 = 0,
        srcGap: UInt32 = 0,
        dstGap: UInt32 = 0,
        *,
        sync: bool = True,
        doPad: bool = False,
    ) -> None:
        if doPad:
            raise unsupported("GetTensorC's doPad", "Make C ND_ALIGN, which pads its rows.")
        self._to_one(cast(Any, c), enAtomic, enSequentialWrite, sync=sync)

    def _to_both(
        self,
        gm: GlobalTensor,
        co2Local: LocalTensor,
        enAtomic: UInt8 = 0,
        enSequentialWrite: bool = False,
        *,
        sync: bool = True,
    ) -> None:
        self._to_one(gm, enAtomic, enSequentialWrite, sync=sync)
        mm, call = self.ready("GetTensorC"), "GetTensorC(gm, ub)"
        source = pointer_in(gm, (GM,), call, mm.spec.c.dtype)
        mm.require_vector_core(call)
        ub_results.copy_start_in(mm.core, pointer_in(co2Local, (UB,), call, source.dtype), source)

    @with_forms(_to_one, _to_ub, _to_both)
    def GetTensorC(self, *arguments: Any, **keywords: Any) -> Any:
        """Take the current tile: to its place in C or, if sequential, packed at the tensor's start.

        `enAtomic` is as in IterateAll. `(gm, co2Local, ...)` then fills the second tensor from the
        start of the first. In MIX, a write to GM with `sync=False` is done only by the end of the
        core's next synchronous request. After an asynchronous Iterate it takes the next tile, into
        UB; with no tensor, it returns the tile's slot in the workspace. `doPad`, which the vendor
        is retiring, must stay off, and the four sizes then have no effect.
        """
        if arguments[1:] and isinstance(arguments[1], LocalTensor):
            return _GET_INTO_BOTH(self, *arguments, **keywords)
        if arguments[3:] or (keywords and not _PADDING.isdisjoint(keywords)):
            return _GET_INTO_UB(self, *arguments, **keywords)
        is_asynchronous = "sync" in keywords and not keywords["sync"]
        if is_asynchronous and arguments and not isinstance(arguments[0], Tensor | None):
            arguments = None, *arguments
        return _GET_INTO_ONE(self, *arguments, **keywords)

    def IterateAll(
        self,
        gm: GlobalTensor | LocalTensor,
        enAtomic: UInt8 = 0,
        enSequentialWrite: bool = False,
        waitIterateAll: bool = False,
        fakeMsg: bool = False,
        *,
        sync: bool = True,
    ) -> None:
        """Compute and write every tile that is left. `enAtomic`: 1 add, 2 max, 3 min.

        In MIX, `enSequentialWrite` packs each tile in a slot of a base block's size, and with
        `sync=False`, `waitIterateAll` allows a WaitIterateAll. `fakeMsg` only keeps IBShare's
        cores in step.
        """
        mm = self.ready("IterateAll")
        target = destination(mm, gm, enAtomic, "IterateAll")
        atomic = (
            atomic_in_force(mm, target, enAtomic, "IterateAll") if mm.core.atomic else int(enAtomic)
        )
        iterating.iterate_all(mm, target, atomic, enSequentialWrite, waitIterateAll, fakeMsg, sync)

    def WaitIterateAll(self) -> None:
        """Join an IterateAll made with `sync=False` and `waitIterateAll=True`."""
        mm = self.ready("WaitIterateAll")
        asynchronous.wait(mm, "WaitIterateAll", "waitIterateAll")
        if mm.spec.is_paired:
            pairing.await_result(mm)

    def AsyncGetTensorC(self, c: LocalTensor) -> None:
        """Start to copy the next tile of an asynchronous Iterate into UB."""
        mm, call = self.ready("AsyncGetTensorC"), "AsyncGetTensorC"
        asynchronous.start_copy(mm, pointer_in(c, (UB,), call, mm.spec.c.dtype), call)

    def WaitGetTensorC(self) -> None:
        """Let vector code read what AsyncGetTensorC has copied."""
        mm = self.ready("WaitGetTensorC")
        mm.require_vector_core("WaitGetTensorC")
        mm.forbid_under_dual_master("WaitGetTensorC")
        asynchronous.finish_copies(mm, "WaitGetTensorC")


@with_declared_calls
class MatmulImpl(Matmul):
    """The cube core's own object: `Matmul` as it is in CUBE_ONLY, in any kernel type.

    It needs no `REGIST_MATMUL_OBJ` and no workspace: call `SetSubBlockIdx(0)` and
    `Init(tiling, pipe)`. A vector core may set it up too, but only a cube core can compute.
    """

    def SetSubBlockIdx(self, subBlockIdx: UInt8) -> None:
        """Pass 0. Nothing reads it on a vector core."""
        if current_core().is_cube:
            super().SetSubBlockIdx(subBlockIdx)

    def _attach_unregistered(self, core: Core, pipe: TPipe | None) -> None:
        if not core.launch.mode.cubes:
            raise KernelError(
                "wrong-mode", "MatmulImpl needs a cube core, and this kernel type has none."
            )
        self._core, self._user = core, CubeUser()
        self._mode = core.launch.mode._replace(cube_only=True)
        if not core.is_cube:
            core.launch.run_both_kinds()


_GET_INTO_ONE, _GET_INTO_UB, _GET_INTO_BOTH = (
    declared(form, "Matmul.GetTensorC") for form in forms_of(Matmul.GetTensorC)
)
