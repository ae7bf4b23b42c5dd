import errno
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from ascend_jit import AscendWarning
from ascend_jit.engine import cache
from ascend_jit.engine.compiler import entry_point
from ascend_jit.engine.observer import Observer, observed_by
from tests.support import ROOT, finish, start_python

# The format helpers share the engine's cache and compile much faster.
PROGRAM = """
import numpy as np, ascend_jit as aj
from ascend_jit.cli.progress import stage
with stage("", 1):
    print(aj.nd_to_nd_align(np.ones((1, 3), np.uint8)).sum())
"""
DAMAGE = {
    "zeroed page": lambda data: data[:4096] + bytes(4096) + data[8192:],
    "zeroed start": lambda data: bytes(4096) + data[4096:],
    "flipped bit": lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
    "cut off": lambda data: data[:-1],
    "grown": lambda data: data + bytes(1),
    "empty": lambda data: b"",
}


def run(folder, **options):
    """What the program printed, and whether it compiled."""
    out, err = finish(start_python("-c", PROGRAM, ASCEND_JIT_CACHE_DIR=folder, **options))
    return out.strip(), "Compiling" in err


def test_rival_first_starts_leave_a_cache_that_later_ones_use(tmp_path):
    rivals = [start_python("-c", PROGRAM, ASCEND_JIT_CACHE_DIR=tmp_path) for _ in range(3)]
    outputs = [finish(rival) for rival in rivals]
    assert [out.strip() for out, _ in outputs] == ["3"] * 3
    assert any("Compiling" in err for _, err in outputs)
    assert run(tmp_path) == ("3", False)


def test_rivals_rebuild_a_cache_with_a_zeroed_page(tmp_path):
    run(tmp_path)
    (damaged,) = tmp_path.rglob("*.code")
    damaged.write_bytes(DAMAGE["zeroed page"](damaged.read_bytes()))
    rivals = [start_python("-c", PROGRAM, ASCEND_JIT_CACHE_DIR=tmp_path) for _ in range(2)]
    assert [finish(rival)[0] for rival in rivals] == ["3\n"] * 2
    assert run(tmp_path) == ("3", False)


def doubled(number):
    return 2 * number


def tripled(number):
    return 3 * number


class Compiles(Observer):
    count = 0

    def compiling(self):
        self.count += 1


def start(function):
    """The function's value at 7 after a fresh load, and whether that compiled it."""
    compiles = Compiles()
    with observed_by(compiles):
        return entry_point(function)(7), compiles.count > 0


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_JIT_CACHE_DIR", str(tmp_path))
    cache.cache_folder.cache_clear()
    yield tmp_path
    cache.cache_folder.cache_clear()


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_rebuilt_and_never_unpickled(root, monkeypatch, kind):
    assert start(doubled) == (14, True)
    (file,) = root.rglob("*.code")
    file.write_bytes(DAMAGE[kind](file.read_bytes()))
    with monkeypatch.context() as patch:
        patch.setattr(cache, "pickle", None)
        assert start(doubled) == (14, True)
    assert start(doubled) == (14, False)


def test_swapped_files_are_rebuilt(root):
    start(doubled), start(tripled)
    one, other = root.rglob("*.code")
    first, second = one.read_bytes(), other.read_bytes()
    one.write_bytes(second)
    other.write_bytes(first)
    assert [start(doubled), start(tripled)] == [(14, True), (21, True)]


def test_a_file_from_other_sources_is_rebuilt(root, monkeypatch):
    start(doubled)
    cache.cache_folder().rename(root / "edited")
    monkeypatch.setattr("ascend_jit.engine.compiler.cache_folder", lambda: root / "edited")
    assert start(doubled) == (14, True)


@pytest.mark.parametrize("cause", [errno.EROFS, errno.ENOSPC])
def test_a_read_only_or_full_cache_serves_what_it_holds(root, monkeypatch, cause):
    def refuse(*_):
        raise OSError(cause, os.strerror(cause))

    start(doubled)
    monkeypatch.setattr(Path, "replace", refuse)
    assert start(doubled) == (14, False)
    with pytest.warns(AscendWarning, match="cache-unwritable"):
        assert start(tripled) == (21, True)
    assert len(list(cache.cache_folder().iterdir())) == 1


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
