"""A tensor's value at one moment, and the check that an access stays inside its buffer."""

from typing import NamedTuple

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.errors import KernelError
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.regions import Region


class Pointer(NamedTuple):
    """It may point anywhere; only an access is checked."""

    buffer: Buffer
    dtype: DType
    origin: int  # the host address that SetGlobalBuffer was given
    declared: int | None  # the element count that it was given
    address: int
    nibble: int = 0  # 1 in the upper half of a byte of int4

    def advanced(self, elements: int) -> "Pointer":
        buffer, dtype, origin, declared, address, nibble = self
        moved, nibble = divmod(nibble + elements * dtype.bits // 4, 2)
        return Pointer(buffer, dtype, origin, declared, address + moved, nibble)

    def elements_in(self, byte_count: int) -> int:
        return byte_count * 8 // self.dtype.bits

    def is_plainly_inside(self, region: Region) -> bool:
        """Whether `check` would have nothing to say."""
        buffer, dtype, origin, declared, _, _ = self
        end = buffer.end if declared is None else origin + (declared * dtype.bits + 7) // 8
        return buffer.start <= region.start and region.end <= min(end, buffer.end)

    def describe_overrun(self, region: Region) -> str:
        buffer, count = self.buffer, self.elements_in
        first, end = count(region.start - buffer.start), count(region.end - buffer.start)
        text = (
            f"reaches elements {first} to {end - 1} of `{buffer.name}`, which holds "
            f"{count(buffer.end - buffer.start)} {self.dtype} elements"
        )
        if buffer.is_workspace:
            text += f": it needs {region.end - buffer.start} bytes, and has {buffer.array.nbytes}"
            text += _total_for_all_cores(buffer, region)
        return text

    def check(self, launch: Launch, region: Region, access: str, fix: str) -> None:
        """Stop the launch unless `region` lies inside the buffer."""
        if self.is_plainly_inside(region):
            return
        if not self.buffer.holds(region):
            raise KernelError("out-of-bounds", f"{access} {self.describe_overrun(region)}. {fix}")
        launch.warn_once(
            "past-declared-size",
            f"{access} reaches element {self.elements_in(region.end - self.origin) - 1} of a "
            f"tensor on `{self.buffer.name}` that was sized at {self.declared}. A chip does not "
            "enforce that size; check it and the offsets.",
        )


def _total_for_all_cores(workspace: Buffer, region: Region) -> str:
    """If each core takes an equal part of the workspace, say what they need together."""
    core, system = current_core(), find_chip(DEFAULT_SOC).sys_workspace_bytes
    part, rest = divmod(region.start - workspace.start - system, max(core.index, 1))
    if not core.index or rest or part < region.end - region.start:
        return ""
    count = len(core.launch.numbers(core.is_cube))
    needed = system + count * part
    text = f"; at {part} each, {count} cores need {needed}"
    if (needed - workspace.array.nbytes) % 2**32 == 0:
        text += ", so the host's sum seems to have wrapped in 32 bits"
    return text


def pointer_to(buffer: Buffer, dtype: DType) -> Pointer:
    return Pointer(buffer, dtype, buffer.start, None, buffer.start)


def private_pointer(name: str, array: Array, dtype: DType | None = None) -> Pointer:
    """A pointer to memory of the emulator's own, standing in for the Matmul object's."""
    return pointer_to(Buffer(name, array, is_global=False), dtype or as_dtype(array.dtype))
