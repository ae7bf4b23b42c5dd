"""Matmul from C++, against the oracle."""

import numpy as np
import pytest

from ascend_jit import cxx, pack_int4
from kernels import fused_leaky_relu, multi_core
from tests.cxx.building import library
from tests.oracle import exact, small
from tests.support import ROOT, WORKSPACE, hand_tiling, raises, warns

pytestmark = pytest.mark.usefixtures("each_compiler")
A, B = small((32, 64), seed=1), small((64, 32), seed=2)


def product_of(name, *others, **fields):
    c = np.zeros((32, 32), np.float32)
    getattr(library("matmuls.asc"), name)[1](A, B, c, hand_tiling(32, 32, 64, **fields), *others)
    return c


@pytest.mark.parametrize("form", ["impl", "constant_tiling", "callback", "fixpipe"])
def test_each_form_multiplies(form):
    np.testing.assert_array_equal(product_of(f"with_{form}", stepKa=1, stepKb=1), exact(A, B))


def test_a_policy_skips_its_tiles():
    expected = exact(A, B)
    expected[16:, :16] = 0
    np.testing.assert_array_equal(product_of("with_upper_triangle"), expected)


def test_callbacks_get_a_transposed_operands_block_and_the_tiles_place():
    c = np.zeros((32, 32), np.float32)
    library("matmuls.asc").with_transposed_callbacks[1](A, B.T.copy(), c, hand_tiling(32, 32, 64))
    np.testing.assert_array_equal(c, exact(A, B))


def test_a_number_fills_b():
    with warns("unconfirmed-on-a2"):
        np.testing.assert_array_equal(product_of("with_scalar"), exact(A, np.full_like(B, 2)))


def test_each_odd_int4_step_rounds_down():
    c, packed = np.zeros((32, 32), np.int32), (pack_int4(x.astype(np.int8)) for x in (A, B))
    tiling = hand_tiling(32, 32, 64, base=(16, 64, 64))
    with warns("int4-mid-byte"):
        library("matmuls.asc").with_odd_int4_steps[1](*packed, c, tiling)
    np.testing.assert_array_equal(c, exact(A, B))


def test_a_constant_tilings_pitches_are_the_shares():
    c, tiling = np.zeros((32, 32), np.float32), hand_tiling(32, 32, 96, (32, 32, 64))
    with warns("tiling-mismatch"):
        library("matmuls.asc").with_constant_pitches[1](A, B, c, tiling)
    np.testing.assert_array_equal(c, exact(A, B))


def test_a_forbidden_template_stops_the_launch():
    with raises("not-on-a2", "TrianUpper needs the Norm or MDL"):
        product_of("with_triangle_of_special_mdl", stepKa=1, stepKb=1)


def test_a_null_bias_is_an_error_only_if_it_is_used():
    np.testing.assert_array_equal(product_of("with_bias", None), exact(A, B))
    bias = small(48, "float32")
    np.testing.assert_array_equal(product_of("with_bias", bias, isBias=1), exact(A, B, bias[16:]))
    with raises("bad-address", "null pointer", "matmuls.asc:"):
        product_of("with_bias", None, isBias=1)


@pytest.mark.parametrize(("m", "n", "k"), [(1, 8, 1), (129, 264, 65), (500, 336, 1000)])
def test_the_kernels_of_whole_programs_launch_from_python(m, n, k):
    a, b, bias = small((m, k), seed=1), small((k, n), seed=2), small(n, "float32")
    expected, c = exact(a, b, bias), np.empty((m, n), np.float32)
    tiling = multi_core.tiling_for(m, n, k)
    kernel = cxx.load(ROOT / "kernels/multi_core.asc").multi_core
    kernel[tiling.usedCoreNum](a, b, bias, c, tiling)
    np.testing.assert_array_equal(c, expected)

    tiling = fused_leaky_relu.tiling_for(m, n, k)
    kernel = cxx.load(ROOT / "kernels/fused_leaky_relu.asc").fused_leaky_relu
    kernel[(tiling.usedCoreNum + 1) // 2](a, b, bias, c, WORKSPACE, tiling, 0.25)
    np.testing.assert_array_equal(c, np.maximum(expected, expected / 4))
    with raises("no-workspace", "__kfc_workspace__"):
        kernel[1](a, b, bias, c, None, tiling, 0.25)


def test_the_workspace_argument_is_the_users_part(tmp_path):
    (tmp_path / "k.cpp").write_text(
        """#include "kernel_operator.h"
        extern "C" __global__ __aicore__ void marks(GM_ADDR workspace) {
            assert(workspace == AscendC::GetUserWorkspace(nullptr));
            assert(workspace - GetSysWorkSpacePtr() == 1 << 24);
            workspace[3] = 9;
        }"""
    )
    workspace = np.zeros(2**24 + 32, np.uint8)
    cxx.load(tmp_path / "k.cpp").marks[1](workspace)
    assert workspace.nonzero()[0].tolist() == [2**24 + 3]
