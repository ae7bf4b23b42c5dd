"""What a kernel must do to follow a tiling and its options, in words."""

from itertools import compress

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.chips import find_chip
from ascend_jit.ops.dealing import Dealing
from ascend_jit.timing import Estimate
from ascend_jit.timing.cases import converted_inputs
from ascend_jit.tuning.strategies import (
    cores_of,
    dealing_of,
    dealt_tiling,
    has_spare_shares,
    part_counts,
)

SPLIT_K = "K is split"


def kernel_needs(estimate: Estimate) -> list[str]:
    """Whatever goes beyond one share for each core, with its offsets and tails."""
    t, p, o, needs = estimate.tiling, estimate.problem, estimate.options, []
    cores = cores_of(estimate)
    if o.mix or t.usedCoreNum > find_chip(p.soc).cube_cores:
        needs.append(f"Launch a MIX kernel on {(cores + 1) // 2} blocks.")
    if t.singleCoreK < p.k:
        bias = ", with the bias in the first part of K alone" if p.bias_dtype else ""
        needs.append(f"{SPLIT_K}: zero C first, and add to it atomically{bias}.")
        if p.out_dtype != accumulator_of(as_dtype(p.dtype)).name:
            needs.append(
                f"{SPLIT_K} in {p.out_dtype}, so each part is rounded, and C is less exact."
            )
    if o.workspace_split_k > 1:
        depth = dealt_tiling(estimate).singleCoreK
        needs.append(
            f"In place of the tiling's shares, give {cores} cores all of C and {depth} of K each. "
            "They add their parts in a zeroed workspace of the accumulator's type, from which the "
            f"vector cores then make C{', with the bias' * bool(p.bias_dtype)}."
        )
    if o.vector_nd2nz:
        inputs = " and ".join(compress("AB", converted_inputs(p)))
        needs.append(f"First convert {inputs} to NZ, on the vector cores.")
    if dealing := dealing_of(estimate):
        needs += _dealing(estimate, dealing, cores)
    switches = ["enUnitFlag"] * bool(o.unit_flag) + ["enableKdimReorderLoad"] * o.k_reorder
    if switches and estimate.template == "mdl":
        needs.append(f"Set {' and '.join(switches)} in the MatmulConfig.")
    return needs


def _dealing(estimate: Estimate, dealing: Dealing, cores: int) -> list[str]:
    t, o, (rows, columns, layers) = estimate.tiling, estimate.options, part_counts(estimate)
    if o.batch == 1 and rows * columns * layers <= cores and not dealing.takes_tiles:
        return []
    part = "tile" if dealing.takes_tiles else "share"
    turns = f"core i takes numbers i, i + {cores} and so on"
    if dealing.takes_tiles:
        needs = [
            f"Deal out C's {rows}x{columns} tiles of {t.baseM}x{t.baseN} in place of the tiling's "
            f"shares: {turns}, each with its own SetSingleShape and IterateAll."
        ]
    elif rows * columns == 1:
        needs = [f"Deal out the batch to {cores} cores: {turns}."]
    else:
        needs = [f"Deal out C's {rows}x{columns} shares to {cores} cores: {turns}."]
    if rows * columns > 1:
        rest = ["each part of K"] * (layers > 1) + ["each product of the batch"] * (o.batch > 1)
        again = f" Count on through {', and then '.join(rest)}." if rest else ""
        needs.append(f"Number the {part}s {_order(dealing)}.{again}")
    if has_spare_shares(estimate):
        needs.append(
            "A kernel that gives each core only one share would leave part of C unwritten."
        )
    return needs


def _order(dealing: Dealing) -> str:
    if not dealing.band:
        return "along M first"
    line, other = ("column", "row") if dealing.of_columns else ("row", "column")
    bands = f"in bands of {dealing.band} {line}{'s' * (dealing.band > 1)}"
    if dealing.diagonal:
        return f"{bands}, which fit L2, and along diagonals within a band"
    return f"{bands}, {other} by {other}, and every other band backwards"
