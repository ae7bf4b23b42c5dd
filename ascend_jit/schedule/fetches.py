"""How much of A and B a core brings into L1 over its walk, without walking it.

The walk sweeps along one operand (A under ORDER_M) while it stays on a group of the other's panels.
"""


def pinned_slots(depth: int, step: int, k_blocks: int) -> int:
    """The L1 slots in which Norm keeps an operand's blocks. Any others stream."""
    if depth >= k_blocks * step:
        return 0 if k_blocks == 1 and depth == 2 else depth
    return max(depth - 2, 0)


def norm_swept(extent: int, k: int, base_k: int, pins: int, tiles_across: int, group: int) -> float:
    """Elements that Norm fetches of the swept operand, whose pins last for one row of a group."""
    pinned = min(k, pins * base_k)
    groups = -(-tiles_across // group)
    return extent * (float(groups) * pinned + float(tiles_across) * (k - pinned))


def norm_grouped(
    extent: int, base: int, k: int, base_k: int, pins: int, tiles_along: int, group: int
) -> float:
    """Elements that Norm fetches of the grouped operand, whose pins last for a whole group."""
    whole_panels, more_blocks = divmod(pins, -(-k // base_k))
    full_groups, last_width = divmod(extent, group * base)
    pinned = 0.0
    for groups, width in ((full_groups, group * base), (1, last_width)):
        covered = min(width, whole_panels * base)
        pinned += groups * (float(covered) * k + min(width - covered, base) * more_blocks * base_k)
    return pinned + tiles_along * (float(extent) * k - pinned)


def mdl_swept_passes(
    holds_k: bool, step: int, tiles_along: int, tiles_across: int, group: int
) -> int:
    """How often MDL fetches all of the swept operand. `holds_k`: one load spans K."""
    if not holds_k:
        return tiles_across
    return 1 if step >= tiles_along else -(-tiles_across // group)


def mdl_grouped_passes(holds_k: bool, tiles_along: int) -> int:
    """How often MDL fetches all of the grouped operand."""
    return 1 if holds_k else tiles_along
