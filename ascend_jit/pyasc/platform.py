"""`asc.runtime.config` and `asc.lib.runtime`: the chip that a program has chosen."""

from enum import Enum
from typing import Any

from ascend_jit import host
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.chips import CHIPS, DEFAULT_SOC, find_chip
from ascend_jit.pyasc.enums import numbered
from ascend_jit.pyasc.errors import BadType, Partial


class Backend(Enum):
    """The vendor's simulator or a chip. Here both are the emulator."""

    Model = "Model"
    NPU = "NPU"


Platform: Any = Enum("Platform", {chip.name.replace("-", "_"): chip.name for chip in CHIPS})  # type: ignore[misc]
KernelType = numbered(
    "KernelType",
    "AIV_ONLY AIC_ONLY MIX_AIV_HARD_SYNC MIX_AIC_HARD_SYNC MIX_AIV_1_0 MIX_AIC_1_0 MIX_AIC_1_1 "
    "MIX_AIC_1_2",
)
_chosen = Platform(DEFAULT_SOC)


def _as_platform(soc_version: Any) -> Any:
    return Platform(find_chip(getattr(soc_version, "value", soc_version)).name)


def set_platform(
    backend: Backend | str,
    soc_version: Any = None,
    device_id: int | None = None,
    check: bool = True,
) -> None:
    """Choose the chip. There is no device to pick, and no driver to `check`."""
    global _chosen
    if getattr(backend, "value", backend) not in tuple(Backend.__members__):
        raise InputError("bad-argument", f"The backend is {shorten(backend)}; use Model or NPU.")
    _chosen = _as_platform(DEFAULT_SOC if soc_version is None else soc_version)


def get_soc_version() -> Any:
    return _chosen


def current_stream(device_id: int | None = None) -> int:
    """A handle to pass to launches, which all run in order."""
    return 0


def synchronize() -> None:
    """Wait for the launches, each of which has ended by the time it returns."""


class PlatformAscendC(Partial):
    """A chip, as the tilers take it."""

    def __init__(self, soc_version: Any) -> None:
        self._emulated = host.PlatformAscendC(_as_platform(soc_version).value)


def host_platform(platform: Any) -> host.PlatformAscendC:
    if not isinstance(platform, PlatformAscendC):
        raise BadType(
            "bad-argument", f"A tiler takes get_ascendc_platform(), not {shorten(platform)}."
        )
    return platform._emulated


class PlatformAscendCManager:
    @staticmethod
    def get_instance(soc_version: Any = None) -> PlatformAscendC:
        return PlatformAscendC(_chosen if soc_version is None else soc_version)


def get_ascendc_platform() -> PlatformAscendC:
    return PlatformAscendC(_chosen)
