"""The fused kernels of kernels/, as programs and against NumPy."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import cxx, host
from tests.cxx.building import assert_stopped, program, run, succeeded
from tests.support import ROOT, WORKSPACE

MISTAKES = {
    "grouped_quantised": ("REUSE_TOO_EARLY", "unwritten-read"),
    "flash_attention": ("FORGET_THE_FIRST", "unwritten-read"),
}


def tiling_of(tile, whole, types, is_transposed=False):
    tiler, tiling = host.MatmulApiTiling(), host.TCubeTiling()
    tiler.SetAType("GM", "ND", types[0])
    tiler.SetBType("GM", "ND", types[0], is_transposed)
    tiler.SetCType("VECIN", "ND", types[1])
    tiler.SetOrgShape(*whole)
    tiler.SetShape(*tile)
    tiler.SetFixSplit(*tile[:2])
    assert tiler.GetTiling(tiling) == 0
    return tiling


@pytest.mark.parametrize(
    ("rows", "n", "k"), [([64], 128, 32), ([1, 0, 130, 63, 0], 136, 200), ([300, 211], 512, 1024)]
)
def test_grouped_quantised(any_compiler, rows, n, k):
    random, m = np.random.default_rng(0), sum(rows)
    x, w = (random.integers(-128, 128, shape, np.int8) for shape in ((m, k), (len(rows), k, n)))
    channels, tokens = random.random((len(rows), n), np.float32), random.random(m, np.float32)
    y, tiling = np.zeros((m, n), np.float32), tiling_of((64, 128, k), (m, n, k), ("int8", "int32"))
    kernel = cxx.load(ROOT / "kernels/grouped_quantised.asc").grouped_quantised
    with aj.checks(strict=True, ignore=["unread-input"] * (0 in rows)):
        kernel[3](x, w, np.int64(rows), channels, tokens, y, WORKSPACE, tiling, len(rows))
    parts = np.split(x.astype(np.float64), np.cumsum(rows)[:-1])
    sums = np.vstack([part @ weights for part, weights in zip(parts, w, strict=True)])
    assert (y == np.float32(sums) * channels.repeat(rows, 0) * tokens[:, None]).all()


@pytest.mark.parametrize(("heads", "length", "blocks"), [(1, 128, 3), (3, 512, 5)])
def test_flash_attention(any_compiler, heads, length, blocks):
    q, k, v = np.random.default_rng(0).normal(0, 1.5, (3, heads, length, 64)).astype(np.float16)
    o, types = np.zeros(q.shape, np.float32), ("float16", "float32")
    first, second = (32, 128, 64), (32, 64, 128)
    tilings = tiling_of(first, first, types, True), tiling_of(second, second, types)
    kernel = cxx.load(ROOT / "kernels/flash_attention.asc").flash_attention
    with aj.checks(strict=True):
        kernel[blocks](q, k, v, o, WORKSPACE, *tilings, heads, length)
    weights = np.exp(q.astype(np.float64) @ k.swapaxes(1, 2) / 8)
    np.testing.assert_allclose(o, weights / weights.sum(2, keepdims=True) @ v, atol=2e-3)


@pytest.mark.parametrize("name", MISTAKES)
def test_each_passes_and_its_faulty_twin_is_caught(each_compiler, tmp_path, name):
    source, (mistake, code) = ROOT / f"kernels/{name}.asc", MISTAKES[name]
    right = succeeded(run(program(tmp_path, source, "--strict")))
    assert right.stdout.startswith("PASS") and not right.stderr
    assert_stopped(run(program(tmp_path, source, "-D", mistake)), code, f"{name}.asc:")
