"""Why one tiling is predicted faster or slower than another."""

from collections.abc import Iterator
from dataclasses import replace

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.integers import ceil_div
from ascend_jit.host.explain import describe
from ascend_jit.timing import CoreTime, Estimate
from ascend_jit.timing.cases import fields_of, offset_inputs
from ascend_jit.tuning import words
from ascend_jit.tuning.strategies import cores_of, dealt_tiling

_MOST_CAUSES = 2
_MINOR = 0.25  # of the main cause's weight
_FAIR_PART = 0.5


def reason(own: Estimate, baseline: Estimate) -> str:
    """The changes on the slowest core that explain most of the gap, and what brings each about."""
    if own is baseline:
        return ""
    if own.problem != baseline.problem:
        return f"another problem: {describe(own.problem)}"
    if any(getattr(own.options, n) != getattr(baseline.options, n) for n in ("batch", "overlap")):
        return "other work: the batch or the MC2 operator differs"
    if fields_of(own.tiling) == fields_of(baseline.tiling) and own.options != baseline.options:
        return f"the same tiling, with {str(own.options) or 'other options'}"
    if (fields_of(own.tiling), own.template) == (fields_of(baseline.tiling), baseline.template):
        return "the same tiling"
    own, baseline = (replace(e, tiling=dealt_tiling(e)) for e in (own, baseline))
    sign = 1 if own.total_us < baseline.total_us else -1
    effects = [(sign * saved, text) for saved, text in _effects(own, baseline) if sign * saved > 0]
    effects.sort(reverse=True)
    if not effects or abs(own.total_us / baseline.total_us - 1) < 5e-4:
        return "no difference in time"
    causes = [text for weight, text in effects[:_MOST_CAUSES] if weight >= _MINOR * effects[0][0]]
    cores, usual = cores_of(own), cores_of(baseline)
    if own.tiling.singleCoreK < own.problem.k <= baseline.tiling.singleCoreK:
        ways = ceil_div(own.problem.k, own.tiling.singleCoreK)
        on_cores = f" on {cores} cores, not {usual}" if cores != usual else ""
        causes.insert(0, f"K split {ways} ways{on_cores}")
    elif cores != usual:
        causes.insert(0, f"{cores} core{'s' * (cores > 1)}, not {usual}")
    return "; ".join(causes)


def _effects(own: Estimate, old: Estimate) -> Iterator[tuple[float, str]]:
    """Microseconds saved, and the words for them."""
    core, old_core = _slowest(own), _slowest(old)
    busy, old_busy = _busy(core), _busy(old_core)
    longest = max(*busy.values(), *old_busy.values())
    for pipe, name in words.PIPES.items():
        # A pipe that has time to spare in both explains nothing.
        weight = (max(busy[pipe], old_busy[pipe]) / longest) ** 4
        if abs(change := busy[pipe] / max(old_busy[pipe], 1e-9) - 1) >= 5e-4:
            cause = _cause(pipe, own, old, change)
            text = f"{name} {change:+.{0 if abs(change) > 0.01 else 1}%} ({cause})"
            yield weight * (old_busy[pipe] - busy[pipe]), text
    waits = [c.total_us - c.setup_us - max(_busy(c).values()) for c in (old_core, core)]
    better = "better" if waits[0] > waits[1] else "worse"
    yield waits[0] - waits[1], f"pipes overlap {better} ({_overlap_cause(own, old)})"
    starts = [e.total_us - c.total_us + c.setup_us for e, c in ((old, old_core), (own, core))]
    yield starts[0] - starts[1], f"{'shorter' if starts[0] > starts[1] else 'longer'} start-up"


def _slowest(estimate: Estimate) -> CoreTime:
    return max(estimate.cores, key=lambda core: core.total_us)


def _busy(core: CoreTime) -> dict[str, float]:
    return core.pipes._asdict() | {"scalar": max(core.pipes.scalar - core.setup_us, 0.0)}


def _work(estimate: Estimate) -> int:
    """The slowest core's multiply-adds."""
    return sum(share.number * share.m * share.n * share.k for share in _slowest(estimate).shares)


def _explains(new: float, old: float, change: float) -> bool:
    """Whether going from `old` to `new` accounts for a fair part of a pipe's relative change."""
    return old > 0 and (new / old - 1) / change >= _FAIR_PART


def _load_cause(own: Estimate, old: Estimate, change: float) -> str:
    new, usual = own.traffic, old.traffic
    faster, slower = (own, old) if change < 0 else (old, own)
    offsets = (offset_inputs(e.problem, e.tiling) for e in (faster, slower))
    for operand, in_faster, in_slower in zip("AB", *offsets, strict=True):
        if in_slower and not in_faster:
            return f"shares of {operand} start {'on' if change < 0 else 'off'} a 32-byte boundary"
    if _explains(new.gm_to_l1, usual.gm_to_l1, change):
        return f"loads {words.size(new.gm_to_l1)}, not {words.size(usual.gm_to_l1)}"
    if _explains(_work(own), _work(old), change):
        return _share_cause(own, old)
    causes = [
        f"{operand} in rows of {words.size(row)}, not {words.size(old_row)}"
        for operand, row, old_row in zip("AB", _row_bytes(own), _row_bytes(old), strict=True)
        if _explains(old_row, row, change)
    ]
    if _explains(new.hbm_read, usual.hbm_read, change):
        causes.append(f"{words.size(new.hbm_read)} from HBM, not {words.size(usual.hbm_read)}")
    return "; ".join(causes) or "loads of another size and alignment"


def _row_bytes(estimate: Estimate) -> tuple[int, int]:
    """The length of the runs of memory in a load of A and of B; 0 for NZ, which has no rows."""
    p, t, is_mdl = estimate.problem, estimate.tiling, estimate.template != "norm"
    lengths = []
    for layout, along_k, share, base, step, k_step in (
        (p.a_format, not p.trans_a, min(t.singleCoreM, p.m), t.baseM, t.stepM, t.stepKa),
        (p.b_format, p.trans_b, min(t.singleCoreN, p.n), t.baseN, t.stepN, t.stepKb),
    ):
        if along_k:
            share, base, step = min(t.singleCoreK, p.k), t.baseK, k_step
        elements = min(share, base * (step if is_mdl else 1))
        lengths.append(as_dtype(p.dtype).bytes_in(elements) if layout == "ND" else 0)
    return lengths[0], lengths[1]


def _share_cause(own: Estimate, old: Estimate) -> str:
    return f"the busiest core has {_work(own) / _work(old):.0%} of the work it had"


def _cause(pipe: str, own: Estimate, old: Estimate, change: float) -> str:
    if pipe == "mte2":
        return _load_cause(own, old, change)
    if _explains(_work(own), _work(old), change):
        return _share_cause(own, old)
    if pipe == "fixpipe":
        return "stores of another size and alignment"
    if pipe == "scalar" and own.template != old.template:
        return f"the {words.TEMPLATE_NAMES[own.template]} template"
    new, usual = words.columns(own), words.columns(old)
    column = next((name for name in ("Base", "Share", "Step") if new[name] != usual[name]), "dbL0")
    return f"{column if column == 'dbL0' else column.lower()} {new[column]}, not {usual[column]}"


def _overlap_cause(own: Estimate, old: Estimate) -> str:
    new, usual = own.tiling, old.tiling
    core, old_core = _slowest(own), _slowest(old)
    if own.template != old.template:
        return f"the {words.TEMPLATE_NAMES[own.template]} template"
    if (new.dbL0A, new.dbL0B) != (usual.dbL0A, usual.dbL0B) and core.tiles > 1:
        return f"dbL0A and dbL0B {new.dbL0A},{new.dbL0B}, not {usual.dbL0A},{usual.dbL0B}"
    if new.dbL0C != usual.dbL0C and core.tiles > 1:
        return f"dbL0C {new.dbL0C}, not {usual.dbL0C}"
    ends, old_ends = (c.fill_us + c.drain_us for c in (core, old_core))
    if abs(ends - old_ends) > 0.2 * abs(own.total_us - old.total_us):
        times = words.microseconds(ends), words.microseconds(old_ends)
        return "first load and last store take {} us, not {}".format(*times)
    if (new.depthA1, new.depthB1) != (usual.depthA1, usual.depthB1):
        return f"depths {new.depthA1},{new.depthB1}, not {usual.depthA1},{usual.depthB1}"
    return "another balance of loads and steps"
