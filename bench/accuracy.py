"""Measures the timing model against times from real chips, and plots one against the other.

    python bench/accuracy.py silicon_tiled.csv silicon_library.csv --plot docs/images/accuracy.png

Every fit here starts from the default constants. The model's form is not refitted, so the held-out
errors test only the constants.
"""

from pathlib import Path

import click
import numpy as np

import ascend_jit as aj
from ascend_jit.timing import Calibration
from ascend_jit.timing.fitting import Fit, gather
from ascend_jit.timing.launches import CALIBRATING, read_launches

BLUE, ORANGE, GREY = "#1f5fa8", "#d9730d", "#8a8a8a"


def sources_of(paths: tuple[Path, ...]) -> list[str]:
    """Who published each measurement that has a time. One source may hold many studies."""
    rows = read_launches(list(map(str, paths)), CALIBRATING, {}, lambda notes: None)
    return [
        row.entry.fields.get("source", "")
        for row in rows
        if row.measurement and row.measurement.total_us
    ]


def print_errors(fit: Fit, predictions: dict[str, np.ndarray]) -> None:
    print("| Prediction | Tiled: median, mean | Pairs in order | Library: median, mean |")
    print("|---|---|---|---|")
    for label, predicted in predictions.items():
        t, library = (fit.accuracy(predicted, rows) for rows in (~fit.is_library, fit.is_library))
        print(
            f"| {label} | {t.median:.1%}, {t.mean:.1%} | {t.pairs_in_order} of {t.pairs} | "
            f"{library.median:.1%}, {library.mean:.1%} |"
        )
    print(f"\n{t.rows} tiled and {library.rows} library rows count. With each study left out:")
    errors = predictions["Each study left out"] / fit.measured - 1
    for study in dict.fromkeys(fit.studies[fit.counts]):
        own = errors[fit.counts & (fit.studies == study)]
        print(f"  {study:<22}{len(own):>4} rows, from {own.min():+.0%} to {own.max():+.0%}")


def draw(fit: Fit, predicted: np.ndarray, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FixedLocator, NullLocator

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    times, ratios = figure.subplots(1, 2)
    for label, rows, style in (
        ("Vendor's operator", fit.is_library, {"s": 9, "color": BLUE, "alpha": 0.55, "lw": 0}),
        ("Known tiling", ~fit.is_library & fit.counts, {"s": 24, "color": ORANGE, "lw": 0}),
        ("Marked suspect", ~fit.counts, {"s": 22, "color": GREY, "marker": "x", "lw": 1}),
    ):
        times.scatter(fit.measured[rows], predicted[rows], label=label, **style)
        ratios.scatter(fit.measured[rows], (predicted / fit.measured)[rows], **style)
    times.axline((10, 10), (100, 100), color=GREY, lw=0.7, zorder=0)
    ratios.axhspan(0.9, 1.1, color="#e9e9e9", zorder=0, label="Within 10%")
    ratios.axhline(1, color=GREY, lw=0.7, zorder=0)
    for axes, title in ((times, "Predicted time (µs)"), (ratios, "Predicted / measured")):
        axes.set(xscale="log", yscale="log", xlabel="Measured time (µs)", ylabel=title)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right")
    ratios.yaxis.set_major_locator(FixedLocator([0.25, 0.5, 0.75, 1, 1.5, 2]))
    ratios.yaxis.set_minor_locator(NullLocator())
    ratios.yaxis.set_major_formatter("{x:g}")
    figure.suptitle("Atlas A2 and A3: each study is predicted by a fit that left it out")
    figure.savefig(path, dpi=110)


@click.command()
@click.argument("tables", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--plot", type=click.Path(path_type=Path), help="Save the picture here.")
def main(tables: tuple[Path, ...], plot: Path | None) -> None:
    found, _ = gather(tables)
    fit = Fit(found, Calibration())
    built_in = [aj.estimate(m.problem, m.tiling, m.template, m.options) for m in found]
    predictions = {
        "Plain roofline": np.array([max(e.cube_bound_us, e.hbm_bound_us) for e in built_in]),
        "Before any fit": fit.predict(Calibration().constants),
        "Built in: fitted to all": np.array([e.total_us for e in built_in]),
        "Each study left out": fit.held_out(fit.folds()),
        "Each source left out": fit.held_out(np.array(sources_of(tables))),
    }
    print_errors(fit, predictions)
    if plot:
        draw(fit, predictions["Each study left out"], plot)


if __name__ == "__main__":
    main()
