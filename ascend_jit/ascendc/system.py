"""What a core knows about itself: its index and its workspace."""

from typing import Any

from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.device.launch import current_core
from ascend_jit.device.memory import GmAddress
from ascend_jit.errors import KernelError, shorten

CHIP = find_chip(DEFAULT_SOC)  # a core is the same on every emulated chip


def GetBlockIdx() -> int:
    """This core's index: the block in CUBE_ONLY, and 2 * block + sub-block in MIX."""
    return current_core().index


def GetBlockNum() -> int:
    """The launch's blockDim, in MIX too."""
    return current_core().launch.block_dim


def GetSubBlockIdx() -> int:
    """Which of its block's vector cores this is; 0 in CUBE_ONLY."""
    core = current_core()
    return core.index % core.launch.cores_per_block


def GetTaskRatio() -> int:
    """Cores that run the kernel in each block: 1 in CUBE_ONLY, 2 in MIX."""
    return current_core().launch.cores_per_block


def SetSysWorkspace(workspace: GmAddress) -> None:
    """Name the system workspace, in a kernel whose launch does not."""
    current_core().sys_workspace = require_address(workspace, "SetSysWorkspace")


SetSysWorkSpace = SetSysWorkspace  # Ascend C has both spellings


def GetSysWorkSpacePtr() -> GmAddress | None:
    """The system workspace, or None if nothing has set it."""
    return current_core().sys_workspace


def GetUserWorkspace(workspace: GmAddress) -> GmAddress:
    """The part of `workspace` after the system's share."""
    return require_address(workspace, "GetUserWorkspace") + CHIP.sys_workspace_bytes


def require_address(value: Any, call: str) -> GmAddress:
    if not isinstance(value, GmAddress):
        raise KernelError(
            "bad-address",
            f"{call} needs a GM address, not {shorten(value)}. Pass an array to the launch, and "
            "use the kernel's parameter for it.",
        )
    return value


def require_sys_workspace(workspace: Any) -> None:
    needed = CHIP.sys_workspace_bytes
    if not isinstance(workspace, GmAddress):
        raise KernelError(
            "no-workspace",
            f"Matmul needs a system workspace of {needed} bytes, and got {shorten(workspace)}. "
            "Pass GetLibApiWorkSpaceSize() bytes in a kernel parameter named `workspace`, or call "
            "SetSysWorkspace; then register with GetSysWorkSpacePtr().",
        )
    buffer, offset = workspace._buffer, workspace._offset
    given = max(buffer.end - buffer.start - offset, 0) if offset >= 0 else 0
    if given < needed:
        raise KernelError(
            "short-workspace",
            f"The system workspace needs {needed} bytes, and `{buffer.name}` gives it {given}. "
            "Allocate GetLibApiWorkSpaceSize() bytes, plus whatever the kernel itself uses.",
        )
