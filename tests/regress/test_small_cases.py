"""Small cases run as large ones do, and many of them take little memory."""

import gc

import ascend_jit as aj
from ascend_jit import Problem
from ascend_jit.regress import runner
from ascend_jit.regress.results import skipped
from ascend_jit.regress.suite import load
from ascend_jit.trial.case import Case
from ascend_jit.trial.tilings import tiling_for


def test_each_case_keeps_its_own_outcome():
    cases = [
        Case("plain", "", Problem(5, 6, 7)),
        Case("warns", "", Problem(17, 17, 16, c_format="NZ")),
        skipped("skipped", "", "No."),
        Case("refused", "", Problem(3, 3, 3, "int4")),
        Case("batch", "", Problem(5, 6, 8), "batch_matmul", (2, 2)),
    ]
    outcomes = list(map(runner.execute, cases))
    assert [each["status"] for each in outcomes] == ["pass", "pass", "skip", "error", "pass"]
    assert ["warnings" in each for each in outcomes] == [False, True, False, False, False]


def test_a_small_case_runs_on_its_tilings_cores_with_the_bits_of_one():
    problem = Problem(100, 120, 90)
    for case, cores in (
        (Case("", "", problem), aj.make_tiling(problem).usedCoreNum),
        (Case("", "", problem, "batch_matmul", (5, 5)), 5),
    ):
        with aj.profile() as profile:
            outcome = runner.execute(case)
        assert outcome["cores"] == len(profile.estimate.cores) == cores > 1
        assert outcome["hash"] == runner.execute(case._replace(cores=1))["hash"]


def test_a_completed_tiling_stays_within_the_l1_that_the_tilers_plan_for():
    given = {"baseM": 128, "baseN": 256, "baseK": 64, "stepKa": 8, "stepKb": 4}
    tiling = tiling_for(Problem(256, 256, 2048), given, cores=1)
    assert (tiling.depthA1, tiling.depthB1, tiling.dbL0A) == (8, 4, 2)


def test_a_long_suite_is_held_in_little_memory(folder):
    (folder / "s.csv").write_text("id,m,n,k\n" + "".join(f"c{m},{m},2,3\n" for m in range(1, 1031)))
    before = sum(type(each) is Case for each in gc.get_objects())
    cases = load(["s.csv"], {})[0]
    assert sum(type(each) is Case for each in gc.get_objects()) - before < 256
    some = cases.where(lambda case: case.problem.m % 2).where(lambda case: case.problem.m > 250)
    assert [case.problem.m for case in some] == list(range(251, 1031, 2))
    assert (len(cases), len(some)) == (1030, 390)
