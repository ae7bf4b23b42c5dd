"""A case's verdict, and the line that it leaves in results.jsonl."""

import os
from typing import Any

from ascend_jit.base.errors import AscendError, KernelError
from ascend_jit.casefiles.fields import RANGES
from ascend_jit.chips.problem import Problem
from ascend_jit.trial.case import Case

VERSION = 1  # of results.jsonl
STATUSES = ("pass", "fail", "error", "skip")
ANY_FAILURE = "fail"
# What a chip's own operator would refuse too, unlike a missing file or a misspelt field.
_REFUSALS = (
    *("bad-shape", "bad-dtype", "bad-format"),
    *("bad-core-count", "bad-rank-count", "no-tiling"),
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
    if expect is None or status == "skip":
        return outcome
    if status == "pass":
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


def packed(case: Case) -> Case:
    """The case with its files' contents, for a worker that shares no disk."""
    try:
        return case._replace(files={name: file.packed() for name, file in case.files.items()})
    except AscendError as error:
        return case._replace(files={}, verdict=verdict_of(error))
