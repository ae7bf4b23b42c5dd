"""From a file's entry to a `Case`, which adds the data, the code and how it is judged."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ascend_jit.base.errors import AscendError, InputError, shorten
from ascend_jit.casefiles.entry import Entry, bias_flag
from ascend_jit.casefiles.fields import (
    ALL_FIELDS,
    FILES,
    LIBRARY,
    MODEL_FIELDS,
    PER_CHANNEL,
    RANGES,
    Fields,
)
from ascend_jit.casefiles.reader import Purpose
from ascend_jit.files.cells import to_float
from ascend_jit.files.tables import column_key
from ascend_jit.host import check_tiling
from ascend_jit.host.check import TEMPLATES
from ascend_jit.regress.results import ANY_FAILURE, skipped, verdict_of
from ascend_jit.trial.attachments import Attachment, attach, inline
from ascend_jit.trial.case import Case
from ascend_jit.trial.tilings import tiling_for
from ascend_jit.trial.user_code import collect
from ascend_jit.verify.draw import DISTRIBUTIONS, Spread
from ascend_jit.verify.tolerance import VENDOR_RULE, Rule

RUNNING = Purpose("regress", ALL_FIELDS - MODEL_FIELDS, 500_000, runs=True, refuses_misspelt=True)
_EXPECTATIONS = dict.fromkeys(("pass", "passed", "success", "ok", "成功", "通过")) | dict.fromkeys(
    ("fail", "failed", "failure", "xfail", "error", "失败"), ANY_FAILURE
)
_USUAL = Case("", "")  # cases that share its defaults pickle in half the time


def case_of(entry: Entry) -> Case:
    """A fault in the entry becomes the case's verdict."""
    if entry.error is None:
        try:
            return _built(entry)
        except AscendError as error:
            entry = entry.refused(error)
    assert entry.error is not None
    expect = None
    with suppress(AscendError):
        expect = _expectation(entry.fields)
    case = Case(entry.name, entry.place, verdict=verdict_of(entry.error))
    if entry.skip or (entry.is_not_emulated and not expect):
        case = skipped(entry.name, entry.place, entry.skip or entry.reason)
    extents = {axis: entry.fields[axis] for axis in "mnk" if axis in entry.fields}
    tags = entry.fields.get("tags", ())
    return case._replace(expect=expect, tags=tags, verdict=extents | (case.verdict or {}))


def _built(entry: Entry) -> Case:
    given, problem, folder = entry.fields, entry.problem, Path(entry.path).parent
    assert problem is not None
    names = [name for name in FILES if name in given]
    if "bias" in names and bias_flag(given["bias"]) is not None:
        names.remove("bias")
    files = {name: _attached(name, given[name], folder) for name in names}
    needed = {"a", "b", "bias"} if problem.bias_dtype else {"a", "b"}
    if "golden" in files and (needed - set(files) or "reference" in given):
        raise _bad(f"A golden file needs {', '.join(sorted(needed))} as files, and no reference.")
    cores, block_dim = entry.cores, given.get("block_dim")
    if block_dim is not None and "kernel" not in given:  # as a profiler calls the cores
        if cores not in (None, block_dim):
            raise _bad(f"Without a kernel, block_dim is the cores, but cores is {cores}; give one.")
        cores, block_dim = block_dim, None
    template = _choice(given, "template", (*TEMPLATES, "basic_api", LIBRARY))
    scale = _scale(given.get("scale"))
    if isinstance(scale, str) and scale != PER_CHANNEL:
        files["scale"], scale = attach(scale, folder), None
    case = Case(
        entry.name,
        entry.place,
        problem,
        entry.op,
        batches=entry.batches,
        shared_bias=given.get("shared_bias", False),
        ranks=entry.ranks,
        tiling=entry.tiling,
        cores=cores,
        split_k=given.get("split_k", False),
        template=template if template in TEMPLATES else None,
        kernel=collect(given["kernel"], folder) if "kernel" in given else None,
        reference=collect(given["reference"], folder) if "reference" in given else None,
        block_dim=block_dim,
        files=files,
        seed=given.get("seed", 0),
        spreads=_spreads(given),
        scale=scale,
        offset=given.get("offset"),
        hf32=entry.hf32,
        rule=_rule(given),
        expect=_expectation(given),
        measured_us=entry.measured_us,
        calls=given.get("calls"),
        measured_on=entry.measured_on,
        tags=given.get("tags", ()),
        notes=entry.notes,
        verdict={"status": "skip", "message": entry.skip} if entry.skip else None,
    )
    is_basic_api = template == "basic_api" or (case.measured_on and case.measured_on.share)
    return _within_matmuls_rules(case) if is_basic_api else case


def _within_matmuls_rules(case: Case) -> Case:
    """A kernel that drives the pipes itself may have tiles that `Matmul` cannot use."""
    assert case.problem is not None
    try:
        tiling = tiling_for(case.problem, case.tiling, case.cores or 1)
        faults = list(map(str, check_tiling(case.problem, tiling)))
    except AscendError as error:
        faults = [str(error)]
    if not faults:
        return case
    note = f"Matmul cannot use these tiles, so our tiler's were used. {faults[0]}"
    return case._replace(tiling=None, measured_on=None, notes=(*case.notes, note))


def _attached(name: str, value: str | bytes, folder: Path) -> Attachment:
    if isinstance(value, bytes):
        return inline(f"the value of {name}", value)
    return attach(value, folder)


def _bad(message: str) -> InputError:
    return InputError("bad-case", message)


def _choice(given: Fields, name: str, choices: tuple[str, ...]) -> str | None:
    word: str | None = given[name].lower() if name in given else None
    if word is not None and word not in choices:
        raise _bad(f"{name} is {shorten(word)}; use {' or '.join(choices)}.")
    return word


def _scale(text: str | None) -> float | str | None:
    if text is not None:
        with suppress(InputError):
            return to_float(text, "scale", None)
    return PER_CHANNEL if text and column_key(text) == "perchannel" else text


def _spreads(given: Fields) -> tuple[Spread, ...]:
    distribution = _choice(given, "distribution", DISTRIBUTIONS) or "uniform"
    own = (Spread(given.get(name, given.get("range")), distribution) for name in RANGES[1:])
    return _USUAL.spreads if (spreads := tuple(own)) == _USUAL.spreads else spreads


def _rule(given: Fields) -> Rule:
    names = {"rtol": "rtol", "atol": "atol", "max_mismatch": "allowed_share"}
    limits: dict[str, Any] = {names[name]: given[name] for name in names if name in given}
    if min(limits.values(), default=0) < 0 or limits.get("allowed_share", 0) > 1:
        raise _bad("rtol and atol cannot be negative, and max_mismatch runs from 0 to 1.")
    rule = VENDOR_RULE if given.get("vendor_rule") else _USUAL.rule
    return replace(rule, **limits) if limits else rule


def _expectation(given: Fields) -> str | None:
    word: str = given.get("expect", ANY_FAILURE if given.get("expect_fail") else "pass").lower()
    if word in _EXPECTATIONS:
        return _EXPECTATIONS[word]
    if word in ("true", "false") or not re.fullmatch(r"[a-z][-a-z0-9]+", word):
        raise _bad(f"expect is {shorten(word)}; use pass, fail or a code, such as illegal-tiling.")
    return word
