"""Cores that write equal values to one place, and then read them."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.oracle import small
from tests.support import (
    barrier,
    hand_tiling,
    loaded,
    raises,
    run_body,
    run_vector,
    user_workspace,
    warns,
    with_inputs,
)


def test_both_vector_cores_run_one_batch_through_one_workspace():
    a, b, c = small((16, 3, 32)), small((16, 3, 32), seed=1), np.zeros((16, 3, 16), np.float32)
    types = [ac.MatmulType("GM", "ND", x.dtype, x is b, "BSNGD") for x in (a, b, c)]
    axes = {"B": 1, "S": 16, "N": 1, "G": 3, "D": 32}
    fields = {f"{name}LayoutInfo{axis}": n for name in "AB" for axis, n in axes.items()}
    axes = {"B": 1, "S1": 16, "N": 1, "G": 3, "S2": 16}
    fields |= {f"CLayoutInfo{axis}": n for axis, n in axes.items()}

    def body(mm, a, b, c):
        with_inputs(mm, a, b).SetTensorB(b, True)
        mm.SetWorkspace(user_workspace())
        mm.IterateNBatch(1, 3, 3, False)
        ac.DataCopy(c, loaded(user_workspace(), 768), 768)

    options = {"config": ac.GetNormalConfig(batchLoop=True), "both_vectors": True}
    with warns("equal-writes"):
        tiling = hand_tiling(16, 16, 32, BatchNum=3, **fields)
        run_body(body, tiling, a, b, c, types=types, cube_only=False, **options)
    np.testing.assert_array_equal(c, np.einsum("mgk,ngk->mgn", a.astype("f4"), b))


def play(*scripts):
    """Each core fills eight elements with a digit, or the first four at `h`, or reads them."""
    seen = []

    def body(x):
        for step in scripts[ac.GetBlockIdx()]:
            if step == "r":
                seen.append(loaded(x, 8).GetValue(7))
            else:
                ac.InitOutput(x, *((4, 1) if step == "h" else (8, int(step))))
                barrier()

    run_vector(body, np.zeros(8, np.int32), blocks=len(scripts))
    return seen


@pytest.mark.parametrize("scripts", [("1r", "1r"), ("1r", "1r", "1rr"), ("1", "1r"), ("1r", "h")])
def test_each_reads_what_it_wrote_itself(scripts):
    with warns("equal-writes"):
        assert set(play(*scripts)) == {1}


@pytest.mark.filterwarnings("ignore:.*equal-writes")
@pytest.mark.parametrize(
    "scripts",
    [
        ("1r", "2r"),
        ("r", "0"),  # the value is there only by chance
        ("1", "1", "r"),
        ("1r", "r1"),
        ("1", "hr"),
        ("21", "1r"),  # it could read the 2
        ("2r1r", "1"),
        ("1r", "1r2"),
        ("1r", "1r", "2"),
    ],
)
def test_any_order_that_could_change_a_read_is_a_race(scripts):
    with raises("race"):
        play(*scripts)
