"""The spreads of a block's sums, from a sample of their terms."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.verify.draw import fractions
from ascend_jit.verify.sums import Factor

_SAMPLE = 128  # steps of K
_LIGHT_TAILS = 0.6  # of A's squares times B's, without their outliers; normal data keeps 0.8
_OUTLIER = 4  # times the square that is usual for its line and its step


def squared_spreads(a: Factor, b: Factor) -> Array:
    """Each sum of its terms' squares, roughly. Where a sample may mislead, every term is added."""
    if a.given.shape[1] > 2 * _SAMPLE:
        steps, weights = _sampled_steps(a.step_squares.astype(np.float64) * b.step_squares)
        (left, left_kept), (right, right_kept) = (_squares(f, steps, weights) for f in (a, b))
        if left_kept * right_kept > _LIGHT_TAILS:
            estimate: Array = left.T @ right
            # In triangular or banded data, the sample misses every term of some sums.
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


def _squares(factor: Factor, steps: Array, weights: Array) -> tuple[Array, float]:
    """A row of weighted squares for each step, and the share of the whole that they stand for.

    An outlier must not stand for the steps that were left out, nor a sample outgrow its line.
    """
    lines, squares = factor.line_squares, np.square(factor.wide.T[steps])
    usual = np.outer(factor.step_squares[steps], lines / lines.sum())
    np.minimum(squares, _OUTLIER * usual, out=squares)
    shares = weights @ squares / lines
    squares *= np.fmin(1 / shares, 1)
    squares *= np.sqrt(weights)[:, None]
    return squares, float(np.fmin(shares, 1).mean())
