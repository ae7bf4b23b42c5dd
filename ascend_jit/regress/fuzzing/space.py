"""The cases that a fuzzing run may draw. Each depends only on the seed and its own number."""

import bisect
import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ascend_jit.base.dtypes import as_dtype, is_quantised
from ascend_jit.base.errors import AscendError, InputError, shorten
from ascend_jit.base.integers import FRACTAL, INT32_MAX, ceil_div, round_up
from ascend_jit.casefiles.entry import MC2_OPERATORS, operator_named
from ascend_jit.casefiles.fields import PER_CHANNEL, RANGES, Fields, parsed
from ascend_jit.casefiles.reader import Reader
from ascend_jit.chips import CHIPS, find_chip
from ascend_jit.chips.combinations import combination_fault
from ascend_jit.chips.problem import Problem
from ascend_jit.files.cells import to_int
from ascend_jit.regress.builder import RUNNING, case_of
from ascend_jit.regress.call_builder import code_of
from ascend_jit.trial.binding import role_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.launching import roles_of
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.user_code import Code

_TRIES = 300
_OPERATORS = ("matmul",) * 14 + ("batch_matmul",) * 3 + MC2_OPERATORS
_DTYPES = ("float16", "float16", "bfloat16", "float32", "int8", "int4")
_RESULT_TYPES = ("float32", "float16", "bfloat16", "int32", "int8")
_MC2_LEAST_K = 256
_ONE_VALUE = ("kernel", "operator", "reference", "include")  # a path may hold a comma


@dataclass(frozen=True)
class FuzzSpace:
    choices: dict[str, Sequence[Any]]  # for the fields that the user set
    max_extent: int
    varies_types: bool  # and operators, formats and transposes, which a kernel usually fixes
    draws_tilings: bool
    has_bias: bool  # a user's kernel takes one

    @staticmethod
    def of(settings: Fields, max_extent: int, draws_tilings: bool) -> "FuzzSpace":
        choices = {name: choices_of(name, text) for name, text in settings.items()}
        if "kernel" not in settings:
            return FuzzSpace(choices, max_extent, True, draws_tilings, False)
        roles = _roles({name: values[0] for name, values in choices.items()})
        tiles = draws_tilings and "tiling" in roles
        return FuzzSpace(choices, max_extent, "problem" in roles, tiles, "bias" in roles)

    def extents(self, axis: str, op: str) -> Sequence[int]:
        """Ascending."""
        first = _MC2_LEAST_K if axis == "k" and op in MC2_OPERATORS[:2] else 1
        return self.choices.get(axis, range(first, first + self.max_extent))

    def draw(self, seed: int, number: int) -> Fields:
        rng, fault = random.Random(f"{seed}/{number}"), None
        for _ in range(_TRIES):
            fields = {name: rng.choice(options) for name, options in self.choices.items()}
            try:
                self._fill(fields, rng)
                fields = {name: value for name, value in fields.items() if _is_set(value)}
                legal_case(fields)
                return fields
            except AscendError as error:
                fault = error
        raise InputError("bad-argument", f"These settings leave no legal case. For one: {fault}")

    def _fill(self, fields: Fields, rng: random.Random) -> None:
        """Draw what the user has not set."""
        is_ours = "kernel" not in fields
        op = fields.setdefault("op", rng.choice(_OPERATORS) if is_ours else "matmul")
        for axis in "mnk":
            fields[axis] = _extent(self.extents(axis, op), rng)
        fields.setdefault("seed", rng.randrange(1000))
        if op in MC2_OPERATORS:
            _default(fields, rng, ranks=(2, 2, 4, 8), dtype=("float16", "bfloat16"))
            _default(fields, rng, trans_b=(False, True), cores=(1, 1, 2, 3, 5))
            _default(fields, rng, bias=(False, op == "matmul_all_reduce"))
            return
        if op == "batch_matmul" and not {"batch", "batch_a", "batch_b"} & set(fields):
            few, many = rng.randint(1, 3), rng.randint(1, 4)
            pairs = (few * many, few * many), (few * many, few), (few, few * many)
            fields["batch_a"], fields["batch_b"] = rng.choice(pairs)
            _default(fields, rng, shared_bias=(False, True))
        if self.varies_types:
            _fill_types(fields, rng, may_have_bias=is_ours or self.has_bias, is_ours=is_ours)
        elif self.has_bias and "bias_dtype" not in fields:
            fields.setdefault("bias", True)
        if op == "matmul" and self.draws_tilings and "tiling" not in fields and rng.random() < 0.7:
            problem = built_case(fields).problem
            assert problem is not None
            fields |= _tiling(problem, fields, rng, is_ours) | fields
        elif is_ours or self.draws_tilings:
            _default(fields, rng, cores=(None, None, 1, 2, 3, 4, 7, 8, "all"))
            if is_ours and op == "matmul":
                _default(fields, rng, split_k=(False, False, fields.get("out_dtype") != "int8"))


def _roles(fields: Fields) -> set[str]:
    """What the kernel's parameters ask for. Only a build shows a C++ kernel's."""
    code, _ = code_of(parsed(fields), Path())
    if isinstance(code, Code):
        return set(map(role_of, code.parameters))
    with resolved(code) as kernel:
        return roles_of(kernel)


def is_size(name: str) -> bool:
    return name in ("m", "n", "k", "batch") or name.startswith("sizes.")


def choices_of(name: str, text: str) -> Sequence[Any]:
    """The values that --set allows: a,b,c, or for a size also first:last:step."""
    span = re.fullmatch(r"(\d{1,9}):(\d{1,9})(?::(\d{1,9}))?", text)
    if span and is_size(name):
        values: Sequence[Any] = range(int(span[1]), int(span[2]) + 1, max(int(span[3] or 1), 1))
    elif name in (*_ONE_VALUE, *RANGES) or text.startswith("[") or "(" in text:
        values = [text]
    elif name.startswith("sizes."):
        values = [to_int(part, name) for part in text.split(",")]
    else:
        values = [parsed({name: part}).get(name) for part in text.split(",")]
    if name == "shape":
        raise InputError("bad-argument", "Set m, n and k in place of shape.")
    if name in ("m", "n", "k") or (span and is_size(name)):
        values = values if isinstance(values, range) else sorted(value or 0 for value in values)
        least = 0 if name.startswith("sizes.") else 1
        if not values or values[0] < least or values[-1] > INT32_MAX:
            raise InputError(
                "bad-argument", f"{name} is {shorten(text)}; give extents, as 16,32 or 8:512:8."
            )
    return [operator_named(str(op)) for op in values] if name == "op" else values


def _is_set(value: Any) -> bool:
    return value is not None and value is not False


def _default(fields: Fields, rng: random.Random, **options: Sequence[Any]) -> None:
    for name, values in options.items():
        fields.setdefault(name, rng.choice(values))


def _extent(allowed: Sequence[int], rng: random.Random) -> int:
    """Often tiny, or at the edge of a fractal or a block, where faults live."""
    if isinstance(allowed, list):
        return rng.choice(allowed)  # type: ignore[no-any-return]
    anywhere, unit = rng.choice(allowed), rng.choice((16, 16, 32, 64, 128))
    edge = round_up(anywhere, unit) + rng.choice((-1, 0, 0, 1))
    wanted = rng.choice((anywhere, anywhere, edge, edge, allowed[0] + rng.randrange(20)))
    return allowed[min(bisect.bisect_left(allowed, wanted), len(allowed) - 1)]


def _fill_types(fields: Fields, rng: random.Random, may_have_bias: bool, is_ours: bool) -> None:
    is_batch = fields["op"] == "batch_matmul"
    _default(fields, rng, dtype=_DTYPES[:-1] if is_batch or not is_ours else _DTYPES)
    dtype = as_dtype(fields["dtype"])
    biases = ("int32",) if dtype.is_integer else ("float32", "float16")
    _default(fields, rng, bias_dtype=(None, rng.choice(biases) if may_have_bias else None))
    bias = as_dtype(fields["bias_dtype"]) if fields["bias_dtype"] else None
    results = [
        name
        for name in _RESULT_TYPES
        if not combination_fault(dtype, as_dtype(name), bias)
        and not ((is_batch or not is_ours) and is_quantised(dtype, as_dtype(name)))
    ]
    _default(fields, rng, out_dtype=results or [None], soc=[None] * 12 + [c.name for c in CHIPS])
    _default(fields, rng, trans_a=(False, dtype.bits > 4), trans_b=(False, True))
    if not is_batch:
        _default(fields, rng, a_format=(None, None, "NZ"), b_format=(None, None, "NZ"))
        _default(fields, rng, c_format=(None, None, "NZ", "ND_ALIGN"))
    if not dtype.is_integer:
        _default(fields, rng, range=(None, None, None, "0..1", "-4..4"))
        _default(fields, rng, distribution=(None, None, None, "normal"))
    if is_ours and not is_batch and dtype.name == "float32":
        _default(fields, rng, hf32=(None, None, "even", "away"))
    if fields["out_dtype"] and is_quantised(dtype, as_dtype(fields["out_dtype"])):
        _default(fields, rng, scale=(None, PER_CHANNEL))
        if as_dtype(fields["out_dtype"]).is_integer:
            _default(fields, rng, offset=(None, rng.randint(-20, 20)))


def share_units(problem: Problem) -> tuple[int, int, int]:
    """What shares of M, N and K are multiples of, if none is to start in mid-fractal."""
    c0, out = as_dtype(problem.dtype).c0, as_dtype(problem.out_dtype)
    whole = math.lcm(FRACTAL, c0, out.c0)
    if {problem.a_format, problem.b_format, problem.c_format} != {"ND"}:
        return whole, whole, math.lcm(FRACTAL, c0)
    return 1, 2 if problem.dtype == "int4" else 1, c0


def _tiling(problem: Problem, fields: Fields, rng: random.Random, is_ours: bool) -> Fields:
    chip, c0 = find_chip(problem.soc), as_dtype(problem.dtype).c0
    units = share_units(problem)
    if not is_ours or rng.random() < 0.5:
        units = (math.lcm(units[0], FRACTAL), math.lcm(units[1], FRACTAL), units[2])
    may_split = fields.get("split_k", is_ours) and problem.out_dtype != "int8"
    parts = [rng.choice((1, 1, 2, 2, 3, 5)), rng.choice((1, 1, 2, 2, 3, 4))]
    parts.append(rng.choice((1, 1, 1, 2, 3)) if may_split else 1)
    extents = problem.m, problem.n, problem.k
    shares = [
        min(round_up(ceil_div(extent, count), unit), extent)
        for extent, count, unit in zip(extents, parts, units, strict=True)
    ]
    most = chip.vector_cores if is_ours else chip.cube_cores
    if math.prod(map(ceil_div, extents, shares)) > most:
        raise InputError("bad-core-count", "Too many cores.")
    tiling = dict(zip(("singleCoreM", "singleCoreN", "singleCoreK"), shares, strict=True))
    for name, unit in (("baseM", FRACTAL), ("baseN", FRACTAL), ("baseK", c0)):
        tiling[name] = unit * rng.choice((1, 1, 2, 3, 4, 5, 8))
    blocks = ceil_div(shares[2], tiling["baseK"])
    for step, k_step, depth in (("stepM", "stepKa", "depthA1"), ("stepN", "stepKb", "depthB1")):
        tiling[k_step] = rng.choice((1, 2, 4, blocks))
        tiling[step] = rng.choice((1, 2, 3)) if tiling[k_step] >= blocks else 1
        tiling[depth] = tiling[step] * tiling[k_step] * rng.choice((1, 2))
    if max(tiling["stepKa"], tiling["stepKb"]) % min(tiling["stepKa"], tiling["stepKb"]):
        tiling |= {"stepN": 1, "stepKb": 1, "depthB1": rng.choice((1, 2))}
    buffers = {name: rng.choice((1, 2)) for name in ("dbL0A", "dbL0B", "dbL0C")}
    return tiling | buffers | {"iterateOrder": rng.choice((0, 1)), "template": "mdl"}


def built_case(fields: Fields) -> Case:
    case = case_of(Reader("fuzz", RUNNING).entry(fields, None))
    if case.verdict:
        raise InputError(case.verdict.get("code", "bad-case"), case.verdict["message"])
    return case


def legal_case(fields: Fields) -> Case:
    """The case, unless a chip would refuse it. A fault in our own tiler is left to be found."""
    case = built_case(fields)
    plan_of(case if case.tiling else case._replace(cores=1, split_k=False, kernel=None))
    return case
