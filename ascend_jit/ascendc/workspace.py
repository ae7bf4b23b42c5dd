"""A launch's workspace: the system's 16 MiB, and then the user's part."""

from typing import Any

from ascend_jit.ascendc.system import as_address
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.machine.cores import Core, current_core, require_kernel
from ascend_jit.machine.memory import Buffer, GmAddress, Pointer

_SYSTEM_BYTES = DEFAULT_CHIP.sys_workspace_bytes  # the same on every chip


class SeparateWorkspace(GmAddress):
    """The CPU debugger's own system workspace, beside which a kernel's is all the user's."""

    __slots__ = ()


def SetSysWorkspace(workspace: GmAddress | None) -> None:
    """Name the system workspace, in a kernel whose launch does not."""
    core, address = current_core(), as_address(workspace, "SetSysWorkspace")
    known = core.sys_workspace
    if isinstance(known, SeparateWorkspace):
        return
    if workspace is not None and (known is None or known.buffer is not address.buffer):
        open_workspace(address)


SetSysWorkSpace = SetSysWorkspace  # Ascend C has both spellings


def GetSysWorkSpacePtr() -> GmAddress | None:
    """The system workspace, or None if nothing has set it."""
    return current_core().sys_workspace


def GetUserWorkspace(workspace: GmAddress | None) -> GmAddress:
    """The part after the system workspace. The argument counts only if nothing has set that."""
    system = current_core().sys_workspace
    if isinstance(system, SeparateWorkspace):
        return as_address(workspace, "GetUserWorkspace")
    return (system or as_address(workspace, "GetUserWorkspace")) + _SYSTEM_BYTES


def open_workspace(whole: GmAddress) -> GmAddress:
    """Make `whole` the running core's workspace, as a launch does, and return the user's part."""
    require_kernel()
    whole.buffer.use_as_workspace()
    current_core().sys_workspace = whole
    return whole + _SYSTEM_BYTES


def require_sys_workspace(core: Core, workspace: Any) -> None:
    """Room for the messages between vector and cube cores."""
    if not isinstance(workspace, GmAddress) or workspace.buffer.stray:
        given = workspace.buffer.stray if isinstance(workspace, GmAddress) else shorten(workspace)
        raise KernelError(
            "no-workspace",
            f"In MIX, Matmul needs a system workspace of {_SYSTEM_BYTES} bytes, and got {given}. "
            "Pass GetLibApiWorkSpaceSize() bytes in a kernel parameter named `workspace` (in C++, "
            "marked __kfc_workspace__, or with HAVE_WORKSPACE for an ascendc_library), or call "
            "SetSysWorkspace; then register with GetSysWorkSpacePtr().",
        )
    buffer, offset, system = workspace.buffer, workspace.offset, core.sys_workspace
    if system and system.buffer is buffer and offset == system.offset + _SYSTEM_BYTES:
        offset = system.offset  # the kernel's own `workspace` stands for the whole
    room = buffer.end - buffer.start - offset if offset >= 0 else 0
    if room < _SYSTEM_BYTES:
        raise KernelError(
            "short-workspace",
            f"The system workspace needs {_SYSTEM_BYTES} bytes, and `{buffer.name}` gives it "
            f"{max(room, 0)}. "
            "Allocate GetLibApiWorkSpaceSize() bytes, plus whatever the kernel itself uses.",
        )


# The first release gave a Python kernel the whole workspace. What follows keeps those running.


def workspace_argument(whole: GmAddress) -> GmAddress:
    """What a Python kernel's `workspace` gets: the user's part or, with none, the whole."""
    buffer = whole.buffer
    buffer.use_as_workspace()
    user_bytes = buffer.end - buffer.start - whole.offset - _SYSTEM_BYTES
    if user_bytes <= 0:
        buffer.lacks_user_part = True
        return whole
    if user_bytes > _SYSTEM_BYTES or whole.offset:  # a step of 16 MiB may then mean what it says
        return whole + _SYSTEM_BYTES
    return _UserAddress(buffer, _SYSTEM_BYTES)


class _UserAddress(GmAddress):
    __slots__ = ()

    def __add__(self, byte_count: int) -> GmAddress:
        buffer, offset = self.buffer, super().__add__(byte_count).offset
        if _skips_system_again(buffer, buffer.start + offset):
            return GmAddress(buffer, offset - _SYSTEM_BYTES)
        return _UserAddress(buffer, offset)

    __radd__ = __add__

    def pointer_for(self, dtype: DType, count: int | None) -> Pointer:
        pointer = self.pointers[dtype, count] = _UserPointer.of(super().pointer_for(dtype, count))
        return pointer


class _UserPointer(Pointer):
    __slots__ = ()

    @classmethod
    def of(cls, p: Pointer) -> Pointer:
        return cls(p.buffer, p.dtype, p.origin, p.declared, p.limit, p.address, p.nibble)

    def advanced(self, elements: int) -> Pointer:
        moved = super().advanced(elements)
        if _skips_system_again(self.buffer, moved.address):
            return moved.moved(-_SYSTEM_BYTES)
        return self.of(moved)

    def as_address(self) -> GmAddress:
        return _UserAddress(self.buffer, self.address - self.buffer.start)


def _skips_system_again(buffer: Buffer, address: int) -> bool:
    """Whether an offset from the user's part makes sense only as one over the system's."""
    step = address - buffer.start - _SYSTEM_BYTES
    if not _SYSTEM_BYTES <= step < buffer.end - buffer.start:
        return False
    current_core().launch.warn_once(
        "workspace-layout",
        f"An offset of {step} bytes leaves `{buffer.name}`, so it is counted from the start of the "
        f"system's {_SYSTEM_BYTES}. On a chip the kernel's argument is already past those; do not "
        "add them.",
    )
    return True
