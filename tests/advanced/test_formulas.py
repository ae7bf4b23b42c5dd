"""The bits of the element-wise high-level calls. NumPy rounds each step to its arrays' type."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.advanced.running import normal, on_chip
from tests.oracle import assert_same_bits

FLOATS = pytest.mark.parametrize("dtype", ["float16", "float32"])


def exp(x):
    return np.exp(x.astype(float)).astype(x.dtype)


def ln(x):
    return np.log(x.astype(float)).astype(x.dtype)


def gelu(x, over):
    inner = (x + x * x * x * 0.044715) * 1.5957691216057308
    return over(x, exp(-abs(inner)) + 1) * exp(np.minimum(inner, 0))


def faster_gelu_v2(x, over):
    gap, shifted = np.minimum(abs(x * 0.7071), 1.769) - 1.769, x + 1e-12
    return x * ((gap * gap * -0.1444 + 0.5) * over(shifted, abs(shifted)) + 0.5)


def tanh(x):
    power = exp(x.astype("f4").clip(-8.8, 8.8) * 2)
    return (power - 1) / (power + 1)


def erf(x):
    z = x.astype("f4").clip(-3.92, 3.92)
    above = np.float32([0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.791506])
    below = np.float32([1, 31.212858877, 398.56963806, 3023.124815, 13243.365831, 26267.224157])
    y = z * (np.polyval(above, z * z) * (z * z) + 29639.384698) / np.polyval(below, z * z)
    return np.nextafter(y.astype(float), 2.0 * y)  # so that a tie goes away from zero


GELUS = {
    "Gelu": gelu,
    "FasterGelu": lambda x, over: over(x, exp(x * -1.702) + 1),
    "FasterGeluV2": faster_gelu_v2,
}
OTHERS = {
    "Sigmoid": lambda x: 1 / (exp(-x) + 1),
    "Silu": lambda x: x / (exp(-x) + 1),
    "Tanh": tanh,
    "Erf": erf,
    "Log2": lambda x: ln(x.astype("f4")) * 1.4426950408889634,
    "Log10": lambda x: ln(x) * 0.4342944819032518,
    "Floor": lambda x: np.floor(x + 0),
    "Trunc": lambda x: np.trunc(x + 0),
}


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def inputs(dtype, seed=0):
    x = normal(1024, dtype, seed, 3)
    x[:8] = 0, -0.0, 1e-6, 12, -12, 50, -50, -np.inf
    return x


def assert_bits(actual, expected):
    expected = expected.astype(actual.dtype)
    assert_same_bits(*(np.where(np.isnan(each), np.nan, each) for each in (actual, expected)))


@FLOATS
@pytest.mark.parametrize("is_fast", [False, True])
@pytest.mark.parametrize("is_precise", [False, True])
@pytest.mark.parametrize("name", GELUS)
def test_gelus_and_their_switches(name, is_precise, is_fast, dtype):
    x, switches = inputs(dtype), {"highPrecision": is_precise, "highPerformance": is_fast}
    (y,) = on_chip(lambda x: getattr(ac, name)(x, x, 1024, **switches), x)
    over = (lambda a, b: a * (1 / b)) if is_fast else np.divide
    assert_bits(y, GELUS[name](x.astype("f4") if is_precise else x, over))


@FLOATS
def test_the_masked_gelu_has_the_same_bits(dtype):
    x = inputs(dtype)
    (y,) = on_chip(lambda x: ac.Gelu(x, x, 256 // x.dtype.size, 4 * x.dtype.size, ()), x)
    assert_bits(y, gelu(x, np.divide))


@FLOATS
@pytest.mark.parametrize("name", OTHERS)
def test_a_function_of_one_tensor(name, dtype):
    x = inputs(dtype)
    assert_bits(on_chip(lambda y, x: getattr(ac, name)(y, x, 1024), x, x)[0], OTHERS[name](x))


@FLOATS
def test_swish_and_the_gates(dtype):
    def body(swish, swiglu, geglu, a, b):
        ac.Swish(swish, b, 1024, 1.1)
        ac.SwiGLU(swiglu, a, b, 1.1)
        ac.GeGLU(geglu, a, b)

    a, b = normal(1024, dtype, 1), inputs(dtype)
    swish, swiglu, geglu, *_ = on_chip(body, a, a, a, a, b)
    assert_bits(swish, b / (exp(b * -1.1) + 1))
    b = b.astype("f4")
    assert_bits(swiglu, a * (b / (exp(b * -1.1) + 1)))
    assert_bits(geglu, a * (b / (exp((b * b + 22.363860002236) * b * -0.0713548162726) + 1)))


@FLOATS
@pytest.mark.parametrize("level", [1, 3, 10, 255])
def test_exp_adds_its_series_from_the_first_term(level, dtype):
    x = inputs(dtype)
    y, _ = on_chip(lambda y, x: ac.Exp(y, x, 1024, taylorExpandLevel=level), x, x)
    whole = np.floor(x.astype("f4"))
    term = rest = x - whole
    total = rest + 1
    for power in range(2, level + 1):
        term = term * rest * (1 / power)
        total = total + term
    assert_bits(y, total * exp(whole))
