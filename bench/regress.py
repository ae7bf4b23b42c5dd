"""The speed of `ascend-jit regress`: `python bench/regress.py [small] [large] [scaling]`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ascend_jit.chips.problem import Problem
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.threads import thread_count
from ascend_jit.regress.execute import hash_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.inputs import inputs_of
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.running import run_trial

ROUNDS = 3
# The command, followed by its own peak memory and that of its largest worker, in KiB on Linux.
# Its own ru_maxrss would start from that of this script.
PROGRAM = """
import atexit, re, resource, sys
from ascend_jit.cli import main
@atexit.register
def peaks():
    own = re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]
    print(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
main()
"""


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    value = function(*arguments)
    return time.perf_counter() - started, value


def shapes_of(count: int) -> list[list[int]]:
    return np.random.default_rng(0).integers(16, 257, (count, 3)).tolist()


def regress(shapes: list[list[int]], jobs: int) -> tuple[float, list[float]]:
    """The command's seconds with all reports, and the peak MiB of it and of a worker."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "cases.csv")
        rows = (f"case{index},{m},{n},{k}\n" for index, (m, n, k) in enumerate(shapes))
        suite.write_text("id,m,n,k\n" + "".join(rows))
        command = [sys.executable, "-c", PROGRAM, "regress", str(suite), f"--jobs={jobs}"]
        command += ["--out", os.path.join(folder, "out"), "--json"]
        seconds, run = timed(lambda: subprocess.run(command, capture_output=True, check=True))
    assert json.loads(run.stdout)["counts"]["pass"] == len(shapes)
    return seconds, [int(word) / 1024 for word in run.stderr.split()[-2:]]


def numpy_loop(shapes: list[list[int]]) -> None:
    rng = np.random.default_rng(0)
    for m, n, k in shapes:
        a = rng.uniform(-1, 1, (m, k)).astype(np.float16)
        b = rng.uniform(-1, 1, (k, n)).astype(np.float16)
        c = a.astype(np.float32) @ b.astype(np.float32)
        assert np.allclose(c, c, rtol=1e-3, atol=1e-3)


def small() -> None:
    shapes = shapes_of(1000)
    for jobs in sorted({thread_count(), 1}, reverse=True):
        rounds = [
            (
                regress(shapes, jobs)[0],
                regress(shapes[:jobs], jobs)[0],
                timed(numpy_loop, shapes)[0],
            )
            for _ in range(ROUNDS)
        ]
        whole, start_up, baseline = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"1,000 small cases, {jobs} jobs: {whole - start_up:.2f} s after {start_up:.2f} s of "
            f"start-up; NumPy's loop {baseline:.2f} s; ratio {(whole - start_up) / baseline:.2f}"
        )


def large() -> None:
    for dtype in ("float16", "bfloat16", "float32", "int8"):
        case = Case("", "", Problem(2048, 2048, 2048, dtype))
        plan, rounds = plan_of(case), []
        for _ in range(2 * ROUNDS + 1):
            drawing, arrays = timed(inputs_of, case, plan.inputs)
            time.sleep(0.2)  # BLAS's threads spin after a product, which would slow the emulation
            trial = run_trial(plan, {"inputs": arrays}, measures=False)
            (emulating, checking), (hashing, _) = trial.seconds, timed(hash_of, trial.results)
            assert trial.passed
            rounds.append((drawing, emulating, checking + hashing))
        drawing, emulating, checking = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"2048 cubed, {dtype}: emulation {emulating * 1e3:.0f} ms, drawing "
            f"{drawing * 1e3:.0f} ms, checking and hashing {checking * 1e3:.0f} ms; ratio "
            f"{(drawing + checking) / emulating:.2f}"
        )


def scaling() -> None:
    jobs = thread_count()
    start_up = min(regress(shapes_of(jobs), jobs)[0] for _ in range(2))
    for count in (1000, 10_000):
        seconds, (command, worker) = regress(shapes_of(count), jobs)
        print(
            f"{count:,} cases: {(seconds - start_up) / count * 1e3:.2f} ms each; peak memory "
            f"{command:.0f} MiB in the command and {worker:.0f} MiB in a worker"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, scaling)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    print(f"{thread_count()} threads, {host_isa().name}")
    for name in sys.argv[1:] or parts:
        parts[name]()
