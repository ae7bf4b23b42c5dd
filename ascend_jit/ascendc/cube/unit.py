"""The unit flags, with which `Mmad` and `Fixpipe` hand each other the fractals of L0C."""

from ascend_jit.base.errors import KernelError
from ascend_jit.machine.cores import Core
from ascend_jit.machine.cube import SUMS_BYTES
from ascend_jit.machine.memory import Pointer

UNIT_FLAGS = "unit flags"  # the register with a bit for each fractal of L0C that awaits Fixpipe
UNIT_FLAG_VALUES = _OFF, _KEEPS, _FLIPS = 0, 2, 3


def unit_flag_message(value: int, call: str) -> str:
    return f"{call} got a unitFlag of {value}; use 0, 2 or 3."


def check_unit_flag(value: int, call: str) -> int:
    if value not in UNIT_FLAG_VALUES:
        raise KernelError("bad-config", unit_flag_message(value, call))
    return value


def hand_over(core: Core, sums: Pointer, fractals: int, unit_flag: int) -> None:
    """An Mmad waits until its fractals are free. `fractals` has a bit for each, from `sums` on."""
    flags, own = core.registers.get(UNIT_FLAGS, 0), fractals << sums.place // SUMS_BYTES
    if flags & own:
        raise KernelError(
            "deadlock",
            f"Mmad's unitFlag waits for {_first_of(flags & own)}, which an earlier Mmad handed to "
            "Fixpipe and no Fixpipe has freed. Give only the last Mmad of a sum a unitFlag of 3, "
            "and take all of its result with a unitFlag of 3.",
        )
    if unit_flag == _FLIPS:
        core.registers[UNIT_FLAGS] = flags | own


def take_over(core: Core, sums: Pointer, fractals: int, unit_flag: int, call: str) -> None:
    """A Fixpipe waits until an Mmad has handed its fractals over."""
    flags, own = core.registers.get(UNIT_FLAGS, 0), fractals << sums.place // SUMS_BYTES
    if own & ~flags:
        raise KernelError(
            "deadlock",
            f"{call}'s unitFlag waits for {_first_of(own & ~flags)}, which no Mmad has handed "
            "over. Give the last Mmad of the sum a unitFlag of 3, and take no more than it made.",
        )
    if unit_flag == _FLIPS:
        core.registers[UNIT_FLAGS] = flags & ~own


def _first_of(fractals: int) -> str:
    return f"the fractal at byte {((fractals & -fractals).bit_length() - 1) * SUMS_BYTES} of L0C"
