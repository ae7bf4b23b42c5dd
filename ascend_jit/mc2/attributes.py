"""An operator's attributes: `OpAttrDef`, and the reading of their values."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.mc2.declaring import PartlyEmulated, bad_prototype, checked_name
from ascend_jit.mc2.enums import Option

# The vendor generates a Python script that has an operator's attributes beside these variables.
_TAKEN_NAMES = """
    __attrs__ __inputs__ __outputs__ _build_args arg ascendc_api_version ascendc_api_version_file
    ascendc_api_version_header_path ascendc_src_dir ascendc_src_dir_ex ascendc_src_file attr bisheng
    bisheng_path code_channel compile_op custom_all_compile_options custom_all_compile_options_soc
    custom_compile_options custom_compile_options_soc get_code_channel get_current_build_config
    get_dtype_fmt_options get_kernel_source impl_mode isinstance op_info op_type options
    origin_func_name os re result shutil soc_short soc_version src tikcpp_path
""".split()  # noqa: SIM905


@dataclass(eq=False)
class Attribute:
    """An attribute, as its `OpAttrDef` has declared it."""

    name: str
    option: Option = Option.REQUIRED
    kind: str = ""  # such as "Int" or "ListListInt"
    default: Any = None
    version: int = 0  # the first of the aclnn function that has it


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
        self.declared = Attribute(checked_name(name))
        if name in _TAKEN_NAMES:
            warn(
                "not-on-a2",
                f"The vendor's build has its own variable named {name}, and fails in undefined "
                "ways with such an attribute. Rename it.",
            )

    def AttrType(self, option: Option) -> Self:
        """REQUIRED, the default, or OPTIONAL."""
        name = self.declared.name
        self.declared.option = as_enum(Option, option, f"{name}'s AttrType")
        if self.declared.option is Option.DYNAMIC:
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

    def GetName(self) -> str:
        """The attribute's name."""
        return self.declared.name

    def IsRequired(self) -> bool:
        """Whether a call must give it."""
        return self.declared.option is Option.REQUIRED

    def Comment(self, comment: str) -> Self:
        """For the headers that the vendor generates, and without effect here."""
        return self

    def Version(self, version: int) -> Self:
        """The first version of the aclnn function that has it. A call here is of the latest."""
        self.declared.version = version
        return self

    def _typed(self, kind: str, default: Any) -> Self:
        name = f"The default of {self.declared.name}"
        self.declared.kind = kind
        self.declared.default = None if default is None else read_attribute(kind, default, name)
        return self
