"""AscendDequant, AscendAntiQuant and AscendQuant, bit for bit."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from ascend_jit import ascendc as ac
from tests.advanced.running import normal, on_chip, spare
from tests.support import local, raises, warns


def integers(shape, dtype, limit):
    return np.random.default_rng(1).integers(-limit, limit, shape).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "scale_type"),
    [
        (np.float16, np.uint64),
        *((a, b) for a in (np.float32, bfloat16) for b in (np.float32, bfloat16)),
    ],
)
def test_dequant_by_channel_pads_its_rows(dtype, scale_type):
    x, scales = integers((5, 24), np.int32, 2**26), normal(24, np.float32, spread=1e-4)
    if scale_type is np.uint64:
        given = scales.view(np.uint32) + np.uint64(0xABC << 40)
    else:
        scales = (given := scales.astype(scale_type)).astype(np.float32)
    y = np.ones((5, 24 if dtype is np.float32 else 32), dtype)
    y = on_chip(lambda y, x, s: ac.AscendDequant(y, x, s, spare(), [5, 24, 21]), y, x, given)[0]
    assert (y[:, :21] == (x.astype(np.float32) * scales)[:, :21].astype(dtype)).all()
    assert (y[:, 21:] == 1).all()


@pytest.mark.parametrize(
    ("call", "count"),
    [
        (lambda y, x, s: ac.AscendDequant(y, x, s, ac.DequantParams(1, 32, 8)), 32),
        (lambda y, x, s: ac.AscendDequant(y, x, s, [1, 32, 8], mode="DEQUANT_WITH_MULTI_ROW"), 8),
        (lambda y, x, s: ac.AscendDequant(y, x, s), 32),
        (lambda y, x, s: ac.AscendDequant(y, x, s, spare(), 19), 19),
    ],
)
def test_dequant_of_one_long_row(call, count):
    x, scales = integers(32, np.int32, 99), normal(8, np.float32)
    y = on_chip(call, np.zeros(32, np.float32), x, scales)[0]
    assert (y == x.astype(np.float32) * np.tile(scales, 4) * (np.arange(32) < count)).all()


def test_dequant_by_one_scale():
    x = integers((2, 16), np.int32, 9999)
    y, _ = on_chip(lambda y, x: ac.AscendDequant(y, x, -0.3, [2, 16, 16]), x.astype(bfloat16), x)
    assert (y == (x.astype(np.float32) * np.float32(-0.3)).astype(bfloat16)).all()


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
@pytest.mark.parametrize("is_int4", [False, True])
@pytest.mark.parametrize("has_offset", [False, True])
@pytest.mark.parametrize(
    ("is_transposed", "groups"), [(False, 0), (False, 1), (False, 2), (True, 1), (True, 4)]
)
def test_antiquant(dtype, is_int4, has_offset, is_transposed, groups):
    def body(y, x, offset, scale):
        terms = [offset, scale] if groups else [-1.5, -0.3]
        x = x.ReinterpretCast(ac.int4) if is_int4 else x
        ac.AscendAntiQuant(
            y, x, *terms[not has_offset :], spare(), 128, shape * 2, isTranspose=is_transposed
        )

    x = integers((32, 128) if is_transposed else (128, 32), np.int8, 8 if is_int4 else 128)
    shape = (32, groups) if is_transposed else (max(groups, 1), 32)
    terms = [normal(shape, dtype, seed) for seed in (2, 3)]
    stored = x[:, ::2] & 15 | x[:, 1::2] << 4 if is_int4 else x
    if groups > 1 and has_offset and not is_transposed:
        with warns("unconfirmed-on-a2"):
            y = on_chip(body, x.astype(dtype), stored, *terms)[0]
    else:
        y = on_chip(body, x.astype(dtype), stored, *terms)[0]
    work = np.float16 if dtype is np.float16 else np.float32
    spread = (
        [t.repeat(128 // groups, int(is_transposed)) for t in terms] if groups else [-1.5, -0.3]
    )
    offset, scale = (np.asarray(term).astype(dtype).astype(work) for term in spread)
    assert (y == ((x.astype(work) + offset * work(has_offset)) * scale).astype(dtype)).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    ("call", "tensors", "count"),
    [
        (lambda y, x, s, o: ac.AscendQuant(y, x, 30.1, -0.7), 0, 128),
        (lambda y, x, s, o: ac.AscendQuant(y, x, spare(), 30.1, -0.7, 64), 0, 64),
        (lambda y, x, s, o: ac.AscendQuant(y, x, 30.1, -0.7, config=[32, 0, 0, 512]), 0, 32),
        (lambda y, x, s, o: ac.AscendQuant(y, x, spare(), s, -0.7), 1, 128),
        (lambda y, x, s, o: ac.AscendQuant(y, x, s, -0.7, 32, 96), 1, 96),
        (lambda y, x, s, o: ac.AscendQuant(y, x, s, o), 2, 128),
        (lambda y, x, s, o: ac.AscendQuant(y, x, spare(), s, o, 32, 32, 64), 2, 64),
    ],
)
def test_quant_works_in_float16_and_saturates(dtype, call, tensors, count):
    x, terms = normal((4, 32), dtype, spread=3), [normal(32, dtype, seed, 30) for seed in (1, 2)]
    y = on_chip(call, np.zeros(128, np.int8), x, *terms)[0]
    scale, offset = map(np.float16, [*terms[:tensors], *[30.1, -0.7][tensors:]])
    expected = np.rint(x.astype(np.float16) * scale + offset).clip(-128, 127).ravel()
    assert (y == expected * (np.arange(128) < count)).all()


def halves(count=256):
    return local(count, ac.half)


@pytest.mark.parametrize(
    ("call", "code", "fragment"),
    [
        (
            lambda x, q: ac.AscendDequant(local(64), x, 1.0, [2, 12, 12]),
            "bad-shape",
            "multiple of 8",
        ),
        (lambda x, q: ac.AscendDequant(local(64), x, 1.0, [2, 8, 9]), "bad-shape", "calCount"),
        (lambda x, q: ac.AscendDequant(halves(), x, 1.0, [2, 8, 8]), "bad-dtype", "uint64"),
        (lambda x, q: ac.AscendDequant(halves(), x, local(8), [2, 8, 8]), "bad-dtype", "uint64"),
        (lambda x, q: ac.AscendDequant(local(64), x, local(8), [2, 16, 16]), "out-of-bounds", "8"),
        (lambda x, q: ac.AscendDequant(local(64), x, local(24)), "bad-shape", "divide"),
        (
            lambda x, q: ac.AscendAntiQuant(local(256), q, 0, 1, 8, isTranspose=False),
            "bad-dtype",
            "dst",
        ),
        (
            lambda x, q: ac.AscendAntiQuant(halves(), q, 0, 1, 16, isTranspose=True),
            "bad-shape",
            "k = 16",
        ),
        (
            lambda x, q: ac.AscendAntiQuant(halves(), q, halves(), spare(), 32, isTranspose=True),
            "bad-shape",
            "no shape",
        ),
        (lambda x, q: ac.AscendQuant(q, halves(), halves(16), 0), "bad-shape", "multiple of 32"),
        (
            lambda x, q: ac.AscendQuant(q, halves(), local(32), 0),
            "type-mismatch",
            "scale of float32",
        ),
    ],
)
def test_misuse(call, code, fragment):
    with raises(code, fragment):
        on_chip(call, np.zeros(64, np.int32), np.zeros(256, np.int8))
