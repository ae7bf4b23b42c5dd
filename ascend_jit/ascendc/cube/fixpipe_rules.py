"""The rules of a way out of L0C that its decoding does not need: addresses, pairings and scales."""

import functools

import numpy as np

from ascend_jit.ascendc.cube.params import FixpipeParamsV220
from ascend_jit.ascendc.cube.unit import UNIT_FLAG_VALUES, unit_flag_message
from ascend_jit.ascendc.system import doubt
from ascend_jit.base.dtypes import DType, int8
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_int
from ascend_jit.base.packing import SCALE_MASK, SIGNED_AT, scale_fault
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at
from ascend_jit.engine.instructions import BAD_SCALE
from ascend_jit.engine.job import LINE
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.cube import Unloading
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED


def check_ends(core: Core, target: Pointer, source: Pointer, unloading: Unloading) -> None:
    call, buffer = unloading.call, target.buffer
    if source.place % LINE == BLOCK_BYTES:
        core.launch.forbid(
            "not-on-a2",
            f"{call} starts at byte {source.place} of L0C, in the middle of a row of sums. Use a "
            f"multiple of {LINE}.",
        )
    if unloading.result is unloading.sums and not buffer.is_global:
        core.launch.forbid(
            "not-on-a2",
            f"{call} puts {unloading.sums} in L1, where an A2 takes only 8 and 16 bits. Cast it on "
            "the way, or go through GM.",
        )
    if unloading.c0 and buffer.is_global and target.place % BLOCK_BYTES:
        core.launch.forbid(
            "not-on-a2",
            f"{call} writes NZ from byte {target.place} of `{buffer.name}`, and that needs a "
            f"multiple of {BLOCK_BYTES}. Offset it by whole rows of a fractal.",
        )


def check_fields(
    core: Core, unloading: Unloading, params: FixpipeParamsV220, has_workspace: bool
) -> None:
    call = unloading.call
    if has_workspace and not unloading.scale_space:
        core.launch.forbid(
            "not-on-a2",
            f"{call} has a cbufWorkspace, and a quantPre that takes none, so an A2 writes nothing. "
            "Leave it out, or use a mode that starts with V.",
        )
    if params.unitFlag not in UNIT_FLAG_VALUES:
        core.launch.forbid("not-on-a2", unit_flag_message(params.unitFlag, call))
    if unloading.scale_space:
        core.launch.parts[_ColumnScales]  # which checks them when the launch ends
    if unloading.c0:
        _check_column_blocks(core, unloading, params)
    elif params.ndNum > 1 and overlap(unloading, int(params.ndNum), int(params.dstNdStride)):
        core.launch.warn_once(
            "rows-overlap",
            f"With a dstNdStride of {params.dstNdStride} elements, {call}'s {params.ndNum} "
            f"matrices of {unloading.m} x {unloading.n} overlap, and a chip may keep either.",
            topic=call,
        )


def _check_column_blocks(core: Core, unloading: Unloading, params: FixpipeParamsV220) -> None:
    """These only warn: CATLASS breaks the first two, and the vendor's code ignores the last."""
    call, width = unloading.call, min(unloading.c0, FRACTAL)
    if params.nSize % width:
        doubt(
            core,
            f"nSize is {params.nSize}, and for NZ, {call}'s page asks for a multiple of {width}. "
            "Zeros fill the last fractal here. Round it up.",
        )
    elif width < FRACTAL and params.unitFlag:
        doubt(core, f"{call}'s page allows no unitFlag beside a channel split. Use flags instead.")
    elif not params.ndNum:
        doubt(
            core,
            f"{call}'s page says that an ndNum of 0 moves nothing, but for NZ the vendor's code "
            "ignores it, as this does. Give 1.",
        )


@functools.lru_cache(DECODED)
def overlap(unloading: Unloading, count: int, step: int) -> bool:
    size = unloading.result.size
    rows = Region.of(0, unloading.m, unloading.target_stride, unloading.n * size)
    others = (rows.moved(matrix * step * size) for matrix in range(1, count))
    return any(rows.first_shared(other) is not None for other in others)


def one_scale(core: Core, call: str, params: FixpipeParamsV220, result: DType) -> int:
    word = np.array([as_int(params.deqScalar, "deqScalar") % 2**64], np.uint64)
    if fault := scale_fault(word & np.uint64(SCALE_MASK)):
        raise KernelError("bad-quant", fault)
    if result is int8 and not int(word[0]) >> SIGNED_AT & 1:
        core.launch.warn_once(
            "quant-unsigned",
            f"{call} writes int8, but its scale has bit {SIGNED_AT} clear, so a chip stores 0 to "
            "255. Make it with pack_quant, which sets that bit.",
        )
    return int(word.view(np.int64)[0])


class _ColumnScales:
    """The engine notices a bad scale as it uses it, since a look from here would drain the log."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._core, self._site = launch, current_core().name, launch.locate()
        launch.final_checks.append(self._check)

    def _check(self) -> None:
        if self._launch.log.noticed & BAD_SCALE:
            self._launch.warn_once(
                "not-on-a2",
                "In this call or a later one, a column's scale is infinite, NaN or subnormal, and "
                "a chip takes none of those. Make the scales from finite ones with pack_quant.",
                self._core,
                line_at(self._site),
                BAD_SCALE,
            )
