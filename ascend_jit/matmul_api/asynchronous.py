"""Calls that return before the cube has finished, and the waits that go with them."""

import functools
from collections import deque

from ascend_jit.base.enums import GM, SPACES, UB
from ascend_jit.base.errors import KernelError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at
from ascend_jit.checking.bounds import require_memory
from ascend_jit.checking.counters import MAX_COUNT
from ascend_jit.engine.instructions import AWAITED, WRITTEN
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import marking
from ascend_jit.machine.operations import Kind, altered, barrier
from ascend_jit.machine.ordering import Clock
from ascend_jit.matmul_api import shares, ub_results
from ascend_jit.matmul_api.cursor import Parked, Promise
from ascend_jit.matmul_api.inputs import current_walk
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.results import expect_copies
from ascend_jit.matmul_api.walk import Walk


def iterate(mm: Instance) -> bool:
    """The first call starts every tile, and the later ones only count them."""
    mm.take_cube("Iterate", sync=False)
    walk, cursor = current_walk(mm, "Iterate"), mm.cursor
    has_tile = walk.next_step == 0 or cursor.iterates_left > 0
    if walk.next_step == 0:
        mm.take_l0c("Iterate")
        _start_all_tiles(mm, walk)
    elif has_tile:
        cursor.iterates_left -= 1
    mm.end()
    return has_tile


def next_tile(mm: Instance, call: str) -> Parked:
    cursor = mm.cursor
    if not cursor.tiles:
        cause = "no Iterate(sync=False) has started any"
        if cursor.tiles is not None:
            cause = f"all {cursor.tiles.maxlen} have been taken"
        raise KernelError(
            "call-order",
            f"{call} waits for an asynchronous tile, and {cause}. A chip would hang or return "
            "stale data. Call it once for each tile of the share.",
        )
    tile = cursor.tiles.popleft()
    mm.core.learn(tile.done)
    return tile


def copy_next_tile(mm: Instance, ub: Pointer, call: str, after: str = ub_results.ARRIVAL) -> None:
    tile = next_tile(mm, call)
    region = tile.regions[0] if tile.regions else None
    if mm.spec.padded_in_ub:
        scratch = ub_results.scratch_for(mm.core, ub, call)
        ub_results.copy_tile_in(mm.core, scratch, tile.pointer, region, call, after="")
        ub_results.copy_in(mm.core, ub, scratch, call, mm.spec.padded_in_ub, after)
    else:
        ub_results.copy_tile_in(mm.core, ub, tile.pointer, region, call, after=after)


def start_copy(mm: Instance, ub: Pointer, call: str) -> None:
    copy_next_tile(mm, ub, call, after="MTE2_MTE2")
    size = ub_results.size_of(mm.core, ub, call)
    mm.core.issue(marking(call, Kind.SET, ub.dtype, size, AWAITED), ub)
    mm.cursor.arriving += ((ub, size),)


def finish_copies(mm: Instance, call: str) -> None:
    for ub, size in mm.cursor.arriving:
        mm.core.issue(altered(marking(call, Kind.WAIT, ub.dtype, size, WRITTEN), "MTE2_MTE2"), ub)
    mm.core.issue(barrier(call, ub_results.ARRIVAL))
    mm.cursor.arriving = ()


def promise(mm: Instance, done: Clock, call: str) -> None:
    """The cube will set the object's flag when this call is done, for `wait` to take."""
    cursor, launch = mm.cursor, mm.launch
    if cursor.awaited is None:
        cursor.awaited = deque()
        if not mm.core.is_cube:  # a dual master's cube has no need to wait
            check = functools.partial(_require_all_awaited, launch, mm.core.name, cursor.awaited)
            launch.final_checks.append(check)
    cursor.awaited.append(Promise(call, launch.locate(), done))
    if len(cursor.awaited) > MAX_COUNT and not mm.core.is_cube:
        launch.forbid(
            "flag-overflow",
            f"{call} makes {len(cursor.awaited)} calls that are still to be waited for, and the "
            f"object's flag counts to {MAX_COUNT}. Wait sooner, or only for the last call.",
        )


def _require_all_awaited(launch: Launch, who: str, awaited: deque[Promise]) -> None:
    if awaited:
        call, site, _ = awaited[0]
        wait = "WaitIterateAll" if call == "IterateAll" else "WaitIterateBatch"
        message = (
            f"{call} asks for a flag when it is done, and no {wait} takes it. It stays set, so the "
            "next kernel may run ahead. Wait for it, or do not ask."
        )
        launch.forbid("unpaired-flag", message, who, line_at(site))


def wait(mm: Instance, call: str, flag: str) -> None:
    mm.require_vector_core(call)
    if not mm.cursor.awaited:
        raise KernelError(
            "call-order",
            f"{call} has nothing to wait for, which hangs a chip. It follows one call made "
            f"with sync=False and {flag}=True.",
        )
    mm.core.learn(mm.cursor.awaited.popleft().done)


def _start_all_tiles(mm: Instance, walk: Walk) -> None:
    """Send every tile to its slot in the workspace."""
    call, spec, settings, count = "Iterate(sync=False)", mm.spec, mm.settings, walk.plan.step_count
    if SPACES[spec.c.position] != UB:
        raise KernelError(
            "bad-config",
            f"{call} needs C's MatmulType in VECIN, not {spec.c.position.name}. For a "
            "result in GM, use IterateAll with sync=False.",
        )
    workspace, (base_m, base_n, _) = settings.workspace, spec.base
    needed = count * base_m * base_n * spec.c.dtype.size
    size = f"{count} tiles of {base_m} x {base_n} need {needed} bytes per core"
    if workspace is None:
        raise KernelError(
            "no-workspace", f"{call} has nowhere to put its tiles: {size}. Call SetWorkspace."
        )
    require_memory(workspace.buffer, f"{call}'s workspace")
    if not workspace.buffer.holds(Region.contiguous(workspace.address, needed)):
        left = workspace.buffer.end - workspace.address
        raise KernelError(
            "short-workspace",
            f"For {call}, {size}, and from SetWorkspace's offset `{workspace.buffer.name}` "
            f"has {max(left, 0)}. Allocate that much for each vector core, after the system's.",
        )
    expect_copies(mm)
    c = ub_results.as_plain(shares.result_matrix(spec, settings.shape, settings.org, GM), GM)
    walk.actor, walk.clocks = mm.core.start_background(), []
    regions, clocks = walk.write_slots(workspace, c, range(count), 0, call), iter(walk.clocks)
    mm.cursor.tiles = tiles = deque[Parked](maxlen=count)
    for step, region in enumerate(regions):
        slot = workspace.advanced(step * base_m * base_n)
        tiles.append(
            Parked(step, slot, [region], next(clocks)) if region else Parked(step, slot, [], {})
        )
    walk.next_step, mm.cursor.iterates_left = count, count - 1
