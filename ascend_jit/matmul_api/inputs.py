"""Starting a walk from a Matmul's settings, and checking that it may go on."""

import numpy as np

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.enums import HOST, CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.base.layouts import Axis, Matrix
from ascend_jit.base.packing import INDEX_C0, SCALE_MASK, SIGNED_AT, expand_sparse, scale_fault
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import check_bounds, require_aligned
from ascend_jit.machine.memory import NOWHERE, Pointer, host_pointer
from ascend_jit.machine.moves import read
from ascend_jit.matmul_api import shares
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.plan import plan_for
from ascend_jit.matmul_api.settings import Input
from ascend_jit.matmul_api.spec import K, N, OrgShape
from ascend_jit.matmul_api.walk import Walk

_VECTOR_ALIGNMENT = 16  # bytes


def current_walk(mm: Instance, call: str) -> Walk:
    """The walk under way, or a new one if the settings restarted it."""
    cursor, log = mm.cursor, mm.core.log
    walk = cursor.walk
    if walk is None:
        cursor.walk = walk = _start_walk(mm, call)
        cursor.tiles = None
    elif walk.next_step == walk.plan.step_count:
        return walk
    elif walk.changed_by:
        raise changed_in_mid_walk(walk)
    for name, index, fetched in (("A", 0, cursor.fetched_a), ("B", 1, cursor.fetched_b)):
        if fetched is None or walk.is_in_place:
            continue
        if writes := log.writes_since([fetched[0].regions[index]], fetched[1]):
            fail(
                "stale-input",
                f"{call} uses an {name} that {writes[0].describe()} changed after it was "
                f"fetched, and L1 may still hold the old values. Call SetTensor{name} again.",
            )
    now = walk, log.serial
    cursor.fetched_a = now if walk.inputs[0].buffer.is_global else None
    cursor.fetched_b = now if walk.inputs[1].buffer.is_global else None
    return walk


def changed_in_mid_walk(walk: Walk) -> KernelError:
    return KernelError(
        "call-order",
        f"{walk.changed_by} came in the middle of a walk over the tiles. Call it before "
        "SetTensorA and SetTensorB, which restart the walk.",
    )


def required_inputs(mm: Instance, call: str) -> tuple[Input, Input]:
    a, b = mm.settings.a, mm.settings.b
    if a is None or b is None:
        name = "A" if a is None else "B"
        fix = f". Call SetTensor{name} first."
        if mm.port.discarded_by:
            fix = (
                f": in MIX, {mm.port.discarded_by} discarded the setters before it. Call it first."
            )
        raise KernelError("call-order", f"{call} has no {name}{fix}")
    offset = a[0].address - a[0].buffer.start
    if offset % _VECTOR_ALIGNMENT and mm.spec.a.format is CubeFormat.VECTOR:
        raise KernelError(
            "bad-address",
            f"A is VECTOR and starts at byte {offset}; a chip needs a multiple of "
            f"{_VECTOR_ALIGNMENT}. Use the ND format, which needs no alignment.",
        )
    if not (a[0].buffer.is_global and b[0].buffer.is_global):
        require_aligned(a[0], "SetTensorA")
        require_aligned(b[0], "SetTensorB")
    if not (mm.spec.config.enableReuse or mm.settings.data_pointer):
        mm.doubt(
            "The config has enableReuse = False, which the vendor documents only with an address "
            "from SetSelfDefineData. Call that first, or leave enableReuse on."
        )
    if mm.spec.constant_org and mm.settings.org is mm.spec.org:  # there was no SetOrgShape
        _use_constant_pitches(mm, mm.spec.constant_org, (a[1], b[1]), call)
    return a, b


def _use_constant_pitches(
    mm: Instance, org: OrgShape, transposes: tuple[bool, bool], call: str
) -> None:
    """A chip ignores the run-time tiling's. Python has always used them, and so only warns."""
    spec, settings = mm.spec, mm.settings
    tiled, constant = (shares.pitches(spec, each, *transposes) for each in (spec.org, org))
    if tiled == constant:
        return
    mm.launch.warn_once(
        "tiling-mismatch",
        f"A fully constant tiling makes M, N, Ka and Kb {org[:4]}, whatever the run-time one has, "
        f"so on a chip {call} takes the wrong pitches. Call SetOrgShape{spec.org[:4]} first.",
        topic="pitches",
    )
    if not mm.launch.is_lenient:
        settings.org = org


def _start_walk(mm: Instance, call: str) -> Walk:
    spec, settings, core = mm.spec, mm.settings, mm.core
    if spec.a.layout:
        raise KernelError(
            "bad-config",
            f"{call} computes one product, and this Matmul has the batch layout "
            f"{spec.a.layout.name}. Call IterateBatch, or drop the layouts.",
        )
    given = (a, trans_a), (b, trans_b) = required_inputs(mm, call)
    shape, bias, quant, first_k = settings.shape, settings.bias, settings.quant, 0
    if spec.config.enableKdimReorderLoad:
        first_k = _first_k(mm)
    fetches_a, fetches_b = spec.template.fetches
    is_staged = (
        fetches_a or a.buffer.space == HOST,
        fetches_b or b.buffer.space == HOST or spec.b.isSparse,
    )
    plan = plan_for(
        spec,
        shape,
        settings.org,
        (trans_a, trans_b),
        is_staged,
        (a.nibble, b.nibble),
        bias.buffer.space if bias else None,
        (quant[0].buffer.space, quant[1]) if quant else None,
        core.hf32_mode,
        first_k,
    )
    if True in is_staged:
        stored = shares.input_matrices(spec, shape, settings.org, trans_a, trans_b)
        a = _staged(mm, stored[0], a) if is_staged[0] else a
        b = _staged(mm, stored[1], b) if is_staged[1] else b
    shares.check_places(core, (a, plan.a), (b, plan.b))
    if spec.is_quantised:
        _check_scales(mm, call)
    walk = Walk(core, plan, (a, b, bias or NOWHERE, quant[0] if quant else NOWHERE))
    if core.recording:
        from ascend_jit.matmul_api.profiling import Timer

        walk.timer = Timer(mm, *given, bias is not None, plan)
    return walk


def _first_k(mm: Instance) -> int:
    """Where enableKdimReorderLoad starts. Init fixes that, whatever SetTail does to K."""
    spec, k = mm.spec, mm.settings.shape[K]
    first = mm.core.block.index % ceil_div(spec.share[K], spec.k_chunk) * spec.k_chunk
    if first < k:
        return first
    mm.doubt(
        "With enableKdimReorderLoad, the vendor's code starts this core at a chunk of the tiling's "
        "K that SetTail has cut off, and its loop over K then never ends. Tile for the shorter K."
    )
    return 0


def _staged(mm: Instance, matrix: Matrix, pointer: Pointer) -> Pointer:
    """A share that is not in memory as the cube reads it, as plain rows on the host."""
    if pointer.buffer.space == HOST:
        return _filled(mm, matrix, pointer)
    if mm.spec.template.fetches[matrix.name == "B"]:
        return mm.callbacks.fetch(mm, matrix, pointer)
    return _expanded(mm, matrix, pointer)


def _filled(mm: Instance, matrix: Matrix, scalar: Pointer) -> Pointer:
    name, shape = matrix.name, (matrix.rows.extent, matrix.columns.extent)
    if name == "B" or mm.spec.a.format is not CubeFormat.SCALAR:
        mm.doubt(
            f"{name} is a number, which fills it here. The vendor documents that, but its code for "
            "the A2 takes a number only for an A in the SCALAR format, and ignores any other. "
            "Pass a tensor."
        )
    mm.core.log.hold(shape[0] * shape[1] * scalar.dtype.size)
    return host_pointer(f"the scalar {name}", np.full(shape, scalar.buffer.array[0]))


def _expanded(mm: Instance, b: Matrix, pointer: Pointer) -> Pointer:
    """A sparse B's share, with its zeros put back."""
    core, index, n, k = mm.core, mm.settings.sparse_index, b.rows.extent, b.columns.extent
    if index is None:
        raise KernelError("call-order", "B is sparse and has no index. Call SetSparseIndex first.")
    if k % 4 or b.columns.whole % 4:
        raise KernelError(
            "bad-shape",
            f"B is sparse, with K = {k} of {b.columns.whole}. Both must be multiples of 4.",
        )
    kept = b._replace(columns=Axis("K", k // 2, b.columns.whole // 2, b.columns.stride // 2))
    share = shares.input_share(kept, mm.spec.config.intrinsicsCheck)
    shares.check_places(core, (pointer, share))
    shares.check_inside(core, pointer, share)
    values = read(core, pointer, share.region, "The sparse B").view(np.int8)
    if b.format is CubeFormat.NZ:
        values = shares.rows_of_blocks(values, n)[:, : k // 2]
    block_stride = round_up(b.rows.whole, FRACTAL) * INDEX_C0
    region = Region.of(0, ceil_div(k, 8 * INDEX_C0), block_stride, n * INDEX_C0)
    indices = shares.rows_of_blocks(read(core, index, region, "The sparse index"), n)
    core.log.hold(n * k)
    dense = np.ascontiguousarray(expand_sparse(values, indices[:, : ceil_div(k, 8)]))
    return host_pointer("the expanded B", dense)


def _check_scales(mm: Instance, call: str) -> None:
    if mm.settings.quant is None:
        raise KernelError(
            "bad-quant",
            f"{mm.spec.a.dtype} to {mm.spec.c.dtype} is quantised, and {call} has no "
            "scale. Call SetQuantScalar or SetQuantVector first.",
        )
    pointer, is_per_column = mm.settings.quant
    count = mm.settings.shape[N] if is_per_column else 1
    region, name = Region.contiguous(0, 8 * count), f"The vector of {count} scales"
    check_bounds(
        mm.core, pointer, region.moved(pointer.address), name, lambda _: (name, "Check its offset.")
    )
    parameters = read(mm.core, pointer, region, "The vector of scales").view(np.uint64)[0]
    if fault := scale_fault(parameters & np.uint64(SCALE_MASK)):
        raise KernelError("bad-quant", fault)
    is_signed = parameters >> np.uint64(SIGNED_AT) & np.uint64(1)
    if mm.spec.c.dtype.is_integer and not is_signed.all():
        mm.launch.warn_once(
            "quant-unsigned",
            f"C is int8, but a parameter has bit {SIGNED_AT} clear, so a chip stores 0 to 255. "
            "Make it with pack_quant, which sets that bit.",
        )
