"""Passing on what the compiler and the linker say, with a word on the names that we lack."""

import os
import re
import subprocess
from pathlib import Path

from ascend_jit.base.errors import InputError
from ascend_jit.base.missing import missing_name
from ascend_jit.cxx.building.vocabulary import names_in

_MAX_LINES = 60
# How clang and g++ say that a name is unknown. The scope, if they give one, is `owner`.
_UNKNOWN_NAMES = [
    re.compile(rf"error: (?:{pattern})")
    for pattern in (
        r"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'(?P<owner>[^']*)'",
        r"(?:use of undeclared identifier|unknown type name|no template named) '(?P<name>\w+)'",
        r"'(?P<name>\w+)' (?:is not a member of|in namespace) '(?P<owner>[^']*)'",
        r"'(?P<owner>[^']*)'(?: \{aka '[^']*'\})? has no member named '(?P<name>\w+)'",
        r"'(?:(?P<owner>[\w:]+)::)?(?P<name>\w+)' (?:was not|has not been) declared",
        r"'(?P<name>\w+)' does not name a type",
        r"there are no arguments to '(?P<name>\w+)'",
    )
]
_MISSING_HEADER = re.compile(r"fatal error: '?([^':\n]+)(?:' file not found|: No such file)")
_NO_SUCH_FORM = re.compile(
    r"error: no matching (?:member )?function for call to '([\w:]*?)(\w+)[('<]"
)
# clang complains of an unknown macro's arguments, in a line where the known ones are expanded.
_UNEXPANDED = re.compile(r"^\s*([A-Z]+_[A-Z0-9_]+)\(", re.MULTILINE)
_REWRITTEN = re.compile(
    r"^(?P<file>.+):(?P<line>\d+):\d+: (?P<message>.*)\n"
    r".*(AscendJitKernel|::ascend_jit::(launch|modulus)).*\n"  # clang's quotation
    r".*\^.*$",  # and its caret
    re.MULTILINE,
)
_OUR_SCOPES = re.compile(
    r"AscendC|matmul|ascend_jit|platform_ascendc|optiling|Matmul|TCubeTiling|\b(ge|gert|ops)\b"
)


def require_success(step: "subprocess.CompletedProcess[str]", what: str) -> None:
    """`what` is a phrase such as "kernel.cpp does not compile"."""
    if not step.returncode:
        return
    output = step.stderr.rstrip() or f"{step.args[0]} ended with status {step.returncode}."
    lines = as_written(output).splitlines()
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"... and {len(lines) - _MAX_LINES} more lines."]
    raise InputError("compile-error", "\n".join([f"{what}.", *lines, *_notes(output)]))


def as_written(output: str) -> str:
    """Where the compiler shows a line that dialect.py has rewritten, show the user's own."""

    def restored(match: re.Match[str]) -> str:
        lines = (
            Path(match["file"]).read_text(errors="replace").split("\n")
            if os.path.isfile(match["file"])
            else []
        )
        own = lines[int(match["line"]) - 1 : int(match["line"])]
        return "\n".join([f"{match['file']}:{match['line']}: {match['message']}", *own])

    return re.sub(r"\w+\([^()]*\)::AscendJitKernel::", "", _REWRITTEN.sub(restored, output))


def _missing(name: str, owner: str = "") -> str:
    return missing_name("", name, names_in(owner)).message


def _notes(output: str) -> list[str]:
    if "error: use of undeclared" in output and (macros := _UNEXPANDED.findall(output)):
        return [f"note: {_missing(name)}" for name in dict.fromkeys(macros)]
    notes = []
    for match in (match for pattern in _UNKNOWN_NAMES for match in pattern.finditer(output)):
        if _OUR_SCOPES.search(owner := match.groupdict().get("owner") or "AscendC"):
            notes.append(_missing(match["name"], owner))
    for header in _MISSING_HEADER.findall(output):
        notes.append(
            f"If {header} is yours, add its folder with -I. If CANN's, it is not emulated."
        )
    if "/ascend_jit/cxx/include/" in output:
        notes += (
            f"If this form of {name} is right on a chip, it is not emulated. docs/reference.md "
            "lists those that are."
            for _, name in _NO_SUCH_FORM.findall(output)
            if name[0].isupper()
        )
    if "explicit specialization in non-namespace scope" in output:
        notes.append(
            "g++ refuses a specialisation inside a class, which CATLASS uses. Install clang, or "
            "set CXX=clang++."
        )
    if re.search(r"required symbol .main. not defined", output):
        notes.append("No source has a `main`. Add the host's file, or use `ascend_jit.cxx.load`.")
    return [f"note: {note}" for note in dict.fromkeys(notes)][:5]
