"""What the reports share: one pass over the results, which keeps counts and a few examples."""

import heapq
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ascend_jit.regress.changes import Changes
from ascend_jit.regress.results import CXX_CRASHES, STATUSES, Result
from ascend_jit.regress.suite import Origin

EXAMPLES = 20  # of each kind
_BROKEN_RUNS = ("crashed", "timed-out", "exception", *CXX_CRASHES)  # not the input's fault


@dataclass
class Summary:
    origins: list[Origin]
    options: Sequence[str]  # those of the command line that shape the cases
    changes: Changes | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    case_seconds: float = 0.0
    is_wrong: bool = False  # as opposed to only unusable
    failures: list[Result] = field(default_factory=list)
    skips: list[Result] = field(default_factory=list)
    remarks: Counter[str] = field(default_factory=Counter)  # notes and warnings
    first_with: dict[str, str] = field(default_factory=dict)  # the first case to have each remark
    other_remarks: int = 0
    _longest: list[tuple[float, int, Result]] = field(default_factory=list)
    profiled: list[Result] = field(default_factory=list)
    profile_count: int = 0
    resumed: int = 0
    not_run: int = 0
    seconds: float = 0.0

    def gather(self, results: Iterable[Result]) -> None:
        for index, result in enumerate(results):
            status = result["status"]
            self.counts[status] += 1
            self.case_seconds += result.get("seconds", 0)
            is_broken = status == "error" and result.get("code") in _BROKEN_RUNS
            self.is_wrong |= status == "fail" or is_broken
            examples = self.skips if status == "skip" else self.failures
            if status != "pass" and "same_as" not in result and len(examples) < EXAMPLES:
                examples.append(result)
            for remark in remarks_of(result):
                if remark in self.remarks or len(self.remarks) < EXAMPLES:
                    self.remarks[remark] += 1
                    self.first_with.setdefault(remark, result["id"])
                else:
                    self.other_remarks += 1
            if "measured_us" in result:
                total = result["measured_us"] * result.get("calls", 1)
                keep = heapq.heappush if len(self._longest) < EXAMPLES else heapq.heappushpop
                keep(self._longest, (total, -index, result))
            if result.get("profile", {}).get("launches"):
                self.profile_count += 1
                self.profiled += [result] * (self.profile_count <= EXAMPLES)
            if self.changes:
                self.changes.add(result)

    @property
    def measured(self) -> list[Result]:
        """The cases that took the most time on the chip."""
        return [result for *_, result in sorted(self._longest, reverse=True)]

    @property
    def headline(self) -> str:
        counts = self.counts
        parts = [f"{counts['pass']} passed", f"{counts['fail']} failed"]
        parts += [f"{counts['error']} error{'s' * (counts['error'] != 1)}"]
        parts += [f"{counts['skip']} skipped"] + [f"{self.not_run} not run"] * bool(self.not_run)
        return ", ".join(parts)

    def command_for(self, result: Result) -> str:
        """The command that runs this case alone."""
        name, paths = result["id"], [origin.path for origin in self.origins]
        own = [path for path in paths if path == file_of(result)]
        files = own if own and "#" not in name else paths  # a repeated id depends on every file
        only = [f"--only={name}"] if name.startswith("-") else ["--only", name]
        limit = ["--time-limit", f"{result['time_limit']:g}"] if result.get("time_limit") else []
        return shlex.join(["ascend-jit", "regress", *files, *only, *self.options, *limit])


def file_of(result: Result) -> str:
    source = str(result.get("source", ""))
    path, _, line = source.rpartition(":")
    return path if line.isdigit() else source


def remarks_of(result: Result) -> list[str]:
    return [*result.get("notes", ()), *result.get("warnings", ())]


def described(result: Result) -> str:
    """A case's operator, shape and types in a few words."""
    if "tensors" in result:
        return str(result["tensors"]) + f", on {result.get('ranks')} ranks" * ("ranks" in result)
    if not result.get("op"):
        return ""
    words = [f"{result['m']}x{result['n']}x{result['k']}"]
    words += [f"{result['dtype']} to {result['out_dtype']}"]
    if "batch_a" in result:
        words.append(f"batches of {result['batch_a']} A and {result['batch_b']} B")
    elif "batch" in result:
        words.append(f"batch {result['batch']}")
    words += ["HF32"] if "hf32" in result else []
    words += [f"{result['op']} on {result['ranks']} ranks"] if "ranks" in result else []
    words += [f"{result['bias_dtype']} bias"] if result["bias_dtype"] else []
    for name in "abc":
        layout = [result[f"{name}_format"]] * (result[f"{name}_format"] != "ND")
        if traits := layout + ["transposed"] * result.get(f"trans_{name}", False):
            words.append(" ".join([name.upper(), *traits]))
    return ", ".join(words)
