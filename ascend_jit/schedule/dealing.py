"""The order in which the shares of C are dealt to the cores."""

_BAND_OF_L2 = 0.35  # what a band that is sized to fit L2 takes of it


def band_in_l2(l2_bytes: int, panel_bytes: float) -> int:
    """The rows of shares in such a band, if each row reads so many bytes of its operand."""
    return max(int(_BAND_OF_L2 * l2_bytes / panel_bytes), 1)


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
