"""Tuning many problems, and the table that comes of it."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, fields
from functools import partial
from typing import Any, NamedTuple

from ascend_jit.base.errors import AscendError, KernelError
from ascend_jit.chips.problem import Problem
from ascend_jit.host import make_tiling
from ascend_jit.timing import TILING_FIELDS, score
from ascend_jit.tuning.strategies import batches_of, has_spare_shares
from ascend_jit.tuning.tuner import tune
from ascend_jit.workers import Pool, map_items

Record = dict[str, Any]

SWEEP_VERSION = 1
COLUMNS = (
    *("id", *(field.name for field in fields(Problem)), "status", "rank", "predicted_us"),
    *("default_us", "speedup", "ties_default", "bottleneck", "reason", "template", *TILING_FIELDS),
    *("extras", "outside_calibration", "verified", "message", "vendor_us", "vendor_speedup"),
    *("ties_vendor", "unsupported", "plain_us", "kernel_needs", "batch_a", "batch_b"),
    *("deals_shares", "version"),
)

_FLOATS = ("predicted_us", "default_us", "speedup", "vendor_us", "vendor_speedup", "plain_us")
_INTEGERS = ("rank", *TILING_FIELDS, "batch_a", "batch_b")
_FLAGS = ("ties_default", "outside_calibration", "verified", "ties_vendor", "deals_shares")
_TEXTS = ("status", "bottleneck", "reason", "template", "extras", "unsupported", "kernel_needs")


class SweepItem(NamedTuple):
    """A problem to tune, or why a row gives none."""

    id: str
    problem: Problem | None
    request: Mapping[str, Any] = {}  # arguments of `tune`, in place of the sweep's
    error: AscendError | None = None
    skip: str | None = None


def sweep(
    entries: Mapping[int, SweepItem], pool: Pool, verify: bool, **request: Any
) -> Generator[tuple[int, list[Record]], None, None]:
    """Each entry's key and records, as it finishes. One that fails does not stop the rest."""
    usable = []
    for position, entry in entries.items():
        if entry.error:
            yield position, [_failure(entry, entry.error)]
        elif entry.skip:
            yield position, [_blank(entry) | {"status": "skip", "message": entry.skip}]
        else:
            usable.append(position)
    finished = map_items(
        partial(_records, verify=verify, request=request),
        [entries[position] for position in usable],
        pool,
        prepare=load_model,
        bytes_of=partial(_bytes_to_verify, request=request) if verify else None,
    )
    with closing(finished):
        for done in finished:
            records = [_failure(done.item, done.error)] if done.error else done.value
            yield usable[done.position], records


def cells_of(record: Record) -> list[Any]:
    return [int(cell) if isinstance(cell, bool) else cell for cell in record.values()]


def record_from(entry: SweepItem, cells: Sequence[str]) -> Record:
    """The record of a tuned entry, from the cells that were written for it."""
    row = dict(zip(COLUMNS, cells, strict=True))
    record = _blank(entry) | {name: row[name].removeprefix("'") for name in _TEXTS}
    record |= {name: int(row[name]) for name in _INTEGERS if row[name]}
    record |= {name: float(row[name]) for name in _FLOATS if row[name]}
    return record | {name: row[name] == "1" for name in _FLAGS if row[name]}


def load_model() -> None:
    problem = Problem(1, 1, 1)
    score(problem, [make_tiling(problem)])


def _bytes_to_verify(entry: SweepItem, request: dict[str, Any]) -> int:
    from ascend_jit.tuning.verifying import bytes_needed

    options = {**request, **entry.request}["options"]
    return bytes_needed(entry.problem, options) if isinstance(entry.problem, Problem) else 0


def _records(entry: SweepItem, verify: bool, request: dict[str, Any]) -> list[Record]:
    assert isinstance(entry.problem, Problem)
    ranking = tune(entry.problem, **{**request, **entry.request})
    assert ranking.vendor is not None
    batch_a, batch_b = batches_of(ranking[0].options) or (None, None)
    records = [
        _blank(entry)
        | {name: getattr(one.tiling, name) for name in TILING_FIELDS}
        | {
            "status": "pass",
            "rank": rank,
            "predicted_us": round(one.estimate.total_us, 3),
            "default_us": round(ranking.default.estimate.total_us, 3),
            "speedup": round(one.speedup, 4),
            "ties_default": one.ties_default,
            "bottleneck": one.estimate.bottleneck,
            "reason": one.reason,
            "template": one.template,
            "extras": str(one.options),
            "outside_calibration": one.estimate.outside_calibration,
            "vendor_us": round(ranking.vendor.total_us, 3),
            "vendor_speedup": round(ranking.vendor.total_us / one.total_us, 4),
            "ties_vendor": one.ties_vendor,
            "unsupported": "; ".join(one.unsupported),
            "plain_us": one.plain_us and round(one.plain_us, 3),
            "kernel_needs": " ".join(one.kernel_needs),
            "batch_a": batch_a,
            "batch_b": batch_b,
            "deals_shares": has_spare_shares(one.estimate),
        }
        for rank, one in enumerate(ranking, 1)
    ]
    if verify:
        try:
            records[0]["verified"] = ranking[0].verify()
        except AscendError as error:  # too large for this host, say: the tiling is still of use
            records[0] |= _verdict(error)
        if records[0]["verified"] is False:
            records[0] |= {"status": "fail", "message": "The emulated result is wrong."}
    return records


def _blank(entry: SweepItem) -> Record:
    described = asdict(entry.problem) if isinstance(entry.problem, Problem) else {}
    return dict.fromkeys(COLUMNS) | {"id": entry.id, "version": SWEEP_VERSION} | described


def _verdict(error: AscendError) -> Record:
    return {"status": "fail" if isinstance(error, KernelError) else "error", "message": str(error)}


def _failure(entry: SweepItem, error: AscendError) -> Record:
    return _blank(entry) | _verdict(error)
