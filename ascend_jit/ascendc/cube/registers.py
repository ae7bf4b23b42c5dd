"""The calls that set a cube core's registers for later loads, products and copies out of L0C."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from ascend_jit.ascendc.copies.params import as_struct, field, within
from ascend_jit.ascendc.cube.params import LoadDataRepeatParam
from ascend_jit.ascendc.cube.unit import UNIT_FLAGS
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor, bits_of, pointer_in
from ascend_jit.base.calls import (
    Element,
    Template,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    by_hand,
    declared,
    overloaded,
)
from ascend_jit.base.dtypes import DType, as_dtype, uint64
from ascend_jit.base.enums import FB, L0C, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import UINT16_MAX, as_flag, as_int
from ascend_jit.checking.leftovers import HF32, note_mode
from ascend_jit.machine.cores import current_core

# The registers' names. A feature map's is its FmatrixMode's.
PAD_VALUE, BOUNDARY, REPEAT = "LoadData's padding", "LoadData's boundary", "LoadData's repeat"
ND_MATRICES, SCALE, SCALES = "Fixpipe's matrices", "Fixpipe's scale", "Fixpipe's scales"
_HF32_TIES = "HF32's ties"
_LEAST_BOUNDARY = 1024


class FmatrixMode(IntEnum):
    """Which of the two feature maps."""

    FMATRIX_LEFT = 0
    FMATRIX_RIGHT = 1


class HF32Mode(IntEnum):
    """Whether the cube rounds float32 inputs to HF32."""

    ENABLE = 0
    DISABLE = 1


class HF32TransMode(IntEnum):
    """How it rounds ties."""

    NEAREST_ZERO = 0
    NEAREST_EVEN = 1


@declared
@by_hand
def SetFmatrix(
    l1H: UInt16, l1W: UInt16, padList: Sequence[UInt8], fmatrixMode: FmatrixMode
) -> None:
    """Describe the feature map for 3D loads: its pixels, and its padding on each side."""
    mode = as_enum(FmatrixMode, fmatrixMode, "fmatrixMode")
    current_core().registers[mode.name] = feature_map(l1H, l1W, padList)


def feature_map(height: int, width: int, pads: Any) -> tuple[int, ...]:
    if not hasattr(pads, "__len__") or len(pads) != 4:
        raise InputError(
            "bad-argument", f"padList is {shorten(pads)}; give left, right, top and bottom."
        )
    sides = (within(pad, "Each of padList", 0, 255) for pad in pads)
    return within(height, "l1H", 0, 32767), within(width, "l1W", 0, 32767), *sides


@declared
@by_hand
def SetLoadDataPaddingValue(padValue: Element, dtype: Template = None) -> None:
    """What 3D loads pad with. Without a `dtype`, it takes each load's own."""
    value = padValue if dtype is None else padding_word(padValue, as_dtype(dtype))
    current_core().registers[PAD_VALUE] = value, dtype is not None


def padding_word(value: Any, dtype: DType) -> int:
    """An element, repeated to fill 4 bytes."""
    bits = bits_of(value, dtype, "padValue") % 2**dtype.bits
    return sum(bits << shift for shift in range(0, 32, dtype.bits))


@declared
def SetLoadDataBoundary(boundaryValue: UInt32) -> None:
    """The byte of L1 at which 3D loads wrap around to its start: 1024 or more, or 0 for none."""
    core = current_core()
    if as_int(boundaryValue, "boundaryValue"):
        within(boundaryValue, "boundaryValue", _LEAST_BOUNDARY, core.launch.chip.l1_capacity)
    core.registers[BOUNDARY] = int(boundaryValue)


@declared
def SetLoadDataRepeat(repeatParams: LoadDataRepeatParam) -> None:
    """Have each 3D load take several blocks, as one matrix."""
    params = as_struct(LoadDataRepeatParam, repeatParams, "SetLoadDataRepeat")
    limits = {"repeatStride": UINT16_MAX, "repeatTime": 255, "repeatMode": 1}
    current_core().registers[REPEAT] = tuple(field(params, n, 0, limits[n]) for n in limits)


@declared
def SetHF32Mode(mode: HF32Mode | bool) -> None:
    """Round the float32 inputs of later products to HF32, or stop."""
    core = current_core()
    core.hf32_mode = core.registers.get(_HF32_TIES, 0) if _is_on(HF32Mode, mode) else None
    note_mode(core, HF32, "SetHF32Mode")


@declared
def SetHF32TransMode(mode: HF32TransMode | bool) -> None:
    """Choose HF32's rounding. `NEAREST_ZERO`, or true, is Matmul's `transMode` 1."""
    core = current_core()
    core.registers[_HF32_TIES] = ties = int(_is_on(HF32TransMode, mode))
    core.hf32_mode = None if core.hf32_mode is None else ties


def _is_on(kind: type[IntEnum], mode: Any) -> bool:
    """True stands for the enumeration's first member."""
    if isinstance(mode, IntEnum | str):
        return as_enum(kind, mode, "mode") == 0
    return as_flag(mode, "mode")


def SetMMRowMajor() -> None:
    """Have the cube make its fractals along N first. That changes only a chip's speed."""


def SetMMColumnMajor() -> None:
    """Have the cube make its fractals along M first. That changes only a chip's speed."""


@declared
def SetMMLayoutTransform(mmLayoutMode: bool) -> None:
    """The older form of those two."""
    as_flag(mmLayoutMode, "mmLayoutMode")


@declared
def SetFixpipeNz2ndFlag(ndNum: UInt16, srcNdStride: UInt16, dstNdStride: UInt16) -> None:
    """For `DataCopy` from L0C to ND. The units are those of `FixpipeParamsV220`."""
    core = current_core()
    core.registers[ND_MATRICES] = count, *strides = nd_matrices(ndNum, srcNdStride, dstNdStride)
    if not count or (count > 1 and not all(strides)):
        doubt(
            core,
            f"SetFixpipeNz2ndFlag got {ndNum}, {srcNdStride} and {dstNdStride}. Its page takes 0 "
            "only for the strides of one matrix.",
        )


def nd_matrices(count: int, source_stride: int, target_stride: int) -> tuple[int, int, int]:
    if within(count, "ndNum", 0, UINT16_MAX) < 2:
        return int(count), 0, 0
    strides = within(source_stride, "srcNdStride", 0, 512)
    return int(count), strides, within(target_stride, "dstNdStride", 0, UINT16_MAX)


@declared
def SetFixpipePreQuantFlag(config: UInt64) -> None:
    """The one scale for `DataCopy` from L0C, as `pack_quant` makes it."""
    current_core().registers[SCALE] = as_int(config, "config")


def _set_one(preData: LocalTensor, isUnitFlag: bool = False, *, setRelu: bool = False) -> None:
    if as_flag(setRelu, "setRelu"):
        raise KernelError("bad-config", "An A2 has no tensor of ReLU slopes. Leave setRelu out.")
    call, registers = "SetFixPipeConfig", current_core().registers
    if as_flag(isUnitFlag, "isUnitFlag"):
        registers[UNIT_FLAGS] = 0
    if not isUnitFlag or getattr(preData, "pointer", True):
        scales = pointer_in(preData, (FB, L0C) if isUnitFlag else (FB,), call)
        if scales.buffer.space == FB and scales.dtype is not uint64:
            raise KernelError("bad-dtype", f"{call} takes scales in uint64, not {scales.dtype}.")
        registers[SCALES] = scales.place if scales.buffer.space == FB else None


def _set_two(reluPre: LocalTensor, quantPre: LocalTensor, isUnitFlag: bool = False) -> None:
    _set_one(quantPre, isUnitFlag)


SetFixPipeConfig = overloaded(
    "SetFixPipeConfig",
    "The uint64 scales in C2PIPE2GM for `DataCopy` from L0C. `isUnitFlag` clears all of L0C's unit "
    "flags.\nThe chip ignores `reluPre`.",
    [_set_one, _set_two],
)
