"""Turning the code that a case names into a kernel, an operator or a function."""

import functools
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from ascend_jit import cxx
from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.trial.cxx_code import CxxCode
from ascend_jit.trial.user_code import Code, loaded

if TYPE_CHECKING:
    from ascend_jit.mc2.arguments import Arguments

_compile_errors: dict[Hashable, str] = {}  # so that a grid does not compile a broken file again


def resolved(code: Any) -> AbstractContextManager[Any]:
    """A kernel, an operator or a function, whether it is named in a file or given itself."""
    if isinstance(code, CxxCode):
        return nullcontext(_unless_broken(code, functools.partial(_built, code)))
    return loaded(code) if isinstance(code, Code) else nullcontext(code)


def _unless_broken(key: Hashable, build: Callable[[], Any]) -> Any:
    if key in _compile_errors:
        raise InputError("compile-error", _compile_errors[key])
    try:
        return build()
    except AscendError as error:
        if error.code == "compile-error":
            _compile_errors[key] = error.message
        raise


@functools.lru_cache(maxsize=256)
def _built(code: CxxCode) -> Any:
    root, (defines, include, auto_sync) = code.root(), code.options
    path, folders = root + code.path, [root + folder for folder in include]
    if code.is_project:
        operator = cxx.load_operator(path, code.name or None, dict(defines), folders, auto_sync)
        return _operator(code, operator)
    library = cxx.load(path, dict(defines), folders, auto_sync)
    if code.name and not code.name.isidentifier():
        return library[code.name]
    names = [name for name in dir(library) if code.name in ("", name)]
    if len(names) != 1:
        raise InputError(
            "no-kernel",
            f"The case names {code.name or 'no kernel'}, and {code.path} has these kernels, "
            f"templates aside: {', '.join(dir(library)) or 'none'}. Write file.cpp:name, or "
            "file.cpp:name<half> for a template.",
        )
    return getattr(library, names[0])


def _operator(code: CxxCode, operator: Any) -> Any:
    """The same operator, which also tries each variant that does not compile only once."""
    implementation = operator.implementation

    def kernel_for(arguments: "Arguments", key: int) -> Any:
        variant = code, arguments.column, key, tuple(map(bool, arguments.tensors.values()))
        return _unless_broken(variant, lambda: implementation.kernel_for(arguments, key))

    return type(operator)(implementation._replace(kernel_for=kernel_for))
