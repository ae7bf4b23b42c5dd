"""Shrinking a failure over named sizes and options, while the operator still accepts the point."""

from collections.abc import Callable, Iterator

from ascend_jit.regress.fuzzing.points import Point, Ranges, identity

_MOST_ATTEMPTS = 1000
_REMAINDERS_OF = (16, 128)  # a tail often matters, so a smaller size may keep it


def reduced(
    ranges: Ranges, units: dict[str, int], point: Point, fails: Callable[[Point], bool], steps: int
) -> Point:
    """The simplest point found that `fails`, in at most `steps` steps.

    `units` has, for each size, a number that divides all that the operator is known to accept.
    """
    tried = {identity(point)}
    for _ in range(steps):
        for simpler in _simpler(ranges, units, point):
            if identity(simpler) in tried or len(tried) > _MOST_ATTEMPTS:
                continue
            tried.add(identity(simpler))
            if fails(simpler):
                point = simpler
                break
        else:
            break
    return point


def _simpler(ranges: Ranges, units: dict[str, int], point: Point) -> Iterator[Point]:
    """Each is smaller in some way, so shrinking ends. The boldest steps come first."""
    sizes = ranges.sizes
    least = {name: size.aligned(size.allowed[0], units[name] or 1) for name, size in sizes.items()}
    least = {name: min(value, point[name]) for name, value in least.items()}
    yield point | least
    yield from (point | {name: value} for name, value in least.items())
    for name, values in ranges.options.items():
        plainer = values[: values.index(point[name])] if point[name] in values else values
        yield from (point | {name: value} for value in plainer[:8])
    for name in sorted(sizes, key=point.__getitem__, reverse=True):
        equals = [other for other in sizes if point[other] == point[name]]
        for value in _smaller(point[name], units[name] or 1, ranges):
            for together in (equals, [name]):
                lowered = {other: sizes[other].at_most(value) for other in together}
                if all(lowered[other] < point[other] for other in together):
                    yield point | lowered


def _smaller(value: int, unit: int, ranges: Ranges) -> list[int]:
    """Ascending. The gaps halve towards `value`, so repeated steps bisect a threshold."""
    bits = range(value.bit_length())
    wanted = {2**bit + extra for bit in bits for extra in (0, 1)}
    wanted |= {value - (value >> bit) for bit in bits} | {value - 2**bit for bit in bits}
    wanted |= {value % block + block * count for block in _REMAINDERS_OF for count in (0, 1, 2)}
    wanted |= {constant + extra for constant in ranges.constants for extra in (0, 1)}
    return sorted({each // unit * unit for each in wanted if unit <= each < value})
