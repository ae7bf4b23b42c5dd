"""Broadcasts, transposes, gathers and sorts."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.oracle import assert_same_bits
from tests.support import local, raises
from tests.vector.ub import any_bits, in_ub, masked_lanes, numbers, places, result

widths = pytest.mark.parametrize("dtype", [np.dtype("u2"), np.dtype("u4")], ids=str)
every_width = pytest.mark.parametrize("dtype", [np.dtype(f"u{n}") for n in (1, 2, 4)], ids=str)


@widths
def test_brcb(dtype):
    x, per_block = any_bits(16, dtype), 32 // dtype.itemsize
    got = result(lambda *t: ac.Brcb(*t, 2, (2, 1)), np.zeros(16 * per_block, dtype), x)
    assert_same_bits(got, x.reshape(2, 8).T.repeat(per_block))


def test_a_square_turns_over_in_place():
    x = any_bits(256, "u2")
    assert_same_bits(result(lambda x: ac.Transpose(x, x), x), x.reshape(16, 16).T.ravel())


@every_width
@pytest.mark.parametrize(("kind", "shape"), [("NCHW2NHWC", (2, 3, 64)), ("NHWC2NCHW", (2, 64, 3))])
def test_between_nchw_and_nhwc(kind, shape, dtype):
    x, axes = any_bits(384, dtype), (2, 3, 4, 16, ac.TransposeType[f"TRANSPOSE_{kind}"])
    got = result(lambda *t: ac.Transpose(*t, local(8192, ac.uint8), axes), x * 0, x)
    assert_same_bits(got, x.reshape(shape).swapaxes(1, 2).ravel())


@every_width
@pytest.mark.parametrize("form", ["tensors", "addresses", "addresses in UB"])
def test_trans_data_to_5hd(form, dtype):
    per_block = 32 // dtype.itemsize
    x, params = any_bits(48 * per_block, dtype).reshape(16, 3, -1), (False, True, 3, 16, 1)

    def body(dst, x):
        lists = [
            [dst[at * per_block] for at in range(16)],
            [x[3 * at * per_block] for at in range(16)],
        ]
        if form == "tensors":
            return ac.TransDataTo5HD(*lists, params)
        lists = [[tensor.GetPhyAddr() for tensor in each] for each in lists]
        if form == "addresses in UB":
            table = local(32, ac.uint64)
            for at, address in enumerate(lists[0] + lists[1]):
                table.SetValue(at, address)
            ac.PipeBarrier(ac.PIPE_ALL)
            lists = table, table[16]
        return ac.TransDataTo5HD(dtype, *lists, params)

    expected = x.transpose(1, 2, 0)
    if dtype.itemsize == 1:
        expected = np.pad(expected[:, 16:], ((0, 0), (0, 0), (0, 16)))
    assert_same_bits(result(body, x * 0, x), expected.ravel())


def test_a_lone_repeat_starts_one_stride_on():
    def body(dst, x):
        lists = ([each[16 * at] for at in range(16)] for each in (dst, x))
        ac.TransDataTo5HD(*lists, (False, False, 1, 0, 16))

    x = any_bits(512, "u2")
    assert_same_bits(result(body, x[:256], x), x[256:].reshape(16, 16).T.ravel())


@widths
def test_gather(dtype):
    x, picks = any_bits(256, dtype), numbers(256, "u4", 0, 0, 250)

    def body(counted, masked, x, offsets):
        ac.Gather(counted, x, offsets, 2 * dtype.itemsize, 200)
        ac.Gather(masked, x, offsets, 0, [0xF0F, 0], 2, 3)

    counted, masked, *_ = in_ub(body, x * 0, x * 0, x, picks * dtype.itemsize)
    assert_same_bits(counted, np.pad(x[picks[:200] + 2], (0, 56)))
    lanes, expected = masked_lanes(0xF0F, 2), x * 0
    expected[places(dtype, lanes, 1, 3)] = x[picks[places(dtype, lanes, 1, 8)]]
    assert_same_bits(masked, expected)


def test_gatherb():
    x, picks = any_bits(128, "u4").reshape(16, 8), numbers(16, "u4", 0, 0, 16)
    got = result(lambda *t: ac.Gatherb(*t, 2, (2, 1)), x * 0, x, picks * 32)
    assert_same_bits(got, x[picks.reshape(2, 8).T].ravel())


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [(1, np.s_[::2]), (2, np.s_[1::2]), (3, np.s_[::4]), (6, np.s_[3::4]), (7, np.s_[:])],
)
def test_gather_mask_with_a_fixed_pattern(pattern, kept):
    x, seen = any_bits(256, "u2"), []
    got = result(lambda x: seen.append(ac.GatherMask(x, x, pattern, False, 0, (1, 2, 8, 0))), x)
    assert_same_bits(got[: seen[0]], x[kept])


@widths
@pytest.mark.parametrize("bits_stride", [0, 1])
def test_gather_mask_with_a_tensor_of_bits(bits_stride, dtype):
    x, bits, seen = any_bits(1024, dtype), any_bits(96, "u1", 1), []

    def body(*tensors):
        seen.append(ac.GatherMask(*tensors, True, 150, (2, 3, 5, bits_stride)))

    got, flags = result(body, x * 0, x, bits.view(dtype)), np.unpackbits(bits, bitorder="little")
    lanes = [(r, at) for r in range(3) for at in range(150) if flags[256 * r * bits_stride + at]]
    assert seen == [len(lanes)]
    assert_same_bits(got, np.pad(x[places(dtype, lanes, 2, 5)], (0, 1024 - len(lanes))))


@pytest.mark.parametrize("dtype", [np.dtype("f2"), np.dtype("f4")], ids=str)
def test_sorting_and_merging(dtype):
    x, per_pair = np.rint(numbers(256, dtype, 0, -30, 30)), 8 // dtype.itemsize

    def body(merged, runs, x, indices):
        ac.Sort32(runs, x, indices, 8)
        ac.PipeBarrier(ac.PIPE_V)
        queues = ac.MrgSortSrcList(*(runs[32 * at * per_pair] for at in range(4)))
        ac.MrgSort(merged, queues, ac.MrgSort4Info([32] * 4, False, 15, 2))

    merged, runs, *_ = in_ub(
        body, *np.zeros((2, 256 * per_pair), dtype), x, np.arange(256, dtype="u4")
    )
    for pairs, length in ((runs, 32), (merged, 128)):
        order = np.argsort(-x.reshape(-1, length), 1, kind="stable")
        order = (order + np.arange(0, 256, length)[:, None]).ravel()
        assert pairs.view("u4")[1::2].tolist() == order.tolist()
        assert_same_bits(pairs[::per_pair], x[order])


def test_a_merge_can_stop_at_the_end_of_a_queue():
    def body(dst, x):
        ac.MrgSort(dst, ac.MrgSortSrcList(x, x[6]), ac.MrgSort4Info([3, 5, 0, 0], True, 3))
        assert ac.GetMrgSortResult() == (3, 2, 0, 0)

    x = np.float32([9, 7, 5, 8, 6, 4, 3, 2]).repeat(2)
    assert result(body, x * 0, x)[::2].tolist() == [9, 8, 7, 6, 5, 0, 0, 0]


def offsets(value):
    ac.Duplicate(table := local(8, ac.uint32), value, 8)
    ac.PipeBarrier(ac.PIPE_V)
    return table


def merge(dst, x, *info):
    ac.MrgSort(dst, ac.MrgSortSrcList(x, x[8], x[16], x[24]), ac.MrgSort4Info([4] * 4, *info))


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("bad-address", lambda dst, x: ac.Gather(dst, x, offsets(2), 0, 8)),
        ("out-of-bounds", lambda dst, x: ac.Gather(dst, x, offsets(1024), 0, 8)),
        ("out-of-bounds", lambda dst, x: ac.Gather(dst, x, offsets(2**32 - 4), 0, 8)),
        ("unwritten-read", lambda dst, x: ac.Gather(dst, x, local(8, ac.uint32), 0, 8)),
        (
            "unwritten-read",
            lambda dst, x: ac.GatherMask(dst, x, local(8, ac.uint32), False, 0, (1, 1, 8, 0)),
        ),
        ("bad-shape", lambda dst, x: ac.GatherMask(dst, x, 8, False, 0, (1, 1, 8, 0))),
        ("bad-dtype", lambda dst, x: ac.Transpose(dst, x)),
        (
            "out-of-bounds",
            lambda dst, x: ac.Transpose(dst, x, local(64, ac.uint8), (1, 2, 1, 8, 11)),
        ),
        ("bad-shape", lambda dst, x: ac.Transpose(dst, x, local(4096, ac.uint8), (1, 2, 1, 7, 11))),
        ("bad-address", lambda dst, x: ac.TransDataTo5HD("float", [0] * 16, [0] * 15 + [48], ())),
        (
            "out-of-bounds",
            lambda dst, x: ac.TransDataTo5HD("float", [0] * 16, [0] * 15 + [2**20], ()),
        ),
        ("bad-address", lambda dst, x: merge(x, x, False, 15)),
        ("bad-argument", lambda dst, x: merge(dst, x, False, 1)),
        ("bad-argument", lambda dst, x: merge(dst, x, False, 7, 2)),
        ("bad-argument", lambda dst, x: ac.MrgSort(dst, (x, x[8]), None)),
        ("bad-argument", lambda dst, x: ac.MrgSort(dst, (x, x[8]), ([4], False, 3))),
        ("bad-argument", lambda dst, x: ac.SetDeqScale(local(16, ac.uint64), None)),
        ("call-order", lambda dst, x: ac.GetMrgSortResult()),
    ],
)
def test_bad_rearrangements(code, call):
    with raises(code):
        in_ub(call, *np.zeros((2, 256), "f4"))
