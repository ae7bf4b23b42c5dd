"""What a project's CMakeLists.txt files say of its kernels: their options, and their files.

CMake itself is not run, so this follows only `set` and the commands that stand outside any `if`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.diagnoses import warn
from ascend_jit.cxx.building.flags import auto_sync_flag, define_flags, include_flags
from ascend_jit.files.text import read_bytes

_MAX_BYTES, _MAX_EXPANDED = 2**22, 2**16
_TOKEN = re.compile(r'#\[\[(?s:.*?)\]\]|#.*|([()]|(?:"(?:\\.|[^"\\])*"|\\.|[^\s()#"\\])+)')
_KEYWORDS = ("OP_NAME", "OP_TYPE", "COMPUTE_UNIT", "OPTIONS", "KERNEL_DIR", "KERNEL_FILE")
_OPENERS, _CLOSERS = ("if", "function", "macro"), ("endif", "endfunction", "endmacro")
# As for `bisheng`: kernels are built unoptimised, with their lines and with every check.
_WITHOUT_EFFECT = re.compile(
    r"-[gOWf].*|-w|-std=.*|-mllvm.*|-cce-.*|--?sanitizer|--cce-enable-.*|--cce-disable-.*"
    r"|--save-temp-files|--op_relocatable_kernel_binary.*"
)


class Command(NamedTuple):
    """One that is about kernels."""

    name: str
    words: dict[str, list[str]]  # after each keyword, and under "" before the first
    file: Path
    line: int
    is_conditional: bool

    def is_for(self, operator: str, family: str) -> bool:
        units = [unit.lower() for unit in self.words.get("COMPUTE_UNIT", [])]
        is_for_chip = not units or any(unit.startswith((family, "$")) for unit in units)
        return is_for_chip and self.operator in ("ALL", operator)

    @property
    def operator(self) -> str:
        named = self.words.get("OP_NAME") or self.words.get("OP_TYPE")
        first = self.words[""][self.name.startswith("npu_") :]  # those name their target first
        return (named or first or ["ALL"])[0]


def commands_in(file: Path, root: Path) -> Iterator[Command]:
    here = ("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR")
    variables = dict.fromkeys(here, str(file.parent))
    variables |= dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(root))
    depth = 0
    for name, spellings, line in _calls(read_bytes(file, _MAX_BYTES).decode(errors="replace")):
        depth += (name in _OPENERS) - (name in _CLOSERS)
        words = [word for spelling in spellings for word in _expanded(spelling, variables)]
        if name == "set" and words:
            variables[words[0]] = f"${{{words[0]}}}" if depth else ";".join(words[1:])
        elif name in ("add_ops_compile_options", "npu_op_kernel_options", "npu_op_kernel_sources"):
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
    own = [command for command in commands if command.is_for(operator, family)]
    flags, unread = list[str](), list[str]()
    for command in sorted(own, key=lambda command: command.operator != "ALL"):
        options = iter(command.words.get("OPTIONS", []))
        for option in options:
            option += next(options, "") if option in ("-D", "-U", "-I") else ""
            if _WITHOUT_EFFECT.fullmatch(option):
                continue
            if command.is_conditional or "$" in option:
                why = "depends on a CMake condition or variable"
            elif made := _flags_for(option, command.file.parent):
                flags += made
                continue
            else:
                why = "is not emulated"
            unread.append(f"{command.file}:{command.line}: The option {option} {why}")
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
            f"{sentence}, so the kernel is built without it. Pass any macros and folders that it "
            "needs yourself, as `defines` and `include`, or with -D and -I.",
        )
