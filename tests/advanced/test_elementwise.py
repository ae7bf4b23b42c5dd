"""Activations and other functions of each element, and the rules of temporary buffers."""

import math

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import host
from ascend_jit.ascendc import advanced
from tests.advanced.running import assert_rounded, normal, on_chip, spare
from tests.support import copy_in_turn, loaded, local, raises, run_vector, warns

FLOATS = pytest.mark.parametrize("dtype", [np.float16, np.float32])


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def clipped_gelu(x):
    return x * (
        np.sign(x) * (0.5 - 0.1444 * (np.minimum(abs(0.7071 * x), 1.769) - 1.769) ** 2) + 0.5
    )


UNARY = {
    "Gelu": gelu,
    "FasterGelu": lambda x: x * sigmoid(1.702 * x),
    "FasterGeluV2": clipped_gelu,
    "Sigmoid": sigmoid,
    "Silu": lambda x: x * sigmoid(x),
    "Tanh": np.tanh,
    "Erf": np.vectorize(math.erf),
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Floor": np.floor,
    "Trunc": np.trunc,
    "Frac": lambda x: np.modf(x)[0],
    "Sign": np.sign,
}


@FLOATS
@pytest.mark.parametrize("name", UNARY)
def test_a_function_of_one_tensor(name, dtype):
    x = normal(208, dtype)
    x[:8] = 1e-6, -1e-4, 3.99, -4.01, 20, -20, 1, 3e-5
    x = abs(x) if name.startswith("Log") else x
    y, _ = on_chip(lambda y, x: getattr(advanced, name)(y, x, 201), np.full_like(x, 7), x)
    tolerance = 3e-3 if dtype is np.float16 else 1e-6
    np.testing.assert_allclose(y[:201], UNARY[name](x[:201].astype(float)), tolerance, tolerance)
    assert (y[201:] == 7).all()


def test_the_ends_of_the_range():
    x = np.float32([np.inf, -np.inf, np.nan, 0, 1e30, -1e30, 0, 0])
    for call, low in ((ac.Sigmoid, 0), (ac.Tanh, -1), (ac.Erf, -1)):
        middle = (1 + low) / 2
        y, _ = on_chip(lambda y, x, call=call: call(y, x, spare()), x, x)
        np.testing.assert_allclose(y[:6], [1, low, np.nan, middle, 1, low], 1e-6)


@FLOATS
def test_functions_with_a_scalar(dtype):
    def body(x, swish, low, high):
        ac.Swish(swish, x, 64, 1.5)
        ac.ClampMin(low, x, spare(), -0.5, 64)
        ac.ClampMax(dstTensor=high, srcTensor=x, scalar=0.25, calCount=64)

    x, swish, low, high = on_chip(body, *[normal(64, dtype)] * 4)
    assert_rounded(swish, x * sigmoid(1.5 * x.astype(np.float64)), 8)
    assert (low == np.maximum(x, -0.5)).all() and (high == np.minimum(x, 0.25)).all()


@pytest.mark.parametrize("level", [0, 2, 10, 255])
def test_exp_follows_its_series(level):
    x = normal(64, np.float32)
    y, _ = on_chip(lambda y, x: advanced.Exp(y, x, spare(), 64, taylorExpandLevel=level), x, x)
    whole, rest = np.divmod(x.astype(np.float64), 1)
    series = sum(rest**power / float(math.factorial(power)) for power in range(min(level, 30) + 1))
    assert_rounded(y, np.exp(whole) * (series if level else np.exp(rest)), 4)


@FLOATS
def test_the_second_source_is_the_gate(dtype):
    def body(a, b, swish, gated, rectified):
        ac.SwiGLU(swish, a, b, 1.1, spare())
        ac.GeGLU(gated, a, b, 96)
        ac.ReGlu(rectified, a, b, spare(), 96)

    a, b, swish, gated, rectified = on_chip(body, *(normal(96, dtype, seed) for seed in range(5)))
    a, b = a.astype(np.float64), b.astype(np.float64)
    assert_rounded(swish, a * b * sigmoid(float(np.float32(1.1)) * b), 8)
    assert_rounded(gated, a * gelu(b), 32)
    assert_rounded(rectified, a * np.maximum(b, 0))


def test_junk_stays_in_its_lanes():
    def body(x, y):
        tile, result = local(64), local(64)
        copy_in_turn(tile, x, 32)
        ac.FasterGelu(result, tile, 64)
        copy_in_turn(y, result, count)

    count, x, y = 32, np.zeros(64, np.float32), np.ones(32, np.float32)
    run_vector(body, x[:32], y)
    assert not y.any()
    count = 40
    with raises("unwritten-read", "puts junk in"):
        run_vector(body, x, np.ones(64, np.float32))


def test_a_call_overwrites_its_buffer_and_a_reused_source():
    x = normal(256, np.float32)
    with raises("unwritten-read"):
        on_chip(lambda y, x, kept: ac.Tanh(y, x, kept.ReinterpretCast(ac.uint8)), x, x, x)
    with raises("unwritten-read"):
        on_chip(lambda y, x: advanced.Exp(y, x, 256, taylorExpandLevel=9, isReuseSource=True), x, x)
    # In float32 this one needs no buffer.
    kept = on_chip(lambda y, x, kept: ac.GeGLU(y, x, x, kept.ReinterpretCast(ac.uint8)), x, x, x)[2]
    assert (kept == x).all()


def test_a_call_that_is_one_basic_call_leaves_its_buffer_alone():
    def body(y, x, kept):
        ac.ClampMax(y, x, kept.ReinterpretCast(ac.uint8), 1, 256)
        ac.PipeBarrier(ac.PIPE_V)
        ac.Trunc(y, x, kept.ReinterpretCast(ac.uint8))

    x = normal(256, np.float32)
    assert (on_chip(body, x, x, x)[2] == x).all()


def test_the_buffer_must_be_large_enough():
    x = normal(256, np.float16)
    least = host.GetErfMaxMinTmpSize([256], 2, False).minValue
    on_chip(lambda y, x: ac.Erf(y, x, spare(least)), x, x)
    with warns("unconfirmed-on-a2"):
        on_chip(lambda y, x: ac.Erf(y, x, spare(least - 32)), x, x)
    with raises("out-of-bounds", f"needs {least} bytes", "has 64"):
        on_chip(lambda y, x: ac.Erf(y, x, spare(64)), x, x)
    with raises("out-of-bounds", "points nowhere"):
        on_chip(lambda y, x: ac.Erf(y, x, ac.LocalTensor(ac.uint8)), x, x)
    with raises("on-chip-overflow", "InitBuffer has left"):
        on_chip(lambda y, x: (spare(191 * 1024), ac.Erf(y, x)), x, x)


def test_gelu_only_warns_of_its_buffer():
    with warns("unconfirmed-on-a2"):
        (y,) = on_chip(lambda x: advanced.Gelu(x, x, spare(32), count=8), np.ones(8, np.float32))
    assert_rounded(y, gelu(1.0), 2)


def test_overlaps():
    x = normal(256, np.float32)
    with raises("bad-address", "Silu writes over its source"):
        on_chip(lambda x: ac.Silu(x, x, 256), x)
    with raises("bad-address", "SwiGLU"):
        on_chip(lambda a, b: ac.SwiGLU(a, a, b, 1.0), x, x)
    with warns("in-place"):
        on_chip(lambda x: ac.Sigmoid(x, x), x)
    with warns("in-place"):
        on_chip(lambda y, x: ac.Tanh(y, x, x.ReinterpretCast(ac.uint8)), x, x)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda x: ac.Tanh(local(64, ac.half), x), "type-mismatch"),
        (lambda x: ac.Tanh(local(64, ac.int32), local(64, ac.int32)), "bad-dtype"),
        (lambda x: ac.Tanh(local(64), x[1], 8), "bad-address"),
        (lambda x: ac.Tanh(local(32), x), "out-of-bounds"),
        (lambda x: ac.Tanh(local(64), x, -1), "bad-shape"),
        (lambda x: (ac.Tanh(x, local(64)), x.GetValue(0)), "unwritten-read"),
    ],
)
def test_misuse(call, code):
    with raises(code, "Tanh"):
        run_vector(lambda x: call(loaded(x, 64)), np.ones(64, np.float32))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("GetGeluMaxMinTmpSize", ([4, 256], 2), (12288, 768)),
        ("GetSigmoidMaxMinTmpSize", ([32], 4, False), (256, 256)),
        ("GetSwiGLUMaxMinTmpSize", ([1024], 2), (12288, 1536)),
        ("GetSwiGLUMaxMinTmpSize", ([1024], 4), (0, 0)),
        ("GetExpMaxMinTmpSize", ([1024], 4, True), (8192, 512)),
        ("GetErfTmpBufferFactorSize", (2,), (8, 0)),
        ("GetClampTmpBufferFactorSize", (4,), (1, 0)),
        ("GetAscendDequantMaxMinTmpSize", ([4, 8], 4), (448, 352)),
        (
            "GetAscendAntiQuantMaxMinTmpSize",
            ([2, 64], [1, 64], False, "int8", "bf16"),
            (1024, 1024),
        ),
        ("GetBroadCastMaxMinTmpSize", (None, [20, 1], [20, 5], 4), (1408, 512)),
        ("GetReduceSumMaxMinTmpSize", ([16, 128], "float32", "AR", True, False), (4096, 4096)),
        ("GetReduceMaxMaxMinTmpSize", ([6, 20], "float16", "RA", True, False), (256, 256)),
    ],
)
def test_the_hosts_sizes(name, arguments, expected):
    assert getattr(host, name)(*arguments) == expected


def test_the_host_refuses_what_has_no_size():
    with raises("bad-shape", "srcShape"):
        host.GetTanhMaxMinTmpSize([], 2)
    with raises("bad-argument", "typeSize is 8"):
        host.GetTanhMaxMinTmpSize([8], 8)


def test_a_call_leaves_the_mask_full():
    def body(y, x):
        ac.SetVectorMask(ac.float32, 8)
        ac.Tanh(y, x)
        ac.Adds(y, x, 1, ac.MASK_PLACEHOLDER, 1, ac.UnaryRepeatParams(), isSetMask=False)

    assert (on_chip(body, *[np.ones(64, np.float32)] * 2)[0] == 2).all()
