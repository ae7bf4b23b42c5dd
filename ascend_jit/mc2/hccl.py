"""`Hccl`: the calls with which a kernel uses the communication server."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from ascend_jit.base.calls import Int32, UInt8, UInt16, UInt32, UInt64, with_declared_calls
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.host import TilingData
from ascend_jit.machine.cores import current_core, require_kernel
from ascend_jit.machine.memory import GmAddress
from ascend_jit.mc2.cc_tiling import Mc2CcTiling
from ascend_jit.mc2.client import Client
from ascend_jit.mc2.collectives import ALL_GATHER, ALL_REDUCE, ALL_TO_ALL, REDUCE_SCATTER
from ascend_jit.mc2.enums import CoreType, HcclReduceOp, HcclServerType
from ascend_jit.mc2.old_tilings import shortcuts_in
from ascend_jit.mc2.preparing import prepare, prepare_for_each_peer
from ascend_jit.mc2.rank import bytes_at, operator_launch
from ascend_jit.mc2.server import Server

HcclHandle = Annotated[int, "HcclHandle"]
ElementType = Annotated[Any, "HcclDataType"]  # in Python, any spelling of a type
Context = Annotated[Any, "GM_ADDR"]  # what GetHcclContext returns


class HcclServerConfig(NamedTuple):
    """The core that posts messages to the server. The others only keep count, and may Wait."""

    type: CoreType = CoreType.DEFAULT
    blockId: int = 0


_DEFAULT_CONFIG = HcclServerConfig()


@with_declared_calls
class Hccl(NamesWhatIsMissing):
    """`Hccl<serverType, config>`. Counts and strides are in elements.

    Each collective prepares `repeat` turns and returns their handle. Turn t is `count` * t elements
    further on in both buffers, and the ranks' blocks are `strideCount` apart, or `count` if that
    is 0. With `commit=True` all the turns are released at once.
    """

    def __init__(
        self,
        serverType: HcclServerType = HcclServerType.HCCL_SERVER_TYPE_AICPU,
        config: HcclServerConfig | tuple[CoreType, int] = _DEFAULT_CONFIG,
    ) -> None:
        """`config` names the core that posts. The A2 has only one type of server."""
        as_enum(HcclServerType, serverType, "serverType")
        if not isinstance(config, tuple | list) or len(config) != 2:
            raise InputError("bad-argument", f"config is {shorten(config)}; use HcclServerConfig.")
        self._core_type = as_enum(CoreType, config[0], "The config's type")
        self._block_id = as_int(config[1], "The config's blockId")
        self._client: Client | None = None

    def InitV2(self, context: Context, initTiling: TilingData) -> None:
        """`initTiling` is the kernel's tiling struct, whose first member is an Mc2InitTiling."""
        if not isinstance(initTiling, TilingData):
            raise KernelError(
                "bad-cc-tiling",
                f"InitV2 got {shorten(initTiling)}, and needs the core's own copy of the tiling. "
                "Pass the struct that GET_TILING_DATA returns.",
            )
        self._start("InitV2", context).read_init_tiling(operator_launch("InitV2").tiled.data)

    def SetCcTilingV2(self, offset: UInt64) -> Int32:
        """Take the Mc2CcTiling at `offsetof(Struct, "member")`, for its kind of collective."""
        client = self._after("InitV2", "SetCcTilingV2")
        start, data = as_int(offset, "offset"), operator_launch("SetCcTilingV2").tiled.data
        return client.read_cc_tiling(data[start:] if start >= 0 else b"", f"at byte {start}")

    def Init(self, context: Context, initTiling: TilingData | GmAddress | None = None) -> None:
        """The deprecated form. Without `initTiling`, the server reads the deprecated tilings."""
        if initTiling is None:
            client = self._start("Init without an initTiling", context)
            client.shortcuts = shortcuts_in(operator_launch("Init"))
        else:
            client = self._start("Init", context)
            client.read_init_tiling(operator_launch("Init").tiled.data)
            client.read_init_tiling(bytes_at(initTiling))
        launch = operator_launch("Init")
        launch.init_calls.add(client.init_call)
        if len(launch.init_calls) > 1:
            launch.forbid(
                "not-on-a2",
                "This kernel calls Init both with and without an initTiling, which the vendor "
                "forbids. Give it to every Init, or use InitV2.",
            )

    def SetCcTiling(self, ccTiling: Mc2CcTiling | GmAddress) -> Int32:
        """The deprecated form of SetCcTilingV2, which goes with Init."""
        client = self._after("Init", "SetCcTiling")
        return client.read_cc_tiling(bytes_at(ccTiling), "in its argument")

    def GetRankId(self) -> UInt32:
        """This rank's index in the communicator."""
        return self._ready("GetRankId", outlives_finalize=True).server.rank_id

    def GetRankDim(self) -> UInt32:
        """The number of ranks in the communicator."""
        return len(self._ready("GetRankDim", outlives_finalize=True).server.communicator.servers)

    def GetWindowsInAddr(self, rankId: UInt32) -> GmAddress | None:
        """A rank's first window: 200 MiB that every rank can reach. None if there is no such rank.

        It starts as junk. What a rank does before a `Commit` comes before what the others do after
        that turn's `Wait`; any other pair of accesses may race.
        """
        return self._window("GetWindowsInAddr", rankId, "windowsIn")

    def GetWindowsOutAddr(self, rankId: UInt32) -> GmAddress | None:
        """Its second window, likewise."""
        return self._window("GetWindowsOutAddr", rankId, "windowsOut")

    def InterHcclGroupSync(self, srcGroupID: Int32, srcHandleID: HcclHandle) -> None:
        """Refused: only an A3 has it, and it is not emulated."""
        raise unsupported(
            "InterHcclGroupSync, which only an A3 has,",
            "Wait for the other communicator's handle, and then Commit.",
        )

    def BatchWrite(
        self,
        batchWriteInfo: GmAddress,
        itemNum: UInt32,
        queueID: UInt16 = 0,
        *,
        commit: bool = False,
    ) -> HcclHandle:
        """Refused: on an A2 it works only between servers, and it is not emulated."""
        raise unsupported("BatchWrite", "Use AlltoAll, or the windows.")

    def QueueBarrier(self, queueID: UInt16) -> None:
        """Refused: it belongs to an A3's BatchWrite."""
        raise unsupported("QueueBarrier, which is for an A3's BatchWrite,", "Use Wait.")

    def GetQueueNum(self) -> UInt16:
        """Refused: it belongs to an A3's BatchWrite."""
        raise unsupported("GetQueueNum, which is for an A3's BatchWrite,", "Drop the call.")

    def Iterate(
        self,
        handleId: HcclHandle,
        seqSlices: Annotated[Any, "uint16_t*"],
        seqSliceLen: UInt16,
        *,
        sync: bool = True,
    ) -> Int32:
        """Refused: only an A3 has it, and it is not emulated."""
        raise unsupported("Hccl's Iterate, which only an A3 has,", "Wait for whole turns.")

    def AllGather(
        self,
        send: GmAddress,
        recv: GmAddress,
        sendCount: UInt64,
        dtype: ElementType,
        strideCount: UInt64 = 0,
        repeat: UInt8 = 1,
        *,
        commit: bool = False,
    ) -> HcclHandle:
        """Block j of every rank's `recv` gets rank j's `send`."""
        blocks = send, recv, sendCount, dtype, None, strideCount
        return prepare(self._ready("AllGather"), ALL_GATHER, blocks, repeat, commit)

    def ReduceScatter(
        self,
        send: GmAddress,
        recv: GmAddress,
        recvCount: UInt64,
        dtype: ElementType,
        op: HcclReduceOp,
        strideCount: UInt64 = 0,
        repeat: UInt8 = 1,
        *,
        commit: bool = False,
    ) -> HcclHandle:
        """Rank r's `recv` gets the reduction of block r of every rank's `send`."""
        blocks = send, recv, recvCount, dtype, op, strideCount
        return prepare(self._ready("ReduceScatter"), REDUCE_SCATTER, blocks, repeat, commit)

    def AllReduce(
        self,
        send: GmAddress,
        recv: GmAddress,
        count: UInt64,
        dtype: ElementType,
        op: HcclReduceOp,
        repeat: UInt8 = 1,
        *,
        commit: bool = False,
    ) -> HcclHandle:
        """Every rank's `recv`, which may be its `send`, gets the reduction of all the `send`s."""
        blocks = send, recv, count, dtype, op, 0
        return prepare(self._ready("AllReduce"), ALL_REDUCE, blocks, repeat, commit)

    def AlltoAll(
        self,
        send: GmAddress,
        recv: GmAddress,
        dataCount: UInt64,
        dtype: ElementType,
        strideCount: UInt64 = 0,
        repeat: UInt8 = 1,
        *,
        commit: bool = False,
    ) -> HcclHandle:
        """Block j of rank r's `recv` gets block r of rank j's `send`."""
        blocks = send, recv, dataCount, dtype, None, strideCount
        return prepare(self._ready("AlltoAll"), ALL_TO_ALL, blocks, repeat, commit)

    def AlltoAllV(
        self,
        send: GmAddress,
        sendCounts: Sequence[UInt64],
        sdispls: Sequence[UInt64],
        sendType: ElementType,
        recv: GmAddress,
        recvCounts: Sequence[UInt64],
        rdispls: Sequence[UInt64],
        recvType: ElementType,
        repeat: UInt8 = 1,
        *,
        commit: bool = False,
    ) -> HcclHandle:
        """AlltoAll with a count and a place for each peer. Only an A3 has it."""
        sent = send, sendCounts, sdispls, sendType
        received = recv, recvCounts, rdispls, recvType
        return prepare_for_each_peer(self._ready("AlltoAllV"), sent, received, repeat, commit)

    def Commit(self, handleId: HcclHandle) -> None:
        """Release the handle's next turn. It is no barrier: every core's writes must be done."""
        self._ready("Commit").commit(handleId)

    def Wait(self, handleId: HcclHandle) -> Int32:
        """This core's i-th call blocks until i of the handle's turns are done."""
        return self._ready("Wait").wait(handleId)

    def Query(self, handleId: HcclHandle) -> Int32:
        """How many of the handle's turns are done. This core may then use their buffers."""
        return self._ready("Query").query(handleId)

    def Finalize(self, sync: bool = True) -> None:
        """On the posting core, wait for every turn and stop the server. Others do not wait."""
        client = self._ready("Finalize")
        if not as_flag(sync, "sync"):
            raise unsupported("Finalize(sync=False), which the A2 lacks,", "Drop the argument.")
        client.finalize()

    def _window(self, call: str, rank_id: int, name: str) -> GmAddress | None:
        servers = self._ready(call, outlives_finalize=True).server.communicator.servers
        rank = as_int(rank_id, "rankId")
        return GmAddress(servers[rank].window(name)) if 0 <= rank < len(servers) else None

    def _start(self, call: str, context: Any) -> Client:
        require_kernel()
        core = current_core()
        if not isinstance(context, Server) or context.launch is not core.launch:
            raise KernelError(
                "unknown-group", f"{call} got {shorten(context)}; pass it GetHcclContext(0)."
            )
        if self._client is not None or core in context.clients:
            raise KernelError(
                "call-order",
                f"{call} is the second Init of this object or of this context. Make one Hccl for "
                "each context, inside the kernel, and initialise it once.",
            )
        self._client = Client(core, context, call, self._core_type, self._block_id)
        return self._client

    def _ready(self, call: str, outlives_finalize: bool = False) -> Client:
        if self._client is None or self._client.core is not current_core():
            require_kernel()
            raise KernelError(
                "call-order",
                f"{call} uses an Hccl that this core has not initialised. Call "
                "InitV2(GetHcclContext(0), tiling) first.",
            )
        if self._client.is_finalized and not outlives_finalize:
            raise KernelError("call-order", f"{call} comes after Finalize, which must be last.")
        return self._client

    def _after(self, init_call: str, call: str) -> Client:
        client = self._ready(call)
        if client.init_call != init_call:
            raise KernelError(
                "call-order",
                f"{call} cannot follow {client.init_call}. Use InitV2 with SetCcTilingV2.",
            )
        return client
