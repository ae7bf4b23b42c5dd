import pytest

import ascend_jit as aj
from ascend_jit.timing import Overlap
from ascend_jit.timing.overlap import all_reduce_us
from tests.support import raises

LAYER = aj.Problem(4096, 8192, 3072, out_dtype="float16", soc="910B3")
MIB = 2**20


def test_an_all_reduce_follows_the_vendors_fit():
    assert [round(all_reduce_us(size, 8)) for size in (1, MIB, 64 * MIB)] == [18, 41, 931]
    assert all_reduce_us(32 * MIB, 4) == all_reduce_us(64 * MIB, 8)


def test_turns_overlap_as_in_the_published_case():
    serial, fused = (
        aj.estimate(LAYER, overlap=Overlap("MatmulAllReduce", 8, cut))
        for cut in (1, [512, 896, 896, 896, 896])
    )
    assert serial.total_us == pytest.approx(aj.estimate(LAYER).total_us + 931, abs=1)
    assert serial.total_us == pytest.approx(1874, rel=0.1)
    assert fused.total_us == pytest.approx(1262, rel=0.1)
    assert (fused.bottleneck, fused.traffic.l0c_to_gm) == ("communication", 64 * MIB)
    assert all(t.communication_start_us >= t.compute_start_us + t.compute_us for t in fused.turns)


@pytest.mark.parametrize("tiling", [None, aj.make_tiling(LAYER)])
def test_an_all_gather_starts_on_its_own_rows(tiling):
    e = aj.estimate(LAYER, tiling, overlap=Overlap("all_gather_matmul", 4, 2))
    assert [turn.rows for turn in e.turns] == [1024, 1536, 1536]
    assert e.turns[1].communication_start_us == e.turns[0].compute_start_us
    assert e.turns[1].communication_us == all_reduce_us(2048 * 3072 * 2, 4) / 2
    assert e.outside_calibration and not e.violations


def test_the_default_cut_is_the_operators_own():
    e = aj.estimate(LAYER, overlap=Overlap("matmul_reduce_scatter", 2))
    assert [turn.rows for turn in e.turns] == [1024] * 4


def test_a_cut_must_cover_m():
    with raises("bad-argument", "4096"):
        aj.estimate(LAYER, overlap=Overlap("matmul_all_reduce", cut=[512]))
    with raises("bad-shape", "3 ranks"):
        aj.estimate(LAYER, overlap=Overlap("matmul_reduce_scatter", 3))
