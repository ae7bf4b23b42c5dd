"""Reductions, bit for bit against trees of NumPy sums."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.oracle import assert_same_bits
from tests.support import local, raises
from tests.vector.ub import in_ub, masked_lanes, numbers, places, result, tree_sum, words

floats = pytest.mark.parametrize("dtype", [np.dtype("f2"), np.dtype("f4")], ids=str)
FOLDS = {
    "SUM": (tree_sum, 0),
    "MAX": (lambda x: x.max(-1), -np.inf),
    "MIN": (lambda x: x.min(-1), np.inf),
}


def repeats_of(x, bits, repeats, block_stride, repeat_stride, neutral):
    rows, lanes = (
        np.full((repeats, 256 // x.itemsize), neutral, x.dtype),
        masked_lanes(bits, repeats),
    )
    rows[tuple(zip(*lanes, strict=True))] = x[places(x.dtype, lanes, block_stride, repeat_stride)]
    return rows


@floats
@pytest.mark.parametrize(
    ("name", "groups", "kind"),
    [
        *(("ReduceRepeat", 1, kind) for kind in FOLDS),
        *(("ReduceDataBlock", 8, kind) for kind in FOLDS),
        ("ReducePairElem", 0, "SUM"),
    ],
)
def test_each_group_with_a_lane_gets_a_result(name, groups, kind, dtype):
    x, (fold, neutral) = numbers(1024, dtype), FOLDS[kind]
    bits, groups = (
        0xF3A5_0000_77FF_FF01 << 64 * (dtype == "f2") | 6,
        groups or 128 // dtype.itemsize,
    )
    order = ["ORDER_ONLY_VALUE"] * (groups == 1)

    def body(dst, x):
        getattr(ac, name)(dst, x, words(bits), 3, 2, 2, 17, *order, reduceType=kind)

    rows = repeats_of(x, bits, 3, 2, 17, neutral).reshape(3, groups, -1)
    has_lane = repeats_of(x * 0 + 1, bits, 3, 2, 17, 0).reshape(3, groups, -1).any(-1)
    expected = np.full(512, 9, dtype)
    expected[: 6 * groups].reshape(3, 2, groups)[:, 0] = np.where(has_lane, fold(rows), 9)
    assert_same_bits(result(body, np.full(512, 9, dtype), x), expected)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (lambda *t: ac.WholeReduceSum(*t, 50, 2, 3, 1, 9), ac.ReduceRepeat, "SUM"),
        (lambda *t: ac.WholeReduceMax(*t, 50, 2, 3, 1, 9), ac.ReduceRepeat, "MAX"),
        (lambda *t: ac.WholeReduceMin(*t, 50, 2, 3, 1, 9), ac.ReduceRepeat, "MIN"),
        (lambda *t: ac.RepeatReduceSum(*t, 2, 50, 0, 1, 3, 9), ac.ReduceRepeat, "SUM"),
        (lambda *t: ac.BlockReduceSum(*t, 2, 50, 3, 1, 9), ac.ReduceDataBlock, "SUM"),
        (lambda *t: ac.BlockReduceMax(*t, 2, 50, 3, 1, 9), ac.ReduceDataBlock, "MAX"),
        (lambda *t: ac.BlockReduceMin(*t, 2, 50, 3, 1, 9), ac.ReduceDataBlock, "MIN"),
        (lambda *t: ac.PairReduceSum(*t, 2, 50, 3, 1, 9), ac.ReducePairElem, "SUM"),
    ],
)
def test_the_older_names(old, new, kind):
    arrays = np.zeros(128, "f4"), numbers(256)
    expected = result(lambda *t: new(*t, 50, 2, 3, 1, 9, reduceType=kind), *arrays)
    assert_same_bits(result(old, *arrays), expected)


@floats
@pytest.mark.parametrize("order", ac.ReduceOrder)
def test_an_extreme_comes_with_its_first_index(order, dtype):
    lanes, seen = 256 // dtype.itemsize, []
    x = np.rint(numbers(4 * lanes, dtype)).reshape(4, lanes)
    x[2, [7, 9]] = x[3, 1] = 5

    def body(dst, x):
        ac.WholeReduceMax(dst, x, lanes, 4, 1, 1, 8, order)
        seen.append(ac.GetReduceRepeatMaxMinSpr(dtype))

    values, indices = x.max(1).view(f"u{dtype.itemsize}"), x.argmax(1)
    columns = [(values, indices), (indices, values), (values,), (indices,)][order]
    width = 4 if order is ac.ReduceOrder.ORDER_ONLY_INDEX else dtype.itemsize
    got = result(body, np.zeros(16, dtype), x).view(f"u{width}")
    assert got[: 4 * len(columns)].tolist() == np.column_stack(columns).ravel().tolist()
    assert seen == [(5, 2 * lanes + 7)]


def test_count_mode_ends_in_a_short_repeat():
    def body(dst, x):
        ac.SetMaskCount()
        ac.SetVectorMask(ac.float32, 0, 140)
        ac.BlockReduceSum(dst, x, 1, ac.MASK_PLACEHOLDER, 1, 1, 8, isSetMask=False)

    assert result(body, np.zeros(24, "f4"), np.ones(144, "f4")).tolist() == [8] * 17 + [4] + [0] * 6


@floats
def test_a_counted_sum_adds_its_repeats_in_order(dtype):
    x, seen = numbers(2048, dtype), []

    def body(dst, x):
        ac.ReduceSum(dst[1], x, ac.LocalTensor(dtype), 2000)
        seen.append(ac.GetAccVal(dtype))

    total = result(body, np.zeros(16, dtype), x)[1]
    x[2000:] = 0
    assert total == seen[0] == np.add.accumulate(tree_sum(x.reshape(-1, 256 // x.itemsize)))[-1]


@floats
def test_a_masked_sum_is_one_tree(dtype):
    x = numbers(8192, dtype)
    total = result(lambda *t: ac.ReduceSum(*t, local(304, t[0].dtype), 20, 300, 1), x[:16], x)[0]
    assert total == tree_sum(np.pad(tree_sum(repeats_of(x, 2**20 - 1, 300, 1, 1, 0)), (0, 212)))


@floats
@pytest.mark.parametrize(("call", "find"), [(ac.ReduceMax, np.argmax), (ac.ReduceMin, np.argmin)])
@pytest.mark.parametrize("has_nan", [False, True])
def test_the_extreme_of_a_tensor(call, find, has_nan, dtype):
    x = numbers(2048, dtype)
    x[[700, 1500]] = np.nan if has_nan else 0
    got = result(lambda *t: call(*t, local(128, t[0].dtype), 2000, True), x[:16], x)
    np.testing.assert_equal(got[0], x[find(x[:2000])])
    assert got.view(f"u{x.itemsize}")[1] == find(x[:2000])
    lanes = places(dtype, masked_lanes(2**30 - 1, 5), 1, 20)
    got = result(lambda *t: call(*t, local(128, t[0].dtype), 30, 5, 20, True), x[:16], x)
    assert got.view(f"u{x.itemsize}")[1] == lanes[find(x[lanes])]


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("bad-address", lambda x: ac.WholeReduceMax(x[1], x, 64, 1, 1, 1, 8)),
        ("bad-address", lambda x: ac.BlockReduceSum(x[4], x, 1, 64, 1, 1, 8)),
        ("bad-address", lambda x: ac.WholeReduceSum(x, x[1], 64, 1, 1, 1, 8)),
        ("bad-shape", lambda x: ac.WholeReduceSum(x, x, 64, 256, 1, 1, 0)),
        ("bad-dtype", lambda x: ac.ReduceSum(*[x.ReinterpretCast(ac.int32)] * 3, 8)),
        ("bad-argument", lambda x: ac.ReducePairElem(x, x, 64, 1, 1, 1, 8, reduceType="MAX")),
        ("out-of-bounds", lambda x: ac.ReduceMax(x, x, local(8), 1024)),
        ("unwritten-read", lambda x: ac.ReduceMax(local(8), x, x, 1024)),
        (
            "unwritten-read",
            lambda x: (
                ac.Abs(y := local(16), x, 8),
                ac.ReduceSum(y, y, y, 9),
                ac.GetAccVal("float"),
            ),
        ),
        ("call-order", lambda x: ac.GetReduceRepeatSumSpr(ac.float32)),
        ("type-mismatch", lambda x: (ac.ReduceSum(x, x, x, 8), ac.GetAccVal(ac.half))),
    ],
)
def test_bad_reductions(code, call):
    with raises(code):
        in_ub(call, np.zeros(1024, "f4"))
