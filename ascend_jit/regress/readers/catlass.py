"""The results of CATLASS's tuner: each row becomes a case with that row's tiles."""

import re
from collections.abc import Iterator

from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.files.tables import Row, Table, column_key
from ascend_jit.host import check_tiling
from ascend_jit.regress.builder import Builder, label_of
from ascend_jit.regress.fields import Fields
from ascend_jit.trial.case import Case, Measured
from ascend_jit.trial.tilings import tiling_for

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


def read(table: Table, builder: Builder) -> Iterator[Case]:
    builder.notes.append(
        "The L0 tile became the base block and the L1 tile the steps. The emulation uses our "
        "tiler's shares; the prediction deals out L1 tiles in the swizzle's order, as CATLASS does."
    )
    for row in table:
        fields: Fields = {}
        try:
            fields["id"] = row.text("case_id") and f"case{row.text('case_id')}"
            tiles = _TILES.search(row.raw("description").lower())
            fields |= _fields(row)
        except AscendError as error:
            yield builder.refused(fields, row.line, error)
            continue
        case = builder.case(fields, row.line)
        if case.problem and tiles:
            # The tuner numbers its rows afresh in each run, so the tiles name a case better.
            case = _tiled(case, [int(extent) for extent in tiles.groups()[:6]], tiles[7])
            case = case._replace(id=f"{label_of(case)}-{tiles[0]}")
        elif case.problem:
            case = case._replace(notes=("The description names no tiles; used our tiler's.",))
        yield case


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
    time = row.number("task_duration(us)")
    fields["measured_us"] = time if time and time > 0 else None
    return fields | {"dtype": dtypes[0], "out_dtype": dtypes[2], "cores": "all"}


def _tiled(case: Case, tiles: list[int], swizzle: str | None) -> Case:
    assert case.problem is not None
    l1, l0 = tiles[:3], tiles[3:]
    steps = [max(outer // max(inner, 1), 1) for outer, inner in zip(l1, l0, strict=True)]
    given = dict(zip(("baseM", "baseN", "baseK"), l0, strict=True))
    given |= dict(zip(("stepM", "stepN", "stepKa", "stepKb"), [*steps, steps[2]], strict=True))
    try:
        faults = check_tiling(case.problem, tiling_for(case.problem, given, case.cores or 1))
    except AscendError as error:
        faults = [error]  # type: ignore[list-item]
    if faults:
        note = f"Matmul cannot use these tiles, so our tiler's were used. {faults[0]}"
        return case._replace(notes=(note,))
    options = f"round_robin;swizzle={swizzle}" if swizzle else "round_robin"
    return case._replace(tiling=given, measured_on=Measured("basic_api", options, (l1[0], l1[1])))
