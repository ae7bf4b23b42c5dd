"""The emulated chips. Figures are from Huawei's CANN 8.1.RC1 platform files."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar

from ascend_jit.base.enums import BT, FB, GM, L0A, L0B, L0C, L1, UB
from ascend_jit.base.errors import InputError, shorten, unsupported

KIB, MIB, GIB = 2**10, 2**20, 2**30
DEFAULT_SOC = "Ascend910B1"


@dataclass(frozen=True, eq=False)
class Chip:
    """One Atlas A2 or A3 part. Buffers are per core, in bytes; all parts share the defaults."""

    name: str
    family: str
    cube_cores: int
    freq_mhz: int
    l2_bytes: int
    memory_bytes: int | None  # None where it is not published
    l0a_bytes: int = 64 * KIB
    l0b_bytes: int = 64 * KIB
    l0c_bytes: int = 128 * KIB
    l1_capacity: int = 512 * KIB  # a Matmul's blocks may fill all of it
    ub_capacity: int = 192 * KIB
    l1_bytes: int = 512 * KIB - 256  # what the platform reports, and so what the tilers plan for
    ub_bytes: int = 192 * KIB - 256
    l1_buffer_bytes: int = 512 * KIB - 128  # what a kernel's own buffers and batches may take
    bias_table_bytes: int = 1 * KIB
    fixpipe_bytes: int = 2 * KIB
    sys_workspace_bytes: int = 16 * MIB

    # From each memory, those that DataCopy reaches.
    copy_paths: ClassVar = {GM: (UB, L1), UB: (GM, UB, L1), L1: (GM, BT, FB)}

    @functools.cached_property
    def buffer_bytes(self) -> dict[str, int]:
        """What a kernel's own buffers may take of each on-chip memory."""
        return {
            UB: self.ub_capacity,
            L1: self.l1_buffer_bytes,
            L0A: self.l0a_bytes,
            L0B: self.l0b_bytes,
            L0C: self.l0c_bytes,
            BT: self.bias_table_bytes,
            FB: self.fixpipe_bytes,
        }

    @property
    def vector_cores(self) -> int:
        return 2 * self.cube_cores

    @property
    def hbm_bytes_per_us(self) -> float:
        """The nominal 1.6 TB/s. None is published for the parts with half the memory: half."""
        return 0.8e6 if self.memory_bytes == 32 * GIB else 1.6e6


CHIPS = (
    Chip("Ascend910B1", "Atlas A2", 24, 1850, 192 * MIB, 64 * GIB),
    Chip("Ascend910B2", "Atlas A2", 24, 1800, 192 * MIB, 64 * GIB),
    Chip("Ascend910B2C", "Atlas A2", 24, 1800, 192 * MIB, None),
    Chip("Ascend910B3", "Atlas A2", 20, 1800, 192 * MIB, 64 * GIB),
    Chip("Ascend910B4", "Atlas A2", 20, 1500, 96 * MIB, 32 * GIB),
    Chip("Ascend910B4-1", "Atlas A2", 20, 1500, 168 * MIB, 32 * GIB),
    Chip("Ascend910_9362", "Atlas A3", 20, 1500, 168 * MIB, 32 * GIB),
    Chip("Ascend910_9372", "Atlas A3", 20, 1800, 192 * MIB, 64 * GIB),
    Chip("Ascend910_9381", "Atlas A3", 24, 1800, 192 * MIB, 64 * GIB),
    Chip("Ascend910_9382", "Atlas A3", 24, 1800, 192 * MIB, 64 * GIB),
    Chip("Ascend910_9391", "Atlas A3", 24, 1850, 192 * MIB, 64 * GIB),
    Chip("Ascend910_9392", "Atlas A3", 24, 1850, 192 * MIB, 64 * GIB),
)
DEFAULT_CHIP = CHIPS[0]
_ASCEND_950, _OTHER_FAMILIES = ("950", "91095", "dav3510"), ("310", "910a", "910pr", "kirin", "dav")


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower())).removeprefix("ascend")


_BY_SPELLING = {spelling: chip for chip in CHIPS for spelling in (chip.name, _key(chip.name))}
_BY_SPELLING["dav2201"] = DEFAULT_CHIP  # the compiler's name for every A2 and A3


def find_chip(soc: Any) -> Chip:
    """The chip named `soc`, in any case, with or without "Ascend"; or `dav-2201`."""
    name = str(soc)
    chip = _BY_SPELLING.get(name) or _BY_SPELLING.get(_key(name))
    if chip is not None:
        return chip
    choices = f"Use one of {', '.join(chip.name for chip in CHIPS)}."
    if _key(name).startswith(_ASCEND_950):
        raise unsupported(f"The chip {shorten(soc)}, an Ascend 950,", choices)
    if _key(name).startswith(_OTHER_FAMILIES):
        raise unsupported(f"The chip {shorten(soc)}", choices)
    raise InputError("unknown-soc", f"There is no chip named {shorten(soc)}. {choices}")
