"""`kernel<<<blocks, ub, stream>>>(arguments)` in a host program: a call, and then its launch."""

import functools
import threading
from array import array
from typing import NamedTuple

from ascend_jit.base.errors import AscendError, KernelError, unsupported
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.running import kernels, sites
from ascend_jit.cxx.running.device import device
from ascend_jit.cxx.running.kernels import CxxKernel
from ascend_jit.cxx.running.memory import SPACE, LaunchMemory
from ascend_jit.cxx.running.shared_memory import hidden_from_host
from ascend_jit.cxx.running.streams import Work, streams
from ascend_jit.cxx.running.values import is_in_kernel, text
from ascend_jit.machine.jitted.records import READS, WRITES
from ascend_jit.machine.launch import Launch, Program, run_together
from ascend_jit.machine.ledger import Ledger, region_of
from ascend_jit.machine.memory import GmAddress


class Call(NamedTuple):
    kernel: CxxKernel
    arguments: list[bytes]
    trace: bytes


_calls: dict[int, Call] = {}  # each thread's, until its launch
instances: dict[str, CxxKernel] = {}  # of templates, by the names that `cxx.load` asked for


def record_call(body: int, *arguments: bytes) -> None:
    kernel = kernels.by_body[body]
    if is_in_kernel():
        raise KernelError(
            "bad-launch",
            f"{kernel.name} is __global__, so only the host can call it. Move what the two share "
            "into an __aicore__ function.",
        )
    require_no_call()
    _calls[threading.get_ident()] = Call(kernel, [*arguments], sites.trace.get())


def require_no_call() -> None:
    if call := _calls.pop(threading.get_ident(), None):
        sites.trace.set(call.trace)
        name = call.kernel.name
        raise KernelError(
            "bad-launch", f"{name} is called, and not launched. Write {name}<<<blocks>>>(...)."
        )


def name_instance(name: bytes) -> None:
    instances[text(name)] = _calls.pop(threading.get_ident()).kernel


def launch_call(blocks: int, dynamic_ub: int, stream: int) -> None:
    call, memory = take_call(blocks), LaunchMemory()
    if dynamic_ub:
        raise unsupported(f"A launch with {dynamic_ub} bytes of dynamic UB", "Pass 0 or nullptr.")
    streams.require(stream)
    if call.kernel.facts.have_workspace:
        _require_workspace(call)
    program = call.kernel.program_on(memory, call.arguments, call.kernel.facts.workspace)
    run(call, program, memory, blocks, stream)


def take_call(blocks: int) -> Call:
    """The one that this thread is about to launch."""
    if (call := _calls.pop(threading.get_ident(), None)) is None:
        raise KernelError("bad-launch", "This function is no kernel. Mark it __global__.")
    call.kernel.launcher(blocks)  # which refuses a bad number
    return call


def _require_workspace(call: Call) -> None:
    kernel, index = call.kernel, call.kernel.facts.workspace or 0
    given = f"HAVE_WORKSPACE makes `{kernel.names[index]}` the workspace of {kernel.name}"
    if index not in kernel.pointers:
        raise KernelError(
            "no-workspace",
            f"{given}, and that is no pointer. The workspace must be the last parameter or, with "
            "HAVE_TILING, the one before.",
        )
    if kernel.mode.cubes and kernel.mode.vectors and not any(call.arguments[index]):
        raise KernelError(
            "no-workspace",
            f"{given}, and that is null, so on a chip this MIX kernel would return at once. Pass "
            "GetLibApiWorkSpaceSize() bytes, plus whatever the kernel itself uses.",
        )


def run(
    call: Call, program: Program, memory: LaunchMemory, blocks: int, stream: int | None
) -> None:
    """With no `stream`, the host waits for the launch."""
    kernel, site = call.kernel, sites.current_site()
    _name_pointers_in_structs(call, memory)
    launch = Launch(program, blocks, device.chip)
    launch.names_chip, ledger = True, launch.log.ledger
    launch.arguments = [*map(GmAddress, memory.buffers.values())]
    try:
        with hidden_from_host():
            run_together([launch])
    except AscendError as error:
        error.message += f"\n{placed(f'In the launch of {kernel.name}', line_at(site))}."
        error.message += _doubt_about_workspace(kernel)
        vars(error)["is_placed"] = True
        raise
    names = {buffer.region: f"`{buffer.name}`" for buffer in memory.buffers.values()}
    streams.add(Work(kernel.name, site, names, functools.partial(_accesses, ledger)), stream)


def names_a_workspace(parameter: str) -> bool:
    return "workspace" in parameter.lower().replace("_", "")


def _doubt_about_workspace(kernel: CxxKernel) -> str:
    """HAVE_WORKSPACE goes by position, so it may have moved a tiling or an output."""
    name = kernel.names[kernel.facts.workspace or 0] if kernel.facts.have_workspace else None
    if name is None or names_a_workspace(name):
        return ""
    return (
        f" HAVE_WORKSPACE takes `{name}` for its workspace, and adds 16 MiB to that pointer. It "
        "takes the last parameter or, with HAVE_TILING, the one before."
    )


def _name_pointers_in_structs(call: Call, memory: LaunchMemory) -> None:
    """A struct's fields have no names here, so a diagnosis counts its pointers."""
    for name, data in zip(call.kernel.names, call.arguments, strict=True):
        words = array("Q", data[: len(data) // 8 * 8])
        for count, number in enumerate(filter(SPACE.at, words), 1):
            memory.gm_address(number, f"{name}.pointer_{count}")


def _accesses(ledger: Ledger, region: Region, is_write: bool) -> list[Region]:
    entries = ledger.entries(region, WRITES if is_write else READS)
    return [region_of(entry) for entry in entries]


def leaving(status: int) -> None:
    """The program calls `exit`, or returns from `main`."""
    if is_in_kernel():
        raise KernelError("crash", f"A kernel cannot call exit({status}). Return, or call Trap.")
    require_no_call()
    if not status:
        streams.require_none_held()
