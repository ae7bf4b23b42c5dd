"""`MatmulType`, and the combinations of them that a `Matmul` takes."""

import functools
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ascend_jit.base.calls import with_declared_calls
from ascend_jit.base.dtypes import DType, accumulator_of, as_dtype, int4, int8
from ascend_jit.base.enums import CubeFormat, TPosition, as_enum
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.integers import as_flag
from ascend_jit.base.missing import only_on_950
from ascend_jit.chips.combinations import combination_fault


class LayoutMode(IntEnum):
    """How a batch's matrices are arranged. S and D are a matrix's rows and columns."""

    NONE = 0
    BSNGD = 1
    SBNGD = 2
    BNGS1S2 = 3
    NORMAL = 4


@with_declared_calls
@dataclass(frozen=True, init=False)
class MatmulType:
    """Where an operand lives, its format and its type.

    A and B are in GM, VECOUT or TSCM; C in GM, VECIN, VECCALC, CO1 or TSCM; the bias in GM or
    VECOUT. CO2 is GM on these chips. `format` is ND or NZ, or VECTOR or SCALAR for A, or ND_ALIGN
    for C. `isTrans` only permits a transpose, which `SetTensorA` or `SetTensorB` then asks for.
    `layout` arranges a batch. With `ibShare`, the two vector cores of a block use one copy of the
    operand in L1. `srcPos`, where TSCM is filled from, must be GM. `T` and `pos` are C++'s names
    for `dtype` and `position`.
    """

    position: TPosition
    format: CubeFormat
    dtype: DType
    isTrans: bool
    layout: LayoutMode
    ibShare: bool
    isSparse: bool = field(init=False)  # set by `SparseMatmulType`

    def __init__(
        self,
        position: TPosition,
        format: CubeFormat,
        dtype: Any,
        isTrans: bool = False,
        layout: LayoutMode = LayoutMode.NONE,
        ibShare: bool = False,
        srcPos: TPosition = TPosition.GM,
    ) -> None:
        if (source := as_enum(TPosition, srcPos, "srcPos")) is not TPosition.GM:
            raise only_on_950(f"srcPos = {source.name}", "Fill TSCM from GM.")
        position = as_enum(TPosition, position, "MatmulType's position")
        vars(self).update(
            position=TPosition.GM if position is TPosition.CO2 else position,
            format=as_enum(CubeFormat, format, "MatmulType's format"),
            dtype=as_dtype(dtype, "MatmulType's type"),
            isTrans=as_flag(isTrans, "isTrans"),
            layout=as_enum(LayoutMode, layout, "MatmulType's layout"),
            ibShare=as_flag(ibShare, "ibShare"),
            isSparse=False,
        )
        # Hashed once, and from integers only, so that it survives a trip to another process.
        key = (self.position, self.format, self.dtype.bits, self.isTrans, self.layout, self.ibShare)
        vars(self)["_hash"] = hash(key)

    @property
    def T(self) -> DType:
        """The element type."""
        return self.dtype

    @property
    def pos(self) -> TPosition:
        """The position."""
        return self.position

    @property
    def srcPos(self) -> TPosition:
        """Where TSCM is filled from."""
        return TPosition.GM

    def __hash__(self) -> int:
        cached: int = self.__dict__["_hash"]
        return cached


def SparseMatmulType(
    position: TPosition,
    indexPosition: TPosition,
    format: CubeFormat,
    dtype: Any,
    isTrans: bool = False,
    layout: LayoutMode = LayoutMode.NONE,
    ibShare: bool = False,
) -> MatmulType:
    """The type of a B that keeps two of every four values along K, as `pack_sparse` makes it.

    It is int8 with `isTrans`, and `position` and `indexPosition` are both GM. The other parameters
    are those of `MatmulType`.
    """
    kind = MatmulType(position, format, dtype, isTrans, layout, ibShare)
    index = as_enum(TPosition, indexPosition, "indexPosition")
    if kind.position is not TPosition.GM or index is not TPosition.GM:
        raise KernelError(
            "bad-config",
            f"A sparse B is in {kind.position.name} and its index in {index.name}; put both in GM.",
        )
    if kind.dtype is not int8:
        raise KernelError("bad-dtype", f"A sparse B is int8, not {kind.dtype}.")
    if not kind.isTrans:
        raise KernelError(
            "transpose-mismatch", "A sparse B is stored N x K/2, so its type needs isTrans=True."
        )
    vars(kind)["isSparse"] = True
    return kind


ONE_ROW = (CubeFormat.VECTOR, CubeFormat.SCALAR)
_POSITIONS = {
    "A": (TPosition.GM, TPosition.VECOUT, TPosition.TSCM),
    "B": (TPosition.GM, TPosition.VECOUT, TPosition.TSCM),
    "C": (TPosition.GM, TPosition.VECIN, TPosition.VECCALC, TPosition.CO1, TPosition.TSCM),
    "the bias": (TPosition.GM, TPosition.VECOUT),
}
_FORMATS = {
    "A": (CubeFormat.ND, CubeFormat.NZ, *ONE_ROW),
    "B": (CubeFormat.ND, CubeFormat.NZ),
    "C": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.ND_ALIGN),
    "the bias": (CubeFormat.ND,),
}


@functools.lru_cache(maxsize=256)
def check_types(a: MatmulType, b: MatmulType, c: MatmulType) -> None:
    """Refuse operand types that would not compile for the chip, or that are not emulated."""
    for name, operand in zip("ABC", (a, b, c), strict=True):
        _check_placement(name, operand)
    if a.dtype is not b.dtype:
        raise KernelError("bad-dtype", f"A is {a.dtype} and B is {b.dtype}; give both one type.")
    if fault := combination_fault(a.dtype, c.dtype, None):
        raise KernelError("bad-dtype", fault)
    if c.position is TPosition.CO1 and c.dtype is not accumulator_of(a.dtype):
        raise KernelError(
            "bad-dtype",
            f"A C in CO1 is not cast, so {a.dtype} inputs give {accumulator_of(a.dtype)}, not "
            f"{c.dtype}. Cast it with Fixpipe.",
        )
    if a.isTrans and (a.dtype is int4 or a.format in ONE_ROW):
        raise KernelError(
            "transpose-mismatch", f"A chip cannot transpose an A of {a.dtype} in {a.format.name}."
        )
    if a.format is CubeFormat.SCALAR and a.dtype.name not in ("float16", "float32"):
        raise KernelError("bad-dtype", f"A SCALAR A is half or float, not {a.dtype}.")


def check_bias_type(a: MatmulType, c: MatmulType, bias: MatmulType) -> None:
    _check_placement("the bias", bias)
    if fault := combination_fault(a.dtype, c.dtype, bias.dtype):
        raise KernelError(
            "bad-dtype", f"{fault} Without a fourth MatmulType, the bias is C's type."
        )


def _check_placement(name: str, operand: MatmulType) -> None:
    position, layout = operand.position, operand.format
    if layout is CubeFormat.COLUMN_MAJOR:
        raise only_on_950(f"COLUMN_MAJOR for {name}", "Use ND; an input can be transposed.")
    if name == "the bias" and position is TPosition.TSCM:
        raise only_on_950("A bias in TSCM", "Use GM or VECOUT.")
    if position not in _POSITIONS[name]:
        choices = " or ".join(choice.name for choice in _POSITIONS[name])
        raise unsupported(f"Matmul with {name} in {position.name}", f"Use {choices}.")
    if layout not in _FORMATS[name]:
        choices = " or ".join(choice.name for choice in _FORMATS[name])
        raise unsupported(f"Matmul with {name} in {layout.name} format", f"Use {choices}.")
    if position in (TPosition.TSCM, TPosition.CO1) and layout is not CubeFormat.NZ:
        raise KernelError(
            "bad-config",
            f"{name} is {layout.name} in {position.name}, which holds only fractals. Use NZ.",
        )
    if operand.isSparse and name != "B":
        raise KernelError("bad-config", f"Only B can be sparse; give {name} a MatmulType.")
