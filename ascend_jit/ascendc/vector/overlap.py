"""The vendor's rule for a target that overlaps a source: exactly, and only within each repeat."""

import functools
import operator

from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.vector.walks import Lanes, Trail, Walk
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.machine.cores import Core
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, TARGET, Operation

Trails = tuple[Trail, ...]  # the target's, and then each source's
_MAX_REPEATS = 1024  # to look at: UB holds no more that differ
_OVERTAKES = "overwrites what repeat {} has yet to read"


def overlap_message(call: str, fault: str) -> str:
    return f"{call}'s dst {fault}. A chip's result is undefined: use another dst."


def blocks_of(walk: Walk, bits: int) -> list[int]:
    """Where each block starts that has any of these lanes."""
    firsts, ones = range(0, bits.bit_length(), walk.per_block), (1 << walk.per_block) - 1
    return [walk.at(lane) // BLOCK_BYTES * BLOCK_BYTES for lane in firsts if bits >> lane & ones]


@functools.lru_cache(DECODED)
def overlap_fault(target: Walk, source: Walk, lanes: Lanes, gap: int, may_chain: bool) -> str:
    """What is wrong with a source that starts `gap` bytes after the target, if anything."""
    may_chain = may_chain and not (target.repeat_stride and source.repeat_stride)
    earlier: set[int] = set()
    for repeat in range(min(lanes.repeats, _MAX_REPEATS)):
        bits = lanes.last if repeat == lanes.repeats - 1 else lanes.bits
        written = [at + repeat * target.repeat_stride for at in blocks_of(target, bits)]
        read = [gap + at + repeat * source.repeat_stride for at in blocks_of(source, bits)]
        if not (may_chain or earlier.isdisjoint(read)):
            return _OVERTAKES.format(repeat)
        if target.size == source.size and written != read and set(written) & set(read):
            return f"overlaps a source in part, within repeat {repeat}"
        earlier.update(written)
    return ""


@functools.lru_cache(DECODED)
def clash(written: Trail, read: Trail, gap: int, within_repeats: bool = False) -> str:
    """How the repeats overwrite what later ones read, `gap` bytes further on, if they do.

    With `within_repeats`, each must also keep off what it reads itself.
    """
    earlier = 0  # a bit for each byte
    for repeat in range(min(written.repeats, _MAX_REPEATS)):
        writes, reads = (
            functools.reduce(operator.or_, ((1 << width) - 1 << start + at for at, width in runs))
            for start, runs in (
                (max(-gap, 0), written.runs_in(repeat)),
                (max(gap, 0), read.runs_in(repeat)),
            )
        )
        if reads & (earlier | writes if within_repeats else earlier):
            return _OVERTAKES.format(repeat)
        earlier |= writes
    return ""


def require_in_order(shuffle: Operation, trails: Trails, target: Pointer, source: Pointer) -> None:
    """Here a rearrangement reads everything before it writes. A chip goes repeat by repeat."""
    (_, read, *_), (_, written, *_) = shuffle.extents
    gap = source.address - target.address
    if -read < gap < written and (fault := clash(trails[TARGET], trails[FIRST], gap)):
        fail("not-on-a2", overlap_message(shuffle.call, fault))


def check_order(core: Core, issued: Operation, trails: Trails, *pointers: Pointer) -> None:
    """The same rule for a call whose results have another size than its sources' elements."""
    written = issued.extents[-1][1]
    for operand, read, *_ in issued.extents[: len(trails) - 1]:
        gap = pointers[operand].address - pointers[TARGET].address
        if -read < gap < written and (fault := clash(trails[TARGET], trails[operand], gap)):
            core.launch.forbid("not-on-a2", overlap_message(issued.call, fault))


def require_apart(call: str, target: Pointer, source: Pointer, byte_count: int) -> None:
    if abs(target.address - source.address) < byte_count:
        fail("not-on-a2", overlap_message(call, "overlaps its source"))


def doubt_ahead(core: Core, name: str, written: Pointer, source: Pointer, reach: int) -> None:
    """For a result that may start where its source does, since it grows no faster."""
    if 0 < (gap := written.address - source.address) < reach:
        doubt(
            core,
            f"{name} starts {gap} bytes into the source, which a chip may overwrite before it "
            "reads it. Start it where the source does, or after its end.",
        )
