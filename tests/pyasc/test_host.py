"""The host's side: the platform, the struct and the three tiling classes."""

import copy
import pickle
import struct

import asc
import asc.lib.host as host
import asc.lib.runtime as rt
import pytest
from asc.runtime import config

from tests.support import raises, warns

NAMES = """used_core_num m n k_a k_b single_core_m single_core_n single_core_k base_m base_n base_k
depth_a1 depth_b1 step_m step_n is_bias trans_length iterate_order share_mode share_l1_size
share_l0c_size share_ub_size batch_m batch_n single_batch_m single_batch_n step_k_a step_k_b
depth_a_l1_cache_ub depth_b_l1_cache_ub db_l0a db_l0b db_l0c"""
FIELDS = NAMES.split()
FIELDS += [f"{x}_layout_info_{axis}" for x in "ab" for axis in "bsngd"]
FIELDS += [f"c_layout_info_{axis}" for axis in ("b", "s1", "n", "g", "s2")] + ["batch_num"]
GM, ND, HALF = host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16
OUTER, FIRSTN = host.ScheduleType.OUTER_PRODUCT, host.MatrixTraverse.FIRSTN
CLASSES = [host.MatmulApiTiling, host.MultiCoreMatmulTiling, host.BatchMatmulTiling]


@pytest.fixture(params=CLASSES)
def tiler(request):
    return request.param(host.get_ascendc_platform())


def tiled(tiler):
    tiling = asc.adv.TCubeTiling()
    assert tiler.get_tiling(tiling) == 0, tiler.last_error
    return tiling


def test_the_struct():
    tiling = asc.adv.TCubeTiling(**{name: i for i, name in enumerate(FIELDS)})
    assert tiling.pack() == struct.pack("<49i", *range(49))
    for twin in (copy.copy(tiling), copy.deepcopy(tiling), pickle.loads(pickle.dumps(tiling))):
        twin.m += 5
        assert (twin.m, tiling.m) == (6, 1)
    assert asc.adv.TCubeTiling().pack() == bytes(196)
    with pytest.raises(RuntimeError, match="Did you mean base_m"):
        asc.adv.TCubeTiling(baseM=1)
    with pytest.raises(RuntimeError, match="mx_type_para"):
        tiling.mx_type_para = 1


def test_enumerations():
    assert (asc.TPosition.VECCALC, asc.TPosition.MAX, host.TPosition.MAX) == (11, 12, 14)
    assert (host.TPosition.LCM, host.TPosition.SHM, host.TPosition.TSCM) == (11, 12, 13)
    assert (asc.LayoutMode.NORMAL, asc.PipeID.PIPE_ALL, asc.PipeID.PIPE_FIX) == (1, 6, 10)
    assert (config.KernelType.MIX_AIC_1_2, host.DataType.DT_BFLOAT16) == (7, 33)
    assert host.CubeFormat is not asc.CubeFormat and host.CubeFormat.ROW_MAJOR is ND


def test_the_platform():
    assert rt.get_soc_version() is config.Platform.Ascend910B1 and len(config.Platform) == 12
    config.set_platform("NPU", "Ascend910B4-1", device_id=0, check=False)
    assert rt.get_soc_version() is config.Platform.Ascend910B4_1
    config.set_platform(config.Backend.Model)
    assert rt.get_soc_version().value == "Ascend910B1"
    for arguments in (("GPU",), ("Model", "Ascend1")):
        with pytest.raises(ValueError, match=arguments[-1]):
            config.set_platform(*arguments)
    for soc in ((), ("Ascend910B3",), (config.Platform.Ascend910_9362,)):
        assert host.MatmulApiTiling(host.PlatformAscendCManager.get_instance(*soc)).get_base_m() < 0


@pytest.mark.parametrize("shape", [(32, 16, 8), (32, 32, 32), (32, 256, 64)])
def test_each_setter_alone_leaves_a_tiling(tiler, shape):
    layout = {"b": 2, "s": 32, "n": 1, "g": 3, "d": 64}
    for name, keywords, expected in [
        ("a_type", {"pos": GM, "type": ND, "data_type": HALF, "is_trans": True}, {}),
        ("b_type", {"pos": GM, "type": host.CubeFormat.NZ, "data_type": HALF}, {}),
        ("c_type", {"pos": host.TPosition.LCM, "type": ND, "data_type": HALF}, {}),
        ("bias_type", {"pos": GM, "type": ND, "data_type": HALF}, {"is_bias": 0}),
        ("fix_split", {"base_m_in": 16, "base_n_in": 16, "base_k_in": 8}, {"base_m": 16}),
        ("buffer_space", {"l1_size": 8192, "l0_c_size": 1024}, {"share_l0c_size": 1024}),
        ("split_range", {"max_base_m": 32, "min_base_k": 16}, {}),
        ("traverse", {"traverse": FIRSTN}, {"iterate_order": 1}),
        ("mad_type", {"mad_type": host.MatrixMadType.HF32}, {}),
        ("dequant_type", {"dequant_type": host.DequantType.TENSOR}, {}),
        ("sparse", {"flag": False}, {}),
        ("double_buffer", {"a": True, "b": True, "c": True, "bias": False, "trans_nd2nz": 0}, {}),
        ("a_layout", layout, {"a_layout_info_g": 3}),
        ("b_layout", layout, {"b_layout_info_d": 64}),
        ("c_layout", layout, {"c_layout_info_s1": 32, "c_layout_info_s2": 64}),
        ("batch_num", {"batch": 3}, {"batch_num": 3}),
        (
            "batch_info_for_normal",
            {"batch_a": 2, "batch_b": 4, "m": 32, "n": 256, "k": 64},
            {"a_layout_info_b": 2, "c_layout_info_b": 4},
        ),
    ]:
        fresh = type(tiler)(host.get_ascendc_platform())
        assert fresh.set_shape(*shape) == getattr(fresh, f"set_{name}")(**keywords) == 0
        tiling = tiled(fresh)
        assert (tiling.m, tiling.n, tiling.k_a) == shape
        assert {field: getattr(tiling, field) for field in expected} == expected


def test_the_original_shape_alone_suffices(tiler):
    assert tiler.set_org_shape(org_m_in=32, org_n_in=16, org_k_in=8) == 0
    assert tiler.enable_bias(is_bias_in=True) == 0
    assert (tiled(tiler).k_b, tiled(tiler).is_bias) == (8, 1)
    tiler.set_org_shape(32, 16, org_ka_in=8, org_kb_in=4)
    assert (tiled(tiler).k_a, tiled(tiler).k_b) == (8, 4)


def test_the_fixed_split_is_reported_before_and_after_tiling(tiler):
    tiler.set_shape(32, 32, 32)
    tiler.set_fix_split(32, 16, 8)
    for _ in range(2):
        assert (tiler.get_base_m(), tiler.get_base_n(), tiler.get_base_k()) == (32, 16, 8)
        tiled(tiler)


def test_config_params(tiler):
    tiler.set_shape(32, 256, 64)
    for arguments in ((0, False, OUTER, FIRSTN), (host.MatmulConfigParams(traverse=FIRSTN),)):
        assert tiler.set_matmul_config_params(*arguments) is None
        assert tiled(tiler).iterate_order == 1
    tiler.set_matmul_config_params(schedule_type=OUTER)
    assert (tiled(tiler).iterate_order, tiled(tiler).step_n) == (0, 2)


def test_failures_return_minus_one(tiler):
    tiling = asc.adv.TCubeTiling()
    assert tiler.get_tiling(tiling) == tiler.set_fix_split(17) == tiler.set_buffer_space(-2) == -1
    assert tiler.set_shape(32, 32, 32) == tiler.set_b_type(GM, host.CubeFormat.ZZ, HALF) == 0
    assert tiler.get_tiling(tiling) == -1 and "ZZ" in tiler.last_error
    assert tiling.pack() == bytes(196)


def test_what_is_not_emulated_is_refused_when_tiling(tiler):
    assert tiler.set_shape(32, 32, 32) == tiler.set_mad_type(host.MatrixMadType.MXMODE) == 0
    with raises("unsupported", "MXMODE"):
        tiled(tiler)
    assert tiler.set_mad_type(host.MatrixMadType.NORMAL) == tiler.set_sparse(True) == 0
    with warns("tiling-mismatch"):
        tiled(tiler)


def test_several_cores():
    tiler = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    assert tiler.get_core_num() is None
    tiler.set_shape(32, 32, 32)
    assert tiler.set_align_split(16, 16, 16) == tiler.set_single_range(max_m=32, min_k=8) == 0
    assert tiler.set_single_shape(single_m_in=32, single_n_in=16, single_k_in=8) == 0
    for _ in range(2):
        assert (tiler.get_single_shape(), tiler.get_core_num()) == ((32, 16, 8), (1, 1, 2))
        assert tiled(tiler).single_core_k == 8
    tiler = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    assert tiler.set_shape(16, 16, 1024) == tiler.set_dim(dim=4) == 0
    assert tiler.enable_multi_core_split_k(flag=True) is None
    assert tiled(tiler).single_core_k == 512


def test_a_batch_tiler_uses_one_core():
    tiler = host.BatchMatmulTiling(host.get_ascendc_platform())
    tiler.set_shape(32, 32, 32)
    tiled(tiler)
    assert tiler.get_core_num() == (1, 1, 1, 1, 1)
