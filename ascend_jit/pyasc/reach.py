"""What a kernel can call. Its cores depend on that, so it is read from the source beforehand."""

import ast
import contextlib
import inspect
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from ascend_jit.pyasc.function import JitFunction
from ascend_jit.pyasc.matmul import register_matmul
from ascend_jit.pyasc.syntax import is_debugging

_CONSTANT_PARTS = (
    *(ast.Name, ast.Attribute, ast.Constant, ast.Compare, ast.BoolOp, ast.UnaryOp, ast.BinOp),
    *(ast.expr_context, ast.cmpop, ast.boolop, ast.unaryop, ast.operator),
)


def registers_matmul(kernel: JitFunction, constants: dict[str, Any]) -> bool:
    """Whether a launch reaches `register_matmul`. This checks the syntax of all that it reaches."""
    seen: dict[int, Any] = {id(kernel): kernel}
    waiting = [*_named_in(kernel, constants), *constants.values()]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, JitFunction):
            waiting += _named_in(value, {})
        elif isinstance(value, FunctionType):  # plain Python, followed only in the kernel's module
            known = _outer_names(value) if value.__module__ == kernel.fn.__module__ else {}
            known["register_matmul"] = register_matmul
            waiting += map(known.get, (*value.__code__.co_names, *value.__code__.co_freevars))
        elif isinstance(value, type):
            waiting += (m for base in value.__mro__ for m in vars(base).values() if callable(m))
    return id(register_matmul) in seen


def _outer_names(function: FunctionType) -> dict[str, Any]:
    code, names = function.__code__, dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not bound yet
            names[name] = cell.cell_contents
    for name in code.co_varnames:
        names.pop(name, None)
    return names


def _named_in(function: JitFunction, constants: dict[str, Any]) -> Iterator[Any]:
    """The objects that a function names, outside the branches that constants rule out."""
    nodes: list[ast.AST] = [*function.definition.body]
    stored = {
        node.id
        for node in ast.walk(function.definition)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    known = _outer_names(function.fn) | {k: v for k, v in constants.items() if k not in stored}
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.If) and (outcome := _outcome(node.test, known)) is not None:
            nodes += node.body if outcome else node.orelse
        elif not is_debugging(node):
            nodes += ast.iter_child_nodes(node)
            yield _resolved(node, known)


def _resolved(node: ast.AST, known: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return known.get(node.id)
    if not isinstance(node, ast.Attribute):
        return None
    if node.attr == "register_matmul":
        return register_matmul
    owner = _resolved(node.value, known)
    if isinstance(owner, ModuleType):
        return vars(owner).get(node.attr)
    return None if owner is None else inspect.getattr_static(owner, node.attr, None)


def _outcome(test: ast.expr, known: dict[str, Any]) -> bool | None:
    """A condition's value, if it calls nothing and names only what is known already."""
    for part in ast.walk(test):
        if not isinstance(part, _CONSTANT_PARTS):
            return None
        if isinstance(part, ast.Name) and part.id not in known:
            return None
    try:
        return bool(eval(compile(ast.Expression(test), "<condition>", "eval"), known))
    except Exception:  # the kernel will raise it too, at the user's line
        return None
