"""A case's arrays: read from its files, or drawn from its seed."""

import functools
import hashlib
import math
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype, float32, is_quantised, uint64
from ascend_jit.base.errors import InputError
from ascend_jit.base.layouts import Stored
from ascend_jit.chips.problem import Problem
from ascend_jit.files.matrices import read_golden, read_header, read_matrix
from ascend_jit.trial.case import Case
from ascend_jit.trial.rank_files import read_ranks
from ascend_jit.verify.draw import Spread, drawn


def inputs_of(case: Case, layouts: list[Stored]) -> list[Array]:
    """Files are read first, so that a wrong one is reported before any data is drawn."""
    named = list(zip(("a", "b", "bias"), layouts, case.spreads, strict=False))
    read = {name: _read(case, name, stored) for name, stored, _ in named if name in case.files}
    bits = _bits(case, "inputs")
    return [read[name] if name in read else drawn(stored, bits, s) for name, stored, s in named]


def golden_of(case: Case, result: Stored) -> Array | None:
    return _read(case, "golden", result) if "golden" in case.files else None


def _read(case: Case, name: str, stored: Stored) -> Array:
    read = read_golden if name == "golden" else read_matrix
    are_equal = (name, case.op) == ("golden", "matmul_all_reduce")
    with case.files[name].on_disk() as path:
        if case.ranks and stored.batch:
            return read_ranks(path, stored, read, are_equal)
        return read(path, stored)


def scale_of(case: Case, problem: Problem) -> Any:
    """The case's own scale, or for a quantised result one that spreads drawn sums to about 20."""
    if "scale" in case.files:
        with case.files["scale"].on_disk() as path:
            return _read_scale(path, problem.n)
    dtype, is_per_channel = as_dtype(problem.dtype), isinstance(case.scale, str)
    if case.scale is not None and not is_per_channel:
        return case.scale
    if not (is_per_channel or is_quantised(dtype, as_dtype(problem.out_dtype))):
        return None
    usual = 2 ** (dtype.bits - 1) if dtype.is_integer else 1
    a, b = (max(map(abs, spread.bounds or (usual,))) or 1 for spread in case.spreads[:2])
    scale = 64 / (a * b * math.sqrt(problem.k))
    if not is_per_channel:
        return scale
    row = Stored("the scale", 1, problem.n, float32, "ND", 1)
    return drawn(row, _bits(case, "scale"), Spread((0.5, 1.5)))[0] * np.float32(scale)


def _read_scale(path: Path, n: int) -> Array:
    """N values or one, as float32 or as packed uint64. A raw file's size tells which."""
    header = read_header(path)
    if header is not None:
        count = 1 if math.prod(header.shape) == 1 else n
        kind = uint64 if header.dtype.kind == "u" else float32
    else:
        forms = {4: (1, float32), 8: (1, uint64), 4 * n: (n, float32), 8 * n: (n, uint64)}
        count, kind = forms.get(path.stat().st_size if path.is_file() else 0, (n, float32))
    scales = read_matrix(path, Stored("the scale", 1, count, kind, "ND", 1))
    # A parameter's top bits are clear, or all set by the cast of a negative scale.
    if kind is uint64 and not np.isin(scales >> np.uint64(47), (0, 2**17 - 1)).all():
        raise InputError(
            "bad-file", f"{path} holds no packed parameters. If it is float64, save it as float32."
        )
    return scales


def _bits(case: Case, purpose: str) -> np.random.PCG64:
    """Seeded without the id or the tiling, so that two tilings of a product get the same data."""
    assert case.problem is not None
    seed = f"{purpose} {case.seed} {case.problem.m} {case.problem.n} {case.problem.k}"
    digest = hashlib.sha256(seed.encode()).digest()
    state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    bits = _generator(threading.get_ident())
    bits.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}  # type: ignore[typeddict-item]
    return bits


@functools.lru_cache(maxsize=8)
def _generator(thread: int) -> np.random.PCG64:
    """A thread runs one case at a time, and making a generator costs as much as a small draw."""
    return np.random.PCG64(0)


def products_of(case: Case, inputs: list[Array]) -> Iterator[list[Array]]:
    """Each product's inputs. Neighbours share a matrix where one batch is the shorter."""
    if case.batches is None:
        yield inputs
        return
    products = max(case.batches)
    for index in range(products):
        yield [
            array if place == 2 and case.shared_bias else array[index * len(array) // products]
            for place, array in enumerate(inputs)
        ]
