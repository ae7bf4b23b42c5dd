"""The default tolerance passes every honest order of addition, and little else."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.regress import assert_matmul
from tests.support import raises, warns

KINDS = {
    "whole": lambda rng, shape: rng.integers(1, 10, shape),
    "positive": lambda rng, shape: rng.uniform(1, 10, shape),
    "unit": lambda rng, shape: rng.uniform(0, 1, shape),
    "mixed": lambda rng, shape: rng.uniform(-1, 1, shape),
    "two values": lambda rng, shape: rng.choice([0.1, 0.7], shape),
    "constant": lambda rng, shape: np.full(shape, rng.uniform(0.1, 3)),
    "skewed": lambda rng, shape: rng.lognormal(0, 1.5, shape).clip(0, 200),
}


def case(kind, m, n, k, dtype="float16", seed=0):
    rng = np.random.default_rng(seed)
    a, b, bias = (KINDS[kind](rng, shape) for shape in ((m, k), (k, n), n))
    return a.astype(dtype), b.astype(dtype), bias.astype(np.float32)


def summed(a, b, bias, step):
    """From the bias on, with one rounding to float32 for each `step` terms."""
    total = np.zeros((len(a), b.shape[1]), np.float32) + bias
    a, b = a.astype(np.float64), b.astype(np.float64)
    for first in range(0, len(b), step):
        terms = np.einsum("ik,kj->ij", a[:, first : first + step], b[first : first + step])
        total = (total + terms).astype(np.float32)
    return total


def in_blocks(a, b, bias, depth):
    """As BLAS does it: a chain for each block of K, and the bias last."""
    blocks = (np.s_[first : first + depth] for first in range(0, len(b), depth))
    return sum(summed(a[:, block], b[block], 0, 1) for block in blocks) + bias


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("k", "dtype"), [(700, "float32"), (4096, "float16"), (20000, "float16")])
def test_sums_in_a_chips_order_or_blas_pass(kind, k, dtype):
    a, b, bias = case(kind, 32, 48, k, dtype)
    ours, blas = aj.matmul(a, b, bias), a.astype(np.float32) @ b.astype(np.float32) + bias
    for c in (ours, blas, summed(a, b, bias, 16), in_blocks(a, b, bias, 384)):
        assert_matmul(c, a, b, bias)
        assert_matmul(ours, a, b, bias, expected=c)


@pytest.mark.parametrize("seed", range(40))
def test_errors_that_lean_are_not_taken_for_a_wrong_bias(seed):
    rng = np.random.default_rng(seed)
    (m, n), k = rng.choice([1, 7, 32], 2), rng.choice([4096, 9000])
    a = np.sort(rng.integers(-30 * (seed % 2), 30, (m, k))).astype(np.float32)
    b = KINDS[rng.choice(["two values", "constant", "skewed"])](rng, (k, n)).astype(np.float32)
    bias = (rng.standard_normal(n) * 10.0 ** rng.integers(-3, 1)).astype(np.float32)
    assert_matmul(aj.matmul(a, b, bias), a, b, bias)
    assert_matmul(aj.matmul(a, b, bias), a, b, bias, expected=summed(a, b, bias, 16))


@pytest.mark.parametrize("kind", ["whole", "positive", "unit"])
@pytest.mark.parametrize(("m", "k"), [(32, 4096), (32, 16384), (32, 131072), (1, 32768)])
def test_a_missing_or_repeated_bias_fails_on_positive_data(kind, m, k):
    a, b, bias = case(kind, m, 16 if m == 1 else 48, k)
    right = aj.matmul(a, b, bias)
    blas = a.astype(np.float32) @ b.astype(np.float32)
    for wrong in (aj.matmul(a, b), aj.matmul(a, b, 2 * bias), blas):
        with pytest.raises(AssertionError, match="elements differ"):
            assert_matmul(wrong, a, b, bias)
        with pytest.raises(AssertionError, match="elements differ"):
            assert_matmul(right, a, b, bias, expected=wrong)


def test_a_float16_result_may_add_its_bias_last_but_not_lose_it():
    a, b, _ = case("whole", 64, 64, 256)  # sums of about 6,400, which are 4 apart
    bias = np.linspace(2.1, 3, 64, dtype=np.float32)
    bare = aj.matmul(a, b, out_dtype="float16")
    assert_matmul(bare + bias.astype(np.float16), a, b, bias)
    with pytest.raises(AssertionError, match="-1 times the bias"):
        assert_matmul(bare, a, b, bias)


def test_a_bias_missing_from_one_fractal_is_found_and_named():
    a, b, bias = case("positive", 48, 64, 65536)
    c = aj.matmul(a, b, bias)
    c[16:32, 48:] = aj.matmul(a, b)[16:32, 48:]
    with pytest.raises(AssertionError, match=r"-1 times the bias.* rows: 16-31. .* columns: 48-63"):
        assert_matmul(c, a, b, bias)


@pytest.mark.parametrize("kind", ["whole", "positive"])
def test_a_golden_with_a_bias_that_the_case_lacks_fails(kind):
    a, b, bias = case(kind, 32, 48, 16384)
    with pytest.raises(AssertionError):
        assert_matmul(aj.matmul(a, b), a, b, expected=summed(a, b, bias, len(b)))


def test_exact_sums_may_not_be_off_by_one():
    a, b, bias = case("whole", 32, 48, 65536)
    c = aj.matmul(a, b, bias)
    c[3, 4] += 1
    with pytest.raises(AssertionError, match=r"^1 of 1536 elements differ \(tolerance: rounding"):
        assert_matmul(c, a, b, bias)


def test_a_bias_too_small_for_the_sums_is_lost_on_a_chip_too():
    a, b, bias = case("whole", 32, 48, 16384)
    small = bias / 1000
    assert (aj.matmul(a, b, small) == aj.matmul(a, b)).all()
    assert_matmul(aj.matmul(a, b), a, b, small)


def test_nothing_finite_means_that_nothing_was_checked():
    a = np.full((16, 16), 300, np.float16)
    c = np.full((16, 16), np.inf, np.float16)
    with warns("nothing-checked"):
        assert_matmul(c, a, a)
    with raises("nothing-checked", "256 elements"), aj.checks(strict=True):
        assert_matmul(c, a, a)
    with warns("nothing-checked"):
        assert "nothing was checked" in str(aj.check_ranks("all_reduce", [c], [a], [a]))
    a[0], c[0] = 0, 0
    assert_matmul(c, a, np.full_like(a, 300))


def test_ranks_with_no_k_or_the_wrong_type_are_refused():
    x, y = np.ones((16, 16), np.float16), np.ones((16, 16), np.int32)
    with raises("bad-shape"):
        aj.check_ranks("all_reduce", [x], [x[:, :0]], [x[:0]])
    with raises("bad-dtype"):
        aj.check_ranks("all_reduce", [y], [x], [x])
