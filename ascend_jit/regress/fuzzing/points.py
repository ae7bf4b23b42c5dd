"""What fuzzing may vary in a case that has named sizes, and how a value is drawn for each."""

import bisect
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ascend_jit.base.integers import round_up

Point = dict[str, Any]  # a value for each size and each option

ALIGNMENTS = (8, 16, 16, 32, 64, 128, 256, 512, 1024)
USUAL_ELEMENTS, MOST_ELEMENTS = 2**23, 2**30
_SMALL = 320  # half of the draws stay below this, since a small case is quick
_REMAINDERS_OF = (16, 128)  # a tail often matters, so a smaller size may keep it


class Size(NamedTuple):
    allowed: Sequence[int]  # ascending
    reach: int  # only a number from the operator's source leads past this

    def at_most(self, wanted: int) -> int:
        """The nearest allowed value that is no larger, or else the least."""
        return self.allowed[max(bisect.bisect_right(self.allowed, wanted) - 1, 0)]

    def aligned(self, value: int, unit: int) -> int:
        above = round_up(value, unit)
        return self.at_most(above if above <= self.allowed[-1] else above - unit)


class Ranges(NamedTuple):
    sizes: dict[str, Size]
    options: dict[str, Sequence[Any]]  # the plainest value first
    blocks: Sequence[int]  # counts of cores
    constants: Sequence[int] = ()  # from the operator's source
    starts: Sequence[Point] = ()  # a suite's own cases
    most_elements: int = USUAL_ELEMENTS  # in all the tensors of a case
    most_guessed: int = MOST_ELEMENTS  # where nothing smaller is accepted

    def draw(self, rng: random.Random) -> Point:
        point = {name: self.draw_size(name, rng) for name in self.sizes}
        if len(point) > 1 and rng.random() < 0.1:  # some operators want a square
            first, second = rng.sample(list(point), 2)
            point[second] = self.sizes[second].at_most(point[first])
        return point | self.draw_options(rng)

    def draw_aligned(self, rng: random.Random) -> Point:
        point, unit = self.draw(rng), rng.choice(ALIGNMENTS)
        return point | {name: size.aligned(point[name], unit) for name, size in self.sizes.items()}

    def draw_options(self, rng: random.Random) -> Point:
        """Sometimes the plainest, since an operator may refuse most combinations."""
        plain = rng.choice((0, 0, 0, 0, 0.8))
        return {
            name: values[0] if rng.random() < plain else rng.choice(values)
            for name, values in self.options.items()
        }

    def draw_size(self, name: str, rng: random.Random, units: Sequence[int] = ()) -> int:
        """Mostly where kernels break: tiny, or beside a multiple of a block or of the cores."""
        size, kind, beside = self.sizes[name], rng.random(), rng.choice((-1, 0, 0, 1, 1))
        least = size.allowed[0]
        if isinstance(size.allowed, list):
            return rng.choice(size.allowed)  # type: ignore[no-any-return]
        if kind < 0.12:
            return size.allowed[min(rng.choice((0, 0, rng.randrange(20))), len(size.allowed) - 1)]
        if kind < 0.24 and self.constants:
            wanted = rng.choice(self.constants) * rng.choice((1, 1, 1, 2)) + beside
            if least <= wanted <= size.allowed[-1]:
                return size.at_most(wanted)
        span = size.reach - least + 1
        if span <= _SMALL or rng.random() < 0.5:
            wanted = least + rng.randrange(min(span, _SMALL))
        else:
            wanted = least + int(math.exp(rng.uniform(math.log(_SMALL / 4), math.log(span))))
        if kind > 0.45:
            cores = rng.choice(self.blocks) * rng.choice((1, 8, 16))
            unit = rng.choice(units or (*ALIGNMENTS[:-2], cores, cores))
            wanted = round_up(wanted, unit) + beside if unit <= size.reach else wanted
        return size.at_most(min(wanted, size.reach))

    def simpler(self, point: Point, units: dict[str, int]) -> Iterator[Point]:
        """`units` has, for each size, a number that divides all that the operator has accepted."""
        sizes = self.sizes
        least = {name: size.allowed[0] for name, size in sizes.items()}
        aligned = {name: sizes[name].aligned(least[name], units[name] or 1) for name in sizes}
        for ends in (least, aligned):
            lowest = {name: min(value, point[name]) for name, value in ends.items()}
            yield point | lowest
            yield from (point | {name: value} for name, value in lowest.items())
        for name, values in self.options.items():
            yield from (point | {name: value} for value in values[: values.index(point[name])][:8])
        for name in sorted(sizes, key=point.__getitem__, reverse=True):
            equals = [other for other in sizes if point[other] == point[name]]
            for value in self._smaller(point[name], units[name] or 1):
                for together in (equals, [name]):
                    lowered = {other: sizes[other].at_most(value) for other in together}
                    if all(lowered[other] < point[other] for other in together):
                        yield point | lowered

    def _smaller(self, value: int, unit: int) -> list[int]:
        """Ascending. The gaps halve towards `value`, so repeated steps bisect a threshold."""
        bits = range(value.bit_length())
        wanted = {2**bit + extra for bit in bits for extra in (0, 1)}
        wanted |= {value - (value >> bit) for bit in bits} | {value - 2**bit for bit in bits}
        wanted |= {value % block + block * count for block in _REMAINDERS_OF for count in range(3)}
        wanted |= {constant + extra for constant in self.constants for extra in (0, 1)}
        wanted |= {each // unit * unit for each in wanted}
        return sorted(each for each in wanted if 0 < each < value)


def identity(point: Point) -> str:
    """Equal for equal points, and fit for a set."""
    return repr(sorted(point.items()))
