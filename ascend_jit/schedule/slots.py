"""How long an operand's data keeps its buffer slot during the walk."""

from ascend_jit.schedule.walk import ORDER_M


def step_at(i: int, j: int, m_tiles: int, n_tiles: int, order: int, group: int) -> int:
    """The step at which the walk reaches tile (i, j): the inverse of `tile_at`.

    A panel (one tile's rows of A or columns of B, over all of K) is last used by the last tile of
    its row or column.
    """
    along, across, swept, grouped = i, j, m_tiles, n_tiles
    if order != ORDER_M:
        along, across, swept, grouped = j, i, n_tiles, m_tiles
    group_start = across // group * group
    return group_start * swept + along * min(group, grouped - group_start) + across - group_start


def ping_pong_slot(k_block: int) -> int:
    """The half of a double buffer that a streamed K block passes through."""
    return k_block & 1
