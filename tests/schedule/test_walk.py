from hypothesis import given
from hypothesis import strategies as st

from ascend_jit.schedule.walk import tile_at
from tests import oracle

counts = st.integers(1, 7)


def test_order_m_sweeps_a_group_of_columns_row_by_row():
    walk = [tile_at(step, 2, 3, 0, 2) for step in range(6)]
    assert walk == [(0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (1, 2)]


@given(counts, counts, st.integers(0, 1), st.integers(1, 9))
def test_walk_matches_the_nested_loops(m_tiles, n_tiles, order, group):
    walk = [tile_at(step, m_tiles, n_tiles, order, group) for step in range(m_tiles * n_tiles)]
    assert walk == oracle.walk(m_tiles, n_tiles, order, group, group)
