"""Results for UB. An A2 has no path from L0C to UB, so they pass through scratch memory."""

import functools

from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import HOST, UB, CubeFormat, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, round_up
from ascend_jit.base.layouts import Matrix
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import check_bounds, require_aligned
from ascend_jit.engine.instructions import UNWRITTEN, Copy
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import ANY_JUNK
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import copy_operation, marking
from ascend_jit.machine.operations import Kind, Operation, altered
from ascend_jit.matmul_api.shares import PLANS
from ascend_jit.matmul_api.walk import Walk

_AHEAD_BYTES = 256 * 2**20  # for all of a launch's cores together
# A chip fetches a result with one copy on PIPE_MTE2, for which PIPE_V then waits.
ARRIVAL = "MTE2_V"
_ASKING = "S_MTE3 MTE3_S"  # for a tile that no product of this call has asked for


def size_of(core: Core, ub: Pointer, call: str) -> int:
    """The bytes of a LocalTensor, all of which a copy from the scratch overwrites."""
    size = ub.origin + ((ub.declared or 0) * ub.dtype.bits + 7) // 8 - ub.address
    offset = ub.address - ub.buffer.start
    if size < BLOCK_BYTES or offset < 0 or offset % BLOCK_BYTES or ub.address + size > ub.limit:
        require_aligned(ub, call)
        size = max(size, BLOCK_BYTES)
        region = Region.contiguous(ub.address, size)
        check_bounds(
            core, ub, region, call, lambda _: (call, "Check the tensor's offset and size.")
        )
    return size


def scratch_for(core: Core, ub: Pointer, call: str) -> Pointer:
    """Fresh memory of the tensor's size, so that whatever would overrun the one overruns both."""
    size = size_of(core, ub, call)
    return pointer_to(
        core.spare_buffer(ub.buffer.name, UB, size), ub.dtype, 0, ub.elements_in(size)
    )


def copy_in(
    core: Core,
    ub: Pointer,
    scratch: Pointer,
    call: str,
    padded_rows: tuple[int, int] | None = None,
    after: str = ARRIVAL,
) -> None:
    """Overwrite a tensor from its scratch. ND_ALIGN gives the shape of the rows to pad."""
    buffer = scratch.buffer
    size = buffer.end - buffer.start
    copy = Copy(1, size, size, size)
    if padded_rows is not None and (width := padded_rows[1] * ub.dtype.size) % BLOCK_BYTES:
        pitch = round_up(width, BLOCK_BYTES)
        rows = min(padded_rows[0], size // pitch)
        core.log.drain()
        if buffer.states_of(buffer.region)[0, rows * width :].any():
            raise KernelError(
                "out-of-bounds",
                f"{call} pads the result's rows to {pitch} bytes, and `{buffer.name}` holds only "
                f"{rows} such rows. Allocate ND_ALIGN's padding too.",
            )
        core.issue(_clearing(call, ub.dtype, size, "", after), ub)
        copy = Copy(rows, width, width, pitch, padded=pitch)
    if copy.runs:
        operation = copy_operation(call, ub.dtype, UB, UB, copy, 0, ANY_JUNK, Pipe.PIPE_MTE2)
        core.issue(altered(operation, after=after), ub, scratch)


def copy_tile_in(
    core: Core,
    ub: Pointer,
    source: Pointer,
    tile: Region | None,
    call: str,
    before: str = "",
    after: str = ARRIVAL,
) -> None:
    """Overwrite a tensor from where a tile lies packed, between flags. The rest becomes junk."""
    size = size_of(core, ub, call)
    if tile is not None and tile.end > size:
        raise KernelError(
            "out-of-bounds",
            f"{call} needs {ub.elements_in(tile.end)} elements for this tile, and the tensor in "
            f"`{ub.buffer.name}` has {ub.elements_in(size)}. Give it baseM * baseN elements.",
        )
    if tile is None or tile.end < size or tile.width < tile.pitch:
        core.issue(_clearing(call, ub.dtype, size, before, after), ub)
    if tile is not None:
        core.issue(bringing(call, ub.dtype, source.buffer.space, tile, before, after), ub, source)


def copy_start_in(core: Core, ub: Pointer, gm: Pointer) -> None:
    """Overwrite a tensor from the start of one in global memory."""
    whole = Region.contiguous(0, size_of(core, ub, "GetTensorC"))
    copy_tile_in(core, ub, gm, whole, "GetTensorC")


@functools.lru_cache(PLANS)
def bringing(
    call: str, dtype: DType, space: str, region: Region, before: str = "", after: str = ARRIVAL
) -> Operation:
    """A copy into UB in which every run keeps its offset."""
    copy = Copy(region.runs, region.width, region.pitch, region.pitch)
    return altered(copy_operation(call, dtype, space, UB, copy), before, after)


@functools.lru_cache(PLANS)
def _clearing(call: str, dtype: DType, size: int, before: str, after: str) -> Operation:
    """The junk around a tile. It is part of the copy that follows, so the two do not race."""
    return altered(marking(call, Kind.COPY, dtype, size, UNWRITTEN), before, f"MTE2_MTE2 {after}")


class TilesAhead:
    """The next tiles of a walk, computed together.

    One tile would keep only one host thread busy, so a core that asks for one orders the rest too.
    """

    def __init__(self, walk: Walk, c: Matrix, first_step: int, call: str) -> None:
        core, plan = walk.core, walk.plan
        self._slot = plan.product.base_m * plan.product.base_n
        count = max(_AHEAD_BYTES // (core.launch.core_count * self._slot * c.dtype.size), 1)
        if any(not p.buffer.is_global and p.buffer.space != HOST for p in walk.inputs):
            count = 1  # the ledger would not show a change to such an input
        self._walk, self._regions, self._serial = walk, walk.regions, core.log.serial
        self._steps = range(first_step, min(first_step + count, plan.step_count))
        self._memory = core.scratch("the scratch", len(self._steps) * self._slot, c.dtype)
        self._tiles = walk.write_slots(self._memory, as_plain(c, HOST), self._steps, 0, call)

    def has(self, walk: Walk, step: int) -> bool:
        is_here = walk is self._walk and step in self._steps
        return is_here and not walk.core.log.writes_since(self._regions, self._serial)

    def copy_to(self, ub: Pointer, step: int, call: str) -> None:
        index = step - self._steps.start
        source = self._memory.advanced(index * self._slot)
        copy_tile_in(self._walk.core, ub, source, self._tiles[index], call, _ASKING)


def as_plain(c: Matrix, space: str) -> Matrix:
    """On its way to UB an ND_ALIGN result is plain ND; the last copy pads it."""
    return c._replace(space=space, format=c.format if c.format is CubeFormat.NZ else CubeFormat.ND)
