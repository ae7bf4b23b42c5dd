"""What a tiler's setters collect, and the checks of what they are given."""

from typing import Any, NamedTuple

from ascend_jit.base.dtypes import DType, as_dtype, float32
from ascend_jit.base.enums import CubeFormat, TPosition, as_enum
from ascend_jit.base.errors import InputError, unsupported
from ascend_jit.base.integers import FRACTAL, as_flag, round_up
from ascend_jit.chips import Chip
from ascend_jit.host.structs import as_int32
from ascend_jit.host.tiler.request import IN_UB, UNSET, Extents, Operand, Refusal, Request

_INPUT_POSITIONS = (TPosition.GM, TPosition.TSCM, *IN_UB)
_RESULT_POSITIONS = (*_INPUT_POSITIONS, TPosition.CO1, TPosition.CO2)
_FORMATS = {
    "A": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.VECTOR),
    "B": (CubeFormat.ND, CubeFormat.NZ),
    "C": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.ND_ALIGN),
    "The bias": (CubeFormat.ND,),
}
NO_PINS = Extents(UNSET, UNSET, UNSET)


class WholeShape(NamedTuple):
    M: int = UNSET
    N: int = UNSET
    Ka: int = UNSET
    Kb: int = UNSET


class Settings(NamedTuple):
    """Never changed in place, so that a copy of a tiler is independent of it."""

    chip: Chip  # with no budgets
    request: Request  # as given, so its shape may have unset extents
    batch_fields: dict[str, int]
    is_normal_batch: bool = False
    bias_dtype: DType = float32
    has_bias: bool = False
    whole: WholeShape = WholeShape()
    is_whole_implied: bool = False  # by a SetShape
    latest_pins: Extents = NO_PINS  # what the latest SetFixSplit was given
    pins: Extents = NO_PINS  # what all of them add up to
    base: Extents = NO_PINS  # the same, until a GetTiling leaves its base block here


def checked_operand(name: str, position: Any, layout: Any, dtype: Any, transposed: Any) -> Operand:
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


def checked_pin(axis: str, size: Any, dtype: DType) -> int:
    """A side of a base block, in whole fractals or unset. Raises `Refusal` otherwise."""
    pin, unit = as_int32(size, f"base{axis}"), dtype.c0 if axis == "K" else FRACTAL
    if pin != UNSET and (pin < 1 or pin % unit):
        raise Refusal(
            f"base{axis} cannot be pinned to {pin}. Use a positive multiple of {unit}, "
            f"such as {round_up(max(pin, 1), unit)}, or -1 to leave it to the tiler."
        )
    return pin
