"""A host's library as it makes itself known: its `OpDef`s, their functions and tiling structs.

include/ascend_jit/operators/prototype.h and registries.h are the other half.
"""

import copy
import ctypes
import functools
import struct
from array import array
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, Self

from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import DataType
from ascend_jit.base.errors import AscendError
from ascend_jit.base.source_lines import line_of, placed
from ascend_jit.cxx.generate.graph_types import DATA_TYPES
from ascend_jit.cxx.operators import contexts
from ascend_jit.cxx.operators.contexts import HostFunction, type_name
from ascend_jit.cxx.operators.twins import Field, Structs
from ascend_jit.cxx.running import crossing
from ascend_jit.cxx.running.crossing import Function
from ascend_jit.cxx.running.values import text
from ascend_jit.mc2 import OpAICoreConfig, OpDef, ScalarType, ScalarVar
from ascend_jit.mc2.prototype import Prototype, prototype_of

_SCALAR = struct.Struct("iidq")  # its type, whether it is real, and its value as either


class Part(NamedTuple):
    """A function that a macro such as OP_ADD has given for an operator."""

    role: str
    owner: str
    function: Function


class Config(OpAICoreConfig):
    """It keeps `ExtendCfgInfo`'s settings, of which two name the kernel's file and function."""

    def __init__(self) -> None:
        self.settings: dict[str, str] = {}

    def ExtendCfgInfo(self, key: str = "", value: str = "") -> Self:
        self.settings[key] = value
        return self


class Declared(NamedTuple):
    """What the host says of one operator."""

    prototype: Prototype
    configs: dict[str, Config]  # by family
    structs: Structs


class _Draft:
    def __init__(self, name: str) -> None:
        self.definition: OpDef = type(name, (OpDef,), {})()
        self.configs: dict[str, Config] = {}
        self.structs = Structs({}, [])


_latest: list[Part] = []  # whoever loads a library empties this first
_draft: ContextVar[_Draft] = ContextVar("OpDef")


@functools.cache
def parts_of(library: Path) -> list[Part]:
    _latest.clear()
    crossing.open_library(str(library))
    return _latest.copy()


@functools.cache
def declared_in(library: Path, name: str) -> Declared:
    """Run an operator's constructor. What that sets outranks what the other macros have given."""
    parts, token = parts_of(library), _draft.set(draft := _Draft(name))
    own = {part.role: part.function for part in parts if part.owner == name}
    definition, name_in_c = draft.definition, ctypes.create_string_buffer(name.encode())
    for role, setter in (
        ("Tiling", definition.AICore().SetTiling),
        ("InferShape", definition.SetInferShape),
        ("InferDataType", definition.SetInferDataType),
    ):
        if role in own:
            setter(HostFunction(own[role]))
    try:
        contexts.run(own["OpDef"], ctypes.addressof(name_in_c))
        for part in parts:
            if (part.role, part.owner) == ("Config", name):
                contexts.run(part.function)
        _describe_structs(name, parts, draft.structs)
    except AscendError as error:
        error.locate(placed(name, line_of(error)))
        raise
    finally:
        _draft.reset(token)
    prototype = prototype_of(definition)
    if "TilingParse" in own and isinstance(prototype.tile, HostFunction):
        prototype.tile.parsing = own["CompileInfo"], own["TilingParse"]
    return Declared(prototype, draft.configs, draft.structs)


def _describe_structs(name: str, parts: list[Part], structs: Structs) -> None:
    """The operator's own comes first, and then those of its keys, registered as `Name_key`."""
    functions = {part.owner: part.function for part in parts if part.role == "TilingData"}
    if name in functions:
        keyed = [owner for owner in functions if owner.removeprefix(f"{name}_").isdigit()]
        for owner in (name, *keyed):
            contexts.run(functions[owner])


# What the headers call


def enrol(role: bytes, owner: bytes, function: Function) -> None:
    _latest.append(Part(text(role), text(owner), function))


def current() -> OpDef:
    return _draft.get().definition


def apply(builder: Any, method: bytes, *arguments: Any) -> Any:
    return getattr(builder, text(method))(*arguments)


def copy_of(config: Config) -> Config:
    return copy.deepcopy(config)


def add_config(soc: str, config: Config) -> None:
    """A copy, since projects change one config and add it again for another chip."""
    draft, own = _draft.get(), copy_of(config)
    draft.definition.AICore().AddConfig(soc, own)
    draft.configs[soc.strip().lower()] = own


def add_spare_config(soc: str, config: Config) -> None:
    if soc.lower() not in _draft.get().configs:
        add_config(soc, config)


@functools.cache
def element_type(number: int) -> DType:
    """One that is not emulated has no bits, and the prototype drops its columns."""
    name = next((name for name, each in DATA_TYPES.items() if each == number), f"type {number}")
    return as_dtype(DataType[name]) if name in DataType.__members__ else DType(name, 0)


def element_types(data: bytes) -> list[DType]:
    return [*map(element_type, array("i", data))]


def formats(data: bytes) -> list[int]:
    return [*array("i", data)]


def integers(data: bytes) -> list[int]:
    return [*array("q", data)]


def floats(data: bytes) -> list[float]:
    return [*array("f", data)]


def scalars(data: bytes) -> list[ScalarVar]:
    return [
        ScalarVar(ScalarType(kind), real if is_real else integer)
        for kind, is_real, real, integer in _SCALAR.iter_unpack(data)
    ]


def scalar(data: bytes) -> ScalarVar:
    return scalars(data)[0]


def note_field(owner: bytes, name: bytes, kind: bytes, count: int, is_struct: bool) -> None:
    fields = _draft.get().structs.fields.setdefault(type_name(owner), {})
    fields[text(name)] = Field(type_name(kind), count, is_struct)


def note_struct(pretty: bytes) -> None:
    structs = _draft.get().structs
    structs.fields.setdefault(type_name(pretty), {})
    structs.registered.append(type_name(pretty))
