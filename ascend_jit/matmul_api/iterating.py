"""The two ways to run one product: tile by tile, or all at once."""

from ascend_jit.base.enums import L0C, L1, UB
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.machine.memory import Pointer
from ascend_jit.matmul_api import asynchronous, pairing
from ascend_jit.matmul_api.inputs import changed_in_mid_walk, current_walk
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.results import deliver, expect_copies
from ascend_jit.matmul_api.walk import Walk
from ascend_jit.schedule.walk import ORDER_M


def iterate(mm: Instance, is_partial_sum: bool, co1: Pointer | None) -> bool:
    cursor = mm.cursor
    mm.take_cube("Iterate")
    walk = current_walk(mm, "Iterate")
    if walk.next_step == walk.plan.step_count:
        cursor.holder = None
        return False
    earlier, first = cursor.holder, walk.next_step
    if is_partial_sum and cursor.taken:
        earlier = _taken_walk(*cursor.taken)
    mm.take_l0c("Iterate", is_partial_sum)
    if is_partial_sum:
        _add_onto(co1 or earlier, walk)
        if walk.timer:
            walk.timer.doubt("enPartialSum")
        mm.settings.bias = None  # until the next SetBias
    walk.next_step += 2 if mm.spec.takes_pairs and _has_pair(walk) else 1
    walk.fetch("Iterate")
    if walk.timer:
        walk.timer.multiply(mm.core, walk.next_step, "Iterate", is_held=not mm.core.is_cube)
    if co1 is not None:
        expect_copies(mm)
        walk.write_sums(co1, first)
    else:
        cursor.holder, cursor.held_steps = walk, range(first, walk.next_step)
        mm.core.tile_inputs = walk.regions
    return True


def held_walk(mm: Instance) -> Walk:
    walk = mm.cursor.holder
    if walk is None:
        raise KernelError(
            "call-order",
            "GetTensorC has no tile to write, and a chip would wait for ever. Call it once "
            "after each Iterate that returns True, and before End.",
        )
    if walk.changed_by:
        raise changed_in_mid_walk(walk)
    return walk


def take_tile(
    mm: Instance, walk: Walk, target: Pointer, atomic: int, is_packed: bool, sync: bool
) -> None:
    cursor, steps = mm.cursor, mm.cursor.held_steps
    if is_packed and steps.stop - steps.start > 1:
        raise unsupported("A sequential write of OUTER_PRODUCT's two tiles")
    cursor.holder, cursor.taken, mm.core.tile_inputs = None, (walk, mm.core.log.serial), ()
    if not sync and not target.buffer.is_global:
        raise KernelError(
            "call-order",
            "GetTensorC(sync=False) into UB follows a synchronous Iterate. Give both the same "
            "`sync`.",
        )
    walk.actor = mm.core if sync else mm.core.start_background()
    deliver(mm, walk, steps, target, atomic, is_packed, "GetTensorC")
    walk.actor = mm.core


def iterate_all(
    mm: Instance,
    target: Pointer,
    atomic: int,
    is_sequential: bool,
    is_awaited: bool,
    is_fake: bool,
    sync: bool,
) -> None:
    core, is_paired = mm.core, mm.spec.is_paired
    if mm.spec.cube_only and not sync:
        mm.ignore_sync("IterateAll")
        sync, is_awaited = True, False
    _require_all_at_once(mm, target, sync, is_awaited, is_fake)
    is_fake = is_fake and not mm.is_direct  # it is a message, which a cube core never sends
    mm.take_cube("IterateAll", sync and not is_paired)
    done = {}
    if pairing.join_request(mm, is_fake) if is_paired else not is_fake:
        walk = current_walk(mm, "IterateAll")
        is_relayed = is_paired and not pairing.runs_own_requests(mm)
        walk.actor = core if sync or is_relayed else core.start_background()
        steps = range(walk.next_step, walk.plan.step_count)
        if not steps:
            raise KernelError(
                "call-order",
                "IterateAll has no tile left, so a chip would compute nothing. Call SetTensorA or "
                "SetTensorB again to restart the walk.",
            )
        mm.take_l0c("IterateAll")
        walk.next_step = steps.stop
        is_packed = is_sequential and target.buffer.is_global and not mm.is_direct
        if is_packed:
            target = target.advanced(steps.start * mm.spec.base[0] * mm.spec.base[1])
        deliver(mm, walk, steps, target, atomic, is_packed, "IterateAll")
        done = {} if sync else walk.actor.publish()
    if is_paired:
        pairing.announce_result(mm, is_awaited=sync or is_awaited)
        if sync:
            pairing.await_result(mm)
    if is_awaited:
        asynchronous.promise(mm, done, "IterateAll")
    if not mm.spec.cube_only:
        mm.end()


def _has_pair(walk: Walk) -> bool:
    """OUTER_PRODUCT takes two neighbours that share a block of one operand."""
    plan, step = walk.plan, walk.next_step
    if step + 1 == plan.step_count:
        return False
    p, axis = plan.product, int(plan.product.order == ORDER_M)
    here, there = plan.tile(step), plan.tile(step + 1)
    span = p.group * (p.base_m, p.base_n)[axis]
    return here[1 - axis] == there[1 - axis] and here[axis] // span == there[axis] // span


def _taken_walk(walk: Walk, serial: int) -> Walk:
    """L0C keeps a taken tile's sums. Here they are computed again, from the same inputs."""
    is_in_l1 = any(pointer.buffer.space == L1 for pointer in walk.inputs)
    if is_in_l1 or walk.core.log.writes_since(walk.regions, serial):
        raise unsupported(
            "enPartialSum onto a taken tile whose inputs are in L1 or have changed",
            "Call GetTensorC only after the last Iterate.",
        )
    return walk


def _add_onto(earlier: Walk | Pointer | None, walk: Walk) -> None:
    tile = walk.plan.product.base_m, walk.plan.product.base_n
    if earlier is None:
        raise KernelError(
            "call-order",
            "enPartialSum has no sums in L0C to add onto, so a chip would start from junk. "
            "Begin with a plain Iterate, and call End only after the last one.",
        )
    for product in (w.plan.product for w in (earlier, walk) if isinstance(w, Walk)):
        if (shape := (product.m, product.n)) != tile:
            raise KernelError(
                "call-order",
                f"enPartialSum needs a share of exactly one base block, {tile}, not {shape}. "
                "Pin the tiling's baseM and baseN to the share.",
            )
    if isinstance(earlier, Walk):
        walk.continue_from(earlier)
    else:
        walk.sums = earlier


def _require_all_at_once(
    mm: Instance, target: Pointer, sync: bool, is_awaited: bool, is_fake: bool
) -> None:
    spec, buffer, fault = mm.spec, target.buffer, None
    if spec.lacks_iterate_all:
        raise KernelError("bad-config", spec.lacks_iterate_all)
    if (not sync or is_awaited) and (sync or not buffer.is_global):
        fault = "waitIterateAll needs sync=False, and sync=False needs a result in GM."
    if spec.config.isPartialOutput or buffer.space == L0C:
        fault = "isPartialOutput and a C in CO1 have no IterateAll. Use Iterate."
    if is_fake and not (spec.a.ibShare or spec.b.ibShare):
        fault = "fakeMsg only keeps IBShare's cores in step. Drop it, or set ibShare."
    if spec.a.ibShare and spec.b.ibShare and not buffer.is_global:
        fault = "IBShare on both A and B needs a result in GM."
    if fault:
        raise KernelError("bad-config", fault)
    if buffer.space == UB:
        mm.doubt(
            "The vendor documents IterateAll into UB, but its code for the A2 asserts a "
            "position in L1. Iterate and GetTensorC are the safe way."
        )
