"""The source of a user's function, and of the expression that is being evaluated."""

import ast
import functools
import itertools
import linecache
import sys
from types import CodeType, FunctionType

from ascend_jit.errors import InputError
from ascend_jit.source_lines import calling_frame


def text_of(filename: str, names: dict[str, object]) -> str:
    """A whole file, cell or `python -c` command. Empty if Python did not keep it."""
    if filename == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)]
    linecache.checkcache(filename)
    return "".join(linecache.getlines(filename, names))


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    try:
        tree = ast.parse(text)
    except SyntaxError:  # a notebook's cell may hold more than Python
        return {}
    return {
        (node.name, min([node.lineno, *(line.lineno for line in node.decorator_list)])): node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    }


def definition_of(function: FunctionType, text: str) -> ast.FunctionDef:
    """The syntax tree of `function`, with the lines and columns that it has in `text`."""
    code = function.__code__
    node = _definitions(text).get((code.co_name, code.co_firstlineno))
    if node is None:
        raise InputError(
            "bad-kernel",
            f"@asc.jit compiles from source, and {code.co_filename} has no `def {code.co_name}` "
            f"at line {code.co_firstlineno}. Define it with a plain `def`, in a file.",
        )
    return node


@functools.lru_cache(maxsize=256)
def span_of(code: CodeType, offset: int) -> tuple[int | None, ...]:
    """The first and last line, and the start and end column, of an instruction's expression."""
    return next(itertools.islice(code.co_positions(), offset // 2, None))


def current_expression() -> str:
    """The user's expression that led to this call, quoted."""
    frame = calling_frame()
    if frame is not None:
        first, last, start, end = span_of(frame.f_code, frame.f_lasti)
        lines = text_of(frame.f_code.co_filename, frame.f_globals).encode().split(b"\n")
        if first and last and last <= len(lines):
            lines = lines[first - 1 : last]
            lines[-1] = lines[-1][:end]  # columns count bytes
            lines[0] = lines[0][start:]
            if text := " ".join(b" ".join(lines).decode(errors="replace").split()):
                return f"`{text}`"
    return "An expression"
