import shutil
from collections import Counter

import pytest

from bench.mutants import mutations
from bench.mutants.study import CHANGES, HANGS, HAZARD, KERNELS, Subject, study

NEEDS_COMPILER = pytest.mark.skipif(
    not (shutil.which("clang++") or shutil.which("g++")), reason="there is no C++ compiler"
)


def test_no_broken_offset_tail_extent_or_barrier_of_two_stage_survives():
    kinds = {mutations.BETWEEN_CORES, *mutations.OTHERS} - {mutations.NO_CALL}
    fates = study([Subject(KERNELS / "two_stage.py", [*kinds])])
    assert {fate.kind for fate in fates if fate.fault} == kinds
    assert [fate for fate in fates if bool(fate.fault) != bool(fate.caught)] == []


@pytest.mark.parametrize("suffix", ["py", pytest.param("asc", marks=NEEDS_COMPILER)])
def test_the_checks_and_the_judge_agree_on_every_broken_flag_of_column_sums(suffix):
    fates = study([Subject(KERNELS / f"column_sums.{suffix}", mutations.SYNCHRONISATION)])
    faults = Counter(fate.fault for fate in fates)
    assert faults[HAZARD] > 25 and faults[HANGS] > 10 and faults[None] > 0 and CHANGES not in faults
    assert [fate for fate in fates if bool(fate.fault) != bool(fate.caught)] == []
