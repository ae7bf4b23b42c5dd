"""Printing from a kernel: `printf`, and dumps of tensors."""

import math
import re
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from ascend_jit.ascendc.shapes import ShapeInfo, extents_of
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import UInt32, by_hand, declared
from ascend_jit.base.dtypes import bfloat16, int4
from ascend_jit.base.enums import GM, L0C, L1, UB
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import check_bounds, require_aligned
from ascend_jit.checking.caches import DataCaches
from ascend_jit.machine.cores import Core, current_core, require_kernel
from ascend_jit.machine.memory import GmAddress, Pointer
from ascend_jit.machine.moves import peek
from ascend_jit.machine.operations import barrier

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(?:hh|h|ll|l|j|z|t|L)?(.?)", re.DOTALL)
_INTEGER = "an integer", (int, np.integer, np.bool_)
_REAL = "a floating-point number", (float, np.floating)
_TAKES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys("diux", _INTEGER),
    **dict.fromkeys("fF", _REAL),
    "s": ("a string", (str,)),
    "p": ("an address", (GmAddress, int, np.integer, type(None))),
}
_MAX_DUMP_BYTES = 30 * 2**10


def printf(fmt: str, *args: Any) -> None:
    """Print to standard output, with `%d`, `%i`, `%u`, `%x`, `%f`, `%s` and `%p`.

    Flags, widths and precisions are C's. Integers have 64 bits, whatever the length modifier.
    """
    _printing_core()
    if not isinstance(fmt, str):
        raise InputError("bad-argument", f"printf's format must be a string, not {shorten(fmt)}.")
    needed = sum(m[0].count("*") + 1 for m in _CONVERSION.finditer(fmt) if _takes_value(m))
    if needed != len(args):
        raise KernelError(
            "bad-printf",
            f"printf's format {shorten(fmt)} takes {needed} values, and it got {len(args)}. Pass "
            "one for each conversion.",
        )
    values = iter(args)
    sys.stdout.write(_CONVERSION.sub(lambda match: _converted(match, values), fmt))


PRINTF = printf


@by_hand
def Trap() -> NoReturn:
    """Stop the launch with an error."""
    require_kernel()
    raise KernelError("assert", "Trap stops the core.")


def _printing_core() -> Core:
    """In MIX, the cube cores print too until REGIST_MATMUL_OBJ, so they must run."""
    core = current_core()
    if not core.launch.cube_only:
        core.launch.run_both_kinds()
    core.launch.parts[DataCaches].flush(core, None)  # as the vendor's code does
    return core


def _takes_value(match: re.Match[str]) -> bool:
    if match[4] not in _TAKES and match[0] != "%%":
        raise KernelError(
            "bad-printf",
            f"A chip's printf has no conversion {match[0]!r}. Use %d, %i, %u, %x, %f, %s or %p, "
            "or %% for the sign itself.",
        )
    return match[0] != "%%"


def _next_value(values: Iterator[Any], kind: str, conversion: str) -> Any:
    value, (name, types) = next(values), _TAKES[kind]
    if isinstance(value, np.generic) and value.dtype.name == bfloat16.name:
        value = np.float32(value)
    if isinstance(value, types):
        return value
    current_core().launch.warn_once(  # one of the vendor's samples does it
        "printf-mismatch",
        f"printf's {conversion} takes {name}, and got {shorten(value)}. It prints 0 here, and "
        "garbage on a chip. Convert the value, or change the conversion.",
    )
    return 0


def _converted(match: re.Match[str], values: Iterator[Any]) -> str:
    flags, width, precision, kind = match.groups()
    if kind == "%":
        return "%"
    if width == "*":
        width = str(int(_next_value(values, "d", "*")))  # a minus sign reads as the flag
    if precision == "*":
        digits = int(_next_value(values, "d", "*"))
        precision = str(digits) if digits >= 0 else None
    value = _next_value(values, kind, match[0])
    if kind == "p":
        number = value.buffer.start + value.offset if isinstance(value, GmAddress) else value or 0
        value, kind, precision = hex(int(number) % 2**64), "s", None
    elif kind in "di":
        value = (int(value) + 2**63) % 2**64 - 2**63
    elif kind in "ux":
        value = int(value) % 2**64
        flags = re.sub("[+ ]" if value else "[+ #]", "", flags)
    # Where C pads with spaces in spite of the flag 0, and Python would not.
    if (kind in "diux" and precision is not None) or (kind in "fF" and not math.isfinite(value)):
        flags = flags.replace("0", "")
    return str(f"%{flags}{width}{'' if precision is None else '.' + precision}{kind}" % value)


@declared
def DumpTensor(
    tensor: GlobalTensor | LocalTensor,
    desc: UInt32,
    dumpSize: UInt32,
    shapeInfo: ShapeInfo | None = None,
) -> None:
    """Print the label `desc` and a tensor's first `dumpSize` elements, in rows if given a shape.

    A vector core dumps GM and UB, and a cube core GM, L1 and L0C; each skips the others. `addr`
    counts bytes from the start of the on-chip memory, or of the array. Unwritten bytes may print
    as anything.
    """
    pointer = pointer_in(tensor, (GM, UB, L1, L0C), "DumpTensor")
    _dump("DumpTensor", pointer, desc, dumpSize, [] if shapeInfo is None else extents_of(shapeInfo))


@declared
def DumpAccChkPoint(
    tensor: GlobalTensor | LocalTensor, index: UInt32, countOff: UInt32, dumpSize: UInt32
) -> None:
    """DumpTensor from element `countOff` on, with `index` as the label."""
    pointer = pointer_in(tensor, (GM, UB, L1, L0C), "DumpAccChkPoint")
    _dump("DumpAccChkPoint", pointer.advanced(as_int(countOff, "countOff")), index, dumpSize, [])


def _dump(call: str, pointer: Pointer, label: int, count: int, shape: list[int]) -> None:
    core, buffer, dtype = _printing_core(), pointer.buffer, pointer.dtype
    label, count = as_int(label, f"{call}'s label") % 2**32, as_int(count, "dumpSize")
    if count < 0:
        raise InputError("bad-argument", f"{call} got a dumpSize of {count}; use 0 or more.")
    if dtype is int4:
        raise KernelError("bad-dtype", f"{call} takes no int4. Dump the bytes, as uint8.")
    if not buffer.is_global and core.is_cube == (buffer.space == UB):
        return
    require_aligned(pointer, call)
    core.issue(barrier(call))
    if max(count, math.prod(shape)) * dtype.size > _MAX_DUMP_BYTES:
        core.launch.warn_once(
            "dump-too-large",
            f"{call} asks for {max(count, math.prod(shape))} {dtype} elements, and a chip prints "
            f"nothing of a dump above {_MAX_DUMP_BYTES} bytes. Dump it in parts.",
        )
        return
    words = _elements(core, pointer, count, call) if count else []
    sys.stdout.write(
        f"DumpTensor: desc={label}, addr={pointer.place:#x}, "
        f"data_type={dtype.name}, position={buffer.space}, dump_size={count}\n"
        f"{_shaped(words, shape) if shape else '[' + ', '.join(words) + ']'}\n"
    )


def _elements(core: Core, pointer: Pointer, count: int, call: str) -> list[str]:
    """A dump only looks, so it neither races nor minds junk."""
    dtype = pointer.dtype
    offsets = Region.contiguous(0, count * dtype.size)
    check_bounds(core, pointer, offsets.moved(pointer.address), call)
    values = peek(core, pointer, offsets).view(dtype.dtype)[0]
    return [str(value) if dtype.is_integer else f"{float(value):f}" for value in values]


def _shaped(words: list[str], shape: list[int]) -> str:
    size, note = math.prod(shape), ""
    if size != len(words):
        verdict = (
            "data is not enough" if size > len(words) else "dumpSize is greater than shapeSize"
        )
        note = f"shape is {shape}, dumpSize is {len(words)}, {verdict}.\n"
    return note + (_nested((words + ["-"] * size)[:size], shape) if size else "[]")


def _nested(words: list[str], shape: list[int]) -> str:
    if len(shape) == 1:
        return f"[{','.join(words)}]"
    step = len(words) // shape[0]
    parts = (
        _nested(words[start : start + step], shape[1:]) for start in range(0, len(words), step)
    )
    return "[" + ",\n".join(parts) + "]"
