import shutil

import numpy as np
import pytest

from ascend_jit.regress import assert_matmul, launch
from kernels.multi_core import multi_core
from tests.support import ROOT, finish, raises, start_python

A, B, BIAS = np.ones((40, 24), np.float16), np.ones((24, 70), np.float16), np.ones(70, np.float32)
PYTEST = ("-m", "pytest", "-p", "ascend_jit.pytest_plugin", "-p", "no:cacheprovider")


def test_the_assertion_says_where():
    c, tiling = launch(multi_core, A, B, BIAS, cores=4)
    assert (c == 25).all()
    assert_matmul(c, A, B, BIAS, tiling=tiling)
    c[39, 68:] = np.nan
    with pytest.raises(AssertionError) as caught:
        assert_matmul(c, A, B, BIAS, tiling=tiling)
    assert f"rows: 39. Wrong columns: 68-69. Cores: {tiling.usedCoreNum - 1}." in str(caught.value)


def test_a_misspelt_argument_is_refused():
    with raises("bad-argument", "transb"):
        launch(multi_core, A, B, BIAS, transb=True)


def run_pytest(folder, test, *options):
    (folder / "test_it.py").write_text(test)
    settings = {"PYTHONPATH": ROOT, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    return finish(start_python(*PYTEST, *options, cwd=folder, **settings))[0]


def test_an_unrelated_run_imports_nothing_heavy(folder):
    test = "import sys\ndef test(): assert not {'numpy', 'click', 'asc'} & set(sys.modules)"
    assert "1 passed" in run_pytest(folder, test)


def test_the_fixtures_and_the_flag(folder):
    shutil.copy(ROOT / "kernels" / "multi_core.py", folder)
    (folder / "conftest.py").write_text("import asc")
    test = """
import numpy as np
from multi_core import multi_core

def test(ascend_launch, assert_matmul):
    inputs = np.ones((4, 8), "f2"), np.ones((8, 4), "f2"), np.ones(4, "f4")
    assert_matmul(ascend_launch(multi_core, *inputs)[0], *inputs)
"""
    assert "1 passed" in run_pytest(folder, test, "--pyasc")
