"""Checks of what a tiler's setters are given."""

from typing import Any

from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import CubeFormat, TPosition, as_enum
from ascend_jit.base.errors import InputError, unsupported
from ascend_jit.base.integers import FRACTAL, as_flag, round_up
from ascend_jit.host.rules import block_bytes
from ascend_jit.host.structs import as_int32
from ascend_jit.host.tiler.request import IN_UB, UNSET, Operand, Refusal, Request

_INPUT_POSITIONS = (TPosition.GM, TPosition.TSCM, *IN_UB)
_RESULT_POSITIONS = (*_INPUT_POSITIONS, TPosition.CO1, TPosition.CO2)
_FORMATS = {
    "A": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.VECTOR),
    "B": (CubeFormat.ND, CubeFormat.NZ),
    "C": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.ND_ALIGN),
    "The bias": (CubeFormat.ND,),
}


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


def pinned_depth_fault(request: Request, base_k: int) -> str | None:
    """A pinned baseK steers nothing, but with a pinned baseM or baseN it must fit L0 once."""
    for axis, side, operand, buffer, room in (
        ("M", request.base_m, request.a, "L0A", request.budget.l0a_bytes),
        ("N", request.base_n, request.b, "L0B", request.budget.l0b_bytes),
    ):
        needed = block_bytes(side, base_k, operand.dtype)
        if UNSET not in (side, base_k) and needed > room:
            return (
                f"base{axis} {side} and baseK {base_k} are pinned, and need {needed:,} bytes of "
                f"{buffer}, which has {room:,}. Leave baseK at -1: the tiler chooses its own."
            )
    return None
