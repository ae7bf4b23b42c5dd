"""`MatmulImpl`, the cube core's own object."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    copy_in_turn,
    hand_tiling,
    loaded,
    raises,
    tensor,
    whole_product,
    with_inputs,
)

A, B = small((32, 48)), small((48, 32), seed=1)
HALVES = hand_tiling(32, 32, 48, share=(16, 32, 48))


def ready(tiling=HALVES, types=(HALF, HALF, FLOAT)):
    mm = ac.MatmulImpl(*types)
    mm.SetSubBlockIdx(0)
    mm.Init(tiling, ac.TPipe())
    return mm


def own_half(mm, a, b, c):
    row = 16 * ac.GetBlockIdx()
    a, c = tensor(a, ac.half)[row * 48], tensor(c, ac.float32)[row * 32]
    whole_product(mm, a, tensor(b, ac.half), c)


@pytest.mark.parametrize("kind", ["AIC_ONLY", "MIX_AIC_1_0", "MIX_AIC_1_1", "MIX_AIC_1_2"])
def test_it_needs_neither_registration_nor_workspace(kind):
    @ac.kernel(kernel_type=f"KERNEL_TYPE_{kind}")
    def kernel(a, b, c):
        mm = ready()
        if ac.ASCEND_IS_AIC:
            own_half(mm, a, b, c)

    kernel[2](A, B, c := np.zeros((32, 32), np.float32))
    np.testing.assert_array_equal(c, exact(A, B))


def test_vector_cores_take_its_result_after_a_flag():
    @ac.kernel
    def kernel(a, b, c):
        if ac.ASCEND_IS_AIC:
            own_half(ready(), a, b, c)
            ac.CrossCoreSetFlag(0, modeId=2, pipe=ac.PIPE_FIX)
        else:
            ac.CrossCoreWaitFlag(0)
            rows = tensor(c, ac.float32)[256 * ac.GetBlockIdx()]
            ac.Muls(tile := loaded(rows, 256), tile, 2, 256)
            copy_in_turn(rows, tile, 256)

    kernel[2](A, B, c := np.zeros((32, 32), np.float32))
    np.testing.assert_array_equal(c, 2 * exact(A, B))


def test_a_batch_has_the_cubes_form_in_mix():
    a, b, c = small((3, 16, 32)), small((3, 32, 16), seed=1), np.zeros((3, 16, 16), np.float32)
    types = [ac.MatmulType("GM", "ND", x.dtype, layout="NORMAL") for x in (a, b, c)]

    @ac.kernel
    def kernel(a, b, c):
        if ac.ASCEND_IS_AIC:
            mm = ready(hand_tiling(16, 16, 32, BatchNum=3), types)
            with_inputs(mm, tensor(a, ac.half), tensor(b, ac.half)).SetBatchNum(3, 3)
            mm.IterateBatch(tensor(c, ac.float32), False, 0, False)
            mm.End()

    kernel[1](a, b, c)
    np.testing.assert_array_equal(c, a.astype("f4") @ b)


def test_what_it_cannot_do():
    c = np.zeros((32, 32), np.float32)
    with raises("wrong-mode", "vector core", "ASCEND_IS_AIC"):
        ac.kernel(lambda a, b, c: own_half(ready(), a, b, c))[1](A, B, c)
    with raises("wrong-mode", "only in MIX"):
        ac.kernel(lambda: ac.ASCEND_IS_AIC and ready().WaitIterateAll())[1]()
    with raises("wrong-mode", "needs a cube core"):
        ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY")(lambda: ready())[1]()
    with raises("bad-registration", "no MatmulImpl"):
        mm = ac.MatmulImpl(HALF, HALF, FLOAT)
        ac.kernel(lambda: ac.REGIST_MATMUL_OBJ(ac.TPipe(), None, mm, HALVES))[1]()


def test_a_spare_cube_core_is_told_how_many_run():
    kernel = ac.kernel(lambda a, b, c: ac.ASCEND_IS_AIC and own_half(ready(), a, b, c))
    with pytest.raises(aj.KernelError, match="usedCoreNum is 2, and 3 cores"):
        kernel[3](A, B, np.zeros((32, 32), np.float32))
