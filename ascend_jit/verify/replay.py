"""Adding up a few sums again in float32, to see how they round."""

import functools
import operator

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.verify.data import cuts
from ascend_jit.verify.sums import Sums

REPLAYED_TERMS = 2**22  # bounds the time that replaying takes


def terms_of(sums: Sums, rows: Array, columns: Array) -> Array:
    """A line of exact products for each of these elements."""
    return np.asarray(sums.a.wide[rows].astype(np.float64) * sums.b.wide[columns])


def replayed(sums: Sums, terms: Array, starts: Array, step: int = 1) -> Array:
    """Each share of K adds `step` terms at a time in float32, and the shares add in C's type.

    There are two lines: cores add their shares in turn, and ranks the upper half onto the lower.
    """
    shares = []
    for share in cuts(sums.k, sums.k_share):
        own = terms[:, share]
        if step > 1:
            own = np.add.reduceat(own, np.arange(0, own.shape[1], step), axis=1)
        chain = np.column_stack([0 * starts if share.start else starts, own]).astype(np.float32)
        shares.append(np.add.accumulate(chain, axis=1)[:, -1].astype(sums.out.dtype))
    halved = np.array(shares)
    while len(halved) % 2 == 0:
        halved = halved[: len(halved) // 2] + halved[len(halved) // 2 :]
    totals = [functools.reduce(operator.add, parts) for parts in (shares, halved)]
    return np.array(totals).astype(np.float64)
