"""The order in which the shares of C are dealt to the cores."""


def turn_of(row: int, column: int, rows: int, columns: int, band: int, snakes: bool) -> int:
    """When a share is dealt, counted from 0.

    Bands of `band` rows are walked column by column; if the order `snakes`, every other one
    backwards. One band of all the rows is the usual numbering, along M first.
    """
    index = row // band
    top = index * band
    if snakes and index % 2:
        column = columns - 1 - column
    return top * columns + column * min(band, rows - top) + row - top
