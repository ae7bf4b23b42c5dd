"""A ranking as the command prints it. The report takes its cells and notes from here too."""

from collections.abc import Iterable
from dataclasses import replace
from textwrap import fill
from typing import NamedTuple

from ascend_jit.timing import Estimate
from ascend_jit.timing.coverage import OUTSIDE
from ascend_jit.tuning import words
from ascend_jit.tuning.needs import SPLIT_K
from ascend_jit.tuning.ranking import Candidate, Ranking
from ascend_jit.tuning.strategies import part_counts

_LONGEST_NAME = 16  # in the table; a longer one gets a line of its own
_WIDTH, _TABLE_WIDTH = 100, 120


class Remark(NamedTuple):
    text: str
    is_fault: bool = False


def table_of(ranking: Ranking) -> str:
    rows = [(candidate, _cells(candidate, ranking)) for candidate in listed(ranking)]
    headings = list(rows[0][1])
    widths = [max(len(name), *(len(cells[name]) for _, cells in rows)) for name in headings]
    widths[0] = min(widths[0], _LONGEST_NAME)

    def line(cells: Iterable[str]) -> str:
        name, time, *rest = cells
        first = name.ljust(widths[0]) if len(name) <= widths[0] else f"{name}\n{'':{widths[0]}}"
        padded = [first, time.rjust(widths[1]), *map(str.ljust, rest, widths[2:])]
        return "  ".join(padded).rstrip()

    lines, indent = [line(headings)], " " * (widths[0] + 2)
    for candidate, cells in rows:
        lines.append(line(cells.values()))
        for text, _ in remarks(candidate, candidate is ranking.vendor):
            lines.append(
                fill(
                    text,
                    _TABLE_WIDTH,
                    initial_indent=indent,
                    subsequent_indent=indent,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
            )
    footnotes = [fill(note, _WIDTH) for note in (words.LEGEND, *notes(ranking))]
    return "\n".join([*lines, "", *footnotes])


def listed(ranking: Ranking) -> list[Candidate]:
    """Each once, though the plain one and the fastest may also have a rank."""
    r = ranking
    rows = [*r, r.fastest, r.plain, r.other, r.vendor, r.default, *r.given, *r.failed]
    return list({id(one): one for one in rows if one}.values())


def as_run(candidate: Candidate) -> Estimate:
    """Its estimate, with the times of the user's kernel if that has run."""
    if not candidate.timelines:
        return candidate.estimate
    longest = max(candidate.timelines, key=lambda launch: launch.total_us)
    times = {name: getattr(longest, name) for name in ("aicore_us", "pipes", "bottleneck")}
    return replace(candidate.estimate, total_us=candidate.total_us, **times)


def time(candidate: Candidate) -> str:
    return "fails" if candidate.failure else words.microseconds(candidate.total_us)


def gain(candidate: Candidate) -> str:
    is_default = candidate.speedup == 1 and (candidate.name == "default" or not candidate.reason)
    is_tie = candidate.ties_default and not is_default
    return "" if candidate.failure else words.ratio(candidate.speedup, is_tie)


def vendor_gain(candidate: Candidate, is_vendor: bool = False) -> str:
    if candidate.failure or candidate.vendor_speedup is None:
        return ""
    return words.ratio(candidate.vendor_speedup, candidate.ties_vendor and not is_vendor)


def remarks(candidate: Candidate, is_vendor: bool) -> list[Remark]:
    """The lines under a row."""
    if candidate.failure:
        return [Remark(" ".join(candidate.failure.split()), is_fault=True)]
    found = []
    if is_vendor:
        found.append(Remark(f"the vendor's own operator, with {words.options(candidate.options)}"))
    elif candidate.plain_us is not None:
        found.append(Remark(f"needs a kernel with {words.options(candidate.options)}"))
    # Runs of one kernel mostly stall in the same place, so the winner's row speaks for all.
    if candidate.reason and (not candidate.timelines or candidate.name == "1"):
        found.append(Remark(candidate.reason))
    if candidate.unsupported:
        found.append(Remark(f"unsupported: {_unmeasured(candidate)}", is_fault=True))
    return found + [Remark(f"illegal: {broken}", is_fault=True) for broken in candidate.violations]


def still_to_do(candidate: Candidate) -> list[str]:
    """A kernel that has passed under a tiling does what that needs, except for its host's part."""
    if not candidate.timelines:
        return candidate.kernel_needs
    return [need for need in candidate.kernel_needs if need.startswith(SPLIT_K)]


def error(candidate: Candidate) -> float:
    return max(launch.error for launch in candidate.timelines or [candidate.estimate])


def about_ties(best: Candidate, leader: str, baseline: str) -> str:
    return (
        f"Times are predictions. Gaps within the model's error, {error(best):.0%} here, are ties: "
        f'"=" marks a tie with {leader}, and "tie" one with {baseline}.'
    )


def notes(ranking: Ranking) -> list[str]:
    best, other = ranking[0], ranking.other
    found = [about_ties(best, "the winner", "the default or the vendor's operator")]
    found += _about_runs(ranking) + _about_gains(ranking)
    if other and not other.ties_best and other.speedup > best.speedup:
        found.append(
            f"The {words.TEMPLATE_NAMES[other.template]} template is predicted "
            f"{other.speedup / best.speedup:.2f}x as fast as the winner. To rank for it, set the "
            f"template to {other.template} or any."
        )
    own_notes = [note for launch in best.timelines or [best.estimate] for note in launch.notes]
    about_winner = dict.fromkeys((*still_to_do(best), *own_notes))
    found += [f"Winner: {note}" for note in about_winner]
    # A gain is only as sure as the time that it is measured against.
    for name, one in (("Vendor", ranking.vendor), ("Default", ranking.default)):
        if one and not one.failure:
            doubts = (note for note in one.estimate.notes if note.startswith(OUTSIDE))
            found += [f"{name}: {note}" for note in doubts if note not in about_winner]
    return found


def _about_runs(ranking: Ranking) -> list[str]:
    if not ranking[0].timelines:
        return []
    found = [
        "Each tiling ran through your kernel, and its result was checked. Its time is that of the "
        "kernel's timeline. The operator's time is for the product alone."
    ]
    if ranking[0].options.constant_tiling:
        found.append(
            "The kernel's blocks are fixed when it is compiled, so only the rest is tuned."
        )
    if ranking.default.failure:
        found.append("The kernel fails under the default tiling, so no gain over that is shown.")
    if ranking.failed:
        found.append(
            "A row that fails is a legal tiling that the kernel cannot run. Check that your host "
            "code never makes one like it."
        )
    return found


def _about_gains(ranking: Ranking) -> list[str]:
    best, fastest, plain, found = ranking[0], ranking.fastest, ranking.plain, []
    if best.ties_default:
        found.append("The default tiling ties with the winner, so there is no clear gain to make.")
    if best.vendor_speedup is not None:
        verdict = "beats" if best.vendor_speedup > 1 else "loses to"
        found.append(
            f"The winner {'ties with' if best.ties_vendor else verdict} the vendor's operator: it "
            f"is predicted {best.vendor_speedup:.2f}x as fast."
        )
    if ranking.vendor and ranking.vendor.total_us < best.total_us and not best.ties_vendor:
        found += _left_to_the_operator(best, ranking.vendor)
    if fastest and fastest is not best:
        cause = _unmeasured(fastest) if fastest.unsupported else "it needs a change to the kernel"
        found.append(f"The fastest tiling loses a tie, because {cause}.")
    if plain and plain is not best:
        row = f"rank {plain.name}" if plain.name.isdecimal() else f'the row "{plain.name}"'
        but = " but a split of K" * (plain.tiling.singleCoreK < plain.estimate.problem.k)
        found.append(
            f"The winner needs a change to the kernel. The best tiling that needs none{but} is "
            f"{row}. To rank only those, give --no-strategies, or strategies=False."
        )
    return found


def _left_to_the_operator(best: Candidate, vendor: Candidate) -> list[str]:
    """What it does that the search tries only on request."""
    found = []
    if part_counts(vendor.estimate)[2] > 1 == part_counts(best.estimate)[2]:
        found.append("The operator splits K across cores, which this request did not search.")
    if vendor.options.constant_tiling and not best.options.constant_tiling:
        found.append("The operator starts as fast as a kernel with the option constant_tiling.")
    return found


def _unmeasured(candidate: Candidate) -> str:
    return f"no measurement has {', or '.join(candidate.unsupported)}"


def _cells(candidate: Candidate, ranking: Ranking) -> dict[str, str]:
    name = "".join(char if char.isprintable() else "?" for char in candidate.name)
    return {
        "Rank": name + " =" * (candidate.ties_best and name != "1"),
        "Time us": time(candidate),
        **({} if ranking.default.failure else {"Gain": gain(candidate)}),
        "Vs vendor": vendor_gain(candidate, candidate is ranking.vendor),
        **words.columns(as_run(candidate)),
    }
