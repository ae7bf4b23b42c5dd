"""A launch's cores, the blocks that group them, and which one is running."""

from collections import Counter
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import KernelError
from ascend_jit.machine.memory import GmAddress
from ascend_jit.machine.ordering import Actor
from ascend_jit.machine.regions import Region

if TYPE_CHECKING:
    from ascend_jit.machine.launch import Launch


class CoreReturned(BaseException):
    """Ends a core's body early, as the `return` inside REGIST_MATMUL_OBJ does."""


class Block:
    """A cube core and the vector cores beside it."""

    __slots__ = (
        "cube_client",
        "index",
        "shared_inputs",
        "vectors_have_started",
        "vectors_left_early",
    )

    def __init__(self, index: int) -> None:
        self.index = index
        self.cube_client: Core | None = None  # the vector core whose Iterate loop holds the cube
        self.vectors_have_started = False
        self.vectors_left_early = False  # inside REGIST_MATMUL_OBJ
        self.shared_inputs: dict[int, Any] = {}  # IBShare's requests, by registered object


class Core(Actor):
    """One run of the kernel's body, on a cube core or a vector core."""

    __slots__ = (
        "atomic",
        "atomic_dtype",
        "background",
        "block",
        "cube_user",
        "events",
        "hf32_mode",
        "hint",
        "index",
        "is_cube",
        "launch",
        "number",
        "objects",
        "on_chip_used",
        "sys_workspace",
        "tile_inputs",
    )

    def __init__(self, launch: "Launch", number: int, is_cube: bool, index: int, block: Block):
        super().__init__(launch.name_of(number))
        self.launch = launch
        self.number = number  # among the cores of both kinds
        self.is_cube = is_cube
        self.index = index  # among its own kind, as GetBlockIdx counts
        self.block = block
        self.sys_workspace: GmAddress | None = None
        self.objects: tuple[Any, ...] = ()  # the registered Matmul objects
        self.hf32_mode: int | None = None  # SetHF32's transMode, while it is on
        self.atomic = 0  # what copies to global memory do with the old value
        self.atomic_dtype: DType | None = None
        self.cube_user: Any = None  # the Matmul object whose data is in L1 and L0
        self.tile_inputs: list[Region] = []  # of a tile that Iterate made and nothing has taken
        self.on_chip_used: dict[str, int] = {}  # bytes that InitBuffer has taken of each memory
        self.events: Counter[Any] | None = None  # SetFlag calls that no WaitFlag has matched
        self.hint = ""  # for errors, if the tiling leaves this core no work
        self.background: Actor | None = None

    def release(self) -> None:
        """After the body, drop the cycles that would keep memory alive. Only End frees the cube."""
        self.objects, self.cube_user, self.sys_workspace = (), None, None

    def start_background(self) -> Actor:
        """The actor for an asynchronous call, which comes after all that this core has done."""
        if self.background is None:
            self.background = Actor(self.name, starter=self)
        self.background.learn(self.publish())
        return self.background


running: ContextVar[Core] = ContextVar("core")


def current_core() -> Core:
    try:
        return running.get()
    except LookupError:
        raise KernelError(
            "outside-kernel",
            "This call belongs inside a running kernel. Decorate the function with @kernel and "
            "launch it as name[blockDim](...).",
        ) from None
