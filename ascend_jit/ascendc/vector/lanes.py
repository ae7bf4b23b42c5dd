"""Which elements a vector call touches: the first `count`, or a mask repeated at strides."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.ascendc import access
from ascend_jit.ascendc.access import Data
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.system import runs_vector_call
from ascend_jit.ascendc.tensor import require_aligned
from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, as_int
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import WRITTEN, OnChipBuffer
from ascend_jit.machine.regions import Region

_REPEAT_BYTES = 256
_MAX_REPEATS = 255


@dataclass
class UnaryRepeatParams:
    """Strides in blocks of 32 bytes: between the blocks of a repeat, and between repeats."""

    dstBlkStride: int = 1
    srcBlkStride: int = 1
    dstRepStride: int = 8
    srcRepStride: int = 8


@dataclass
class BinaryRepeatParams:
    """The same for two sources."""

    dstBlkStride: int = 1
    src0BlkStride: int = 1
    src1BlkStride: int = 1
    dstRepStride: int = 8
    src0RepStride: int = 8
    src1RepStride: int = 8


class Extent(NamedTuple):
    """A call's trailing arguments: `count`, or `mask, repeatTime, repeatParams`."""

    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def apply(
    call: str,
    operation: Callable[..., Array],
    pointers: list[Pointer],
    extent: Extent,
) -> None:
    """Set the chosen elements at the first pointer to `operation` of those at the others."""
    for pointer in pointers:
        require_aligned(pointer, call)
    given = (*extent.arguments, *extent.keywords.values())
    names = ("count", "calCount") if len(given) == 1 else ("mask", "repeatTime", "repeatParams")
    if len(given) not in (1, 3) or (extent.keywords and not _is_in_order(extent, names)):
        raise InputError(
            "bad-argument", f"{call} ends in a count, or in mask, repeatTime and repeatParams."
        )
    if not runs_vector_call(call):
        return
    with np.errstate(all="ignore"):
        if len(given) == 1:
            _apply_to_first(call, operation, pointers, as_int(given[0], f"{call}'s count"))
        else:
            _apply_repeats(call, operation, pointers, *given)


def _is_in_order(extent: Extent, names: tuple[str, ...]) -> bool:
    if len(names) == 2:  # two spellings of one argument
        return extent.keywords.keys() <= set(names)
    return tuple(extent.keywords) == names[len(extent.arguments) :]


def _apply_to_first(
    call: str, operation: Callable[..., Array], pointers: list[Pointer], count: int
) -> None:
    if count < 0:
        raise KernelError("bad-shape", f"{call} got a count of {count}; use 0 or more.")
    if count == 0:
        return
    regions = [Region.contiguous(p.address, count * p.dtype.size) for p in pointers]
    loaded, partial = [], []
    for pointer, region in zip(pointers[1:], regions[1:], strict=True):
        data = access.load(pointer, region, call)
        loaded.append(data.values.view(pointer.dtype.dtype))
        if data.states is not None:
            partial.append(data.states[:, :: pointer.dtype.size])
    values = operation(*loaded)
    states = _worst_of(partial, pointers[0].dtype.size) if partial else None
    if not loaded:
        pointers[0].check(current_core().launch, regions[0], call, "Check the count.")
        values = np.full(count, values[0])
    access.store(pointers[0], regions[0], Data(values.view(np.uint8), states), call)


def _worst_of(states: list[Array], size: int) -> Array:
    """The state of each byte of a result, from that of each element of its sources."""
    worst = functools.reduce(np.minimum, states)
    every_byte = (256**size - 1) // 255  # a product is much quicker than np.repeat
    spread: Array = np.multiply(worst, every_byte, dtype=f"u{size}")
    return spread.view(np.uint8)


def _apply_repeats(
    call: str,
    operation: Callable[..., Array],
    pointers: list[Pointer],
    mask: Any,
    repeatTime: int,
    params: Any,
) -> None:
    repeats = as_int(repeatTime, "repeatTime")
    if not 0 <= repeats <= _MAX_REPEATS:
        raise KernelError(
            "bad-shape",
            f"{call} got repeatTime = {repeats}, and the field holds 0 to {_MAX_REPEATS}. Split "
            "the call, or pass a count.",
        )
    lanes = _lanes(mask, _REPEAT_BYTES // max(p.dtype.size for p in pointers), call)
    strides = _strides(params, len(pointers), call)
    if not (repeats and lanes.size):
        return
    if _is_one_run(pointers, lanes, strides):
        _apply_to_first(call, operation, pointers, repeats * lanes.size)
        return
    views = []
    for pointer, (block_stride, repeat_stride) in zip(pointers, strides, strict=False):
        block, within = np.divmod(lanes, pointer.dtype.c0)
        blocks = np.arange(repeats)[:, None] * repeat_stride + block * block_stride
        views.append(_Lanes.of(pointer, blocks * pointer.dtype.c0 + within, call))
    target, *sources = views
    for source in sources:
        access.load(source.pointer, source.region, call)
    # A repeat sees what earlier ones wrote, which is how a kernel sums rows into one.
    overlaps = any(s.region.may_overlap(target.region) for s in sources)
    is_chained = overlaps and np.unique(target.indices).size < target.indices.size
    for rows in range(repeats) if is_chained else [slice(None)]:
        places = target.indices[rows]
        states = [source.states[source.indices[rows], 0] for source in sources]
        target.values[places] = operation(*(s.values[s.indices[rows]] for s in sources))
        target.states[places] = np.minimum.reduce(states)[..., None] if states else WRITTEN


def _is_one_run(pointers: list[Pointer], lanes: Array, strides: list[tuple[int, int]]) -> bool:
    """Whether the repeats join up, and none reads what an earlier one wrote."""
    target, count = pointers[0], lanes.size
    return lanes[-1] == count - 1 and all(
        (block_stride, repeat_stride * p.dtype.c0) == (1, count)
        and (p.buffer is not target.buffer or p.address >= target.address)
        for p, (block_stride, repeat_stride) in zip(pointers, strides, strict=False)
    )


class _Lanes(NamedTuple):
    """Scattered elements of a tensor, with a row of `indices` for each repeat."""

    pointer: Pointer
    indices: Array
    region: Region
    values: Array
    states: Array  # a row of bytes for each element

    @staticmethod
    def of(pointer: Pointer, indices: Array, call: str) -> "_Lanes":
        buffer, size = pointer.buffer, pointer.dtype.size
        assert isinstance(buffer, OnChipBuffer)
        region = Region.contiguous(pointer.address, (int(indices.max()) + 1) * size)
        pointer.check(current_core().launch, region, call, "Check the mask, repeats and strides.")
        values = buffer.bytes_of(region)[0].view(pointer.dtype.dtype)
        return _Lanes(pointer, indices, region, values, buffer.states_of(region).reshape(-1, size))


def _lanes(mask: Any, limit: int, call: str) -> Array:
    """The lanes of one repeat that a mask picks: its first ones, or one for each set bit."""
    if isinstance(mask, Sequence) and len(mask) in (1, 2):
        bits = sum(as_int(word, "mask") % 2**64 << 64 * i for i, word in enumerate(mask))
        if bits >> limit == 0:
            return np.flatnonzero([bits >> lane & 1 for lane in range(limit)])
    elif 0 <= as_int(mask, "mask") <= limit:
        return np.arange(mask)
    raise KernelError(
        "bad-shape",
        f"{call} got the mask {shorten(mask)}, and one repeat has {limit} lanes of this type.",
    )


def _strides(params: Any, operands: int, call: str) -> list[tuple[int, int]]:
    kind = BinaryRepeatParams if operands == 3 else UnaryRepeatParams
    if isinstance(params, list | tuple) and len(params) <= len(vars(kind())):  # C++'s braces
        params = kind(*params)
    if not isinstance(params, kind):
        raise InputError("bad-argument", f"{call} needs {kind.__name__}, not {shorten(params)}.")
    strides = [as_int(stride, name) for name, stride in vars(params).items()]
    blocks, repeats = strides[: len(strides) // 2], strides[len(strides) // 2 :]
    if min(strides) < 0 or max(repeats) > _MAX_REPEATS or max(blocks) >= 2**16:
        raise KernelError(
            "bad-shape",
            f"{call} got {params}. Strides count blocks of {BLOCK_BYTES} bytes, and a repeat's "
            f"holds 0 to {_MAX_REPEATS}.",
        )
    return list(zip(blocks, repeats, strict=True))
