"""The mask register, count mode, strides, and the junk that they leave alone."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.oracle import assert_same_bits
from tests.support import copy_in_turn, loaded, local, raises, run_vector, warns
from tests.vector.ub import (
    DOUBT,
    counted_lanes,
    in_ub,
    masked_lanes,
    numbers,
    places,
    result,
    words,
)

COUNTER, DENSE = ac.MaskMode.COUNTER, (1, 1, 8, 8)


def words_in(tensor):
    return tensor.ReinterpretCast(ac.uint32)


def blocks(tensor):
    return [tensor[8 * block] for block in range(16)]


@pytest.mark.parametrize("seed", range(40))
def test_any_mask_and_strides(seed):
    random, dtype = np.random.default_rng(seed), np.dtype(("float16", "float32")[seed % 2])
    per_repeat, (x, y) = 256 // dtype.itemsize, (numbers(4096, dtype, each) for each in (1, 2))
    block = int(random.integers(1, 4))
    strides = [block, *random.integers(0, 4, 2), 8 * block + seed % 3, *random.integers(0, 20, 2)]
    bits = int.from_bytes(random.bytes(per_repeat // 8), "little") if seed % 8 < 6 else 2**40 - 8
    count, is_counted = int(random.integers(1, 5 * per_repeat)), seed % 4 < 2

    def body(dst, x, y):
        if is_counted:
            ac.SetMaskCount()
        ac.Sub(dst, x, y, [count, 0] if is_counted else words(bits), 3, strides)

    lanes = counted_lanes(count, per_repeat) if is_counted else masked_lanes(bits, 3)
    to, first, second = (places(dtype, lanes, strides[at], strides[3 + at]) for at in range(3))
    expected = np.full(4096, 9, dtype)
    expected[to] = x[first] - y[second]
    np.testing.assert_array_equal(result(body, np.full(4096, 9, dtype), x, y), expected)


def touched(before):
    """The lanes that two repeats write under the mask that `before` leaves."""

    def body(dst, spare):
        before(spare)
        ac.Duplicate(dst, 1, ac.MASK_PLACEHOLDER, 2, 1, 8, isSetMask=False)

    return np.flatnonzero(result(body, *np.zeros((2, 256), "f4"))).tolist()


def few(call):
    return lambda spare: (ac.SetVectorMask(ac.float32, 2), call(spare))


@pytest.mark.parametrize(
    ("before", "lanes"),
    [
        (lambda _: None, range(128)),
        (few(lambda _: None), [0, 1, 64, 65]),
        (few(lambda _: ac.ResetMask()), range(128)),
        (few(lambda x: ac.Abs(x, x, 8)), range(128)),
        (few(lambda x: ac.Brcb(x, x[128], 1, (1, 8))), range(128)),
        (few(lambda x: ac.Compares(x.ReinterpretCast(ac.uint8), x, 0, "LT", 64)), [0, 1, 64, 65]),
        (lambda x: ac.Abs(x, x, [0b100, 0], 1, DENSE), [2, 66]),
        (lambda _: ac.SetVectorMask(ac.int8, 2**64 - 1, 1), [0, 64]),
        (lambda _: ac.SetVectorMask(ac.float32, 0), []),
        (lambda x: ac.GatherMask(x, x, 1, False, 0, (1, 1, 8, 0)), []),
        (
            lambda _: (ac.SetMaskCount(), ac.SetVectorMask(ac.float32, 150, mode=COUNTER)),
            range(150),
        ),
        (lambda x: (ac.SetMaskCount(), ac.Abs(x, x, 8)), range(128)),
        (
            lambda _: (ac.SetMaskCount(), ac.SetVectorMask(ac.half, 0, 5), ac.SetMaskNorm()),
            [0, 2, 64, 66],
        ),
    ],
)
def test_what_each_call_leaves_in_the_mask(before, lanes):
    assert touched(before) == [*lanes]


def test_a_mask_that_a_call_leaves_open_warns():
    with warns(DOUBT):
        touched(lambda x: ac.ReduceMax(x, x, local(8), 100))


def test_a_counted_call_may_take_its_count_from_the_register():
    def body(x):
        ac.SetMaskCount()
        ac.SetVectorMask(ac.float32, 70, mode=COUNTER)
        ac.Adds(x, x, 1, 1, isSetMask=False)
        ac.Adds(x, x, 1, 1, isSetMask=False)

    assert result(body, np.zeros(128, "f4")).tolist() == [2] * 70 + [0] * 58


def test_count_mode_that_was_left_on_is_named():
    def body(x):
        ac.SetMaskCount()
        ac.Abs(x, x, 64, 1, DENSE)

    with raises("bad-shape", "count mode", "SetMaskNorm"):
        in_ub(body, np.zeros(64, "f4"))


def test_copy_takes_the_count_for_each_repeat():
    def body(dst, x):
        ac.SetMaskCount()
        ac.Copy(dst, x, [72, 0], 3, ac.CopyRepeatParams(1, 1, 9, 16))

    x = np.arange(384, dtype="i4")
    np.testing.assert_array_equal(result(body, x[:216] * 0, x), x.reshape(3, -1)[:, :72].ravel())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ac.Adds(x[8], x, 1, 64, 1, DENSE),
        lambda x: ac.Adds(x[64], x, 1, 64, 2, DENSE),
        lambda x: ac.Adds(x[64], x, 1, 128),
        lambda x: ac.Add(x, x, x[64], 64, 2, (1, 1, 1, 0, 0, 8)),
        lambda x: ac.Add(x, x, x, 8, 1, (1, 256, 1, 8, 8, 8)),
    ],
)
def test_the_older_calls_only_warn_of_what_a_chip_forbids(call):
    with warns("not-on-a2"):
        in_ub(call, np.zeros(256, "f4"))


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("not-on-a2", lambda x: ac.Sqrt(x[64], x, 128)),
        ("not-on-a2", lambda x: ac.AddRelu(x, x, x, 8, 1, (1, 256, 1, 8, 8, 8))),
        ("not-on-a2", lambda x: ac.Brcb(x, x, 1, (1, 8))),
        ("not-on-a2", lambda x: ac.Brcb(x, x[128], 1, (0, 8))),
        ("not-on-a2", lambda x: ac.Transpose(x, x, local(4096, ac.uint8), (1, 2, 1, 8, 11))),
        ("not-on-a2", lambda x: ac.Transpose(x[8], x, local(4096, ac.uint8), (1, 2, 1, 8, 11))),
        ("not-on-a2", lambda x: ac.Brcb(x, x[8], 2, (1, 8))),
        ("not-on-a2", lambda x: ac.Select(x[64], words_in(x[192]), x, 0, 1, 128)),
        ("not-on-a2", lambda x: ac.Select(x, words_in(x[192]), x, x[8], 2, 64, 1, ())),
        ("not-on-a2", lambda x: ac.TransDataTo5HD(blocks(x), blocks(x), (0, 0, 2, 16, 1))),
        ("out-of-bounds", lambda x: ac.Sqrt(x[64], x, 256)),
        ("bad-shape", lambda x: ac.Abs(x, x, 65, 1, DENSE)),
        ("bad-shape", lambda x: (ac.SetMaskCount(), ac.Copy(x, x[128], 21, 2, DENSE))),
        ("bad-shape", lambda x: (ac.SetMaskCount(), ac.Copy(x, x[128], [2**17, 0], 2, [0] * 4))),
    ],
)
def test_what_a_chip_forbids_is_an_error(code, call):
    with raises(code):
        in_ub(call, np.zeros(256, "f4"))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ac.Cast(x, x.ReinterpretCast(ac.half), "CAST_NONE", 128),
        lambda x: ac.Duplicate(x, 1, 64, 1, 0, 8),
        lambda x: ac.Gather(x, x, words_in(x[128]), 0, 8),
        lambda x: ac.Gather(x[8], x, words_in(x[128]), 32, 8),
        lambda x: ac.GatherMask(x[64], x, 7, False, 0, (1, 2, 8, 0)),
        lambda x: (ac.ReduceMax(x[192], x, x[64], 128), ac.Duplicate(x, 0, 256)),
        lambda x: ac.Gelu(x[64], x, 128),
        lambda x: ac.AscendCUtils.SetOverflow(0),
        lambda x: (ac.SetMaskCount(), ac.CreateVecIndex(x, 0, 64)),
        lambda x: ac.Select(x, local(184 * 1024, ac.uint8), x, x, 2, 0),
    ],
)
def test_what_a_chip_leaves_undefined_warns(call):
    with warns(DOUBT):
        in_ub(call, np.zeros(256, "f4"))


def test_rearranging_over_what_is_already_read():
    def body(spread, picked, turned, chosen, zeros):
        ac.Brcb(spread, spread[112], 2, (1, 8))
        ac.Gather(picked, picked, words_in(zeros), 64, 16)
        ac.TransDataTo5HD(blocks(turned), blocks(turned), (0, 0, 2, 16, 16))
        ac.Select(chosen, words_in(zeros), chosen, chosen[8], 2, 128)

    x = numbers(256)
    spread, picked, turned, chosen, _ = in_ub(body, x, x, x, x, np.zeros(16, "f4"))
    assert_same_bits(spread[:128], x[112:128].repeat(8))
    assert_same_bits(picked[:16], x[16:17].repeat(16))
    assert_same_bits(turned, x.reshape(2, 16, 8).transpose(0, 2, 1).ravel())
    assert_same_bits(chosen[:128], x[8:136])


def test_the_overlaps_that_a_chip_allows():
    def body(x):
        ac.Add(x, x[64], x, 64, 3, (1, 1, 1, 0, 8, 0))
        ac.Add(x, x, x[32], 32, 1, (1, 1, 1, 8, 8, 8))
        ac.Cast(x.ReinterpretCast(ac.half), x, "CAST_NONE", 32)
        ac.Abs(x[64], x[72], 128)

    x = np.arange(256, dtype="f4")
    np.testing.assert_array_equal(result(body, x).view("f2")[:32], x.reshape(8, 32).sum(0))


@pytest.mark.parametrize(
    "call",
    [
        lambda dst, x, count: ac.Abs(dst, x, count, 1, DENSE),
        lambda dst, x, count: ac.MulAddDst(dst, x, x, count),
        lambda dst, x, count: ac.WholeReduceSum(dst, x, count, 1, 1, 1, 8),
        lambda dst, x, count: ac.BlockReduceMax(dst, x, 1, count, 1, 1, 8),
        lambda dst, x, count: ac.ReduceMin(dst, x, local(8), count),
        lambda dst, x, count: ac.Cast(dst.ReinterpretCast(ac.half), x, "CAST_NONE", count),
    ],
)
def test_junk_counts_only_in_the_lanes_that_a_call_takes(call):
    def body(count):
        def run(dst):
            ac.Duplicate(x := local(64), 1, 10)
            call(dst, x, count)

        return result(run, np.zeros(64, "f4"))

    assert body(10).any()
    with raises("unwritten-read"):
        body(11)


def test_a_sum_onto_junk_is_junk():
    def body(x):
        ac.Axpy(total := local(64), loaded(x, 64), 2, 64)
        copy_in_turn(x, total, 64)

    with raises("unwritten-read", "Axpy"):
        run_vector(body, np.zeros(64, "f4"))
