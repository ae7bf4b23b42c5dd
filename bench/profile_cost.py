"""What a profile costs against the run alone, and how large its trace is.

Run it as `python -m bench.profile_cost [SIZE...]`. Plain and profiled runs take turns.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import ascend_jit as aj
from ascend_jit import cxx
from kernels import fused_leaky_relu, low_level, multi_core

KERNELS = Path(__file__).parents[1] / "kernels"
SECONDS = 4.0  # for each row, unless three rounds take longer


def launches(size: int) -> Iterator[tuple[str, Callable[[], object]]]:
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal((size, size), np.float32).astype(np.float16) for _ in "ab")
    bias, c = np.ones(size, np.float32), np.empty((size, size), np.float32)
    yield "multi_core.py", lambda: multi_core.launch(a, b, bias)
    yield "fused_leaky_relu.py", lambda: fused_leaky_relu.launch(a, b, bias)
    kernel = cxx.load(KERNELS / "low_level.asc").low_level
    yield "low_level.asc", lambda: kernel[24](a, b, c, size, size, size)
    if size <= 2048:
        yield "low_level.py", lambda: low_level.launch(a, b)


def seconds_for(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def row(launch: Callable[[], object], trace: Path) -> str:
    timelines = []

    def profiled() -> None:
        with aj.profile() as seen:
            launch()
        timelines[:] = seen.launches
        str(seen)

    plain, ratios = [seconds_for(profiled)], list[float]()  # the first run loads and compiles
    while len(ratios) < 3 or sum(plain[1:]) < SECONDS / 2:
        plain.append(seconds_for(launch))
        ratios.append(seconds_for(profiled) / plain[-1])
    saving = seconds_for(lambda: timelines[0].save_trace(trace))
    return (
        f"{statistics.median(plain[1:]) * 1e3:9.1f}{statistics.median(ratios):10.2f}x"
        f"{trace.stat().st_size / 1e6:10.1f}{saving * 1e3:11.0f}"
    )


if __name__ == "__main__":
    print(
        f"{'Kernel':22}{'Size':>5}{'Run, ms':>9}{'Profiled':>11}{'Trace, MB':>10}{'Saved, ms':>11}"
    )
    with tempfile.TemporaryDirectory() as folder:
        for size in [*map(int, sys.argv[1:])] or (256, 1024, 2048, 8192):
            for name, launch in launches(size):
                print(f"{name:22}{size:5}{row(launch, Path(folder) / 'trace.json')}", flush=True)
