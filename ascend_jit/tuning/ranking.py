"""What `tune` returns: a `Ranking` of `Candidate`s."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from ascend_jit.chips.problem import Problem
from ascend_jit.files.text import write_bytes
from ascend_jit.host import TCubeTiling, Violation, save_tiling
from ascend_jit.host.reading.json_form import FORMAT_NAME, FORMAT_VERSION
from ascend_jit.host.tiling_files import as_path
from ascend_jit.timing import Estimate, Options, Timeline
from ascend_jit.tuning import words
from ascend_jit.tuning.cpp import CPP_SUFFIXES, setter_calls
from ascend_jit.tuning.needs import kernel_needs
from ascend_jit.tuning.reasons import reason
from ascend_jit.tuning.ties import Entrant, is_tie
from ascend_jit.tuning.verifying import case_of

JSON_VERSION = 1


@dataclass(frozen=True)
class Candidate:
    """One tiling, its predicted time, and how that stands to the others'.

    speedup, reason   the default's time over its own, and what explains that gain or loss; under
                      the user's kernel, the longest stall of its busiest pipe
    vendor_speedup    the time of the vendor's operator over its own
    ties_*            the gap is within the model's error, and so no evidence of an order
    violations        the rules that a tiling of the user's breaks
    unsupported       its blocks, shares or buffers that no measurement has
    plain_us          if it adds options to those asked for: its tiling's time without them
    timelines         of the user's kernel under this tiling, one for each launch
    failure           why the user's kernel failed under it
    """

    name: str
    estimate: Estimate = field(repr=False)
    speedup: float
    ties_default: bool
    ties_best: bool
    reason: str
    violations: tuple[Violation, ...] = ()
    vendor_speedup: float | None = None
    ties_vendor: bool = False
    unsupported: tuple[str, ...] = ()
    plain_us: float | None = None
    timelines: tuple[Timeline, ...] = field(default=(), repr=False)
    failure: str | None = None

    @property
    def total_us(self) -> float:
        """The time that ranks it: that of its `timelines` if it has any, or else `estimate`'s."""
        return sum(launch.total_us for launch in self.timelines or [self.estimate])

    @property
    def kernel_needs(self) -> list[str]:
        """What a kernel must do to reach that time, beyond giving each core its share."""
        needs = kernel_needs(self.estimate)
        if self.plain_us is not None:
            splits = "splits K but " * (self.tiling.singleCoreK < self.estimate.problem.k)
            needs.append(
                f"A kernel that {splits}keeps to the tiling's own shares and its usual settings is "
                f"still right, and is predicted to take {words.microseconds(self.plain_us)} us."
            )
        return needs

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
        """Emulate the whole product on seeded data, and compare it with a float64 reference.

        Our own kernel runs it, and deals out C as the options say.
        """
        from ascend_jit.trial.plan import plan_of  # these bring in the whole emulator
        from ascend_jit.trial.running import run_trial

        return run_trial(plan_of(case_of(self.estimate, seed)), measures=False).passed

    def to_cpp(self) -> str:
        """A C++ function whose setter calls reproduce the tiling."""
        return setter_calls(self.estimate, self.total_us, self.kernel_needs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tiling: 200 bytes to a .bin file, C++ to a .cpp or .h one, or else JSON."""
        suffix = as_path(path).suffix.lower()
        if suffix in CPP_SUFFIXES:
            write_bytes(path, self.to_cpp().encode())
        elif suffix == ".bin" or not self.kernel_needs:
            save_tiling(self.tiling, path)
        else:
            document = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "template": self.template}
            document |= {"options": str(self.options), "kernel_needs": self.kernel_needs}
            text = json.dumps(document | {"tiling": self.tiling.to_dict()}, indent=2)
            write_bytes(path, f"{text}\n".encode())

    def to_dict(self) -> dict[str, Any]:
        """Its entry in what `ascend-jit tune --json` prints."""
        return {
            "name": self.name,
            "total_us": self.total_us,
            "speedup": self.speedup,
            "ties_default": self.ties_default,
            "ties_best": self.ties_best,
            "vendor_speedup": self.vendor_speedup,
            "ties_vendor": self.ties_vendor,
            "reason": self.reason,
            "unsupported": list(self.unsupported),
            "template": self.template,
            "options": str(self.options),
            "kernel_needs": self.kernel_needs,
            "plain_us": self.plain_us,
            "tiling": self.tiling.to_dict(),
            "violations": [asdict(violation) for violation in self.violations],
            "estimate": self.estimate.to_dict(),
            "timelines": [launch.to_dict() for launch in self.timelines],
            "failure": self.failure,
        }


class Ranking(list[Candidate]):
    """A list of candidates, the best first, and what they were compared to. Prints as a table.

    default   the tiling from `make_tiling`
    vendor    the vendor's own operator
    given     the tilings from `compare`
    other     the best for the template that was not asked for
    plain     the best that adds no options to those asked for; often the winner
    fastest   the one with the shortest time, which may have lost a tie to the winner
    failed    those under which the user's kernel failed
    searched  how many legal tilings were timed
    """

    def __init__(
        self,
        best: Iterable[Candidate],
        default: Candidate,
        given: list[Candidate],
        other: Candidate | None,
        searched: int,
        vendor: Candidate | None = None,
        plain: Candidate | None = None,
        fastest: Candidate | None = None,
        failed: Iterable[Candidate] = (),
    ) -> None:
        super().__init__(best)
        self.default = default
        self.given = given
        self.other = other
        self.searched = searched
        self.vendor = vendor
        self.plain = plain
        self.fastest = fastest
        self.failed = list(failed)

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
        from ascend_jit.tuning.table import notes

        return {
            "version": JSON_VERSION,
            "problem": asdict(self.problem),
            "searched": self.searched,
            "error": self.default.estimate.error,
            "tiling": self[0].tiling.to_dict(),
            "template": self[0].template,
            "options": str(self[0].options),
            "kernel_needs": self[0].kernel_needs,
            "total_us": self[0].total_us,
            "speedup": self[0].speedup,
            "vendor_speedup": self[0].vendor_speedup,
            "ranking": [candidate.to_dict() for candidate in self],
            "default": self.default.to_dict(),
            "given": [candidate.to_dict() for candidate in self.given],
            "other": self.other and self.other.to_dict(),
            "vendor": self.vendor and self.vendor.to_dict(),
            "plain": self.plain and self.plain.to_dict(),
            "fastest": self.fastest and self.fastest.to_dict(),
            "failed": [candidate.to_dict() for candidate in self.failed],
            "notes": notes(self),
        }

    def __str__(self) -> str:
        from ascend_jit.tuning.table import table_of

        return table_of(self)


class Yardsticks(NamedTuple):
    """What each candidate is measured against."""

    best: Entrant
    default: Entrant
    vendor: Entrant | None = None

    def ranked(self, best: Iterable[Entrant]) -> list[Candidate]:
        return [self.candidate(str(rank), one) for rank, one in enumerate(best, 1)]

    def candidate(self, name: str, own: Entrant) -> Candidate:
        runs = own.failure is None
        return Candidate(
            name=name,
            estimate=own.estimate,
            speedup=self.default.total_us / own.total_us,
            ties_default=runs and self.default.failure is None and is_tie(own, self.default),
            ties_best=runs and is_tie(own, self.best),
            reason=self._reason(own),
            violations=own.estimate.violations,
            vendor_speedup=self.vendor and self.vendor.total_us / own.total_us,
            ties_vendor=runs and self.vendor is not None and is_tie(own, self.vendor),
            unsupported=own.unsupported,
            plain_us=own.plain_us,
            timelines=own.timelines,
            failure=own.failure,
        )

    def _reason(self, own: Entrant) -> str:
        """The model of a product cannot explain a whole kernel, but its costliest stall may."""
        if not self.best.timelines:
            return reason(own.estimate, self.default.estimate)
        longest = max(own.timelines, key=lambda launch: launch.total_us, default=None)
        return str(next(iter(longest.costliest_stalls), "")) if longest else ""
