"""The batch calls: checking one, and running it or each of its steps."""

from collections import deque

from ascend_jit.base.enums import GM, SPACES, UB, CubeFormat
from ascend_jit.base.errors import KernelError, shorten, unsupported
from ascend_jit.base.integers import INT32_MAX, as_int, round_up
from ascend_jit.base.regions import Region
from ascend_jit.checking.outputs import Output, Outputs
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.ordering import Actor
from ascend_jit.matmul_api import asynchronous, shares, ub_results
from ascend_jit.matmul_api.batch_layout import start_of
from ascend_jit.matmul_api.batch_plan import BatchCall, as_one, plan_batch, summed_group
from ascend_jit.matmul_api.batch_rules import INTERLEAVED
from ascend_jit.matmul_api.config import BatchMode
from ascend_jit.matmul_api.cursor import Parked
from ascend_jit.matmul_api.inputs import required_inputs
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.operand_types import LayoutMode
from ascend_jit.matmul_api.settings import Input
from ascend_jit.matmul_api.spec import N
from ascend_jit.matmul_api.walk import Walk

_MIX_FORM = "IterateBatch(gm, batchA, batchB, enSequentialWrite, ...)"
_CUBE_FORM = "SetBatchNum(batchA, batchB) and IterateBatch(gm, enPartialSum, enAtomic, ...)"


def wrong_form(mm: Instance, cause: str) -> KernelError:
    mode, form = ("CUBE_ONLY", _CUBE_FORM) if mm.spec.cube_only else ("MIX", _MIX_FORM)
    return KernelError(
        "bad-batch", f"This batch call does not fit: {cause}. In {mode}, use {form}."
    )


def batch_sizes(batchA: int, batchB: int) -> tuple[int, int]:
    sizes = as_int(batchA, "batchA"), as_int(batchB, "batchB")
    if not 0 < min(sizes) <= max(sizes) <= INT32_MAX or max(sizes) % min(sizes):
        raise KernelError(
            "bad-batch",
            f"batchA and batchB are {shorten(sizes)}; they must be positive, and one must divide "
            "the other.",
        )
    return sizes


def iterate_batch(
    mm: Instance, call: BatchCall, c: Pointer, is_partial_sum: bool, sync: bool, is_awaited: bool
) -> None:
    a, b, actor = _begin(mm, call, c, is_partial_sum, sync)
    target = c if c.buffer.is_global else ub_results.scratch_for(mm.core, c, call.name)
    _run(mm, call, a, b, mm.settings.bias, target, actor)
    if target is not c:
        ub_results.copy_in(mm.core, c, target, call.name)
    _finish(mm, call, actor, is_awaited)


def iterate_steps(
    mm: Instance, call: BatchCall, steps: int, is_partial_sum: bool, sync: bool, is_awaited: bool
) -> None:
    """IterateNBatch, whose steps go along the layouts, into the workspace."""
    spec, workspace, layout = mm.spec, mm.settings.workspace, mm.spec.a.layout
    if workspace is None:
        raise KernelError(
            "call-order", f"{call.name} has nowhere to write. Call SetWorkspace first."
        )
    if steps < 1:
        raise KernelError("bad-batch", f"batchLoop is {steps}; it must be at least 1.")
    (a, trans_a), (b, trans_b), actor = _begin(mm, call, workspace, is_partial_sum, sync)
    (a_axes, b_axes, c_axes), first_bias = spec.layouts, mm.settings.bias
    results = max(max(call.batches) // max(summed_group(spec), 1), 1)
    unit = spec.c.dtype.c0 if spec.c.format is CubeFormat.ND_ALIGN else 1
    padded_axes = c_axes._replace(d=round_up(c_axes.d, unit))
    mm.cursor.steps = deque()
    for step in range(steps):
        own_a = a.advanced(start_of(layout, a_axes, step * call.batches[0])), trans_a
        own_b = b.advanced(start_of(layout, b_axes, step * call.batches[1])), trans_b
        c = workspace.advanced(start_of(spec.c.layout, padded_axes, step * results))
        # A chip moves the bias on even when isBiasBatch is False.
        bias = first_bias and first_bias.advanced(step * results * c_axes.d)
        regions = _run(mm, call, own_a, own_b, bias, c, actor)
        if not (sync or is_awaited):
            mm.cursor.steps.append(Parked(step, c, regions, actor.publish()))
    _finish(mm, call, actor, is_awaited)


def next_step(mm: Instance, sync: bool) -> Parked:
    steps = mm.cursor.steps
    if not steps:
        raise KernelError(
            "call-order",
            "GetBatchTensorC has no step to take. Call it once per step of an IterateNBatch made "
            "with sync=False and waitIterateBatch=False.",
        )
    if sync:
        mm.doubt("The vendor documents GetBatchTensorC only with sync=False; its code takes both.")
    step = steps.popleft()
    mm.core.learn(step.done)
    return step


def copy_step_in(mm: Instance, step: Parked, ub: Pointer, call: str) -> None:
    kind, n = mm.spec.c, mm.spec.share[N]
    if kind.format is CubeFormat.ND and n % kind.dtype.c0:
        mm.launch.forbid(
            "not-on-a2",
            f"{call} into UB has rows of {n}, no multiple of 32 bytes. Make C ND_ALIGN.",
        )
    ub_results.copy_tile_in(mm.core, ub, step.pointer, None, call)
    for region in step.regions:  # rows keep their pitch
        copy = ub_results.bringing(call, ub.dtype, GM, region.moved(-region.start))
        mm.core.issue(copy, ub.moved(region.start), step.pointer.moved(region.start))


def _begin(
    mm: Instance, call: BatchCall, c: Pointer, is_partial_sum: bool, sync: bool
) -> tuple[Input, Input, Actor]:
    name, mode, limit = call.name, mm.spec.config.batchMode, mm.spec.tiling.BatchNum
    if not (mode and mm.spec.a.layout):
        raise KernelError(
            "bad-config",
            f"{name} has the layout {mm.spec.a.layout.name} and the batchMode {mode.name}, "
            "and NONE has no batch loop. Set both, in the MatmulTypes and the MatmulConfig.",
        )
    if mode is BatchMode.BATCH_LESS_THAN_L1 and max(call.batches) > limit:
        raise KernelError(
            "bad-batch",
            f"{name} asks for {max(call.batches)} products, and a chip stops at the tiling's "
            f"BatchNum of {limit}. Call SetBatchNum on the host's tiler, even for NORMAL.",
        )
    if is_partial_sum:
        raise unsupported(f"{name} with enPartialSum")
    if fault := _destination_fault(mm, c, call.is_sequential, sync):
        raise KernelError("bad-batch", f"{name} {fault}")
    if min(call.strides) < 0 or max(call.strides) > INT32_MAX:
        raise KernelError(
            "bad-batch", f"The matrix strides are {shorten(call.strides)}; use 0 to {INT32_MAX}."
        )
    (a, b, _), (batch_a, batch_b) = mm.spec.layouts, call.batches
    if mm.spec.a.layout is not LayoutMode.NORMAL and a.g != b.g and a.g * batch_b != b.g * batch_a:
        mm.doubt(
            f"{name} has batchA = {batch_a} and batchB = {batch_b}, and the vendor documents that "
            f"they are in the ratio of A's and B's G, {a.g} to {b.g}. Pass whole groups."
        )
    if not (mm.is_direct or mm.port.pending.a or mm.port.pending.b) and mm.settings.a:
        mm.launch.warn_once(
            "settings-lost",
            f"In MIX, {name} ignores its batch sizes unless a SetTensor comes with it. Set a "
            "tensor again.",
        )
    mm.take_cube(name, sync)
    mm.take_l0c(name)
    return *required_inputs(mm, name), mm.core if sync else mm.core.start_background()


def _destination_fault(mm: Instance, c: Pointer, is_sequential: bool, sync: bool) -> str | None:
    (m, n, _), kind, base = mm.settings.shape, mm.spec.c, mm.spec.base
    if c.buffer.is_global:
        if is_sequential and SPACES[kind.position] == GM:  # or it is on its way to UB
            return "to GM needs enSequentialWrite=False."
    elif c.buffer.space != UB or not sync:
        return "writes to GM, or with sync=True to UB."
    elif kind.format is CubeFormat.ND and n % kind.dtype.c0:
        return f"into UB has rows of {n}, no multiple of 32 bytes. Make C ND_ALIGN."
    if is_sequential and (kind.layout in INTERLEAVED or m > base[0] or n > base[1]):
        return (
            f"with enSequentialWrite needs a C of one base block, {base[:2]}, in neither BSNGD "
            f"nor SBNGD. It is {(m, n)} in {kind.layout.name}."
        )
    return None


def _run(
    mm: Instance,
    call: BatchCall,
    a: Input,
    b: Input,
    bias: Pointer | None,
    c: Pointer,
    actor: Actor,
) -> list[Region]:
    """Returns where the results go, counted from `c`."""
    core, spec, settings, outputs = mm.core, mm.spec, mm.settings, mm.launch.parts[Outputs]
    spaces = bias.buffer.space if bias else None, c.buffer.space
    share = plan_batch(
        spec, settings.shape, settings.org, (a[1], b[1]), *spaces, core.hf32_mode, call
    )
    for (pointer, _), stack in zip((a, b), share.stacks, strict=True):
        for start, matrix in (
            (pointer, stack.first),
            (pointer.moved(stack.last_offset), stack.last),
        ):
            shares.check_places(core, (start, matrix))
            shares.check_inside(core, start, matrix)
        if stack.whole:
            outputs.expect_input(pointer.buffer, stack.whole)
    shares.check_places(core, (c, share.c))
    products, group = max(call.batches), summed_group(spec)
    if core.recording:
        from ascend_jit.matmul_api.profiling import Timer

        picks = [[i % p.modulus + i // p.divisor for i in range(products)] for p in share.batch[:2]]
        timer = Timer(mm, a, b, bias is not None, share.plan, zip(*picks, strict=True))
        timer.store(actor, share.plan.step_count, call.name, c, call.atomic)
    if (
        c.buffer.is_global and not c.buffer.is_workspace
    ):  # one of just the layout's size is to be filled
        whole = as_one(spec.layouts[2], share.c.matrix) if spec.c.format is CubeFormat.ND else None
        fits = whole and whole.rows * whole.pitch == c.buffer.end - c.buffer.start
        outputs.expect(c.buffer, Output(whole) if whole and fits else None)

    for index, operation in enumerate(share.operations):
        walk = Walk(core, share.plan, (a[0], b[0], bias or NOWHERE, NOWHERE))
        walk.actor, first_step = actor, index * share.plan.step_count
        inputs = (a[0], b[0], NOWHERE, NOWHERE) if index else walk.inputs
        walk.issue(operation, c, inputs, first_step, c.address, in_order=group > 1)
    if len(share.operations) > 1:
        settings.bias = None  # the sum over G has switched it off for good
        if products > group:
            mm.launch.warn_once(
                "bias-first-group-only",
                f"{call.name} sums {products // group} groups over G, and a chip gives the bias "
                "only to the first. Call SetBias and then it once per group.",
            )
    return share.results


def _finish(mm: Instance, call: BatchCall, actor: Actor, is_awaited: bool) -> None:
    if is_awaited and actor.starter is not None:
        asynchronous.promise(mm, actor.publish(), call.name)
    if not mm.spec.cube_only:
        mm.end()
