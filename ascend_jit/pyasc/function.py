"""A function marked `@asc.jit`, as a kernel calls it."""

import ast
import functools
import inspect
import re
from types import FunctionType, GenericAlias, MethodType
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.source_lines import text_of
from ascend_jit.machine.cores import running
from ascend_jit.pyasc import control, source, syntax
from ascend_jit.pyasc.errors import BadType, OutOfScope, rejected
from ascend_jit.pyasc.rewrite import rewritten
from ascend_jit.pyasc.scalars import Scalar, runtime


class ConstExpr:
    """Annotates a parameter whose value is known when compiling, and keeps Python's rules."""

    def __class_getitem__(cls, kind: Any) -> GenericAlias:
        return GenericAlias(cls, kind)

    def __new__(cls, value: Any) -> Any:
        return value


def _is_constant(annotation: Any) -> bool:
    if isinstance(annotation, str):  # under `from __future__ import annotations`
        return bool(re.search(r"\bConstExpr\b", annotation))
    return getattr(annotation, "__origin__", annotation) is ConstExpr


class JitFunction:
    """It is compiled at its first use, so it may call functions that are defined after it."""

    def __init__(self, function: Any) -> None:
        if not isinstance(function, FunctionType):
            raise InputError("bad-kernel", f"@asc.jit needs a function, not {shorten(function)}.")
        functools.update_wrapper(self, function)
        self.fn = function
        self.signature = inspect.signature(function, follow_wrapped=False)
        parameters = self.signature.parameters
        self.constants = {name for name, p in parameters.items() if _is_constant(p.annotation)}
        self._text = text_of(function.__code__.co_filename, function.__globals__)

    @functools.cached_property
    def definition(self) -> ast.FunctionDef:
        definition = source.definition_of(self.fn, self._text)
        syntax.check(definition, self.fn)
        return definition

    @functools.cached_property
    def _compiled(self) -> FunctionType:
        return rewritten(self.fn, self.definition)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """In a kernel, arguments and results are runtime values. On the host it is plain Python."""
        if running.get(None) is None:
            return self.fn(*arguments, **keywords)
        values = self.bind(arguments, keywords)
        for name, value in values.items():
            if name not in self.constants:
                values[name] = runtime(value, f"The argument `{name}`")
            elif type(value) is Scalar:
                raise rejected(
                    f"`{name}` of {self.fn.__name__} is a ConstExpr, and gets a runtime value. "
                    "Pass a literal, a global or another ConstExpr, or drop the annotation."
                )
        return runtime(self.run(values))

    def bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """Each parameter's value, in order."""
        try:
            bound = self.signature.bind(*arguments, **keywords)
        except TypeError as error:
            call = f"{self.fn.__name__}({', '.join(self.signature.parameters)})"
            raise BadType("bad-argument", f"{call}: {error}.") from None
        bound.apply_defaults()
        return bound.arguments

    def run(self, values: dict[str, Any]) -> Any:
        bound, outer = self.signature.bind_partial(), control.unrolled.get()
        bound.arguments.update(values)
        try:
            return self._compiled(*bound.args, **bound.kwargs)
        except UnboundLocalError as error:
            name = re.search(r"'(\w+)'", str(error))
            raise OutOfScope(
                "pyasc-rejects",
                f"`{name[1] if name else error}` has no value here. A name that is first bound "
                "inside a runtime `if`, a loop or `with iterate()` stays there; give it a value "
                "before the block.",
            ).with_traceback(error.__traceback__) from None
        finally:
            control.unrolled.set(outer)  # a return may have left a static_range early
