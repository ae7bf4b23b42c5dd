"""Recompiles a kernel with pyasc's meaning, keeping its file, lines, names and globals.

    with mm.iterate() as count:        block = control.start_with(mm.iterate(), "count", ...)
        x = ...                        for _ in block:
                                           count, x = block.values()
                                           x = ...
                                       count, x = block.values()

After each `values()`, the names that came back as UNBOUND are deleted.
"""

import ast
import copy
from types import CellType, CodeType, FunctionType
from typing import Any

from ascend_jit.pyasc import control
from ascend_jit.pyasc.syntax import is_debugging, walk

# No user's name can start with a dot.
_CONTROL, _PASS = ".control", ".pass"


def rewritten(function: FunctionType, definition: ast.FunctionDef) -> FunctionType:
    """`function`, compiled anew from its `definition`."""
    old, definition = function.__code__, copy.deepcopy(definition)
    cells = dict(zip(old.co_freevars, function.__closure__ or (), strict=True))
    cells[_CONTROL] = CellType(control)
    definition.body = _Rewriter().statements(definition.body)
    definition.name, definition.decorator_list = ".kernel", []

    # Inside a function that binds them, the names of the cells compile as free variables.
    module = ast.parse("def outer(): pass")
    outer: Any = module.body[0]
    outer.args.args, outer.body = [ast.arg(name) for name in cells], [definition]
    code = compile(ast.fix_missing_locations(module), old.co_filename, "exec", dont_inherit=True)
    for name in ("outer", ".kernel"):
        code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
    code = code.replace(co_name=old.co_name, co_qualname=old.co_qualname)
    closure = tuple(cells[name] for name in code.co_freevars)
    return FunctionType(code, function.__globals__, closure=closure)


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _member(owner: str, name: str) -> ast.Attribute:
    return ast.Attribute(_load(owner), name, ast.Load())


def _call(name: str, *arguments: Any) -> ast.Call:
    nodes = [given if isinstance(given, ast.expr) else ast.Constant(given) for given in arguments]
    return ast.Call(_member(_CONTROL, name), nodes, [])


class _Block:
    """The statements that go around one `if` or loop. They take the place of its `header`."""

    def __init__(self, variable: str, node: ast.stmt, header: ast.expr) -> None:
        inside = list(walk(node))
        stored = (n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        self.names = tuple(dict.fromkeys(stored))
        self.has_return = any(isinstance(n, ast.Return) for n in inside)
        self.variable, self._header = variable, header

    def start(self, function: str, *arguments: Any) -> ast.stmt:
        call = _call(function, *arguments, self.names, self.has_return)
        return self._placed(ast.Assign([ast.Name(self.variable, ast.Store())], call))

    def settle(self) -> list[ast.stmt]:
        targets = ast.Tuple([ast.Name(name, ast.Store()) for name in self.names], ast.Store())
        values = ast.Call(_member(self.variable, "values"), [], [])
        steps: list[ast.stmt] = [ast.Assign([targets], values)]
        for name in self.names:
            is_gone = ast.Compare(_load(name), [ast.Is()], [_member(_CONTROL, "UNBOUND")])
            steps.append(ast.If(is_gone, [ast.Delete([ast.Name(name, ast.Del())])], []))
        return [self._placed(step) for step in steps] if self.names else []

    def loop(self, body: list[ast.stmt]) -> list[ast.stmt]:
        passes = ast.Name(_PASS, ast.Store()), _load(self.variable)
        return [self._placed(ast.For(*passes, [*self.settle(), *body], [])), *self.settle()]

    def _placed(self, statement: ast.stmt) -> ast.stmt:
        return ast.copy_location(statement, self._header)


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._variables = 0

    def statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(body, [])
        self.generic_visit(module)
        return module.body

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        block = _Block(self._new_variable(), node, node.test)
        self.generic_visit(node)
        start = block.start("start_if", node.test)
        node.test = ast.copy_location(_member(block.variable, "is_taken"), node.test)
        return [start, node, *block.settle()]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        block = _Block(self._new_variable(), node, node.test)
        self.generic_visit(node)
        node.body += block.settle()
        return [block.start("start_while"), *block.settle(), node]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        block = _Block(self._new_variable(), node, node.iter)
        self.generic_visit(node)
        counter = getattr(node.target, "id", None)
        return [block.start("start_for", node.iter, counter), *block.loop(node.body)]

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        (item,) = node.items
        block = _Block(self._new_variable(), node, item.context_expr)
        self.generic_visit(node)
        counter = getattr(item.optional_vars, "id", None)
        return [block.start("start_with", item.context_expr, counter), *block.loop(node.body)]

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        name = "both" if isinstance(node.op, ast.And) else "either"
        return ast.copy_location(_call(name, *node.values), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Not):
            return node
        return ast.copy_location(_call("negated", node.operand), node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        variable = self._new_variable()
        condition = ast.NamedExpr(ast.Name(variable, ast.Store()), node.test)
        node.test = _load(variable)
        return ast.copy_location(_call("chosen", condition, node), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node if is_debugging(node) else self.generic_visit(node)

    def _new_variable(self) -> str:
        self._variables += 1
        return f".{self._variables}"
