"""The vector unit's registers: the mask and its mode, the scale, and those that hold results."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from ascend_jit.ascendc.copies.params import as_struct
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor, bits_of
from ascend_jit.ascendc.vector.operands import MAX_REPEATS, field, pointers_of
from ascend_jit.ascendc.vector.params import MaskMode
from ascend_jit.ascendc.vector.walks import Lanes
from ascend_jit.base.calls import (
    Int16,
    Int32,
    Template,
    UInt64,
    by_hand,
    declared,
    overloaded,
)
from ascend_jit.base.dtypes import as_dtype, float16, float32, uint8, uint64
from ascend_jit.base.enums import HOST, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import REPEAT_BYTES, as_int
from ascend_jit.base.packing import OFFSET_AT, SIGNED_AT
from ascend_jit.checking.leftovers import LastingMode, note_mode
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import DECODED

Mask = UInt64 | Sequence[UInt64]  # a repeat's first so many lanes, or a bit for each lane
MASK_PLACEHOLDER = 0
MASK = "vector mask"  # its key among a core's registers, where it is absent while it is full
RESULT_BYTES = 16  # of a register that holds a result
SCALE_LANES = 16
_WORD, _ALL_BITS = 2**64, 2**128 - 1
_MAX_COUNT = 2**22  # far more elements than UB has


class MaskState(NamedTuple):
    bits: int = _ALL_BITS
    is_count: bool = False
    spoiler: str = ""  # a call that has set masks of its own choosing since
    is_by_hand: bool = False  # from SetVectorMask


_FULL = MaskState()
_COUNTING = LastingMode(lambda core: is_counting(core), "take its masks for counts", "SetMaskNorm")
_MASKING = LastingMode(
    lambda core: core.registers.get(MASK, _FULL).is_by_hand,
    "skip some lanes",
    "ResetMask",
    only_warns=True,
)


def _change_mask(core: Core, **changes: Any) -> None:
    core.registers[MASK] = core.registers.get(MASK, _FULL)._replace(**changes)


def set_mask(core: Core, bits: int = _ALL_BITS, spoiler: str = "") -> None:
    """The mode stays."""
    core.registers[MASK] = MaskState(bits, core.registers.get(MASK, _FULL).is_count, spoiler)


def _first_lanes(count: int, per_repeat: int = 64) -> int:
    """A whole repeat sets every bit, unless it has 64 lanes."""
    return _ALL_BITS if count >= 128 or count == per_repeat != 64 else (1 << count) - 1


def _bits_of_words(words: Sequence[Any], call: str) -> int:
    if len(words) not in (1, 2):
        raise InputError("bad-argument", f"{call}'s mask is {shorten(words)}; give it two words.")
    low, high = (*words, 0)[:2]
    return as_int(high, "mask") % _WORD << 64 | as_int(low, "mask") % _WORD


def lanes_of(
    core: Core,
    call: str,
    mask: Any,
    repeatTime: Any,
    per_repeat: int,
    is_set_mask: bool,
    most: int = MAX_REPEATS,
) -> Lanes | None:
    """What a call with a mask works on, if anything. It may set the mask register first."""
    if is_set_mask and type(mask) is not int and isinstance(mask, Sequence):
        set_mask(core, _bits_of_words(mask, call))
    elif is_set_mask:
        count = field(call, "mask", mask, _WORD - 1)
        if count > per_repeat and not core.registers.get(MASK, _FULL).is_count:
            raise KernelError(
                "bad-shape",
                f"{call} got a mask of {count}, and one repeat has {per_repeat} lanes of this "
                "type. Use more repeats for the rest.",
            )
        set_mask(core, _first_lanes(count))
    state = core.registers.get(MASK, _FULL)
    if state.spoiler:
        doubt(
            core,
            f"{call} uses the mask register, which {state.spoiler} has changed to a value that "
            "the vendor does not state. Call SetVectorMask or ResetMask after it.",
        )
    repeats = repeatTime if type(repeatTime) is int else as_int(repeatTime, "repeatTime")
    return _lanes(call, state, repeats, per_repeat, most)


@functools.lru_cache(DECODED)
def _lanes(call: str, state: MaskState, repeats: int, per_repeat: int, most: int) -> Lanes | None:
    if not state.is_count:
        bits = state.bits % (1 << per_repeat)
        return (
            Lanes(bits, repeats, bits) if field(call, "repeatTime", repeats, most) * bits else None
        )
    if (count := state.bits % _WORD) > _MAX_COUNT:
        raise KernelError(
            "bad-shape",
            f"{call} runs in count mode, where the mask register's low word counts the elements, "
            f"and that holds {count:#x}. Call SetMaskNorm first, or set a count: with "
            "SetVectorMask in MaskMode::COUNTER, or as the mask {count, 0}.",
        )
    return Lanes.counting(count, per_repeat) if count else None


def is_counting(core: Core) -> bool:
    return bool(core.registers.get(MASK, _FULL).is_count)


def expect_normal_mode(core: Core, call: str) -> None:
    """For a call that the vendor builds from several masked ones."""
    if is_counting(core):
        doubt(
            core,
            f"On a chip, this form of {call} goes wrong in count mode. Call SetMaskNorm first.",
        )
        _change_mask(core, is_count=False)


def result_register(core: Core, name: str) -> Pointer:
    """Bytes with states, which only the core's own operations reach."""
    if name not in core.registers:
        core.registers[name] = core.spare_buffer(name, HOST, RESULT_BYTES)
    return pointer_to(core.registers[name], uint8)


def _set_words(
    dtype: Template, maskHigh: UInt64, maskLow: UInt64, *, mode: MaskMode = MaskMode.NORMAL
) -> None:
    _set_by_hand(current_core(), _bits_of_words((maskLow, maskHigh), "SetVectorMask"))


def _set_length(dtype: Template, len: Int32, *, mode: MaskMode = MaskMode.NORMAL) -> None:
    bits = field("SetVectorMask", "len", len, 2**31 - 1)
    if as_enum(MaskMode, mode, "mode") is MaskMode.NORMAL:
        bits = _first_lanes(bits, REPEAT_BYTES * 8 // as_dtype(dtype).bits)
    _set_by_hand(current_core(), bits)


def _set_by_hand(core: Core, bits: int) -> None:
    _change_mask(core, bits=bits, spoiler="", is_by_hand=bits not in (_ALL_BITS, _WORD - 1))
    note_mode(core, _MASKING, "SetVectorMask")


SetVectorMask = overloaded(
    "SetVectorMask",
    """Set the mask register, for calls with `isSetMask=False`. It does not change the mode.

It takes two words of bits, or a repeat's first `len` lanes. With `MaskMode.COUNTER`, `len` counts
all the elements, and so does `maskLow` after SetMaskCount.""",
    [_set_words, _set_length],
)


@declared
def SetMaskCount() -> None:
    """From now on the mask register counts a call's elements, and `repeatTime` is ignored."""
    _change_mask(current_core(), is_count=True)
    note_mode(current_core(), _COUNTING, "SetMaskCount")


@declared
def SetMaskNorm() -> None:
    """From now on the mask register has a bit for each lane of a repeat, as at the start."""
    _change_mask(current_core(), is_count=False)


@declared
def ResetMask() -> None:
    """Set every bit of the mask register. It does not change the mode."""
    set_mask(current_core())


@by_hand
class AscendCUtils:
    """The vendor's helpers. C++ has its mask helpers too."""

    @staticmethod
    def SetOverflow(ctrlValue: UInt64) -> None:
        """1 is the mode at the start, in which a half overflows to infinity. Any other warns."""
        if ctrlValue != 1:
            doubt(
                current_core(),
                f"After SetOverflow({ctrlValue}) a chip saturates a half that overflows. That is "
                "not emulated: it still becomes infinite. Call SetOverflow(1).",
            )


@by_hand
@dataclass
class VdeqInfo:
    """The scale, the offset and the signedness for each of a block's 16 lanes."""

    vdeqScale: Sequence[float] = (0.0,) * SCALE_LANES
    vdeqOffset: Sequence[Int16] = (0,) * SCALE_LANES
    vdeqSignMode: Sequence[bool] = (False,) * SCALE_LANES


# What the scale register was last set from.
HALF_SCALE, WORD_SCALE, LANE_SCALES = "a half", "a scale, an offset and a sign", "a VdeqInfo"
SIGN_MODES = "the sign modes of the scales"


def scale_for(core: Core, kind: str, call: str) -> Any:
    held, value = core.registers.get("scale", ("", None))
    if held != kind:
        past = f"was last set from {held}" if held else "nothing has set"
        raise KernelError(
            "call-order",
            f"{call} multiplies by the scale register, which {past}. Call SetDeqScale with {kind} "
            "first; a scale of 1 keeps the values.",
        )
    return value


def _scale_word(scale: float, offset: int, is_signed: bool) -> int:
    bits = bits_of(scale, float32, "SetDeqScale")
    return bits | as_int(offset, "offset") % 2**9 << OFFSET_AT | bool(is_signed) << SIGNED_AT


def _set_half(scale: Annotated[float, "half"]) -> None:
    current_core().registers["scale"] = HALF_SCALE, bits_of(scale, float16, "SetDeqScale")


def _set_word(scale: float, offset: Int16, signMode: bool) -> None:
    current_core().registers[SIGN_MODES] = frozenset([bool(signMode)])
    current_core().registers["scale"] = WORD_SCALE, _scale_word(scale, offset, signMode)


@by_hand
def _set_lanes(vdeq: LocalTensor, vdeqInfo: VdeqInfo) -> None:
    core, (pointer,) = current_core(), pointers_of("SetDeqScale", [uint64], vdeq)
    info = as_struct(VdeqInfo, vdeqInfo, "SetDeqScale")
    columns = info.vdeqScale, info.vdeqOffset, info.vdeqSignMode
    if {len(column) for column in columns} != {SCALE_LANES}:
        raise InputError("bad-argument", f"Give each list of a VdeqInfo {SCALE_LANES} values.")
    for lane, row in enumerate(() if core.is_cube else zip(*columns, strict=True)):
        vdeq.SetValue(lane, _scale_word(*row))
    core.registers[SIGN_MODES] = frozenset(map(bool, info.vdeqSignMode))
    core.registers["scale"] = LANE_SCALES, (pointer.buffer, pointer.address - pointer.buffer.start)


SetDeqScale = overloaded(
    "SetDeqScale",
    """Set the scale register: to a half for int32 to float16, or for CastDequant from int16.

That takes one scale, offset of 9 bits and signedness, or 16 of each, which this call writes into
128 bytes of `vdeq` on PIPE_S.""",
    [_set_half, _set_word, _set_lanes],
)
