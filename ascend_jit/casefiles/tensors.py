"""From an operator's name and tensors, as other tools record them, to a case's fields."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import DType, as_dtype, bfloat16, float32, is_quantised
from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.base.integers import FRACTAL
from ascend_jit.casefiles.fields import PER_CHANNEL, Fields
from ascend_jit.chips.combinations import combination_fault
from ascend_jit.files.cells import to_flag, to_int
from ascend_jit.files.tables import column_key

_KINDS = {
    "": ("matmul", "batchmatmul"),
    "quantised": ("quantbatchmatmul", "quantmatmul"),
    "grouped": ("groupedmatmul",),
    "all_gather_matmul": ("allgathermatmul",),
    "matmul_reduce_scatter": ("matmulreducescatter",),
    "matmul_all_reduce": ("matmulallreduce",),
}
_KIND_BY_NAME = {name: kind for kind, names in _KINDS.items() for name in names}
NZ_NAMES = ("NZ", "FRACTAL_NZ")
ROW_MAJOR = ("ND", "NCL", "NCHW", "NHWC", "NCDHW", "")
_BIAS_SLOTS = {"quantised": 4}  # the third input, for the rest
_ASSUMED_RANKS = 8
_MOST_INPUTS = 6
MAX_AXES = 12
_ATTRIBUTES = {
    "trans_a": ("transposex1", "transposea", "transa", "istransa", "adjx1", "transposex"),
    "trans_b": ("transposex2", "transposeb", "transb", "istransb", "adjx2", "transposeweight"),
    "hf32": ("enablehf32", "hf32"),
    "ranks": ("ranksize", "worldsize"),
}
_ATTRIBUTE_BY_KEY = {key: name for name, keys in _ATTRIBUTES.items() for key in keys}
_HF32_MODE = 0x40  # the bit of opImplMode
# aclnn's cubeMathType. The first keeps the inputs' type.
_KEEP_DTYPE, _ALLOW_DOWN_PRECISION, _USE_FP16, _USE_HF32 = range(4)
_WITHOUT_EFFECT = ("group", "dtype", "commturn", "isgatherout")


class TensorRecord(NamedTuple):
    shape: tuple[int, ...]  # as stored
    dtype: str
    format: str = "ND"
    logical: tuple[int, ...] | None = None  # the shape before NZ padded it, if that is recorded


class _Matrix(NamedTuple):
    """Rows and columns are ranges, because NZ's padding hides the true extents."""

    batch: tuple[int, ...]
    rows: range
    columns: range
    format: str

    def axes(self, is_transposed: bool) -> tuple[range, range]:
        return (self.columns, self.rows) if is_transposed else (self.rows, self.columns)


def shape_of(value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_AXES:
        raise InputError("bad-case", f"A shape is {shorten(value)}; give a few whole numbers.")
    return tuple(to_int(shorten(extent).strip("'"), "An extent") for extent in value)


def is_matmul(operator: str) -> bool:
    return "matmul" in column_key(operator)


def kind_of(operator: str) -> str | None:
    """Which of `_KINDS` the operator is, whatever its version; None for any other."""
    return _KIND_BY_NAME.get(re.sub(r"^aclnn|(v\d+)?(custom)?(v\d+)?$", "", column_key(operator)))


def slots_of(operator: str, fields: Fields) -> dict[str, int]:
    """Where A, B and any bias of a case's `fields` lie among the operator's inputs."""
    bias = _BIAS_SLOTS.get(kind_of(operator) or "", 2)
    return {"a": 0, "b": 1} | ({"bias": bias} if "bias_dtype" in fields else {})


def field_for_attribute(name: str) -> str | None:
    """The case's field that an operator's attribute usually stands for."""
    return _ATTRIBUTE_BY_KEY.get(column_key(name))


def attribute_fields(attributes: Mapping[str, Any], notes: list[str]) -> Fields:
    fields: Fields = {}
    for key, value in attributes.items():
        name, text = field_for_attribute(key), shorten(value).strip("'")
        if name == "ranks":
            fields |= {name: value} if value else {}
        elif name:
            fields[name] = to_flag(text, key) or fields.get(name, False)
        elif column_key(key) in ("opimplmode", "opimplmodeenum") and _is_hf32_mode(text):
            fields["hf32"] = True
        elif column_key(key) == "cubemathtype" and text in ("0", "1", "2", "3"):
            fields["cube_math"] = int(text)
        elif column_key(key) == "offsetx" and value:
            raise unsupported(f"An offset_x of {shorten(value)}")
        elif value and value != "sum" and column_key(key) not in _WITHOUT_EFFECT:
            notes.append(f"Ignored the attribute {key} = {shorten(value)}.")
    if fields.get("hf32") or fields.get("cube_math") == _USE_HF32:
        notes.append("The attributes ask for HF32, which rounds float32 inputs.")
    return fields


def _is_hf32_mode(text: str) -> bool:
    with suppress(ValueError):
        return bool(int(text, 0) & _HF32_MODE)
    return text == "enable_hi_float_32_execution"


def fields_of(
    operator: str,
    inputs: Sequence[TensorRecord | None],
    out: TensorRecord | None,
    stated: Fields,
    notes: list[str],
    preferred: Fields | None = None,
) -> Fields:
    """`stated` holds what the attributes say. Whatever else is assumed is added to `notes`.

    `preferred` may settle a transpose that the shapes leave open.
    """
    kind = kind_of(operator)
    if kind is None:
        raise unsupported(f"The operator {shorten(operator)}")
    slots: list[TensorRecord | None] = [*inputs, *[None] * _MOST_INPUTS]
    x1, x2, *rest = slots
    rest = [each if each and 0 not in each.shape else None for each in rest]  # empty means absent
    if x1 is None or x2 is None or out is None:
        raise InputError("bad-shape", f"{operator} needs two inputs and an output, with shapes.")
    dtype, out_dtype = as_dtype(x1.dtype, "The first input"), as_dtype(out.dtype, "The output")
    if as_dtype(x2.dtype, "The second input") is not dtype:
        raise unsupported(f"A product of {dtype} and {x2.dtype}")
    a, b, c = _matrix(x1, dtype.c0), _matrix(x2, dtype.c0), _matrix(out, out_dtype.result_c0)
    fields: Fields = {"dtype": dtype.name, "out_dtype": out_dtype.name} | stated
    fields |= {"a_format": a.format, "b_format": b.format, "c_format": c.format}
    fields |= _cube_math(fields.pop("cube_math", _KEEP_DTYPE), dtype, notes)
    if dtype is not float32:
        fields.pop("hf32", None)  # it changes only float32 products, on the chip too
    bias = rest[_BIAS_SLOTS.get(kind, 2) - 2]
    if kind == "grouped":
        a, c = _as_equal_groups(a, b, c, 2 + len(list(filter(None, rest))), notes)
        if bias and bias.dtype.upper().removeprefix("DT_") == "INT64":  # the groups' sizes
            bias = None
    elif kind == "quantised":
        fields |= _quantisation(dtype, out_dtype, rest, notes)
    elif kind:
        a, c = (_flattened(matrix) for matrix in (a, c))
        ranks = _ranks(kind, a, c, stated.get("ranks"), notes)
        fields |= {"op": kind, "ranks": ranks, "trans_a": stated.get("trans_a", False)}
        c = c._replace(rows=a.rows)
    if kind != "quantised" and is_quantised(dtype, out_dtype):
        notes.append("No scale is recorded, so one was chosen.")
    fields |= _extents(a, b, c, fields, preferred or {}, notes) | _batches(a, b, notes)
    if bias is not None:
        fields |= _bias(bias, fields, notes)
    return fields


def _cube_math(mode: int, dtype: DType, notes: list[str]) -> Fields:
    if mode == _USE_FP16 and dtype in (float32, bfloat16):
        raise unsupported(f"A cubeMathType of 2, which first casts {dtype} inputs to float16,")
    if mode == _ALLOW_DOWN_PRECISION and dtype is float32:
        notes.append("A cubeMathType of 1 allows HF32; assumed that it is used.")
    return {"hf32": True} if mode in (_ALLOW_DOWN_PRECISION, _USE_HF32) else {}


def _exactly(extent: int) -> range:
    return range(extent, extent + 1)


def _matrix(tensor: TensorRecord, c0: int) -> _Matrix:
    layout = tensor.format.strip().upper().removeprefix("FORMAT_")
    is_nz = layout in NZ_NAMES
    if not is_nz and layout not in ROW_MAJOR:
        raise unsupported(f"The format {shorten(tensor.format)}")
    shape = tensor.logical or tensor.shape
    if 0 in shape:
        raise unsupported(f"An empty tensor of shape {shorten(shape)}")
    if len(shape) < 2 or min(shape) < 0:
        raise InputError("bad-shape", f"A shape is {shorten(shape)}; a matrix has two extents.")
    is_fractal = len(shape) >= 4 and shape[-2] == FRACTAL and shape[-1] in (FRACTAL, c0)
    if is_nz and not tensor.logical and is_fractal:
        blocks, fractals, height, width = shape[-4:]
        rows = range((fractals - 1) * height + 1, fractals * height + 1)
        return _Matrix(shape[:-4], rows, range((blocks - 1) * width + 1, blocks * width + 1), "NZ")
    return _Matrix(shape[:-2], _exactly(shape[-2]), _exactly(shape[-1]), "NZ" if is_nz else "ND")


def _common(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _extents(
    a: _Matrix, b: _Matrix, c: _Matrix, stated: Fields, preferred: Fields, notes: list[str]
) -> Fields:
    """M, N, K and the transposes that fit all three shapes."""
    options = []
    for name in ("trans_a", "trans_b"):
        first = preferred.get(name, False)
        options.append([stated[name]] if name in stated else [first, not first])
    fits = {}
    for flags in itertools.product(*options):
        (a_m, a_k), (b_k, b_n) = a.axes(flags[0]), b.axes(flags[1])
        extents = _common(a_m, c.rows), _common(b_n, c.columns), _common(a_k, b_k)
        if all(extents):
            fits[flags] = extents
    if not fits:
        a_, b_, c_ = (f"{matrix.rows[-1]} x {matrix.columns[-1]}" for matrix in (a, b, c))
        how = "the stated" if len(options[0] + options[1]) < 4 else "any"
        raise InputError("bad-shape", f"{a_} and {b_} cannot give {c_} with {how} transposes.")
    flags, extents = next(iter(fits.items()))
    for side, name in enumerate("AB"):
        if len({other[side] for other in fits}) > 1:
            how = "transposed" if flags[side] else "not transposed"
            notes.append(f"The shapes do not show whether {name} is transposed; assumed {how}.")
    for name, extent in zip("MNK", extents, strict=True):
        if extent[0] != extent[-1]:
            notes.append(f"NZ padding hides {name}; assumed {extent[-1]}.")
    values = [*(extent[-1] for extent in extents), *flags]
    return dict(zip(("m", "n", "k", "trans_a", "trans_b"), values, strict=True))


def _batches(a: _Matrix, b: _Matrix, notes: list[str]) -> Fields:
    if not a.batch and not b.batch:
        return {}
    pairs = list(itertools.zip_longest(a.batch[::-1], b.batch[::-1], fillvalue=1))
    if any(left != right and 1 not in (left, right) for left, right in pairs):
        raise InputError("bad-shape", f"The batch axes {a.batch} and {b.batch} do not broadcast.")
    products, counts = math.prod(map(max, pairs)), [math.prod(a.batch), math.prod(b.batch)]
    if products not in counts:
        notes.append(f"Both operands broadcast; each was expanded to {products} matrices.")
        counts = [products] * 2
    return {"op": "batch_matmul", "batch_a": counts[0], "batch_b": counts[1]}


def _bias(bias: TensorRecord, fields: Fields, notes: list[str]) -> Fields:
    dtype, count = as_dtype(bias.dtype, "The bias"), math.prod(bias.shape)
    products = max(fields.get("batch_a", 1), fields.get("batch_b", 1))
    if bias.shape[-1] != fields["n"] or count not in (fields["n"], products * fields["n"]):
        if bias.shape[-1] == fields["n"] or count == 1:
            raise unsupported(f"A bias of shape {bias.shape}")
        raise InputError("bad-shape", f"The bias has shape {bias.shape}, but N is {fields['n']}.")
    if as_dtype(fields["dtype"]).is_integer and not dtype.is_integer:
        notes.append(f"Left out the {dtype} bias, which vector cores add after the product.")
        return {}
    if dtype is bfloat16 and "ranks" not in fields:
        notes.append("The cube takes no bfloat16 bias, so a float32 one was used.")
        dtype = float32
    shared = {"shared_bias": count == fields["n"]} if "batch_a" in fields else {}
    return {"bias_dtype": dtype.name} | shared


def _quantisation(
    dtype: DType, out: DType, rest: list[TensorRecord | None], notes: list[str]
) -> Fields:
    """The inputs after A and B are taken as scale, offset, bias and per-token scale."""
    scale, offset, _, per_token = rest[:4]
    if dtype.is_integer and (combination_fault(dtype, out, None) or per_token is not None):
        notes.append(f"Vector cores scale this result to {out}; only its int32 product was run.")
        return {"out_dtype": "int32"}
    if not is_quantised(dtype, out):
        return {}
    is_per_channel = scale is not None and math.prod(scale.shape) > 1
    how = "per-channel" if is_per_channel else "per-tensor"
    notes.append(f"Took the third input as a {how} scale, and chose its values.")
    if offset is not None:
        notes.append("Took the offsets as 0.")
    return {"scale": PER_CHANNEL} if is_per_channel else {}


def _as_equal_groups(
    a: _Matrix, b: _Matrix, c: _Matrix, inputs: int, notes: list[str]
) -> tuple[_Matrix, _Matrix]:
    """A grouped matmul as a batch. Its groups' sizes are data, which no shape shows."""
    if a.batch or c.batch or len(b.batch) != 1 or a.rows != c.rows or inputs > 4:
        raise unsupported("A GroupedMatmul other than one A cut into rows for a stack of weights")
    rows = _exactly(-(-a.rows[-1] // b.batch[0]))
    notes.append(f"The groups' sizes are not recorded; assumed {b.batch[0]} of {rows[0]} rows.")
    return a._replace(batch=b.batch, rows=rows), c._replace(batch=b.batch, rows=rows)


def _flattened(matrix: _Matrix) -> _Matrix:
    return matrix._replace(batch=(), rows=_exactly(math.prod(matrix.batch) * matrix.rows[-1]))


def _ranks(kind: str, a: _Matrix, c: _Matrix, stated: Any, notes: list[str]) -> Any:
    if kind == "matmul_all_reduce":
        if stated is None:
            notes.append(f"The number of ranks is not recorded; assumed {_ASSUMED_RANKS}.")
        return stated or _ASSUMED_RANKS
    whole, part = (c, a) if kind == "all_gather_matmul" else (a, c)
    ranks, rest = divmod(whole.rows[0], part.rows[0])
    if rest:
        raise InputError("bad-shape", f"{kind} cannot make {c.rows[0]} rows of {a.rows[0]}.")
    return ranks
