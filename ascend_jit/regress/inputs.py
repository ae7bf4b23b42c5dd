"""A case's arrays: read from its files, or drawn from its seed."""

import functools
import hashlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype, float32, is_quantised, uint64
from ascend_jit.base.layouts import Stored
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.files.matrices import read_golden, read_header, read_matrix
from ascend_jit.regress.builder import PER_CHANNEL
from ascend_jit.trial.case import Case
from ascend_jit.verify.draw import Spread, drawn


def layouts_of(case: Case, problem: Problem) -> tuple[list[Stored], Stored]:
    """How the inputs and the result of a matmul or a batch are stored."""
    inputs, result = stored_inputs(problem), stored_result(problem)
    if case.batches is None:
        return inputs, result
    products = max(case.batches)
    counts = (*case.batches, 0 if case.shared_bias else products)
    stacks = [stored._replace(batch=count) for stored, count in zip(inputs, counts, strict=False)]
    return stacks, result._replace(batch=products)


def inputs_of(case: Case, layouts: list[Stored]) -> list[Array]:
    bits, arrays = _bits(case, "inputs"), []
    for name, stored, spread in zip(("a", "b", "bias"), layouts, case.spreads, strict=False):
        if name in case.files:
            with case.files[name].on_disk() as path:
                arrays.append(read_matrix(path, stored))
        else:
            arrays.append(drawn(stored, bits, spread))
    return arrays


def golden_of(case: Case, result: Stored) -> Array | None:
    if "golden" not in case.files:
        return None
    with case.files["golden"].on_disk() as path:
        return read_golden(path, result)


def scale_of(case: Case, problem: Problem) -> Any:
    """The case's own scale, or for a quantised result one that spreads drawn sums to about 20."""
    if "scale" in case.files:
        with case.files["scale"].on_disk() as path:
            header = read_header(path)
            is_packed = header.dtype.kind == "u" if header else path.stat().st_size == 8 * problem.n
            kind = uint64 if is_packed else float32
            return read_matrix(path, Stored("the scale", 1, problem.n, kind, "ND", 1))
    dtype = as_dtype(problem.dtype)
    if case.scale is None and not is_quantised(dtype, as_dtype(problem.out_dtype)):
        return None
    if case.scale not in (None, PER_CHANNEL):
        return case.scale
    usual = 2 ** (dtype.bits - 1) if dtype.is_integer else 1
    a, b = (max(map(abs, spread.bounds or (usual,))) or 1 for spread in case.spreads[:2])
    scale = 64 / (a * b * math.sqrt(problem.k))
    if case.scale is None:
        return scale
    row = Stored("the scale", 1, problem.n, float32, "ND", 1)
    return drawn(row, _bits(case, "scale"), Spread((0.5, 1.5)))[0] * np.float32(scale)


def _bits(case: Case, purpose: str) -> np.random.PCG64:
    """Seeded without the id or the tiling, so that two tilings of a product get the same data."""
    assert case.problem is not None
    seed = f"{purpose} {case.seed} {case.problem.m} {case.problem.n} {case.problem.k}"
    digest = hashlib.sha256(seed.encode()).digest()
    state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    bits = _generator()
    bits.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}  # type: ignore[typeddict-item]
    return bits


@functools.cache
def _generator() -> np.random.PCG64:
    """A worker runs one case at a time, and making a generator costs as much as a small draw."""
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
