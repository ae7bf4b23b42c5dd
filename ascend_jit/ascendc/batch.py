"""The `Matmul` object's batch calls. MIX and CUBE_ONLY spell them differently, as in C++."""

from collections import deque
from typing import Any, NamedTuple

from ascend_jit.ascendc import access, local_results
from ascend_jit.ascendc.asynchronous import MatmulAsynchronous
from ascend_jit.ascendc.batch_job import BatchCall, run_batch, summed_group
from ascend_jit.ascendc.inputs import required_inputs
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.setters import atomic_mode
from ascend_jit.ascendc.tensor import UB, GlobalTensor, LocalTensor, Tensor, pointer_of, space_of
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError, shorten, unsupported
from ascend_jit.base.integers import INT32_MAX, as_int
from ascend_jit.base.missing import binding_fault
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.ordering import Clock
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.batch_layout import start_of
from ascend_jit.matmul_api.batch_rules import INTERLEAVED
from ascend_jit.matmul_api.config import BatchMode, IterateMode
from ascend_jit.matmul_api.operand_types import LayoutMode

_MIX_FORM = "IterateBatch(gm, batchA, batchB, enSequentialWrite, ...)"
_CUBE_FORM = "SetBatchNum(batchA, batchB) and IterateBatch(gm, enPartialSum, enAtomic, ...)"


class _Step(NamedTuple):
    """One step of an asynchronous IterateNBatch, whose results wait in the workspace."""

    number: int
    pointer: Pointer
    regions: list[Region]
    done: Clock


class MatmulBatches(MatmulAsynchronous):
    def _reset(self) -> None:
        super()._reset()
        self._batches: tuple[int, int] | None = None
        self._steps: deque[_Step] = deque()

    def SetBatchNum(self, batchA: int, batchB: int) -> None:
        """In CUBE_ONLY, the matrices of A and of B in each IterateBatch."""
        self._require_mode("SetBatchNum", cube_only=True)
        self._batches = _batch_sizes(batchA, batchB)

    def IterateBatch(self, gm: Tensor, *arguments: Any, **keywords: Any) -> None:
        """Compute max(batchA, batchB) products.

        MIX: `(gm, batchA, batchB, enSequentialWrite, matrixStrideA=0, matrixStrideB=0,
        matrixStrideC=0, enPartialSum=False, enAtomic=0, *, sync=True, waitIterateBatch=False)`.
        CUBE_ONLY: `(gm, enPartialSum, enAtomic, enSequentialWrite, matrixStrideA=0,
        matrixStrideB=0, matrixStrideC=0)`, after `SetBatchNum`.
        """
        self._ready("IterateBatch")
        self._require_iterate_mode("IterateBatch", IterateMode.ITERATE_MODE_BATCH)
        form: Any = self._cube_batch if self._launch.cube_only else self._mix_batch
        try:
            form(gm, *arguments, **keywords)
        except TypeError:
            if fault := binding_fault(form, gm, *arguments, **keywords):
                raise self._wrong_form(fault) from None
            raise

    def IterateNBatch(
        self,
        batchLoop: int,
        batchA: int,
        batchB: int,
        enSequentialWrite: bool,
        matrixStrideA: int = 0,
        matrixStrideB: int = 0,
        matrixStrideC: int = 0,
        enPartialSum: bool = False,
        enAtomic: int = 0,
        *,
        sync: bool = True,
        waitIterateBatch: bool = False,
    ) -> None:
        """In MIX, `batchLoop` IterateBatch steps along the layouts, into the workspace."""
        name, layout = "IterateNBatch", self._a_type.layout
        self._require_mode(name, cube_only=False)
        self._require_iterate_mode(name, IterateMode.ITERATE_MODE_N_BATCH)
        if not self._config.isNBatch or layout <= LayoutMode.NONE or layout is LayoutMode.NORMAL:
            raise KernelError(
                "bad-config",
                f"{name} needs isNBatch=True and a five-axis layout; it has "
                f"{self._config.isNBatch} and {layout.name}. For NORMAL, use IterateBatch.",
            )
        if self._workspace is None:
            raise KernelError(
                "call-order", f"{name} has nowhere to write. Call SetWorkspace first."
            )
        steps = as_int(batchLoop, "batchLoop")
        if steps < 1:
            raise KernelError("bad-batch", f"batchLoop is {steps}; it must be at least 1.")
        batches, strides = _batch_sizes(batchA, batchB), (matrixStrideA, matrixStrideB)
        workspace = GlobalTensor._at(self._workspace)
        first = self._batch_call(
            name, workspace, batches, strides, enSequentialWrite, enPartialSum, enAtomic, sync
        )
        layouts = a_axes, b_axes, c_axes = self._ready(name).layouts
        self._steps.clear()
        for step in range(steps):
            results = max(max(batches) // max(summed_group(self, layouts), 1), 1)
            a = first.a.pointer.advanced(start_of(layout, a_axes, step * batches[0]))
            b = first.b.pointer.advanced(start_of(layout, b_axes, step * batches[1]))
            c = first.c.advanced(start_of(self._c_type.layout, c_axes, step * results))
            # A chip moves the bias on even when isBiasBatch is False.
            bias = first.bias and first.bias.advanced(step * results * c_axes.d)
            inputs = first.a._replace(pointer=a), first.b._replace(pointer=b)
            regions = run_batch(self, first._replace(a=inputs[0], b=inputs[1], bias=bias, c=c))
            if not (sync or waitIterateBatch):
                self._steps.append(_Step(step, c, regions, first.actor.publish()))
        self._finish(first, waitIterateBatch)

    def GetBatchTensorC(self, *arguments: Any, **keywords: Any) -> Any:
        """Take the next step of an asynchronous IterateNBatch.

        `(batchA, batchB, enSequentialWrite=False, *, sync)` returns the workspace from that step's
        window on. With a LocalTensor first, it copies the step's results there instead.
        """
        self._require_mode("GetBatchTensorC", cube_only=False)
        ub = keywords.pop("c", None)
        if arguments and isinstance(arguments[0], LocalTensor):
            ub, arguments = arguments[0], arguments[1:]
        if fault := binding_fault(self._take_step, ub, *arguments, **keywords):
            raise self._wrong_form(fault)
        return self._take_step(ub, *arguments, **keywords)

    GetBatchC = GetBatchTensorC

    def WaitIterateBatch(self) -> None:
        self._require_mode("WaitIterateBatch", cube_only=False)
        self._wait("WaitIterateBatch", "waitIterateBatch")

    def _take_step(
        self,
        ub: LocalTensor | None,
        batchA: int,
        batchB: int,
        enSequentialWrite: bool = False,
        *,
        sync: bool = True,
    ) -> GlobalTensor | None:
        call = "GetBatchTensorC"
        if sync or self._workspace is None or not self._steps:
            raise KernelError(
                "call-order",
                f"{call} has {len(self._steps)} steps to take, with sync={sync}. Call it with "
                "sync=False, once per step of an IterateNBatch made with sync=False and "
                "waitIterateBatch=False.",
            )
        window = max(_batch_sizes(batchA, batchB)) * self._shape[0] * self._shape[1]
        step = self._steps.popleft()
        current_core().learn(step.done)
        if ub is None:
            return GlobalTensor._at(self._workspace.advanced(step.number * window))
        target = pointer_of(ub, self._c_type.dtype, call, (UB,))
        local_results.copy_tile_in(target, step.pointer, None, call)
        for region in step.regions:  # rows keep their pitch
            data = access.load(step.pointer, region, call)
            access.store(target, region.moved(target.address - step.pointer.address), data, call)
        return None

    def _mix_batch(
        self,
        gm: Tensor,
        batchA: int,
        batchB: int,
        enSequentialWrite: bool,
        matrixStrideA: int = 0,
        matrixStrideB: int = 0,
        matrixStrideC: int = 0,  # reserved on the chip too
        enPartialSum: bool = False,
        enAtomic: int = 0,
        *,
        sync: bool = True,
        waitIterateBatch: bool = False,
    ) -> None:
        if batchA is False:
            raise self._wrong_form("batchA is False")
        batches, strides = _batch_sizes(batchA, batchB), (matrixStrideA, matrixStrideB)
        call = self._batch_call(
            "IterateBatch", gm, batches, strides, enSequentialWrite, enPartialSum, enAtomic, sync
        )
        if call.c.buffer.is_global:
            run_batch(self, call)
        else:
            scratch = local_results.scratch_for(call.c, call.name)
            run_batch(self, call._replace(c=scratch))
            local_results.copy_in(call.c, scratch, call.name, None)
        self._finish(call, waitIterateBatch)

    def _cube_batch(
        self,
        gm: Tensor,
        enPartialSum: bool,
        enAtomic: int,
        enSequentialWrite: bool,
        matrixStrideA: int = 0,
        matrixStrideB: int = 0,
        matrixStrideC: int = 0,
    ) -> None:
        if enPartialSum and not isinstance(enPartialSum, bool):
            raise self._wrong_form(
                f"it reads {enPartialSum} and {enAtomic} as enPartialSum and enAtomic"
            )
        batches, limit = self._batches, self._ready("IterateBatch").batch_num
        if batches is None:
            if self._config.batchMode > BatchMode.BATCH_LESS_THAN_L1:
                raise self._wrong_form("nothing gave the batch sizes")
            batches = max(limit, 1), max(limit, 1)
        strides = matrixStrideA, matrixStrideB
        run_batch(
            self,
            self._batch_call(
                "IterateBatch", gm, batches, strides, enSequentialWrite, enPartialSum, enAtomic
            ),
        )

    def _batch_call(
        self,
        name: str,
        gm: Tensor,
        batches: tuple[int, int],
        strides: tuple[int, int],
        is_sequential: bool,
        is_partial_sum: bool,
        atomic: int,
        sync: bool = True,
    ) -> BatchCall:
        mode, limit = self._config.batchMode, self._ready(name).batch_num
        if not (mode and self._a_type.layout):
            raise KernelError(
                "bad-config",
                f"{name} has the layout {self._a_type.layout.name} and the batchMode {mode.name}, "
                "and NONE has no batch loop. Set both, in the MatmulTypes and the MatmulConfig.",
            )
        if mode is BatchMode.BATCH_LESS_THAN_L1 and max(batches) > limit:
            raise KernelError(
                "bad-batch",
                f"{name} asks for {max(batches)} products, and a chip stops at the tiling's "
                f"BatchNum of {limit}. Call SetBatchNum on the host's tiler, even for NORMAL.",
            )
        if is_partial_sum:
            raise unsupported(f"{name} with enPartialSum")
        c = self._destination(gm, atomic_mode(atomic), name)
        if fault := self._destination_fault(c, is_sequential, sync):
            raise KernelError("bad-batch", f"{name} {fault}")
        strides = as_int(strides[0], "matrixStrideA"), as_int(strides[1], "matrixStrideB")
        if min(strides) < 0 or max(strides) > INT32_MAX:
            raise KernelError(
                "bad-batch", f"The matrix strides are {shorten(strides)}; use 0 to {INT32_MAX}."
            )
        self._take_cube(name, sync)
        self._take_l0c(name)
        (a, b), core = required_inputs(self, name), current_core()
        actor = core if sync else core.start_background()
        bias = self._operands.bias
        return BatchCall(name, a, b, bias, c, batches, strides, int(atomic), is_sequential, actor)

    def _destination_fault(self, c: Pointer, is_sequential: bool, sync: bool) -> str | None:
        (m, n, _), kind, base = self._shape, self._c_type, self._ready("IterateBatch").base
        if c.buffer.is_global:
            return "to GM needs enSequentialWrite=False." if is_sequential else None
        if space_of(c) != UB or not sync:
            return "writes to GM, or with sync=True to UB."
        if kind.format is CubeFormat.ND and n % kind.dtype.c0:
            return f"into UB has rows of {n}, no multiple of 32 bytes. Make C ND_ALIGN."
        if is_sequential and (kind.layout in INTERLEAVED or m > base[0] or n > base[1]):
            return (
                f"with enSequentialWrite needs a C of one base block, {base[:2]}, in neither BSNGD "
                f"nor SBNGD. It is {(m, n)} in {kind.layout.name}."
            )
        return None

    def _finish(self, call: BatchCall, is_awaited: bool) -> None:
        if is_awaited and call.actor.starter is not None:
            self._awaited.append(call.actor.publish())
        self.End()

    def _require_mode(self, call: str, cube_only: bool) -> None:
        self._ready(call)
        if self._launch.cube_only != cube_only:
            raise self._wrong_form(f"{call} exists only in {'CUBE_ONLY' if cube_only else 'MIX'}")

    def _wrong_form(self, cause: str) -> KernelError:
        mode, form = ("CUBE_ONLY", _CUBE_FORM) if self._launch.cube_only else ("MIX", _MIX_FORM)
        return KernelError(
            "bad-batch", f"This batch call does not fit: {cause}. In {mode}, use {form}."
        )


def _batch_sizes(batchA: int, batchB: int) -> tuple[int, int]:
    sizes = as_int(batchA, "batchA"), as_int(batchB, "batchB")
    if not 0 < min(sizes) <= max(sizes) <= INT32_MAX or max(sizes) % min(sizes):
        raise KernelError(
            "bad-batch",
            f"batchA and batchB are {shorten(sizes)}; they must be positive, and one must divide "
            "the other.",
        )
    return sizes
