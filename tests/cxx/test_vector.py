"""The vector calls' C++ forms reach the Python ones with their arguments in place."""

import numpy as np
import pytest

from tests.cxx.building import library
from tests.support import raises

X = np.arange(512, dtype=np.float32) * 5 % 512


@pytest.fixture
def run(each_compiler):
    def launch(name, *scalars):
        out = np.ones(512, np.float32)
        library("vector.asc")[name][1](X, out, *scalars)
        return out

    return launch


def test_masks(run):
    expected = np.zeros(512)
    expected[[2, 10, 17, 24]] = 2 * X[2], 3 * X[2], 4 * X[1], 7
    expected[64:134], expected[192:384] = X[:70] + 1, [*X[:64] ** 2, *X[:64], *X[:64]]
    np.testing.assert_array_equal(run("masks"), expected)


def test_conversions(run):
    out, words = run("conversions"), X[:16].astype(int)
    np.testing.assert_array_equal(out[:64], 2 * X[:64])
    np.testing.assert_array_equal(
        out[64:80], (2 * (words | words + 1 >> 1) - range(16)).clip(max=127)
    )


def test_reductions(run):
    out = run("reductions")
    assert out[[0, 1, 8, 9]].tolist() == [X[:8].sum(), X[64:72].sum(), 0, 0]
    assert out[[16, 17, 24, 25]].tolist() == [35, 75, 5, 25]
    np.testing.assert_array_equal(out[32:40], X.reshape(8, 64).max(1))
    assert out[40:46].tolist() == [0, 0, X[:100].sum(), X[:100].sum(), 511, X.argmax()]


def test_choices(run):
    out, x = run("choices"), X[:128]
    np.testing.assert_array_equal(out[:128], np.where(x < 20, x, 0.5))
    np.testing.assert_array_equal(out[128:256], [*x[:64], -1, *x[65:]])
    np.testing.assert_array_equal(out[256:320], x.reshape(2, 64).max(0))
    np.testing.assert_array_equal(out[320:329], [*x[x < 20], 0])
    assert out[448:464].tolist() == x[:64:4].tolist() and out[511] == 16


def test_rearrangements(run):
    out = run("rearrangements")
    np.testing.assert_array_equal(out[:128], X[:128].reshape(16, 8).T.ravel())
    np.testing.assert_array_equal(out[128:256], X.reshape(16, 32)[:, :8].T.ravel())
    np.testing.assert_array_equal(out[256:384], [*X[:8].repeat(8), *X[1:128:2]])
    assert out[384:448:2].tolist() == X[63:31:-1].tolist() and out[511] == 32


def test_an_overlap_that_python_warns_of_is_an_error(run):
    with raises("not-on-a2", "Adds's dst overwrites what repeat 1"):
        run("overlapping")


@pytest.mark.parametrize("name", ["keptInBuffer", "keptInSource", "keptInTable"])
def test_what_a_call_works_in_becomes_junk(run, name):
    assert not run(name, 0)[128:].any()
    with raises("unwritten-read"):
        run(name, 1)
