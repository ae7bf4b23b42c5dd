"""Finding a bias that is missing or repeated, though it is smaller than the tolerance.

Long sums of positive values can each be further off than their bias by rounding alone. But that
rounding can be replayed. A result is wrong if it is far closer to a replay with the wrong bias
than to any with the right one.
"""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import float32
from ascend_jit.base.integers import FRACTAL, ceil_div
from ascend_jit.verify.draw import fractions
from ascend_jit.verify.outcome import Comparison, Element
from ascend_jit.verify.replay import REPLAYED_TERMS, replayed, terms_of
from ascend_jit.verify.sums import Sums
from ascend_jit.verify.tolerance import usual_limit

_SAMPLE, _FEWEST = 48, 8  # sums that are replayed, and different ones that must show the fault
# How many times closer. Errors that all lean one way can pass for a bias that is all one value.
_CLOSER, _CLOSER_IF_FLAT = 4, 20


def wrong_bias(sums: Sums, actual: Array, golden: Array | None) -> Comparison | None:
    """For a block whose elements all passed: as a whole, and its two most doubtful fractals."""
    if sums.out.is_integer or sums.scales is not None or not sums.bias.any():
        return None
    some = actual[:: ceil_div(len(actual), 16), :: ceil_div(actual.shape[1], 16)]
    largest = np.abs(some.astype(np.float64)).max()
    if not np.abs(sums.bias).mean() < 2 * usual_limit(sums).of(largest, largest) < np.inf:
        return None  # single elements would have shown it
    if found := _sampled(sums, actual, golden, np.s_[0 : len(actual), 0 : actual.shape[1]]):
        return found
    if sums.out is not float32 or max(actual.shape) <= FRACTAL:
        return None
    leans, squares = _leans(sums, actual, golden)
    doubts = np.nan_to_num(leans / np.sqrt(squares))
    for place in (doubts.argmin(), doubts.argmax()):
        i, j = divmod(int(place), doubts.shape[1])
        area = np.s_[i * FRACTAL : (i + 1) * FRACTAL, j * FRACTAL : (j + 1) * FRACTAL]
        if found := _sampled(sums, actual, golden, area):
            is_alike = np.abs(leans / squares - leans[i, j] / squares[i, j]) < 0.5
            cells = np.ix_(*(np.arange(extent) // FRACTAL for extent in actual.shape))
            found.wrong = is_alike[cells] & (sums.bias != 0)
            found.wrong_count = int(np.count_nonzero(found.wrong))
            return found
    return None


def _sampled(
    sums: Sums, actual: Array, golden: Array | None, area: tuple[slice, slice]
) -> Comparison | None:
    """Every element of the block counts as wrong if a sample from this area of it is."""
    (height, width), count = actual[area].shape, min(_SAMPLE, REPLAYED_TERMS // sums.k)
    count = min(count, height * width)  # one is drawn from each of so many equal stretches
    places = ((np.arange(count) + fractions(count)) * (height * width / (count or 1))).astype(int)
    if places.size < _FEWEST:
        return None
    rows, columns = places // width + area[0].start, places % width + area[1].start
    terms, bias = terms_of(sums, rows, columns), sums.bias[columns]
    replays = _replays(sums, terms, bias)
    values, expected = actual[rows, columns].astype(np.float64), terms.sum(axis=1) + bias
    closer = _CLOSER if bias.std() > np.abs(bias).mean() / 5 else _CLOSER_IF_FLAT
    multiple = _biases_in(values, replays, closer) - 1
    if golden is not None:
        expected = golden[rows, columns].astype(np.float64)
        multiple -= _biases_in(expected, replays, closer) - 1
    if not multiple:
        return None
    at = np.abs(values - expected).argmax()
    worst = Element(int(rows[at]), int(columns[at]), float(values[at]), float(expected[at]))
    wrong = np.broadcast_to(sums.bias != 0, actual.shape)
    return Comparison(wrong, int(np.count_nonzero(wrong)), worst=worst, bias_multiple=multiple)


def _replays(sums: Sums, terms: Array, bias: Array) -> dict[int, Array]:
    """By how often the bias is added: a line of sums for each order, from a chain to exact."""
    replays = {}
    for count in {0, 1, 2, ceil_div(sums.k, sums.k_share)}:
        orders = [replayed(sums, terms, count * bias, step) for step in (1, FRACTAL, sums.k)]
        replays[count] = np.concatenate(orders)
    added_last = (replays[0] + bias).astype(np.float32).astype(sums.out.dtype)
    replays[1] = np.concatenate([replays[1], added_last.astype(np.float64)])
    return replays


def _biases_in(values: Array, replays: dict[int, Array], closer: int) -> int:
    """How often these values have had their bias added. In any doubt, it is once."""
    misses = {}
    for count, orders in replays.items():
        differences = np.abs(values - orders)
        misses[count] = differences[np.linalg.norm(differences, axis=1).argmin()]
    best = min(misses, key=lambda count: float(np.linalg.norm(misses[count])))
    telling = np.unique(values[closer * misses[best] < misses[1]])
    is_closer = closer * np.linalg.norm(misses[best]) < np.linalg.norm(misses[1])
    return best if is_closer and telling.size >= _FEWEST else 1


def _leans(sums: Sums, actual: Array, golden: Array | None) -> tuple[Array, Array]:
    """For each fractal, the sum of its errors times their biases, and of its biases' squares."""
    squares = _in_bands(np.ones((len(actual), 1))) * _in_cells(sums.bias[None] ** 2)
    if golden is None:  # this takes no whole product of A and B
        expected = _in_bands(sums.a.wide) @ _in_bands(sums.b.wide, sums.bias).T + squares
    else:
        expected = _in_cells(golden.astype(np.float64), sums.bias)
    return _in_cells(actual, sums.bias) - expected, squares


def _in_bands(matrix: Array, weights: Array | None = None) -> Array:
    """The weighted sums of each 16 rows, as float64. So few terms add well enough in float32."""
    weights = (np.ones(len(matrix)) if weights is None else weights).astype(matrix.dtype)
    whole = len(matrix) // FRACTAL * FRACTAL
    bands = matrix[:whole].reshape(-1, FRACTAL, matrix.shape[1])
    parts = [np.einsum("bi,bij->bj", weights[:whole].reshape(-1, FRACTAL), bands)]
    if whole < len(matrix):
        parts.append(weights[None, whole:] @ matrix[whole:])
    return np.concatenate(parts, dtype=np.float64)


def _in_cells(matrix: Array, column_weights: Array | None = None) -> Array:
    return _in_bands(_in_bands(matrix).T, column_weights).T
