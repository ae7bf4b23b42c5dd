"""kernels/all_gather_matmul_custom/, on the cases of its twin in Python."""

import gc
import itertools
import weakref

import numpy as np
import pytest

from ascend_jit import cxx
from tests.mc2.test_custom import check
from tests.oracle import draw, small
from tests.support import ROOT, raises, warns

pytestmark = pytest.mark.usefixtures("any_compiler")


def operator(*macros):
    folder = ROOT / "kernels/all_gather_matmul_custom"
    return cxx.load_operator(folder, defines=dict.fromkeys(macros))


@pytest.mark.parametrize(
    ("trans_a", "trans_b", "index"), list(itertools.product([False, True], [False, True], [0, 1]))
)
def test_transposes_and_either_operand(trans_a, trans_b, index):
    flags = {"isTransA": trans_a, "isTransB": trans_b, "gatherIndex": index, "call": operator()}
    check(2, 70, 50, 19, "float16", make=draw, commTurn=3, **flags)
    check(3, 5, 37, 7, "bfloat16", make=draw, is_gather_out=False, rank_size=3, **flags)


@pytest.mark.parametrize(
    ("ranks", "m", "n", "options"),
    [
        (8, 512, 16, {"has_bias": False}),
        (1, 3, 3, {"rank_size": 0}),
        (2, 3, 20, {"commTurn": 200}),
        (2, 9, 5, {"is_view": True}),
        (2, 0, 5, {}),
        (2, 5, 0, {}),
        (2, 1, 9001, {"dtype": "bfloat16"}),
    ],
)
def test_shapes(ranks, m, n, options):
    check(ranks, m, n, 9, call=operator(), **options)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"gatherIndex": 2}, "gatherIndex must be"),
        ({"commTurn": -1}, "commTurn must be"),
        ({"rank_size": 4}, "the communicator's size"),
        ({"isTransB": True}, "the same K"),
        ({"is_gather_out": False}, "every rank's block"),
        ({"bias": [small(4)] * 2}, "each column of y"),
    ],
)
def test_its_tiling_function_refuses(change, text, capfd):
    ys, outs = ([np.empty(shape, np.float16) for _ in range(2)] for shape in ((4, 3), (4, 5)))
    inputs = [small((2, 5))] * 2, [small((5, 3))] * 2
    with raises("tiling-failed", "rank 0", "GRAPH_FAILED"):
        operator()(*inputs, y=ys, gather_out=outs, group="g", **change)
    assert text in capfd.readouterr().err


def test_forgetting_the_wait():
    with raises("missing-wait", "IterateAll reads", "all_gather_matmul_custom.cpp:"):
        check(2, 40, 40, 9, call=operator("FORGET_THE_WAIT"))


def test_forgetting_the_barrier():
    with warns("finalize-race"):
        check(2, 40, 40, 9, call=operator("FORGET_THE_BARRIER"))


def test_a_call_keeps_no_array_alive():
    call = operator()
    x1, x2, y, gathered = (
        [np.ones((rows, 16), np.float16) for _ in range(2)] for rows in (16, 16, 32, 32)
    )
    gc.disable()
    try:
        call(x1, x2, None, y, gathered, group="tp")
        result = weakref.ref(y.pop())
        assert result() is None
    finally:
        gc.enable()
