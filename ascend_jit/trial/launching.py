"""Calling a user's kernel, or the function that launches it, with what its parameters ask for."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.ascendc.kernel import Kernel
from ascend_jit.base.arrays import Array, as_array
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import as_bounded, ceil_div
from ascend_jit.base.layouts import Stored
from ascend_jit.chips import Chip, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.files.text import read_bytes
from ascend_jit.host import TCubeTiling
from ascend_jit.host.structs import Struct
from ascend_jit.trial.attachments import Attachment
from ascend_jit.trial.binding import call_by_name, parameters_of, role_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.loading import resolved

POISON = 0x7F  # in every byte, a NaN in float16 and a huge value in other types
_MAX_TILING_BYTES = 2**24


class LaunchSettings(NamedTuple):
    """What the host decides for a bare kernel. A case's tiling function may return these keys."""

    tiling: Any
    block_dim: int | None
    workspace: int  # bytes, after the system's


def launch_settings(case: Case, values: dict[str, Any]) -> LaunchSettings:
    """`values` are what a tiling function may name. Their `tiling` is the one to use otherwise."""
    own, workspace = (case.call.tiling, case.call.workspace) if case.call else (None, 0)
    usual = LaunchSettings(values["tiling"], case.block_dim, workspace)
    if own is None:
        return usual
    if isinstance(own, Attachment):
        with own.on_disk() as path:
            return usual._replace(tiling=_as_tiling(read_bytes(path, _MAX_TILING_BYTES), str(own)))
    with resolved(own) as function:
        result = call_by_name(function, values)
    chosen = result if isinstance(result, dict) else {"tiling": result}
    if not {"tiling"} <= set(chosen) <= set(usual._fields):
        raise InputError(
            "bad-kernel",
            f"{own} returned the keys {shorten([*chosen])}; return tiling, and perhaps block_dim "
            "and workspace.",
        )
    tiling, blocks, size = usual._replace(**chosen)
    return LaunchSettings(
        _as_tiling(tiling, str(own)), blocks, as_bounded(size, "workspace", 0, 2**62)
    )


def _as_tiling(value: Any, source: str) -> Any:
    """A struct as it is, and anything else as an array of its bytes."""
    if isinstance(value, Struct):
        return value
    if isinstance(value, np.ndarray | np.void):
        value = value.tobytes()
    if isinstance(value, bytes | bytearray | ctypes.Structure):
        return np.frombuffer(bytes(value), np.uint8).copy()
    raise InputError(
        "bad-kernel", f"{source} returned {shorten(value)}; return a tiling, bytes or an array."
    )


def poisoned(shape: tuple[int, ...], dtype: DType) -> Array:
    array = np.empty(shape, dtype.dtype)
    array.view(np.uint8).fill(POISON)
    return array


def new_workspace(chip: Chip, user_bytes: int) -> Array:
    """The user's part holds junk, as on a chip."""
    if user_bytes:
        require_memory(user_bytes, "This case's workspace")
    workspace = np.zeros(chip.sys_workspace_bytes + user_bytes, np.uint8)
    workspace[chip.sys_workspace_bytes :] = POISON
    return workspace


def blocks_for(kernel: Kernel, tiling: TCubeTiling | None, block_dim: int | None) -> int:
    """The case's own count, or enough for the tiling's cores, or else one."""
    if block_dim is not None or tiling is None:
        return 1 if block_dim is None else block_dim
    mode = kernel.mode
    return ceil_div(tiling.usedCoreNum, mode.cubes if mode.cube_only else mode.vectors)


def roles_of(target: Any) -> set[str]:
    return {role_of(parameter.name) for parameter in parameters_of(target)}


def named_values(problem: Problem, inputs: list[Array], **others: Any) -> dict[str, Any]:
    """The values that user code may name. It gets copies, so it cannot spoil the check."""
    a, b, *bias = (array.copy() for array in inputs)
    named = {"a": a, "b": b, "bias": bias[0][..., 0, :] if bias else None, "problem": problem}
    return {role_of(name): value for name, value in (vars(problem) | named | others).items()}


def launched(
    case: Case,
    target: Any,
    values: dict[str, Any],
    result: Stored,
    tiling: TCubeTiling,
    adds_to_c: bool,
) -> Array:
    """C as stored. A kernel fills it; a plain function returns it, or fills its parameter `c`."""
    chip = find_chip(values["soc"])
    c = (
        np.zeros(result.shape, result.dtype.dtype)
        if adds_to_c
        else poisoned(result.shape, result.dtype)
    )
    own, block_dim, user_bytes = launch_settings(case, values | {"tiling": tiling})
    values = {"workspace": new_workspace(chip, user_bytes)} | values | {"c": c, "tiling": own}
    if case.call:
        given = [*case.call.scalars, *["workspace"] * bool(user_bytes)]
        if idle := [name for name in given if role_of(name) not in roles_of(target)]:
            raise InputError("bad-kernel", f"{case.kernel} has no parameter named {idle[0]}.")
    if isinstance(own, TCubeTiling):
        tiling = own
    if isinstance(target, Kernel):
        is_untiled = case.cxx and "tiling" not in roles_of(target)
        blocks = blocks_for(target, None if is_untiled else tiling, block_dim)
        call(target.launcher(blocks, chip), target, values)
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
                "a, b, bias, c, workspace and tiling, give a number in `scalars`, or list the "
                "case's `inputs` and `outputs` (docs/cases.md).",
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
