"""Where a result is wrong: in a sentence, and as a small map."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import ceil_div
from ascend_jit.host import TCubeTiling
from ascend_jit.regress.results import Result
from ascend_jit.verify.compare import Comparison
from ascend_jit.verify.locate import locate, runs

_MAP_CELLS = 64  # along each side, at most
_SHADES = 9
_SHOWN_RUNS = 6


def explain(
    outcome: Comparison, elements: int, tolerance: str, tiling: TCubeTiling | None, stack: str = ""
) -> str:
    """`tiling` names the cores and tiles; `stack` is "product" or "rank" where C is several."""
    assert outcome.worst is not None
    worst, wrong = outcome.worst, outcome.wrong
    parts = [f"{outcome.wrong_count} of {elements} elements differ ({tolerance})."]
    if outcome.stray_nans:
        parts.append(f"{outcome.stray_nans} are NaN on one side only.")
    if stack:
        parts.append(
            f"They lie in {stack}s {_spans(outcome.wrong_products)}; what follows is about "
            f"{stack} {outcome.worst_product}."
        )
    rows, columns = np.flatnonzero(wrong.any(axis=1)), np.flatnonzero(wrong.any(axis=0))
    parts.append(f"Wrong rows: {_spans(rows)}. Wrong columns: {_spans(columns)}.")
    if tiling is not None and min(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK) > 0:
        location = locate(wrong, tiling, ceil_div(tiling.Ka, tiling.singleCoreK))
        tile = location.tiles[0]
        parts.append(
            f"Cores: {_spans(location.cores)}. Wrong tiles: {location.tile_count}, the worst being "
            f"core {tile.core}'s {tile.tile}."
        )
    parts.append(
        f"Worst at row {worst.row}, column {worst.column}: {worst.actual:.7g}, expected "
        f"{worst.expected:.7g}."
    )
    return " ".join(parts)


def map_of(wrong: Array) -> Result:
    """A digit for each block of C: 0 if it is right, and 1 to 9 for the share that is wrong."""
    cell = [ceil_div(extent, _MAP_CELLS) for extent in wrong.shape]
    rows, columns = (np.arange(0, *each) for each in zip(wrong.shape, cell, strict=True))
    counts = np.add.reduceat([wrong[row : row + cell[0]].sum(axis=0) for row in rows], columns, 1)
    areas = np.outer(np.diff(rows, append=len(wrong)), np.diff(columns, append=wrong.shape[1]))
    shades = -(-counts * _SHADES // areas)
    return {
        "shape": list(wrong.shape),
        "cell": cell,
        "rows": ["".join(map(str, row)) for row in shades.tolist()],
    }


def _spans(indices: Array | list[int]) -> str:
    spans = runs(indices)
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    more = f" and more ({len(indices)} in all)" if len(spans) > _SHOWN_RUNS else ""
    return ", ".join(shown[:_SHOWN_RUNS]) + more
