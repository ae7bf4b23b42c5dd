"""The cube's calls in C++."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import cxx
from tests import oracle
from tests.cxx.building import library
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("each_compiler")


@pytest.mark.parametrize("form", range(3))
def test_each_form_of_load_gives_the_product(form):
    a, b, bias = (oracle.draw(shape, "float16", i) for i, shape in enumerate([(32, 32)] * 2 + [32]))
    library("cube.asc").through_3d[1](a, b, bias, c := np.zeros((32, 32), np.float32), form)
    oracle.assert_same_bits(c, np.maximum(oracle.product(a, b, bias), 0))


def test_columns_are_scaled_on_their_way_to_l1():
    a, b = (oracle.small((16, 32), "int8", seed) for seed in (1, 2))
    scales, c = 2.0 ** np.arange(-8, 8), np.zeros((16, 16), np.float16)
    library("cube.asc").scaled[1](a, b, aj.pack_quant(scales), c)
    np.testing.assert_array_equal(c, oracle.exact(a, b.T) * scales)


def test_copies_slice_pad_and_reshape():
    x, y = oracle.draw((4, 32), "float32"), np.zeros((2, 32), np.float32)
    library("cube.asc").reshaped[1](x, y)
    np.testing.assert_array_equal(y[:, :16], x[::2, :16])
    np.testing.assert_array_equal(y[0, 16:24], [7, *x[0, :7]])


@pytest.mark.parametrize("blocks", [1, 5])
def test_the_low_level_kernel_gives_matmuls_bits(blocks):
    (m, n, k), kernel = (385, 530, 1100), cxx.load(ROOT / "kernels/low_level.asc").low_level
    a, b = oracle.draw((m, k), "float16"), oracle.draw((k, n), "float16", 1)
    with aj.checks(strict=True):
        kernel[blocks](a, b, c := np.zeros((m, n), np.float32), m, n, k)
    oracle.assert_same_bits(c, aj.matmul(a, b))
