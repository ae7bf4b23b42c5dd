"""What keeps many cases quick and small changes no result."""

import gc

from ascend_jit import AscendError, Problem
from ascend_jit.regress import runner
from ascend_jit.regress.case import Case, skipped
from ascend_jit.regress.suite import load
from ascend_jit.workers import Pool, map_items


def test_bundled_cases_keep_their_own_outcomes():
    cases = [
        Case("plain", "", Problem(5, 6, 7)),
        Case("warns", "", Problem(17, 17, 16, c_format="NZ")),
        skipped("skipped", "", "No."),
        Case("refused", "", Problem(3, 3, 3, "int4")),
        Case("batch", "", Problem(5, 6, 8), "batch_matmul", (2, 2)),
    ]
    together, alone = (
        [outcome | {"seconds": 0} for outcome in outcomes]
        for outcomes in (runner.execute_bundle(cases), map(runner.execute, cases))
    )
    assert together == alone
    assert [each["status"] for each in together] == ["pass", "pass", "skip", "error", "pass"]
    assert ["warnings" in each for each in together] == [False, True, False, False, False]


def test_a_crash_in_a_bundle_costs_one_case(monkeypatch):
    sizes = []

    def crashing(bundle):
        sizes.append(len(bundle))
        if any(case.id == "30" for case in bundle):
            raise AscendError("crashed", "The process ended.")
        return [{"status": "pass"} for _ in bundle]

    monkeypatch.setattr(runner, "map_items", lambda _, items, p, **k: map_items(crashing, items, p))
    cases = [Case(str(index), "", Problem(1, 1, 1)) for index in range(50)]
    results = [result for _, result in runner.results_of(cases, Pool())]
    assert sorted(int(result["id"]) for result in results) == list(range(50))
    assert [result["id"] for result in results if result["status"] != "pass"] == ["30"]
    assert max(sizes) > 1


def test_a_long_suite_is_held_in_little_memory(folder):
    (folder / "s.csv").write_text("id,m,n,k\n" + "".join(f"c{m},{m},2,3\n" for m in range(1, 1031)))
    before = sum(type(each) is Case for each in gc.get_objects())
    cases = load(["s.csv"], {})[0]
    assert sum(type(each) is Case for each in gc.get_objects()) - before < 256
    some = cases.where(lambda case: case.problem.m % 2).where(lambda case: case.problem.m > 250)
    assert [case.problem.m for case in some] == list(range(251, 1031, 2))
    assert (len(cases), len(some)) == (1030, 390)
