import shutil
import signal
import sys

import pytest

from tests.support import ROOT, finish, start_python

# The format helpers share the engine's cache and compile much faster.
PROGRAM = """
import numpy as np, ascend_jit as aj
from ascend_jit.cli.progress import stage
with stage("", 1):
    print(aj.nd_to_nd_align(np.ones((1, 3), np.uint8)).sum())
"""


def run(cache, **options):
    """What the program printed, and whether it compiled."""
    out, err = finish(start_python("-c", PROGRAM, ASCEND_JIT_CACHE_DIR=cache, **options))
    return out.strip(), "Compiling" in err


def test_rival_first_starts_leave_a_cache_that_later_ones_use(tmp_path):
    rivals = [start_python("-c", PROGRAM, ASCEND_JIT_CACHE_DIR=tmp_path) for _ in range(3)]
    outputs = [finish(rival) for rival in rivals]
    assert [out.strip() for out, _ in outputs] == ["3"] * 3
    assert any("Compiling" in err for _, err in outputs)
    assert run(tmp_path) == ("3", False)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt(tmp_path, suffix):
    run(tmp_path)
    (damaged,) = tmp_path.rglob(f"*.{suffix}")
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert run(tmp_path) == ("3", True)
    assert run(tmp_path) == ("3", False)


def test_editing_a_callee_in_another_file_recompiles(tmp_path):
    shutil.copytree(ROOT / "ascend_jit", tmp_path / "ascend_jit")
    assert run(tmp_path / "cache", cwd=tmp_path) == ("3", True)
    memory = tmp_path / "ascend_jit/engine/memory.py"
    memory.write_text(memory.read_text().replace("I8(0), count", "I8(1), count"))  # pad with ones
    assert run(tmp_path / "cache", cwd=tmp_path) == ("32", True)


def test_an_unusable_cache_folder_only_warns(tmp_path):
    (tmp_path / "file").touch()
    out, err = finish(start_python("-c", PROGRAM, ASCEND_JIT_CACHE_DIR=tmp_path / "file" / "x"))
    assert out.strip() == "3"
    assert "cache-unwritable" in err


def test_ctrl_c_inside_an_llvm_callback_is_not_lost(tmp_path):
    program = """
import signal, numpy as np, ascend_jit as aj
from llvmlite.binding import ExecutionEngine
signal.signal(signal.SIGINT, signal.default_int_handler)
find = ExecutionEngine._find_module_ptr
def interrupted(*arguments):
    signal.raise_signal(signal.SIGINT)
    return find(*arguments)
ExecutionEngine._find_module_ptr = interrupted
try:
    aj.nd_to_nz(np.ones((1, 1)))
except KeyboardInterrupt:
    print("stopped")
"""
    assert finish(start_python("-c", program, ASCEND_JIT_CACHE_DIR=tmp_path)) == ("stopped\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_long_product_and_the_engine_still_works(threads):
    program = """
import signal, numpy as np, ascend_jit as aj
from ascend_jit.engine.observer import Observer, observed_by
signal.signal(signal.SIGINT, signal.default_int_handler)
class Counter(Observer):
    done = 0
    def advanced(self, multiply_adds):
        self.done += multiply_adds
        print("running", flush=True)
a = np.zeros((8192, 32768), np.float16)
counter = Counter()
try:
    with observed_by(counter):
        aj.matmul(a, a, trans_b=True)
except KeyboardInterrupt:
    print(counter.done < 8192 * 8192 * 32768, aj.matmul(a[:1, :5] + 1, a[:5, :1] + 2).item())
"""
    child = start_python("-c", program, ASCEND_JIT_THREADS=threads)
    assert child.stdout.readline() == "running\n"
    child.send_signal(signal.SIGINT)
    assert finish(child)[0].endswith("True 10.0\n")
