"""What a project's CMakeLists.txt files say of its options, and of its kernels' files.

CMake itself is not run, so this follows only `set`, `list(APPEND)`, `include`,
`add_subdirectory` and the commands that stand outside any `if`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.diagnoses import warn
from ascend_jit.cxx.building.flags import auto_sync_flag, define_flags, include_flags
from ascend_jit.files.text import read_bytes

_MAX_BYTES, _MAX_EXPANDED, _MAX_FILES = 2**22, 2**16, 200
_TOKEN = re.compile(r'#\[\[(?s:.*?)\]\]|#.*|([()]|(?:"(?:\\.|[^"\\])*"|\\.|[^\s()#"\\])+)')
_KEYWORDS = ("OP_NAME", "OP_TYPE", "COMPUTE_UNIT", "OPTIONS", "KERNEL_DIR", "KERNEL_FILE")
_FOR_KERNELS = ("add_ops_compile_options", "npu_op_kernel_options", "npu_op_kernel_sources")
_FOR_HOST = {  # with the flag that each of their words stands for
    "add_definitions": "", "add_compile_options": "", "target_compile_options": "",
    "add_compile_definitions": "-D", "target_compile_definitions": "-D",
    "include_directories": "-I", "target_include_directories": "-I",
}  # fmt: skip
_SCOPES = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")
_OPENERS, _CLOSERS = ("if", "function", "macro"), ("endif", "endfunction", "endmacro")
# As for `bisheng`: kernels are built unoptimised, with their lines and with every check.
_WITHOUT_EFFECT = re.compile(
    r"-[gOWf].*|-w|-std=.*|-mllvm.*|-cce-.*|--?sanitizer|--cce-enable-.*|--cce-disable-.*"
    r"|--save-temp-files|--op_relocatable_kernel_binary.*"
)
# Not the C++ library's own macros, nor a folder in a variable, which is mostly one of CANN's.
_MATTERS_ON_HOST = re.compile(r"-[DU](?!_[A-Z]).+|-I[^$]+")


class Command(NamedTuple):
    name: str
    words: dict[str, list[str]]  # after each keyword, and under "" before the first
    file: Path
    line: int
    is_conditional: bool

    def is_for(self, operator: str, family: str) -> bool:
        units = [unit.lower() for unit in self.words.get("COMPUTE_UNIT", [])]
        is_for_chip = not units or any(unit.startswith((family, "$")) for unit in units)
        return is_for_chip and (self.operator in ("ALL", operator) or "$" in self.operator)

    @property
    def operator(self) -> str:
        named = self.words.get("OP_NAME") or self.words.get("OP_TYPE")
        first = self.words[""][self.name.startswith("npu_") :]  # those name their target first
        return (named or first or ["ALL"])[0]


def commands_in(files: list[Path], root: Path) -> list[Command]:
    """The others inherit the variables of the file in `root`, which comes first."""
    inherited = dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(root))
    commands: list[Command] = []
    for file in files:
        variables = inherited if file.parent == root else inherited.copy()
        variables["CMAKE_CURRENT_SOURCE_DIR"] = str(file.parent)
        # What the root includes is CANN's own machinery, and its folders are read on their own.
        commands += _commands_of(file, variables, 0, None if file.parent == root else {*files})
    return commands


def _commands_of(
    file: Path, variables: dict[str, str], depth: int, seen: set[Path] | None
) -> Iterator[Command]:
    """`depth` counts the conditions around it. With `seen`, it follows the files that it names."""
    text = read_bytes(file, _MAX_BYTES).decode("utf-8-sig", errors="replace")
    for name, spellings, line in _calls(text):
        variables["CMAKE_CURRENT_LIST_DIR"] = str(file.parent)
        depth += (name in _OPENERS) - (name in _CLOSERS)
        words = [word for spelling in spellings for word in _expanded(spelling, variables)]
        if name == "set" and words:
            value = takewhile(lambda word: word != "CACHE", words[1:])
            variables[words[0]] = f"${{{words[0]}}}" if depth else ";".join(value)
        elif name == "list" and words[1:]:
            is_followed = words[0] == "APPEND" and not depth
            longer = ";".join([variables.get(words[1], ""), *words[2:]])
            variables[words[1]] = longer if is_followed else f"${{{words[1]}}}"
        elif name in ("include", "add_subdirectory") and words and seen is not None:
            other, own = Path(variables["CMAKE_CURRENT_SOURCE_DIR"], words[0]), variables
            if name == "add_subdirectory":
                own = variables | {"CMAKE_CURRENT_SOURCE_DIR": str(other)}
                other /= "CMakeLists.txt"
            other = Path(os.path.abspath(other))
            if other not in seen and len(seen) < _MAX_FILES and os.path.isfile(other):
                seen.add(other)
                yield Command(name, {"": []}, other, 0, depth > 0)  # so that the file is known
                yield from _commands_of(other, own, depth, seen)
        elif name in (*_FOR_KERNELS, *_FOR_HOST, "npu_op_library"):
            grouped = {"": (group := list[str]())}
            for word in words:
                if word in _KEYWORDS:
                    group = grouped.setdefault(word, [])
                else:
                    group.append(word)
            yield Command(name, grouped, file, line, depth > 0)


def _calls(text: str) -> Iterator[tuple[str, list[str], int]]:
    name, words, line, depth = "", list[str](), 0, 0
    for match in _TOKEN.finditer(text):
        if not (token := match[1]):
            continue
        depth += (token == "(") - (token == ")")
        if token == ")" and not depth:
            yield name, words, line
        elif not depth:
            name, words, line = token.lower(), [], text.count("\n", 0, match.start()) + 1
        elif token not in "()":
            words.append(token)


def _expanded(spelling: str, variables: dict[str, str]) -> list[str]:
    """A variable that we do not know stays as it is written."""
    plain = re.sub(r'\\(.)|"', r"\1", spelling)
    value = re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match[1], match[0]), plain)
    return [*filter(None, (value if len(value) < _MAX_EXPANDED else plain).split(";"))]


def kernel_flags(
    commands: list[Command], operator: str, family: str
) -> tuple[list[str], list[str]]:
    """The preprocessor's flags, and a sentence for each option that is not read."""
    own = [c for c in commands if c.name in _FOR_KERNELS and c.is_for(operator, family)]
    return _read(
        (command, option)
        for command in sorted(own, key=lambda command: command.operator != "ALL")
        for option in _joined(command.words.get("OPTIONS", []))
        if not _WITHOUT_EFFECT.fullmatch(option)
    )


def host_flags(commands: list[Command]) -> tuple[list[str], list[str]]:
    """The same for the macros and folders of the library that holds the tiling function."""
    libraries = [c.words[""] for c in commands if c.name == "npu_op_library"]
    targets = {"cust_optiling", *(words[0] for words in libraries if words[1:2] == ["TILING"])}
    options = []
    for command in commands:
        words, prefix = command.words[""], _FOR_HOST.get(command.name)
        has_target = command.name.startswith("target_")
        if prefix is None or (has_target and targets.isdisjoint(words[:1])):
            continue
        for word in _joined(words[has_target:]):
            option = prefix + word.removeprefix(prefix)
            if word not in _SCOPES and _MATTERS_ON_HOST.fullmatch(option):
                options.append((command, option))
    return _read(options)


def _joined(words: list[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        yield word + next(rest, "") if word in ("-D", "-U", "-I") else word


def _read(options: Iterable[tuple[Command, str]]) -> tuple[list[str], list[str]]:
    flags, unread = list[str](), list[str]()
    for command, option in options:
        start = f"{command.file}:{command.line}: The option {option}"
        is_kernels = command.name in _FOR_KERNELS
        # A folder is harmless under any condition.
        is_doubtful = command.is_conditional or "$" in command.operator * is_kernels
        if "$" in option or (is_doubtful and not option.startswith("-I")):
            unread.append(f"{start} depends on a CMake condition or variable")
        elif made := _flags_for(option, command.file.parent):
            flags += made
        else:
            unread.append(f"{start} is not emulated")
    return flags, unread


def _flags_for(option: str, folder: Path) -> list[str]:
    if option.startswith(("-D", "-U")):
        return [option[:2] + flag[2:] for flag in define_flags([option[2:]])]
    if option.startswith("-I"):
        return include_flags([folder / option[2:]])
    if option in ("--cce-auto-sync", "--cce-auto-sync=on", "--cce-auto-sync=off"):
        return [auto_sync_flag(not option.endswith("off"))]
    return []


def warn_of(unread: list[str]) -> None:
    for sentence in unread:
        warn(
            "unread-option",
            f"{sentence}, so the build goes without it. Pass any macros and folders that it "
            "needs yourself, as `defines` and `include`, or with -D and -I.",
        )
