"""What a tiler's setters remember, and the sizes that the host can ask for."""

import copy

import pytest

from ascend_jit import host
from tests.diagnoses.twins import twins
from tests.host.guarantees import base, share
from tests.host.test_tiler import tiled, tiler_for
from tests.support import raises


def host_twins(code, *fragments):
    return twins(code, *fragments, is_warning=True, is_located=False)


def pins_of(tiler):
    return tiler.GetBaseM(), tiler.GetBaseN(), tiler.GetBaseK()


def test_pins_add_up_and_a_misfit_keeps_the_sides_before_it():
    tiler = tiler_for((256, 256, 256))
    assert tiler.SetFixSplit(32) == tiler.SetFixSplit(-1, 64) == tiler.SetFixSplit() == 0
    assert pins_of(tiler) == (32, 64, -1)
    assert tiler.SetFixSplit(128, 128, 0) == -1 and pins_of(tiler) == (32, 64, -1)
    assert tiler.SetFixSplit(48, 24, 16) == -1 and pins_of(tiler) == (48, 64, -1)
    assert base(tiled(tiler))[:2] == (48, 64)


@pytest.mark.parametrize(
    ("pins", "buffer"),
    [((128, -1, 512), "L0A"), ((16, 128, 512), "L0B"), ((128, 128, 256), ""), ((-1, -1, 4096), "")],
)
def test_a_pinned_base_k_must_fit_l0_beside_the_other_pins(pins, buffer):
    tiler = tiler_for((256, 256, 1024))
    assert tiler.SetFixSplit(*pins) == 0
    assert tiler.GetTiling(host.TCubeTiling()) == (-1 if buffer else 0)
    assert buffer in tiler.last_error


def test_a_share_keeps_the_axes_that_a_later_call_leaves_out():
    tiler = tiler_for((64, 64, 64), 4)
    tiler.SetSingleShape(32, 0, -1)
    tiler.SetSingleShape(-1, 32, 0)
    assert share(tiled(tiler)) == (32, 32, 64)


def test_without_set_shape_a_large_pin_is_cut_to_the_share():
    tiler = host.MultiCoreMatmulTiling()
    tiler.SetDim(20)
    tiler.SetOrgShape(48, 1000, 128)
    tiler.SetFixSplit(64, 256)
    tiling = tiled(tiler)
    assert tiling.baseM <= 48 and tiling.baseN < tiling.singleCoreN + 16


def test_a_second_tiling_keeps_the_first_ones_base_block_and_strides():
    tiler = tiler_for((32, 512, 512))
    first = tiled(tiler)
    tiler.SetShape(32, 256, 64)
    assert (tiled(tiler).N, tiled(tiler).Ka, share(tiled(tiler))) == (512, 512, (32, 256, 64))
    tiler.SetOrgShape(1024, 1024, 1024)
    tiler.SetShape(-1, -1, -1)
    assert base(tiled(tiler))[:2] == base(first)[:2] == (32, 256)


@host_twins("tiler-misuse", "128x256x64", "new tiler")
def test_reusing_a_tiler_for_a_tail(wrong):
    tiler = tiler_for((512, 512, 512))
    tiled(tiler)
    tiler = tiler if wrong else tiler_for((512, 512, 512))
    tiler.SetShape(16, 512, 512)
    assert tiled(tiler).baseM == 16


@host_twins("tiler-misuse", "256x256x-1", "frees no pin")
def test_trying_again_without_the_pins(wrong):
    tiler = tiler_for((512, 512, 512))
    tiler.SetFixSplit(256, 256)
    assert tiler.GetTiling(host.TCubeTiling()) == -1
    tiler = tiler if wrong else tiler_for((512, 512, 512))
    tiler.SetFixSplit(-1, -1, -1)
    assert base(tiled(tiler)) == (128, 256, 64)


def test_a_copy_of_a_tiler_has_its_own_batch():
    tiler = tiler_for((32, 32, 32))
    copy.copy(tiler).SetBatchNum(3)
    assert tiled(tiler).BatchNum == 0


def test_a_tiler_leaves_out_the_ub_that_its_platform_reserves():
    platform = host.PlatformAscendC()
    platform.ReserveLocalMemory("RESERVED_SIZE_32K")
    left, tiler = platform.GetCoreMemSize(host.CoreMemType.UB), host.MatmulApiTiling(platform)
    assert [tiler.SetBufferSpace(ubSize=size) for size in (left + 32, left)] == [-1, 0]


@host_twins("not-on-a2", "C is in VECIN")
def test_shares_of_k_need_a_c_in_gm(wrong):
    tiler = tiler_for((16, 16, 1024), 2)
    tiler.SetCType("VECIN" if wrong else "GM", "ND", "float32")
    tiler.EnableMultiCoreSplitK(True)
    assert tiled(tiler).singleCoreK == 512


@host_twins("not-on-a2", "enableL1CacheUB")
def test_a_switch_of_another_chip(wrong):
    tiler_for((16, 16, 16)).SetMatmulConfigParams(1, wrong)


@host_twins("tiler-misuse", "32x32x32", "SetOrgShape")
def test_a_larger_second_shape(wrong):
    tiler = tiler_for((32, 32, 32))
    tiler.SetShape(64, 64, 64)
    if not wrong:
        tiler.SetOrgShape(64, 64, 64)
    assert tiled(tiler).Ka == (32 if wrong else 64)


@host_twins("tiler-misuse", "Call SetShape")
def test_a_partly_pinned_share_needs_set_shape(wrong):
    tiler = host.MultiCoreMatmulTiling()
    (tiler.SetOrgShape if wrong else tiler.SetShape)(64, 64, 64)
    tiler.SetSingleShape(32, 32, -1)
    assert share(tiled(tiler)) == (32, 32, 64)


def test_a_batch_counts_its_shares_in_the_original_shape():
    tiler = host.BatchMatmulTiling()
    tiler.SetOrgShape(70, 64, 32)
    tiler.SetShape(32, 32, 32)
    tiled(tiler)
    assert tiler.GetCoreNum() == (1, 3, 2, 1, 1)


def test_buffer_sizes_cover_every_tiling_that_they_were_given():
    sizes = host.SysTilingTempBufSize(l0cSize=5000)
    tiling = host.TCubeTiling(shareL1Size=700, shareL0CSize=1024, shareUbSize=50, transLength=32)
    assert host.MatmulGetTmpBufSize(tiling, sizes) == 0
    assert sizes == host.SysTilingTempBufSize(64, 700, 5000)
    with raises("bad-argument", "SysTilingTempBufSize"):
        host.BatchMatmulGetTmpBufSizeV2(tiling, None)


@host_twins("not-on-a2", "isReuseSource")
def test_reglu_has_no_size_for_a_reused_source(wrong):
    assert host.GetReGluMaxMinTmpSize([64], 2, wrong) == (1536, 1536)


@host_twins("not-on-a2", "float32, not float16")
def test_a_sum_of_halves_has_no_size(wrong):
    dtype = "float16" if wrong else "float32"
    assert host.GetReduceSumMaxMinTmpSize([4, 8], dtype, "AR", True, False) == (0, 0)


@host_twins("not-on-a2", "isSrcInnerPad")
def test_a_reduction_of_unpadded_rows_has_no_size(wrong):
    assert host.GetReduceMaxMaxMinTmpSize([4, 8], "float16", "AR", not wrong, False) == (0, 0)


@host_twins("not-on-a2", "not of 28")
def test_a_broadcast_of_unaligned_rows_has_no_size(wrong):
    assert host.GetBroadCastMaxMinTmpSize(None, [1, 8 - wrong], [5, 8 - wrong], 4) == (32, 32)


@host_twins("not-on-a2", "each extent")
def test_shapes_that_do_not_broadcast_have_no_size(wrong):
    assert host.GetBroadCastMaxMinTmpSize(None, [1 + wrong, 8], [5, 8], 4) == (32, 32)
