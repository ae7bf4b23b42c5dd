"""The communication's part of the tiling data, and `Mc2CcTilingConfig`, which fills it."""

from numbers import Integral
from typing import Annotated

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.calls import UInt8, UInt16, UInt32
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.base.integers import as_bounded, as_int
from ascend_jit.host import TilingData
from ascend_jit.mc2.attributes import read_attribute
from ascend_jit.mc2.call_context import OP_LOGE
from ascend_jit.mc2.declaring import PartlyEmulated
from ascend_jit.mc2.enums import HcclCMDType, HcclReduceOp, as_member

NAME_BYTES = 128
INIT_MARK, CC_MARK = 0x4D433249, 0x4D433243  # tell a filled struct from other bytes
SILENT = 1  # the debug mode that moves no data
IN_WINDOW = 2  # the value of SetSkipBufferWindowCopy that has an effect
_DEBUG_MODES = (1, 2, 3, 4, *range(250, 256))
_MAX_TASKS = 8
_SUCCESS, _FAILURE = 0, 1
_BATCH_WRITE, _LAST_COMMAND, _LAST_DATA_TYPE = 18, 20, 17  # in the vendor's enumerations
_LAST_SERVED_ENGINE = 2  # 0 is the default, 1 the host, 2 the AI CPU and 3 the vector cores
_REDUCTIONS = HcclCMDType.HCCL_CMD_ALLREDUCE, HcclCMDType.HCCL_CMD_REDUCE_SCATTER


class Mc2InitTiling(TilingData):
    """The first member of an MC2 operator's tiling struct: 64 bytes, whose fields are private."""

    mark: np.uint32
    debugMode: np.uint16
    queueNum: np.uint16
    reserved: Annotated[Array, "uint8", 56]


class Mc2CcTiling(TilingData):
    """The settings of one kind of collective: 280 bytes, whose fields are private."""

    mark: np.uint32
    opType: np.uint16
    skipLocalRankCopy: np.uint8
    skipBufferWindowCopy: np.uint8
    groupName: Annotated[Array, "uint8", NAME_BYTES]
    isRefused: np.uint8  # by the GetTiling that filled it all the same
    reserved: Annotated[Array, "uint8", 143]


class Mc2CcTilingConfig(PartlyEmulated):
    """Fills the communication's part of the tiling data, in a tiling function.

    `groupName` names the communicator, in at most 128 bytes, and `opType` the collective. As on an
    A2, which is always a full mesh, `algConfig` has no effect. `reduceType` and the two data types
    need only be members of their enumerations.

    Setters return 0. For a value out of range they return 1, set `last_error` and change nothing.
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
        self.last_error = ""
        self._skips_local_copy = self._skips_window_copy = self._debug_mode = self._queues = 0
        self._tasks: int | None = None  # filled since the Mc2InitTiling was
        self._unused = {
            "reduceType": (reduceType, HcclReduceOp.HCCL_REDUCE_MIN),
            "dstDataType": (dstDataType, _LAST_DATA_TYPE),
            "srcDataType": (srcDataType, _LAST_DATA_TYPE),
        }
        self.SetCommEngine(commEngine)
        if self.SetGroupName(groupName) or self.SetOpType(opType) or self.SetAlgConfig(algConfig):
            raise InputError("bad-argument", self.last_error)

    def SetOpType(self, opType: Annotated[HcclCMDType | int, "uint32_t"]) -> int:
        """The collective that the next `Mc2CcTiling` is for, such as HCCL_CMD_ALLGATHER."""
        if isinstance(opType, Integral) and not 1 <= int(opType) <= _LAST_COMMAND:
            return self._fail(f"opType is {opType}; use an HcclCMDType, as HCCL_CMD_ALLGATHER is.")
        if opType == _BATCH_WRITE:
            raise unsupported("HCCL_CMD_BATCH_WRITE", "Use AlltoAll, or the windows.")
        self._kind = as_member(HcclCMDType, "HCCL_CMD_", opType, "opType")
        return _SUCCESS

    def SetGroupName(self, groupName: str) -> int:
        """The communicator's name, in at most 128 bytes."""
        if self._check_text(groupName, "groupName"):
            return _FAILURE
        self._group = encoded(groupName, "groupName")
        return _SUCCESS

    def SetAlgConfig(self, algConfig: str) -> int:
        """The algorithm, in at most 128 bytes. It has no effect here."""
        return self._check_text(algConfig, "algConfig")

    def SetSkipLocalRankCopy(self, skipLocalRankCopy: UInt8) -> int:
        """With 1, an A2's AllGather and AlltoAll leave a rank's own block of recv unwritten."""
        if self._check_range(skipLocalRankCopy, "skipLocalRankCopy", 1):
            return _FAILURE
        self._skips_local_copy = int(skipLocalRankCopy)
        return _SUCCESS

    def SetSkipBufferWindowCopy(self, skipBufferWindowCopy: UInt8) -> int:
        """With 2, an A2's AllReduce and AlltoAll send from the rank's window. 1 acts as 0."""
        if self._check_range(skipBufferWindowCopy, "skipBufferWindowCopy", IN_WINDOW):
            return _FAILURE
        self._skips_window_copy = int(skipBufferWindowCopy)
        return _SUCCESS

    def SetDebugMode(self, debugMode: UInt8) -> int:
        """With 1, turns complete and move no data. With 2 to 4, only a chip's log differs.

        Call it before GetTiling.
        """
        if (mode := as_int(debugMode, "debugMode")) not in _DEBUG_MODES:
            return self._fail(f"debugMode is {mode}; use 1 to 4, or drop the call.")
        self._debug_mode = mode
        return _SUCCESS

    def SetReduceType(
        self, reduceType: UInt32 = 0, dstDataType: UInt8 = 0, srcDataType: UInt8 = 0
    ) -> int:
        """Raises an `InputError`: these chips take the operation from the collective."""
        raise unsupported("SetReduceType, which the A2 lacks,", "Pass the op to the collective.")

    def SetStepSize(self, stepSize: UInt8) -> int:
        """Only 0, for whole turns, is emulated."""
        if as_int(stepSize, "stepSize"):
            raise unsupported("A step size other than 0, which only an A3 has,", "Pass 0.")
        return _SUCCESS

    def SetCommEngine(self, commEngine: UInt8) -> int:
        """0 is the default, 1 the host and 2 the AI CPU. All three give the same values here."""
        if not 0 <= as_int(commEngine, "commEngine") <= _LAST_SERVED_ENGINE:
            raise unsupported(f"The commEngine {commEngine}", "Pass 0, or 2 for the AI CPU.")
        return _SUCCESS

    def SetCommBlockNum(self, num: UInt16) -> int:
        """Without effect: only an A3's BatchWrite uses it."""
        as_bounded(num, "num", 0, 65535)
        return _SUCCESS

    def SetQueueNum(self, num: UInt16) -> int:
        """The queues of an A3's BatchWrite, at most 40. Other collectives need 0."""
        self._queues = as_bounded(num, "num", 0, 40)
        return _SUCCESS

    def GetTiling(self, tiling: Mc2InitTiling | Mc2CcTiling) -> int:
        """Fill the Mc2InitTiling, and then up to 8 Mc2CcTilings. Returns 0, or 1 on failure."""
        if isinstance(tiling, Mc2InitTiling):
            tiling.mark, tiling.debugMode = np.uint32(INIT_MARK), np.uint16(self._debug_mode)
            tiling.queueNum, self._tasks = np.uint16(self._queues), 0
            return self._check_unused("reduceType") if self._kind in _REDUCTIONS else _SUCCESS
        if not isinstance(tiling, Mc2CcTiling):
            raise InputError(
                "bad-argument",
                f"GetTiling fills an Mc2InitTiling or an Mc2CcTiling, not {shorten(tiling)}.",
            )
        if self._tasks in (None, _MAX_TASKS):
            return self._fail(
                f"Mc2CcTilingConfig.GetTiling must fill the Mc2InitTiling first, and then at most "
                f"{_MAX_TASKS} Mc2CcTilings."
            )
        # Python has accepted these, so a Python kernel that gets the struct only warns.
        tiling.isRefused = np.uint8(any(map(self._check_unused, self._unused)))
        self._tasks = (self._tasks or 0) + 1
        tiling.mark, tiling.opType = np.uint32(CC_MARK), np.uint16(self._kind)
        tiling.skipLocalRankCopy = np.uint8(self._skips_local_copy)
        tiling.skipBufferWindowCopy = np.uint8(self._skips_window_copy)
        tiling.groupName[:] = np.frombuffer(self._group.ljust(NAME_BYTES, b"\0"), np.uint8)
        return _FAILURE if tiling.isRefused else _SUCCESS

    def _check_unused(self, name: str) -> int:
        value, most = self._unused[name]
        return self._check_range(value, name, most) if isinstance(value, Integral) else _SUCCESS

    def _check_range(self, value: int, name: str, most: int) -> int:
        number = int(value) if isinstance(value, bool | np.bool_) else as_int(value, name)
        if not 0 <= number <= most:
            return self._fail(f"{name} is {number}; use 0 to {most:d}.")
        return _SUCCESS

    def _check_text(self, text: str, name: str) -> int:
        size = len(read_attribute("String", text, name).encode(errors="replace"))
        if size > NAME_BYTES:
            return self._fail(f"{name} has {size} bytes; use at most {NAME_BYTES}.")
        if size == NAME_BYTES:
            warn(
                "unconfirmed-on-a2",
                f"{name} has {size} bytes. The vendor's documents allow that, but its GetTiling "
                "fails, since the final NUL does not fit. Use a shorter one.",
            )
        return _SUCCESS

    def _fail(self, reason: str) -> int:
        self.last_error = reason
        OP_LOGE(None, reason)
        return _FAILURE


def encoded(text: str, name: str) -> bytes:
    data: bytes = read_attribute("String", text, name).encode(errors="replace")
    if len(data) > NAME_BYTES or b"\0" in data:
        raise InputError(
            "bad-argument",
            f"{name} is {shorten(text)}, of {len(data)} bytes; use at most {NAME_BYTES}, and no "
            "NUL.",
        )
    return data
