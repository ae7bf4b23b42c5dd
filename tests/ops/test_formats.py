import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_jit as aj
from tests import oracle
from tests.support import raises

DTYPES = [np.int8, np.uint8, np.float16, ml_dtypes.bfloat16, np.float32, np.int64, np.complex128]


def numbered(shape, dtype):
    return (np.arange(np.prod(shape)) % 113 + 1).astype(dtype).reshape(shape)


@given(st.integers(1, 70), st.integers(1, 140), st.sampled_from(DTYPES))
def test_formats_follow_their_offset_formulas(rows, columns, dtype):
    nd = numbered((rows, columns), dtype)
    nz = aj.nd_to_nz(nd)
    np.testing.assert_array_equal(nz, oracle.to_nz(nd), strict=True)
    np.testing.assert_array_equal(aj.nz_to_nd(nz, nd.shape), nd, strict=True)
    np.testing.assert_array_equal(aj.nz_to_nd(nz.ravel(), nd.shape), nd, strict=True)
    np.testing.assert_array_equal(aj.nd_to_nd_align(nd), oracle.to_nd_align(nd), strict=True)


@pytest.mark.parametrize(
    ("dtype", "c0", "shape", "element", "offset"),
    [
        (np.float16, None, (32, 32), (17, 18), 786),
        (np.float32, None, (32, 16), (17, 10), 394),
        (np.int8, None, (32, 64), (17, 34), 1570),
        (ml_dtypes.int4, None, (32, 128), (17, 66), 3138),
        (np.float32, 16, (32, 32), (17, 10), 282),
        (np.int32, None, (32, 32), (17, 10), 282),
    ],
)
def test_known_offsets(dtype, c0, shape, element, offset):
    nd = np.zeros(shape, dtype)
    nd[element] = 1
    nz = aj.nd_to_nz(nd, c0)
    assert np.flatnonzero(nz.astype(np.int8)).tolist() == [offset]
    np.testing.assert_array_equal(aj.nz_to_nd(nz, shape), nd)


def test_batches_views_and_empty_matrices():
    nd = numbered((2, 3, 40, 21), np.float16)[..., ::-2, :]
    nz = aj.nd_to_nz(nd)
    np.testing.assert_array_equal(nz[1, 2], oracle.to_nz(nd[1, 2]))
    np.testing.assert_array_equal(aj.nz_to_nd(nz, (20, 21)), nd)
    np.testing.assert_array_equal(aj.nd_to_nd_align(nd)[1, 1], oracle.to_nd_align(nd[1, 1]))
    assert aj.nd_to_nz(np.zeros((0, 5), np.float16)).shape == (1, 0, 16, 16)
    assert aj.nd_to_nd_align(np.zeros((3, 0), np.float16)).shape == (3, 0)


def test_threads_share_a_large_matrix(monkeypatch):
    monkeypatch.setenv("ASCEND_JIT_THREADS", "3")
    nd = numbered((1501, 1203), np.float16)
    np.testing.assert_array_equal(aj.nd_to_nz(nd), oracle.to_nz(nd))
    np.testing.assert_array_equal(aj.nz_to_nd(oracle.to_nz(nd), nd.shape), nd)


def test_bad_arguments_are_explained():
    nz = aj.nd_to_nz(np.zeros((20, 20), np.float16))
    with raises("bad-shape", "(3, 2, 16, 16)"):
        aj.nz_to_nd(nz, (20, 40))
    with raises("bad-shape", "(rows, cols)"):
        aj.nz_to_nd(nz, 400)
    with raises("bad-shape", "(5,)"):
        aj.nd_to_nz(np.zeros(5))
    with raises("bad-dtype", "object"):
        aj.nd_to_nz(np.zeros((2, 2), object))
    with raises("bad-argument", "c0"):
        aj.nd_to_nz(np.zeros((2, 2)), 0)
