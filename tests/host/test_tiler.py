import copy
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_jit import InputError, Problem, check_tiling, host, make_tiling
from tests.host.guarantees import base, share
from tests.host.oracle import BITS, broken_rules, ceil_div, problems


def tiler_for(shape, dim=None, dtype="float16", bias=False):
    tiler = host.MatmulApiTiling() if dim is None else host.MultiCoreMatmulTiling()
    tiler.SetAType(host.TPosition.GM, host.CubeFormat.ND, dtype)
    tiler.SetBType(host.TPosition.GM, host.CubeFormat.ND, dtype)
    tiler.SetBias(bias)
    tiler.SetShape(*shape)
    if dim is not None:
        tiler.SetDim(dim)
    return tiler


def tiled(tiler):
    tiling = host.TCubeTiling()
    assert tiler.GetTiling(tiling) == 0, tiler.last_error
    return tiling


def stored_cuts(problem):
    """For M, N and K, the multiples at which each operand's format can be cut."""
    c0, out_c0 = 256 // BITS[problem.dtype], 256 // BITS[problem.out_dtype]
    cuts = {"M": [], "N": [], "K": []}
    for layout, (rows, columns), width in (
        (problem.a_format, "KM" if problem.trans_a else "MK", c0),
        (problem.b_format, "NK" if problem.trans_b else "KN", c0),
        (problem.c_format, "MN", max(out_c0, 16)),
    ):
        if layout == "NZ":
            cuts[rows].append(16)
            cuts[columns].append(width)
    if problem.c_format == "ND_ALIGN":
        cuts["N"].append(out_c0)
    return cuts


@settings(max_examples=400)
@given(problems(), st.integers(1, 48), st.booleans())
def test_every_tiling_is_legal_and_cuts_only_between_fractals(problem, cores, split_k):
    tiling = make_tiling(problem, cores, split_k=split_k)
    assert broken_rules(problem, tiling) == set()
    assert tiling.usedCoreNum <= cores
    extents = problem.m, problem.n, problem.k
    for axis, extent, part, block in zip("MNK", extents, share(tiling), base(tiling), strict=True):
        for unit in stored_cuts(problem)[axis]:
            assert part >= extent or part % unit == 0
            assert block >= min(part, extent) or block % unit == 0


pins = st.sampled_from([-1, -1, 16, 32, 48, 128, 256, 512, 1024, 4096])
budgets = st.sampled_from([-1, -1, 0, 1024, 4096, 20_000, 65_536, 131_072])


@settings(max_examples=400)
@given(problems(), st.none() | st.integers(-1, 48), pins, pins, budgets, budgets)
def test_limits_are_kept_or_the_suggested_setting_works(problem, dim, base_m, base_n, l1, l0c):
    def attempt(dim, base_m, base_n, l1, l0c):
        tiler = tiler_for((problem.m, problem.n, problem.k), dim, bias=bool(problem.bias_dtype))
        tiler.SetAType("GM", problem.a_format, problem.dtype, problem.trans_a)
        tiler.SetBType("GM", problem.b_format, problem.dtype, problem.trans_b)
        tiler.SetCType("GM", problem.c_format, problem.out_dtype)
        tiler.SetBiasType("GM", "ND", problem.bias_dtype or "float32")
        assert tiler.SetFixSplit(base_m, base_n) == tiler.SetBufferSpace(l1, l0c) == 0
        tiling = host.TCubeTiling()
        return tiler.GetTiling(tiling), tiling, tiler.last_error

    status, tiling, reason = attempt(dim, base_m, base_n, l1, l0c)
    if status == -1:
        assert tiling == host.TCubeTiling()
        advice = reason.partition("It works with")[2]
        if pinned := re.search(r"SetFixSplit\((-?\d+), (-?\d+)", advice):
            base_m, base_n = map(int, pinned.groups())
        dim = 1 if "SetDim(1)" in advice else dim
        l1, l0c = -1 if "l1Size" in advice else l1, -1 if "l0CSize" in advice else l0c
        status, tiling, reason = attempt(dim, base_m, base_n, l1, l0c)
    assert (status, reason) == (0, "")
    limits = {name: size for name, size in (("l1", l1), ("l0c", l0c)) if size != -1}
    assert broken_rules(problem, tiling, **limits) == set()
    assert base_m in (-1, tiling.baseM) and base_n in (-1, tiling.baseN)


@pytest.mark.parametrize(
    ("shape", "dtype", "dim", "bias", "pinned", "expected"),
    [
        ((512, 1024, 512), "float16", 48, False, (), (44, 47, 256, 48, 256, 64)),
        ((128, 30720, 64), "float16", 24, False, (), (24, 128, 1280, 128, 256, 64)),
        ((1024, 640, 256), "float16", 2, True, (256, 128), (2, 512, 640, 256, 128, 64)),
        ((1024, 512, 256), "float32", 16, True, (), (16, 128, 256, 128, 256, 32)),
        ((256, 128, 64), "float16", 16, False, (), (16, 128, 16, 128, 16, 64)),
        ((64, 64, 64), "float32", 16, False, (), (1, 64, 64, 64, 64, 64)),
        ((32, 32, 32), "float16", 16, False, (), (1, 32, 32, 32, 32, 32)),
    ],
)
def test_the_splits_that_pyascs_programs_depend_on(shape, dtype, dim, bias, pinned, expected):
    tiler = tiler_for(shape, dim, dtype, bias)
    tiler.SetCType(host.TPosition.VECCALC, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetTraverse(host.MatrixTraverse.FIRSTM)
    tiler.SetFixSplit(*pinned)
    tiling = tiled(tiler)
    assert (tiling.usedCoreNum, *share(tiling)[:2], *base(tiling)) == expected
    assert tiling.iterateOrder == 0


def test_a_pin_larger_than_the_share_is_refused_with_one_that_works():
    tiler = tiler_for((128, 512, 512), 16, "int8")
    tiler.SetFixSplit(32, 32, -1)
    assert tiler.GetTiling(host.TCubeTiling()) == -1
    assert "share of M is only 16" in tiler.last_error
    assert "SetFixSplit(16, 32, -1)" in tiler.last_error


def test_not_every_offered_core_is_used():
    tiler = tiler_for((128, 512, 512), 32, "int8")
    tiler.SetFixSplit(16, 32, -1)
    assert share(tiled(tiler)) == tiler.GetSingleShape() == (16, 256, 512)
    assert tiler.GetCoreNum() == (16, 8, 2)


def test_a_large_product_takes_every_cube_core():
    assert make_tiling(Problem(4096, 4096, 4096, bias_dtype="float32")).usedCoreNum == 24
    assert make_tiling(Problem(4096, 4096, 4096, soc="910B3")).usedCoreNum == 20
    assert make_tiling(Problem(4096, 4096, 4096), cores=48).usedCoreNum == 48


def test_k_is_split_only_when_allowed():
    problem = Problem(64, 1024, 28672)
    assert make_tiling(problem).singleCoreK == 28672
    assert ceil_div(28672, make_tiling(problem, split_k=True).singleCoreK) == 24


@pytest.mark.parametrize("split_k", [False, True])
@pytest.mark.parametrize("cores", [1, 48])
def test_the_largest_extents_still_fit_the_fields(cores, split_k):
    problem = Problem(*[2**31 - 1] * 3, a_format="NZ")
    tiling = make_tiling(problem, cores, split_k=split_k)
    assert check_tiling(problem, host.TCubeTiling.from_bytes(bytes(tiling))) == []


def test_an_absurd_number_of_cores_is_tiled_like_a_large_one():
    tiler = tiler_for((2**30, 2**30, 2**30), 2_095_133_040)  # it has 1,600 divisors
    tiler.SetSplitK(True)
    assert 48 < tiled(tiler).usedCoreNum <= 1024


@pytest.mark.parametrize(
    ("keywords", "code", "words"),
    [
        ({"cores": 49}, "bad-core-count", "1 to 48"),
        ({"cores": 0}, "bad-core-count", "1 to 48"),
        ({"cores": 2.0}, "bad-argument", "integer"),
        ({"base_m": 100}, "no-tiling", "such as 112"),
        ({"base_m": 256, "base_n": 256}, "no-tiling", "L0C would need 262,144 bytes"),
        ({"traverse": "sideways"}, "bad-argument", "FIRSTM"),
    ],
)
def test_make_tiling_says_why_it_refuses(keywords, code, words):
    with pytest.raises(InputError, match=words) as caught:
        make_tiling(Problem(4096, 4096, 4096), **keywords)
    assert caught.value.code == code


def test_a_pin_may_not_cut_an_nz_fractal():
    with pytest.raises(InputError, match="multiples of 32 along N"):
        make_tiling(Problem(64, 512, 128, "int8", b_format="NZ"), 1, base_n=48)


def test_either_shape_setter_suffices_and_strides_are_kept():
    tiler = host.MatmulApiTiling()
    assert tiler.GetTiling(host.TCubeTiling()) == -1
    assert "SetShape" in tiler.last_error
    tiler.SetOrgShape(32, 48, 8, 4)
    tiling = tiled(tiler)
    assert (tiling.M, tiling.N, tiling.Ka, tiling.Kb) == (32, 48, 8, 4)
    assert share(tiling) == (32, 48, 8)
    tiler.SetShape(24, -1, 4)
    assert (tiled(tiler).M, share(tiled(tiler))) == (32, (24, 48, 4))


def test_a_pinned_share_is_kept_and_the_core_count_is_set_dims():
    tiler = tiler_for((32, 32, 32), 3, "float32")
    tiler.SetSingleShape(-1, 16, 8)
    assert share(tiled(tiler)) == (32, 16, 8)
    assert tiled(tiler).usedCoreNum == 3
    tiler.SetDim(0)
    assert tiler.GetTiling(host.TCubeTiling()) == -1
    assert "It works with SetDim(1)" in tiler.last_error
    with pytest.raises(InputError, match="no-tiling"):
        tiler.GetCoreNum()


def test_rejected_and_reserved_settings_change_nothing():
    tiler = tiler_for((1024, 1024, 1024), 8)
    before = tiled(tiler)
    assert tiler.SetFixSplit(64, 64, 0) == tiler.SetFixSplit(24, 64) == -1
    assert [tiler.SetBufferSpace(-2), tiler.SetBufferSpace(4096, 2**20)] == [-1] * 2
    assert "budgets only shrink" in tiler.last_error
    assert tiler.SetFixSplit(-1, -1, 16) == tiler.SetSplitRange(16, 16, 16) == 0
    assert tiler.SetSingleRange(16, 16, 16) == tiler.SetAlignSplit(48, 48, 48) == 0
    assert tiler.SetDoubleBuffer(False, False, True, True) == tiler.SetSparse(False) == 0
    assert tiler.SetMadType(host.MatrixMadType.HF32) == 0
    assert tiled(tiler) == before


def test_budgets_come_from_a_platform_info_or_shrink_for_good():
    small = host.MatmulApiTiling(host.PlatformInfo(l0CSize=32768))
    small.SetShape(256, 256, 256)
    assert base(tiled(copy.copy(small)))[:2] == (64, 128)
    assert small.SetBufferSpace(btSize=256) == 0 and small.SetBufferSpace(btSize=512) == -1
    small.EnableBias(True)
    assert tiled(small).baseN == 64


def test_column_scales_take_room_in_l1_but_are_not_recorded():
    tiler = tiler_for((64, 64, 64), dtype="int8")
    tiler.SetDequantType(host.DequantType.TENSOR)
    assert tiled(copy.copy(tiler)).shareL1Size == 2 * 64 * 64
    tiler.SetBufferSpace(2 * 64 * 64)
    tiling = tiled(tiler)
    assert tiling.shareL1Size + 8 * tiling.baseN <= 2 * 64 * 64


def test_config_params_overwrite_the_traversal():
    tiler = tiler_for((64, 64, 64))
    tiler.SetTraverse(host.MatrixTraverse.FIRSTN)
    assert tiled(tiler).iterateOrder == 1
    tiler.SetMatmulConfigParams(0)
    assert tiled(tiler).iterateOrder == 0
    tiler.SetMatmulConfigParams(host.MatmulConfigParams(traverse=host.MatrixTraverse.FIRSTN))
    assert tiled(tiler).iterateOrder == 1


def test_the_base_getters_give_the_pins_and_then_the_choice():
    tiler = tiler_for((512, 512, 512))
    tiler.SetFixSplit(64, -1, 16)
    assert (tiler.GetBaseM(), tiler.GetBaseN(), tiler.GetBaseK()) == (64, -1, 16)
    assert base(tiled(tiler)) == (tiler.GetBaseM(), tiler.GetBaseN(), tiler.GetBaseK())


def test_batch_settings_are_copied():
    tiler = tiler_for((32, 48, 64))
    tiler.SetBatchInfoForNormal(1, 3, 32, 48, 64)
    tiler.SetBatchNum(3)
    assert list(tiled(tiler).to_dict().values())[33:49] == [
        *(1, 32, 1, 1, 64),
        *(3, 48, 1, 1, 64),
        *(3, 32, 1, 1, 48),
        3,
    ]


@pytest.mark.parametrize(
    ("setter", "arguments", "code", "words"),
    [
        ("SetMadType", ("MXMODE",), "unsupported", "MXMODE"),
        ("SetScaleAType", ("GM", "ND"), "unsupported", "SetScaleAType"),
        ("SetScaleBType", ("GM", "ND"), "unsupported", "SetScaleBType"),
        ("SetBiasType", ("TSCM", "ND", "float"), "unsupported", "TSCM.*950"),
        ("SetAType", ("GM", "COLUMN_MAJOR", "half"), "bad-format", "COLUMN_MAJOR.*950"),
        ("SetBType", ("GM", "ND_ALIGN", "half"), "bad-format", "ND or NZ"),
        ("SetShape", (1, 2**31, 1), "bad-argument", "int32"),
        ("SetShape", (1, 2.5, 1), "bad-argument", "integer"),
        ("GetTiling", ({},), "bad-argument", "TCubeTiling"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(setter, arguments, code, words):
    with pytest.raises(InputError, match=words) as caught:
        getattr(host.MatmulApiTiling(), setter)(*arguments)
    assert caught.value.code == code
