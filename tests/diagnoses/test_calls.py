"""Calls that are out of order, or that disagree with the types or the tiling."""

from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.diagnoses.twins import MIX, PRODUCT, TILING, A, B, check, product_of, twins
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    WORKSPACE,
    barrier,
    copy_in_turn,
    gm_type,
    hand_tiling,
    loaded,
    local,
    queue_of,
    run_body,
    run_vector,
    tensor,
    whole_product,
    with_inputs,
)

INT8, INT4, INT32 = gm_type("int8"), gm_type("int4"), gm_type("int32")
NO_FLAG = ac.GetNormalConfig(enUnitFlag=False)


def after(first):
    """The usual body, with one more call before it."""
    return lambda mm, a, b, c: (first(mm), whole_product(mm, a, b, c))


def tile_loop(mm, a, b, c, iterates=1, gets=1):
    with_inputs(mm, a, b)
    while all(mm.Iterate() for _ in range(iterates)):
        for _ in range(gets):
            mm.GetTensorC(c)


# Order


@twins("call-order", "never taken", "enUnitFlag")
def test_several_iterates_for_one_tile(wrong):
    check(lambda *tensors: tile_loop(*tensors, iterates=1 + wrong))


@twins("call-order", "no tile to write")
def test_taking_a_tile_twice(wrong):
    check(lambda *tensors: tile_loop(*tensors, gets=1 + wrong))


@twins("call-order", "exactly one base block")
def test_a_partial_sum_over_several_tiles(wrong):
    def body(mm, a, b, c):
        for is_later in (False, True):
            with_inputs(mm, a, b).Iterate(is_later)
        mm.GetTensorC(c)

    tiling = hand_tiling(32, 32, 48, base=(32, 16 if wrong else 32, 16))
    check(body, tiling, 2 * PRODUCT, config=NO_FLAG)


@twins("call-order", "another Matmul object", "Call End")
def test_a_second_object_before_end(wrong):
    def body(mm, a, b, c):
        other = ac.Matmul(HALF, HALF, FLOAT)
        other.Init(TILING, ac.TPipe())
        with_inputs(mm, a, b).IterateAll(c)
        if not wrong:
            mm.End()
        whole_product(other, a, b, c)

    check(body)


@twins("call-order", "no tile left", "SetTensorA")
def test_iterate_all_with_no_new_tensor(wrong):
    def body(mm, a, b, c):
        whole_product(mm, a, b, c)
        (mm if wrong else with_inputs(mm, a, b)).IterateAll(c)

    check(body, **MIX)


@twins("call-order", "SetOrgShape discarded", "Call it first")
def test_set_org_shape_after_the_tensors_in_mix(wrong):
    def body(mm, a, b, c):
        steps = [lambda: mm.SetOrgShape(32, 32, 48), lambda: with_inputs(mm, a, b)]
        for step in steps[:: -1 if wrong else 1]:
            step()
        mm.IterateAll(c)

    check(body, **MIX)


@twins("settings-lost", "SetOrgShape discards", is_warning=True)
def test_set_org_shape_after_a_tail_in_mix(wrong):
    check(after(lambda mm: (wrong and mm.SetTail(16), mm.SetOrgShape(32, 32, 48))), **MIX)


@twins("call-order", "L1 before REGIST_MATMUL_OBJ")
def test_l1_taken_before_registration(wrong):
    @ac.kernel
    def register(workspace):
        queue_of("TSCM" if wrong else "VECIN", 512)
        mm = ac.Matmul(HALF, HALF, FLOAT)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, TILING)

    register[1](WORKSPACE)


@twins("call-order", "still queued")
def test_freeing_a_queued_tensor(wrong):
    def body():
        queue = queue_of("VECIN", 32)
        queue.EnQue(tile := queue.AllocTensor(ac.half))
        queue.FreeTensor(tile if wrong else queue.DeQue(ac.half))

    run_vector(body)


@twins("unconfirmed-on-a2", "only for MIX", is_warning=True)
def test_an_asynchronous_call_in_cube_only(wrong):
    check(lambda mm, a, b, c: with_inputs(mm, a, b).IterateAll(c, sync=False), cube_only=wrong)


@twins("wrong-mode", "only in MIX")
def test_a_wait_in_cube_only(wrong):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(c, 0, False, True, sync=False)
        mm.WaitIterateAll()

    check(body, cube_only=wrong)


@twins("bad-registration", "at most 4")
def test_five_objects(wrong):
    @ac.kernel
    def register(workspace):
        pairs = [x for _ in range(4 + wrong) for x in (ac.Matmul(HALF, HALF, FLOAT), TILING)]
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), *pairs)

    register[1](WORKSPACE)


@twins("outside-kernel", "@kernel", is_located=False)
def test_a_kernel_call_on_the_host(wrong):
    ac.GetBlockIdx() if wrong else run_vector(ac.GetBlockIdx)


@twins("unconfirmed-on-a2", "IterateAll into UB", is_warning=True)
def test_iterate_all_into_ub(wrong):
    def body(mm, a, b, c):
        whole_product(mm, a, b, whole := local(1024) if wrong else c)
        if wrong:
            copy_in_turn(c, whole, 1024)

    check(body, types=TO_UB, **MIX)


# Tilings


@twins("bad-tail", "raises K to 65", "singleCoreK = 48")
def test_a_tail_that_raises_k(wrong):
    check(after(lambda mm: mm.SetTail(tailK=65 if wrong else 48)))


@twins("bias-not-tiled", "isBias = 0", "test_calls.py:")
def test_a_bias_that_the_tiling_has_no_room_for(wrong):
    bias, c = small(32, "float32"), np.zeros((32, 32), np.float32)

    def body(mm, a, b, c, bias):
        mm.SetBias(bias)
        whole_product(mm, a, b, c)

    run_body(body, hand_tiling(32, 32, 48, isBias=not wrong), A, B, c, bias)
    np.testing.assert_array_equal(c, PRODUCT + bias)


def check_mdl(config=ac.CFG_MDL, a_step=1, b_step=1, **fields):
    steps = {"stepKa": a_step, "depthA1": a_step, "stepKb": b_step, "depthB1": b_step}
    check(tiling=hand_tiling(32, 32, 48, base=(32, 32, 16), **steps | fields), config=config)


@twins("illegal-tiling", "depthA1")
def test_a_depth_that_does_not_follow_from_the_steps(wrong):
    check_mdl(depthA1=2 + wrong)


@twins("illegal-tiling", "L1")
def test_more_than_l1_holds(wrong):
    check(tiling=hand_tiling(32, 32, 48, depthA1=600 if wrong else 500))


@twins("illegal-tiling", "stepKa is 2 and stepKb is 3")
def test_steps_that_do_not_divide_one_another(wrong):
    check_mdl(a_step=1 + wrong, b_step=3)


@twins("unconfirmed-on-a2", "3 loads of A and 2 of B", is_warning=True)
def test_chunk_counts_that_do_not_divide_one_another(wrong):
    check_mdl(b_step=2 if wrong else 3)


@twins("illegal-tiling", "doMTE2Preload")
def test_a_preload_without_all_of_k(wrong):
    check_mdl(ac.GetMDLConfig(doMTE2Preload=1), a_step=1 if wrong else 3)


@twins("pitch-too-long", "65536", "intrinsicsLimit")
def test_a_pitch_above_16_bits(wrong):
    a, b, c = small((2, 65536)), small((65536, 1)), np.zeros((2, 1), np.float32)
    run_body(whole_product, hand_tiling(2, 1, 65536), a, b, c, config=ac.GetNormalConfig(not wrong))
    np.testing.assert_array_equal(c, exact(a, b))


@twins("bad-config", "enableSetTail = False")
def test_a_call_that_the_config_compiled_out(wrong):
    check(after(lambda mm: mm.SetTail(32)), config=replace(ac.CFG_NORM, enableSetTail=not wrong))


@twins("bad-shape", "SetOrgShape got")
def test_an_empty_original_shape(wrong):
    check(after(lambda mm: mm.SetOrgShape(32, 0 if wrong else 32, 48)))


# Types


def check_floats(host_dtype="float32", host_transposes=True, transposes=True):
    a, b, c = A.astype(np.float32), B.T.astype(np.float32, "C"), np.zeros((32, 32), np.float32)
    tiling = aj.make_tiling(aj.Problem(32, 32, 48, host_dtype, trans_b=host_transposes), cores=1)

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b, transposes)
        mm.IterateAll(c)

    run_body(body, tiling, a, b, c, types=(FLOAT, gm_type("float32", transposed=True), FLOAT))
    np.testing.assert_array_equal(c, PRODUCT)


@twins("tiling-mismatch", "A as float16", "float32")
def test_a_tiling_made_for_another_type(wrong):
    check_floats(host_dtype="float16" if wrong else "float32")


@twins("tiling-mismatch", "isTrans = False for B")
def test_a_transpose_that_the_host_was_not_told_of(wrong):
    check_floats(host_transposes=not wrong)


@twins("transpose-mismatch", "For float32 they must agree")
def test_a_transposed_type_without_the_flag(wrong):
    check_floats(transposes=not wrong)


@twins("type-mismatch", "tensor of bfloat16", "says float16")
def test_a_tensor_of_another_type(wrong):
    def body(mm, a, b, c):
        whole_product(mm, tensor(a.GetPhyAddr(), ac.bfloat16) if wrong else a, b, c)

    check(body)


@twins("reinterpreted-array", "float16 array", "read as bfloat16", is_warning=True)
def test_an_array_of_another_type(wrong):
    run_vector(lambda x: tensor(x.GetPhyAddr(), ac.bfloat16 if wrong else ac.half), A)


@twins("bad-dtype", "int32")
def test_types_that_the_cube_lacks(wrong):
    check(types=(HALF, HALF, INT32 if wrong else FLOAT))


@twins("bad-tensor", "SetGlobalBuffer")
def test_an_address_in_place_of_a_tensor(wrong):
    check(lambda mm, a, b, c: whole_product(mm, a.GetPhyAddr() if wrong else a, b, c))


@twins("unset-tensor", "SetGlobalBuffer")
def test_a_tensor_that_points_nowhere(wrong):
    check(lambda mm, a, b, c: whole_product(mm, ac.GlobalTensor(ac.half) if wrong else a, b, c))


@twins("transpose-mismatch", "VECTOR", "transpose")
def test_a_transposed_vector(wrong):
    types = gm_type("float16", "VECTOR", wrong), HALF, FLOAT
    c = np.zeros(32, np.float32)
    run_body(whole_product, hand_tiling(1, 32, 48), A, B, c, types=types)
    np.testing.assert_array_equal(c, PRODUCT[0])


def check_int4(a_type=INT4, n=32, column=0, width=16):
    a, b = small((16, 64), "int8"), small((64, n), "int8", 1)
    c = np.zeros((16, n), np.int32)

    def body(mm, a, b, c):
        mm.SetTail(tailN=width)
        a, b = (tensor(x.GetPhyAddr(), ac.int4) for x in (a, b))
        whole_product(mm, a, b[column], c[column])

    packed = (aj.pack_int4(x.reshape(2, -1)) for x in (a, b))
    tiling = hand_tiling(16, n, 64, (16, 16, 64), (16, 64, 64), usedCoreNum=1)
    run_body(body, tiling, *packed, c, types=(a_type, INT4, INT32))
    expected = exact(a, b)[:, column & ~1 :]
    np.testing.assert_array_equal(c[:, column:][:, :width], expected[:, :width])


@twins("transpose-mismatch", "int4", "transpose")
def test_a_transposed_int4_a(wrong):
    check_int4(gm_type("int4", transposed=wrong))


@twins("bad-shape", "rows of 33", "even")
def test_odd_int4_rows(wrong):
    check_int4(n=32 + wrong)


@twins("int4-mid-byte", "odd offset 3", "starts at 2", is_warning=True)
def test_an_odd_int4_offset_rounds_down(wrong):
    check_int4(column=2 + wrong)


@twins("int4-mid-byte", "singleCoreN even", is_warning=True)
def test_an_int4_share_of_odd_width(wrong):
    check_int4(width=14 + wrong)


def quantise(set_scale, out_dtype="float16", tiling=TILING):
    c = np.zeros((32, 32), out_dtype)
    types = INT8, INT8, gm_type(out_dtype), INT32
    run_body(after(set_scale), tiling, A.astype(np.int8), B.astype(np.int8), c, types=types)
    return c


@twins("bad-quant", "no scale", "SetQuantScalar")
def test_a_quantised_result_with_no_scale(wrong):
    c = quantise(lambda mm: wrong or mm.SetQuantScalar(aj.pack_quant(0.5)))
    np.testing.assert_array_equal(c, PRODUCT / 2)


@twins("tiling-mismatch", "DequantType.TENSOR", "SetQuantScalar")
def test_the_wrong_kind_of_scale(wrong):
    tiler = aj.host.MatmulApiTiling()
    for setter, dtype in zip("ABC", (ac.int8, ac.int8, ac.half), strict=True):
        getattr(tiler, f"Set{setter}Type")("GM", "ND", dtype)
    tiler.SetShape(32, 32, 48)
    tiler.SetDequantType("TENSOR" if wrong else "SCALAR")
    tiling = ac.TCubeTiling()
    assert tiler.GetTiling(tiling) == 0
    quantise(lambda mm: mm.SetQuantScalar(aj.pack_quant(0.5)), tiling=tiling)


@twins("quant-unsigned", "bit 46", is_warning=True)
def test_an_unsigned_parameter_for_int8(wrong):
    parameter = aj.pack_quant(0.5, signed=not wrong)
    quantise(
        lambda mm: mm.SetQuantScalar(parameter), "int8", hand_tiling(32, 32, 48, base=(32,) * 3)
    )


@twins("cast-overflow", "infinite", is_warning=True, is_located=False)
def test_a_result_too_large_for_float16(wrong):
    aj.matmul(A * 100, B * 100, out_dtype="float16" if wrong else "float32")


@twins("int32-saturated", "clamped", is_warning=True, is_located=False)
def test_a_sum_too_large_for_int32(wrong):
    ones = np.ones((1, 1), np.int8)
    assert aj.matmul(ones, ones, np.int32([2**31 - 2 + wrong])) == 2**31 - 1


# Formats and copies


@twins("nz-mid-fractal", "offset of 16")
def test_an_nd_offset_into_an_nz_operand(wrong):
    def body(mm, a, b, c):
        column = 16 * ac.GetBlockIdx()
        whole_product(mm, a, b[column if wrong else column * 48], c[column])

    c, types = np.zeros((32, 32), np.float32), (HALF, gm_type("float16", "NZ"), FLOAT)
    tiling = hand_tiling(32, 32, 48, (32, 16, 48))
    run_body(body, tiling, A, oracle.to_nz(B), c, types=types, blocks=2)
    np.testing.assert_array_equal(c, PRODUCT)


@twins("out-of-bounds", "whole padded fractals")
def test_an_nz_operand_without_its_padding(wrong):
    a, c = oracle.to_nz(A[:20]).ravel()[: 20 * 48 if wrong else None], np.zeros((20, 32), "f4")
    run_body(
        whole_product, hand_tiling(20, 32, 48), a, B, c, types=(gm_type("half", "NZ"), HALF, FLOAT)
    )
    np.testing.assert_array_equal(c, PRODUCT[:20])


@twins("nz-result-unaligned", "Pad M to 32", is_warning=True)
def test_an_nz_result_with_an_unaligned_m(wrong):
    product_of(tiling=hand_tiling(32 - wrong, 32, 48), types=(HALF, HALF, gm_type("float", "NZ")))


@twins("padding-overlaps", "multiple of 8", is_located=False)
def test_padding_over_the_next_cores_columns(wrong):
    tiling = hand_tiling(32, 32, 48, share=(32, 20 if wrong else 24, 48))
    np.testing.assert_array_equal(aj.matmul(A, B, c_format="ND_ALIGN", tiling=tiling), PRODUCT)


@twins("packed-rows-overlap", "12 columns", is_warning=True)
def test_a_packed_tile_with_padded_rows(wrong):
    def body(mm, a, b, c):
        mm.SetOrgShape(16, 32, 48)
        mm.SetTail(16, 12 if wrong else 16)
        with_inputs(mm, a, b).Iterate()
        mm.GetTensorC(c, 0, True)

    product_of(body, types=(HALF, HALF, gm_type("float32", "ND_ALIGN")))


@twins("copy-truncated", "last 4 of these 12", is_warning=True)
def test_a_copy_of_part_of_a_block(wrong):
    run_vector(lambda x: loaded(x, 12 if wrong else 16), np.zeros(16, np.float32))


@twins("bad-copy", "blockCount is 4096", "4095")
def test_a_copy_with_too_many_runs(wrong):
    def body(x):
        ac.DataCopy(local(2**15), x, ac.DataCopyParams(4095 + wrong, 1))

    run_vector(body, np.zeros(2**15, np.float32))


@twins("bad-address", "byte 16", "steps of 8")
def test_an_unaligned_address_in_ub(wrong):
    run_vector(lambda: ac.Duplicate(local(16)[4 if wrong else 8], 0, 8))


# Batches


def check_batch(products=2, mode="BATCH_LESS_THAN_L1", k=48, limit=2):
    a, b = small((products, 32, k)), small((products, k, 32), seed=1)
    c = np.zeros((products, 32, 32), np.float32)
    types = [ac.MatmulType("GM", "ND", x.dtype, False, "NORMAL") for x in (a, b, c)]

    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateBatch(c, products, products, False)

    tiling, config = hand_tiling(32, 32, k, BatchNum=limit), ac.GetNormalConfig(bmmMode=mode)
    run_body(body, tiling, a, b, c, types=types, config=config, **MIX)
    np.testing.assert_array_equal(c, exact(a, b))


@twins("bad-batch", "BatchNum of 0", "even for NORMAL")
def test_a_tiling_without_batch_num(wrong):
    check_batch(limit=0 if wrong else 2)


@twins("batch-exceeds-l1", "524288", "524160")
def test_a_batch_that_overfills_l1(wrong):
    check_batch(mode="BATCH_LESS_THAN_L1" if wrong else "BATCH_LARGE_THAN_L1", k=2048)


@twins("bias-first-group-only", "2 groups", is_warning=True)
def test_one_bias_for_several_sums_over_g(wrong):
    heads, kind = 1 + wrong, ac.LayoutMode.BNGS1S2
    x, c = small((heads, 2, 16, 16)), np.zeros((heads, 16, 16), np.float32)
    fields = {"BatchNum": 4, "isBias": 1}
    for name, axes, g in (
        ("A", "BSNGD", 2),
        ("B", "BSNGD", 2),
        ("C", ("B", "S1", "N", "G", "S2"), 1),
    ):
        fields |= {
            f"{name}LayoutInfo{a}": v for a, v in zip(axes, (1, 16, heads, g, 16), strict=True)
        }

    def body(mm, x, bias, c):
        with_inputs(mm, x, x).SetBias(bias)
        mm.IterateBatch(c, 2 * heads, 2 * heads, False)

    types = [ac.MatmulType("GM", "ND", y.dtype, False, kind) for y in (x, x, c)]
    tiling = hand_tiling(16, 16, 16, **fields)
    run_body(body, tiling, x, np.ones(32, np.float32), c, types=types, **MIX)
    np.testing.assert_array_equal(c[0], exact(x[0], x[0]).sum(0) + 1)


@twins("padded-rows", "rows of 62 bytes padded to 64", "one run of 992 bytes", is_warning=True)
def test_an_input_in_ub_whose_rows_were_padded(wrong):
    a, b, c = small((16, 31)), small((31, 16), seed=1), np.zeros((16, 16), np.float32)

    def body(mm, a, b, c):
        ac.Duplicate(ub := local(512, ac.half, "VECOUT"), 0, 512)
        barrier()
        runs = ac.DataCopyExtParams(16, 62) if wrong else ac.DataCopyExtParams(1, 992)
        ac.DataCopyPad(ub, a, runs, ac.DataCopyPadExtParams())
        barrier()
        whole_product(mm, ub, b, c)

    types = ac.MatmulType("VECOUT", "ND", ac.half), HALF, FLOAT
    run_body(body, hand_tiling(16, 16, 31), a, b, c, types=types, cube_only=False)
    assert (c == exact(a, b)).all() != wrong


@pytest.mark.parametrize("out_dtype", ["float32", "float16"])
def test_a_c_in_co1_may_be_tiled_as_what_fixpipe_makes_of_it(out_dtype):
    tiling = aj.make_tiling(aj.Problem(32, 32, 48, out_dtype=out_dtype), cores=1)

    def body(mm, a, b, c):
        with_inputs(mm, a, b).Iterate(False, sums := local(1024, position="CO1"))
        barrier()
        ac.Fixpipe(c, sums, ac.FixpipeParamsV220(32, 32, 32, 32))

    with aj.checks(strict=True):
        check(body, tiling, types=(HALF, HALF, ac.MatmulType("CO1", "NZ", ac.float32)))
