"""`OpDef` and its builders: what an operator takes, and where it runs."""

import keyword
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.base.missing import missing_name
from ascend_jit.mc2 import enums
from ascend_jit.mc2.enums import Option, as_member


def bad_prototype(message: str) -> InputError:
    return InputError("bad-prototype", message)


@dataclass(eq=False)
class Parameter:
    """A tensor, as its `OpParamDef` has declared it."""

    name: str
    is_output: bool
    option: Option = Option.REQUIRED
    dtypes: tuple[DType, ...] = ()
    formats: tuple[enums.Format, ...] = ()
    unknown_shape_formats: tuple[enums.Format, ...] = ()
    takes_views: bool = False
    copies_views: bool = False


@dataclass(eq=False)
class Attribute:
    """An attribute, as its `OpAttrDef` has declared it."""

    name: str
    option: Option = Option.REQUIRED
    kind: str = ""  # such as "Int" or "ListListInt"
    default: Any = None


class Prototype(NamedTuple):
    """All that an `OpDef` has declared, once it has been checked."""

    name: str
    tensor_names: list[str]  # the inputs, and then the outputs
    tensors: dict[str, list[Parameter]]  # in that order, for each family of chips
    attributes: list[Attribute]
    groups: list[Attribute]  # those that name a communicator
    tile: Callable[[Any], Any]


class PartlyEmulated:
    """A class of Ascend C's, whose other members are refused by name."""

    def __getattr__(self, name: str) -> Any:
        raise missing_name(type(self).__name__, name, dir(self))


class OpParamDef(PartlyEmulated):
    """A tensor. Entry i of every tensor's lists together is one legal combination."""

    def __init__(self, name: str, is_output: bool) -> None:
        self._declared = Parameter(_checked_name(name), is_output)

    def ParamType(self, option: Option) -> Self:
        """REQUIRED, the default; OPTIONAL, which a call may omit; or DYNAMIC, a list of tensors."""
        self._declared.option = as_enum(Option, option, f"{self._declared.name}'s ParamType")
        return self

    def DataType(self, *types: Any) -> Self:
        """The tensor's type in each legal combination, as one list or as several arguments."""
        name = f"{self._declared.name}'s DataType"
        self._declared.dtypes = tuple(as_dtype(entry, name) for entry in self._columns(types))
        return self

    def Format(self, *formats: Any) -> Self:
        """The tensor's format in each legal combination. The default is FORMAT_ND."""
        self._declared.formats = self._read_formats(formats)
        return self

    def UnknownShapeFormat(self, *formats: Any) -> Self:
        """The formats for dynamic shapes, which count only if `Format` gives none."""
        self._declared.unknown_shape_formats = self._read_formats(formats)
        return self

    def IgnoreContiguous(self) -> Self:
        """Hand a strided view to the operator as it lies in memory."""
        self._declared.takes_views, self._declared.copies_views = True, False
        return self

    def AutoContiguous(self) -> Self:
        """Copy a strided input before the launch."""
        tensor = self._declared
        if tensor.is_output:
            raise bad_prototype(f"AutoContiguous is for inputs; drop it from {tensor.name}.")
        tensor.takes_views, tensor.copies_views = False, True
        return self

    def _read_formats(self, formats: tuple[Any, ...]) -> tuple[enums.Format, ...]:
        name = f"{self._declared.name}'s Format"
        entries = (getattr(entry, "name", entry) for entry in self._columns(formats))
        return tuple(as_member(enums.Format, "FORMAT_", entry, name) for entry in entries)

    def _columns(self, given: tuple[Any, ...]) -> list[Any]:
        if len(given) != 1 or not isinstance(given[0], list | tuple | set | frozenset):
            return list(given)
        if isinstance(given[0], set | frozenset) and len(given[0]) > 1:
            raise bad_prototype(
                f"{self._declared.name} got a Python set, which loses the order of the columns. "
                "Write C++'s {a, b} as [a, b]."
            )
        return list(given[0])


def _as_string(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise InputError("bad-argument", f"{name} must be a string, not {shorten(value)}.")
    return value


def _as_int64(value: Any, name: str) -> int:
    if not -(2**63) <= (number := int(as_int(value, name))) < 2**63:
        raise InputError("bad-argument", f"{name} is {shorten(value)}, which no int64 holds.")
    return number


def _as_float(value: Any, name: str) -> float:
    if not isinstance(value, Real) or (isinstance(value, int) and abs(value) > 2**128):
        raise InputError("bad-argument", f"{name} must be a float, not {shorten(value)}.")
    with np.errstate(over="ignore"):
        return float(np.float32(float(value)))


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "String": _as_string,
    "Bool": as_flag,
    "Int": _as_int64,
    "Float": _as_float,
}


def read_attribute(kind: str, value: Any, name: str) -> Any:
    """`value` as an attribute of a type such as "Int" or "ListListInt"."""
    if kind in _READERS:
        return _READERS[kind](value, name)
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, list | tuple | range):
        raise InputError("bad-argument", f"{name} must be a {kind}, not {shorten(value)}.")
    inner = kind.removeprefix("List")
    return [read_attribute(inner, item, f"{name}[{i}]") for i, item in enumerate(items)]


class OpAttrDef(PartlyEmulated):
    """An attribute. Its type's method takes the default, which an OPTIONAL one needs."""

    def __init__(self, name: str) -> None:
        self._declared = Attribute(_checked_name(name))

    def AttrType(self, option: Option) -> Self:
        """REQUIRED, the default, or OPTIONAL."""
        name = self._declared.name
        self._declared.option = as_enum(Option, option, f"{name}'s AttrType")
        if self._declared.option is Option.DYNAMIC:
            raise bad_prototype(f"{name} is an attribute: make it REQUIRED or OPTIONAL.")
        return self

    def String(self, default: str | None = None) -> Self:
        """Give it the type str. An OPTIONAL attribute needs a `default`."""
        return self._typed("String", default)

    def Bool(self, default: bool | None = None) -> Self:
        """Give it the type bool. An OPTIONAL attribute needs a `default`."""
        return self._typed("Bool", default)

    def Int(self, default: int | None = None) -> Self:
        """Give it the type int64. An OPTIONAL attribute needs a `default`."""
        return self._typed("Int", default)

    def Float(self, default: float | None = None) -> Self:
        """Give it the type float32. An OPTIONAL attribute needs a `default`."""
        return self._typed("Float", default)

    def ListBool(self, default: Any = None) -> Self:
        """Give it the type list of bool. An OPTIONAL attribute needs a `default`."""
        return self._typed("ListBool", default)

    def ListInt(self, default: Any = None) -> Self:
        """Give it the type list of int64. An OPTIONAL attribute needs a `default`."""
        return self._typed("ListInt", default)

    def ListFloat(self, default: Any = None) -> Self:
        """Give it the type list of float32. An OPTIONAL attribute needs a `default`."""
        return self._typed("ListFloat", default)

    def ListListInt(self, default: Any = None) -> Self:
        """Give it the type list of lists of int64. An OPTIONAL attribute needs a `default`."""
        return self._typed("ListListInt", default)

    def _typed(self, kind: str, default: Any) -> Self:
        name = f"The default of {self._declared.name}"
        self._declared.kind = kind
        self._declared.default = None if default is None else read_attribute(kind, default, name)
        return self


class _Tensors(PartlyEmulated):
    """Declaring a name again returns its builder, as in C++."""

    # Made on first use, so that a subclass need not call our __init__.
    @cached_property
    def _inputs(self) -> dict[str, OpParamDef]:
        return {}

    @cached_property
    def _outputs(self) -> dict[str, OpParamDef]:
        return {}

    def Input(self, name: str) -> OpParamDef:
        """Declare the next input. `name` is a Python identifier, and its keyword in a call."""
        return self._inputs.setdefault(name, OpParamDef(name, is_output=False))

    def Output(self, name: str) -> OpParamDef:
        """Declare the next output. It may have the name of an input, to work in place."""
        return self._outputs.setdefault(name, OpParamDef(name, is_output=True))


class OpAICoreConfig(_Tensors):
    """One chip's own declarations of tensors. Its flags steer only the graph compiler."""

    def __init__(self, soc: str = "") -> None:
        """`soc` is without effect: `AddConfig` names the chip."""

    def DynamicCompileStaticFlag(self, flag: bool = True) -> Self:
        """A switch of the graph compiler, without effect on a single-operator call."""
        return self

    def ExtendCfgInfo(self, key: str = "", value: str = "") -> Self:
        """A setting of the graph compiler, without effect on a single-operator call."""
        return self

    DynamicFormatFlag = DynamicRankSupportFlag = DynamicShapeSupportFlag = DynamicCompileStaticFlag
    NeedCheckSupportFlag = PrecisionReduceFlag = DynamicCompileStaticFlag


class OpAICoreDef(PartlyEmulated):
    """What `OpDef.AICore` returns: the operator's tiling function and chips."""

    def __init__(self) -> None:
        self._tiling: Callable[[Any], Any] | None = None
        self._configs: dict[str, OpAICoreConfig] = {}

    def SetTiling(self, function: Callable[[Any], Any]) -> Self:
        """`function(context)` fills a TilingContext, and returns GRAPH_SUCCESS or GRAPH_FAILED."""
        if not callable(function):
            raise bad_prototype(f"SetTiling needs a function, not {shorten(function)}.")
        self._tiling = function
        return self

    def AddConfig(self, soc: str, config: OpAICoreConfig | None = None) -> None:
        """Build the operator for a family: "ascend910b" is Atlas A2, and "ascend910_93" is A3.

        `config` may declare tensors anew for that family alone.
        """
        family = _as_string(soc, "AddConfig's soc").strip().lower()
        if family == "ascendxxx":
            raise bad_prototype(
                'AddConfig got the placeholder "ascendxxx". Write "ascend910b" for Atlas A2, or '
                '"ascend910_93" for A3.'
            )
        if family in self._configs:
            raise bad_prototype(f"AddConfig got {soc!r} twice; call it once for each chip.")
        if not isinstance(config, OpAICoreConfig | None):
            raise bad_prototype(f"AddConfig takes an OpAICoreConfig, not {shorten(config)}.")
        self._configs[family] = config or OpAICoreConfig()


class OpMC2Def(PartlyEmulated):
    """What `OpDef.MC2` returns: the operator's communicators."""

    def __init__(self) -> None:
        self._attributes: dict[str, OpAttrDef] = {}  # all of the operator's
        self._groups: list[str] | None = None  # None until MC2() is called

    def HcclGroup(self, names: str | list[str] | tuple[str, ...]) -> Self:
        """Name the attribute, or the two, whose value is a communicator's name."""
        groups = self._groups = self._groups or []
        for name in names if isinstance(names, list | tuple) else [names]:
            attribute = self._attributes.get(name) if isinstance(name, str) else None
            declared = attribute._declared if attribute else Attribute("")
            if (declared.kind, declared.option) != ("String", Option.REQUIRED):
                raise bad_prototype(
                    f"HcclGroup got {shorten(name)}, and takes the name of a required string "
                    'attribute, or a list of two. Declare it first: Attr("group")'
                    '.AttrType(REQUIRED).String(), then HcclGroup("group").'
                )
            groups += [name] * (name not in groups)
        if len(groups) > 2:
            raise bad_prototype(f"HcclGroup got {groups}; an operator has at most 2 communicators.")
        return self


class OpDef(_Tensors):
    """Subclass it, declare the operator in `__init__`, and pass the class to `OP_ADD`.

    class AddCustom(OpDef):
        def __init__(self, name):
            self.Input("x").DataType([DT_FLOAT16])
            self.Output("y").DataType([DT_FLOAT16])
            self.AICore().SetTiling(tiling_function).AddConfig("ascend910b")
    """

    @cached_property
    def _ai_core(self) -> OpAICoreDef:
        return OpAICoreDef()

    @cached_property
    def _mc2(self) -> OpMC2Def:
        return OpMC2Def()

    def __init__(self, name: str = "") -> None:
        """`name` is the class's own, which OP_ADD passes as in C++."""

    def Attr(self, name: str) -> OpAttrDef:
        """Declare the next attribute, which a call passes by `name`. Then give it a type."""
        return self._mc2._attributes.setdefault(name, OpAttrDef(name))

    def AICore(self) -> OpAICoreDef:
        """Where the tiling function and the chips are declared."""
        return self._ai_core

    def MC2(self) -> OpMC2Def:
        """Make this an MC2 operator, which runs on several ranks. Call `HcclGroup` next."""
        self._mc2._groups = self._mc2._groups or []
        return self._mc2

    def SetInferShape(self, function: Callable[..., Any]) -> Self:
        """For graph mode. As on a chip, a single-operator call never runs it."""
        return self

    SetInferDataType = SetInferShape


def _checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise bad_prototype(
            f"{shorten(name)} cannot name a tensor or an attribute. Use an identifier that is no "
            "Python keyword."
        )
    return name


def prototype_of(definition: OpDef) -> Prototype:
    """What `definition` has declared. Refuses what is incomplete or inconsistent."""
    name, core, groups = type(definition).__name__, definition._ai_core, definition._mc2._groups
    if core._tiling is None:
        raise bad_prototype(f"{name} has no tiling function. Call AICore().SetTiling(function).")
    if not core._configs:
        raise bad_prototype(f'{name} runs on no chip. Call AICore().AddConfig("ascend910b").')
    if groups == []:
        raise bad_prototype(f'{name} names no communicator. Call MC2().HcclGroup("group").')
    if groups:
        definition._mc2.HcclGroup(groups.copy())  # in case an attribute was changed afterwards
    tensor_names = [*definition._inputs, *definition._outputs]
    attributes = {key: builder._declared for key, builder in definition._mc2._attributes.items()}
    if "soc" in (*tensor_names, *attributes):
        raise bad_prototype(f"{name} declares soc, which names the chip in a call. Rename it.")
    for attribute in attributes.values():
        start = f"{name}'s attribute {attribute.name}"
        if not attribute.kind:
            raise bad_prototype(f"{start} has no type. Add .String(), .Int() or another.")
        if attribute.option is Option.OPTIONAL and attribute.default is None:
            raise bad_prototype(f"{start} is OPTIONAL; give it a default, in {attribute.kind}().")
        if attribute.name in tensor_names:
            raise bad_prototype(f"{start} has the name of a tensor. Rename one of them.")
    tensors = {}
    for family, config in core._configs.items():
        inputs, outputs = definition._inputs | config._inputs, definition._outputs | config._outputs
        tensors[family] = [builder._declared for builder in (*inputs.values(), *outputs.values())]
        _check_columns(tensors[family], name)
    declared, named_groups = [*attributes.values()], [attributes[key] for key in groups or ()]
    return Prototype(name, tensor_names, tensors, declared, named_groups, core._tiling)


def _check_columns(tensors: list[Parameter], name: str) -> None:
    for tensor in tensors:
        if not tensor.dtypes:
            raise bad_prototype(f"{name}'s {tensor.name} has no types. Add .DataType([...]).")
        lists: dict[str, tuple[Any, ...]] = {
            "DataType": tensor.dtypes,
            "Format": tensor.formats,
            "UnknownShapeFormat": tensor.unknown_shape_formats,
        }
        for call, entries in lists.items():
            if entries and len(entries) != len(tensors[0].dtypes):
                raise bad_prototype(
                    f"{name}'s {tensor.name} has {len(entries)} entries in {call}, and "
                    f"{tensors[0].name} has {len(tensors[0].dtypes)} in DataType. Give every "
                    "list one entry for each legal combination."
                )
