"""A kernel-launch project's cpu mode: the calls of tikicpulib.h."""

import ctypes
import struct
from pathlib import Path

import numpy as np

from ascend_jit.ascendc.workspace import SeparateWorkspace
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import KernelError
from ascend_jit.base.source_lines import placed
from ascend_jit.cxx.running import launches, shared_memory, sites
from ascend_jit.cxx.running.device import device
from ascend_jit.cxx.running.kernels import CxxKernel
from ascend_jit.cxx.running.memory import SPACE, LaunchMemory
from ascend_jit.cxx.running.streams import streams
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Mode
from ascend_jit.machine.memory import Buffer, GmAddress

# In KernelMode's order, with a block's cube cores and vector cores.
_MODES = (("MIX_MODE", 1, 2), ("AIC_MODE", 1, 0), ("AIV_MODE", 0, 1))
_MAX_HOST_BYTES = 2**26  # that a kernel may read from a pointer to the host's own memory


class CpuDebug:
    _mode: tuple[str, int, int] | None = None
    _tiling_key = 0

    def allocate(self, size: int) -> int:
        device.require_room("GmAlloc", size)
        return shared_memory.allocate(size, sites.current_site()).address

    def free(self, number: int) -> None:
        allocation = SPACE.start_of(number, "GmAlloc", "GmFree")
        streams.wait_for_all()
        shared_memory.free(allocation, sites.current_site())

    def set_kernel_mode(self, mode: int) -> None:
        if mode not in range(len(_MODES)):
            raise KernelError(
                "bad-argument", f"SetKernelMode got {mode}. Pass MIX_MODE, AIC_MODE or AIV_MODE."
            )
        self._mode = _MODES[mode]

    def set_tiling_key(self, key: int) -> None:
        self._tiling_key = key

    def tiling_key(self) -> int:
        return self._tiling_key

    def run_and_wait(self, blocks: int, argument_count: int) -> None:
        """ICPU_RUN_KF. Where no argument holds the system workspace, the debugger has its own."""
        call, memory = launches.take_call(blocks), LaunchMemory()
        kernel = call.kernel
        if argument_count != len(kernel.names):
            raise KernelError(
                "bad-launch",
                f"ICPU_RUN_KF passes {argument_count} argument(s), and {kernel.name}"
                f"({', '.join(kernel.names)}) takes {len(kernel.names)}. Make the host's "
                "declaration agree with the kernel.",
            )
        for index in kernel.pointers:
            call.arguments[index] = _lent(call.arguments[index], kernel.names[index], memory)
        whole = _whole_workspace(call)
        program = kernel.program_on(memory, call.arguments, whole)
        size = device.chip.sys_workspace_bytes
        system = SeparateWorkspace(Buffer("the system workspace", np.zeros(size, np.uint8)))

        def run_core(core: Core) -> None:
            if whole is None:
                core.sys_workspace = system
            program.body(core)

        own = program._replace(body=run_core, mode=self._mode_of(kernel))
        launches.run(call, own, memory, blocks, stream=None)

    def _mode_of(self, kernel: CxxKernel) -> Mode:
        """With no SetKernelMode the vendor's debugger takes MIX, and we take what a chip would."""
        mode = kernel.mode
        if self._mode is None:
            return mode
        name, cubes, vectors = self._mode
        if (cubes > 0, vectors > 0) == (mode.cubes > 0, mode.vectors > 0):
            return mode
        (right,) = (n for n, c, v in _MODES if (c > 0, v > 0) == (mode.cubes > 0, mode.vectors > 0))
        reason = "states that type" if kernel.facts.type else "has code for those cores"
        _warn(
            "kernel-mode",
            f"SetKernelMode chose {name}, but a chip would run {kernel.name} as {right}, since it "
            f"{reason}. Make the two agree.",
        )
        if kernel.facts.type:
            return mode
        is_cube_only = cubes > 0 and (kernel.facts.cube_only or not vectors)
        return mode._replace(cubes=cubes, vectors=vectors, cube_only=is_cube_only)


def _whole_workspace(call: launches.Call) -> int | None:
    """The argument from which a chip would take the system's 16 MiB, if we can tell.

    Most projects define HAVE_WORKSPACE only in their npu mode. But a MIX kernel that asks for the
    system workspace, and never sets it, cannot run on a chip without that macro.
    """
    kernel = call.kernel
    if kernel.facts.workspace is not None and not kernel.facts.have_workspace:
        return kernel.facts.workspace
    if not (kernel.facts.awaits_workspace and kernel.mode.cubes and not kernel.mode.cube_only):
        return None
    last_two = [index for index in kernel.pointers if index >= len(kernel.names) - 2]
    return next((i for i in last_two if launches.names_a_workspace(kernel.names[i])), None)


def _lent(argument: bytes, name: str, memory: LaunchMemory) -> bytes:
    """The vendor's programs pass the address of a local struct, so a kernel may read a copy."""
    (number,) = struct.unpack("Q", argument)
    if not number or SPACE.at(number) or not (size := _readable_bytes(number)):
        return argument
    _warn(
        "host-pointer",
        f"ICPU_RUN_KF gets the host's own memory for `{name}`, which a kernel on a chip could not "
        "reach. Here it is read-only, and its end is not checked. Allocate it with GmAlloc.",
    )
    copy = np.frombuffer(ctypes.string_at(number, min(size, _MAX_HOST_BYTES)), np.uint8)
    return struct.pack("Q", memory.number_of(GmAddress(Buffer(name, copy))))


def _readable_bytes(address: int) -> int:
    """From an address to the end of its mapping."""
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, access = line.split()[:2]
        start, end = (int(each, 16) for each in span.split(b"-"))
        if start <= address < end and access.startswith(b"r"):
            return end - address
    return 0


def _warn(code: str, message: str) -> None:
    line = sites.current_line()
    warn(code, message, placed("Host", line), line)


cpu_debug = CpuDebug()
