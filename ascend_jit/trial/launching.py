"""Calling a user's kernel, or the function that launches it, with what its parameters ask for."""

import inspect
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from ascend_jit.ascendc.kernel import Kernel
from ascend_jit.base.arrays import Array, as_array
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.layouts import Stored
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.files.tables import column_key
from ascend_jit.host import TCubeTiling
from ascend_jit.trial.user_code import Code, loaded

_SPELLINGS = {
    "a": "a x1",
    "b": "b x2",
    "c": "c y out output",
    "tiling": "tiling tilingdata cubetiling",
    "scale": "scale scales quant",
}
_ROLES = {other: role for role, others in _SPELLINGS.items() for other in others.split()}
_DECORATION = re.compile(r"^gm|(gm|ptr|addr)$")
_POISON = 0x7F  # in every byte, a NaN in float16 and a huge value in other types


def role_of(parameter: str) -> str:
    """What a parameter asks for: `x1_gm` is A."""
    key = column_key(parameter)
    key = _DECORATION.sub("", key) or key
    return _ROLES.get(key, key)


def resolved(code: Any) -> AbstractContextManager[Any]:
    """A kernel or a function, whether it is named in a file or given itself."""
    return loaded(code) if isinstance(code, Code) else nullcontext(code)


def roles_of(target: Any) -> set[str]:
    if not callable(target):
        raise InputError("bad-kernel", f"{target!r:.60} is neither a kernel nor a function.")
    return set(map(role_of, inspect.signature(target).parameters))


def named_values(problem: Problem, inputs: list[Array], **others: Any) -> dict[str, Any]:
    """The values that user code may name. It gets copies, so it cannot spoil the check."""
    a, b, *bias = (array.copy() for array in inputs)
    named = {"a": a, "b": b, "bias": bias[0][..., 0, :] if bias else None, "problem": problem}
    return {role_of(name): value for name, value in (vars(problem) | named | others).items()}


def launched(
    target: Any,
    values: dict[str, Any],
    result: Stored,
    tiling: TCubeTiling,
    block_dim: int | None,
    adds_to_c: bool,
) -> Array:
    """C as stored. A kernel fills it; a plain function returns it, or fills its parameter `c`."""
    c = np.empty(result.shape, result.dtype.dtype)
    c.view(np.uint8).fill(0 if adds_to_c else _POISON)
    workspace = np.zeros(find_chip(values["soc"]).sys_workspace_bytes, np.uint8)
    values = {"workspace": workspace} | values | {"c": c, "tiling": tiling}
    if isinstance(target, Kernel):
        mode = target.mode
        cores_in_block = mode.cubes if mode.cube_only else mode.vectors
        blocks = ceil_div(tiling.usedCoreNum, cores_in_block) if block_dim is None else block_dim
        call(target.launcher(blocks, find_chip(values["soc"])), target, values)
        return c
    returned = call(target, target, values | {"blockdim": block_dim or tiling.usedCoreNum})
    if returned is None:
        return c
    array = as_array(returned, "The kernel's result")
    if array.dtype != c.dtype or array.shape not in (c.shape, (c.size,)):
        raise KernelError(
            "wrong-result",
            f"The kernel returned {array.dtype} of shape {array.shape}, but C is {result}. Correct "
            "the kernel, or the case's out_dtype and c_format.",
        )
    return np.ascontiguousarray(array).reshape(c.shape)


def call(function: Callable[..., Any], described: Any, values: dict[str, Any]) -> Any:
    """Pass each of `described`'s parameters the value that it names.

    The first two are A and B under any unknown name, and one with a default may be left out.
    """
    name, roles = getattr(described, "__name__", "The kernel"), roles_of(described)
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    for index, parameter in enumerate(inspect.signature(described).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        role = role_of(parameter.name)
        if index < 2 and role not in values and "ab"[index] not in roles:
            role = "ab"[index]
        value = values.get(role, parameter.default)
        if value is None and parameter.default is not parameter.empty:
            value = parameter.default
        if value is parameter.empty:
            raise InputError(
                "bad-kernel",
                f"{name} takes {parameter.name}, which a case cannot supply. Name its parameters "
                "a, b, bias, c, workspace and tiling, or wrap it in a function that launches it.",
            )
        if parameter.kind is parameter.KEYWORD_ONLY:
            keywords[parameter.name] = value
        else:
            positional.append(value)
    if values["bias"] is not None and "bias" not in roles:
        raise InputError("bad-kernel", f"{name} has no parameter named bias; drop bias_dtype.")
    try:
        return function(*positional, **keywords)
    except (InputError, KernelError) as error:
        is_null = "None" in error.message or "a null pointer" in error.message
        if values["bias"] is None and "bias" in roles and is_null:
            error.message += f" {name} takes a bias, and the case has none: give bias_dtype."
        raise
