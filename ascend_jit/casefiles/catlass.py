"""The results of CATLASS's tuner: each row becomes a case with that row's tiles."""

import re
from collections.abc import Iterator

from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.casefiles.entry import Entry, Measured
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.reader import Reader
from ascend_jit.files.tables import Row, Table, column_key

HEADERS = [(name, *"mnkABC") for name in ("description", "task_duration(us)")]
_TILES = re.compile(
    r"(\d{1,6})x(\d{1,6})x(\d{1,6})_(\d{1,6})x(\d{1,6})x(\d{1,6})(?:_swizzle(\d{1,6}x[01]))?\w*$"
)
_LAYOUTS = {  # the format, and whether the matrix is stored transposed
    **dict.fromkeys(("row", "rowmajor"), ("ND", False)),
    **dict.fromkeys(("column", "col", "columnmajor"), ("ND", True)),
    "zn": ("NZ", False),
    "nz": ("NZ", True),
}


def read(table: Table, reader: Reader) -> Iterator[Entry]:
    if reader.purpose.runs:
        reader.notes.append(
            "The L0 tile became the base block and the L1 tile the steps. The emulation uses our "
            "tiler's shares; the prediction deals out L1 tiles in the swizzle's order, as CATLASS "
            "does."
        )
    for row in table:
        fields: Fields = {"cores": "all"} if reader.purpose.runs else {}
        try:
            fields["id"] = row.text("case_id") and f"case{row.text('case_id')}"
            tiles = _TILES.search(row.raw("description").lower())
            fields |= _fields(row)
            if "measured_us" in reader.purpose.fields:
                fields["measured_us"] = max(row.number("task_duration(us)") or 0, 0) or None
        except AscendError as error:
            yield reader.refused(fields, row.line, error)
            continue
        entry = reader.entry(fields, row.line)
        if entry.problem and tiles:
            entry = _tiled(entry, tiles)
        elif entry.problem:
            entry = entry._replace(notes=("The description names no tiles; used our tiler's.",))
        yield entry


def _fields(row: Row) -> Fields:
    operation = row.text("operation") or "Gemm"
    if column_key(operation) != "gemm":
        raise unsupported(f"The operation {shorten(operation)}")
    fields: Fields = {axis: row.integer(axis) for axis in "mnk"}
    dtypes = []
    for name in "abc":
        dtype, colon, layout = map(str.strip, row.raw(name).replace("\uff1a", ":").partition(":"))
        if not colon:
            raise InputError("bad-cell", f"{name.upper()} is {shorten(dtype)}; give dtype:layout.")
        if layout.lower() not in _LAYOUTS or (name == "c" and _LAYOUTS[layout.lower()][1]):
            raise unsupported(f"The layout {shorten(layout)} for {name.upper()}")
        fields[f"{name}_format"], fields[f"trans_{name}"] = _LAYOUTS[layout.lower()]
        dtypes.append(dtype)
    if dtypes[0].lower() != dtypes[1].lower():
        raise unsupported(f"A product of {dtypes[0]} and {dtypes[1]}")
    del fields["trans_c"]
    return fields | {"dtype": dtypes[0], "out_dtype": dtypes[2]}


def _tiled(entry: Entry, tiles: re.Match[str]) -> Entry:
    extents = [int(extent) for extent in tiles.groups()[:6]]
    l1, l0 = extents[:3], extents[3:]
    steps = [max(outer // max(inner, 1), 1) for outer, inner in zip(l1, l0, strict=True)]
    given = dict(zip(("baseM", "baseN", "baseK"), l0, strict=True))
    given |= dict(zip(("stepM", "stepN", "stepKa", "stepKb"), [*steps, steps[2]], strict=True))
    options = f"round_robin;swizzle={tiles[7]}" if tiles[7] else "round_robin"
    kernel = Measured("basic_api", options, (l1[0], l1[1]))
    # The tuner numbers its rows afresh in each run, so the tiles name a case better.
    return entry._replace(id="", suffix=f"-{tiles[0]}", tiling=given, measured_on=kernel)
