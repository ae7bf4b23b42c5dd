import pytest
from click.testing import CliRunner

from ascend_jit.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and insist on its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
