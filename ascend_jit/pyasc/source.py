"""The source of a user's function, and of the expression that is being evaluated."""

import ast
import functools
from types import FunctionType

from ascend_jit.base.errors import InputError
from ascend_jit.base.source_lines import calling_frame, expression_at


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


def current_expression() -> str:
    """The user's expression that led to this call, quoted."""
    frame = calling_frame()
    text = "" if frame is None else expression_at(frame)
    return f"`{text}`" if text else "An expression"
