"""`Dealing`: which core takes which part of C, where each does not just take one share."""

from math import lcm
from typing import NamedTuple

from ascend_jit.schedule.dealing import turn_of


class Dealing(NamedTuple):
    """Core i takes the parts i, i + cores and so on. They are numbered band by band."""

    cores: int | None = None  # by default, the tiling's
    takes_tiles: bool = False  # a part is a baseM x baseN tile, and not a share of the tiling
    band: int = 0  # rows of parts; 0 for all, which numbers them along M first
    of_columns: bool = False  # the bands are of columns
    snakes: bool = False  # every other band runs backwards
    diagonal: bool = False  # a band is walked along its diagonals

    def places(self, rows: int, columns: int) -> list[tuple[int, int]]:
        """The row and the column of each part, in the order in which they are dealt."""
        if self.of_columns:
            turned = self._replace(of_columns=False).places(columns, rows)
            return [(row, column) for column, row in turned]
        band = self.band or rows
        if self.diagonal:
            return [
                (top + row, column)
                for top in range(0, rows, band)
                for row, column in _diagonals(min(band, rows - top), columns)
            ]
        turns = {
            turn_of(row, column, rows, columns, band, self.snakes): (row, column)
            for row in range(rows)
            for column in range(columns)
        }
        return [turns[turn] for turn in range(rows * columns)]


def _diagonals(rows: int, columns: int) -> list[tuple[int, int]]:
    """Each step goes down and right, and wraps. A diagonal that closes moves one column on."""
    length = lcm(rows, columns)
    return [(step % rows, (step + step // length) % columns) for step in range(rows * columns)]
