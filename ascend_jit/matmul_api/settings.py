"""What a Matmul's setters record, and when that takes effect."""

from typing import Any

from ascend_jit.base.errors import KernelError
from ascend_jit.machine.cores import Core
from ascend_jit.machine.memory import Pointer
from ascend_jit.matmul_api.cursor import Cursor
from ascend_jit.matmul_api.spec import OrgShape, Shape

KEEP = -1  # in a tail, in place of an extent
Input = tuple[Pointer, bool]  # and whether it is transposed
Quant = tuple[Pointer, bool]  # and whether each column has its own


class Message:
    """The settings that a vector core sends to its cube core together."""

    a: Input | None = None
    b: Input | None = None
    bias: Pointer | None = None
    quant: Quant | None = None
    tail: Shape | None = None
    restarts = False  # the walk, on a cube core

    def __bool__(self) -> bool:
        return bool(self.a or self.b or self.bias or self.quant or self.tail)


class Settings(Message):
    """All those that the cube works with."""

    shape: Shape
    org: OrgShape
    sparse_index: Pointer | None = None
    workspace: Pointer | None = None
    batches: tuple[int, int] | None = None
    tiling_pointer: Any = 0  # this and the next are for the callbacks
    data_pointer: Any = 0


class Direct:
    """On a cube core, the setters act at once."""

    discarded_by = ""  # the latest call that threw a message away

    def __init__(self, core: Core, settings: Settings, cursor: Cursor) -> None:
        self._core, self._settings, self._cursor = core, settings, cursor
        self.pending: Message = settings  # what the setters write to

    def set_tail(self, tail: Shape, call: str) -> None:
        shape = self._settings.shape
        if KEEP in tail:
            m, n, k = tail
            tail = (
                shape[0] if m == KEEP else m,
                shape[1] if n == KEEP else n,
                shape[2] if k == KEEP else k,
            )
        if tail != shape:
            self._cursor.note_change(call)
            self._settings.shape = tail

    def set_data_pointer(self, value: Any) -> None:
        self._settings.data_pointer = value

    def discard(self, call: str) -> None:
        """For the calls that overwrite a message."""

    def send(self, call: str, sync: bool) -> None:
        """Let the settings take effect, for a call that uses the cube."""
        if self.pending.restarts:
            self.pending.restarts, self._cursor.walk = False, None


class NoCube(Direct):
    """A MatmulImpl on a vector core takes its settings, and has no cube to give them to."""

    def send(self, call: str, sync: bool) -> None:
        raise KernelError(
            "wrong-mode",
            f"{call} of a MatmulImpl runs on a vector core, which has no cube and no server to "
            "ask. Put it under `if ASCEND_IS_AIC`.",
        )


class Mailbox(Direct):
    """On a vector core, they fill a message, which goes to the cube with the next request."""

    _data_pointer: Any = 0  # unlike the rest, it stays in the message

    def __init__(self, core: Core, settings: Settings, cursor: Cursor) -> None:
        super().__init__(core, settings, cursor)
        self.pending = Message()

    def set_tail(self, tail: Shape, call: str) -> None:
        self.pending.tail = tail

    def set_data_pointer(self, value: Any) -> None:
        self._data_pointer = value
        if self._cursor.holder and not (self.pending.a or self.pending.b):
            self._core.launch.warn_once(
                "settings-lost",
                "In MIX, SetSelfDefineData reaches the cube only with a SetTensor, so this "
                "tile's callback gets the old value. Call it before SetTensorA and SetTensorB.",
            )

    def discard(self, call: str) -> None:
        if self.pending:
            self.pending, self.discarded_by = Message(), call
            self._core.launch.warn_once(
                "settings-lost",
                f"In MIX, {call} discards any SetTensor, SetBias, SetTail and SetQuant before it. "
                "Call it first.",
            )

    def send(self, call: str, sync: bool) -> None:
        core, settings = self._core, self._settings
        if sync and core.block.cube_client is not core:
            _wait_for_cube(core, call)
        message = self.pending
        if not (message.a or message.b or message.bias or message.quant or message.tail):
            return
        self.pending = Message()
        if message.a or message.b:
            self._cursor.walk = None
            settings.a, settings.b = message.a or settings.a, message.b or settings.b
            settings.bias, settings.quant = message.bias, message.quant or settings.quant
            settings.data_pointer = self._data_pointer
            if message.tail:
                super().set_tail(message.tail, call)
        else:
            core.launch.warn_once(
                "settings-lost",
                f"In MIX, {call} ignores SetBias, SetTail and SetQuant unless a SetTensor "
                "comes with them. Set a tensor again.",
            )


def _wait_for_cube(core: Core, call: str) -> None:
    """A synchronous Iterate loop keeps the block's cube to itself until End."""
    block = core.block
    if block.cube_client is not None:
        holder = block.cube_client.name.lower()
        core.launch.scheduler.wait(
            core.name,
            lambda: block.cube_client is None,
            lambda: f"{call} waits for the cube core, which {holder} holds. Call End there first.",
        )
    block.cube_client = core
