"""The high-level vector calls and their host functions, in C++."""

import itertools
from typing import Annotated

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import host
from tests.advanced.test_elementwise import gelu, sigmoid
from tests.advanced.test_softmax import parts_of
from tests.cxx.building import SOURCES, library, program, run, succeeded


@pytest.fixture
def kernels(each_compiler):
    return library("advanced.asc")


@pytest.fixture
def rows():
    """Quarters, which every type here holds exactly."""
    return np.float32(np.random.default_rng(0).integers(-12, 12, (16, 256)) / 4)


def assert_rows(rows, expected, tolerance=2e-6):
    for row, values in expected.items():
        flat = np.ravel(values)
        np.testing.assert_allclose(rows[row, : flat.size], flat, tolerance, 1e-7, err_msg=str(row))


def test_elementwise(kernels, rows):
    kernels.elementwise[1](rows)
    x, y = rows[:2].astype(np.float64)
    expected = [gelu(x), x * sigmoid(1.702 * x), sigmoid(x), np.tanh(x), x * sigmoid(2 * x)]
    expected += x * y * sigmoid(2 * y), x * gelu(y), np.minimum(x, 0.5), np.exp(x), np.exp(x)
    assert_rows(rows, dict(enumerate(expected, 4)))


def test_softmaxes(kernels, rows):
    host.SoftMaxTilingFunc([4, 64], 4, 4096, tiling := host.SoftMaxTiling())
    kernels.softmaxes[1](rows, tiling)
    x, y = rows[:2].reshape(2, 4, 64)
    powers, sums, maxima = parts_of(x)
    assert_rows(rows, dict.fromkeys([4, 5, 7, 12], powers / sums))
    assert_rows(rows, dict.fromkeys([6, 9], np.repeat([sums, maxima], 8)))
    powers, sums, _ = parts_of(np.hstack([x, y]))
    assert_rows(rows, {10: powers[:, 64:], 11: sums})
    assert (rows[11, 24:28] == y.max(1)).all()


def test_conversions(kernels, rows):
    kernels.conversions[1](rows)
    x, y = rows[:2]
    scaled = np.rint(x) * np.tile(y[:64], 4)
    expected = {5: scaled, 6: np.rint(x) / 2, 7: scaled, 10: x, 12: (4 * x + 1) * y[:8].repeat(32)}
    assert_rows(rows, expected, 0)


def test_axes(kernels, rows):
    kernels.axes[1](rows)
    x = rows[0].reshape(4, 64)
    expected = [x[0, :4].repeat(64), np.tile(x[0], 4), x.sum(1), x.max(0)]
    assert_rows(rows, dict(enumerate([*expected, x[:, :60].sum(1), x[:, :60].mean(1)], 4)))


def test_a_kernels_own_tiling_is_the_same_in_both_languages(kernels):
    flags = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 0, 1)]
    choices = [5, 48, 256], [80, 1024], [(2, 2), (2, 4), (4, 4)], [100, 9000, 150000], flags
    cases = [[m, k, *sizes, room, *own] for m, k, sizes, room, own in itertools.product(*choices)]
    out = np.zeros((len(cases), 64), np.uint8)
    kernels.tilings[1](np.uint32(cases), len(cases), out)
    for case, data in zip(cases, out, strict=True):
        assert bytes(data) == bytes(ac.SoftMaxFlashV2TilingFunc(case[:2], *case[2:5], 0, *case[5:]))


class Own(host.TilingData):
    first: np.uint32
    softmax: host.SoftMaxTiling
    sizes: Annotated[np.ndarray, "uint32", 9]


def test_the_host_fills_its_own_struct(each_compiler, tmp_path):
    output = succeeded(run(program(tmp_path, SOURCES / "advanced.asc"))).stdout
    own = Own.from_bytes(bytes.fromhex(output))
    assert (own.first, own.softmax.srcSize, own.softmax.rangeM) == (6400, 6144, 3)
    assert own.sizes.tolist() == [73728, 1536, 1536, 256, 16384, 16384, 4, 0, 17]
