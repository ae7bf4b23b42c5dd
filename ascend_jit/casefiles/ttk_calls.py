"""ops-test-kit's rows for an aclnn or a torch call, which list its tensors in the call's order."""

import math
import re
from typing import Any

from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.casefiles import tensors
from ascend_jit.casefiles.entry import MC2_OPERATORS
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.tensors import TensorRecord, shape_of
from ascend_jit.casefiles.ttk_cells import attributes_of, pairs, slot, slots
from ascend_jit.files.cells import to_float
from ascend_jit.files.tables import Row, column_key

# The inputs of each call, by its name without the library's prefix and without a version.
_INPUTS = {
    **dict.fromkeys(("matmul", "mm", "bmm", "batchmatmul", "mv"), ("a", "b")),
    **dict.fromkeys(("addmm", "baddbmm", "addmv"), ("bias", "a", "b")),
    **dict.fromkeys(("linear", *map(column_key, MC2_OPERATORS)), ("a", "b", "bias")),
}
_AFFIXES = re.compile(r"^(aclnn)?(inplace)?|(weightnz)?(v\d+)?(getworkspacesize)?$")
_FACTORS = ("alpha", "beta")  # of the product, and of what is added to it


def call_fields(row: Row, notes: list[str]) -> tuple[Fields, dict[str, int]]:
    """The product, and the places of A, B and any bias among the row's tensors."""
    api = row.raw("api_name")
    if not api:
        raise InputError("bad-cell", "api_name is empty. Fill it in, or remove the row.")
    call = _AFFIXES.sub("", column_key(api.removesuffix(".default").rpartition(".")[2]))
    if call not in _INPUTS:
        raise unsupported(f"The call {shorten(api)}")
    records, attributes = _tensors(row), attributes_of(row)
    is_in_place = "inplace" in api.lower() or api.endswith("_")
    outputs = _output_places(row, len(records), "aclnn" in api.lower() and not is_in_place)
    inputs = [at for at in range(len(records)) if is_in_place or at not in outputs]
    places = {name: at for name, at in zip(_INPUTS[call], inputs, strict=False) if records[at]}
    if any(records[at] for at in inputs[len(_INPUTS[call]) :]):
        raise unsupported(f"{api} with {len(inputs)} inputs")
    if _INPUTS[call][0] == "bias" and not _adds_bias(row, attributes, notes):
        places.pop("bias", None)
    a, b, bias = (records[places[name]] if name in places else None for name in ("a", "b", "bias"))
    if a is None or b is None:
        raise InputError(
            "bad-shape",
            f"{api} needs two matrices besides its output. Check tensor_view_shapes and "
            "output_tensor_indexes.",
        )
    if bias and (math.prod(bias.shape[-2:-1]) > 1 or not bias.shape):
        raise unsupported(f"Adding a tensor of shape {bias.shape}", "A bias is one row.")

    stated = {"trans_a": False, "trans_b": call == "linear"}
    stated |= tensors.attribute_fields(attributes, notes)
    out = records[outputs[0]] if outputs else None
    has_vector = len(a.shape) == 1 or len(b.shape) == 1
    a = a._replace(shape=(1, *a.shape)) if len(a.shape) == 1 else a
    b = b._replace(shape=(*b.shape, 1)) if len(b.shape) == 1 else b
    if has_vector and bias and b.shape[-1] == 1 and math.prod(bias.shape) > 1:
        raise unsupported("Adding a value for each row", "A bias is one row.")
    if out is None or has_vector:
        out = TensorRecord(_result_shape(a, b, stated), out.dtype if out else a.dtype)
    a = _as_stored(row, a, places["a"], stated, "trans_a", notes)
    b = _as_stored(row, b, places["b"], stated, "trans_b", notes)
    operator = call if tensors.kind_of(call) else "matmul"
    fields = tensors.fields_of(operator, [a, b, bias], out, stated, notes)
    if "bias_dtype" not in fields:
        places.pop("bias", None)
    return fields, places


def _tensors(row: Row) -> list[TensorRecord | None]:
    dtypes, formats = slots(row, "tensor_dtypes"), slots(row, "tensor_formats")
    records: list[TensorRecord | None] = []
    for index, shape in enumerate(pairs(row, "tensor_view_shapes")):
        if shape is None:
            records.append(None)
            continue
        if (dtype := slot(dtypes, index)) is None:
            raise InputError("bad-cell", f"tensor_dtypes has no type for tensor {index + 1}.")
        extents = shape_of(shape)
        records.append(TensorRecord(extents, str(dtype), str(slot(formats, index) or "ND")))
    return records


def _output_places(row: Row, count: int, takes_output: bool) -> list[int]:
    """An aclnn call is handed its output last, and a torch call returns it."""
    indexes = shape_of(slots(row, "output_tensor_indexes"))
    if not all(-count <= index < count for index in indexes):
        raise InputError(
            "bad-cell",
            f"output_tensor_indexes is {indexes}, but there are {count} tensors, counted from 0.",
        )
    return [index % count for index in indexes] or ([count - 1] if takes_output and count else [])


def _adds_bias(row: Row, attributes: dict[str, Any], notes: list[str]) -> bool:
    """Whether beta x bias + alpha x A x B has a bias. The factors are taken from `attributes`."""
    given = {name: attributes.pop(name) for name in _FACTORS if name in attributes}
    if len(given) < len(_FACTORS):
        if row.text("scalar_data_ranges") not in (None, "()"):
            raise unsupported("A drawn alpha or beta", "Give both in attributes.")
        missing = " and ".join(name for name in _FACTORS if name not in given)
        notes.append(f"Took {missing} as 1.")
    alpha, beta = (to_float(shorten(given.get(name, 1)).strip("'"), name) for name in _FACTORS)
    if alpha != 1 or beta not in (0, 1):
        raise unsupported(
            f"An alpha of {alpha:g} with a beta of {beta:g}", "Use 1, or a beta of 0."
        )
    return beta == 1


def _result_shape(a: TensorRecord, b: TensorRecord, stated: Fields) -> tuple[int, ...]:
    """Its rows and columns. The batch follows from A's and B's."""
    if not a.shape or not b.shape:
        raise InputError("bad-shape", "A shape is (); a matrix has two extents.")
    return a.shape[-1 if stated["trans_a"] else -2], b.shape[-2 if stated["trans_b"] else -1]


def _as_stored(
    row: Row, view: TensorRecord, place: int, stated: Fields, flag: str, notes: list[str]
) -> TensorRecord:
    """A view whose strides run down its columns is of a matrix that is stored transposed."""
    listed = pairs(row, "tensor_view_strides")
    strides = shape_of(listed[place] or ()) if place < len(listed) else ()
    if len(strides) != len(view.shape) or min(view.shape[-2:], default=1) == 1:
        return view
    *batch, rows, columns = view.shape
    if strides[-2:] not in ((columns, 1), (1, rows)):
        notes.append(f"Ran a view with the strides {strides} as a matrix without gaps.")
    if strides[-2] != 1:
        return view
    stated[flag] = not stated[flag]
    return view._replace(shape=(*batch, columns, rows))
