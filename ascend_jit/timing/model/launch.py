"""The model's entry points: whole launches, from their tilings or from recorded shares."""

import numpy as np

from ascend_jit.engine.compiler import array_entry_point, inner
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.cache import add_misses
from ascend_jit.timing.model.cores import time_cores
from ascend_jit.timing.model.dealing import deal, grid_of
from ascend_jit.timing.model.records import Floats, Records, Sheet, new_sheet
from ascend_jit.timing.model.share import price_share


@inner
def _time_pieces(cases: Records, tilings: Records, constants: Records, sheet: Sheet) -> float:
    """The task's microseconds. The first case and tiling give the chip and the buffering."""
    pieces, counts, numbers, piece_work, core_work, demands, times = sheet
    cubes = len(counts) - r.MAX_CORES  # 0, but a literal would have its callees compiled twice
    for i in range(len(pieces)):
        piece, numbers[i] = pieces[i], 0.0
        for core in range(r.MAX_CORES):
            if counts[core, i]:
                numbers[i] += counts[core, i]
                cubes = max(cubes, core + 1)
        if numbers[i]:
            case, tiling = cases[piece.kind], tilings[piece.kind]
            price_share(case, tiling, constants[0], piece.m, piece.n, piece.k, piece_work[i])
    for kind in range(len(cases)):
        case, tiling = cases[kind], tilings[kind]
        grid = grid_of(case, tiling)
        add_misses(case, tiling, constants[0], grid, kind, pieces, numbers, piece_work)
    for core in range(cubes):
        for column in range(r.COLUMNS):
            core_work[core, column] = 0.0
        for i in range(len(pieces)):
            if counts[core, i]:
                for column in range(r.COLUMNS):
                    core_work[core, column] += counts[core, i] * piece_work[i, column]
    return time_cores(cases[0], tilings[0], constants[0], cubes, core_work, demands, times)


@array_entry_point(
    np.zeros(1, r.CASE), np.zeros(1, r.TILING), np.zeros(1, r.CONSTANTS), np.zeros(1), False,
    *new_sheet(),
)  # fmt: skip
def time_launches(
    cases: Records,
    tilings: Records,
    constants: Records,
    totals: Floats,
    is_dealt: bool,
    pieces: Records,
    counts: Floats,
    numbers: Floats,
    piece_work: Floats,
    core_work: Floats,
    demands: Floats,
    times: Floats,
) -> None:
    """Put each tiling's microseconds in `totals`, under its own case or under the only one.

    If the pieces are dealt already, the cases and tilings are those of a single launch.
    """
    sheet = Sheet(pieces, counts, numbers, piece_work, core_work, demands, times)
    for i in range(len(totals)):
        own_cases, own_tilings = cases, tilings
        if not is_dealt:
            first = min(i, len(cases) - 1)
            own_cases, own_tilings = cases[first : first + 1], tilings[i : i + 1]
            deal(own_cases[0], grid_of(own_cases[0], own_tilings[0]), pieces, counts)
        totals[i] = _time_pieces(own_cases, own_tilings, constants, sheet)
