"""The order in which `Iterate` visits the tiles of one core's share."""

ORDER_M, ORDER_N = 0, 1


def tile_at(step: int, m_tiles: int, n_tiles: int, order: int, group: int) -> tuple[int, int]:
    """The row and column of the tile that the walk reaches at `step`, counted from 0.

    ORDER_M takes `group` (stepN) tile columns at a time and sweeps them row by row. ORDER_N takes
    `group` (stepM) tile rows at a time and sweeps them column by column.
    """
    swept, grouped = (m_tiles, n_tiles) if order == ORDER_M else (n_tiles, m_tiles)
    group_start = step // (swept * group) * group
    group_size = min(group, grouped - group_start)
    within = step - group_start * swept
    along, across = within // group_size, group_start + within % group_size
    return (along, across) if order == ORDER_M else (across, along)
