"""`check_tiling`, `matmul` and a kernel judge a tiling alike."""

import csv
import random
import re
from collections import Counter

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.host.cube_tiling import FIELDS
from tests.support import WORKSPACE, gm_type, hand_tiling

pytestmark = pytest.mark.filterwarnings("ignore:.*unconfirmed-on-a2")
PROBLEM = aj.Problem(32, 32, 512)
A, B = np.ones((32, 512), "f2"), np.ones((512, 32), "f2")


def random_tiling(rng):
    base = [rng.choice((16, 64, 128, 128, 256, 256, 512, 40)) for _ in "MN"]
    fields = {name: rng.choice((1, 2)) for name in ("dbL0A", "dbL0B")}
    for depth, step, k_step in (("depthA1", "stepM", "stepKa"), ("depthB1", "stepN", "stepKb")):
        fields[step], fields[k_step] = rng.choice((1, 1, 1, 2)), rng.choice((1, 2, 3, 4, 8, 16))
        fields[depth] = fields[step] * fields[k_step] * rng.choice((1, 1, 2, 2, 2, 3))
    return hand_tiling(32, 32, 512, base=(*base, rng.choice((32, 64, 64, 128))), **fields)


@ac.kernel(cube_only=True)
def register(workspace, tiling, problem, config):
    inputs, result = gm_type(problem.dtype), gm_type(problem.out_dtype)
    bias = gm_type(problem.bias_dtype or problem.out_dtype)
    matmul = ac.Matmul(inputs, inputs, result, bias, config)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), matmul, tiling)


def refusal(run, *arguments, **keywords):
    try:
        run(*arguments, **keywords)
    except aj.KernelError as error:
        assert error.code == "illegal-tiling"
        return re.findall(r"\b(R\d+): ", error.message)
    return []


def kernels_verdict(problem, tiling, template):
    config = ac.CFG_NORM if template == "norm" else ac.CFG_MDL
    return refusal(register[1], WORKSPACE, tiling, problem, config)


@pytest.mark.parametrize("template", ["mdl", "norm"])
def test_random_tilings_get_one_verdict(template):
    rng, seen = random.Random(0), Counter()
    for _ in range(400):
        tiling = random_tiling(rng)
        broken = [each.rule for each in aj.check_tiling(PROBLEM, tiling, template=template)]
        assert refusal(aj.matmul, A, B, tiling=tiling, template=template) == broken
        assert kernels_verdict(PROBLEM, tiling, template) == broken
        seen.update(broken or ["legal"])
    assert min(seen[rule] for rule in ("legal", "R6", "R7", "R8", "R9", "R11")) > 10


def test_a_tiling_may_fill_l1():
    steps = {"stepKa": 8, "stepKb": 4, "depthA1": 16, "depthB1": 8}
    tiling = hand_tiling(32, 32, 512, base=(128, 256, 64), **steps)
    assert (aj.matmul(A, B, tiling=tiling) == 512).all()
    tiling.isBias = 1
    (violation,) = aj.check_tiling(aj.Problem(32, 32, 512, bias_dtype="float32"), tiling)
    assert violation.message.endswith("L1 has 524,288. Lower depthA1 to 8, or depthB1 to 4.")


def test_a_verdict_follows_the_tilings_changes():
    tiling = aj.make_tiling(PROBLEM)
    aj.check_tiling(PROBLEM, tiling).append("a caller's own entry")
    assert aj.check_tiling(PROBLEM, tiling) == []
    tiling.baseM = 17
    assert [violation.rule for violation in aj.check_tiling(PROBLEM, tiling)] == ["R6"]


@pytest.mark.parametrize("name", ["silicon_tiled.csv", "silicon_tiled_2.csv"])
def test_measured_tilings_are_legal(name, shared):
    with (shared / "data" / name).open() as stream:
        rows = [row for row in csv.DictReader(stream) if "950" not in row["soc"]]
    complete = [row for row in rows if all(row[key] for key in ("singleCoreM", "depthA1"))]
    assert len(complete) > 10
    for row in complete:
        fields = {name: int(row[name]) for name in FIELDS if row.get(name)}
        k, has_bias = int(row["K"]), row["bias"] == "1"
        tiling = ac.TCubeTiling(**fields, Ka=k, Kb=k, isBias=has_bias)
        bias = ("int32" if row["a_dtype"] == "int8" else "float32") if has_bias else None
        problem = aj.Problem(tiling.M, tiling.N, k, row["a_dtype"], None, bias, soc=row["soc"])
        template = "norm" if row["template"] == "norm" else "mdl"
        deals = "round_robin" in row["extras"] or "l2_split" in row["extras"]
        assert not aj.check_tiling(problem, tiling, template=template, deals_shares=deals), row
        assert kernels_verdict(problem, tiling, template) == [], row["case"]
