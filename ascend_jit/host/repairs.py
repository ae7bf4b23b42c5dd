"""Advice for a broken rule: each setting is tried on the tiling before it is offered."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ascend_jit.host.cube_tiling import FIELDS, TCubeTiling

_MOST_REPAIRS = 64  # more than there are rules to break in turn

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
    seen = set()
    for _ in range(_MOST_REPAIRS):
        broken = next((fault for fault in rules(tiling) if fault.fixes), None)
        if broken is None:
            return tiling
        # Two rules can undo each other's first fix, so a tiling is never visited twice.
        seen.add(tiling.field_values())
        trials = (_with(tiling, fix) for fix in broken.fixes.values())
        fresh = next((trial for trial in trials if trial.field_values() not in seen), None)
        if fresh is None:
            return None
        tiling = fresh
    return None


def _with(tiling: TCubeTiling, setting: Setting) -> TCubeTiling:
    changed = copy.copy(tiling)
    vars(changed).update(setting)
    return changed
