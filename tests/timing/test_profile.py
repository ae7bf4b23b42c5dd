import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.ops.dealing import Dealing
from ascend_jit.ops.tiled import run_tiled
from kernels import fused_leaky_relu, reuse
from tests.support import hand_tiling, raises, run_body, whole_product


def ones(*shape, dtype=np.float16):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("shape", "cores", "split_k"),
    [((300, 700, 200), 24, False), ((700, 300, 64), 48, False), ((32, 32, 4096), 24, True)],
)
def test_a_plain_kernel_gets_the_estimate_of_its_tiling(shape, cores, split_k):
    m, n, k = shape
    problem = aj.Problem(m, n, k, trans_b=True, soc="910B2")
    tiling = aj.make_tiling(problem, cores, split_k=split_k)
    with aj.profile(soc="910B2") as seen:
        aj.matmul(ones(m, k), ones(n, k), trans_b=True, tiling=tiling)
    expected = aj.estimate(problem, tiling, "norm")
    assert (seen.estimate.problem, seen.estimate.traffic) == (problem, expected.traffic)
    assert seen.total_us == pytest.approx(expected.total_us)
    assert seen.estimate.pipes == pytest.approx(expected.pipes)


@pytest.mark.parametrize(
    ("dealing", "order"),
    [
        (Dealing(), ""),
        (Dealing(band=3, snakes=True), "swizzle=3x0"),
        (Dealing(band=3, snakes=True, of_columns=True), "swizzle=3x1"),
        (Dealing(diagonal=True), "l2_tiles_diagonal"),
    ],
)
def test_the_order_of_dealt_shares_is_recognised(dealing, order):
    problem = aj.Problem(256, 512, 64)
    tiling = hand_tiling(256, 512, 64, (16, 32, 64), usedCoreNum=24)
    with aj.profile() as seen:
        run_tiled(problem, tiling, ones(256, 64), ones(64, 512), dealing=dealing)
    assert seen.total_us == pytest.approx(aj.estimate(problem, tiling, "norm", order).total_us)
    assert order in str(seen.estimate.options)


def test_only_the_work_that_was_issued_counts():
    def one_tile(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        mm.Iterate()
        mm.GetTensorC(c)
        mm.End()

    def twice(*arguments):
        whole_product(*arguments)
        whole_product(*arguments)

    arrays = ones(32, 32), ones(32, 32), ones(32, 32, dtype=np.float32)
    with aj.checks(ignore="unwritten-output unread-input equal-writes"), aj.profile() as seen:
        for body in (one_tile, whole_product, twice):
            run_body(body, hand_tiling(32, 32, 32), *arrays)
    assert [e.traffic.l0c_to_gm for e in seen.launches] == [1024, 4096, 8192]
    assert [e.traffic.hbm_read for e in seen.launches[1:]] == [4096, 4096]
    with raises("bad-argument", "3 launches"):
        _ = seen.estimate


def test_the_config_gives_the_template_and_the_options():
    tiling = hand_tiling(32, 32, 64, stepKa=1, stepKb=1)
    config = ac.GetMDLConfig(enUnitFlag=True, enableKdimReorderLoad=True)
    with aj.profile() as seen:
        arrays = ones(32, 64), ones(64, 32), ones(32, 32, dtype=np.float32)
        run_body(whole_product, tiling, *arrays, config=config)
    assert (seen.estimate.template, str(seen.estimate.options)) == ("mdl", "unit_flag;k_reorder")


def test_a_batch_counts_each_product():
    with aj.profile() as seen:
        aj.batch_matmul(ones(6, 32, 64), ones(1, 64, 48))
    e = seen.estimate
    assert (e.options.batch, e.traffic.l0c_to_gm) == (6, 6 * 32 * 48 * 4)
    assert e.traffic.hbm_read == 2 * (6 * 32 * 64 + 64 * 48)


def test_profiles_nest_and_take_kernels_of_several_products():
    with aj.profile() as outer:
        reuse.launch(ones(64, 32), ones(32, 48), ones(48, 16))
        with aj.profile() as inner:
            fused_leaky_relu.launch(ones(64, 32), ones(32, 48), ones(48, dtype=np.float32))
    aj.matmul(ones(16, 16), ones(16, 16))
    assert outer.launches[1:] == inner.launches
    assert outer.launches[0].traffic.l0c_to_gm == 2 * 64 * (48 + 16)
    assert inner.estimate.options.vector_epilogue


def test_a_launch_must_fit_the_profiles_chip():
    tiling = hand_tiling(24 * 16, 16, 32, (16, 16, 32))
    with raises("bad-core-count", "24 cube cores"), aj.profile(soc="910B3"):
        aj.matmul(ones(24 * 16, 32), ones(32, 16), tiling=tiling)
