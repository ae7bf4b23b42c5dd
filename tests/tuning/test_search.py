"""The tuner's promises. None depends on the values of the model's constants."""

import copy
import csv
import pickle
from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import host, timing
from ascend_jit.chips import find_chip
from ascend_jit.timing.calibration import as_calibration
from tests import oracle
from tests.support import hand_tiling, ignoring, raises
from tests.tuning.problems import BITS, random_problem, random_tilings

QUICK = {"candidates": 1000}
LARGEST = 2**31 - 1
LONG_K = aj.Problem(16, 64, 16384)


def total(candidate):
    return candidate.estimate.total_us


def fastest(p, **request):
    """The shortest time of a tiling alone, whether or not it wins the ties."""
    return total(aj.tune(p, 1, strategies=False, **request).fastest)


@pytest.mark.parametrize(
    "p",
    [
        *map(random_problem, range(10)),
        aj.Problem(1, 1, 1),
        aj.Problem(8191, 8209, 8219, "float32", trans_a=True),
        aj.Problem(LARGEST, LARGEST, LARGEST, a_format="NZ", b_format="NZ"),
        aj.Problem(1, 1, LARGEST, "int4"),
    ],
)
def test_candidates_are_legal_distinct_and_timed_as_estimate_times_them(p):
    ranking = aj.tune(p, **QUICK)
    assert len({bytes(one.tiling) for one in ranking}) == len(ranking) == 10
    assert sorted(map(total, ranking)) == list(map(total, ranking))
    assert total(ranking.default) == aj.estimate(p, aj.make_tiling(p)).total_us
    assert total(ranking.fastest) <= total(ranking.default)
    assert ranking[0].speedup >= 1
    for one in ranking:
        assert aj.check_tiling(p, one.tiling) == []
        assert one.tiling.usedCoreNum <= find_chip(p.soc).cube_cores
        assert one.estimate == aj.estimate(p, one.tiling, one.template, one.options)
    assert ranking.plain.estimate == aj.estimate(p, ranking.plain.tiling)
    assert aj.check_tiling(p, ranking.other.tiling) == []
    assert ranking.other.estimate == aj.estimate(p, ranking.other.tiling, "norm")


@pytest.mark.parametrize("seed", range(100, 116))
def test_candidates_compute_the_product(seed):
    p = random_problem(seed, bits=9)
    ranking = aj.tune(p, 4, cores=40 if seed % 4 == 0 else None, **QUICK)
    with ignoring("nz-result-unaligned"):  # a trait of the problem, whatever its tiling
        assert all(one.verify() for one in (ranking[0], ranking[-1], ranking.other))


def test_a_winner_runs_through_matmul():
    a, b = oracle.small((16, 16384)), oracle.small((16384, 64), seed=1)
    for one in aj.tune(LONG_K, 3, **QUICK):
        assert np.array_equal(aj.matmul(a, b, tiling=one.tiling), oracle.exact(a, b))


def test_a_quantised_result_may_have_wide_tiles():
    p = aj.Problem(16, 9600, 64, "int8", "float16")
    wide = next(one for one in aj.tune(p, 100, **QUICK) if one.tiling.baseN > 256)
    a, b = oracle.small((16, 64), "int8"), oracle.small((64, 9600), "int8", seed=1)
    scales = np.where(np.arange(9600) % 3, 0.5, 2).astype(np.float32)
    c = aj.matmul(a, b, out_dtype="float16", tiling=wide.tiling, scale=scales)
    assert np.array_equal(c, oracle.exact(a, b) * scales)


def test_verify_notices_a_wrong_result(monkeypatch):
    best = aj.tune(aj.Problem(32, 32, 32), 1, **QUICK)[0]
    monkeypatch.setattr(
        "ascend_jit.trial.emulating.run_tiled", lambda *_, **__: np.ones((32, 32), "f4")
    )
    assert best.verify() is False


@pytest.mark.parametrize("seed", range(200, 204))
def test_a_wider_random_search_finds_nothing_better(seed):
    p = random_problem(seed)
    rows = random_tilings(p, 60_000)
    times = timing.score(p, rows)
    assert aj.check_tiling(p, timing.tiling_from(p, rows[times.argmin()])) == []
    ranking = aj.tune(p, 1, strategies=False)
    odd = aj.estimate(p, timing.tiling_from(p, rows[times.argmin()]))
    is_supported = ~as_calibration(None).coverage.are_doubtful(p, rows)
    assert total(ranking[0]) <= times[is_supported].min() * 1.01
    assert total(ranking[0]) <= times.min() * 1.01 * (1 + max(ranking[0].estimate.error, odd.error))


def test_the_vendor_is_never_faster(shared):
    """A sample; `bench/tuning.py vendor` takes every row."""
    with (shared / "data/vendor_tilings.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["status"] == "0"]
    for row in rows[::60]:
        types = row["a_dtype"], row["c_dtype"], row["bias_dtype"] or None
        flags = int(row["trans_a"]), int(row["trans_b"])
        formats = (row[f"{name}_format"] for name in "abc")
        p = aj.Problem(*(int(row[axis]) for axis in "MNK"), *types, *flags, *formats, row["soc"])
        theirs = host.TCubeTiling(**{name: int(row[name]) for name in host.TCubeTiling().to_dict()})
        ours = fastest(p, cores=int(row["dim"]), split_k=row["split_k"] == "1")
        assert ours <= aj.estimate(p, theirs).total_us, row


@pytest.mark.parametrize("seed", range(300, 308))
def test_the_documented_rules_hold_too(seed):
    p = random_problem(seed)
    c0, size = 256 // BITS[p.dtype], BITS[p.dtype] / 8
    ranking = aj.tune(p, 60, **QUICK)
    for t in (one.tiling for one in ranking if one.reason != "the same tiling"):
        m = oracle.up(t.baseM, c0) if p.trans_a else t.baseM
        n = t.baseN if p.trans_b else oracle.up(t.baseN, c0)
        scales = 8 * t.baseN * (p.out_dtype == "int8" or (size <= 1 and p.out_dtype == "float16"))
        assert max(m * t.dbL0A, n * t.dbL0B) * t.baseK * size <= 65536
        assert (m * t.depthA1 + n * t.depthB1) * t.baseK * size + scales <= 524032
        assert t.baseK % 16 == 0 or (p.trans_b and not p.trans_a)
        few, many = sorted(-(-t.singleCoreK // (t.baseK * step)) for step in (t.stepKa, t.stepKb))
        assert many % few == 0


def test_the_search_repeats_and_keeps_to_its_budget():
    p = aj.Problem(8192, 8192, 8192)
    first, second = (aj.tune(p, candidates=10_000) for _ in range(2))
    assert first == second and first.searched == 10_000
    assert str(pickle.loads(pickle.dumps(first))) == str(first)


def test_k_is_split_only_where_that_is_safe_or_asked_for():
    def splits(p, **request):
        return any(one.tiling.singleCoreK < p.k for one in aj.tune(p, 100, **QUICK, **request))

    narrow, biased = replace(LONG_K, out_dtype="float16"), replace(LONG_K, bias_dtype="float32")
    assert splits(LONG_K) and splits(narrow, split_k=True) and splits(biased, options="split_k")
    assert not (splits(LONG_K, split_k=False) or splits(narrow) or splits(biased))


def test_cores_templates_and_options():
    p = aj.Problem(2000, 3000, 500)
    assert max(one.tiling.usedCoreNum for one in aj.tune(p, cores=5, **QUICK)) == 5
    assert aj.tune(p, 1, mix=True, **QUICK).default.tiling.usedCoreNum > 24
    norm = aj.tune(p, template="Norm", constant_tiling=True, strategies=False, **QUICK)
    assert {one.template for one in norm} == {"norm"} and norm.other.template == "mdl"
    assert norm[0].estimate == aj.estimate(p, norm[0].tiling, "norm", constant_tiling=True)
    both = aj.tune(p, 200, template="any", candidates=200)
    assert {one.template for one in both} == {"norm", "mdl"} and both.other is None
    assert sorted(map(total, both)) == list(map(total, both))


def test_a_calibration_reaches_the_search(tmp_path):
    usual = timing.Calibration()
    slow = replace(usual, constants=usual.constants._replace(setup_us=3 * usual.constants.setup_us))
    slow.save(tmp_path / "slow.json")
    best = aj.tune(LONG_K, 1, calibration=tmp_path / "slow.json", **QUICK)[0]
    assert best.estimate == aj.estimate(LONG_K, best.tiling, calibration=slow)
    assert total(best) > aj.estimate(LONG_K, best.tiling, calibration=usual).total_us


def test_users_tilings_are_compared_and_may_win():
    p = aj.Problem(1000, 3000, 2000)
    good, poor = aj.tune(p, 1).plain.tiling, hand_tiling(1000, 3000, 2000)
    illegal = copy.copy(good)
    illegal.depthA1 *= 100
    mine = {"good": good, "poor": poor, "bad": illegal}
    ranking = aj.tune(p, compare=mine, candidates=100, strategies=False)
    assert total(ranking[0]) <= total(ranking.given[0])
    good, poor, bad = ranking.given
    assert good.ties_best and not poor.ties_best and not poor.ties_default
    assert poor.speedup == total(ranking.default) / total(poor) < 1
    assert poor.reason.startswith(f"1 core, not {ranking.default.tiling.usedCoreNum}; ")
    assert "R11" in {violation.rule for violation in bad.violations} and "illegal: R11" in str(
        ranking
    )
    for one in ranking:
        assert one.ties_best == (
            total(one)
            <= total(ranking[0]) * (1 + max(one.estimate.error, ranking[0].estimate.error))
        )


def test_a_users_tiling_that_cannot_run_never_wins():
    p = aj.Problem(64, 4096, 64, b_format="NZ")
    mid_fractal = hand_tiling(64, 4096, 64, share=(64, 171, 64), stepKa=1, stepKb=1)
    assert aj.check_tiling(p, mid_fractal) == []
    assert all(
        one.tiling.singleCoreN % 16 == 0 for one in aj.tune(p, 100, compare=mid_fractal, **QUICK)
    )


@pytest.mark.parametrize(
    ("code", "text", "request_"),
    [
        ("bad-argument", "top is 0", {"top": 0}),
        ("bad-argument", "must be an integer", {"top": 2.5}),
        ("bad-argument", "candidates", {"candidates": 10**9}),
        ("bad-argument", "template", {"template": "basic_api"}),
        ("bad-argument", "nbuffer33", {"options": "nbuffer33"}),
        ("bad-argument", "strategies", {"strategies": "all"}),
        ("bad-argument", "for a kernel", {"reference": print}),
        ("bad-core-count", "a batch", {"batch": 4, "cores": 3}),
        ("bad-argument", "no option named", {"core": 4}),
        ("bad-argument", "int8", {"split_k": True}),
        ("bad-argument", "load_tiling", {"compare": "mine.json"}),
        ("bad-core-count", "49", {"cores": 49}),
        ("bad-shape", "yours 1", {"compare": [hand_tiling(16, 16, 32)]}),
    ],
)
def test_bad_requests(code, text, request_):
    with raises(code, text):
        aj.tune(aj.Problem(64, 64, 64, out_dtype="int8"), **request_)
