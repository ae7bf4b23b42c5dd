"""Speed against what users do today. Nothing here asserts a time; results are checked."""

import os
import subprocess
import sys
import tempfile
import time

import ml_dtypes
import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.checking import CHECKS, edges
from ascend_jit.machine.ledger import Ledger
from kernels import fused_leaky_relu, multi_core, one_core
from tests.support import WORKSPACE, local, tensor

try:
    import torch
except ImportError:
    torch = None

PRODUCTS = [
    # dtype, M, N, K, B transposed, cores offered
    ("float16", 2048, 2048, 2048, False, 24),
    ("float16", 4096, 4096, 4096, False, 24),
    ("float16", 2048, 11008, 4096, True, 24),
    ("bfloat16", 4096, 4096, 4096, False, 24),
    ("float16", 2048, 2048, 2048, False, 1),
    ("float32", 2048, 2048, 2048, False, 24),
    ("int8", 2048, 2048, 2048, False, 24),
    ("float16", 1000, 700, 500, False, 24),
    ("float16", 256, 256, 256, False, 24),
    ("float16", 16, 4096, 4096, False, 24),
    ("float16", 16, 4096, 4096, True, 24),
    ("float16", 1, 11008, 4096, False, 24),
    ("float16", 1, 11008, 4096, True, 24),
    ("float16", 64, 64, 64, False, 24),
]
CHECKING = {
    Ledger: ("enter", "find", "first_gap"),
    edges: ("check_share",),
    CHECKS: ("check_at_end",),
}


def draw(shape, dtype):
    rng = np.random.default_rng(shape)
    if dtype == "int8":
        return rng.integers(-128, 128, shape, np.int8)
    return rng.standard_normal(shape, np.float32).astype(getattr(ml_dtypes, dtype, dtype))


def as_tensor(array):
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def rivals_for(a, b):
    wide = "float64" if a.dtype == "int8" else "float32"  # only float64 keeps int8 sums exact
    wide_a, wide_b = a.astype(wide), b.astype(wide)
    rivals = {"numpy": lambda: a.astype(wide) @ b.astype(wide), "gemm": lambda: wide_a @ wide_b}
    if torch is not None:
        left, right, kind = as_tensor(a), as_tensor(b), getattr(torch, wide)
        rivals["torch"] = lambda: left.to(kind) @ right.to(kind)
    return rivals


@pytest.fixture(autouse=True, scope="module")
def compiled():
    aj.matmul(*np.zeros((2, 256, 256), np.float16))
    aj.nd_to_nz(np.zeros((1, 1)))


@pytest.mark.benchmark(group="matmul")
@pytest.mark.parametrize(("dtype", "m", "n", "k", "trans_b", "cores"), PRODUCTS)
def test_matmul(race, dtype, m, n, k, trans_b, cores):
    a, stored_b = draw((m, k), dtype), draw((n, k) if trans_b else (k, n), dtype)
    b = stored_b.T if trans_b else stored_b
    rivals = rivals_for(a, b)
    tiling = aj.make_tiling(aj.Problem(m, n, k, dtype, trans_b=trans_b), cores)
    label = f"{dtype} {m}x{n}x{k}" + ", B transposed" * trans_b
    label += f", {tiling.usedCoreNum} core" + "s" * (tiling.usedCoreNum > 1)
    rounds = 5 if m * n * k > 2**34 else 15
    c = race(
        label, lambda: aj.matmul(a, stored_b, trans_b=trans_b, tiling=tiling), rounds, **rivals
    )
    np.testing.assert_allclose(c, rivals["gemm"](), rtol=0, atol=0.01)


@pytest.mark.benchmark(group="matmul")
@pytest.mark.parametrize(("batch", "m", "n", "k"), [(32, 512, 512, 128), (1024, 64, 64, 64)])
def test_batch_matmul(race, batch, m, n, k):
    a, b = draw((batch, m, k), "float16"), draw((batch, k, n), "float16")
    label = f"float16 batch of {batch} x ({m}x{n}x{k})"
    c = race(label, lambda: aj.batch_matmul(a, b), **rivals_for(a, b))
    np.testing.assert_allclose(c, a.astype("float32") @ b.astype("float32"), rtol=0, atol=0.01)


@pytest.mark.benchmark(group="formats")
def test_nd_to_nz(race):
    x = draw((4096, 4096), "float16")

    def with_numpy():
        return x.reshape(256, 16, 256, 16).transpose(2, 0, 1, 3).copy()

    nz = race(
        "`nd_to_nz`, float16 4096x4096", lambda: aj.nd_to_nz(x), numpy=with_numpy, copy=x.copy
    )
    np.testing.assert_array_equal(nz, with_numpy())


@pytest.fixture
def operands():
    return draw((2048, 2048), "float16"), draw((2048, 2048), "float16"), draw((2048,), "float32")


@pytest.mark.benchmark(group="costs")
@pytest.mark.parametrize("base", [(-1, -1), (64, 64)])
def test_fused_leaky_relu(race, operands, base):
    tiles = "" if base[0] < 0 else " with {}x{} tiles".format(*base)
    c = race(
        f"`fused_leaky_relu.py`{tiles} against `multi_core.py`, float16 2048 cubed",
        lambda: fused_leaky_relu.launch(*operands, 0.25, base),
        baseline=lambda: multi_core.launch(*operands),
    )
    plain = multi_core.launch(*operands)
    np.testing.assert_array_equal(c, np.maximum(plain, plain / 4))


def rows_then_tiles(workspace, tile, count):
    width = 256 * count // 64
    for start in range(0, 64 * width, 256):
        ac.DataCopy(workspace[start], tile, 256)
    ac.PipeBarrier(ac.PIPE_ALL)
    for column in range(0, width, 256):
        ac.DataCopy(tile, workspace[column], ac.DataCopyParams(64, 32, (width - 256) // 8, 0))
        ac.PipeBarrier(ac.PIPE_MTE2)


def varying_lengths(workspace, tile, count):
    """Ever shorter, so that no copy's range contains an earlier one."""
    for blocks in range(count // 2, 0, -1):
        for ends in ((workspace, tile), (tile, workspace)):
            ac.DataCopy(*ends, 8 * (1 + blocks % 3000))
            ac.PipeBarrier(ac.PIPE_ALL)


@pytest.mark.benchmark(group="costs")
@pytest.mark.parametrize("pattern", [rows_then_tiles, varying_lengths])
def test_ten_times_the_copies(race, pattern):
    @ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY")
    def copies(workspace, count):
        ac.Duplicate(tile := local(24576), 1, 24576)
        ac.PipeBarrier(ac.PIPE_ALL)
        pattern(tensor(ac.GetUserWorkspace(workspace), ac.float32), tile, count)

    workspace = np.zeros(2 * WORKSPACE.size, np.uint8)
    label = f"5,120 copies through a workspace against 512, {pattern.__name__.replace('_', ' ')}"
    race(label, lambda: copies[1](workspace, 5120), baseline=lambda: copies[1](workspace, 512))
    assert workspace[2**24 :].view(np.float32)[0] == 1


@pytest.mark.benchmark(group="costs")
def test_checks(benchmark, monkeypatch, operands):
    """The checks cannot be switched off, so this adds up the time spent inside them."""
    spent = []

    def timed(check):
        def call(*arguments):
            started = time.perf_counter()
            result = check(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return call

    for owner, names in CHECKING.items():
        for name in names:
            monkeypatch.setattr(owner, name, timed(getattr(owner, name)))
    benchmark.pedantic(multi_core.launch, operands, rounds=15)
    if benchmark.stats:
        label = "The checks' part of `multi_core.py` on 24 cores, float16 2048 cubed"
        ratios = {"baseline": sum(benchmark.stats.stats.data) / sum(spent)}
        benchmark.extra_info.update(label=label, ratios=ratios)


@pytest.mark.benchmark(group="costs")
def test_iterate_loop(race, operands):
    c = race(
        "`Iterate` loop against `IterateAll`, float16 2048 cubed",
        lambda: one_core.launch(*operands, tile_by_tile=True),
        baseline=lambda: one_core.launch(*operands),
    )
    np.testing.assert_array_equal(c, one_core.launch(*operands))


@pytest.mark.benchmark(group="costs")
@pytest.mark.parametrize("is_cached", [True, False])
def test_start_up(race, tmp_path, is_cached):
    def python(*arguments, **environment):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, env=os.environ | environment, capture_output=True, check=True
        )

    def run():
        cache = str(tmp_path) if is_cached else tempfile.mkdtemp(dir=tmp_path)
        return python("-m", "ascend_jit", "run", "--shape", "64x64x64", ASCEND_JIT_CACHE_DIR=cache)

    label = f"`run` at 64 cubed, {'cached' if is_cached else 'first ever'}, against `import numba`"
    finished = race(
        label, run, 7 if is_cached else 3, baseline=lambda: python("-c", "import numba")
    )
    assert b"PASS" in finished.stdout
