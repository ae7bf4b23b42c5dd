"""The life of an `Hccl` object: Init, its collectives' settings, and Finalize."""

import functools
from typing import Any, NamedTuple

from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.base.missing import missing_name, partly_emulated
from ascend_jit.base.source_lines import Line, current_line, placed
from ascend_jit.host import TilingData
from ascend_jit.host.tiling_data import size_of
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import GmAddress
from ascend_jit.mc2.cc_tiling import CC_MARK, INIT_MARK, Mc2CcTiling, Mc2InitTiling, encoded
from ascend_jit.mc2.enums import HCCL_SUCCESS, CoreType, HcclCMDType, HcclServerType
from ascend_jit.mc2.rank import bytes_at, operator_launch
from ascend_jit.mc2.server import Server

_FILL = "In the tiling function, pass it to Mc2CcTilingConfig.GetTiling, and check for 0."


class HcclServerConfig(NamedTuple):
    """The core that posts messages to the server. The others only keep count, and may Wait."""

    type: CoreType = CoreType.DEFAULT
    blockId: int = 0


_DEFAULT_CONFIG = HcclServerConfig()


class HcclSession:
    def __init__(
        self,
        serverType: HcclServerType = HcclServerType.HCCL_SERVER_TYPE_AICPU,
        config: HcclServerConfig | tuple[CoreType, int] = _DEFAULT_CONFIG,
    ) -> None:
        as_enum(HcclServerType, serverType, "serverType")
        if not isinstance(config, tuple | list) or len(config) != 2:
            raise InputError("bad-argument", f"config is {shorten(config)}; use HcclServerConfig.")
        self._core_type = as_enum(CoreType, config[0], "The config's type")
        self._block_id = as_int(config[1], "The config's blockId")
        self._core: Core | None = None
        self._init_call = ""
        self._skips_local_copy: dict[HcclCMDType, bool] = {}  # for the kinds that have a tiling
        self._repeats: list[int] = []  # by handle
        self._is_finalized = False

    @partly_emulated
    def InitV2(self, context: Any, initTiling: TilingData) -> None:
        """`initTiling` is the kernel's tiling struct, whose first member is an Mc2InitTiling."""
        if not isinstance(initTiling, TilingData):
            raise KernelError(
                "bad-cc-tiling",
                f"InitV2 got {shorten(initTiling)}, and needs the core's own copy of the tiling. "
                "Pass the struct that GET_TILING_DATA returns.",
            )
        self._start("InitV2", context)
        self._read_init_tiling(operator_launch("InitV2").tiled.data)

    @partly_emulated
    def SetCcTilingV2(self, offset: int) -> int:
        """Take the Mc2CcTiling at `offsetof(Struct, "member")`, for its kind of collective."""
        self._require_pair("SetCcTilingV2", "InitV2")
        start, data = as_int(offset, "offset"), operator_launch("SetCcTilingV2").tiled.data
        return self._read_cc_tiling(data[start:] if start >= 0 else b"", f"at byte {start}")

    @partly_emulated
    def Init(self, context: Any, initTiling: TilingData | GmAddress | None = None) -> None:
        """The deprecated form. Without `initTiling`, every collective has default settings."""
        if initTiling is None:
            self._start("Init without an initTiling", context)
            self._skips_local_copy = dict.fromkeys(HcclCMDType, False)
        else:
            self._start("Init", context)
            self._read_init_tiling(operator_launch("Init").tiled.data)
            self._read_init_tiling(bytes_at(initTiling))

    @partly_emulated
    def SetCcTiling(self, ccTiling: Mc2CcTiling | GmAddress) -> int:
        self._require_pair("SetCcTiling", "Init")
        return self._read_cc_tiling(bytes_at(ccTiling), "in its argument")

    def GetRankId(self) -> int:
        return self._ready("GetRankId", outlives_finalize=True).rank_id

    def GetRankDim(self) -> int:
        return len(self._ready("GetRankDim", outlives_finalize=True).communicator.servers)

    @partly_emulated
    def Finalize(self, sync: bool = True) -> None:
        """On the posting core, wait for every turn and stop the server. Others do not wait."""
        server, core = self._ready("Finalize"), current_core()
        if not as_flag(sync, "sync"):
            raise unsupported("Finalize(sync=False), which the A2 lacks,", "Drop the argument.")
        if core is server.poster:
            server.close()
            if self._repeats:
                self._await("Finalize", len(self._repeats) - 1, self._repeats[-1])
            server.finalized = core.time, current_line()
            for other, (time, line) in server.waits.items():
                if not core.follows(other, time):
                    self._report_finalize_race(other, line)
                    break
        self._is_finalized = True

    def __getattr__(self, name: str) -> Any:
        raise missing_name("Hccl", name)

    def _start(self, call: str, context: Any) -> None:
        core = current_core()
        if not isinstance(context, Server) or context.launch is not core.launch:
            raise KernelError(
                "unknown-group", f"{call} got {shorten(context)}; pass it GetHcclContext(0)."
            )
        if self._core is not None or core in context.clients:
            raise KernelError(
                "call-order",
                f"{call} is the second Init of this object or of this context. Make one Hccl for "
                "each context, inside the kernel, and initialise it once.",
            )
        launch, is_default = core.launch, self._core_type is CoreType.DEFAULT
        if self._core_type is CoreType.ON_AIV or not (launch.cube_only or core.objects):
            launch.run_both_kinds()
        is_of_kind = is_default or core.is_cube == (self._core_type is CoreType.ON_AIC)
        if is_of_kind and core.index == self._block_id:
            if context.poster is not None:
                raise KernelError(
                    "two-posters",
                    f"{call} makes this core post Hccl's messages, and so does "
                    f"{context.poster.name.lower()}. Call Hccl from one kind of core, as under `if "
                    "ASCEND_IS_AIC`, or give every core one config with ON_AIC or ON_AIV.",
                )
            context.poster = core
        context.clients.add(core)
        self._core, self._server, self._init_call = core, context, call

    def _ready(self, call: str, outlives_finalize: bool = False) -> Server:
        if self._core is not current_core():
            raise KernelError(
                "call-order",
                f"{call} uses an Hccl that this core has not initialised. Call "
                "InitV2(GetHcclContext(0), tiling) first.",
            )
        if self._is_finalized and not outlives_finalize:
            raise KernelError("call-order", f"{call} comes after Finalize, which must be last.")
        return self._server

    def _require_pair(self, call: str, init_call: str) -> None:
        self._ready(call)
        if self._init_call != init_call:
            raise KernelError(
                "call-order",
                f"{call} cannot follow {self._init_call}. Use InitV2 with SetCcTilingV2.",
            )

    def _read_init_tiling(self, data: bytes) -> None:
        tiling = _filled(Mc2InitTiling, INIT_MARK, data)
        if tiling is None:
            raise KernelError(
                "bad-cc-tiling",
                f"{self._init_call} finds no filled Mc2InitTiling at the start of the tiling data. "
                f"Make it the struct's first member. {_FILL}",
            )
        if tiling.debugMode:
            self._server.is_silent = True
            self._server.launch.warn_once(
                "communication-off", "SetDebugMode(1) is on, so no data moves between the ranks."
            )

    def _read_cc_tiling(self, data: bytes, place: str) -> int:
        tiling, name = _filled(Mc2CcTiling, CC_MARK, data), self._server.communicator.name
        if tiling is None:
            raise KernelError(
                "bad-cc-tiling",
                f"SetCcTiling finds no filled Mc2CcTiling {place}. Take its place from offsetof. "
                f"{_FILL} The Mc2InitTiling goes first.",
            )
        group = tiling.groupName.tobytes().rstrip(b"\0")
        if group != encoded(name, "group"):
            raise KernelError(
                "unknown-group",
                f"The Mc2CcTiling is for the group {group.decode(errors='replace')!r}, and this "
                f"context is {name!r}. Give Mc2CcTilingConfig the HcclGroup attribute's value.",
            )
        self._skips_local_copy[HcclCMDType(tiling.opType)] = bool(tiling.skipLocalRankCopy)
        return HCCL_SUCCESS

    def _await(self, call: str, handle: int, turns: int) -> None:
        server, core = self._server, current_core()
        core.launch.scheduler.wait(
            core.name,
            lambda: server.turns_done(handle) >= turns,
            lambda: self._holdup(f"{call} waits", handle, turns - 1),
        )
        self._observe(handle, turns)

    def _holdup(self, action: str, handle: int, turn: int) -> str:
        return f"{action} for turn {turn} of handle {handle}, {self._server.holdup(handle, turn)}"

    def _observe(self, handle: int, turns: int) -> None:
        """This core has read the server's count of finished turns, which Finalize zeroes."""
        server, core = self._server, current_core()
        core.learn(server.clock_after(handle, turns))
        if core is server.poster:
            return
        server.waits[core] = core.time, current_line()
        if server.finalized:
            self._report_finalize_race(core, current_line())

    def _follows_finalize(self) -> bool:
        poster, finalized = self._server.poster, self._server.finalized
        return bool(poster and finalized and current_core().follows(poster, finalized[0]))

    def _report_finalize_race(self, waiter: Core, line: Line) -> None:
        server = self._server
        assert server.poster and server.finalized
        server.launch.warn_once(  # no error, since the vendor's own sample must pass
            "finalize-race",
            f"Finalize ({placed(server.poster.name.lower(), server.finalized[1])}) zeroes the "
            f"count that a wait reads ({placed(waiter.name.lower(), line)}), and no barrier lies "
            "between them. A chip hangs if Finalize comes first. Put SyncAll or a cross-core flag "
            "before it, as the vendor's built-in kernels do. Its AllGather sample has none.",
        )


def _filled(struct: type[TilingData], mark: int, data: bytes) -> Any:
    """The struct at the start of `data`, or None if GetTiling has put none there."""
    head = data[: size_of(struct)]
    is_there = len(head) == size_of(struct) and int.from_bytes(head[:4], "little") == mark
    return _parsed(struct, head) if is_there else None


@functools.lru_cache(maxsize=64)
def _parsed(struct: type[TilingData], data: bytes) -> TilingData:
    return struct.from_bytes(data)
