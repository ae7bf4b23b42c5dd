import json

import ascend_jit as aj
from ascend_jit.regress.fuzzing.space import FuzzSpace
from tests.support import ROOT, hand_tiling


def test_the_built_in_operators(quick):
    report = json.loads(quick("fuzz --cases 120 --max-extent 100 --json").stdout)
    assert (report["cases"], report["failed"], len(report["operators"])) == (120, 0, 5)


def test_a_draw_depends_on_its_seed_and_number_and_keeps_to_the_settings():
    space = FuzzSpace.of({"dtype": "bf16,int8", "n": "8:64:8", "op": "matmul"}, 50, True)
    draws = [space.draw(1, number) for number in range(60)]
    assert draws[7] == space.draw(1, 7) != space.draw(2, 7)
    assert {draw["dtype"] for draw in draws} == {"bf16", "int8"}
    assert {draw["n"] for draw in draws} <= set(range(8, 65, 8))
    assert len({draw.get("baseM") for draw in draws}) > 3


def test_a_users_fault_shrinks_to_a_case_that_reproduces_it(quick, folder):
    source = (ROOT / "kernels" / "multi_core.py").read_text()
    (folder / "good.py").write_text(source)
    (folder / "bad.py").write_text(source.replace("gm_bias[column]", "gm_bias"))
    quick("fuzz --kernel good.py:multi_core --cases 20")
    report = json.loads(quick("fuzz --kernel bad.py:multi_core --cases 20 --json", 1).stdout)
    (failure,) = report["failures"]
    assert [failure["shrunk"][axis] for axis in "mnk"] == [1, 17, 1]
    assert "Wrong columns: 16." in quick(failure["command"].removeprefix("ascend-jit "), 1).output


def test_impossible_settings_are_refused(quick):
    assert "no legal case" in quick("fuzz --set dtype=int8 --set bias_dtype=fp16", 2).output


def test_an_int8_result_in_blocks_needs_whole_blocks():
    """Fuzzing found that the launch refused this tiling while `check_tiling` passed it."""
    problem = aj.Problem(1, 17, 1, out_dtype="int8", c_format="NZ")
    tiling = hand_tiling(1, 17, 1, stepKa=1, stepKb=1)
    assert [violation.rule for violation in aj.check_tiling(problem, tiling)] == ["R6"]


def test_a_kernel_without_a_tiling(quick, folder):
    (folder / "k.py").write_text("def k(a, b):\n    return a.astype('f4') @ b.astype('f4')")
    assert "5 matmul" in quick("fuzz --kernel k.py:k --cases 5").output
