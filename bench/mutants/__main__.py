"""Run `python -m bench.mutants [FILE...]`. `--list` adds the survivors and the doubtful alarms."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.mutants.mutations import OTHERS, SYNCHRONISATION
from bench.mutants.study import ERROR, HAZARD, KERNELS, STOPS, WARNING, Fate, Subject, study


def report(fates: Sequence[Fate], has_list: bool) -> None:
    for fate in fates if has_list else ():
        if bool(fate.fault) != bool(fate.caught):
            verdict = f"Missed, and {fate.fault}" if fate.fault else "Diagnosed with no fault found"
            print(f"{verdict}: {fate.file}:{fate.change} [{fate.details}]")
    print("| Mutation | Could go wrong | Error | Warning | Missed | Diagnosed, no fault found |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = {kind: [kind] for kind in SYNCHRONISATION} | {"**Synchronisation**": SYNCHRONISATION}
    rows |= {kind: [kind] for kind in OTHERS} | {"**All**": SYNCHRONISATION + OTHERS}
    for name, kinds in rows.items():
        if own := [fate for fate in fates if fate.kind in kinds]:
            wrong = [fate.caught for fate in own if fate.fault]
            alarms = sum(1 for fate in own if fate.caught and not fate.fault)
            cells = name, len(wrong), *map(wrong.count, (ERROR, WARNING, None)), alarms
            print(f"| {' | '.join(map(str, cells))} |")
    print("\n| Caught, of the mutants that | Synchronisation | All |\n|---|--:|--:|")
    for name, counts in {
        "Could go wrong": lambda fault: fault,
        "Hang, change the result or have a hazard": lambda fault: fault not in (None, STOPS),
        "Have only a hazard": lambda fault: fault == HAZARD,
    }.items():
        own = [fate for fate in fates if counts(fate.fault)]
        of_flags = [fate for fate in own if fate.kind in SYNCHRONISATION]
        print(f"| {name} | {_share(of_flags)} | {_share(own)} |")
    print(f"\nHarmless and not diagnosed: {sum(not (f.fault or f.caught) for f in fates)}.")


def _share(fates: Sequence[Fate]) -> str:
    caught = sum(bool(fate.caught) for fate in fates)
    return f"{caught} of {len(fates)}, {caught / max(len(fates), 1):.1%}"


if __name__ == "__main__":
    paths = [Path(word) for word in sys.argv[1:] if word != "--list"]
    paths = paths or [*sorted(KERNELS.glob("*.asc")), *sorted(KERNELS.glob("*.py"))]
    report(study(map(Subject, paths), os.cpu_count() or 1), has_list="--list" in sys.argv)
