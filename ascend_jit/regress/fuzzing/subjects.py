"""The cases whose sizes a run varies: a suite's, or a product for an operator that has none."""

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.fields import TIMES, Fields
from ascend_jit.casefiles.groups import TENSOR_GROUPS, lists_tensors
from ascend_jit.casefiles.opening import open_cases
from ascend_jit.casefiles.own_code import implied_op
from ascend_jit.casefiles.reader import Reader
from ascend_jit.casefiles.tensors import field_for_attribute
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.regress.builder import RUNNING, case_of
from ascend_jit.regress.fuzzing.options import (
    Options,
    Outline,
    product_options,
    tensor_options,
    with_options,
)
from ascend_jit.regress.fuzzing.points import USUAL_ELEMENTS, Point, Ranges, Size
from ascend_jit.regress.fuzzing.saving import with_paths
from ascend_jit.regress.fuzzing.sources import constants_in, speaks_of_products
from ascend_jit.regress.fuzzing.space import built_case, choices_of
from ascend_jit.regress.suite import Selection
from ascend_jit.trial.case import Case

_MOST_SUBJECTS, _MOST_STARTS = 100, 50
_OWN_SIZES = ("m", "n", "k", "batch")
_LABELS = ("id", "tags", "note", "version", "seed", "calls", "enabled", "expect", "shape", *TIMES)
_REACH, _LONE_REACH = 4096, 2**20  # a lone size is a vector's length
_LARGEST = 2**16 - 1  # that a number in the source may lead to, where the reach is less
_ASKED_ELEMENTS = 2**26  # for a case, once the user has chosen how far its sizes go


@dataclass
class Subject:
    name: str
    fields: Fields  # with absolute paths
    starts: list[Point] = field(default_factory=list)  # the sizes that a suite gives it

    def fields_at(self, point: Point) -> Fields:
        return with_options(self.fields, point)

    def case_at(self, point: Point) -> Case:
        case = built_case(self.fields_at(point))
        if case.op == "matmul_reduce_scatter" and case.problem and case.problem.m % (case.ranks or 1):
            raise InputError("bad-shape", "The ranks cannot share M equally.")
        return case

    def elements_at(self, point: Point) -> int:
        """In all of its tensors, on all ranks."""
        try:
            case = self.case_at(point)
        except AscendError:
            return 0
        copies = max(case.batches or (case.ranks or 1,))
        if p := case.problem:
            rows = p.m * copies if case.op == "all_gather_matmul" else p.m
            return copies * (rows * p.k + p.k * p.n + rows * p.n)
        assert case.call is not None
        return copies * sum(math.prod(t.shape or ()) for t in case.call.inputs + case.call.outputs)


def subjects_of(
    paths: Sequence[str], only: Sequence[str], settings: Fields, notes: list[str]
) -> list[Subject]:
    """Cases that differ only in their sizes are one subject."""
    code = {name: settings[name] for name in ("kernel", "operator", "reference") if name in settings}
    if not paths:
        return [Subject(Path(code["operator"]).name, code | dict.fromkeys("mnk", 16))]
    subjects: dict[str, Subject] = {}
    for path in dict.fromkeys(paths):
        reader = Reader(path, RUNNING, settings=code)
        for entry in open_cases(reader).entries:
            if not Selection(only).matches(case := case_of(entry)):
                continue
            if case.verdict and case.verdict["status"] != "skip" and not case.expect:
                raise InputError(case.verdict["code"], case.verdict["message"])
            fields = _fields_of(entry)
            sizes = {name: value for name, value in fields.items() if _is_size(name, value)}
            if reason := _why_left_out(case, sizes):
                notes.append(f"Left out the cases that {reason}.")
                continue
            form = repr(fields | dict.fromkeys(sizes))
            subjects.setdefault(form, Subject(case.id, fields)).starts.append(sizes)
            if len(subjects) > _MOST_SUBJECTS:
                raise InputError(
                    "bad-file",
                    f"Over {_MOST_SUBJECTS} cases differ in more than their sizes. Choose some "
                    "with --only.",
                )
        notes += reader.remarks()
    if not subjects:
        reasons = " ".join(dict.fromkeys(notes)) or "`regress --list` shows the ids."
        raise InputError("no-cases", f"No case is left to fuzz. {reasons}")
    return list(subjects.values())


def _fields_of(entry: Entry) -> Fields:
    folder = Path(entry.path).parent

    def absolute(text: str) -> str:
        path = os.path.abspath(folder / os.path.expanduser(text.replace("\\", "/")))
        is_path = os.path.exists(path) or os.path.exists(re.sub(r":+[^/]*$", "", path))
        return path if is_path else text

    given = {name.removeprefix("own_"): v for name, v in entry.fields.items() if name not in _LABELS}
    extents = dict(zip("mnk", entry.fields.get("shape", ()), strict=False))
    if entry.problem:
        extents = {axis: getattr(entry.problem, axis) for axis in "mnk"}
    return extents | with_paths(given, absolute)


def _is_size(name: str, value: object) -> bool:
    """One that is written in other sizes follows them."""
    return type(value) is int and (name in _OWN_SIZES or name.startswith("sizes."))


def _why_left_out(case: Case, sizes: Point) -> str | None:
    tensors = (*case.call.inputs, *case.call.outputs) if case.call else ()
    if case.verdict or case.expect:
        return "are skipped or expected to fail"
    if not (case.kernel or case.operator):
        return "name no kernel and no operator"
    if case.files or any(tensor.files for tensor in tensors):
        return "have data files, which fix their shapes"
    return None if sizes else "have no named sizes"


def ranges_of(
    subject: Subject,
    settings: Fields,
    max_extent: int | None,
    outline_of: Callable[[Case], Outline],
    notes: list[str],
) -> Ranges:
    """This also completes the subject's fields, with the settings that have one value."""
    fields = subject.fields
    choices = {_spelled(name, fields): choices_of(name, text) for name, text in settings.items()}
    if unknown := [n for n in choices if n.startswith(("sizes.", *TENSOR_GROUPS)) and n not in fields]:
        raise InputError("bad-argument", f"{subject.name} has no {unknown[0]} to set.")
    names = [name for name, value in fields.items() if _is_size(name, value)]
    names += [name for name in choices if _is_size(name, 1) and name not in names]
    sizes = {}
    for name in names:
        known = max((start.get(name, 0) for start in subject.starts), default=None)
        reach = _LONE_REACH if len(names) == 1 else _REACH
        if known is not None and len(names) > 1:
            reach = min(reach, max(16 * known, 64))
        reach = max(reach, 2 * (known or 0))
        allowed = choices.get(name, range(1, (max_extent or max(reach, _LARGEST)) + 1))
        sizes[name] = Size(allowed, allowed[-1] if name in choices or max_extent else reach)
    options: Options = {name: values for name, values in choices.items() if name not in sizes}
    fields |= with_options(fields, {name: values[0] for name, values in options.items() if not name.startswith(TENSOR_GROUPS)})

    case = built_case(fields)
    if case.operator:
        options = _with_prototype(subject, options, outline_of, notes)
    plainest = {name: values[0] for name, values in options.items()}
    passed = {name: values[-1] for name, values in options.items() if name.startswith("inputs.")}
    starts = [
        {name: size.at_most(start.get(name, 1)) for name, size in sizes.items()} | plainest | passed
        for start in subject.starts[:_MOST_STARTS]
    ]
    least = {name: size.allowed[0] for name, size in sizes.items()} | plainest
    usual = _ASKED_ELEMENTS if max_extent or choices.keys() & sizes else USUAL_ELEMENTS
    most = max(usual, 4 * subject.elements_at(least))
    chip = find_chip(fields.get("soc", DEFAULT_SOC))
    cores = chip.cube_cores, chip.vector_cores
    return Ranges(sizes, options, cores, constants_in(case), starts, most)


def _spelled(name: str, fields: Fields) -> str:
    """The field that a setting stands for in this case."""
    group, _, member = name.partition(".")
    if f"sizes.{name}" in fields:
        return f"sizes.{name}"
    if group == "sizes" and member in _OWN_SIZES and name not in fields:
        return member
    meaning = field_for_attribute(member) if group == "attributes" else None
    return meaning if meaning in ("trans_a", "trans_b") and not lists_tensors(fields) else name


def _with_prototype(
    subject: Subject, options: Options, outline_of: Callable[[Case], Outline], notes: list[str]
) -> Options:
    fields = subject.fields
    case = built_case(fields)
    if case.problem and not subject.starts and not speaks_of_products(case):
        raise InputError(
            "bad-case",
            f"{subject.name} does not seem to multiply matrices, so its shapes cannot be guessed. "
            "Give it a case with named sizes in a suite, and fuzz that (docs/fuzzing.md).",
        )
    outline = outline_of(case)
    if case.problem and outline.is_mc2 and not case.ranks:
        if (op := implied_op(outline.name, Path(os.sep))) is None:
            raise InputError(
                "bad-case",
                f"{outline.name} is an MC2 operator whose name does not say which. Add --set "
                "op=all_gather_matmul, matmul_reduce_scatter or matmul_all_reduce, or give a suite.",
            )
        fields["op"] = op
        outline = outline_of(built_case(fields))
    stated = {name: [value] for name, value in fields.items()} | options
    if case.lists_tensors:
        return tensor_options(outline, case, stated, notes) | options
    for name in [*stated]:  # an attribute that the case fixes also fixes the field of its meaning
        stated.setdefault(_spelled(name, fields), [])
    opened = product_options(outline, stated, notes)
    in_columns = ("dtype", "out_dtype", "bias_dtype", "a_format", "b_format", "c_format")
    return opened | {name: values for name, values in options.items() if name not in in_columns}
