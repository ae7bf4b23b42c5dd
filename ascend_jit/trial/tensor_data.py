"""The arrays of a case's listed tensors: drawn, listed, read or generated, and then stored."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array
from ascend_jit.base.dtypes import DType, as_element_type, float32
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.layouts import Stored, stored_shape
from ascend_jit.files.matrices import read_golden, read_header, read_matrix
from ascend_jit.trial.binding import call_by_name
from ascend_jit.trial.call import TensorSpec
from ascend_jit.trial.loading import resolved
from ascend_jit.verify.data import as_stored
from ascend_jit.verify.draw import Spread, drawn

_USUAL_INTEGERS = 100  # the bound for types of over a byte, so that sums of them stay in range


def layout_of(spec: TensorSpec, is_output: bool = False) -> Stored:
    """Of a tensor whose shape and type are known."""
    assert spec.shape is not None
    dtype, shape = as_element_type(spec.dtype), spec.shape
    *outer, rows, columns = (1, 1, *shape)
    c0 = dtype.result_c0 if is_output and spec.format == "NZ" else dtype.c0
    if spec.format == "NZ":
        if len(shape) < 2:
            raise InputError("bad-shape", f"{spec.name} is {shape} in NZ, which needs two axes.")
        shape = (*shape[:-2], *stored_shape(rows, columns, "NZ", c0))
        return Stored(spec.name, rows, columns, dtype, "NZ", c0, math.prod(outer), shape)
    return Stored(spec.name, math.prod(outer) * rows, columns, dtype, "ND", c0, 0, shape)


def stored_array(plain: Array, layout: Stored) -> Array:
    """A copy as it lies in memory."""
    if not plain.size:
        return np.zeros(layout.shape, plain.dtype)
    return as_stored(plain.flatten(), layout)


def plain_array(stored: Array, layout: Stored, shape: tuple[int, ...]) -> Array:
    if layout.format == "NZ" and stored.size:
        blocks = stored.reshape(layout.batch, layout.shape[-4], -1, layout.c0)
        padded = blocks.transpose(0, 2, 1, 3).reshape(layout.batch, blocks.shape[2], -1)
        stored = padded[:, : layout.rows, : layout.columns]
    return stored.reshape(shape)


def input_arrays(
    spec: TensorSpec, seed: str, ranks: int, values: Mapping[str, Any]
) -> tuple[TensorSpec, list[Array]]:
    """The tensor with its shape and type settled, and each rank's plain array.

    `values` are what a generator's parameters may name.
    """
    spec = with_header(spec)
    if spec.generator is None:
        if spec.shape is None:
            raise InputError("bad-case", f"The input {spec.name} has no shape. Give it one.")
        spec = spec._replace(dtype=spec.dtype or "float16")
    if spec.shape is not None:
        size = math.prod(spec.shape) * as_element_type(spec.dtype or "float32").size
        require_memory(4 * ranks * size, f"The input {spec.name}")
    if spec.files:
        return spec, file_arrays(spec, ranks, is_golden=False)
    if spec.values is not None:
        return spec, [listed_array(spec)] * ranks
    seeds = (hashlib.sha256(f"{seed} {spec.shape} {r}".encode()).digest() for r in range(ranks))
    bits = [np.random.PCG64(int.from_bytes(each)) for each in seeds]
    if spec.generator is None:
        return spec, [_drawn(spec, each) for each in bits]
    arrays = [_generated(spec, values, rank, each) for rank, each in enumerate(bits)]
    spec = spec._replace(shape=arrays[0].shape, dtype=as_element_type(arrays[0].dtype).name)
    return spec, [_conformed(spec, array, str(spec.generator)) for array in arrays]


def with_header(spec: TensorSpec) -> TensorSpec:
    """With the shape and the type of its .npy file, where it has none of its own."""
    if spec.files and None in (spec.shape, spec.dtype):
        with spec.files[0].on_disk() as path:
            header = read_header(path)
        if header and spec.dtype is None:
            spec = spec._replace(dtype=as_element_type(header.dtype, f"{spec.name}'s type").name)
        if header and spec.shape is None and spec.format == "ND":
            spec = spec._replace(shape=header.shape)
    return spec


def file_arrays(spec: TensorSpec, ranks: int, is_golden: bool) -> list[Array]:
    """A file for each rank; or one, which holds all the ranks' tensors or serves for them all."""
    assert spec.shape is not None
    layout, arrays = layout_of(spec, is_golden), list[Array]()
    read = read_golden if is_golden else read_matrix
    for file in spec.files:
        with file.on_disk() as path:
            header, size = read_header(path), math.prod(layout.shape)
            one = math.prod(header.shape) == size if header else None
            if len(spec.files) == ranks or one or path.stat().st_size == layout.byte_count:
                arrays.append(read(path, layout))
            else:
                arrays += list(read(path, layout._replace(extents=(ranks, *layout.shape))))
    return [plain_array(array, layout, spec.shape) for array in arrays] * (ranks // len(arrays))


def listed_array(spec: TensorSpec) -> Array:
    """One value fills the whole tensor."""
    assert spec.shape is not None
    assert spec.values is not None
    if len(spec.values) not in (1, math.prod(spec.shape)):
        raise InputError(
            "bad-case",
            f"{spec.name} has the shape {spec.shape} and {len(spec.values)} values. Give one for "
            "each element, or one for all.",
        )
    values = _cast(np.array(spec.values, object), as_element_type(spec.dtype), spec.name)
    return np.broadcast_to(values, math.prod(spec.shape)).reshape(spec.shape)


def _cast(array: Array, dtype: DType, source: str) -> Array:
    """Floats round, but an integer must fit."""
    if not dtype.is_integer:
        with np.errstate(over="ignore"):
            return array.astype(np.float64).astype(dtype.dtype)
    low, high = _range_of(dtype)
    for value in np.unique(array).tolist():
        if not low <= value <= high or value % 1:
            raise InputError("bad-case", f"{source} gives {shorten(value)}, which is no {dtype}.")
    return array.astype(np.int64 if low else np.uint64).astype(dtype.dtype)


def _range_of(dtype: DType) -> tuple[int, int]:
    low = 0 if dtype.name.startswith("u") else -(2 ** (dtype.bits - 1))
    return low, low + 2**dtype.bits - 1


def _drawn(spec: TensorSpec, bits: np.random.PCG64) -> Array:
    assert spec.shape is not None
    dtype = as_element_type(spec.dtype)
    row = Stored(spec.name, 1, math.prod(spec.shape), dtype, "ND", 1)
    if not dtype.is_integer:
        return drawn(row, bits, spec.spread).reshape(spec.shape)
    least, most = _range_of(dtype)
    usual = (least, most) if dtype.size == 1 else (-_USUAL_INTEGERS, _USUAL_INTEGERS)
    low, high = (min(max(math.trunc(end), least), most) for end in spec.spread.bounds or usual)
    spread = Spread((0, 1 - 2**-24), spec.spread.distribution)
    shares = drawn(row._replace(dtype=float32), bits, spread).astype(np.float64)
    values = np.floor(low + shares * (high - low + 1)).astype(np.int64 if least else np.uint64)
    return values.astype(dtype.dtype).reshape(spec.shape)


def _generated(
    spec: TensorSpec, values: Mapping[str, Any], rank: int, bits: np.random.PCG64
) -> Array:
    dtype = spec.dtype and as_element_type(spec.dtype).dtype
    own = {"rng": np.random.Generator(bits), "shape": spec.shape, "dtype": dtype, "rank": rank}
    with resolved(spec.generator) as function:
        result = call_by_name(function, {**values, **own})
    return _conformed(spec, numbers_of(result, str(spec.generator)), str(spec.generator))


def numbers_of(result: Any, source: str) -> Array:
    """What a user's function returned, as an array."""
    is_plain = isinstance(result, list | tuple | int | float | np.generic | np.ndarray)
    try:
        array = np.asarray(result) if is_plain else as_array(result, f"The result of {source}")
    except ValueError:
        message = f"{source} returned rows of unequal lengths, {shorten(result)}; return an array."
        raise InputError("bad-kernel", message) from None
    if array.dtype.kind in "OSUcMm":
        raise InputError("bad-kernel", f"{source} returned {shorten(result)}; return numbers.")
    return array


def _conformed(spec: TensorSpec, array: Array, source: str) -> Array:
    if spec.shape not in (None, array.shape):
        raise InputError(
            "bad-kernel", f"{source} returned shape {array.shape}, but {spec.name} is {spec.shape}."
        )
    dtype = as_element_type(spec.dtype or array.dtype, f"The type that {source} returned")
    return array if array.dtype == dtype.dtype else _cast(array, dtype, source)
