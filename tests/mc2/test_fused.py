"""The three fused operators, and the check of their ranks."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.schedule.ranks import cut_rows
from tests.mc2.harness import A3, in_sheet_order
from tests.oracle import assert_same_bits, draw, exact, product, small
from tests.support import ignoring, raises, warns

GATHER, SCATTER, REDUCE = aj.all_gather_matmul, aj.matmul_reduce_scatter, aj.matmul_all_reduce


def operands(ranks, m, n, k, dtype="float16", make=small):
    shapes = (m, k), (k, n), n
    return [[make(s, dtype, 3 * r + i) for r in range(ranks)] for i, s in enumerate(shapes)]


def results(op, *arguments, **keywords):
    with ignoring("unsupported-bias"):
        ys = op(*arguments, **keywords)
    return ys[0] if op is GATHER else ys


def expected(op, x1s, x2s, biases, multiply):
    if op is GATHER:
        return [multiply(np.concatenate(x1s), *own) for own in zip(x2s, biases, strict=True)]
    total = in_sheet_order(list(map(multiply, x1s, x2s, biases)))
    return np.split(total, len(x1s)) if op is SCATTER else [total] * len(x1s)


@pytest.mark.parametrize("op", [GATHER, SCATTER, REDUCE])
@pytest.mark.parametrize(("ranks", "dtype"), [(2, "float16"), (4, "bfloat16"), (8, "float16")])
def test_every_bit(op, ranks, dtype):
    """Each rank rounds its product plus bias, and the ranks then add in that type."""
    inputs = operands(ranks, 8, 9, 256, dtype, draw)
    wanted = expected(op, *inputs, lambda a, b, bias: product(a, b, bias, dtype))
    for y, right in zip(results(op, *inputs), wanted, strict=True):
        assert_same_bits(y, right)


@pytest.mark.parametrize("op", [GATHER, SCATTER, REDUCE])
@pytest.mark.parametrize(
    ("ranks", "m", "n", "cores"), [(2, 1800, 33, None), (2, 1800, 33, 5), (4, 36, 300, 24)]
)
def test_tiles_tails_and_cores(op, ranks, m, n, cores):
    x1s, x2s, biases = operands(ranks, m, n, 257)
    wanted = expected(op, x1s, x2s, biases, exact)
    np.testing.assert_array_equal(results(op, x1s, x2s, biases, cores=cores), wanted)
    stored = [x2.T.copy() for x2 in x2s]
    np.testing.assert_array_equal(results(op, x1s, stored, biases, trans_b=True, cores=2), wanted)
    views = [np.asfortranarray(x1) for x1 in x1s], [x2.T for x2 in stored]
    np.testing.assert_array_equal(results(op, *views, biases), wanted)


def test_large_ranks_take_a_round_of_cube_work_each():
    x1s, x2s, _ = operands(2, 1024, 1024, 1024)
    wanted = sum(x1.astype("f4") @ x2.astype("f4") for x1, x2 in zip(x1s, x2s, strict=True))
    np.testing.assert_array_equal(np.concatenate(SCATTER(x1s, x2s)), wanted)


def test_what_is_gathered():
    x1s, x2s, _ = operands(2, 400, 8, 256)
    ys, gathered = GATHER(x1s, x2s)
    np.testing.assert_array_equal(gathered, [np.concatenate(x1s)] * 2)
    assert not np.shares_memory(*gathered)
    same, nothing = GATHER(x1s, x2s, gather_output=False)
    np.testing.assert_array_equal(same, ys)
    assert [array.shape for array in nothing] == [(0,)] * 2


@pytest.mark.parametrize(("m", "n"), [(0, 4), (4, 0), (0, 0)])
def test_empty_products(m, n):
    x1s, x2s, _ = operands(2, m, n, 256)
    ys, gathered = GATHER(x1s, x2s)
    assert (ys[1].shape, SCATTER(x1s, x2s)[1].shape) == ((2 * m, n), (m // 2, n))
    np.testing.assert_array_equal(gathered[1], np.concatenate(x1s))
    with raises("bad-shape", "empty"):
        REDUCE(x1s, x2s)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_all_reduce_takes_a_batch_an_addend_and_one_rank(dtype):
    x1s, x2s, _ = operands(2, 6, 5, 3, dtype, draw)
    x3 = draw((2, 3, 5), dtype, 9)
    parts = [
        product(x1, x2, None, dtype).reshape(x3.shape) for x1, x2 in zip(x1s, x2s, strict=True)
    ]
    ys = REDUCE([x1.reshape(2, 3, 3) for x1 in x1s], x2s, x3s=[None, x3])
    assert_same_bits(ys[0], parts[0] + (parts[1] + x3))
    assert_same_bits(x3, draw((2, 3, 5), dtype, 9))
    assert_same_bits(REDUCE(x1s[:1], x2s[:1])[0], parts[0].reshape(6, 5))


def test_an_a3_takes_more_ranks():
    x1s, x2s, _ = operands(16, 16, 4, 256)
    total = sum(map(exact, x1s, x2s))
    np.testing.assert_array_equal(np.concatenate(SCATTER(x1s, x2s, soc=A3)), total)


@pytest.mark.parametrize(
    ("op", "extents", "keywords", "code", "text"),
    [
        (SCATTER, (16, 16, 4, 256), {}, "bad-rank-count", "2, 4 or 8. An Atlas A3"),
        (GATHER, (1, 4, 4, 256), {}, "bad-rank-count", "2, 4 or 8"),
        (GATHER, (3, 4, 4, 256), {"soc": A3}, "bad-rank-count", "2, 4, 8, 16 or 32"),
        (REDUCE, (16, 4, 4, 4), {"soc": A3}, "bad-rank-count", "1, 2, 4 or 8"),
        (SCATTER, (4, 6, 4, 256), {}, "bad-shape", "Pad M to 8"),
        (SCATTER, (2, 2, 1, 255), {}, "bad-shape", "256 to 65,534"),
        (GATHER, (2, 1, 1, 65535), {}, "bad-shape", "256 to 65,534"),
        (REDUCE, (2, 1, 1, 0), {}, "bad-shape", "K = 0"),
        (REDUCE, (2, 2, 2, 2, "float32"), {}, "bad-dtype", "float16 or bfloat16"),
        (REDUCE, (2, 2, 2, 2), {"reduce_op": "max"}, "bad-argument", "sum"),
        (GATHER, (2, 2, 2, 256), {"comm_turn": 2}, "bad-argument", "comm_turn is 2"),
        (REDUCE, (2, 2, 2, 2), {"cores": 25}, "bad-core-count", "1 to 24"),
        (REDUCE, (2, 2, 3, 2), {"trans_b": True}, "bad-shape", "trans_b"),
        (REDUCE, (2, 2, 2, 2), {"biases": small(2)}, "bad-call", "one entry for each rank"),
        (REDUCE, (2, 2, 2, 2), {"biases": [small(2)]}, "bad-call", "biases has 1"),
        (REDUCE, (2, 2, 2, 2), {"biases": [None, small(3)]}, "bad-shape", "Rank 1's bias"),
        (REDUCE, (2, 2, 2, 2), {"biases": [None, small(2, "float32")]}, "bad-dtype", "Rank 1's"),
    ],
)
def test_limits(op, extents, keywords, code, text):
    with raises(code, text):
        op(*operands(*extents)[:2], **keywords)


def test_the_largest_k():
    x1s, x2s = [np.ones((1, 65534), np.float16)] * 2, [np.full((65534, 1), 0.5, np.float16)] * 2
    assert GATHER(x1s, x2s)[0][1].tolist() == [[np.float16(32767)]] * 2


def test_ranks_must_pose_one_product():
    x1s, x2s, _ = operands(2, 4, 4, 4)
    with raises("bad-shape", "Rank 1's x1 has shape (3, 4)"):
        REDUCE([x1s[0], x1s[1][:3]], x2s)


ZEROS, X2S = [np.zeros((2, 256), np.float16)] * 2, operands(2, 2, 16, 256)[1]
ONES = np.ones(16, np.float16)


def test_bias_rules():
    assert np.all(np.equal(REDUCE(ZEROS, X2S, [ONES] * 2), 2))
    assert not np.any(SCATTER(ZEROS, X2S, [0 * ONES] * 2))
    with warns("unsupported-bias"):
        assert np.all(np.equal(SCATTER(ZEROS, X2S, [ONES, None]), 1))
    with warns("unsupported-bias"):
        assert np.all(np.equal(GATHER(ZEROS, X2S, [ONES] * 2)[0], 1))


def test_a_bias_on_the_wrong_side_of_the_reduction_is_named():
    def multiples(ys):
        check = aj.check_ranks(SCATTER, ys, ZEROS, X2S, ONES)
        assert bool(check) == ("times the bias" not in str(check))
        return [rank.bias_multiple for rank in check.ranks]

    first, second = SCATTER(ZEROS, X2S)
    assert multiples([first + ONES, second]) == [0, -1]  # after the scatter, on rank 0 alone
    assert multiples(results(SCATTER, ZEROS, X2S, [ONES] * 2)) == [1, 1]  # before it, on all
    assert multiples([first + ONES, second + ONES]) == [0, 0]


@pytest.mark.parametrize("op", [GATHER, SCATTER, REDUCE])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_the_check_passes_rounding_and_finds_faults(op, dtype):
    inputs = operands(8, 32, 40, 256, dtype, draw)
    ys = results(op, *inputs)
    assert aj.check_ranks(op, ys, *inputs)

    ys[3][2, 5] *= -1.5
    ys[3][2, 5] += 8
    ys[6] = (ys[6].astype("f4") + 7 * inputs[2][6].astype("f4")).astype(ys[6].dtype)
    check = aj.check_ranks(op.__name__, ys, *inputs)
    assert [(c.rank, c.bias_multiple) for c in check.ranks if not c] == [(3, 0), (6, 7)]
    assert "Rank 3: 1 of" in str(check) and "at [2, 5]" in str(check)


def test_the_check_allows_for_ranks_that_cancel():
    x1s = [np.full((8, 256), 0.9371 * (-1) ** (r // 2) + r / 999, np.float16) for r in range(8)]
    x2s = [np.full((256, 8), 3.173, np.float16)] * 8
    assert aj.check_ranks(REDUCE, REDUCE(x1s, x2s), x1s, x2s)


def test_the_check_suits_a_float32_result_and_bias():
    x1s, x2s, _ = operands(2, 4, 4, 256, "bfloat16", draw)
    bias = draw(4, "float32")
    y = (sum(map(exact, x1s, x2s)) + bias).astype(np.float32)
    check = aj.check_ranks(REDUCE, [y, y * np.float32(1.001)], x1s, x2s, bias)
    assert [rank.passed for rank in check.ranks] == [True, False]


def test_the_check_covers_what_was_gathered():
    x1s, x2s, _ = operands(2, 4, 4, 256)
    ys, gathered = GATHER(x1s, x2s)
    gathered[1][0, 0] += 1
    check = aj.check_ranks("AllGatherMatmul", ys, x1s, x2s, gathered=gathered)
    assert [rank.wrong_gathered for rank in check.ranks] == [0, 1] and not check


@pytest.mark.parametrize(
    ("rows", "n", "k", "lengths"),
    [
        (512, 640, 5120, [384, 128]),
        (16384, 5120, 640, [4096] * 4),
        (2048, 5120, 640, [512] * 4),
        (300, 16384, 16384, [128, 128, 44]),
        (5, 1, 1, [5]),
        (0, 1, 1, []),
    ],
)
def test_the_cut(rows, n, k, lengths):
    assert cut_rows(rows, n, k).lengths == lengths
