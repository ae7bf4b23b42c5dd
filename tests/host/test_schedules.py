"""The tiler with on-chip operands, a sparse B and the other schedules, judged by the kernel."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_jit import ascendc as ac
from ascend_jit import host
from ascend_jit.matmul_api.template_rules import check_template, check_template_tiling

HALF, FLOAT = ac.MatmulType("GM", "ND", "half"), ac.MatmulType("GM", "ND", "float")
INT8, INT32 = ac.MatmulType("GM", "ND", "int8"), ac.MatmulType("GM", "ND", "int32")
TSCM, IN_UB = ac.MatmulType("TSCM", "NZ", "half"), ac.MatmulType("VECIN", "ND", "float")
SHARED = ac.MatmulType("GM", "ND", "half", ibShare=True)
SPARSE = ac.SparseMatmulType("GM", "GM", "ND", "int8", True)
PLAIN = (HALF, HALF, FLOAT)
L1 = 524032


def config_with(mode, **switches):
    return ac.GetMMConfig(f"CONFIG_{mode}", ac.MatmulFuncParams(**switches))


def tiler_for(shape, dim, types=PLAIN, schedule="INNER_PRODUCT", mdl=True, traverse="NOSET"):
    tiler = host.MultiCoreMatmulTiling()
    a, b, c = types
    tiler.SetAType(a.position, a.format, a.dtype, a.isTrans)
    tiler.SetBType(b.position, b.format, b.dtype, b.isTrans)
    tiler.SetCType(c.position, c.format, c.dtype)
    tiler.SetSparse(b.isSparse)
    tiler.SetMatmulConfigParams(int(mdl), False, schedule, traverse)
    tiler.SetShape(*shape)
    tiler.SetDim(dim)
    return tiler


def tiled(tiler):
    tiling = host.TCubeTiling()
    assert tiler.GetTiling(tiling) == 0, tiler.last_error
    return tiling


def require_legal(tiling, types, config, policy="Default"):
    check_template_tiling(*types, types[2], config, ac.MatmulPolicy[policy], tiling.field_values())


def outer(mode, order="ORDER_M"):
    return config_with(mode, scheduleType="OUTER_PRODUCT", iterateOrder=order)


EXAMPLES = {  # the shape, the cores, the types, the config and whether it is CUBE_ONLY
    "mn_double_buffer": ((128, 7680, 16), 24, PLAIN, outer("MDL"), True),
    "mn_double_buffer_n": ((128, 7680, 16), 24, PLAIN, outer("MDL", "ORDER_N"), True),
    "preload_m": ((128, 24576, 512), 24, PLAIN, ac.GetMDLConfig(doMTE2Preload=1), True),
    "sparse": ((128, 7680, 64), 24, (INT8, SPARSE, INT32), ac.CFG_MDL, True),
    "tscm": ((64, 64, 64), 2, (TSCM, HALF, FLOAT), ac.CFG_NORM, False),
    "ibshareB": ((64, 256, 384), 2, (HALF, SHARED, FLOAT), ac.CFG_IBSHARE_NORM, False),
    "ibshareB_cube": ((64, 256, 384), 1, (HALF, SHARED, FLOAT), ac.CFG_IBSHARE_NORM, True),
    "ibshareAB": ((128, 256, 384), 1, (SHARED, SHARED, IN_UB), ac.CFG_NORM, False),
    "l0cache": ((2560, 2048, 128), 24, PLAIN, ac.CFG_NORM, True),
    "a2b2_share": ((7680, 480, 320), 24, PLAIN, config_with("NORM", isA2B2Shared=True), True),
    "partial_output": (
        (128, 128, 256), 2, (HALF, HALF, IN_UB), config_with("MDL", isPartialOutput=True), False
    ),
    "dual_master": ((12288, 256, 128), 24, PLAIN, ac.GetNormalConfig(enableMixDualMaster=1), True),
}  # fmt: skip


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_vendors_examples_are_tiled_and_legal(name):
    shape, dim, types, config, cube_only = EXAMPLES[name]
    check_template(*types, config, ac.MatmulPolicy.Default, cube_only)
    require_legal(tiled(tiler_for(shape, dim, types, config.scheduleType)), types, config)


def test_the_preload_example_is_legal_with_the_fields_that_it_overwrites():
    t = tiled(tiler_for((128, 24576, 512), 1, traverse="FIRSTN"))
    t.baseM, t.baseN, t.baseK, t.stepM, t.stepN = 128, 128, 64, 1, 1
    t.stepKa, t.stepKb, t.depthA1, t.depthB1 = 8, 8, 8, 16
    require_legal(t, PLAIN, ac.GetMDLConfig(doMTE2Preload=2))


@pytest.mark.parametrize("dim", [2, 20, 24])
def test_the_nbuffer33_example_gets_the_vendors_tiling(dim):
    t = tiled(tiler_for((256, 512, 192), dim, schedule="N_BUFFER_33"))
    assert (t.singleCoreM, t.singleCoreN, t.baseM, t.baseN, t.baseK) == (256, 256, 128, 256, 64)
    assert (t.depthA1, t.depthB1, t.stepM, t.stepN, t.stepKa, t.stepKb) == (6, 3, 2, 1, 3, 3)


@settings(max_examples=300)
@given(
    shape=st.tuples(st.integers(1, 380), st.integers(1, 9000), st.integers(1, 380)),
    dim=st.integers(1, 48),
    dtype=st.sampled_from(["half", "int8"]),
    positions=st.tuples(*[st.sampled_from(["GM", "GM", "TSCM"])] * 2),
    schedule=st.sampled_from(host.ScheduleType),
    traverse=st.sampled_from(host.MatrixTraverse),
    mdl=st.booleans(),
)
def test_every_schedule_is_tiled_legally(shape, dim, dtype, positions, schedule, traverse, mdl):
    if positions[1] == "TSCM":
        shape = (shape[0], shape[1] % 400 + 1, shape[2])
    a, b = (ac.MatmulType(at, "NZ" if at == "TSCM" else "ND", dtype) for at in positions)
    types = (a, b, FLOAT if dtype == "half" else INT32)
    t = tiled(tiler_for(shape, dim, types, schedule, mdl, traverse))
    assert t.usedCoreNum == -(-shape[0] // t.singleCoreM) * -(-shape[1] // t.singleCoreN) <= dim
    if schedule is host.ScheduleType.OUTER_PRODUCT:
        require_legal(t, types, outer("MDL" if mdl else "NORM", "UNDEF"))
    else:
        require_legal(t, types, ac.CFG_MDL, "NBuffer33" if schedule else "Default")


def test_nbuffer33_cuts_m_as_finely_as_it_needs():
    shape = (30000, 30000, 192)
    assert tiled(tiler_for(shape, 48)).singleCoreM > 3 * 256
    require_legal(
        tiled(tiler_for(shape, 48, schedule="N_BUFFER_33")), PLAIN, ac.CFG_MDL, "NBuffer33"
    )


@pytest.mark.parametrize("schedule", ["OUTER_PRODUCT", "N_BUFFER_33"])
def test_a_k_too_long_for_the_schedule_is_refused_with_advice(schedule):
    tiler = tiler_for((128, 128, 4096), 1, schedule=schedule)
    assert tiler.GetTiling(host.TCubeTiling()) == -1
    assert schedule in tiler.last_error
    assert tiler.last_error.endswith("It works with the INNER_PRODUCT schedule.")


def test_only_norm_outside_a_batch_takes_outer_product_with_a_long_k():
    tiler = tiler_for((16, 32, 4096), 1, schedule="OUTER_PRODUCT", mdl=False)
    require_legal(tiled(tiler), PLAIN, outer("NORM"))
    tiler.SetBatchNum(1)
    assert tiler.GetTiling(host.TCubeTiling()) == -1


def test_an_operand_in_tscm_is_outside_the_l1_budget_but_leaves_itself_room():
    t = tiled(tiler_for((512, 4096, 384), 1, (TSCM, HALF, FLOAT)))
    assert t.shareL1Size == t.depthB1 * t.baseN * t.baseK * 2 <= L1 - 512 * 384 * 2


def test_a_b_in_tscm_is_split_until_it_fits_or_gettiling_returns_1():
    shape, types = (8192, 1024, 1024), (HALF, TSCM, FLOAT)
    assert tiled(tiler_for(shape, 8)).singleCoreN * 1024 * 2 > L1
    assert tiled(tiler_for(shape, 8, types)).singleCoreN * 1024 * 2 <= L1
    tiler, tiling = tiler_for(shape, 2, types), host.TCubeTiling()
    assert tiler.GetTiling(tiling) == 1
    assert "TSCM" in tiler.last_error
    assert tiling == host.TCubeTiling()


@pytest.mark.parametrize(("b", "is_aligned"), [(TSCM, True), (HALF, False)])
def test_align_n_counts_only_for_a_b_in_tscm(b, is_aligned):
    tiler = tiler_for((16, 1024, 128), 4, (HALF, b, FLOAT))
    tiler.SetAlignSplit(-1, 96, -1)
    assert (tiled(tiler).singleCoreN % 96 == 0) == is_aligned


def test_a_sparse_b_is_cut_between_the_fractals_of_its_index():
    tiler = tiler_for((16, 4096, 4160), 24, (INT8, SPARSE, INT32))
    tiler.SetSplitK(True)
    t = tiled(tiler)
    assert t.singleCoreN % 16 == t.singleCoreK % 64 == t.baseK % 64 == 0
    tiler.SetBType("GM", "ND", "int8", False)
    assert tiler.GetTiling(t) == -1
    assert "transposed int8" in tiler.last_error


@pytest.mark.parametrize(("position", "fits"), [("VECIN", True), ("VECCALC", True), ("GM", False)])
def test_a_result_in_ub_gets_a_tile_that_fits_it(position, fits):
    tiler = tiler_for((1024, 1024, 256), 1, (HALF, HALF, ac.MatmulType(position, "ND", "float")))
    tiler.SetBufferSpace(ubSize=40000)
    t = tiled(tiler)
    assert (t.baseM * t.baseN * 4 <= 40000) == fits
    tiler.SetBufferSpace(ubSize=512)
    assert (tiler.GetTiling(t) == -1 and "ubSize left at -1" in tiler.last_error) == fits
