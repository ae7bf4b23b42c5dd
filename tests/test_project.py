"""The docs' examples run, the docs list the codes, and the layers hold."""

import ast
import re

import pytest

import ascend_jit as aj
from tests.support import ROOT, finish, start_python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {page: re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES}
LAYERS = [
    "cli", "pytest_plugin.py", "regress", "tuning", "pyasc", "workers", "verify", "ops", "mc2",
    "ascendc", "device", "timing", "host", "engine", "schedule",
]  # fmt: skip


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    finish(start_python("-W", "error::UserWarning", "-c", "\n".join(EXAMPLES[page]), cwd=tmp_path))


def test_every_diagnosis_is_documented():
    sources = [*ROOT.glob("ascend_jit/ascendc/*.py"), *ROOT.glob("ascend_jit/device/*.py")]
    text = "".join(source.read_text() for source in sources)
    codes = set(re.findall(r'(?:KernelError|warn|warn_once)\(\s*"([a-z0-9-]+)"', text))
    manual = "".join(page.read_text() for page in PAGES)
    assert len(codes) > 20
    assert {code for code in codes if f"`{code}`" not in manual} == set()


def test_imports_point_down():
    package = ROOT / "ascend_jit"
    for source in package.rglob("*.py"):
        layer = source.relative_to(package).parts[0]
        if layer in ("__init__.py", "__main__.py"):
            continue
        above = LAYERS[: LAYERS.index(layer)] if layer in LAYERS else LAYERS
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ascend_jit"):
                names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
                reached = {name.split(".")[1] for name in names if "." in name}
                assert not reached & set(above), source


def test_every_public_name_exists():
    for module in (aj, aj.host, aj.ascendc):
        assert all(hasattr(module, name) for name in module.__all__)


def test_tiling_starts_without_the_slow_imports():
    program = (
        "import sys, ascend_jit as aj; aj.make_tiling(aj.Problem(9, 9, 9)); print(*sys.modules)"
    )
    assert not {"numba", "ml_dtypes"} & set(finish(start_python("-c", program))[0].split())
