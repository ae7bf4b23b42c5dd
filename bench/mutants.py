"""How many broken versions of the kernels in kernels/ the checks catch with no golden output.

Run `python bench/mutants.py`; `--missed` also lists the survivors. Each script compares its result
with NumPy's. That only tells us which mutants change the result: the checks never see it.
"""

import ast
import contextlib
import io
import sys
import types
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ascend_jit as aj
from ascend_jit.base.diagnoses import SILENCEABLE

KERNELS = Path(__file__).resolve().parents[1] / "kernels"
KINDS = SHIFTED, UNSHIFTED, NO_TAIL, SWAPPED, NO_BARRIER, NO_CALL = (
    "Offset shifted by 1, 16 or -16",
    "Offset dropped",
    "`SetTail` or `SetSingleShape` dropped",
    "Extents swapped",
    "Barrier or wait dropped",
    "Any other call dropped",
)
ERROR, WARNING, MISSED = "error", "warning", "missed"
HARMLESS, STOPPED_ANYWAY, CRASH = "harmless", "stopped anyway", "crash"
UNORDERED = ("race", "missing-wait", "early-commit")
TWINS = {"M": "N", "N": "Ka", "Ka": "M", "Kb": "N", "baseM": "baseN", "baseN": "baseM"}
TWINS |= {"singleCoreM": "singleCoreN", "singleCoreN": "singleCoreM", "singleCoreK": "singleCoreN"}


class Mutant(NamedTuple):
    kind: str
    node: ast.expr
    text: str  # what stands in its place

    def applied_to(self, source: str) -> str:
        lines, node = source.encode().splitlines(keepends=True), self.node
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        end = sum(map(len, lines[: (node.end_lineno or 1) - 1])) + (node.end_col_offset or 0)
        return (source.encode()[:start] + self.text.encode() + source.encode()[end:]).decode()


def device_code(module: ast.Module) -> list[ast.stmt]:
    """The bodies of the kernels, and of the functions and classes that they use."""
    known = {n.name: n for n in module.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    found = [n for n in known.values() if "kernel" in "".join(map(ast.unparse, n.decorator_list))]
    for definition in found:
        for node in (node for statement in definition.body for node in ast.walk(statement)):
            if isinstance(node, ast.Name) and known.get(node.id) not in (None, *found):
                found.append(known[node.id])
    return [statement for definition in found for statement in definition.body]


def mutants_of(source: str) -> Iterator[Mutant]:
    for node in (node for part in device_code(ast.parse(source)) for node in ast.walk(part)):
        match node:
            case ast.Attribute(value=owner, attr=name) if name in TWINS:
                yield Mutant(SWAPPED, node, f"{ast.unparse(owner)}.{TWINS[name]}")
            case ast.Expr(value=ast.Call() as call):
                yield from _mutants_of_call(call)


def _mutants_of_call(call: ast.Call) -> Iterator[Mutant]:
    name = ast.unparse(call.func).rpartition(".")[2]
    is_tail = name in ("SetTail", "SetSingleShape")
    is_barrier = name == "SyncAll" or "Wait" in name or "Flag" in name
    if name != "SetGlobalBuffer":  # nobody forgets it for long, and it would pad the score
        yield Mutant(NO_TAIL if is_tail else NO_BARRIER if is_barrier else NO_CALL, call, "None")
    if (is_tail or name == "SetOrgShape") and len(call.args) > 1:
        first, second, *rest = call.args
        swapped = ast.Call(call.func, [second, first, *rest], call.keywords)
        yield Mutant(SWAPPED, call, ast.unparse(swapped))
    if name.startswith(("SetTensor", "SetBias", "SetQuantV", "Iterate", "GetTensorC", "DataCopy")):
        for tensor in call.args[:1]:
            for shift in (1, 16, -16):
                yield Mutant(SHIFTED, tensor, f"{ast.unparse(tensor)}[{shift}]")
            if isinstance(tensor, ast.Subscript):
                yield Mutant(UNSHIFTED, tensor, ast.unparse(tensor.value))


def poisoned(shape: Any, dtype: Any) -> Any:
    """In place of np.empty, whose memory may still hold an earlier run's right answer."""
    return np.full(shape, 77, dtype)


def run(source: str, path: Path) -> tuple[Exception | None, bool]:
    """What the script raises, and whether it warns."""
    module = sys.modules["__mutant__"] = types.ModuleType("__mutant__")
    vars(module).update(poisoned=poisoned, __file__=str(path))
    text = source.replace("np.empty(", "poisoned(").replace('"__main__"', '"__mutant__"')
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("always")
        try:
            exec(compile(text, path, "exec"), vars(module))
            error = None
        except Exception as raised:
            error = raised
    return error, any(issubclass(warning.category, aj.AscendWarning) for warning in caught)


def outcome_of(source: str, path: Path) -> str:
    error, has_warned = run(source, path)
    if isinstance(error, aj.AscendError):
        with aj.checks(ignore=SILENCEABLE):  # on a chip, an unordered access changes it by chance
            is_changed = error.code in UNORDERED or run(source, path)[0]
        return ERROR if is_changed else STOPPED_ANYWAY
    if isinstance(error, AssertionError):
        return WARNING if has_warned else MISSED
    return HARMLESS if error is None else CRASH


def study(paths: list[Path]) -> Iterator[tuple[Path, Mutant, str]]:
    for path in paths:
        source = path.read_text()
        assert run(source, path) == (None, False), f"{path.name} must pass unchanged"
        for mutant in mutants_of(source):
            yield path, mutant, outcome_of(mutant.applied_to(source), path)


def main() -> None:
    names = [name for name in sys.argv[1:] if name != "--missed"]
    counts: Counter[tuple[str, str]] = Counter()
    for path, mutant, outcome in study(list(map(Path, names)) or sorted(KERNELS.glob("*.py"))):
        counts.update([(mutant.kind, outcome), ("All", outcome)])
        if outcome in (MISSED, STOPPED_ANYWAY) and "--missed" in sys.argv:
            change = f"{ast.unparse(mutant.node)} -> {mutant.text}"
            print(f"{outcome}: {path.name}:{mutant.node.lineno}: {change}")
    print("| Mutation | Change the result | Stopped by an error | Only warned of | Missed |")
    print("|---|--:|--:|--:|--:|")
    for kind in (*KINDS, "All"):
        row = [counts[kind, outcome] for outcome in (ERROR, WARNING, MISSED)]
        print(f"| {kind} | {sum(row)} | {' | '.join(map(str, row))} |")
    print(
        f"\nLeft out: {counts['All', HARMLESS]} that pass with the right result, "
        f"{counts['All', STOPPED_ANYWAY]} that an error stops although the result would be right, "
        f"and {counts['All', CRASH]} that Python itself stops."
    )


if __name__ == "__main__":
    main()
