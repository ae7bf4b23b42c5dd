"""The vendor's rule for a target that overlaps a source: exactly, and only within each repeat."""

import functools

from ascend_jit.ascendc.vector.walks import Lanes, Walk
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.machine.moves import DECODED

_MAX_REPEATS = 1024  # to look at: UB holds no more that differ


def blocks_of(walk: Walk, bits: int) -> list[int]:
    """Where each block starts that has any of these lanes."""
    firsts, ones = range(0, bits.bit_length(), walk.per_block), (1 << walk.per_block) - 1
    return [walk.at(lane) // BLOCK_BYTES * BLOCK_BYTES for lane in firsts if bits >> lane & ones]


@functools.lru_cache(DECODED)
def overlap_fault(target: Walk, source: Walk, lanes: Lanes, gap: int, may_chain: bool) -> str:
    """What is wrong with a source that starts `gap` bytes after the target, if anything."""
    if may_chain and not (target.repeat_stride and source.repeat_stride):
        return ""
    earlier: set[int] = set()
    for repeat in range(min(lanes.repeats, _MAX_REPEATS)):
        bits = lanes.last if repeat == lanes.repeats - 1 else lanes.bits
        written = [at + repeat * target.repeat_stride for at in blocks_of(target, bits)]
        read = [gap + at + repeat * source.repeat_stride for at in blocks_of(source, bits)]
        if not earlier.isdisjoint(read):
            return f"overwrites what repeat {repeat} has yet to read"
        if target.size == source.size and written != read and set(written) & set(read):
            return f"overlaps a source in part, within repeat {repeat}"
        earlier.update(written)
    return ""
