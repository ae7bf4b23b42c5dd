"""`REGIST_MATMUL_OBJ`, which parts the cube cores from the vector cores."""

import functools
from typing import Any

from ascend_jit.ascendc.matmul import Matmul, MatmulImpl
from ascend_jit.ascendc.pipe import TPipe
from ascend_jit.ascendc.workspace import require_sys_workspace
from ascend_jit.base.enums import L0C, L1
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.machine.cores import Core, CoreReturned, current_core
from ascend_jit.machine.memory import GmAddress
from ascend_jit.matmul_api.cautions import disagreements
from ascend_jit.matmul_api.spec import TemplateArguments
from ascend_jit.matmul_api.template_rules import check_objects

_MAX_OBJECTS = 4


def REGIST_MATMUL_OBJ(pipe: TPipe, workspace: GmAddress | None, *objects_and_tilings: Any) -> None:
    """Register up to four Matmul objects, each followed by its tiling.

    A lone object may leave its tiling out, and be given it later with `Init`. CUBE_ONLY ignores
    `workspace`.
    """
    core = current_core()
    objects, tilings = objects_and_tilings[::2], objects_and_tilings[1::2]
    count, is_dual_master = len(objects), True
    is_well_formed = isinstance(pipe, TPipe) and (count == 1 or count == len(tilings) > 0)
    for matmul in objects:
        is_well_formed = is_well_formed and isinstance(matmul, Matmul)
        is_dual_master &= is_well_formed and matmul.template.config.enableMixDualMaster
    if not is_well_formed:
        given = ", ".join(type(value).__name__ for value in (pipe, workspace, *objects_and_tilings))
        raise KernelError(
            "bad-registration",
            f"REGIST_MATMUL_OBJ got {shorten(given, 200)}. It takes a TPipe, the system workspace, "
            "and then each Matmul followed by its TCubeTiling.",
        )
    if count > _MAX_OBJECTS:
        raise KernelError(
            "bad-registration",
            f"REGIST_MATMUL_OBJ got {count} objects, and takes at most {_MAX_OBJECTS}. "
            "Reuse an object for products of the same types.",
        )
    if core.objects or core.on_chip_used or not core.launch.mode.cubes:
        _require_first_call(core)
    if not core.launch.cube_only:
        _require_clients(objects)
        require_sys_workspace(core, workspace)
    if not (core.is_cube and core.launch.cube_only):
        _part_ways(core, is_dual_master)
    core.objects = []
    for slot, matmul in enumerate(objects):
        core.objects += [matmul.attach(core, slot, tilings[slot : slot + 1])]
    if count > 1:
        _require_agreement(core, [matmul.template for matmul in objects])


def _require_agreement(core: Core, templates: list[TemplateArguments]) -> None:
    check_objects([each.config for each in templates])
    faults = " ".join(disagreements([(each.a, each.b, each.config) for each in templates]))
    if faults and not core.launch.cube_only:
        core.launch.forbid("not-on-a2", faults)


def _require_clients(objects: tuple[Matmul, ...]) -> None:
    if MatmulImpl in map(type, objects):
        raise KernelError(
            "bad-registration",
            "In MIX, REGIST_MATMUL_OBJ takes no MatmulImpl. Use Matmul; or drop the registration, "
            "and call Init(tiling, pipe) under `if ASCEND_IS_AIC`.",
        )


def _require_first_call(core: Core) -> None:
    if not core.launch.mode.cubes:
        raise KernelError("wrong-mode", "Matmul needs a cube core, and this kernel type has none.")
    if core.objects and not core.launch.cube_only:
        raise KernelError(
            "bad-registration",
            "REGIST_MATMUL_OBJ was already called, and in MIX the cube core never leaves the first "
            "call. Register all the objects at once.",
        )
    for space in (L1, L0C):
        if space in core.on_chip_used and not core.objects:
            raise KernelError(
                "call-order",
                f"InitBuffer took {core.on_chip_used[space]} bytes of {space} before "
                "REGIST_MATMUL_OBJ, which lays Matmul's own buffers over them. Register first; "
                "only UB may come earlier.",
            )


def _part_ways(core: Core, is_dual_master: bool) -> None:
    """Only one kind of core runs the code after registration, unless both are masters."""
    launch = core.launch
    if launch.cube_only:
        core.block.vectors_left_early = True
        raise CoreReturned
    if is_dual_master:
        launch.run_both_kinds()
    elif core.is_cube:
        raise CoreReturned
    else:
        launch.final_checks.append(functools.partial(_require_server, core, launch.locate()))


def _require_server(client: Core, site: int) -> None:
    launch = client.launch
    (cube,) = launch.numbers(of_cubes=True, block=client.block.index)
    if launch.endings.get(cube) == "returned":
        raise KernelError(
            "deadlock",
            f"{placed(client.name, line_at(site))}: REGIST_MATMUL_OBJ waits for "
            f"{launch.name_of(cube).lower()}, which returned without calling it. In MIX both kinds "
            "of core must reach it; move it out of the test for ASCEND_IS_AIV.",
        )
