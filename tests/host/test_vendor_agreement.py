import pytest

from ascend_jit import Problem, check_tiling
from bench.tiler_agreement import agreement, read_answers
from tests.host.guarantees import broken_guarantees


@pytest.fixture(scope="module")
def answers(shared):
    return read_answers(shared / "data" / "vendor_tilings.csv")


def problem_of(row):
    return Problem(
        *(int(row[axis]) for axis in "MNK"),
        *(row[name] or None for name in ("a_dtype", "c_dtype", "bias_dtype")),
        *(int(row[name]) for name in ("trans_a", "trans_b")),
        *(row[name] for name in ("a_format", "b_format", "c_format", "soc")),
    )


def test_both_tilers_answers_pass_the_check(answers):
    tilings = [(row, tiling) for row, *both in answers for tiling in both if tiling is not None]
    assert len(tilings) > 700
    for row, tiling in tilings:
        assert check_tiling(problem_of(row), tiling) == [], row


def test_the_vendor_keeps_the_guarantees_that_we_list(answers):
    unpinned = [
        (row, vendor)
        for row, vendor, _ in answers
        if vendor and row["fix_base_m"] == row["fix_base_n"] == "-1" and row["traverse"] == "NOSET"
    ]
    assert len(unpinned) > 250
    for row, vendor in unpinned:
        assert broken_guarantees(problem_of(row), int(row["dim"]), vendor) == [], row


@pytest.mark.parametrize(
    ("measure", "floor"),
    [
        ("Grid of cores", 0.98),
        ("baseM x baseN", 0.98),
        ("baseK", 0.98),
        ("iterateOrder", 0.97),
        ("stepM and stepN", 0.97),
        ("All 50 fields", 0.9),
        ("Accepted by us too", 0.99),
        ("Refused by us too", 0.9),
    ],
)
def test_we_pick_like_the_vendor(answers, measure, floor):
    hits = agreement(answers)[measure]
    assert sum(hits) / len(hits) >= floor
