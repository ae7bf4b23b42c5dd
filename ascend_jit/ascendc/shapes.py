"""The shape that a tensor may carry along."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ascend_jit.base.calls import Int32, UInt8, UInt32
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.machine.memory import Pointer

_MAX_DIMENSIONS = 8
Shape = tuple[tuple[int, ...], tuple[int, ...], "DataFormat"]  # a ShapeInfo that cannot change


class DataFormat(IntEnum):
    """The layout that a `ShapeInfo` names. Dumps ignore it."""

    ND = 0
    NZ = 1
    NCHW = 2
    NC1HWC0 = 3
    NHWC = 4
    NCDHW = 5
    NDC1HWC0 = 6
    FRACTAL_Z_3D = 7


@dataclass(slots=True)
class ShapeInfo:
    """A shape: the first `shapeDim` extents of `shape`.

    `ShapeInfo(shapeDim, shape, dataFormat)` works too.
    """

    shapeDim: UInt8 = 0  # 0 to 8
    shape: Sequence[UInt32] = ()  # elements
    originalShapeDim: UInt8 = 0
    originalShape: Sequence[UInt32] = ()  # elements before padding; `shape` if not given
    dataFormat: DataFormat = DataFormat.ND

    def __post_init__(self) -> None:
        if isinstance(self.originalShapeDim, DataFormat):
            self.dataFormat, self.originalShapeDim = self.originalShapeDim, 0


def GetShapeSize(shapeInfo: ShapeInfo) -> Int32:
    """The product of a shape's extents."""
    return math.prod(extents_of(shapeInfo))


def extents_of(info: ShapeInfo) -> list[int]:
    if isinstance(info, ShapeInfo) and isinstance(info.shape, Sequence | np.ndarray):
        count = as_int(info.shapeDim, "shapeDim")
        extents = [as_int(extent, "An extent") for extent in info.shape[:count]]
        if len(extents) == count <= _MAX_DIMENSIONS and min(extents, default=0) >= 0:
            return extents
    raise InputError(
        "bad-argument",
        f"{shorten(info)} is no shape. Pass ShapeInfo(shapeDim, shape), with up to "
        f"{_MAX_DIMENSIONS} extents of 0 or more.",
    )


def frozen_shape(info: ShapeInfo) -> Shape:
    extents = extents_of(info)
    original = extents_of(ShapeInfo(info.originalShapeDim, info.originalShape)) or extents
    return tuple(extents), tuple(original), info.dataFormat


def shape_info(shape: Shape | None) -> ShapeInfo:
    extents, original, layout = shape or ((), (), DataFormat.ND)
    return ShapeInfo(len(extents), extents, len(original), original, layout)


class ShapedPointer(Pointer):
    """The pointer of a tensor that was given a shape, so that no other tensor pays for one."""

    __slots__ = ("shape",)
    shape: Shape

    @classmethod
    def of(cls, p: Pointer, shape: Shape) -> Pointer:
        shaped = cls(p.buffer, p.dtype, p.origin, p.declared, p.limit, p.address, p.nibble)
        shaped.shape = shape
        return shaped

    def advanced(self, elements: int) -> Pointer:
        return self.of(super().advanced(elements), self.shape)


def shape_of(pointer: Pointer | None) -> Shape | None:
    return pointer.shape if isinstance(pointer, ShapedPointer) else None
