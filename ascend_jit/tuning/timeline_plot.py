"""The timelines of a user's kernel under several tilings, on one axis of time."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from ascend_jit.timing import Timeline
from ascend_jit.timing.timeline.tracks import Slice
from ascend_jit.tuning import words
from ascend_jit.tuning.plots import PIPE_COLOURS, QUIET, TRACK, as_url

_MOST_SLICES = 120  # of a track
_ROW_INCHES = 0.15
_COLOURS = {
    name.lower(): colour for name, colour in zip(words.PIPES.values(), PIPE_COLOURS, strict=True)
}
_COLOURS |= {"vector": "#ef4444", "mte3": "#14b8a6"}

_Tracks = dict[tuple[str, str], list[Slice]]


def side_by_side(runs: Mapping[str, Sequence[Timeline]], colours: Mapping[str, str]) -> str:
    """A panel for each lettered run, with the pipes of its slowest block."""
    tracks = {letter: _joined(launches) for letter, launches in runs.items()}
    totals = {letter: sum(one.total_us for one in launches) for letter, launches in runs.items()}
    heights = [len(own) + 1 for own in tracks.values()]
    figure = Figure((11.5, (sum(heights) + len(heights)) * _ROW_INCHES + 0.6), layout="constrained")
    panels = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, letter in zip(panels, runs, strict=True):
        _draw(axes, tracks[letter], totals[letter])
        title = f"{letter}   {words.microseconds(totals[letter])} µs"
        axes.set_title(title, color=colours[letter], pad=2)
        axes.axvline(totals[letter], color=colours[letter], linewidth=1.2)
    panels[-1].set(xlim=(0, max(totals.values()) * 1.01), xlabel="predicted µs")
    return as_url(figure)


def _joined(launches: Sequence[Timeline]) -> _Tracks:
    """The launches one after another."""
    tracks, start = _Tracks(), 0.0
    for launch in launches:
        for core, pipe, slices in launch.tracks(max(_MOST_SLICES // len(launches), 1)):
            moved = [one._replace(start_us=start + one.start_us) for one in slices]
            tracks.setdefault((core, pipe), []).extend(moved)
        start += launch.total_us
    return tracks


def _draw(axes: Axes, tracks: _Tracks, total_us: float) -> None:
    """A slice that stands for several is paler, as far as there are gaps between those."""
    for row, ((_, pipe), slices) in enumerate(tracks.items()):
        colour, band = _COLOURS.get(pipe.lower(), QUIET), (row - 0.4, 0.8)
        shades = [
            to_rgba(colour, 0.2 + 0.8 * min(one.busy_us / max(one.duration_us, 1e-9), 1))
            for one in slices
        ]
        axes.broken_barh([(0, total_us)], band, facecolor=TRACK)
        axes.broken_barh([one[:2] for one in slices], band, facecolors=shades, rasterized=True)
    axes.set_yticks(range(len(tracks)), [f"{core}: {pipe}" for core, pipe in tracks], size=7.5)
    axes.set_ylim(len(tracks) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
