from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The reference data beside the checkout, which other people's licences keep out of it."""
    if not SHARED.is_dir():
        pytest.skip("the reference data folder ../shared is absent")
    return SHARED


_variants = {}


@pytest.fixture
def variant_log():
    """Instruction sets that passed, and whether each ran on its own instructions."""
    return _variants


def pytest_terminal_summary(terminalreporter):
    for label, is_native in (("natively", True), ("with stand-in instructions", False)):
        if names := [name for name, native in _variants.items() if native == is_native]:
            terminalreporter.write_line(f"Engine variants run {label}: {', '.join(names)}")
