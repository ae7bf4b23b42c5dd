"""A user's `path.py:name`: collected as source where the suite is read, and run only in a worker.

The modules beside it that it imports go with it, so editing one changes the case's definition.
"""

import ast
import functools
import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.files.paths import find_file
from ascend_jit.files.text import read_bytes

_MAX_SOURCE_BYTES = 2**22
_MAX_MODULES = 500
_MAIN = "_ascend_jit_user_code"


class ModuleSource(NamedTuple):
    module: str
    path: str
    text: bytes
    is_package: bool


class Code(NamedTuple):
    name: str
    sources: tuple[ModuleSource, ...]  # the named file first
    digest: str
    parameters: tuple[str, ...]  # as far as the source shows them
    imports_asc: bool

    def __repr__(self) -> str:
        return f"{self.digest}:{self.name}"

    def __str__(self) -> str:
        return f"{self.sources[0].path}:{self.name}"


_collected: dict[tuple[Path, str], tuple[Code, list[float]]] = {}  # a grid names one many times


def collect(reference: str, folder: Path) -> Code:
    file, _, name = reference.strip().rpartition(":")
    file = file.removesuffix(":")  # as pytest spells it
    if not file.lower().endswith(".py") or not name.isidentifier():
        raise InputError(
            "bad-case",
            f"{shorten(reference)} is not of the form path.py:name. "
            "A kernel may also be path.cpp:name.",
        )
    path = find_file(file, folder)
    code, stamps = _collected.get((path, name), (None, None))
    if code is None or stamps != _stamps(code):
        code = _collect(path, name)
        _collected[path, name] = code, _stamps(code)
    return code


def _stamps(code: Code) -> list[float]:
    return [os.path.getmtime(s.path) if os.path.exists(s.path) else 0 for s in code.sources]


def _collect(path: Path, name: str) -> Code:
    sources = {_MAIN: ModuleSource(_MAIN, str(path), read_bytes(path, _MAX_SOURCE_BYTES), False)}
    unread = [sources[_MAIN]]
    imported: set[str] = set()
    added: set[Path] = set()
    while unread:
        added.update(_added_folders(importer := unread.pop()))
        for module in sorted(_imports(importer) - imported):
            imported.add(module)
            source = _find(module, path.parent) or _find(module, Path.cwd())
            if source := source or _find_in_one(module, added):
                sources[module] = source
                unread.append(source)
        if len(sources) > _MAX_MODULES:
            raise InputError(
                "bad-case", f"{path} imports over {_MAX_MODULES} local modules. Install them."
            )
    parameters = [
        argument.arg
        for node in _parsed(sources[_MAIN]).body
        if isinstance(node, ast.FunctionDef) and node.name == name
        for argument in node.args.args + node.args.kwonlyargs
    ]
    digest = hashlib.sha256(repr([(s.module, s.text) for s in sources.values()]).encode())
    found = tuple(sources.values())
    return Code(name, found, digest.hexdigest(), tuple(parameters), "asc" in imported)


def _parsed(source: ModuleSource) -> ast.Module:
    try:
        return ast.parse(source.text, source.path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError("bad-kernel", f"{source.path} is not valid Python: {error}.") from None


def _imports(source: ModuleSource) -> set[str]:
    """Every module that an import statement may load, with its parents."""
    names: list[list[str]] = []
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            own = source.module.split(".") + [""] * source.is_package
            base = own[: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            names += [[*base, alias.name] for alias in node.names]
    foreign = {"ascend_jit", *sys.stdlib_module_names}
    return {
        ".".join(parts[: end + 1])
        for parts in names
        if parts[0] not in foreign
        for end in range(len(parts))
    }


def _added_folders(source: ModuleSource) -> Iterator[Path]:
    """Those that it may put on `sys.path`, as far as its texts show without running it."""
    if b"sys.path" not in source.text:
        return
    starts = [*Path(os.path.abspath(source.path)).parents][:3]
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Expr | ast.Assign) and "__file__" in ast.unparse(node):
            yield from starts
        if isinstance(node, ast.Expr | ast.Assign):
            texts = [each for each in ast.walk(node) if isinstance(each, ast.Constant)]
            texts.sort(key=lambda each: (each.lineno, each.col_offset))
            if tail := "/".join(each.value for each in texts if isinstance(each.value, str)):
                paths = (tail, *(f"{start}/{tail}" for start in starts))
                yield from (Path(os.path.abspath(each)) for each in paths if os.path.isdir(each))


def _find_in_one(module: str, folders: set[Path]) -> ModuleSource | None:
    """The folders are guesses, so nothing counts that is installed, or that two of them have."""
    found = [source for folder in folders if (source := _find(module, folder))]
    return found[0] if len(found) == 1 and not find_spec(module.partition(".")[0]) else None


def _find(module: str, root: Path) -> ModuleSource | None:
    folder = root.joinpath(*module.split("."))
    for path in (folder / "__init__.py", folder.with_name(folder.name + ".py")):
        if os.path.isfile(path):
            is_package = path.name == "__init__.py"
            return ModuleSource(module, str(path), read_bytes(path, _MAX_SOURCE_BYTES), is_package)
    is_namespace = os.path.isdir(folder) and any(folder.glob("*.py"))
    return ModuleSource(module, str(folder), b"", True) if is_namespace else None


class _Importer(MetaPathFinder, Loader):
    """Imports one `Code`'s modules from memory, apart from any other's of the same names."""

    def __init__(self, code: Code) -> None:
        self.sources = {source.module: source for source in code.sources}
        self.modules: dict[str, ModuleType] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (source := self.sources.get(fullname)) is None:
            return None
        spec = ModuleSpec(fullname, self, origin=source.path, is_package=source.is_package)
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        exec(compile(source.text, source.path, "exec", dont_inherit=True), vars(module))
        self.modules[module.__name__] = module


_importer_of = functools.lru_cache(maxsize=64)(_Importer)


@contextmanager
def loaded(code: Code) -> Iterator[Any]:
    """The named object. Its modules can be imported for as long as the block lasts."""
    if code.imports_asc:
        from ascend_jit import pyasc

        pyasc.install()
    importer = _importer_of(code)
    hidden = {name: sys.modules.pop(name) for name in importer.sources if name in sys.modules}
    sys.modules.update(importer.modules)
    sys.meta_path.insert(0, importer)
    try:
        if _MAIN not in importer.modules:
            spec = importer.find_spec(_MAIN, None)
            assert spec is not None
            sys.modules[_MAIN] = module_from_spec(spec)
            importer.exec_module(sys.modules[_MAIN])
        if not hasattr(importer.modules[_MAIN], code.name):
            raise InputError("bad-kernel", f"{code.sources[0].path} does not define {code.name}.")
        yield getattr(importer.modules[_MAIN], code.name)
    finally:
        sys.meta_path.remove(importer)
        for name in importer.sources:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
