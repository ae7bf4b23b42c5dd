"""Finding points that an operator's tiling function accepts, and the places where it changes.

A search is a generator. It yields a point, and is sent the `Probe` that says how that was tiled.
Many searches advance side by side, and each depends only on its own seed and its own answers.
"""

import itertools
import math
import random
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple

from ascend_jit.regress.fuzzing.points import Point, Ranges, identity
from ascend_jit.regress.results import Result

_FIRST_DRAWS = (96, 400)  # the second lot, only if nothing in the first was accepted
_LEANING_ROUNDS, _LEANING_DRAWS = 3, 32
_MOST_GUESSES, _GUESSES_AT_ONCE = 12_000, 500
_TRIES = 12  # for one case


class Probe(NamedTuple):
    """What the tiling function made of a point. A bare kernel accepts every one."""

    refusal: str | None = None  # why it was not accepted
    failure: Result | None = None
    key: int | None = None
    blocks: int | None = None
    numbers: tuple[int, ...] = ()  # in the tiling data, where the sizes of blocks and shares are

    @property
    def is_accepted(self) -> bool:
        return self.refusal is None and self.failure is None


Found = tuple[Point, Probe]
Search = Generator[Point, Probe, Found | None]
Prober = Callable[[Sequence[Point]], list[Probe]]


class Survey:
    """A first look at what the operator accepts, on which every case then leans."""

    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.by_key: dict[int | None, list[Found]] = {}
        self.units = dict.fromkeys(ranges.sizes, 0)  # divides all that was accepted of each size
        self._seen: set[str] = set()
        self._has_failure = False

    def take(self, seed: int, probe: Prober) -> None:
        rng, ranges = random.Random(f"{seed}/survey"), self.ranges
        draws = ranges.draw, ranges.draw_aligned
        self._add([ranges.start] if ranges.start else [], probe)
        for count in _FIRST_DRAWS:
            self._add(list(filter(ranges.fits, (draws[i % 2](rng) for i in range(count)))), probe)
            if self.by_key or self._has_failure:
                break
        guesses = itertools.islice(_guesses(ranges, rng), _MOST_GUESSES)
        while not (self.by_key or self._has_failure) and (
            lot := list(itertools.islice(guesses, _GUESSES_AT_ONCE))
        ):
            self._add(lot, probe)
        for _ in range(_LEANING_ROUNDS if self.by_key else 0):
            near = (self.neighbour(self.anchor(rng), rng) for _ in range(_LEANING_DRAWS))
            self._add(list(filter(ranges.fits, near)), probe)

    def anchor(self, rng: random.Random) -> Found:
        """An accepted point. A rare tiling key is as likely as a common one."""
        return rng.choice(rng.choice(list(self.by_key.values())))

    def neighbour(self, found: Found, rng: random.Random) -> Point:
        """The point with one thing changed, in a way that is likely to be accepted too."""
        (point, probe), ranges = found, self.ranges
        name = rng.choice([*ranges.sizes, *ranges.sizes, *ranges.options])
        if name in ranges.options:
            return point | {name: rng.choice(ranges.options[name])}
        size, unit = ranges.sizes[name], self.units[name] or 1
        drawn = ranges.draw_size(name, rng, rng.choice(((), probe.numbers)))
        # The unit may be too large by chance, so its factors get a turn.
        finer = math.gcd(unit, rng.choice((unit // 2 or 1, 16, 128)))
        value = rng.choice((drawn, size.aligned(drawn, finer), size.aligned(drawn, unit)))
        equals = [other for other in ranges.sizes if point[other] == point[name]]
        together = equals if rng.random() < 0.3 else [name]
        return point | {other: ranges.sizes[other].at_most(value) for other in together}

    def aligned(self, point: Point) -> Point:
        sizes = self.ranges.sizes
        return point | {n: sizes[n].aligned(point[n], unit or 1) for n, unit in self.units.items()}

    def _add(self, points: list[Point], probe: Prober) -> None:
        new = {key: point for point in points if (key := identity(point)) not in self._seen}
        self._seen.update(new)
        for point, answer in zip(new.values(), probe(list(new.values())), strict=True):
            self._has_failure |= answer.failure is not None
            if answer.is_accepted:
                self.by_key.setdefault(answer.key, []).append((point, answer))
                self.units = {name: math.gcd(u, point[name]) for name, u in self.units.items()}


def _guesses(ranges: Ranges, rng: random.Random) -> Iterator[Point]:
    """An operator that takes only a few shapes names them in its source."""
    axes = [
        [value for value in ranges.constants if size.at_most(value) == value] or [size.allowed[0]]
        for size in ranges.sizes.values()
    ]
    total = math.prod(map(len, axes))
    plainest = {name: values[0] for name, values in ranges.options.items()}
    for turn in range(4 if ranges.constants else 0):
        for number in rng.sample(range(min(total, 2**62)), min(total, _MOST_GUESSES)):
            point = {}
            for name, values in zip(ranges.sizes, axes, strict=True):
                number, place = divmod(number, len(values))
                point[name] = values[place]
            yield point | (ranges.draw_options(rng) if turn else plainest)


def search(survey: Survey, seed: int, number: int) -> Search:
    """The point for one case: accepted, or one at which the tiling function fails."""
    rng = random.Random(f"{seed}/{number}")
    found = yield from _accepted(survey, rng)
    if found and found[1].is_accepted and found[1].key is not None and rng.random() < 0.35:
        return (yield from _threshold(survey, found, rng))
    return found


def _accepted(survey: Survey, rng: random.Random) -> Search:
    ranges = survey.ranges
    leans = survey.by_key and rng.random() < 0.35
    for turn in range(_TRIES // 3 if leans else 0, _TRIES):
        if turn < _TRIES // 3 or not survey.by_key:
            point = survey.aligned(ranges.draw(rng)) if turn else ranges.draw(rng)
        else:
            point = survey.neighbour(survey.anchor(rng), rng)
        if ranges.fits(point) and (probe := (yield point)).refusal is None:
            return point, probe
    return survey.anchor(rng) if survey.by_key else None


def _threshold(survey: Survey, found: Found, rng: random.Random) -> Search:
    """A point just on one side of a change in the tiling key, in acceptance or in the blocks."""
    point, ranges = found[0], survey.ranges
    name = rng.choice(list(ranges.sizes))
    size, unit = ranges.sizes[name], survey.units[name] or 1
    far = rng.choice((size.allowed[0], size.reach, ranges.draw_size(name, rng)))
    while not ranges.fits(other := point | {name: size.aligned(far, unit)}) and far > point[name]:
        far //= 2
    sides = [found, (other, (yield other))]
    aspects: tuple[Callable[[Probe], Any], ...] = (lambda p: p.key, lambda p: p.blocks)
    aspect = next((each for each in aspects if each(sides[0][1]) != each(sides[1][1])), None)
    while aspect and not any(probe.failure for _, probe in sides):
        low, high = sorted(side[name] for side, _ in sides)
        if not low < (value := size.aligned((low + high) // 2, unit)) < high:
            break
        probe = yield (middle := point | {name: value})
        sides[int(aspect(probe) != aspect(sides[0][1]))] = middle, probe
    failed = [side for side in sides if side[1].failure]
    return rng.choice(failed or [side for side in sides if side[1].is_accepted])


def run_together(searches: Sequence[Search], probe: Prober) -> list[Found | None]:
    """What each search finds. Their points are probed a round at a time."""
    found: list[Found | None] = [None] * len(searches)
    answers: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while answers:
        asked = {}
        for index, answer in answers.items():
            try:
                asked[index] = searches[index].send(answer)
            except StopIteration as end:
                found[index] = end.value
        answers = dict(zip(asked, probe(list(asked.values())), strict=True))
    return found
