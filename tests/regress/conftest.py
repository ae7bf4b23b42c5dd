import json
import shlex

import pytest
from click.testing import CliRunner

from ascend_jit.cli import main
from ascend_jit.regress.suite import load
from ascend_jit.workers import Pool, map_items


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cases_in(folder):
    """The cases in a file with this content. Its name says nothing of its kind."""

    def read(content):
        (folder / "cases").write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(load(["cases"], {})[0])

    return read


@pytest.fixture
def command(folder):
    """Run a command line, with real worker processes, and insist on its exit status."""

    def invoke(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


class WorkerHere:
    def __init__(self, function, prepare):
        self.function = function

    def run(self, item, time_limit):
        return next(map_items(self.function, [item], Pool()))

    def close(self):
        pass


@pytest.fixture
def quick(command, monkeypatch):
    """`command` with the cases in this process, since a worker takes seconds to start."""

    def here(function, items, pool, **_):
        return map_items(function, items, Pool())

    monkeypatch.setattr("ascend_jit.regress.runner.map_items", here)
    monkeypatch.setattr("ascend_jit.regress.fuzzing.asking.Worker", WorkerHere)
    return command


@pytest.fixture
def results(folder):
    def read(out="out"):
        lines = [json.loads(line) for line in (folder / out / "results.jsonl").open("rb")]
        by_id = {line["id"]: line for line in lines}
        assert len(by_id) == len(lines)
        return by_id

    return read
