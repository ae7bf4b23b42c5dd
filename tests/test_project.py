"""The docs' examples run, the docs list the codes, and the layers hold."""

import ast
import inspect
import re

import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.base.calls import forms_of
from ascend_jit.base.diagnoses import SILENCEABLE
from tests.support import ROOT, finish, start_python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = {page: re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES}
CALLS = {n: call for n in ac.__all__ if inspect.isfunction(call := getattr(ac, n))}
LAYERS = [
    "cli", "pytest_plugin.py", "regress", "tuning", "trial", "cxx", "pyasc", "workers", "verify",
    "ops", "mc2", "ascendc", "matmul_api", "timing", "checking", "machine", "casefiles", "host",
    "engine", "schedule", "files", "chips", "base",
]  # fmt: skip
KERNEL_SIDE = ("cxx", "pyasc", "mc2", "ascendc", "matmul_api", "checking", "machine")


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    for folder in ("kernels", "suites"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    finish(start_python("-W", "error::UserWarning", "-c", "\n".join(EXAMPLES[page]), cwd=tmp_path))


def test_the_reference_matches_the_declarations(tmp_path):
    finish(start_python("docs/make_reference.py", str(tmp_path)))
    generated, kept = (
        {path.name: path.read_text() for path in (docs / "reference.md", *docs.glob("reference/*"))}
        for docs in (tmp_path, ROOT / "docs")
    )
    assert "| `dataLen` | uint32_t | 0 | bytes |" in generated["memory.md"]
    assert generated == kept, "Run `make reference`."
    words = set(re.findall(r"\w+", "".join(generated.values())))
    assert {name for name in CALLS if name != "kernel"} <= words


def works_on_tensors(call):
    """Of the four areas' calls, those that take a tensor, unless they only set a register."""
    _, _, *modules = call.__module__.split(".")
    is_unit = modules[0] in ("copies", "cube", "vector", "advanced") and "registers" not in modules
    return is_unit and any("Tensor" in str(inspect.signature(form)) for form in forms_of(call))


def test_every_call_that_moves_data_or_computes_names_its_pipe():
    texts = {name: call.__doc__ for name, call in CALLS.items() if works_on_tensors(call)}
    named = {name for name, text in texts.items() if "PIPE_" in text}
    assert {"DataCopy", "Fixpipe", "Add"} <= named
    # Another spelling of a call may refer to that one.
    refers = {name for name, text in texts.items() if named & set(re.findall(r"\w+", text))}
    assert set(texts) - named - refers == set()


def codes_in(pattern, *folders):
    sources = (source for folder in folders for source in (ROOT / folder).rglob("*.py"))
    return {
        code
        for source in sources
        for code in re.findall(rf'(?:{pattern})\(\s*"([a-z0-9-]+)"', source.read_text())
    }


DIAGNOSIS = "KernelError|fail|forbid|warn|warn_once"


def test_every_diagnosis_is_documented():
    codes = codes_in(DIAGNOSIS, *(f"ascend_jit/{name}" for name in KERNEL_SIDE))
    page = (ROOT / "docs/diagnoses.md").read_text()
    assert len(codes) > 40
    assert {code for code in codes if f"`{code}`" not in page} == set()
    errors = page[page.index("## Errors") : page.index("## Warnings")]
    listed = re.findall(r"`([a-z0-9-]+)`( \*)?", "".join(re.findall(r"\n\|.*?\|", errors)))
    assert all((code in SILENCEABLE) == bool(star) for code, star in listed)


def test_every_check_has_its_twins():
    codes = codes_in(DIAGNOSIS, *(f"ascend_jit/{name}" for name in KERNEL_SIDE[3:]))
    assert codes - codes_in("twins|warned", "tests/diagnoses", "tests/mc2") == set()


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (page.name, file, anchor)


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
    for module in (aj, *(getattr(aj, name) for name in aj._MODULES)):
        assert all(hasattr(module, name) for name in module.__all__)


def test_tiling_starts_without_the_slow_imports():
    program = (
        "import sys, ascend_jit as aj; aj.make_tiling(aj.Problem(9, 9, 9)); print(*sys.modules)"
    )
    assert not {"numba", "ml_dtypes"} & set(finish(start_python("-c", program))[0].split())


@pytest.mark.parametrize("module", ["cli.run", "cxx.running.names"])
def test_kernels_start_without_the_types_that_they_do_not_use(module):
    program = f"import sys, ascend_jit.{module}; print(*sys.modules)"
    assert "ml_dtypes" not in finish(start_python("-c", program))[0].split()


@pytest.mark.parametrize("command", ["regress", "tiling", "cc", "bisheng", "env"])
def test_commands_that_emulate_nothing_themselves_start_without_numba(command):
    program = f"import sys, ascend_jit.cli.{command}; print(*sys.modules)"
    assert "numba" not in finish(start_python("-c", program))[0].split()


def private_names_from_elsewhere(tree):
    """The private attributes and imports that a module uses, and does not define."""
    used, defined = set(), {"_replace", "_fields", "_asdict", "_make", "_getframe", "_exit"}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute):
            is_own = isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
            (defined if is_own else used).add(node.attr)
        elif isinstance(node, ast.ImportFrom):
            used.update(alias.name for alias in node.names)
    return {name for name in used - defined if name.startswith("_") and not name.endswith("_")}


def test_no_module_touches_anothers_private_names():
    assert private_names_from_elsewhere(ast.parse("self._own = mm._tiling")) == {"_tiling"}
    sources = (ROOT / "ascend_jit").rglob("*.py")
    found = {str(s): private_names_from_elsewhere(ast.parse(s.read_text())) for s in sources}
    assert {source: names for source, names in found.items() if names} == {}
