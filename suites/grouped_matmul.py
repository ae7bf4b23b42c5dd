"""The functions that grouped_matmul.toml names. Their parameters are filled by name."""

import numpy as np


def group_list(rng: np.random.Generator, m: int, groups: int) -> np.ndarray:
    """Row counts that add up to m."""
    return rng.multinomial(m, np.full(groups, 1 / groups))


def expected(x: np.ndarray, w: np.ndarray, group_list: np.ndarray) -> np.ndarray:
    parts = np.split(x.astype(np.float64), np.cumsum(group_list)[:-1])
    return np.maximum(np.concatenate([rows @ own for rows, own in zip(parts, w, strict=True)]), 0)
