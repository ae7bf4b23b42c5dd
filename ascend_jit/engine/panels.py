"""A thread's cache of packed panels: one tile's rows of A or columns of B, over all of K.

A panel is found by what it was packed from, so any tile of any job may reuse it. A's panels fill
the room from one end and B's from the other, and each side is emptied once all of its panels have
had their last use. Where room runs out, later panels stream: pinning beats evicting when every
panel returns in the same order.
"""

from typing import NamedTuple

from ascend_jit.base.integers import FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.job import BUCKETS, LINE, PANELS, SIDE_BYTES, SIDES, Product, Source
from ascend_jit.engine.memory import read_int64, write_int64, zero_bytes

_USED, _LIVE_UNTIL, _CHAINS = 0, 8, LINE  # a side's bytes in use, its last tile, its hash table
_HEADER_BYTES = 2 * LINE  # before a panel: the next one in its chain, and its key


class Panel(NamedTuple):
    first: int
    extent: int
    address: int  # of its packed blocks, or 0 if they stream through the double buffer
    block_bytes: int
    is_packed: bool  # by an earlier tile


@inner
def open_panel(
    product: Product,
    source: Source,
    side: int,
    first: int,
    extent: int,
    k_step: int,
    strip_bytes: int,
    tile: int,
    last_tile: int,
    scratch: int,
    room: int,
) -> Panel:
    """Find a panel on one `side`, or give it a place there if tiles after `tile` need it."""
    block_bytes = (extent + FRACTAL - 1) // FRACTAL * strip_bytes
    chain = side + _CHAINS + 8 * ((((source.address + first) * 40503) >> 13) & (BUCKETS - 1))
    key = (
        source.address, first, extent, source.row_stride, source.block_stride, source.k_is_inner,
        source.nibble, product.k, product.dtype, product.conversion, k_step,
    )  # fmt: skip
    header = read_int64(chain)
    while header:
        differences = 0
        for i in range(len(key)):
            differences |= read_int64(header + 8 + 8 * i) ^ key[i]
        if not differences:
            return Panel(first, extent, header + _HEADER_BYTES, block_bytes, True)
        header = read_int64(header)

    if read_int64(side + _USED) and read_int64(side + _LIVE_UNTIL) < tile:
        zero_bytes(side, SIDE_BYTES)
    size = _HEADER_BYTES + (product.k + k_step - 1) // k_step * block_bytes
    used = read_int64(side + _USED) + size
    is_a = side == scratch + SIDES
    other_side = read_int64((side + SIDE_BYTES if is_a else side - SIDE_BYTES) + _USED)
    if last_tile <= tile or used + max(other_side, room >> 3) > room:  # neither may take it all
        return Panel(first, extent, 0, block_bytes, False)
    header = scratch + PANELS + (used - size if is_a else room - used)
    write_int64(side + _USED, used)
    write_int64(side + _LIVE_UNTIL, max(read_int64(side + _LIVE_UNTIL), last_tile))
    write_int64(header, read_int64(chain))
    write_int64(chain, header)
    for i in range(len(key)):
        write_int64(header + 8 + 8 * i, key[i])
    return Panel(first, extent, header + _HEADER_BYTES, block_bytes, False)
