"""After a refusal, finds the nearest setting that the tiler accepts, by trying them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ascend_jit.base.integers import FRACTAL
from ascend_jit.chips import Chip
from ascend_jit.host.enums import ScheduleType
from ascend_jit.host.tiler.plan import plan
from ascend_jit.host.tiler.request import UNSET, Refusal, Request

_BUDGETS = {
    "l1_bytes": "l1Size",
    "l0c_bytes": "l0CSize",
    "ub_bytes": "ubSize",
    "bias_table_bytes": "btSize",
}


def working_setting(request: Request, chip: Chip) -> str:
    """A sentence that names a change after which `request` is tiled. `chip` has no budgets."""
    for change, changed in _changes(request, chip):
        try:
            plan(changed)
        except Refusal:
            continue
        return f"It works with {change}."
    return "The platform's buffers are too small for any tiling; use a PlatformAscendC."


def _changes(request: Request, chip: Chip) -> Iterator[tuple[str, Request]]:
    """Changes to try, the smallest first. Each keeps the repairs that precede it."""
    repairs: list[str] = []
    if request.cores is not None and request.cores < 1:
        request = request._replace(cores=1)
        repairs.append("SetDim(1)")
    for budget_change, budget in _larger_budgets(request.budget, chip):
        for pin_change, base_m, base_n in _smaller_pins(request):
            if change := " and ".join(filter(None, [*repairs, pin_change, budget_change])):
                yield change, request._replace(budget=budget, base_m=base_m, base_n=base_n)
    if request.schedule is not ScheduleType.INNER_PRODUCT:
        plain = request._replace(schedule=ScheduleType.INNER_PRODUCT)
        for change, changed in [("", plain), *_changes(plain, chip)]:
            parts = [*repairs, change, "the INNER_PRODUCT schedule"]
            yield " and ".join(filter(None, parts)), changed


def _larger_budgets(budget: Chip, chip: Chip) -> Iterator[tuple[str, Chip]]:
    yield "", budget
    cut = [field for field in _BUDGETS if getattr(budget, field) < getattr(chip, field)]
    for fields in [[field] for field in cut] + [cut] * (len(cut) > 1):
        lifted = " and ".join(_BUDGETS[field] for field in fields)
        restored = replace(budget, **{field: getattr(chip, field) for field in fields})
        yield f"{lifted} left at -1 in SetBufferSpace", restored


def _smaller_pins(request: Request) -> Iterator[tuple[str, int, int]]:
    yield "", request.base_m, request.base_n
    if request.base_m == request.base_n == UNSET:
        return
    pairs = product(_halvings(request.base_m), _halvings(request.base_n))
    for base_m, base_n in sorted(pairs, key=lambda pair: -abs(pair[0] * pair[1]))[1:]:
        pins = {"baseM": base_m, "baseN": base_n}
        named = " and ".join(f"{name} {size}" for name, size in pins.items() if size != UNSET)
        yield f"{named}, as in SetFixSplit({base_m}, {base_n}, -1)", base_m, base_n
    yield "no pinned base block, as in SetFixSplit(-1, -1, -1) on a new tiler", UNSET, UNSET


def _halvings(pin: int) -> list[int]:
    """The pin, then the powers of two below it that a buffer could hold."""
    return [pin, *(FRACTAL << shift for shift in range(6, -1, -1) if FRACTAL << shift < pin)]
