"""The static rules of each template. Every illegal case stands beside its nearest legal one."""

import pickle
from dataclasses import replace

import pytest

from ascend_jit import ascendc as ac
from ascend_jit.matmul_api.operand_types import check_bias_type, check_types
from ascend_jit.matmul_api.template_rules import (
    check_objects,
    check_template,
    check_template_tiling,
)
from tests.support import FLOAT, HALF, gm_type, hand_tiling, raises, run_body

INT8, INT32 = gm_type("int8"), gm_type("int32")
FROM_UB, TO_UB = ac.MatmulType("VECOUT", "ND", "half"), ac.MatmulType("VECIN", "ND", "float")
TSCM = ac.MatmulType("TSCM", "NZ", "half")
SHARED = replace(HALF, ibShare=True)
SPARSE = {"a": INT8, "b": ac.SparseMatmulType("GM", "GM", "ND", "int8", True), "c": INT32}
BATCH = {
    name: replace(kind, layout="NORMAL") for name, kind in (("a", HALF), ("b", HALF), ("c", FLOAT))
}
SHARED_BATCH = replace(BATCH["a"], ibShare=True)
NORM, MDL, SPECIAL_MDL = ac.CFG_NORM, ac.CFG_MDL, ac.GetSpecialMDLConfig()
OUTER = replace(NORM, scheduleType="OUTER_PRODUCT")
OUTER_MDL = replace(MDL, scheduleType="OUTER_PRODUCT")
DUAL = ac.GetNormalConfig(enableMixDualMaster=True)
MIX = {"cube_only": False}


def template(a=HALF, b=HALF, c=FLOAT, config=NORM, policy="Default", cube_only=True, ratio=2):
    check_template(a, b, c, config, ac.MatmulPolicy[policy], cube_only, ratio)


def with_tiling(
    a=HALF, b=HALF, c=FLOAT, config=NORM, policy="Default", shape=(64, 64, 64), **fields
):
    tiling = hand_tiling(*shape, **{"stepKa": 1, "stepKb": 1} | fields)
    check_template_tiling(a, b, c, c, config, ac.MatmulPolicy[policy], tiling.field_values())


# Configs


def test_parameters_keep_their_cpp_order():
    params = ac.MatmulFuncParams(False, False, False, False, 2, 1, 1, False, False, True, True)
    assert ac.GetMMConfig("CONFIG_MDL", params, ac.MatmulBiasParams(False)) == replace(
        MDL,
        doMTE2Preload=2,
        iterateOrder=ac.IterateOrder.ORDER_N,
        scheduleType=ac.ScheduleType.OUTER_PRODUCT,
        enableReuse=False,
        enableUBReuse=False,
        isPartialOutput=True,
        isA2B2Shared=True,
        enableSetBias=False,
    )
    assert ac.GetIBShareNormConfig(False, False, False, 1, True).enableDoubleCache
    assert ac.GetSpecialMDLConfig(False, False, 1).doMTE2Preload == 1
    assert not ac.GetNormalConfig(isMsgReuse=False).enableReuse


def test_a_type_has_cpps_names_and_a_config_says_how_to_change_it():
    assert (TSCM.T, TSCM.pos, TSCM.srcPos) == (ac.half, ac.TPosition.TSCM, ac.TPosition.GM)
    for frozen in (MDL, ac.MatmulFuncParams(), constant()):
        with raises("unsupported", "dataclasses.replace(old, enableReuse=False)"):
            frozen.enableReuse = False


def test_each_mode_has_its_template():
    configs = [ac.GetMMConfig(mode, ac.MatmulQuantParams()) for mode in ac.MatmulConfigMode]
    assert configs == [NORM, MDL, SPECIAL_MDL, ac.CFG_IBSHARE_NORM]
    assert [config.is_mdl for config in configs] == [False, True, True, False]
    assert [config.enUnitFlag for config in configs] == [True, False, False, True]


def test_equal_values_hash_alike_however_they_were_spelled():
    spelled = ac.MatmulConfig(intrinsicsCheck=1, batchMode="batch_less_than_l1", iterateMode=15)
    assert len({spelled, ac.GetNormalConfig(True), pickle.loads(pickle.dumps(spelled))}) == 1
    assert len({SPARSE["b"], gm_type("int8", transposed=True), gm_type("i8", transposed=1)}) == 2


@pytest.mark.parametrize(
    ("code", "words", "call"),
    [
        ("bad-config", "doNorm and doIBShareNorm", lambda: ac.MatmulConfig(doIBShareNorm=True)),
        ("bad-config", "no template", lambda: ac.MatmulConfig(doNorm=False)),
        ("bad-argument", "doMTE2Preload is 3", lambda: ac.GetMDLConfig(doMTE2Preload=3)),
        ("bad-argument", "iterateMode is 256", lambda: ac.MatmulConfig(iterateMode=256)),
        ("bad-argument", "basicM is -1", lambda: ac.GetBasicConfig(-1, 16, 16)),
        ("bad-argument", "enableEnd", lambda: ac.MatmulConfig(enableEnd="false")),
        ("bad-argument", "value for basicK", lambda: ac.GetBasicConfig(16, 16)),
        ("unsupported", "isPerTensor", lambda: ac.GetMMConfig(0, ac.MatmulQuantParams(True))),
        ("unsupported", "enableL1CacheUB", lambda: ac.GetMDLConfig(enableL1CacheUB=True)),
        ("bad-config", "both in GM", lambda: ac.SparseMatmulType("GM", "TSCM", "ND", "int8", 1)),
        ("bad-dtype", "int8", lambda: ac.SparseMatmulType("GM", "GM", "ND", "half", True)),
        ("transpose-mismatch", "isTrans", lambda: ac.SparseMatmulType("GM", "GM", "ND", "int8")),
    ],
)
def test_bad_configs_and_types_are_refused(code, words, call):
    with raises(code, words):
        call()


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("enableRelu", lambda: ac.GetMMConfig(0, ac.MatmulFuncParams(enableRelu=True))),
        ("isCO1Shared", lambda: ac.MatmulConfig(isCO1Shared=True)),
        ("srcPos", lambda: ac.MatmulType("TSCM", "NZ", "half", srcPos="VECOUT")),
        ("COLUMN_MAJOR", lambda: check_types(gm_type("half", "COLUMN_MAJOR"), HALF, FLOAT)),
        ("bias in TSCM", lambda: check_bias_type(HALF, FLOAT, replace(FLOAT, position="TSCM"))),
        ("SplitM", lambda: template(policy="SplitM")),
        ("SplitN", lambda: template(policy="SplitN")),
        ("MatmulTypeWithScale", lambda: ac.MatmulTypeWithScale),
        ("fp8_e5m2_t", lambda: ac.fp8_e5m2_t),
        ("hifloat8", lambda: gm_type("hifloat8")),
    ],
)
def test_the_950s_features_are_refused_as_such(name, call):
    with pytest.raises(ValueError, match=f"{name}.*950"):
        call()


@pytest.mark.parametrize(
    ("code", "words", "place", "illegal", "legal"),
    [
        ("bad-config", "Use NZ", 0, replace(TSCM, format="ND"), TSCM),
        ("unsupported", "B in VECIN", 1, replace(HALF, position="VECIN"), FROM_UB),
        ("unsupported", "C in VECOUT", 2, FROM_UB, replace(HALF, position="VECCALC")),
        ("bad-config", "Use NZ", 2, replace(TSCM, format="ND"), TSCM),
        ("bad-dtype", "CO1", 2, replace(TSCM, position="CO1"), ac.MatmulType("CO1", "NZ", "f32")),
        ("bad-config", "Only B", 0, SPARSE["b"], HALF),
    ],
)
def test_positions(code, words, place, illegal, legal):
    types = [HALF, HALF, FLOAT]
    types[place] = legal
    check_types(*types)
    types[place] = illegal
    with raises(code, words):
        check_types(*types)


# Rules. Each row has words of the message, a legal case, and the change that breaks it.

TEMPLATE_RULES = [
    ("A is in VECOUT", {"a": FROM_UB, **MIX}, {"cube_only": True}),
    ("B is in VECOUT", {"b": TSCM, "c": TO_UB}, {"b": FROM_UB}),
    ("doMTE2Preload = 1", {"config": ac.GetSpecialMDLConfig(doMTE2Preload=1)},
     {"config": replace(NORM, doMTE2Preload=1)}),
    ("isPartialOutput", {"config": replace(MDL, isPartialOutput=True), **MIX},
     {"config": replace(NORM, isPartialOutput=True)}),
    ("NBuffer33 needs the MDL", {"config": MDL, "policy": "NBuffer33"}, {"config": NORM}),
    ("NBuffer33 needs CUBE_ONLY", {"config": MDL, "policy": "NBuffer33"}, MIX),
    ("sparse B needs the MDL", {**SPARSE, "config": MDL}, {"config": NORM}),
    ("sparse B needs CUBE_ONLY", {**SPARSE, "config": MDL}, MIX),
    ("no int8", {"config": ac.MM_CFG_BB}, {"a": INT8, "b": INT8, "c": INT32}),
    ("no VECTOR", {"config": ac.MM_CFG_BB}, {"a": gm_type("half", "VECTOR")}),
    ("(128, 0, 128)", {"config": ac.MM_CFG_BB}, {"config": ac.GetBasicConfig(128, 0, 128)}),
    ("from GM", {"b": SHARED, "config": ac.CFG_IBSHARE_NORM}, {"b": replace(TSCM, ibShare=True)}),
    ("both A and B needs the Norm", {"a": SHARED, "b": SHARED, **MIX}, {"config": MDL}),
    ("OUTER_PRODUCT needs CUBE_ONLY", {"config": OUTER_MDL}, MIX),
    ("OUTER_PRODUCT needs C in GM", {**BATCH, "config": OUTER, **MIX},
     {"c": replace(TO_UB, layout="NORMAL")}),
    ("Norm or MDL", {"config": OUTER}, {"config": replace(SPECIAL_MDL, scheduleType=1)}),
    ("policy=MatmulPolicy.NBuffer33", {"config": MDL}, {"config": replace(MDL, scheduleType=2)}),
    ("ibShare on both", {"config": DUAL}, MIX),
    ("ibShare on both", {"config": DUAL, "ratio": 1, **MIX}, {"ratio": 2}),
    ("C in GM", {"a": SHARED, "b": SHARED, "config": DUAL, **MIX}, {"c": TO_UB}),
    ("isEnableChannelSplit",
     {"c": gm_type("float", "NZ"), "config": replace(NORM, isEnableChannelSplit=True)},
     {"c": replace(TO_UB, format="NZ")}),
    ("needs the Norm template", BATCH, {"config": SPECIAL_MDL}),
    ("enableMixDualMaster", BATCH, {"config": DUAL}),
    ("share one at most", {**BATCH, "a": SHARED_BATCH}, {"b": SHARED_BATCH}),
    ("not to TSCM", BATCH, {"c": replace(TSCM, layout="NORMAL")}),
]  # fmt: skip


@pytest.mark.parametrize(("words", "legal", "change"), TEMPLATE_RULES)
def test_template_rules(words, legal, change):
    template(**legal)
    with raises("bad-config", words):
        template(**legal | change)


def test_objects_agree_on_sharing_l0():
    shared = replace(NORM, isA2B2Shared=True)
    check_objects([shared, replace(MDL, isA2B2Shared=True)])
    with raises("bad-config", "True, False"):
        check_objects([shared, NORM])


BASIC = ac.GetBasicConfig(16, 16, 32)
PRELOAD_N = {"config": ac.GetMDLConfig(doMTE2Preload=2), "stepKb": 2, "depthB1": 4}
NBUFFER = {"config": MDL, "policy": "NBuffer33", "shape": (48, 64, 64)}
NBUFFER |= {"stepKa": 2, "stepKb": 2, "depthA1": 2, "depthB1": 2}
BIG, SINGLE_L0 = (128, 256, 64), {"dbL0A": 1, "dbL0B": 1}

TILING_RULES = [
    ("R1: baseM is 0", {"config": BASIC}, {"baseM": 0}),
    ("R11", {"base": BIG, "depthA1": 16, "depthB1": 8}, {"isBias": 1}),  # L1 exactly full
    ("R11", {"a": TSCM, "base": BIG, "depthA1": 64}, {"a": HALF}),
    ("R1: depthB1", {"b": TSCM, "config": MDL, "depthB1": 0, "stepKb": 0}, {"b": HALF}),
    ("R14", {"a": TSCM, "config": MDL, "stepM": 2, "depthA1": 2}, {"a": HALF}),
    ("R8", {**SPARSE, "base": (16, 256, 256)}, {"b": INT8}),
    ("R11", {**SPARSE, "base": (16, 256, 256), "depthB1": 12}, {"depthB1": 13}),
    ("R14", {"config": SPECIAL_MDL, "stepN": 2, "depthB1": 2}, {"config": MDL}),
    ("R23", {"config": SPECIAL_MDL, "stepN": 3, "stepKb": 2, "depthB1": 6}, {"stepKb": 1}),
    ("basicK 32", {"config": BASIC}, {"baseK": 16}),
    ("singleCoreN 64", {"config": replace(NORM, singleCoreN=64)}, {"singleCoreN": 32}),
    ("stepN 2", {"config": ac.GetSpecialBasicConfig(16, 16, 32, 64, 64, 64, 1, 2), "stepN": 2},
     {"stepN": 1}),
    ("singleCoreM 60 leaves a tail of 12", {"config": BASIC, "shape": (64, 64, 50)},
     {"singleCoreM": 60}),
    ("singleCoreN 8 leaves", {"config": BASIC}, {"singleCoreN": 8}),
    ("R21: B's", {"config": replace(NORM, isA2B2Shared=True), "base": BIG, **SINGLE_L0},
     {"baseK": 128}),
    ("R21: C's", {"shareMode": 1, "base": (128, 128, 64)}, {"baseN": 256}),
    ("shared B", {"b": SHARED, "shape": (4096, 256, 1008)}, {"singleCoreK": 1024}),
    ("shared A", {"a": SHARED, "b": SHARED, "shape": (1024, 16, 1024)}, {"b": HALF}),
    ("twice over", {"b": SHARED, "config": ac.CFG_IBSHARE_NORM, "shape": (64, 256, 512)},
     {"config": ac.GetIBShareNormConfig(isDoubleCache=True)}),
    ("R22: stepN is 1", {"config": OUTER, "stepN": 2}, {"stepN": 1}),
    ("R22: stepM is 1", {"config": OUTER, "stepN": 2}, {"iterateOrder": 1}),
    ("R22: stepM is 1", {"config": OUTER, "stepN": 2}, {"config": replace(OUTER, iterateOrder=1)}),
    ("under MDL", {"config": OUTER_MDL, "stepN": 2, "depthB1": 2, "baseK": 64}, {"baseK": 32}),
    ("in a batch", {**BATCH, "config": OUTER, "baseK": 64}, {"baseK": 32}),
    ("all of K in L1 for B", PRELOAD_N, {"singleCoreK": 65}),
    ("all of K in L1 for A", PRELOAD_N, {"config": ac.GetMDLConfig(doMTE2Preload=1)}),
    ("second buffer", {**PRELOAD_N, "depthB1": 2, "singleCoreN": 16}, {"singleCoreN": 17}),
    ("4 x 2 base blocks", NBUFFER, {"singleCoreM": 49}),
    ("3 x 4 base blocks", NBUFFER, {"baseK": 16}),
    ("both to be 2", NBUFFER, {"stepKb": 1}),
]  # fmt: skip


@pytest.mark.parametrize(("words", "legal", "change"), TILING_RULES)
def test_tiling_rules(words, legal, change):
    with_tiling(**legal)
    with raises("illegal-tiling", words):
        with_tiling(**legal | change)


# Constant tiling


def constant(*shapes, config=NORM, **keywords):
    config = replace(config, **vars(ac.MatmulShapeParams(*shapes)))
    return ac.GetMatmulApiTiling(HALF, HALF, FLOAT, FLOAT, config, **keywords)


def require_legal(static, tiling):
    resolved = static.resolved(tiling)
    check_template_tiling(
        HALF, HALF, FLOAT, FLOAT, static.cfg, ac.MatmulPolicy.Default, resolved.field_values()
    )
    return resolved


@pytest.mark.parametrize(
    ("shapes", "config"),
    [
        ((128, 1280, 64, 128, 256, 64), MDL),
        ((128, 2048, 128, 128, 128, 128), NORM),
        ((1024, 1536, 8192, 128, 256, 64), MDL),
        ((128, 1024, 512, 128, 128, 64), ac.GetMDLConfig(doMTE2Preload=2)),
        ((1024, 1024, 512, 128, 128, 64), ac.GetMDLConfig(doMTE2Preload=1)),
        ((128, 320, 16, 128, 128, 16), OUTER_MDL),
        ((256, 256, 512, 128, 256, 128), SPECIAL_MDL),  # too large to double-buffer L0B
    ],
)
def test_a_full_constant_tiling_is_legal_with_no_run_time_one(shapes, config):
    t = require_legal(constant(*shapes, config=config), None)
    assert (t.singleCoreM, t.singleCoreN, t.singleCoreK, t.baseM, t.baseN, t.baseK) == shapes
    assert shapes[:3] == (t.M, t.N, t.Ka)


def test_a_partial_constant_tiling_is_laid_over_the_run_time_one():
    static = constant(0, 0, 0, 128, 256, 64, config=MDL)
    given = hand_tiling(300, 700, 999, share=(150, 700, 999))
    t = require_legal(static, given)
    assert (static.M, static.singleCoreM, static.baseN) == (-1, -1, 256)
    assert (t.M, t.singleCoreM, t.usedCoreNum, t.baseN, given.baseN) == (300, 150, 2, 256, 16)
    with raises("bad-registration", "singleCoreM, singleCoreN, singleCoreK"):
        static.resolved(None)
    with raises("bad-registration", "TCubeTiling"):
        run_body(lambda mm: None, {}, config=static)


def test_without_a_base_block_nothing_is_constant():
    given = hand_tiling(64, 64, 64)
    assert constant().resolved(given) == given


def test_a_constant_tiling_keeps_within_l1size():
    t = constant(4096, 4096, 4096, 128, 256, 64, l1Size=200_000)
    assert 100_000 < (128 * t.depthA1 + 256 * t.depthB1) * 64 * 2 <= 200_000
    with raises("bad-config", "l1Size"):
        constant(0, 0, 0, 128, 256, 64, l1Size=40_000)
    with raises("bad-argument", "l1Size"):
        constant(l1Size=2**20)


def test_a_constant_bias_gives_way_to_blocks_that_fill_l1():
    static = constant(1024, 1536, 8192, 128, 256, 64, config=MDL)
    full = replace(static, depthA1=16, stepKa=8, depthB1=8, stepKb=4)
    assert (require_legal(static, None).isBias, require_legal(full, None).isBias) == (1, 0)
    with raises("illegal-tiling", "with the bias"):
        require_legal(full, hand_tiling(1024, 1536, 8192, isBias=1))
    assert constant(0, 0, 0, 16, 16, 16, config=replace(NORM, enableSetBias=False)).isBias == 0
