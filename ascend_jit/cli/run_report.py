"""What `ascend-jit run` reports, as JSON and as text."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.cli.tilings import summary_rows
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.threads import thread_count
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.numerics import HF32_MODES
from ascend_jit.ops.tiled import is_mix
from ascend_jit.trial.mismatch import bias_remark, locate
from ascend_jit.trial.plan import Plan
from ascend_jit.trial.running import Trial
from ascend_jit.verify.locate import LISTED, runs
from ascend_jit.verify.outcome import Comparison, Element

_VERSION = 1
_SHOWN_TILES = 4


def build(trial: Trial, scale: str | None, out: Path | None) -> dict[str, Any]:
    """The report, less its warnings. `scale` is the option as it was typed."""
    plan, case = trial.plan, trial.plan.case
    paths = {name: file.path for name, file in case.files.items()}
    sources = {s.name: paths.get(s.name.lower(), f"seed {case.seed}") for s in plan.inputs}
    if plan.scale is not None:
        sources["scale"] = _scale_source(plan, scale)
    reference = "an unsharded float64 reference" if trial.ranks else "a float64 reference"
    check: dict[str, Any] = {"against": paths.get("golden", reference), "tolerance": plan.tolerance}
    check |= _counts(trial.comparison, trial.comparison.elements)
    details, own_check = _of_ranks(trial) if trial.ranks else _of_products(trial)
    passed = all(trial.ranks) if trial.ranks else trial.passed  # --max-mismatch is for each rank
    return {
        "version": _VERSION,
        "status": "pass" if passed else "fail",
        "problem": asdict(plan.problem),
        "inputs": sources,
        **details,
        "check": check | own_check,
        "speed": _speed(plan.multiply_adds, trial.seconds),
        "out": str(out) if out else None,
    }


def _scale_source(plan: Plan, option: str | None) -> str:
    if option is None:
        return f"{plan.scale:.6g}, chosen for seeded data"
    if isinstance(plan.scale, np.ndarray):
        return f"1 x {plan.scale.size} {plan.scale.dtype}, from {option}"
    return f"the parameter {option}" if isinstance(plan.scale, np.uint64) else option


def _of_products(trial: Trial) -> tuple[dict[str, Any], dict[str, Any]]:
    plan, found = trial.plan, trial.comparison
    tiling, batch, hf32 = plan.tiling, plan.batch, plan.numerics.hf32
    assert tiling is not None
    details = {
        "mode": "MIX" if is_mix(plan.problem, tiling) else "CUBE_ONLY",
        "batch": batch
        and {
            "products": batch.products,
            "cores": batch.cores,
            "per_core": batch.per_core,
            "mode": batch.config.batchMode.name,
            "reuses_bias": not batch.config.isBiasBatch,
        },
        "hf32": None if hf32 is None else HF32_MODES[hf32],
        "tiling": tiling.to_dict(),
    }
    if found.worst is None:
        return details, {}
    where = locate(trial)
    check = {
        "rows": runs(where.rows)[:LISTED],
        "row_count": where.rows.size,
        "columns": runs(where.columns)[:LISTED],
        "column_count": where.columns.size,
        "cores": where.cores,
        "tiles": [tile._asdict() for tile in where.tiles],
        "tile_count": where.tile_count,
        "worst": _worst(found.worst),
        "bias_multiple": found.bias_multiple,
    }
    if batch:
        check["products"] = runs(found.wrong_indices)[:LISTED]
        check |= {"product_count": len(found.wrong_indices), "worst_product": found.worst_index}
    return details, check


def _of_ranks(trial: Trial) -> tuple[dict[str, Any], dict[str, Any]]:
    from ascend_jit.ops.mc2.definitions import plan_fused  # a plain product needs no MC2 layers
    from ascend_jit.ops.mc2.limits import Fused

    plan, problem, ranks = trial.plan, trial.plan.problem, len(trial.ranks)
    fused = plan_fused(Fused(plan.case.op), ranks, problem, plan.case.cores)
    details = {
        "op": plan.case.op,
        "ranks": ranks,
        "problem": asdict(problem) | {"bias_dtype": problem.bias_dtype and problem.dtype},
        "shapes": {stored.name: stored.shape for stored in (*plan.inputs, plan.result)},
        "cores": fused.cores,
        "turns": fused.cut.lengths,
        "tilings": {name: tiling.to_dict() for name, tiling in fused.tilings.items()},
    }
    verdicts = [
        {
            "rank": check.rank,
            "status": "pass" if check.passed else "fail",
            **_counts(check.comparison, check.comparison.wrong.size),
            "gather_out_mismatches": check.wrong_gathered,
            "bias_multiple": check.bias_multiple,
            "worst": check.comparison.worst and _worst(check.comparison.worst),
            "message": str(check),
        }
        for check in trial.ranks
    ]
    return details, {"ranks": verdicts}


def _counts(outcome: Comparison, elements: int) -> dict[str, Any]:
    return {
        "elements": elements,
        "mismatches": outcome.wrong_count,
        "stray_nans": outcome.stray_nans,
        "has_finite": outcome.has_finite,
        "screened": outcome.is_screened,
        "max_abs_error": outcome.largest_error,
        "max_tolerance": outcome.largest_limit,
    }


def _worst(worst: Element) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    fields = worst._asdict().items()
    return {key: value if math.isfinite(value) else str(value) for key, value in fields}


def _speed(multiply_adds: int, seconds: tuple[float, float]) -> dict[str, Any]:
    return {
        "emulation_seconds": seconds[0],
        "check_seconds": seconds[1],
        "gflops": 2 * multiply_adds / seconds[0] / 1e9,
        "threads": thread_count(),
        "isa": host_isa().name,
    }


def _speed_row(speed: dict[str, Any], unit: str) -> tuple[str, str]:
    return (
        "Speed",
        f"emulated in {speed['emulation_seconds']:.3g} s, {speed['gflops']:.1f} {unit} on this "
        f"host (threads: {speed['threads']}, {speed['isa']}); checked in "
        f"{speed['check_seconds']:.3g} s",
    )


def rows(report: dict[str, Any], plan: Plan) -> list[tuple[str, str]]:
    problem, tiling = plan.problem, plan.tiling
    if tiling is None:
        return _rank_rows(report)
    shape = f"M x N x K = {problem.m} x {problem.n} x {problem.k}"
    lines = [("Problem", f"{shape} on {problem.soc}, {report['mode']}")]
    is_transposed = {"A": problem.trans_a, "B": problem.trans_b}
    for stored in plan.inputs:
        note = ", transposed" if is_transposed.get(stored.name) else ""
        lines.append(("", f"{stored.name}: {stored}{note}, from {report['inputs'][stored.name]}"))
    written = f", written to {report['out']}" if report["out"] else ""
    lines.append(("", f"C: {plan.result}{written}"))
    if "scale" in report["inputs"]:
        lines.append(("", f"scale: {report['inputs']['scale']}"))
    if report["hf32"]:
        lines.append(("", f"inputs rounded to HF32, ties {report['hf32']}"))
    if batch := report["batch"]:
        shares = f"{batch['cores']} cores with up to {batch['per_core']} products each"
        reuse = ", bias reused" if batch["reuses_bias"] else ""
        lines.append(("Batch", f"{shares}, {batch['mode']}{reuse}"))
    unit = "GOP/s" if as_dtype(problem.dtype).is_integer else "GFLOP/s"
    lines += [*summary_rows(tiling), _speed_row(report["speed"], unit)]
    return lines + _check_rows(report["status"], report["check"])


def _rank_rows(report: dict[str, Any]) -> list[tuple[str, str]]:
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
        if name == "bias" and report["op"] != "all_gather_matmul" and ranks > 1:
            text += f"; all {ranks} join the sum"
        lines.append(("", text))
    turns = " + ".join(map(str, report["turns"]))
    lines.append(("Turns", f"{turns} rows of each block, on {report['cores']} cores a rank"))
    lines += summary_rows(TCubeTiling(**report["tilings"]["tile"]))
    failed = sum(verdict["status"] == "fail" for verdict in check["ranks"])
    verdict = f"{failed} of {ranks} ranks differ from" if failed else f"all {ranks} ranks match"
    lines.append(_speed_row(report["speed"], "GFLOP/s"))
    lines += _verdict_rows(report["status"], verdict, check)
    return lines + [("", verdict["message"]) for verdict in check["ranks"]]


def _verdict_rows(status: str, verdict: str, check: dict[str, Any]) -> list[tuple[str, str]]:
    if status == "pass" and not (check["has_finite"] or check["mismatches"]):
        return [("Check", f"nothing was checked: none of the {check['elements']} values is finite")]
    among = ", among the elements that were summed in full" * check["screened"]
    return [
        ("Check", f"{status.upper()}: {verdict} {check['against']}"),
        ("", f"largest error {check['max_abs_error']:.3g}{among}"),
        ("", f"tolerance up to {check['max_tolerance']:.3g}: {check['tolerance']}"),
    ]


def _check_rows(status: str, check: dict[str, Any]) -> list[tuple[str, str]]:
    wrong, elements = check["mismatches"], check["elements"]
    verdict = f"{wrong} of {elements} elements differ from" if wrong else f"all {elements} match"
    lines = _verdict_rows(status, verdict, check)
    if not wrong:
        return lines
    if check["bias_multiple"]:
        lines.append(("", bias_remark(check["bias_multiple"])))
    if check["stray_nans"]:
        lines.append(("", f"{check['stray_nans']} of them NaN on one side only"))
    if "products" in check:
        products, first = _spans(check["products"], check["product_count"]), check["worst_product"]
        lines.append(("", f"products {products}; the rest is about product {first}"))
    worst = check["worst"]
    actual, expected = (f"{float(worst[side]):.10g}" for side in ("actual", "expected"))
    lines += [
        ("Worst", f"row {worst['row']}, column {worst['column']}: {actual}, expected {expected}"),
        ("Where", f"rows {_spans(check['rows'], check['row_count'])}"),
        ("", f"columns {_spans(check['columns'], check['column_count'])}"),
        ("", f"cores {_spans(runs(check['cores']), len(check['cores']))}"),
    ]
    for tile in check["tiles"][:_SHOWN_TILES]:
        area = f"rows {_span(tile['rows'])}, columns {_span(tile['columns'])}"
        place = f"core {tile['core']}, tile {tile['tile']}"
        lines.append(("", f"{place} ({area}): {tile['wrong']} wrong"))
    if check["tile_count"] > _SHOWN_TILES:
        lines.append(("", f"and {check['tile_count'] - _SHOWN_TILES} more tiles"))
    return lines


def _span(span: tuple[int, int]) -> str:
    return str(span[0]) if span[0] == span[1] else f"{span[0]}-{span[1]}"


def _spans(spans: list[tuple[int, int]], count: int) -> str:
    unlisted = count - sum(last - first + 1 for first, last in spans)
    return ", ".join(map(_span, spans)) + (f" and {unlisted} more" if unlisted else "")
