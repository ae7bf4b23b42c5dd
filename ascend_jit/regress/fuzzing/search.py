"""Finding points that an operator's tiling function accepts, and the places where it changes."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ascend_jit.regress.fuzzing.asking import Probe
from ascend_jit.regress.fuzzing.points import Point, Ranges, identity

_FIRST_DRAWS, _FURTHER_DRAWS = 80, 400
_LEANING_DRAWS = 80
_MOST_GUESSES = 4000
_FRESH_TRIES, _LEANING_TRIES = 4, 12  # for one case


Found = tuple[Point, Probe]


class Search:
    """`survey` takes a first look at what is accepted. Each case then leans on that alone."""

    def __init__(
        self, ranges: Ranges, probe: Callable[[Point], Probe], elements: Callable[[Point], int]
    ) -> None:
        self._ranges, self._probe, self._elements = ranges, probe, elements
        self._most_elements = ranges.most_elements
        self._by_key: dict[int | None, list[Found]] = {}
        self._seen: set[str] = set()
        self._has_failure = False
        self.units = dict.fromkeys(ranges.sizes, 0)  # divides all that was accepted of each size

    @property
    def has_accepted(self) -> bool:
        return bool(self._by_key)

    def survey(self, seed: int) -> None:
        rng, ranges = random.Random(f"{seed}/survey"), self._ranges
        kinds = itertools.cycle((ranges.draw, ranges.draw_aligned))
        draws = (draw(rng) for draw in kinds)
        self._try(ranges.starts)
        self._try(filter(self._fits, itertools.islice(draws, _FIRST_DRAWS)))
        further = itertools.chain(
            filter(self._fits, itertools.islice(draws, _FURTHER_DRAWS)),
            itertools.islice(_guesses(ranges, rng), _MOST_GUESSES),
        )
        while not (self._by_key or self._has_failure) and (point := next(further, None)):
            self._try([point] if self._elements(point) <= ranges.most_guessed else [])
        if self._by_key:
            least = min(self._elements(point) for own in self._by_key.values() for point, _ in own)
            self._most_elements = max(self._most_elements, 2 * least)
            self._try(filter(self._fits, (self._neighbour(rng) for _ in range(_LEANING_DRAWS))))

    def find(self, seed: int, number: int) -> Found:
        """An accepted point for one case."""
        rng = random.Random(f"{seed}/{number}")
        answers = ((point, self._probe(point)) for point in filter(self._fits, self._tries(rng)))
        found = next((each for each in answers if each[1].is_accepted), None) or self._anchor(rng)
        return self._threshold(found, rng) if rng.random() < 0.35 else found

    def _fits(self, point: Point) -> bool:
        return self._elements(point) <= self._most_elements

    def _try(self, points: Iterable[Point]) -> None:
        for point in points:
            if identity(point) in self._seen:
                continue
            self._seen.add(identity(point))
            probe = self._probe(point)
            self._has_failure |= probe.failure is not None
            if probe.is_accepted:
                self._by_key.setdefault(probe.key, []).append((point, probe))
                self.units = {name: math.gcd(u, point[name]) for name, u in self.units.items()}

    def _tries(self, rng: random.Random) -> Iterator[Point]:
        """The first is blind, in case the survey has missed something."""
        ranges = self._ranges
        if rng.random() < 0.65:
            yield ranges.draw(rng)
            for _ in range(_FRESH_TRIES):
                point = ranges.draw(rng)
                yield point | {name: self._aligned(name, point[name]) for name in ranges.sizes}
        yield from (self._neighbour(rng) for _ in range(_LEANING_TRIES))

    def _aligned(self, name: str, value: int) -> int:
        return self._ranges.sizes[name].aligned(value, self.units[name] or 1)

    def _anchor(self, rng: random.Random) -> Found:
        """An accepted point. A rare tiling key is as likely as a common one."""
        return rng.choice(rng.choice(list(self._by_key.values())))

    def _neighbour(self, rng: random.Random) -> Point:
        """An accepted point with one thing changed, in a way that is likely to be accepted too."""
        (point, probe), ranges = self._anchor(rng), self._ranges
        varied = [name for name, values in ranges.options.items() if len(values) > 1]
        name = rng.choice([*ranges.sizes, *ranges.sizes, *varied])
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

    def _threshold(self, found: Found, rng: random.Random) -> Found:
        """A point just on one side of a change in acceptance, in the tiling key or the blocks."""
        point, ranges = found[0], self._ranges
        name = rng.choice(list(ranges.sizes))
        size = ranges.sizes[name]
        far = rng.choice((size.allowed[0], size.reach, ranges.draw_size(name, rng)))
        while not self._fits(other := point | {name: self._aligned(name, far)}):
            if (far := far // 2) <= point[name]:
                return found
        sides = [found, (other, self._probe(other))]
        aspects: list[Callable[[Probe], Any]] = [lambda p: (p.is_accepted, p.key)]
        aspects.append(lambda p: p.blocks)
        aspect = next((each for each in aspects if each(sides[0][1]) != each(sides[1][1])), None)
        while aspect:
            low, high = sorted(side[name] for side, _ in sides)
            if not low < (value := self._aligned(name, (low + high) // 2)) < high:
                break
            probe = self._probe(middle := point | {name: value})
            sides[int(aspect(probe) != aspect(sides[0][1]))] = middle, probe
        return rng.choice([side for side in sides if side[1].is_accepted])


def _guesses(ranges: Ranges, rng: random.Random) -> Iterator[Point]:
    """An operator that takes only a few shapes names them in its source."""
    count = round(_MOST_GUESSES ** (1 / len(ranges.sizes))) - 1
    axes = [
        [value for value in ranges.constants if size.at_most(value) == value][:count]
        or [size.allowed[0]]
        for size in ranges.sizes.values()
    ]
    points = [dict(zip(ranges.sizes, values, strict=True)) for values in itertools.product(*axes)]
    plainest = {name: values[0] for name, values in ranges.options.items()}
    for turn in range(16):
        yield from (point | (ranges.draw_options(rng) if turn else plainest) for point in points)
