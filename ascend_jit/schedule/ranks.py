"""How the fused operators cut M into tiles, each of which is one turn of their collective."""

from typing import NamedTuple

from ascend_jit.base.integers import ceil_div, round_up

_ROW_UNIT = 128
_MAX_TILES = 4  # as in the vendor's samples


class Cut(NamedTuple):
    """Equal tiles, and then a shorter tail of `tail_rows`, which may be 0."""

    tile_rows: int
    tile_count: int
    tail_rows: int

    @property
    def lengths(self) -> list[int]:
        """The rows of each turn."""
        return [self.tile_rows] * self.tile_count + [self.tail_rows] * (self.tail_rows > 0)


def shortest_tile(n: int, k: int) -> int:
    """The rows below which the vendor's tuning recipe finds a tile too small to pay."""
    return min(384, ceil_div(2**32, k * n), ceil_div(6 * 2**30, k * n + 1024 * n))


def cut_rows(rows: int, n: int, k: int) -> Cut:
    """Cut the rows of one message block.

    That is a rank's x1 in AllGatherMatmul, a rank's y in MatmulReduceScatter, and all of y in
    MatmulAllReduce.
    """
    if not rows:
        return Cut(0, 0, 0)
    wanted = max(shortest_tile(max(n, 1), k), ceil_div(rows, _MAX_TILES))
    tile_rows = min(round_up(wanted, _ROW_UNIT), rows)
    return Cut(tile_rows, *divmod(rows, tile_rows))
