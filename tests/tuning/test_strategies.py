"""The vendor's operator, unsupported tilings, dealt tiles and batches."""

import json
from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import host, timing
from ascend_jit.machine.writers import writes_to
from ascend_jit.ops.dealing import Dealing
from ascend_jit.regress.testing import launch
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.running import run_trial
from ascend_jit.tuning.ties import Entrant, in_order
from ascend_jit.tuning.verifying import case_of
from kernels.multi_core import multi_core
from tests import oracle
from tests.support import ignoring
from tests.tuning.problems import random_problem, random_tilings

QUICK = {"candidates": 1000}
SQUARE = aj.Problem(4096, 4096, 4096, trans_b=True)


def with_block(m, n, p=SQUARE, share=(1024, 768), l0_copies=2):
    row = (24, *share, p.k, m, n, 32, 2, 2, 1, 1, 1, 1, 0, l0_copies, l0_copies, 1)
    return timing.tiling_from(p, row)


@pytest.mark.parametrize(
    "p",
    [
        aj.Problem(1, 11008, 4096, "bfloat16", "bfloat16", trans_b=True),
        aj.Problem(256, 1024, 8192, "float16", "float16"),
        aj.Problem(128, 576, 7168, "bfloat16", "bfloat16", trans_b=True),
        aj.Problem(512, 4096, 4096, "int8", "float16"),
        aj.Problem(1000, 50257, 768, "float16", "float16"),
        aj.Problem(4096, 11008, 4096, "float16", "float16"),
        aj.Problem(16384, 8192, 28672, "int8", trans_b=True),
    ],
)
def test_the_winner_keeps_up_with_the_vendors_operator(p):
    """A sample; `bench/tuning.py llm` takes hundreds."""
    ranking, theirs = aj.tune(p, 3), aj.estimate(p)
    best = ranking[0]
    assert ranking.vendor.estimate == theirs
    assert best.total_us <= theirs.total_us * (1 + min(theirs.error, best.estimate.error))
    assert best.vendor_speedup == theirs.total_us / best.total_us
    assert aj.check_tiling(p, best.tiling) == []
    assert aj.estimate(p, best.tiling, best.template, best.options) == best.estimate
    if best is not ranking.plain:
        assert best.plain_us == aj.estimate(p, best.tiling).total_us
        assert all(word in str(ranking) for word in ("needs a kernel with", "--no-strategies"))


@pytest.mark.parametrize(
    ("tiling", "words"),
    [
        (with_block(176, 176), "a base block of 176x176"),
        (with_block(192, 160), "a base block of 192x160"),
        (with_block(16, 512), "a base block of 16x512"),
        (with_block(128, 256, l0_copies=1), "a single L0 buffer"),
        (with_block(128, 256), None),
        (with_block(96, 128), None),
    ],
)
def test_an_unsupported_tiling_is_flagged(tiling, words):
    own, ranking = aj.estimate(SQUARE, tiling), aj.tune(SQUARE, 1, compare=tiling, candidates=100)
    assert own.outside_calibration == bool(words)
    assert ranking.given[0].unsupported == ((words,) if words else ())
    assert not words or (words in own.notes[-1] and f"no measurement has {words}" in str(ranking))


def test_a_block_that_spans_the_matrix_is_a_tail_of_a_usual_one():
    p = replace(SQUARE, m=170)
    assert not aj.estimate(p, with_block(176, 128, p, (170, 176))).outside_calibration


def test_a_users_measurement_supports_its_own_block():
    odd, other = with_block(176, 176), with_block(176, 160)
    measured = timing.Measurement(SQUARE, odd, total_us=aj.estimate(SQUARE, odd).total_us)
    fitted = aj.calibrate([measured])
    assert not aj.estimate(SQUARE, odd, calibration=fitted).outside_calibration
    assert aj.estimate(SQUARE, other, calibration=fitted).outside_calibration


@pytest.mark.parametrize("seed", range(4))
def test_the_search_doubts_what_the_ranking_flags(seed):
    p, coverage = random_problem(seed), as_calibration(None).coverage
    coverage = replace(coverage, features=frozenset({"split_k"}))
    rows = random_tilings(p, 300)
    flagged = [
        bool(coverage.unsupported(p, timing.tiling_from(p, r), timing.Options())) for r in rows
    ]
    assert coverage.are_doubtful(p, rows).tolist() == flagged


@pytest.mark.parametrize(
    ("times", "vendor", "winner"),
    [
        ({"unsupported": 100, "plain": 109}, 120, "plain"),
        ({"unsupported": 100, "plain": 111}, 120, "unsupported"),
        ({"dealt": 100, "plain": 109}, 100, "plain"),
        ({"dealt": 100, "plain": 109}, 95, "dealt"),  # the plain one would lose to the operator
        ({"dealt": 100, "plain": 109}, 50, "plain"),  # and here both do
        ({"unsupported": 100, "dealt": 109}, 120, "dealt"),
        ({"unsupported": 100, "default": 104, "plain": 109}, 120, "unsupported"),
    ],
)
def test_who_wins_a_tie(times, vendor, winner):
    usual = replace(aj.estimate(SQUARE), error=0.1)
    traits = {"plain": {}, "unsupported": {"unsupported": ("odd",)}, "dealt": {"plain_us": 200.0}}
    traits["default"] = traits["unsupported"]
    entrants = {n: Entrant(replace(usual, total_us=t), **traits[n]) for n, t in times.items()}
    theirs = Entrant(replace(usual, total_us=vendor))
    assert in_order(entrants.values(), theirs, entrants.get("default"))[0] is entrants[winner]


def test_an_unsupported_tiling_that_loses_a_tie_is_still_shown():
    p = aj.Problem(16, 4096, 4096, trans_b=True)
    rankings = (aj.tune(replace(p, n=n), 3, **QUICK) for n in range(4096, 6000, 128))
    ranking = next(one for one in rankings if one.fastest.unsupported and not one[0].unsupported)
    assert ranking.fastest.total_us < ranking[0].total_us and ranking.fastest.ties_best
    assert "\nfastest =" in str(ranking) and "loses a tie, because no measurement" in " ".join(
        str(ranking).split()
    )


def test_a_loss_to_the_operator_names_what_would_close_it():
    p = aj.Problem(64, 64, 64)
    ranking = aj.tune(p, 1, **QUICK)
    assert any(note.endswith(" constant_tiling.") for note in ranking.to_dict()["notes"])
    assert aj.tune(p, 1, constant_tiling=True, **QUICK)[0].total_us < ranking[0].total_us


def test_a_long_k_with_a_narrow_c_is_split_through_a_workspace():
    p = aj.Problem(16, 256, 65536, out_dtype="float16")
    best = aj.tune(p, 1, **QUICK)[0]
    assert best.options.workspace_split_k > 1 and "zeroed workspace" in best.kernel_needs[0]
    assert best.tiling.singleCoreK == p.k and aj.check_tiling(p, best.tiling) == []
    whole = aj.tune(p, 1, split_k=False, **QUICK)
    assert whole[0].options.workspace_split_k == 1 and whole[0].total_us > best.total_us
    assert "The operator splits K" in " ".join(whole.to_dict()["notes"])


def test_a_split_through_a_workspace_is_timed_as_shares_of_k_and_a_vector_pass():
    p = aj.Problem(128, 256, 8192, out_dtype="float16")
    blocks = (128, 256, 64, 8, 8, 1, 1, 4, 4, 0, 2, 2, 1)
    whole = timing.tiling_from(p, (2, 64, 256, 8192, *blocks))
    split = timing.tiling_from(p, (8, 128, 256, 1024, *blocks))
    own = aj.estimate(p, whole, workspace_split_k=8)
    assert own.total_us == aj.estimate(p, split, vector_epilogue=True).total_us
    assert own.total_us == timing.score(p, [whole], options=own.options)[0]


def test_without_strategies_no_candidate_has_options():
    p = aj.Problem(4096, 11008, 4096)
    for one in aj.tune(p, strategies=False, **QUICK):
        assert one.estimate == aj.estimate(p, one.tiling) and one.plain_us is None


def test_each_kind_of_order_is_searched(monkeypatch):
    ways = set()

    def score(problem, rows, template, options, calibration):
        ways.add(options)
        return timing.score(problem, rows, template, options, calibration=calibration)

    monkeypatch.setattr("ascend_jit.tuning.finder.score", score)
    aj.tune(SQUARE, 1, **QUICK)
    dealt = [way for way in ways if way.deal_tiles and way.unit_flag]
    assert any(way.round_robin for way in dealt) and any(way.l2_tiles_diagonal for way in dealt)
    assert {(3, 0), (8, 1)} <= {way.swizzle for way in dealt}


def test_dealing_tiles_is_timed_as_shares_of_one_tile():
    whole, single = with_block(128, 256), with_block(128, 256, share=(128, 256))
    dealt = aj.estimate(SQUARE, whole, deal_tiles=True, swizzle=(3, 1))
    assert dealt.total_us == aj.estimate(SQUARE, single, swizzle=(3, 1)).total_us
    assert dealt.total_us != aj.estimate(SQUARE, whole, swizzle=(3, 1)).total_us
    assert dealt.total_us == timing.score(SQUARE, [whole], options=dealt.options)[0]


def test_a_dealt_winner_is_still_right_in_a_plain_kernel(tmp_path):
    p = aj.Problem(600, 1100, 48, bias_dtype="float32")
    best = aj.tune(p, 1, cores=4, options="deal_tiles;swizzle=2x1", **QUICK)[0]
    best.save(tmp_path / "best.json")
    a, b = oracle.small((600, 48)), oracle.small((48, 1100), seed=1)
    tiling = host.load_tiling(tmp_path / "best.json")
    c, _ = launch(multi_core, a, b, np.zeros(1100, np.float32), tiling=tiling)
    assert np.array_equal(c, oracle.exact(a, b))
    assert json.loads((tmp_path / "best.json").read_text())["kernel_needs"] == best.kernel_needs
    assert "// Number the tiles in bands of 2 columns" in best.to_cpp()


def test_the_orders():
    assert Dealing().places(2, 2) == [(0, 0), (1, 0), (0, 1), (1, 1)]
    snaking = [(0, 0), (1, 0), (0, 1), (1, 1), (2, 1), (2, 0)]
    assert Dealing(band=2, snakes=True).places(3, 2) == snaking
    assert Dealing(band=2, of_columns=True, snakes=True).places(2, 3) == [p[::-1] for p in snaking]
    diagonals = [(0, 0), (1, 1), (0, 1), (1, 0), (2, 0), (2, 1)]
    assert Dealing(band=2, diagonal=True).places(3, 2) == diagonals
    for rows, columns in np.ndindex(7, 9):
        places = Dealing(band=4, diagonal=True).places(rows + 1, columns + 1)
        assert sorted(places) == [*np.ndindex(rows + 1, columns + 1)]


def test_verify_deals_the_tiles_as_the_winner_says():
    p = aj.Problem(48, 32, 16)
    tiling = timing.tiling_from(p, (2, 48, 16, 16, 16, 16, 16, 1, 1, 1, 1, 1, 1, 0, 2, 2, 1))
    own = aj.estimate(p, tiling, deal_tiles=True, swizzle=(2, 0))
    trial = run_trial(plan_of(case_of(own)))
    assert trial.passed
    corners = {(w.core, *divmod(w.region.start // 4, 32)) for w in writes_to(trial.results[0])}
    assert corners == {(0, 0, 0), (1, 16, 0), (0, 0, 16), (1, 16, 16), (0, 32, 16), (1, 32, 0)}


@pytest.mark.parametrize("seed", range(400, 412))
def test_dealt_and_batched_candidates_compute_the_product(seed):
    p = random_problem(seed, bits=9)
    request = [
        {"options": "deal_tiles;l2_tiles_diagonal", "cores": 3},
        {"options": "swizzle=2x1", "cores": 2},
        {"options": "deal_tiles;batch=3;broadcast=b"},
        {"options": "batch=2;mix"},
    ][seed % 4]
    ranking = aj.tune(p, 20, **request, candidates=300)
    with ignoring("nz-result-unaligned"):  # a trait of the problem, whatever its tiling
        assert ranking[0].verify() and ranking[-1].verify()
    assert all(not aj.check_tiling(p, one.tiling, deals_shares=seed % 4 == 1) for one in ranking)


def test_a_batch_is_tuned_as_a_whole():
    p = aj.Problem(512, 512, 128)
    ranking = aj.tune(p, 1, batch=48, **QUICK)
    assert ranking.vendor.estimate == aj.estimate(p, batch=48)
    assert ranking.default.tiling.usedCoreNum == 1 and ranking[0].options.batch == 48
    alone = aj.tune(p, 1, **QUICK)[0].tiling
    assert ranking[0].total_us < aj.estimate(p, alone, batch=48).total_us
