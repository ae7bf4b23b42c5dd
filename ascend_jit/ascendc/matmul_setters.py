"""The calls that give a `Matmul` its operands and shapes."""

from numbers import Real

from ascend_jit.ascendc.matmul_base import MatmulBase
from ascend_jit.ascendc.system import GetSubBlockIdx, as_address
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import (
    Element,
    Int32,
    UInt8,
    UInt64,
)
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import uint8, uint64
from ascend_jit.base.enums import GM, L1, SPACES, UB, CubeFormat
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.checking.leftovers import HF32, note_mode
from ascend_jit.checking.unused_bias import UnusedBias
from ascend_jit.machine.memory import GmAddress
from ascend_jit.matmul_api import setters
from ascend_jit.matmul_api.instance import compiled_out
from ascend_jit.matmul_api.settings import KEEP

_TENSORS = GlobalTensor, LocalTensor


class SetterCalls(MatmulBase):
    def SetTensorA(
        self, gm: GlobalTensor | LocalTensor | Element, isTransposeA: bool = False
    ) -> None:
        """Set A and restart the walk. Transposed, it is stored K x M.

        In the SCALAR format `gm` is a half or a float, which fills A's one row, and the walk goes
        on. In another format the vendor's code ignores a number, so its product warns.
        """
        mm, call = self.ready("SetTensorA"), "SetTensorA"
        kind = mm.spec.a
        if kind.format is CubeFormat.SCALAR or (type(gm) not in _TENSORS and isinstance(gm, Real)):
            mm.port.pending.a = setters.scalar_input(mm, "A", gm, isTransposeA)
            return
        a = pointer_in(gm, (SPACES[kind.position],), call, kind.dtype), isTransposeA
        if isTransposeA is not kind.isTrans or not a[0].buffer.is_global:
            a = setters.checked_input(mm, a, kind, call)
        if mm.cursor.fetched_a and mm.spec.keeps_blocks_in_l0 and a != mm.settings.a:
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
        mm, call = self.ready("SetTensorB"), "SetTensorB"
        kind = mm.spec.b
        if type(gm) not in _TENSORS and isinstance(gm, Real):
            mm.port.pending.b = setters.scalar_input(mm, "B", gm, isTransposeB)
            return
        b = pointer_in(gm, (SPACES[kind.position],), call, kind.dtype), isTransposeB
        if isTransposeB is not kind.isTrans or not b[0].buffer.is_global:
            b = setters.checked_input(mm, b, kind, call)
        if mm.cursor.fetched_b and mm.spec.keeps_blocks_in_l0 and b != mm.settings.b:
            setters.check_b_has_left_l0(mm)
        mm.port.pending.b, mm.port.pending.restarts, mm.cursor.fetched_b = b, True, None

    def SetSparseIndex(self, indexGlobal: GlobalTensor) -> None:
        """Where this share's part of a sparse B's index starts, as `pack_sparse` makes it."""
        mm = self.ready("SetSparseIndex")
        if not mm.spec.b.isSparse:
            raise KernelError("bad-config", "SetSparseIndex needs B to be a SparseMatmulType.")
        mm.settings.sparse_index = pointer_in(indexGlobal, (GM,), "SetSparseIndex", uint8)
        mm.cursor.note_change("SetSparseIndex")

    def SetBias(self, biasGlobal: GlobalTensor | LocalTensor) -> None:
        """Start each column from its bias. In MIX, repeat this with every SetTensor."""
        mm = self.ready("SetBias")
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
        mm = self.ready("DisableBias")
        mm.launch.parts[UnusedBias].is_mentioned = True
        mm.port.pending.bias = None
        if mm.is_direct:
            mm.cursor.note_change("DisableBias")

    ClearBias = DisableBias

    def SetQuantScalar(self, quantScalar: UInt64) -> None:
        """Scale every result by one 64-bit parameter, as `pack_quant` makes it."""
        setters.set_one_scale(self.ready("SetQuantScalar"), as_int(quantScalar, "quantScalar"))

    def SetQuantVector(self, quantTensor: GlobalTensor | LocalTensor) -> None:
        """Scale each column by its own parameter, from a uint64 tensor in GM or L1."""
        mm, call = self.ready("SetQuantVector"), "SetQuantVector"
        pointer = pointer_in(quantTensor, (GM, L1, UB), call, uint64)
        if pointer.buffer.space == UB:
            mm.launch.forbid(
                "not-on-a2",
                f"{call} gets `{pointer.buffer.name}` in UB, and a chip reads L1 at that address. "
                "Pass a tensor in GM or TSCM.",
            )
        if not pointer.buffer.is_global:
            mm.forbid_under_dual_master(f"{call} of a LocalTensor")
        setters.set_scales(mm, setters.taken(mm, pointer, call), True, call)

    def SetHF32(self, enableHF32: bool = False, transMode: Int32 = 0) -> None:
        """Round float32 inputs to 11 fraction bits: ties to even (0) or away (1). Outlasts End."""
        mm, mode = self.ready("SetHF32"), int(as_flag(transMode, "transMode"))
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
        setters.set_tail(self.ready("SetTail"), (tailM, tailN, tailK), "SetTail")

    def SetSingleShape(self, singleM: Int32, singleN: Int32, singleK: Int32) -> None:
        """The same as SetTail."""
        mm = self.ready("SetSingleShape")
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
        mm, ka = self.ready("SetOrgShape"), orgKa or orgK
        setters.set_org_shape(mm, (orgM, orgN, ka, ka if orgKb is None else orgKb, orgKc or orgN))

    def SetWorkspace(self, workspace: GlobalTensor | GmAddress, size: Int32 = 0) -> None:
        """Where asynchronous Iterate and IterateNBatch put their results.

        The tensor may be of any type. A chip ignores `size`.
        """
        mm = self.ready("SetWorkspace")
        mm.forbid_under_dual_master("SetWorkspace")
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
        mm = self.ready("SetUserDefInfo")
        if setters.takes_user_data(mm, "SetUserDefInfo"):
            mm.settings.tiling_pointer = tilingPtr
        mm.port.discard("SetUserDefInfo")

    def SetSelfDefineData(self, dataPtr: UInt64 | GmAddress) -> None:
        """A value for the callbacks' `dataPtr`. Without enableReuse it is a GM address.

        In MIX it reaches the cube core with the next SetTensor.
        """
        if not self.template.config.enableReuse:
            as_address(dataPtr, "SetSelfDefineData without enableReuse")
        mm = self.ready("SetSelfDefineData")
        if setters.takes_user_data(mm, "SetSelfDefineData"):
            mm.port.set_data_pointer(dataPtr)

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
