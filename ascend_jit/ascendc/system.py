"""What a core knows about itself: its index, its kind and its workspace."""

from typing import Any

from ascend_jit.base.calls import Int64, UInt32
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import GmAddress

_NEVER_REACHED = (
    "is for vector cores, and they never get here: in CUBE_ONLY they return inside "
    "REGIST_MATMUL_OBJ. Put the Matmul's code under `if ASCEND_IS_AIC`, or use MIX."
)


def GetBlockIdx() -> Int64:
    """This core's index: its block on a cube core, and 2 * block + sub-block on a vector core."""
    return current_core().index


def GetBlockNum() -> Int64:
    """The launch's blockDim, in MIX too."""
    return current_core().launch.block_dim


def GetSubBlockIdx() -> Int64:
    """Which of its block's vector cores this is; 0 on a cube core."""
    return current_core().index % GetTaskRatio()


def GetTaskRatio() -> Int64:
    """Cores of this one's kind in each block."""
    core = current_core()
    return 1 if core.is_cube else core.launch.mode.vectors


def Ceil(value: UInt32, divisor: UInt32) -> UInt32:
    """`value / divisor`, rounded up."""
    return -(-value // divisor)


class _KindTest:
    """`ASCEND_IS_AIC` or `ASCEND_IS_AIV`. Test it as it is, or call it."""

    def __init__(self, is_cube: bool) -> None:
        self._is_cube = is_cube

    def __bool__(self) -> bool:
        core = current_core()
        core.launch.run_both_kinds()
        if core.is_cube and not self._is_cube and _vectors_left_early(core):
            core.launch.warn_once("vector-code-skipped", f"ASCEND_IS_AIV {_NEVER_REACHED}")
        return core.is_cube == self._is_cube

    def __call__(self) -> bool:
        return bool(self)


ASCEND_IS_AIC, ASCEND_IS_AIV = _KindTest(is_cube=True), _KindTest(is_cube=False)


def require_vector_cores(core: Core, call: str) -> None:
    """A cube core skips a vector call, which means nothing unless its vector cores get here too."""
    if not core.launch.mode.vectors:
        raise KernelError(
            "wrong-mode", f"{call} needs vector cores, and this kernel type has none."
        )
    core.launch.run_both_kinds()
    if _vectors_left_early(core):
        fail("vector-code-skipped", f"{call} {_NEVER_REACHED}")


def _vectors_left_early(core: Core) -> bool:
    if not (core.objects and core.launch.cube_only and core.launch.mode.vectors):
        return False
    if not core.block.vectors_have_started:
        core.launch.scheduler.pause()
    return core.block.vectors_left_early


def SetSysWorkspace(workspace: GmAddress) -> None:
    """Name the system workspace, in a kernel whose launch does not."""
    current_core().sys_workspace = require_address(workspace, "SetSysWorkspace")
    workspace.buffer.use_as_workspace()


SetSysWorkSpace = SetSysWorkspace  # Ascend C has both spellings


def GetSysWorkSpacePtr() -> GmAddress | None:
    """The system workspace, or None if nothing has set it."""
    return current_core().sys_workspace


def GetUserWorkspace(workspace: GmAddress) -> GmAddress:
    """The part of `workspace` after the system's share."""
    return require_address(workspace, "GetUserWorkspace") + DEFAULT_CHIP.sys_workspace_bytes


def require_address(value: Any, call: str) -> GmAddress:
    if not isinstance(value, GmAddress):
        raise KernelError(
            "bad-address",
            f"{call} needs a GM address, not {shorten(value)}. Pass an array to the launch, and "
            "use the kernel's parameter for it.",
        )
    return value


def require_sys_workspace(core: Core, workspace: Any) -> None:
    needed = core.launch.chip.sys_workspace_bytes
    if type(workspace) is not GmAddress:
        raise KernelError(
            "no-workspace",
            f"Matmul needs a system workspace of {needed} bytes, and got {shorten(workspace)}. "
            "Pass GetLibApiWorkSpaceSize() bytes in a kernel parameter named `workspace`, or call "
            "SetSysWorkspace; then register with GetSysWorkSpacePtr().",
        )
    buffer, offset = workspace.buffer, workspace.offset
    given = buffer.end - buffer.start - offset if offset >= 0 else 0
    if given < needed:
        raise KernelError(
            "short-workspace",
            f"The system workspace needs {needed} bytes, and `{buffer.name}` gives it "
            f"{max(given, 0)}. "
            "Allocate GetLibApiWorkSpaceSize() bytes, plus whatever the kernel itself uses.",
        )
