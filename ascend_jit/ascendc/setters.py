"""The `Matmul` object's setters."""

import functools
from numbers import Real
from typing import Any

import numpy as np

from ascend_jit.ascendc import agreement
from ascend_jit.ascendc.pointer import Pointer, private_pointer
from ascend_jit.ascendc.settings import Input, OrgShape, Quant, Shape
from ascend_jit.ascendc.state import KEEP, MatmulState
from ascend_jit.ascendc.system import GetSubBlockIdx, require_address
from ascend_jit.ascendc.tensor import SPACES, UB, GlobalTensor, Tensor, pointer_of, space_of
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType, is_quantised, uint8, uint64
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import INT32_MAX, as_flag, as_int, ceil_div
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import GmAddress, OnChipBuffer
from ascend_jit.matmul_api.operand_types import MatmulType, check_bias_type

_M, _N, _K = range(3)


class MatmulSetters(MatmulState):
    def _reset(self) -> None:
        super()._reset()
        self._sparse_index: Pointer | None = None
        self._workspace: Pointer | None = None
        self._user_data: list[Any] = [0, 0]  # for the callbacks

    def SetTensorA(self, gm: Tensor | float, isTransposeA: bool = False) -> None:
        """Set A and restart the walk. Transposed, it is stored K x M.

        In the SCALAR format `gm` is a number, which fills A's one row, and the walk goes on.
        """
        tiling = self._ready("SetTensorA")
        if self._a_type.format is CubeFormat.SCALAR:
            if (
                not isinstance(gm, Real)
                or isTransposeA
                or (isinstance(gm, int) and abs(gm) > 2**128)
            ):
                raise KernelError("bad-tensor", f"A is SCALAR: pass one number, not {shorten(gm)}.")
            row = np.full(tiling.share[_K] + tiling.base[_K], gm, self._a_type.dtype.dtype)
            self._message.a = Input(private_pointer("the scalar A", row), False)
            self._note_change("SetTensorA")
            return
        a = self._input(gm, self._a_type, isTransposeA, "SetTensorA")
        if self._in_l1.pop("A", None) and tiling.keeps_a_in_l0 and a != self._operands.a:
            fail(
                "stale-input",
                "SetTensorA changes A while the old one is in L0A, where these constant shapes "
                "keep it, so a chip would go on using it. Call End first.",
            )
        self._message.a = a

    def SetTensorB(self, gm: Tensor, isTransposeB: bool = False) -> None:
        """Set B and restart the walk. Transposed, it is stored N x K."""
        self._ready("SetTensorB")
        self._message.b = self._input(gm, self._b_type, isTransposeB, "SetTensorB")
        self._in_l1.pop("B", None)

    def SetSparseIndex(self, indexGlobal: GlobalTensor) -> None:
        """Where this share's part of a sparse B's index starts, as `pack_sparse` makes it."""
        self._ready("SetSparseIndex")
        if not self._b_type.isSparse:
            raise KernelError("bad-config", "SetSparseIndex needs B to be a SparseMatmulType.")
        self._sparse_index = pointer_of(indexGlobal, uint8, "SetSparseIndex")
        self._note_change("SetSparseIndex")

    def SetBias(self, biasGlobal: Tensor) -> None:
        """Start each column from its bias. In MIX, repeat this with every SetTensor."""
        tiling, kind = self._ready("SetBias"), self._bias_type
        if not self._is_compiled_in("SetBias", "enableSetBias"):
            return
        if not tiling.has_bias:
            raise KernelError(
                "bias-not-tiled",
                "SetBias was called, but the tiling has isBias = 0 and leaves the bias no room. "
                "Call SetBias(True) on the host's tiler.",
            )
        if self._config.isPartialOutput:
            raise KernelError("bad-config", "isPartialOutput takes no bias; add it to the sum.")
        spaces: tuple[str, ...] = (SPACES[kind.position],)
        if kind is self._c_type:  # it has no type of its own, so only C's element type counts
            kind, spaces = _plain(kind.dtype), ("GM", UB)
        check_bias_type(self._a_type, self._c_type, kind)
        self._message.bias = self._source(biasGlobal, kind.dtype, "SetBias", spaces)
        if self._is_direct:
            self._walk = None

    def DisableBias(self) -> None:
        self._ready("DisableBias")
        self._message.bias = None
        if self._is_direct:
            self._note_change("DisableBias")

    ClearBias = DisableBias

    def SetQuantScalar(self, quantScalar: int) -> None:
        """Scale every result by one 64-bit parameter, as `pack_quant` makes it."""
        self._ready("SetQuantScalar")
        word = np.array([as_int(quantScalar, "quantScalar") % 2**64], np.uint64)
        self._set_quant(Quant(private_pointer("the scalar", word), False), "SetQuantScalar")

    def SetQuantVector(self, quantTensor: Tensor) -> None:
        """Scale each column by its own parameter, from a uint64 tensor."""
        self._ready("SetQuantVector")
        pointer = self._source(quantTensor, uint64, "SetQuantVector", ("GM", UB))
        self._set_quant(Quant(pointer, True), "SetQuantVector")

    def SetHF32(self, enableHF32: bool = False, transMode: int = 0) -> None:
        """Round float32 inputs to 11 fraction bits: ties to even (0) or away (1). Outlasts End."""
        self._ready("SetHF32")
        mode = int(as_flag(transMode, "transMode"))
        current_core().hf32_mode = mode if as_flag(enableHF32, "enableHF32") else None
        self._note_change("SetHF32")
        self._discard_message("SetHF32")

    def SetTail(self, tailM: int = KEEP, tailN: int = KEEP, tailK: int = KEEP) -> None:
        """Change this core's share, until it is changed again. -1 keeps an extent."""
        self._set_shape((tailM, tailN, tailK), "SetTail")

    def SetSingleShape(self, singleM: int, singleN: int, singleK: int) -> None:
        """The same as SetTail."""
        self._set_shape((singleM, singleN, singleK), "SetSingleShape")

    def SetOrgShape(
        self,
        orgM: int,
        orgN: int,
        orgKa: int = 0,
        orgKb: int | None = None,
        orgKc: int = 0,
        *,
        orgK: int = 0,
    ) -> None:
        """Change the pitches. Despite its name, `orgKc` is C's width; 0 means `orgN`."""
        self._ready("SetOrgShape")
        orgKa = orgKa or orgK  # the short form's name for it
        given = (orgM, orgN, orgKa, orgKa if orgKb is None else orgKb, orgKc or orgN)
        org = OrgShape(*(as_int(extent, "SetOrgShape's extent") for extent in given))
        if not all(0 < extent <= INT32_MAX for extent in org):
            raise KernelError(
                "bad-shape", f"SetOrgShape got {tuple(org)}; extents run from 1 to {INT32_MAX}."
            )
        if not self._is_compiled_in("SetOrgShape", "enableSetOrgShape"):
            return
        if org[:4] != self._org[:4]:
            self._note_change("SetOrgShape")
        self._org, self._c = org, None
        self._discard_message("SetOrgShape")

    def SetWorkspace(self, workspace: GlobalTensor | GmAddress, size: int = 0) -> None:
        """Where asynchronous Iterate and IterateNBatch put their results. A chip ignores `size`."""
        self._ready("SetWorkspace")
        if isinstance(workspace, GmAddress):
            address, workspace = workspace, GlobalTensor(self._c_type.dtype)
            workspace.SetGlobalBuffer(address)
        self._workspace = pointer_of(workspace, self._c_type.dtype, "SetWorkspace")

    def SetUserDefInfo(self, tilingPtr: Any) -> None:
        """A value for the callbacks' `tilingPtr`."""
        self._set_user_data(0, tilingPtr, "SetUserDefInfo")
        self._discard_message("SetUserDefInfo")

    def SetSelfDefineData(self, dataPtr: Any) -> None:
        """A value for the callbacks' `dataPtr`. Without enableReuse it is a GM address."""
        if not self._config.enableReuse:
            require_address(dataPtr, "SetSelfDefineData without enableReuse")
        self._set_user_data(1, dataPtr, "SetSelfDefineData")

    def SetSubBlockIdx(self, subBlockIdx: int) -> None:
        """Registering does this. Without it, a CUBE_ONLY kernel passes 0."""
        if subBlockIdx != GetSubBlockIdx():
            raise KernelError(
                "bad-registration",
                f"SetSubBlockIdx got {shorten(subBlockIdx)}; here, pass {GetSubBlockIdx()}.",
            )

    def GetSubBlockIdx(self) -> int:
        return GetSubBlockIdx()

    def _set_user_data(self, index: int, value: Any, call: str) -> None:
        self._ready(call)
        if self._is_compiled_in(call, "enableSetDefineData"):
            self._user_data[index] = value

    def _source(self, tensor: Any, dtype: DType, call: str, spaces: tuple[str, ...]) -> Pointer:
        """Where the cube will read a tensor. It cannot reach UB, so that is copied out now."""
        pointer = pointer_of(tensor, dtype, call, spaces)
        if space_of(pointer) != UB:
            return pointer
        self._require_vector_core(f"{call} from UB")
        buffer = pointer.buffer
        assert isinstance(buffer, OnChipBuffer)
        self._launch.queue.before_read(buffer.region)
        copy = OnChipBuffer(buffer.name, UB, buffer.array.size)
        copy.array[:], copy.states[:] = buffer.array, buffer.states
        shift = copy.start - buffer.start
        return pointer._replace(
            buffer=copy, origin=pointer.origin + shift, address=pointer.address + shift
        )

    def _input(self, tensor: Any, kind: MatmulType, transpose: bool, call: str) -> Input:
        pointer = self._source(tensor, kind.dtype, call, (SPACES[kind.position],))
        transpose = as_flag(transpose, "isTranspose")
        if transpose != kind.isTrans and (transpose or kind.dtype.bits != 16):
            rule = "A transpose needs isTrans" if transpose else f"For {kind.dtype} they must agree"
            raise KernelError(
                "transpose-mismatch",
                f"{call} has isTranspose = {transpose}, and its MatmulType has isTrans = "
                f"{kind.isTrans}. {rule}, or a chip computes garbage.",
            )
        if self._is_direct:
            self._walk = None
        return Input(pointer, transpose)

    def _set_quant(self, quant: Quant, call: str) -> None:
        a, c = self._a_type.dtype, self._c_type.dtype
        earlier = self._message.quant or self._operands.quant
        if not self._is_compiled_in(call, "enableQuantVector"):
            return
        if not is_quantised(a, c):
            raise KernelError("bad-quant", f"{a} to {c} is not quantised; drop {call}.")
        if earlier is not None and earlier.is_per_column and not quant.is_per_column:
            raise KernelError(
                "bad-quant", f"{call} follows SetQuantVector, whose mode sticks. Call Init first."
            )
        if self._declared is not None:
            agreement.check_scales(self._declared, quant.is_per_column, call)
        self._message.quant = quant
        self._note_change(call)

    def _set_shape(self, given: Shape, call: str) -> None:
        tiling, config = self._ready(call), self._config
        m, n, k = (as_int(extent, f"{call}'s extent") for extent in given)
        for axis, extent, base in zip("MNK", (m, n, k), tiling.base, strict=True):
            if extent == KEEP:
                continue
            if not 0 < extent <= INT32_MAX:
                raise KernelError(
                    "bad-tail",
                    f"{call} got {axis} = {extent}, and a share needs at least 1. A core with no "
                    "work must return first: compare GetBlockIdx() with the tiling's usedCoreNum.",
                )
            if (
                (config.doBasicBlock or config.doSpecialBasicBlock)
                and axis != "K"
                and extent % base
            ):
                raise KernelError(
                    "bad-tail",
                    f"{call} got {axis} = {extent}, and the BasicBlock template takes only whole "
                    f"blocks of {base}. Use CFG_NORM.",
                )
        base_k, tiled_k = tiling.base[_K], tiling.share[_K]
        if ceil_div(k, base_k) > ceil_div(tiled_k, base_k):
            raise KernelError(
                "bad-tail",
                f"{call} raises K to {k}, but L1 was laid out for singleCoreK = {tiled_k}. Tile "
                "for the largest K that this object will use.",
            )
        if not self._is_compiled_in(call, "enableSetTail"):
            return
        if self._is_direct:
            self._apply_tail((m, n, k), call)
        else:
            self._message.tail = (m, n, k)


@functools.cache
def _plain(dtype: DType) -> MatmulType:
    return MatmulType(TPosition.GM, CubeFormat.ND, dtype)


def atomic_mode(enAtomic: int) -> int:
    if enAtomic not in (0, 1, 2, 3):
        raise InputError(
            "bad-argument",
            f"enAtomic is {shorten(enAtomic)}; use 0, or 1 to add, 2 for max, 3 for min.",
        )
    return int(enAtomic)
