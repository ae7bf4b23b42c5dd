"""A case in the long form: make its listed tensors, run the user's code, and judge each output."""

import string
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import as_element_type
from ascend_jit.base.errors import InputError
from ascend_jit.machine.writers import writes_to
from ascend_jit.trial.call import TensorSpec
from ascend_jit.trial.case import Case
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.references import expected_by_reference
from ascend_jit.trial.tensor_data import file_arrays, input_arrays, layout_of, stored_array
from ascend_jit.trial.tensor_outputs import Finding, Output
from ascend_jit.trial.tensor_targets import KernelTarget, OperatorTarget
from ascend_jit.trial.user_code import Code

_ByRank = list[Array]


class TensorTrial(NamedTuple):
    results: list[Array]  # each output as stored, on each rank
    findings: list[Finding]
    checked: list[str]  # the outputs that were compared, and had a finite value to compare with
    unchecked: list[str]


def run_tensors(
    case: Case,
    notes: list[str],
    report: Callable[[Case], None],
    emulating: AbstractContextManager[object] | None = None,
) -> TensorTrial:
    """Whatever is assumed is added to `notes`. `report` gets the case with its shapes settled."""
    with resolved(case.operator or case.kernel) as code:
        target = OperatorTarget(case, code, notes) if case.operator else KernelTarget(case, code)
        case, values = target.case, target.values()
        inputs, plain = _inputs(case, target.inputs(), values)
        stored = [
            [stored_array(array, layout_of(spec)) for array in arrays]
            for spec, arrays in zip(inputs, plain, strict=True)
        ]
        given = _by_name(inputs, stored)
        specs = target.outputs(inputs, given)
        assert case.call is not None
        report(case._replace(call=case.call._replace(inputs=(*inputs,), outputs=(*specs,))))
        values |= _for_functions(case, inputs, plain)
        fault = None
        try:
            expected = _expected(case, values, specs, notes)
        except Exception as error:  # a call that the operator refuses has no expected values
            expected, fault = [None] * len(specs), error
        outputs = _outputs(case, specs, expected, inputs, stored)
        with emulating or nullcontext():
            target.run(given | _by_name(specs, [each.arrays for each in outputs]), values, outputs)
        notes += _unused_fields(case, [*inputs, *specs], target.used_fields)
    if not case.operator:  # whose own launch looks
        _warn_of_written_inputs(inputs, stored, specs)
    if fault:
        raise fault
    notes += [doubt for output in outputs for doubt in output.doubts()]
    findings = [_explained(f, output, inputs) for output in outputs if (f := output.judged())]
    checked = [each.name for each in outputs if _has_finite(each.expected)]
    unchecked = [each.name for each in outputs if each.name not in checked and each.arrays[0].size]
    results = [array for output in outputs for array in output.arrays]
    return TensorTrial(results, findings, checked, unchecked)


def _unused_fields(case: Case, specs: Sequence[TensorSpec], used: set[str]) -> list[str]:
    """A note on the fields of a product that neither a tensor nor a function has taken."""
    assert case.call is not None
    functions = (case.kernel, case.reference, case.call.tiling, *(t.generator for t in specs))
    named = {name for each in functions if isinstance(each, Code) for name in each.parameters}
    types, formats = {t.dtype for t in specs}, {t.format for t in specs}

    def is_used(field: str, value: Any) -> bool:
        if field in ("soc", *used, *named) or value is False:
            return True
        if field.endswith("dtype"):
            return as_element_type(value, field).name in types
        return field.endswith("format") and str(value).upper() in formats

    idle = [f"{k} = {value}" for k, value in case.call.stated.items() if not is_used(k, value)]
    return [f"Nothing took {', '.join(idle)}. Each listed tensor's own table counts."] * bool(idle)


def _warn_of_written_inputs(
    inputs: Sequence[TensorSpec], stored: Sequence[_ByRank], outputs: Sequence[TensorSpec]
) -> None:
    for spec, arrays in zip(inputs, stored, strict=True):
        if all(spec.name != t.name for t in outputs) and (writes := writes_to(arrays[0])):
            warn(
                "input-written",
                f"Core {writes[0].core} writes to the input {spec.name}. If it is meant to change, "
                "list it among the outputs too.",
            )


def _explained(finding: Finding, output: Output, inputs: Sequence[TensorSpec]) -> Finding:
    drawn = [t.name for t in inputs if not (t.files or t.generator) and t.values is None]
    if not (drawn and output.spec.files):
        return finding
    cause = f"The golden file needs its own inputs, but the case draws {', '.join(drawn)}."
    return finding._replace(message=f"{finding.message} {cause} Give each a `file`.")


def _inputs(
    case: Case, specs: Sequence[TensorSpec], values: Mapping[str, Any]
) -> tuple[list[TensorSpec], list[_ByRank]]:
    """A generator may name the inputs that come before its own."""
    settled: list[TensorSpec] = []
    plain: list[_ByRank] = []
    for spec in specs:
        seed = f"{case.seed} {_label(spec, settled)}"
        known = {**values, **_for_functions(case, settled, plain)} if spec.generator else {}
        spec, arrays = input_arrays(spec, seed, case.ranks or 1, known)
        settled.append(spec)
        plain.append(arrays)
    return settled, plain


def _label(spec: TensorSpec, earlier: Sequence[TensorSpec]) -> str:
    index = sum(other.name == spec.name for other in earlier)
    return f"{spec.name}[{index}]" if spec.is_listed else spec.name


def _by_name(specs: Sequence[TensorSpec], arrays: Sequence[_ByRank]) -> dict[str, list[Any]]:
    """For each name, what each rank passes: an array, or a list of them."""
    named: dict[str, list[Any]] = {}
    for spec, own in zip(specs, arrays, strict=True):
        if spec.is_listed:
            earlier = named.get(spec.name, [[]] * len(own))
            named[spec.name] = [[*items, array] for items, array in zip(earlier, own, strict=True)]
        else:
            named[spec.name] = own
    return named


def _for_functions(
    case: Case, specs: Sequence[TensorSpec], plain: Sequence[_ByRank]
) -> dict[str, Any]:
    """Copies, which a function cannot spoil. With ranks, each is a stack of the ranks' arrays."""
    copies = [[np.stack(own) if case.ranks else own[0].copy()] for own in plain]
    return {name: own[0] for name, own in _by_name(specs, copies).items()}


def _expected(
    case: Case, values: dict[str, Any], specs: Sequence[TensorSpec], notes: list[str]
) -> list[_ByRank | None]:
    assert case.call is not None
    names = list(dict.fromkeys(spec.name for spec in case.call.inputs))
    expected: list[_ByRank | None] = [None] * len(specs)
    if case.reference and all(spec.files for spec in specs):
        notes.append("The reference was not called, since no output lacks a golden file.")
    elif case.reference:
        if case.call.msopst_ops:
            values = _as_in_msopst(values, case.call.inputs, specs)
            names += [spec.name for spec in specs]
        expected = expected_by_reference(case, values, names, specs)
    return [
        file_arrays(spec, case.ranks or 1, is_golden=True) if spec.files else own
        for spec, own in zip(specs, expected, strict=True)
    ]


def _as_in_msopst(
    values: dict[str, Any], inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
) -> dict[str, Any]:
    """Its `calc_expect_func` gets a dict for each tensor, or for x a list of those of x0 and x1."""

    def described(spec: TensorSpec) -> dict[str, Any]:
        shape, layout = [*(spec.shape or ())], "FRACTAL_NZ" if spec.format == "NZ" else "ND"
        own = {"name": spec.name, "dtype": spec.dtype, "shape": shape, "format": layout}
        return own | {"ori_shape": shape, "ori_format": "ND"}

    given = {t.name: described(t) | {"value": values[t.name]} for t in inputs if not t.is_absent}
    stems = [name.removesuffix("0") for name in given if name.endswith("0")]
    lists = {stem: [given[n] for n in given if n.rstrip(string.digits) == stem] for stem in stems}
    return lists | values | {spec.name: described(spec) for spec in outputs} | given


def _outputs(
    case: Case,
    specs: Sequence[TensorSpec],
    expected: Sequence[_ByRank | None],
    inputs: Sequence[TensorSpec],
    stored: Sequence[_ByRank],
) -> list[Output]:
    """An output with an input's name is that input, changed in place."""
    given = {_label(spec, inputs[:i]): (spec, stored[i]) for i, spec in enumerate(inputs)}
    outputs = []
    for index, spec in enumerate(specs):
        label = _label(spec, specs[:index])
        twin, arrays = given.get(label, (spec, None))
        if twin[:4] != spec[:4]:
            raise InputError(
                "bad-case", f"{label} is an input and an output; give both one shape and type."
            )
        outputs.append(Output(spec, label, case.ranks, expected[index], arrays))
    return outputs


def _has_finite(expected: _ByRank | None) -> bool:
    """An empty output counts, since its shape was checked."""
    return any(not each.size or np.isfinite(each).any() for each in expected or ())
