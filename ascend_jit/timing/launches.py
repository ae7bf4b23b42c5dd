"""The launches that a case file describes, with or without the times that a chip took for them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ascend_jit.base.dtypes import accumulator_of, as_dtype, float16
from ascend_jit.base.errors import AscendError, shorten
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.fields import LIBRARY, PRODUCT_FIELDS, TIMES, Fields
from ascend_jit.casefiles.opening import open_cases
from ascend_jit.casefiles.reader import Purpose, Reader
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.chips.combinations import combination_fault
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.timing.cases import require_usable
from ascend_jit.timing.completion import complete_tiling
from ascend_jit.timing.measurements import Measurement, require_time
from ascend_jit.timing.model.records import TILING_FIELDS
from ascend_jit.timing.options import (
    PLAIN,
    TEMPLATES,
    Options,
    Overlap,
    batched,
    choice,
    parse_items,
)
from ascend_jit.timing.result import Pipes

_CACHES = {"msprof": "cold", "event_loop": "event_loop", "cold": "cold", "warm": "warm"}
# Hand-written tilings leave these unset, and a 0 then says no more than an empty cell.
_MAY_STAY_ZERO = [name for name in TILING_FIELDS if name.startswith(("step", "depth", "db"))]
_FORMATS = {"zn": "NZ", "vector": "ND"}  # that load like one of ours


def _stand_ins(given: Fields, notes: list[str]) -> None:
    """Published times include kernels that the cube alone cannot make. Time their nearest."""
    find_chip(given.get("soc", DEFAULT_SOC))  # first, since other chips have other types
    dtype = as_dtype(given.get("dtype", "float16"))
    out = as_dtype(given.get("out_dtype") or accumulator_of(dtype), "out_dtype")
    stand_in = {16: float16, 32: accumulator_of(dtype)}.get(out.bits, out)
    if combination_fault(dtype, out, None) and not combination_fault(dtype, stand_in, None):
        notes.append(f"The cube makes no {out} from {dtype}, so C is timed as {stand_in}.")
        given["out_dtype"] = stand_in.name
    for name in ("a_format", "b_format", "c_format"):
        if layout := _FORMATS.get(given.get(name, "").lower()):
            notes.append(f"{name} is {given[name]}, which is timed as {layout}.")
            given[name] = layout


_FIELDS = PRODUCT_FIELDS | {
    *(*TILING_FIELDS, "tiling", "tiling_index", "block_dim"),
    *(*TIMES, "extras", "timing", "suspect", "note"),
}
ESTIMATING = Purpose("estimate", _FIELDS, 200_000, adjust=_stand_ins)
CALIBRATING = ESTIMATING._replace(
    command="calibrate", fields=_FIELDS | {"mte2_us", "study", "source"}
)


@dataclass(frozen=True)
class MeasuredRow:
    """A file's row: a measurement, or the reason why it gives none."""

    entry: Entry
    measurement: Measurement | None = None
    overlap: Overlap | None = None  # of an MC2 operator, which a fit has no use for
    notes: tuple[str, ...] = ()
    skip: str | None = None
    error: AscendError | None = None


def read_launches(
    paths: Sequence[str], purpose: Purpose, defaults: Fields, report: Callable[[list[str]], None]
) -> Iterator[MeasuredRow]:
    """Every row of the files. `defaults` fill in what a row leaves out.

    `report` is handed the notes on each file, once that has been read.
    """
    readers = [Reader(path, purpose, defaults) for path in paths]
    for reader, file in [(reader, open_cases(reader)) for reader in readers]:
        for row in map(_row, file.entries):
            reader.remember(row.entry, row.notes)
            yield row
        report(reader.remarks())


def options_of(fields: Fields, notes: list[str]) -> Options:
    """A row's strategies, and the state of L2."""
    given = parse_items(fields.get("extras", ""))
    if unknown := [name for name in given if not hasattr(PLAIN, name)]:
        notes.append(f"The model has no strategy {shorten(', '.join(unknown))}; it is left out.")
    options = Options.of({name: value for name, value in given.items() if name not in unknown})
    if timing := fields.get("timing"):
        options = replace(options, cache=_CACHES[choice(timing, "timing", tuple(_CACHES))])
    return options


def _row(entry: Entry) -> MeasuredRow:
    if entry.skip:
        return MeasuredRow(entry, skip=entry.skip)
    if entry.error is None:
        try:
            return _timed(entry)
        except AscendError as error:
            entry = entry.refused(error)
    assert entry.error is not None
    if entry.is_not_emulated or entry.error.code == "unsupported":
        return MeasuredRow(entry, skip=entry.reason)
    return MeasuredRow(entry, error=entry.error)


def _timed(entry: Entry) -> MeasuredRow:
    given, problem, notes = entry.fields, entry.problem, list(entry.notes)
    assert problem is not None
    if entry.is_foreign and entry.measured_us and (entry.hf32 or not entry.measured_on):
        return MeasuredRow(entry, skip="The model cannot describe its kernel.")
    if entry.measured_on and entry.measured_on.share:
        given = given | {
            "template": entry.measured_on.template,
            "extras": entry.measured_on.options,
        }
    options, overlap = options_of(given, notes), None
    if entry.hf32:
        options = replace(options, hf32=True)
    if entry.batches and entry.batches[0] != entry.batches[1]:
        options = batched(options, entry.batches)
    elif entry.batches:
        options = replace(options, batch=entry.batches[0])
    if entry.ranks and entry.ranks > 1:
        overlap = Overlap(entry.op, entry.ranks)
        if entry.op == "all_gather_matmul":  # a row gives one rank's part of A
            problem = replace(problem, m=problem.m * entry.ranks)
    template = choice(given.get("template", "mdl"), "template", (*TEMPLATES, LIBRARY))
    tiling = None if template == LIBRARY else _tiling(entry, problem, options, notes)
    if tiling and "template" not in given and tiling.stepKa == tiling.stepKb == 0:
        template = "norm"
    notes += _overruled(entry, tiling)
    for name in (*TIMES, "mte2_us"):
        require_time(given.get(name), name)
    measurement = Measurement(
        problem,
        tiling,
        "mdl" if template == LIBRARY else template,
        options,
        total_us=entry.measured_us,
        pipes=tuple(given.get(f"{pipe}_us") or None for pipe in Pipes._fields),
        study=given.get("study") or given.get("source", ""),
        source=given.get("source", ""),
        is_suspect=given.get("suspect") or given.get("note", "").lower().startswith("suspect"),
    )
    return MeasuredRow(entry, measurement, overlap, tuple(notes))


def _overruled(entry: Entry, tiling: TCubeTiling | None) -> list[str]:
    """Notes on what the row asks for, and the launch that is timed does not follow."""
    given, own = entry.fields, entry.tiling or {}
    if tiling is None:
        asked = own.keys() - {"isBias"} or given.keys() & {"block_dim", "cores"}
        note = "The vendor's operator chooses its own cores and tiling, not the row's."
        return [note] if asked or given.get("split_k") else []
    used = tiling.usedCoreNum
    left = [f"cores {entry.cores}"] * (entry.cores is not None and used > entry.cores)
    left += [f"block_dim {given.get('block_dim')}"] * (given.get("block_dim", used) != used)
    left += ["split_k"] * bool(given.get("split_k") and own.get("singleCoreK", 0) >= tiling.Ka)
    note = f"The row's tiling or block_dim, on {used} cores, is timed despite {', '.join(left)}."
    return [note] if left else []


def _tiling(entry: Entry, problem: Problem, o: Options, notes: list[str]) -> TCubeTiling | None:
    """The row's tiling, completed as the tiler would have; None for the vendor's operator."""
    given, own = entry.fields, dict(entry.tiling or {})
    if "M" in own:  # a whole tiling, from a file
        return TCubeTiling(**own)
    if "block_dim" in given:
        own.setdefault("usedCoreNum", given["block_dim"])
    if entry.measured_on and (share := entry.measured_on.share):
        own |= {"singleCoreM": share[0], "singleCoreN": share[1]}
    known = {
        name: own[name]
        for name in TILING_FIELDS
        if name in own and (own[name] or name not in _MAY_STAY_ZERO)
    }
    split_k = given.get("split_k", False)
    if not known and (entry.cores is not None or split_k):
        cores = 1 if entry.cores is None and o.batch > 1 else entry.cores
        return make_tiling(problem, cores, split_k=split_k or o.split_k)
    is_tiled = entry.has_tiling_columns and not entry.ranks
    is_tiled |= "template" in given or entry.cores is not None or split_k
    if not (is_tiled or known.keys() - {"usedCoreNum"}):
        return None
    require_usable(known)
    if entry.cores is not None:
        require_usable({"usedCoreNum": entry.cores})
    if unknown := [name for name in TILING_FIELDS if name not in known]:
        notes.append(f"The tiler's defaults stand in for {', '.join(unknown)}.")
    return complete_tiling(problem, known, replace(o, split_k=split_k or o.split_k), entry.cores)
