"""`ASCENDC_TPL_*`: the tiling key for some template arguments, and the arguments for a key.

A key holds the parameters from its lowest bits up. A UINT is there as its place among the declared
values, and any other as itself.
"""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.cxx.running.values import text

_RANGES, _LIST, _MIXED = range(3)
_MAX_VALUES = 2**16
_INPUT, _OUTPUT = 100_000_000, 900_000_000  # plus an index, they stand for that tensor's own


class Parameter(NamedTuple):
    kind: str  # as in the macro's name, such as UINT
    name: str
    bits: int
    values: list[int]


class Selection(NamedTuple):
    """One ASCENDC_TPL_ARGS_SEL."""

    values: dict[str, list[int]]
    kernel_type: int | None
    is_deterministic: bool


def parameter_of(kind: str, name: str, numbers: Sequence[int]) -> Parameter:
    """`numbers` are those of its DECL macro."""
    if kind != "UINT":
        return Parameter(kind, name, 1 if kind == "BOOL" else 8, [*numbers])
    values = unsigned_values(name, numbers[1:])
    if numbers[0] > 64 or len(values) > 2 ** numbers[0]:
        raise _bad_template(
            f"{name} has {len(values)} values and a width of {numbers[0]} bits. Give it enough "
            "bits to count its values, and at most 64."
        )
    return Parameter(kind, name, numbers[0], values)


def unsigned_values(name: str, numbers: Sequence[int]) -> list[int]:
    """`numbers` start with the mode, such as ASCENDC_TPL_UI_LIST."""
    mode, *rest = numbers or [-1]
    if mode == _LIST:
        return rest
    if mode not in (_RANGES, _MIXED) or not rest or len(rest) <= 2 * rest[0]:
        raise _bad_template(
            f"{name} has the numbers {[*numbers]}. Give ASCENDC_TPL_UI_LIST and the values, or "
            "ASCENDC_TPL_UI_RANGE, a count, and that many pairs of a first and a last value."
        )
    pairs = [rest[place : place + 2] for place in range(1, 2 * rest[0], 2)]
    if sum(last + 1 - first for first, last in pairs) > _MAX_VALUES:
        raise _bad_template(f"{name} has more than {_MAX_VALUES} values. Narrow its ranges.")
    listed = rest[1 + 2 * rest[0] :] if mode == _MIXED else []
    return [*(value for first, last in pairs for value in range(first, last + 1)), *listed]


def _bad_template(message: str) -> InputError:
    return InputError("bad-prototype", f"The template parameter {message}")


def arguments_of(key: int, parameters: Sequence[Parameter]) -> dict[str, int] | None:
    """None, if no arguments give this key."""
    arguments = {}
    for parameter in parameters:
        key, value = divmod(key, 2**parameter.bits)
        if parameter.kind == "UINT":
            if value >= len(parameter.values):
                return None
            value = parameter.values[value]
        arguments[parameter.name] = value
    return None if key else arguments


def tensor_named(values: Sequence[int]) -> tuple[bool, int] | None:
    """Whether the first ASCENDC_TPL_INPUT or _OUTPUT among them is an output, and its index."""
    for value in values:
        if value >= _INPUT:
            return value >= _OUTPUT, value - (_OUTPUT if value >= _OUTPUT else _INPUT)
    return None


# What the header calls


def declared(kind: bytes, name: bytes, numbers: bytes) -> Parameter:
    return parameter_of(text(kind), text(name), array("Q", numbers))


def key_of(parameters: tuple[Parameter, ...], data: bytes) -> int:
    values, names = array("Q", data), ", ".join(parameter.name for parameter in parameters)
    if len(values) != len(parameters):
        raise KernelError(
            "unknown-tiling-key",
            f"GET_TPL_TILING_KEY got {len(values)} values, and ASCENDC_TPL_ARGS_DECL has "
            f"{len(parameters)} parameters. Pass {names}, in that order.",
        )
    if (bits := sum(parameter.bits for parameter in parameters)) > 64:
        raise _bad_template(f"list ({names}) takes {bits} bits, and a key has 64. Narrow some.")
    key = 0
    for parameter, value in reversed([*zip(parameters, values, strict=True)]):
        is_unsigned = parameter.kind == "UINT"
        if value not in parameter.values if is_unsigned else value >= 2**parameter.bits:
            raise KernelError(
                "unknown-tiling-key",
                f"GET_TPL_TILING_KEY got {value} for {parameter.name}, which its "
                f"ASCENDC_TPL_{parameter.kind}_DECL does not list. Add it, or pass another.",
            )
        key = key << parameter.bits | (parameter.values.index(value) if is_unsigned else value)
    return key
