import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_jit import InputError, Problem, check_tiling, make_tiling
from ascend_jit.base.dtypes import float16
from ascend_jit.chips import find_chip
from ascend_jit.host import TCubeTiling
from ascend_jit.host.rules import core_violations
from tests.host.oracle import broken_rules, problems

PROBLEM = Problem(1024, 1024, 1024)
FIELDS = list(TCubeTiling().to_dict())
SIZES = [name for name in FIELDS if name.startswith(("usedCore", "singleCore", "base", "step"))]


def changed(tiling=None, **fields):
    tiling = copy.copy(tiling or make_tiling(PROBLEM, 1))
    for name, value in fields.items():
        setattr(tiling, name, value)
    return tiling


def rules(violations):
    return {violation.rule for violation in violations}


def on_one_core(tiling, mdl):
    return core_violations(tiling, dtype=float16, bias_dtype=None, chip=find_chip("910B1"), mdl=mdl)


edits = st.one_of(
    st.tuples(
        st.sampled_from([*SIZES, "depthA1", "depthB1"]),
        st.integers(1, 64) | st.integers(1, 80).map(lambda n: 8 * n),
    ),
    st.tuples(st.sampled_from(["dbL0A", "dbL0B", "dbL0C"]), st.sampled_from([1, 2])),
    st.tuples(st.just("iterateOrder"), st.integers(-1, 2)),
    st.tuples(st.just("shareUbSize"), st.sampled_from([196352, 196353])),
)


@settings(max_examples=500)
@given(problems(), st.lists(edits, max_size=3))
def test_the_broken_rules_are_the_oracles(problem, edits):
    tiling = changed(make_tiling(problem), **dict(edits))
    assert rules(check_tiling(problem, tiling)) == broken_rules(problem, tiling)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(FIELDS[:33]), st.sampled_from([0, -1, 2**31 - 1, -(2**31)])))
def test_extreme_values_are_reported_and_never_raise(fields):
    tiling = changed(**fields)
    violations = check_tiling(PROBLEM, tiling)
    assert all(str(violation).startswith(f"{violation.rule}: ") for violation in violations)
    if any(fields.get(name, 1) < 1 for name in SIZES):
        assert "R1" in rules(violations)
    assert rules(on_one_core(tiling, mdl=True)) <= rules(violations)


def test_an_empty_tiling_gets_one_plain_message():
    for violations in check_tiling(PROBLEM, TCubeTiling()), on_one_core(TCubeTiling(), mdl=False):
        (violation,) = violations
        assert "never filled" in violation.message


def test_an_oversized_block_is_told_what_fits():
    tiling = changed(baseM=64, baseN=512, baseK=128, depthA1=1, depthB1=1, stepKa=1, stepKb=1)
    (violation,) = check_tiling(PROBLEM, tiling)
    assert str(violation) == (
        "R8: B's base block (baseN 512 x baseK 128, float16) needs 131,072 bytes; L0B has 65,536, "
        "halved by double buffering. The largest baseN that fits is 128; or the largest baseK "
        "that fits is 32."
    )


def test_a_tiling_for_another_problem_is_reported():
    tiling = make_tiling(PROBLEM)
    assert rules(check_tiling(Problem(1024, 512, 1024), tiling)) == {"shape"}
    assert rules(check_tiling(PROBLEM, changed(tiling, Kb=2048))) == {"shape"}
    assert rules(check_tiling(Problem(1024, 1024, 1024, bias_dtype="fp32"), tiling)) == {"bias"}
    wide = make_tiling(Problem(4096, 4096, 64), 48)
    assert rules(check_tiling(Problem(4096, 4096, 64, soc="910B3"), wide)) == {"R3"}


def test_a_hand_tiling_for_the_norm_template_may_leave_fields_at_zero():
    tiling = changed(stepKa=0, stepKb=0, dbL0A=0, dbL0B=0, dbL0C=0, depthA1=3)
    assert check_tiling(PROBLEM, tiling, template="norm") == on_one_core(tiling, mdl=False) == []
    assert rules(check_tiling(PROBLEM, tiling)) == rules(on_one_core(tiling, mdl=True)) == {"R1"}


def test_a_flag_left_at_zero_is_reported_where_a_chip_would_overflow():
    assert check_tiling(PROBLEM, changed(dbL0A=0, dbL0B=0, dbL0C=0)) == []
    tiling = changed(baseK=128, depthA1=1, depthB1=1, stepKa=1, stepKb=1, dbL0A=0)
    assert rules(check_tiling(PROBLEM, tiling)) == {"R2"}


def test_a_core_doubles_l0_only_if_both_flags_say_so():
    tiling = changed(baseK=128, depthA1=1, depthB1=1, stepKa=1, stepKb=1)
    assert rules(on_one_core(tiling, mdl=True)) == {"R8"}
    assert on_one_core(changed(tiling, dbL0A=1), mdl=True) == []


def test_a_core_does_not_care_how_the_work_is_shared_out():
    assert on_one_core(changed(usedCoreNum=0, singleCoreM=5000), mdl=True) == []


def test_only_float32_with_half_aligned_k_may_trim_depth_b1():
    problem = Problem(128, 256, 4096, "float32", trans_b=True)
    tiling = changed(make_tiling(problem, 1), baseK=24, stepKa=1, depthA1=2, stepKb=4, depthB1=7)
    assert check_tiling(problem, tiling) == []
    assert rules(check_tiling(problem, changed(tiling, baseK=32))) == {"R13"}


def test_wrong_arguments_are_refused():
    tiling = make_tiling(PROBLEM)
    with pytest.raises(InputError, match="Expected a Problem"):
        check_tiling(tiling, PROBLEM)
    with pytest.raises(InputError, match="Expected a TCubeTiling"):
        check_tiling(PROBLEM, tiling.to_dict())
    with pytest.raises(InputError, match='"mdl" or "norm"'):
        check_tiling(PROBLEM, tiling, template="ibshare")
