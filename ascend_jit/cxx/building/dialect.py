"""Rewriting Ascend C's extensions as plain C++, after preprocessing and with every line in place.

include/ascend_jit/launch.h holds what the new text calls.
"""

import functools
import json
import re
from typing import NamedTuple

from ascend_jit.cxx.building.stubs import Stub, as_our_own, prelude_for, template_parameters
from ascend_jit.cxx.building.tokens import (
    RAW_STRING,
    closer_of,
    marker_at,
    on_one_line,
    outermost,
    users_parts,
    users_tokens,
)

_MARKS = ("__global__", "__cube__", "__vector__", "__kfc_workspace__")
_MARKS_WITH_ARGUMENTS = ("__mix__", "__schedmode__", "KERNEL_TASK_TYPE_DEFAULT")
_TYPES = {
    "__vector__": "KERNEL_TYPE_AIV_ONLY",
    "__cube__": "KERNEL_TYPE_AIC_ONLY",
    "__mix__(0,1)": "KERNEL_TYPE_MIX_AIV_1_0",
    "__mix__(1,0)": "KERNEL_TYPE_MIX_AIC_1_0",
    "__mix__(1,1)": "KERNEL_TYPE_MIX_AIC_1_1",
    "__mix__(1,2)": "KERNEL_TYPE_MIX_AIC_1_2",
}
_TYPES |= {
    form.format(mark.replace("__mix__", "core_ratio")): name
    for mark, name in _TYPES.items()
    if mark.startswith("__mix__")
    for form in ("[[bisheng::{}]]", "__attribute__(({}))")
}
_TYPES |= {"__attribute__((aiv))": _TYPES["__vector__"], "__attribute__((aic))": _TYPES["__cube__"]}
_TYPES |= {f"KERNEL_TASK_TYPE_DEFAULT({name})": name for name in _TYPES.values()}
_OWN_ATTRIBUTES = ("aic", "aiv", "aicore", "core_ratio")
_PLACES = ("[aicore]", "[host]", "[host,aicore]", "[aicore,host]")  # where a function may run
_SIGNS = ("<<<", "[host]", "aicore", *_MARKS, *_MARKS_WITH_ARGUMENTS)
_NAMED_REMAINDER = re.compile(  # or a string of several lines, which is passed over
    rf"{RAW_STRING}|^[ \t]*(?:[\w:]+ )+\w+ = \w+ % (?P<divisor>[A-Za-z]\w*);$", re.MULTILINE
)
_REFUSAL = re.compile(  # or a string, which is passed over
    rf"""{RAW_STRING}|"(?:\\.|[^"\\\n])*"|\breturn +((?:ge::)?GRAPH_FAILED) *;"""
)
_QUALIFIERS = frozenset(
    ["const", "volatile", "struct", "class", "enum", "typename", "__restrict", "__restrict__"]
)
_BUILT_IN_TYPES = frozenset(
    ["bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "void"]
)


class Side(NamedTuple):
    """Which of a file's compilations this is."""

    name: str  # host, vector or cube
    unit: str  # the same for all of them, and for no other file's


def rewritten(text: str, side: Side) -> str:
    """Where the text makes no sense it is left alone, for the compiler to explain."""
    text = _Rewriter(text, side).result()
    return _with_noted_refusals(text) if side.name == "host" else _with_guarded_remainders(text)


def _with_noted_refusals(text: str) -> str:
    """So that an operator's `tiling-failed` can name the line that returned GRAPH_FAILED."""
    head, name, rest = text.partition("ascendJitRefusal")
    noted = _REFUSAL.sub(lambda m: f"return ::ascend_jit::{name}({m[2]});" if m[2] else m[0], rest)
    return head + name + noted


def _with_guarded_remainders(text: str) -> str:
    """A variable may be declared as a remainder by zero and never used, as CATLASS's are."""
    pieces, done = list[str](), 0
    for start, end in users_parts(text, ["%"], with_systems=False):
        for match in _NAMED_REMAINDER.finditer(text, start, end):
            if divisor := match["divisor"]:
                pieces += text[done : match.start("divisor")], f"::ascend_jit::modulus({divisor})"
                done = match.end("divisor")
    return "".join([*pieces, text[done:]])


class _Rewriter:
    def __init__(self, text: str, side: Side) -> None:
        self._text, self._side, self._tokens = text, side, users_tokens(text, _SIGNS)
        self._edits: list[tuple[int, int, str]] = []
        self._marks: dict[int, str] = {}  # by the index of their first token
        self._dropped: set[int] = set()

    def result(self) -> str:
        for index, token in enumerate(self._tokens):
            if token.text in _STARTS_OF_MARKS and (last := self._end_of_mark(index)) is not None:
                self._take_mark(index, last)
        launches = [index for index in range(1, len(self._tokens)) if self._rewrite_launch(index)]
        for index, mark in self._marks.items():
            if mark == "__global__":
                self._rewrite_kernel(index, is_launched_here=bool(launches))
        self._edits += ((*self._tokens[index][1:], "") for index in self._dropped)
        pieces, done = list[str](), 0
        for start, end, replacement in sorted(self._edits):
            pieces += self._text[done:start], replacement.ljust(end - start)
            done = end
        return "".join([*pieces, self._text[done:]])

    def _word(self, index: int) -> str:
        return self._tokens[index].text if 0 <= index < len(self._tokens) else ""

    def _closer(self, index: int, opener: str) -> int | None:
        return closer_of(self._tokens, index) if self._word(index) == opener else None

    def _insert(self, position: int, text: str) -> None:
        self._edits.append((position, position, text))

    def _joined(self, first: int, last: int) -> str:
        return "".join(token.text for token in self._tokens[first : last + 1])

    def _end_of_mark(self, first: int) -> int | None:
        """The index of a mark's last token, if one starts here."""
        word = self._word(first)
        if word in _MARKS:
            return first
        if word != "[":
            is_mark = word != "__attribute__" or self._word(first + 3) in _OWN_ATTRIBUTES
            last = self._closer(first + 1, "(") if is_mark else None
            is_list = word == "__attribute__" and self._word(first + 4) == ","
            return None if is_list else last
        if self._joined(first, first + 4) == "[[bisheng::core_ratio":
            return self._closer(first, "[")
        last = first + (4 if self._word(first + 2) == "," else 2)
        after = self._word(last + 1)  # a declaration goes on with a name, and a subscript does not
        is_declaration = after == "~" or (after.isidentifier() and after not in _OPERATOR_WORDS)
        return last if is_declaration and self._joined(first, last) in _PLACES else None

    def _take_mark(self, first: int, last: int) -> None:
        mark = self._joined(first, last)
        self._marks[first] = re.sub(r"(::)?(AscendC|KernelMetaType)::", "", mark)
        self._dropped.update(range(first, last + 1))

    def _rewrite_launch(self, first: int) -> bool:
        """`f<<<g>>>(a)` becomes `f(a), launch(g)`."""
        if not self._word(first) == self._word(first + 1) == self._word(first + 2) == "<":
            return False
        if self._word(first - 1) in ("operator", "<"):
            return False
        last = first + 3
        while [self._word(last + step) for step in range(4)] != [">", ">", ">", "("]:
            if self._word(last) in ("", ";"):
                return False
            last = (self._closer(last, "(") or last) + 1
        if (end := self._closer(last + 3, "(")) is None:
            return False
        grid = on_one_line(self._text, self._tokens[first + 3 : last])
        self._dropped.update(range(first, last + 3))
        self._insert(self._tokens[end].end, f", ::ascend_jit::launch({grid})")
        return True

    def _rewrite_kernel(self, mark: int, is_launched_here: bool) -> None:
        """The body moves into a local struct, and the function records its arguments."""
        opener = mark
        while self._word(opener) != "(" or self._word(opener - 1) in _ATTRIBUTES:
            if self._word(opener) in ("", ";", "{"):
                return
            opener = (self._closer(opener, "(") or opener) + 1
        if (closer := self._closer(opener, "(")) is None:
            return
        brace = closer + 1
        while self._word(brace) not in ("", ";", "{"):
            brace += 1
        if (end := self._closer(brace, "{")) is None:
            return
        head = self._tokens[mark:opener]
        name = [head[i].text for i in outermost(head) if head[i].text.isidentifier()][-1]
        parameters = self._parameters(opener + 1, closer)
        marked = [i for i, parameter in enumerate(parameters) if parameter.is_workspace]
        workspace = marked[0] if marked else self._workspace_by_macros(len(parameters))
        facts = {
            "name": name,
            "parameters": [parameter.name for parameter in parameters],
            "workspace": workspace,
            "have_workspace": workspace is not None and not marked,
            "awaits_workspace": self._awaits_workspace,
            "is_launched_here": is_launched_here,
            "cube_only": "AscendJitCubeOnly" in self._text,
            "auto_sync": "AscendJitNoAutoSync" not in self._text,
            "type": self._stated_type(mark, brace, end),
            "side": self._side.name,
            "unit": self._side.unit,
        }
        # The host's compilation never runs the body, so it need not instantiate what that calls.
        guard = "if constexpr (false) " * (self._side.name == "host")
        self._insert(
            self._tokens[brace].end,
            "struct AscendJitKernel { "
            f"static const char* ascendJitFacts() {{ return {json.dumps(json.dumps(facts))}; }} "
            f"static auto ascendJitBody() {{ return &{name}; }} "
            f"static void {name}({', '.join(parameter.text for parameter in parameters)}) "
            f"{{ {guard}{{",
        )
        arguments = ", ".join(parameter.argument for parameter in parameters)
        recording = f"::ascend_jit::record<AscendJitKernel>({arguments});"
        self._insert(self._tokens[end].start, f"}} }} }}; {recording}")
        if "AscendJitLaunchStubs" in self._text:
            self._add_stub(name, parameters, self._start_of_declaration(mark), end)

    @functools.cached_property
    def _awaits_workspace(self) -> bool:
        """Whether the file asks for a system workspace that it never sets."""
        parts = users_parts(self._text, ["WorkSpace", "Workspace"], with_systems=False)
        own = "".join(self._text[start:end] for start, end in parts)
        return "GetSysWorkSpacePtr" in own and not re.search("SetSysWork[sS]pace", own)

    def _workspace_by_macros(self, count: int) -> int | None:
        """The parameter that HAVE_WORKSPACE and HAVE_TILING make the workspace."""
        if count and "AscendJitWorkspaceBeforeLast" in self._text:
            return max(count - 2, 0)
        return count - 1 if count and "AscendJitWorkspaceIsLast" in self._text else None

    def _add_stub(self, name: str, parameters: list["_Parameter"], first: int, end: int) -> None:
        template = template_parameters(self._text, self._tokens[first:end])
        if template is None or not all(parameter.type for parameter in parameters):
            return
        types = [parameter.type for parameter in parameters]
        stub = Stub(name, template, types, prelude_for(types, self._text))
        start, stop = self._tokens[first].start, self._tokens[end].end
        self._insert(start, as_our_own(stub.before(), marker_at(self._text, start)))
        self._edits.append((stop - 1, stop, f"{stub.mention()}}}"))
        self._insert(stop, as_our_own(stub.after(), marker_at(self._text, stop)))

    def _start_of_declaration(self, index: int) -> int:
        while self._word(index - 1) not in ("", ";", "{", "}"):
            index -= 1
        return index

    def _stated_type(self, mark: int, brace: int, end: int) -> str | None:
        mark = self._start_of_declaration(mark)
        stated = [
            text
            for index, text in self._marks.items()
            if mark <= index < end and (text in _TYPES or _STATES_A_TYPE.search(text))
        ]
        if unknown := [text for text in stated if text not in _TYPES]:
            choices = "__cube__, __vector__, __mix__(1, 1) or __mix__(1, 2)"
            message = json.dumps(f"The kernel type {unknown[0]} is not emulated. Use {choices}.")
            self._insert(self._tokens[brace].end, f"static_assert(false, {message});")
        return _TYPES.get(stated[0], "") if stated else None

    def _parameters(self, first: int, end: int) -> list["_Parameter"]:
        tokens = self._tokens[first:end]
        if [token.text for token in tokens] in ([], ["void"]):
            return []
        commas = [first + index for index in outermost(tokens) if tokens[index].text == ","]
        starts = [first, *(comma + 1 for comma in commas)]
        return [
            self._parameter(range(start, stop), number)
            for number, (start, stop) in enumerate(zip(starts, [*commas, end], strict=True), 1)
            if start < stop
        ]

    def _parameter(self, indices: range, number: int) -> "_Parameter":
        is_workspace = any(self._marks.get(index) == "__kfc_workspace__" for index in indices)
        tokens = [self._tokens[index] for index in indices if index not in self._dropped]
        words = [(index, tokens[index].text) for index in outermost(tokens)]
        default = next((index for index, word in words if word == "="), len(tokens))
        end = next((index for index, word in words if word in "[="), len(tokens))
        declarator = [word for index, word in words if index < end and word not in _QUALIFIERS]
        text = on_one_line(self._text, tokens[:default])
        name = declarator[-1] if len(declarator) > 1 and declarator[-2] != "::" else ""
        if name.isidentifier() and name not in _BUILT_IN_TYPES:
            argument, kind = name, tokens[: end - 1]
        else:  # it needs a name, to be recorded
            name, argument = f"argument_{number}", f"ascendJitArgument{number}"
            kind = tokens[:end]
            self._insert(tokens[end - 1].end if tokens else 0, f" {argument}")
        if "..." in declarator:
            return _Parameter(name, text, f"{argument}...", "", is_workspace)
        spelled = on_one_line(self._text, kind) + "*" * (end < default)  # as an array decays
        return _Parameter(name, text, argument, spelled, is_workspace)


_ATTRIBUTES = ("__attribute__", "core_ratio", *_MARKS_WITH_ARGUMENTS)
_STARTS_OF_MARKS = frozenset(["[", "__attribute__", *_MARKS, *_MARKS_WITH_ARGUMENTS])
_STATES_A_TYPE = re.compile("__mix__|core_ratio|KERNEL_TASK_TYPE_DEFAULT")
_OPERATOR_WORDS = ("and", "or", "xor", "bitand", "bitor", "not_eq", "and_eq", "or_eq", "xor_eq")


class _Parameter(NamedTuple):
    name: str
    text: str  # its declaration
    argument: str  # what passes it on
    type: str  # empty for a pack
    is_workspace: bool
