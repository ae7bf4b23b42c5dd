"""The vendor's examples for the Ascend 950 alone. Each stops at its feature, which is named."""

import pytest

from ascend_jit import ascendc as ac
from ascend_jit import host
from tests.examples.common import (
    assert_equal,
    check_plain,
    hand_over,
    launch,
    multiply_share,
    operands,
    product,
    tile,
)
from tests.support import FLOAT, HALF, gm_type, queue_of, raises


@pytest.mark.parametrize("soc", ["dav-3510", "Ascend950PR_9589", "Ascend910_9599"])
def test_the_chip_itself(soc):
    with raises("unsupported", soc, "an Ascend 950"):
        ac.kernel(soc=soc)


def test_the_compilers_other_names_for_chips():
    assert ac.kernel(soc="dav-2201")(lambda: None).chip.name == "Ascend910B1"
    with raises("unsupported", "dav-2002"):
        ac.kernel(soc="dav-2002")


def test_format_column_major():
    with raises("unsupported", "COLUMN_MAJOR", "950"):
        ac.Matmul(gm_type("float16", "COLUMN_MAJOR"), HALF, FLOAT)
    with raises("bad-format", "COLUMN_MAJOR", "950"):
        host.MatmulApiTiling().SetCType("GM", "COLUMN_MAJOR", ac.float32)


@pytest.mark.parametrize("name", ["fp8_e4m3fn_t", "fp8_e5m2_t", "hifloat8_t"])
def test_fp8(name):
    with raises("unsupported", name, "950"):
        getattr(ac, name)
    with raises("bad-dtype", name, "950"):
        gm_type(name)


def test_mx():
    with raises("unsupported", "MatmulTypeWithScale", "950"):
        ac.MatmulTypeWithScale()
    with raises("unsupported", "SetTensorScaleA", "950"):
        ac.Matmul(HALF, HALF, FLOAT).SetTensorScaleA()


def test_mx_scale_cache():
    with raises("unsupported", "MXMODE", "950"):
        host.MatmulApiTiling().SetMadType(host.MatrixMadType.MXMODE)
    with raises("unsupported", "SetScaleAType", "950"):
        host.MatmulApiTiling().SetScaleAType("GM", "ND")


def test_mx_ub_tscm_nz():
    with raises("bad-dtype", "fp4x2_e2m1_t", "950"):
        ac.MatmulType("VECOUT", "NZ", "fp4x2_e2m1_t")


def test_splitm():
    with raises("unsupported", "SplitM", "950"):
        check_plain((127, 127, 63), cube_only=False, policy=ac.MatmulPolicy.SplitM)


def test_tscm_src_vecout():
    with raises("unsupported", "srcPos = VECOUT", "950"):
        ac.MatmulType("TSCM", "NZ", ac.half, srcPos=ac.TPosition.VECOUT)


def test_vecout():
    """The example is built only for the 950, and pads A's rows. An A2 takes them packed."""
    shape, types = (31, 31, 31), (ac.MatmulType("VECOUT", "ND", ac.half), HALF, FLOAT, FLOAT)
    a, b, bias, c = operands(*shape)

    def body(mm, t, a, b, bias, c):
        local = queue_of(ac.TPosition.VECOUT, 2 * 31 * 32).AllocTensor(ac.half)
        ac.DataCopyPad(local, a, ac.DataCopyExtParams(1, 2 * 31 * 31), ac.DataCopyPadExtParams())
        hand_over(ac.HardEvent.MTE2_MTE3)
        multiply_share(mm, t, local, b, bias, c)

    launch(body, tile(shape, types, 1), a, b, bias, c, types=types, cube_only=False)
    assert_equal(c, product(a, b, bias))
