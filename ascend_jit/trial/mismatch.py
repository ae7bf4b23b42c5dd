"""Where a result is wrong: as figures, in a sentence, and as a small map."""

from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import ceil_div
from ascend_jit.machine.writers import writes_to
from ascend_jit.trial.running import Trial
from ascend_jit.verify.locate import (
    TileErrors,
    blame_by_tiling,
    blame_by_writes,
    runs,
    wrong_tiles,
)

_MAP_CELLS = 64  # along each side, at most
_SHADES = 9
_SHOWN_RUNS = 6


class Location(NamedTuple):
    """In a batch or among ranks, all of this is about the one with the worst mismatch."""

    rows: Array
    columns: Array
    cores: list[int]  # empty if they are unknown
    are_cores_assumed: bool  # no launch was seen to write this array, so the tiling was followed
    unwritten: int  # wrong elements that no core wrote
    tiles: list[TileErrors]  # worst first
    tile_count: int


def locate(trial: Trial) -> Location:
    plan, found = trial.plan, trial.comparison
    wrong, stored = found.wrong, plan.result._replace(batch=0)
    tiling = None if plan.has_own_tiling else plan.tiling
    if tiling and min(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK) < 1:
        tiling = None
    blame, is_assumed = None, False
    if not trial.ranks and (writes := writes_to(trial.results[0])):
        blame = blame_by_writes(wrong, stored, writes, found.worst_index * stored.byte_count)
    elif tiling:
        blame = blame_by_tiling(wrong, tiling, plan.problem.k)
        is_assumed = plan.case.kernel is not None or not trial.is_emulated
    cores, unwritten = (blame.cores, blame.unwritten) if blame else ([], 0)
    if plan.batch:
        cores = sorted({index // plan.batch.per_core for index in found.wrong_indices})
    has_tiles = tiling and min(tiling.baseM, tiling.baseN) > 0
    tiles, count = wrong_tiles(wrong, tiling, blame) if tiling and has_tiles else ([], 0)
    rows, columns = np.flatnonzero(wrong.any(axis=1)), np.flatnonzero(wrong.any(axis=0))
    return Location(rows, columns, cores, is_assumed, unwritten, tiles, count)


def explain(trial: Trial) -> str:
    found, where = trial.comparison, locate(trial)
    assert found.worst is not None
    parts = [
        f"{found.wrong_count} of {found.elements} elements differ (tolerance: "
        f"{trial.plan.tolerance})."
    ]
    if found.bias_multiple:
        parts.append(bias_remark(found.bias_multiple))
    if found.stray_nans:
        parts.append(f"{found.stray_nans} are NaN on one side only.")
    if trial.plan.result.batch:
        stack = "rank" if trial.ranks else "product"
        parts.append(
            f"They lie in {stack}s {spans(found.wrong_indices)}; what follows is about "
            f"{stack} {found.worst_index}."
        )
    parts.append(f"Wrong rows: {spans(where.rows)}. Wrong columns: {spans(where.columns)}.")
    if where.cores:
        parts.append(f"Cores: {spans(where.cores)}.")
    if where.are_cores_assumed:
        parts.append("(That assumes shares dealt along M first, then N, then K.)")
    if where.unwritten:
        parts.append(f"No core of the launch wrote {where.unwritten} of them.")
    if where.tiles:
        core, tile = where.tiles[0][:2]
        whose = f"unwritten {tile}" if core is None else f"core {core}'s {tile}"
        parts.append(f"Wrong tiles: {where.tile_count}, the worst being {whose}.")
    parts.append(
        f"Worst at row {found.worst.row}, column {found.worst.column}: {found.worst.actual:.7g}, "
        f"expected {found.worst.expected:.7g}."
    )
    return " ".join(parts)


def bias_remark(multiple: int) -> str:
    return (
        f"Each is within the tolerance, but a replay of their rounding shows them off by "
        f"{multiple} times the bias."
    )


def map_of(wrong: Array) -> dict[str, Any]:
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


def spans(indices: Array | list[int]) -> str:
    found = runs(indices)
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in found]
    more = f" and more ({len(indices)} in all)" if len(found) > _SHOWN_RUNS else ""
    return ", ".join(shown[:_SHOWN_RUNS]) + more
