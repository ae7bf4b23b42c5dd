"""ops-test-kit's CSV, whose rows test an operator by `op_name`, or a call by `api_name`."""

from collections.abc import Iterator
from typing import Any

from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.casefiles import tensors
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.reader import Reader
from ascend_jit.casefiles.tensors import TensorRecord, is_matmul, shape_of
from ascend_jit.casefiles.ttk_calls import call_fields
from ascend_jit.casefiles.ttk_cells import attributes_of, pairs, slot, slots
from ascend_jit.files.tables import Row, Table

HEADERS = [("op_name", "input_shapes", "input_dtypes"), ("api_name", "tensor_view_shapes")]
_DEFAULT_RANGE = (-2, 2)


def read(table: Table, reader: Reader) -> Iterator[Entry]:
    for row in table:
        fields: Fields = {}
        notes: list[str] = []
        try:
            fields["id"] = row.raw("testcase_name")
            fields["enabled"] = row.flag("is_enabled")
            is_call = "op_name" not in table or row.text("tensor_view_shapes")
            product, places = call_fields(row, notes) if is_call else _operator_fields(row, notes)
            fields |= product
            if reader.purpose.runs:
                fields |= _data_and_limits(row, places, notes)
            if series := row.text("soc_series"):
                notes.append(
                    f"soc_series is {shorten(series)}, which does not choose the emulated chip."
                )
        except AscendError as error:
            yield reader.refused(fields, row.line, error)
        else:
            yield reader.entry(fields, row.line, notes)


def _operator_fields(row: Row, notes: list[str]) -> tuple[Fields, dict[str, int]]:
    """The product, and the places of A, B and any bias among the row's tensors."""
    operator = row.raw("op_name")
    if not operator:
        raise InputError("bad-cell", "op_name is empty. Fill it in, or remove the row.")
    if not is_matmul(operator):
        raise unsupported(f"The operator {shorten(operator)}")
    attributes = attributes_of(row)
    out = [*_tensors(row, "output"), None][0]
    inputs, stated = _tensors(row, "input"), tensors.attribute_fields(attributes, notes)
    fields = tensors.fields_of(operator, inputs, out, stated, notes)
    return fields, tensors.slots_of(operator, fields)


def _data_and_limits(row: Row, places: dict[str, int], notes: list[str]) -> Fields:
    fields: Fields = {}
    ranges, files = pairs(row, "input_data_ranges"), slots(row, "manual_input_binaries")
    for name, place in places.items():
        fields[f"{name}_range"] = _range(slot(ranges, place), notes)
        fields[name] = files[place] if place < len(files) else None
    fields["golden"] = slot(slots(row, "manual_golden_binaries"), 0)
    if limits := slot(pairs(row, "precision_tolerances"), 0):
        if not isinstance(limits, tuple | list) or len(limits) != 2:
            raise InputError("bad-cell", f"A tolerance is {shorten(limits)}; give (rtol, share).")
        is_listed = row.raw("absolute_precision").startswith(("(", "["))
        atol = slot(slots(row, "absolute_precision"), 0) if is_listed else None
        fields |= {"rtol": limits[0], "max_mismatch": limits[1]}
        fields["atol"] = atol if is_listed else row.number("absolute_precision")
    return fields


def _tensors(row: Row, side: str) -> list[TensorRecord | None]:
    dtypes, formats = slots(row, f"{side}_dtypes"), slots(row, f"{side}_formats")
    shapes, originals = pairs(row, f"{side}_shapes"), pairs(row, f"{side}_ori_shapes")
    if side == "input" and len(shapes) == 1:
        shapes *= 2
    records: list[TensorRecord | None] = []
    for index, shape in enumerate(shapes):
        if not shape:
            records.append(None)
            continue
        if (dtype := slot(dtypes, index)) is None:
            raise InputError("bad-cell", f"{side}_dtypes has no type for {side} {index + 1}.")
        layout = str(slot(formats, index) or "ND")
        logical = shape_of(slot(originals, index) or ()) if "NZ" in layout.upper() else None
        records.append(TensorRecord(shape_of(shape), str(dtype), layout, logical or None))
    return records


def _range(given: Any, notes: list[str]) -> Any:
    if not isinstance(given, tuple | list) or len(given) < 2:
        return given or _DEFAULT_RANGE
    if given[2:] and (note := "Used only the first two values of a data range.") not in notes:
        notes.append(note)
    ends = zip(given, _DEFAULT_RANGE, strict=False)
    return [usual if end is None else end for end, usual in ends]
