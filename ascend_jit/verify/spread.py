"""The spreads of a block's sums, from a sample of their terms."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.verify.draw import fractions
from ascend_jit.verify.sums import Factor

_SAMPLE = 128  # steps of K


def squared_spreads(a: Factor, b: Factor) -> Array:
    """Each sum of its terms' squares, roughly. Where a sample may mislead, every term is added."""
    if a.given.shape[1] > 2 * _SAMPLE:
        steps, weights = _sampled_steps(a.step_squares.astype(np.float64) * b.step_squares)
        estimate: Array = _squares(a, steps, weights) @ _squares(b, steps, weights).T
        # In sparse or triangular data, the sample misses every term of some sums.
        sums = np.count_nonzero(a.line_squares) * np.count_nonzero(b.line_squares)
        if estimate.min() > 0 or np.count_nonzero(estimate) == sums:
            return estimate
    return np.asarray(np.square(a.wide) @ np.square(b.wide).T)


def _sampled_steps(sizes: Array) -> tuple[Array, Array]:
    """Steps of K, and how many each stands for. The larger a step is, the likelier it is."""
    chances = sizes + (sizes.mean() or 1)
    chances /= chances.sum()
    marks = (np.arange(_SAMPLE) + fractions(_SAMPLE)) / _SAMPLE
    steps = np.searchsorted(np.cumsum(chances)[:-1], marks)
    return steps, (1 / (_SAMPLE * chances[steps])).astype(np.float32)


def _squares(factor: Factor, steps: Array, weights: Array) -> Array:
    """A line whose sample came out larger than the line itself is scaled back."""
    squares = np.square(factor.wide[:, steps])
    squares *= np.fmin(factor.line_squares / (squares @ weights), 1)[:, None]
    return np.asarray(squares * np.sqrt(weights))
