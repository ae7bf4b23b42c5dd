"""What an operator's prototype leaves open in a case: types, optional inputs, attributes, ranks."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import as_element_type
from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.groups import TENSOR_GROUPS
from ascend_jit.casefiles.tensors import field_for_attribute
from ascend_jit.files.tables import column_key
from ascend_jit.trial.binding import name_among
from ascend_jit.trial.case import Case

COLUMN = "column"  # the option whose values are whole sets of fields
Options = dict[str, Sequence[Any]]  # the plainest value first

_RANKS = (2, 4, 8)
# A product is judged in the same way whatever these attributes of the vendor's MC2 operators are.
_KNOWN_ATTRIBUTES = ("commturn", "isgatherout")
# Another value of such an attribute would need other tensors.
_ABOUT_TENSORS = re.compile(r"axis|dim|num|size|count|len|shape|rank|index|group|head|split|dtype")
_PRODUCT_TYPES = {"dtype": "a", "out_dtype": "c", "bias_dtype": "bias"}


class Outline(NamedTuple):
    """As much of a prototype as the command needs. Only a worker loads the operator."""

    name: str
    is_mc2: bool
    columns: list[dict[str, tuple[str, str]]]  # each tensor's type and format
    optional: list[str]  # inputs
    roles: dict[str, str]  # in a product, the tensor that is a, b, c and perhaps bias
    attributes: dict[str, tuple[str, Any]]  # the kind and default of those that the case leaves
    first_input: str
    first_output: str


def product_options(outline: Outline, stated: Options, notes: list[str]) -> Options:
    """`stated` has what the case and the settings allow for a field. The rest is open."""
    roles, options = outline.roles, Options()
    columns = []
    for column in _reachable(outline, notes):
        if column[roles["a"]][0] != column[roles["b"]][0]:
            notes.append(f"{outline.name}'s columns with two types for A and B need a suite.")
            continue
        fields = {
            name: column[roles[role]][0] for name, role in _PRODUCT_TYPES.items() if role in roles
        }
        fields |= {f"{role}_format": column[roles[role]][1] for role in "abc"}
        if all(_allows(stated[name], value) for name, value in fields.items() if name in stated):
            columns.append({name: value for name, value in fields.items() if value != "ND"})
    if len({(each["dtype"], each["out_dtype"]) for each in columns}) == len(columns):
        # The other types imply it, and a product cannot state every type that a prototype can.
        columns = [{n: v for n, v in each.items() if n != "bias_dtype"} for each in columns]
    options[COLUMN] = _require_some(columns, outline)
    if "bias" in roles:
        is_open = roles["bias"] in outline.optional and "bias_dtype" not in stated
        options["bias"] = (False, True) if is_open else (True,)
    for name in map(field_for_attribute, outline.attributes):
        if name == "trans_b" or (name == "trans_a" and not outline.is_mc2):
            options[name] = (False, True)
    if outline.is_mc2:
        options["ranks"] = _RANKS
    return {name: values for name, values in options.items() if name not in stated}


def tensor_options(outline: Outline, case: Case, stated: Options, notes: list[str]) -> Options:
    """For a case that lists its tensors. A value under a tensor's field says if it is passed."""
    assert case.call is not None
    names, options = [*outline.columns[0]], Options()
    listed = [
        (f"{group}.{spec.name}", declared, spec)
        for group, specs in zip(TENSOR_GROUPS, (case.call.inputs, case.call.outputs), strict=True)
        for spec in specs
        if not spec.is_absent and (declared := name_among(spec.name, names))
    ]
    if not any(len(stated.get(name, ())) > 1 for name in _PRODUCT_TYPES):
        firsts = {outline.first_input: "dtype", outline.first_output: "out_dtype"}
        wanted = {name: stated[field][0] for name, field in firsts.items() if field in stated}
        wanted |= {declared: spec.dtype for _, declared, spec in listed if spec.dtype}
        columns = [
            {field: column[declared][0] for field, declared, spec in listed if not spec.dtype}
            for column in _reachable(outline, notes)
            if all(_allows([dtype], column[name][0]) for name, dtype in wanted.items())
            and all(column[declared][1] == spec.format for _, declared, spec in listed)
        ]
        options[COLUMN] = _require_some(columns, outline)
    for field, declared, _ in listed:
        if declared in outline.optional and field.startswith("inputs."):
            options[field] = (False, True)
    if outline.is_mc2 and "ranks" not in stated:
        options["ranks"] = _RANKS
    return options


def attribute_options(outline: Outline, case: Case, notes: list[str]) -> Options:
    """An attribute may change the result, so it varies only if the reference hears of it."""
    heard, options, fixed = case.reference.parameters if case.reference else (), Options(), []
    for name, (kind, default) in outline.attributes.items():
        key, meaning = column_key(name), field_for_attribute(name)
        if case.problem and meaning in ("trans_a", "trans_b"):
            continue  # a product's own field
        others: Sequence[Any] = {
            "Bool": (False, True),
            "Float": (0.25, 0.5),
            "Int": range(0 if default in (0, 1) else 1, 4),
        }.get(kind, ())
        is_heard = name_among(name, heard) and not (meaning or _ABOUT_TENSORS.search(key))
        is_known = case.problem and key in _KNOWN_ATTRIBUTES
        if others and default is not None and (is_heard or is_known):
            options[f"attributes.{name}"] = [*dict.fromkeys([default, *others])]
        else:
            fixed.append(name)
    if fixed:
        notes.append(
            f"{outline.name} ran with the default of {', '.join(fixed)}. For other values, add "
            f"--set attributes.{fixed[0]}=A,B."
        )
    return options


def with_options(fields: Fields, chosen: Fields) -> Fields:
    """The case's fields, with a value for each option."""
    fields, column = dict(fields), chosen.get(COLUMN, {})
    for name, value in column.items():
        fields[name] = _typed(fields[name], value) if name.startswith(TENSOR_GROUPS) else value
    for name, value in chosen.items():
        is_passed = name.startswith(TENSOR_GROUPS) and value is True
        if name != COLUMN and not is_passed:
            fields[name] = value
    return fields


def _typed(tensor: Any, dtype: str) -> Any:
    if isinstance(tensor, list) and any(isinstance(each, dict | list) for each in tensor):
        return [_typed(each, dtype) for each in tensor]
    return (tensor if isinstance(tensor, dict) else {"shape": tensor}) | {"dtype": dtype}


def _reachable(outline: Outline, notes: list[str]) -> list[dict[str, tuple[str, str]]]:
    """A call gets the first column that has its types."""
    by_types: dict[tuple[str, ...], dict[str, tuple[str, str]]] = {}
    for column in outline.columns:
        if by_types.setdefault(tuple(dtype for dtype, _ in column.values()), column) != column:
            notes.append(f"Of {outline.name}'s columns that differ only in format, the first ran.")
    return list(by_types.values())


def _allows(words: Sequence[Any], value: str) -> bool:
    if value in ("ND", "NZ"):
        return any(str(word).upper().endswith(value) for word in words)
    return any(word and as_element_type(word).name == value for word in words)


def _require_some(columns: list[Fields], outline: Outline) -> list[Fields]:
    if not columns:
        legal = (", ".join(map(" ".join, column.values())) for column in outline.columns)
        raise InputError(
            "bad-dtype",
            f"No column of {outline.name} suits the case's types and formats. Its tensors "
            f"({', '.join(outline.columns[0])}) take ({') or ('.join(dict.fromkeys(legal))}).",
        )
    return [each for index, each in enumerate(columns) if each not in columns[:index]]
