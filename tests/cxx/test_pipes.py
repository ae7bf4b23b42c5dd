"""In C++, a fault of synchronisation stops the launch, also in calls that the runtime repeats."""

import numpy as np
import pytest

from ascend_jit import AscendWarning
from ascend_jit.cli.cc import cc
from ascend_jit.cxx.building.command_line import read_command_line
from ascend_jit.cxx.building.flags import auto_sync_flag
from tests.cxx.building import library, line
from tests.support import raises, warns

MISTAKES = [
    "none",
    "lateSlip",
    "noBarrier",
    "noLastWait",
    "atomicLeftOn",
    "overlap",
    "sameOverlap",
    "freed",
    "lateFree",
    "lateSecondSet",
    "atomicOverlap",
]
X = np.arange(64 * 64, dtype=np.float32)


def launch(mistake, name="doubled", **options):
    y = np.zeros_like(X)
    getattr(library("pipes.asc", **options), name)[1](X, y, MISTAKES.index(mistake))
    return y


def test_the_right_kernels_are_silent(each_compiler):
    assert (launch("none") == 2 * X).all()
    assert (launch("none", "queued") == X).all()


@pytest.mark.parametrize(
    ("name", "mistake", "code", "marks"),
    [
        ("doubled", "lateSlip", "pipe-race", ["first", "load"]),
        ("doubled", "overlap", "pipe-race", ["again"]),
        ("doubled", "noLastWait", "unpaired-flag", ["release"]),
        ("doubled", "atomicLeftOn", "mode-left-on", ["atomic"]),
        ("queued", "freed", "use-after-free", ["late"]),
        ("queued", "lateFree", "use-after-free", ["store"]),
        ("doubled", "atomicOverlap", "pipe-race", ["merge"]),
    ],
)
def test_a_mistake_stops_the_launch_and_names_its_lines(name, mistake, code, marks):
    with raises(code, *(line("pipes.asc", mark) for mark in marks)):
        launch(mistake, name)


def test_copies_of_equal_values_onto_each_other_only_warn():
    with warns("pipe-race"):
        assert (launch("sameOverlap") == 2 * X).all()


def test_a_repeated_barrier_finds_an_event_that_is_set_twice():
    with warns("unpaired-flag"), raises("unpaired-flag", line("pipes.asc", "hang")):
        launch("lateSecondSet", "queued")


@pytest.mark.parametrize(
    ("name", "codes"), [("paced", {"pipe-race", "flag-overflow"}), ("reloaded", {"pipe-race"})]
)
def test_races_that_the_vendors_examples_have_only_warn(name, codes):
    kernel = getattr(library("pipes.asc"), name)[1]
    kernel(X, X, 1)
    with pytest.warns(AscendWarning) as caught:
        kernel(X, X, 16)
    assert {each.message.code for each in caught} == codes


def test_a_vector_barrier_is_needed_only_without_auto_sync():
    launch("noBarrier")
    launch("none", auto_sync=False)
    with raises("pipe-race", line("pipes.asc", "second"), "PipeBarrier<PIPE_V>"):
        launch("noBarrier", auto_sync=False)


@pytest.mark.parametrize(("flag", "is_on"), [("=off", False), ("=on", True), ("", True)])
def test_the_compilers_own_flag(flag, is_on):
    given = read_command_line(["--cce-auto-sync=off", f"--cce-auto-sync{flag}", "kernel.asc"])
    assert given.preprocessor[-1] == auto_sync_flag(is_on)
    context = cc.make_context("cc", [f"--cce-auto-sync{flag}", "kernel.asc", "-o", "demo"])
    assert context.params["auto_sync"] == ("on" if is_on else "off")
