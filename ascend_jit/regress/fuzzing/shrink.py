"""Making a failing case as small and plain as it can be while it fails in the same way."""

import bisect
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ascend_jit.base.errors import AscendError
from ascend_jit.base.integers import FRACTAL
from ascend_jit.casefiles.fields import PATHS, TILING_FIELDS, Fields
from ascend_jit.files.text import write_bytes
from ascend_jit.regress.fuzzing.space import FuzzSpace, legal_case, share_units
from ascend_jit.regress.results import VERSION, Result
from ascend_jit.regress.runner import execute, results_of
from ascend_jit.trial.case import Case
from ascend_jit.workers import Pool, map_items

_ROUNDS = 300
_ROUNDS_IN_FRESH_PROCESSES = 12  # where every failing attempt costs a start-up or a time limit
_FATAL = ("crashed", "timed-out")
_SHARES = {"m": "singleCoreM", "n": "singleCoreN", "k": "singleCoreK"}
_GROUPS = (  # fields that can only go together
    (*TILING_FIELDS, "template"),
    ("stepM", "stepN", "stepKa", "stepKb", "depthA1", "depthB1"),
    ("out_dtype", "scale", "offset"),
    ("dtype", "out_dtype", "bias_dtype", "scale", "offset", "hf32"),
)

_Attempt = Callable[[Case], Result]


def shrunk(space: FuzzSpace, fields: Fields, failure: Result, pool: Pool) -> tuple[Fields, Result]:
    def in_fresh_process(case: Case) -> Result:
        ((_, result),) = results_of([case], pool)
        return result

    if failure["code"] in _FATAL:
        return _shrink(space, fields, failure, in_fresh_process, _ROUNDS_IN_FRESH_PROCESSES)
    # One worker makes every attempt. The user's code may be missing there, or crash on the way.
    local = Pool(time_limit=pool.time_limit and pool.time_limit * _ROUNDS, isolate=True)
    (done,) = map_items(_shrink_here, [(space, fields, failure)], local)
    return (fields, failure) if done.error else done.value


def _shrink_here(task: tuple[FuzzSpace, Fields, Result]) -> tuple[Fields, Result]:
    return _shrink(*task, execute, _ROUNDS)


def _shrink(
    space: FuzzSpace, fields: Fields, failure: Result, attempt: _Attempt, rounds: int
) -> tuple[Fields, Result]:
    for _ in range(rounds):
        for simpler in _simpler(space, fields):
            try:
                outcome = attempt(legal_case(simpler))
            except AscendError:
                continue
            if outcome.get("code") == failure["code"]:
                fields, failure = simpler, outcome
                break
        else:
            break
    return fields, failure


def _simpler(space: FuzzSpace, fields: Fields) -> Iterator[Fields]:
    """Each is smaller in some way, so shrinking ends. The boldest steps come first."""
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


def save(fields: Fields, failure: Result, path: Path) -> None:
    """A suite of one case. Its paths start from its own folder, so that it can be committed."""
    lines = [f"# {failure['code']}: {ascii(failure['message'])[1:-1]}", f"version = {VERSION}"]
    lines += ["", "[[case]]"]
    for name, value in ({"id": path.stem} | fields).items():
        if name in PATHS and isinstance(value, str) and os.path.isabs(value):
            value = os.path.relpath(value, path.parent.resolve())
        lines.append(f"{name} = {json.dumps(value, ensure_ascii=False)}")
    write_bytes(path, ("\n".join(lines) + "\n").encode(errors="replace"))
