"""One prepared collective on one rank: which bytes each of its turns sends and receives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ascend_jit.ascendc.tensor import GlobalTensor
from ascend_jit.base import dtypes
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line
from ascend_jit.checking.bounds import require_memory
from ascend_jit.machine.memory import Buffer, GmAddress
from ascend_jit.mc2.enums import HcclCMDType, HcclReduceOp, as_member

ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL_V, ALL_TO_ALL = HcclCMDType
CALLS = {
    ALL_REDUCE: "AllReduce",
    ALL_GATHER: "AllGather",
    REDUCE_SCATTER: "ReduceScatter",
    ALL_TO_ALL_V: "AlltoAllV",
    ALL_TO_ALL: "AlltoAll",
}
_REDUCIBLE = (
    dtypes.int8, dtypes.int16, dtypes.int32, dtypes.float16, dtypes.float32, dtypes.bfloat16,
)  # fmt: skip


class Side(NamedTuple):
    """A send or a receive buffer, with a block for each peer. Each turn moves on by a block."""

    buffer: Buffer
    starts: Sequence[int]  # host addresses
    sizes: Sequence[int]  # bytes

    def block(self, peer: int, turn: int) -> Region:
        return Region.contiguous(self.starts[peer] + turn * self.sizes[peer], self.sizes[peer])

    def blocks(self, turn: int, without: int | None = None) -> list[Region]:
        """One turn's distinct blocks."""
        peers = (peer for peer, size in enumerate(self.sizes) if size and peer != without)
        return list(dict.fromkeys(self.block(peer, turn) for peer in peers))


class Collective(NamedTuple):
    kind: HcclCMDType
    dtype: DType
    op: HcclReduceOp | None
    elements: int  # in a block; 0 in AlltoAllV, where each peer has its own
    repeat: int
    send: Side
    recv: Side
    skipped: int | None  # the rank itself, if its own block is not copied
    line: Line

    @property
    def call(self) -> str:
        return CALLS[self.kind]

    def describe(self) -> str:
        """What every rank must agree on."""
        count = f"{self.elements} x " if self.elements else ""
        op = f", {self.op.name}" if self.op is not None else ""
        return f"{self.call} of {count}{self.dtype}{op}, repeat {self.repeat}"


def address_of(buffer: Any, role: str, call: str) -> GmAddress:
    address = buffer.GetPhyAddr() if isinstance(buffer, GlobalTensor) else buffer
    if not isinstance(address, GmAddress):
        raise KernelError(
            "bad-address",
            f"{call}'s {role} buffer is {shorten(buffer)}; pass a GM address. An optional tensor "
            "that the caller omits is None, C++'s null, and so is an on-chip address from C++.",
        )
    require_memory(address.buffer, f"{call}'s {role} buffer")
    return address


def reduction(op: Any, dtype: DType, call: str) -> HcclReduceOp:
    chosen: HcclReduceOp = as_member(HcclReduceOp, "HCCL_REDUCE_", op, f"{call}'s op")
    if chosen is HcclReduceOp.HCCL_REDUCE_PROD or dtype not in _REDUCIBLE:
        raise KernelError(
            "bad-collective",
            f"{call} got {chosen.name} of {dtype}. A chip reduces with SUM, MAX or MIN, and only "
            f"{', '.join(kind.name for kind in _REDUCIBLE)}.",
        )
    return chosen


def require_apart(call: str, count: int, stride: int, repeat: int) -> None:
    """Each turn moves on by `count`, so a peer's turns must end before the next peer's start."""
    if (stride or count) < repeat * count:
        raise KernelError(
            "turns-overlap",
            f"{call} has strideCount {stride}, so the ranks' blocks are {stride or count} elements "
            f"apart, and {repeat} turns of {count} fill {repeat * count}: they overlap. Pass a "
            f"strideCount of at least {repeat * count}.",
        )


def side_at(
    address: GmAddress, dtype: DType, offsets: Sequence[int], counts: Sequence[int]
) -> Side:
    """Offsets and counts are in elements."""
    start = address.buffer.start + address.offset
    starts = [start + offset * dtype.size for offset in offsets]
    return Side(address.buffer, starts, [count * dtype.size for count in counts])
