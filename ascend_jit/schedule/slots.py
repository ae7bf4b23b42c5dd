"""Which buffer slot holds an operand's data at each point of the walk."""

STREAMED = -1


def resident_slot(panel: int, period: int, slots: int) -> int:
    """The slot that keeps a panel (one tile's rows of A or columns of B, over all of K).

    The walk cycles through `period` panels at a time. The first `slots` of them stay resident, and
    the rest are STREAMED: pinning beats evicting when every panel returns in the same order.
    """
    position = panel % period
    return position if position < slots else STREAMED


def ping_pong_slot(k_block: int) -> int:
    """The half of a double buffer that a streamed K block passes through."""
    return k_block & 1
