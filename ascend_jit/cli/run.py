"""`ascend-jit run`: tile, emulate and check one product."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import AscendWarning, InputError
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.base.layouts import Stored
from ascend_jit.chips.problem import Problem
from ascend_jit.cli import common, run_report
from ascend_jit.cli.common import FILE
from ascend_jit.cli.progress import stage
from ascend_jit.cli.tilings import extents_of, given_tiling, with_bias
from ascend_jit.cli.workload import Workload, batch_of, one_product, read_scale
from ascend_jit.engine.plan import SCRATCH_LIMIT
from ascend_jit.engine.threads import thread_count
from ascend_jit.files.matrices import read_golden, read_header, read_matrix, write_matrix
from ascend_jit.files.text import require_writable
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.host.check import TEMPLATES
from ascend_jit.machine.loading import load_machine
from ascend_jit.ops.numerics import HF32_MODES, numerics_for
from ascend_jit.ops.tiled import operator_for, require_legal
from ascend_jit.verify.compare import WORKING_BYTES, Comparison, compare, compare_batch
from ascend_jit.verify.data import seeded
from ascend_jit.verify.tolerance import VENDOR_RULE, Rule

_TOLERANCE = click.FloatRange(min=0)
_RANKS = 8


@click.command()
@click.option("--shape", metavar="MxNxK", help="The product's extents.  [default: the tiling's]")
@common.description_options
@click.option(
    "--op",
    help="all_gather_matmul, matmul_reduce_scatter or matmul_all_reduce. --shape is then one "
    "rank's product, and a file stacks all the ranks, unless its name has {rank}.",
)
@click.option("--ranks", type=int, help=f"For --op.  [default: {_RANKS}]")
@click.option("--cores", type=int, help="Cores to offer the tiler.  [default: every cube core]")
@click.option(
    "--batch", type=click.IntRange(1, INT32_MAX), help="Products; each file holds so many."
)
@click.option(
    "--shared-bias", is_flag=True, help="One bias row serves the whole batch, or all ranks."
)
@click.option("--split-k", is_flag=True, help="Let the tiler split K across cores.")
@click.option("--tiling", "tiling_file", type=FILE, help="A tiling: JSON, 200 bytes or a log.")
@click.option("--index", type=int, help="Which tiling, if that file holds several.")
@click.option(
    "--template",
    type=click.Choice(TEMPLATES, case_sensitive=False),
    help="Whose rules the tiling must keep.  [default: mdl, or norm if it has no K steps]",
)
@click.option("--a", type=FILE, help="A as stored, .bin or .npy.  [default: seeded]")
@click.option("--b", type=FILE, help="B as stored.  [default: seeded]")
@click.option("--bias", type=FILE, help="N values.  [default: seeded, with --bias-dtype]")
@click.option(
    "--scale", help="For a quantised C: a number, or a file of N float32 or uint64 values."
)
@click.option("--offset", type=int, help="Added to an int8 C after scaling.")
@click.option(
    "--hf32",
    is_flag=False,
    flag_value="even",
    type=click.Choice(HF32_MODES),
    help="Round float32 inputs to HF32, with ties to even or away.",
)
@click.option("--golden", type=FILE, help="The expected C.  [default: a float64 reference]")
@click.option("--out", type=FILE, help="Write C here, as stored.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="For the seeded inputs.")
@click.option("--rtol", type=_TOLERANCE, help="Accept |error| <= atol + rtol * |expected|.")
@click.option("--atol", type=_TOLERANCE, help="See --rtol.")
@click.option("--max-mismatch", type=click.FloatRange(0, 1), help="Share that may be wrong.")
@click.option(
    "--vendor-rule", is_flag=True, help="Start those three at 0.001, as verify_result.py."
)
@common.check_options
@common.json_option
def run(
    shape: str | None,
    description: dict[str, Any],
    op: str | None,
    ranks: int | None,
    cores: int | None,
    batch: int | None,
    shared_bias: bool,
    split_k: bool,
    tiling_file: Path | None,
    index: int | None,
    template: str | None,
    a: Path | None,
    b: Path | None,
    bias: Path | None,
    scale: str | None,
    offset: int | None,
    hf32: str | None,
    golden: Path | None,
    out: Path | None,
    seed: int,
    rtol: float | None,
    atol: float | None,
    max_mismatch: float | None,
    vendor_rule: bool,
    as_json: bool,
) -> None:
    """Tile a product, emulate it and check the result."""
    rule = _rule(vendor_rule, rtol=rtol, atol=atol, allowed_share=max_mismatch)
    if op is not None and op.lower() != "matmul":
        unused: dict[str, Any] = {"batch": batch, "split-k": split_k or None, "tiling": tiling_file}
        unused |= {"index": index, "template": template, "scale": scale, "offset": offset}
        unused["hf32"] = hf32
        if given_too := [f"--{name}" for name, value in unused.items() if value is not None]:
            raise click.UsageError(f"--op takes no {' or '.join(given_too)}.")
        paths, count = (a, b, bias, golden, out), _RANKS if ranks is None else ranks
        _run_fused(op, count, shape, description, cores, paths, shared_bias, seed, rule, as_json)
        return
    if ranks is not None:
        raise click.UsageError("--ranks needs a fused operator, such as --op all_gather_matmul.")
    if batch and (tiling_file or split_k or template or hf32):
        raise click.UsageError("--batch takes no --tiling, --template, --split-k or --hf32.")
    if shared_bias and not (batch and (bias or description["bias_dtype"])):
        raise click.UsageError("--shared-bias needs --batch, and --bias or --bias-dtype.")
    with _recorded_warnings() as warned:
        given = given_tiling(tiling_file, index, cores, split_k)
        if bias and not description["bias_dtype"] and (header := read_header(bias)):
            description = description | {"bias_dtype": header.dtype}
        elif bias or (given and given.isBias and not any((shape, a, b, golden))):
            # With nothing but a tiling to go on, its isBias says whether there is a bias.
            description = with_bias(description)
        problem = _problem(shape, description, given)
        files = [a, b, bias] if problem.bias_dtype else [a, b]
        _require_all_or_none(files, golden)
        if out:
            require_writable(out, [*files, golden, tiling_file, Path(scale) if scale else None])
        scales, scale_source = read_scale(scale, problem, is_seeded=not any(files))
        numerics = numerics_for(problem, scales, offset, hf32)
        if batch:
            work = batch_of(problem, batch, shared_bias, cores)
        else:
            tiling = given or make_tiling(problem, cores, split_k=split_k)
            work = one_product(problem, tiling, numerics)
            require_legal(problem, tiling, template)
        require_memory(_bytes_needed(work, golden is not None), "This run")
        expected = read_golden(golden, work.result) if golden else None
        inputs = _inputs(files, work.inputs, seed)
        result, outcome, seconds = _emulate_and_check(work, inputs, expected, rule)
    if out:
        write_matrix(out, result)

    sources = {
        stored.name: str(path) if path else f"seed {seed}"
        for path, stored in zip(files, work.inputs, strict=True)
    }
    if scale_source:
        sources["scale"] = scale_source
    report = run_report.build(work, sources, golden, rule, outcome, seconds, out)
    common.finish(report | {"warnings": warned}, run_report.rows(report, work), as_json)


def _run_fused(
    name: str,
    ranks: int,
    shape: str | None,
    description: dict[str, Any],
    cores: int | None,
    paths: tuple[Path | None, ...],
    shared_bias: bool,
    seed: int,
    rule: Rule,
    as_json: bool,
) -> None:
    from ascend_jit.cli import run_ranks  # a plain product need not import the MC2 layers

    if shape is None:
        raise InputError("bad-shape", "Give one rank's product, such as --shape 512x640x5120.")
    files, extents = run_ranks.Files(*paths), common.parse_shape(shape)
    op, problem = run_ranks.fused_problem(name, ranks, extents, description, bool(files.bias))
    if shared_bias and (not problem.bias_dtype or run_ranks.EACH_RANK in str(files.bias)):
        raise click.UsageError("--shared-bias needs --bias-dtype, or one --bias file for all.")
    _require_all_or_none([*files[: 3 if problem.bias_dtype else 2]], files.golden)
    with _recorded_warnings() as warned:
        report = run_ranks.run_on_ranks(op, ranks, problem, cores, files, shared_bias, seed, rule)
    common.finish(report | {"warnings": warned}, run_ranks.rows(report), as_json)


def _require_all_or_none(inputs: list[Path | None], golden: Path | None) -> None:
    if golden and any(inputs) and not all(inputs):
        raise click.UsageError(
            "A golden file cannot match seeded data: give --a and --b, and with --bias-dtype "
            "give --bias too."
        )


def _rule(is_vendors: bool, **limits: float | None) -> Rule:
    given = {name: value for name, value in limits.items() if value is not None}
    if not all(map(math.isfinite, given.values())):
        raise click.UsageError("--rtol, --atol and --max-mismatch must be finite numbers.")
    return replace(VENDOR_RULE if is_vendors else Rule(), **given)


def _problem(shape: str | None, description: dict[str, Any], tiling: TCubeTiling | None) -> Problem:
    extents = common.parse_shape(shape) if shape is not None else tiling and extents_of(tiling)
    if not extents:
        raise InputError("bad-shape", "Give --shape MxNxK, such as --shape 128x256x64.")
    problem = Problem(*extents, **description)
    operator_for(problem)  # refuses what a chip cannot do, before any file is read
    return problem


def _inputs(files: list[Path | None], layouts: list[Stored], seed: int) -> list[Array]:
    """Files are read first, so that a wrong one is reported before any data is drawn."""
    pairs = list(zip(files, layouts, strict=True))
    read = {stored: read_matrix(path, stored) for path, stored in pairs if path}
    return [read[stored] if path else seeded(stored, seed) for path, stored in pairs]


def _emulate_and_check(
    work: Workload, inputs: list[Array], golden: Array | None, rule: Rule
) -> tuple[Array, Comparison, tuple[float, float]]:
    """C, the verdict, and the seconds that each took."""
    with stage("Loading", work.multiply_adds):
        load_machine()
    with stage("Emulating", work.multiply_adds):
        started = time.perf_counter()
        result = work.emulate(*inputs)
        emulated = time.perf_counter()
    with stage("Checking", work.multiply_adds) as checking:
        subject = work.problem, inputs, result, golden, rule
        if work.batch:
            outcome = compare_batch(*subject, checking.advanced)
        else:
            outcome = compare(*subject, work.tiling.singleCoreK, checking.advanced, work.numerics)
    return result, outcome, (emulated - started, time.perf_counter() - emulated)


def _bytes_needed(work: Workload, has_golden: bool) -> int:
    """The arrays, a plain copy of each NZ one for the check, its flags, and working memory."""
    arrays = [*work.inputs, *[work.result] * (2 if has_golden else 1)]
    held = sum(stored.byte_count * (2 if stored.format == "NZ" else 1) for stored in arrays)
    working = min(WORKING_BYTES + thread_count() * SCRATCH_LIMIT, 16 * held)
    if work.numerics.hf32 is not None or work.problem.dtype == "int4":
        held += 12 * sum(stored.byte_count for stored in work.inputs)  # rounded or unpacked copies
    return held + work.problem.m * work.problem.n + working


@contextmanager
def _recorded_warnings() -> Iterator[list[dict[str, str]]]:
    """Keep our warnings for the report, while still showing them as they come."""
    recorded: list[dict[str, str]] = []
    show = warnings.showwarning

    def record(message: Any, *details: Any) -> None:
        if isinstance(message, AscendWarning):
            recorded.append({"code": message.code, "message": message.message})
        show(message, *details)

    with warnings.catch_warnings():
        warnings.showwarning = record  # type: ignore[assignment]
        yield recorded
