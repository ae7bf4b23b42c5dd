"""C++ kernels against NumPy, and their builds against `import numba`."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from ascend_jit import cxx
from bench.test_speed import draw, rivals_for
from kernels import fused_leaky_relu, multi_core
from tests.support import ROOT, WORKSPACE

PLAIN, FUSED = ROOT / "kernels/multi_core.asc", ROOT / "kernels/fused_leaky_relu.asc"


def operands(size):
    return draw((size, size), "float16"), draw((size, size), "float16"), draw((size,), "float32")


def plain_launch(a, b, bias):
    kernel, tiling = cxx.load(PLAIN).multi_core, multi_core.tiling_for(*[len(a)] * 3)
    assert tiling.usedCoreNum == 24

    def launch():
        c = np.empty(a.shape, np.float32)
        kernel[24](a, b, bias, c, tiling)
        return c

    return launch


@pytest.mark.benchmark(group="matmul")
@pytest.mark.parametrize("size", [2048, 4096])
def test_plain(race, size):
    a, b, bias = operands(size)
    label, rivals = f"`multi_core.asc`, float16 {size} cubed, 24 cores", rivals_for(a, b)
    c = race(label, plain_launch(a, b, bias), 15 if size < 4096 else 5, **rivals)
    np.testing.assert_allclose(c, rivals["gemm"]() + bias, rtol=0, atol=0.01)


@pytest.mark.benchmark(group="costs")
@pytest.mark.parametrize("size", [2048, 4096])
def test_fused(race, size):
    a, b, bias = operands(size)
    kernel, tiling = cxx.load(FUSED).fused_leaky_relu, fused_leaky_relu.tiling_for(*[size] * 3)

    def launch():
        c = np.empty(a.shape, np.float32)
        kernel[(tiling.usedCoreNum + 1) // 2](a, b, bias, c, WORKSPACE, tiling, 0.25)
        return c

    label = f"`fused_leaky_relu.asc` against `multi_core.asc`, float16 {size} cubed"
    c = race(label, launch, 15 if size < 4096 else 5, baseline=(plain := plain_launch(a, b, bias)))
    np.testing.assert_array_equal(c, np.maximum(sums := plain(), sums / 4))


@pytest.mark.benchmark(group="costs")
@pytest.mark.parametrize(
    ("compiler", "is_cached"), [("clang++", False), ("g++", False), ("", True)]
)
def test_build(race, tmp_path, compiler, is_cached):
    def python(*arguments, **environment):
        subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True)

    def build():
        cache = str(tmp_path) if is_cached else tempfile.mkdtemp(dir=tmp_path)
        command = "-m", "ascend_jit", "cc", FUSED, "-o", tmp_path / "demo"
        python(*command, ASCEND_JIT_CACHE_DIR=cache, CXX=compiler)

    state = "cached" if is_cached else f"with {compiler} and an empty cache"
    label = f"`cc` of `fused_leaky_relu.asc`, {state}, against `import numba`"
    race(label, build, 5, baseline=lambda: python("-c", "import numba"))
    assert b"PASS" in subprocess.check_output([tmp_path / "demo"])
