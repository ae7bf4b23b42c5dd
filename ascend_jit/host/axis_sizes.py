"""The temporary buffers of broadcasts and reductions, in bytes."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from ascend_jit.base.dtypes import as_dtype, float16, float32
from ascend_jit.base.enums import as_enum
from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES, as_int, ceil_div, round_up
from ascend_jit.host.tmp_sizes import (
    Factors,
    Shape,
    Sizes,
    as_type_size,
    extents_of,
    named,
    require_answer,
)

__all__ = [
    "GetBroadCastMaxMinTmpSize", "GetMeanMaxMinTmpSize", "GetMeanTmpBufferFactorSize",
    "GetReduceMaxMaxMinTmpSize", "GetReduceMeanMaxMinTmpSize", "GetReduceMinMaxMinTmpSize",
    "GetReduceSumMaxMinTmpSize", "GetSumMaxMinTmpSize", "ReducePattern",
]  # fmt: skip


class ReducePattern(IntEnum):
    """R is the axis that a reduction removes, and A the one that stays."""

    AR = 0
    RA = 1


def GetBroadCastMaxMinTmpSize(
    ascendcPlatform: Any,
    srcShape: Shape,
    dstShape: Shape,
    typeSize: int,
    isReuseSource: bool = False,
) -> Sizes:
    """The most and the least bytes of Broadcast's temporary buffer, on any of our platforms."""
    source, target = extents_of(srcShape, ranks=(1, 2)), extents_of(dstShape, "dstShape", (1, 2))
    counts, size = (math.prod(source), math.prod(target)), as_type_size(typeSize, sizes=(1, 2, 4))
    call = "GetBroadCastMaxMinTmpSize"
    fits = len(source) == len(target) and all(
        a in (1, b) for a, b in zip(source, target, strict=True)
    )
    require_answer(fits, call, f"needs each extent of {source} to be 1 or that of {target}")
    as_halves = 2 * sum(round_up(count, 16) for count in counts) * (size == 1)
    if counts[0] in (1, counts[1]):
        return Sizes(*[as_halves + BLOCK_BYTES * (size == 1)] * 2)
    if source[-1] != 1:
        row = target[-1] * size
        require_answer(not row % BLOCK_BYTES, call, f"repeats rows of 32n bytes, not of {row}")
        return Sizes(*[as_halves + BLOCK_BYTES] * 2)
    rows, row_bytes = target[0], target[-1] * max(size, 2)
    padded = round_up(row_bytes, BLOCK_BYTES) if row_bytes % BLOCK_BYTES else 0
    least = BLOCK_BYTES // max(size, 2) * (BLOCK_BYTES + padded)
    return Sizes(as_halves + round_up(rows, 8) * BLOCK_BYTES + rows * padded, as_halves + least)


def reduction_bytes(adds: bool, rows: int, columns: int, size: int, pattern: ReducePattern) -> int:
    """A reduction's working copy of its source, which it folds to a power of two."""
    is_of_rows = pattern is ReducePattern.AR
    length = columns if is_of_rows else rows
    folded = 1 << length.bit_length() - 1
    folded //= 2 if folded == length and rows > 1 else 1
    if not is_of_rows:
        return folded * round_up(columns * size, BLOCK_BYTES)
    if adds:
        return rows * folded * size * (columns * size > REPEAT_BYTES)
    if columns * size <= BLOCK_BYTES:
        return 0
    return rows * (BLOCK_BYTES if columns * size < REPEAT_BYTES else REPEAT_BYTES)


def _reduction_sizes(call: str, adds: bool) -> Callable[..., Sizes]:
    def sizes(
        srcShape: Shape,
        dataType: Any,
        pattern: ReducePattern,
        isSrcInnerPad: bool,
        isReuseSource: bool,
    ) -> Sizes:
        rows, columns = extents_of(srcShape, ranks=[2])
        dtype, pattern = as_dtype(dataType), as_enum(ReducePattern, pattern, "pattern")
        types = [float32] if adds else [float32, float16]
        names = " or ".join(each.name for each in types)
        require_answer(dtype in types, sizes.__name__, f"takes {names}, not {dtype}")
        require_answer(isSrcInnerPad, sizes.__name__, "needs isSrcInnerPad to be true")
        needed = 0 if isReuseSource else reduction_bytes(adds, rows, columns, dtype.size, pattern)
        return Sizes(needed, needed)

    return named(
        sizes, f"Get{call}MaxMinTmpSize", f"The bytes of {call}'s temporary buffer, twice."
    )


GetReduceSumMaxMinTmpSize = _reduction_sizes("ReduceSum", adds=True)
GetReduceMeanMaxMinTmpSize = _reduction_sizes("ReduceMean", adds=True)
GetReduceMaxMaxMinTmpSize = _reduction_sizes("ReduceMax", adds=False)
GetReduceMinMaxMinTmpSize = _reduction_sizes("ReduceMin", adds=False)


def GetSumMaxMinTmpSize(n: int, typeSize: int, isReuseSource: bool = False) -> Sizes:
    """The bytes of Sum's temporary buffer, twice: a sum for each 256 bytes of a row of `n`."""
    repeats = ceil_div(as_int(n, "n") * as_type_size(typeSize), REPEAT_BYTES)
    return Sizes(*[round_up(repeats * typeSize, BLOCK_BYTES)] * 2)


def GetMeanMaxMinTmpSize(
    n: int, srcTypeSize: int, accTypeSize: int, isReuseSource: bool = False
) -> Sizes:
    """The bytes of Mean's temporary buffer, twice. A wider sum takes a copy of a row too."""
    size, wide = as_type_size(srcTypeSize, "srcTypeSize"), as_type_size(accTypeSize, "accTypeSize")
    sums = round_up(ceil_div(as_int(n, "n") * max(size, wide), REPEAT_BYTES), BLOCK_BYTES)
    return Sizes(*[sums + round_up(n, 16) * wide * (wide > size)] * 2)


def GetMeanTmpBufferFactorSize(typeSize: int) -> Factors:
    """Mean's largest temporary buffer, as a multiple of its source."""
    return Factors(1)
