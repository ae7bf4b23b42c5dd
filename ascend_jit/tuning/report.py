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
from ascend_jit.tuning import ranking, words
from ascend_jit.tuning.ranking import Candidate, Ranking, compared

MOST_STRATEGIES = 1000
_MOST_DRAWN = 8
_RUNNERS_UP = 2  # that are drawn, if there is room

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
        listed, notes, best = ranking.listed(subject), ranking.notes(subject), subject[0]
        wanted = [best, subject.default, *subject.given, subject.other, *subject[1:][:_RUNNERS_UP]]
        baseline, searched = "the default tiling", subject.searched
    else:
        listed = _side_by_side(subject)
        best = min(listed, key=lambda one: one.estimate.total_us)
        wanted, baseline, searched = [best, *listed], listed[0].name, 0
        notes = [ranking.about_ties(best.estimate, "the first row")] * (len(listed) > 1)
    drawn = list({id(one): None for one in wanted if one})[:_MOST_DRAWN]
    page = _page(listed, drawn, best=best, notes=notes, baseline=baseline, searched=searched)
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
    pairs = zip(named, estimates, strict=True)
    return [compared(name, one, estimates[0], best) for (name, _), one in pairs]


def _page(listed: list[Candidate], drawn: list[int], **values: Any) -> str:
    import jinja2  # these two are slow to import, and only a report needs them

    from ascend_jit.tuning import plots

    rows, keys = [], zip(ascii_uppercase, plots.COLOURS, strict=False)
    with plots.house_style():
        for one in listed:
            key = (*next(keys), plots.details(one.estimate)) if id(one) in drawn else ("", "", "")
            rows.append(_Row(one, *key))
        by_letter = {row.letter: row.candidate.estimate for row in rows if row.letter}
        overview = plots.overview(by_letter)
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    engine = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    values |= {"words": words, "describe": describe, "gain": ranking.gain, "version": __version__}
    return engine.from_string(source).render(rows=rows, overview=overview, **values)
