"""Measures the timing model against times from real chips, and plots one against the other.

    python bench/accuracy.py silicon_*.csv --plot docs/images/accuracy.png

Every fit here starts from the default constants. The model's form is not refitted, so the held-out
errors test only the constants. Sources whose names start with the same word have one publisher.
"""

from pathlib import Path

import click
import numpy as np

import ascend_jit as aj
from ascend_jit.timing import Calibration
from ascend_jit.timing.error_classes import class_of
from ascend_jit.timing.fitting import Fit, gather

BLUE, ORANGE, GREY = "#1f5fa8", "#d9730d", "#8a8a8a"


def print_errors(fit: Fit, predictions: dict[str, np.ndarray]) -> None:
    print("| Prediction | Tiled: median, mean | Pairs in order | Library: median, mean |")
    print("|---|---|---|---|")
    for label, predicted in predictions.items():
        t, library = (fit.accuracy(predicted, rows) for rows in (~fit.is_library, fit.is_library))
        print(
            f"| {label} | {t.median:.1%}, {t.mean:.1%} | {t.pairs_in_order} of {t.pairs} | "
            f"{library.median:.1%}, {library.mean:.1%} |"
        )


def print_by(heading: str, names: list[str], fit: Fit, predictions: dict[str, np.ndarray]) -> None:
    """The median, mean and signed median error of the rows under each name."""
    print(f"\n| {heading} | Rows | Sources | {' | '.join(predictions)} |")
    print("|---" * (3 + len(predictions)) + "|")
    for name in sorted(set(np.array(names)[fit.counts])):
        rows = fit.counts & (np.array(names) == name)
        cells = [
            f"{np.median(abs(errors)):.1%}, {abs(errors).mean():.1%}, {np.median(errors):+.0%}"
            for errors in (p[rows] / fit.measured[rows] - 1 for p in predictions.values())
        ]
        print(f"| {name} | {rows.sum()} | {len(set(fit.sources[rows]))} | {' | '.join(cells)} |")


def draw(fit: Fit, predicted: np.ndarray, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FixedLocator, NullLocator

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    times, ratios = figure.subplots(1, 2)
    is_float32 = np.array([m.problem.dtype == "float32" for m in fit.measurements])
    dot = {"s": 9, "color": BLUE, "alpha": 0.55, "lw": 0}
    for label, rows, style in (
        ("Vendor's operator", fit.is_library & ~is_float32, dot),
        ("The same, float32", fit.is_library & is_float32, {"s": 22, "color": BLUE, "marker": "^"}),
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
    figure.suptitle("Atlas A2 and A3: each source is predicted by a fit that left it out")
    figure.savefig(path, dpi=110)


@click.command()
@click.argument("tables", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--plot", type=click.Path(path_type=Path), help="Save the picture here.")
def main(tables: tuple[Path, ...], plot: Path | None) -> None:
    found, _ = gather(tables)
    fit = Fit(found, Calibration())
    built_in = [aj.estimate(m.problem, m.tiling, m.template, m.options) for m in found]
    publishers = np.array([source.partition("_")[0] for source in fit.sources])
    rough = {
        "Plain roofline": np.array([max(e.cube_bound_us, e.hbm_bound_us) for e in built_in]),
        "Before any fit": fit.predict(Calibration().constants),
    }
    by_source = fit.held_out(fit.folds(fit.sources))
    fitted = {
        "Built in: fitted to all": np.array([e.total_us for e in built_in]),
        "Each source left out": by_source,
        "Each publisher left out": fit.held_out(fit.folds(publishers)),
    }
    print_errors(fit, rough | fitted)
    classes = [
        str(class_of(m.problem, m.options, m.tiling is None, total_us))
        for m, total_us in zip(found, by_source, strict=True)
    ]
    types = [f"{'library' if m.tiling is None else 'tiled'}/{m.problem.dtype}" for m in found]
    print_by("Type", types, fit, fitted)
    print_by("Class", classes, fit, fitted)
    print_by("Source", fit.sources.tolist(), fit, fitted)
    if plot:
        draw(fit, by_source, plot)


if __name__ == "__main__":
    main()
