"""`MatmulType`, and the combinations of them that a `Matmul` takes."""

import functools
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from ascend_jit.dtypes import DType, as_dtype, combination_fault, int4
from ascend_jit.enums import CubeFormat, TPosition, as_enum
from ascend_jit.errors import KernelError, unsupported
from ascend_jit.integers import as_flag


class LayoutMode(IntEnum):
    """How a batch's matrices are arranged. S and D are a matrix's rows and columns."""

    NONE = 0
    BSNGD = 1
    SBNGD = 2
    BNGS1S2 = 3
    NORMAL = 4


@dataclass(frozen=True, init=False)
class MatmulType:
    """Where an operand lives, its format and its type. `isTrans` only permits a transpose."""

    position: TPosition
    format: CubeFormat
    dtype: DType
    isTrans: bool
    layout: LayoutMode

    def __init__(
        self,
        position: TPosition,
        format: CubeFormat,
        dtype: Any,
        isTrans: bool = False,
        layout: LayoutMode = LayoutMode.NONE,
        ibShare: bool = False,
    ) -> None:
        if ibShare:
            raise unsupported("IBShare")
        vars(self).update(
            position=as_enum(TPosition, position, "MatmulType's position"),
            format=as_enum(CubeFormat, format, "MatmulType's format"),
            dtype=as_dtype(dtype, "MatmulType's type"),
            isTrans=as_flag(isTrans, "isTrans"),
            layout=as_enum(LayoutMode, layout, "MatmulType's layout"),
        )


ONE_ROW = (CubeFormat.VECTOR, CubeFormat.SCALAR)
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
    if operand.position is not TPosition.GM:
        raise unsupported(f"Matmul with {name} in {operand.position.name}", "Use TPosition.GM.")
    if operand.format not in _FORMATS[name]:
        choices = " or ".join(choice.name for choice in _FORMATS[name])
        raise unsupported(f"Matmul with {name} in {operand.format.name} format", f"Use {choices}.")
