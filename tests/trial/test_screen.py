"""Large results are screened. One element off by twice its tolerance must still fail."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import ascend_jit as aj
from ascend_jit.regress import assert_matmul
from ascend_jit.verify import compare, conversions, parallel, screen, spread, sums, vnni
from tests import oracle

M, N, K = 515, 520, 1100  # enough for checksums, and with a short last group


def uniform(rng, low=-1):
    return rng.uniform(low, 1, (M, K)), rng.uniform(low, 1, (K, N))


def of_many_scales(rng):
    a, b = rng.standard_normal((M, K)), rng.standard_normal((K, N))
    return a * 10 ** rng.uniform(-2, 2, (M, 1)), b * 10 ** rng.uniform(-2, 1, N)


def smoothed(rng):
    """A's outlier channels meet B's smallest rows, so norms would overstate the sums."""
    a, b = uniform(rng)
    scales = np.where(rng.random(K) < 0.02, 300, 1)
    return a * scales, b / scales[:, None]


def triangular(rng):
    a, b = uniform(rng)
    return np.tril(a), np.tril(b, -200)


def with_one_hot_rows(rng):
    a, b = uniform(rng)
    a[::2] *= np.eye(M, K)[::2]
    return a, b


def nearly_sparse(rng):
    shapes = (M, K), (K, N)
    return (rng.standard_normal(s) * np.where(rng.random(s) < 0.02, 1, 0.01) for s in shapes)


DATA = {
    "nearly sparse": nearly_sparse,
    "heavy tails": lambda rng: (rng.standard_t(2.5, s).clip(-200, 200) for s in ((M, K), (K, N))),
    "uniform": uniform,
    "positive": lambda rng: uniform(rng, 0),
    "many scales": of_many_scales,
    "smoothed": smoothed,
    "triangular": triangular,
    "one-hot rows": with_one_hot_rows,
}


def tolerances(a, b, bias, last_place):
    """The formula of docs/tolerance.md."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    exact, spread = a @ b + bias, np.sqrt(a**2 @ b**2) + np.abs(bias)
    return exact, last_place * abs(exact) + 4 * 2.0**-24 * (K + 1) ** 0.5 * (abs(exact) + spread)


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize(
    ("out", "has_golden"), [("float32", False), ("float32", True), ("bfloat16", False)]
)
def test_one_element_off_by_twice_its_tolerance_fails(kind, out, has_golden, monkeypatch):
    # As in `regress`, where the largest error is not looked at a second time for a report.
    monkeypatch.setattr(compare, "Screen", lambda rule, _: screen.Screen(rule, measures=False))
    rng = np.random.default_rng(1)
    a, b = (array.astype(np.float16) for array in DATA[kind](rng))
    bias = rng.uniform(-1e-3, 1e-3, N).astype(np.float32)
    c = aj.matmul(a, b, bias, out_dtype=out)
    exact, limit = tolerances(a, b, bias, 2.0**-23 if out == "float32" else 2.0**-7)
    golden = exact if has_golden else None
    assert_matmul(c, a, b, bias, expected=golden)
    places = [limit.argmin(), limit.argmax(), abs(exact).argmin(), M * N - 1]
    for row, column in (divmod(place, N) for place in [*places, *rng.integers(M * N, size=3)]):
        spoilt = c.copy()
        spoilt[row, column] = exact[row, column] + rng.choice([-2, 2]) * limit[row, column]
        with pytest.raises(AssertionError, match=f"^1 of .* row {row}, column {column}:"):
            assert_matmul(spoilt, a, b, bias, expected=golden)


@pytest.mark.parametrize("kind", DATA)
def test_no_spread_is_overstated_by_half(kind):
    a, b = (array.astype(np.float32) for array in DATA[kind](np.random.default_rng(3)))
    with np.errstate(all="ignore"):
        estimate = spread.squared_spreads(sums.Factor(a), sums.Factor(b.T))
    assert (estimate <= 1.5**2 * (a**2 @ b**2)).all()


def test_a_fault_in_a_row_of_zeros_does_not_round_away():
    a, b = (array.astype(np.float32) for array in uniform(np.random.default_rng(4)))
    a[300] = 0
    c = aj.matmul(a, b)
    for column in range(0, N, 13):
        spoilt = c.copy()
        spoilt[300, column] = 1e-8
        with pytest.raises(AssertionError, match=r"^1 of"):
            assert_matmul(spoilt, a, b)


def test_overlapping_checks_give_blas_its_threads_back():
    before = threadpool_info()
    first, second = (parallel.in_parallel(abs, range(8)) for _ in range(2))
    assert next(first) == next(second) == 0
    assert list(first) == list(second)
    assert threadpool_info() == before


@pytest.fixture(scope="module")
def product():
    a, b = (array.astype(np.float16) for array in uniform(np.random.default_rng(2)))
    return aj.matmul(a, b), a, b


def test_checksums_leave_few_elements_to_sum(product, monkeypatch):
    judged = []

    def counting(sums, actual, *rest, judged_exactly=compare.judged_exactly):
        judged.append(actual.size)
        return judged_exactly(sums, actual, *rest)

    monkeypatch.setattr(compare, "judged_exactly", counting)
    monkeypatch.delattr(screen.Screen, "_products")
    assert_matmul(*product)
    assert sum(judged) < M * N / 100


@pytest.mark.parametrize("sign", [1, -1])
def test_errors_in_one_group_do_not_cancel(product, sign):
    c, a, b = product
    for row in range(0, 32, 4):
        spoilt = c.copy()
        spoilt[row : row + 2, 9] += [0.1, 0.1 * sign]
        with pytest.raises(AssertionError, match=r"^2 of"):
            assert_matmul(spoilt, a, b)


@pytest.mark.parametrize("rule", [{}, {"rtol": 1e-3, "atol": 1e-3}])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 3e38])
def test_one_special_value_fails(product, value, rule):
    c, a, b = product
    spoilt = c.copy()
    spoilt[77, 5] = value
    for result, golden in ((spoilt, None), (spoilt, c), (c, spoilt)):
        with pytest.raises(AssertionError, match=r"^1 of"):
            assert_matmul(result, a, b, expected=golden, **rule)


def test_a_rule_tighter_than_float32_fails_though_blas_may_round_alike(product):
    _, a, b = product
    with pytest.raises(AssertionError):
        assert_matmul(a.astype(np.float32) @ b.astype(np.float32), a, b, atol=1e-7)


@pytest.mark.parametrize(
    ("dtype", "out", "keywords", "error"),
    [
        ("int8", "int32", {}, 1),
        ("int8", "float16", {"scale": 2.0**-12}, 1),
        ("int8", "int8", {"scale": 1e-4, "offset": 3}, 1),
        ("float16", "int8", {"scale": 1.5}, 2),
        ("float32", "float32", {"hf32": "away"}, 2**13),
    ],
)
def test_other_arithmetic_passes_and_a_small_error_in_its_bits_fails(dtype, out, keywords, error):
    a, b = oracle.draw((1001, K), dtype, 1), oracle.draw((K, 1003), dtype, 2)
    c = aj.matmul(a, b, out_dtype=out, **keywords)
    assert_matmul(c, a, b, **keywords)
    assert_matmul(c, np.ascontiguousarray(a.T), b.T.copy(), trans_a=True, trans_b=True, **keywords)
    row, column = np.argwhere(c > 8)[-1]
    c.view(f"i{c.itemsize}")[row, column] -= error
    with pytest.raises(AssertionError, match=f"^1 of .* row {row}, column {column}:"):
        assert_matmul(c, a, b, **keywords)


@pytest.mark.parametrize("shift", [0.5, 1])
def test_large_whole_number_products_are_checked_exactly(shift):
    a, b = oracle.small((M, K)), oracle.small((K, N))
    c = aj.matmul(a, b)
    assert_matmul(c, a, b)
    c[500, 3] += shift
    with pytest.raises(AssertionError, match=r"^1 of"):
        assert_matmul(c, a, b)


def test_panels_and_blocks_cover_the_result(product, monkeypatch):
    for name, value in {"_HELD": 2**17, "_STREAMED": 2**16, "_BLOCK": 2**13}.items():
        monkeypatch.setattr(compare, name, value)
    c, a, b = product
    assert_matmul(c, a, b)
    with pytest.raises(AssertionError, match=f"^{M * N} of {M * N}"):
        assert_matmul(c + 1, a, b)


@pytest.mark.parametrize("k", [1, 64, 130, 2**17 - 1])
def test_vnni_sums_are_exact(k):
    if not vnni.can_sum(k):
        pytest.skip("this CPU has no AVX-512 VNNI")
    a, b = oracle.draw((7, k), "int8", 1), oracle.draw((k, 5), "int8", 2)
    a[0], b[:, 0], a[1] = -128, -128, 127
    sums = vnni.dot_products(a, vnni.laid_out(b.T))[:, :5]
    assert sums.tolist() == (a.astype(np.int64) @ b).tolist()


def test_scaled_sums_round_to_half_as_numpy_does():
    halves = np.arange(2**15 - 2**10, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    sums = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [1e9]])
    sums = np.stack([sums, -sums])
    one = np.array([0x3F800000], np.uint64)
    result = conversions.quantised(sums, one, aj.ascendc.half, is_integer=False)
    assert result.tobytes() == sums.clip(-65504, 65504).astype(np.float16).tobytes()
