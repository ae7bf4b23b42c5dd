"""The softmax calls and their tilings, against float64."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import host
from tests.advanced.running import normal, on_chip, spare
from tests.support import local, raises, warns
from tests.vector.ub import tree_sum

TYPES = pytest.mark.parametrize(
    ("dtype", "sum_dtype"), [("float32", "float32"), ("float16", "float16"), ("float16", "float32")]
)
SINGLE = ac.SoftmaxConfig(True, 0, 0, ac.SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC)
ANY = ac.SoftMaxTiling()  # for no shape, so a call makes its own


def blocks(m, dtype, single=False):
    return np.zeros((m, 1 if single else 32 // np.dtype(dtype).itemsize), dtype)


def assert_close(actual, exact, tolerance=None):
    tolerance = tolerance or (1e-3 if actual.dtype == np.float16 else 2e-6)
    np.testing.assert_allclose(actual, np.broadcast_to(exact, actual.shape), tolerance, 1e-7)


def parts_of(x):
    x = x.astype(np.float64)
    powers = np.exp(x - x.max(1, keepdims=True))
    return powers, powers.sum(1, keepdims=True), x.max(1, keepdims=True)


def to_nz(x):
    return x.reshape(len(x), -1, 16).swapaxes(0, 1).reshape(x.shape)


@TYPES
@pytest.mark.parametrize("is_nz", [False, True])
@pytest.mark.parametrize(("m", "k", "valid"), [(1, 16, 1), (16, 48, 37), (5, 1040, 1040)])
def test_softmax_and_its_simple_form(dtype, sum_dtype, is_nz, m, k, valid):
    def body(y, again, sums, maxima, x):
        shape = ac.SoftMaxShapeInfo(m, k, m, valid)
        ac.SoftMax(y, sums, maxima, x, spare(), ANY, shape, isDataFormatNZ=is_nz)
        ac.SimpleSoftMax(again, sums, maxima, x, ANY, shape, isDataFormatNZ=is_nz)

    x, statistic = normal((m, k), dtype), blocks(m, sum_dtype)
    x[:, valid:] = 9  # the padding is larger than any element
    stored = to_nz(x) if is_nz else x
    y, again, sums, maxima, _ = on_chip(body, x, x, statistic, statistic, stored)
    powers, exact_sums, exact_maxima = parts_of(x[:, :valid])
    for result in (y, again):
        result = result.reshape(-1, m, 16).swapaxes(0, 1).reshape(m, k) if is_nz else result
        assert_close(result[:, :valid], powers / exact_sums)
    assert_close(sums, exact_sums)
    assert (maxima == exact_maxima).all()


def exponentials(x, maxima):
    return np.exp((x.astype("f4") - maxima).astype("f8")).astype("f4")


def row_sums(powers):
    """Onto 64 lanes: the first 512 by blocks, if there are so many, and the rest in turn."""
    is_long, padded = powers.shape[1] >= 512, np.pad(powers, [(0, 0), (0, -powers.shape[1] % 64)])
    repeats = np.hsplit(padded, padded.shape[1] // 64)
    if is_long:
        repeats[:8] = [tree_sum(padded[:, :512].reshape(-1, 64, 8))]
    return tree_sum(sum(repeats))[:, None]


def to_half(values):
    """Of values that are not negative, with ties away from zero."""
    return np.nextafter(values.astype("f8"), np.inf).astype("f2")


@pytest.mark.parametrize("valid", [7, 64, 70, 200, 512, 700])
def test_softmax_adds_in_a_chips_order(valid):
    x, statistic = normal((4, valid + -valid % 8), "float32"), blocks(4, "float32")
    y, sums, *_ = on_chip(
        lambda *t: ac.SoftMax(*t, ANY, [*x.shape, 4, valid]), x, statistic, statistic, x
    )
    powers = exponentials(x[:, :valid], x[:, :valid].max(1, keepdims=True))
    assert (sums == row_sums(powers)).all() and (y[:, :valid] == powers / row_sums(powers)).all()


def test_a_flash_update_in_half_rounds_its_sum_once_and_ties_away_from_zero():
    def body(y, sums, maxima, x, decay):
        shape = [64, 16, 64, 16]
        ac.SoftmaxFlashV2(y, sums, maxima, x, decay, sums, maxima, ANY, shape, isUpdate=True)

    x, old_sums, old_maxima = (normal((64, n), "f2", seed) for seed, n in enumerate((16, 1, 1)))
    old_sums = abs(old_sums)
    x[0], old_sums[0], old_maxima[0] = [0, *[-200] * 15], 2048, 0  # 2049 is a tie
    sums = on_chip(body, x, old_sums.repeat(16, 1), old_maxima.repeat(16, 1), x, x)[1]
    maxima = np.maximum(x.max(1, keepdims=True), old_maxima)
    expected = exponentials(old_maxima, maxima) * old_sums + row_sums(exponentials(x, maxima))
    assert sums[0, 0] == 2050 and (sums == to_half(expected)).all()


def test_half_maxima_are_compared_with_the_low_bits():
    def body(y, maxima):
        assert ac.AdjustSoftMaxRes(y, maxima, 0xFFFF3C00, 5, [1, 16, 1, 16])

    assert (on_chip(body, np.zeros(16, "f2"), np.ones(16, "f2"))[0] == 5).all()


def test_softmax_in_place_ignores_junk_in_its_padding():
    def body(x):
        tile = local(32)
        for row in (0, 16):
            ac.DataCopy(tile[row], x[row // 2], 8)
        ac.SoftMax(tile, tile, ANY, [2, 16, 2, valid])
        for row in (0, 16):
            ac.DataCopy(x[row // 2], tile[row], 8)

    x, valid = normal((2, 8), "float32"), 8
    powers, sums, _ = parts_of(x)
    assert_close(on_chip(body, x)[0], powers / sums)
    valid = 9
    with raises("unwritten-read"):
        on_chip(body, x)


def test_log_softmax_is_to_base_ten():
    def body(y, sums, maxima, x):
        ac.LogSoftMax(y, sums, maxima, x, spare(), ac.LogSoftMaxTiling(), [3, 24, 3, 24])

    x, statistic = normal((3, 24), "float32"), blocks(3, "float32")
    powers, sums, _ = parts_of(x)
    assert_close(on_chip(body, x, statistic, statistic, x)[0], np.log10(powers / sums))


@TYPES
@pytest.mark.parametrize("form", ["blocks", "single", "with maxima"])
def test_flash_softmax_joins_two_halves(dtype, sum_dtype, form):
    def body(first, second, sums, maxima, decay, own):
        shape, single = [8, 128, 8, 128], form != "blocks"
        tiling = ac.SoftMaxFlashV2TilingFunc(shape, first.dtype.size, sums.dtype.size, 16384)
        for tile, is_update in ((first, False), (second, True)):
            ac.SoftmaxFlashV2(
                tile, *[own] * (form == "with maxima"), sums, maxima, tile, decay, sums, maxima,
                *[spare()] * is_update, tiling, shape, isUpdate=is_update, isBasicBlock=True,
                config=SINGLE if single else ac.SOFTMAX_DEFAULT_CFG,
            )  # fmt: skip

    x, statistic = normal((8, 256), dtype), blocks(8, sum_dtype, form != "blocks")
    arrays = statistic, statistic, blocks(8, dtype, form != "blocks"), statistic
    first, second, sums, maxima, decay, own = on_chip(body, x[:, :128], x[:, 128:], *arrays)
    (early, _, early_maxima), (powers, exact_sums, exact_maxima) = map(parts_of, (x[:, :128], x))
    assert_close(first, early)
    assert_close(second, powers[:, 128:])
    assert_close(sums, exact_sums, 2e-3 if sum_dtype == "float16" else None)
    assert_close(decay, np.exp(early_maxima - exact_maxima))
    assert (maxima == exact_maxima).all() and 0 < (decay[:, 0] == 1).sum() < 8
    assert (own == parts_of(x[:, 128:])[2] * (form == "with maxima")).all()


@pytest.mark.parametrize("is_nz", [False, True])
def test_rows_that_were_all_masked_are_adjusted(is_nz):
    def body(y, maxima):
        for bits in (0x3F800000, 0xFF7FFFFF):
            found.append(
                ac.AdjustSoftMaxRes(y, maxima, bits, 5, [3, 32, 3, 32], isDataFormatNZ=is_nz)
            )

    found, maxima, expected = [], blocks(3, "float32"), np.zeros((3, 32), np.float16)
    maxima[1] = np.finfo(np.float32).min
    y, _ = on_chip(body, expected, maxima)
    expected[1] = 5
    assert found == [False, True] and (y == (to_nz(expected) if is_nz else expected)).all()


def tiled(shape, room):
    host.SoftMaxTilingFunc(shape, 2, room, tiling := host.SoftMaxTiling())
    return tiling


def flash(x, *tensors, tiling=ANY, shape=(8, 64, 8, 64), **flags):
    statistic = local(64)
    tensors = tensors or (statistic, local(64), x, local(128, ac.half), statistic, statistic)
    ac.SoftmaxFlashV2(x, *tensors, tiling, shape, **flags)


@pytest.mark.parametrize(
    ("call", "code", "fragment"),
    [
        (lambda x: ac.SoftMax(x, x, ANY), "bad-shape", "no shape"),
        (lambda x: ac.SoftMax(x, x, ANY, [8, 40, 8, 40]), "bad-shape", "multiple of 16"),
        (lambda x: ac.SoftMax(x, x, ANY, [8, 64]), "bad-shape", "oriSrcK"),
        (lambda x: ac.SoftMax(x, x, ANY, [9, 64, 9, 64]), "out-of-bounds", "SoftMax"),
        (lambda x: ac.SoftMax(x, x, None, [8, 64, 8, 64]), "bad-argument", "SoftMaxTiling"),
        (
            lambda x: ac.SoftMax(x, local(32), local(64), x, ANY, [8, 64, 8, 64]),
            "out-of-bounds",
            "32",
        ),
        (lambda x: ac.SoftMax(x, x, spare(256), ANY, [8, 64, 8, 64]), "out-of-bounds", "has 256"),
        (
            lambda x: ac.SoftMax(x, x, spare(1024), tiled([8, 64], 9999), [8, 64, 8, 64]),
            "out-of-bounds",
            "has 1024",
        ),
        (lambda x: flash(x, tiling=tiled([8, 64], 100)), "illegal-tiling", "splitM is 0"),
        (lambda x: flash(x, shape=[8, 48, 8, 48], isBasicBlock=True), "bad-shape", "isBasicBlock"),
        (
            lambda x: flash(x, shape=[16, 2**31, 16, 16], isDataFormatNZ=True),
            "bad-shape",
            "UB cannot hold",
        ),
        (lambda x: flash(x, config=[False]), "tiling-mismatch", "does not check"),
        (lambda x: flash(x, config=[False, 8, 32]), "tiling-mismatch", "fixes the shape"),
        (lambda x: flash(x, config=SINGLE, isDataFormatNZ=True), "bad-config", "NZ"),
        (
            lambda x: flash(x, *[local(64)] * 3, x, x, *[local(64)] * 2),
            "bad-config",
            "outReduceMax",
        ),
        (lambda x: flash(x, isUpdate=True), "unwritten-read", "SoftmaxFlashV2"),
    ],
)
def test_misuse(call, code, fragment):
    with raises(code, fragment):
        on_chip(call, normal((8, 64), "float16"))


def test_a_basic_block_that_only_the_documents_forbid_warns():
    with warns("unconfirmed-on-a2"):
        on_chip(lambda x: flash(x, isBasicBlock=True), normal((8, 64), "float16"))


def test_a_buffer_below_the_documented_least_warns():
    x, least = normal((2, 256), "float32"), host.GetSoftMaxMinTmpSize([2, 256], 4)
    on_chip(lambda x: ac.SoftMax(x, x, spare(least), ANY, (2, 256, 2, 256)), x)
    with warns("unconfirmed-on-a2"):
        on_chip(lambda x: ac.SoftMax(x, x, spare(least - 32), ANY, (2, 256, 2, 256)), x)


def test_the_hosts_tilings_fit_their_buffers():
    shape = [4, 25, 128]
    least, most = host.GetSoftMaxMinTmpSize(shape, 2), host.GetSoftMaxMaxTmpSize(shape, 2)
    assert (least, most) == (832, 83200)
    pieces = [
        (t.splitM, t.rangeM, t.tailM) for t in (tiled(shape, r) for r in (least, 20000, most))
    ]
    assert pieces == [(1, 100, 0), (24, 4, 4), (100, 1, 0)]

    tiling, shape = host.SoftMaxTiling(), [48, 1024]
    most = host.GetSoftMaxFlashV2MaxTmpSize(shape, 2, 4, True, True)
    assert (most, host.GetSoftMaxFlashV2MinTmpSize(shape, 2, 4, True, True)) == (55680, 37120)
    host.SoftMaxFlashV2TilingFunc(shape, 2, 4, most, tiling, True, True)
    assert (tiling.get_splitM(), tiling.reduceSize, tiling.GetDataSize()) == (8, 64, 64)
    assert host.IsBasicBlockInSoftMax(tiling) and not host.IsBasicBlockInSoftMax(
        tiled([8, 64], most)
    )
