"""The cases whose sizes a run varies: a suite's, or a product for an operator that has none."""

import math
import os
import re
from collections.abc import Callable, Collection, Sequence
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
from ascend_jit.files.cells import to_flag
from ascend_jit.regress.builder import RUNNING, case_of
from ascend_jit.regress.fuzzing.options import (
    Options,
    Outline,
    attribute_options,
    product_options,
    tensor_options,
    with_options,
)
from ascend_jit.regress.fuzzing.points import MOST_ELEMENTS, USUAL_ELEMENTS, Point, Ranges, Size
from ascend_jit.regress.fuzzing.saving import with_paths
from ascend_jit.regress.fuzzing.sources import constants_in, speaks_of_products
from ascend_jit.regress.fuzzing.space import built_case, choices_of, is_size
from ascend_jit.regress.suite import Selection
from ascend_jit.trial.attachments import Attachment
from ascend_jit.trial.case import Case

_MOST_SUBJECTS, _MOST_STARTS = 100, 50
_IN_COLUMNS = ("dtype", "out_dtype", "bias_dtype", "a_format", "b_format", "c_format")
_LABELS = ("id", "tags", "note", "version", "seed", "calls", "enabled", "expect", "shape", *TIMES)
_REACH, _LONE_REACH = 4096, 2**20  # a lone size is a vector's length
# The most that a number in the source may lead to. A longer row needs another MatmulConfig.
_LARGEST = 2**16 - 2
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
        if (
            case.op == "matmul_reduce_scatter"
            and case.problem
            and case.problem.m % (case.ranks or 1)
        ):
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
    code: Fields = {
        name: settings[name] for name in ("kernel", "operator", "reference") if name in settings
    }
    if not paths:
        name = Path(code["operator"]).name
        batch = {"batch": 2} if re.search(r"(?i)batch|bmm", name) else {}
        return [Subject(name, code | dict.fromkeys("mnk", 16) | batch)]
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
            if reason := _why_left_out(case, fields, sizes):
                notes.append(f"Left out the cases that {reason}.")
                continue
            form = repr(fields | dict.fromkeys(sizes))
            if form not in subjects:
                subjects[form] = Subject(_name_for(case.id, sizes, subjects.values()), fields)
            subjects[form].starts.append(sizes)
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


def _name_for(case_id: str, sizes: Point, others: Collection[Subject]) -> str:
    """Without the sizes that a grid has put in it."""
    own = [f"{name.removeprefix('sizes.')}={value}" for name, value in sizes.items()]
    name = "/".join(part for part in case_id.split("/") if part not in own)
    return f"{name}#{len(others) + 1}" if any(other.name == name for other in others) else name


def _fields_of(entry: Entry) -> Fields:
    folder = Path(entry.path).parent

    def absolute(text: str) -> str:
        path = os.path.abspath(folder / os.path.expanduser(text.replace("\\", "/")))
        is_path = os.path.exists(path) or os.path.exists(re.sub(r":+[^/]*$", "", path))
        return path if is_path else text

    given = {
        name.removeprefix("own_"): v for name, v in entry.fields.items() if name not in _LABELS
    }
    extents = dict(zip("mnk", entry.fields.get("shape", ()), strict=False))
    if entry.problem:
        extents = {axis: getattr(entry.problem, axis) for axis in "mnk"}
    return extents | with_paths(given, absolute)


def _is_size(name: str, value: object) -> bool:
    """One that is written in other sizes follows them."""
    return type(value) is int and is_size(name)


def _why_left_out(case: Case, fields: Fields, sizes: Point) -> str | None:
    tensors = (*case.call.inputs, *case.call.outputs) if case.call else ()
    if case.verdict or case.expect:
        return "are skipped or expected to fail"
    if not (case.kernel or case.operator):
        return "name no kernel and no operator"
    if case.files or any(tensor.files for tensor in tensors):
        return "have data files, which fix their shapes"
    tables = [fields[name] for name in fields if name.startswith("inputs.")]
    tiling = fields.get("tiling")
    if any(_lists_numbers(table) for table in [*tables, tiling]):
        return "list the values of an input or a tiling, which may not suit other shapes"
    is_bytes = (
        case.call and isinstance(case.call.tiling, Attachment) and "values" not in str(tiling)
    )
    if is_bytes or (isinstance(case.tiling, dict) and "M" in case.tiling):
        return "have a whole tiling, which fixes their shapes"
    return None if sizes else "have no named sizes"


def _lists_numbers(table: object) -> bool:
    """Whether it has several values, of which none is written in sizes."""
    values = table.get("values", table.get("value")) if isinstance(table, dict) else None
    return isinstance(values, list) and len(values) > 1 and "'" not in repr(values)


def ranges_of(
    subject: Subject,
    settings: Fields,
    max_extent: int | None,
    outline_of: Callable[[Case], Outline],
    notes: list[str],
) -> Ranges:
    """This also completes the subject's fields, with the settings that have one value."""
    fields = subject.fields
    choices = _choices(subject, settings)
    names = [name for name, value in fields.items() if _is_size(name, value)]
    names += [name for name in choices if is_size(name) and name not in names]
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
    fields |= {name: own[0] for name, own in options.items() if not name.startswith("inputs.")}
    fields |= {name: size.allowed[0] for name, size in sizes.items() if name not in fields}

    case = built_case(fields)
    if case.operator:
        options = _with_prototype(subject, options, outline_of, notes)
    notes += case.notes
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
    # Asking about a product costs the same at any size, since it is given no data.
    guessed = MOST_ELEMENTS if case.problem else most
    return Ranges(sizes, options, cores, constants_in(case), starts, most, guessed)


def _choices(subject: Subject, settings: Fields) -> Options:
    choices = Options()
    for spelling, text in settings.items():
        name = _spelled(spelling, subject.fields)
        is_own = name.startswith(("sizes.", *TENSOR_GROUPS))
        is_own |= is_size(name) and lists_tensors(subject.fields)
        if is_own and name not in subject.fields:
            sizes = ", ".join(own.removeprefix("sizes.") for own in subject.fields if is_size(own))
            raise InputError(
                "bad-argument", f"{subject.name} has no {name} to set. Its sizes are: {sizes}."
            )
        if name.startswith("outputs."):
            raise InputError("bad-argument", f"--set cannot vary {name}; change it in the suite.")
        values = choices_of(name, text)
        if name.startswith("inputs.") or name in ("trans_a", "trans_b"):
            values = [to_flag(str(value), name) for value in values]
        is_listed_size = is_size(name) and isinstance(values, list)
        choices[name] = sorted(v for v in values if v is not None) if is_listed_size else values
    return choices


def _spelled(name: str, fields: Fields) -> str:
    """The field that a setting stands for in this case."""
    group, _, member = name.partition(".")
    if f"sizes.{name}" in fields:
        return f"sizes.{name}"
    if group == "sizes" and is_size(member) and name not in fields:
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
                "op=all_gather_matmul, matmul_reduce_scatter or matmul_all_reduce.",
            )
        fields["op"] = op
        outline = outline_of(built_case(fields))
    stated = {name: [value] for name, value in fields.items()} | options
    if case.lists_tensors:
        opened = tensor_options(outline, case, stated, notes)
    else:
        opened = product_options(outline, stated, notes)
        for name in _IN_COLUMNS:  # the columns now say these
            fields.pop(name, None)
            options.pop(name, None)
    return opened | attribute_options(outline, case, notes) | options
