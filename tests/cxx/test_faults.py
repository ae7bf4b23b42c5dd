"""What C++ itself can do wrong in a kernel. Each fault has a twin that is silent."""

import signal
import time

import numpy as np
import pytest

import ascend_jit as aj
from tests.cxx.building import SOURCES, ended, library, line
from tests.support import raises, start_python, warns

pytestmark = pytest.mark.usefixtures("each_compiler")

FAULTS = {
    "null_pointer": ("bad-address", "a null pointer", "store"),
    "wild_pointer": ("bad-address", "0x123456789000", None),
    "past_the_end": ("out-of-bounds", "`out`", None),
    "far_before": ("out-of-bounds", "-100000000", None),
    "constant": ("bad-address", "crashed", None),
    "division": ("division-by-zero", "divided by zero", None),
    "in_ceil": ("division-by-zero", "divided by zero", None),
    "assertion": ("assert", "`!errs(wrong)` is false. core 1 of two", None),
    "trap": ("assert", "Trap", None),
    "recursion": ("stack-overflow", "recursion", "depth"),
    "huge_local": ("stack-overflow", "large local array", "huge"),
    "exits": ("crash", "exit(0)", None),
    "aborts": ("crash", "abort", None),
    "racy": ("race", "`out`", None),
    "racy_scan": ("race", "element 8 of `out`", None),
    "polls": ("deadlock", "`out`", None),
    "under_a_destructor": ("out-of-bounds", "GetValue", None),
}


def launch(name, wrong):
    out = np.zeros((2, 16), np.int32)
    getattr(library("faults.asc"), name)[2](out, wrong)
    return out[:, 0].tolist()


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_its_core_and_line_and_the_next_launch_works(name):
    code, fragment, mark = FAULTS[name]
    with pytest.raises(aj.KernelError) as caught:
        launch(name, True)
    assert caught.value.code == code, caught.value
    for part in (fragment, "ore 1, ", line("faults.asc", mark or name)):
        assert part in str(caught.value)
    assert launch(name, False) == [7, 7]


def test_a_diagnosis_names_the_callers():
    with raises("bad-address", f"(called from {line('faults.asc', 'null_pointer')})"):
        launch("null_pointer", True)


def test_a_call_through_a_null_pointer():
    with raises("bad-address", "Core 1", "null pointer"):
        launch("wild_jump", True)
    assert launch("wild_jump", False) == [7, 7]


def test_none_is_a_null_address():
    with raises("bad-address", "null pointer", line("faults.asc", "store")):
        library("faults.asc").null_pointer[1](None, False)


def test_a_signed_overflow_warns_and_wraps():
    with warns("int-overflow") as caught:
        assert launch("overflows", True) == [7, 7]
    assert line("faults.asc", "overflows") in str(caught[0].message)
    assert launch("overflows", False) == [7, 7]


def test_ctrl_c_stops_an_endless_loop_and_says_where():
    child = start_python(
        "-uc",
        "import numpy, signal, ascend_jit as aj\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"kernel = aj.cxx.load({str(SOURCES / 'faults.asc')!r}).endless\n"
        "out = numpy.zeros(32, 'int32')\n"
        "try: kernel[2](out, True)\n"
        "except KeyboardInterrupt as stop: print(stop)\n"
        "kernel[2](out, False); print(out.sum())",
    )
    assert [child.stdout.readline() for _ in range(2)] == ["looping\n"] * 2
    time.sleep(0.5)
    child.send_signal(signal.SIGINT)
    out, err = ended(child)
    assert "Core 1, " in out and line("faults.asc", "endless") in out, err
    assert out.endswith("14\n")
