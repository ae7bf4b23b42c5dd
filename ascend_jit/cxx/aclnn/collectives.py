"""The host's own collectives, which move data as a kernel's `Hccl` does."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.cxx.aclnn import communicators, meetings
from ascend_jit.cxx.aclnn.tensors import Span
from ascend_jit.cxx.running import sites
from ascend_jit.cxx.running.streams import streams, work_on
from ascend_jit.machine.memory import Buffer, GmAddress
from ascend_jit.mc2.collectives import (
    ALL_GATHER,
    ALL_REDUCE,
    ALL_TO_ALL,
    CALLS,
    REDUCE_SCATTER,
    Collective,
    Side,
    reduction,
    side_at,
)
from ascend_jit.mc2.enums import HcclCMDType, element_type
from ascend_jit.mc2.transfer import run_turn


def barrier(comm: int, stream: int) -> None:
    member = communicators.member_of(comm)
    work = work_on("HcclBarrier", sites.current_site(), {}, {})
    meetings.attend([member], stream, work, work.call, None, lambda shares: None)


def all_reduce(
    send: int, recv: int, count: int, data_type: int, op: int, comm: int, stream: int
) -> None:
    _post(ALL_REDUCE, send, recv, count, data_type, op, comm, stream)


def reduce_scatter(
    send: int, recv: int, count: int, data_type: int, op: int, comm: int, stream: int
) -> None:
    _post(REDUCE_SCATTER, send, recv, count, data_type, op, comm, stream)


def all_gather(send: int, recv: int, count: int, data_type: int, comm: int, stream: int) -> None:
    _post(ALL_GATHER, send, recv, count, data_type, None, comm, stream)


def all_to_all(
    send: int, count: int, kind: int, recv: int, its_count: int, its_kind: int, comm: int, on: int
) -> None:
    if (count, kind) != (its_count, its_kind):
        raise KernelError(
            "bad-collective",
            f"HcclAlltoAll sends {count} x {element_type(kind)} to each rank, and expects "
            f"{its_count} x {element_type(its_kind)}. Make them the same.",
        )
    _post(ALL_TO_ALL, send, recv, count, kind, None, comm, on)


def broadcast(address: int, count: int, data_type: int, root: int, comm: int, stream: int) -> None:
    member, dtype = communicators.member_of(comm), element_type(data_type)
    if root >= member.group.size:
        raise KernelError(
            "bad-collective",
            f"HcclBroadcast's root is {root}, and the ranks are 0 to {member.group.size - 1}.",
        )
    span = Span("HcclBroadcast's buffer", address, count * dtype.size)
    use = span.use(streams.device_of(stream))
    read, written = (use, {}) if member.rank == root else ({}, use)

    def run(buffers: list[Array]) -> None:
        for buffer in buffers:
            np.copyto(buffer, buffers[root])

    work = work_on("HcclBroadcast", sites.current_site(), read, written)
    what = f"HcclBroadcast of {count} x {dtype} from rank {root}"
    meetings.attend([member], stream, work, what, span.memory(), run)


def _post(
    kind: HcclCMDType,
    send: int,
    recv: int,
    count: int,
    data_type: int,
    op: int | None,
    comm: int,
    stream: int,
) -> None:
    member, dtype = communicators.member_of(comm), element_type(data_type)
    call, size, device = f"Hccl{CALLS[kind]}", member.group.size, streams.device_of(stream)
    try:
        merge = None if op is None else reduction(op, dtype, call)
    except KernelError:  # the host's calls may take more than a kernel's
        raise unsupported(
            f"{call} of {dtype} with the operation {op}",
            "Use SUM, MAX or MIN, and a type of at most 32 bits that has a sign.",
        ) from None

    def side_of(role: str, address: int, is_by_rank: bool) -> tuple[Span, Side]:
        offsets = [rank * count * is_by_rank for rank in range(size)]
        span = Span(f"{call}'s {role}", address, (offsets[-1] + count) * dtype.size)
        start = GmAddress(Buffer(role, span.memory(device)))
        return span, side_at(start, dtype, offsets, [count] * size)

    sent, source = side_of("sendBuf", send, kind in (REDUCE_SCATTER, ALL_TO_ALL))
    received, target = side_of("recvBuf", recv, kind in (ALL_GATHER, ALL_TO_ALL))
    own = Collective(kind, dtype, merge, count, 1, source, target, None, None)
    work = work_on(call, sites.current_site(), sent.use(device), received.use(device))
    what = f"{call} of {count} x {dtype}" + ("" if merge is None else f", {merge.name}")
    meetings.attend([member], stream, work, what, own, _run)


def _run(posted: list[Collective]) -> None:
    if posted[0].elements and run_turn(posted, 0):
        warn(
            "cast-overflow",
            f"Some sums of Hccl{posted[0].call} are too large for {posted[0].dtype}, and became "
            "infinite. Use float32, or scale the values.",
        )
