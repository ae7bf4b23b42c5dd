"""Errors that have a code, and are also of the built-in type that pyasc raises."""

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.missing import nearest_hint


class Rejected(KernelError, RuntimeError):
    """pyasc would not compile this kernel."""


class BadValue(KernelError, ValueError):
    """A call in a kernel has arguments that do not go together."""


class OutOfScope(KernelError, NameError):
    """A name is used after the block that bound it."""


class BadOption(InputError, RuntimeError, TypeError):
    """A keyword is no option, parameter or field."""


class BadType(InputError, TypeError):
    """An argument is of a type that pyasc does not take."""


class MissingModule(InputError, ImportError):
    """A submodule of `asc` is not emulated."""


class MissingPart(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


def not_emulated(name: str, known: Iterable[str] = ()) -> MissingPart:
    hint = nearest_hint(name.rpartition(".")[2], known)
    return MissingPart(
        "unsupported",
        f"{name} is not emulated, or is misspelled. docs/pyasc.md lists what is.{hint}",
    )


def rejected(message: str) -> Rejected:
    return Rejected("pyasc-rejects", message)


class Partial:
    """A class of pyasc's, whose other members are refused by name."""

    __slots__ = ()

    if not TYPE_CHECKING:  # hidden, so that type checkers still catch misspelt members

        def __getattr__(self, name: str) -> Any:
            raise not_emulated(f"{type(self).__name__}.{name}", dir(type(self)))


def refuse_other_names(module: ModuleType) -> None:
    def refuse(name: str) -> NoReturn:
        raise not_emulated(f"{module.__name__}.{name}", vars(module))

    vars(module)["__getattr__"] = refuse
