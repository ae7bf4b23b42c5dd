"""From the tensors as declared to a table, each of whose columns is one legal combination."""

from dataclasses import replace
from itertools import product
from typing import Any

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import DType, bfloat16, float32, int4, int64
from ascend_jit.base.errors import unsupported
from ascend_jit.mc2.declaring import bad_prototype
from ascend_jit.mc2.enums import FollowType
from ascend_jit.mc2.parameters import Parameter


def in_columns(tensors: list[Parameter], operator: str) -> list[Parameter]:
    """Copies of `tensors`, whose types, formats and initial values have an entry for each column.

    Arrays carry no format, so a `FormatList` gives only its first.
    """
    for tensor in tensors:
        _check_lists(tensor, operator)
    paired = _count_paired(tensors, operator)
    free = [tensor for tensor in tensors if tensor.dtype_list]
    columns = [*product(range(paired), *(range(len(tensor.dtype_list)) for tensor in free))]
    copies_views = any(tensor.copies_views for tensor in tensors)
    inputs: dict[str, Parameter] = {}
    table = []
    for tensor in tensors:
        axis = 1 + free.index(tensor) if tensor.dtype_list else 0
        formats = tensor.formats or tensor.unknown_shape_formats or tensor.format_list[:1] * paired
        binary_formats = tensor.binary_formats
        if tensor.format_list:
            binary_formats = binary_formats[:1] * paired
        row = replace(
            tensor,
            dtypes=_spread(tensor.dtype_list or tensor.dtypes, columns, axis),
            formats=_spread(formats, columns, 0),
            binary_dtypes=_spread(tensor.binary_dtypes, columns, axis),
            binary_formats=_spread(binary_formats, columns, 0),
            copies_views=copies_views and not (tensor.is_output or tensor.takes_views),
        )
        if tensor.leader:
            _follow(row, inputs, operator)
        if not row.dtypes:
            raise bad_prototype(f"{operator}'s {row.name} has no types. Add .DataType([...]).")
        if row.is_value_dependent:
            _check_value_types(row.name, {each for each in row.dtypes if each.bits}, operator)
        if row.initial:
            row.initial = _initial_values(tensor, row.dtypes, operator)
        if not row.is_output:
            inputs[row.name] = row
        table.append(row)
    return _without_absent_types(table, operator)


def _without_absent_types(table: list[Parameter], operator: str) -> list[Parameter]:
    """C++ may list types that no array has here. No call could match their columns."""
    columns = [*zip(*(row.dtypes for row in table), strict=True)]
    absent = [[dtype.name for dtype in column if not dtype.bits] for column in columns]
    if columns and all(absent):
        raise unsupported(f"{absent[0][0]}, which {operator} needs,")
    for row in table:
        for field in ("dtypes", "formats", "binary_dtypes", "binary_formats", "initial"):
            entries = zip(getattr(row, field), absent, strict=False)
            setattr(row, field, tuple(entry for entry, lacks in entries if not lacks))
    return table


def _spread(entries: tuple[Any, ...], columns: list[tuple[int, ...]], axis: int) -> tuple[Any, ...]:
    return tuple(entries[column[axis]] for column in columns) if entries else ()


def _check_lists(tensor: Parameter, operator: str) -> None:
    for kind, binary, own in (
        ("DataType", tensor.binary_dtypes, tensor.dtype_list or tensor.dtypes),
        ("Format", tensor.binary_formats, tensor.format_list or tensor.formats),
    ):
        if len(binary) not in (0, len(own)):
            raise bad_prototype(
                f"{operator}'s {tensor.name} has {len(binary)} entries in {kind}ForBinQuery, and "
                f"{len(own)} in {kind}. Give it one for each."
            )
    for first, second, has_both in (
        ("DataType", "DataTypeList", tensor.dtypes and tensor.dtype_list),
        ("Format", "FormatList", tensor.formats and tensor.format_list),
        ("UnknownShapeFormat", "DataTypeList", tensor.unknown_shape_formats and tensor.dtype_list),
        ("UnknownShapeFormat", "FormatList", tensor.unknown_shape_formats and tensor.format_list),
    ):
        if has_both:
            raise bad_prototype(f"{operator}'s {tensor.name} has {first} and {second}. Drop one.")


def _count_paired(tensors: list[Parameter], operator: str) -> int:
    """The common length of the lists that pair by column."""
    lengths = [
        (tensor.name, call, len(entries))
        for tensor in tensors
        for call, entries in (
            ("DataType", tensor.dtypes),
            ("Format", tensor.formats),
            ("UnknownShapeFormat", tensor.unknown_shape_formats),
        )
        if entries
    ]
    first, its_call, count = lengths[0] if lengths else ("", "", 1)
    for name, call, length in lengths:
        if length != count:
            raise bad_prototype(
                f"{operator}'s {name} has {length} entries in {call}, and {first} has {count} in "
                f"{its_call}. Give every list one entry for each legal combination."
            )
    return count


def _follow(tensor: Parameter, inputs: dict[str, Parameter], operator: str) -> None:
    start, kind = f"{operator}'s {tensor.name} follows {tensor.leader}", tensor.follows
    if (leader := inputs.get(tensor.leader or "")) is None:
        raise bad_prototype(f"{start}, which is no earlier input. Name one that is.")
    if kind is FollowType.SHAPE and not tensor.is_output:
        raise bad_prototype(f"{start} in SHAPE, which only an output may do. Drop the call.")
    if leader.leader and leader.follows is not kind:
        raise bad_prototype(
            f"{start} in {kind.name}, and that follows {leader.leader} in {leader.follows.name}. "
            "Use one FollowType along a chain."
        )
    if kind in (FollowType.ALL, FollowType.DTYPE):
        tensor.dtypes = leader.dtypes
    if kind in (FollowType.ALL, FollowType.FORMAT):
        tensor.formats = leader.formats


def _check_value_types(name: str, types: set[DType], operator: str) -> None:
    are_integers = all(dtype.is_integer and dtype is not int4 for dtype in types)
    if types - {float32} and not (are_integers and int64 in types):
        raise bad_prototype(
            f"{operator}'s {name} has ValueDepend and the types "
            f"{', '.join(sorted(dtype.name for dtype in types))}. Use only float32, or only "
            "integers with int64 among them."
        )


def _initial_values(
    tensor: Parameter, by_column: tuple[DType, ...], operator: str
) -> tuple[bytes, ...]:
    if tensor.is_cleared and (odd := [kind for kind in (bfloat16, int4) if kind in by_column]):
        warn(
            "unconfirmed-on-a2",
            f"{operator}'s {tensor.name} may be {odd[0]}, for which the vendor leaves InitValue(0) "
            "undefined. Give it a pair, such as [ScalarType.UINT8, 0].",
        )
    if tensor.is_initial_shared:
        return tensor.initial * len(by_column)
    types = tensor.dtype_list or tensor.dtypes or by_column
    pairs = {*zip(types, tensor.initial, strict=False)}
    if len(tensor.initial) != len(types) or len(pairs) != len({*types}):
        raise bad_prototype(
            f"{operator}'s {tensor.name} has {len(tensor.initial)} entries in InitValue, and "
            f"{len(types)} types. Give one for each, and equal ones for equal types."
        )
    return tuple(map(dict(pairs).__getitem__, by_column))
