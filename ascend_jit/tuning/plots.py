"""The report's pictures. Strategies appear in them by letter, so no user's text is ever drawn."""

import base64
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.dealing import Dealing
from ascend_jit.schedule.walk import tile_at
from ascend_jit.timing import Estimate
from ascend_jit.tuning import words
from ascend_jit.tuning.strategies import dealing_of, dealt_tiling

COLOURS = ("#2563eb", "#d97706", "#059669", "#db2777", "#7c3aed", "#0891b2", "#65a30d", "#64748b")
PIPE_COLOURS = ("#94a3b8", "#f59e0b", "#34d399", "#3b82f6", "#c084fc")
_INK, QUIET, _RULE, TRACK = "#1e293b", "#64748b", "#cbd5e1", "#e8edf3"
_MOST_TILES = 48  # that the tile map draws along each side
_L2_BYTES_PER_CYCLE = 110  # for each core: the platform files' nominal rate
_MOST_OUTLINES = 256  # more tiles take less room as pixels
_MOST_LINES = 64  # between shares, along each side
_MOST_ORDERED = 2**15  # shares whose order is drawn
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": _INK,
    "axes.edgecolor": _RULE,
    "axes.labelcolor": QUIET,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": QUIET,
    "ytick.color": QUIET,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.hashsalt": "ascend-jit",  # the same input gives the same file
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]):
        yield


def overview(strategies: Mapping[str, Estimate]) -> str:
    """Pipe times side by side, and the roofline."""
    figure = Figure((11.5, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    _side_by_side(left, strategies)
    _roofline(right, strategies)
    return as_url(figure)


def details(estimate: Estimate) -> str:
    """One strategy's cores, tiles, buffers and pipes."""
    figure = Figure((11.5, 3.0))
    figure.set_layout_engine("constrained", wspace=0.06)
    panels = figure.subplots(1, 4, width_ratios=(1.15, 1.05, 0.9, 1))
    for draw, axes in zip((_core_map, _tile_map, _buffers, _pipes), panels, strict=True):
        draw(axes, estimate)
    return as_url(figure)


def as_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _side_by_side(axes: Axes, strategies: Mapping[str, Estimate]) -> None:
    estimates, places = list(strategies.values()), np.arange(len(strategies))
    totals = np.array([estimate.total_us for estimate in estimates])
    axes.bar(places, totals, 0.84, color=TRACK, label="total")
    for slot, (pipe, name) in enumerate(words.PIPES.items()):
        times = [getattr(estimate.pipes, pipe) for estimate in estimates]
        axes.bar(places + (slot - 2) * 0.155, times, 0.14, color=PIPE_COLOURS[slot], label=name)
    for place, total in zip(places, totals, strict=True):
        text = words.microseconds(total)
        axes.annotate(text, (place, total), (0, 2), textcoords="offset points", ha="center")
    if totals.max() > 10 * totals.min():
        axes.set_yscale("log")
        axes.set_ylim(totals.min() / 30, totals.max() * 2)
    else:
        axes.margins(y=0.1)
    margin = max(3 - len(places), 0) / 2 + 0.55
    axes.set(xlim=(-margin, len(places) - 1 + margin), ylabel="predicted µs")
    axes.set_xticks(places, list(strategies), fontweight="bold")
    for label, colour in zip(axes.get_xticklabels(), COLOURS, strict=False):
        label.set_color(colour)
    axes.set_title("Total and pipe times")
    axes.legend(ncols=6, loc="upper center", bbox_to_anchor=(0.5, -0.07), handlelength=1)


def _roofline(axes: Axes, strategies: Mapping[str, Estimate]) -> None:
    """Rate against operations for each byte, counted once at HBM and once on the way into L1."""
    rates: list[float] = []
    intensities, roofs = [], set()
    for (letter, e), colour in zip(strategies.items(), COLOURS, strict=False):
        operations = 2.0 * e.problem.m * e.problem.n * e.problem.k * e.options.batch
        rate = operations / e.total_us / 1e6
        chip = find_chip(e.problem.soc)
        l2_rate = _L2_BYTES_PER_CYCLE * chip.cube_cores * chip.freq_mhz / 1e6
        roofs.add((round(rate / e.cube_utilisation, 3), chip.hbm_bytes_per_us / 1e6, l2_rate))
        moved = e.traffic.gm_to_l1 + e.traffic.l0c_to_gm, e.traffic.hbm_read + e.traffic.hbm_written
        own = [operations / count for count in moved if count]  # a warm L2 spares HBM altogether
        layer = 3 - len(rates) / 10  # the first stays on top
        axes.plot(own, [rate] * len(own), color=colour, linewidth=0.8, alpha=0.5)
        axes.plot(own[0], rate, "o", color=colour, markerfacecolor="white", zorder=layer)
        at_hbm = own[1:], [rate] * len(own[1:])
        axes.plot(*at_hbm, "o", color=colour, markersize=6, label=letter, zorder=layer)
        intensities += own
        rates.append(rate)
    ridges = [peak / bandwidth for peak, *bandwidths in roofs for bandwidth in bandwidths]
    least, most = min(*intensities, *ridges) / 3, max(*intensities, *ridges) * 3
    for peak, *bandwidths in roofs:
        for bandwidth, dashes in zip(bandwidths, ("-", "--"), strict=True):
            corners = [least, peak / bandwidth, most], [least * bandwidth, peak, peak]
            axes.plot(*corners, dashes, color=_INK, linewidth=1.2, zorder=1)
    peak, hbm_rate, l2_rate = max(roofs)
    roof = f"cube {peak:.0f} TOP/s; HBM {hbm_rate:g} TB/s; L2 {l2_rate:.1f} TB/s"
    axes.annotate(roof, (most, peak), (0, 4), textcoords="offset points", ha="right")
    lowest = min(min(rates) / 1.6, peak / 4)
    axes.set(xscale="log", yscale="log", xlim=(least, most), ylabel="TOP/s", title="Roofline")
    axes.set_ylim(lowest, peak * (peak / lowest) ** 0.13)
    axes.set_xlabel("operations per byte:  ○ at L2 (dashed roof)   ● at HBM")
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain)
        axis.set_minor_formatter(NullFormatter())
    if peak / lowest < 12:
        axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.grid(color=TRACK)
    axes.set_axisbelow(True)
    if axes.get_legend_handles_labels()[1]:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0, borderaxespad=0)


def _as_map(axes: Axes, title: str, height: int, width: int, note: str) -> None:
    axes.set(xlim=(0, width), ylim=(height, 0), title=title, xlabel=note)
    axes.set_xticks([0, width], ["0", f"{width:,}"])
    axes.set_yticks([0, height], ["0", f"{height:,}"], rotation=90, va="center")
    axes.get_xticklabels()[1].set_horizontalalignment("right")
    axes.get_yticklabels()[1].set_verticalalignment("bottom")
    axes.spines[:].set_visible(False)


def _core_map(axes: Axes, estimate: Estimate) -> None:
    """C, cut into shares. Cores are numbered along M first, then N, then K, as in `matmul`."""
    p, t, cores = estimate.problem, dealt_tiling(estimate), estimate.cores
    rows, columns = ceil_div(p.m, t.singleCoreM), ceil_div(p.n, t.singleCoreN)
    layers = ceil_div(p.k, t.singleCoreK)
    shares, workers = rows * columns * layers, min(t.usedCoreNum, 2 * len(cores))
    if shares > workers or estimate.options.batch > 1:
        tops = range(0, p.m, t.singleCoreM * ceil_div(rows, _MOST_LINES))
        lefts = range(0, p.n, t.singleCoreN * ceil_div(columns, _MOST_LINES))
        lines = [[(0, y), (p.n, y)] for y in tops] + [[(x, 0), (x, p.m)] for x in lefts]
        axes.set_facecolor("#93c5fd")
        dealt = f"{words.grid(t)} shares, dealt in turn\nto {len(cores)} cores"
        if (dealing := dealing_of(estimate)) and 1 < rows * columns <= _MOST_ORDERED:
            _shade_by_turn(axes, dealing, p, t)
            dealt += ": red first, then light to dark"
        axes.add_collection(LineCollection(lines, colors="white", linewidths=0.4))
        _as_map(axes, "Cores on C (M by N)", p.m, p.n, dealt)
        return
    per_cube, longest = ceil_div(shares, len(cores)), max(core.total_us for core in cores)
    for index in range(rows * columns):
        top, left = index % rows * t.singleCoreM, index // rows * t.singleCoreN
        height, width = min(t.singleCoreM, p.m - top), min(t.singleCoreN, p.n - left)
        load = cores[index // per_cube].total_us / longest
        colour = matplotlib.colormaps["Blues"](0.06 + 0.32 * load**3)
        axes.add_patch(Rectangle((left, top), width, height, facecolor=colour, edgecolor="white"))
        size = min(8.0, 150 * height / p.m, 150 * width / p.n)
        if size >= 4:
            label = f"{index}" + f" +{layers - 1}" * (layers > 1)
            turned = 90 * (width / p.n < 0.04 * len(label) and rows < columns)
            place = left + width / 2, top + height / 2
            axes.text(*place, label, size=size, rotation=turned, ha="center", va="center_baseline")
    split = f"\nK is split: {layers} cores on each" * (layers > 1)
    _as_map(axes, "Cores on C (M by N)", p.m, p.n, f"paler cores finish sooner{split}")


def _shade_by_turn(axes: Axes, dealing: Dealing, p: Problem, t: TCubeTiling) -> None:
    tops = np.append(np.arange(0, p.m, t.singleCoreM), p.m)
    lefts = np.append(np.arange(0, p.n, t.singleCoreN), p.n)
    turns = np.empty((len(tops) - 1, len(lefts) - 1))
    turns[tuple(np.array(dealing.places(*turns.shape)).T)] = np.linspace(0.2, 0.9, turns.size)
    turns[turns <= np.sort(turns, axis=None)[: dealing.cores][-1]] = -1
    colours = matplotlib.colormaps["Blues"].with_extremes(under="#dc2626")
    axes.pcolormesh(lefts, tops, turns, cmap=colours, vmin=0, vmax=1, rasterized=True)


def _tile_map(axes: Axes, estimate: Estimate) -> None:
    share = max(estimate.cores[0].shares, key=lambda one: one.m * one.n)
    counts = ceil_div(share.m, share.base_m), ceil_div(share.n, share.base_n)
    rows, columns = (min(count, _MOST_TILES) for count in counts)
    tops = np.minimum(np.arange(rows + 1) * share.base_m, share.m)
    lefts = np.minimum(np.arange(columns + 1) * share.base_n, share.n)
    walk = [tile_at(i, rows, columns, share.order, share.group) for i in range(rows * columns)]
    i, j = np.array(walk).T
    turns = np.empty((rows, columns))
    turns[i, j] = np.linspace(0.15, 0.75, len(walk))
    mesh = axes.pcolormesh(
        lefts, tops, turns, cmap="YlGnBu", vmin=0, vmax=1, edgecolors="white", linewidth=0.3
    )
    mesh.set_rasterized(len(walk) > _MOST_OUTLINES)
    shown = slice(min(len(walk), max(3 * max(rows, columns), 48)))
    x, y = ((lefts[j] + lefts[j + 1]) / 2)[shown], ((tops[i] + tops[i + 1]) / 2)[shown]
    axes.plot(x, y, "-o", color=_INK, linewidth=0.7, alpha=0.7, markersize=3.5, markevery=[0])
    cut = f"\nthe first {rows}x{columns} are drawn" * (counts != (rows, columns))
    order = ", light to dark" * (len(walk) > 1)
    note = f"{counts[0]}x{counts[1]} tiles of {share.base_m}x{share.base_n}{order}{cut}"
    _as_map(axes, "Core 0's walk of tiles", int(tops[-1]), int(lefts[-1]), note)


def _meters(axes: Axes, fractions: dict[str, float], texts: list[str], colours: list[str]) -> None:
    places = np.arange(len(fractions))
    axes.barh(places, 1, 0.36, color=TRACK)
    axes.barh(places, np.minimum(list(fractions.values()), 1), 0.36, color=colours)
    for place, name, text in zip(places, fractions, texts, strict=True):
        axes.text(0, place - 0.25, name)
        axes.text(1, place - 0.25, text, ha="right", color=QUIET)
    axes.set(xlim=(0, 1), ylim=(len(places) - 0.6, -0.65), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _buffers(axes: Axes, estimate: Estimate) -> None:
    uses = estimate.buffers
    fractions = {name: use.used / use.capacity for name, use in uses.items()}
    texts = [f"{words.size(use.used)}, {fractions[name]:.0%}" for name, use in uses.items()]
    _meters(axes, fractions, texts, ["#dc2626" if f > 1 else "#475569" for f in fractions.values()])
    axes.set(title="Buffer occupancy", xlabel="of each core's capacity")


def _pipes(axes: Axes, estimate: Estimate) -> None:
    times = {name: getattr(estimate.pipes, pipe) for pipe, name in words.PIPES.items()}
    fractions = {name: time / estimate.aicore_us for name, time in times.items()}
    texts = [f"{words.microseconds(times[name])} µs, {f:.0%}" for name, f in fractions.items()]
    _meters(axes, fractions, texts, list(PIPE_COLOURS))
    axes.set(title="Pipe times", xlabel="busy, as a mean over the cores")
