"""Fixtures for testing kernels. Every pytest run loads this, so it imports only what is used."""

from collections.abc import Callable
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "make `import asc` resolve to the ascend-jit emulator"
    parser.getgroup("ascend-jit").addoption("--pyasc", action="store_true", help=text)
    parser.addini("pyasc", text, type="bool", default=False)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This is early enough for a conftest.py that imports `asc`."""
    if getattr(early_config.known_args_namespace, "pyasc", False) or early_config.getini("pyasc"):
        _install_pyasc()


def pytest_configure(config: pytest.Config) -> None:
    """For when a conftest.py names this plugin, which is too late for the hook above."""
    if config.getoption("pyasc") or config.getini("pyasc"):
        _install_pyasc()


def _install_pyasc() -> None:
    from ascend_jit import pyasc

    pyasc.install()


@pytest.fixture
def ascend_launch() -> Callable[..., Any]:
    """`c, tiling = ascend_launch(kernel, a, b, bias)`: tile, allocate and launch."""
    from ascend_jit.regress.testing import launch

    return launch


@pytest.fixture
def assert_matmul() -> Callable[..., None]:
    """`assert_matmul(c, a, b, bias, tiling=tiling)`: fails with where the mismatches lie."""
    from ascend_jit.regress import testing

    return testing.assert_matmul


@pytest.fixture
def assert_cases() -> Callable[..., Any]:
    """`assert_cases("suite.toml")`: runs the cases in a worker, and fails unless all pass."""
    from ascend_jit.regress import asserting

    return asserting.assert_cases
