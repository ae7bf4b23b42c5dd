"""Run the benchmarks and rewrite the tables in docs/performance.md: `make bench`."""

import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.threads import thread_count
from tests.test_fixed_cost import calls_per_core, calls_per_tile

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"
THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "VECLIB_MAXIMUM")
COLUMNS = {
    "matmul": {"numpy": "NumPy", "gemm": "Bare GEMM", "torch": "torch"},
    "formats": {"numpy": "NumPy's reshape, transpose and copy", "copy": "A plain copy"},
}


def measure() -> dict[str, Any]:
    threads = {f"{library}_NUM_THREADS": str(thread_count()) for library in THREAD_SETTINGS}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        command = [sys.executable, "-m", "pytest", "-q", "bench", f"--benchmark-json={results}"]
        subprocess.run(
            [*command, "--benchmark-quiet"], cwd=ROOT, env=os.environ | threads, check=True
        )
        measured: dict[str, Any] = json.loads(results.read_text())
    return measured


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def times(ratio: float | None) -> str:
    if ratio is None:
        return "not installed"
    return f"{ratio:.{1 if ratio >= 5 else 2 if ratio >= 0.02 else 3}f}x"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.4g}" if seconds < 1 else f"{seconds * 1e3:.0f}"


def render(measured: dict[str, Any]) -> str:
    def rows(group: str) -> list[tuple[list[str], dict[str, float]]]:
        return [
            (
                [run["extra_info"]["label"], milliseconds(run["stats"]["median"])],
                run["extra_info"]["ratios"],
            )
            for run in measured["benchmarks"]
            if run["group"] == group
        ]

    cpu = measured["machine_info"]["cpu"].get("brand_raw", "an unknown CPU")
    parts = [
        f"Measured on {cpu} with {thread_count()} threads ({host_isa().name}), Python "
        f"{sys.version.split()[0]}, NumPy {version('numpy')} and Numba {version('numba')}."
    ]
    for group, columns in COLUMNS.items():
        body = [
            [*start, *(times(ratios.get(key)) for key in columns)] for start, ratios in rows(group)
        ]
        parts.append(
            table(["Case", "ms", *(f"Speed against: {name}" for name in columns.values())], body)
        )
    costs = [[*start, times(1 / ratios["baseline"])] for start, ratios in rows("costs")]
    parts.append(table(["Cost", "ms", "Time taken"], costs))
    calls = [["One core of `multi_core.py`", f"{calls_per_core():.0f}"]]
    calls.append(["One tile of `fused_leaky_relu.py`", f"{calls_per_tile():.0f}"])
    parts.append(table(["Python calls, built-in ones included", "Count"], calls))
    return "\n\n".join(parts)


if __name__ == "__main__":
    tables = render(measure())
    between_marks = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- /measured -->)", re.DOTALL)
    PAGE.write_text(between_marks.sub(lambda _: f"{tables}\n", PAGE.read_text()))
    print(tables)
