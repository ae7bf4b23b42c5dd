import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.base.packing import expand_sparse


@pytest.mark.parametrize(
    ("group", "values", "indices"),
    [
        ([0, 0, 0, 0], [0, 0], (0, 0)),
        ([5, 0, 0, 0], [5, 0], (0, 0)),
        ([0, 5, 0, 0], [5, 0], (1, 0)),
        ([0, 0, 5, 0], [5, 0], (2, 0)),
        ([0, 0, 0, 5], [0, 5], (0, 2)),
        ([5, -7, 0, 0], [5, -7], (0, 0)),
        ([5, 0, -7, 0], [5, -7], (0, 1)),
        ([5, 0, 0, -7], [5, -7], (0, 2)),
        ([0, 5, -7, 0], [5, -7], (1, 1)),
        ([0, 5, 0, -7], [5, -7], (1, 2)),
        ([0, 0, 5, -128], [5, -128], (2, 2)),
    ],
)
def test_each_pattern_of_a_group(group, values, indices):
    packed, index = aj.pack_sparse(np.array([[0, 0, 0, 0, *group]], np.int8))
    assert packed.tolist() == [[0, 0, *values]]
    assert index.flat[0] == indices[0] << 4 | indices[1] << 6
    assert expand_sparse(packed, index[0, 0, :1, :1]).tolist() == [[0, 0, 0, 0, *group]]


@pytest.mark.parametrize(("n", "k"), [(16, 64), (19, 140), (1, 4)])
def test_the_index_is_in_nz_and_expands_back(n, k):
    rng = np.random.default_rng(0)
    keeps = rng.permuted(np.tile([1, 1, 0, 0], (n, k // 4, 1)), axis=-1).reshape(n, k)
    dense = (rng.integers(-2, 3, (n, k)) * keeps).astype(np.int8)
    values, index = aj.pack_sparse(dense)
    assert (values.dtype, index.dtype) == (np.int8, np.uint8)
    assert index.shape == (-(-k // 64), -(-n // 16), 16, 8)
    r, j = np.ogrid[:n, : -(-k // 8)]
    rows = index.ravel()[j // 8 * 8 * (-(-n // 16) * 16) + 8 * r + j % 8]
    assert np.count_nonzero(rows) == np.count_nonzero(index)  # the padding is zero
    np.testing.assert_array_equal(expand_sparse(values, rows), dense)


@pytest.mark.parametrize(
    ("b", "code", "words"),
    [
        (np.array([[0] * 8, [1, 0, 0, 0, 1, 2, 0, 3]], np.int8), "not-sparse", r"b\[1, 4:8\]"),
        (np.zeros((2, 8), np.int32), "bad-dtype", "int32"),
        (np.zeros((2, 6), np.int8), "bad-shape", "multiple of 4"),
        (np.zeros(8, np.int8), "bad-shape", "N x K"),
    ],
)
def test_what_is_not_sparse_is_refused(b, code, words):
    with pytest.raises(aj.InputError, match=words) as caught:
        aj.pack_sparse(b)
    assert caught.value.code == code


@pytest.mark.parametrize("byte", [3, 3 << 2, 1])  # an index of 3; two values at place 1
def test_an_index_that_no_matrix_has_is_refused(byte):
    with pytest.raises(aj.InputError, match="Row 0"):
        expand_sparse(np.array([[5, 7]], np.int8), np.array([[byte]], np.uint8))
