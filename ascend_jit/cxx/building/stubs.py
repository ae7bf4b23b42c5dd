"""ACLRT_LAUNCH_KERNEL: a stub `aclrtlaunch_<kernel>` for each kernel, and a header to declare it.

dialect.py puts the stubs into a library's sources. Each leaves its declaration in the object file,
from which the headers are written, so they always agree with what was compiled.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.tokens import Token, on_one_line, outermost, users_tokens
from ascend_jit.files.text import write_bytes

STUBS_FLAG = "-DASCEND_JIT_LAUNCH_STUBS"  # which asks for them, by way of dialect.h
_DECLARATION = re.compile(rb"AscendJitStub (\w+): ([^\0]+)\0")
_DIGEST_FILE = "ascend_jit_launches.h"  # cmake/ascendc.cmake names it too
_HEADER = f"""\
// Written by ascend-jit from the kernel's source.
#pragma once

#include "acl/acl.h"
#include "ascend_jit/launch_stubs.h"
#include "{_DIGEST_FILE}"

"""


class TemplateParameter(NamedTuple):
    text: str  # as in `typename T`
    default: str  # with its `=`, if it has one
    argument: str  # what passes it on


class Stub(NamedTuple):
    """The pieces of C++ for one kernel."""

    kernel: str
    template: list[TemplateParameter]
    types: list[str]  # of the kernel's parameters
    prelude: str  # what makes those known in the header

    def before(self) -> str:
        """A template's stub is declared first, for the kernel to mention."""
        return f"{self._declaration()};" if self.template else ""

    def mention(self) -> str:
        """Inside the kernel, so that each of a template's instances has its stub."""
        use = f"[[maybe_unused]] auto* volatile _Stub = &aclrtlaunch_{self._instance()};"
        return use if self.template else ""

    def after(self) -> str:
        """The stub, and an overload through which <<<>>> takes the same arguments as it does."""
        numbers = range(len(self.types))
        taking = "".join(f"{self.types[n]} _Own{n} = {self._received(n)}; " for n in numbers)
        call = f"{taking}{self._instance()}({', '.join(f'_Own{n}' for n in numbers)});"
        declaration = json.dumps(
            f"AscendJitStub {self.kernel}: {self.prelude}{self._declaration()};"
        )
        text = (
            f"__attribute__((used)) static const char _Stub_{self.kernel}[] = {declaration};"
            f"{self._head(with_defaults=False)} __attribute__((used, weak)) {self._signature()} "
            f"{{ {call} ::ascend_jit::launch(_Blocks, nullptr, _Stream); return 0; }}"
        )
        if self.template and not any(map(_is_pointer, self.types)):
            return text
        head = self._head(with_defaults=True) if self.template else "template <int = 0>"
        loose = ", ".join(self._parameters("::ascend_jit::AnyPointer"))
        return f'{text} extern "C++" {{ {head} void {self.kernel}({loose}) {{ {call} }} }}'

    def _declaration(self) -> str:
        return f"{self._head(with_defaults=True)} {self._signature()}"

    def _head(self, with_defaults: bool) -> str:
        parameters = ", ".join(each.text + each.default * with_defaults for each in self.template)
        return f"template <{parameters}>" if self.template else 'extern "C"'

    def _signature(self) -> str:
        parameters = ", ".join(["uint32_t _Blocks", "void* _Stream", *self._parameters()])
        return f"uint32_t aclrtlaunch_{self.kernel}({parameters})"

    def _instance(self) -> str:
        arguments = ", ".join(each.argument for each in self.template)
        return f"{self.kernel}<{arguments}>" if self.template else self.kernel

    def _parameters(self, for_pointers: str = "") -> list[str]:
        """A pointer's own type is left out, since the host may not know it."""

        def passed(kind: str) -> str:
            if _is_pointer(kind):
                return for_pointers or "const " * ("const" in kind.split("*")[0].split()) + "void*"
            return kind if self.template else f"::ascend_jit::Passed<{kind}>"

        return [f"{passed(kind)} _Given{number}" for number, kind in enumerate(self.types)]

    def _received(self, number: int) -> str:
        if _is_pointer(self.types[number]):
            return f"::ascend_jit::AnyPointer(_Given{number})"
        return f"_Given{number}" if self.template else f"::ascend_jit::received(_Given{number})"


def _is_pointer(kind: str) -> bool:
    return bool(re.search(r"\*[\s\w]*$", kind))


def prelude_for(types: list[str], text: str) -> str:
    """A host may include the header before its own structs, and has no `half` of its own."""
    names = {name for kind in types if not _is_pointer(kind) for name in re.findall(r"\w+", kind)}
    lines = ['#include "ascend_jit/numbers.h"\n'] if names & {"half", "bfloat16_t"} else []
    structs = "|".join(sorted(names))
    if not (names and re.search(rf"\b(struct|class)\s+({structs})\b", text)):
        return "".join(lines)
    words, depth = [token.text for token in users_tokens(text, sorted(names))], 0
    for before, key, name, after in zip(words, words[1:], words[2:], words[3:], strict=False):
        depth += (before == "{") - (before == "}")
        is_plain = not depth and key in ("struct", "class") and before not in ("enum", ">")
        if is_plain and name in names and after in ("{", ":"):
            lines.append(f"{key} {name};\n")
    return "".join(lines)


def template_parameters(text: str, tokens: list[Token]) -> list[TemplateParameter] | None:
    """Those of the declaration that starts the tokens. None if a stub could not pass them on."""
    if tokens[0].text != "template":
        return []
    inside = tokens[2 : next(i for i in outermost(tokens) if tokens[i].text == ">")]
    commas = [index for index in outermost(inside) if inside[index].text == ","]
    parameters = []
    for before, after in pairwise([-1, *commas, len(inside)]):
        own = inside[before + 1 : after]
        end = next((index for index in outermost(own) if own[index].text == "="), len(own))
        if end < 2 or not own[end - 1].text.isidentifier() or own[end - 2].text == "::":
            return None  # it has no name, or this is a specialisation
        argument = own[end - 1].text + "..." * (own[end - 2].text == "...")
        declared, default = on_one_line(text, own[:end]), on_one_line(text, own[end:])
        parameters.append(TemplateParameter(declared, default, argument))
    return parameters


def as_our_own(code: str, marker: str) -> str:
    """On lines that no diagnosis names. `marker` then goes back to the user's line."""
    return code and f'\n# 1 "/ascend_jit/cxx/include/stub" 3\n{code}\n{marker}\n'


def headers_of(objects: Iterable[Path]) -> dict[str, bytes]:
    """Their contents, by the files' names."""
    found = [each for path in objects for each in _DECLARATION.findall(path.read_bytes())]
    headers = {
        f"aclrtlaunch_{name.decode()}.h": _HEADER.encode() + declaration + b"\n"
        for name, declaration in sorted(found)
    }
    note = "// It changes with the headers beside it, whose names Ninja cannot know in advance"
    return headers | {_DIGEST_FILE: f"{note}: {cache.digest(headers)}\n".encode()}


def write_headers(folder: Path, headers: dict[str, bytes]) -> None:
    """Those that have not changed keep their dates, and those of former kernels go."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("aclrtlaunch_*.h"):
        if path.name not in headers:
            path.unlink()
    for name, content in headers.items():
        with suppress(FileNotFoundError):
            if (folder / name).read_bytes() == content:
                continue
        write_bytes(folder / name, content)
