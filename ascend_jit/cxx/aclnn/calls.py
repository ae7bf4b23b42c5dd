"""The two stages of an operator's call from C++: check and tile it, and then launch it."""

import functools
import struct
from contextvars import copy_context
from dataclasses import replace
from typing import Any, NamedTuple

from ascend_jit.base.errors import AscendError, InputError, KernelError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.aclnn import communicators, meetings, objects, refusals
from ascend_jit.cxx.aclnn.communicators import Group, Member
from ascend_jit.cxx.aclnn.objects import Scalar, Tensor
from ascend_jit.cxx.aclnn.projects import Bound, bound_by
from ascend_jit.cxx.aclnn.signatures import NUMBERS, Formal
from ascend_jit.cxx.aclnn.tensors import Span, given_of, span_of
from ascend_jit.cxx.running import acl_contexts, sites
from ascend_jit.cxx.running.device import device
from ascend_jit.cxx.running.streams import plain_job, streams, work_on
from ascend_jit.machine.launch import run_together
from ascend_jit.mc2.arguments import Arguments, check_arguments
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.prototype import Prototype
from ascend_jit.mc2.stages import TiledCall, group_names, launches_of, tensors_on, tile


class _Executor(NamedTuple):
    """What a first stage leaves for the second."""

    bound: Bound
    values: dict[str, Any]  # by the prototype's names
    call: TiledCall
    groups: list[Group]


def first_stage(facts: bytes, size_at: int, executor_at: int, *passed: Any) -> bytes:
    """Returns the status, the workspace's bytes and the executor."""
    apart = copy_context().run  # so that the operator's own lines do not replace the caller's
    bound = apart(bound_by, facts)
    function, formals = bound.signature.first, bound.signature.formals
    pairs = [*zip(formals, passed, strict=True)]
    absent = [f.c_name for f, value in pairs if _is_null(f, value) and not f.is_optional]
    absent += ["workspaceSize"] * (not size_at) + ["executor"] * (not executor_at)
    try:
        if absent:
            raise InputError("bad-call", f"{function} needs {absent[0]}, and got a null pointer.")
        values = {f.name: _value_of(f, value) for f, value in pairs if not _is_null(f, value)}
        executor = apart(_prepared, bound, values)
    except AscendError as error:
        if not refusals.is_refusal(error):
            raise
        status = refusals.NULL_PARAMETER if absent else refusals.INVALID_PARAMETER
        refusals.report(error, function, status)
        return struct.pack("q", status)
    size = executor.call.tiled.workspace_bytes
    return struct.pack("qQQ", 0, size, objects.keep("aclOpExecutor", executor))


def _is_null(formal: Formal, passed: Any) -> bool:
    return formal.kind not in NUMBERS and passed in (0, None)


def _value_of(formal: Formal, passed: Any) -> Any:
    if formal.kind == "char":
        return passed.decode(errors="replace")
    return passed if formal.kind in NUMBERS else objects.find(formal.kind, passed, formal.c_name)


def _prepared(bound: Bound, values: dict[str, Any]) -> _Executor:
    prototype = bound.implementation.prototype
    try:
        arguments = _arguments(prototype, values)
        groups = [*map(communicators.named, group_names(prototype, arguments))]
        if len({*groups}) < len(groups):
            raise InputError(
                "unknown-group", f"It got {groups[0].name} twice. Pass two communicators."
            )
        sizes = {group.name: group.size for group in groups}
        call = tile(bound.implementation, device.chip, arguments, sizes)
    except AscendError as error:
        where = f" on device {acl_contexts.current_device()}" * bool(prototype.groups)
        error.locate(prototype.name + where)
        raise
    return _Executor(bound, values, call, groups)


def _arguments(prototype: Prototype, values: dict[str, Any]) -> Arguments:
    given = {each.name: values.get(each.name, each.default) for each in prototype.attributes}
    tensors = []
    for declared in tensors_on(prototype, device.chip):
        value = values.get(declared.name)
        if declared.is_value_dependent and isinstance(value, Tensor):  # which is on the device
            declared = replace(declared, is_value_dependent=False)
        tensors.append(declared)
        given[declared.name] = _given(declared, value, values)
    return check_arguments(tensors, prototype.attributes, given, prototype.has_strict_formats)


def _given(declared: Parameter, value: Any, values: dict[str, Any]) -> Any:
    """A tensor's value, as `check_arguments` takes it."""
    if declared.scalar_form and value is not None:
        dtype = declared.scalar_type
        if isinstance(dtype, str):
            models = _tensors_in(dtype, values.get(dtype)).values()
            dtype = next((objects.dtype_of(each.data_type, declared.name) for each in models), None)
        scalars = [value] if isinstance(value, Scalar) else value
        return objects.values_of(scalars, dtype, declared.name)
    entries = [given_of(each, name) for name, each in _tensors_in(declared.name, value).items()]
    if isinstance(value, Tensor):
        return entries[0]
    return entries if isinstance(value, list) else value


def _tensors_in(name: str, value: Any) -> dict[str, Tensor]:
    """An argument's tensors, by their names in messages."""
    if isinstance(value, list):
        return {f"{name}[{i}]": each for i, each in enumerate(value) if isinstance(each, Tensor)}
    return {name: value} if isinstance(value, Tensor) else {}


def second_stage(function: bytes, workspace: int, size: int, key: int, stream: int) -> None:
    name, site, on_device = function.decode(), sites.current_site(), streams.device_of(stream)
    executor = _take_executor(name, key)
    prototype = executor.bound.implementation.prototype
    members = [_member(group, on_device, name) for group in executor.groups]
    room = _workspace(name, workspace, size, executor.call.tiled.workspace_bytes)
    read, written = dict[Region, str](), room.use(on_device)
    for declared in executor.call.arguments.tensors:
        for label, tensor in _tensors_in(declared.name, executor.values.get(declared.name)).items():
            (written if declared.is_output else read).update(span_of(tensor, label).use(on_device))
    executor = executor._replace(call=executor.call._replace(workspace=room.memory()))
    work, run = work_on(name, site, read, written), functools.partial(_run, name, site)
    if members:
        meetings.attend(members, stream, work, f"aclnn{prototype.name}", executor, run)
    else:
        streams.submit(plain_job(work, lambda: run([executor])), stream)


def _take_executor(function: str, key: int) -> _Executor:
    if ending := objects.ending_of(key):
        call, site = ending
        raise KernelError(
            "call-order",
            f"{function} got an executor that is used up ({placed(call, line_at(site))}). "
            f"Call {function}GetWorkspaceSize again for each launch.",
        )
    if not key:
        cause = "It was refused, as is printed above. " * refusals.has_refused()
        raise KernelError(
            "call-order",
            f"{function} got a null executor. Call {function}GetWorkspaceSize first, and check "
            f"its status. {cause}".strip(),
        )
    executor: _Executor = objects.find("aclOpExecutor", key, f"{function}'s executor")
    if executor.bound.signature.second != function:
        raise KernelError(
            "call-order",
            f"{function} got an executor from {executor.bound.signature.first}. Pass it to "
            f"{executor.bound.signature.second}.",
        )
    objects.end(key, function)
    return executor


def _member(group: Group, on_device: int, function: str) -> Member:
    if (rank := group.rank_on(on_device)) is None:
        raise KernelError(
            "wrong-device",
            f"{function} has a stream of device {on_device}, and {group.name} has the devices "
            f"{[*group.devices.values()]}. Create the stream after the rank's aclrtSetDevice.",
        )
    return Member(group, rank)


def _workspace(function: str, address: int, size: int, needed: int) -> Span:
    fix = "Allocate the workspaceSize that the first stage gave, and pass that."
    if needed and not address:
        raise KernelError(
            "no-workspace", f"{function} needs {needed} bytes of workspace, and got null. {fix}"
        )
    if size < needed:
        raise KernelError(
            "short-workspace", f"{function} needs {needed} bytes of workspace, not {size}. {fix}"
        )
    span = Span("`workspace`", address, needed)
    try:
        span.memory()
    except KernelError as error:
        if error.code != "out-of-bounds":
            raise
        cause = error.message.partition(" Check its")[0]
        raise KernelError("short-workspace", f"{cause} {fix}") from None
    return span


def _run(function: str, site: int, ranks: list[_Executor]) -> None:
    prototype = ranks[0].bound.implementation.prototype
    try:
        # The arguments are made anew, since AutoContiguous must copy what is there now.
        calls = [each.call._replace(arguments=_arguments(prototype, each.values)) for each in ranks]
        if launches := launches_of(prototype, device.chip, calls):
            run_together(launches)
    except AscendError as error:
        error.message += f"\n{placed(f'In the launch of {function}', line_at(site))}."
        vars(error)["is_placed"] = True
        raise
