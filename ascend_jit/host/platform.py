"""What host code can ask about a chip: its cores, its memories and its workspace."""

import functools
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.base.integers import as_int, ceil_div
from ascend_jit.chips import DEFAULT_CHIP, DEFAULT_SOC, KIB, MIB, Chip, find_chip
from ascend_jit.host.enums import CoreMemType, SocVersion
from ascend_jit.host.structs import as_int32

_BYTES_PER_CYCLE = {CoreMemType.L2: 110, CoreMemType.HBM: 32}  # nominal, alike on A2 and A3
_RESERVED_UB_BYTES = {f"RESERVED_SIZE_{size}K": size * KIB for size in (8, 16, 32)}


@dataclass
class PlatformInfo:
    """Buffer sizes in bytes, for tiling without a platform. The defaults are Atlas A2's."""

    socVersion: SocVersion = SocVersion.ASCEND910B
    l1Size: int = DEFAULT_CHIP.l1_bytes
    l0CSize: int = DEFAULT_CHIP.l0c_bytes
    ubSize: int = DEFAULT_CHIP.ub_bytes
    l0ASize: int = DEFAULT_CHIP.l0a_bytes
    l0BSize: int = DEFAULT_CHIP.l0b_bytes


class PlatformAscendC:
    """The chip named `soc`, as a tiling function sees it."""

    def __init__(self, soc: str = DEFAULT_SOC) -> None:
        self._chip = find_chip(soc)
        self._reserved_ub_bytes = 0

    def __repr__(self) -> str:
        return f"PlatformAscendC({self._chip.name!r})"

    def GetSocVersion(self) -> SocVersion:
        """ASCEND910B, which covers every Atlas A2 and A3 part."""
        return SocVersion.ASCEND910B

    def GetCurNpuArch(self) -> int:
        """The value of C++'s `__NPU_ARCH__`: 2201."""
        return 2201

    def GetCoreNumAic(self) -> int:
        """The number of cube cores."""
        return self._chip.cube_cores

    def GetCoreNumAiv(self) -> int:
        """The number of vector cores: two for each cube core."""
        return self._chip.vector_cores

    def GetCoreNum(self) -> int:
        """The vector cores, since these chips keep cube and vector cores apart."""
        return self._chip.vector_cores

    def GetCoreNumVector(self) -> int:
        """Stand-alone vector cores, of which these chips have none."""
        return 0

    def GetVecRegLen(self) -> int:
        """The width of a vector register, which these chips do not list."""
        return 0

    def GetCoreMemSize(self, memType: CoreMemType) -> int:
        """Usable bytes: of one core's buffer, or of the chip's L2 or HBM."""
        chip = self._chip
        size = {
            CoreMemType.L0_A: chip.l0a_bytes,
            CoreMemType.L0_B: chip.l0b_bytes,
            CoreMemType.L0_C: chip.l0c_bytes,
            CoreMemType.L1: chip.l1_bytes,
            CoreMemType.L2: chip.l2_bytes,
            CoreMemType.UB: chip.ub_bytes - self._reserved_ub_bytes,
            CoreMemType.HBM: chip.memory_bytes,
            CoreMemType.FB: chip.fixpipe_bytes,
            CoreMemType.BT: chip.bias_table_bytes,
        }[as_enum(CoreMemType, memType, "memType")]
        if size is None:
            raise InputError(
                "unsupported",
                f"The HBM size of {chip.name} is not published. Ask about {DEFAULT_SOC} instead.",
            )
        return size

    def GetCoreMemBw(self, memType: CoreMemType) -> int:
        """Nominal bytes per cycle of L2 or HBM."""
        memory = as_enum(CoreMemType, memType, "memType")
        if memory not in _BYTES_PER_CYCLE:
            raise InputError(
                "bad-argument", f"GetCoreMemBw has no figure for {memory.name}; use L2 or HBM."
            )
        return _BYTES_PER_CYCLE[memory]

    def ReserveLocalMemory(self, size: str | int) -> None:
        """Keep back 8, 16 or 32 KiB of the reported UB, given in bytes or as "RESERVED_SIZE_8K"."""
        reserved = _RESERVED_UB_BYTES.get(size) if isinstance(size, str) else as_int(size, "size")
        if reserved is None or reserved not in _RESERVED_UB_BYTES.values():
            raise InputError(
                "bad-argument",
                f"ReserveLocalMemory cannot keep back {shorten(size)}; use 8192, 16384 or 32768 "
                f"bytes, or one of {', '.join(map(repr, _RESERVED_UB_BYTES))}.",
            )
        self._reserved_ub_bytes = reserved

    def GetLibApiWorkSpaceSize(self) -> int:
        """Bytes of system workspace that a kernel with a Matmul object needs."""
        return self._chip.sys_workspace_bytes

    def GetResCubeGroupWorkSpaceSize(self) -> int:
        """Bytes of workspace that a `CubeResGroupHandle` needs."""
        return MIB

    def GetResGroupBarrierWorkSpaceSize(self) -> int:
        """Bytes of workspace that a `GroupBarrier` needs."""
        return MIB

    def CalcTschBlockDim(self, sliceNum: int, aicCoreNum: int, aivCoreNum: int) -> int:
        """Blocks to launch so that a MIX kernel gets `sliceNum` vector cores; 0 if too many.

        `aicCoreNum` and `aivCoreNum` are the cube and vector cores on offer.
        """
        slices = as_int(sliceNum, "sliceNum")
        cube, vector = as_int(aicCoreNum, "aicCoreNum"), as_int(aivCoreNum, "aivCoreNum")
        if not 0 < cube <= vector:
            return slices
        per_block = vector // cube
        blocks = ceil_div(slices, per_block)
        return 0 if per_block == 2 and blocks > cube else blocks

    CalcTschNumBlocks = CalcTschBlockDim


class PlatformAscendCManager:
    """Holds the one platform of a process."""

    _instance: ClassVar[PlatformAscendC | None] = None

    @classmethod
    def GetInstance(cls, socName: str | None = None) -> PlatformAscendC:
        """The process's platform. As in C++, the first call decides the chip."""
        asked = PlatformAscendC(DEFAULT_SOC if socName is None else socName)
        if cls._instance is None:
            cls._instance = asked
        elif socName is not None and asked._chip is not cls._instance._chip:
            warn(
                "platform-already-chosen",
                f"GetInstance keeps its first chip, {cls._instance._chip.name}, and ignores "
                f"{asked._chip.name}. Use {asked!r} for a second chip.",
            )
        return cls._instance


@functools.cache
def _with_ub(chip: Chip, byte_count: int) -> Chip:
    """Always the same object, since the caches of plans go by a chip's identity."""
    return chip if byte_count == chip.ub_bytes else replace(chip, ub_bytes=byte_count)


def chip_of(platform: Any) -> Chip:
    """The chip that a tiler plans for, given what its constructor takes."""
    if platform is None:
        return DEFAULT_CHIP
    if isinstance(platform, PlatformAscendC):
        return _with_ub(platform._chip, platform.GetCoreMemSize(CoreMemType.UB))
    if not isinstance(platform, PlatformInfo):
        raise InputError(
            "bad-argument",
            f'A tiler takes a PlatformAscendC, such as PlatformAscendC("{DEFAULT_SOC}"), a '
            f"PlatformInfo or nothing, not {shorten(platform)}.",
        )
    version = as_enum(SocVersion, platform.socVersion, "socVersion")
    if version is not SocVersion.ASCEND910B:
        raise unsupported(f"The chip {version.name}", "Use ASCEND910B, which covers A2 and A3.")
    return replace(
        DEFAULT_CHIP,
        l1_bytes=as_int32(platform.l1Size, "l1Size"),
        l0c_bytes=as_int32(platform.l0CSize, "l0CSize"),
        ub_bytes=as_int32(platform.ubSize, "ubSize"),
        l0a_bytes=as_int32(platform.l0ASize, "l0ASize"),
        l0b_bytes=as_int32(platform.l0BSize, "l0BSize"),
    )
