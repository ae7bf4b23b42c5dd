"""`TPipe` and `REGIST_MATMUL_OBJ`."""

from typing import Any

from ascend_jit.ascendc.matmul import Matmul
from ascend_jit.ascendc.missing import missing_name
from ascend_jit.ascendc.system import require_sys_workspace
from ascend_jit.device.launch import current_core
from ascend_jit.device.memory import GmAddress
from ascend_jit.errors import KernelError, shorten

_MAX_OBJECTS = 4


class TPipe:
    """The owner of a core's on-chip memory, from which Matmul objects take theirs."""

    def __getattr__(self, name: str) -> Any:
        raise missing_name("TPipe", name)


def REGIST_MATMUL_OBJ(pipe: TPipe, workspace: GmAddress | None, *objects_and_tilings: Any) -> None:
    """Register up to four Matmul objects, each followed by its tiling.

    A lone object may leave its tiling out, and be given it later with `Init`.
    """
    core = current_core()
    objects, tilings = objects_and_tilings[::2], objects_and_tilings[1::2]
    is_paired = len(objects) == 1 or len(objects) == len(tilings) > 0
    if not (isinstance(pipe, TPipe) and is_paired and all(isinstance(o, Matmul) for o in objects)):
        given = ", ".join(type(value).__name__ for value in (pipe, workspace, *objects_and_tilings))
        raise KernelError(
            "bad-registration",
            f"REGIST_MATMUL_OBJ got {shorten(given, 200)}. It takes a TPipe, the system workspace, "
            "and then each Matmul followed by its TCubeTiling.",
        )
    if len(objects) > _MAX_OBJECTS:
        raise KernelError(
            "bad-registration",
            f"REGIST_MATMUL_OBJ got {len(objects)} objects, and takes at most {_MAX_OBJECTS}. "
            "Reuse an object for products of the same types.",
        )
    if core.has_registered and not core.launch.cube_only:
        raise KernelError(
            "bad-registration",
            "REGIST_MATMUL_OBJ was already called, and in MIX the cube core never leaves the first "
            "call. Register all the objects at once.",
        )
    require_sys_workspace(workspace)
    core.has_registered = True
    for matmul in objects:
        matmul._attach(core)
    for matmul, tiling in zip(objects, tilings, strict=False):
        matmul.Init(tiling)
