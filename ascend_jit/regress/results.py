"""A case's verdict, and the line that it leaves in results.jsonl."""

import json
import os
from typing import Any

from ascend_jit.base.errors import AscendError, KernelError
from ascend_jit.casefiles.fields import RANGES
from ascend_jit.chips.problem import Problem
from ascend_jit.trial.call import TensorSpec
from ascend_jit.trial.case import Case
from ascend_jit.trial.user_code import Code

VERSION = 1  # of results.jsonl
STATUSES = ("pass", "fail", "error", "skip")
ANY_FAILURE = "fail"
UNCHECKED = "nothing-checked"  # the code of a skip that ran, with nothing to judge its values by
CXX_CRASHES = ("crash", "bad-address", "stack-overflow", "division-by-zero")
# What a chip's own operator would refuse too, unlike a missing file or a misspelt field.
_REFUSALS = (
    *("bad-shape", "bad-dtype", "bad-format"),
    *("bad-core-count", "bad-rank-count", "no-tiling"),
    *("bad-call", "tiling-failed", "inference-failed"),
)

Result = dict[str, Any]


def skipped(case_id: str, place: str, reason: str, problem: Problem | None = None) -> Case:
    return Case(case_id, place, problem, verdict={"status": "skip", "message": reason})


def verdict_of(error: AscendError) -> Result:
    status = "fail" if isinstance(error, KernelError) else "error"
    return {"status": status, "code": error.code, "message": error.message}


def as_expected(outcome: Result, expect: str | None) -> Result:
    """Turn an expected failure into a pass, and an unexpected pass into a failure."""
    status, code = outcome["status"], outcome.get("code")
    if expect is None or (status == "skip" and code != UNCHECKED):
        return outcome
    if status == "skip" and expect == "mismatch":
        return outcome | {"status": "error"}
    if status in ("pass", "skip") and (status, code) != ("skip", expect):
        wanted = "fail" if expect == ANY_FAILURE else f"fail with {expect}"
        message = f"The case was expected to {wanted}, but it passed."
        return outcome | {"status": "fail", "code": "unexpected-pass", "message": message}
    if code == expect or (expect == ANY_FAILURE and (status == "fail" or code in _REFUSALS)):
        return outcome | {"status": "pass", "message": f"Failed as expected: {outcome['message']}"}
    return outcome | {"message": f"{outcome['message']} (The case expected {expect}.)"}


def result_of(case: Case, outcome: Result) -> Result:
    """The case's line in results.jsonl."""
    described = dict.fromkeys(("m", "n", "k", "dtype", "trans_a", "trans_b"))
    extras = {
        "batch": case.batches and max(case.batches),
        "ranks": case.ranks,
        "kernel": case.kernel and str(case.kernel),
        "operator": case.operator and str(case.operator),
        "reference": case.reference and str(case.reference),
        "block_dim": case.block_dim,
        "hf32": case.hf32,
        "split_k": case.split_k,
        "shared_bias": case.shared_bias,
        "seed": case.seed,
        "measured_us": case.measured_us,
        "calls": case.calls,
        "notes": [*case.notes, *outcome.get("notes", ())],
    }
    return {
        "version": VERSION,
        "id": case.id,
        "status": None,
        "op": case.op if case.problem else None,
        **(vars(case.problem) if case.problem else described),
        **_inputs(case),
        **_call(case),
        **as_expected(outcome, case.expect),
        **{name: value for name, value in extras.items() if value},
        "source": case.place,
    }


def _inputs(case: Case) -> Result:
    """Under the names of a case file's fields, so that the line can be run again."""
    fields: Result = {"scale": case.scale, "offset": case.offset}
    if case.batches and case.batches[0] != case.batches[1]:
        fields["batch_a"], fields["batch_b"] = case.batches
    for name, spread in zip(RANGES[1:], case.spreads, strict=True):
        fields[name] = spread.bounds
        if spread.distribution != "uniform":
            fields["distribution"] = spread.distribution
    for name, file in case.files.items():
        if os.path.isfile(file.path):  # values that a case lists itself have no file
            fields[name] = file.path
    return {name: value for name, value in fields.items() if value is not None}


def _call(case: Case) -> Result:
    fields: Result = {}
    if case.cxx:
        defines, include, auto_sync = case.cxx.options
        fields |= {"defines": dict(defines), "include": include, "auto_sync": auto_sync and None}
    if call := case.call:
        fields |= {"scalars": call.scalars, "workspace": call.workspace or None}
        fields["attributes"] = json.loads(json.dumps(call.attributes, default=str))
        if isinstance(call.tiling, Code):
            fields["tiling"] = str(call.tiling)
        if case.lists_tensors:
            fields |= {"sizes": call.sizes, **tensors_of(case)}
    return {name: value for name, value in fields.items() if value not in (None, (), {})}


def tensors_of(case: Case) -> Result:
    """A case's listed tensors, in a few words."""

    def listed(specs: tuple[TensorSpec, ...]) -> str:
        present = (spec for spec in specs if not spec.is_absent)
        words = ([t.name, "x".join(map(str, t.shape or ())), t.dtype] for t in present)
        return ", ".join(" ".join(filter(None, each)) for each in words)

    assert case.call is not None
    inputs, outputs = listed(case.call.inputs), listed(case.call.outputs)
    ranks = {"ranks": case.ranks} if case.ranks else {}
    return {"tensors": f"{inputs or 'no input'} to {outputs or 'its outputs'}", **ranks}


def packed(case: Case) -> Case:
    """The case with its files' contents, for a worker that shares no disk."""
    try:
        if code := case.cxx:
            sent = code.packed()
            case = case._replace(operator=sent) if case.operator else case._replace(kernel=sent)
        files = {name: file.packed() for name, file in case.files.items()}
        return case._replace(files=files, call=case.call and case.call.packed())
    except AscendError as error:
        return case._replace(files={}, verdict=verdict_of(error))
