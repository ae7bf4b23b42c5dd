"""The `Matmul` object's state: its setters, and the order they may come in."""

from numbers import Real
from typing import Any

import numpy as np

from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.batch_rules import check_batch_config
from ascend_jit.ascendc.missing import missing_name, partly_emulated
from ascend_jit.ascendc.operand_types import ONE_ROW, MatmulType, check_bias_type, check_types
from ascend_jit.ascendc.presets import CFG_NORM, IterateOrder, MatmulConfig, MatmulPolicy
from ascend_jit.ascendc.settings import (
    Input,
    Operands,
    OrgShape,
    Quant,
    Shape,
    Tiling,
    adopt_tiling,
)
from ascend_jit.ascendc.system import GetSubBlockIdx, require_sys_workspace
from ascend_jit.ascendc.tensor import GlobalTensor, Pointer, pointer_of, private_pointer
from ascend_jit.ascendc.walk import Walk
from ascend_jit.device.launch import Core, current_core
from ascend_jit.dtypes import float32, int4, is_quantised, uint64
from ascend_jit.engine.job import AS_STORED, FROM_INT4, HF32_EVEN, TYPE_CODES, Product, Source
from ascend_jit.enums import CubeFormat, as_enum
from ascend_jit.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.host import TCubeTiling
from ascend_jit.integers import INT32_MAX, as_flag, as_int, ceil_div

_M, _N, _K = range(3)
_KEEP = -1
_VECTOR_ALIGNMENT = 16  # bytes


class MatmulSetters:
    """In CUBE_ONLY the setters act at once. In MIX they fill a message that the next run sends."""

    @partly_emulated
    def __init__(
        self,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        config: MatmulConfig = CFG_NORM,
        *,
        policy: MatmulPolicy = MatmulPolicy.Default,
    ) -> None:
        bias = c if bias is None else bias
        if not (MatmulType is type(a) is type(b) is type(c) is type(bias)) or not isinstance(
            config, MatmulConfig
        ):
            given = ", ".join(type(value).__name__ for value in (a, b, c, bias, config))
            raise InputError(
                "bad-argument",
                f"Matmul got {given}. It takes a MatmulType each for A, B, C and the bias, and "
                "then a MatmulConfig.",
            )
        check_types(a, b, c)
        if a.layout or b.layout or c.layout or not config.isBiasBatch:
            check_batch_config(a, b, c, config)
        self._a_type, self._b_type, self._c_type, self._bias_type = a, b, c, bias
        self._config, self._policy = config, as_enum(MatmulPolicy, policy, "policy")
        if self._policy is MatmulPolicy.NBuffer33 or (self._policy and a.layout):
            raise unsupported(f"The policy {self._policy.name}" + " in a batch" * bool(a.layout))
        self._result_c0 = c.dtype.result_c0
        if config.isEnableChannelSplit:
            if c.dtype is not float32 or c.format is not CubeFormat.NZ:
                raise KernelError(
                    "bad-config",
                    f"isEnableChannelSplit needs a float32 NZ C, not {c.dtype} {c.format.name}.",
                )
            self._result_c0 = c.dtype.c0
        self._core: Core | None = None
        self._tiling: Tiling | None = None

    def _attach(self, core: Core) -> None:
        self._core, self._tiling = core, None

    def Init(self, tiling: TCubeTiling, pipe: Any = None) -> None:
        """Take a tiling, and forget all earlier settings."""
        core = current_core()
        if self._core is not core:
            if pipe is None or not core.launch.cube_only:
                raise _unregistered("Init")
            require_sys_workspace(core.sys_workspace)  # CUBE_ONLY may go without registering
            self._attach(core)
        mdl = self._config.doMultiDataLoad
        self._tiling = adopt_tiling(tiling, self._a_type.dtype, self._bias_type.dtype, mdl)
        self._launch = core.launch
        self._org, self._shape = self._tiling.org, self._tiling.share
        self._reset()

    def _reset(self) -> None:
        self._operands = Operands()
        self._message = self._operands if self._launch.cube_only else Operands()
        self._walk: Walk | None = None
        self._holder: Walk | None = None  # the walk whose latest tile waits in L0C
        self._c: Matrix | None = None

    # Settings

    def SetTensorA(self, gm: GlobalTensor | float, isTransposeA: bool = False) -> None:
        """Set A and restart the walk. Transposed, it is stored K x M.

        In the SCALAR format `gm` is a number, which fills A's one row, and the walk goes on.
        """
        if self._a_type.format is CubeFormat.SCALAR:
            tiling = self._ready("SetTensorA")
            if (
                not isinstance(gm, Real)
                or isTransposeA
                or (isinstance(gm, int) and abs(gm) > 2**128)
            ):
                raise KernelError("bad-tensor", f"A is SCALAR: pass one number, not {shorten(gm)}.")
            row = np.full(tiling.share[_K] + tiling.base[_K], gm, self._a_type.dtype.dtype)
            self._message.a = Input(private_pointer("the scalar A", row), False)
            self._note_change("SetTensorA")
        else:
            self._message.a = self._input(gm, self._a_type, isTransposeA, "SetTensorA")

    def SetTensorB(self, gm: GlobalTensor, isTransposeB: bool = False) -> None:
        """Set B and restart the walk. Transposed, it is stored N x K."""
        self._message.b = self._input(gm, self._b_type, isTransposeB, "SetTensorB")

    def SetBias(self, biasGlobal: GlobalTensor) -> None:
        """Start each column from its bias. In MIX, repeat this with every SetTensor."""
        if not self._ready("SetBias").has_bias:
            raise KernelError(
                "bias-not-tiled",
                "SetBias was called, but the tiling has isBias = 0 and leaves the bias no room. "
                "Call SetBias(True) on the host's tiler.",
            )
        check_bias_type(self._a_type, self._c_type, self._bias_type)
        self._message.bias = pointer_of(biasGlobal, self._bias_type.dtype, "SetBias")
        if self._launch.cube_only:
            self._walk = None

    def DisableBias(self) -> None:
        self._ready("DisableBias")
        self._message.bias = None
        if self._launch.cube_only:
            self._note_change("DisableBias")

    ClearBias = DisableBias

    def SetQuantScalar(self, quantScalar: int) -> None:
        """Scale every result by one 64-bit parameter, as `pack_quant` makes it."""
        word = np.array([as_int(quantScalar, "quantScalar") % 2**64], np.uint64)
        self._set_quant(Quant(private_pointer("the scalar", word), False), "SetQuantScalar")

    def SetQuantVector(self, quantTensor: GlobalTensor) -> None:
        """Scale each column by its own parameter, from a uint64 tensor."""
        pointer = pointer_of(quantTensor, uint64, "SetQuantVector")
        self._set_quant(Quant(pointer, True), "SetQuantVector")

    def SetHF32(self, enableHF32: bool = False, transMode: int = 0) -> None:
        """Round float32 inputs to 11 fraction bits: ties to even (0) or away (1). Outlasts End."""
        self._ready("SetHF32")
        mode = int(as_flag(transMode, "transMode"))
        current_core().hf32_mode = mode if as_flag(enableHF32, "enableHF32") else None
        self._note_change("SetHF32")
        self._discard_message("SetHF32")

    def SetTail(self, tailM: int = _KEEP, tailN: int = _KEEP, tailK: int = _KEEP) -> None:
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
        if org[:4] != self._org[:4]:
            self._note_change("SetOrgShape")
        self._org, self._c = org, None
        self._discard_message("SetOrgShape")

    def SetSubBlockIdx(self, subBlockIdx: int) -> None:
        """Registering does this. Without it, a CUBE_ONLY kernel passes 0."""
        if subBlockIdx != GetSubBlockIdx():
            raise KernelError(
                "bad-registration",
                f"SetSubBlockIdx got {shorten(subBlockIdx)}; here, pass {GetSubBlockIdx()}.",
            )

    def GetSubBlockIdx(self) -> int:
        return GetSubBlockIdx()

    def End(self) -> None:
        """Free L1 and L0 for another object. Tensors and shapes stay set."""
        self._ready("End")
        core, self._holder = current_core(), None
        if core.cube_user is self:
            core.cube_user = None
        if not self._config.enUnitFlag:  # with it, a tile left behind blocks the next one for ever
            core.tile_inputs = []

    def __getattr__(self, name: str) -> Any:
        raise missing_name("Matmul", name)

    # State

    def _ready(self, call: str) -> Tiling:
        if self._tiling is None or self._core is not current_core():
            raise _unregistered(call)
        return self._tiling

    def _input(self, gm: Any, kind: MatmulType, transpose: bool, call: str) -> Input:
        self._ready(call)
        pointer, transpose = pointer_of(gm, kind.dtype, call), as_flag(transpose, "isTranspose")
        if transpose != kind.isTrans and (transpose or kind.dtype.bits != 16):
            rule = "A transpose needs isTrans" if transpose else f"For {kind.dtype} they must agree"
            raise KernelError(
                "transpose-mismatch",
                f"{call} has isTranspose = {transpose}, and its MatmulType has isTrans = "
                f"{kind.isTrans}. {rule}, or a chip computes garbage.",
            )
        if self._launch.cube_only:
            self._walk = None
        return Input(pointer, transpose)

    def _discard_message(self, call: str) -> None:
        if not self._launch.cube_only and self._message != Operands():
            self._message = Operands()
            self._launch.warn_once(
                "settings-lost",
                f"In MIX, {call} discards any SetTensor, SetBias, SetTail and SetQuant before it. "
                "Call it first.",
            )

    def _set_quant(self, quant: Quant, call: str) -> None:
        self._ready(call)
        a, c, earlier = (
            self._a_type.dtype,
            self._c_type.dtype,
            self._message.quant or self._operands.quant,
        )
        if not is_quantised(a, c):
            raise KernelError("bad-quant", f"{a} to {c} is not quantised; drop {call}.")
        if earlier is not None and earlier.is_per_column and not quant.is_per_column:
            raise KernelError(
                "bad-quant", f"{call} follows SetQuantVector, whose mode sticks. Call Init first."
            )
        self._message.quant = quant
        self._note_change(call)

    def _set_shape(self, given: Shape, call: str) -> None:
        tiling = self._ready(call)
        m, n, k = (as_int(extent, f"{call}'s extent") for extent in given)
        for axis, extent in zip("MNK", (m, n, k), strict=True):
            if extent != _KEEP and not 0 < extent <= INT32_MAX:
                raise KernelError(
                    "bad-tail",
                    f"{call} got {axis} = {extent}, and a share needs at least 1. A core with no "
                    "work must return first: compare GetBlockIdx() with the tiling's usedCoreNum.",
                )
        base_k, tiled_k = tiling.base[_K], tiling.share[_K]
        if ceil_div(k, base_k) > ceil_div(tiled_k, base_k):
            raise KernelError(
                "bad-tail",
                f"{call} raises K to {k}, but L1 was laid out for singleCoreK = {tiled_k}. Tile "
                "for the largest K that this object will use.",
            )
        if self._launch.cube_only:
            self._apply_tail((m, n, k), call)
        else:
            self._message.tail = (m, n, k)

    def _apply_tail(self, tail: Shape, call: str) -> None:
        m, n, k = (old if new == _KEEP else new for old, new in zip(self._shape, tail, strict=True))
        if (m, n, k) != self._shape:
            self._note_change(call)
            self._shape, self._c = (m, n, k), None

    def _note_change(self, call: str) -> None:
        """Note a change that the walk under way, if any, cannot follow."""
        for walk in filter(None, (self._walk, self._holder)):
            walk.changed_by = call

    def _take_l0c(self, call: str) -> None:
        """Make way for a new tile."""
        core = current_core()
        if core.tile_inputs and self._config.enUnitFlag:
            raise KernelError(
                "call-order",
                f"{call} follows an Iterate whose tile was never taken, which hangs a chip while "
                "enUnitFlag is on. Call GetTensorC after each Iterate.",
            )
        self._holder, core.tile_inputs = None, []

    def _take_cube(self, call: str) -> None:
        """Claim L1 and L0, and in MIX send the pending settings."""
        core = current_core()
        if core.cube_user is not self:
            if core.cube_user is not None:
                raise KernelError(
                    "call-order",
                    f"{call} starts while another Matmul object holds L1 and L0. Call End on that "
                    "one first.",
                )
            core.cube_user = self
        if self._message is not self._operands:
            self._send_message(call)

    def _send_message(self, call: str) -> None:
        message, self._message = self._message, Operands()
        if message.a is None and message.b is None:
            if message != self._message:
                self._launch.warn_once(
                    "settings-lost",
                    f"In MIX, {call} ignores SetBias, SetTail and SetQuant unless a SetTensor "
                    "comes with them. Set a tensor again.",
                )
            return
        self._walk = None
        earlier = self._operands
        self._operands = Operands(
            message.a or earlier.a,
            message.b or earlier.b,
            message.bias,
            message.quant or earlier.quant,
        )
        if message.tail is not None:
            self._apply_tail(message.tail, call)

    def _inputs(self, call: str) -> tuple[Input, Input]:
        a, b = self._operands.a, self._operands.b
        if a is None or b is None:
            name = "A" if a is None else "B"
            raise KernelError("call-order", f"{call} has no {name}. Call SetTensor{name} first.")
        return a, b

    def _input_matrices(self, a: Input, b: Input) -> list[Matrix]:
        """This core's shares of A and B, as stored."""
        tiling, shape, org = self._ready("Matmul"), self._shape, self._org
        a_axes = tiling.axis(_M, shape, org.m), tiling.axis(_K, shape, org.ka)
        b_axes = tiling.axis(_K, shape, org.kb), tiling.axis(_N, shape, org.n)
        a_format = self._a_type.format
        if a_format in ONE_ROW:
            if shape[_M] != 1:
                raise KernelError(
                    "bad-shape",
                    f"A is {a_format.name}, so M must be 1, not {shape[_M]}. Call SetTail(1).",
                )
            if (offset := a.pointer.address - a.pointer.buffer.start) % _VECTOR_ALIGNMENT:
                raise KernelError(
                    "bad-address",
                    f"A is {a_format.name} and starts at byte {offset}; a chip needs a multiple of "
                    f"{_VECTOR_ALIGNMENT}. Use the ND format, which needs no alignment.",
                )
            a_format, a_axes = CubeFormat.ND, (a_axes[0], a_axes[1]._replace(whole=0))  # no pitch
        a_rows, a_columns = a_axes[::-1] if a.is_transposed else a_axes
        b_rows, b_columns = b_axes[::-1] if b.is_transposed else b_axes
        return [
            Matrix("A", a.pointer, a_format, a_rows, a_columns),
            Matrix("B", b.pointer, self._b_type.format, b_rows, b_columns),
        ]

    def _product(self, a: Source, b: Source, bias: Pointer | None) -> Product:
        tiling, core, config = self._ready("Matmul"), current_core(), self._config
        order = (
            tiling.order if config.iterateOrder is IterateOrder.UNDEF else int(config.iterateOrder)
        )
        conversion = FROM_INT4 if self._a_type.dtype is int4 else AS_STORED
        if self._a_type.dtype is float32 and core.hf32_mode is not None:
            conversion = HF32_EVEN + core.hf32_mode
        first_k = 0
        if config.enableKdimReorderLoad:
            cube = core.index // core.launch.cores_per_block
            first_k = cube % ceil_div(self._shape[_K], tiling.k_chunk) * tiling.k_chunk
        return Product(
            TYPE_CODES[self._a_type.dtype.name],
            *self._shape,
            *tiling.base,
            order,
            tiling.groups[order],
            conversion,
            first_k,
            a,
            b,
            bias.address if bias else 0,
            TYPE_CODES[self._bias_type.dtype.name],
        )


def _unregistered(call: str) -> KernelError:
    return KernelError(
        "call-order",
        f"{call} uses a Matmul that has no tiling on this core. Call REGIST_MATMUL_OBJ(pipe, "
        "GetSysWorkSpacePtr(), matmul, tiling) first.",
    )


def atomic_mode(enAtomic: int) -> int:
    if enAtomic not in (0, 1, 2, 3):
        raise InputError(
            "bad-argument",
            f"enAtomic is {shorten(enAtomic)}; use 0, or 1 to add, 2 for max, 3 for min.",
        )
    return int(enAtomic)
