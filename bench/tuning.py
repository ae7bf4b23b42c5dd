"""The figures of docs/tuning.md.

python bench/tuning.py study    rewrite the study's table and the report's pictures
python bench/tuning.py llm      the winner, against the vendor's operator
python bench/tuning.py speed    the search's time, against NumPy's in the same run
python bench/tuning.py vendor vendor_tilings.csv
python bench/tuning.py random   the winner, against a plain random search
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import timeit
from itertools import product
from pathlib import Path
from statistics import median

import click
import numpy as np
from PIL import Image

import ascend_jit as aj
from ascend_jit import timing
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.tuning import words

ROOT = Path(__file__).resolve().parents[1]
STUDY = aj.Problem(8192, 8192, 8192, out_dtype="float16", trans_b=True)
SWITCHES = "constant_tiling;unit_flag"
HALVES = f"l2_split_m=2;{SWITCHES}"
# The vendor's steps: name, template, options, share, base block, and stepKa and stepKb.
STEPS = (
    ("One core, small blocks", "norm", "", (8192, 8192), (64, 64), None),
    ("Blocks that fill L0C", "norm", "", (8192, 8192), (128, 256), None),
    ("24 cores", "norm", "", (4096, 683), (128, 256), None),
    ("MDL, with L1 double-buffered", "mdl", "", (2048, 1536), (128, 256), (2, 4)),
    ("Longer loads of A", "mdl", "", (2048, 1536), (128, 256), (8, 4)),
    ("Halves of M, and both switches", "mdl", HALVES, (1024, 1536), (128, 256), (8, 4)),
)  # fmt: skip
TOKENS = (1, 16, 64, 128, 200, 512, 1000, 2048, 4096, 16384)
# N and K of layers of Llama and Qwen, some of them on one of 8 chips.
LAYERS = (
    *((4096, 4096), (12288, 4096), (11008, 4096), (4096, 11008), (4096, 14336), (18944, 3584)),
    *((28672, 8192), (8192, 28672), (1280, 8192), (8192, 1024), (32000, 4096), (152064, 3584)),
    *((1024, 16384), (128, 16384), (576, 7168)),
)
LLM_TYPES = (("float16", None), ("bfloat16", "bfloat16"), ("int8", "float16"))
BROWSER_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@click.group(help=__doc__)
def main() -> None:
    pass


def step_estimate(template, options, share, base, k_steps):
    cores = min(-(-STUDY.m // share[0]) * -(-STUDY.n // share[1]), 24)
    depths = (2 * k_steps[0], 2 * k_steps[1]) if k_steps else (1, 1)
    row = (cores, *share, STUDY.k, *base, 64, *depths, 1, 1, *(k_steps or (1, 1)), 0, 2, 2, 1)
    return aj.estimate(STUDY, timing.tiling_from(STUDY, row), template, options)


@main.command()
@click.option("--browser", default="chromium", show_default=True, help="For the screenshot.")
def study(browser: str) -> None:
    steps = {f"{n}. {name}": step_estimate(*step) for n, (name, *step) in enumerate(STEPS, 1)}
    ranking = aj.tune(STUDY, 2, compare={"study, step 4": [*steps.values()][3].tiling})
    steps["`make_tiling`"] = ranking.default.estimate
    steps["`tune --no-strategies`"] = ranking.plain.estimate
    steps["`tune`"] = ranking[0].estimate
    steps["The vendor's operator"] = ranking.vendor.estimate
    shown = ("Template", "Grid", "Base", "Depth", "Limit")
    lines = [("Step", *shown, "Predicted µs", "Of peak"), ("---",) * 6 + ("---:",) * 2]
    for name, own in steps.items():
        cells = words.columns(own)
        time, rate = words.microseconds(own.total_us), f"{own.cube_utilisation:.1%}"
        lines.append((name, *(cells[heading] for heading in shown), time, rate))
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    table += f"\nThe winner's reason against the default: {ranking[0].reason}.\n"
    page = ROOT / "docs/tuning.md"
    marked = r"(?s)(?<=<!-- study -->\n).*(?=<!-- /study -->)"
    page.write_text(re.sub(marked, lambda _: table, page.read_text("utf-8")), "utf-8")
    click.echo(table)
    screenshot(ranking, browser, ROOT / "docs/images/report.png", sections=2)
    screenshot(fused_ranking(), browser, ROOT / "docs/images/timelines.png", sections=1)


def fused_ranking():
    def expected(a, b, bias, slope):
        c = a.astype(np.float64) @ b + bias
        return np.where(c < 0, slope * c, c)

    problem = aj.Problem(2048, 4096, 512, bias_dtype="float32")
    kernel = f"{ROOT}/kernels/fused_leaky_relu.asc"
    return aj.tune(problem, 3, kernel=kernel, reference=expected, arguments={"slope": 0.1})


def screenshot(ranking, browser: str, target: Path, sections: int) -> None:
    """The top of the report, down to the end of so many sections."""
    if not shutil.which(browser):
        raise click.ClickException(f"The picture needs {browser}; name another with --browser.")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ranking.save_report(folder / "report.html")
        command = [browser, *BROWSER_FLAGS, *["--no-sandbox"] * is_root, "--window-size=1216,2200"]
        command += [f"--user-data-dir={folder}/profile", f"--screenshot={folder}/page.png"]
        subprocess.run(
            [*command, (folder / "report.html").as_uri()], check=True, capture_output=True
        )
        picture = Image.open(folder / "page.png").convert("RGB")
    is_card = (np.asarray(picture)[:, 24] == 255).all(axis=1)
    ends = np.flatnonzero(is_card[:-1] & ~is_card[1:])  # of the figures, and of each section
    target.parent.mkdir(exist_ok=True)
    top = picture.crop((0, 0, picture.width, ends[sections] + 12))
    top.quantize(256, Image.Quantize.FASTOCTREE).save(target, optimize=True)
    click.echo(f"{target.relative_to(ROOT)}: {target.stat().st_size // 1000} KB")


@main.command()
@click.option("--soc", default="Ascend910B1", show_default=True)
def llm(soc: str) -> None:
    rankings = []
    for m, (n, k), types, trans_b in product(TOKENS, LAYERS, LLM_TYPES, (False, True)):
        rankings.append(
            ranking := aj.tune(aj.Problem(m, n, k, *types, trans_b=trans_b, soc=soc), 1)
        )
        if loses(ranking[0], ranking):
            click.echo(f"Loses, at {ranking[0].vendor_speedup:.2f}x: {ranking.problem}")
    winners = [ranking[0] for ranking in rankings]
    summarise("The operator's", [one.vendor_speedup for one in winners])
    summarise("The default's", [one.speedup for one in winners])
    summarise("Without strategies, the operator's", [r.plain.vendor_speedup for r in rankings])
    if demanding := [r for r in rankings if r[0].plain_us]:
        ratios = [r.plain.total_us / r[0].plain_us for r in demanding]
        summarise("In a kernel that ignores the strategies, the best plain tiling's", ratios)
    counts = {
        "lose to the operator by more than the error": sum(loses(r[0], r) for r in rankings),
        "would, without strategies": sum(loses(r.plain, r) for r in rankings),
        "beat it by more than the error": sum(
            w.vendor_speedup > 1 and not w.ties_vendor for w in winners
        ),
        "need a change to the kernel": len(demanding),
        "are unsupported": sum(bool(one.unsupported) for one in winners),
    }
    for what, count in counts.items():
        click.echo(f"{count} of {len(winners)} winners {what}")


def loses(candidate, ranking) -> bool:
    """By more than the smaller of the two errors."""
    error = min(candidate.estimate.error, ranking.vendor.estimate.error)
    return candidate.total_us > ranking.vendor.total_us * (1 + error)


@main.command()
def speed() -> None:
    a, b = np.random.default_rng(0).random((2, 4096, 4096), np.float32)
    assert aj.tune(STUDY, candidates=10_000).searched == 10_000  # also loads the model

    def best_time(work):
        return min(timeit.repeat(work, number=1, repeat=4))

    searches = {
        "10,000 candidates": best_time(lambda: aj.tune(STUDY, candidates=10_000)),
        "the default search": best_time(lambda: aj.tune(STUDY)),
    }
    baseline = best_time(lambda: a @ b)
    click.echo(f"NumPy's float32 4096-cubed matmul: {baseline:.3f} s")
    for name, seconds in searches.items():
        click.echo(f"{name}: {seconds:.3f} s, {seconds / baseline:.2f} of that")


@main.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def vendor(path: Path) -> None:
    from tests.ops.test_vendor_tilings import problem_and_tiling

    gains = []
    with path.open(newline="", encoding="utf-8-sig") as stream:
        for row in csv.DictReader(stream):
            if row["status"] == "0":
                problem, theirs = problem_and_tiling(row)
                template = "mdl" if row["mm_config_type"] == "1" else "norm"
                request = {"cores": int(row["dim"]), "split_k": row["split_k"] == "1"}
                ours = aj.tune(problem, 1, template=template, strategies=False, **request)[0]
                gains.append(aj.estimate(problem, theirs, template).total_us / ours.total_us)
    summarise("The vendor's", gains)


@main.command()
@click.option("--problems", default=100, show_default=True)
def random(problems: int) -> None:
    from tests.tuning.problems import random_problem, random_tilings

    gains, supported, coverage = [], [], as_calibration(None).coverage
    for problem in map(random_problem, range(1000, 1000 + problems)):
        rows = random_tilings(problem, 200_000)
        times, ours = timing.score(problem, rows), aj.tune(problem, 1, strategies=False)[0].total_us
        gains.append(times.min() / ours)
        supported.append(times[~coverage.are_doubtful(problem, rows)].min() / ours)
    summarise("The random search's", gains)
    summarise("Its best supported tiling's", supported)


def summarise(rival: str, gains: list[float]) -> None:
    click.echo(
        f"{rival} time over the winner's, in {len(gains)} cases: least {min(gains):.4f}, median "
        f"{median(gains):.3f}, most {max(gains):.2f}; below 1 in {sum(g < 1 for g in gains)}"
    )


if __name__ == "__main__":
    sys.path.append(str(ROOT))  # for the tests' helpers
    main()
