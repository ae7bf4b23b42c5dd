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
from ascend_jit.ascendc import access, addressing, agreement, edges
from ascend_jit.engine.dispatch import load_engine
from ascend_jit.machine.outputs import Outputs
from kernels import fused_leaky_relu, multi_core, one_core

try:
    import torch
except ImportError:
    torch = None

PRODUCTS = [
    # dtype, M, N, K, B transposed, cores offered (None: aj.matmul's own choice)
    ("float16", 2048, 2048, 2048, False, None),
    ("float16", 4096, 4096, 4096, False, None),
    ("float16", 2048, 11008, 4096, True, None),
    ("bfloat16", 4096, 4096, 4096, False, None),
    ("float16", 2048, 2048, 2048, False, 1),
    ("float32", 2048, 2048, 2048, False, None),
    ("int8", 2048, 2048, 2048, False, None),
    ("float16", 1000, 700, 500, False, None),
    ("float16", 1000, 700, 500, False, 24),
    ("float16", 16, 4096, 4096, False, None),
    ("float16", 16, 4096, 4096, False, 24),
    ("float16", 1, 11008, 4096, False, None),
    ("float16", 1, 11008, 4096, False, 24),
    ("float16", 1, 11008, 4096, True, None),
    ("float16", 64, 64, 64, False, None),
]
CHECKS = {
    access: ("note_cube_read", "note_write"),
    addressing: ("check_write", "read_bias"),
    agreement: ("check_types",),
    edges: ("check_share",),
    ac.Matmul: ("_require_fresh_inputs", "_expect_inputs", "_output"),
    Outputs: ("expect", "check"),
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
    load_engine()
    aj.nd_to_nz(np.zeros((1, 1)))


@pytest.mark.benchmark(group="matmul")
@pytest.mark.parametrize(("dtype", "m", "n", "k", "trans_b", "cores"), PRODUCTS)
def test_matmul(race, dtype, m, n, k, trans_b, cores):
    a, stored_b = draw((m, k), dtype), draw((n, k) if trans_b else (k, n), dtype)
    b = stored_b.T if trans_b else stored_b
    rivals = rivals_for(a, b)
    tiling = cores and aj.make_tiling(aj.Problem(m, n, k, dtype, trans_b=trans_b), cores)
    label = f"{dtype} {m}x{n}x{k}" + ", B transposed" * trans_b
    label += f", {tiling.usedCoreNum}-core tiling given" if cores else ""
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
def test_fused_leaky_relu(race, operands):
    c = race(
        "`fused_leaky_relu.py` against `multi_core.py`, float16 2048 cubed",
        lambda: fused_leaky_relu.launch(*operands, 0.25),
        baseline=lambda: multi_core.launch(*operands),
    )
    plain = multi_core.launch(*operands)
    np.testing.assert_array_equal(c, np.maximum(plain, plain / 4))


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

    for owner, names in CHECKS.items():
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
