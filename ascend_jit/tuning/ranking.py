"""What `tune` returns: a `Ranking` of `Candidate`s."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from textwrap import fill
from typing import Any

from ascend_jit.chips.problem import Problem
from ascend_jit.files.text import write_bytes
from ascend_jit.host import TCubeTiling, Violation, save_tiling
from ascend_jit.host.tiling_files import as_path
from ascend_jit.timing import Estimate, Options
from ascend_jit.timing.coverage import OUTSIDE
from ascend_jit.tuning import words
from ascend_jit.tuning.cpp import CPP_SUFFIXES, setter_calls
from ascend_jit.tuning.reasons import reason
from ascend_jit.tuning.verifying import case_of

JSON_VERSION = 1
_LONGEST_NAME = 16  # in the table; a longer one gets a line of its own
_WIDTH = 100


@dataclass(frozen=True)
class Candidate:
    """One tiling, its predicted time, and how that stands to the default's and the winner's.

    `speedup` is the default's time over its own, and `reason` explains that gain or loss.
    `ties_default` and `ties_best` mark gaps within the model's error, which are no evidence of an
    order. Only a tiling of the user's can have `violations`.
    """

    name: str
    estimate: Estimate = field(repr=False)
    speedup: float
    ties_default: bool
    ties_best: bool
    reason: str
    violations: tuple[Violation, ...] = ()

    @property
    def tiling(self) -> TCubeTiling:
        """The tiling, with every field filled."""
        return self.estimate.tiling

    @property
    def template(self) -> str:
        """The template that it was timed under: "mdl" or "norm"."""
        return self.estimate.template

    @property
    def options(self) -> Options:
        """The strategies that it was timed with."""
        return self.estimate.options

    def verify(self, seed: int = 0) -> bool:
        """Emulate the whole product on seeded data, and compare it with a float64 reference."""
        from ascend_jit.trial.plan import plan_of  # these bring in the whole emulator
        from ascend_jit.trial.running import run_trial

        return run_trial(plan_of(case_of(self.estimate, seed)), measures=False).passed

    def to_cpp(self) -> str:
        """A C++ function whose setter calls reproduce the tiling."""
        return setter_calls(self.estimate)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tiling: 200 bytes to a .bin file, C++ to a .cpp or .h one, or else JSON."""
        if as_path(path).suffix.lower() in CPP_SUFFIXES:
            write_bytes(path, self.to_cpp().encode())
        else:
            save_tiling(self.tiling, path)

    def to_dict(self) -> dict[str, Any]:
        """Its entry in what `ascend-jit tune --json` prints."""
        return {
            "name": self.name,
            "total_us": self.estimate.total_us,
            "speedup": self.speedup,
            "ties_default": self.ties_default,
            "ties_best": self.ties_best,
            "reason": self.reason,
            "template": self.template,
            "tiling": self.tiling.to_dict(),
            "violations": [asdict(violation) for violation in self.violations],
            "estimate": self.estimate.to_dict(),
        }


class Ranking(list[Candidate]):
    """A list of candidates, the best first, and what they were compared to. Prints as a table.

    `default` is the tiling from `make_tiling`, `given` are those from `compare`, and `other` is the
    best for the template that was not asked for. `searched` counts the legal tilings that were
    timed.
    """

    def __init__(
        self,
        best: Iterable[Candidate],
        default: Candidate,
        given: list[Candidate],
        other: Candidate | None,
        searched: int,
    ) -> None:
        super().__init__(best)
        self.default = default
        self.given = given
        self.other = other
        self.searched = searched

    @property
    def problem(self) -> Problem:
        """The problem that was tuned."""
        return self.default.estimate.problem

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from ascend_jit.tuning.report import save_report

        save_report(self, path)

    def to_dict(self) -> dict[str, Any]:
        """What `ascend-jit tune --json` prints. Its `tiling` is the winner's."""
        return {
            "version": JSON_VERSION,
            "problem": asdict(self.problem),
            "searched": self.searched,
            "error": self.default.estimate.error,
            "tiling": self[0].tiling.to_dict(),
            "template": self[0].template,
            "total_us": self[0].estimate.total_us,
            "ranking": [candidate.to_dict() for candidate in self],
            "default": self.default.to_dict(),
            "given": [candidate.to_dict() for candidate in self.given],
            "other": self.other and self.other.to_dict(),
            "notes": notes(self),
        }

    def __str__(self) -> str:
        rows = [(candidate, _cells(candidate)) for candidate in listed(self)]
        headings = list(rows[0][1])
        widths = [max(len(name), *(len(cells[name]) for _, cells in rows)) for name in headings]
        widths[0] = min(widths[0], _LONGEST_NAME)

        def line(cells: Iterable[str]) -> str:
            name, time, *rest = cells
            first = name.ljust(widths[0]) if len(name) <= widths[0] else f"{name}\n{'':{widths[0]}}"
            padded = [first, time.rjust(widths[1]), *map(str.ljust, rest, widths[2:])]
            return "  ".join(padded).rstrip()

        lines = [line(headings)]
        for candidate, cells in rows:
            lines.append(line(cells.values()))
            lines += [f"{'':{widths[0]}}  {text}" for text in remarks(candidate)]
        footnotes = [fill(note, _WIDTH) for note in (words.LEGEND, *notes(self))]
        return "\n".join([*lines, "", *footnotes])


def compared(name: str, own: Estimate, baseline: Estimate, best: Estimate) -> Candidate:
    return Candidate(
        name=name,
        estimate=own,
        speedup=baseline.total_us / own.total_us,
        ties_default=_is_tie(own, baseline),
        ties_best=_is_tie(own, best),
        reason=reason(own, baseline),
        violations=own.violations,
    )


def _is_tie(first: Estimate, second: Estimate) -> bool:
    shorter, longer = sorted((first.total_us, second.total_us))
    return longer <= shorter * (1 + max(first.error, second.error))


def listed(ranking: Ranking) -> list[Candidate]:
    return [*ranking, *filter(None, [ranking.other]), ranking.default, *ranking.given]


def gain(candidate: Candidate) -> str:
    is_tie = candidate.ties_default and candidate.reason  # the default itself has no reason
    ratio = f"{candidate.speedup:.2f}" if candidate.speedup >= 0.1 else f"{candidate.speedup:.2g}"
    return f"{ratio}x" + " tie" * bool(is_tie)


def remarks(candidate: Candidate) -> list[str]:
    broken = [f"illegal: {violation}" for violation in candidate.violations]
    return [*filter(None, [candidate.reason]), *broken]


def about_ties(best: Estimate, baseline: str) -> str:
    return (
        f"Times are predictions. Gaps within the model's error, {best.error:.0%}, are ties: "
        f'"=" marks a tie with the fastest, and "tie" one with {baseline}.'
    )


def notes(ranking: Ranking) -> list[str]:
    best, other = ranking[0], ranking.other
    found = [about_ties(best.estimate, "the default")]
    if best.ties_default:
        found.append("The default tiling ties with the winner, so there is no clear gain to make.")
    if other and not other.ties_best and other.speedup > best.speedup:
        found.append(
            f"The {words.TEMPLATE_NAMES[other.template]} template is predicted "
            f"{other.speedup / best.speedup:.2f}x as fast as the winner. To rank for it, set the "
            f"template to {other.template} or any."
        )
    about_winner = (*words.kernel_needs(best.estimate), *best.estimate.notes)
    found += [f"Winner: {note}" for note in about_winner]
    # A gain is only as sure as the time that it is measured against.
    doubts = (note for note in ranking.default.estimate.notes if note.startswith(OUTSIDE))
    return found + [f"Default: {note}" for note in doubts if note not in about_winner]


def _cells(candidate: Candidate) -> dict[str, str]:
    name = "".join(char if char.isprintable() else "?" for char in candidate.name)
    return {
        "Rank": name + " =" * (candidate.ties_best and name != "1"),
        "Time us": words.microseconds(candidate.estimate.total_us),
        "Gain": gain(candidate),
        **words.columns(candidate.estimate),
    }
