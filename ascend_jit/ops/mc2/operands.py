"""Reading the ranks' arrays, which must all pose the same product."""

import math
from typing import Any, NamedTuple

from ascend_jit.base.arrays import Array, as_array
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_flag
from ascend_jit.mc2.arguments import count_ranks
from ascend_jit.ops.mc2.limits import Fused


class RankOperands(NamedTuple):
    """Lists by rank. x1 and x3 are matrices, and a bias is a vector."""

    op: Fused
    x1s: list[Array]
    x2s: list[Array]
    biases: list[Array | None]
    x3s: list[Array | None]
    trans_b: bool

    @property
    def n(self) -> int:
        return int(self.x2s[0].shape[0 if self.trans_b else 1])


def read_operands(
    op: Fused,
    x1s: Any,
    x2s: Any,
    biases: Any,
    trans_b: Any,
    x3s: Any = None,
    any_bias: bool = False,
) -> RankOperands:
    """With `any_bias`, a bias need not have x1's type."""
    optional = {name: v for name, v in (("biases", biases), ("x3s", x3s)) if v is not None}
    ranks = count_ranks({"x1s": x1s, "x2s": x2s} | optional)
    lefts, rights = _arrays(x1s, "x1"), _arrays(x2s, "x2")
    x1, x2, is_transposed = lefts[0], rights[0], as_flag(trans_b, "trans_b")
    has_batch = op is Fused.ALL_REDUCE and x1.ndim == 3
    if x1.ndim - has_batch != 2 or x2.ndim != 2 or x1.shape[-1] != x2.shape[is_transposed]:
        raise InputError(
            "bad-shape",
            f"Rank 0's x1 has shape {x1.shape} and its x2 {x2.shape}. Give (m, k) and (k, n), or "
            "(n, k) with trans_b=True.",
        )
    m, k, n = math.prod(x1.shape[:-1]), x1.shape[-1], x2.shape[not is_transposed]
    rows, addends = (
        [None if entry is None else as_array(entry, name) for entry in given or [None] * ranks]
        for name, given in (("A bias", biases), ("An x3", x3s))
    )
    _require_alike(lefts, "x1", x1, x1.shape)
    _require_alike(rights, "x2", x1, x2.shape)
    _require_alike(rows, "bias", None if any_bias else x1, (n,), (1, n))
    _require_alike(addends, "x3", x1, (*x1.shape[:-1], n))
    # A transposed view need not be copied: the cube can transpose it back.
    if all(right.flags.f_contiguous and not right.flags.c_contiguous for right in rights):
        rights, is_transposed = [right.T for right in rights], not is_transposed
    return RankOperands(
        op,
        [left.reshape(m, k) for left in lefts],
        rights,
        [None if row is None else row.reshape(n) for row in rows],
        [None if addend is None else addend.reshape(m, n) for addend in addends],
        is_transposed,
    )


def _arrays(given: Any, name: str) -> list[Array]:
    return [as_array(entry, f"Rank {rank}'s {name}") for rank, entry in enumerate(given)]


def _require_alike(arrays: Any, name: str, x1: Array | None, *shapes: tuple[int, ...]) -> None:
    wanted = None if x1 is None else as_dtype(x1.dtype, "x1's dtype")
    for rank, array in enumerate(arrays):
        if array is None:
            continue
        start = f"Rank {rank}'s {name}"
        if (dtype := as_dtype(array.dtype, f"{start}'s dtype")) is not wanted and wanted:
            raise InputError(
                "bad-dtype",
                f"{start} is {dtype}, and rank 0's x1 is {wanted}. Make every tensor float16, or "
                "every one bfloat16.",
            )
        if array.shape not in shapes:
            raise InputError(
                "bad-shape",
                f"{start} has shape {array.shape}, and rank 0's product needs {shapes[0]}.",
            )
