"""Python's enumerations, dataclasses and presets, as C++'s."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from enum import IntEnum, IntFlag
from typing import Any

from ascend_jit.ascendc import MatmulConfig
from ascend_jit.ascendc.presets import FIELD_OF
from ascend_jit.cxx.generate import hints
from ascend_jit.cxx.generate.spelling import LAZY, Dialect, has_elements, literal, type_of


def in_namespace(home: str, lines: Iterable[str]) -> list[str]:
    """`home` is as a `Dialect` has it: `::` or `a::`."""
    name = home.strip(":")
    return [f"namespace {name} {{", *lines, "}"] if name else [*lines]


def enumeration(kind: type[IntEnum], dialect: Dialect) -> list[str]:
    name, whole = hints.RENAMED.get(kind.__name__, kind.__name__), dialect.name_of(kind)
    own = (f"{key} = {member.value}" for key, member in kind.__members__.items())
    members = ", ".join([*own, *hints.UNUSED_MEMBERS.get(name, "").split()])
    width = hints.NARROW.get(name, "int32_t")
    scoped = "" if kind.__name__ in hints.UNSCOPED else "class "
    number = "static_cast<int32_t>(value_)"
    forward = f'putCall(message_, "{dialect.prefix}{kind.__name__}", {number})'
    if issubclass(kind, IntFlag):
        forward = f"put(message_, {number})"
    return [
        *in_namespace(dialect.homes[kind], [f"enum {scoped}{name} : {width} {{ {members} }};"]),
        _put(f"{whole} value_", forward),
    ]


def struct(kind: Any, dialect: Dialect) -> list[str]:
    """A frozen dataclass is an aggregate. The others have constructors, as the vendor's do."""
    name, fields = kind.__name__, dataclasses.fields(kind)
    by_name = {field.name: field for field in fields}
    ordered = (
        [by_name[key] for key in hints.MATMUL_CONFIG_ORDER] if kind is MatmulConfig else fields
    )
    assert len(ordered) == len(fields), name
    body = [f"    {_member(name, field, dialect)}" for field in ordered]
    body += (f"    {member};" for member in getattr(kind, "reserved", ()))  # which are not sent
    if not kind.__dataclass_params__.frozen and name != "PlatformInfo":
        arities = [0, *getattr(kind, "arities", hints.ARITIES.get(name, ())), len(fields)]
        lists = (fields[:n] if isinstance(n, int) else map(by_name.get, n.split()) for n in arities)
        body += (f"    {_constructor(name, [*each], dialect)}" for each in lists)
    head = "template <typename _Tp> " * has_elements(kind)
    target = " ".join([dialect.prefix + name, *(field.name for field in fields if field.kw_only)])
    values = "".join(f", value_.{field.name}" for field in fields)
    return [
        *in_namespace(dialect.homes[kind], [f"{head}struct {name} {{", *body, "};"]),
        _put(
            f"const {type_of(kind, dialect)}& value_",
            f'putCall(message_, "{target}"{values})',
            head,
        ),
    ]


def _put(parameter: str, body: str, head: str = "") -> str:
    function = f"{head or LAZY}void put(Message& message_, {parameter}) {{ {body}; }}"
    return f"namespace ascend_jit {{ {function} }}"


def _field_type(field: dataclasses.Field[Any], dialect: Dialect) -> str:
    is_flags = isinstance(field.type, type) and issubclass(field.type, IntFlag)
    return "uint8_t" if is_flags else type_of(field.type, dialect)


def _member(owner: str, field: dataclasses.Field[Any], dialect: Dialect) -> str:
    default = hints.DEFAULTS.get(owner, {}).get(field.name, field.default)
    value = "{}" if default is dataclasses.MISSING else literal(default, dialect)
    kind = _field_type(field, dialect)
    if other := hints.OTHER_NAMES.get(owner, {}).get(field.name):
        return f"union {{ {kind} {field.name} = {value}; {kind} {other}; }};"
    return f"{kind} {field.name} = {value};"


def _constructor(name: str, fields: list[Any], dialect: Dialect) -> str:
    kinds = {field.name: _field_type(field, dialect) for field in fields}
    taken = hints.CONSTRUCTOR_TYPES.get(name, {})
    parameters = ", ".join(f"{taken.get(key, kind)} {key}_" for key, kind in kinds.items())
    values = ", ".join(f"{field.name}({field.name}_)" for field in fields)
    return f"constexpr {name}({parameters}){f' : {values}' * bool(values)} {{}}"


def config_value(
    config: MatmulConfig, dialect: Dialect, given: dict[str, str] | None = None
) -> str:
    """An initialiser with every field, in order. `given` has expressions for some of them."""
    spelled = {name: literal(getattr(config, name), dialect) for name in hints.MATMUL_CONFIG_ORDER}
    return f"{{{', '.join((spelled | (given or {})).values())}}}"


def preset(function: Callable[..., MatmulConfig], dialect: Dialect) -> str:
    """Each parameter sets one field, and the rest are as Python's function leaves them."""
    parameters = inspect.signature(function).parameters.values()
    usual = function(*(16 for each in parameters if each.default is each.empty))
    given = {FIELD_OF.get(each.name, each.name): f"{each.name}_" for each in parameters}
    if usual.baseMN:
        given |= {"baseMN": "basicM_ * basicN_", "singleCoreMN": "singleCoreM_ * singleCoreN_"}
    declared = ", ".join(
        f"{type_of(each.annotation, dialect)} {each.name}_"
        + ("" if each.default is each.empty else f" = {literal(each.default, dialect)}")
        for each in parameters
    )
    return (
        f"constexpr MatmulConfig {function.__name__}({declared}) "
        f"{{ return {config_value(usual, dialect, given)}; }}"
    )


def overlay(kind: Any) -> str:
    """For GetMMConfig."""
    names = (field.name for field in dataclasses.fields(kind))
    body = " ".join(f"config_.{name} = params_.{name};" for name in names)
    parameters = f"MatmulConfig& config_, const {kind.__name__}& params_"
    return f"constexpr void layOver({parameters}) {{ {body} }}"
