"""Filling the parameters of a user's kernel or function with a case's values, by name."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ascend_jit.base.errors import InputError
from ascend_jit.files.tables import column_key

_SPELLINGS = {
    "a": "a x1",
    "b": "b x2",
    "c": "c y out output",
    "tiling": "tiling tilingdata cubetiling",
    "scale": "scale scales quant",
}
_ROLES = {other: role for role, others in _SPELLINGS.items() for other in others.split()}
_DECORATION = re.compile(r"^gm|(gm|ptr|addr)$")


def key_of(parameter: str) -> str:
    """A name without what one spelling adds to another: `group_list_gm` is `groupList`."""
    key = column_key(parameter)
    return _DECORATION.sub("", key) or key


def role_of(parameter: str) -> str:
    """What a parameter asks for: `x1_gm` is A."""
    return _ROLES.get(key_of(parameter), key_of(parameter))


def name_among(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is spelled most like `name`, if any is another spelling of it."""
    for spelling in (str, key_of, role_of):
        if found := [other for other in names if spelling(other) == spelling(name)]:
            return found[0]
    return None


def parameters_of(target: Any) -> list[inspect.Parameter]:
    if not callable(target):
        raise InputError("bad-kernel", f"{target!r:.60} is neither a kernel nor a function.")
    return list(inspect.signature(target).parameters.values())


def sources_for(target: Any, names: Sequence[str], ordered: Sequence[str] = ()) -> dict[str, str]:
    """For each of `target`'s parameters, the one of `names` that fills it.

    An unknown parameter gets the one of `ordered` at its position, unless another has taken that.
    """
    parameters = [
        each
        for each in parameters_of(target)
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    sources = {each.name: each.name for each in parameters if each.name in names}
    for index, parameter in enumerate(parameters):
        if parameter.name in sources:
            continue
        free = [name for name in names if name not in sources.values()]
        source = name_among(parameter.name, free)
        if source is None and parameter.default is parameter.empty:
            named = {name_among(each.name, names) for each in parameters}
            source = next((name for name in ordered[index : index + 1] if name not in named), None)
            if source is None:
                raise InputError(
                    "bad-kernel",
                    f"{getattr(target, '__name__', 'The function')} takes {parameter.name}, which "
                    f"the case does not give. It gives: {', '.join(names)}.",
                )
        if source is not None:
            sources[parameter.name] = source
    return sources


def call_by_name(
    target: Any,
    values: Mapping[str, Any],
    ordered: Sequence[str] = (),
    through: Callable[..., Any] | None = None,
) -> Any:
    """Call `target`, or `through` in its place. A `**` parameter gets the values that are left."""
    sources = sources_for(target, list(values), ordered)
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    for parameter in parameters_of(target):
        value = values[sources[parameter.name]] if parameter.name in sources else parameter.default
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords |= {name: values[name] for name in values if name not in sources.values()}
        elif parameter.kind is parameter.VAR_POSITIONAL:
            positional += [values[name] for name in ordered if name not in sources.values()]
        elif parameter.kind is parameter.KEYWORD_ONLY:
            keywords[parameter.name] = value
        else:
            positional.append(value)
    return (through or target)(*positional, **keywords)
