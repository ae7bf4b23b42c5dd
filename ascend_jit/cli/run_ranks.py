"""`ascend-jit run --op`: a fused operator on several ranks, each checked on its own."""

import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.layouts import Stored
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem, stored_inputs
from ascend_jit.cli.progress import stage
from ascend_jit.cli.run_report import check_counts, speed_of, speed_row, verdict_rows, worst_of
from ascend_jit.cli.tilings import summary_rows
from ascend_jit.engine.plan import SCRATCH_LIMIT
from ascend_jit.engine.threads import thread_count
from ascend_jit.files.matrices import read_golden, read_header, read_matrix, write_matrix
from ascend_jit.files.text import require_writable
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.loading import load_machine
from ascend_jit.ops.mc2 import require_cores, result_bytes, run_fused
from ascend_jit.ops.mc2.definitions import plan_fused
from ascend_jit.ops.mc2.limits import Fused, as_fused, require_supported
from ascend_jit.ops.mc2.operands import read_operands
from ascend_jit.verify.compare import WORKING_BYTES
from ascend_jit.verify.data import seeded
from ascend_jit.verify.ranks import RankCheck, compare_ranks
from ascend_jit.verify.tolerance import Rule

_VERSION = 1
EACH_RANK = "{rank}"  # in a file's name


class Files(NamedTuple):
    a: Path | None
    b: Path | None
    bias: Path | None
    golden: Path | None
    out: Path | None


def fused_problem(
    name: str, ranks: int, extents: tuple[int, ...], description: dict[str, Any], has_bias: bool
) -> tuple[Fused, Problem]:
    """The operator, and one rank's product, whose bias has been widened."""
    op, dtype, (m, n, k) = as_fused(name), as_dtype(description["dtype"]), extents
    require_supported(op, ranks, m, n, k, dtype.name, description["soc"])
    for option in ("out_dtype", "bias_dtype"):
        if description[option] and as_dtype(description[option], option) is not dtype:
            raise InputError(
                "bad-dtype",
                f"--{option.replace('_', '-')} is {description[option]}, and every tensor of {op} "
                f"has the inputs' type. Use {dtype}.",
            )
    bias = "float32" if has_bias or description["bias_dtype"] else None
    described: dict[str, Any] = description | {"out_dtype": dtype, "bias_dtype": bias}
    problem = Problem(m, n, k, **described)
    if problem.trans_a or {problem.a_format, problem.b_format, problem.c_format} != {"ND"}:
        raise InputError(
            "bad-format", f"{op} takes ND tensors, and no transposed A. Drop those options."
        )
    return op, problem


def run_on_ranks(
    op: Fused,
    ranks: int,
    problem: Problem,
    cores: int | None,
    files: Files,
    shares_bias: bool,
    seed: int,
    rule: Rule,
) -> dict[str, Any]:
    """Emulate and check. Returns the report, less its warnings."""
    m, n, k, dtype = problem.m, problem.n, problem.k, as_dtype(problem.dtype)
    cores = require_cores(cores, problem.soc) or find_chip(problem.soc).cube_cores
    layouts = [
        stored._replace(dtype=dtype, batch=0 if stored.name == "bias" and shares_bias else ranks)
        for stored in stored_inputs(problem)
    ]
    result = Stored("y", op.result_rows(m, ranks), n, dtype, "ND", 1, ranks)
    sources = [path for given in files[:4] for path in _paths(given, ranks)]
    for path in _paths(files.out, ranks):
        require_writable(path, inputs=sources)
    held = 2 * sum(stored.byte_count for stored in layouts) + result_bytes(op, ranks, m, n, k)
    held += result.byte_count * (1 + bool(files.golden) + bool(files.out))
    working = min(WORKING_BYTES + thread_count() * SCRATCH_LIMIT, 16 * held)
    require_memory(held + working, "This run")

    goldens = _read_goldens(files.golden, result, op) if files.golden else None
    pairs = list(zip(files, layouts, strict=False))
    read = {stored: _read(path, stored, read_matrix) for path, stored in pairs if path}
    x1s, x2s, *bias = (read.get(s) or list(seeded(s, seed)) for _, s in pairs)
    biases = (bias[0] * ranks)[:ranks] if bias else None
    operands = read_operands(op, x1s, x2s, biases, problem.trans_b)

    work = ranks * m * n * k * (ranks if op is Fused.ALL_GATHER else 1)
    with stage("Loading", work):
        load_machine()
    with stage("Emulating", work):
        started = time.perf_counter()
        ys, gathered = run_fused(operands, problem.soc, cores)
        emulated = time.perf_counter()
    with stage("Checking", work) as checking:
        check = compare_ranks(operands, ys, gathered, goldens, rule, checking.advanced)
    seconds = emulated - started, time.perf_counter() - emulated
    paths = _paths(files.out, ranks)
    for path, y in zip(paths, [np.stack(ys)] if paths == [files.out] else ys, strict=False):
        write_matrix(path, y)

    plan, verdicts = plan_fused(op, ranks, problem, cores), list(map(_verdict, check.ranks))
    return {
        "version": _VERSION,
        "status": "pass" if check.passed else "fail",
        "op": str(op),
        "ranks": ranks,
        "problem": asdict(problem) | {"bias_dtype": problem.bias_dtype and problem.dtype},
        "inputs": {s.name: str(path) if path else f"seed {seed}" for path, s in pairs},
        "shapes": {stored.name: stored.shape for stored in (*layouts, result)},
        "cores": plan.cores,
        "turns": plan.cut.lengths,
        "tilings": {name: tiling.to_dict() for name, tiling in plan.tilings.items()},
        "check": {
            "against": str(files.golden or "an unsharded float64 reference"),
            "tolerance": rule.describe(dtype, k if op is Fused.ALL_GATHER else ranks * k, False),
            **{key: sum(v[key] for v in verdicts) for key in ("elements", "mismatches")},
            **{key: max(v[key] for v in verdicts) for key in ("max_abs_error", "max_tolerance")},
            "ranks": verdicts,
        },
        "speed": speed_of(work, seconds),
        "out": str(files.out) if files.out else None,
    }


def _paths(given: Path | None, ranks: int) -> list[Path]:
    if given is None or EACH_RANK not in str(given):
        return [given] if given else []
    return [Path(str(given).replace(EACH_RANK, str(rank))) for rank in range(ranks)]


def _read(given: Path, stored: Stored, reader: Any) -> list[Array]:
    """Each rank's matrix, from a file of its own or from one that stacks them all."""
    if EACH_RANK in str(given):
        return [reader(path, stored._replace(batch=0)) for path in _paths(given, stored.batch or 1)]
    if stored.batch > 1 and _holds_one(given, stored):
        shared = " With --shared-bias, every rank adds this one." * (stored.name == "bias")
        raise InputError(
            "bad-file",
            f"{given} has the size of one rank's {stored.name}, {stored._replace(batch=0)}, and "
            f"there are {stored.batch} ranks. Stack them all in it, or put {EACH_RANK} in the name "
            f"to read a file for each.{shared}",
        )
    header, rows = read_header(given), stored.batch * stored.rows
    if header and header.shape == (rows, stored.columns):  # concatenated, as a scatter's whole y is
        return np.split(reader(given, stored._replace(rows=rows, batch=0)), stored.batch)
    return list(reader(given, stored))


def _read_goldens(given: Path, result: Stored, op: Fused) -> list[Array]:
    if op is Fused.ALL_REDUCE and _holds_one(given, result):  # every rank gets the same y
        return [read_golden(given, result._replace(batch=0))] * result.batch
    return _read(given, result, read_golden)


def _holds_one(path: Path, stored: Stored) -> bool:
    if header := read_header(path):
        return math.prod(header.shape) == stored.rows * stored.columns
    return path.is_file() and path.stat().st_size == stored._replace(batch=0).byte_count


def _verdict(check: RankCheck) -> dict[str, Any]:
    outcome = check.comparison
    return {
        "rank": check.rank,
        "status": "pass" if check.passed else "fail",
        **check_counts(outcome, outcome.wrong.size),
        "gather_out_mismatches": check.wrong_gathered,
        "bias_multiple": check.bias_multiple,
        "worst": outcome.worst and worst_of(outcome.worst),
        "message": str(check),
    }


def rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    problem, check, ranks = report["problem"], report["check"], report["ranks"]
    shape = f"M x N x K = {problem['m']} x {problem['n']} x {problem['k']}"
    lines = [("Problem", f"{report['op']} on {ranks} x {problem['soc']}, each with {shape}")]
    for name, extents in report["shapes"].items():
        text = f"{name}: {extents[-2]} x {extents[-1]} {problem['dtype']} on each rank"
        text += ", transposed" * (name == "B" and problem["trans_b"])
        if name in report["inputs"]:
            text += f", from {report['inputs'][name]}"
        elif report["out"]:
            text += f", written to {report['out']}"
        if name == "bias" and report["op"] != Fused.ALL_GATHER and ranks > 1:
            text += f"; all {ranks} join the sum"
        lines.append(("", text))
    turns = " + ".join(map(str, report["turns"]))
    lines.append(("Turns", f"{turns} rows of each block, on {report['cores']} cores a rank"))
    lines += summary_rows(TCubeTiling(**report["tilings"]["tile"]))
    failed = sum(verdict["status"] == "fail" for verdict in check["ranks"])
    verdict = f"{failed} of {ranks} ranks differ from" if failed else f"all {ranks} ranks match"
    lines.append(speed_row(report["speed"], "GFLOP/s"))
    lines += verdict_rows(report["status"], verdict, check)
    return lines + [("", verdict["message"]) for verdict in check["ranks"]]
