import json
from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.timing import Calibration, Measurement, Overlap
from ascend_jit.timing.calibration import BUILT_IN
from ascend_jit.timing.fitting import Fit, gather
from tests.support import raises

SHAPES = [
    (4096, 4096, 4096),
    (16, 8192, 8192),
    (64, 256, 256),
    (1024, 2048, 512),
    (2048, 512, 8192),
]
PROBLEMS = [aj.Problem(*shape, soc="910B4-1") for shape in SHAPES]
UNSEEN = aj.Problem(3072, 1024, 2048, soc="910B4-1")
TABLES = ("tiled", "library", "tiled_2", "library_2")
MOST_ERRORS = (0.02, 0.05), (0.07, 0.11), (0.05, 0.06), (0.06, 0.08)  # each one's median and mean


def test_a_fit_finds_a_chip_at_an_idle_clock(tmp_path, monkeypatch):
    built_in = Calibration.load(BUILT_IN)
    idle = replace(built_in, constants=built_in.constants._replace(clock=800 / 1500))
    times = [Measurement(p, total_us=aj.estimate(p, calibration=idle).total_us) for p in PROBLEMS]
    fitted = aj.calibrate(times, out=tmp_path / "mine.json")
    assert fitted.constants.clock == pytest.approx(800 / 1500, rel=0.1)
    assert fitted.accuracy["library"]["before"].median > 0.3
    assert Calibration.load(tmp_path / "mine.json") == fitted

    assert aj.estimate(UNSEEN).outside_calibration
    monkeypatch.setenv("ASCEND_JIT_CALIBRATION", str(tmp_path / "mine.json"))
    e = aj.estimate(UNSEEN)
    assert e.total_us == pytest.approx(aj.estimate(UNSEEN, calibration=idle).total_us, rel=0.03)
    assert not e.outside_calibration


def test_a_fit_finds_a_faster_chip_and_doubts_its_name():
    fitted = aj.calibrate(
        [Measurement(p, total_us=0.7 * aj.estimate(p).total_us) for p in PROBLEMS]
    )
    sped_up, plain = (aj.estimate(UNSEEN, calibration=c).total_us for c in (fitted, None))
    assert sped_up == pytest.approx(0.7 * plain, rel=0.05)
    assert "Is soc right?" in " ".join(fitted.notes)


def test_slow_start_ups_leave_large_products_alone():
    tiny = [aj.Problem(16 * i, 64, 128) for i in range(1, 5)]
    fitted = aj.calibrate([Measurement(p, total_us=2.5 + aj.estimate(p).total_us) for p in tiny])
    assert fitted.accuracy["library"]["fitted"].median < 0.03
    slowed, plain = (aj.estimate(PROBLEMS[0], calibration=c).total_us for c in (fitted, None))
    assert slowed == pytest.approx(plain, rel=0.08)


def test_times_in_another_unit_stop_at_the_bounds_and_say_so():
    fitted = aj.calibrate(Measurement(PROBLEMS[0], total_us=9e5))
    assert "microseconds" in " ".join(fitted.notes)


def test_there_must_be_something_to_fit():
    for nothing in ([], Measurement(UNSEEN), Measurement(UNSEEN, total_us=1, is_suspect=True)):
        with raises("no-measurements"):
            aj.calibrate(nothing)
    with raises("bad-value", "total_us"):
        Measurement(UNSEEN, total_us=float("nan"))


@pytest.mark.parametrize(
    ("change", "fragment"),
    [
        (lambda d: d.update(version=2), "Upgrade"),
        (lambda d: d.pop("format"), "format"),
        (lambda d: d["constants"].pop("clock"), "lacks 'clock'"),
        (lambda d: d["constants"].update(clock=0), "clock is 0"),
        (lambda d: d["constants"].update(setup_us="3"), "setup_us"),
        (lambda d: d["constants"].update(speed=1), "no constant 'speed'"),
        (lambda d: d["coverage"].update(least=[1]), "no calibration"),
        (lambda d: d["class_errors"].update(outside="nan"), "not a number"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, fragment):
    document = json.loads(BUILT_IN.read_text())
    change(document)
    (tmp_path / "c.json").write_text(json.dumps(document))
    with raises("bad-calibration", fragment):
        aj.estimate(UNSEEN, calibration=tmp_path / "c.json")


def test_a_file_from_before_the_later_constants_opens_whole(tmp_path):
    document, built_in = json.loads(BUILT_IN.read_text()), Calibration.load(BUILT_IN)
    document["constants"] = dict(list(document["constants"].items())[:15], setup_us=9.0)
    assert list(document["constants"])[-1] == "event_gap_us"
    document["accuracy"]["library"]["held_out"]["median"] = 0.3
    del document["class_errors"]
    (tmp_path / "old.json").write_text(json.dumps(document))
    old = Calibration.load(tmp_path / "old.json")
    assert old.constants == built_in.constants._replace(setup_us=9.0)
    assert old.coverage == built_in.coverage
    assert aj.estimate(aj.Problem(4096, 4096, 4096), calibration=old).error == 0.3


def test_the_error_follows_the_class_of_the_prediction():
    def error(*shape, **more):
        return aj.estimate(aj.Problem(*shape, **more)).error

    usual = error(4096, 4096, 4096)
    assert 0.05 <= usual < error(256, 256, 256) < error(4096, 4096, 4096, "float32")
    assert usual < error(4096, 4096, 4096, soc="910B2C")
    assert error(4096, 4096, 4096, "float32") < error(4096, 4096, 4096, "int4")
    unaligned = aj.estimate(aj.Problem(1024, 1001, 4096, "int8"))
    assert unaligned.error >= 0.25 and unaligned.outside_calibration
    assert "unaligned int8" in " ".join(unaligned.notes)
    fused = aj.estimate(aj.Problem(4096, 4096, 4096), overlap=Overlap("matmul_all_reduce"))
    assert fused.error >= 0.25


def test_a_class_gets_its_error_from_sources_that_were_left_out():
    large = [aj.Problem(1024 * i, 4096, 2048) for i in range(1, 4)]
    fitted = aj.calibrate(
        Measurement(p, total_us=factor * aj.estimate(p).total_us, study=f"{p.m}", source=source)
        for source, factor in (("fast", 1.0), ("slow", 1.5))
        for p in large
    )
    assert fitted.accuracy["library"]["held_out"].median < 0.3
    assert 0.3 < aj.estimate(large[0], calibration=fitted).error < 0.5


def test_the_built_in_constants_are_the_fit_to_the_published_times(shared):
    tables = [shared / f"data/silicon_{name}.csv" for name in TABLES]
    found, _ = gather(tables)
    fit, built_in = Fit(found, Calibration()), Calibration.load(BUILT_IN)
    assert list(fit.solve(fit.counts)) == pytest.approx(list(built_in.constants), rel=0.05)
    predicted = np.array(
        [aj.estimate(m.problem, m.tiling, m.template, m.options).total_us for m in found]
    )
    for kind, rows in (("tiled", ~fit.is_library), ("library", fit.is_library)):
        stored = built_in.accuracy[kind]["fitted"]
        assert fit.accuracy(predicted, rows)[:3] == pytest.approx(stored[:3], abs=1e-3)

    table_of = np.repeat(TABLES, [len(gather(table)[0]) for table in tables])
    for name, (median, mean) in zip(TABLES, MOST_ERRORS, strict=True):
        errors = fit.accuracy(predicted, table_of == name)
        assert errors.median < median and errors.mean < mean, name
    first = fit.accuracy(predicted, table_of == "tiled")
    assert first.pairs_in_order == first.pairs


@pytest.mark.parametrize(
    ("shape", "traits", "batch"),
    [
        ((128, 256, 8192), {"trans_a": True}, 1),
        ((16, 4096, 65536), {"trans_b": True}, 1),
        ((64, 64, 4096), {}, 2),
        ((16, 16, 16), {"dtype": "int8"}, 1),
    ],
)
def test_a_trait_with_few_measurements_gets_a_wide_error(shape, traits, batch):
    predicted = aj.estimate(aj.Problem(*shape, **traits), batch=batch)
    assert (predicted.error, predicted.outside_calibration) == (0.25, True)
