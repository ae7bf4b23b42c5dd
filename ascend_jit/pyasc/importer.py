"""The import hook that answers for `asc`, and that prepares torch when a program imports it."""

import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType

from ascend_jit.base.errors import InputError
from ascend_jit.pyasc import torch_device
from ascend_jit.pyasc.errors import MissingModule, not_emulated


class _AscImporter(MetaPathFinder, Loader):
    """Builds `asc` and its submodules, none of which exists as a file."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] == "asc":
            from ascend_jit.pyasc.names import MODULES  # this imports Numba, so not before now

            if name not in MODULES:
                raise MissingModule("unsupported", not_emulated(name).message)
        elif name != "torch_npu" or PathFinder.find_spec(name) or not find_spec("torch"):
            return None
        return ModuleSpec(name, self, origin="ascend-jit", is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "torch_npu":
            torch_device.fill_torch_npu(module)
        else:
            from ascend_jit.pyasc.names import fill

            fill(module)


class _TorchWatcher(MetaPathFinder, Loader):
    """Lets torch's own loader run, and then teaches torch the device "npu"."""

    def __init__(self) -> None:
        self._is_searching = False
        self._loader: Loader | None = None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            self._loader, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader is not None and module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        torch_device.prepare(module)


_IMPORTER, _WATCHER = _AscImporter(), _TorchWatcher()


def install() -> None:
    """Make `import asc` give the emulator, in this process. A second call changes nothing."""
    if _IMPORTER in sys.meta_path:
        return
    other = sys.modules.get("asc")
    if other is not None and getattr(other, "__loader__", None) is not _IMPORTER:
        raise InputError(
            "bad-setting",
            f"Another `asc` is already imported, from {getattr(other, '__file__', 'elsewhere')}. "
            "Call ascend_jit.pyasc.install() before the first `import asc`.",
        )
    sys.meta_path[:0] = [_IMPORTER, _WATCHER]
    if torch := sys.modules.get("torch"):
        torch_device.prepare(torch)
