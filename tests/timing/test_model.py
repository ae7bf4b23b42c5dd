"""The model's physics: its bounds, its trends, and each strategy's effect."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj
from ascend_jit import timing
from ascend_jit.chips import CHIPS
from tests.support import hand_tiling, raises

CUBE = aj.Problem(8192, 8192, 8192, out_dtype="float16", trans_b=True)
DOUBLE = {"stepKa": 4, "stepKb": 4, "depthA1": 8, "depthB1": 8}
EXTRAS = [
    *("", "mix", "constant_tiling;unit_flag", "swizzle=3x1", "l2_split_m=3", "l2_tiles_diagonal"),
    *("k_reorder;block_preload", "a_resident", "ibshare_b", "nbuffer33", "vector_nd2nz"),
    *("vector_epilogue", "batch=7", "batch=50;broadcast=b", "mte2_preload_n"),
]


def tiled(p, share=(2048, 1536), base=(128, 256, 64), **fields):
    return hand_tiling(p.m, p.n, p.k, (*share, p.k), base, **DOUBLE | fields)


def total(p, tiling=None, template="mdl", **options):
    return aj.estimate(p, tiling, template, **options).total_us


extents = st.integers(0, 30).flatmap(lambda bits: st.integers(2**bits, 2 ** (bits + 1) - 1))
problems = st.builds(
    aj.Problem,
    *[extents] * 3,
    st.sampled_from(["float16", "float32", "int8", "int4"]),
    trans_a=st.booleans(),
    trans_b=st.booleans(),
    b_format=st.sampled_from(["ND", "NZ"]),
    soc=st.sampled_from([chip.name for chip in CHIPS]),
)
rows = st.tuples(
    st.integers(1, 60),
    *[extents] * 3,
    *[st.sampled_from([1, 16, 64, 80, 256, 2**20])] * 3,
    *[st.sampled_from([1, 2, 3, 8, 2**20])] * 6,
    st.integers(0, 1),
    *[st.integers(1, 2)] * 3,
)


@settings(max_examples=150)
@given(
    problems,
    st.none() | rows,
    st.sampled_from(["norm", "mdl", "basic_api"]),
    st.sampled_from(EXTRAS),
)
def test_any_launch_is_finite_and_no_faster_than_the_rooflines(p, row, template, extras):
    tiling = row and timing.tiling_from(p, row)
    e = aj.estimate(p, tiling, template if row else "mdl", extras)
    chip, bits = next(c for c in CHIPS if c.name == p.soc), int(p.dtype.lstrip("floatin"))
    per_us = {32: 1024, 16: 4096, 8: 8192, 4: 16384}[bits] * chip.cube_cores * chip.freq_mhz
    assert e.cube_bound_us == pytest.approx(e.options.batch * p.m * p.n * p.k / per_us)
    assert math.inf > e.total_us > max(e.cube_bound_us, e.hbm_bound_us) * (1 - 1e-9)
    assert e.total_us >= max(core.total_us for core in e.cores)
    assert all(0 < time <= c.total_us * (1 + 1e-9) for c in e.cores for time in c.pipes)
    assert min(e.traffic) >= 0
    if row:
        assert timing.score(p, [row, row], template, extras).tolist() == [e.total_us] * 2


def test_scores_do_not_depend_on_their_neighbours():
    tilings = [tiled(CUBE), tiled(CUBE, (8192, 8192)), tiled(CUBE, (1700, 2100)), tiled(CUBE)]
    assert timing.score(CUBE, tilings).tolist() == [total(CUBE, t) for t in tilings]
    assert timing.score(CUBE, []).shape == (0,)


@given(st.tuples(*[st.integers(2, 40)] * 3), st.integers(0, 2), st.sampled_from(["norm", "mdl"]))
def test_on_a_full_chip_twice_the_work_takes_longer(blocks, axis, template):
    times = []
    for more in (0, 1):
        p = aj.Problem(*(512 * (count << more * (i == axis)) for i, count in enumerate(blocks)))
        times.append(total(p, tiled(p, (128, 256), usedCoreNum=24), template, round_robin=True))
    assert 1.1 * times[0] < times[1]


def test_a_step_of_the_cube_takes_its_published_cycles():
    for dtype, base_k in (("float16", 64), ("int8", 128), ("float32", 16), ("int4", 256)):
        p = aj.Problem(128, 256, 100 * base_k, dtype)
        e = aj.estimate(p, tiled(p, (128, 256), (128, 256, base_k)), "basic_api")
        assert e.pipes.mac * 1850 == pytest.approx(100 * (512 + 9))


def test_at_depth_one_the_loads_of_l1_and_l0_add_up():
    e = aj.estimate(CUBE, tiled(CUBE, (8192, 8192), depthA1=1, depthB1=1), "norm")
    assert e.total_us == pytest.approx(e.pipes.mte2 + e.pipes.mte1, rel=0.02)
    assert e.pipes.mte1 * 1850 / 2**18 == pytest.approx(367, abs=2)
    assert e.bottleneck == "mte2"


@pytest.mark.parametrize(
    "worse",
    [
        {"depthA1": 4},
        {"depthB1": 4},
        {"dbL0A": 1},
        {"stepKa": 1, "depthA1": 2},
        {"base": (64, 64, 64)},
        {"share": (4096, 4096)},
    ],
    ids=str,
)
def test_each_weaker_tiling_is_slower(worse):
    assert total(CUBE, tiled(CUBE, **worse)) > 1.05 * total(CUBE, tiled(CUBE))


def test_the_fixpipe_overlaps_with_the_unit_flag_or_a_double_l0c():
    p = aj.Problem(4096, 3072, 256)
    single, double = (tiled(p, (1024, 512), (128, 128, 128), dbL0C=db) for db in (1, 2))
    assert max(total(p, double), total(p, single, unit_flag=True)) < 0.9 * total(p, single)
    assert total(p, single, "norm") == total(p, single, "norm", unit_flag=True)


def test_rows_load_more_slowly_the_less_they_are_aligned():
    def loading(k):
        p = aj.Problem(2048, 3072, k, trans_b=True)
        return aj.estimate(p, tiled(p, (512, 512))).pipes.mte2

    assert 1.3 * loading(4096) < loading(4080) < loading(4095) / 2


def test_shares_that_cut_aligned_rows_load_at_about_half_rate_and_say_so():
    p = aj.Problem(4096, 11008, 4096)
    on, off = (aj.estimate(p, tiled(p, (512, width))) for width in (3840, 3670))
    assert 1.3 < off.pipes.mte2 / on.pipes.mte2 < 2.2
    assert "32-byte" in off.notes[-1] and off.outside_calibration and not on.outside_calibration
    stored_across = replace(p, trans_b=True)
    assert not aj.estimate(stored_across, tiled(p, (512, 3670))).outside_calibration


@pytest.mark.parametrize("m", [1, 16, 300])
def test_the_operator_gains_nothing_from_short_unaligned_rows(m):
    assert total(aj.Problem(m, 127, 12288)) >= total(aj.Problem(m, 128, 12288))


def test_what_overflows_l2_comes_from_hbm_again():
    small, large = aj.Problem(4096, 1024, 4096), aj.Problem(98304, 1024, 4096)
    passes = [
        aj.estimate(p, tiled(p, (p.m // 16, 1024))).traffic.hbm_read / (2 * (p.m + p.n) * p.k)
        for p in (small, large)
    ]
    assert passes == pytest.approx([1, 4], rel=0.02)
    assert aj.estimate(small, cache="warm").traffic.hbm_read == 0


def test_the_tail_cores_finish_early():
    e = aj.estimate(CUBE, tiled(CUBE))
    assert [core.tiles for core in e.cores] == [96] * 20 + [32] * 4
    assert e.imbalance == pytest.approx(9 / 8, rel=0.02)


@pytest.mark.parametrize(
    ("shape", "share", "fields", "option"),
    [
        ((128, 30720, 64), (128, 1280), {}, "constant_tiling"),
        ((768, 2048, 6144), (128, 512), {}, "k_reorder"),
        ((128, 24576, 256), (128, 1024), {}, "mte2_preload_n"),
        ((128, 24576, 256), (128, 1024), {}, "block_preload"),
        ((512, 16384, 512), (128, 256), {"usedCoreNum": 24}, "a_resident"),
        ((256, 512, 256), (256, 256), {"stepM": 2}, "nbuffer33"),
        ((1024, 4095, 1024), (128, 1408), {}, "vector_nd2nz"),
        ((24576, 4096, 8192), (6144, 768), {}, "l2_split_m=6"),
        ((24576, 1024, 8192), (128, 256), {"usedCoreNum": 24}, "l2_tiles_diagonal"),
        ((24576, 1024, 8192), (128, 256), {"usedCoreNum": 24}, "swizzle=3x0"),
    ],
)
def test_each_strategy_pays_where_it_is_meant_to(shape, share, fields, option):
    p = aj.Problem(*shape)
    t = tiled(p, share, **fields)
    assert aj.estimate(p, t, options=option).total_us < 0.995 * total(p, t)


def test_mix_counts_vector_cores_and_ibshare_loads_b_once():
    p = aj.Problem(64, 256, 256)
    t = tiled(p, (32, 256), (32, 256, 64))
    mixed, shared = aj.estimate(p, t, "norm", mix=True), aj.estimate(p, t, "norm", ibshare_b=True)
    assert (len(aj.estimate(p, t, "norm").cores), len(mixed.cores)) == (2, 1)
    assert (mixed.traffic.b_to_l1, shared.traffic.b_to_l1) == (2 * 131072, 131072)
    assert shared.total_us < mixed.total_us < total(p, t, "norm", mix=True, vector_epilogue=True)


def test_split_k_pays_only_where_cores_would_idle():
    for shape, pays in (((64, 64, 32768), True), ((4096, 6144, 1024), False)):
        p = aj.Problem(*shape)
        whole = tiled(p, (p.m // (1 if pays else 4), p.n // (1 if pays else 6)))
        split = hand_tiling(
            *shape, (p.m, p.n // (1 if pays else 6), p.k // 4), (128, 256, 64), **DOUBLE
        )
        assert (total(p, split) < total(p, whole)) == pays


def test_cutting_k_until_a_panel_fits_l1_is_no_shortcut():
    p = aj.Problem(8192, 8192, 8192)
    loads = {"stepKa": 4, "stepKb": 8, "depthA1": 8, "depthB1": 8, "dbL0C": 2}
    split = hand_tiling(8192, 8192, 8192, (2736, 8192, 1024), (112, 128, 128), **loads)
    assert total(p, split) > total(p, tiled(p))


def test_other_chips_follow_from_their_rates():
    p = replace(CUBE, dtype="float32", out_dtype="float32")
    socs = ("910B1", "910_9392", "910B3", "910B4")
    b1, a3, b3, b4 = (aj.estimate(replace(p, soc=soc)) for soc in socs)
    assert a3.total_us == b1.total_us
    assert b3.total_us / b1.total_us == pytest.approx(24 * 1850 / (20 * 1800), rel=0.02)
    assert b4.total_us / b3.total_us == pytest.approx(1800 / 1500, rel=0.03)
    assert b1.bottleneck == "mac"


def test_a_batch_is_dealt_to_every_core():
    p = aj.Problem(128, 128, 256)
    t = aj.make_tiling(p, cores=1)
    one, many = aj.estimate(p, t, "norm"), aj.estimate(p, t, "norm", batch=50)
    assert [core.tiles for core in many.cores] == [3] * 2 + [2] * 22
    assert many.traffic.gm_to_l1 == 50 * one.traffic.gm_to_l1
    broadcast = aj.estimate(p, t, "norm", batch=50, broadcast="b")
    assert broadcast.traffic.b_to_l1 == 24 * one.traffic.b_to_l1


def test_float32_sustains_less_than_its_published_rate_and_hf32_twice_that():
    p = aj.Problem(6144, 4096, 4096, "float32", trans_b=True)
    plain, hf32 = aj.estimate(p), aj.estimate(p, hf32=True)
    assert 1.2 < plain.total_us / plain.cube_bound_us < 1.4
    assert hf32.total_us == pytest.approx(plain.total_us / 2, rel=0.1)
    assert hf32.cube_bound_us == plain.cube_bound_us / 2 and hf32.outside_calibration
    assert "hf32 does nothing" in " ".join(aj.estimate(CUBE, hf32=True).notes)


def test_each_input_that_k_runs_down_costs_time():
    nt, nn, tn = (
        total(p, tiled(p, (128, 256), usedCoreNum=24), l2_tiles_diagonal=True)
        for trans_a, trans_b in ((False, True), (False, False), (True, False))
        for p in [aj.Problem(3072, 4096, 3072, trans_a=trans_a, trans_b=trans_b)]
    )
    assert 1.03 * nt < nn < tn / 1.15


def test_a_c_that_overflows_l2_drains_at_under_half_of_hbms_rate():
    def bytes_per_us(m):
        return 4 * m * 12288 / total(aj.Problem(m, 12288, 32))

    assert bytes_per_us(49152) < 0.8e6 < 1.6e6 < bytes_per_us(1536)


def test_pitches_that_are_large_powers_of_two_load_slowly():
    def per_k(k):
        p = aj.Problem(3072, 16, k, "float32")
        return total(p, tiled(p, (128, 16), (128, 16, 32))) / k

    assert per_k(32768) > 2 * per_k(32768 + 128)


def test_misses_along_diagonals_come_in_bursts_that_the_cube_cannot_hide():
    e = aj.estimate(aj.Problem(256, 12288, 6144, out_dtype="float16", trans_b=True))
    assert e.total_us > 0.8 * (e.cube_bound_us + e.hbm_bound_us)


def test_notes_name_broken_rules_idle_options_and_the_calibrated_range():
    assert aj.estimate(CUBE, tiled(CUBE)).notes == ()
    broken = aj.estimate(CUBE, tiled(CUBE, base=(256, 256, 64)), a_resident=True)
    assert broken.violations and "L0C" in " ".join(broken.notes)
    assert "depthA1 must be 1024" in broken.notes[-1]
    far = aj.estimate(aj.Problem(64, 256, 10**6, "int4", soc="910B2C"))
    assert far.outside_calibration
    assert all(word in far.notes[-1] for word in ("Ascend910B2C", "int4", "K over 131072"))


def test_bad_arguments_are_named():
    with raises("bad-field-value", "usedCoreNum = 0"):
        aj.estimate(CUBE, aj.host.TCubeTiling())
    with raises("bad-field-value", "Candidate 1 has baseK = -1"):
        timing.score(CUBE, [tiled(CUBE), tiled(CUBE, baseK=-1)])
    with raises("bad-argument", "TILING_FIELDS"):
        timing.score(CUBE, np.ones((3, 17)))
    with raises("bad-argument", "Did you mean unit_flag?"):
        aj.estimate(CUBE, unitflag=True)
    with raises("bad-argument", "without a tiling"):
        aj.estimate(CUBE, template="norm")
    for text in ("swizzle=3x2", "swizzle", "l2_split_m=0", "batch=x", "mix=2", "cache=hot"):
        with raises("bad-argument"):
            timing.Options.parse(text)


def test_options_read_back_from_their_text():
    options = timing.Options(unit_flag=False, swizzle=(3, 1), batch=4, mix=True, cache="warm")
    assert timing.Options.parse(str(options)) == options
    assert timing.Options.parse("MIX, Swizzle = 3X1 ; unit-flag=off batch=4 cache=Warm") == options
