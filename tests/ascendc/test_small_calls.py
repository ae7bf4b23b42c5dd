"""Fills, modes, scalar helpers, and the operators on tensors."""

import operator

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.diagnoses.twins import MIX, check
from tests.support import loaded, local, raises, run_vector, warns, whole_product


def test_rounding_up():
    assert [ac.DivCeil(n, 16) for n in (0, 1, 16, 17)] == [0, 1, 1, 2]
    assert [ac.AlignUp(n, 16) for n in (0, 1, 16, 17)] == [0, 16, 16, 32]
    assert (ac.CeilDivision(17, 16), ac.CeilDivision(17, 0)) == (2, 0)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("AIV_ONLY", {(False, 1)}),
        ("AIC_ONLY", {(True, 1)}),
        ("MIX_AIC_1_1", {(True, 1), (False, 1)}),
        ("MIX_AIC_1_2", {(True, 1), (False, 2)}),
    ],
)
@pytest.mark.parametrize("call", [ac.GetSubBlockNum, ac.GetTaskRation])
def test_the_cores_of_a_kind_in_a_block(kind, expected, call):
    seen = set()
    kernel = ac.kernel(kernel_type=f"KERNEL_TYPE_{kind}")
    kernel(lambda: seen.add((bool(ac.ASCEND_IS_AIC), call())))[2]()
    assert seen == expected


def test_fills():
    def body(x):
        ac.Fill(x[1], 3, 7)
        ac.InitOutput(x[5], 2)
        ac.InitOutput(x[7], 1, 9)

    run_vector(body, x := np.ones(9, np.float16))
    assert x.tolist() == [1, 7, 7, 7, 1, 0, 0, 9, 1]
    with raises("bad-dtype", "16 or 32 bits", "int8"):
        run_vector(body, np.ones(9, np.int8))


@pytest.mark.parametrize("fill", [ac.Fill, ac.InitGlobalMemory, ac.InitOutput])
def test_a_fill_does_nothing_without_vector_cores(fill):
    x = np.ones(8, np.float32)
    with warns("vector-code-skipped"):
        run_vector(lambda x: fill(x, 8, 0), x, kernel_type="KERNEL_TYPE_AIC_ONLY")
    assert (x == 1).all()


@pytest.mark.parametrize("reset", [ac.DisableDmaAtomic, ac.InitSocState])
def test_ending_the_atomic_mode(reset):
    def body(x, y):
        ac.SetAtomicAdd(ac.float32)
        ac.DataCopy(y, tile := loaded(x, 8), 8)
        reset()
        ac.DataCopy(y[8], tile, 8)

    run_vector(body, np.full(8, 2, np.float32), y := np.ones(16, np.float32))
    assert y.tolist() == [3] * 8 + [2] * 8


def test_reinterpreting_a_global_tensor():
    def body(x):
        assert x.ReinterpretCast(ac.int16).GetSize() == 0
        x.SetGlobalBuffer(x.GetPhyAddr(), 4)
        halves = x[1].ReinterpretCast(ac.int16)
        assert (halves.GetSize(), x[1].ReinterpretCast(ac.int64).GetSize()) == (6, 1)
        halves.SetValue(1, halves.GetValue(2))

    run_vector(body, x := np.arange(4, dtype=np.int32))
    assert x.tolist() == [0, 1 + (2 << 16), 2, 3]


@pytest.mark.parametrize(
    ("sign", "call"), [("add", "Add"), ("sub", "Sub"), ("mul", "Mul"), ("truediv", "Div")]
)
def test_an_operator_on_tensors_says_what_to_write(sign, call):
    with raises("unsupported", f"{call}(dst, src0, src1, dst.GetSize())"):
        run_vector(lambda: getattr(operator, sign)(local(8), local(8)))


def test_so_does_adding_to_a_global_tensor():
    with raises("unsupported", "tensor[n]"):
        run_vector(lambda x: x + 1, np.ones(8, np.float32))


def test_a_local_workspace_is_ignored():
    def body(mm, a, b, c):
        mm.SetLocalWorkspace(local(32, ac.uint8, "VECCALC"))
        whole_product(mm, a, b, c)

    check(body, **MIX)
    with raises("bad-tensor", "in UB"):
        check(lambda mm, a, b, c: mm.SetLocalWorkspace(a), **MIX)
