"""The fused operators' speed and memory against NumPy's: `python bench/mc2.py [NAME...]`."""

import functools
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import ascend_jit as aj
from ascend_jit import cxx
from ascend_jit.chips.problem import stored_inputs
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.threads import thread_count
from ascend_jit.trial.case import Case
from ascend_jit.trial.inputs import inputs_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from kernels import all_gather_matmul_custom

RANKS, ROUNDS, MIB = 8, 5, 2**20
SETTLE_SECONDS = 0.15  # BLAS threads keep spinning for a while after a call
GATHER, REDUCE = aj.Problem(512, 640, 5120), aj.Problem(4096, 5120, 640)


def seeded_ranks(problem: aj.Problem, ranks: int) -> list[list[np.ndarray]]:
    """Each rank's own x1 and x2."""
    stacks = [stored._replace(batch=ranks) for stored in stored_inputs(problem)]
    return [list(stack) for stack in inputs_of(Case("", "", problem), stacks)]


def numpy_products(gathered, x2s):
    wide = gathered.astype(np.float32)  # once, where each rank would do it
    return [(wide @ x2.astype(np.float32)).astype(np.float16) for x2 in x2s]


def numpy_all_gather(x1s, x2s):
    """The operator's own outputs, so every rank has a gather_out."""
    gathered = [np.concatenate(x1s) for _ in x1s]
    return numpy_products(gathered[0], x2s)


def numpy_one_gather(x1s, x2s):
    return numpy_products(np.concatenate(x1s), x2s)


def numpy_sum(x1s, x2s):
    total = x1s[0].astype(np.float32) @ x2s[0].astype(np.float32)
    for x1, x2 in zip(x1s[1:], x2s[1:], strict=True):
        total += x1.astype(np.float32) @ x2.astype(np.float32)
    return total.astype(np.float16)


def custom(x1s, x2s, operator=all_gather_matmul_custom.operator):
    ys, gathered = (
        [np.empty((RANKS * GATHER.m, width), np.float16) for _ in x1s]
        for width in (GATHER.n, GATHER.k)
    )
    operator(x1s, x2s, None, ys, gathered, group="tp")
    return ys


@functools.cache
def cxx_operator():
    return cxx.load_operator(Path(all_gather_matmul_custom.__file__).with_suffix(""))


GATHER_BYTES = 2 * RANKS * RANKS * GATHER.m * (GATHER.n + GATHER.k)  # y and gather_out
PARTIAL_BYTES = 2 * RANKS * REDUCE.m * REDUCE.n
CASES = {  # one rank's product, ours, NumPy's, and the bytes of the ranks' outputs and workspaces
    "all_gather_matmul": (
        GATHER,
        lambda *inputs: aj.all_gather_matmul(*inputs)[0],
        numpy_all_gather,
        GATHER_BYTES,
    ),
    "matmul_reduce_scatter": (
        REDUCE,
        aj.matmul_reduce_scatter,
        lambda *inputs: np.split(numpy_sum(*inputs), RANKS),
        PARTIAL_BYTES + PARTIAL_BYTES // RANKS,
    ),
    "matmul_all_reduce": (
        REDUCE,
        aj.matmul_all_reduce,
        lambda *inputs: [numpy_sum(*inputs)] * RANKS,
        PARTIAL_BYTES,
    ),
    "AllGatherMatmulCustom": (GATHER, custom, numpy_all_gather, GATHER_BYTES),
}
CASES["one_gather"] = (*CASES["all_gather_matmul"][:2], numpy_one_gather, GATHER_BYTES)
CASES["cxx_one_gather"] = (
    GATHER,
    lambda *inputs: custom(*inputs, cxx_operator()),
    numpy_one_gather,
    GATHER_BYTES,
)


def resident_bytes(field):
    for line in Path("/proc/self/status").read_text().splitlines():
        if line.startswith(field):
            return int(line.split()[1]) * 1024
    raise LookupError(field)


def seconds_for(function, inputs):
    time.sleep(SETTLE_SECONDS)
    started = time.perf_counter()
    function(*inputs)
    return time.perf_counter() - started


def measure(name):
    problem, ours, numpys, own_bytes = CASES[name]
    aj.matmul_all_reduce(*seeded_ranks(aj.Problem(16, 16, 16), 2))  # load the compiled code
    inputs = seeded_ranks(problem, RANKS)
    memory = "Linux only | Linux only"
    if sys.platform == "linux":
        before = resident_bytes("VmRSS")
        ys = ours(*inputs)
        grown = resident_bytes("VmHWM") - before
        memory = f"{own_bytes / MIB:.0f} | {(grown - own_bytes) / MIB:.0f}"
    else:
        ys = ours(*inputs)
    for y, expected in zip(ys, numpys(*inputs), strict=True):
        sample, wanted = (array[::37].astype(np.float32) for array in (y, expected))
        np.testing.assert_allclose(sample, wanted, rtol=2**-9, atol=0.125)
    times = [(seconds_for(ours, inputs), seconds_for(numpys, inputs)) for _ in range(ROUNDS)]
    own, theirs = map(statistics.median, zip(*times, strict=True))
    speed = statistics.median(numpy_time / our_time for our_time, numpy_time in times)
    print(f"| `{name}` | {own * 1e3:.0f} | {theirs * 1e3:.0f} | {speed:.2f}x | {memory} |")


if __name__ == "__main__":
    names = sys.argv[1:] or list(CASES)
    if len(names) == 1:
        measure(*names)
    else:
        print(f"{thread_count()} threads ({host_isa().name}), NumPy {np.__version__}\n")
        print("| Operator | ms | NumPy, ms | Speed | Ranks' buffers, MiB | Scratch, MiB |")
        print("|---|--:|--:|--:|--:|--:|", flush=True)
        for name in names:  # a process each, so that each has its own peak of memory
            subprocess.run([sys.executable, __file__, name], check=True)
