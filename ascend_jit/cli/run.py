"""`ascend-jit run`: tile, emulate and check one product."""

import math
import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

import ascend_jit as aj
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.cli import common, run_report
from ascend_jit.cli.common import FILE
from ascend_jit.cli.tilings import extents_of, given_tiling, with_bias
from ascend_jit.cli.trials import recorded_warnings, shown_trial
from ascend_jit.files.matrices import read_header, write_matrix
from ascend_jit.files.text import require_writable
from ascend_jit.host import TCubeTiling
from ascend_jit.host.check import TEMPLATES
from ascend_jit.ops.batched import plan_batch
from ascend_jit.ops.dealing import Dealing
from ascend_jit.ops.numerics import HF32_MODES, numerics_for
from ascend_jit.trial.attachments import Attachment
from ascend_jit.trial.case import Case
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.rank_files import EACH_RANK, paths_of
from ascend_jit.trial.running import Trial
from ascend_jit.verify.tolerance import VENDOR_RULE, Rule

_TOLERANCE = click.FloatRange(min=0)
_RANKS = 8
_MATRICES = ("a", "b", "golden")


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
@click.option("--deals-shares", is_flag=True, help="The cores take that tiling's shares in turn.")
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
@common.profile_option
@click.option("--trace", type=FILE, help="Profile, and write a trace for Perfetto to this file.")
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
    deals_shares: bool,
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
    profile: bool,
    trace: Path | None,
    as_json: bool,
) -> None:
    """Tile a product, emulate it and check the result."""
    rule = _rule(vendor_rule, rtol=rtol, atol=atol, allowed_share=max_mismatch)
    fused = None if op is None or op.lower() == "matmul" else op
    if deals_shares and not tiling_file:
        raise click.UsageError("--deals-shares needs a --tiling, whose shares it deals.")
    if fused is not None:
        unused: dict[str, Any] = {"batch": batch, "split-k": split_k or None, "tiling": tiling_file}
        unused |= {"index": index, "template": template, "scale": scale, "offset": offset}
        unused["hf32"] = hf32
        if given_too := [f"--{name}" for name, value in unused.items() if value is not None]:
            raise click.UsageError(f"--op takes no {' or '.join(given_too)}.")
    elif ranks is not None:
        raise click.UsageError("--ranks needs a fused operator, such as --op all_gather_matmul.")
    elif batch and (tiling_file or split_k or template or hf32):
        raise click.UsageError("--batch takes no --tiling, --template, --split-k or --hf32.")
    elif shared_bias and not (batch and (bias or description["bias_dtype"])):
        raise click.UsageError("--shared-bias needs --batch, and --bias or --bias-dtype.")

    if out and trace and out.resolve() == trace.resolve():
        raise click.UsageError(f"--out and --trace both name {out}. Give each a file of its own.")

    scale_value, scale_file = _scale(scale)
    paths = {"a": a, "b": b, "bias": bias, "golden": golden, "scale": scale_file}
    files = {name: Attachment(str(path), "") for name, path in paths.items() if path}
    case = Case("", "", cores=cores, split_k=split_k, template=template, files=files, seed=seed)
    case = case._replace(shared_bias=shared_bias, scale=scale_value, offset=offset, hf32=hf32)
    with recorded_warnings() as warned:
        if fused is not None:
            case = _fused(case, fused, _RANKS if ranks is None else ranks, shape, description)
        else:
            tiling = given_tiling(tiling_file, index, cores, split_k)
            dealing = Dealing() if deals_shares else None
            problem = _problem(shape, description, tiling, paths)
            case = _plain(case._replace(tiling=tiling, dealing=dealing), problem, batch)
        _require_all_or_none(case)
        sources = [path for given in paths.values() for path in paths_of(given, case.ranks)]
        for path in paths_of(out, case.ranks) + ([trace] if trace else []):
            require_writable(path, [*sources, tiling_file])
        with aj.profile() if profile or trace else nullcontext() as seen:
            trial = shown_trial(plan_of(case._replace(rule=rule)))
    if out:
        _save(trial, out)
    report: dict[str, Any] = run_report.build(trial, scale, out) | {"warnings": warned}
    rows = run_report.rows(report, trial.plan)
    if seen is not None:
        from ascend_jit.regress.profiling import described, profile_text

        report["profile"] = described(seen)
        if trace:
            seen.longest.save_trace(trace)
            report["profile"]["trace"] = str(trace)
        rows += common.labelled("Profile", profile_text(report["profile"]).splitlines())
    common.finish(report, rows, as_json)


def _plain(case: Case, problem: Problem, batch: int | None) -> Case:
    if case.files.keys() & {"a", "b", "bias"} and "scale" not in case.files:
        # Only for drawn data is a scale chosen.
        numerics_for(problem, case.scale, case.offset, case.hf32)
    if not batch:
        return case._replace(problem=problem)
    cubes = find_chip(problem.soc).cube_cores
    if case.cores is not None and not 1 <= case.cores <= cubes:
        raise InputError("bad-core-count", f"cores is {case.cores}; a batch runs on 1 to {cubes}.")
    # This refuses what IterateBatch cannot do, which a case would run as a loop.
    plan_batch(problem, (batch, batch), case.shared_bias, case.cores or cubes)
    return case._replace(problem=problem, op="batch_matmul", batches=(batch, batch))


def _fused(case: Case, name: str, ranks: int, shape: str | None, described: dict[str, Any]) -> Case:
    from ascend_jit.ops.mc2.limits import as_fused, require_supported  # with all the MC2 layers

    if shape is None:
        raise InputError("bad-shape", "Give one rank's product, such as --shape 512x640x5120.")
    (m, n, k), op, dtype = common.parse_shape(shape), as_fused(name), as_dtype(described["dtype"])
    require_supported(op, ranks, m, n, k, dtype.name, described["soc"])
    for option in ("out_dtype", "bias_dtype"):
        if described[option] and as_dtype(described[option], option) is not dtype:
            raise InputError(
                "bad-dtype",
                f"--{option.replace('_', '-')} is {described[option]}, and every tensor of {op} "
                f"has the inputs' type. Use {dtype}.",
            )
    bias = case.files.get("bias")
    if case.shared_bias and (EACH_RANK in bias.path if bias else not described["bias_dtype"]):
        raise click.UsageError("--shared-bias needs --bias-dtype, or one --bias file for all.")
    widened = "float32" if bias or described["bias_dtype"] else None  # as the cube gets it
    described = described | {"out_dtype": dtype, "bias_dtype": widened}
    return case._replace(problem=Problem(m, n, k, **described), op=str(op), ranks=ranks)


def _require_all_or_none(case: Case) -> None:
    needed = {"a", "b", "bias"} if case.problem and case.problem.bias_dtype else {"a", "b"}
    if "golden" in case.files and set() < case.files.keys() & needed < needed:
        raise click.UsageError(
            "A golden file cannot match seeded data: give --a and --b, and with --bias-dtype "
            "give --bias too."
        )


def _save(trial: Trial, out: Path) -> None:
    paths = paths_of(out, trial.plan.case.ranks)
    results = [np.stack(trial.results)] if trial.ranks and paths == [out] else trial.results
    for path, result in zip(paths, results, strict=True):
        write_matrix(path, result)


def _scale(option: str | None) -> tuple[Any, Path | None]:
    """--scale is a number, a packed parameter in hexadecimal, or else a file."""
    if option is None:
        return None, None
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", option):
        return np.uint64(int(option, 16)), None
    try:
        return (int(option) if option.isdecimal() else float(option)), None
    except ValueError:
        return None, Path(option)


def _rule(is_vendors: bool, **limits: float | None) -> Rule:
    given = {name: value for name, value in limits.items() if value is not None}
    if not all(map(math.isfinite, given.values())):
        raise click.UsageError("--rtol, --atol and --max-mismatch must be finite numbers.")
    return replace(VENDOR_RULE if is_vendors else Rule(), **given)


def _problem(
    shape: str | None,
    description: dict[str, Any],
    tiling: TCubeTiling | None,
    paths: dict[str, Path | None],
) -> Problem:
    bias = paths["bias"]
    if bias and not description["bias_dtype"] and (header := read_header(bias)):
        description = description | {"bias_dtype": header.dtype}
    elif bias or (tiling and tiling.isBias and not any([shape, *map(paths.get, _MATRICES)])):
        # With nothing but a tiling to go on, its isBias says whether there is a bias.
        description = with_bias(description)
    extents = common.parse_shape(shape) if shape is not None else tiling and extents_of(tiling)
    if not extents:
        raise InputError("bad-shape", "Give --shape MxNxK, such as --shape 128x256x64.")
    return Problem(*extents, **description)
