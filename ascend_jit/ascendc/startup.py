"""The state in which a kernel should put its core before anything else."""

from ascend_jit.ascendc.copies import SetAtomicNone
from ascend_jit.ascendc.cube.registers import BOUNDARY, PAD_VALUE
from ascend_jit.ascendc.vector.registers import MASK
from ascend_jit.machine.cores import current_core


def InitSocState() -> None:
    """Reset the atomic mode, the mask and its mode, and the 3D loads' padding and boundary."""
    SetAtomicNone()
    for name in (MASK, PAD_VALUE, BOUNDARY):
        current_core().registers.pop(name, None)
