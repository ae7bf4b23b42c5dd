"""The HTML report: one file, with no script and nothing to fetch."""

import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import ascii_uppercase
from typing import Any, NamedTuple

from ascend_jit import __version__
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.files.text import write_bytes
from ascend_jit.host.explain import describe
from ascend_jit.host.tiling_files import as_path
from ascend_jit.timing import Estimate
from ascend_jit.tuning import table, words
from ascend_jit.tuning.ranking import Candidate, Ranking, Yardsticks
from ascend_jit.tuning.ties import Entrant

MOST_STRATEGIES = 1000
_MOST_DRAWN = 8
_RUNNERS_UP = 3  # that are drawn, if there is room

Subject = Ranking | Estimate | Candidate | Iterable[Estimate | Candidate] | Mapping[str, Estimate]


class _Row(NamedTuple):
    candidate: Candidate
    letter: str  # empty if it is not drawn
    colour: str
    picture: str


def save_report(subject: Subject, path: str | os.PathLike[str]) -> None:
    """Write a page about a ranking, one estimate, or several to set side by side.

    Give several as a list or by name. Their gains are counted against the first.
    """
    target = as_path(path)
    if isinstance(subject, Ranking) and subject:
        listed, notes, best = table.listed(subject), table.notes(subject), subject[0]
        wanted = [best, subject.vendor, subject.default, *subject.given, subject.plain]
        wanted += [subject.other, *subject[1:][:_RUNNERS_UP]]
        baseline = None if subject.default.failure else "the default tiling"
        searched, vendor = subject.searched, subject.vendor
    else:
        listed = _side_by_side(subject)
        best = min(listed, key=lambda one: one.estimate.total_us)
        wanted, baseline, searched = [best, *listed], listed[0].name, 0
        vendor = None
        notes = [table.about_ties(best, "the fastest", "the first row")] * (len(listed) > 1)
    drawn = list({id(one): None for one in wanted if one and not one.failure})[:_MOST_DRAWN]
    page = _page(
        listed, drawn, best=best, notes=notes, baseline=baseline, searched=searched, vendor=vendor
    )
    write_bytes(target, page.encode(errors="replace"))


def _side_by_side(subject: Any) -> list[Candidate]:
    if isinstance(subject, Mapping):
        named = [(str(name), one) for name, one in subject.items()]
    else:
        several = subject if isinstance(subject, Iterable) else [subject]
        named = [(getattr(one, "name", str(place)), one) for place, one in enumerate(several, 1)]
    estimates = [one.estimate if isinstance(one, Candidate) else one for _, one in named]
    are_estimates = all(isinstance(one, Estimate) for one in estimates)
    if not (are_estimates and 1 <= len(named) <= MOST_STRATEGIES):
        raise InputError(
            "bad-argument",
            f"A report takes what tune returns, or 1 to {MOST_STRATEGIES} results of estimate, "
            f"not {shorten(subject)}.",
        )
    best = min(estimates, key=lambda one: one.total_us)
    yardsticks, pairs = (
        Yardsticks(Entrant(best), Entrant(estimates[0])),
        zip(named, estimates, strict=True),
    )
    return [yardsticks.candidate(name, Entrant(one)) for (name, _), one in pairs]


def _page(listed: list[Candidate], drawn: list[int], **values: Any) -> str:
    import jinja2  # these two are slow to import, and only a report needs them

    from ascend_jit.tuning import plots, timeline_plot

    rows, keys = [], zip(ascii_uppercase, plots.COLOURS, strict=False)
    with plots.house_style():
        for one in listed:
            key = (
                (*next(keys), plots.details(table.as_run(one)))
                if id(one) in drawn
                else ("", "", "")
            )
            rows.append(_Row(one, *key))
        by_letter = {row.letter: table.as_run(row.candidate) for row in rows if row.letter}
        overview = plots.overview(by_letter)
        runs = {
            row.letter: row.candidate.timelines
            for row in rows
            if row.letter and row.candidate.timelines
        }
        colours = {row.letter: row.colour for row in rows}
        values["timelines"] = runs and timeline_plot.side_by_side(runs, colours)
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    engine = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    values |= {"words": words, "describe": describe, "table": table, "version": __version__}
    return engine.from_string(source).render(rows=rows, overview=overview, **values)
