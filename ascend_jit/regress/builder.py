"""From a case's fields, whichever file gave them, to a `Case`."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.base.errors import AscendError, InputError, shorten
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.files.cells import to_flag, to_float, to_int
from ascend_jit.files.tables import column_key
from ascend_jit.host.check import TEMPLATES
from ascend_jit.host.reading.entry import field_named as tiling_field_named
from ascend_jit.host.tiling_files import load_tiling
from ascend_jit.regress.fields import FILES, RANGES, TILING_FIELDS, Fields, parsed
from ascend_jit.regress.results import ANY_FAILURE, VERSION, verdict_of
from ascend_jit.trial.attachments import Attachment, attach, find_file
from ascend_jit.trial.case import MC2_OPERATORS, OPERATORS, Case
from ascend_jit.trial.user_code import collect
from ascend_jit.verify.draw import DISTRIBUTIONS, Spread
from ascend_jit.verify.tolerance import VENDOR_RULE, Rule

PER_CHANNEL = "per-channel"
_DESCRIPTION = (
    *("dtype", "out_dtype", "bias_dtype", "trans_a", "trans_b"),
    *("a_format", "b_format", "c_format", "soc"),
)
_OPERATORS = {column_key(name): name for name in OPERATORS} | {"batch": "batch_matmul"}
_OPERATORS |= {"bmm": "batch_matmul", "gemm": "matmul", "mm": "matmul"}
_EXPECTATIONS = dict.fromkeys(("pass", "passed", "success", "ok", "成功", "通过")) | dict.fromkeys(
    ("fail", "failed", "failure", "xfail", "error", "失败"), ANY_FAILURE
)
# What each kind of case has no use for. Giving one is a mistake, so it is refused.
_UNUSED_BY_MC2 = (
    *("batch", "batch_a", "batch_b", "shared_bias", "kernel", "reference", "scale"),
    *("offset", "hf32", "trans_a", "tiling", "split_k", "template", *TILING_FIELDS),
)
_UNUSED = {"matmul": ("ranks", "batch_a", "batch_b", "shared_bias"), "batch_matmul": ("ranks",)}
_USUAL = Case("", "")  # cases that share its defaults pickle in half the time
_NOT_EMULATED = ("bad-dtype", "bad-format", "unsupported")


@dataclass
class Builder:
    """Makes one file's cases. A fault in one becomes that case's verdict."""

    path: str
    settings: Fields = field(default_factory=dict)  # from --set, over every case's own
    is_foreign: bool = False  # another tool's file, whose cases may lie outside the emulator
    notes: list[str] = field(default_factory=list)  # about the file as a whole

    @cached_property
    def _folder(self) -> Path:
        return Path(self.path).parent

    def case(self, fields: Fields, line: int | None, notes: Iterable[str] = ()) -> Case:
        place = self.place(line)
        try:
            given = parsed(_overridden(fields, self.settings))
            case = _built(given, self._folder, place, list(notes))
        except AscendError as error:
            return self.refused(fields, line, error)
        name = str(fields.get("id") or "").strip()
        return case._replace(id=name or label_of(case), verdict=_skip_of(given))

    def refused(self, fields: Fields, line: int | None, error: AscendError) -> Case:
        """The case that `error` kept from being built. Only a few of its fields still matter."""
        place = self.place(line)
        kept: Fields = {}
        for name in ("m", "n", "k", "skip", "enabled", "expect", "expect_fail", "tags"):
            with suppress(AscendError):
                kept |= parsed({name: fields.get(name)})
        expect = None
        with suppress(AscendError):
            expect = _expectation(kept)
        message = error.message.removeprefix(f"{place}: ")
        verdict = verdict_of(error) | {"message": f"{place}: {message}"}
        if self.is_foreign and error.code in _NOT_EMULATED and not expect:
            verdict = {"status": "skip", "message": message}
        verdict = {axis: kept[axis] for axis in "mnk" if axis in kept} | (_skip_of(kept) or verdict)
        name = str(fields.get("id") or "").strip() or Path(place).name
        return Case(name, place, expect=expect, tags=kept.get("tags", ()), verdict=verdict)

    def place(self, line: int | None) -> str:
        return f"{self.path}:{line}" if line else self.path


def label_of(case: Case) -> str:
    """An id for a case that has none, which survives reordering its file."""
    p = case.problem
    assert p is not None
    counts = dict.fromkeys(case.batches or [case.ranks] * bool(case.ranks))
    formats = zip("abc", (p.a_format, p.b_format, p.c_format), strict=True)
    words = [
        case.op + "x".join(map(str, counts)),
        f"{p.m}x{p.n}x{p.k}",
        p.dtype if p.dtype == p.out_dtype else f"{p.dtype}-{p.out_dtype}",
        *["bias"] * bool(p.bias_dtype),
        *["ta"] * p.trans_a,
        *["tb"] * p.trans_b,
        *(name + layout for name, layout in formats if layout != "ND"),
    ]
    return "-".join(words)


def _overridden(fields: Fields, settings: Fields) -> Fields:
    """A setting passes over the operators that have no use for it."""
    if not settings:
        return fields
    op = _OPERATORS.get(column_key(str(fields.get("op"))), "")
    unused = _UNUSED_BY_MC2 if op in MC2_OPERATORS else ("ranks",) * ("op" not in settings)
    return fields | {name: value for name, value in settings.items() if name not in unused}


def _built(given: Fields, folder: Path, place: str, notes: list[str]) -> Case:
    if given.get("version", VERSION) != VERSION:
        raise _bad(f"version is {given['version']}, but this ascend-jit reads version {VERSION}.")
    op = _operator(given)
    tiling = _tiling(given, folder, notes)
    problem = _problem(given, op, tiling)
    files = {
        name: given[name] if isinstance(given[name], Attachment) else attach(given[name], folder)
        for name in FILES
        if name in given
    }
    needed = {"a", "b", "bias"} if problem.bias_dtype else {"a", "b"}
    if "golden" in files and (needed - set(files) or "reference" in given):
        raise _bad(f"A golden file needs {', '.join(sorted(needed))} as files, and no reference.")
    if "block_dim" in given and "kernel" not in given:
        raise _bad("block_dim is for a kernel of your own; give cores.")
    scale = _scale(given.get("scale"))
    if isinstance(scale, str) and scale != PER_CHANNEL:
        files["scale"], scale = attach(scale, folder), None
    return Case(
        "",
        place,
        problem,
        op,
        batches=_batches(given) if op == "batch_matmul" else None,
        shared_bias=given.get("shared_bias", False),
        ranks=_count(given, "ranks", 2) if op in MC2_OPERATORS else None,
        tiling=tiling,
        cores=_cores(given.get("cores"), problem),
        split_k=given.get("split_k", False),
        template=_choice(given, "template", TEMPLATES),
        kernel=collect(given["kernel"], folder) if "kernel" in given else None,
        reference=collect(given["reference"], folder) if "reference" in given else None,
        block_dim=given.get("block_dim"),
        files=files,
        seed=given.get("seed", 0),
        spreads=_spreads(given),
        scale=scale,
        offset=given.get("offset"),
        hf32=_hf32(given.get("hf32")),
        rule=_rule(given),
        expect=_expectation(given),
        measured_us=given.get("measured_us"),
        calls=given.get("calls"),
        tags=given.get("tags", ()),
        notes=tuple(notes),
    )


def _bad(message: str) -> InputError:
    return InputError("bad-case", message)


def operator_named(spelling: str) -> str:
    if (op := _OPERATORS.get(column_key(spelling))) is None:
        raise _bad(f"op is {shorten(spelling)}; use one of {', '.join(OPERATORS)}.")
    return op


def _operator(given: Fields) -> str:
    op = operator_named(given.get("op", "matmul"))
    if op == "matmul" and {"batch", "batch_a", "batch_b"} & set(given):
        op = "batch_matmul"
    # A column that serves other rows may hold a 1 or a false here.
    neutral, useless = {"batch": 1, "ranks": 1}, _UNUSED.get(op, _UNUSED_BY_MC2)
    if unused := [name for name in useless if given.get(name) and given[name] != neutral.get(name)]:
        raise _bad(f"{op} takes no {', '.join(unused)}; leave that out, or change op.")
    return op


def _problem(given: Fields, op: str, tiling: dict[str, int] | None) -> Problem:
    stated = given.get("shape") or [(tiling or {}).get(name) for name in ("M", "N", "Ka")]
    extents = [given.get(axis, other) for axis, other in zip("mnk", stated, strict=True)]
    if missing := [axis for axis, extent in zip("mnk", extents, strict=True) if extent is None]:
        raise _bad(f"The case gives no {', '.join(missing)}; give m, n and k, or shape.")
    if "shape" in given and tuple(extents) != given["shape"]:
        raise _bad(f"shape is {given['shape']}, but m, n and k say {tuple(extents)}; give one.")
    description = {name: given[name] for name in _DESCRIPTION if name in given}
    dtype = as_dtype(description.get("dtype", "float16"))
    if "bias" in given:
        with suppress(InputError):  # a yes or a no, in place of a file
            if not to_flag(str(given["bias"]), "bias"):
                description.setdefault("bias_dtype", None)
            del given["bias"]
        usual = dtype if op in MC2_OPERATORS else accumulator_of(dtype)
        description.setdefault("bias_dtype", usual)
    if op in MC2_OPERATORS:
        description.setdefault("out_dtype", dtype)
        bias = description.get("bias_dtype")
        if bias and dtype.name == as_dtype(bias, "bias_dtype").name == "bfloat16":
            description["bias_dtype"] = "float32"  # the cube's: these operators widen it first
    return Problem(extents[0], extents[1], extents[2], **description)


def _tiling(given: Fields, folder: Path, notes: list[str]) -> dict[str, int] | None:
    source, tiling = given.get("tiling", {}), {}
    if isinstance(source, str):
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            tiling = load_tiling(find_file(source, folder), given.get("tiling_index")).to_dict()
        notes += [str(warning.message) for warning in warned]
    elif "tiling_index" in given:
        raise _bad("tiling_index picks from a tiling file; give one.")
    else:
        for spelling, value in source.items():
            if (name := tiling_field_named(spelling)) is None:
                raise _bad(f"A tiling has no field {shorten(spelling)}.")
            tiling[name] = to_int(shorten(value), name)
    tiling |= {name: given[name] for name in TILING_FIELDS if name in given}
    return dict(sorted(tiling.items())) or None


def _count(given: Fields, name: str, default: int | None) -> int:
    count: int | None = given.get(name, default)
    if count is None or not 1 <= count <= INT32_MAX:
        raise _bad(f"{name} is {'missing' if count is None else count}; give 1 or more.")
    return count


def _batches(given: Fields) -> tuple[int, int]:
    sizes = [name for name in ("batch", "batch_a", "batch_b") if name in given]
    both = _count(given, sizes[0] if sizes else "batch", None)
    a, b = _count(given, "batch_a", both), _count(given, "batch_b", both)
    if max(a, b) % min(a, b):
        raise InputError(
            "bad-shape", f"The batch sizes are {a} and {b}; one must divide the other."
        )
    return a, b


def _cores(text: str | None, problem: Problem) -> int | None:
    if text is None:
        return None
    return find_chip(problem.soc).cube_cores if text.lower() == "all" else to_int(text, "cores")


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


def _hf32(text: str | None) -> str | None:
    if text is None or text.lower() in ("even", "away"):
        return text and text.lower()
    return "even" if to_flag(text, "hf32") else None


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


def _skip_of(given: Fields) -> dict[str, Any] | None:
    """`skip` is a reason, or a yes or a no."""
    reason = given.get("skip")
    with suppress(InputError):
        reason = reason and to_flag(reason, "skip") and "The file skips it."
    if not given.get("enabled", True):
        reason = reason or "The file disables it."
    return {"status": "skip", "message": reason} if reason else None
