"""What a core knows about itself: its index, its kind and its workspace."""

from typing import Any

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import GmAddress

CHIP = find_chip(DEFAULT_SOC)  # a core is the same on every emulated chip
_NEVER_REACHED = (
    "is for vector cores, and they never get here: in CUBE_ONLY they return inside "
    "REGIST_MATMUL_OBJ. Put the Matmul's code under `if ASCEND_IS_AIC`, or use MIX."
)


def GetBlockIdx() -> int:
    """This core's index: its block on a cube core, and 2 * block + sub-block on a vector core."""
    return current_core().index


def GetBlockNum() -> int:
    """The launch's blockDim, in MIX too."""
    return current_core().launch.block_dim


def GetSubBlockIdx() -> int:
    """Which of its block's vector cores this is; 0 on a cube core."""
    return current_core().index % GetTaskRatio()


def GetTaskRatio() -> int:
    """Cores of this one's kind in each block."""
    core = current_core()
    return 1 if core.is_cube else core.launch.mode.vectors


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


def runs_vector_call(call: str) -> bool:
    """Whether this core executes a vector call. A cube core skips it, as on a chip."""
    core = current_core()
    if core.is_cube:
        require_vector_cores(core, call)
    return not core.is_cube


def require_vector_cores(core: Core, call: str) -> None:
    """A cube core has reached a call that means nothing unless its vector cores get here too."""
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
    workspace.buffer.is_workspace = True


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
    buffer, offset = workspace.buffer, workspace.offset
    given = max(buffer.end - buffer.start - offset, 0) if offset >= 0 else 0
    if given < needed:
        raise KernelError(
            "short-workspace",
            f"The system workspace needs {needed} bytes, and `{buffer.name}` gives it {given}. "
            "Allocate GetLibApiWorkSpaceSize() bytes, plus whatever the kernel itself uses.",
        )
