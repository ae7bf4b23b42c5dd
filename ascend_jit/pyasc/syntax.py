"""The Python that pyasc's compiler rejects, found before a kernel runs."""

import ast
import builtins
from collections.abc import Iterator
from types import FunctionType

from ascend_jit.pyasc.errors import rejected

_REJECTED: dict[tuple[type[ast.AST], ...], tuple[str, str]] = {
    (ast.Break,): ("`break`", "Put the rest of the loop's body under an `if`."),
    (ast.Continue,): ("`continue`", "Put the rest of the loop's body under an `if`."),
    (ast.Try, ast.TryStar): ("`try`", "A chip has no exceptions."),
    (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp): (
        "a comprehension",
        "Loop over asc.static_range.",
    ),
    (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef): (
        "a nested `def`, `lambda` or `class`",
        "Define it outside, with @asc.jit.",
    ),
    (ast.Global, ast.Nonlocal): ("`global` or `nonlocal`", "Return the value."),
    (ast.Yield, ast.YieldFrom): ("`yield`", "Return a tuple."),
    (ast.Match,): ("`match`", "Use `if`."),
}
# Those that only look at compile-time values, and those that help to debug.
_BUILTINS = {
    *("range", "bool", "int", "float", "str", "tuple", "list", "dict", "len", "repr", "type"),
    *("isinstance", "issubclass", "print", "breakpoint", "locals", "__import__"),
}


def is_debugging(node: ast.AST) -> bool:
    """Whether this is a `print`, whose arguments stay plain Python."""
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "print"


def walk(*nodes: ast.AST) -> Iterator[ast.AST]:
    """The nodes and all below them, in the source's order, except for `print` calls."""
    for node in nodes:
        if not is_debugging(node):
            yield node
            yield from walk(*ast.iter_child_nodes(node))


def check(definition: ast.FunctionDef, function: FunctionType) -> None:
    code = function.__code__
    own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars, *function.__globals__}
    for node in walk(definition.args, *definition.body):
        if fault := _fault(node, own):
            line = getattr(node, "lineno", definition.lineno)
            raise rejected(
                f"{code.co_filename}:{line}: pyasc's compiler rejects {fault[0]}. {fault[1]}"
            )


def _fault(node: ast.AST, own_names: set[str]) -> tuple[str, str] | None:
    """What is wrong with a node, and the fix."""
    match node:
        case ast.Compare(ops=[_, _, *_]):
            return f"the chained comparison `{ast.unparse(node)}`", "Join two with `and`."
        case ast.BoolOp(values=[_, _, _, *_]):
            return f"`{ast.unparse(node)}`", "Bracket it so that each operator has two operands."
        case ast.AugAssign(target=ast.Attribute() | ast.Subscript()):
            return f"`{ast.unparse(node)}`", "Write it out as a plain assignment."
        case ast.For(orelse=[_, *_]) | ast.While(orelse=[_, *_]):
            return "a loop's `else`", "Put that code after the loop."
        case ast.For(target=target) if not isinstance(target, ast.Name):
            return f"a loop over `{ast.unparse(target)}`", "Use one name, and a range."
        case ast.With(items=[first, *others]) if others or not isinstance(
            first.optional_vars, ast.Name | None
        ):
            return "this `with`", "Write `with matmul.iterate() as count:`."
        case ast.arguments() if node.vararg or node.kwarg:
            return "`*` and `**` parameters", "Name each parameter."
        case ast.Name(id=name) if name not in own_names and _is_rejected_builtin(name):
            return f"the built-in `{name}`", "Write it out with operators and `if`."
    return next((fault for kinds, fault in _REJECTED.items() if isinstance(node, kinds)), None)


def _is_rejected_builtin(name: str) -> bool:
    value = getattr(builtins, name, None)
    is_error = isinstance(value, type) and issubclass(value, BaseException)
    return callable(value) and name not in _BUILTINS and not is_error
