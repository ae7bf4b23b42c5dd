"""Measures how often our tiler picks what the vendor's picked.

    python bench/tiler_agreement.py vendor_tilings.csv

Each row of the CSV is one request with the vendor's answer. Every fourth row was held out while
the tiler's rules were worked out, so that column is the one to expect on new requests.
"""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from ascend_jit import host
from ascend_jit.host.explain import core_grid

Row = dict[str, str]


class Answers(NamedTuple):
    """Both tilers' answers to one request; None is a refusal."""

    row: Row
    vendor: host.TCubeTiling | None
    ours: host.TCubeTiling | None


def vendor_tiling(row: Row) -> host.TCubeTiling | None:
    if row["status"] == "-1":
        return None
    return host.TCubeTiling(**{name: int(row[name]) for name in host.TCubeTiling().to_dict()})


def our_tiling(row: Row) -> host.TCubeTiling | None:
    tiler = getattr(host, row["api"])(host.PlatformAscendC(row["soc"]))
    tiler.SetAType("GM", row["a_format"], row["a_dtype"], int(row["trans_a"]))
    tiler.SetBType("GM", row["b_format"], row["b_dtype"], int(row["trans_b"]))
    tiler.SetCType("GM", row["c_format"], row["c_dtype"])
    if row["bias_dtype"]:
        tiler.SetBiasType("GM", "ND", row["bias_dtype"])
        tiler.SetBias(True)
    tiler.SetShape(int(row["M"]), int(row["N"]), int(row["K"]))
    tiler.SetFixSplit(int(row["fix_base_m"]), int(row["fix_base_n"]))
    tiler.SetBufferSpace(int(row["l1_size"]), int(row["l0c_size"]))
    tiler.SetMatmulConfigParams(int(row["mm_config_type"]), traverse=row["traverse"])
    if is_multi_core(row):
        tiler.SetDim(int(row["dim"]))
        tiler.SetSplitK(int(row["split_k"]))
    tiling = host.TCubeTiling()
    return None if tiler.GetTiling(tiling) == -1 else tiling


def is_multi_core(row: Row) -> bool:
    return row["api"] == "MultiCoreMatmulTiling"


def fields(*names: str) -> Callable[[host.TCubeTiling], object]:
    return lambda tiling: [getattr(tiling, name) for name in names]


# What is compared, and whether only multi-core requests count.
MEASURES = {
    "Grid of cores": (core_grid, True),
    "Cores used": (fields("usedCoreNum"), True),
    "Shares, exactly": (fields("singleCoreM", "singleCoreN", "singleCoreK"), True),
    "baseM x baseN": (fields("baseM", "baseN"), False),
    "baseK": (fields("baseK"), False),
    "iterateOrder": (fields("iterateOrder"), False),
    "stepM and stepN": (fields("stepM", "stepN"), False),
    "stepKa and stepKb": (fields("stepKa", "stepKb"), False),
    "depthA1 and depthB1": (fields("depthA1", "depthB1"), False),
    "All 50 fields": (bytes, False),
}


def read_answers(path: Path) -> list[Answers]:
    with path.open(newline="", encoding="utf-8-sig") as stream:
        return [Answers(row, vendor_tiling(row), our_tiling(row)) for row in csv.DictReader(stream)]


def agreement(answers: list[Answers]) -> dict[str, list[bool]]:
    """For each measure, which requests agree. Refusing what the vendor tiles is a miss."""
    results = {
        name: [
            ours is not None and measure(ours) == measure(vendor)
            for row, vendor, ours in answers
            if vendor is not None and (is_multi_core(row) or not multi_core_only)
        ]
        for name, (measure, multi_core_only) in MEASURES.items()
    }
    results["Accepted by us too"] = [a.ours is not None for a in answers if a.vendor is not None]
    results["Refused by us too"] = [a.ours is None for a in answers if a.vendor is None]
    return results


def percentage(hits: list[bool]) -> str:
    return f"{sum(hits) / len(hits):.0%} ({sum(hits)}/{len(hits)})" if hits else "none"


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(path: Path) -> None:
    answers = read_answers(path)
    studied = [answer for number, answer in enumerate(answers) if number % 4 != 3]
    columns = [agreement(part) for part in (studied, answers[3::4], answers)]
    click.echo("| Same as the vendor | Studied | Held out | All |\n|---|---|---|---|")
    for name in columns[0]:
        click.echo(f"| {name} | {' | '.join(percentage(column[name]) for column in columns)} |")


if __name__ == "__main__":
    main()
