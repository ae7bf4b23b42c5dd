"""Sharing steps out among threads, and watching a long round."""

import threading
import time

import pytest

from ascend_jit.engine import dispatch
from ascend_jit.engine.observer import Observer, observed_by
from ascend_jit.engine.threads import share_out
from tests.engine.test_rounds import Case
from tests.oracle import assert_same_bits


@pytest.mark.parametrize("threads", [0, 1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_results_come_in_order(count, threads):
    assert share_out([lambda i=i: i for i in range(count)], threads) == list(range(count))


def test_steps_run_side_by_side():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(share_out([meeting.wait] * 3, 3)) == [0, 1, 2]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_waits_for_running_steps_and_drops_the_rest(failing, error):
    meeting, finished = threading.Barrier(2, timeout=30), []

    def fail():
        meeting.wait()
        raise error

    def linger():
        meeting.wait()
        time.sleep(0.2)
        finished.append("running")

    steps = [linger, lambda: finished.append("waiting")]
    steps.insert(failing, fail)
    with pytest.raises(error):
        share_out(steps, 2)
    assert finished == ["running"]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_watched_round_reports_all_its_work(monkeypatch, threads):
    monkeypatch.setattr(dispatch, "_LONG_WORK", 0)
    case, observer, reports = Case((200, 300, 200)), Observer(), []
    observer.advanced = reports.append
    with observed_by(observer):
        dispatch.Round(case.shares(100), threads).finish()
    assert sum(reports) == 200 * 300 * 200
    assert_same_bits(case.c, case.expected())


def test_an_interrupt_stops_a_watched_round(monkeypatch):
    monkeypatch.setattr(dispatch, "_POLL_SECONDS", 0.001)
    case, observer = Case((512, 512, 512)), Observer()

    def interrupt(_):
        raise KeyboardInterrupt

    observer.advanced = interrupt
    jobs = case.shares(512) * 20_000  # a minute's work
    start = time.monotonic()
    with observed_by(observer), pytest.raises(KeyboardInterrupt):
        dispatch.Round(jobs, 1).finish()
    assert time.monotonic() - start < 20
