"""One launch of a kernel: its cores take turns in index order and share one queue of cube work."""

import traceback
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from ascend_jit.device.memory import GmAddress, Region
from ascend_jit.device.queue import CubeQueue
from ascend_jit.engine.job import CAST_OVERFLOWED, SUM_SATURATED
from ascend_jit.engine.threads import thread_count
from ascend_jit.errors import AscendError, KernelError, is_own_file, warn

VECTOR_CORES_PER_BLOCK = 2


class Launch:
    def __init__(self, block_dim: int, cube_only: bool) -> None:
        self.block_dim = block_dim
        self.cube_only = cube_only
        self.cores_per_block = 1 if cube_only else VECTOR_CORES_PER_BLOCK
        self.core_count = block_dim * self.cores_per_block
        self.queue = CubeQueue(thread_count())
        self._warned: set[str] = set()

    def run(self, body: Callable[["Core"], None]) -> None:
        for index in range(self.core_count):
            core = Core(self, index)
            token = _current.set(core)
            try:
                body(core)
            except AscendError as error:
                error.locate(f"Core {index}{_kernel_line(error)}")
                raise
            except Exception as error:
                error.add_note(f"Raised on simulated core {index} of {self.core_count}.")
                raise
            finally:
                _current.reset(token)
        self.queue.drain()
        self._report_ranges()

    def warn_once(self, code: str, message: str) -> None:
        """Warn for the first core that meets a condition; the others would only repeat it."""
        if code not in self._warned:
            self._warned.add(code)
            warn(code, f"Core {current_core().index}: {message}")

    def _report_ranges(self) -> None:
        if self.queue.noticed & CAST_OVERFLOWED:
            warn(
                "cast-overflow",
                "Some results are too large for C's 16-bit type and became infinite; a chip may "
                "store the largest finite value instead. Use a float32 C, or scale the inputs.",
            )
        if self.queue.noticed & SUM_SATURATED:
            warn(
                "int32-saturated",
                "Some sums left their integer type's range and were clamped; a chip may clamp at "
                "another point of the sum. Reduce K, the bias or what is added to C.",
            )


class Core:
    """The core that a kernel's body runs on: a cube core in CUBE_ONLY, a vector core in MIX."""

    __slots__ = (
        "cube_user",
        "has_registered",
        "hf32_mode",
        "index",
        "launch",
        "sys_workspace",
        "tile_inputs",
    )

    def __init__(self, launch: Launch, index: int) -> None:
        self.launch = launch
        self.index = index
        self.sys_workspace: GmAddress | None = None
        self.has_registered = False
        self.hf32_mode: int | None = None  # SetHF32's transMode, while it is on
        self.cube_user: Any = None  # the Matmul object whose data is in L1 and L0
        self.tile_inputs: list[Region] = []  # of a tile that Iterate made and nothing has taken


_current: ContextVar[Core] = ContextVar("core")


def current_core() -> Core:
    try:
        return _current.get()
    except LookupError:
        raise KernelError(
            "outside-kernel",
            "This call belongs inside a running kernel. Decorate the function with @kernel and "
            "launch it as name[blockDim](...).",
        ) from None


def _kernel_line(error: BaseException) -> str:
    """The innermost line of the user's own code that led to `error`."""
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not is_own_file(frame.f_code.co_filename):
            where = f", {frame.f_code.co_filename}:{line}"
    return where
