"""What the engine needs to know of each kind of vector call, as integers. Strides count bytes."""

from typing import NamedTuple

PAIR_BYTES = 8  # a score and its index, as the sorts keep them
SORTED_AT_ONCE = 32


class Elementwise(NamedTuple):
    """A lane function over `repeats` times the same pieces, whose records follow this one."""

    function: int
    sources: int
    reads_target: int
    target_size: int  # of a lane
    first_size: int
    second_size: int
    target_stride: int  # between two repeats
    first_stride: int
    second_stride: int
    repeats: int
    last_lanes: int  # the last repeat stops at this lane
    is_chained: int  # each repeat reads all its lanes, and then writes where the next may read
    pieces: int


class LaneRun(NamedTuple):
    """Neighbouring lanes of a repeat, and where they start in each operand."""

    lane: int
    lanes: int
    target: int
    first: int
    second: int


class Repeats(NamedTuple):
    """The lanes of each repeat, and those of the last. The records below follow one of these."""

    low: int
    high: int
    last_low: int
    last_high: int
    repeats: int


class Strides(NamedTuple):
    block: int
    repeat: int


class Choice(NamedTuple):
    """A comparison, which writes a bit for each lane, or a selection, which reads one."""

    function: int
    size: int  # of a lane
    has_scalar: int  # in place of the second source
    bits_stride: int  # between two repeats
    target: Strides
    first: Strides
    second: Strides


class Reduction(NamedTuple):
    """One result for each `group` of lanes. The `quant` operand is the register of results."""

    function: int
    size: int
    group: int
    sign: int  # 1 for a maximum, -1 for a minimum, and 0 for a sum
    target_stride: int
    value_at: int  # within a result, or -1 if it has no such part
    index_at: int
    index_size: int
    source: Strides
    add: int = 0  # for one total: the lane function that adds the repeats in order, if any does
    spoiled: int = 0  # for one total: the bytes of the second operand that it works in


class Gathering(NamedTuple):
    """Each lane takes `size` bytes from the first operand, at the second's offset + the value."""

    size: int
    lanes: int  # of a repeat
    lane_stride: int
    target_stride: int


class Compaction(NamedTuple):
    """The lanes whose bits are set, side by side. It follows no `Repeats`."""

    size: int
    lanes: int
    repeats: int
    pattern: int  # the bits of every 8 lanes, or 0 if the second operand has them
    bits_stride: int
    source: Strides


class Loop(NamedTuple):
    turns: int = 1
    target_step: int = 0
    source_step: int = 0


class Shuffle(NamedTuple):
    """Elements move within two loops. Each one's target and source follow, and no `Repeats`."""

    size: int
    moves: int
    inner: Loop
    outer: Loop


class Merge(NamedTuple):
    """Sorted queues become one. Four lengths follow.

    If it stops early, the value is where to say what it took of each, and those counts' state.
    """

    size: int  # of a score
    repeats: int
    stride: int
    stops_early: int  # at the end of any queue


def flattened(*records: int | tuple[object, ...]) -> list[int]:
    words: list[int] = []
    for record in records:
        words += flattened(*record) if isinstance(record, tuple) else [record]  # type: ignore[arg-type]
    return words
