"""Accesses that leave their buffer, or that it does not allow."""

from collections.abc import Callable

from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.base.regions import Region
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Buffer, Pointer

_FIX = "Check the offset, the count and the size given to InitBuffer or to the array."


def check_bounds(
    core: Core,
    pointer: Pointer,
    region: Region,
    call: str,
    explain: Callable[[str], tuple[str, str]] | None = None,
) -> None:
    """Stop the launch unless `region` lies inside the buffer."""
    if pointer.buffer.start <= region.start and region.end <= pointer.limit:
        return
    access, fix = explain(call) if explain else (call, _FIX)
    require_memory(pointer.buffer, access)
    if not pointer.buffer.holds(region):
        raise KernelError("out-of-bounds", f"{access} {describe_overrun(pointer, region)}. {fix}")
    core.launch.warn_once(
        "past-declared-size",
        f"{access} reaches element {pointer.elements_in(region.end - pointer.origin) - 1} of a "
        f"tensor on `{pointer.buffer.name}` that was sized at {pointer.declared}. A chip does not "
        "enforce that size; check it and the offsets.",
    )


def require_memory(buffer: Buffer, access: str) -> None:
    if buffer.stray:
        raise KernelError(
            "bad-address",
            f"{access} uses {buffer.stray}. Pass the launch device memory for this tensor, or skip "
            "the call when there is none.",
        )


def describe_overrun(pointer: Pointer, region: Region) -> str:
    buffer, count = pointer.buffer, pointer.elements_in
    first, end = count(region.start - buffer.start), count(region.end - buffer.start)
    text = (
        f"reaches elements {first} to {end - 1} of `{buffer.name}`, which holds "
        f"{count(buffer.end - buffer.start)} {pointer.dtype} elements"
    )
    if buffer.is_workspace:
        text += f": it needs {region.end - buffer.start} bytes, and has {buffer.array.nbytes}"
        text += _total_for_all_cores(buffer, region)
        text += ". The kernel's `workspace` starts after the system's 16 MiB"
    return text


def _total_for_all_cores(workspace: Buffer, region: Region) -> str:
    """If each core takes an equal part of the workspace, say what they need together."""
    core = current_core()
    system = core.launch.chip.sys_workspace_bytes
    part, rest = divmod(region.start - workspace.start - system, max(core.index, 1))
    if not core.index or rest or part < region.end - region.start:
        return ""
    count = len(core.launch.numbers(core.is_cube))
    needed = system + count * part
    text = f"; at {part} each, {count} cores need {needed}"
    if (needed - workspace.array.nbytes) % 2**32 == 0:
        text += ", so the host's sum seems to have wrapped in 32 bits"
    return text


def report_freed(core: Core, buffer: Buffer, call: str) -> None:
    core.launch.forbid(
        "use-after-free",
        f"{call} uses a tensor of `{buffer.name}` after its FreeTensor, so the buffer's next user "
        "may overwrite it first. Free it after its last use.",
    )


def require_writable(buffer: Buffer, call: str) -> None:
    if not buffer.array.flags.writeable:
        raise KernelError(
            "read-only",
            f"{call} writes to `{buffer.name}`, a read-only array. Pass a writable copy.",
        )


def require_aligned(pointer: Pointer, call: str, unit: int = BLOCK_BYTES) -> None:
    buffer = pointer.buffer
    offset = pointer.address - buffer.start
    if not buffer.is_global and ((buffer.place + offset) % unit or pointer.nibble):
        fix = f"Offset it in steps of {pointer.elements_in(unit)} elements."
        if buffer.place % unit:
            fix = f"Its buffer starts at byte {buffer.place}: size those before it in such steps."
        raise KernelError(
            "bad-address",
            f"{call} uses `{buffer.name}` from byte {offset}, and this on-chip address must be a "
            f"multiple of {unit}. {fix}",
        )
