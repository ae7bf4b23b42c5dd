"""A copy between a core and GM: its requests, what L2 still holds, and the bandwidth that is left.

The costs are those of the closed form. Here the misses come from each line's own history.
"""

from numba import int64

from ascend_jit.engine.compiler import inner
from ascend_jit.timing.model.rates import (
    ND_HBM_COST,
    SAME_ADDRESS,
    SOFT,
    blend,
    channel_crowding,
    pitch_cycles,
)
from ascend_jit.timing.model.records import LINE, Record, Records
from ascend_jit.timing.timeline.jitted.records import (
    BIN_CYCLES,
    BINS,
    HBM,
    L2,
    READS,
    WRITES,
)
from ascend_jit.timing.timeline.rates import BURST_BYTES, IN_STEP_CYCLES, PLAIN_HBM_COST


@inner
def array_at(arrays: Records, address: int) -> int:
    """The index of the last array that starts at or before an address."""
    low, high = 0, len(arrays)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if arrays[middle].start <= address else (low, middle)
    return low


@inner
def transfer(
    price: Record,
    regions: Records,
    offset: int,
    passes_by: bool,
    moved: int,
    user: int,
    start: float,
    memory: Record,
    lines: Records,
) -> float:
    """When a copy that begins at `start` lets its pipe go on.

    `offset` counts from line 0, and has `moved` so far since the core's last copy in that array.
    """
    constants, walking, crowding = memory.constants, 0.0, 1.0
    size, requests, straddled, missed, waited, shared, unaligned = 0, 0, 0, 0.0, 0.0, 0, 0
    for region in regions[price.first_region : price.end_region]:
        if price.is_to_cube and region.pitch > region.width:  # a pitch counts bytes of 8 bits
            each = pitch_cycles(constants, region.pitch, int64(8), int(abs(moved) < region.pitch))
            walking += each * len(_rows(region, offset))
            crowding = channel_crowding(region.pitch, int64(8), constants.interleave_kib)
        for row in _rows(region, offset):
            size += region.width
            unaligned += region.width * (row % 32 != 0)
            touched = lines[row // LINE : (row + region.width - 1) // LINE + 1]
            if region.pitch > region.width:
                straddled += len(touched) - (region.width + LINE - 1) // LINE
            for line in touched:
                miss = 1.0 if passes_by else _chance_of_miss(memory, line)
                is_in_step = line.user not in (0, user) and abs(start - line.time) < IN_STEP_CYCLES
                if is_in_step:  # it queues behind the other core, and waits for that one's miss
                    shared += 1
                else:
                    line.miss = miss
                requests += 1
                missed += miss
                waited += line.miss
                line.time, line.user = start, user
                if not passes_by:
                    memory.allocated += miss
                    line.age = memory.allocated + 1
    if not requests:
        return start

    if passes_by:  # with no line to fill, only its own bytes move
        missed = size / LINE
    cycles = blend(requests * constants.request_cycles, size / price.bytes_per_cycle, SOFT)
    cycles += walking + unaligned * price.unaligned_cycles
    read = written = 0.0
    if price.access & READS:
        cycles *= 1.0 + SAME_ADDRESS * shared / requests
        cycles += waited * crowding * constants.miss_cycles
        read = missed * LINE
    if passes_by:
        written = missed * LINE * (price.access & WRITES != 0)
    else:
        written = _written_back(memory, missed, price.access & WRITES != 0)
    memory.read_bytes += read
    memory.written_bytes += written

    # A row that straddles a line's end has both lines fetched for it.
    hbm = read * requests / (requests - straddled) + min(read, BURST_BYTES)
    hbm *= ND_HBM_COST * crowding if price.is_to_cube else PLAIN_HBM_COST
    hbm += written * constants.spill_cost
    through_l2 = size * (2 if price.access == READS | WRITES else 1)
    served = max(_served(memory, HBM, start, hbm), _served(memory, L2, start, float(through_l2)))
    return float(max(start + price.cycles + cycles, served))


@inner
def touch(price: Record, regions: Records, offset: int, memory: Record, lines: Records) -> None:
    """Leave a Matmul's results in L2. The closed form has paid for them."""
    for region in regions[price.first_region : price.end_region]:
        for row in _rows(region, offset):
            for line in lines[row // LINE : (row + region.width - 1) // LINE + 1]:
                memory.allocated += _chance_of_miss(memory, line)
                line.age = memory.allocated + 1


@inner
def _rows(region: Record, offset: int) -> range:
    return range(offset + region.start, offset + region.end, region.pitch)


@inner
def _chance_of_miss(memory: Record, line: Record) -> float:
    if not line.age:
        return float(memory.unseen_miss)
    return _evicted(memory, memory.allocated - line.age)


@inner
def _evicted(memory: Record, lines_since: float) -> float:
    return float(min(max((lines_since - memory.kept) / (memory.lost - memory.kept), 0.0), 1.0))


@inner
def _written_back(memory: Record, allocated: float, is_write: bool) -> float:
    """The bytes that new lines push out to HBM: once L2 is full, as many as are dirty."""
    memory.dirtied += allocated * is_write
    dirty = memory.dirtied / max(memory.allocated, 1.0)
    return float(allocated * LINE * dirty * _evicted(memory, memory.allocated))


@inner
def _served(memory: Record, resource: int, start: float, size: float) -> float:
    """When HBM or L2 has served so many bytes, after all that asked before."""
    needed, at = size / memory.bytes_per_cycle[resource], int(start / BIN_CYCLES)
    while needed > 0.0:
        slot = at % BINS
        if memory.bins[resource, slot] != at:
            memory.bins[resource, slot], memory.used[resource, slot] = at, 0.0
        taken = min(needed, BIN_CYCLES - memory.used[resource, slot])
        memory.used[resource, slot] += taken
        needed -= taken
        if needed <= 0.0:
            return float(at * BIN_CYCLES + memory.used[resource, slot])
        at += 1
    return start
