"""The loads into L0A and L0B, against index arithmetic in NumPy."""

import itertools

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.cube.fractals import as_bytes, at, c0_of, contents, draw, nz, on_cube, placed, zn, zz
from tests.support import copy_in_turn, raises, tensor, warns


def loaded(source, dtype, position, load, fractals):
    """The fractals that `load(target, l1)` leaves, as bytes, and which of those are real."""
    raw = np.resize(as_bytes(source, dtype), oracle.up(as_bytes(source, dtype).size, 32))

    def body(gm):
        target = at(position, dtype)
        load(target, placed(gm, raw.size, "A1", dtype))
        return contents(target, 512 * fractals)

    return [each.reshape(fractals, 512) for each in on_cube(body, raw)]


def assert_fractals(found, expected, dtype):
    """`expected` has the fractals that were written, by their places."""
    values, is_real = found
    assert np.flatnonzero(is_real.any(axis=1)).tolist() == sorted(expected)
    for place, fractal in expected.items():
        np.testing.assert_array_equal(values[place], as_bytes(fractal, dtype))


@pytest.mark.parametrize("seed", range(12))
def test_2d_loads_pick_and_place_fractals(seed):
    rng = np.random.default_rng(seed)
    dtype = ["float16", "bfloat16", "int8", "float32", "int4", "float16"][seed % 6]
    start, times, stride, gap = (int(rng.integers(high)) for high in (5, 9, 4, 3))
    source, is_turned = draw((40, 16, c0_of(dtype)), dtype), "16" in dtype and seed < 6
    params = ac.LoadData2DParams(start, times, stride, 0, gap, is_turned)
    found = loaded(
        source, dtype, ["A2", "B2"][seed % 2], lambda *ends: ac.LoadData(*ends, params), 30
    )
    source = source.transpose(0, 2, 1) if is_turned else source
    assert_fractals(found, {i * (gap + 1): source[start + i * stride] for i in range(times)}, dtype)


def test_a_load_from_gm_to_l1_may_step_backwards():
    source = draw((8, 256), "float16")

    def body(gm):
        ac.LoadData(l1 := at("A1", ac.half), gm[4 * 256], (2, 4, 2, 0, 0, False, 1))
        return contents(l1, 2048)[0].view(np.float16).reshape(4, 256)

    np.testing.assert_array_equal(on_cube(body, source), source[6::-2])


@pytest.mark.parametrize("start", [0, 1, 1000])
def test_a_load_brings_a_workspace_s_junk_along(start):
    @ac.kernel(kernel_type="KERNEL_TYPE_AIC_ONLY")
    def launched(workspace):
        gm, target = tensor(workspace, ac.half), at("A2", ac.half)
        ac.Fill(l1 := at("A1", ac.half), (1, 16, 0, 1))
        copy_in_turn(gm[256 * start], l1, 256)
        ac.LoadData(target, gm, ac.LoadData2DParams(start, 2, 1))
        assert contents(target, 1024)[1].tolist() == [True] * 512 + [False] * 512

    launched[1](np.empty(2**24 + 2**20, np.uint8))


@pytest.mark.parametrize("dtype", ["int4", "int8", "float16", "float32"])
@pytest.mark.parametrize(("gap", "inner_gap", "step"), [(3, 0, 1), (0, 2, 2), (3, 0, -1)])
def test_squares_are_transposed(dtype, gap, inner_gap, step):
    c0, side = c0_of(dtype), max(c0_of(dtype), 16)
    squares = draw((8, side, side), dtype)
    source = np.array([zz(square, c0) for square in squares])
    params = ac.LoadData2dTransposeParams(2, 3, abs(step), gap, inner_gap, step < 0)
    with warns("unconfirmed-on-a2") if step < 0 else aj.checks(strict=True):
        found = loaded(source, dtype, "B2", lambda *to: ac.LoadDataWithTranspose(*to, params), 16)
    expected = {
        i * (gap + 1) + part * (inner_gap + 1): fractal
        for i in range(3)
        for part, fractal in enumerate(zz(squares[2 + i * step].T, c0).reshape(-1, 16, c0))
    }
    assert_fractals(found, expected, dtype)


def img2col(image, c0, pads, window, strides, dilations, filler):
    """`image` is H x W x C. Columns go by groups of c0 channels, then by the window's pixels."""
    left, right, top, bottom = pads
    padded = np.pad(image, ((top, bottom), (left, right), (0, 0)), constant_values=filler)
    spans = [(taps - 1) * step + 1 for taps, step in zip(window, dilations, strict=True)]
    starts = (range(0, padded.shape[i] - spans[i] + 1, strides[i]) for i in (0, 1))
    rows = []
    for y, x in itertools.product(*starts):
        pixels = padded[y : y + spans[0] : dilations[0], x : x + spans[1] : dilations[1]]
        rows.append(
            np.concatenate([pixels[..., c : c + c0].ravel() for c in range(0, image.shape[2], c0)])
        )
    return np.array(rows)


def planes_of(image, c0):
    return np.concatenate([image[..., c : c + c0].ravel() for c in range(0, image.shape[2], c0)])


@pytest.mark.parametrize(
    ("dtype", "channels"),
    [("float16", 32), ("float16", 4), ("float16", 24), ("int8", 36), ("float32", 12), ("int4", 72)],
)
@pytest.mark.parametrize("is_pro", [False, True])
def test_a_feature_map_unfolds(dtype, channels, is_pro):
    c0, pads, image = c0_of(dtype), (1, 2, 2, 0), draw((9, 11, channels), dtype)
    matrix = img2col(image, c0, pads, (3, 2), (1, 2), (2, 3), 5)
    block = matrix[3:35, c0 : 4 * c0]
    rows, columns = block.shape

    def load(target, source):
        extents = columns, rows, c0, 3
        if not is_pro:
            params = ac.LoadData3DParamsV2(pads, 9, 11, channels, *extents, 2, 1, 2, 3, 3, 2)
            params.padValue = 5
            return ac.LoadData(target, source, params)
        ac.SetFmatrix(9, 11, pads, ac.FmatrixMode.FMATRIX_LEFT)
        ac.SetLoadDataPaddingValue(5)
        words = np.array(extents, "u2").tobytes(), bytes([2, 1, 2, 3, 3, 2])
        block, window = (int.from_bytes(word, "little") for word in words)
        params = ac.LoadData3DParamsV2Pro(channels, extConfig=block, filterConfig=window)
        return ac.LoadData(target, source, params)

    expected = zz(block, c0, filler=5).reshape(-1, 16, c0)
    found = loaded(planes_of(image, c0), dtype, "A2", load, 8)
    assert_fractals(found, dict(enumerate(expected)), dtype)


def plain(rows, columns, height, width, top=0, left=0, **others):
    return ac.LoadData3DParamsV2((0,) * 4, 1, rows, columns, width, height, left, top, **others)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("position", ["A2", "B2"])
def test_a_3d_load_transposes_a_block_of_a_matrix(dtype, position):
    c0, matrix = c0_of(dtype), draw((64, 80), dtype)
    params = plain(64, 80, 32, 48, 16, 16, enTranspose=position == "A2")
    found = loaded(nz(matrix, c0), dtype, position, lambda *ends: ac.LoadData(*ends, params), 14)
    block = matrix[16:48, 16:64]
    expected = zz(block.T, c0) if position == "A2" else zn(block, c0)
    assert_fractals(found, dict(enumerate(expected.reshape(-1, 16, c0))), dtype)


@pytest.mark.parametrize("mode", [0, 1])
def test_repeats_join_into_one_matrix(mode):
    matrix = draw((96, 96), "float16")

    def load(target, source):
        ac.SetLoadDataRepeat(ac.LoadDataRepeatParam(2, 3, mode))
        ac.LoadData(target, source, plain(96, 96, 16, 16))

    picked = np.arange(96).reshape(3, 32)[:, :16].ravel()
    block = matrix[:16, picked] if mode else matrix[picked, :16]
    expected = dict(enumerate(zz(block, 16).reshape(-1, 16, 16)))
    assert_fractals(loaded(nz(matrix, 16), "float16", "A2", load, 4), expected, "float16")


def test_a_boundary_wraps_the_source_around():
    source = draw((4, 16, 16), "float16")

    def load(target, l1):
        ac.SetLoadDataBoundary(1536)
        ac.LoadData(target, l1[512], plain(16, 48, 16, 48))

    expected = dict(enumerate(source[[2, 0, 1]]))
    assert_fractals(loaded(source, "float16", "A2", load, 4), expected, "float16")


def test_a_load_may_leave_the_registers_as_they_are():
    image = draw((1, 14, 16), "float16")

    def load(target, l1):
        ac.SetFmatrix(1, 14, [2, 0, 0, 0], "FMATRIX_LEFT")
        ac.SetLoadDataPaddingValue(7, ac.half)
        config = ac.IsResetLoad3dConfig(False, False)
        ac.LoadData(target, l1, plain(99, 16, 16, 16, padValue=1), defaultConfig=config)

    expected = np.vstack([np.full((2, 16), 7, np.float16), image[0]])
    assert_fractals(loaded(image, "float16", "A2", load, 2), {0: expected}, "float16")


@pytest.mark.parametrize(("position", "unit"), [("A1", 32), ("A2", 512), ("B2", 512)])
@pytest.mark.parametrize("call", [ac.Fill, ac.InitConstValue])
def test_runs_are_filled(call, position, unit):
    def body():
        call(target := at(position, ac.float32), ac.InitConstValueParams(2, 3, 1, 1.5))
        return contents(target, 8 * unit)

    values, is_real = on_cube(body)
    np.testing.assert_array_equal(is_real, np.repeat([1, 1, 1, 0] * 2, unit))
    assert set(values[is_real].view(np.float32)) == {1.5}


def ends(dtype="float16", position="A2", offset=0):
    return at(position, dtype)[offset], at("A1", dtype)


TWO_D, SQUARES = ac.LoadData2DParams, ac.LoadData2dTransposeParams
MISUSES = [
    ("bad-address", "multiple of 512", lambda: ac.LoadData(*ends(offset=16), TWO_D(0, 1))),
    ("bad-config", "16-bit", lambda: ac.LoadData(*ends("int8"), TWO_D(0, 1, ifTranspose=True))),
    ("bad-config", "addrMode", lambda: ac.LoadData(*ends(), TWO_D(0, 1, addrMode=1))),
    ("bad-copy", "repeatTimes is 256", lambda: ac.LoadData(*ends(), TWO_D(0, 256))),
    ("out-of-bounds", "L0A", lambda: ac.LoadData(*ends(), TWO_D(0, 65, 1, 0, 1))),
    ("bad-tensor", "L0A or L0B", lambda: ac.LoadData(*ends(position="CO1"), TWO_D(0, 1))),
    ("type-mismatch", "int8", lambda: ac.LoadData(at("A2", "int8"), ends()[1], TWO_D(0, 1))),
    ("bad-argument", "LoadData2DParams", lambda: ac.LoadData(*ends(), 3)),
    ("bad-dtype", "int4", lambda: ac.LoadDataWithTranspose(*ends("int4"), SQUARES(0, 1))),
    ("bad-copy", "one place", lambda: ac.LoadDataWithTranspose(*ends("int8"), SQUARES(0, 2, 1))),
    ("bad-dtype", "L0B", lambda: ac.LoadData(*ends("int8", "B2"), plain(16, 32, 16, 32))),
    ("bad-shape", "channelSize is 18", lambda: ac.LoadData(*ends(), plain(16, 18, 16, 16))),
    ("bad-shape", "kStartPt is 8", lambda: ac.LoadData(*ends(), plain(16, 32, 16, 16, 0, 8))),
    ("bad-shape", "kExtension is 20", lambda: ac.LoadData(*ends(), plain(16, 64, 16, 20))),
    ("bad-shape", "mExtension is 20", lambda: ac.LoadData(*ends(), plain(64, 16, 20, 16))),
    ("bad-shape", "filter", lambda: ac.LoadData(*ends(), plain(16, 16, 16, 16, filterH=2))),
    ("out-of-bounds", "L0A", lambda: ac.LoadData(*ends(), plain(16, 16, 65535, 65535))),
    ("call-order", "SetFmatrix", lambda: ac.LoadData(*ends(), ac.LoadData3DParamsV2Pro(16))),
    ("bad-copy", "1024", lambda: ac.SetLoadDataBoundary(512)),
    ("bad-dtype", "uint16", lambda: ac.Fill(ends("int8")[0], (1, 1, 0, 0))),
    ("bad-tensor", "no such path", lambda: ac.BroadCastVecToMM(*ends(), 1, 1, 0, 0)),
]


@pytest.mark.parametrize(("code", "fragment", "body"), MISUSES, ids=[row[1] for row in MISUSES])
def test_a_misuse_is_named(code, fragment, body):
    with raises(code, fragment):
        on_cube(body)
