"""`MatmulApiTiling`: collects the settings of one matmul, and tiles it for one core."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import DType, as_dtype, float32, int8
from ascend_jit.base.enums import CubeFormat, TPosition, as_enum
from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, INT32_MAX, as_flag, as_int, round_up
from ascend_jit.chips import DEFAULT_SOC, Chip, find_chip
from ascend_jit.host.cube_tiling import FIELDS, Declared, TCubeTiling, as_tiling
from ascend_jit.host.enums import (
    DequantType,
    MatrixMadType,
    MatrixTraverse,
    ScheduleType,
    SocVersion,
)
from ascend_jit.host.platform import PlatformAscendC, PlatformInfo
from ascend_jit.host.tiler.advice import working_setting
from ascend_jit.host.tiler.plan import plan
from ascend_jit.host.tiler.request import UNSET, Operand, Refusal, Request, Unsplittable

_INPUT_POSITIONS = (
    TPosition.GM,
    TPosition.VECOUT,
    TPosition.VECCALC,
    TPosition.VECIN,
    TPosition.TSCM,
)
_RESULT_POSITIONS = (*_INPUT_POSITIONS, TPosition.CO1, TPosition.CO2)
_FORMATS = {
    "A": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.VECTOR),
    "B": (CubeFormat.ND, CubeFormat.NZ),
    "C": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.ND_ALIGN),
    "The bias": (CubeFormat.ND,),
}
_LAYOUT_FIELDS = {x: [name for name in FIELDS if name.startswith(f"{x}Layout")] for x in "ABC"}
_UNSET_OPERAND = Operand(float32, CubeFormat.ND, False)


@dataclass
class MatmulConfigParams:
    """The arguments of `SetMatmulConfigParams`, as one object."""

    mmConfigType: int = 1  # 0 is the Norm template, 1 is MDL
    enableL1CacheUB: bool = False
    scheduleType: ScheduleType = ScheduleType.INNER_PRODUCT
    traverse: MatrixTraverse = MatrixTraverse.NOSET
    enVecND2NZ: bool = False


class _WholeShape(NamedTuple):
    M: int
    N: int
    Ka: int
    Kb: int


class MatmulApiTiling:
    """The tiler for one core.

    As in C++, setters return 0, and a failure returns -1; `last_error` then says why. An argument
    that C++ would not compile, or a feature that is not emulated, raises an `InputError`.
    """

    def __init__(self, platform: PlatformAscendC | PlatformInfo | None = None) -> None:
        self.last_error = ""
        self._chip = self._budget = _chip_of(platform)
        self._a = self._b = self._c = self._bias = _UNSET_OPERAND
        self._has_bias = False
        self._shape = (UNSET, UNSET, UNSET)
        self._whole = _WholeShape(UNSET, UNSET, UNSET, UNSET)
        self._pinned_base = (UNSET, UNSET, UNSET)
        self._traverse = MatrixTraverse.NOSET
        self._dequant = DequantType.SCALAR
        self._schedule = ScheduleType.INNER_PRODUCT
        self._is_mdl = True
        self._is_sparse = False
        self._batch_fields: dict[str, int] = {}
        self._is_normal_batch = False
        self._result: dict[str, int] = {}  # the fields of the last GetTiling, if it succeeded
        self._tiled_shape = self._shape

    # The operands

    def SetAType(
        self, pos: TPosition, type: CubeFormat, dataType: Any, isTrans: bool = False
    ) -> int:
        self._a = _operand("A", pos, type, dataType, isTrans)
        return 0

    def SetBType(
        self, pos: TPosition, type: CubeFormat, dataType: Any, isTrans: bool = False
    ) -> int:
        self._b = _operand("B", pos, type, dataType, isTrans)
        return 0

    def SetCType(self, pos: TPosition, type: CubeFormat, dataType: Any) -> int:
        self._c = _operand("C", pos, type, dataType, False)
        return 0

    def SetBiasType(self, pos: TPosition, type: CubeFormat, dataType: Any) -> int:
        self._bias = _operand("The bias", pos, type, dataType, False)
        return 0

    def EnableBias(self, isBiasIn: bool = False) -> int:
        self._has_bias = as_flag(isBiasIn, "isBiasIn")
        return 0

    SetBias = EnableBias

    def SetDequantType(self, dequantType: DequantType) -> int:
        """TENSOR keeps room in L1 for a scale per column."""
        self._dequant = as_enum(DequantType, dequantType, "dequantType")
        return 0

    def SetSparse(self, isSparseIn: bool = False) -> int:
        """B keeps two of every four values along K. The shape still counts all four."""
        self._is_sparse = as_flag(isSparseIn, "isSparseIn")
        return 0

    # The shape

    def SetShape(self, m: int, n: int, k: int) -> int:
        """The product to tile. An extent of -1 is taken from `SetOrgShape`."""
        self._shape = (as_int32(m, "m"), as_int32(n, "n"), as_int32(k, "k"))
        return 0

    def SetOrgShape(self, orgM: int, orgN: int, orgKa: int, orgKb: int | None = None) -> int:
        """The whole matrices, which set the strides: A is orgM x orgKa, B is orgKb x orgN."""
        self._whole = _WholeShape(
            as_int32(orgM, "orgM"),
            as_int32(orgN, "orgN"),
            as_int32(orgKa, "orgKa"),
            as_int32(orgKa if orgKb is None else orgKb, "orgKb"),
        )
        return 0

    # Limits on the choice

    def SetFixSplit(self, baseM: int = UNSET, baseN: int = UNSET, baseK: int = UNSET) -> int:
        """Pin baseM and baseN. Like the vendor's tiler, this checks baseK and then ignores it."""
        pins = (as_int32(baseM, "baseM"), as_int32(baseN, "baseN"), as_int32(baseK, "baseK"))
        units = (FRACTAL, FRACTAL, self._a.dtype.c0)
        for axis, size, unit in zip("MNK", pins, units, strict=True):
            if size != UNSET and (size < 1 or size % unit):
                return self._fail(
                    f"base{axis} cannot be pinned to {size}. Use a positive multiple of {unit}, "
                    f"such as {round_up(max(size, 1), unit)}, or -1 to leave it to the tiler."
                )
        self._pinned_base = pins
        return 0

    def SetBufferSpace(
        self, l1Size: int = UNSET, l0CSize: int = UNSET, ubSize: int = UNSET, btSize: int = UNSET
    ) -> int:
        """Shrink the bytes that the tiling may use. A budget never grows back."""
        budgets: dict[str, Any] = {}
        for name, field, value, unit in (
            ("l1Size", "l1_bytes", l1Size, BLOCK_BYTES),
            ("l0CSize", "l0c_bytes", l0CSize, BLOCK_BYTES),
            ("ubSize", "ub_bytes", ubSize, BLOCK_BYTES),
            ("btSize", "bias_table_bytes", btSize, 1),
        ):
            size, current = as_int(value, name), getattr(self._budget, field)
            if not UNSET <= size <= current:
                return self._fail(
                    f"{name} cannot be {size}: budgets only shrink. Use 0 to {current} bytes, or "
                    "-1 to keep it."
                )
            if size != UNSET:
                budgets[field] = size // unit * unit
        self._budget = replace(self._budget, **budgets)
        return 0

    def SetTraverse(self, traverse: MatrixTraverse | str) -> int:
        self._traverse = as_enum(MatrixTraverse, traverse, "traverse")
        return 0

    def SetMatmulConfigParams(
        self,
        mmConfigType: int | MatmulConfigParams = 1,
        enableL1CacheUB: bool = False,
        scheduleType: ScheduleType = ScheduleType.INNER_PRODUCT,
        traverse: MatrixTraverse = MatrixTraverse.NOSET,
        enVecND2NZ: bool = False,
    ) -> None:
        """Describe the kernel's template. This overwrites an earlier `SetTraverse`.

        Norm and MDL get the same tiling, except that MDL's OUTER_PRODUCT needs K in one block. The
        two switches change nothing on these chips.
        """
        if isinstance(mmConfigType, MatmulConfigParams):
            self.SetMatmulConfigParams(**vars(mmConfigType))
            return
        if as_int(mmConfigType, "mmConfigType") not in (0, 1):
            raise unsupported(f"mmConfigType {mmConfigType}", "Use 0 for Norm or 1 for MDL.")
        schedule = as_enum(ScheduleType, scheduleType, "scheduleType")
        as_flag(enableL1CacheUB, "enableL1CacheUB")
        as_flag(enVecND2NZ, "enVecND2NZ")
        self.SetTraverse(traverse)
        self._is_mdl, self._schedule = mmConfigType == 1, schedule

    # Batches

    def SetALayout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("A", b, s, n, g, d)

    def SetBLayout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("B", b, s, n, g, d)

    def SetCLayout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("C", b, s, n, g, d)

    def SetBatchInfoForNormal(self, batchA: int, batchB: int, m: int, n: int, k: int) -> int:
        self._is_normal_batch = True
        self.SetALayout(batchA, m, 1, 1, k)
        self.SetBLayout(batchB, n, 1, 1, k)
        return self.SetCLayout(max(batchA, batchB), m, 1, 1, n)

    def SetBatchNum(self, batch: int) -> int:
        self._batch_fields["BatchNum"] = as_int32(batch, "batch")
        return 0

    # Settings that the vendor's tiler takes and ignores

    def SetSplitRange(
        self,
        maxBaseM: int = UNSET,
        maxBaseN: int = UNSET,
        maxBaseK: int = UNSET,
        minBaseM: int = UNSET,
        minBaseN: int = UNSET,
        minBaseK: int = UNSET,
    ) -> int:
        """Reserved, and without effect. `SetFixSplit` pins the base block."""
        return 0

    def SetDoubleBuffer(
        self,
        a: bool,
        b: bool,
        c: bool,
        bias: bool,
        transND2NZ: bool = True,
        transNZ2ND: bool = True,
    ) -> int:
        """Reserved, and without effect: L0A and L0B are always double, and L0C single."""
        return 0

    def SetMadType(self, madType: MatrixMadType) -> int:
        """HF32 is the kernel's choice, and leaves the tiling as it is."""
        if as_enum(MatrixMadType, madType, "madType") is MatrixMadType.MXMODE:
            raise unsupported("MXMODE, a mode of the Ascend 950,", "Use NORMAL.")
        return 0

    # Features that are not emulated

    def SetScaleAType(self, pos: TPosition, type: CubeFormat, isTrans: bool = False) -> int:
        raise unsupported("SetScaleAType, for the MX types of the Ascend 950,")

    def SetScaleBType(self, pos: TPosition, type: CubeFormat, isTrans: bool = True) -> int:
        raise unsupported("SetScaleBType, for the MX types of the Ascend 950,")

    # The result

    def GetTiling(self, tiling: TCubeTiling) -> int:
        """Fill `tiling` and return 0; or leave it alone, set `last_error` and return -1.

        A B in TSCM that the cores cannot split finely enough fails with 1, as in C++.
        """
        fields = vars(as_tiling(tiling))
        self._result = {}
        m, n, k = (_first_set(*pair) for pair in zip(self._shape, self._whole[:3], strict=True))
        if self._shape[2] == UNSET:
            k = min(self._whole.Ka, self._whole.Kb)
        whole = _WholeShape(*map(_first_set, self._whole, (m, n, k, k)))
        if min(m, n, k, *whole) < 1:
            return self._fail(
                f"The shape is {m}x{n}x{k} (MxNxK) and the original shape {tuple(whole)} (M, N, "
                "Ka, Kb). Call SetShape or SetOrgShape with extents of 1 or more."
            )
        if self._is_sparse and not (self._b.dtype is int8 and self._b.transposed):
            return self._fail(
                f"SetSparse needs a transposed int8 B, and B is {self._b.dtype} with isTrans = "
                f"{self._b.transposed}. Change SetBType, or drop SetSparse."
            )
        request = self._request(m, n, k)
        try:
            chosen = plan(request)
        except Unsplittable as refusal:
            self.last_error = str(refusal)
            return 1
        except Refusal as refusal:
            return self._fail(f"{refusal} {working_setting(request, self._chip)}")
        if fault := self._batch_fault(
            chosen["singleCoreM"], chosen["singleCoreN"], chosen["singleCoreK"]
        ):
            return self._fail(fault)
        self._result = dict.fromkeys(FIELDS, 0) | chosen | whole._asdict() | self._batch_fields
        self._tiled_shape = (m, n, k)
        fields.update(self._result)
        tiling.declare(
            Declared((self._a, self._b, self._c), request.bias, request.has_column_scales)
        )
        self.last_error = ""
        return 0

    def GetBaseM(self) -> int:
        """The chosen baseM. Before `GetTiling` it is the pinned one, or -1; likewise N and K."""
        return self._result.get("baseM", self._pinned_base[0])

    def GetBaseN(self) -> int:
        return self._result.get("baseN", self._pinned_base[1])

    def GetBaseK(self) -> int:
        return self._result.get("baseK", self._pinned_base[2])

    def _result_for(self, getter: str) -> dict[str, int]:
        if not self._result:
            advice = self.last_error or "Call GetTiling first."
            raise InputError("no-tiling", f"{getter} has no tiling to report. {advice}")
        return self._result

    def _request(self, m: int, n: int, k: int) -> Request:
        return Request(
            m=m,
            n=n,
            k=k,
            a=self._a,
            b=self._b,
            c=self._c,
            bias=self._bias.dtype if self._has_bias else None,
            has_column_scales=self._dequant is DequantType.TENSOR,
            budget=self._budget,
            base_m=self._pinned_base[0],
            base_n=self._pinned_base[1],
            traverse=self._traverse,
            schedule=self._schedule,
            is_mdl=self._is_mdl,
            is_batch=any(self._batch_fields.values()),
            is_sparse=self._is_sparse,
        )

    def _batch_fault(self, m: int, n: int, k: int) -> str | None:
        """In every layout but NORMAL, a whole call's matrices must fit L1."""
        products, room = self._batch_fields.get("BatchNum", 0), self._budget.l1_bytes
        each = ((m + n) * k + self._has_bias * n) * self._a.dtype.bits // 8
        if self._is_normal_batch or products * each <= room:
            return None
        fix = f"SetBatchNum({room // each}), or " if each <= room else ""
        return (
            f"{products} products of {m}x{n}x{k} need {products * each} bytes of L1, and {room} "
            f"are available. Use {fix}the NORMAL layout, with SetBatchInfoForNormal."
        )

    def _set_layout(self, operand: str, *axes: int) -> int:
        names = _LAYOUT_FIELDS[operand]
        self._batch_fields.update(zip(names, list(map(as_int32, axes, names)), strict=True))
        return 0

    def _fail(self, reason: str) -> int:
        self.last_error = reason
        return -1


def as_int32(value: Any, name: str) -> int:
    number = int(as_int(value, name))
    if abs(number) > INT32_MAX:
        raise InputError(
            "bad-argument", f"{name} is {shorten(number)}, but an int32 ends at {INT32_MAX}."
        )
    return number


def _first_set(value: int, fallback: int) -> int:
    return fallback if value == UNSET else value


def _operand(name: str, position: Any, layout: Any, dtype: Any, transposed: Any) -> Operand:
    position = as_enum(TPosition, position, "pos")
    layout = as_enum(CubeFormat, layout, "type")
    if position not in (_RESULT_POSITIONS if name == "C" else _INPUT_POSITIONS):
        raise unsupported(f"{name} in {position.name}", "Use GM, TSCM or a position in UB.")
    if name == "The bias" and position is TPosition.TSCM:
        raise unsupported("A bias in TSCM, a feature of the Ascend 950,", "Use GM or VECOUT.")
    if layout not in _FORMATS[name]:
        choices = " or ".join(choice.name for choice in _FORMATS[name])
        where = "except on the Ascend 950" if layout is CubeFormat.COLUMN_MAJOR else "here"
        raise InputError("bad-format", f"{name} cannot be {layout.name} {where}; use {choices}.")
    element: DType = as_dtype(dtype, "dataType")
    return Operand(element, layout, as_flag(transposed, "isTrans"), position)


def _chip_of(platform: Any) -> Chip:
    if platform is None:
        return find_chip(DEFAULT_SOC)
    if isinstance(platform, PlatformAscendC):
        return platform._chip
    if not isinstance(platform, PlatformInfo):
        raise InputError(
            "bad-argument",
            f'A tiler takes a PlatformAscendC, such as PlatformAscendC("{DEFAULT_SOC}"), a '
            f"PlatformInfo or nothing, not {shorten(platform)}.",
        )
    version = as_enum(SocVersion, platform.socVersion, "socVersion")
    if version is not SocVersion.ASCEND910B:
        raise unsupported(f"The chip {version.name}", "Use ASCEND910B, which covers A2 and A3.")
    return replace(
        find_chip(DEFAULT_SOC),
        l1_bytes=as_int32(platform.l1Size, "l1Size"),
        l0c_bytes=as_int32(platform.l0CSize, "l0CSize"),
        ub_bytes=as_int32(platform.ubSize, "ubSize"),
        l0a_bytes=as_int32(platform.l0ASize, "l0ASize"),
        l0b_bytes=as_int32(platform.l0BSize, "l0BSize"),
    )
