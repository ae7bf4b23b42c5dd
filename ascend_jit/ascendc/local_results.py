"""Results for UB. An A2 has no path from L0C to UB, so they pass through scratch memory."""

import numpy as np

from ascend_jit.ascendc import access
from ascend_jit.ascendc.access import Data
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.pointer import Pointer, pointer_to, private_pointer
from ascend_jit.ascendc.tensor import UB, require_aligned
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, round_up
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import WRITTEN, OnChipBuffer
from ascend_jit.machine.regions import Region

_AHEAD_BYTES = 256 * 2**20  # for all of a launch's cores together


def extent_of(ub: Pointer, call: str) -> Region:
    """All of a LocalTensor, which is what a copy from the scratch overwrites."""
    require_aligned(ub, call)
    end = ub.origin + ub.dtype.bytes_in(ub.declared or 0)
    region = Region.contiguous(ub.address, max(end - ub.address, BLOCK_BYTES))
    ub.check(current_core().launch, region, call, "Check the tensor's offset and size.")
    return region


def scratch_for(ub: Pointer, call: str) -> Pointer:
    """Fresh memory of the tensor's size, so that whatever would overrun the one overruns both."""
    size = extent_of(ub, call).width
    return pointer_to(OnChipBuffer(ub.buffer.name, UB, size), ub.dtype)


def copy_in(ub: Pointer, scratch: Pointer, call: str, padded_rows: tuple[int, int] | None) -> None:
    """Overwrite a tensor from its scratch. ND_ALIGN gives the shape of the rows to pad."""
    buffer, launch = scratch.buffer, current_core().launch
    assert isinstance(buffer, OnChipBuffer)
    launch.await_cube(buffer.region)
    values, states = buffer.array, buffer.states
    if padded_rows is not None and (width := padded_rows[1] * ub.dtype.size) % BLOCK_BYTES:
        pitch = round_up(width, BLOCK_BYTES)
        rows = min(padded_rows[0], values.size // pitch)
        if states[rows * width :].any():
            raise KernelError(
                "out-of-bounds",
                f"{call} pads the result's rows to {pitch} bytes, and `{buffer.name}` holds only "
                f"{rows} such rows. Allocate ND_ALIGN's padding too.",
            )
        values, states = np.zeros_like(values), np.zeros_like(states)
        for target, source, filler in ((values, buffer.array, 0), (states, buffer.states, WRITTEN)):
            padded = target[: rows * pitch].reshape(rows, pitch)
            padded[:, :width], padded[:, width:] = (
                source[: rows * width].reshape(rows, width),
                filler,
            )
    access.store(ub, extent_of(ub, call), Data(values, states), call)


def copy_tile_in(ub: Pointer, source: Pointer, tile: Region | None, call: str) -> None:
    """Overwrite a tensor from where a tile lies packed. The rest of it becomes junk."""
    whole, buffer = extent_of(ub, call), ub.buffer
    assert isinstance(buffer, OnChipBuffer)
    launch = current_core().launch
    if tile is not None:
        target = tile.moved(ub.address - source.address)
        if target.end > whole.end:
            raise KernelError(
                "out-of-bounds",
                f"{call} needs {ub.elements_in(target.end - ub.address)} elements for this tile, "
                f"and the tensor in `{buffer.name}` has {ub.elements_in(whole.width)}. Give it "
                "baseM * baseN elements.",
            )
        launch.await_cube(tile)
    buffer.mark_unwritten(whole)
    if tile is None:
        return
    if source.buffer.is_global:
        data = access.load(source, tile, call)
    else:  # the emulator's own scratch, which needs no checks
        data = Data(source.buffer.bytes_of(tile))
    access.store(ub, target, data, call)


def copy_start_in(ub: Pointer, gm: Pointer, call: str) -> None:
    """Overwrite a tensor from the start of one in global memory."""
    whole = extent_of(ub, call)
    source = whole.moved(gm.address - ub.address)
    current_core().launch.await_cube(source)
    access.store(ub, whole, access.load(gm, source, call), call)


class TilesAhead:
    """The next tiles of a walk, computed together.

    One tile would keep only one host thread busy, so a core that asks for one orders the rest too.
    """

    def __init__(self, walk: Walk, c: Matrix, first_step: int, call: str) -> None:
        launch, dtype = current_core().launch, c.pointer.dtype
        self._slot = walk.product.base_m * walk.product.base_n
        count = max(_AHEAD_BYTES // (launch.core_count * self._slot * dtype.size), 1)
        if any(isinstance(read.pointer.buffer, OnChipBuffer) for read in walk.reads):
            count = 1  # the ledger would not show a change to such an input
        self.walk, self._serial = walk, launch.ledger.serial
        self._steps = range(first_step, min(first_step + count, walk.step_count))
        memory = np.empty(len(self._steps) * self._slot, dtype.dtype)
        self._c = c._replace(pointer=private_pointer("the scratch", memory))
        self._regions = walk.write_slots(self._c, self._steps, 0, call)

    def has(self, walk: Walk, step: int) -> bool:
        ledger = current_core().launch.ledger
        return (
            walk is self.walk
            and step in self._steps
            and not any(ledger.writes_to(region, self._serial) for region in walk.regions)
        )

    def copy_to(self, ub: Pointer, step: int, call: str) -> None:
        index = step - self._steps.start
        copy_tile_in(ub, self._c.pointer.advanced(index * self._slot), self._regions[index], call)


def as_plain(c: Matrix) -> Matrix:
    """On its way to UB an ND_ALIGN result is plain ND; the last copy pads it."""
    return c._replace(format=CubeFormat.ND) if c.format is CubeFormat.ND_ALIGN else c
