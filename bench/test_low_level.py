"""The low-level matmul against NumPy: blocks of 128 x 256 x 64 on 24 cores, every check on."""

import numpy as np
import pytest

from ascend_jit import cxx
from bench.test_speed import draw, rivals_for
from kernels import low_level
from tests.support import ROOT


@pytest.mark.benchmark(group="matmul")
@pytest.mark.parametrize("size", [2048, 4096])
@pytest.mark.parametrize("file", ["low_level.asc", "low_level.py"])
def test_low_level(race, file, size):
    a, b = draw((size, size), "float16"), draw((size, size), "float16")
    is_cxx = file.endswith(".asc")
    kernel = (cxx.load(ROOT / "kernels" / file) if is_cxx else low_level).low_level

    def launch():
        c = np.empty(a.shape, np.float32)
        kernel[24](a, b, c, size, size, size)
        return c

    label, rivals = f"`{file}`, float16 {size} cubed, 24 cores", rivals_for(a, b)
    c = race(label, launch, 9 if size < 4096 else 3, **rivals)
    np.testing.assert_allclose(c, rivals["gemm"](), rtol=0, atol=0.01)
