"""The `Matmul` object's batch calls. MIX and CUBE_ONLY spell them differently, as in C++."""

from typing import Any

from ascend_jit.ascendc.batch_job import BatchCall, run_batch, summed_group
from ascend_jit.ascendc.batch_layout import start_of
from ascend_jit.ascendc.missing import binding_fault
from ascend_jit.ascendc.operand_types import LayoutMode
from ascend_jit.ascendc.presets import BatchMode
from ascend_jit.ascendc.setters import MatmulSetters, atomic_mode
from ascend_jit.ascendc.tensor import GlobalTensor, pointer_of
from ascend_jit.errors import KernelError, shorten, unsupported
from ascend_jit.integers import INT32_MAX, as_int

_MIX_FORM = "IterateBatch(gm, batchA, batchB, enSequentialWrite, ...)"
_CUBE_FORM = "SetBatchNum(batchA, batchB) and IterateBatch(gm, enPartialSum, enAtomic, ...)"


class MatmulBatches(MatmulSetters):
    def _reset(self) -> None:
        super()._reset()
        self._batches: tuple[int, int] | None = None
        self._workspace: GlobalTensor | None = None
        self._is_awaited = False  # an asynchronous call asked to be waited for
        self._steps_made = self._steps_taken = 0  # by IterateNBatch and GetBatchTensorC

    def SetBatchNum(self, batchA: int, batchB: int) -> None:
        """In CUBE_ONLY, the matrices of A and of B in each IterateBatch."""
        self._require_mode("SetBatchNum", cube_only=True)
        self._batches = _batch_sizes(batchA, batchB)

    def SetWorkspace(self, workspace: GlobalTensor, size: int = 0) -> None:
        """Where IterateNBatch puts its results. The chip does not check `size` either."""
        self._ready("SetWorkspace")
        pointer_of(workspace, self._c_type.dtype, "SetWorkspace")
        self._workspace = workspace[0]

    def IterateBatch(self, gm: GlobalTensor, *arguments: Any, **keywords: Any) -> None:
        """Compute max(batchA, batchB) products.

        MIX: `(gm, batchA, batchB, enSequentialWrite, matrixStrideA=0, matrixStrideB=0,
        matrixStrideC=0, enPartialSum=False, enAtomic=0, *, sync=True, waitIterateBatch=False)`.
        CUBE_ONLY: `(gm, enPartialSum, enAtomic, enSequentialWrite, matrixStrideA=0,
        matrixStrideB=0, matrixStrideC=0)`, after `SetBatchNum`.
        """
        self._ready("IterateBatch")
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
        first = self._batch_call(
            name, self._workspace, batches, strides, enSequentialWrite, enPartialSum, enAtomic
        )
        layouts = a_axes, b_axes, c_axes = self._ready(name).layouts
        run_batch(self, first)
        results = max(max(batches) // summed_group(self, layouts), 1)
        for step in range(1, steps):
            a = first.a.pointer.advanced(start_of(layout, a_axes, step * batches[0]))
            b = first.b.pointer.advanced(start_of(layout, b_axes, step * batches[1]))
            c = first.c.advanced(start_of(self._c_type.layout, c_axes, step * results))
            # A chip moves the bias on even when isBiasBatch is False.
            bias = first.bias and first.bias.advanced(step * results * c_axes.d)
            inputs = first.a._replace(pointer=a), first.b._replace(pointer=b)
            run_batch(self, first._replace(a=inputs[0], b=inputs[1], bias=bias, c=c))
        self._finish(sync, waitIterateBatch)
        self._steps_made, self._steps_taken = (0 if sync or waitIterateBatch else steps), 0

    def GetBatchTensorC(
        self, batchA: int, batchB: int, enSequentialWrite: bool = False, *, sync: bool = True
    ) -> GlobalTensor:
        """After an asynchronous IterateNBatch, the workspace from the next step's window on."""
        self._require_mode("GetBatchTensorC", cube_only=False)
        if sync or self._workspace is None or self._steps_taken == self._steps_made:
            raise KernelError(
                "call-order",
                f"GetBatchTensorC has {self._steps_made - self._steps_taken} steps to take, with "
                f"sync={sync}. Call it with sync=False, once per step of an IterateNBatch made "
                "with sync=False and waitIterateBatch=False.",
            )
        window = max(_batch_sizes(batchA, batchB)) * self._shape[0] * self._shape[1]
        self._steps_taken += 1
        return self._workspace[(self._steps_taken - 1) * window]

    GetBatchC = GetBatchTensorC

    def WaitIterateBatch(self) -> None:
        self._require_mode("WaitIterateBatch", cube_only=False)
        if not self._is_awaited:
            raise KernelError(
                "call-order",
                "WaitIterateBatch has nothing to wait for, which hangs a chip. It follows one call "
                "made with sync=False and waitIterateBatch=True.",
            )
        self._is_awaited = False

    def _mix_batch(
        self,
        gm: GlobalTensor,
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
        run_batch(
            self,
            self._batch_call(
                "IterateBatch", gm, batches, strides, enSequentialWrite, enPartialSum, enAtomic
            ),
        )
        self._finish(sync, waitIterateBatch)

    def _cube_batch(
        self,
        gm: GlobalTensor,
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
        gm: GlobalTensor,
        batches: tuple[int, int],
        strides: tuple[int, int],
        is_sequential: bool,
        is_partial_sum: bool,
        atomic: int,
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
        if is_sequential:
            raise KernelError("bad-batch", f"{name} to GM needs enSequentialWrite=False.")
        strides = as_int(strides[0], "matrixStrideA"), as_int(strides[1], "matrixStrideB")
        if min(strides) < 0 or max(strides) > INT32_MAX:
            raise KernelError(
                "bad-batch", f"The matrix strides are {shorten(strides)}; use 0 to {INT32_MAX}."
            )
        self._take_cube(name)
        self._take_l0c(name)
        a, b = self._inputs(name)
        c = pointer_of(gm, self._c_type.dtype, name)
        return BatchCall(name, a, b, self._operands.bias, c, batches, strides, atomic_mode(atomic))

    def _finish(self, sync: bool, is_awaited: bool) -> None:
        self._is_awaited = is_awaited and not sync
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
