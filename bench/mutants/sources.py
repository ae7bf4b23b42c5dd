"""The statements of a kernel's device code, in Python or in C++, as places in its text."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r'"(?:\\.|[^"\\\n])*"'
_NOT_PYTHON = re.compile(rf'#.*|"""(?s:.*?)"""|{_STRING}')
_NOT_CXX = re.compile(rf"//.*|/\*(?s:.*?)\*/|{_STRING}|'\\?.'|^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_CALL = re.compile(r"((?:[\w\[\]()]+(?:\.|->|::)(?:template )?)*)(\w+)\s*(?:<[^=;()]*>)?\s*\(")
_HEAD = re.compile(r"(?:if|for|while|switch)\b\s*(?:constexpr\s*)?(?:ASCEND_IS_AI[CV]\b)?\s*")
_DEVICE_FUNCTION = re.compile(r"\b(?:__aicore__|__global__)\b[^;{]*\{")
_BLANK = re.compile(r"\s*")


class Span(NamedTuple):
    start: int
    end: int


class Call(NamedTuple):
    owner: str  # all that comes before its name
    name: str
    span: Span
    arguments: list[Span]


class Statement(NamedTuple):
    span: Span  # without any semicolon
    end: int  # with it
    blocks: list[list["Statement"]]  # of a loop or a branch


class Source:
    """`code` is the text with its comments, strings and directives blanked out."""

    def __init__(self, text: str, is_python: bool) -> None:
        self.text, self.is_python = text, is_python
        self._not_code = _NOT_PYTHON if is_python else _NOT_CXX
        self.code = self._not_code.sub(lambda match: re.sub(r".", " ", match[0]), text)
        self.bodies = list(self._python_bodies() if is_python else self._cxx_bodies())

    def __getitem__(self, span: Span) -> str:
        """On one line, and without comments."""
        text = self._not_code.sub(lambda m: m[0] * (m[0][0] in "\"'"), self.text[slice(*span)])
        return " ".join(text.split())

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def blocks(self) -> Iterator[list[Statement]]:
        waiting = self.bodies[::-1]
        while waiting:
            yield (block := waiting.pop())
            waiting += [inner for statement in block for inner in statement.blocks][::-1]

    def find(self, pattern: str) -> Iterator[re.Match[str]]:
        """In the device code."""
        for body in filter(None, self.bodies):
            yield from re.compile(pattern).finditer(self.code, body[0].span.start, body[-1].end)

    def call_at(self, start: int) -> Call | None:
        if not (match := _CALL.match(self.code, start)):
            return None
        commas = [match.end() - 1]
        while self.code[commas[-1]] != ")":
            commas.append(self._next(commas[-1] + 1, ",)"))
        spans = map(Span, map(self._skip, (comma + 1 for comma in commas)), commas[1:])
        return Call(*match.groups(), Span(start, commas[-1] + 1), [s for s in spans if self[s]])

    def call_in(self, statement: Statement) -> Call | None:
        """The call that is all of it."""
        call = None if statement.blocks else self.call_at(statement.span.start)
        return call if call and call.span == statement.span and call.name != "return" else None

    def _skip(self, offset: int) -> int:
        return _BLANK.match(self.code, offset).end()

    def _next(self, offset: int, marks: str) -> int:
        """The next of these characters outside any brackets."""
        depth = 0
        while depth or self.code[offset] not in marks:
            depth += (self.code[offset] in "([{") - (self.code[offset] in ")]}")
            offset += 1
        return offset

    def _python_bodies(self) -> Iterator[list[Statement]]:
        """Those of the kernels, and of the functions and classes that they use."""
        starts = [0, *(match.end() for match in re.finditer("\n", self.text))]

        def statement_of(node: ast.stmt) -> Statement:
            end = starts[node.end_lineno - 1] + node.end_col_offset
            blocks = filter(None, (getattr(node, name, None) for name in ("body", "orelse")))
            inner = [[*map(statement_of, block)] for block in blocks]
            return Statement(Span(starts[node.lineno - 1] + node.col_offset, end), end, inner)

        module = ast.parse(self.text)
        known = {n.name: n for n in module.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
        found = [
            n for n in known.values() if "kernel" in "".join(map(ast.unparse, n.decorator_list))
        ]
        for definition in found:
            for node in (node for statement in definition.body for node in ast.walk(statement)):
                if isinstance(node, ast.Name) and known.get(node.id) not in (None, *found):
                    found.append(known[node.id])
            yield [*map(statement_of, definition.body)]

    def _cxx_bodies(self) -> Iterator[list[Statement]]:
        for match in _DEVICE_FUNCTION.finditer(self.code):
            yield self._cxx_statement(match.end() - 1).blocks[0]

    def _cxx_statement(self, start: int) -> Statement:
        code, blocks = self.code, []
        if code[start] == "{":
            blocks, end = [[]], start + 1
            while code[self._skip(end)] != "}":
                blocks[0].append(self._cxx_statement(self._skip(end)))
                end = blocks[0][-1].end
            end = self._skip(end) + 1
        elif head := _HEAD.match(code, start):
            end = self._next(head.end() + 1, ")") + 1 if code[head.end()] == "(" else head.end()
            blocks = [[self._cxx_statement(self._skip(end))]]
            after = self._skip(blocks[0][0].end)
            if head[0].startswith("if") and re.compile(r"else\b").match(code, after):
                blocks.append([self._cxx_statement(self._skip(after + len("else")))])
            end = blocks[-1][0].end
        else:
            end = self._next(start, ";}")
            return Statement(Span(start, end), end + (code[end] == ";"), [])
        return Statement(Span(start, end), end, blocks)
