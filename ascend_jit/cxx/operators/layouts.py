"""Where the fields of a tiling struct lie, as the compiler's debugging information has it."""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ascend_jit.cxx.building.compiling import Options, compile_source, is_systems
from ascend_jit.cxx.building.toolchain import Compiler, binutil, run
from ascend_jit.cxx.operators.twins import bare_name

_LINE = re.compile(
    r"^ *<(\d+)><([0-9a-f]+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)"
    r"|^ +<[0-9a-f]+> +DW_AT_(name|type|byte_size|encoding|data_member_location|count|upper_bound)"
    r" *: (?:\(\w[^)]*\):? )*(.*)",
    re.MULTILINE,
)
_STRUCTS = ("structure_type", "class_type")
_FLOAT = 4  # an encoding


class Leaf(NamedTuple):
    """A number, or an array of them."""

    path: str  # such as cube.baseM
    offset: int
    element: str  # such as "4-byte integer"
    size: int  # of all its elements


class Side(NamedTuple):
    """The host's or a kernel's sources, as they were built."""

    compiler: Compiler
    sources: tuple[Path, ...]
    options: Options

    def files(self) -> set[Path]:
        """Those of the user's that its build reads."""
        products = (compile_source(self.compiler, path, self.options) for path in self.sources)
        return {Path(f).resolve() for each in products for f in each.read if not is_systems(f)}

    def texts_defining(self, name: str) -> set[str]:
        head = re.compile(rf"\b(struct|class)\b[^;{{}}]*\b{re.escape(bare_name(name))}\b[^;(]*\{{")
        return set(filter(head.search, (file.read_text("latin-1") for file in self.files())))

    def leaves_of(self, name: str, size: int) -> list[Leaf] | None:
        """It builds the sources again. None, if the compiler does not describe the struct."""
        whole = ("-g2", "-fstandalone-debug") if self.compiler.is_clang else ("-g2",)
        options = self.options._replace(overrides=(*self.options.overrides, *whole))
        for path in self.sources:
            structs = _structs_in(compile_source(self.compiler, path, options).path)
            if (leaves := structs.get((bare_name(name), size))) is not None:
                return leaves
        return None


class _Entry(NamedTuple):
    tag: str
    values: dict[str, str]
    children: list["_Entry"]

    def number(self, name: str) -> int:
        return int(self.values.get(name, "0").split()[0], 0)


class _Types:
    """The entries of one object file, by their places."""

    def __init__(self, listing: str) -> None:
        self.entries: dict[int, _Entry] = {}
        parents: list[_Entry] = []
        for depth, place, tag, name, value in _LINE.findall(listing):
            if not tag:
                parents[-1].values[name] = value.strip()
                continue
            entry = self.entries[int(place, 16)] = _Entry(tag, {}, [])
            parents[int(depth) :] = [entry]
            if len(parents) > 1:
                parents[-2].children.append(entry)

    def type_of(self, entry: _Entry) -> _Entry:
        """Past any aliases and qualifiers."""
        found = self.entries[int(re.sub(r"[<>]|,.*", "", entry.values["type"]).split()[0], 16)]
        is_alias = found.tag in ("typedef", "const_type", "volatile_type")
        return self.type_of(found) if is_alias else found

    def leaves(self, kind: _Entry, path: str, offset: int) -> Iterator[Leaf]:
        extents = []
        while kind.tag == "array_type":
            extents += [e.number("count") or e.number("upper_bound") + 1 for e in kind.children]
            kind = self.type_of(kind)
        size, places = kind.number("byte_size"), [*itertools.product(*map(range, extents))]
        if kind.tag not in _STRUCTS:
            element = f"{size}-byte {'float' if kind.number('encoding') == _FLOAT else 'integer'}"
            yield Leaf(path, offset, element, size * len(places))
            return
        for count, indices in enumerate(places):
            start = path + "".join(f"[{index}]" for index in indices)
            for member in kind.children:
                if "data_member_location" in member.values:
                    # The host's classes end their fields' names with _, and wrap the API's structs.
                    name = member.values.get("name", "").replace("fields_", "").removesuffix("_")
                    place = offset + count * size + member.number("data_member_location")
                    yield from self.leaves(
                        self.type_of(member), f"{start}.{name}".strip("."), place
                    )


@functools.cache
def _structs_in(path: Path) -> dict[tuple[str, int], list[Leaf]]:
    """Those that enrolling.h's ascendJitStruct was given, by their bare names and their sizes."""
    structs = {}
    # An object that holds two sides has a unit for each, and the listing's places tell them apart.
    types = _Types(run(binutil("readelf"), "--debug-dump=info", path).stdout)
    for entry in types.entries.values():
        if entry.values.get("name", "").startswith("ascendJitStruct<"):
            for child in entry.children:
                if child.tag == "template_type_param":
                    kind = types.type_of(child)
                    key = bare_name(kind.values.get("name", "")), kind.number("byte_size")
                    structs[key] = [*types.leaves(kind, "", 0)]
    return structs
