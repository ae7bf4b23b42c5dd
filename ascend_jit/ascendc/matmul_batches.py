"""A `Matmul`'s calls for batches, which MIX and CUBE_ONLY spell differently, as in C++."""

from typing import Any

from ascend_jit.ascendc.matmul_base import MatmulBase
from ascend_jit.ascendc.matmul_targets import (
    atomic_in_force,
    atomic_mode,
    destination,
    sized,
)
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import (
    Form,
    Int32,
    UInt8,
    UInt32,
    binding_fault,
    respelled,
    with_forms,
)
from ascend_jit.base.enums import UB
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.integers import as_int, as_ints
from ascend_jit.matmul_api import asynchronous, batches
from ascend_jit.matmul_api.batch_plan import BatchCall
from ascend_jit.matmul_api.config import (
    BatchMode,
    BatchOutMode,
    IterateMode,
)
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.operand_types import LayoutMode

_STRIDES = "matrixStrideA", "matrixStrideB"


class BatchCalls(MatmulBase):
    def SetBatchNum(self, batchA: Int32, batchB: Int32) -> None:
        """In CUBE_ONLY, the matrices of A and of B in each IterateBatch."""
        mm = self._in_mode("SetBatchNum", cube_only=True)
        mm.settings.batches = batches.batch_sizes(batchA, batchB)

    def SetNBatchOutNum(self, nBatchOutNumIn: Int32) -> None:
        """In CUBE_ONLY, the batches that leave L0C together. SINGLE_BATCH ignores it."""
        self._in_mode("SetNBatchOutNum", cube_only=True)
        mode, count = self.template.config.bmmOutMode, as_int(nBatchOutNumIn, "nBatchOutNumIn")
        if mode != BatchOutMode.SINGLE_BATCH and count != 1:
            raise unsupported(
                f"SetNBatchOutNum({count}) with a bmmOutMode that the vendor reserves",
                "Use SINGLE_BATCH.",
            )

    def _batch_in_mix(
        self,
        gm: GlobalTensor | LocalTensor,
        batchA: UInt32,
        batchB: UInt32,
        enSequentialWrite: bool,
        matrixStrideA: UInt32 = 0,
        matrixStrideB: UInt32 = 0,
        matrixStrideC: UInt32 = 0,  # reserved on the chip too
        enPartialSum: bool = False,
        enAtomic: UInt8 = 0,
        *,
        sync: bool = True,
        waitIterateBatch: bool = False,
    ) -> None:
        mm, name = self.ready("IterateBatch"), "IterateBatch"
        if batchA is False:
            raise batches.wrong_form(mm, "batchA is False")
        sizes, c = batches.batch_sizes(batchA, batchB), destination(mm, gm, enAtomic, name)
        strides = as_ints((matrixStrideA, matrixStrideB), _STRIDES)
        atomic = atomic_in_force(mm, c, enAtomic, name) if mm.core.atomic else int(enAtomic)
        call = BatchCall(name, sizes, strides, atomic, bool(enSequentialWrite))
        batches.iterate_batch(mm, call, c, enPartialSum, sync, waitIterateBatch)

    def _batch_on_cube(
        self,
        gm: GlobalTensor,
        enPartialSum: bool,
        enAtomic: UInt8,
        enSequentialWrite: bool,
        matrixStrideA: UInt32 = 0,
        matrixStrideB: UInt32 = 0,
        matrixStrideC: UInt32 = 0,
    ) -> None:
        mm = self.ready("IterateBatch")
        if enPartialSum and not isinstance(enPartialSum, bool):
            cause = f"it reads {enPartialSum} and {enAtomic} as enPartialSum and enAtomic"
            raise batches.wrong_form(mm, cause)
        if mm.settings.batches is None and mm.spec.config.batchMode > BatchMode.BATCH_LESS_THAN_L1:
            raise batches.wrong_form(mm, "nothing gave the batch sizes")
        tiled = max(mm.spec.tiling.BatchNum, 1)
        sizes, strides = mm.settings.batches or (tiled, tiled), (matrixStrideA, matrixStrideB, 0)
        self._batch_in_mix(gm, *sizes, enSequentialWrite, *strides, enPartialSum, enAtomic)

    @with_forms(_batch_in_mix, _batch_on_cube)
    def IterateBatch(self, *arguments: Any, **keywords: Any) -> None:
        """Compute max(batchA, batchB) products. A stride of 0 elements means the layout's own.

        That is the form in MIX. In CUBE_ONLY it is `(gm, enPartialSum, enAtomic,
        enSequentialWrite, matrixStrideA=0, matrixStrideB=0, matrixStrideC=0)`, after SetBatchNum.
        """
        mm = self.ready("IterateBatch")
        if fault := mm.spec.lacks("IterateBatch", IterateMode.ITERATE_MODE_BATCH):
            raise KernelError("bad-config", fault)
        form = self._batch_on_cube if mm.spec.cube_only else self._batch_in_mix
        _call_batch_form(mm, form, arguments, respelled(keywords, ["gm"]) if keywords else keywords)

    def IterateNBatch(
        self,
        batchLoop: UInt32,
        batchA: UInt32,
        batchB: UInt32,
        enSequentialWrite: bool,
        matrixStrideA: UInt32 = 0,
        matrixStrideB: UInt32 = 0,
        matrixStrideC: UInt32 = 0,
        enPartialSum: bool = False,
        enAtomic: UInt8 = 0,
        *,
        sync: bool = True,
        waitIterateBatch: bool = False,
    ) -> None:
        """In MIX, `batchLoop` IterateBatch steps along the layouts, into the workspace."""
        mm, name = self._in_mode("IterateNBatch", cube_only=False), "IterateNBatch"
        layout, is_allowed = mm.spec.a.layout, mm.spec.config.isNBatch
        if fault := mm.spec.lacks(name, IterateMode.ITERATE_MODE_N_BATCH):
            raise KernelError("bad-config", fault)
        if not is_allowed or layout in (LayoutMode.NONE, LayoutMode.NORMAL):
            raise KernelError(
                "bad-config",
                f"{name} needs isNBatch=True and a five-axis layout; it has "
                f"{is_allowed} and {layout.name}. For NORMAL, use IterateBatch.",
            )
        sizes = batches.batch_sizes(batchA, batchB)
        strides = as_ints((matrixStrideA, matrixStrideB), _STRIDES)
        call = BatchCall(name, sizes, strides, atomic_mode(enAtomic), bool(enSequentialWrite))
        batches.iterate_steps(
            mm, call, as_int(batchLoop, "batchLoop"), enPartialSum, sync, waitIterateBatch
        )

    def _step_in_workspace(
        self, batchA: UInt32, batchB: UInt32, enSequentialWrite: bool = False, *, sync: bool = True
    ) -> GlobalTensor:
        mm = self.ready("GetBatchTensorC")
        m, n, _ = mm.spec.share
        step, window = batches.next_step(mm, sync), max(batches.batch_sizes(batchA, batchB)) * m * n
        assert mm.settings.workspace is not None
        return sized(mm.settings.workspace.advanced(step.number * window), window)

    def _step_to_ub(
        self,
        c: LocalTensor,
        batchA: UInt32,
        batchB: UInt32,
        enSequentialWrite: bool = False,
        *,
        sync: bool = True,
    ) -> None:
        mm, call = self.ready("GetBatchTensorC"), "GetBatchTensorC"
        step = batches.next_step(mm, sync)
        batches.batch_sizes(batchA, batchB)
        batches.copy_step_in(mm, step, pointer_in(c, (UB,), call, mm.spec.c.dtype), call)

    @with_forms(_step_in_workspace, _step_to_ub)
    def GetBatchTensorC(self, *arguments: Any, **keywords: Any) -> Any:
        """Take the next step of an asynchronous IterateNBatch, with `sync=False`.

        It returns the workspace from that step's window on. With a LocalTensor `c` first, it
        copies the step's results there instead.
        """
        mm = self._in_mode("GetBatchTensorC", cube_only=False)
        if (ub := keywords.pop("c", None)) is not None:
            arguments = ub, *arguments
        is_copied = ub is not None or (arguments and isinstance(arguments[0], LocalTensor))
        form = self._step_to_ub if is_copied else self._step_in_workspace
        return _call_batch_form(mm, form, arguments, keywords)

    GetBatchC = GetBatchTensorC

    def WaitIterateBatch(self) -> None:
        """Join a batch call made with `sync=False` and `waitIterateBatch=True`."""
        mm = self._in_mode("WaitIterateBatch", cube_only=False)
        asynchronous.wait(mm, "WaitIterateBatch", "waitIterateBatch")

    def _in_mode(self, call: str, cube_only: bool) -> Instance:
        mm = self.ready(call)
        if mm.spec.cube_only != cube_only:
            mode = "CUBE_ONLY" if cube_only else "MIX"
            raise batches.wrong_form(mm, f"{call} exists only in {mode}")
        return mm


def _call_batch_form(mm: Instance, form: Form, arguments: Any, keywords: dict[str, Any]) -> Any:
    try:
        return form(*arguments, **keywords)
    except TypeError:
        if fault := binding_fault(form, *arguments, **keywords):
            raise batches.wrong_form(mm, fault) from None
        raise
