"""Checking a collective's arguments, and posting it to the server."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.machine.memory import GmAddress
from ascend_jit.mc2 import collectives
from ascend_jit.mc2.client import Client
from ascend_jit.mc2.collectives import ALL_GATHER, ALL_REDUCE, ALL_TO_ALL, CALLS, REDUCE_SCATTER
from ascend_jit.mc2.enums import INVALID_HANDLE_ID, HcclCMDType, HcclReduceOp, element_type

_MAX_HANDLES, _MAX_REPEAT = 63, 255
_Blocks = tuple[Any, Any, int, Any, Any, int]  # two addresses, a count, a type, an op and a stride
_Buffer = tuple[Any, Sequence[int], Sequence[int], Any]  # an address, counts, places and a type


def prepare_for_each_peer(
    client: Client, sending: _Buffer, receiving: _Buffer, repeat: int, commit: bool
) -> int:
    send, sendCounts, sdispls, sendType = sending
    recv, recvCounts, rdispls, recvType = receiving
    call, chip = "AlltoAllV", client.core.launch.chip
    if chip.family == "Atlas A2":
        raise _bad(f"{chip.name} is an Atlas A2, which has no {call}. Use AlltoAll, or an A3.")
    if not _turns(client, collectives.ALL_TO_ALL_V, repeat):
        return INVALID_HANDLE_ID
    dtype, other = element_type(sendType), element_type(recvType)
    if dtype is not other:
        raise _bad(f"{call} sends {dtype} and receives {other}. Use one type.")
    ranks = len(client.server.communicator.servers)
    sent = _per_peer(sdispls, "sdispls", ranks), _per_peer(sendCounts, "sendCounts", ranks)
    got = _per_peer(rdispls, "rdispls", ranks), _per_peer(recvCounts, "recvCounts", ranks)
    spans = sorted((at, at + repeat * count) for at, count in zip(*got, strict=True) if count)
    if any(end > start for (_, end), (start, _) in pairwise(spans)):
        raise KernelError(
            "turns-overlap",
            f"{call} receives {repeat} turns of {got[1]} elements at {got[0]}, and they "
            "overlap. Leave each peer room for repeat times its count.",
        )
    return _post(
        client, collectives.ALL_TO_ALL_V, dtype, None, 0, repeat, (send, sent), (recv, got), commit
    )


def _turns(client: Client, kind: HcclCMDType, repeat: int) -> int:
    """The checks that every Prepare starts with. Returns `repeat`."""
    call = CALLS[kind]
    if not 0 <= (turns := as_int(repeat, "repeat")) <= _MAX_REPEAT:
        raise _bad(f"{call}'s repeat is {turns}, and a uint8. Use 1 to {_MAX_REPEAT}.")
    if not turns:
        client.has_absent_handle = True
    elif kind not in client.shortcuts:
        raise KernelError(
            "bad-cc-tiling",
            f"{call} has no Mc2CcTiling. Fill one with the opType {kind.name}, which is "
            f"{kind.value}, and pass its offset to SetCcTilingV2 first.",
        )
    elif len(client.repeats) == _MAX_HANDLES:
        raise _bad(
            f"{call} is Prepare number {_MAX_HANDLES + 1}, and a communicator takes at most "
            f"{_MAX_HANDLES} in one launch. Let one Prepare cover equal tiles with `repeat`."
        )
    return turns


def prepare(client: Client, kind: HcclCMDType, blocks: _Blocks, repeat: int, commit: bool) -> int:
    send, recv, count, dtype, op, stride = blocks
    if not (repeat := _turns(client, kind, repeat)):
        return INVALID_HANDLE_ID
    call, dtype, ranks = CALLS[kind], element_type(dtype), len(client.server.communicator.servers)
    count, stride = as_int(count, f"{call}'s count"), as_int(stride, "strideCount")
    if count < 1 or stride < 0:
        raise _bad(
            f"{call} got the count {count} and the stride {stride}. The count must be at least "
            "1, and the stride at least 0. For an absent tile, pass repeat 0."
        )
    op = collectives.reduction(op, dtype, call) if kind in (REDUCE_SCATTER, ALL_REDUCE) else None
    if kind is not ALL_REDUCE and ranks > 1:
        collectives.require_apart(call, count, stride, repeat)
    step, counts = stride or count, [count] * ranks
    one, spread = ([0] * ranks, counts), (range(0, ranks * step, step), counts)
    sent = spread if kind in (REDUCE_SCATTER, ALL_TO_ALL) else one
    got = spread if kind in (ALL_GATHER, ALL_TO_ALL) else one
    return _post(client, kind, dtype, op, count, repeat, (send, sent), (recv, got), commit)


def _post(
    client: Client,
    kind: HcclCMDType,
    dtype: DType,
    op: HcclReduceOp | None,
    count: int,
    repeat: int,
    send: tuple[Any, Any],
    recv: tuple[Any, Any],
    commit: bool,
) -> int:
    """`send` and `recv` are each a buffer, and its peers' offsets and counts."""
    server, handle, call = client.server, len(client.repeats), CALLS[kind]
    source, target = (
        collectives.address_of(send[0], "send", call),
        collectives.address_of(recv[0], "receive", call),
    )
    if client.take_post(call):
        if client.shortcuts[kind].sends_from_window:
            _require_window(client, kind, source)
        skips = client.shortcuts[kind].skips_own_block
        if skips and kind not in (ALL_GATHER, ALL_TO_ALL):
            skips = False
            server.launch.warn_once(
                "not-on-a2",
                f"{call}'s tiling has SetSkipLocalRankCopy(1), which only AllGather and AlltoAll "
                "take. It has no effect here. Set 0 for this one.",
            )
        sides = (
            collectives.side_at(source, dtype, *send[1]),
            collectives.side_at(target, dtype, *recv[1]),
        )
        skipped = server.rank_id if skips else None
        server.post(
            collectives.Collective(kind, dtype, op, count, repeat, *sides, skipped, client.line())
        )
    client.repeats.append(repeat)
    for _ in range(repeat if as_flag(commit, "commit") else 0):
        client.commit(handle)
    return handle


def _require_window(client: Client, kind: HcclCMDType, source: GmAddress) -> None:
    start = f"{CALLS[kind]}'s tiling has SetSkipBufferWindowCopy(2)"
    if kind not in (ALL_REDUCE, ALL_TO_ALL):
        raise _bad(f"{start}, which only AllReduce and AlltoAll take. Set 0 for this one.")
    if source.buffer is not client.server.window("windowsIn"):
        raise _bad(
            f"{start}, which says that its input is in the window, but it sends from "
            f"`{source.buffer.name}`. Write the input at GetWindowsInAddr(GetRankId()), and send "
            "from there."
        )


def _bad(message: str) -> KernelError:
    return KernelError("bad-collective", message)


def _per_peer(values: Any, name: str, ranks: int) -> list[int]:
    numbers = [as_int(value, name) for value in values] if hasattr(values, "__len__") else []
    if len(numbers) < ranks or min(numbers) < 0:
        raise _bad(
            f"{name} is {shorten(values)}; give {ranks} numbers from 0 up, one for each rank."
        )
    return numbers[:ranks]
