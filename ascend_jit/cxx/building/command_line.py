"""Reading the options of the vendor's compiler, which are mostly gcc's."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from ascend_jit.base.errors import InputError, shorten, unsupported
from ascend_jit.chips import find_chip
from ascend_jit.cxx.building.compiling import Options
from ascend_jit.cxx.building.flags import auto_sync_flag, define_flags
from ascend_jit.files.text import read_bytes

_GOALS = {
    **dict.fromkeys(["-c", "-dc"], "object"),
    **dict.fromkeys(["-shared", "--shared"], "shared"),
    **dict.fromkeys(["-lib", "--cce-build-static-lib"], "archive"),
}
_SOURCES = (".asc", ".cce", ".cpp", ".cc", ".cxx")
_OF_FOLDERS = ("-I", "-isystem", "-iquote")
_WITH_A_VALUE = re.compile(r"(-isystem|-iquote|-include|-Xlinker|-M[FTQ]|-[IDULlox])(.*)", re.S)
_CANN_LIBRARIES = re.compile(
    "acl_rt|acl_rtc|ascend_dump|ascend_hal|ascendalog|ascendc_runtime|ascendcl|c_sec|error_manager"
    "|graph|graph_base|mmpa|nnopbase|platform|profapi|register|runtime|runtime_camodel|tiling_api"
    "|unified_dlog|acl_op_compiler|alog|ascendc_acl_stub|ge_common_base|msprofiler|npu_drv|slog"
    "|hccl|hcomm|opapi"
)
# Kernels are always built unoptimised, with lines and with every check, and run in one way.
_WITHOUT_EFFECT = re.compile(
    r"-O\w*|-g[\w-]*|-pipe|-f(PI[CE]|pi[ce])|-(no-)?pie|-rdynamic|-W(no-)?error(=.*)?"
    r"|-pedantic-errors|--run-mode=(npu|cpu|sim)|--sanitizer|--gcc-toolchain=.*"
    r"|-f(visibility|lto).*|-s|-Wl,(-[sSx]|--strip-\w+)"
    r"|--cce-enable-(print|sanitizer)|--cce-disable-vf-stack-reserved-ubuf"
)
_TUNES_THE_CHIPS_CODE = re.compile(r"--?cce-[\w-]+(=.*)?")  # after -mllvm
_FOR_THE_COMPILER = re.compile(r"-(std=|W|f|m).*|-w|-pedantic", re.S)
_MAX_RESPONSE_BYTES = 2**24


@dataclass
class CommandLine:
    goal: str = "program"  # or object, shared or archive
    output: Path | None = None
    inputs: list[str | Path] = field(default_factory=list)  # in order: a Path is a source
    preprocessor: list[str] = field(default_factory=list)
    compiler: list[str] = field(default_factory=list)
    soc: str | None = None
    wants_rule: bool = False  # for Make: what the output depends on
    wants_empty_rules: bool = False  # for those files, in case one is deleted
    rule_file: Path | None = None
    rule_target: str | None = None

    @property
    def sources(self) -> list[Path]:
        return [each for each in self.inputs if isinstance(each, Path)]

    @property
    def options(self) -> Options:
        return Options(tuple(self.preprocessor), tuple(self.compiler))


def read_command_line(given: Iterable[str]) -> CommandLine:
    line, language, words = CommandLine(), "none", expanded(given)
    for word in words:
        if word in _GOALS:
            line.goal = _GOALS[word]
        elif match := _WITH_A_VALUE.fullmatch(word):
            flag, value = match[1], match[2] or next(words, "")
            if not value:
                raise InputError("bad-argument", f"{flag} needs a value after it.")
            if flag == "-x":
                language = value
            else:
                _take_pair(line, flag, value)
        elif word == "-mllvm":
            if not _TUNES_THE_CHIPS_CODE.fullmatch(value := next(words, "")):
                raise unsupported(f"The compiler's option -mllvm {shorten(value)}", "Leave it out.")
        elif word in ("-Xhost-start", "-Xaicore-start"):
            _take_one_sides_flags(line, word, words)
        elif word in ("--npu-arch", "--npu-soc"):
            _take_flag(line, f"{word}={next(words, '')}")
        elif word.startswith("-"):
            _take_flag(line, word)
        elif word.endswith(_SOURCES) or (language != "none" and not _is_built(word)):
            line.inputs.append(Path(word))
        else:
            line.inputs.append(word)
    return line


def expanded(given: Iterable[str]) -> Iterator[str]:
    """With the words of each `@file`, and without CANN's libraries, which the runtime replaces."""
    for word in given:
        words = [word]
        if word.startswith("@") or re.match(r"(-dc|--npu-\S+) ", word):  # projects join these
            text = (
                word if word[0] == "-" else os.fsdecode(read_bytes(word[1:], _MAX_RESPONSE_BYTES))
            )
            try:
                words = shlex.split(text)
            except ValueError as error:
                raise InputError("bad-argument", f"{shorten(word)}: {error}.") from None
        yield from (w for w in words if not (w[:2] == "-l" and _CANN_LIBRARIES.fullmatch(w[2:])))


def _is_built(file: str) -> bool:
    return bool(re.search(r"\.(o|a|so(\.\d+)*)$", file))


def _take_pair(line: CommandLine, flag: str, value: str) -> None:
    if flag == "-o":
        line.output = Path(value)
    elif flag == "-MF":
        line.rule_file = Path(value)
    elif flag in ("-MT", "-MQ"):
        line.rule_target = value
    elif flag == "-D":
        line.preprocessor += define_flags([value])
    elif flag in _OF_FOLDERS or (flag == "-include" and os.path.exists(value)):
        line.preprocessor.append(flag + os.path.abspath(value))
    elif flag in ("-U", "-include"):
        line.preprocessor.append(flag + value)
    elif not (flag == "-l" and _CANN_LIBRARIES.fullmatch(value)):
        line.inputs += [flag, value]


def _take_one_sides_flags(line: CommandLine, start: str, words: Iterator[str]) -> None:
    """Host and device code mostly share a compilation here, so both get the flags."""
    own = read_command_line(takewhile(start.replace("start", "end").__ne__, words))
    if own.preprocessor or own.inputs:
        raise unsupported(
            f"A macro, a folder or a file after {start}",
            "Give it to both sides, and test __NPU_ARCH__ in the source.",
        )
    line.compiler += own.compiler


def _take_flag(line: CommandLine, flag: str) -> None:
    name, _, value = flag.partition("=")
    if flag in ("-MD", "-MMD"):
        line.wants_rule = True
    elif flag == "-MP":
        line.wants_empty_rules = True
    elif name == "--npu-arch":
        find_chip(value)  # every chip that we know has the same one
    elif name == "--npu-soc":
        line.soc = find_chip(value).name
    elif flag in ("--cce-auto-sync", "--cce-auto-sync=on", "--cce-auto-sync=off"):
        line.preprocessor.append(auto_sync_flag(value != "off"))
    elif name == "-fsanitize" and re.search("address|thread|memory|leak", value):
        raise unsupported(
            f"A build with {flag}", "Leave it out: programs run inside Python, with our own checks."
        )
    elif _WITHOUT_EFFECT.fullmatch(flag):
        return
    elif flag.startswith(("-Wl,", "-static-lib")) or flag == "-pthread":
        line.inputs.append(flag)
    elif re.fullmatch(r"-std=(c|gnu)\+\+(98|03|11|14)", flag):
        raise InputError("bad-argument", f"Ascend C needs C++17 or later, and got {flag}.")
    elif _FOR_THE_COMPILER.fullmatch(flag):
        line.compiler.append(flag)
    else:
        raise unsupported(f"The compiler's option {shorten(flag)}", "Leave it out.")
