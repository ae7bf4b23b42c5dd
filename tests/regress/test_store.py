"""The results folder, under Windows' rules for open files and on a full disk."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from ascend_jit import InputError
from ascend_jit.regress import store

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs Linux")


@pytest.fixture
def windows(monkeypatch):
    """Refuse to move, replace or delete a file that this process holds open."""

    def refusing(call):
        def checked(*paths, **options):
            held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            if held & set(map(os.path.realpath, paths)):
                raise PermissionError(13, "The file is being used by another process")
            return call(*paths, **options)

        return checked

    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@contextmanager
def files_limited_to(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def ids_in(path):
    return [line.result and line.result["id"] for line in store.read_lines(path)]


@pytest.fixture
def filled(folder):
    """A store with three results, of 30 bytes each."""
    with store.opened(folder, resume=False, overwrite=False) as opened:
        for name in "cab":
            opened.add({"id": name, "status": "pass"})
        yield opened


def test_no_open_file_is_replaced(windows, quick, folder, results):
    with (folder / "held").open("w"), pytest.raises(PermissionError):
        (folder / "held").unlink()
    (folder / "t.csv").write_text("id,m,n,k\na,16,16,16\nb,16,16,32\n")
    quick("regress t.csv --out out")
    (folder / "t.csv").write_text("id,m,n,k\na,32,16,16\nb,16,16,32\n")
    quick("regress t.csv --out out --resume")
    assert [(name, result["m"]) for name, result in results().items()] == [("a", 32), ("b", 16)]
    assert ids_in(folder / "out" / store.SUPERSEDED) == ["a"]
    quick("regress t.csv --out out --overwrite --compare out")
    assert list(results()) == ["a", "b"]


def test_a_result_that_does_not_fit_is_left_out_whole(filled):
    with files_limited_to(100), pytest.raises(InputError, match="--resume continues"):
        filled.add({"id": "d", "status": "pass"})
    assert ids_in(filled.path) == ["c", "a", "b"]


def test_a_sort_that_does_not_fit_leaves_the_store_usable(filled, folder):
    with files_limited_to(50), pytest.raises(InputError, match="unwritable-file"):
        filled.sort("abc")
    assert os.listdir(folder) == [store.RESULTS]
    filled.add({"id": "d", "status": "pass"})
    filled.sort("abcd")
    assert ids_in(filled.path) == ["a", "b", "c", "d"]


def test_results_stay_until_they_are_archived(filled, folder):
    filled.starts.clear()
    with files_limited_to(50), pytest.raises(InputError, match="unwritable-file"):
        filled.keep(lambda result: False)
    assert ids_in(filled.path) == ["c", "a", "b"]
    assert ids_in(folder / store.SUPERSEDED) == []
