"""An operator's launch on one chip, and what its kernel can ask about it."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ascend_jit.ascendc.kernel import direct_launch
from ascend_jit.base.calls import UInt32, UInt64
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.base.regions import Region
from ascend_jit.chips import Chip
from ascend_jit.host import TCubeTiling, TilingData
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.launch import Launch, Program
from ascend_jit.machine.memory import Buffer, GmAddress
from ascend_jit.mc2.server import Server


class Tiled(NamedTuple):
    """What a tiling function decided."""

    block_dim: int
    key: int
    data: bytes
    struct: TilingData | TCubeTiling | None  # if its type is known
    workspace_bytes: int
    fills_outputs: bool  # with their InitValue
    written_as: Any = None  # the struct that a C++ tiling function filled, if it is known


class OperatorLaunch(Launch):
    """`rank` names it in messages, and is "" for an ordinary operator."""

    def __init__(
        self, tiled: Tiled, program: Program, beside: Launch | None, chip: Chip, rank: str
    ) -> None:
        super().__init__(program, tiled.block_dim, chip, beside)
        self.tiled, self.rank = tiled, rank
        self.servers: list[Server] = []  # one for each communicator
        self.contexts: dict[tuple[int, int], Any] = {}  # from SetHcclContext, by core and index
        self.init_calls: set[str] = set()  # the forms of the deprecated Init that it has used
        self.results: list[Buffer] = []  # the outputs that are not inputs too
        self.inputs: list[Buffer] = []  # and the inputs that are not outputs too
        self.tiling_type: Any = None  # from REGISTER_TILING_DEFAULT

    def name_of(self, number: int) -> str:
        name = super().name_of(number)
        return f"{self.rank} {name.lower()}" if self.rank else name

    def check_at_end(self) -> None:
        for server in self.servers:
            server.check_at_end()
        super().check_at_end()
        for buffer in self.results if self.servers or not self.is_lenient else ():
            self._check_filled(buffer)
        for buffer in () if self.is_lenient else self.inputs:
            if buffer in self.log.written:
                self.warn_once(
                    "input-written",
                    f"{self.rank or 'The kernel'} writes to the input `{buffer.name}`, which its "
                    "caller may still need. Use the workspace, or declare an Output of that name.",
                    "At the end",
                )

    def release(self) -> None:
        for server in self.servers:
            server.release()
        del self.servers, self.results, self.inputs, self.contexts
        self.arguments = ()
        super().release()

    def _check_filled(self, buffer: Buffer) -> None:
        """The prototype says what is an output, so the whole array counts, even with no Matmul."""
        posted = [collective for server in self.servers for collective in server.posted]
        skips_a_block = any(c.skipped is not None and c.recv.buffer is buffer for c in posted)
        if skips_a_block or not buffer.array.size:
            return
        row = buffer.array.itemsize * (buffer.array.shape or (1,))[-1]
        if address := self.log.first_gap(Region(buffer.start, buffer.end, row, row)):
            index = (address - buffer.start) // buffer.array.itemsize
            place = [int(i) for i in np.unravel_index(index, buffer.array.shape)]
            who, whose = (self.rank, "rank's block") if self.rank else ("The kernel", "core's part")
            self.warn_once(
                "unwritten-output",
                f"{who} never wrote `{buffer.name}` at {place}, the first such place. Check "
                f"the tail tile, the strides, and that every {whose} is computed.",
                "At the end",
            )


def GetHcclContext(index: UInt32 = 0) -> Any:
    """`GetHcclContext<index>()`: the communicator that HcclGroup names first (0) or second (1)."""
    launch, index = _mc2_launch("GetHcclContext"), as_int(index, "GetHcclContext's index")
    if (key := (current_core().number, index)) in launch.contexts:
        return launch.contexts[key]
    if not 0 <= index < len(launch.servers):
        raise KernelError(
            "unknown-group",
            f"GetHcclContext got {shorten(index)}, and the operator has {len(launch.servers)} "
            "communicators, counted from 0. Name each one's attribute in HcclGroup.",
        )
    return launch.servers[index]


def SetHcclContext(context: Annotated[Any, "GM_ADDR"], index: UInt32 = 0) -> None:
    """`SetHcclContext<index>(context)`: what this core's GetHcclContext gives for 0 or for 1."""
    launch, index = _mc2_launch("SetHcclContext"), as_int(index, "SetHcclContext's index")
    if index not in (0, 1):
        raise KernelError(
            "unknown-group",
            f"SetHcclContext got the index {index}, and a kernel has 2 contexts. Use 0 or 1.",
        )
    launch.contexts[current_core().number, index] = context


def _mc2_launch(call: str) -> OperatorLaunch:
    launch = current_core().launch
    if not (isinstance(launch, OperatorLaunch) and launch.servers):
        raise direct_launch(
            f"{call} belongs in an MC2 operator, whose prototype calls MC2().HcclGroup"
        )
    return launch


def operator_launch(call: str) -> OperatorLaunch:
    launch = current_core().launch
    if not isinstance(launch, OperatorLaunch):
        raise KernelError(
            "direct-launch",
            f"{call} needs a tiling function's results. Call the operator that OP_ADD returns.",
        )
    return launch


def TILING_KEY_IS(key: UInt64) -> bool:
    """Whether the tiling function chose this key with `SetTilingKey`."""
    return operator_launch("TILING_KEY_IS").tiled.key == as_int(key, "key")


def REGISTER_TILING_DEFAULT(struct: type[TilingData] | type[TCubeTiling]) -> None:
    """Name the struct that GET_TILING_DATA reads."""
    operator_launch("REGISTER_TILING_DEFAULT").tiling_type = struct


def GET_TILING_DATA(tiling: Any) -> Any:
    """The kernel's last argument as a struct, which it may be already."""
    if isinstance(tiling, TilingData | TCubeTiling):
        return tiling
    return GET_TILING_DATA_WITH_STRUCT(operator_launch("GET_TILING_DATA").tiling_type, tiling)


def GET_TILING_DATA_WITH_STRUCT(struct: Any, tiling: Any) -> Any:
    """The same as another `struct`, a subclass of TilingData, which reads the same bytes."""
    if not (isinstance(struct, type) and issubclass(struct, TilingData | TCubeTiling)):
        raise InputError(
            "bad-argument",
            f"The tiling's struct is {shorten(struct)}. Name a subclass of TilingData, with "
            "REGISTER_TILING_DEFAULT or as the annotation of the kernel's last parameter.",
        )
    return tiling if type(tiling) is struct else struct.from_bytes(bytes_at(tiling))


def bytes_at(tiling: Any) -> bytes:
    """A struct's bytes, or those from a GM address to the end of its buffer."""
    if isinstance(tiling, TilingData | TCubeTiling):
        return bytes(tiling)
    if not isinstance(tiling, GmAddress):
        raise KernelError("bad-address", f"{shorten(tiling)} is no tiling data. Pass the kernel's.")
    return tiling.buffer.array.reshape(-1).view(np.uint8)[tiling.offset :].tobytes()
