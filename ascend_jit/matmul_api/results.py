"""Where a Matmul's tiles go: to global memory, UB, L1 or a callback."""

import functools

from ascend_jit.base.enums import UB, CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.base.layouts import Layout, Matrix
from ascend_jit.checking.outputs import Output, Outputs
from ascend_jit.machine.memory import Pointer
from ascend_jit.matmul_api import shares, ub_results
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.plan import TRIANGLES
from ascend_jit.matmul_api.spec import M, MatmulSpec, N, OrgShape
from ascend_jit.matmul_api.ub_results import TilesAhead
from ascend_jit.matmul_api.walk import Walk


def deliver(
    mm: Instance, walk: Walk, steps: range, target: Pointer, atomic: int, is_packed: bool, call: str
) -> None:
    """Write tiles to their places in C, or packed in consecutive slots."""
    spec, settings, buffer = mm.spec, mm.settings, target.buffer
    if spec.config.isPartialOutput and not is_packed:
        raise KernelError(
            "bad-config", f"isPartialOutput needs enSequentialWrite=True in each {call}."
        )
    if walk.timer:
        walk.timer.store(walk.actor, steps.stop, call, target, atomic)
    if mm.core.index == 0 == steps.start:
        _expect_inputs(mm)
    c = shares.result_matrix(spec, settings.shape, settings.org, buffer.space)
    if not (mm.callbacks.DataCopyOut or buffer.space == UB or is_packed):
        if buffer.is_global and not buffer.is_workspace:
            mm.launch.parts[Outputs].expect(buffer, _output(spec, settings.org, c.format))
        walk.write(target, shares.result_share(c), steps, atomic, call)
        return
    expect_copies(mm)
    if mm.callbacks.DataCopyOut:
        slot = spec.base[M] * spec.base[N] if is_packed else 0
        for index, step in enumerate(steps):
            mm.callbacks.write(mm, walk, step, target.advanced(index * slot), atomic, is_packed)
    elif buffer.space == UB:
        _deliver_to_ub(mm, walk, steps, target, c, is_packed, call)
    else:
        walk.write_slots(target, c, steps, atomic, call)


def _deliver_to_ub(
    mm: Instance, walk: Walk, steps: range, ub: Pointer, c: Matrix, is_packed: bool, call: str
) -> None:
    cursor = mm.cursor
    if is_packed and not mm.spec.padded_in_ub:
        if cursor.ahead is None or not cursor.ahead.has(walk, steps.start):
            cursor.ahead = TilesAhead(walk, c, steps.start, call)
        cursor.ahead.copy_to(ub, steps.start, call)
        return
    scratch, plain = ub_results.scratch_for(mm.core, ub, call), ub_results.as_plain(c, UB)
    if is_packed:
        walk.write_slots(scratch, plain, steps, 0, call)
    else:
        walk.write(scratch, shares.result_share(plain), steps, 0, call)
    ub_results.copy_in(mm.core, ub, scratch, call, mm.spec.padded_in_ub)


def expect_copies(mm: Instance) -> None:
    mm.launch.parts[Outputs].expect_copies(_output(mm.spec, mm.settings.org, None))


def _expect_inputs(mm: Instance) -> None:
    """Where the tiling deals out a whole product, its first core says what must be read."""
    spec, settings, outputs = mm.spec, mm.settings, mm.launch.parts[Outputs]
    m, n, ka, kb, _ = settings.org
    if not (spec.dealing.covers_all and spec.dealing.cores > 1):
        return
    if settings.org != spec.org or ka != kb or any(spec.template.fetches):
        return
    for given, kind, rows, columns in ((settings.a, spec.a, m, ka), (settings.b, spec.b, kb, n)):
        if given is not None and kind.dtype.bits >= 8 and not kind.isSparse:
            pointer, is_transposed = given
            rows, columns = (columns, rows) if is_transposed else (rows, columns)
            c0 = kind.dtype.c0 if kind.format is CubeFormat.NZ else 0
            pitch = kind.dtype.size * (c0 * round_up(rows, FRACTAL) if c0 else columns)
            outputs.expect_input(pointer.buffer, Layout(rows, columns, kind.dtype.bits, pitch, c0))
    if (bias := settings.bias) is not None:
        outputs.expect_input(bias.buffer, Layout(1, n, bias.dtype.bits, n * bias.dtype.size))


@functools.lru_cache(shares.PLANS)
def _output(spec: MatmulSpec, org: OrgShape, format: CubeFormat | None) -> Output | None:
    """The matrix that the tiling promises, unless the kernel has other plans for it.

    It has no `format` where the kernel takes the tiles, to store them itself.
    """
    if org[:4] != spec.org[:4] or spec.policy in TRIANGLES:
        return None
    if org.c_width < org.n or (org.c_width > org.n and format in (None, CubeFormat.NZ)):
        return None
    dtype, c0, pitch = spec.c.dtype, 0, org.c_width
    if format is CubeFormat.NZ:
        c0 = spec.result_c0
        pitch = c0 * (round_up(org.m, FRACTAL) if c0 < FRACTAL else org.m)
    elif format is CubeFormat.ND_ALIGN:
        pitch = round_up(pitch, dtype.c0)
    layout = Layout(org.m, org.n, dtype.bits, pitch * dtype.size, c0)
    return Output(layout, spec.dealing, org.c_width > org.n)
