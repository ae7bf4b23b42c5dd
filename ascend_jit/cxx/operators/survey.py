"""What a kernel's text says before it is built: its keys, their kernel types and its structs.

The vendor's build reads these from the preprocessed text too, so they count wherever they stand,
and must be numbers once macros are expanded.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.cxx.building.tokens import Token, closer_of, on_one_line, tokens_of
from ascend_jit.cxx.generate.graph_types import DATA_TYPES, FORMATS
from ascend_jit.cxx.operators.templates import Parameter, Selection, parameter_of, unsigned_values

_CONSTANTS = {f"C_{name}": number for name, number in (DATA_TYPES | FORMATS).items()}
_CONSTANTS |= {"true": 1, "false": 0}
_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.LShift: lambda number, places: number << min(places, 64),
    ast.RShift: operator.rshift,
}
_OWN_MACRO = re.compile(r"ASCENDC_TPL_(\w+)_(DECL|SEL)")


class Survey(NamedTuple):
    keys: list[int]  # that TILING_KEY_IS tests, in the text's order
    unread_keys: list[str]  # its arguments that are no numbers
    kernel_types: dict[int | None, str]  # by key, and the default under None
    default_struct: str | None
    has_plain_structs: bool  # so that it needs no twins of the host's
    has_keyed_structs: bool
    parameters: list[Parameter]
    selections: list[Selection]
    words: set[str]  # every token


class _Call(NamedTuple):
    name: str
    arguments: list[str]


def survey(text: str) -> Survey:
    """`text` is the user's part of the file, preprocessed with ASCEND_JIT_SURVEY."""
    tokens = tokens_of(text)
    calls = [*_calls(text, tokens)]

    def arguments_of(name: str) -> list[list[str]]:
        return [call.arguments for call in calls if call.name == name and call.arguments]

    tested = {given[0]: _key(given[0]) for given in arguments_of("TILING_KEY_VAR==")}
    types: dict[int | None, str] = {}
    for *key, name in (
        *arguments_of("KERNEL_TASK_TYPE_DEFAULT"),
        *arguments_of("KERNEL_TASK_TYPE"),
    ):
        types[_numbers("KERNEL_TASK_TYPE", key)[0] if key else None] = name.split(":")[-1]
    defaults = [", ".join(given) for given in arguments_of("REGISTER_TILING_DEFAULT")]
    if len({"".join(each.split()) for each in defaults}) > 1:
        raise InputError(
            "compile-error",
            f"REGISTER_TILING_DEFAULT names {' and '.join(dict.fromkeys(defaults))}. Keep one, and "
            "register any other with REGISTER_TILING_FOR_TILINGKEY.",
        )
    words = {token.text for token in tokens}
    return Survey(
        [*dict.fromkeys(key for key in tested.values() if key is not None)],
        [spelling for spelling, key in tested.items() if key is None],
        types,
        defaults[0] if defaults else None,
        bool(defaults) or "REGISTER_NONE_TILING" in words,
        bool(words & {"REGISTER_TILING_FOR_TILINGKEY", "ASCENDC_TPL_TILING_STRUCT_SEL"}),
        *_templates(calls),
        words,
    )


def _calls(text: str, tokens: list[Token]) -> Iterator[_Call]:
    """Of the macros that we read, in the order of their names, so an outer one comes first."""
    for index, token in enumerate(tokens):
        name, opener = token.text, index + 1
        if name == "TILING_KEY_VAR" and [t.text for t in tokens[opener : opener + 2]] == ["=", "="]:
            name, opener = "TILING_KEY_VAR==", opener + 2
        elif not name.startswith(("KERNEL_TASK_TYPE", "REGISTER_TILING_", "ASCENDC_TPL_")):
            continue
        if opener < len(tokens) and tokens[opener].text == "(":
            inside = tokens[opener + 1 : closer_of(tokens, opener)]
            yield _Call(name, [on_one_line(text, part) for part in _split(inside) if part])


def _split(tokens: list[Token]) -> list[list[Token]]:
    """As the preprocessor splits a macro's arguments."""
    parts, depth = [list[Token]()], 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _templates(calls: list[_Call]) -> tuple[list[Parameter], list[Selection]]:
    parameters: dict[str, Parameter] = {}
    selections: list[Selection] = []
    for macro, arguments in calls:
        if not (match := _OWN_MACRO.fullmatch(macro)) or match[1] == "TILING_STRUCT":
            continue
        kind, is_declaration = match[1], match[2] == "DECL"
        if kind == "ARGS":
            selections += [] if is_declaration else [Selection({}, None, False)]
        elif not (arguments and (is_declaration or selections)):
            raise InputError("bad-prototype", f"{macro} is empty or stands alone. Complete it.")
        elif is_declaration:
            numbers = _numbers(macro, arguments[1:]) or [0]
            parameters[arguments[0]] = parameter_of(kind, arguments[0], numbers)
        elif kind == "KERNEL_TYPE":
            selections[-1] = selections[-1]._replace(kernel_type=_numbers(macro, arguments)[0])
        elif kind == "DETERMINISTIC":
            is_on = all(_numbers(macro, arguments))
            selections[-1] = selections[-1]._replace(is_deterministic=is_on)
        else:
            name, numbers = arguments[0], _numbers(macro, arguments[1:])
            selections[-1].values[name] = (
                unsigned_values(name, numbers) if kind == "UINT" else numbers
            )
    return [*parameters.values()], selections


def _numbers(macro: str, spellings: list[str]) -> list[int]:
    numbers = []
    for spelling in spellings:
        if (number := _number(spelling)) is None:
            raise InputError(
                "compile-error",
                f"{macro} got {shorten(spelling)}, which is read before the kernel is compiled. "
                "Write a number, or a macro for one.",
            )
        numbers.append(number)
    return numbers


def _key(spelling: str) -> int | None:
    """The vendor's build reads the leading decimal digits, whatever follows them."""
    match = re.fullmatch(r"(0*[0-7]|[1-9]\d{0,19})[uUlL]*", spelling)
    return int(match[1]) if match else None


def _number(spelling: str) -> int | None:
    plain = re.sub(r"\b(\d\w*?)[uUlL]+\b", r"\1", spelling.replace("'", ""))
    with suppress(SyntaxError, KeyError, ValueError, RecursionError, MemoryError):
        return _value_of(ast.parse(plain, mode="eval").body)
    return None


def _value_of(node: Any) -> int:
    if isinstance(node, ast.BinOp):
        return _OPERATIONS[type(node.op)](_value_of(node.left), _value_of(node.right))
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    return _CONSTANTS[getattr(node, "id", "")]
