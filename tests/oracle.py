"""The right answers, in NumPy alone. Nothing here comes from the package under test."""

import ml_dtypes
import numpy as np

TYPES = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float32": np.float32,
    "int8": np.int8,
    "int32": np.int32,
    "int4": ml_dtypes.int4,
}


def up(value, multiple):
    return -(-value // multiple) * multiple


def draw(shape, dtype, seed=0):
    """Values that use the whole significand, so that the order of a sum shows in its bits."""
    rng = np.random.default_rng(seed)
    if "int" in dtype:
        return rng.integers(-128, 128, shape).astype(TYPES[dtype])
    return rng.standard_normal(shape).astype(TYPES[dtype])


def small(shape, dtype="float16", seed=0):
    """Small integers, whose sums are exact in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape, np.int8).astype(TYPES[dtype])


def exact(a, b, bias=0):
    return a.astype(np.float64) @ b.astype(np.float64) + np.asarray(bias).astype(np.float64)


def fused_multiply_add(a, b, c):
    """float32's, through float64 rounded to odd so that the second rounding does no harm."""
    product, c = a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)
    total = product + c
    part = total - product
    lost = (product - (total - part)) + (c - part)
    is_inexact_and_even = np.isfinite(total) & (lost != 0) & (total.view(np.int64) % 2 == 0)
    odd = np.nextafter(total, np.where(lost > 0, np.inf, -np.inf))
    return np.where(is_inexact_and_even, odd, total).astype(np.float32)


def product(a, b, bias=None, out_dtype=None):
    """The arithmetic contract: start from the bias, and add the products in ascending K."""
    if a.dtype == np.int8:
        total = exact(a, b, 0 if bias is None else bias)
        return np.clip(total, -(2**31), 2**31 - 1).astype(np.int32)
    total = np.zeros((a.shape[0], b.shape[1]), np.float32)
    if bias is not None:
        total[:] = bias
    with np.errstate(all="ignore"):
        for k in range(a.shape[1]):
            total = fused_multiply_add(a[:, k, None], b[None, k], total)
        return total.astype(TYPES[out_dtype or "float32"])


def to_nz(matrix, c0=None):
    c0 = c0 or 32 // matrix.itemsize
    rows, columns = matrix.shape
    r, c = np.indices(matrix.shape)
    flat = np.zeros(up(rows, 16) * up(columns, c0), matrix.dtype)
    flat[c // c0 * up(rows, 16) * c0 + r * c0 + c % c0] = matrix
    return flat.reshape(up(columns, c0) // c0, up(rows, 16) // 16, 16, c0)


def to_nd_align(matrix):
    rows, columns = matrix.shape
    aligned = np.zeros((rows, up(columns, 32 // matrix.itemsize)), matrix.dtype)
    aligned[:, :columns] = matrix
    return aligned


def as_input(matrix, transposed=False, layout="ND"):
    matrix = np.ascontiguousarray(matrix.T if transposed else matrix)
    return to_nz(matrix) if layout == "NZ" else matrix


def as_result(matrix, layout):
    if layout == "NZ":
        return to_nz(matrix, 16)
    return to_nd_align(matrix) if layout == "ND_ALIGN" else matrix


def walk(m_tiles, n_tiles, order, step_m, step_n):
    if order == 0:
        groups = [range(j, min(j + step_n, n_tiles)) for j in range(0, n_tiles, step_n)]
        return [(i, j) for group in groups for i in range(m_tiles) for j in group]
    groups = [range(i, min(i + step_m, m_tiles)) for i in range(0, m_tiles, step_m)]
    return [(i, j) for group in groups for j in range(n_tiles) for i in group]


def assert_same_bits(actual, expected):
    """Stricter than equality about signed zeros; any NaN stands for any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        both_nan = np.isnan(actual) & np.isnan(expected)
    np.testing.assert_array_equal(actual.view(bits)[~both_nan], expected.view(bits)[~both_nan])
