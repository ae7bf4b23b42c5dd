"""ops-test-kit's CSV, whose cells are Python literals."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.files.tables import Row, Table
from ascend_jit.regress.builder import Builder
from ascend_jit.regress.fields import Fields
from ascend_jit.regress.readers import tensors
from ascend_jit.regress.readers.tensors import TensorRecord, is_matmul, shape_of
from ascend_jit.trial.case import Case

HEADERS = [("op_name", "input_shapes", "input_dtypes")]
_DEFAULT_RANGE = (-2, 2)
_MAX_LITERAL = 2**14  # characters
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\uff08\uff09\uff0c\u2212", "''\"\"(),-")


def read(table: Table, builder: Builder) -> Iterator[Case]:
    for row in table:
        fields: Fields = {}
        notes: list[str] = []
        try:
            fields["id"] = row.raw("testcase_name")
            fields["enabled"] = row.flag("is_enabled")
            fields |= _fields(row, notes)
        except AscendError as error:
            yield builder.refused(fields, row.line, error)
        else:
            yield builder.case(fields, row.line, notes)


def _fields(row: Row, notes: list[str]) -> Fields:
    operator = row.raw("op_name")
    if not operator:
        raise InputError("bad-cell", "op_name is empty. Fill it in, or remove the row.")
    if not is_matmul(operator):
        raise unsupported(f"The operator {shorten(operator)}")
    attributes = _literal(row, "attributes") or {}
    if not isinstance(attributes, dict):
        raise InputError("bad-cell", f"attributes is {shorten(attributes)}; give a dict.")
    active = {str(key): value for key, value in attributes.items() if not str(key).startswith("#")}
    out = [*_tensors(row, "output"), None][0]
    inputs, stated = _tensors(row, "input"), tensors.attribute_fields(active, notes)
    fields = tensors.fields_of(operator, inputs, out, stated, notes)

    ranges, files = _pairs(row, "input_data_ranges"), _slots(row, "manual_input_binaries")
    for name, slot in tensors.slots_of(operator, fields).items():
        fields[f"{name}_range"] = _range(_slot(ranges, slot), notes)
        fields[name] = files[slot] if slot < len(files) else None
    fields["golden"] = _slot(_slots(row, "manual_golden_binaries"), 0)
    if limits := _slot(_pairs(row, "precision_tolerances"), 0):
        if not isinstance(limits, tuple | list) or len(limits) != 2:
            raise InputError("bad-cell", f"A tolerance is {shorten(limits)}; give (rtol, share).")
        is_listed = row.raw("absolute_precision").startswith(("(", "["))
        atol = _slot(_slots(row, "absolute_precision"), 0) if is_listed else None
        fields |= {"rtol": limits[0], "max_mismatch": limits[1]}
        fields["atol"] = atol if is_listed else row.number("absolute_precision")
    if series := row.text("soc_series"):
        notes.append(f"soc_series is {shorten(series)}, which does not choose the emulated chip.")
    return fields


def _literal(row: Row, column: str) -> Any:
    cell = row.text(column)
    if cell is None or re.fullmatch(r"[\w./\\-]+", cell):  # one name, typed without its quotes
        return cell
    try:
        if len(cell) > _MAX_LITERAL:
            raise ValueError
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the backslashes of a Windows path
            return ast.literal_eval(cell.translate(_TYPOGRAPHY))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise InputError(
            "bad-cell", f"{column} is {shorten(cell)}, which is not a Python literal."
        ) from None


def _slots(row: Row, column: str) -> list[Any]:
    value = _literal(row, column)
    return [] if value is None else list(value) if isinstance(value, tuple | list) else [value]


def _pairs(row: Row, column: str) -> list[Any]:
    """Slots that each hold numbers. Without its trailing comma, ((1, 2)) loses a level."""
    slots = _slots(row, column)
    return [slots] if any(isinstance(slot, int | float) for slot in slots) else slots


def _slot(slots: list[Any], index: int) -> Any:
    """One entry covers every tensor."""
    return slots[0] if len(slots) == 1 else slots[index] if index < len(slots) else None


def _tensors(row: Row, side: str) -> list[TensorRecord | None]:
    dtypes, formats = _slots(row, f"{side}_dtypes"), _slots(row, f"{side}_formats")
    shapes, originals = _pairs(row, f"{side}_shapes"), _pairs(row, f"{side}_ori_shapes")
    if side == "input" and len(shapes) == 1:
        shapes *= 2
    records: list[TensorRecord | None] = []
    for index, shape in enumerate(shapes):
        if not shape:
            records.append(None)
            continue
        if (dtype := _slot(dtypes, index)) is None:
            raise InputError("bad-cell", f"{side}_dtypes has no type for {side} {index + 1}.")
        layout = str(_slot(formats, index) or "ND")
        logical = shape_of(_slot(originals, index) or ()) if "NZ" in layout.upper() else None
        records.append(TensorRecord(shape_of(shape), str(dtype), layout, logical or None))
    return records


def _range(given: Any, notes: list[str]) -> Any:
    if not isinstance(given, tuple | list) or len(given) < 2:
        return given or _DEFAULT_RANGE
    if given[2:] and (note := "Used only the first two values of a data range.") not in notes:
        notes.append(note)
    ends = zip(given, _DEFAULT_RANGE, strict=False)
    return [usual if end is None else end for end, usual in ends]
