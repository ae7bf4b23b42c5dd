"""The `Matmul` object's calls. It is composed of the parts in `matmul_api`, which do the work."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, cast

from ascend_jit.ascendc.callbacks import KernelCopies, MatmulCallBackFunc
from ascend_jit.ascendc.matmul_targets import (
    atomic_in_force,
    atomic_mode,
    destination,
    in_co1,
    sized,
    take_parked_tile,
)
from ascend_jit.ascendc.pipe import TPipe
from ascend_jit.ascendc.presets import CFG_NORM
from ascend_jit.ascendc.system import GetSubBlockIdx, as_address
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, Tensor, pointer_in
from ascend_jit.base.calls import (
    Element,
    Form,
    Int32,
    UInt8,
    UInt32,
    UInt64,
    binding_fault,
    declared,
    forms_of,
    respelled,
    with_declared_calls,
    with_forms,
)
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import uint8, uint64
from ascend_jit.base.enums import GM, L1, SPACES, UB, CubeFormat, TPosition, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import as_flag, as_int, as_ints
from ascend_jit.base.missing import missing_name
from ascend_jit.checking.leftovers import HF32, note_mode
from ascend_jit.checking.unused_bias import UnusedBias
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.cores import Core, CubeUser, current_core, require_kernel
from ascend_jit.machine.memory import GmAddress
from ascend_jit.matmul_api import asynchronous, batches, iterating, pairing, setters, ub_results
from ascend_jit.matmul_api.batch_plan import BatchCall
from ascend_jit.matmul_api.config import (
    BatchMode,
    BatchOutMode,
    IterateMode,
    MatmulConfig,
    MatmulPolicy,
)
from ascend_jit.matmul_api.constant_tiling import MatmulApiStaticTiling
from ascend_jit.matmul_api.instance import Instance, compiled_out
from ascend_jit.matmul_api.operand_types import LayoutMode, MatmulType
from ascend_jit.matmul_api.settings import KEEP
from ascend_jit.matmul_api.spec import TemplateArguments, template_arguments

_STRIDES = "matrixStrideA", "matrixStrideB"
_TENSORS = GlobalTensor, LocalTensor
_PADDING = frozenset(["doPad", "height", "width", "srcGap", "dstGap"])


@with_declared_calls
class Matmul:
    """`Matmul<A, B, C, BIAS, CFG, CALLBACKS, POLICY>`: one core's share of C = A x B + bias.

    It never offsets by core; the kernel passes tensors that start at its share. On a cube core
    the setters act at once. On a vector core they fill a message for the cube.
    """

    _core: Core | None = None
    _instance: Instance | None = None
    _latest: tuple[Any, ...] = ((),)
    template: TemplateArguments

    def __init__(
        self,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        config: MatmulConfig | MatmulApiStaticTiling = CFG_NORM,
        callbacks: MatmulCallBackFunc | None = None,
        policy: MatmulPolicy = MatmulPolicy.Default,
    ) -> None:
        """C++'s template arguments. Without a type of its own, the bias has C's element type."""
        arguments = a, b, c, bias, config, callbacks, policy
        latest = Matmul._latest
        try:
            is_new = arguments != latest[0]  # as a rule, every core passes the same
        except ValueError:  # arrays, which the check below refuses
            is_new = True
        if is_new:
            latest = arguments, *_template_and_copies(*arguments)
            if callbacks is None:  # whose closures must not outlive the launch
                Matmul._latest = latest
        _, self.template, self._copies = latest

    def attach(self, core: Core, slot: int, tilings: Sequence[Any]) -> CubeUser:
        """For `REGIST_MATMUL_OBJ`: bind the object to a core, with one tiling or with none yet."""
        self._core, self._user, self._instance = core, CubeUser(), None
        self._mode = core.launch.mode
        self._user.slot, constant = slot, self.template.constant_tiling
        if tilings or (constant and constant.is_full):
            tiling = tilings[0] if tilings else None
            self._instance = Instance(
                core, self._mode, self._user, self.template, self._copies, tiling
            )
        else:
            self.template.check(self._mode)
        return self._user

    def Init(self, tiling: TCubeTiling | None, pipe: TPipe | None = None) -> None:
        """Take a tiling, and forget all earlier settings.

        Given the `pipe`, a cube core needs no `REGIST_MATMUL_OBJ`.
        """
        core = current_core()
        if self._core is not core:
            self._attach_unregistered(core, pipe)
        if not self.template.config.enableInit:
            compiled_out(core, "Init", "enableInit")
        self._instance = Instance(core, self._mode, self._user, self.template, self._copies, tiling)

    def _attach_unregistered(self, core: Core, pipe: TPipe | None) -> None:
        if not core.is_cube or pipe is None:
            raise _unregistered("Init")
        self.attach(core, 0, ())

    def End(self) -> None:
        """Free L1 and L0 for another object. Tensors and shapes stay set."""
        self._ready("End").end()

    def __getattr__(self, name: str) -> Any:
        raise missing_name("Matmul", name, dir(type(self)))

    def _ready(self, call: str) -> Instance:
        mm = self._instance
        if mm is None or not mm.core.is_running:
            require_kernel()
            raise _unregistered(call)
        return mm

    # The setters

    def SetTensorA(
        self, gm: GlobalTensor | LocalTensor | Element, isTransposeA: bool = False
    ) -> None:
        """Set A and restart the walk. Transposed, it is stored K x M.

        In the SCALAR format `gm` is a half or a float, which fills A's one row, and the walk goes
        on. In another format the vendor's code ignores a number, so its product warns.
        """
        mm, call = self._ready("SetTensorA"), "SetTensorA"
        kind = mm.spec.a
        if kind.format is CubeFormat.SCALAR or (type(gm) not in _TENSORS and isinstance(gm, Real)):
            mm.port.pending.a = setters.scalar_input(mm, "A", gm, isTransposeA)
            return
        a = pointer_in(gm, (SPACES[kind.position],), call, kind.dtype), isTransposeA
        if isTransposeA is not kind.isTrans or not a[0].buffer.is_global:
            a = setters.checked_input(mm, a, kind, call)
        if mm.cursor.fetched_a and mm.spec.keeps_a_in_l0 and a != mm.settings.a:
            fail(
                "stale-input",
                "SetTensorA changes A while the old one is in L0A, where these constant shapes "
                "keep it, so a chip would go on using it. Call End first.",
            )
        mm.port.pending.a, mm.port.pending.restarts, mm.cursor.fetched_a = a, True, None

    def SetTensorB(
        self, gm: GlobalTensor | LocalTensor | Element, isTransposeB: bool = False
    ) -> None:
        """Set B and restart the walk. Transposed, it is stored N x K.

        A half or a float fills B. The vendor's code ignores it, so its product warns.
        """
        mm, call = self._ready("SetTensorB"), "SetTensorB"
        kind = mm.spec.b
        if type(gm) not in _TENSORS and isinstance(gm, Real):
            mm.port.pending.b = setters.scalar_input(mm, "B", gm, isTransposeB)
            return
        b = pointer_in(gm, (SPACES[kind.position],), call, kind.dtype), isTransposeB
        if isTransposeB is not kind.isTrans or not b[0].buffer.is_global:
            b = setters.checked_input(mm, b, kind, call)
        mm.port.pending.b, mm.port.pending.restarts, mm.cursor.fetched_b = b, True, None

    def SetSparseIndex(self, indexGlobal: GlobalTensor) -> None:
        """Where this share's part of a sparse B's index starts, as `pack_sparse` makes it."""
        mm = self._ready("SetSparseIndex")
        if not mm.spec.b.isSparse:
            raise KernelError("bad-config", "SetSparseIndex needs B to be a SparseMatmulType.")
        mm.settings.sparse_index = pointer_in(indexGlobal, (GM,), "SetSparseIndex", uint8)
        mm.cursor.note_change("SetSparseIndex")

    def SetBias(self, biasGlobal: GlobalTensor | LocalTensor) -> None:
        """Start each column from its bias. In MIX, repeat this with every SetTensor."""
        mm = self._ready("SetBias")
        mm.launch.parts[UnusedBias].is_mentioned = True
        if not mm.spec.config.enableSetBias:
            compiled_out(mm.core, "SetBias", "enableSetBias")
            return
        pointer = pointer_in(biasGlobal, mm.spec.bias_spaces, "SetBias", mm.spec.bias.dtype)
        pending = mm.port.pending
        pending.bias = (
            pointer if pointer.buffer.is_global else setters.taken(mm, pointer, "SetBias")
        )
        pending.restarts = True

    def DisableBias(self) -> None:
        """Go on without the bias."""
        mm = self._ready("DisableBias")
        mm.launch.parts[UnusedBias].is_mentioned = True
        mm.port.pending.bias = None
        if mm.is_direct:
            mm.cursor.note_change("DisableBias")

    ClearBias = DisableBias

    def SetQuantScalar(self, quantScalar: UInt64) -> None:
        """Scale every result by one 64-bit parameter, as `pack_quant` makes it."""
        setters.set_one_scale(self._ready("SetQuantScalar"), as_int(quantScalar, "quantScalar"))

    def SetQuantVector(self, quantTensor: GlobalTensor | LocalTensor) -> None:
        """Scale each column by its own parameter, from a uint64 tensor in GM or L1."""
        mm, call = self._ready("SetQuantVector"), "SetQuantVector"
        pointer = pointer_in(quantTensor, (GM, L1, UB), call, uint64)
        if pointer.buffer.space == UB:
            mm.launch.forbid(
                "not-on-a2",
                f"{call} gets `{pointer.buffer.name}` in UB, and a chip reads L1 at that address. "
                "Pass a tensor in GM or TSCM.",
            )
        setters.set_scales(mm, setters.taken(mm, pointer, call), True, call)

    def SetHF32(self, enableHF32: bool = False, transMode: Int32 = 0) -> None:
        """Round float32 inputs to 11 fraction bits: ties to even (0) or away (1). Outlasts End."""
        mm, mode = self._ready("SetHF32"), int(as_flag(transMode, "transMode"))
        mm.core.hf32_mode = mode if as_flag(enableHF32, "enableHF32") else None
        note_mode(mm.core, HF32, "SetHF32")
        mm.cursor.note_change("SetHF32")
        mm.port.discard("SetHF32")
        if enableHF32 and not mm.spec.cube_only:
            mm.doubt(
                "The vendor documents SetHF32 only for CUBE_ONLY. In MIX its code sets the mode "
                "for both vector cores of the block."
            )

    def SetTail(self, tailM: Int32 = KEEP, tailN: Int32 = KEEP, tailK: Int32 = KEEP) -> None:
        """Change this core's share, in elements, until it is changed again. -1 keeps an extent."""
        setters.set_tail(self._ready("SetTail"), (tailM, tailN, tailK), "SetTail")

    def SetSingleShape(self, singleM: Int32, singleN: Int32, singleK: Int32) -> None:
        """The same as SetTail."""
        mm = self._ready("SetSingleShape")
        setters.set_tail(mm, (singleM, singleN, singleK), "SetSingleShape")

    def SetOrgShape(
        self,
        orgM: Int32,
        orgN: Int32,
        orgKa: Int32 = 0,
        orgKb: Int32 | None = None,
        orgKc: Int32 = 0,
        orgK: Int32 = 0,
    ) -> None:
        """Change the pitches. Despite its name, `orgKc` is C's width; 0 means `orgN`.

        `orgK` is the short form's name for `orgKa`, and `orgKb` is the same unless it is given.
        """
        mm, ka = self._ready("SetOrgShape"), orgKa or orgK
        setters.set_org_shape(mm, (orgM, orgN, ka, ka if orgKb is None else orgKb, orgKc or orgN))

    def SetWorkspace(self, workspace: GlobalTensor | GmAddress, size: Int32 = 0) -> None:
        """Where asynchronous Iterate and IterateNBatch put their results.

        The tensor may be of any type. A chip ignores `size`.
        """
        mm = self._ready("SetWorkspace")
        _forbid_under_dual_master(mm, "SetWorkspace")
        if isinstance(workspace, GmAddress | None):
            address, workspace = workspace, GlobalTensor(mm.spec.c.dtype)
            workspace.SetGlobalBuffer(address)
        if pointer_in(workspace, (GM,), "SetWorkspace").dtype is not mm.spec.c.dtype:
            workspace = workspace.ReinterpretCast(mm.spec.c.dtype)
        mm.settings.workspace = workspace.pointer

    def SetLocalWorkspace(self, tmpBuffer: LocalTensor) -> None:
        """Scratch in UB, which only other chips need. An A2 or A3 ignores it."""
        if not isinstance(tmpBuffer, LocalTensor):  # one that points nowhere will do
            pointer_in(tmpBuffer, (UB,), "SetLocalWorkspace")
        if self.template.config.enableMixDualMaster:
            raise KernelError(
                "bad-config", "enableMixDualMaster has no SetLocalWorkspace. Drop the call."
            )

    def SetUserDefInfo(self, tilingPtr: UInt64) -> None:
        """A value for the callbacks' `tilingPtr`. In Python it may be any object."""
        mm = self._ready("SetUserDefInfo")
        setters.set_user_data(mm, (tilingPtr, mm.settings.user_data[1]), "SetUserDefInfo")
        mm.port.discard("SetUserDefInfo")

    def SetSelfDefineData(self, dataPtr: UInt64 | GmAddress) -> None:
        """A value for the callbacks' `dataPtr`. Without enableReuse it is a GM address."""
        if not self.template.config.enableReuse:
            as_address(dataPtr, "SetSelfDefineData without enableReuse")
        mm = self._ready("SetSelfDefineData")
        setters.set_user_data(mm, (mm.settings.user_data[0], dataPtr), "SetSelfDefineData")

    def SetSubBlockIdx(self, subBlockIdx: UInt8) -> None:
        """Registering does this. Without it, a CUBE_ONLY kernel passes 0."""
        if subBlockIdx != GetSubBlockIdx():
            raise KernelError(
                "bad-registration",
                f"SetSubBlockIdx got {shorten(subBlockIdx)}; here, pass {GetSubBlockIdx()}.",
            )

    def GetSubBlockIdx(self) -> UInt8:
        """Which of its block's vector cores this is; 0 on a cube core."""
        return GetSubBlockIdx()

    # One product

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
        mm, co1 = self._ready("Iterate"), None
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
        mm, call = self._ready("GetTensorC"), "GetTensorC"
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
        mm, call = self._ready("GetTensorC"), "GetTensorC(gm, ub)"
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
        mm = self._ready("IterateAll")
        target = destination(mm, gm, enAtomic, "IterateAll")
        atomic = (
            atomic_in_force(mm, target, enAtomic, "IterateAll") if mm.core.atomic else int(enAtomic)
        )
        iterating.iterate_all(mm, target, atomic, enSequentialWrite, waitIterateAll, fakeMsg, sync)

    def WaitIterateAll(self) -> None:
        """Join an IterateAll made with `sync=False` and `waitIterateAll=True`."""
        mm = self._ready("WaitIterateAll")
        asynchronous.wait(mm, "WaitIterateAll", "waitIterateAll")
        if mm.spec.is_paired:
            pairing.await_result(mm)

    def AsyncGetTensorC(self, c: LocalTensor) -> None:
        """Start to copy the next tile of an asynchronous Iterate into UB."""
        mm, call = self._ready("AsyncGetTensorC"), "AsyncGetTensorC"
        asynchronous.start_copy(mm, pointer_in(c, (UB,), call, mm.spec.c.dtype), call)

    def WaitGetTensorC(self) -> None:
        """Let vector code read what AsyncGetTensorC has copied."""
        mm = self._ready("WaitGetTensorC")
        mm.require_vector_core("WaitGetTensorC")
        _forbid_under_dual_master(mm, "WaitGetTensorC")
        asynchronous.finish_copies(mm, "WaitGetTensorC")

    # Batches, which MIX and CUBE_ONLY spell differently, as in C++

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
        mm, name = self._ready("IterateBatch"), "IterateBatch"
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
        mm = self._ready("IterateBatch")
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
        mm = self._ready("IterateBatch")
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
        mm = self._ready("GetBatchTensorC")
        m, n, _ = mm.settings.shape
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
        mm, call = self._ready("GetBatchTensorC"), "GetBatchTensorC"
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
        mm = self._ready(call)
        if mm.spec.cube_only != cube_only:
            mode = "CUBE_ONLY" if cube_only else "MIX"
            raise batches.wrong_form(mm, f"{call} exists only in {mode}")
        return mm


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


def _template_and_copies(
    a: Any, b: Any, c: Any, bias: Any, config: Any, callbacks: Any, policy: Any
) -> tuple[TemplateArguments, KernelCopies]:
    bias, callbacks = c if bias is None else bias, callbacks or MatmulCallBackFunc()
    if not (
        MatmulType is type(a) is type(b) is type(c) is type(bias)
        and isinstance(config, MatmulConfig | MatmulApiStaticTiling)
        and isinstance(callbacks, MatmulCallBackFunc)
    ):
        given = ", ".join(type(value).__name__ for value in (a, b, c, bias, config, callbacks))
        raise InputError(
            "bad-argument",
            f"Matmul got {given}. It takes a MatmulType each for A, B, C and the bias, then a "
            "MatmulConfig and a MatmulCallBackFunc.",
        )
    copies, policy = KernelCopies(callbacks), as_enum(MatmulPolicy, policy, "policy")
    own_bias = None if bias is c else bias
    template = template_arguments(a, b, c, own_bias, config, policy, copies.fetches)
    copies.check(a, b, c)
    return template, copies


def _call_batch_form(mm: Instance, form: Form, arguments: Any, keywords: dict[str, Any]) -> Any:
    try:
        return form(*arguments, **keywords)
    except TypeError:
        if fault := binding_fault(form, *arguments, **keywords):
            raise batches.wrong_form(mm, fault) from None
        raise


def _forbid_under_dual_master(mm: Instance, call: str) -> None:
    if mm.spec.is_dual_master:
        mm.launch.forbid("not-on-a2", f"enableMixDualMaster has no {call}. Drop the call.")


def _unregistered(call: str) -> KernelError:
    return KernelError(
        "call-order",
        f"{call} uses a Matmul that has no tiling on this core. Call REGIST_MATMUL_OBJ(pipe, "
        "GetSysWorkSpacePtr(), matmul, tiling) first; or on a MatmulImpl, Init(tiling, pipe).",
    )
