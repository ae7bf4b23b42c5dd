"""The Matmul object's optional features, through kernels."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.oracle import assert_same_bits, draw, exact, small
from tests.support import (
    FLOAT,
    HALF,
    gm_type,
    hand_tiling,
    ignoring,
    raises,
    run_body,
    tensor,
    whole_product,
)

INT8 = gm_type("int8")
NORM = ac.MatmulConfigMode.CONFIG_NORM


@pytest.mark.parametrize("cube_only", [True, False])
@pytest.mark.parametrize(("dtype", "sums"), [("float16", "float32"), ("int8", "int32")])
def test_partial_sums_continue_in_l0c_with_one_bias(dtype, sums, cube_only):
    a, b, bias = draw((32, 3 * 64), dtype, 1), draw((3 * 64, 48), dtype, 2), draw(48, sums, 3)
    c = np.zeros((32, 48), sums)

    def body(mm, a, b, bias, c):
        mm.SetBias(bias)
        for part in range(3):
            mm.SetTensorA(a[64 * part])
            mm.SetTensorB(b[64 * part * 48])
            assert mm.Iterate(enPartialSum=part > 0)
        mm.GetTensorC(c)
        mm.End()

    tiling = hand_tiling(32, 48, 3 * 64, (32, 48, 64), (32, 48, 32), isBias=1)
    options = {"types": (gm_type(dtype), gm_type(dtype), gm_type(sums)), "cube_only": cube_only}
    run_body(body, tiling, a, b, bias, c, config=ac.GetNormalConfig(enUnitFlag=False), **options)
    assert_same_bits(c, oracle.product(a, b, bias))
    with raises("call-order", "enUnitFlag"):
        run_body(body, tiling, a, b, bias, c, **options)
    tiling.baseN = 16
    with raises("call-order", "exactly one base block"):
        run_body(
            body, tiling, a, b, bias, c, config=ac.GetNormalConfig(enUnitFlag=False), **options
        )


@pytest.mark.parametrize("policy", ["TrianUpper", "TrianLower"])
def test_triangular_policies_leave_skipped_tiles_alone(policy):
    m, n, k = 2558, 2045, 128
    a, b, c = small((m, k), seed=1), small((k, n), seed=2), np.full((m, n), 7.5, np.float32)
    run_body(whole_product, hand_tiling(m, n, k, base=(80, 64, 64)), a, b, c, policy=policy)
    i, j = np.arange(m)[:, None] // 80, np.arange(n) // 64
    np.testing.assert_array_equal(
        c, np.where(i <= j if policy == "TrianUpper" else i >= j, exact(a, b), 7.5)
    )


def test_k_reordering_starts_each_core_at_its_own_chunk():
    a, b, c = (
        draw((20, 150), "float16", 1),
        draw((150, 30), "float16", 2),
        np.zeros((4, 20, 30), np.float32),
    )
    tiling = hand_tiling(20, 30, 150, stepKa=2, stepKb=2, depthA1=2, depthB1=2)

    def body(mm, a, b, c):
        whole_product(mm, a, b, c[ac.GetBlockIdx() * 600])

    run_body(body, tiling, a, b, c, blocks=4, config=ac.GetMDLConfig(enableKdimReorderLoad=True))
    for result, start in zip(c, (0, 64, 128, 0), strict=True):
        assert_same_bits(result, oracle.product(np.roll(a, -start, 1), np.roll(b, -start, 0)))
    assert (c[0] != c[1]).any()


@pytest.mark.parametrize(("m", "n"), [(64, 7680), (20, 21)])
def test_channel_split_makes_a_float_result_an_nz_input(m, n):
    a, b = small((m, 64), seed=1), small((64, n), seed=2)
    expected = oracle.to_nz(exact(a, b).astype(np.float32), 8)
    c, config = (
        np.zeros_like(expected),
        ac.GetMMConfig(NORM, ac.MatmulFuncParams(isEnableChannelSplit=True)),
    )
    run_body(
        whole_product,
        hand_tiling(m, n, 64),
        a,
        b,
        c,
        types=(HALF, HALF, gm_type("float32", "NZ")),
        config=config,
    )
    np.testing.assert_array_equal(c, expected)
    with raises("bad-config", "float32 NZ"):
        run_body(whole_product, hand_tiling(m, n, 64), a, b, c, config=config)


@ignoring("unwritten-output")
def test_func_params_force_order_m_unless_told_otherwise():
    def second_tile(**params):
        def body(mm, a, b, c):
            mm.SetTensorA(a)
            mm.SetTensorB(b)
            for _ in range(2):
                mm.Iterate()
                mm.GetTensorC(c)

        ones, c = np.ones((32, 32), np.float16), np.zeros((32, 32), np.float32)
        config = ac.GetMMConfig(NORM, ac.MatmulFuncParams(**params))
        run_body(body, hand_tiling(32, 32, 32, iterateOrder=1), ones, ones, c, config=config)
        return c[::16, ::16].tolist()

    assert second_tile() == [[32, 0], [32, 0]]
    assert second_tile(iterateOrder=ac.IterateOrder.UNDEF) == [[32, 32], [0, 0]]


def test_gemv_and_a_scalar_a():
    a, b, c = small((1, 256), seed=1), small((256, 32), seed=2), np.zeros((1, 32), np.float32)
    tiling, vector = hand_tiling(1, 32, 256), (gm_type("float16", "VECTOR"), HALF, FLOAT)
    run_body(whole_product, tiling, a, b, c, types=vector)
    np.testing.assert_array_equal(c, exact(a, b))
    scalar = (gm_type("float16", "SCALAR"), HALF, FLOAT)
    run_body(lambda mm, b, c: whole_product(mm, 1.5, b, c), tiling, b, c, types=scalar)
    np.testing.assert_array_equal(c, exact(np.full((1, 256), 1.5), b))
    with raises("bad-tensor", "one number"):
        run_body(whole_product, tiling, a, b, c, types=scalar)
    with raises("bad-address", "multiple of 16"):
        run_body(lambda mm, a, b, c: whole_product(mm, a[1], b, c), tiling, a, b, c, types=vector)
    with raises("bad-shape", "M must be 1"):
        run_body(whole_product, hand_tiling(2, 16, 128), a, b, c, types=vector)


def test_hf32_outlasts_end_until_it_is_switched_off():
    x, c = np.float32([1 + 2**-12]), np.zeros(3, np.float32)

    def body(mm, a, b, c):
        mm.SetHF32(True, 1)
        whole_product(mm, a, b, c)
        whole_product(mm, a, b, c[1])
        mm.SetHF32(False)
        whole_product(mm, a, b, c[2])

    run_body(body, hand_tiling(1, 1, 1), x, np.float32([1]), c, types=(FLOAT,) * 3)
    assert c.tolist() == [1 + 2**-11, 1 + 2**-11, 1 + 2**-12]


def test_int4_tensors_count_elements_in_packed_memory():
    a, b = small((256, 128), "int8", 1), small((128, 7680), "int8", 2)
    c, int4 = np.zeros((255, 7680), np.int32), gm_type("int4")
    tiling = hand_tiling(256, 7680, 128, (255, 7680, 128), (128, 256, 128))

    def launch(a_offset, *arrays):
        def body(mm, a, b, c):
            a, b = (tensor(x.GetPhyAddr(), ac.int4) for x in (a, b))
            whole_product(mm, a[a_offset], b, c)

        run_body(body, tiling, *arrays, c, types=(int4, int4, gm_type("int32")))

    packed = aj.pack_int4(a), aj.pack_int4(b)
    launch(128, *packed)
    np.testing.assert_array_equal(c, exact(a[1:], b))
    with raises("out-of-bounds", "holds 32768 int4"):
        launch(130, *packed)
    with raises("type-mismatch", "pack_int4"):
        launch(0, aj.unpack_int4(packed[0]), packed[1])


@pytest.mark.parametrize(
    ("code", "fragment", "prepare"),
    [
        ("bad-quant", "has no scale", lambda mm, scales: None),
        (
            "bad-quant",
            "sticks",
            lambda mm, scales: (mm.SetQuantVector(scales), mm.SetQuantScalar(0)),
        ),
        ("bad-quant", "nan", lambda mm, scales: mm.SetQuantScalar(0x7FC00000)),
        ("out-of-bounds", "16 scales", lambda mm, scales: mm.SetQuantVector(scales[1])),
    ],
)
def test_quantisation_misuses_are_diagnosed(code, fragment, prepare):
    def body(mm, a, scales, c):
        prepare(mm, scales)
        whole_product(mm, a, a, c)

    arrays = small((16, 16), "int8"), aj.pack_quant(np.ones(16)), np.zeros((16, 16), np.float16)
    with raises(code, fragment):
        run_body(body, hand_tiling(16, 16, 16), *arrays, types=(INT8, INT8, HALF))


def test_8_bit_tiles_must_not_share_their_padding():
    x = small((64, 64), "int8")
    with raises("illegal-tiling", "baseN is 16", "32"):
        aj.matmul(
            x, x, out_dtype="int8", scale=1, c_format="ND_ALIGN", tiling=hand_tiling(64, 64, 64)
        )


@pytest.mark.parametrize(
    ("fragment", "call"),
    [
        ("noSuchSwitch", lambda: ac.MatmulFuncParams(noSuchSwitch=True)),
        ("enableRelu", lambda: ac.MatmulConfig(enableRelu=True)),
        ("Matmul.Iterate", lambda: ac.Matmul(HALF, HALF, FLOAT).Iterate(False, None, None)),
    ],
)
def test_absent_options_are_refused_by_name(fragment, call):
    with raises("unsupported", fragment):
        call()
