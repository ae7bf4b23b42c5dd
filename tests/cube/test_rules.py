"""What an A2 asks of the cube's calls beyond their fields' ranges, and the bytes they name."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.operations import FIRST
from tests.cube.fractals import at, contents, on_cube
from tests.diagnoses.twins import twins
from tests.support import HALF, barrier, hand_tiling, local, run_body, warns, with_inputs

ONES = np.ones(2**13, np.float16)


def ones_in_l0(dtype=ac.half):
    for position in ("A2", "B2"):
        ac.Fill(at(position, ac.half), (1, 32, 0, 1))
    barrier()
    return at("A2", dtype), at("B2", dtype)


def unloaded(finish, dtype="float32", scales=np.ones(512), unit_flag=0):  # noqa: B008
    """C, after `finish(c, 16 x 320 sums that are all 16, scales in L1)`."""

    def body(c, gm_scales):
        ac.DataCopy(l1 := at("C1", "uint64"), gm_scales, 512)
        ac.Mmad(co1 := at("CO1", ac.float32), *ones_in_l0(), (16, 320, 16, unit_flag))
        barrier()
        finish(c, co1, l1)

    words = scales.astype(np.float32).view(np.uint32).astype(np.uint64) | np.uint64(1 << 46)
    on_cube(body, c := np.zeros(2**13, dtype), words)
    return c


def to_nz(c, co1, *fields, **others):
    ac.Fixpipe(c, co1, ac.FixpipeParamsV220(*fields, **others), config=ac.CFG_NZ)


@twins("not-on-a2", "NZ from byte 16", is_warning=True)
def test_an_nz_result_starts_on_a_block(wrong):
    unloaded(lambda c, co1, _: to_nz(c[4 if wrong else 8], co1, 16, 16, 16, 32))


@twins("unconfirmed-on-a2", "nSize is 24", "multiple of 16", is_warning=True)
def test_an_nz_result_has_whole_fractals(wrong):
    unloaded(lambda c, co1, _: to_nz(c, co1, 24, 16, 16, 32, isChannelSplit=not wrong))


@twins("unconfirmed-on-a2", "no unitFlag beside a channel split", is_warning=True)
def test_a_channel_split_has_no_unit_flag(wrong):
    switches = {"isChannelSplit": wrong, "unitFlag": 3}
    unloaded(lambda c, co1, _: to_nz(c, co1, 32, 16, 16, 32, **switches), unit_flag=3)


def test_an_nz_result_ignores_nd_num():
    with warns("unconfirmed-on-a2"):
        c = unloaded(lambda c, co1, _: to_nz(c, co1, 16, 16, 16, 32, ndNum=0))
    assert (c[:256] == 16).all() and not c[256:].any()


def test_l1_ignores_a_channel_split():
    def finish(_, co1, __):
        to_nz(l1 := at("A1", ac.half, 8192), co1, 16, 16, 16, 16, 0, "F322F16", isChannelSplit=1)
        assert (contents(l1, 512)[0].view(np.float16) == 16).all()

    unloaded(finish)


@twins("rows-overlap", "dstNdStride of 8", is_warning=True)
def test_nd_matrices_may_lie_side_by_side_but_not_overlap(wrong):
    params = ac.FixpipeParamsV220(16, 16, 16, 32, False, "NoQuant", 0, 2, 1, 8 if wrong else 16)
    assert unloaded(lambda c, co1, _: ac.Fixpipe(c, co1, params))[:24].all()


@twins("rows-overlap", "dstNdStride of 8", is_warning=True)
def test_a_datacopy_whose_matrices_overlap_does_not_race_with_itself(wrong):
    def finish(c, co1, _):
        ac.SetFixpipeNz2ndFlag(2, 1, 8 if wrong else 16)
        ac.DataCopy(c, co1, ac.DataCopyCO12DstParams(16, 16, 32, 16, "NoQuant", 0, False, True))

    assert unloaded(finish)[:24].all()


@twins("unconfirmed-on-a2", "got 2, 0 and 256", is_warning=True)
def test_several_matrices_need_their_strides(wrong):
    on_cube(lambda: ac.SetFixpipeNz2ndFlag(2, 0 if wrong else 1, 256))


@twins("not-on-a2", "an A2 writes nothing", is_warning=True)
def test_a_workspace_needs_a_mode_that_takes_it(wrong):
    unloaded(lambda c, co1, scales: ac.Fixpipe(c, co1, *[scales] * wrong, (16, 16, 16, 16)))


def by_column(n):
    return ac.FixpipeParamsV220(n, 16, 16, n, False, "VQF322B8_PRE")


@pytest.mark.parametrize("scale", [np.inf, np.nan, 1e-39])
def test_each_columns_scale_is_a_normal_number(scale):
    scales = np.array([0, -2, *[1] * 29, scale, *[1] * 480])
    with aj.checks(strict=True):
        unloaded(lambda *ends: ac.Fixpipe(*ends, by_column(31)), "int8", scales)
    with pytest.warns(aj.AscendWarning, match=r"test_rules.py:\d+: .*NaN or subnormal"):
        unloaded(lambda *ends: ac.Fixpipe(*ends, by_column(32)), "int8", scales)


def row_copy(mode):
    return ac.DataCopyCO12DstParams(16, 1, 16, 16, mode, 0, False, True)


def test_fixpipe_overwrites_the_scale_and_the_matrices_of_data_copy():
    def finish(c, co1, _):
        ac.SetFixpipeNz2ndFlag(2, 1, 16)
        ac.SetFixpipePreQuantFlag(aj.pack_quant(1.0))
        ac.Fixpipe(c[32], co1, (16, 1, 16, 16, False, "QF322B8_PRE", aj.pack_quant(2.0)))
        ac.DataCopy(c, co1, row_copy("QF322B8_PRE"))

    assert unloaded(finish, "int8")[:48].tolist() == [32] * 16 + [0] * 16 + [32] * 16


@pytest.mark.parametrize(("n", "expected"), [(16, 32), (320, 48)])
def test_fixpipe_overwrites_the_scales_of_data_copy(n, expected):
    def finish(c, co1, scales):
        ac.DataCopy(table := at("C2PIPE2GM", "uint64"), scales, 16)
        ac.SetFixPipeConfig(table)
        ac.SetFixpipeNz2ndFlag(1, 0, 0)
        barrier()
        ac.Fixpipe(c[32], co1, scales[16], by_column(n))
        barrier()
        ac.DataCopy(c, co1, row_copy("VQF322B8_PRE"))

    assert (unloaded(finish, "int8", np.repeat([1, 2, 3], [16, 256, 240]))[:16] == expected).all()


def half_of_a_matmuls_tile(unit_flag=0):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).Iterate(False, co1 := local(1024, ac.float32, "CO1"))
        barrier()
        to_nz(c, co1, 16, 16, 16, 32, unitFlag=unit_flag)

    types = HALF, HALF, ac.MatmulType("CO1", "NZ", ac.float32)
    tiling, c = hand_tiling(16, 32, 32, base=(16, 32, 32)), np.zeros(512, np.float32)
    run_body(body, tiling, ONES[:512], ONES[:1024], c, types=types)
    return c


def test_an_nz_result_is_not_taken_for_a_matmuls_rows():
    with aj.checks(strict=True):
        assert half_of_a_matmuls_tile().tolist() == [32] * 256 + [0] * 256


@twins("not-on-a2", "unitFlag of 1", is_warning=True)
def test_a_unit_flag_has_three_values_after_a_matmul_too(wrong):
    assert half_of_a_matmuls_tile(1 if wrong else 3)[0] == 32


@twins("not-on-a2", "k of 63", is_warning=True)
def test_int4_has_an_even_k(wrong):
    on_cube(lambda: ac.Mmad(at("CO1", ac.int32), *ones_in_l0(ac.int4), (16, 16, 64 - wrong)))


def load(call, params, dtype=ac.half):
    """The operation that the call issues."""

    def body(gm):
        ac.DataCopy(at("A1", ac.half), gm, ONES.size)
        barrier()
        current_core().issued = issued = []
        call(at("A2", dtype), at("A1", dtype), params)
        return issued[0][0]

    return on_cube(body, ONES)


def window(height, width, **others):
    return ac.LoadData3DParamsV2((0, 0, 0, 0), height, width, 16, 16, 16, **others)


@pytest.mark.parametrize(
    ("call", "params"), [(ac.LoadDataWithTranspose, (0, 1, 1)), (ac.LoadData, window(1, 16))]
)
def test_only_the_plain_load_takes_16_bit_integers(call, params):
    with aj.checks(strict=True):
        load(call, params)
        load(ac.LoadData, ac.LoadData2DParams(0, 1, 1), ac.int16)
    with warns("not-on-a2"):
        load(call, params, ac.int16)


@pytest.mark.parametrize(("width", "stride", "first"), [(6, 1, 1), (9, 2, 0), (7, 3, 2)])
def test_a_3d_load_names_only_the_pixels_that_it_reads(width, stride, first):
    params = window(12, width, strideW=stride, filterW=3, mStartPt=first)
    across = (width - 3) // stride + 1
    pixels = [row // across * width + row % across * stride for row in range(first, first + 16)]
    spans = [span for span in load(ac.LoadData, params).spans if span.operand == FIRST]
    named = np.concatenate([span.region.addresses() for span in spans])
    assert named.tolist() == [32 * pixel + byte for pixel in pixels for byte in range(32)]
    assert all(span.is_exact for span in spans)


def test_a_load_of_very_many_pieces_only_bounds_them():
    params = window(40, 6, strideW=2, filterW=3)
    params.mExtension = 64
    span, _ = load(ac.LoadData, params).spans
    assert (span.region.start, span.region.end, span.is_exact) == (0, 32 * (31 * 6 + 3), False)
