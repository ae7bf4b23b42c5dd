"""Matrices in files: headerless little-endian `.bin`, and NumPy's `.npy`."""

import io
import math
import os
import stat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ascend_jit.base.arrays import Array, dense
from ascend_jit.base.dtypes import DType, bfloat16, int4
from ascend_jit.base.errors import InputError
from ascend_jit.base.layouts import Stored
from ascend_jit.base.packing import pack_int4, unpack_int4
from ascend_jit.files.text import reading, replacing


class NpyHeader(NamedTuple):
    shape: tuple[int, ...]
    is_column_major: bool
    dtype: np.dtype[Any]


def read_header(path: Path) -> NpyHeader | None:
    """What a `.npy` file says about itself; None for a raw file."""
    if not path.is_file():  # a pipe can be read only once
        return None
    with reading(path) as stream:
        return _header(stream, path)


def read_matrix(path: Path, stored: Stored) -> Array:
    """The array in a file, which must have exactly the size, shape and type of `stored`."""
    with reading(path) as stream:
        header = _header(stream, path)
        if header is not None:
            _check_header(header, stored, path)
        # A raw file has int4 packed as on the chip, and a .npy file has a byte for each value.
        size = stored.byte_count if header is None else math.prod(stored.shape) * stored.dtype.size
        status = os.fstat(stream.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size - stream.tell() != size:
            raise _wrong_size(path, stored, status.st_size - stream.tell(), header)
        raw = np.empty(size, np.uint8)
        count = stream.readinto(raw.data)
        if count != raw.size or stream.read(1):
            raise _wrong_size(path, stored, count if count < raw.size else None, header)
    if header is not None:
        values = raw.view(header.dtype)
        raw = dense(values.reshape(header.shape, order="F" if header.is_column_major else "C"))
    elif stored.dtype is int4:
        raw = unpack_int4(raw)
    return raw.reshape(-1).view(stored.dtype.dtype).reshape(stored.shape)


def read_golden(path: Path, stored: Stored) -> Array:
    """Expected values. A `.npy` file may hold them in a wider type, as NumPy's often are."""
    header = read_header(path)
    kind = "i" if stored.dtype.is_integer else "f"
    if header and header.dtype.kind == kind and stored.dtype.size < header.dtype.itemsize <= 8:
        stored = stored._replace(dtype=DType(header.dtype.name, 8 * header.dtype.itemsize))
    return read_matrix(path, stored)


def write_matrix(path: Path, array: Array) -> None:
    """Write `.npy` if the name ends so, and raw bytes otherwise."""
    with replacing(path) as stream:
        array = dense(array)
        if path.suffix.lower() == ".npy":
            npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(array))
        elif array.dtype.name == int4.name:
            array = pack_int4(array)
        stream.write(array.reshape(-1).view(np.uint8).data)


def holds_type(header: NpyHeader, dtype: DType) -> bool:
    """`.npy` has no bfloat16 or int4, so they are saved as anonymous bytes, or as integers."""
    if dtype is int4:
        return header.dtype.str[1:] == "V1"
    if dtype is bfloat16:
        return header.dtype.itemsize == 2 and header.dtype.kind in "Vui" and not header.dtype.names
    return header.dtype.newbyteorder("=") == dtype.dtype


def _header(stream: io.BufferedReader, path: Path) -> NpyHeader | None:
    if not stream.peek(8).startswith(npy.MAGIC_PREFIX) and path.suffix.lower() != ".npy":
        return None
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        return NpyHeader(*read(stream))
    except OSError:
        raise
    except Exception as error:  # NumPy's parser lets many kinds through
        raise InputError(
            "bad-file",
            f"{path} is not a readable .npy file ({str(error)[:100]}). Save it again with np.save, "
            "or name it .bin if it holds raw values.",
        ) from None


def _check_header(header: NpyHeader, stored: Stored, path: Path) -> None:
    if not holds_type(header, stored.dtype):
        raise InputError(
            "bad-file",
            f"{path} holds {header.dtype}, but {stored.name} is {stored.dtype}. Convert the array, "
            "or correct the dtype option.",
        )
    shapes = [stored.shape, (math.prod(stored.shape),)]
    if stored.format == "NZ":  # often saved with each column block as one matrix
        shapes.append((stored.shape[0], stored.shape[1] * stored.shape[2], stored.shape[3]))
    if _without_ones(header.shape) not in map(_without_ones, shapes):
        raise InputError(
            "bad-file",
            f"{path} has shape {header.shape}, but {stored.name} is {stored}. Check the shape, the "
            "transposes and the format.",
        )


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _wrong_size(path: Path, stored: Stored, size: int | None, header: Any) -> InputError:
    elements = math.prod(stored.shape)
    fix = "Check the shape, the dtype and the format."
    if header is not None:
        fix = "The file is damaged; save it again."
    elif stored.dtype is int4 and size == elements:
        fix = "That would be a byte for each value: pack them with pack_int4."
    elif size is not None and size / elements in (1, 2, 4, 8):
        fix = f"That would be {size // elements}-byte elements: check the dtype."
    elif size == stored.rows * stored.columns * stored.dtype.size:
        fix = f"That would be plain ND, without {stored.format}'s padding: check the format."
    return InputError(
        "wrong-file-size",
        f"{stored.name} ({stored}) takes {stored.byte_count} bytes, but {path} has "
        f"{'more' if size is None else size}. {fix}",
    )
