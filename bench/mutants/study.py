"""Each mutant's fate: what the checks say of it, and whether a chip could get it wrong."""

import multiprocessing
import os
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.diagnoses import SILENCEABLE
from bench.mutants.mutations import OTHERS, SYNCHRONISATION, Mutant, mutants_of
from bench.mutants.programs import Program, Run, Script
from bench.mutants.sources import Source

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
# Why a chip could get a mutant wrong. STOPS: an error that cannot be silenced leaves no result.
# That and HANGS are the emulator's own word, so only the other two put the checks to a test.
HANGS, CHANGES, HAZARD, STOPS = "hangs", "changes the result", "has a hazard", "has no result"
ERROR, WARNING = "error", "warning"

# Smaller shapes, on so few cores that each still goes round its loops.
_SHRUNK = {
    "low_level.asc": {"m = 1000, n = 700, k = 500": "m = 150, n = 300, k = 530", "<<<24": "<<<2"},
    "low_level.py": {"(1000, 500), (500, 700)": "(150, 530), (530, 300)", "[24]": "[2]"},
    "fused_leaky_relu.asc": {"k = 256": "k = 32", "platform->GetCoreNumAiv()": "4"},
    "fused_leaky_relu.py": {"256), (256": "32), (32", "PLATFORM.GetCoreNumAiv()": "4"},
    "flash_attention.asc": {"2, length = 384": "1, length = 256", "blocks = 4": "blocks = 2"},
    "grouped_quantised.asc": {"k = 256": "k = 64", "<<<4": "<<<2"},
    "split_k.py": {"(16384, 576)": "(16384, 48)"},
    "multi_core.asc": {"k = 500": "k = 50"},
    "all_gather_matmul_custom.py": {"k, n = 8, 512": "k, n = 3, 512"},
}


class Subject(NamedTuple):
    """A file to mutate. C++ may have flags for the preprocessor, and arguments for `main`."""

    path: Path
    kinds: Sequence[str] = SYNCHRONISATION + OTHERS
    flags: Sequence[str] = ()
    arguments: Sequence[str] = ()


class Fate(NamedTuple):
    file: str
    kind: str
    change: str
    fault: str | None  # by the judges
    caught: str | None  # by the checks
    details: str = ""  # their codes, and a hazard


def study(subjects: Iterable[Subject], workers: int = 1) -> list[Fate]:
    """Each subject gets a process of its own, as a C++ program expects."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, max_tasks_per_child=1) as pool:
        return [fate for fates in pool.map(fates_of, subjects) for fate in fates]


def fates_of(subject: Subject) -> list[Fate]:
    """Those that Python itself stops are left out."""
    os.environ["ASCEND_JIT_THREADS"] = "1"
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    path, text = subject.path.resolve(), subject.path.read_text()
    for old, new in _SHRUNK.get(path.name, {}).items() if path.parent == KERNELS else ():
        assert text.count(old) == 1, f"{path.name} no longer has {old}"
        text = text.replace(old, new)
    source = Source(text, is_python=path.suffix == ".py")
    mutants = [mutant for mutant in mutants_of(source) if mutant.kind in subject.kinds]
    program = (
        Script(path, source, mutants)
        if source.is_python
        else Program(path, source, mutants, subject.flags, subject.arguments)
    )
    usual = _unchanged(program, path)
    fates = ((mutant, _fate(program, mutant, *usual)) for mutant in program.mutants)
    return [Fate(path.name, m.kind, m.describe(source), *fate) for m, fate in fates if fate]


def _unchanged(program: Script | Program, path: Path) -> tuple[Run, Run]:
    """Our own kernels must be clean. In another's, we silence whatever stops it."""
    judged, silenced = program.run(None, is_judged=True), []
    assert not (judged.error or judged.is_unusable or judged.result[0]), f"{path.name}: {judged}"
    while (checked := program.run(None, is_judged=False)).error:
        silenced.append(checked.error.code)
        os.environ["ASCEND_JIT_IGNORE"] = ",".join(silenced)
    if findings := [*silenced, *checked.warnings, *judged.hazards]:
        assert path.parent != KERNELS, f"{path.name} has {findings}"
        print(f"Unchanged, {path.name} has {findings}.", file=sys.stderr)
    return checked, judged


def _fate(
    program: Script | Program, mutant: Mutant, usual: Run, usually_judged: Run
) -> tuple[str | None, str | None, str] | None:
    """Only what the unchanged program lacks counts, of diagnoses and of hazards."""
    checked = program.run(mutant, is_judged=False)
    can_go_on = not checked.hangs and (not checked.error or checked.error.code in SILENCEABLE)
    judged = program.run(mutant, is_judged=True) if can_go_on else checked
    if checked.is_unusable:
        return None
    warnings, hazards = checked.warnings - usual.warnings, judged.hazards - usually_judged.hazards
    has_result = not (judged.error or judged.is_unusable)
    faults = {
        HANGS: judged.hangs,
        CHANGES: has_result and judged.result != usually_judged.result,
        HAZARD: hazards,
        STOPS: not has_result,
    }
    codes = sorted({each.code for each in (checked.error, *warnings) if each})
    return (
        next((fault for fault, holds in faults.items() if holds), None),
        ERROR if checked.error else WARNING if warnings else None,
        " ".join([*codes, *sorted(map(str, hazards))[:1]]),
    )
