"""Moving one turn's data between the ranks, on the host's threads."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, bfloat16, float16
from ascend_jit.engine import threads
from ascend_jit.engine.job import ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN, TYPE_CODES
from ascend_jit.mc2.collectives import ALL_GATHER, ALL_REDUCE, Collective, Side
from ascend_jit.mc2.enums import HcclReduceOp

_Step = Callable[[], object]  # true if a sum overflowed
_STEP_BYTES = 2**20  # of each part; bounds the scratch, and how long Ctrl-C waits
_BYTES_PER_THREAD = 2**21
_MERGES = {
    HcclReduceOp.HCCL_REDUCE_SUM: (ATOMIC_ADD, np.add),
    HcclReduceOp.HCCL_REDUCE_MAX: (ATOMIC_MAX, np.maximum),
    HcclReduceOp.HCCL_REDUCE_MIN: (ATOMIC_MIN, np.minimum),
}


def run_turn(posted: Sequence[Collective], turn: int) -> list[int]:
    """Carry out a turn that every rank has posted. Returns the ranks whose sums overflowed."""
    moved = sum(block.width for collective in posted for block in collective.recv.blocks(turn))
    first, ranks = posted[0], range(len(posted))
    sent = [_sent_blocks(collective, rank, turn) for rank, collective in enumerate(posted)]
    steps: list[tuple[int, _Step]] = []  # each with the rank that it serves
    if first.op is None:
        for rank, collective in enumerate(posted):
            blocks = [s[rank] for s in sent]
            steps.append((rank, functools.partial(_receive, collective, blocks, turn)))
    else:
        moved *= len(posted)
        results = [_bytes(collective.recv, 0, turn) for collective in posted]
        for rank in [0] if first.kind is ALL_REDUCE else ranks:
            targets = results if first.kind is ALL_REDUCE else [results[rank]]
            parts = [s[rank] for s in sent]
            steps += [(rank, step) for step in _reductions(parts, targets, first.dtype, first.op)]
    thread_count = min(threads.thread_count(), len(steps), moved // _BYTES_PER_THREAD)
    overflows = threads.share_out([step for _, step in steps], thread_count)
    return sorted({rank for (rank, _), lost in zip(steps, overflows, strict=True) if lost})


def overwrites_its_input(collective: Collective, rank: int, turn: int) -> bool:
    """Whether a turn's buffers overlap, other than in the usual ways of working in place."""
    send, recv = collective.send, collective.recv
    has_usual_way = collective.op is not None or collective.kind is ALL_GATHER
    if has_usual_way and send.block(rank, turn) == recv.block(rank, turn):
        return False
    if send.buffer.end <= recv.buffer.start or recv.buffer.end <= send.buffer.start:
        return False
    return any(a.may_overlap(b) for a in send.blocks(turn) for b in recv.blocks(turn))


def _bytes(side: Side, peer: int, turn: int) -> Array:
    is_empty = not side.sizes[peer]
    return np.empty(0, np.uint8) if is_empty else side.buffer.bytes_of(side.block(peer, turn))[0]


def _sent_blocks(collective: Collective, rank: int, turn: int) -> list[Array]:
    blocks = [_bytes(collective.send, peer, turn) for peer in range(len(collective.send.sizes))]
    return [b.copy() for b in blocks] if overwrites_its_input(collective, rank, turn) else blocks


def _receive(collective: Collective, blocks: list[Array], turn: int) -> None:
    for peer, block in enumerate(blocks):
        if peer != collective.skipped:
            target = _bytes(collective.recv, peer, turn)
            if target.ctypes.data != block.ctypes.data:
                target[:] = block


def _reductions(
    parts: list[Array], targets: list[Array], dtype: DType, op: HcclReduceOp
) -> Iterator[_Step]:
    reduce = _reduce_with_numpy
    if dtype in (float16, bfloat16):
        reduce = _reduce_halves
        _load_reduction()
    for first in range(0, parts[0].size, _STEP_BYTES):
        span = slice(first, first + _STEP_BYTES)
        sources, results = [part[span] for part in parts], [target[span] for target in targets]
        yield functools.partial(reduce, sources, results, dtype, op)


def _reduce_with_numpy(
    parts: list[Array], targets: list[Array], dtype: DType, op: HcclReduceOp
) -> bool:
    values = [part.view(dtype.dtype) for part in parts]
    with np.errstate(all="ignore"):
        while len(values) > 1:
            kept = (len(values) + 1) // 2
            merged = list(map(_MERGES[op][1], values[:kept], values[kept:]))
            values = merged + values[len(merged) : kept]
    for target in targets:
        target.view(dtype.dtype)[:] = values[0]
    return False


@functools.cache
def _load_reduction() -> tuple[Callable[..., int], int]:
    """Compile or load it here, rather than on a pool thread."""
    from ascend_jit.engine.reduce import SLOT_BYTES, reduce_halves

    reduce_halves(0, 0, 0, 0, 0, 0, 0)
    return reduce_halves, SLOT_BYTES


def _reduce_halves(
    parts: list[Array], targets: list[Array], dtype: DType, op: HcclReduceOp
) -> bool:
    reduce_halves, slot_bytes = _load_reduction()
    table = np.array([array.ctypes.data for array in (*parts, *targets)], np.int64)
    scratch = threads.Scratch(len(parts) * slot_bytes)
    counts = len(parts), len(targets), parts[0].size
    codes = TYPE_CODES[dtype.name], _MERGES[op][0]
    return bool(reduce_halves(table.ctypes.data, *counts, *codes, scratch.address))
