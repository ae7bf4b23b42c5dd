"""`OpDef` and its builders: what an operator takes, and where it runs."""

import keyword
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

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


class _Builder:
    def __getattr__(self, name: str) -> Any:
        raise missing_name(type(self).__name__, name)


class OpParamDef(_Builder):
    """A tensor. Entry i of every tensor's lists together is one legal combination."""

    def __init__(self, name: str, is_output: bool) -> None:
        self._name, self._is_output = _checked_name(name), is_output
        self._option = Option.REQUIRED
        self._dtypes: list[DType] = []
        self._formats: list[enums.Format] = []
        self._unknown_shape_formats: list[enums.Format] = []
        self._takes_views = self._copies_views = False

    def ParamType(self, option: Option) -> Self:
        self._option = as_enum(Option, option, f"{self._name}'s ParamType")
        return self

    def DataType(self, *types: Any) -> Self:
        self._dtypes = [as_dtype(t, f"{self._name}'s DataType") for t in self._columns(types)]
        return self

    def Format(self, *formats: Any) -> Self:
        self._formats = self._read_formats(formats)
        return self

    def UnknownShapeFormat(self, *formats: Any) -> Self:
        self._unknown_shape_formats = self._read_formats(formats)
        return self

    def IgnoreContiguous(self) -> Self:
        """Hand a strided view to the operator as it lies in memory."""
        self._takes_views, self._copies_views = True, False
        return self

    def AutoContiguous(self) -> Self:
        """Copy a strided input before the launch."""
        if self._is_output:
            raise bad_prototype(f"AutoContiguous is for inputs; drop it from {self._name}.")
        self._takes_views, self._copies_views = False, True
        return self

    def _read_formats(self, formats: tuple[Any, ...]) -> list[enums.Format]:
        name = f"{self._name}'s Format"
        return [
            as_member(enums.Format, "FORMAT_", getattr(entry, "name", entry), name)
            for entry in self._columns(formats)
        ]

    def _columns(self, given: tuple[Any, ...]) -> list[Any]:
        if len(given) != 1 or not isinstance(given[0], list | tuple | set | frozenset):
            return list(given)
        if isinstance(given[0], set | frozenset) and len(given[0]) > 1:
            raise bad_prototype(
                f"{self._name} got a Python set, which loses the order of the columns. Write "
                "C++'s {a, b} as [a, b]."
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


class OpAttrDef(_Builder):
    """An attribute. Its type's method takes the default, which an OPTIONAL one needs."""

    def __init__(self, name: str) -> None:
        self._name = _checked_name(name)
        self._option = Option.REQUIRED
        self._kind = ""
        self._default: Any = None

    def AttrType(self, option: Option) -> Self:
        self._option = as_enum(Option, option, f"{self._name}'s AttrType")
        if self._option is Option.DYNAMIC:
            raise bad_prototype(f"{self._name} is an attribute: make it REQUIRED or OPTIONAL.")
        return self

    def String(self, default: str | None = None) -> Self:
        return self._typed("String", default)

    def Bool(self, default: bool | None = None) -> Self:
        return self._typed("Bool", default)

    def Int(self, default: int | None = None) -> Self:
        return self._typed("Int", default)

    def Float(self, default: float | None = None) -> Self:
        return self._typed("Float", default)

    def ListBool(self, default: Any = None) -> Self:
        return self._typed("ListBool", default)

    def ListInt(self, default: Any = None) -> Self:
        return self._typed("ListInt", default)

    def ListFloat(self, default: Any = None) -> Self:
        return self._typed("ListFloat", default)

    def ListListInt(self, default: Any = None) -> Self:
        return self._typed("ListListInt", default)

    def _typed(self, kind: str, default: Any) -> Self:
        name = f"The default of {self._name}"
        self._kind = kind
        self._default = None if default is None else read_attribute(kind, default, name)
        return self


class _Tensors(_Builder):
    """Declaring a name again returns its builder, as in C++."""

    _inputs: dict[str, OpParamDef]
    _outputs: dict[str, OpParamDef]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)  # here, so that a subclass need not call our __init__
        self._inputs, self._outputs = {}, {}
        return self

    def Input(self, name: str) -> OpParamDef:
        declared = OpParamDef(name, is_output=False)
        return self._inputs.setdefault(name, declared)

    def Output(self, name: str) -> OpParamDef:
        declared = OpParamDef(name, is_output=True)
        return self._outputs.setdefault(name, declared)


class OpAICoreConfig(_Tensors):
    """One chip's own declarations of tensors. Its flags steer only the graph compiler."""

    def _graph_setting(self, *values: Any) -> Self:
        return self

    DynamicCompileStaticFlag = DynamicFormatFlag = DynamicRankSupportFlag = _graph_setting
    DynamicShapeSupportFlag = NeedCheckSupportFlag = PrecisionReduceFlag = _graph_setting
    ExtendCfgInfo = _graph_setting


class OpAICoreDef(_Builder):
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
        """Build the operator for a family: "ascend910b" is Atlas A2, and "ascend910_93" is A3."""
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


class OpMC2Def(_Builder):
    def __init__(self, attributes: dict[str, OpAttrDef]) -> None:
        self._attributes = attributes
        self._groups: list[str] | None = None  # None until MC2() is called

    def HcclGroup(self, names: str | list[str] | tuple[str, ...]) -> Self:
        """Name the attribute, or the two, whose value is a communicator's name."""
        groups = self._groups = self._groups or []
        for name in names if isinstance(names, list | tuple) else [names]:
            attribute = self._attributes.get(name) if isinstance(name, str) else None
            if not attribute or (attribute._kind, attribute._option) != ("String", Option.REQUIRED):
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
    """Subclass it, declare the operator in `__init__`, and pass the class to `OP_ADD`."""

    _attributes: dict[str, OpAttrDef]
    _ai_core: OpAICoreDef
    _mc2: OpMC2Def

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        self._attributes, self._ai_core = {}, OpAICoreDef()
        self._mc2 = OpMC2Def(self._attributes)
        return self

    def __init__(self, name: str = "") -> None:
        """`name` is the class's own, which OP_ADD passes as in C++."""

    def Attr(self, name: str) -> OpAttrDef:
        declared = OpAttrDef(name)
        return self._attributes.setdefault(name, declared)

    def AICore(self) -> OpAICoreDef:
        return self._ai_core

    def MC2(self) -> OpMC2Def:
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


def tensors_for(definition: OpDef, config: OpAICoreConfig) -> list[OpParamDef]:
    """The inputs and then the outputs, as one chip's config has them."""
    inputs, outputs = definition._inputs | config._inputs, definition._outputs | config._outputs
    return [*inputs.values(), *outputs.values()]


def check_prototype(definition: OpDef, name: str) -> None:
    if definition._ai_core._tiling is None:
        raise bad_prototype(f"{name} has no tiling function. Call AICore().SetTiling(function).")
    if not definition._ai_core._configs:
        raise bad_prototype(f'{name} runs on no chip. Call AICore().AddConfig("ascend910b").')
    if definition._mc2._groups == []:
        raise bad_prototype(f'{name} names no communicator. Call MC2().HcclGroup("group").')
    if groups := definition._mc2._groups:
        definition._mc2.HcclGroup(groups.copy())  # in case an attribute was changed afterwards
    if "soc" in (*definition._inputs, *definition._outputs, *definition._attributes):
        raise bad_prototype(f"{name} declares soc, which names the chip in a call. Rename it.")
    for attribute in definition._attributes.values():
        start = f"{name}'s attribute {attribute._name}"
        if not attribute._kind:
            raise bad_prototype(f"{start} has no type. Add .String(), .Int() or another.")
        if attribute._option is Option.OPTIONAL and attribute._default is None:
            raise bad_prototype(f"{start} is OPTIONAL; give it a default, in {attribute._kind}().")
        if attribute._name in definition._inputs | definition._outputs:
            raise bad_prototype(f"{start} has the name of a tensor. Rename one of them.")
    for config in definition._ai_core._configs.values():
        _check_columns(tensors_for(definition, config), name)


def _check_columns(tensors: list[OpParamDef], name: str) -> None:
    for tensor in tensors:
        if not tensor._dtypes:
            raise bad_prototype(f"{name}'s {tensor._name} has no types. Add .DataType([...]).")
        lists: dict[str, list[Any]] = {
            "DataType": tensor._dtypes,
            "Format": tensor._formats,
            "UnknownShapeFormat": tensor._unknown_shape_formats,
        }
        for call, entries in lists.items():
            if entries and len(entries) != len(tensors[0]._dtypes):
                raise bad_prototype(
                    f"{name}'s {tensor._name} has {len(entries)} entries in {call}, and "
                    f"{tensors[0]._name} has {len(tensors[0]._dtypes)} in DataType. Give every "
                    "list one entry for each legal combination."
                )
