import itertools

import pytest

from ascend_jit.workers import Pool, map_items
from tests.support import raises
from tests.workers.chores import chore, cluster, interval, reserved_port

ITEMS = [1, "crash", 2, "hang", 3, "refuse", 0, 4]
OUTCOMES = [12, "crashed", 6, "timed-out", 4, "refused", "exception", 3]


def outcomes(items, pool):
    finished = sorted(map_items(chore, items, pool))
    assert [done.item for done in finished] == items
    return [done.error.code if done.error else done.value for done in finished]


def test_in_this_process():
    assert outcomes(ITEMS[4:], Pool()) == OUTCOMES[4:]


def test_a_crash_or_an_overrun_costs_one_item():
    assert outcomes(ITEMS, Pool(jobs=2, time_limit=1)) == OUTCOMES


def test_large_items_never_run_together():
    finished = map_items(interval, [0.2] * 4, Pool(jobs=2, memory=150), bytes_of=lambda _: 100)
    spans = sorted(done.value for done in finished)
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))


def test_items_are_drawn_only_as_needed():
    numbers = itertools.count(1)
    finished = map_items(chore, numbers, Pool(isolate=True))
    assert next(finished).value == 12
    finished.close()
    assert next(numbers) < 10


@pytest.mark.parametrize("options", [{"jobs": 0}, {"time_limit": float("nan")}, {"memory": -1}])
def test_bad_settings(options):
    with raises("bad-argument"):
        Pool(**options)


def test_on_dask(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("ascend_jit.workers.cluster.WORKERLESS_SECONDS", 0.5)
    with cluster(tmp_path, 1) as (address, (worker,)):
        assert outcomes(ITEMS, Pool(scheduler=address, time_limit=1)) == OUTCOMES
        worker.kill()
        with raises("no-workers", f"dask worker {address}"):
            outcomes([1], Pool(scheduler=address))


def test_an_unreachable_scheduler(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("ascend_jit.workers.cluster.CONNECT_SECONDS", 0.3)
    with reserved_port() as address, raises("scheduler-unreachable", address):
        outcomes([1], Pool(scheduler=address))
