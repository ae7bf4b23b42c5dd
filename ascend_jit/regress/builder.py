"""From a file's entry to a `Case`, which adds the data, the code and how it is judged."""

import re
from contextlib import suppress
from pathlib import Path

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
from ascend_jit.casefiles.sizes import count_of
from ascend_jit.files.cells import to_float
from ascend_jit.files.tables import column_key
from ascend_jit.host import check_tiling
from ascend_jit.host.check import TEMPLATES
from ascend_jit.ops.dealing import Dealing
from ascend_jit.regress.call_builder import call_of, code_of
from ascend_jit.regress.results import ANY_FAILURE, skipped, verdict_of
from ascend_jit.regress.tensor_builder import MAX_RANKS, choice_of, rule_of
from ascend_jit.trial.attachments import Attachment, attach, inline
from ascend_jit.trial.case import Case
from ascend_jit.trial.tilings import tiling_for
from ascend_jit.trial.user_code import collect
from ascend_jit.verify.draw import DISTRIBUTIONS, Spread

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
    if (entry.ranks or 0) > MAX_RANKS and (problem is None or "operator" in given):
        raise InputError("bad-rank-count", f"ranks is {entry.ranks}; give at most {MAX_RANKS}.")
    kernel, operator = code_of(given, folder)
    call = call_of(entry, folder) if kernel or operator else None
    if kernel and entry.ranks and entry.ranks > 1:
        raise _bad("Only an MC2 operator has ranks. Drop them, or give `operator`.")
    names = [name for name in FILES if name in given]
    if "bias" in names and bias_flag(given["bias"]) is not None:
        names.remove("bias")
    files = {name: _attached(name, given[name], folder) for name in names}
    needed = {"a", "b", "bias"} if problem and problem.bias_dtype else {"a", "b"}
    if "golden" in files and (needed - set(files) or "reference" in given):
        raise _bad(f"A golden file needs {', '.join(sorted(needed))} as files, and no reference.")
    cores, block_dim = entry.cores, given.get("block_dim")
    if call and isinstance(block_dim, str):
        block_dim = count_of(block_dim, call.sizes, "block_dim")
    if block_dim is not None and "kernel" not in given:  # as a profiler calls the cores
        if cores not in (None, block_dim):
            raise _bad(f"Without a kernel, block_dim is the cores, but cores is {cores}; give one.")
        cores, block_dim = block_dim, None
    template = choice_of(given, "template", (*TEMPLATES, "basic_api", LIBRARY))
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
        ranks=None if kernel else entry.ranks,
        tiling=entry.tiling,
        cores=cores,
        split_k=given.get("split_k", False),
        template=template if template in TEMPLATES else None,
        kernel=kernel,
        reference=collect(given["reference"], folder) if "reference" in given else None,
        block_dim=block_dim,
        files=files,
        seed=given.get("seed", 0),
        spreads=_spreads(given),
        scale=scale,
        offset=given.get("offset"),
        hf32=entry.hf32,
        rule=rule_of(given, _USUAL.rule),
        expect=_expectation(given),
        measured_us=entry.measured_us,
        calls=given.get("calls"),
        measured_on=entry.measured_on,
        tags=given.get("tags", ()),
        notes=entry.notes,
        verdict={"status": "skip", "message": entry.skip} if entry.skip else None,
        operator=operator,
        call=call,
        dealing=Dealing() if given.get("deals_shares") else None,
    )
    if operator:
        return _without_tiling(case)
    is_basic_api = template == "basic_api" or (case.measured_on and case.measured_on.share)
    return _within_matmuls_rules(case) if is_basic_api else case


def _without_tiling(case: Case) -> Case:
    """So that any table of shapes can be run on an operator."""
    if not (case.constrains_tiling or case.cores is not None):
        return case
    note = "The operator's tiling function tiles, so the case's tiling and cores were not used."
    untiled = case._replace(tiling=None, cores=None, split_k=False, template=None)
    return untiled._replace(notes=(*case.notes, note))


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


def _scale(text: str | None) -> float | str | None:
    if text is not None:
        with suppress(InputError):
            return to_float(text, "scale", None)
    return PER_CHANNEL if text and column_key(text) == "perchannel" else text


def _spreads(given: Fields) -> tuple[Spread, ...]:
    distribution = choice_of(given, "distribution", DISTRIBUTIONS) or "uniform"
    own = (Spread(given.get(name, given.get("range")), distribution) for name in RANGES[1:])
    return _USUAL.spreads if (spreads := tuple(own)) == _USUAL.spreads else spreads


def _expectation(given: Fields) -> str | None:
    word: str = given.get("expect", ANY_FAILURE if given.get("expect_fail") else "pass").lower()
    if word in _EXPECTATIONS:
        return _EXPECTATIONS[word]
    if word in ("true", "false") or not re.fullmatch(r"[a-z][-a-z0-9]+", word):
        raise _bad(f"expect is {shorten(word)}; use pass, fail or a code, such as illegal-tiling.")
    return word
