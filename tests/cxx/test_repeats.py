"""Calls that the runtime repeats without Python do the same, and are checked as closely."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.ascendc.copies import issuing
from ascend_jit.cxx.running import repeats
from tests.cxx.building import library, line
from tests.support import raises

pytestmark = pytest.mark.usefixtures("each_compiler")

TURNS = 3000
X = np.arange(16 * TURNS, dtype=np.float32).reshape(TURNS, 16)
FAULTS = [  # in the source's order
    ("out-of-bounds", "`x`", "fetch"),
    ("out-of-bounds", "elements -", "fetch"),
    ("out-of-bounds", "TQue", "fetch"),
    ("bad-address", "multiple of 32", "fetch"),
    ("past-edge", "columns 12-19", "fetch"),
    ("deadlock", "V_MTE3 event 0", "wait"),
    ("deadlock", "is empty", "take"),
    ("unwritten-read", "DataCopy", "store"),
    ("race", "`y`", "store"),
    ("bad-address", "", "crash"),
]


def doubled(fault, bad):
    library("repeats.asc").doubled[2](X, y := np.zeros_like(X), fault, bad)
    return y


@pytest.fixture
def messages(monkeypatch):
    """An item for each message that reaches Python, once a core may repeat them."""
    found, publish = [], repeats.Repeats.publish
    monkeypatch.setattr(repeats.Repeats, "publish", lambda *words: found.append(publish(*words)))
    return found


def test_most_calls_never_reach_python(messages):
    with aj.checks(strict=True):
        np.testing.assert_array_equal(doubled(0, -1), 2 * X)
    assert 0 < len(messages) < TURNS / 10


@pytest.mark.parametrize("fault", range(len(FAULTS)))
def test_a_late_fault_is_caught_on_its_line(fault):
    code, fragment, mark = FAULTS[fault]
    with raises(code, fragment, line("repeats.asc", mark)):
        doubled(fault, 2500)


def test_a_record_keeps_its_operations_when_nothing_else_does(monkeypatch):
    monkeypatch.setattr("ascend_jit.machine.log._MAX_NEW_OPERATIONS", 0)
    monkeypatch.setattr(issuing, "copy_operation", issuing.copy_operation.__wrapped__)
    np.testing.assert_array_equal(doubled(0, -1), 2 * X)


def test_a_repeat_follows_the_modes_and_is_seen_by_reads():
    out, seen = np.full((TURNS, 8), 5, np.float32), np.zeros(TURNS // 100, np.float32)
    library("repeats.asc").modes[1](out, seen)
    np.testing.assert_array_equal(out.T, [np.where(np.arange(TURNS) % 3, 1, 6)] * 8)
    np.testing.assert_array_equal(seen, np.arange(100, TURNS + 1, 100) + out[99::100, 0])


def test_records_are_dropped_when_there_are_many(monkeypatch):
    monkeypatch.setattr(repeats, "_MAX_RECORDS", 12)
    np.testing.assert_array_equal(doubled(0, -1), 2 * X)


def test_a_queue_that_is_dealt_again_is_learnt_again():
    library("repeats.asc").dealt_again[1](out := np.zeros((10, 80), np.float32))
    np.testing.assert_array_equal(out.T, [np.arange(10) % 3] * 80)


def test_a_call_notices_that_its_room_in_ub_has_gone():
    library("repeats.asc").crowded[1](out := np.zeros(64, np.float32), -1)
    assert set(out) == {0.5}
    with raises("on-chip-overflow", "Sigmoid", line("repeats.asc", "crowded")):
        library("repeats.asc").crowded[1](out, 90)


def test_a_fixpipe_is_repeated_at_other_places(messages):
    library("repeats.asc").tiles[1](out := np.zeros((17, 1600), np.float32), -1)
    np.testing.assert_array_equal(out[:16], [np.arange(1600) // 16 % 3 * 8] * 16)
    assert len(messages) < 20
    with raises("past-edge", "columns 1592-1607", line("repeats.asc", "unload")):
        library("repeats.asc").tiles[1](out, 90)


def test_a_named_element_is_checked_once_it_is_used():
    library("repeats.asc").named[1](out := np.zeros(1, np.float32), 90, 89)
    assert out[0] == 6
    with raises("unwritten-read", line("repeats.asc", "named")):
        library("repeats.asc").named[1](out, 90, 90)
