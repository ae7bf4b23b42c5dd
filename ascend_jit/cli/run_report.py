"""What `ascend-jit run` reports, as JSON and as text."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.integers import ceil_div
from ascend_jit.cli.tilings import summary_rows
from ascend_jit.cli.workload import Workload
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.threads import thread_count
from ascend_jit.ops.numerics import HF32_MODES
from ascend_jit.verify.compare import Comparison, Element
from ascend_jit.verify.locate import LISTED, locate, runs
from ascend_jit.verify.tolerance import Rule

_VERSION = 1
_SHOWN_TILES = 4


def build(
    work: Workload,
    sources: dict[str, str],
    golden: Path | None,
    rule: Rule,
    outcome: Comparison,
    seconds: tuple[float, float],
    out: Path | None,
) -> dict[str, Any]:
    problem, tiling, batch = work.problem, work.tiling, work.batch
    is_quantised = work.numerics.quant is not None
    check: dict[str, Any] = {
        "against": str(golden) if golden else "a float64 reference",
        "tolerance": rule.describe(as_dtype(problem.out_dtype), problem.k, is_quantised),
        **check_counts(outcome, outcome.wrong.size * (work.result.batch or 1)),
    }
    if outcome.worst is not None:
        location = locate(outcome.wrong, tiling, ceil_div(problem.k, tiling.singleCoreK))
        if batch:
            core, products = outcome.worst_product // batch.per_core, outcome.wrong_products
            location = location._replace(
                cores=sorted({product // batch.per_core for product in products}),
                tiles=[tile._replace(core=core) for tile in location.tiles],
            )
            check |= {"products": runs(products)[:LISTED], "product_count": len(products)}
            check["worst_product"] = outcome.worst_product
        check |= location._asdict() | {"tiles": [tile._asdict() for tile in location.tiles]}
        check["worst"] = worst_of(outcome.worst)
    return {
        "version": _VERSION,
        "status": "pass" if outcome.passed else "fail",
        "problem": asdict(problem),
        "inputs": sources,
        "mode": work.mode,
        "batch": batch
        and {
            "products": batch.products,
            "cores": batch.cores,
            "per_core": batch.per_core,
            "mode": batch.config.batchMode.name,
            "reuses_bias": not batch.config.isBiasBatch,
        },
        "hf32": None if work.numerics.hf32 is None else HF32_MODES[work.numerics.hf32],
        "tiling": tiling.to_dict(),
        "check": check,
        "speed": speed_of(work.multiply_adds, seconds),
        "out": str(out) if out else None,
    }


def check_counts(outcome: Comparison, elements: int) -> dict[str, Any]:
    return {
        "elements": elements,
        "mismatches": outcome.wrong_count,
        "stray_nans": outcome.stray_nans,
        "max_abs_error": outcome.largest_error,
        "max_tolerance": outcome.largest_limit,
    }


def worst_of(worst: Element) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    fields = worst._asdict().items()
    return {key: value if math.isfinite(value) else str(value) for key, value in fields}


def speed_of(multiply_adds: int, seconds: tuple[float, float]) -> dict[str, Any]:
    return {
        "emulation_seconds": seconds[0],
        "check_seconds": seconds[1],
        "gflops": 2 * multiply_adds / seconds[0] / 1e9,
        "threads": thread_count(),
        "isa": host_isa().name,
    }


def speed_row(speed: dict[str, Any], unit: str) -> tuple[str, str]:
    return (
        "Speed",
        f"emulated in {speed['emulation_seconds']:.3g} s, {speed['gflops']:.1f} {unit} on this "
        f"host (threads: {speed['threads']}, {speed['isa']}); checked in "
        f"{speed['check_seconds']:.3g} s",
    )


def rows(report: dict[str, Any], work: Workload) -> list[tuple[str, str]]:
    problem, tiling = work.problem, work.tiling
    shape = f"M x N x K = {problem.m} x {problem.n} x {problem.k}"
    lines = [("Problem", f"{shape} on {problem.soc}, {report['mode']}")]
    is_transposed = {"A": problem.trans_a, "B": problem.trans_b}
    for stored in work.inputs:
        note = ", transposed" if is_transposed.get(stored.name) else ""
        lines.append(("", f"{stored.name}: {stored}{note}, from {report['inputs'][stored.name]}"))
    written = f", written to {report['out']}" if report["out"] else ""
    lines.append(("", f"C: {work.result}{written}"))
    if "scale" in report["inputs"]:
        lines.append(("", f"scale: {report['inputs']['scale']}"))
    if report["hf32"]:
        lines.append(("", f"inputs rounded to HF32, ties {report['hf32']}"))
    if batch := report["batch"]:
        shares = f"{batch['cores']} cores with up to {batch['per_core']} products each"
        reuse = ", bias reused" if batch["reuses_bias"] else ""
        lines.append(("Batch", f"{shares}, {batch['mode']}{reuse}"))
    unit = "GOP/s" if as_dtype(problem.dtype).is_integer else "GFLOP/s"
    lines += [*summary_rows(tiling), speed_row(report["speed"], unit)]
    return lines + _check_rows(report["status"], report["check"])


def verdict_rows(status: str, verdict: str, check: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        ("Check", f"{status.upper()}: {verdict} {check['against']}"),
        ("", f"largest error {check['max_abs_error']:.3g}"),
        ("", f"tolerance up to {check['max_tolerance']:.3g}: {check['tolerance']}"),
    ]


def _check_rows(status: str, check: dict[str, Any]) -> list[tuple[str, str]]:
    wrong, elements = check["mismatches"], check["elements"]
    verdict = f"{wrong} of {elements} elements differ from" if wrong else f"all {elements} match"
    lines = verdict_rows(status, verdict, check)
    if not wrong:
        return lines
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
