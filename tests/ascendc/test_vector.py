"""Vector operations and copies, against values worked out one element at a time."""

import math
from fractions import Fraction

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests import oracle
from tests.oracle import assert_same_bits, draw, small
from tests.support import copy_in_turn, loaded, local, queue_of, raises, run_vector, warns

COUNT = 96


def computed(operation, *inputs, dtype=None):
    """`operation(dst, *sources)` on tensors in UB."""
    result = np.zeros(inputs[0].size, dtype or inputs[0].dtype)

    def body(out, *sources):
        target = loaded(out, result.size, "VECOUT")
        operation(target, *(loaded(source, result.size) for source in sources))
        copy_in_turn(out, target, result.size)

    run_vector(body, result, *inputs)
    return result


UNARY = {"Relu": lambda x: max(x, 0), "Abs": abs, "Exp": math.exp}
BINARY = {
    "Add": lambda x, y: x + y,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "Div": lambda x, y: x / y,
    "Max": max,
    "Min": min,
}
WITH_SCALAR = {f"{name}s": BINARY[name] for name in ("Add", "Mul", "Max", "Min")}
WITH_SCALAR["LeakyRelu"] = lambda x, slope: x if x >= 0 else x * slope
floats = pytest.mark.parametrize("dtype", ["float16", "float32"])


def one_by_one(function, dtype, *arrays):
    """The last 6 elements lie beyond the count, and stay zero."""
    values = [function(*map(float, group)) for group in zip(*arrays, strict=True)]
    return np.array([*values[:-6], *[0] * 6], dtype)


@floats
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    x = draw(COUNT, dtype)
    result = computed(lambda *tensors: getattr(ac, name)(*tensors, COUNT - 6), x)
    assert_same_bits(result, one_by_one(UNARY[name], dtype, x))


@floats
@pytest.mark.parametrize("name", BINARY)
def test_binary(name, dtype):
    x, y = draw(COUNT, dtype), draw(COUNT, dtype, 1)
    result = computed(lambda *tensors: getattr(ac, name)(*tensors, count=COUNT - 6), x, y)
    assert_same_bits(result, one_by_one(BINARY[name], dtype, x, y))


@floats
@pytest.mark.parametrize("scalar", [0.01, -0.3, 2.5])
@pytest.mark.parametrize("name", WITH_SCALAR)
def test_a_scalar_is_first_rounded_to_the_tensors_type(name, scalar, dtype):
    x = draw(COUNT, dtype)
    result = computed(lambda *tensors: getattr(ac, name)(*tensors, scalar, COUNT - 6), x)
    assert_same_bits(result, one_by_one(WITH_SCALAR[name], dtype, x, np.full(COUNT, scalar, dtype)))


def test_masks_repeats_and_strides_pick_the_lanes():
    x = np.arange(256, dtype=np.float32)
    params = ac.UnaryRepeatParams(dstBlkStride=1, srcBlkStride=2, dstRepStride=2, srcRepStride=8)
    result = computed(lambda *tensors: ac.Adds(*tensors, 1, 10, 2, params), x)
    expected = [*range(1, 9), 17, 18, *[0] * 6, *range(65, 73), 81, 82]
    assert result.tolist() == expected + [0] * 230
    bits = computed(lambda dst, _: ac.Duplicate(dst, 7, [0b101, 0], 2, 1, 8), x)
    assert np.flatnonzero(bits).tolist() == [0, 2, 64, 66]


def test_repeats_onto_one_row_sum_the_rows():
    x, params = small((4, 64), "float32"), ac.BinaryRepeatParams(1, 1, 1, 0, 8, 0)
    result = computed(lambda dst, src: ac.Add(dst, src, dst, 64, 4, params), x)
    np.testing.assert_array_equal(result[:64], x.sum(0))


def test_a_repeat_reads_all_of_its_lanes_before_it_writes():
    x, params = np.arange(64, dtype=np.float32), ac.UnaryRepeatParams(2, 0, 0, 0)

    def twice(dst, src):
        ac.DataCopy(dst, src, 64)
        ac.Adds(dst, dst, 100, 16, 2, params)

    with warns("not-on-a2"):
        assert computed(twice, x)[[0, 8, 16]].tolist() == [200, 8, 200]


def rounded(value, below, above, is_below_even, mode):
    """Which of two neighbours a mode picks."""
    if value in (below, above):
        return value
    inner, outer = (below, above) if value > 0 else (above, below)
    even, odd = (below, above) if is_below_even else (above, below)
    lead = Fraction(value) - Fraction(below) - (Fraction(above) - Fraction(value))
    nearest = {"CAST_RINT": even, "CAST_ROUND": outer}
    if mode in nearest:
        return nearest[mode] if lead == 0 else below if lead < 0 else above
    return {"CAST_FLOOR": below, "CAST_CEIL": above, "CAST_TRUNC": inner, "CAST_ODD": odd}[mode]


MODES = ["CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_TRUNC"]


@pytest.mark.parametrize(
    ("dtype", "mode"),
    [
        *((dtype, mode) for dtype in ("float16", "bfloat16") for mode in MODES),
        ("float16", "CAST_ODD"),
    ],
)
def test_narrowing_casts(dtype, mode):
    bits = np.random.default_rng(0).integers(1, 0x7000, 32).astype(np.uint16)
    bits[::2] |= 0x8000
    ends = [b.view(oracle.TYPES[dtype]).astype(np.float64) for b in (bits, bits + 1)]
    below, above = np.sort(ends, axis=0)
    is_below_even = (bits + (below != ends[0])) % 2 == 0
    for part in (0, 0.25, 0.5, 0.75):
        x = (below + part * (above - below)).astype(np.float32)
        cast = computed(
            lambda *t: ac.Cast(*t, ac.RoundMode[mode], 32), x, dtype=oracle.TYPES[dtype]
        )
        cases = zip(x.tolist(), below, above, is_below_even, strict=True)
        assert cast.astype(float).tolist() == [rounded(*case, mode) for case in cases]


@pytest.mark.parametrize("mode", MODES)
def test_casts_to_integers_round_and_saturate(mode):
    x = np.float16([*np.arange(-7.5, 7.5, 0.25), 200, -200, np.inf, np.nan])
    cast = computed(lambda *t: ac.Cast(*t, ac.RoundMode[mode], 64), x, dtype=np.int8)
    floors = [(value, math.floor(value)) for value in x[:60].tolist()]
    expected = [rounded(value, low, low + 1, low % 2 == 0, mode) for value, low in floors]
    assert cast.tolist() == [*expected, 127, -128, 127, 0]


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("bad-dtype", lambda x: ac.Exp(*[x.ReinterpretCast(ac.int32)] * 2, 8)),
        ("bad-dtype", lambda x: ac.Cast(x.ReinterpretCast(ac.int8), x, "CAST_RINT", 8)),
        ("type-mismatch", lambda x: ac.Add(x, x, x.ReinterpretCast(ac.half), 8)),
        ("out-of-bounds", lambda x: ac.Relu(x, x, 65)),
        ("out-of-bounds", lambda x: ac.Duplicate(x, 0, 2**40)),
        ("bad-shape", lambda x: ac.Relu(x, x, 65, 1, ac.UnaryRepeatParams())),
        ("bad-shape", lambda x: ac.Relu(x, x, -1, 1, ac.UnaryRepeatParams())),
        ("bad-shape", lambda x: ac.Relu(x, x, 64, 256, ac.UnaryRepeatParams())),
        ("bad-argument", lambda x: ac.Adds(x, x, "one", 8)),
        ("bad-argument", lambda x: ac.Relu(x, x)),
    ],
)
def test_bad_vector_calls(code, call):
    with raises(code):
        computed(lambda _, x: call(x), np.zeros(64, np.float32))


def test_data_copys_strides_are_gaps():
    x, y = np.arange(64, dtype=np.int32), np.full(64, -1, np.int32)

    def body(x, y):
        ac.DataCopy(tile := local(32, ac.int32), x, ac.DataCopyParams(2, 2, 3, 0))
        copy_in_turn(y, tile, ac.DataCopyParams(2, 1, 1, 2))

    run_vector(body, x, y)
    assert y.tolist() == [*range(8), *[-1] * 16, *range(40, 48), *[-1] * 32]


def test_data_copy_pad_takes_rows_of_any_length():
    x, padded = small((3, 7), "float32"), np.zeros((3, 8), np.float32)
    narrow = np.full((3, 9), 9, np.float32)

    def body(x, padded, narrow):
        pads = ac.DataCopyPadExtParams(True, 1, 2, -1)
        ac.DataCopyPad(tile := local(24), x, ac.DataCopyExtParams(3, 20, 8, 0), pads)
        copy_in_turn(padded, tile, 24)
        ac.DataCopyPad(narrow, tile, ac.DataCopyExtParams(3, 24, 0, 12))

    run_vector(body, x, padded, narrow)
    np.testing.assert_array_equal(padded, np.pad(x[:, :5], ((0, 0), (1, 2)), constant_values=-1))
    np.testing.assert_array_equal(narrow, np.hstack([padded[:, :6], np.full((3, 3), 9)]))


def test_a_copy_to_nz_pads_the_last_block_with_zeros():
    x, nz = small((16, 40)), np.ones(16 * 48, np.float16)

    def body(x, nz):
        ac.DataCopy(tile := local(16 * 48, ac.half), x, ac.Nd2NzParams(1, 16, 40, 0, 40, 16, 1, 0))
        copy_in_turn(nz, tile, 16 * 48)

    with warns("unconfirmed-on-a2"):
        run_vector(body, x, nz)
    np.testing.assert_array_equal(nz, oracle.to_nz(x).ravel())


@pytest.mark.parametrize(("name", "merge"), [("Add", np.sum), ("Max", np.max), ("Min", np.min)])
def test_atomic_copies_from_several_cores(name, merge):
    x = small((4, 16), "float32")
    total = x[3].copy()

    def body(x, total):
        getattr(ac, f"SetAtomic{name}")(ac.float32)
        ac.DataCopy(total, loaded(x[16 * ac.GetBlockIdx()], 16), 16)
        ac.SetAtomicNone()

    run_vector(body, x, total, blocks=3)
    np.testing.assert_array_equal(total, merge(x, axis=0))


def test_a_queue_is_first_in_first_out_and_a_tbuf_keeps_its_values():
    seen = []

    def body():
        queue, buffer = queue_of("VECIN", 32, 2), ac.TBuf()
        ac.TPipe().InitBuffer(buffer, 64)
        for value in (1, 2):
            ac.Duplicate(tile := queue.AllocTensor(ac.int32), value, 8)
            queue.EnQue(tile)
        for offset in (0, 32):
            ac.DataCopy(buffer.GetWithOffset(ac.int32, 8, offset), queue.DeQue(ac.int32), 8)
        seen.extend(buffer.Get(ac.int32).GetValue(i) for i in (7, 8))

    run_vector(body)
    assert seen == [1, 2]
