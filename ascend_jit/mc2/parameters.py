"""An operator's tensors: `OpParamDef`, and what it declares."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import shorten
from ascend_jit.mc2 import enums
from ascend_jit.mc2.declaring import PartlyEmulated, bad_prototype, checked_name
from ascend_jit.mc2.enums import DependScope, FollowType, Option, ScalarType, as_member


class ScalarVar(NamedTuple):
    """A number for `InitValue`. Its own type, not the tensor's, decides the bytes."""

    scalar_type: ScalarType
    scalar_num: float


@dataclass(eq=False)
class Parameter:
    """A tensor, as its `OpParamDef` has declared it. `columns.py` then fills in the lists."""

    name: str
    is_output: bool
    option: Option = Option.REQUIRED
    dtypes: tuple[DType, ...] = ()
    formats: tuple[enums.Format, ...] = ()
    unknown_shape_formats: tuple[enums.Format, ...] = ()
    dtype_list: tuple[DType, ...] = ()  # each goes with every column
    format_list: tuple[enums.Format, ...] = ()
    leader: str | None = None  # the input that it follows
    follows: FollowType = FollowType.ALL
    initial: tuple[bytes, ...] = ()  # the pattern that fills it, for each type
    is_initial_shared: bool = False  # whether one pattern serves for all the types
    is_cleared: bool = False  # by InitValue(0)
    is_value_dependent: bool = False
    takes_views: bool = False
    copies_views: bool = False
    binary_dtypes: tuple[DType, ...] = ()  # those of the kernel that serves each column
    binary_formats: tuple[enums.Format, ...] = ()
    scalar_form: str = ""  # "Scalar" or "ScalarList", if the aclnn function takes it as that
    scalar_type: DType | str | None = None  # to convert such a one to, or the input that has it
    version: int = 0  # the first of the aclnn function that has it

    def format_in(self, column: int) -> enums.Format:
        return self.formats[column] if self.formats else enums.Format.FORMAT_ND


class OpParamDef(PartlyEmulated):
    """A tensor. Entry i of every tensor's lists together is one legal combination."""

    def __init__(self, name: str, is_output: bool) -> None:
        self.declared = Parameter(checked_name(name), is_output)

    def ParamType(self, option: Option) -> Self:
        """REQUIRED, the default; OPTIONAL, which a call may omit; or DYNAMIC, a list of tensors."""
        self.declared.option = as_enum(Option, option, f"{self.declared.name}'s ParamType")
        return self

    def DataType(self, *types: Any) -> Self:
        """The tensor's type in each legal combination, as one list or as several arguments."""
        self.declared.dtypes = self._read_types(types)
        return self

    def DataTypeList(self, *types: Any) -> Self:
        """In `DataType`'s place: types that each go with every combination of the other lists."""
        self.declared.dtype_list = self._read_types(types)
        return self

    def Format(self, *formats: Any) -> Self:
        """The tensor's format in each legal combination. The default is FORMAT_ND."""
        self.declared.formats = self._read_formats(formats)
        return self

    def FormatList(self, *formats: Any) -> Self:
        """In `Format`'s place: formats that each go with every combination of the other lists."""
        self.declared.format_list = self._read_formats(formats)
        return self

    def Follow(self, paramName: str, ftype: FollowType = FollowType.ALL) -> Self:
        """Take the type, the format or both from an earlier input. The caller gives the shape."""
        self.declared.leader = checked_name(paramName)
        self.declared.follows = as_enum(FollowType, ftype, "ftype")
        return self

    def UnknownShapeFormat(self, *formats: Any) -> Self:
        """The formats for dynamic shapes, which count only if `Format` gives none."""
        self.declared.unknown_shape_formats = self._read_formats(formats)
        return self

    def IgnoreContiguous(self) -> Self:
        """Hand a strided view to the operator as it lies in memory."""
        self.declared.takes_views, self.declared.copies_views = True, False
        return self

    def AutoContiguous(self) -> Self:
        """Copy a strided input before the launch, and any other without `IgnoreContiguous`."""
        tensor = self.declared
        if tensor.is_output:
            raise bad_prototype(f"AutoContiguous is for inputs; drop it from {tensor.name}.")
        tensor.takes_views, tensor.copies_views = False, True
        return self

    def ValueDepend(self, value_depend: Option, scope: DependScope = DependScope.ALL) -> Self:
        """Let the tiling function read this input, with `GetInputTensor(index).GetData()`."""
        tensor = self.declared
        as_enum(DependScope, scope, "scope")
        if tensor.is_output or as_enum(Option, value_depend, "value_depend") is Option.DYNAMIC:
            raise bad_prototype(
                f"{tensor.name}'s ValueDepend is for an input, and takes REQUIRED or OPTIONAL."
            )
        tensor.is_value_dependent = True
        return self

    def InitValue(self, value: Any) -> Self:
        """Fill this output before the launch, if the tiling function calls `SetNeedAtomic(True)`.

        `value` is 0, a `ScalarVar`, or a list with a `ScalarVar` for each of the tensor's types.
        """
        tensor = self.declared
        if not tensor.is_output:
            raise bad_prototype(f"InitValue is for outputs; drop it from {tensor.name}.")
        tensor.is_cleared = isinstance(value, Real) and not value
        pairs = [(ScalarType.UINT8, 0)] if tensor.is_cleared else [value]
        is_list = isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple)
        tensor.initial = tuple(
            _pattern(pair, tensor.name) for pair in (value if is_list else pairs)
        )
        tensor.is_initial_shared = not is_list
        return self

    def Comment(self, comment: str) -> Self:
        """For the headers that the vendor generates, and without effect here."""
        return self

    def Version(self, version: int) -> Self:
        """The first version of the aclnn function that has it. A call here is of the latest."""
        self.declared.version = version
        return self

    def DataTypeForBinQuery(self, *types: Any) -> Self:
        """For each of its types, the one whose kernel serves it: what C++'s `DTYPE_` macro says."""
        self.declared.binary_dtypes = self._read_types(types)
        return self

    def FormatForBinQuery(self, *formats: Any) -> Self:
        """For each of its formats, the one whose kernel serves it: what `FORMAT_` says."""
        self.declared.binary_formats = self._read_formats(formats)
        return self

    def Scalar(self) -> Self:
        """The aclnn function takes this input as a scalar. Python passes an array of one value."""
        self.declared.scalar_form = "" if self.declared.is_output else "Scalar"
        return self

    def ScalarList(self) -> Self:
        """The aclnn function takes this input as a list of scalars. Python passes an array."""
        self.declared.scalar_form = "" if self.declared.is_output else "ScalarList"
        return self

    def To(self, target: Any) -> Self:
        """The type, or the name of the input with the type, that aclnn converts the scalars to."""
        self.declared.scalar_type = target if isinstance(target, str) else as_dtype(target, "To")
        return self

    def _read_types(self, types: tuple[Any, ...]) -> tuple[DType, ...]:
        name = f"{self.declared.name}'s DataType"
        return tuple(as_dtype(entry, name) for entry in self._columns(types))

    def _read_formats(self, formats: tuple[Any, ...]) -> tuple[enums.Format, ...]:
        name = f"{self.declared.name}'s Format"
        entries = (getattr(entry, "name", entry) for entry in self._columns(formats))
        return tuple(as_member(enums.Format, "FORMAT_", entry, name) for entry in entries)

    def _columns(self, given: tuple[Any, ...]) -> list[Any]:
        if len(given) != 1 or not isinstance(given[0], list | tuple | set | frozenset):
            return list(given)
        if isinstance(given[0], set | frozenset) and len(given[0]) > 1:
            raise bad_prototype(
                f"{self.declared.name} got a Python set, which loses the order of the columns. "
                "Write C++'s {a, b} as [a, b]."
            )
        return list(given[0])


def _pattern(value: Any, name: str) -> bytes:
    if not isinstance(value, list | tuple) or len(value) != 2 or not isinstance(value[1], Real):
        raise bad_prototype(
            f"{name}'s InitValue got {shorten(value)}. Give 0, a pair such as "
            "[ScalarType.INT16, 1], or a list of such pairs."
        )
    kind = as_enum(ScalarType, value[0], f"The type of {name}'s InitValue")
    return np.array(value[1]).astype(kind.name.lower()).tobytes()
