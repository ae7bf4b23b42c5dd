"""What a row says of its product. Every command takes this from here, so all agree on it."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.casefiles.fields import DESCRIPTION, LIBRARY, TILING_FIELDS, VERSION, Fields
from ascend_jit.casefiles.groups import lists_tensors, members
from ascend_jit.casefiles.tensors import field_for_attribute
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.files.cells import to_flag, to_int
from ascend_jit.files.paths import find_file
from ascend_jit.files.tables import column_key
from ascend_jit.host.reading.entry import field_named as tiling_field_named
from ascend_jit.host.tiling_files import load_tiling

MC2_OPERATORS = ("all_gather_matmul", "matmul_reduce_scatter", "matmul_all_reduce")
_OPERATORS = ("matmul", "batch_matmul", *MC2_OPERATORS)
_SPELLINGS = {column_key(name): name for name in _OPERATORS} | {"batch": "batch_matmul"}
_SPELLINGS |= {"bmm": "batch_matmul", "gemm": "matmul", "mm": "matmul"}
# What each kind of case has no use for. Giving one is a mistake, so it is refused.
_UNUSED_BY_MC2 = (
    *("batch", "batch_a", "batch_b", "shared_bias", "kernel", "reference", "scale"),
    *("offset", "hf32", "trans_a", "tiling", "split_k", "template", "deals_shares"),
    *TILING_FIELDS,
)
_UNUSED = {"matmul": ("ranks", "batch_a", "batch_b", "shared_bias"), "batch_matmul": ("ranks",)}
_ONLY_FOR_PRODUCTS = (
    *("a", "b", "bias", "golden", "a_range", "b_range", "bias_range", "batch_a", "batch_b"),
    *("shared_bias", "scale", "offset", "hf32", "template", "b_dtype", "deals_shares"),
)
_NEUTRAL = {"batch": 1, "ranks": 1, "template": LIBRARY}  # in a column that serves other rows
_NOT_EMULATED = ("bad-dtype", "bad-format", "unsupported")


class Measured(NamedTuple):
    """Another tool's kernel, which the file's time belongs to and the prediction is made for."""

    template: str = "mdl"
    options: str = ""
    share: tuple[int, int] | None = None  # M x N, dealt in turn; None for the vendor's operator


class Entry(NamedTuple):
    """One row or case of a file. It has a `problem` or an `error`, or else lists tensors."""

    path: str
    line: int | None
    id: str  # the file's own, or empty
    fields: Fields  # each in its own type
    notes: tuple[str, ...] = ()  # what was assumed
    error: AscendError | None = None
    problem: Problem | None = None
    op: str = "matmul"
    batches: tuple[int, int] | None = None  # matrices of A and of B
    ranks: int | None = None
    tiling: Mapping[str, int] | None = None  # every field, or only some
    cores: int | None = None
    is_foreign: bool = False  # from another tool, whose cases may lie outside the emulator
    has_tiling_columns: bool = False  # even if this row leaves them empty
    measured_on: Measured | None = None
    suffix: str = ""  # tells apart the names that are made from one problem
    msopst_ops: tuple[str, ...] = ()  # for a user's operator: its `op`, then the file's others

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def name(self) -> str:
        """The id, or else one that survives reordering the file."""
        p = self.problem
        if self.id or p is None:
            return self.id or Path(self.place).name + self.suffix * (self.error is None)
        counts = dict.fromkeys(self.batches or [self.ranks] * bool(self.ranks))
        formats = zip("abc", (p.a_format, p.b_format, p.c_format), strict=True)
        words = [
            self.op + "x".join(map(str, counts)),
            f"{p.m}x{p.n}x{p.k}",
            p.dtype if p.dtype == p.out_dtype else f"{p.dtype}-{p.out_dtype}",
            *["bias"] * bool(p.bias_dtype),
            *["ta"] * p.trans_a,
            *["tb"] * p.trans_b,
            *(name + layout for name, layout in formats if layout != "ND"),
        ]
        return "-".join(words) + self.suffix

    @property
    def skip(self) -> str | None:
        """Why the file wants it left out. The field is a reason, or a yes or a no."""
        reason = self.fields.get("skip")
        with suppress(InputError):
            reason = reason and to_flag(reason, "skip") and "The file skips it."
        if not self.fields.get("enabled", True):
            reason = reason or "The file disables it."
        return reason or None

    @property
    def is_not_emulated(self) -> bool:
        """Whether its error is no mistake of the file's, but a limit of ours."""
        return self.is_foreign and self.error is not None and self.error.code in _NOT_EMULATED

    @property
    def reason(self) -> str:
        """Its error's message, without the place."""
        return self.error.message.removeprefix(f"{self.place}: ") if self.error else ""

    @property
    def measured_us(self) -> float | None:
        """The time on the chip: the task's, or else the nearest to it that is given."""
        times = map(self.fields.get, ("measured_us", "aicore_max_us", "aicore_us"))
        return next(filter(None, times), None)

    @property
    def hf32(self) -> str | None:
        """How HF32 rounds ties, or None without HF32."""
        text: str | None = self.fields.get("hf32")
        if text is None or text.lower() in ("even", "away"):
            return text and text.lower()
        return "even" if to_flag(text, "hf32") else None

    def refused(self, error: AscendError) -> "Entry":
        """This entry with an error, whose message starts with its place."""
        message = error.message.removeprefix(f"{self.place}: ")
        return self._replace(
            problem=None, error=type(error)(error.code, f"{self.place}: {message}")
        )


def described(entry: Entry, folder: Path) -> Entry:
    """The entry with the product that its fields describe. Paths start from `folder`."""
    given, notes = entry.fields, list(entry.notes)
    if given.get("version", VERSION) != VERSION:
        raise _bad(f"version is {given['version']}, but this ascend-jit reads version {VERSION}.")
    if lists_tensors(given):
        return _without_product(entry, folder)
    if "operator" in given:
        entry = entry._replace(fields=(given := _with_transposes(given)))
    op = _operator(given)
    tiling = _tiling(given, folder, notes)
    problem = _problem(given, op, tiling, folder)
    return entry._replace(
        notes=tuple(notes),
        problem=problem,
        op=op,
        batches=_batches(given) if op == "batch_matmul" else None,
        ranks=_count(given, "ranks", 2) if op in MC2_OPERATORS else None,
        tiling=tiling,
        cores=_cores(given.get("cores"), problem),
    )


def _with_transposes(given: Fields) -> Fields:
    """An attribute such as isTransB also says how the operator's matrix is stored."""
    for name, value in members(given, "attributes").items():
        if (field := field_for_attribute(name)) in ("trans_a", "trans_b"):
            given = {field: (flag := to_flag(str(value), name))} | given
            if given[field] != flag:
                raise _bad(
                    f"{field} is {given[field]}, and the attribute {name} is {flag}; drop one."
                )
    return given


def _without_product(entry: Entry, folder: Path) -> Entry:
    given, notes = entry.fields, list(entry.notes)
    if idle := [name for name in _ONLY_FOR_PRODUCTS if name in given]:
        raise _bad(f"A case with inputs or outputs takes no {idle[0]}; say it in their tables.")
    if "op" in given:
        notes.append("`op` is for a product, so the reference alone says what is computed.")
    tiling, cores = _tiling(given, folder, notes), given.get("cores", "all")
    return entry._replace(
        notes=tuple(notes),
        ranks=_count(given, "ranks", None) if "ranks" in given else None,
        tiling=tiling,
        cores=None if cores.lower() == "all" else to_int(cores, "cores"),
    )


def find_operator(spelling: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"v\d+$", "", column_key(spelling)))


def unused_by_mc2(has_operator: bool) -> tuple[str, ...]:
    """A user's operator may compute something else, and so have a reference."""
    return tuple(name for name in _UNUSED_BY_MC2 if not (has_operator and name == "reference"))


def operator_named(spelling: str) -> str:
    if (op := find_operator(spelling)) is None:
        raise _bad(
            f"op is {shorten(spelling)}; use one of {', '.join(_OPERATORS)}, or give as "
            "`operator` the folder of your own."
        )
    return op


def bias_flag(value: Any) -> bool | None:
    """What the field `bias` says, or None if it holds or names the bias's values."""
    with suppress(InputError):
        return to_flag(str(value), "bias")
    return None


def _bad(message: str) -> InputError:
    return InputError("bad-case", message)


def _operator(given: Fields) -> str:
    op = operator_named(given.get("op", "matmul"))
    if op == "matmul" and {"batch", "batch_a", "batch_b"} & set(given):
        op = "batch_matmul"
    useless = _UNUSED.get(op) or unused_by_mc2("operator" in given)
    unused = [name for name in useless if given.get(name) and given[name] != _NEUTRAL.get(name)]
    if unused:
        fix = "leave that out, or change op"
        if "operator" in given and unused == ["ranks"]:
            fix = f"for an MC2 operator, give op as one of {', '.join(MC2_OPERATORS)}"
        raise _bad(f"{op} takes no {', '.join(unused)}; {fix}.")
    return op


def _problem(given: Fields, op: str, tiling: dict[str, int] | None, folder: Path) -> Problem:
    stated = given.get("shape") or [(tiling or {}).get(name) for name in ("M", "N", "Ka")]
    extents = [given.get(axis, other) for axis, other in zip("mnk", stated, strict=True)]
    if missing := [axis for axis, extent in zip("mnk", extents, strict=True) if extent is None]:
        raise _bad(f"The case gives no {', '.join(missing)}; give m, n and k, or shape.")
    if "shape" in given and tuple(extents) != given["shape"]:
        raise _bad(f"shape is {given['shape']}, but m, n and k say {tuple(extents)}; give one.")
    description = {name: given[name] for name in DESCRIPTION if name in given}
    dtype = as_dtype(description.get("dtype", "float16"))
    if as_dtype(given.get("b_dtype", dtype), "b_dtype") is not dtype:
        raise unsupported(f"A product of {dtype} and {given['b_dtype']}", "Give A and B one type.")
    if "bias" in given:
        has_bias = bias_flag(given["bias"])
        if has_bias is None and isinstance(given["bias"], str):
            find_file(given["bias"], folder)  # so that a misspelt "no" cannot add a bias
        usual = dtype if op in MC2_OPERATORS else accumulator_of(dtype)
        description["bias_dtype"] = None if has_bias is False else given.get("bias_dtype", usual)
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
