"""Finding a bias that is missing or repeated, though it is smaller than the tolerance.

Long sums of positive values can each be further off than their bias by rounding alone. But those
errors have mixed signs, and cancel in a mean over many elements, which a wrong bias does not.
"""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import float32
from ascend_jit.base.integers import FRACTAL
from ascend_jit.verify.data import chunks
from ascend_jit.verify.outcome import Comparison, Element
from ascend_jit.verify.sums import Sums
from ascend_jit.verify.tolerance import cast_limit, replayed_errors, usual_limit

_REPLAYED_TERMS = 2**24
_FEWEST_SUMS = 12  # from which to tell how the errors scatter


def wrong_bias(sums: Sums, actual: Array, golden: Array | None) -> Comparison | None:
    """For a block whose elements all passed. It is looked at fractal by fractal, and as a whole."""
    if sums.out is not float32 or not sums.bias.any():
        return None
    largest = np.maximum(actual.max(), -actual.min())
    if not np.abs(sums.bias).mean() < 2 * usual_limit(sums).of(largest, largest) < np.inf:
        return None  # single elements would have shown it
    spread = np.sqrt(sums.a.line_squares.max() / sums.k) * np.sqrt(sums.b.line_squares.max())
    limit, cast = usual_limit(sums).of(largest, spread), cast_limit(sums).of(largest, spread)
    heights = _in_bands(np.ones((len(actual), 1)))
    counts = heights * _in_cells(np.ones((1, actual.shape[1])))
    squares = heights * _in_cells(sums.bias[None] ** 2)
    # For each fractal, the sum of its errors times their biases. It takes no product of A and B.
    leans = _in_cells(actual, sums.bias)
    if golden is None:
        leans -= _in_bands(sums.a.wide) @ _in_bands(sums.b.wide, sums.bias).T + squares
    else:
        leans -= _in_cells(golden, sums.bias)
    fractals = np.stack([leans, squares, counts])
    whole = fractals.sum(axis=(1, 2), keepdims=True)
    for cell, cells in ((max(actual.shape), whole), (FRACTAL, fractals)):
        multiples = _multiples(cells, limit, cast)
        if multiples.any() and (found := _confirmed(sums, actual, golden, multiples, cell, limit)):
            return found
    return None


def _in_bands(matrix: Array, weights: Array | None = None) -> Array:
    """The sums of each 16 rows, in float64."""
    weights = np.ones(len(matrix)) if weights is None else weights
    if matrix.strides[0] < matrix.strides[1]:  # read it in the order in which it is stored
        starts = np.arange(0, len(matrix), FRACTAL)
        parts = (np.add.reduceat(matrix.T[rows] * weights, starts, 1) for rows in chunks(matrix.T))
        return np.concatenate(list(parts)).T
    bands = (slice(first, first + FRACTAL) for first in range(0, len(matrix), FRACTAL))
    return np.array([weights[band] @ matrix[band].astype(np.float64) for band in bands])


def _in_cells(matrix: Array, column_weights: Array | None = None) -> Array:
    return _in_bands(_in_bands(matrix).T, column_weights).T


def _multiples(cells: Array, limit: Array, cast: Array) -> Array:
    """How many times the bias each cell is off by, or 0 if rounding could explain it."""
    leans, squares, counts = cells
    fitted = leans / squares
    noise = limit / np.sqrt(squares) + cast / np.sqrt(squares / counts)
    multiples = np.rint(fitted)
    is_shown = (np.abs(fitted) > noise) & (np.abs(fitted - multiples) < 0.25 + noise / 2)
    return np.where(is_shown, multiples, 0)


def _confirmed(
    sums: Sums, actual: Array, golden: Array | None, multiples: Array, cell: int, limit: Array
) -> Comparison | None:
    """Errors cancel only among sums that differ, and whose replay is usual and does not lean."""
    i, j = divmod(int(np.abs(multiples).argmax()), multiples.shape[1])
    block = np.s_[i * cell : (i + 1) * cell, j * cell : (j + 1) * cell]
    height, width = actual[block].shape
    count = min(height * width, FRACTAL**2, _REPLAYED_TERMS // sums.k)
    places = np.random.default_rng(0).choice(height * width, count, replace=False)
    rows, columns = places // width + i * cell, places % width + j * cell
    if np.unique(actual[rows, columns]).size < max(count / 2, _FEWEST_SUMS):
        return None
    replays = (replayed_errors(sums, *place) for place in zip(rows, columns, strict=True))
    errors, bias = np.array([in_turn for in_turn, _ in replays]), sums.bias[columns]
    explained = 2 * abs(errors @ bias) + 3 * np.linalg.norm(errors * bias)
    is_usual = np.sqrt(np.mean(errors**2)) < limit / 5
    if not (is_usual and explained < abs(multiples[i, j]) * (bias @ bias)):
        return None

    is_off = multiples != 0
    wrong = is_off[np.ix_(*(np.arange(extent) // cell for extent in actual.shape))]
    wrong &= sums.bias != 0
    row, column = i * cell, j * cell + int(np.abs(sums.bias[block[1]]).argmax())
    exact = sums.a.wide[row].astype(np.float64) @ sums.b.wide[column] + sums.bias[column]
    expected = exact if golden is None else golden[row, column]
    worst = Element(row, column, float(actual[row, column]), float(expected))
    count = int(np.count_nonzero(wrong))
    return Comparison(wrong, count, worst=worst, bias_multiple=int(multiples[i, j]))
