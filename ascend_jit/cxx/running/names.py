"""What the names in C++'s messages stand for.

A name is a dotted path to a Python object, or a dot and the name of a method. Any further words
are the keywords for the last arguments of its calls.
"""

import builtins
import copy
import ctypes
import dataclasses
import functools
import operator
import os
import pkgutil
import sys
import threading
from collections.abc import Callable
from enum import IntEnum
from types import SimpleNamespace
from typing import Any, NoReturn

from ascend_jit import ascendc, host, mc2
from ascend_jit.base.enums import Pipe, as_enum
from ascend_jit.cxx.operators import contexts, definitions, reading, templates
from ascend_jit.cxx.running import (
    acl_contexts,
    crossing,
    faults,
    hccl,
    kernels,
    launches,
    raw,
    repeats,
    tilings,
    values,
)
from ascend_jit.cxx.running.cpu_debug import cpu_debug
from ascend_jit.cxx.running.device import device
from ascend_jit.cxx.running.reports import describe
from ascend_jit.cxx.running.streams import streams
from ascend_jit.cxx.running.threads import in_turn


def _function(runner: int, address: int, *parameters: crossing.Parameter) -> crossing.Function:
    return crossing.Function(runner, address, parameters)


_OTHERS = SimpleNamespace(
    **{"True": True, "False": False, "None": None, "bytes": builtins.bytes},
    Function=_function,
    Parameter=lambda kind, size, to: crossing.Parameter(kind.decode(), size, to.decode()),
    Pipe=Pipe,
    acl_contexts=acl_contexts,
    contexts=contexts,
    copy=copy.copy,
    cpu_debug=cpu_debug,
    definitions=definitions,
    device=device,
    hccl=hccl,
    host=host,
    mc2=mc2,
    reading=reading,
    streams=streams,
    templates=templates,
)
_SCOPES = (_OTHERS, values, ascendc, tilings, raw, faults, kernels, launches, repeats)
_IN_TURN = ("device.", "streams.", "cpu_debug.", "launch_call", "leaving")  # one thread at a time
_ending = threading.RLock()  # of several threads that fail, only the first is heard


def meaning_of(name: str) -> Any:
    path, *keywords = name.split()
    if path.startswith("."):
        return _method(path[1:], keywords)
    if path.startswith("aclnn."):  # imported on demand, since it loads operators through us
        return in_turn(pkgutil.resolve_name(f"ascend_jit.cxx.{path}"))
    home = next(scope for scope in _SCOPES if _offers(scope, path.partition(".")[0]))
    target = operator.attrgetter(path)(home)
    if path.startswith(_IN_TURN):
        return in_turn(target)
    if isinstance(target, type) and issubclass(target, IntEnum):
        return functools.cache(functools.partial(as_enum, target, name=target.__name__))
    call = _with_keywords(target, keywords) if keywords else target
    # Every core describes its Matmul alike, and later checks are cached by these values.
    is_frozen = isinstance(target, type) and _is_frozen(target)
    return functools.lru_cache(256)(call) if is_frozen else call


def _offers(scope: Any, name: str) -> bool:
    """A function or a class that a module only imports hides no later scope's."""
    if name not in vars(scope):
        return False
    value = vars(scope)[name]
    is_imported = callable(value) and value.__module__ != getattr(scope, "__name__", "")
    return scope in (_OTHERS, ascendc) or not is_imported


def _is_frozen(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) and vars(kind)["__dataclass_params__"].frozen


def _method(name: str, keywords: list[str]) -> Callable[..., Any]:
    def call(owner: Any, *arguments: Any, **named: Any) -> Any:
        return getattr(owner, name)(*arguments, **named)

    return _with_keywords(call, keywords) if keywords else call


def _with_keywords(function: Callable[..., Any], keywords: list[str]) -> Callable[..., Any]:
    split = -len(keywords)

    def call(*arguments: Any) -> Any:
        return function(*arguments[:split], **dict(zip(keywords, arguments[split:], strict=True)))

    return call


class _Names(dict[int, Any]):
    """By the address of each name's text, which lasts since no library is unloaded."""

    def __missing__(self, address: int) -> Any:
        text = ctypes.string_at(address).decode()
        return self.setdefault(address, repeats.repeatable(address, text, meaning_of(text)))


def attach(runtime: str) -> None:
    crossing.attach(runtime, _Names(), abandon)


def abandon(error: BaseException) -> NoReturn:
    """End the process with a diagnosis, and without running more of the user's code."""
    _ending.acquire()
    message, status = describe(error)
    try:
        values.flush_output()
        print(message, file=sys.stderr, flush=True)
    finally:
        os._exit(status)
