"""The 3D forms of `LoadData`, which unfold a feature map in L1 into a matrix in L0A or L0B.

With a filter of 1 x 1, the map is an NZ matrix, so matmuls load their blocks this way too.
"""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.ascendc.copies.issuing import leaves_it_to_the_cube
from ascend_jit.ascendc.copies.params import as_struct, field, require_one_type
from ascend_jit.ascendc.cube import registers
from ascend_jit.ascendc.cube.loads import SHORT_INTEGERS, forbid_short_integers
from ascend_jit.ascendc.cube.params import (
    IS_RESER_LOAD3D_DEFAULT_CONFIG,
    IsResetLoad3dConfig,
    LoadData3DParamsV2,
    LoadData3DParamsV2Pro,
)
from ascend_jit.ascendc.tensor import LocalTensor, pointer_in
from ascend_jit.base.arrays import Array
from ascend_jit.base.calls import by_hand
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import L0A, L0B, L1
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import (
    BLOCK_BYTES,
    FRACTAL,
    FRACTAL_BYTES,
    UINT16_MAX,
    ceil_div,
    round_up,
)
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.engine.instructions import JUNK, PADDING, Run, Square
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.loads import load_operation
from ascend_jit.machine.memory import pointer_to
from ascend_jit.machine.operations import Operation

_CALL, _ONCE = "LoadData", (0, 1, 0)
_TABLES = 1024  # that are kept. A convolution's may have thousands of runs
_BLOCK_FIELDS = "kExtension", "mExtension", "kStartPt", "mStartPt"
_FILTER_FIELDS = "strideW", "strideH", "filterW", "filterH", "dilationFilterW", "dilationFilterH"
_SWITCHES = "channelSize", "enTranspose", "enSmallK", "filterSizeW", "filterSizeH", "fMatrixCtrl"
_FIELDS = *_SWITCHES, *_BLOCK_FIELDS, *_FILTER_FIELDS
_fields_of, _switches_of = operator.attrgetter(*_FIELDS), operator.attrgetter(*_SWITCHES)


@by_hand
def load_3d(
    dst: LocalTensor,
    src: LocalTensor,
    loadDataParams: LoadData3DParamsV2,
    *,
    defaultConfig: IsResetLoad3dConfig = IS_RESER_LOAD3D_DEFAULT_CONFIG,
) -> None:
    params, held = as_struct(LoadData3DParamsV2, loadDataParams, _CALL), current_core().registers
    dtype = pointer_in(src, (L1,), _CALL).dtype
    if defaultConfig.isSetFMatrix:
        held["FMATRIX_LEFT"] = registers.feature_map(params.l1H, params.l1W, params.padList)
    if defaultConfig.isSetPadding:
        word = registers.padding_word(params.padValue, dtype) if params.padValue else 0
        held[registers.PAD_VALUE] = word, True
    _load(dst, src, _fields_of(params))


def load_3d_pro(dst: LocalTensor, src: LocalTensor, loadDataParams: LoadData3DParamsV2Pro) -> None:
    params = as_struct(LoadData3DParamsV2Pro, loadDataParams, _CALL)
    block, window = (field(params, name, 0, 2**64 - 1) for name in ("extConfig", "filterConfig"))
    extents = (block >> shift & UINT16_MAX for shift in range(0, 64, 16))
    _load(dst, src, (*_switches_of(params), *extents, *window.to_bytes(8, "little")[:6]))


def _load(dst: LocalTensor, src: LocalTensor, fields: tuple[Any, ...]) -> None:
    core = current_core()
    target, source = pointer_in(dst, (L0A, L0B), _CALL), pointer_in(src, (L1,), _CALL)
    if leaves_it_to_the_cube(core, _CALL):
        return
    held, side = core.registers, registers.FmatrixMode(bool(fields[5])).name
    if side not in held:
        raise KernelError(
            "call-order",
            f"{_CALL} takes its feature map from the register {side}, which nothing has set. Call "
            "SetFmatrix with that mode first.",
        )
    place, boundary = 0, held.get(registers.BOUNDARY, 0)
    if boundary:
        require_aligned(source, _CALL)
        if (place := source.place) >= boundary:
            raise KernelError(
                "bad-address",
                f"{_CALL} starts at byte {place} of L1, past the boundary of {boundary}. Call "
                "SetLoadDataBoundary(0) to drop it.",
            )
        source = pointer_to(core.buffer(L1, L1, 0, boundary), source.dtype)
    setting = _Setting(held[side], held.get(registers.REPEAT, _ONCE), place, boundary)
    if load := _decode(target.dtype, source.dtype, target.buffer.space, setting, *fields):
        if source.dtype in SHORT_INTEGERS:
            forbid_short_integers(core, f"a 3D {_CALL}", source.dtype)
        value, is_word = held.get(registers.PAD_VALUE, (0, True))
        word = value if is_word else registers.padding_word(value, target.dtype)
        core.issue(load, target, source, value=word)


class _Setting(NamedTuple):
    """What a load takes from the registers."""

    feature_map: tuple[int, ...]
    repeat: tuple[int, int, int]
    place: int  # of the source in L1, if there is a boundary
    boundary: int


@functools.lru_cache(_TABLES)
def _decode(
    dtype: DType, other: DType, space: str, setting: _Setting, *fields: Any
) -> Operation | None:
    params = LoadData3DParamsV2(**dict(zip(_FIELDS, fields, strict=True)))
    is_turned = space == L0B or bool(params.enTranspose)
    _check(params, dtype, other, is_turned)
    filter_w, filter_h = _filter_of(params)
    sizes = params.channelSize, params.kExtension, params.mExtension, setting.repeat[1]
    if not all((*sizes, *setting.feature_map[:2], filter_w, filter_h)):
        return None
    rows, columns = _block_of(params, dtype, setting.repeat, space)
    output = _output_of(params, setting.feature_map)
    _require_whole_fractals(params, dtype, output[0] * output[1], filter_w * filter_h)
    if is_turned and len(columns) % FRACTAL:  # half a square, of 32-bit elements
        columns = np.append(columns, np.full(dtype.c0, -1))
    # The elements that always lie side by side.
    piece = params.channelSize % dtype.c0 or dtype.c0
    offsets = _offsets(params, dtype, setting.feature_map, output, rows, columns[::piece])
    if setting.boundary:
        offsets = np.where(offsets < 0, offsets, (offsets + setting.place) % setting.boundary)
    height, width = len(rows) // FRACTAL, len(columns) // dtype.c0  # in fractals
    in_zz = offsets.reshape(height, FRACTAL, width, -1).transpose(0, 2, 1, 3).ravel()
    runs = _runs_of(in_zz, dtype.bytes_in(piece))
    if not is_turned:
        return load_operation(_CALL, dtype, L1, space, runs)
    squares, size = _squares_of(dtype, space, int(np.flatnonzero(rows >= 0)[-1]) + 1, len(columns))
    return load_operation(_CALL, dtype, L1, space, runs, squares, [Region.contiguous(0, size)])


def _check(params: LoadData3DParamsV2, dtype: DType, other: DType, is_turned: bool) -> None:
    require_one_type(_CALL, dtype, other)
    if dtype.bits > 32 or (is_turned and dtype.bits < 16):
        raise KernelError(
            "bad-dtype",
            f"A 3D {_CALL} transposes, as it always does into L0B, only elements of 16 or 32 bits, "
            f"and takes none larger. This is {dtype}; see LoadDataWithTranspose.",
        )
    if params.enSmallK:
        raise KernelError("bad-config", "An A2 has no enSmallK. Leave it off.")
    for name in ("channelSize", *_BLOCK_FIELDS):
        field(params, name, 0, 32767 if name == "mStartPt" else UINT16_MAX)
    for name in _FILTER_FIELDS:
        field(params, name, 0, 63 if name.startswith("stride") else 255)
    rests = [rest for rest in (0, 4, 8, 16, 32) if rest < dtype.c0 and dtype.bytes_in(rest) != 2]
    if params.channelSize % dtype.c0 not in rests:
        raise KernelError(
            "bad-shape",
            f"channelSize is {params.channelSize}. For {dtype} it is a multiple of {dtype.c0}, "
            f"plus one of {rests}: round it up.",
        )
    if params.kStartPt % dtype.c0:
        raise KernelError(
            "bad-shape", f"kStartPt is {params.kStartPt}; for {dtype} use a multiple of {dtype.c0}."
        )


def _filter_of(params: LoadData3DParamsV2) -> tuple[int, int]:
    return params.filterW + 256 * params.filterSizeW, params.filterH + 256 * params.filterSizeH


def _output_of(params: LoadData3DParamsV2, feature_map: tuple[int, ...]) -> tuple[int, int]:
    """The places of the filter, across and down."""
    (height, width, left, right, top, bottom), (filter_w, filter_h) = (
        feature_map,
        _filter_of(params),
    )
    out_w, out_h = (
        (size - (taps - 1) * dilation - 1) // max(stride, 1) + 1
        for size, taps, dilation, stride in (
            (left + width + right, filter_w, params.dilationFilterW, params.strideW),
            (top + height + bottom, filter_h, params.dilationFilterH, params.strideH),
        )
    )
    if min(out_w, out_h) < 1:
        raise KernelError(
            "bad-shape",
            f"A filter of {filter_h} x {filter_w} does not fit the feature map of {height} x "
            f"{width} and its padding. Check l1H, l1W and the dilations.",
        )
    return out_w, out_h


def _require_whole_fractals(params: LoadData3DParamsV2, dtype: DType, rows: int, taps: int) -> None:
    """A block ends inside a fractal only if that is the matrix's last."""
    columns = taps * params.channelSize
    axes = [("kExtension", params.kStartPt, params.kExtension, columns, dtype.c0)]
    if dtype.bits < 32:
        axes.append(("mExtension", params.mStartPt, params.mExtension, rows, FRACTAL))
    for name, start, length, whole, unit in axes:
        if length % unit and start + round_up(length, unit) < whole:
            raise KernelError(
                "bad-shape",
                f"{name} is {length}, and the block ends before the last fractal of the {whole}. "
                f"For {dtype}, round it up to a multiple of {unit}.",
            )


def _block_of(
    params: LoadData3DParamsV2, dtype: DType, repeat: tuple[int, int, int], space: str
) -> tuple[Array, Array]:
    """The matrix's rows and columns that fill the fractals. A row that only pads them is -1."""
    stride, times, is_along_k = repeat
    height, width = round_up(params.mExtension, FRACTAL), round_up(params.kExtension, dtype.c0)
    if (size := dtype.bytes_in(times * height * width)) > 2 * DEFAULT_CHIP.buffer_bytes[space]:
        raise KernelError(
            "out-of-bounds",
            f"{_CALL} would put {size} bytes in {space}, which has "
            f"{DEFAULT_CHIP.buffer_bytes[space]}. Check mExtension, kExtension and any repeat.",
        )
    rows, columns = params.mStartPt + np.arange(height), params.kStartPt + np.arange(width)
    starts = stride * np.arange(times)[:, None]
    if is_along_k:
        columns = columns + starts * dtype.c0
    else:
        rows = rows + starts * FRACTAL
    rows[..., params.mExtension :] = -1
    return rows.ravel(), columns.ravel()


def _offsets(
    params: LoadData3DParamsV2,
    dtype: DType,
    feature_map: tuple[int, ...],
    output: tuple[int, int],
    rows: Array,
    columns: Array,
) -> Array:
    """Where in the map each of these elements is, in bytes; or PADDING, or JUNK.

    The map has a plane for each group of `c0` channels, and a narrower one for the rest. A row
    has each plane's window in turn.
    """
    height, width, left, _, top, _ = feature_map
    (filter_w, filter_h), (out_w, out_h), c0 = _filter_of(params), output, dtype.c0
    (planes, rest), window = divmod(params.channelSize, c0), filter_w * filter_h
    plane = np.minimum(columns // (window * c0), planes)
    channels = np.where(plane < planes, c0, rest or c0)
    tap, channel = np.divmod(columns - plane * window * c0, channels)
    y = rows[:, None] // out_w * params.strideH + tap // filter_w * params.dilationFilterH - top
    x = rows[:, None] % out_w * params.strideW + tap % filter_w * params.dilationFilterW - left
    offsets = (plane * height * width * c0 + (y * width + x) * channels + channel) * dtype.bits // 8
    is_inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    offsets = np.where(is_inside & (columns < window * params.channelSize), offsets, PADDING)
    is_real = (rows[:, None] >= 0) & (rows[:, None] < out_w * out_h) & (columns >= 0)
    return np.where(is_real, offsets, JUNK)


def _runs_of(offsets: Array, size: int) -> list[Run]:
    """Pieces of `size` bytes that go one after the other, as few runs."""
    follows = np.diff(offsets) == np.where(offsets[:-1] >= 0, size, 0)
    starts = np.append(0, np.flatnonzero(~follows) + 1)
    widths = np.diff(starts, append=len(offsets))
    return list(
        map(Run, (starts * size).tolist(), offsets[starts].tolist(), (widths * size).tolist())
    )


def _squares_of(dtype: DType, space: str, rows: int, columns: int) -> tuple[list[Square], int]:
    """From ZZ, to ZZ of the transposed matrix in L0A, or to ZN in L0B; and the bytes of that."""
    parts, squares = FRACTAL * dtype.size // BLOCK_BYTES, []
    down, across, depth = ceil_div(rows, FRACTAL), columns // FRACTAL, ceil_div(rows, dtype.c0)
    for i, j in np.ndindex(down, across):
        place, stride = (j * down + i) * parts, 1
        if space == L0B:
            place, stride = i * parts * across + j, across if (i + 1) * parts <= depth else 0
        source = (i * across + j) * parts
        squares.append(Square(*(FRACTAL_BYTES * each for each in (place, source, stride))))
    return squares, FRACTAL_BYTES * across * (depth if space == L0B else down * parts)
