"""The space of products with drawn tilings, and how such a case is made smaller and plainer."""

import bisect
from collections.abc import Iterator

from ascend_jit.base.errors import AscendError
from ascend_jit.base.integers import FRACTAL
from ascend_jit.casefiles.fields import TILING_FIELDS, Fields
from ascend_jit.regress.fuzzing.asking import Probe
from ascend_jit.regress.fuzzing.space import FuzzSpace, legal_case, share_units
from ascend_jit.regress.results import verdict_of

_SHARES = {"m": "singleCoreM", "n": "singleCoreN", "k": "singleCoreK"}
_GROUPS = (  # fields that can only go together
    (*TILING_FIELDS, "template"),
    ("stepM", "stepN", "stepKa", "stepKb", "depthA1", "depthB1"),
    ("out_dtype", "scale", "offset"),
    ("dtype", "out_dtype", "bias_dtype", "scale", "offset", "hf32"),
)


class ProductSpace:
    name = None

    def __init__(self, space: FuzzSpace) -> None:
        self._space = space

    def draw(self, seed: int, number: int) -> tuple[Fields, Probe]:
        return self._space.draw(seed, number), Probe()

    def probe(self, point: Fields, seconds: float | None) -> Probe:
        try:
            legal_case(point)
        except AscendError as error:
            return Probe(refusal=verdict_of(error))
        return Probe()

    def fields_at(self, point: Fields) -> Fields:
        return point

    def simpler(self, point: Fields) -> Iterator[Fields]:
        return _simpler(self._space, point)


def _simpler(space: FuzzSpace, fields: Fields) -> Iterator[Fields]:
    free = [name for name in fields if name not in space.choices and name not in ("op", *"mnk")]
    if space.has_bias and not space.varies_types:
        free = [name for name in free if name != "bias"]
    for axis in "mnk":
        allowed, extent = space.extents(axis, fields["op"]), fields[axis]
        wanted = (1, FRACTAL, extent // 2, extent - FRACTAL, extent - 8, extent - 2, extent - 1)
        snapped = {allowed[max(bisect.bisect_right(allowed, value) - 1, 0)] for value in wanted}
        for smaller in sorted(value for value in snapped if value < extent):
            share = _SHARES[axis]
            narrowed = {share: min(fields[share], smaller)} if share in fields else {}
            yield fields | {axis: smaller} | narrowed
    problem = legal_case(fields).problem
    assert problem is not None
    for (axis, share), unit in zip(_SHARES.items(), share_units(problem), strict=True):
        least = max(unit, FRACTAL)
        if share in free and least < fields[share] < fields[axis]:  # keeps two cores, with less
            yield fields | {share: least, **_two_shares(space, fields, axis, least)}
    for group in (*_GROUPS, *([name] for name in free if name not in _SHARES.values())):
        if dropped := set(group) & set(free) - ({"template"} if len(group) == 1 else set()):
            yield {name: value for name, value in fields.items() if name not in dropped}
    for name in ("cores", "batch_a", "batch_b", "ranks"):
        count = fields.get(name) if name in free else 0
        yield from (fields | {name: n} for n in (1, 2, 4) if count == "all" or n < (count or 0))


def _two_shares(space: FuzzSpace, fields: Fields, axis: str, share: int) -> Fields:
    allowed = space.extents(axis, fields["op"])
    place = bisect.bisect_left(allowed, share + (fields[axis] - 1) % share + 1)
    return {axis: min(allowed[min(place, len(allowed) - 1)], fields[axis])}
