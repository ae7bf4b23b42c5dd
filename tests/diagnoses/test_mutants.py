from bench import mutants


def test_no_broken_offset_tail_extent_or_barrier_of_two_stage_survives():
    outcomes = {
        (mutant.kind, outcome)
        for _, mutant, outcome in mutants.study([mutants.KERNELS / "two_stage.py"])
        if mutant.kind != mutants.NO_CALL and outcome != mutants.HARMLESS
    }
    assert {kind for kind, _ in outcomes} == set(mutants.KINDS) - {mutants.NO_CALL}
    assert {outcome for _, outcome in outcomes} == {mutants.ERROR, mutants.WARNING}
