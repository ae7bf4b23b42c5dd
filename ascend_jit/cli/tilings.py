"""What `run` and `tiling` both read from a tiling."""

from ascend_jit.host import TCubeTiling
from ascend_jit.host.explain import core_grid


def extents_of(tiling: TCubeTiling) -> list[int]:
    """M, N and K as a tiling gives them; at least 1, so that its check can say what is wrong."""
    return [max(extent, 1) for extent in (tiling.M, tiling.N, min(tiling.Ka, tiling.Kb))]


def summary_rows(tiling: TCubeTiling) -> list[tuple[str, str]]:
    """A tiling in three labelled lines, for `print_rows`."""
    t = tiling
    grid = core_grid(t)
    cores = f"{t.usedCoreNum} {'core' if t.usedCoreNum == 1 else 'cores'}"
    if grid is not None:
        axes = 3 if grid[2] > 1 else 2
        cores += f" as {' x '.join(map(str, grid[:axes]))} ({' x '.join('MNK'[:axes])})"
    order = {0: "M first", 1: "N first"}.get(t.iterateOrder, f"iterateOrder {t.iterateOrder}")
    return [
        ("Tiling", f"{cores}, each with {t.singleCoreM}x{t.singleCoreN}x{t.singleCoreK}"),
        ("", f"base block {t.baseM}x{t.baseN}x{t.baseK}, {order}"),
        (
            "",
            f"depthA1 {t.depthA1}, depthB1 {t.depthB1}; stepM {t.stepM}, stepN {t.stepN}, "
            f"stepKa {t.stepKa}, stepKb {t.stepKb}",
        ),
    ]
