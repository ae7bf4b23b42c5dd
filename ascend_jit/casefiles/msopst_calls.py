"""An msopst case as a call of the user's own operator, with its tensors as the file lists them."""

from typing import Any

from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import FRACTAL
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.own_code import is_python
from ascend_jit.casefiles.tensors import NZ_NAMES, ROW_MAJOR, TensorRecord, shape_of
from ascend_jit.files.tables import column_key

DISTRIBUTIONS = ("uniform", "normal")  # those of msopst's that we can draw

Described = dict[str, Any]


def record_of(described: Described, may_be_scalar: bool = False) -> TensorRecord | None:
    """None for an absent tensor."""
    dtype, shape = str(described.get("type", "UNDEFINED")), described.get("shape")
    if dtype.upper().endswith("UNDEFINED") or not (shape or (may_be_scalar and shape == [])):
        return None
    shape, logical = shape_of(shape), shape_of(described.get("ori_shape") or ())
    if min(shape, default=0) < 0:
        if not described.get("typical_shape"):
            raise InputError("bad-case", f"The shape {shape} is dynamic; give a typical_shape.")
        shape = shape_of(described["typical_shape"])
    known = logical if logical and min(logical) >= 0 else None
    return TensorRecord(shape, dtype, str(described.get("format", "ND")), known)


def call_fields(
    inputs: list[Described], outputs: list[Described], function: Any, notes: list[str]
) -> Fields:
    """`function` is the case's `calc_expect_func_file`."""
    if not outputs:
        raise InputError("bad-case", "The case has no output_desc; add one.")
    fields: Fields = {}
    for group, tensors in (("inputs", inputs), ("outputs", outputs)):
        for index, described in enumerate(tensors):
            name = f"{group}.{described.get('name') or f'{group[:-1]}_{index}'}"
            if name in fields:
                raise InputError("bad-case", f"Two of the {group} are named {described['name']}.")
            fields[name] = table = _table(described)
            if group == "inputs" and "absent" not in table:
                table |= _data(described, notes)
    if function:
        path = str(function).strip()
        fields["reference"] = path if is_python(path) else f"{path}:calc_expect_func"
    return fields


def _table(described: Described) -> Fields:
    if (record := record_of(described, may_be_scalar=True)) is None:
        return {"absent": True}
    shape, layout = record.shape, record.format.strip().upper().removeprefix("FORMAT_")
    if layout not in NZ_NAMES:
        return {
            "shape": shape,
            "dtype": record.dtype,
            "format": "ND" if layout in ROW_MAJOR else layout,
        }
    if not record.logical and len(shape) >= 4 and shape[-2] == FRACTAL:
        *outer, blocks, fractals, height, width = shape
        shape = (*outer, fractals * height, blocks * width)
    return {"shape": record.logical or shape, "dtype": record.dtype, "format": "NZ"}


def _data(described: Described, notes: list[str]) -> Fields:
    if (value := described.get("value")) not in (None, ""):
        return {"file" if isinstance(value, str) else "values": value}
    asked = column_key(str(described.get("data_distribute") or "uniform"))
    if asked not in DISTRIBUTIONS:
        notes.append(f"Drew uniform values in place of {asked} ones.")
    bounds = {"range": described["value_range"]} if described.get("value_range") else {}
    return {"distribution": asked if asked in DISTRIBUTIONS else "uniform"} | bounds
