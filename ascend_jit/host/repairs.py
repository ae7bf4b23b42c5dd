"""Advice for a broken rule: each setting is tried on the tiling before it is offered."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ascend_jit.host.cube_tiling import FIELDS, TCubeTiling

_MOST_TRIALS = 100  # far more than there are rules to break in turn

Setting = dict[str, int]  # new values for some fields


class Fault(NamedTuple):
    """A broken rule, and the settings that mend it, each under its wording."""

    rule: str
    text: str  # its last sentence has {} for the advice
    fixes: dict[str, Setting]
    joint: str = ", or "
    remark: str = ""  # follows the advice


Rules = Callable[[TCubeTiling], Iterator[Fault]]


def advised(fault: Fault, tiling: TCubeTiling, rules: Rules) -> str:
    """The fault's message. Each fix that it offers names what else must change with it."""
    if not fault.fixes:
        return fault.text
    offers, fallback = [], ""
    for wording, fix in fault.fixes.items():
        if (legal := _repaired(_with(tiling, fix), rules)) is None:
            continue
        changed = dict(vars(legal).items() - vars(tiling).items())
        fallback = f" Use {listed(changed)}."
        if fix.items() <= vars(legal).items():  # the repairs did not undo it
            others = listed({name: changed[name] for name in changed.keys() - fix.keys()})
            offers.append(f"{wording} (with {others})" if others else wording)
    if offers:
        return fault.text.format(fault.joint.join(offers)) + fault.remark
    return f"{fault.text.rpartition('. ')[0]}.{fallback}{fault.remark}"


def listed(setting: Setting) -> str:
    return ", ".join(f"{name} {setting[name]}" for name in FIELDS if name in setting)


def choices(name: str, *values: int) -> dict[str, Setting]:
    """Fixes that set one field, each worded as its bare value."""
    return {str(value): {name: value} for value in values}


def _repaired(tiling: TCubeTiling, rules: Rules) -> TCubeTiling | None:
    """The tiling after mending one rule at a time, or None if that leads nowhere."""
    waiting = [tiling]
    seen: set[tuple[int, ...]] = set()
    while waiting and len(seen) < _MOST_TRIALS:
        trial = waiting.pop()
        if trial.field_values() in seen:  # two rules can undo each other's fixes
            continue
        seen.add(trial.field_values())
        broken = next((fault for fault in rules(trial) if fault.fixes), None)
        if broken is None:
            return trial
        waiting += (_with(trial, fix) for fix in reversed(broken.fixes.values()))  # first on top
    return None


def _with(tiling: TCubeTiling, setting: Setting) -> TCubeTiling:
    changed = copy.copy(tiling)
    vars(changed).update(setting)
    return changed
