"""The tiling classes, which collect the settings of one matmul and then tile it."""

from dataclasses import dataclass, replace
from typing import Any

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import float32
from ascend_jit.base.enums import CubeFormat, TPosition, as_enum
from ascend_jit.base.errors import InputError, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_flag, as_int, ceil_div
from ascend_jit.host.cube_tiling import FIELDS, Declared, TCubeTiling, as_tiling
from ascend_jit.host.enums import DequantType, MatrixMadType, MatrixTraverse, ScheduleType
from ascend_jit.host.platform import PlatformAscendC, PlatformInfo, chip_of
from ascend_jit.host.structs import as_int32
from ascend_jit.host.tiler.request import UNSET, Extents, Operand, Refusal, Request, Unsplittable
from ascend_jit.host.tiler.resolving import resolve
from ascend_jit.host.tiler.settings import Settings, WholeShape, checked_operand, checked_pin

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


class MatmulApiTiling:
    """The tiler for one core.

    As in C++, setters return 0, and a failure returns -1; `last_error` then says why. An argument
    that C++ would not compile, or a feature that is not emulated, raises an `InputError`.

    `platform` gives the sizes of the buffers; the default is an Atlas A2's. Describe the operands
    and the shape with the setters, and then call `GetTiling`. Extents count elements, and -1 leaves
    an argument unset.
    """

    is_lenient = True  # see `resolve`; C++ turns it off

    def __init__(self, platform: PlatformAscendC | PlatformInfo | None = None) -> None:
        self.last_error = ""
        chip, unset = chip_of(platform), _UNSET_OPERAND
        request = Request(UNSET, UNSET, UNSET, unset, unset, unset, chip)
        self._settings = Settings(chip, request, {})
        self._result: dict[str, int] = {}  # the fields of the last GetTiling, if it succeeded
        self._tiled = request  # and what it was for

    # The operands

    def SetAType(
        self, pos: TPosition, type: CubeFormat, dataType: Any, isTrans: bool = False
    ) -> int:
        """Describe A as the kernel's `MatmulType` does. The default is ND float32 in GM.

        `pos` is GM, TSCM or a position in UB, and `type` is ND, NZ or VECTOR. With `isTrans`, A is
        stored K x M.
        """
        return self._set(a=checked_operand("A", pos, type, dataType, isTrans))

    def SetBType(
        self, pos: TPosition, type: CubeFormat, dataType: Any, isTrans: bool = False
    ) -> int:
        """Describe B as the kernel's `MatmulType` does. The default is ND float32 in GM.

        `pos` is GM, TSCM or a position in UB, and `type` is ND or NZ. With `isTrans`, B is stored N
        x K.
        """
        return self._set(b=checked_operand("B", pos, type, dataType, isTrans))

    def SetCType(self, pos: TPosition, type: CubeFormat, dataType: Any) -> int:
        """Describe C: `type` is ND, NZ or ND_ALIGN. In UB, a base block must fit that budget."""
        return self._set(c=checked_operand("C", pos, type, dataType, False))

    def SetBiasType(self, pos: TPosition, type: CubeFormat, dataType: Any) -> int:
        """Describe the bias, which is ND in GM or UB. It counts only after `SetBias(True)`."""
        return self._keep(bias_dtype=checked_operand("The bias", pos, type, dataType, False).dtype)

    def EnableBias(self, isBiasIn: bool = False) -> int:
        """Keep room for a bias, which limits baseN to 256. Also spelled `SetBias`."""
        return self._keep(has_bias=as_flag(isBiasIn, "isBiasIn"))

    SetBias = EnableBias

    def SetDequantType(self, dequantType: DequantType) -> int:
        """TENSOR keeps room in L1 for a scale per column."""
        kind = as_enum(DequantType, dequantType, "dequantType")
        return self._set(has_column_scales=kind is DequantType.TENSOR)

    def SetSparse(self, isSparseIn: bool = False) -> int:
        """B keeps two of every four values along K. The shape still counts all four."""
        return self._set(is_sparse=as_flag(isSparseIn, "isSparseIn"))

    # The shape

    def SetShape(self, m: int, n: int, k: int) -> int:
        """The product to tile. An extent of -1 is `SetOrgShape`'s M, N or Ka.

        While there is no original shape, this sets that too. So a second call changes no strides.
        """
        m, n, k = map(as_int32, (m, n, k), "mnk")
        if self._settings.whole == WholeShape():
            self._keep(whole=WholeShape(m, n, k, k), is_whole_implied=min(m, n, k) > 0)
        return self._set(m=m, n=n, k=k)

    def SetOrgShape(self, orgM: int, orgN: int, orgKa: int, orgKb: int | None = None) -> int:
        """The whole matrices, which set the strides: A is orgM x orgKa, B is orgKb x orgN."""
        extents = orgM, orgN, orgKa, orgKa if orgKb is None else orgKb
        whole = WholeShape(*map(as_int32, extents, ("orgM", "orgN", "orgKa", "orgKb")))
        return self._keep(whole=whole, is_whole_implied=False)

    # Limits on the choice

    def SetFixSplit(self, baseM: int = UNSET, baseN: int = UNSET, baseK: int = UNSET) -> int:
        """Pin baseM and baseN; -1 keeps an earlier pin. baseK is only checked, as the vendor's is.

        Each counts elements: baseM and baseN in multiples of 16, and baseK in multiples of 32 bytes
        of A's type. Otherwise this returns -1. A 0 then pins nothing, and any other misfit pins
        the sides before it.
        """
        sizes = Extents(*map(as_int32, (baseM, baseN, baseK), ("baseM", "baseN", "baseK")))
        given = dict(zip("MNK", sizes, strict=True))
        zeros = {axis: 0 for axis, size in given.items() if not size}
        for axis, size in (zeros or given).items():
            try:
                side = {axis.lower(): checked_pin(axis, size, self._request.a.dtype)}
            except Refusal as refusal:
                return self._fail(str(refusal))
            if size != UNSET:
                pins, base = self._settings.pins, self._settings.base
                self._keep(pins=pins._replace(**side), base=base._replace(**side))
        return self._keep(latest_pins=sizes)

    def SetBufferSpace(
        self, l1Size: int = UNSET, l0CSize: int = UNSET, ubSize: int = UNSET, btSize: int = UNSET
    ) -> int:
        """Shrink the bytes that the tiling may use. A budget never grows back.

        The first three are rounded down to 32 bytes; `btSize` is the bias table. A size above the
        current budget returns -1, and changes nothing.
        """
        budgets: dict[str, Any] = {}
        for name, field, value, unit in (
            ("l1Size", "l1_bytes", l1Size, BLOCK_BYTES),
            ("l0CSize", "l0c_bytes", l0CSize, BLOCK_BYTES),
            ("ubSize", "ub_bytes", ubSize, BLOCK_BYTES),
            ("btSize", "bias_table_bytes", btSize, 1),
        ):
            size, current = as_int(value, name), getattr(self._request.budget, field)
            if not UNSET <= size <= current:
                return self._fail(
                    f"{name} cannot be {size}: budgets only shrink. Use 0 to {current} bytes, or "
                    "-1 to keep it."
                )
            if size != UNSET:
                budgets[field] = size // unit * unit
        return self._set(budget=replace(self._request.budget, **budgets))

    def SetTraverse(self, traverse: MatrixTraverse | str) -> int:
        """Pin the axis along which `Iterate` advances first: FIRSTM, FIRSTN or NOSET."""
        return self._set(traverse=as_enum(MatrixTraverse, traverse, "traverse"))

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
        two switches change nothing on these chips, and `enableL1CacheUB` warns.
        """
        if isinstance(mmConfigType, MatmulConfigParams):
            self.SetMatmulConfigParams(**vars(mmConfigType))
            return
        if as_int(mmConfigType, "mmConfigType") not in (0, 1):
            raise unsupported(f"mmConfigType {mmConfigType}", "Use 0 for Norm or 1 for MDL.")
        schedule = as_enum(ScheduleType, scheduleType, "scheduleType")
        if as_flag(enableL1CacheUB, "enableL1CacheUB"):
            warn("not-on-a2", "An A2 or A3 has no enableL1CacheUB. Pass false.")
        as_flag(enVecND2NZ, "enVecND2NZ")
        self.SetTraverse(traverse)
        self._set(is_mdl=mmConfigType == 1, schedule=schedule)

    # Batches

    def SetALayout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        """A's axes in a BSNGD, SBNGD or BNGS1S2 batch: batch, rows, heads, groups and columns."""
        return self._set_layout("A", b, s, n, g, d)

    def SetBLayout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        """B's axes in a batch, as in `SetALayout`."""
        return self._set_layout("B", b, s, n, g, d)

    def SetCLayout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        """C's axes in a batch, as in `SetALayout`: `s` is S1, and `d` is S2."""
        return self._set_layout("C", b, s, n, g, d)

    def SetBatchInfoForNormal(self, batchA: int, batchB: int, m: int, n: int, k: int) -> int:
        """A batch in the NORMAL layout: `batchA` matrices of m x k, and `batchB` of k x n."""
        self._keep(is_normal_batch=True)
        self.SetALayout(batchA, m, 1, 1, k)
        self.SetBLayout(batchB, n, 1, 1, k)
        return self.SetCLayout(max(batchA, batchB), m, 1, 1, n)

    def SetBatchNum(self, batch: int) -> int:
        """The products in one `IterateBatch`. Outside the NORMAL layout, all must fit L1."""
        return self._set_batch({"BatchNum": as_int32(batch, "batch")})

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
        """Raises an `InputError`: scales belong to the Ascend 950's MX types."""
        raise unsupported("SetScaleAType, for the MX types of the Ascend 950,")

    def SetScaleBType(self, pos: TPosition, type: CubeFormat, isTrans: bool = True) -> int:
        """Raises an `InputError`: scales belong to the Ascend 950's MX types."""
        raise unsupported("SetScaleBType, for the MX types of the Ascend 950,")

    # The result

    def GetTiling(self, tiling: TCubeTiling) -> int:
        """Fill `tiling` and return 0; or leave it alone, set `last_error` and return -1.

        A B in TSCM that the cores cannot split finely enough fails with 1, as in C++. The base
        block stays pinned for this tiler's next `GetTiling`.
        """
        fields, self._result = vars(as_tiling(tiling)), {}
        try:
            request, result = resolve(self._settings, self.is_lenient)
        except Refusal as refusal:
            self.last_error = str(refusal)
            return 1 if isinstance(refusal, Unsplittable) else -1
        self._tiled, self._result = request, result
        self._keep(base=Extents(result["baseM"], result["baseN"], result["baseK"]))
        fields.update(result)
        operands = request.a, request.b, request.c
        tiling.declare(Declared(operands, request.bias, request.has_column_scales))
        self.last_error = ""
        return 0

    def GetBaseM(self) -> int:
        """The chosen baseM. Before `GetTiling` it is the pinned one, or -1."""
        return self._settings.base.m

    def GetBaseN(self) -> int:
        """The chosen baseN. Before `GetTiling` it is the pinned one, or -1."""
        return self._settings.base.n

    def GetBaseK(self) -> int:
        """The chosen baseK. Before `GetTiling` it is the pinned one, or -1."""
        return self._settings.base.k

    def EnableL1BankConflictOptimise(self) -> bool:
        """False, whatever fits: only an Ascend 950's kernels can switch that on."""
        return False

    @property
    def _request(self) -> Request:
        return self._settings.request

    def _result_for(self, getter: str) -> dict[str, int]:
        if not self._result:
            advice = self.last_error or "Call GetTiling first."
            raise InputError("no-tiling", f"{getter} has no tiling to report. {advice}")
        return self._result

    def _keep(self, **settings: Any) -> int:
        self._settings = self._settings._replace(**settings)
        return 0

    def _set(self, **fields: Any) -> int:
        return self._keep(request=self._request._replace(**fields))

    def _set_batch(self, fields: dict[str, int]) -> int:
        return self._keep(batch_fields=self._settings.batch_fields | fields)

    def _set_layout(self, operand: str, *axes: int) -> int:
        names = _LAYOUT_FIELDS[operand]
        return self._set_batch(dict(zip(names, map(as_int32, axes, names), strict=True)))

    def _fail(self, reason: str) -> int:
        self.last_error = reason
        return -1


class MultiCoreMatmulTiling(MatmulApiTiling):
    """The tiler for several cores. It has every setter of `MatmulApiTiling` too."""

    def __init__(self, platform: PlatformAscendC | PlatformInfo | None = None) -> None:
        super().__init__(platform)
        self._set(cores=1)

    def SetDim(self, dim: int) -> int:
        """The cores on offer: cube cores for a cube-only kernel, vector cores for a MIX one."""
        return self._set(cores=as_int32(dim, "dim"))

    def EnableMultiCoreSplitK(self, flag: bool) -> None:
        """Let cores share K. The kernel must then zero C and add to it atomically."""
        self._set(split_k=as_flag(flag, "flag"))

    SetSplitK = EnableMultiCoreSplitK

    def SetSingleShape(
        self, singleM: int = UNSET, singleN: int = UNSET, singleK: int = UNSET
    ) -> int:
        """Pin one core's share. An axis given as 0 or less keeps its earlier pin, or stays whole.

        As with the vendor's tiler, usedCoreNum is then `SetDim`'s value, even if the shares add
        up to another count.
        """
        given = map(as_int32, (singleM, singleN, singleK), ("singleM", "singleN", "singleK"))
        pins = tuple(map(_if_positive, given, self._request.share or [UNSET] * 3))
        return self._set(share=pins if max(pins) > 0 else None)

    def SetSingleRange(
        self,
        maxM: int = UNSET,
        maxN: int = UNSET,
        maxK: int = UNSET,
        minM: int = UNSET,
        minN: int = UNSET,
        minK: int = UNSET,
    ) -> int:
        """Without effect, as in the vendor's tiler. `SetSingleShape` pins the share."""
        return 0

    def SetAlignSplit(self, alignM: int, alignN: int, alignK: int) -> int:
        """As in the vendor's tiler, only alignN counts, and only for a B in TSCM."""
        return self._set(align_n=_if_positive(as_int32(alignN, "alignN"), self._request.align_n))

    def GetSingleShape(self) -> tuple[int, int, int]:
        """singleCoreM, singleCoreN and singleCoreK of the last `GetTiling`."""
        result = self._result_for("GetSingleShape")
        return result["singleCoreM"], result["singleCoreN"], result["singleCoreK"]

    def GetCoreNum(self) -> tuple[int, int, int]:
        """usedCoreNum of the last `GetTiling`, and its numbers of shares along M and N."""
        result = self._result_for("GetCoreNum")
        m, n = self._tiled.m, self._tiled.n
        along_m, along_n = ceil_div(m, result["singleCoreM"]), ceil_div(n, result["singleCoreN"])
        return result["usedCoreNum"], along_m, along_n


class BatchMatmulTiling(MatmulApiTiling):
    """Tiles one pair of matrices for one core. The kernel shares the batch out itself."""

    def GetCoreNum(self) -> tuple[int, int, int, int, int]:
        """dim, mDim, nDim, batchCoreM and batchCoreN of the last `GetTiling`.

        mDim and nDim count the shares in the original shape. The last two are 1.
        """
        result = self._result_for("GetCoreNum")
        along_m, along_n = (ceil_div(result[axis], result[f"singleCore{axis}"]) for axis in "MN")
        return result["usedCoreNum"], along_m, along_n, 1, 1


def _if_positive(value: int, earlier: int) -> int:
    return value if value > 0 else earlier
