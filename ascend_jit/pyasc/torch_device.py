"""torch's device "npu", played by the CPU. Nothing here imports torch before the program does."""

import re
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from ascend_jit.pyasc.errors import refuse_other_names

_NPU = re.compile(r"npu(:\d+)?")

on_import: list[Callable[[Any], object]] = []  # each is called with torch, once it is there


def prepare(torch: Any) -> None:
    """Map "npu" to "cpu" in every torch call of this thread, and add torch_npu's usual calls."""
    members = {"__torch_function__": _call_on_cpu}
    type("NpuOnCpu", (torch.overrides.TorchFunctionMode,), members)().__enter__()
    torch.Tensor.npu = lambda tensor, *arguments, **keywords: tensor
    if not hasattr(torch, "npu"):
        torch.npu = ModuleType("torch.npu")
        vars(torch.npu).update(
            is_available=lambda: True,
            device_count=lambda: 1,
            current_device=lambda: 0,
            set_device=lambda device: None,
            synchronize=lambda device=None: None,  # a launch has ended by the time it returns
        )
        refuse_other_names(torch.npu)
    for callback in on_import:
        callback(torch)


def fill_torch_npu(module: ModuleType) -> None:
    vars(module)["npu"] = import_module("torch").npu
    refuse_other_names(module)


def _call_on_cpu(
    mode: Any, function: Any, types: Any, arguments: Any = (), keywords: Any = None
) -> Any:
    named = {name: _on_cpu(value) for name, value in (keywords or {}).items()}
    return function(*map(_on_cpu, arguments), **named)


def _on_cpu(value: Any) -> Any:
    return "cpu" if isinstance(value, str) and _NPU.fullmatch(value) else value
