"""Print the reference page, from the declarations of the kernel-side calls."""

import inspect
import itertools
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

from ascend_jit import ascendc, mc2
from ascend_jit.base.calls import forms_of

HEAD = """# Reference

The kernel-side calls of `ascend_jit.ascendc`, and `mc2.Hccl`, with a line for each form and the
C++ type of each parameter. What follows a `*` is a template argument in C++, and a keyword here.
`T` is the tensor's element type. `make reference` generates this page; `help()` has the same text.
"""
CLASSES = "GlobalTensor", "LocalTensor", "TPipe", "TQue", "TBuf", "Matmul"
NOT_CALLS = "kernel", "SparseMatmulType"


def type_name(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        is_tensor = arguments[0] in (ascendc.GlobalTensor, ascendc.LocalTensor)
        return f"{arguments[0].__name__}<{arguments[1]}>" if is_tensor else str(arguments[1])
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(type_name, arguments))
    if origin is Sequence:
        return f"{type_name(arguments[0])}[]"
    if annotation in (None, types.NoneType):
        return "None"
    name = annotation if isinstance(annotation, str) else annotation.__name__
    return {"GmAddress": "GM_ADDR"}.get(name, name)


def line_for(name: str, form: Callable[..., Any]) -> str:
    signature, words = inspect.signature(form), list[str]()
    for parameter in signature.parameters.values():
        if parameter.name == "self":
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        word = "*" * (parameter.kind is parameter.VAR_POSITIONAL) + parameter.name
        word += f": {type_name(parameter.annotation)}"
        if parameter.default is not parameter.empty:
            word += f" = {default_name(parameter.default)}"
        words.append(word)
    result = type_name(signature.return_annotation)
    return f"{name}({', '.join(words)})" + f" -> {result}" * (result != "None")


def default_name(value: Any) -> str:
    constants = (n for n in ascendc.__all__ if n.isupper() and getattr(ascendc, n) is value)
    is_plain = value is None or type(value) in (bool, int, float, str)
    return repr(value) if is_plain else getattr(value, "name", None) or next(constants, "...")


def entries(calls: dict[str, Callable[..., Any]]) -> Iterator[str]:
    """Calls that follow one another with the same closing paragraph share it."""
    texts = {name: (inspect.getdoc(call) or "").split("\n\n") for name, call in calls.items()}
    for _, group in itertools.groupby(calls, lambda name: texts[name][1:] or name):
        names = list(group)
        for name in names:
            lines = "\n".join(line_for(name, form) for form in forms_of(calls[name]))
            yield f"```text\n{lines}\n```\n\n{texts[name][0]}\n"
        if rest := texts[names[0]][1:]:
            scope = f"In {names[0]} to {names[-1]} above: " * (len(names) > 1)
            yield scope + "\n\n".join(rest) + "\n"


def page() -> str:
    parts, functions = [HEAD], dict[str, dict[str, Any]]()
    for owner in (*(getattr(ascendc, name) for name in CLASSES), mc2.Hccl):
        members = {n: m for base in owner.__mro__[-2::-1] for n, m in vars(base).items()}
        calls = {n: m for n, m in members.items() if n[0].isupper() and inspect.isfunction(m)}
        parts += [f"## {owner.__name__}\n", f"{inspect.getdoc(owner)}\n"]
        constructor = {owner.__name__: owner.__init__} if "__init__" in members else {}
        parts += entries(constructor | calls)
    parts += ["## MatmulImpl\n", f"{inspect.getdoc(ascendc.MatmulImpl)}\n"]
    for name in sorted(set(ascendc.__all__) - set(NOT_CALLS)):
        if inspect.isfunction(call := getattr(ascendc, name)):
            functions.setdefault(call.__module__.split(".")[2], {})[name] = call
    for topic, calls in sorted(functions.items()):
        parts += [f"## Calls: {topic.replace('_', ' ')}\n", *entries(calls)]
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
