"""Tilings, which cross between C++ and Python as bytes."""

import copy
import functools
import struct
from typing import Any

from ascend_jit import host
from ascend_jit.base.errors import InputError
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.running import sites
from ascend_jit.host import MatmulApiTiling, TCubeTiling, TilingData
from ascend_jit.host.cube_tiling import Declared

_MAX_REMEMBERED = 4096

# Bytes cannot hold the types that a tiler was given, so a kernel gets those back by the values.
# Where two tilers with other types made the same values, the entry is None.
_declared: dict[bytes, Declared | None] = {}
failures: list[tuple[int, str]] = []  # the latest GetTiling's site and reason, if it failed


def remember(value: Any, is_only_one: bool = False) -> None:
    """The types of a tiling, or of those inside a struct. `is_only_one` forgets any earlier."""
    if isinstance(value, TilingData):
        for field in vars(value).values():
            remember(field, is_only_one)
    elif isinstance(value, TCubeTiling):
        data, declared = bytes(value), getattr(value, "declared", None)
        is_agreed = is_only_one or _declared.get(data, declared) == declared
        if len(_declared) >= _MAX_REMEMBERED:
            _declared.clear()
        _declared[data] = declared if is_agreed else None


def cube_tiling(data: bytes) -> TCubeTiling:
    tiling = copy.copy(_parsed(data))
    tiling.declare(_declared.get(data))
    return tiling


_parsed = functools.lru_cache(256)(TCubeTiling.from_bytes)


def get_tiling(tiler: MatmulApiTiling) -> bytes:
    """The status, and then the tiling."""
    tiling, tiler.is_lenient = TCubeTiling(), False
    status = tiler.GetTiling(tiling)
    failures[:] = [(sites.current_site(), tiler.last_error)] if status else []
    if not status:
        remember(tiling)
    return struct.pack("q", status) + bytes(tiling)


def require_room(capacity: int) -> None:
    tiling = TCubeTiling()
    tiling.SaveToBuffer(bytearray(tiling.GetDataSize()), capacity)


def latest_failure() -> str:
    """Programs often go on after one, so it explains what goes wrong next."""
    return "".join(f"{placed('GetTiling', line_at(site))} failed: {why}" for site, why in failures)


def require_struct_room(capacity: int, size: int) -> None:
    """`size` may end in up to 7 bytes of padding."""
    if capacity + 8 <= size:
        raise InputError(
            "buffer-too-small",
            f"The tiling takes {size} bytes, but the buffer has room for {capacity}. Size it with "
            "GetDataSize().",
        )


def uint32_bytes(values: tuple[int, ...]) -> bytes:
    return struct.pack(f"{len(values)}I", *(value % 2**32 for value in values))


@functools.lru_cache(256)
def softmax_tiling(*fields: int) -> host.SoftMaxTiling:
    return host.SoftMaxTiling.from_bytes(uint32_bytes(fields))


def made_softmax_tiling(shape: tuple[int, ...], size: int, room: int) -> host.SoftMaxTiling:
    host.SoftMaxTilingFunc(shape, size, room, tiling := host.SoftMaxTiling())
    return tiling


def made_flash_tiling(
    shape: tuple[int, ...], size: int, sum_size: int, room: int, *flags: bool
) -> host.SoftMaxTiling:
    tiling = host.SoftMaxTiling()
    host.SoftMaxFlashV2TilingFunc(shape, size, sum_size, room, tiling, *flags)
    return tiling
