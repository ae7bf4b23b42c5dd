"""The space of a case with named sizes, whose own tiling function says which points count."""

from collections import Counter
from collections.abc import Iterator

from ascend_jit.base.errors import AscendError
from ascend_jit.regress.fuzzing.asking import Asker, Probe
from ascend_jit.regress.fuzzing.findings import Failure, Tally, require_usable
from ascend_jit.regress.fuzzing.points import Point, Ranges, identity
from ascend_jit.regress.fuzzing.search import Search
from ascend_jit.regress.fuzzing.subjects import Subject
from ascend_jit.regress.results import verdict_of

_MOST_REPEATS = 3  # of a point on average, each with other data


class SizedSpace:
    def __init__(self, subject: Subject, ranges: Ranges, asker: Asker, tally: Tally) -> None:
        self.name, self.fields_at = subject.name, subject.fields_at
        self._subject, self._ranges, self._asker, self._tally = subject, ranges, asker, tally
        self._search = Search(ranges, self._counted_probe, subject.elements_at)
        self._is_surveyed = False
        self._probes: dict[str, Probe] = {}
        self._uses: Counter[str] = Counter()

    def draw(self, seed: int, number: int) -> tuple[Point, Probe] | None:
        if not self._is_surveyed:
            self._is_surveyed = True
            self._search.survey(seed)
        if not self._search.has_accepted:
            return None
        point, probe = self._search.find(seed, number)
        uses = self._uses
        if identity(point) in uses and uses.total() >= _MOST_REPEATS * len(uses):
            return None
        uses[identity(point)] += 1
        return {"seed": (seed + number) % 2**31} | point, probe

    def probe(self, point: Point, seconds: float | None) -> Probe:
        try:
            case = self._subject.case_at(point)
        except AscendError as error:
            return Probe(refusal=verdict_of(error))
        return self._asker.probe(case, seconds)

    def simpler(self, point: Point) -> Iterator[Point]:
        return self._ranges.simpler(point, self._search.units)

    def _counted_probe(self, point: Point) -> Probe:
        if identity(point) not in self._probes:
            probe = self._probes[identity(point)] = self.probe(point, None)
            require_usable(probe.refusal or probe.failure or {})
            if probe.refusal:
                self._tally.set_aside(probe.refusal)
            if probe.failure:
                self._tally.fail(Failure(self, None, point, probe.failure), may_stop=True)
        return self._probes[identity(point)]
