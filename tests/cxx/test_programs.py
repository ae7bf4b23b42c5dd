"""`ascend-jit cc`, and the programs that it builds."""

import functools
import shutil
import signal
import subprocess
import time

import pytest

from tests.cxx.building import SOURCES, assert_stopped, ended, line, program, run, succeeded
from tests.support import ROOT

MISTAKES = {
    "readsDevice": ("host-access", "Host, ", "aclrtMemcpy"),
    "savesDevice": ("host-access", "Host, "),
    "skipsSync": ("missing-sync", "aclrtSynchronizeStream", line("host.asc", "fetch")),
    "readsDuringCopy": ("missing-sync", "aclrtMemcpyAsync"),
    "readsAFewBytes": ("missing-sync", "aclrtMemcpyAsync"),
    "loadsDuringCopy": ("missing-sync", "aclrtMemcpyAsync"),
    "buriesALaunch": ("missing-sync", "aclrtSynchronizeStream"),
    "mixesStreams": ("missing-sync", "aclrtStreamWaitEvent"),
    "passesHostMemory": ("bad-address", "Core 0, ", "host's memory"),
    "usesFreed": ("bad-address", "freed memory"),
    "copiesTooMuch": ("out-of-bounds", "bytes 0 to 8192"),
    "misnamesDirection": ("copy-direction", "HOST_TO_DEVICE"),
    "forgetsLaunch": ("bad-launch", "add<<<blocks>>>"),
    "ignoresTiling": ("bad-launch", "blockDim is 0", "note: GetTiling"),
    "reusesTiler": ("bad-launch", "note: GetTiling", "new tiler"),
    "crashes": ("bad-address", "Host, ", "null pointer"),
    "failsInThread": ("assert", "!wrong"),
}
KERNELS = {
    "multi_core": ("FORGET_THE_TAIL", "out-of-bounds", "Call SetTail"),
    "batch_bias_reuse": ("FORGET_THE_REUSE", "out-of-bounds", "isBiasBatch"),
    "fused_leaky_relu": ("FORGET_THE_SHARE", "race", "called from"),
}


@pytest.fixture(scope="session")
def host_for(tmp_path_factory):
    return functools.cache(lambda _: program(tmp_path_factory.mktemp("host"), SOURCES / "host.asc"))


@pytest.fixture
def host(each_compiler, host_for):
    return host_for(each_compiler)


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_passes_and_its_faulty_twin_is_caught(each_compiler, tmp_path, name):
    source, (mistake, code, fragment) = ROOT / f"kernels/{name}.asc", KERNELS[name]
    right = succeeded(run(program(tmp_path, source, "--strict")))
    assert right.stdout.startswith("PASS") and not right.stderr
    assert_stopped(run(program(tmp_path, source, "-D", mistake)), code, fragment, f"{name}.asc:")


@pytest.mark.parametrize("name", MISTAKES)
def test_a_hosts_mistake_names_its_line(host, name):
    assert_stopped(run(host, name, ASCEND_JIT_STRICT=1), *MISTAKES[name], line("host.asc", name))


def test_their_twins_are_silent(host):
    step = succeeded(run(host, *MISTAKES, ASCEND_JIT_STRICT=1))
    assert (step.stdout, step.stderr) == ("7\n" * len(MISTAKES), "")


def test_without_binutils_a_diagnosis_only_lacks_its_lines(host, tmp_path):
    assert_stopped(run(host, "skipsSync", PATH=tmp_path), "missing-sync", "Host: aclrtMemcpy")


def test_the_status_is_mains(host):
    assert (run(host).returncode, run(host, "exits").returncode) == (3, 5)


def test_ctrl_c_says_where_the_program_was(host):
    child = subprocess.Popen(
        [host, "spins"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert child.stdout.readline() == "spinning\n"
    time.sleep(0.5)
    child.send_signal(signal.SIGINT)
    err = ended(child)[1]
    assert child.returncode == 130 and err.startswith("Interrupted: Core 0, ")
    assert line("host.asc", "spin") in err


def test_options_reach_the_program_and_variables_outrank_them(any_compiler, tmp_path):
    options = "--soc", "Ascend910B4", "--strict", "--ignore", "missing-sync"
    built = program(tmp_path, SOURCES / "host.asc", *options)
    assert run(built, "countsCores").stdout == "20\n"
    assert run(built, "countsCores", ASCEND_JIT_SOC="910B2").stdout == "24\n"
    assert run(built, "skipsSync").stdout == "7\n"
    assert_stopped(run(built, "misnamesDirection"), "copy-direction")
    lenient = succeeded(run(built, "misnamesDirection", ASCEND_JIT_STRICT=0))
    assert lenient.stderr.startswith("warning: [copy-direction]")
    assert not succeeded(run(built, "misnamesDirection", ASCEND_JIT_IGNORE="copy-direction")).stderr
    assert_stopped(run(built, ASCEND_JIT_SOC="dav-3510"), "unsupported", "Ascend 950", status=2)


def test_a_program_is_one_file_that_can_move(host, tmp_path):
    moved = tmp_path / "it's $here"
    shutil.copy(host, moved)
    assert run(moved, ASCEND_JIT_IGNORE="").returncode == 3
    moved.write_bytes(host.read_bytes()[:-100])
    assert_stopped(run(moved), "bad-program", "Build it again", status=2)
