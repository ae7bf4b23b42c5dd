"""Shorthand for the C++ tests: their sources, the lines in them, and built programs."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from ascend_jit import cxx

SOURCES = Path(__file__).parent / "sources"


def library(name, **options):
    return cxx.load(SOURCES / name, **options)


def line(source, mark):
    """`file:line` for the line of a source that ends with the comment `mark`."""
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))
    return f"{Path(source).name}:{number}"


def run(*command, cwd=None, **environment):
    return subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=300,
    )


def ended(child):
    """The rest of a child's output. One that hangs is killed."""
    try:
        return child.communicate(timeout=60)
    finally:
        child.kill()


def ascend_jit(*arguments, **options):
    return run(sys.executable, "-m", "ascend_jit", *arguments, **options)


def in_shell(commands, folder, options=""):
    setup = f'eval "$({shlex.quote(sys.executable)} -m ascend_jit env {options})"'
    return run("sh", "-ec", f"{setup}; {commands}", cwd=folder)


def succeeded(step):
    assert step.returncode == 0, step.stdout + step.stderr
    return step


def program(folder, *arguments):
    succeeded(ascend_jit("cc", *arguments, "-o", folder / "demo"))
    return folder / "demo"


def assert_stopped(step, code, *fragments, status=1):
    assert step.returncode == status, step.stdout + step.stderr
    assert f"error: [{code}]" in step.stderr and "Traceback" not in step.stderr
    for fragment in fragments:
        assert fragment in step.stderr
