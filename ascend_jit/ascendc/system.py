"""What a core knows about itself: its index and its kind; and its scalar helpers."""

from numbers import Integral
from typing import Any

from ascend_jit.base.calls import Int16, Int32, Int64, UInt32, by_hand
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import GmAddress, stray_address
from ascend_jit.machine.operations import barrier

_NEVER_REACHED = (
    "is for vector cores, and they never get here: in CUBE_ONLY they return inside "
    "REGIST_MATMUL_OBJ. Put the Matmul's code under `if ASCEND_IS_AIC`, or use MIX."
)


def GetBlockIdx() -> Int64:
    """This core's index: its block on a cube core, and 2 * block + sub-block on a vector core."""
    return current_core().index


def GetBlockNum() -> Int64:
    """The launch's blockDim, in MIX too."""
    return current_core().launch.block_dim


def GetSubBlockIdx() -> Int64:
    """Which of its block's vector cores this is; 0 on a cube core."""
    return current_core().index % GetTaskRatio()


def GetTaskRatio() -> Int64:
    """Cores of this one's kind in each block."""
    core = current_core()
    return 1 if core.is_cube else core.launch.mode.vectors


GetTaskRation = GetTaskRatio  # Ascend C has both spellings


def GetSubBlockNum() -> Int64:
    """The same as GetTaskRatio."""
    return GetTaskRatio()


@by_hand
def GetDataBlockSizeInBytes() -> Int16:
    """32: the unit of most strides, and of on-chip addresses."""
    return BLOCK_BYTES


@by_hand
def GetArchVersion() -> UInt32:
    """0x220, the A2's and A3's. C++ writes it to its argument."""
    return 0x220


def GetSystemCycle() -> Int64:
    """A count that grows with each call. It is no measure of time here."""
    core = current_core()
    core.issue(barrier("GetSystemCycle", ""))
    return core.log.serial


def Ceil(value: UInt32, divisor: UInt32) -> UInt32:
    """`value / divisor`, rounded up."""
    return -(-value // divisor)


def DivCeil(a: UInt32, b: UInt32) -> UInt32:
    """The same as Ceil."""
    return -(-a // b)


def CeilDivision(num1: Int32, num2: Int32) -> Int32:
    """`num1 / num2` of positive numbers, rounded up; 0 if `num2` is 0."""
    return -(-num1 // num2) if num2 else 0


def AlignUp(a: UInt32, b: UInt32) -> UInt32:
    """`a`, rounded up to a multiple of `b`."""
    return -(-a // b) * b


@by_hand
def CeilDiv(num1: Int32, num2: Int32) -> Int32:
    """The same as Ceil. In C++ it comes with Matmul's header, and has 16 bits."""
    return Ceil(num1, num2)


@by_hand
def CeilAlign(num1: Int32, num2: Int32) -> Int32:
    """The same as AlignUp. In C++ it comes with Matmul's header."""
    return AlignUp(num1, num2)


class _KindTest:
    """`ASCEND_IS_AIC` or `ASCEND_IS_AIV`. Test it as it is, or call it."""

    def __init__(self, is_cube: bool) -> None:
        self._is_cube = is_cube

    def __bool__(self) -> bool:
        core = current_core()
        core.launch.run_both_kinds()
        if core.is_cube and not self._is_cube and _vectors_left_early(core):
            core.launch.warn_once("vector-code-skipped", f"ASCEND_IS_AIV {_NEVER_REACHED}")
        return core.is_cube == self._is_cube

    def __call__(self) -> bool:
        return bool(self)


ASCEND_IS_AIC, ASCEND_IS_AIV = _KindTest(is_cube=True), _KindTest(is_cube=False)


def require_vector_cores(core: Core, call: str) -> None:
    """A cube core skips a vector call, which means nothing unless its vector cores get here too."""
    if not core.launch.mode.vectors:
        raise KernelError(
            "wrong-mode", f"{call} needs vector cores, and this kernel type has none."
        )
    core.launch.run_both_kinds()
    if _vectors_left_early(core):
        fail("vector-code-skipped", f"{call} {_NEVER_REACHED}")


def _vectors_left_early(core: Core) -> bool:
    if not (core.objects and core.launch.cube_only and core.launch.mode.vectors):
        return False
    if not core.block.vectors_have_started:
        core.launch.scheduler.pause()
    return core.block.vectors_left_early


def doubt(core: Core, message: str) -> None:
    """Warn of what the vendor's pages leave open, or what they and its code disagree on."""
    core.launch.warn_once("unconfirmed-on-a2", message, topic=core.launch.locate())


def as_address(value: Any, call: str) -> GmAddress:
    """None or 0 is C++'s null pointer, which is an error only once it is used.

    Another integer serves if it is an address in one of the launch's arrays.
    """
    if value is None or (isinstance(value, Integral) and not value):
        return stray_address(0, "a null pointer")
    if isinstance(value, Integral):
        value = _address_at(int(value)) or value
    if not isinstance(value, GmAddress):
        raise KernelError(
            "bad-address",
            f"{call} needs a GM address, not {shorten(value)}. Pass an array to the launch, and "
            "use the kernel's parameter for it.",
        )
    return value


def _address_at(number: int) -> GmAddress | None:
    launch = current_core().launch
    given = [each.buffer for each in launch.arguments if isinstance(each, GmAddress)]
    for buffer in (*given, *launch.log.ledger.buffers):
        if buffer.is_global and buffer.start <= number < buffer.end:
            return GmAddress(buffer, number - buffer.start)
    return None
