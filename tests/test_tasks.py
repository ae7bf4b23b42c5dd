"""The manual's tasks run as printed, and print what they show."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("docs/tasks/*.md")), ROOT / "docs/fuzzing.md"]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
BETWEEN = "=== the next command ==="


def shows(shown, printed):
    """`...` stands for any text, and lines may be wrapped anywhere."""
    parts = (re.escape("".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(".*".join(parts), "".join(printed.split())) is not None


def test_only_dots_and_spaces_are_loose():
    assert shows("a b\n...\nd", "a\nb c d")
    assert not shows("a b", "a b c") and not shows("a ... c", "a b")


@pytest.mark.skipif(not shutil.which("clang++") and not shutil.which("g++"), reason="no compiler")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_task_runs_as_printed(page, tmp_path):
    for folder in ("kernels", "suites"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    steps = []
    for file, language, text in BLOCK.findall(page.read_text()):
        if file:
            (tmp_path / file).write_text(text)
        if language == "console":
            steps += [step.split("\n", 1) for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
    # Each command still sees the status of the one before.
    script = f"\nstatus=$?; echo {BETWEEN}; (exit $status)\n".join(command for command, _ in steps)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    for (command, shown), printed in zip(steps, shell.stdout.split(BETWEEN), strict=True):
        assert shows(shown, printed), f"$ {command}\n{printed}"
