"""The communication's part of the tiling data, and `Mc2CcTilingConfig`, which fills it."""

from typing import Annotated

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.host import TilingData
from ascend_jit.mc2.enums import HcclCMDType, as_member
from ascend_jit.mc2.prototype import PartlyEmulated, read_attribute
from ascend_jit.mc2.tiling_context import OP_LOGE

NAME_BYTES = 128
INIT_MARK, CC_MARK = 0x4D433249, 0x4D433243  # tell a filled struct from other bytes
_MAX_TASKS = 8
_SUCCESS, _FAILURE = 0, 1


class Mc2InitTiling(TilingData):
    """The first member of an MC2 operator's tiling struct. Its fields are private."""

    mark: np.uint32
    debugMode: np.uint32


class Mc2CcTiling(TilingData):
    """The settings of one kind of collective. Its fields are private."""

    mark: np.uint32
    opType: np.uint16
    skipLocalRankCopy: np.uint16
    groupName: Annotated[Array, "uint8", NAME_BYTES]


class Mc2CcTilingConfig(PartlyEmulated):
    """Fills the communication's part of the tiling data, in a tiling function.

    `groupName` names the communicator, in at most 128 bytes, and `opType` the collective. As on an
    A2, which is always a full mesh, `algConfig`, `reduceType` and the two data types have no
    effect. `commEngine` must be 0, the AI CPU. Setters return 0.
    """

    def __init__(
        self,
        groupName: str,
        opType: HcclCMDType | int,
        algConfig: str,
        reduceType: int = 0,
        dstDataType: int = 0,
        srcDataType: int = 0,
        commEngine: int = 0,
    ) -> None:
        if commEngine:
            raise unsupported("A commEngine other than 0, the AI CPU,")
        self.last_error = ""
        self._skips_local_copy = self._is_silent = False
        self._tasks: int | None = None  # filled since the Mc2InitTiling was
        self.SetGroupName(groupName)
        self.SetOpType(opType)
        self.SetAlgConfig(algConfig)

    def SetOpType(self, opType: HcclCMDType | int) -> int:
        """The collective that the next `Mc2CcTiling` is for, such as HCCL_CMD_ALLGATHER."""
        self._kind = as_member(HcclCMDType, "HCCL_CMD_", opType, "opType")
        return _SUCCESS

    def SetGroupName(self, groupName: str) -> int:
        """The communicator's name, in at most 128 bytes."""
        self._group = encoded(groupName, "groupName")
        return _SUCCESS

    def SetAlgConfig(self, algConfig: str) -> int:
        """The algorithm, in at most 128 bytes. It has no effect on these chips."""
        encoded(algConfig, "algConfig")
        return _SUCCESS

    def SetSkipLocalRankCopy(self, skipLocalRankCopy: int) -> int:
        """With 1, AllGather and AlltoAll leave a rank's own block of the result unwritten."""
        self._skips_local_copy = as_flag(skipLocalRankCopy, "skipLocalRankCopy")
        return _SUCCESS

    def SetSkipBufferWindowCopy(self, skipBufferWindowCopy: int) -> int:
        """Only 0 is emulated: data passes through the shared window."""
        if as_int(skipBufferWindowCopy, "skipBufferWindowCopy"):
            raise unsupported("SetSkipBufferWindowCopy's shared window", "Pass 0.")
        return _SUCCESS

    def SetDebugMode(self, debugMode: int) -> int:
        """With 1, turns complete and move no data. Call it before GetTiling."""
        if as_int(debugMode, "debugMode") not in (0, 1):
            raise unsupported(f"SetDebugMode({shorten(debugMode)})", "Pass 0 or 1.")
        self._is_silent = bool(debugMode)
        return _SUCCESS

    def SetReduceType(self, reduceType: int = 0, dstDataType: int = 0, srcDataType: int = 0) -> int:
        """Raises an `InputError`: the A2 takes the operation from the collective."""
        raise unsupported("SetReduceType, which the A2 lacks,", "Pass the op to the collective.")

    def SetStepSize(self, stepSize: int) -> int:
        """Raises an `InputError`: the A2 lacks this setting."""
        raise unsupported("SetStepSize, which the A2 lacks,", "Drop it.")

    def GetTiling(self, tiling: Mc2InitTiling | Mc2CcTiling) -> int:
        """Fill the Mc2InitTiling, and then up to 8 Mc2CcTilings. Returns 0, or 1 on failure."""
        if isinstance(tiling, Mc2InitTiling):
            tiling.mark, tiling.debugMode = np.uint32(INIT_MARK), np.uint32(self._is_silent)
            self._tasks = 0
            return _SUCCESS
        if not isinstance(tiling, Mc2CcTiling):
            raise InputError(
                "bad-argument",
                f"GetTiling fills an Mc2InitTiling or an Mc2CcTiling, not {shorten(tiling)}.",
            )
        if self._tasks in (None, _MAX_TASKS):
            self.last_error = (
                f"Mc2CcTilingConfig.GetTiling must fill the Mc2InitTiling first, and then at most "
                f"{_MAX_TASKS} Mc2CcTilings."
            )
            OP_LOGE(None, self.last_error)
            return _FAILURE
        self._tasks = (self._tasks or 0) + 1
        tiling.mark, tiling.opType = np.uint32(CC_MARK), np.uint16(self._kind)
        tiling.skipLocalRankCopy = np.uint16(self._skips_local_copy)
        tiling.groupName[:] = np.frombuffer(self._group.ljust(NAME_BYTES, b"\0"), np.uint8)
        return _SUCCESS


def encoded(text: str, name: str) -> bytes:
    data: bytes = read_attribute("String", text, name).encode(errors="replace")
    if len(data) > NAME_BYTES or b"\0" in data:
        raise InputError(
            "bad-argument",
            f"{name} is {shorten(text)}, of {len(data)} bytes; use at most {NAME_BYTES}, and no "
            "NUL.",
        )
    return data
