"""The errors for what C++ itself does wrong: crashes, failed asserts and bad arithmetic."""

import contextlib
import io
import signal as signals
from typing import Any, NoReturn

from ascend_jit import ascendc
from ascend_jit.base.errors import KernelError
from ascend_jit.cxx.running.device import device
from ascend_jit.cxx.running.memory import SPACE
from ascend_jit.cxx.running.staging import unannounced
from ascend_jit.cxx.running.values import is_in_kernel, text
from ascend_jit.machine.cores import current_core

_STACK_REACH = 2**32  # below the stack's top, what a frame could take
_SIGNALS = {
    signals.SIGABRT: "It aborted: through abort(), an exception that nothing caught, or the C "
    "library's own check of the heap.",
    signals.SIGILL: "It reached an illegal instruction, such as __builtin_trap().",
    signals.SIGTRAP: "It reached a breakpoint or __builtin_trap().",
}


def signal(number: int, address: int, stack: int) -> NoReturn:
    if number == signals.SIGINT:
        raise KeyboardInterrupt
    if number == signals.SIGFPE:
        bad_division(by_zero=True)
    if number in _SIGNALS:
        raise KernelError("crash", _SIGNALS[signals.Signals(number)])
    if 0 < stack - address < _STACK_REACH:
        stack_overflow()
    if not is_in_kernel():
        device.refuse_touch(address)
    elif (allocation := SPACE.at(address)) and allocation.array is not None:
        if 0 <= address - allocation.address < allocation.size:
            raise unannounced("This access to global memory")
        raise KernelError("out-of-bounds", "This access leaves its array. Check the offset.")
    else:
        refuse_on_chip_address(address)
    raise KernelError(
        "bad-address",
        f"It crashed on {SPACE.describe(address)}. Check the pointer, and any index into an array.",
    )


def refuse_on_chip_address(address: int) -> None:
    """On-chip addresses start at 0, so one cannot be told from an offset from null."""
    if 0 <= address < ascendc.ASC_L1_SIZE:
        raise KernelError(
            "bad-address",
            f"This access to address {address} uses a null pointer, or a LocalTensor's GetPhyAddr. "
            "For the first, pass the launch device memory. Raw pointers into on-chip memory are "
            "not emulated: use GetValue and SetValue.",
        )


def host_access(address: int, size: int, is_write: bool) -> None:
    device.refuse_touch(address, "writes" if is_write else "reads", size)


def stack_overflow() -> NoReturn:
    raise KernelError(
        "stack-overflow",
        "The stack has overflowed. Look for a recursion that does not end, or a large local array.",
    )


def remainder_by_zero() -> None:
    """In a declaration, where the vendor's programs compute one that they never use."""
    if not is_in_kernel():
        bad_division(by_zero=True)
    current_core().launch.warn_once(
        "zero-remainder",
        "This is a remainder by zero, which has no defined value. If the variable is ever used, "
        "test the divisor first.",
    )


def bad_division(by_zero: bool) -> NoReturn:
    if not by_zero:
        raise KernelError("crash", "The most negative integer is divided by -1, which overflows.")
    raise KernelError(
        "division-by-zero",
        "An integer is divided by zero. If the divisor comes from the tiling, check that GetTiling "
        "succeeded, and that the tiling reached the kernel.",
    )


def integer_overflow(bits: int, left: int, sign: bytes, right: int) -> None:
    """It only warns: a core with no work may compute an offset that it never uses."""
    first, second = ((word + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1) for word in (left, right))
    current_core().launch.warn_once(
        "int-overflow",
        f"{first} {text(sign)} {second} overflows an int{bits}_t and wraps, as on a chip. Widen an "
        "operand first.",
    )


def missing_return() -> NoReturn:
    raise KernelError("crash", "This function ends without returning its value. Add a `return`.")


def failed_assert(condition: bytes, message: str = "", *values: Any) -> NoReturn:
    if values and is_in_kernel():
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            ascendc.printf(message, *values)
        message = printed.getvalue()
    raise KernelError("assert", f"The assertion `{text(condition)}` is false. {message}".strip())
