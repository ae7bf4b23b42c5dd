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


def pytest_collection_modifyitems(items):
    """The variants' tests are the longest. Last in a parallel run, they would leave a core idle."""
    items.sort(key=lambda item: item.path.name != "test_variants.py")


def pytest_terminal_summary(terminalreporter):
    """Say which instruction sets passed, and whether each ran on its own instructions."""
    passed = [dict(report.user_properties) for report in terminalreporter.getreports("passed")]
    for label, is_native in (("natively", True), ("with stand-in instructions", False)):
        if names := [run["variant"] for run in passed if run.get("is_native") is is_native]:
            terminalreporter.write_line(f"Engine variants run {label}: {', '.join(sorted(names))}")
