"""Each rank's result of a fused operator, checked against the unsharded product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array, is_torch
from ascend_jit.base.dtypes import as_dtype, is_quantised
from ascend_jit.base.errors import InputError, unsupported
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips.problem import Problem
from ascend_jit.mc2.arguments import count_ranks
from ascend_jit.ops.mc2.limits import Fused, as_fused
from ascend_jit.ops.mc2.operands import RankOperands, read_operands
from ascend_jit.verify.compare import Comparer, Product, warn_if_unchecked
from ascend_jit.verify.data import chunks
from ascend_jit.verify.outcome import Comparison
from ascend_jit.verify.tolerance import Rule

_SAMPLED_ROWS = 16
_BY_ROUNDING = Rule()


@dataclass(frozen=True)
class RankCheck:
    """One rank's verdict. It is true if the rank passed."""

    rank: int
    comparison: Comparison  # of y
    wrong_gathered: int = 0  # elements of gather_out that differ from the ranks' x1
    bias_multiple: int = 0  # if not 0, y's wrong rows are off by this many times a bias

    @property
    def passed(self) -> bool:
        return self.comparison.passed and not self.wrong_gathered

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        outcome = self.comparison
        text = f"all {outcome.wrong.size} elements of y match"
        if outcome.wrong.size and not (outcome.has_finite or outcome.wrong_count):
            text = "no element of y is finite, so nothing was checked"
        if worst := outcome.worst:
            text = (
                f"{outcome.wrong_count} of {outcome.wrong.size} elements of y differ; the worst is "
                f"{worst.actual:.6g} at [{worst.row}, {worst.column}], not {worst.expected:.6g}"
            )
        if self.bias_multiple:
            text += (
                f". The difference is {self.bias_multiple} times the bias, which belongs in each "
                "result once: on one rank before a reduction, or on every rank after it"
            )
        if self.wrong_gathered:
            text += f". {self.wrong_gathered} elements of gather_out differ from the ranks' x1"
        return f"Rank {self.rank}: {text}."


@dataclass(frozen=True, repr=False)
class RanksCheck:
    """Every rank's verdict. It is true if all passed, and prints a line for each."""

    ranks: list[RankCheck]

    @property
    def passed(self) -> bool:
        return all(self.ranks)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(map(str, self.ranks))


def check_ranks(
    op: Any,
    ys: Sequence[Any],
    x1s: Sequence[Any],
    x2s: Sequence[Any],
    biases: Any = None,
    *,
    gathered: Sequence[Any] | None = None,
    trans_b: bool = False,
) -> RanksCheck:
    """Check each rank's y against the unsharded product in float64, within its rounding error.

    `op` is a fused operator or its name, and `ys` may come from a kernel of your own. `biases` is
    the operator's list; a single array is the layer's bias, which belongs in each result once.

    `gathered` is each rank's gather_out, which must equal the joined `x1s` bit for bit. With
    `trans_b`, each x2 is N x K. The result is true if all ranks passed, and prints a line for each.
    """
    fused, ranks = as_fused(op), count_ranks({"ys": ys, "x1s": x1s})
    if isinstance(biases, np.ndarray) or is_torch(biases):
        biases = [biases] + [biases if fused is Fused.ALL_GATHER else None] * (ranks - 1)
    operands = read_operands(fused, x1s, x2s, biases, trans_b, any_bias=True)
    if gathered is not None:
        count_ranks({"ys": ys, "gathered": gathered})
        gathered = [as_array(array, "gathered") for array in gathered]
    return compare_ranks(operands, [as_array(y, "y") for y in ys], gathered)


def compare_ranks(
    operands: RankOperands,
    ys: Sequence[Array],
    gathered: Sequence[Array] | None = None,
    goldens: Sequence[Array] | None = None,
    rule: Rule = _BY_ROUNDING,
    advanced: Callable[[int], None] = lambda _: None,
) -> RanksCheck:
    """`check_ranks` with a tolerance of choice, and with goldens in place of the reference."""
    op, ranks, (m, _) = operands.op, len(ys), operands.x1s[0].shape
    if op is Fused.REDUCE_SCATTER and m % ranks:
        raise InputError("bad-shape", f"M is {m}, which {ranks} ranks do not divide. Pad it.")
    rows, is_gather = op.result_rows(m, ranks), op is Fused.ALL_GATHER
    ys = [_as_matrix(y, (rows, operands.n), f"Rank {rank}'s y") for rank, y in enumerate(ys)]
    products = _unsharded(operands, ys, goldens)
    # After an AllReduce, the ranks usually hold the same bits.
    is_copy = [
        op is Fused.ALL_REDUCE and goldens is None and rank > 0 and not _differing(y, ys[0])
        for rank, y in enumerate(ys)
    ]
    dtype, outs = as_dtype(operands.x1s[0].dtype), [as_dtype(y.dtype, "y's dtype") for y in ys]
    outcomes: dict[int, Comparison] = {}
    for out in dict.fromkeys(outs):
        if is_quantised(dtype, out):
            raise unsupported(f"Checking a quantised {out} result of {dtype} ranks")
        own = [rank for rank in range(ranks) if outs[rank] is out and not is_copy[rank]]
        k_share = len(products[0].b) // (1 if is_gather else ranks)
        if ys[0].size:
            Problem(rows, operands.n, k_share, dtype, out)  # refuses a K of 0, or such types
        comparer = Comparer(dtype, out, k_share, rule, advanced=advanced)
        outcomes |= zip(own, comparer.compare([products[rank] for rank in own]), strict=True)
    warn_if_unchecked(list(outcomes.values()), sum(y.size for y in ys))

    checks = []
    for rank, product in enumerate(products):
        outcome, wrong_gathered = outcomes[0 if is_copy[rank] else rank], 0
        if is_gather and gathered is not None and gathered[rank].shape != (0,):
            copy = _as_matrix(gathered[rank], product.a.shape, f"Rank {rank}'s gather_out")
            wrong_gathered = _differing(copy, product.a)
        biases = [product.bias] if is_gather else operands.biases
        multiple = 0 if outcome.passed else _bias_multiple(product, outcome, biases)
        checks.append(RankCheck(rank, outcome, wrong_gathered, multiple))
    return RanksCheck(checks)


def _unsharded(
    operands: RankOperands, ys: Sequence[Array], goldens: Sequence[Array] | None
) -> list[Product]:
    """What each rank's y should be, as one product."""
    ranks = range(len(ys))
    if operands.op is Fused.ALL_GATHER:
        a = np.concatenate(operands.x1s)
        factors = [(a, _plain_x2(operands, rank), operands.biases[rank]) for rank in ranks]
    else:
        a, b = _joined(operands)
        blocks = np.split(a, len(ys)) if operands.op is Fused.REDUCE_SCATTER else [a] * len(ys)
        factors = [(block, b, None) for block in blocks]
    return [Product(*factors[r], ys[r], None if goldens is None else goldens[r]) for r in ranks]


def _plain_x2(operands: RankOperands, rank: int) -> Array:
    return operands.x2s[rank].T if operands.trans_b else operands.x2s[rank]


def _joined(operands: RankOperands) -> tuple[Array, Array]:
    """The ranks' shares of K side by side. A rank's bias becomes one more term of its share."""
    lefts, rights = [], []
    has_bias, dtype = any(bias is not None for bias in operands.biases), operands.x1s[0].dtype
    for rank, (x1, bias) in enumerate(zip(operands.x1s, operands.biases, strict=True)):
        lefts.append(x1)
        rights.append(_plain_x2(operands, rank))
        if has_bias:
            lefts.append(np.ones((len(x1), 1), dtype))
            rights.append(np.zeros((1, operands.n), dtype) if bias is None else bias[None])
    if len({right.dtype for right in rights}) > 1:  # a wider bias
        rights = [right.astype(np.float32) for right in rights]
    return np.concatenate(lefts, axis=1), np.concatenate(rights)


def _as_matrix(array: Array, shape: tuple[int, ...], name: str) -> Array:
    if array.shape[-1:] != shape[-1:] or array.size != shape[0] * shape[1]:
        raise InputError("bad-shape", f"{name} has shape {array.shape}, and should have {shape}.")
    return array.reshape(shape)


def _differing(one: Array, other: Array) -> int:
    """How many elements differ in their bits."""
    if one.dtype != other.dtype:
        return one.size
    left, right = (array.view(f"u{one.itemsize}") for array in (one, other))
    return sum(int(np.count_nonzero(left[rows] != right[rows])) for rows in chunks(one))


def _bias_multiple(product: Product, outcome: Comparison, biases: Sequence[Array | None]) -> int:
    """The whole number f for which y is off by f times a bias, or by their sum; otherwise 0."""
    sample = np.flatnonzero(outcome.wrong.any(axis=1))
    sample = sample[:: ceil_div(sample.size, _SAMPLED_ROWS)]
    rows = [bias.astype(np.float64) for bias in biases if bias is not None and bias.any()]
    if not rows:
        return 0
    with np.errstate(all="ignore"):
        difference = product.actual[sample].astype(np.float64)
        if product.golden is not None:
            difference -= product.golden[sample].astype(np.float64)
        else:
            difference -= product.a[sample].astype(np.float64) @ product.b.astype(np.float64)
            difference -= 0 if product.bias is None else product.bias.astype(np.float64)
        for bias in [*rows, np.sum(rows, axis=0)]:
            factor = np.rint(difference.mean(axis=0) @ bias / (bias @ bias))
            # A larger result has rounded more coarsely than the limit allows for.
            slack = outcome.largest_limit + np.abs(factor * bias) / 16
            if np.isfinite(factor) and factor and (abs(difference - factor * bias) <= slack).all():
                return int(factor)
    return 0
