"""From start to verdict: `python bench/trial.py [process] [checking]`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROUNDS = 5
SIZE = 4096
RUN = [sys.executable, "-m", "ascend_jit", "run", "--json"]
CUBE = f"--shape {SIZE}x{SIZE}x{SIZE}"
# What a user would write instead: draw, multiply and compare.
SCRIPT = f"""
import numpy as np
rng = np.random.default_rng(0)
a = rng.uniform(-1, 1, ({SIZE}, {SIZE})).astype(np.float16)
b = rng.uniform(-1, 1, ({SIZE}, {SIZE})).astype(np.float16)
bias = rng.uniform(-1, 1, {SIZE}).astype(np.float32)
c = a.astype(np.float32) @ b.astype(np.float32) + bias
assert np.allclose(c, c, rtol=1e-3, atol=1e-3)
"""
CHECKED = {
    "Seeded data": f"{CUBE} --bias-dtype float32",
    "Normal data from files": f"{CUBE} --a normal_a.npy --b normal_b.npy",
    "The same with a golden file": f"{CUBE} --a normal_a.npy --b normal_b.npy --golden golden.npy",
    "Positive data from files": f"{CUBE} --a positive_a.npy --b positive_b.npy --bias bias.npy",
    "Whole numbers from files": f"{CUBE} --a whole_a.npy --b whole_b.npy",
    "Outlier channels from files": f"{CUBE} --a outliers_a.npy --b normal_b.npy",
    "HF32": f"{CUBE} --dtype float32 --hf32",
    "A float16 result": f"{CUBE} --out-dtype float16",
    "int8": f"{CUBE} --dtype int8",
    "float16 quantised to int8": f"{CUBE} --out-dtype int8",
    "int8 quantised to float16": f"{CUBE} --dtype int8 --out-dtype float16",
    "int8 quantised to int8": f"{CUBE} --dtype int8 --out-dtype int8",
    "AllGather on 8 ranks": "--op all_gather_matmul --ranks 8 --shape 512x640x5120",
}


def measured(command: list[str]) -> tuple[float, float]:
    """A process's seconds, and its peak memory in MiB."""
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def process() -> None:
    ours = [*RUN, *CUBE.split(), "--bias-dtype", "float32"]
    measured(ours)
    rounds = [(*measured(ours), *measured([sys.executable, "-c", SCRIPT])) for _ in range(ROUNDS)]
    seconds, memory, their_seconds, their_memory = map(statistics.median, zip(*rounds, strict=True))
    print(f"Time: {seconds:.2f} s against {their_seconds:.2f} s, {seconds / their_seconds:.2f}x")
    print(f"Memory: {memory:.0f} MiB against {their_memory:.0f} MiB, {memory / their_memory:.2f}x")


def write_files(folder: Path) -> None:
    rng, shape = np.random.default_rng(0), (SIZE, SIZE)
    arrays = {}
    for side in "ab":
        arrays[f"normal_{side}"] = rng.standard_normal(shape).astype(np.float16)
        arrays[f"positive_{side}"] = rng.uniform(1, 10, shape).astype(np.float16)
        arrays[f"whole_{side}"] = rng.integers(1, 10, shape).astype(np.float16)
    arrays["outliers_a"] = arrays["normal_a"].copy()
    arrays["outliers_a"][:, rng.choice(SIZE, 12)] *= 50
    arrays["bias"] = rng.uniform(1, 10, SIZE).astype(np.float32)
    arrays["golden"] = np.float32(arrays["normal_a"]) @ np.float32(arrays["normal_b"])
    for name, array in arrays.items():
        np.save(folder / name, array)


def checking() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for name, options in CHECKED.items():
            rounds = []
            for _ in range(ROUNDS):
                printed = subprocess.check_output([*RUN, *options.split()], cwd=folder)
                speed = json.loads(printed)["speed"]
                emulating, checking = speed["emulation_seconds"], speed["check_seconds"]
                rounds.append((emulating, checking, checking / emulating))
            emulating, checking, ratio = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {emulating:.2f} | {checking:.2f} | {ratio:.2f}x |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (process, checking)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
