"""Broadcasts, and reductions along an axis."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit.ascendc import advanced
from tests.advanced.running import normal, on_chip, spare
from tests.support import local, raises, warns

AR, RA = ac.Pattern.Reduce.AR, ac.Pattern.Reduce.RA


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "float32"])
@pytest.mark.parametrize(
    ("source", "target", "axis"),
    [
        ([7, 1], [7, 19], 1),
        ([1, 32], [5, 32], 0),
        ([1], [37], 0),
        ([3, 5], [3, 5], 1),
        ([1, 1], [3, 5], 1),
    ],
)
def test_broadcast(dtype, source, target, axis):
    def body(y, x):
        ac.Broadcast(y, x, target, source, spare(), dim=len(target), axis=axis)

    x = (np.arange(np.prod(source)) + 3).reshape(source).astype(dtype)
    assert (on_chip(body, np.zeros(target, dtype), x)[0] == x).all()


@pytest.mark.parametrize(
    ("name", "oracle", "dtype"),
    [
        ("ReduceSum", np.sum, "float32"),
        ("ReduceMean", lambda x, axis: x.sum(axis) * np.float32(1 / x.shape[axis]), "float32"),
        ("ReduceMax", np.max, "float16"),
        ("ReduceMin", np.min, "float32"),
    ],
)
@pytest.mark.parametrize("pattern", [AR, RA])
@pytest.mark.parametrize(("m", "n"), [(1, 1), (7, 45), (16, 320)])
def test_a_reduction_skips_the_padding(name, oracle, dtype, pattern, m, n):
    unit = 32 // np.dtype(dtype).itemsize
    x = np.rint(normal((m, n + -n % unit), dtype, spread=50))
    x[:, n:] = np.nan
    expected = oracle(x[:, :n], axis=int(pattern is AR))
    call = getattr(advanced, name)
    y, _ = on_chip(lambda y, x: call(y, x, [m, n], True, pattern=pattern), expected * 0, x)
    assert (y == expected).all()


def test_a_reused_source_is_spoiled():
    def body(y, x):
        advanced.ReduceSum(
            y, x, ac.LocalTensor(ac.uint8), [2, 256], True, pattern=AR, isReuseSource=True
        )

    with raises("unwritten-read", "puts junk in"):
        on_chip(body, np.zeros(8, np.float32), normal((2, 256), "float32"))


def sum_of_pairs(values):
    while len(values) > 1:
        values = [sum(values[i + 1 : i + 2], values[i]) for i in range(0, len(values), 2)]
    return values[0]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("n", [1, 13, 300])
def test_sum_adds_in_pairs(dtype, n):
    def body(sums, means, narrow_means, x):
        ac.Sum(sums, x, spare(), ac.SumParams(3, 304, n))
        ac.Mean(means, x, [3, 304, n], accType=ac.float32)
        ac.Mean(narrow_means, x, [3, 304, n])

    x = normal((3, 304), dtype)
    sums, means, narrow_means, _ = on_chip(body, *[x[:, 0]] * 3, x)
    assert sums.tolist() == [sum_of_pairs(row[:n]) for row in x]
    wide = np.float32([sum_of_pairs(row[:n]) for row in x.astype(np.float32)])
    assert (means == (wide * np.float32(1 / n)).astype(dtype)).all()
    assert (narrow_means == sums * x.dtype.type(1 / n)).all()


@pytest.mark.parametrize("n", [2, 37, 64, 65, 128, 150])
def test_a_sum_along_an_axis_first_folds_to_a_power_of_two(n):
    def body(of_rows, of_columns, x):
        advanced.ReduceSum(of_rows, x, [n, n], True, pattern=AR)
        advanced.ReduceSum(of_columns, x, spare(1), [n, n], True, pattern=RA, isReuseSource=True)
        ac.Duplicate(x, 0, x.GetSize())

    def folded(lines):
        kept = max(2**power for power in range(9) if 2**power < len(lines))
        return [sum(lines[at + kept : at + kept + 1], lines[at]) for at in range(kept)]

    x = normal((n, n + -n % 8), "float32")
    of_rows, of_columns, _ = on_chip(body, x[0, :n], x[0, :n], x)
    columns, rows = [*x.T[:n]], [*x[:, :n]]
    assert (of_rows == sum_of_pairs(folded(columns) if n > 64 else columns)).all()
    while rows[1:]:
        rows = folded(rows)
    assert (of_columns == rows[0]).all()


@pytest.mark.parametrize(
    ("call", "code", "fragment"),
    [
        (lambda y, x: ac.BroadCast(y, x, [4, 8], [4, 1], dim=2, axis=0), "bad-shape", "Axis 0"),
        (lambda y, x: ac.Broadcast(y, x, [4, 5], [1, 5], dim=2, axis=0), "bad-shape", "pad"),
        (lambda y, x: ac.Broadcast(y, x, [4, 8], [4], dim=2, axis=1), "bad-shape", "2 extents"),
        (lambda y, x: ac.Broadcast(y, x, [9, 8], [9, 1], dim=2, axis=1), "out-of-bounds", "64"),
        (
            lambda y, x: advanced.ReduceMax(y, x, [2, 5], False, pattern=AR),
            "bad-shape",
            "srcInnerPad",
        ),
        (
            lambda y, x: advanced.ReduceSum(y, x, spare(32), [8, 8], True, pattern=RA),
            "out-of-bounds",
            "needs 128",
        ),
        (
            lambda y, x: advanced.ReduceSum(*[local(16, ac.half)] * 2, [1, 8], True, pattern=AR),
            "bad-dtype",
            "float16",
        ),
        (lambda y, x: ac.Sum(y, x, [2, 12, 12]), "bad-shape", "multiple of 8"),
        (lambda y, x: ac.Mean(y, x, [2, 8, 8], accType=ac.half), "bad-dtype", "Use float32"),
    ],
)
def test_misuse(call, code, fragment):
    with raises(code, fragment):
        on_chip(call, *[np.zeros(64, np.float32)] * 2)


def test_a_broadcast_of_an_unlisted_type_warns():
    with warns("unconfirmed-on-a2"):
        y, _ = on_chip(
            lambda y, x: ac.Broadcast(y, x, [8], [1], dim=1, axis=0),
            np.zeros(8, np.int32),
            np.int32([5]),
        )
    assert (y == 5).all()
