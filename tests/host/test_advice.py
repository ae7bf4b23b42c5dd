"""Following a violation's advice to the letter gives a legal tiling."""

import copy
import random
import re
from collections import Counter

import pytest

from ascend_jit import Problem, check_tiling, make_tiling
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips import find_chip
from ascend_jit.host.cube_tiling import FIELDS
from ascend_jit.host.rules import Variant, core_violations
from tests.host.oracle import TYPES

NAME = "|".join(FIELDS[5:]) + "|usedCoreNum"
SIZES = (0, 8, 16, 40, 48, 64, 80, 128, 208, 256, 272, 512, 1000, 1024, 2048, 4096, 70_000)
COUNTS = (0, 1, 2, 3, 4, 6, 8, 15, 16, 33, 64)
VALUES = {
    **{f"{field}{axis}": SIZES for field in ("base", "singleCore") for axis in "MNK"},
    **dict.fromkeys(("depthA1", "depthB1", "stepM", "stepN", "stepKa", "stepKb"), COUNTS),
    **dict.fromkeys(("dbL0A", "dbL0B", "dbL0C", "isBias", "iterateOrder"), (0, 0, 1, 2, 3)),
    "usedCoreNum": COUNTS,
    "shareUbSize": (-1, 2**20),
}


def spoilt_tilings(seed, problems):
    rng = random.Random(seed)
    for _ in range(problems):
        shape = [rng.randint(1, rng.choice((100, 1500, 20_000))) for _ in "MNK"]
        problem = Problem(*shape, *rng.choice(TYPES), c_format=rng.choice(("ND", "NZ")))
        legal = make_tiling(problem)
        for _ in range(12):
            names = rng.sample(sorted(VALUES), rng.choice((1, 2, 3, 6)))
            yield problem, changed(legal, {name: rng.choice(VALUES[name]) for name in names})


def changed(tiling, setting):
    tiling = copy.copy(tiling)
    vars(tiling).update(setting)
    return tiling


def offers_in(violation):
    """Each setting that a message's advice suggests."""
    message = re.split(r" If the kernel| Only the Norm|, or change the", violation.message)[0]
    facts, _, advice = message.rpartition(". ")
    subject = facts.split()[0]
    if long := re.search(r"Change (\d+)", advice):
        subject = re.search(rf"(stepK.) is {long[1]}\b", facts)[1]
    advice = advice.removeprefix("Call SetBias(True) on the tiler, or drop the bias, or ")
    for offer in re.split(r"\bor (?!less)", advice.replace("1 for both", "dbL0A 1, dbL0B 1")):
        setting = dict(re.findall(rf"({NAME}) (?:to |that fits is )?(\d+)", offer))
        if bare := re.search(r"(?:^|Use |such as |Set it to |Change \d+ to )(\d+)", offer):
            setting[subject] = bare[1]
        assert setting, violation
        yield {name: int(value) for name, value in setting.items()}


@pytest.mark.parametrize(("template", "deals"), [("mdl", False), ("norm", False), ("mdl", True)])
def test_every_offer_gives_a_legal_tiling(template, deals):
    seen, kernel = Counter(), {"template": template, "deals_shares": deals}
    for problem, tiling in spoilt_tilings(0, 100):
        for violation in check_tiling(problem, tiling, **kernel):
            seen[violation.rule] += 1
            for setting in offers_in(violation):
                assert check_tiling(problem, changed(tiling, setting), **kernel) == [], violation
    assert seen.keys() == {"bias", *(f"R{n}" for n in range(1, 16 if template == "mdl" else 13))}


@pytest.mark.parametrize("field", Variant._fields)
def test_a_kernels_advice_suits_its_variant(field):
    chip, variant, seen = find_chip("910B1"), Variant(**{field: True}), set()
    for problem, tiling in spoilt_tilings(1, 40):
        bias = problem.bias_dtype and as_dtype(problem.bias_dtype)
        kernel = {"dtype": as_dtype(problem.dtype), "bias_dtype": bias, "chip": chip, "mdl": True}
        for violation in core_violations(tiling, **kernel, variant=variant):
            seen.add(violation.rule)
            for setting in offers_in(violation):
                mended = changed(tiling, setting)
                assert core_violations(mended, **kernel, variant=variant) == [], violation
    assert seen > {"R11", "R13"}
    assert ("R23" in seen) == variant.special_mdl


def test_advice_gets_past_two_rules_that_undo_each_other():
    """R8 would halve baseN, which an int8 result in NZ needs to be 32."""
    problem = Problem(176, 32, 28, out_dtype="int8", c_format="NZ")
    tiling = changed(make_tiling(problem, 1), {"baseN": 32, "baseK": 1000, "dbL0A": 2, "dbL0B": 2})
    for violation in check_tiling(problem, tiling):
        for setting in offers_in(violation):
            mended = changed(tiling, setting)
            assert (check_tiling(problem, mended), mended.baseN) == ([], 32)


def test_advice_names_what_must_change_with_it():
    problem = Problem(64, 64, 1000)
    (violation,) = check_tiling(problem, changed(make_tiling(problem, 1), {"usedCoreNum": 0}))
    assert violation.message == "usedCoreNum is 0; it must be 1 or more. Use usedCoreNum 1."
    split = changed(make_tiling(problem, 1), {"singleCoreK": 500, "usedCoreNum": 2})
    (violation,) = check_tiling(problem, split)
    assert violation.message.endswith("Use 1000 (with usedCoreNum 1) or 512.")
