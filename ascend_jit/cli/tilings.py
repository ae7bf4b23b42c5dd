"""What the commands read from a tiling that they are given."""

from pathlib import Path
from typing import Any

import click

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.host import TCubeTiling, load_tiling
from ascend_jit.host.explain import core_grid


def given_tiling(
    path: Path | None, index: int | None, cores: int | None, split_k: bool
) -> TCubeTiling | None:
    """The tiling that --tiling and --index name, if the other options leave room for one."""
    if path and (cores is not None or split_k):
        raise click.UsageError("--tiling already fixes the cores; drop --cores and --split-k.")
    if index is not None and not path:
        raise click.UsageError("--index picks from a --tiling file; give one.")
    return load_tiling(path, index) if path else None


def with_bias(description: dict[str, Any]) -> dict[str, Any]:
    """The description with a bias: of the accumulator's type, unless it names one."""
    usual = accumulator_of(as_dtype(description["dtype"]))
    return description | {"bias_dtype": description["bias_dtype"] or usual}


def extents_of(tiling: TCubeTiling) -> tuple[int, int, int]:
    """M, N and K as a tiling gives them; at least 1, so that its check can say what is wrong."""
    return max(tiling.M, 1), max(tiling.N, 1), max(min(tiling.Ka, tiling.Kb), 1)


def summary_rows(tiling: TCubeTiling) -> list[tuple[str, str]]:
    """A tiling in three labelled lines, for `print_rows`."""
    t = tiling
    grid = core_grid(t)
    cores = f"{t.usedCoreNum} {'core' if t.usedCoreNum == 1 else 'cores'}"
    if grid is not None:
        axes = 3 if grid[2] > 1 else 2
        cores += f" as {' x '.join(map(str, grid[:axes]))} ({' x '.join('MNK'[:axes])})"
    order = {0: "M first", 1: "N first"}.get(t.iterateOrder, f"iterateOrder {t.iterateOrder}")
    steps = f"stepM {t.stepM}, stepN {t.stepN}, stepKa {t.stepKa}, stepKb {t.stepKb}"
    return [
        ("Tiling", f"{cores}, each with {t.singleCoreM}x{t.singleCoreN}x{t.singleCoreK}"),
        ("", f"base block {t.baseM}x{t.baseN}x{t.baseK}, {order}"),
        ("", f"depthA1 {t.depthA1}, depthB1 {t.depthB1}; {steps}"),
    ]
