"""Reads the tilings that the vendor's tiler logs, or that `PrintTilingData()` prints."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import INT32_MAX, ceil_div
from ascend_jit.host.cube_tiling import USUAL_BUFFERS, TCubeTiling
from ascend_jit.host.reading.entry import MAX_ENTRIES, TilingRecord, field_named

# Searched in lower-case text. Its fixed first word lets the search skip other lines quickly.
_MENTION = re.compile(
    r"tiling(?:(?P<form>[.:])[^\S\n]{0,20}(?P<name>\w{1,24})[^\S\n]{0,80}="
    r"[^\S\n]{0,80}(?P<value>[^\s\"';\\]{0,40})"
    r"|(?<=cannot deduce tiling) params)"
)
_PROCESS = re.compile(r"\((\d{1,10}),[^()\n]{0,80}\)")  # "(pid,program)" in a log line's prefix
_PREFIX_LENGTH = 400
_NUMBER = re.compile(r"([-+]?[0-9]{1,10})[,.]?")

_NEEDED = (
    *("M", "N", "Ka", "Kb", "singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK"),
    *("depthA1", "depthB1", "stepM", "stepN", "isBias", "iterateOrder", "stepKa", "stepKb"),
)


@dataclass
class _Printout:
    """The fields of one tiling, gathered line by line."""

    line: int
    fields: dict[str, int] = field(default_factory=dict)
    fault: str = ""

    def is_followed_by(self, name: str) -> bool:
        """Whether `name` belongs to this tiling, rather than starting the next."""
        if name == "M":
            return self.fields.keys() <= {"usedCoreNum"}
        return name != "usedCoreNum" and name not in self.fields

    def add(self, name: str, text: str, line: int) -> None:
        number = _NUMBER.fullmatch(text)
        value = int(number[1]) if number else 0
        if number is None or abs(value) > INT32_MAX:
            value = 0
            self.fault = self.fault or (
                f"Line {line} gives {name} as {shorten(text)}, which is not an int32. Print the "
                "tiling again, or correct that line."
            )
        self.fields[name] = value


def read_log(pieces: Iterable[str]) -> list[TilingRecord]:
    """The tilings and failures in a log, in order. Every other line is skipped."""
    found: list[_Printout | TilingRecord] = []
    # Processes that share a log interleave their lines, so each has its own open printout.
    open_printouts: dict[str, _Printout] = {}
    line = 1
    for piece in pieces:
        text, counted_to = piece.lower(), 0
        for mention in _MENTION.finditer(text):
            line += text.count("\n", counted_to, mention.start())
            counted_to = mention.start()
            if mention["form"] is None:
                found.append(_failure(line))
            elif (name := field_named(mention["name"])) and _is_printed(mention):
                writer = _writer(text, mention)
                printout = open_printouts.get(writer)
                if printout is None or not printout.is_followed_by(name):
                    printout = open_printouts[writer] = _Printout(line)
                    found.append(printout)
                printout.add(name, mention["value"], line)
            if len(found) > MAX_ENTRIES:
                raise InputError(
                    "tiling-file-too-large",
                    f"The log passes the limit of {MAX_ENTRIES:,} tilings at line {line:,}. Cut "
                    "out the part that you need.",
                )
        line += text.count("\n", counted_to)
    return [_complete(item) if isinstance(item, _Printout) else item for item in found]


def _is_printed(mention: re.Match[str]) -> bool:
    """Whether the tiler printed it. Other operators log fields such as "SoftmaxTiling: M = 8"."""
    before = mention.string[max(0, mention.start() - len("matmul")) : mention.start()]
    return before == "matmul" if mention["form"] == ":" else not before[-1:].isalnum()


def _writer(text: str, mention: re.Match[str]) -> str:
    """Who wrote a line: its form, and its process if the prefix names one."""
    prefix = text[max(0, mention.start() - _PREFIX_LENGTH) : mention.start()].rpartition("\n")[2]
    process = _PROCESS.search(prefix)
    return mention["form"] + (process[1] if process else "")


def _failure(line: int) -> TilingRecord:
    fault = (
        f"Line {line} logs that the tiler found no tiling, so GetTiling returned -1. Give that "
        "request to `ascend-jit tiling --shape MxNxK` for a reason."
    )
    return TilingRecord(None, line, fault=fault, is_failure=True)


def _complete(printout: _Printout) -> TilingRecord:
    """The printout as a tiling, with the fields that logs leave out filled in."""
    fields, line = printout.fields, printout.line
    if printout.fault:
        return TilingRecord(None, line, fault=printout.fault)
    if missing := [name for name in _NEEDED if name not in fields]:
        fault = (
            f"The tiling at line {line} is cut off: it lacks {', '.join(missing)}. Copy all of "
            "its lines, from M to stepKb."
        )
        return TilingRecord(None, line, fault=fault)
    assumed = {name: copies for name, copies in USUAL_BUFFERS.items() if name not in fields}
    notes = []
    if "usedCoreNum" not in fields:
        fields["usedCoreNum"] = _share_count(fields)
        notes.append(f"usedCoreNum {fields['usedCoreNum']} is derived from the shares")
    if assumed:
        values = ", ".join(f"{name} {copies}" for name, copies in assumed.items())
        notes.append(f"{values} assumed, as the vendor's tiler picks")
    note = f"The log lacks some fields: {'; '.join(notes)}." if notes else ""
    return TilingRecord(TCubeTiling(**fields, **assumed), line, assumed=note)


def _share_count(fields: dict[str, int]) -> int:
    count = 1
    extents = {"M": fields["M"], "N": fields["N"], "K": min(fields["Ka"], fields["Kb"])}
    for axis, extent in extents.items():
        share = fields[f"singleCore{axis}"]
        count *= ceil_div(extent, share) if min(extent, share) > 0 else 0
    return min(count, INT32_MAX)
