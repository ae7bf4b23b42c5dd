"""`TilingContext`: what a tiling function may ask about a call, and what it decides."""

from typing import Any, TypeVar

from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_bounded, as_flag
from ascend_jit.chips import DEFAULT_CHIP, KIB, Chip
from ascend_jit.host import TCubeTiling, TilingData
from ascend_jit.mc2.arguments import Arguments
from ascend_jit.mc2.call_context import CallContext
from ascend_jit.mc2.enums import GRAPH_SUCCESS

_Struct = TypeVar("_Struct", bound=TilingData | TCubeTiling)
_CAPACITY = 32 * KIB
_MAX_BLOCKS, _MAX_WORKSPACES = 65535, 16


class RawTilingData:
    """The buffer of 32 KiB that carries the tiling data to the kernel."""

    def __init__(self) -> None:
        self._data, self._size = bytearray(_CAPACITY), 0

    def GetData(self) -> bytearray:
        """The buffer itself, for a struct's `SaveToBuffer`."""
        return self._data

    def GetCapacity(self) -> int:
        """The buffer's bytes."""
        return _CAPACITY

    def GetDataSize(self) -> int:
        """The bytes that the kernel will get."""
        return self._size

    def SetDataSize(self, size: int) -> None:
        """Send the first `size` bytes to the kernel, at most `GetCapacity()`."""
        self._size = as_bounded(size, "The tiling data's size", 0, _CAPACITY)


class TilingContext(CallContext):
    """What a tiling function may ask about one rank's call, and what it decides.

    The operator makes it. Getters return None where C++ returns a null pointer.
    """

    def __init__(self, name: str, chip: Chip, arguments: Arguments, sizes: dict[str, int]) -> None:
        super().__init__(name, arguments)
        self._chip, self._group_sizes = chip, sizes
        self.written_as: Any = None  # what a C++ tiling function's struct is, if it is known
        self._block_dim = self._key = 0
        self._needs_atomic = False
        self._workspace_sizes: list[int] = []
        self._raw = RawTilingData()
        self._struct: TilingData | TCubeTiling | None = None

    def GetPlatformInfo(self) -> str:
        """What `host.PlatformAscendC` takes."""
        return self._chip.name

    def GetGroupRankSize(self, group: str) -> int:
        """The number of ranks in one of this call's communicators."""
        if not isinstance(group, str) or group not in self._group_sizes:
            raise KernelError(
                "unknown-group",
                f"GetGroupRankSize got {shorten(group)}, and this rank's communicators are "
                f"{list(self._group_sizes)}. Pass the value of the HcclGroup attribute.",
            )
        return self._group_sizes[group]

    def SetBlockDim(self, blockDim: int) -> int:
        """Launch `blockDim` blocks, from 1 to 65535. Every tiling function must call this."""
        self._block_dim = as_bounded(blockDim, "blockDim", 1, _MAX_BLOCKS)
        return GRAPH_SUCCESS

    def GetBlockDim(self) -> int:
        """What `SetBlockDim` was given, or 0."""
        return self._block_dim

    def SetTilingKey(self, key: int) -> int:
        """Set the number that `TILING_KEY_IS` tests in the kernel, from 0 to 2^64 - 2."""
        self._key = as_bounded(key, "The tiling key", 0, 2**64 - 2)
        return GRAPH_SUCCESS

    def GetTilingKey(self) -> int:
        """What `SetTilingKey` was given, or 0."""
        return self._key

    def SetNeedAtomic(self, atomic: bool) -> int:
        """Have the outputs filled with their `InitValue` before the launch."""
        self._needs_atomic = as_flag(atomic, "atomic")
        return GRAPH_SUCCESS

    def SetAicpuBlockDim(self, blockDim: int) -> int:
        """How many AI CPU cores may serve the collectives. It changes only their speed."""
        as_bounded(blockDim, "blockDim", 1, _MAX_BLOCKS)
        return GRAPH_SUCCESS

    def SetScheduleMode(self, mode: int) -> int:
        """With 1, no block starts until all can. Without effect, as launches here never overlap."""
        as_bounded(mode, "The schedule mode", 0, 1)
        return GRAPH_SUCCESS

    def GetWorkspaceSizes(self, count: int) -> list[int]:
        """A list of `count` sizes to fill, at most 16.

        Entry 0 is the bytes of the system's and the user's workspace together.
        """
        sizes, count = self._workspace_sizes, as_bounded(count, "count", 0, _MAX_WORKSPACES)
        sizes[:] = [*sizes, *[0] * count][:count]
        return sizes

    def GetRawTilingData(self) -> RawTilingData:
        """The buffer for the tiling data. `GetTilingData` gives it as a struct."""
        return self._raw

    def GetTilingData(self, T: type[_Struct]) -> _Struct | None:
        """The tiling data as a struct to fill, or None if that is larger than the buffer."""
        if not (isinstance(T, type) and issubclass(T, TilingData | TCubeTiling)):
            raise InputError(
                "bad-argument", f"GetTilingData takes a subclass of TilingData, not {shorten(T)}."
            )
        struct: Any = self._struct if type(self._struct) is T else T()
        if struct.GetDataSize() > _CAPACITY:
            return None
        self._struct = struct
        self._raw.SetDataSize(struct.GetDataSize())
        return struct  # type: ignore[no-any-return]


def results_of(context: TilingContext) -> tuple[bytes, TilingData | TCubeTiling | None, int, bool]:
    """The data, their struct if known, the workspace's bytes, and `SetNeedAtomic`'s value."""
    raw, struct = context._raw, context._struct
    if struct is None and not raw._size and any(raw._data):
        raise KernelError(
            "bad-tiling-size",
            "The tiling function saved data and left its size at 0, so no core "
            "would get it. Call GetRawTilingData().SetDataSize(tiling.GetDataSize()).",
        )
    workspace = as_bounded((context._workspace_sizes or [0])[0], "The workspace's size", 0, 2**64)
    if workspace > (context._chip.memory_bytes or DEFAULT_CHIP.memory_bytes or 0):
        raise KernelError(
            "bad-launch",
            f"The tiling function asks for a workspace of {workspace} bytes, more than "
            f"{context._chip.name} has. Look for a negative or overflowed size.",
        )
    data = bytes(raw._data[: raw._size] if struct is None else struct)
    return data, struct, workspace, context._needs_atomic
