"""The problems of a sweep, from the rows of a case file."""

from dataclasses import replace
from typing import Any

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.fields import LIBRARY, PRODUCT_FIELDS, Fields
from ascend_jit.casefiles.opening import open_cases
from ascend_jit.casefiles.reader import Purpose, Reader
from ascend_jit.timing.launches import options_of
from ascend_jit.timing.options import PLAIN, choice
from ascend_jit.tuning.request import TEMPLATES
from ascend_jit.tuning.strategies import UNSEARCHED_OPTIONS, with_batches
from ascend_jit.tuning.sweep import SweepItem

TUNING = Purpose("tune", PRODUCT_FIELDS | {"extras", "timing"}, 100_000, refuses_misspelt=True)


def read_items(path: str, defaults: Fields) -> tuple[list[SweepItem], list[str]]:
    """An item for each row, and notes. `defaults` fill in what a row leaves out."""
    reader, items = Reader(path, TUNING, defaults), []
    for entry in open_cases(reader).entries:
        notes = list(entry.notes)
        items.append(_item(entry, notes))
        reader.remember(entry, notes)
    if not items:
        raise InputError("bad-file", f"{path} has a header and no rows. Add a row for each shape.")
    return items, reader.remarks()


def _item(entry: Entry, notes: list[str]) -> SweepItem:
    is_named = entry.id or entry.is_foreign or entry.suffix or not entry.line
    name = entry.name if is_named else f"line {entry.line}"
    if entry.skip:
        return SweepItem(name, entry.problem, skip=entry.skip)
    if entry.problem is not None:
        try:
            return SweepItem(name, entry.problem, _request(entry, notes))
        except AscendError as error:
            entry = entry.refused(error)
    assert entry.error is not None
    if entry.is_foreign and (entry.is_not_emulated or entry.error.code == "bad-argument"):
        return SweepItem(name, None, skip=entry.reason)
    return SweepItem(name, None, error=entry.error)


def _request(entry: Entry, notes: list[str]) -> dict[str, Any]:
    """What the row asks of the search, in place of the sweep's own request."""
    given = entry.fields
    if (entry.ranks or 1) > 1:
        raise InputError(
            "bad-argument",
            f"ranks is {entry.ranks}, but the tuner takes one chip's product. Tune that alone, and "
            "time the whole with estimate.",
        )
    request: dict[str, Any] = {} if entry.cores is None else {"cores": entry.cores}
    if "split_k" in given:
        request["split_k"] = given["split_k"]
    if (template := given.get("template")) in (LIBRARY, "basic_api"):
        notes.append(f"The tuner has no template {template}, so such rows get the command's.")
    elif template:
        request["template"] = choice(template, "template", TEMPLATES)
    options = options_of(given, notes)
    if entry.hf32:
        options = replace(options, hf32=True)
    if entry.batches:
        options = with_batches(options, entry.batches)
    plain = {name: getattr(PLAIN, name) for name in UNSEARCHED_OPTIONS}
    if dropped := [name for name in plain if getattr(options, name) != plain[name]]:
        notes.append(f"The tuner cannot search with {', '.join(dropped)}, so that is left out.")
    return request | {"options": replace(options, **plain)}
