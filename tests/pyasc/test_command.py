"""`ascend-jit pyasc` and `install()`, each in a process of its own."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support import ROOT, finish, start_python

needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="torch is not installed")
KERNEL = """\
import sys, asc
@asc.jit
def kernel(n):
    for i in range(2):
        {}
kernel[1](7)
"""


def command(*arguments, typed=""):
    return subprocess.run(
        [sys.executable, "-m", "ascend_jit", "pyasc", *map(str, arguments)],
        cwd=ROOT,
        input=typed,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "script.py").write_text(text)
        return tmp_path / "script.py"

    return write


def test_the_example():
    done = command("examples/pyasc_leaky_relu.py", "-r", "Model", "-v", "Ascend910B3")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "The result on Ascend910B3 matches NumPy.\n"


def test_arguments_siblings_and_status_pass_through(script, tmp_path):
    (tmp_path / "sibling.py").write_text("import sys; print(sys.argv[1:])")
    path = script("import sibling\nif __name__ == '__main__': raise SystemExit(5)")
    arguments = ["-m", "--help", "--json", "--", "-h"]
    done = command(path, *arguments)
    assert (done.returncode, done.stdout) == (5, f"{arguments}\n")
    done = command("--json", path)
    assert json.loads(done.stdout) == {
        "version": 1, "status": "error", "exit_status": 5, "warnings": []
    }  # fmt: skip


@pytest.mark.parametrize("arguments", [["absent.py"], ["-m", "absent.module"]])
def test_a_missing_program_is_unusable_input(arguments):
    done = command(*arguments)
    assert done.returncode == 2 and arguments[-1] in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("line", "status", "code"),
    [("n * 2**30", 1, "int-overflow"), ("asc.gather()", 2, "unsupported")],
)
def test_a_diagnosis_is_one_line(script, line, status, code):
    path = script(KERNEL.format(line))
    done = command("--json", path)
    assert done.returncode == status and json.loads(done.stdout)["code"] == code
    assert done.stderr.startswith(f"error: [{code}] Core 0, {path}:5: ")
    assert done.stderr.count("\n") == 1


def test_a_traceback_holds_only_the_users_lines(script):
    path = script(KERNEL.format("misspelt"))
    done = command(path)
    assert done.returncode == 1 and "NameError" in done.stderr
    assert [line for line in done.stderr.splitlines() if "File" in line] == [
        f'  File "{path}", line 6, in <module>',
        f'  File "{path}", line 5, in kernel',
    ]


def test_pdb_stops_in_a_kernel(script):
    path = script(KERNEL.format("breakpoint()\n        print('n is', n)"))
    done = command(path, typed="p i, n / 2\nc\np i\nc\n")
    assert done.returncode == 0 and f"{path}(6)kernel()" in done.stdout
    assert "(0, 3)" in done.stdout and done.stdout.count("n is 7") == 2


def test_install_is_explicit_repeatable_and_light():
    program = """
import sys, types, importlib.util, ascend_jit as aj
assert importlib.util.find_spec("asc") is None
sys.modules["asc"] = types.ModuleType("asc")
try:
    aj.pyasc.install()
except aj.InputError:
    del sys.modules["asc"]
aj.pyasc.install()
finders = list(sys.meta_path)
assert "numba" not in sys.modules
from asc.lib import host
import asc.language.adv
aj.pyasc.install()
assert asc.lib.host is host and asc.language.adv.Matmul is asc.adv.Matmul
assert sys.meta_path == finders and "torch" not in sys.modules
"""
    finish(start_python("-c", program))


@needs_torch
def test_pytest_cases_with_torch_imported_after_install():
    options = "-q", "--noconftest", "-W", "ignore::ascend_jit.AscendWarning"
    done = command("--seed", 7, "-m", "pytest", *options, "tests/pyasc/programs/torch_cases.py")
    assert done.returncode == 0 and "7 passed" in done.stdout, done.stdout + done.stderr


@needs_torch
def test_torch_imported_before_install():
    program = "import torch, ascend_jit as aj; aj.pyasc.install(); print(torch.ones(1).to('npu'))"
    assert finish(start_python("-c", program))[0] == "tensor([1.])\n"
