"""The rules of Matmul's rarer calls and templates, and the forms that they leave legal."""

from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.diagnoses.twins import BOTH, HALVES, MIX, PRODUCT, TILING, A, B, check, twins
from tests.oracle import exact, small, to_nz
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    WORKSPACE,
    gm_type,
    hand_tiling,
    loaded,
    local,
    raises,
    run_body,
    tensor,
    user_workspace,
    warns,
    whole_product,
    with_inputs,
)

SHARED, DUAL = replace(HALF, ibShare=True), ac.GetNormalConfig(enableMixDualMaster=True)
ONE_TILE = hand_tiling(32, 32, 48, base=(32, 32, 16))
STEPS = hand_tiling(32, 32, 48, base=(16, 16, 48), stepKa=1, stepKb=1, stepN=2, depthB1=2)
NBUFFER = {"config": ac.CFG_MDL, "policy": "NBuffer33"}
ONE_TO_ONE = "KERNEL_TYPE_MIX_AIC_1_1"


def stepped(**changes):
    return ac.TCubeTiling(**STEPS.to_dict() | changes)


def forbidden(*fragments):
    return twins("not-on-a2", *fragments, is_warning=True)


def doubted(*fragments):
    return twins("unconfirmed-on-a2", *fragments, is_warning=True)


def register(*objects, body=lambda mm: None, kernel_type=ONE_TO_ONE, tiling=TILING):
    """Each object is given as its template arguments. `body` gets the first."""

    @ac.kernel(kernel_type=kernel_type)
    def launched(workspace):
        made = [ac.Matmul(*arguments) for arguments in objects]
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), workspace, *(x for mm in made for x in (mm, tiling)))
        body(made[0])

    launched[1](WORKSPACE)


# Templates


@forbidden("enableMixDualMaster = True, False")
def test_one_dual_master_of_two(wrong):
    register(*((HALF, HALF, FLOAT, FLOAT, c) for c in (DUAL, ac.CFG_NORM if wrong else DUAL)))


@forbidden("ibShare on both A and B = True, False")
def test_one_of_two_objects_shares_both_operands(wrong):
    register((SHARED, SHARED, FLOAT), (HALF if wrong else SHARED, SHARED, FLOAT))


@forbidden("needs the bias in GM")
def test_dual_master_with_a_bias_in_ub(wrong):
    register((HALF, HALF, FLOAT, replace(FLOAT, position="VECOUT" if wrong else "GM"), DUAL))


@forbidden("enableMixDualMaster needs the Norm or MDL")
def test_dual_master_of_another_template(wrong):
    config = replace(ac.GetSpecialMDLConfig() if wrong else ac.CFG_MDL, enableMixDualMaster=True)
    register((HALF, HALF, FLOAT, FLOAT, config), tiling=STEPS)


@forbidden("TrianLower needs the Norm or MDL")
def test_a_triangle_of_another_template(wrong):
    config = ac.GetBasicConfig(16, 16, 32) if wrong else ac.CFG_NORM
    register((HALF, HALF, FLOAT, FLOAT, config, None, "TrianLower"))


@forbidden("OUTER_PRODUCT needs the config's iterateOrder")
def test_outer_product_with_no_order(wrong):
    config = replace(ac.CFG_NORM, scheduleType=1, iterateOrder="UNDEF" if wrong else "ORDER_M")
    check(tiling=STEPS, config=config)


@doubted("two tiles of 128 x 256")
def test_outer_product_with_room_for_one_tile(wrong):
    config = replace(ac.CFG_NORM, scheduleType=1, iterateOrder="ORDER_M")
    check(tiling=hand_tiling(32, 32, 48, base=(128, 128 << wrong, 16), stepN=2), config=config)


@forbidden("NBuffer33 needs A and B in GM", "TSCM")
def test_nbuffer33_with_an_operand_in_l1(wrong):
    a = ac.MatmulType("TSCM" if wrong else "GM", "NZ", ac.half)
    run_body(lambda mm: None, STEPS, types=(a, HALF, FLOAT), **NBUFFER)


@forbidden("stepM is 4")
def test_nbuffer33_with_too_long_a_step(wrong):
    check(tiling=stepped(stepM=3 + wrong, depthA1=3 + wrong), **NBUFFER)


@forbidden("M = 49", "3 blocks of 16")
def test_nbuffer33_with_too_tall_a_tail(wrong):
    run_body(lambda mm: mm.SetTail(48 + wrong), STEPS, **NBUFFER)


@forbidden("BATCH_LARGE_THAN_L1 does not compile without NORMAL")
def test_a_large_batch_mode_with_no_layouts(wrong):
    check(config=ac.GetNormalConfig(bmmMode=1 + wrong))


def test_co2_is_global_memory():
    with aj.checks(strict=True):
        for options in ({}, MIX):
            check(types=(HALF, HALF, ac.MatmulType("CO2", "ND", ac.float32)), **options)


def test_the_pages_names_for_parameters():
    assert ac.MatmulFuncParams(intrinsicsLimit=True).intrinsicsCheck

    def body(mm, a, b, c):
        mm.Init(gmCubeTiling=hand_tiling(1, 32, 48))
        mm.SetTensorA(aScalar=2)
        mm.SetTensorB(b)
        mm.IterateAll(c)

    c = np.zeros(32, np.float32)
    run_body(body, TILING, A, B, c, types=(gm_type("float16", "SCALAR"), HALF, FLOAT))
    np.testing.assert_array_equal(c, 2 * B.astype(np.float32).sum(0))


@doubted("not for SpecialMDL")
def test_a_preload_under_special_mdl(wrong):
    check(tiling=STEPS, config=(ac.GetSpecialMDLConfig if wrong else ac.GetMDLConfig)(0, 0, 2))


def ibshare(a=HALF, b=SHARED, tiling=STEPS, **options):
    register((a, b, FLOAT, FLOAT, ac.CFG_IBSHARE_NORM), tiling=tiling, **options)


@forbidden("IBShare template needs MIX")
def test_ibshare_in_cube_only(wrong):
    config = ac.CFG_IBSHARE_NORM if wrong else ac.CFG_NORM
    check(tiling=STEPS, types=(HALF, SHARED, FLOAT), config=config)


@doubted("a depthB1 of 2, and it is 1")
def test_ibshare_with_part_of_k_in_l1(wrong):
    ibshare(tiling=stepped(depthB1=2 - wrong))


@forbidden("shares one operand")
def test_ibshare_of_both_operands(wrong):
    ibshare(a=SHARED if wrong else HALF)


@doubted("nothing to share")
def test_ibshare_of_no_operand(wrong):
    ibshare(b=HALF if wrong else SHARED)


@doubted("stepN to span the share's 2 blocks")
def test_ibshare_with_too_short_a_step(wrong):
    ibshare(tiling=TILING if wrong else STEPS)


@forbidden("holds no more than the tiling's share")
def test_ibshare_with_a_tail_beyond_its_share(wrong):
    ibshare(body=lambda mm: mm.SetTail(32, 32 + wrong))


# Dual master


@forbidden("has no SetWorkspace")
def test_dual_master_with_a_workspace(wrong):
    kinds = HALF, HALF, FLOAT, FLOAT, DUAL if wrong else ac.CFG_NORM
    register(kinds, body=lambda mm: mm.SetWorkspace(user_workspace()))


@doubted("has no SetUserDefInfo")
def test_dual_master_with_data_for_callbacks(wrong):
    kinds = HALF, HALF, FLOAT, FLOAT, DUAL if wrong else ac.CFG_NORM
    register(kinds, body=lambda mm: mm.SetUserDefInfo(1))


@forbidden("waits for core 0, which returned")
def test_dual_masters_cube_waits_for_its_vector_core(wrong):
    @ac.kernel(kernel_type=ONE_TO_ONE)
    def launched(a, b, c, workspace):
        mm = ac.Matmul(HALF, HALF, FLOAT, config=DUAL)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), workspace, mm, TILING)
        source = tensor(a, ac.half)
        if wrong and ac.ASCEND_IS_AIV:
            return
        if ac.ASCEND_IS_AIV:  # so only the wait puts it before the product
            source = loaded(source, A.size)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopy(user_workspace(ac.half), source, A.size)
        source = source if wrong else user_workspace(ac.half)
        with_inputs(mm, source, tensor(b, ac.half)).IterateAll(tensor(c, ac.float32))

    launched[1](A, B, c := np.zeros((32, 32), np.float32), WORKSPACE)
    np.testing.assert_array_equal(c, PRODUCT)


# Setters


@pytest.mark.parametrize("cube_only", [True, False])
@pytest.mark.parametrize("name", "AB")
def test_a_number_fills_an_operand_and_only_its_product_warns(name, cube_only):
    def body(mm, a, b, c):
        whole_product(mm, *((2, b) if name == "A" else (a, 2)), c)

    operands = (np.full_like(A, 2), B) if name == "A" else (A, np.full_like(B, 2))
    with warns("unconfirmed-on-a2"):
        check(body, expected=exact(*operands), cube_only=cube_only)
    check(lambda mm, a, b, c: mm.SetTensorB(1.0) or whole_product(mm, a, b, c), cube_only=cube_only)
    with raises("bad-dtype", "half or float"):
        types = gm_type("int8"), gm_type("int8"), gm_type("int32")
        run_body(lambda mm: mm.SetTensorB(1), TILING, types=types)


@doubted("SetHF32 only for CUBE_ONLY")
def test_hf32_in_mix(wrong):
    def body(mm, *tensors):
        mm.SetHF32(True)
        whole_product(mm, *tensors)
        mm.SetHF32(False)

    check(body, cube_only=not wrong)


def scaled(*positions):
    scales, c = np.arange(1, 33) / 4, np.zeros((32, 32), np.float16)

    def body(mm, a, b, words, c):
        for position in positions:
            mm.SetQuantVector(words if position == "GM" else loaded(words, 32, position))
        ac.PipeBarrier(ac.PIPE_ALL)
        whole_product(mm, a, b, c)

    arrays = A.astype(np.int8), B.astype(np.int8), aj.pack_quant(scales), c
    run_body(body, TILING, *arrays, types=(gm_type("int8"), gm_type("int8"), HALF), **MIX)
    np.testing.assert_array_equal(c, (PRODUCT * scales).astype(np.float16))


@forbidden("in UB, and a chip reads L1")
def test_scales_in_ub(wrong):
    scaled("VECOUT" if wrong else "TSCM")


@twins("bad-quant", "follows one from L1")
def test_scales_in_l1_stick(wrong):
    scaled(*(("TSCM", "GM") if wrong else ("GM", "TSCM")))


@twins("rows-overlap", "taller than the 16 rows", is_warning=True)
def test_an_nz_share_taller_than_its_matrix(wrong):
    def body(mm, a, b, c):
        mm.SetOrgShape(16 if wrong else 32, 32, 48)
        whole_product(mm, a, b, c)

    c, types = np.zeros((32, 32), np.float32), (gm_type("float16", "NZ"), HALF, FLOAT)
    run_body(body, TILING, to_nz(A), B, c, types=types)
    assert wrong or (c == PRODUCT).all()


@twins("settings-lost", "ignores its batch sizes", is_warning=True)
def test_a_second_batch_with_no_tensor(wrong):
    a, b, c = small((2, 16, 32)), small((2, 32, 16), seed=1), np.zeros((2, 16, 16), np.float32)

    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateBatch(c, 1, 1, False)
        (mm if wrong else with_inputs(mm, a, b)).IterateBatch(c, 2, 2, False)

    types = [replace(kind, layout="NORMAL") for kind in (HALF, HALF, FLOAT)]
    run_body(body, hand_tiling(16, 16, 32, BatchNum=2), a, b, c, types=types, **MIX)
    np.testing.assert_array_equal(c, exact(a, b))


# Results


@pytest.mark.parametrize(
    ("clears", "cube_only", "times"), [(0, True, 2), (1, True, 1), (0, False, 1)]
)
def test_a_cube_cores_atomic_mode_applies_until_an_atomic_call_clears_it(clears, cube_only, times):
    def body(mm, a, b, c):
        whole_product(mm, a, b, c)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.SetAtomicAdd(ac.float32)
        whole_product(mm, a, b, c)
        ac.PipeBarrier(ac.PIPE_ALL)
        if clears:
            with_inputs(mm, a, b).IterateAll(c, 1)
            ac.PipeBarrier(ac.PIPE_ALL)
            whole_product(mm, a, b, c)
        ac.SetAtomicNone()

    check(body, expected=times * PRODUCT, cube_only=cube_only)


def test_a_cube_core_ignores_fake_msg():
    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(c, fakeMsg=True)

    check(body, types=(HALF, SHARED, FLOAT))


@twins("missing-wait", "DataCopy reads")
def test_reading_a_tile_that_went_to_gm_with_no_wait(wrong):
    def body(mm, a, b, c):
        with_inputs(mm, a, b)
        left = 4
        while mm.Iterate():
            left -= 1
            mm.GetTensorC(user_workspace(), sync=not (wrong or left))
        mm.End()
        whole = loaded(user_workspace(), 1024)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(c, whole, 1024)

    check(body, **MIX)


def test_tiles_go_to_gm_with_no_wait():
    def body(mm, a, b, c):
        top = 16 * ac.GetBlockIdx()
        with_inputs(mm, a[top * 48], b)
        while mm.Iterate():
            mm.GetTensorC(c[top * 32], sync=False)
        mm.End()

    check(body, HALVES, **BOTH)


def parked(take, workspace_type=ac.float32):
    def body(mm, a, b, c):
        mm.SetWorkspace(user_workspace(workspace_type))
        with_inputs(mm, a, b).Iterate(sync=False)
        take(mm, tile := local(1024), c)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(c, tile, 1024)

    check(body, ONE_TILE, types=TO_UB, **MIX)


@doubted("sync=True after Iterate(sync=False)")
def test_a_synchronous_take_of_an_asynchronous_tile(wrong):
    parked(lambda mm, tile, _: mm.GetTensorC(tile, sync=wrong))


@twins("bad-tensor", "only into UB")
def test_an_asynchronous_tile_to_gm(wrong):
    parked(lambda mm, tile, c: mm.GetTensorC(c if wrong else tile, sync=False))


@twins("call-order", "follows a synchronous Iterate")
def test_an_asynchronous_take_into_ub_of_a_synchronous_tile(wrong):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).Iterate()
        mm.GetTensorC(tile := local(1024), 0, True, 0, 0, 0, 0, sync=not wrong)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(c, tile, 1024)

    check(body, ONE_TILE, types=TO_UB, **MIX)


def test_a_workspace_of_bytes_gives_slots_of_a_tiles_size():
    def take(mm, tile, _):
        slot = mm.GetTensorC(sync=False)
        ac.DataCopy(tile, slot, slot.GetSize())

    parked(take, ac.uint8)
    with raises("unsupported", "doPad"):
        parked(lambda mm, tile, _: mm.GetTensorC(tile, sync=False, doPad=True))


def test_an_asynchronous_nd_align_tile_is_padded_in_ub():
    def body(mm, a, b, c):
        mm.SetWorkspace(user_workspace())
        with_inputs(mm, a, b).Iterate(sync=False)
        mm.GetTensorC(tile := local(1024), sync=False)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(c, tile, 1024)

    b, c = B[:, :27].copy(), np.ones((32, 32), np.float32)
    types = HALF, HALF, ac.MatmulType("VECIN", "ND_ALIGN", ac.float32)
    run_body(body, hand_tiling(32, 27, 48, base=(32, 32, 16)), A, b, c, types=types, **MIX)
    np.testing.assert_array_equal(c, np.pad(exact(A, b), ((0, 0), (0, 5))))


# Constant tiling


def constant(*shapes):
    config = ac.GetMMConfig("CONFIG_NORM", ac.MatmulShapeParams(*shapes))
    return ac.GetMatmulApiTiling(HALF, HALF, FLOAT, FLOAT, config)


@twins("tiling-mismatch", "(32, 16, 48, 48)", "SetOrgShape(32, 32, 48, 48)", is_warning=True)
def test_a_full_constant_tiling_with_no_original_shape(wrong):
    def body(mm, a, b, c):
        if not wrong:
            mm.SetOrgShape(32, 32, 48)
        whole_product(mm, a, b[16 * ac.GetBlockIdx()], c[16 * ac.GetBlockIdx()])

    tiling = hand_tiling(32, 32, 48, (32, 16, 48))
    check(body, tiling, config=constant(32, 16, 48, 16, 16, 32), blocks=2)


@doubted("base block of (16, 16, 16)")
def test_a_partial_constant_tiling_of_another_base_block(wrong):
    check(config=constant(0, 0, 0, 16, 16, 16 if wrong else 32))


@pytest.mark.parametrize("order", [0, 1])
def test_a_partial_constant_tiling_walks_in_the_run_time_order(order):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(c, 0, True)

    c, tiling = np.zeros((2, 2, 16, 16), np.float32), hand_tiling(32, 32, 48, iterateOrder=order)
    run_body(body, tiling, A, B, c, config=constant(0, 0, 0, 16, 16, 32), **MIX)
    tiles = PRODUCT.reshape(2, 16, 2, 16)
    np.testing.assert_array_equal(c, tiles.transpose((0, 2, 1, 3) if order else (2, 0, 1, 3)))
