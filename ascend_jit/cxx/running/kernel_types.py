"""The cores that a kernel runs on, where its source does not say.

The vendor's compiler goes by the instructions that the kernel reaches. Our headers call a marker
for each kind of core, and the library's relocations show which markers a kernel's body reaches.
"""

import functools
import struct
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ascend_jit.ascendc.kernel import KernelMetaType
from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError
from ascend_jit.cxx.running import sites

_CUBE, _VECTOR = b"ascend_jit_uses_cube", b"ascend_jit_uses_vectors"
_FLAGS = b"_ZN7AscendC16CrossCoreSetFlag", b"_ZN7AscendC17CrossCoreWaitFlag"  # as names begin
_MARKERS = _CUBE, _VECTOR, *_FLAGS

# The parts of a 64-bit ELF file that are needed here.
_SECTION = np.dtype(
    {"names": ["type", "flags", "offset", "size", "link", "info"], "itemsize": 64,
     "formats": ["u4", "u8", "u8", "u8", "u4", "u4"], "offsets": [4, 8, 24, 32, 40, 44]}
)  # fmt: skip
_SYMBOL = np.dtype(
    {"names": ["name", "info", "address", "size"], "formats": ["u4", "u1", "i8", "i8"],
     "offsets": [0, 4, 8, 16]}
)  # fmt: skip
_RELOCATION = np.dtype([("place", "i8"), ("kind", "u4"), ("symbol", "u4"), ("addend", "i8")])
_SYMBOL_TABLE, _RELOCATIONS, _IS_LOADED = 2, 4, 2
_OBJECT, _FUNCTION, _WHOLE_SECTION = 1, 2, 3


def inferred_type(bodies: Iterable[int]) -> KernelMetaType:
    """`bodies` has the address of the kernel's code for each kind of core, the vectors' first."""
    on_vectors, *others = [*map(_markers_from, bodies)] or [set[bytes]()]
    if _CUBE not in on_vectors.union(*others):
        return KernelMetaType.KERNEL_TYPE_AIV_ONLY
    # Code of their own that only copies marks nothing, but it must signal to the cube.
    has_own_flags = _CUBE not in on_vectors and not on_vectors.isdisjoint(_FLAGS)
    if _VECTOR in on_vectors or has_own_flags:
        return KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2
    return KernelMetaType.KERNEL_TYPE_AIC_ONLY


def _markers_from(address: int) -> set[bytes]:
    path, base = sites.library_at(address)
    if address - base not in _graph_of(path).parts:
        raise InputError(
            "bad-program",
            "A kernel states no type, and its library is stripped of the symbols that would "
            "show it. Do not strip it, or mark the kernel __cube__, __vector__ or __mix__.",
        )
    return _graph_of(path).markers_from(address - base)


class _Graph(NamedTuple):
    """A library's functions and tables, each by its address."""

    parts: set[int]
    mentions: dict[int, set[int]]
    markers: dict[int, set[bytes]]

    def markers_from(self, start: int) -> set[bytes]:
        reached, new = set[int](), {start}
        while new:
            reached |= new
            new = {other for each in new for other in self.mentions.get(each, ())} - reached
        return {marker for each in reached for marker in self.markers.get(each, ())}


@functools.cache
def _graph_of(path: str) -> _Graph:
    data = Path(path).read_bytes()
    start, count = struct.unpack_from("40xQ12xH", data)
    sections = np.frombuffer(data, _SECTION, count, start)

    def rows(section: np.void, kind: np.dtype[np.void]) -> Array:
        return np.frombuffer(data, kind, int(section["size"]) // kind.itemsize, section["offset"])

    graph = _Graph(set(), defaultdict(set), defaultdict(set))
    for section in sections[sections["type"] == _RELOCATIONS]:
        table = sections[section["link"]]
        if table["type"] == _SYMBOL_TABLE and sections[section["info"]]["flags"] & _IS_LOADED:
            names = data[sections[table["link"]]["offset"] :]
            _add(graph, rows(section, _RELOCATION), rows(table, _SYMBOL), names)
    return graph


def _add(graph: _Graph, relocations: Array, symbols: Array, names: bytes) -> None:
    kinds = symbols["info"] % 16
    parts = np.sort(
        symbols[np.isin(kinds, (_OBJECT, _FUNCTION)) & (symbols["size"] > 0)], order="address"
    )

    graph.parts.update(parts["address"].tolist())

    def holders_of(addresses: Array) -> Array:
        nearest = parts[np.searchsorted(parts["address"], addresses, "right") - 1]
        return np.where(addresses < nearest["address"] + nearest["size"], nearest["address"], -1)

    targets = symbols[relocations["symbol"]]
    # A static function is a place in its section. On x86 that is given as 4 bytes too early.
    is_static = kinds[relocations["symbol"]] == _WHOLE_SECTION
    addresses = targets["address"] + (relocations["addend"] + 4) * is_static
    columns = holders_of(relocations["place"]), holders_of(addresses), targets["name"]
    for source, target, name in set(zip(*(column.tolist() for column in columns), strict=True)):
        if source >= 0:
            graph.mentions[source].add(target)
            graph.markers[source].update(m for m in _MARKERS if names.startswith(m, name))
