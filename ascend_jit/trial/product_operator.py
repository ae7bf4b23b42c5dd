"""A user's operator on a case in the short form: which of its tensors are A, B, the bias and C."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.layouts import Stored
from ascend_jit.chips.problem import Problem, stored_inputs
from ascend_jit.files.tables import column_key
from ascend_jit.mc2.enums import Option
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.trial.binding import role_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.launching import poisoned
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.operators import OperatorUse


class Match(NamedTuple):
    """The operator's tensor for each role: a, b, c, and perhaps bias, scale and gathered."""

    tensors: dict[str, Parameter]
    types: dict[str, str]  # by role
    problem: Problem  # with the operator's types, where the case leaves them open
    attributes: dict[str, Any]  # for a reference to name
    notes: list[str]


def match_of(case: Case) -> Match:
    assert case.problem is not None
    assert case.call is not None
    problem, notes, stated = case.problem, list[str](), case.call.stated
    with resolved(case.operator) as operator:
        use = OperatorUse(case, operator)
    use.check_msopst_name(notes)
    if use.ranks and not case.ranks:
        raise _ambiguous(use, "is an MC2 operator, so the case needs `op` and `ranks`")
    tensors = tensors_by_role(use, case)
    wanted = {"a": problem.dtype, "b": problem.dtype, "c": stated.get("out_dtype")}
    if problem.bias_dtype:
        wanted["bias"] = stated.get("bias_dtype")
    elif "bias" in tensors:
        notes.append(f"{use.name} needs a bias and the case has none, so it got zeros.")
    known = {tensors[role].name: kind for role, kind in wanted.items() if kind}
    column = _column(use, known, _formats(tensors, problem))
    types = {role: column[tensor.name] for role, tensor in tensors.items()}
    for role, field in (("a", "trans_a"), ("b", "trans_b")):
        is_told = use.offer(field, getattr(problem, field)) or tensors[role].takes_views
        if getattr(problem, field) and not is_told:
            notes.append(f"{use.name} has no attribute for {field}, and got the matrix as stored.")
    bias = problem.bias_dtype and types["bias"].replace("bfloat16", "float32")  # the cube's
    problem = replace(problem, out_dtype=types["c"], bias_dtype=bias)
    return Match(tensors, types, problem, use.every_attribute(), notes)


def tensors_by_role(use: OperatorUse, case: Case) -> dict[str, Parameter]:
    return _inputs(use, case) | _outputs(use, case)


def _formats(tensors: dict[str, Parameter], problem: Problem) -> dict[str, str]:
    return {t.name: getattr(problem, f"{role}_format", "ND") for role, t in tensors.items()}


def _column(use: OperatorUse, known: dict[str, str], formats: dict[str, str]) -> dict[str, str]:
    """Where the operator offers several results for these inputs, the usual one comes first."""
    dtype = as_dtype(next(iter(known.values())))
    usual = dtype.name if use.ranks else "int32" if dtype.is_integer else "float32"
    try:
        return use.choose({use.outputs[0].name: usual} | known, formats)
    except InputError:
        return use.choose(known, formats)


def _inputs(use: OperatorUse, case: Case) -> dict[str, Parameter]:
    assert case.problem is not None
    has_bias, has_scale = case.problem.bias_dtype, case.scale or "scale" in case.files
    tensors = {role_of(t.name): t for t in use.inputs if role_of(t.name) in ("a", "b", "scale")}
    if biases := [tensor for tensor in use.inputs if "bias" in column_key(tensor.name)]:
        tensors["bias"] = biases[0]
    rest = [tensor for tensor in use.inputs if tensor not in tensors.values()]
    for role in ("a", "b", *["bias"] * bool(has_bias and len(use.inputs) == 3)):
        if role not in tensors and rest:
            tensors[role] = rest.pop(0)
    for role, is_given in (("a", True), ("b", True), ("bias", has_bias), ("scale", has_scale)):
        if is_given and role not in tensors:
            raise _ambiguous(use, f"has no input for the case's {role}")
        if not is_given and role in tensors and not use.is_required(tensors[role]):
            del tensors[role]
    if not has_scale and "scale" in tensors:
        rest.append(tensors.pop("scale"))
    listed = [tensor for tensor in tensors.values() if tensor.option is Option.DYNAMIC]
    if unknown := [*filter(use.is_required, rest), *listed]:
        raise _ambiguous(use, f"needs the input {unknown[0].name}, which a product does not give")
    return tensors


def _outputs(use: OperatorUse, case: Case) -> dict[str, Parameter]:
    rest = sorted(use.outputs, key=lambda t: (role_of(t.name) != "c", "gather" in t.name.lower()))
    tensors = dict(zip(["c", *["gathered"] * (case.op == "all_gather_matmul")], rest, strict=False))
    inputs = {tensor.name for tensor in use.inputs}
    odd = [t for t in tensors.values() if t.option is Option.DYNAMIC or t.name in inputs]
    if unknown := [*filter(use.is_required, rest[len(tensors) :]), *odd]:
        raise _ambiguous(use, f"has the output {unknown[0].name}, which a product does not give")
    if not tensors:
        raise _ambiguous(use, "has no output")
    return tensors


def _ambiguous(use: OperatorUse, fault: str) -> InputError:
    lines = [
        f'{group}.{tensor.name} = {{ shape = [...], dtype = "{tensor.dtypes[0]}" }}'
        for group, tensors in (("inputs", use.inputs), ("outputs", use.outputs))
        for tensor in tensors
    ]
    start = f"{use.name} {fault}. Otherwise list its tensors in a TOML case (docs/cases.md):"
    return InputError("bad-case", "\n  ".join([start, *lines, 'reference = "file.py:name"']))


def run_operator(
    case: Case,
    match: Match,
    inputs: list[Array],
    scale: Array | None,
    result: Stored,
    has_values: bool = True,
) -> tuple[list[Array], list[Array] | None]:
    """C as stored. For an MC2 operator, each rank's y and what it gathered.

    Without `has_values` no array is copied or filled, for a caller that stops before the launch.
    """
    new = poisoned if has_values else lambda shape, dtype: np.empty(shape, dtype.dtype)
    problem, tensors, count = match.problem, match.tensors, case.ranks or 1
    types = {role: as_dtype(kind) for role, kind in match.types.items()}
    a, b, *bias = inputs
    given = {"a": a, "b": b, "bias": bias[0][..., 0, :] if bias else None, "scale": scale}
    if not bias and "bias" in tensors:
        given["bias"] = np.zeros((count, problem.n) if case.ranks else problem.n)
    arrays = {
        role: [
            each.astype(types[role].dtype, copy=has_values)
            for each in (array if case.ranks else [array])
        ]
        for role, array in given.items()
        if role in tensors and array is not None
    }
    one = result._replace(batch=0) if case.ranks else result
    arrays["c"] = [new(one.shape, one.dtype) for _ in range(count)]
    with resolved(case.operator) as operator:
        use, formats = OperatorUse(case, operator), _formats(tensors, problem)
        use.choose({tensors[role].name: kind for role, kind in match.types.items()}, formats)
        for role, field in (("a", "trans_a"), ("b", "trans_b")):
            is_transposed = getattr(problem, field)
            takes_view = tensors[role].takes_views and formats[tensors[role].name] == "ND"
            if not use.offer(field, is_transposed) and is_transposed and takes_view:
                arrays[role] = [array.swapaxes(-1, -2) for array in arrays[role]]
        use.offer("hf32", case.hf32 is not None)
        if "gathered" in tensors:
            flags = {column_key(name): value for name, value in use.every_attribute().items()}
            shape = (count * problem.m, problem.k) if flags.get("isgatherout", True) else (0,)
            arrays["gathered"] = [new(shape, types["gathered"]) for _ in range(count)]
        layouts = dict(zip("ab", stored_inputs(problem), strict=False)) | {"c": one}
        passed = {}
        for role, own in arrays.items():
            name, plain = tensors[role].name, own[0].shape
            if formats[name] == "NZ":
                plain = (*plain[:-4], layouts[role].rows, layouts[role].columns)
            passed[name] = [use.described(name, array, plain) for array in own]
        use.call(passed)
    return arrays["c"], arrays.get("gathered")
