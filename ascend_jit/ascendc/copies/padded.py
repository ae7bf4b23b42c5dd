"""`DataCopyPad`: copies whose runs need not be whole blocks of 32 bytes."""

from numbers import Integral

from ascend_jit.ascendc.copies.issuing import check_path, ends_of, issue_copy
from ascend_jit.ascendc.copies.params import (
    MAX_RUNS,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    Nd2NzParams,
    field,
)
from ascend_jit.ascendc.copies.reshaping import copy_to_nz
from ascend_jit.ascendc.system import require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, bits_of
from ascend_jit.base.calls import Element, Template, by_hand, declared
from ascend_jit.base.dtypes import DType, as_element_type
from ascend_jit.base.enums import GM, L1, UB
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, UINT16_MAX, round_up
from ascend_jit.engine.instructions import UNWRITTEN, WRITTEN, Copy
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Pointer, pointer_to

_CALL, _PAD_VALUE = "DataCopyPad", "DataCopyPad's padding"
_LAST_ARGUMENTS = {
    (GM, UB): (DataCopyPadExtParams, type(None)),
    (UB, GM): (type(None),),
    (UB, L1): (Nd2NzParams,),
}


@declared
def DataCopyPad(
    dst: GlobalTensor | LocalTensor,
    src: GlobalTensor | LocalTensor,
    dataCopyParams: DataCopyExtParams | DataCopyParams,
    padParams: DataCopyPadExtParams | Nd2NzParams | None = None,
) -> None:
    """Copy runs of any length from GM to UB, on PIPE_MTE2, or from UB to GM, on PIPE_MTE3.

    In UB each starts on a multiple of 32 bytes. Only a copy into UB takes padding. One from UB to
    L1 takes `Nd2NzParams`: it lays the runs out as if in GM, and goes from there to NZ.
    """
    params, last, core = dataCopyParams, padParams, current_core()
    target, source = ends_of(core, dst, src, _CALL)
    if isinstance(params, list | tuple) and len(params) in (4, 5):
        params = DataCopyExtParams(*params)
    if isinstance(last, list | tuple) and len(last) in (4, 8):
        padding = DataCopyPadParams if isinstance(params, DataCopyParams) else DataCopyPadExtParams
        last = Nd2NzParams(*last) if last[4:] else padding(*last)
    kinds = _LAST_ARGUMENTS.get((source.buffer.space, target.buffer.space), ())
    if not (isinstance(params, DataCopyExtParams | DataCopyParams) and isinstance(last, kinds)):
        raise KernelError(
            "bad-copy",
            f"{_CALL} copies between GM and UB, with DataCopyExtParams and, into UB only, "
            "DataCopyPadExtParams; or from UB to L1, with Nd2NzParams. It got "
            f"{source.buffer.space} to {target.buffer.space}, with {shorten(params)} and "
            f"{shorten(last)}.",
        )
    limit = 2**32 - 1 if isinstance(params, DataCopyExtParams) else UINT16_MAX
    runs, width = field(params, "blockCount", 0, MAX_RUNS), field(params, "blockLen", 0, limit)
    source_gap, target_gap = (field(params, name, 0, limit) for name in ("srcStride", "dstStride"))
    if width % source.dtype.size:
        raise KernelError(
            "bad-copy", f"blockLen counts bytes, and {width} is no whole number of {source.dtype}."
        )
    outbound = Copy(
        runs, width, round_up(width, BLOCK_BYTES) + BLOCK_BYTES * source_gap, width + target_gap
    )
    if core.is_cube:
        require_vector_cores(core, _CALL)
    elif target.buffer.is_global:
        issue_copy(core, _CALL, target, source, outbound)
    elif runs and width and isinstance(last, Nd2NzParams):
        _copy_to_l1(core, target, source, outbound, last)
    elif runs and width and not isinstance(last, Nd2NzParams):
        copy = Copy(runs, width, width + source_gap, BLOCK_BYTES * target_gap)
        _copy_to_ub(core, target, source, copy, last or DataCopyPadExtParams())


def _copy_to_ub(
    core: Core, target: Pointer, source: Pointer, copy: Copy, pads: DataCopyPadExtParams
) -> None:
    """`copy` has only the gap for its target's pitch."""
    dtype, held = source.dtype, core.registers
    left, right = (
        dtype.size * field(pads, name, 0, BLOCK_BYTES // dtype.size)
        for name in ("leftPadding", "rightPadding")
    )
    padded, value = round_up(left + copy.width + right, BLOCK_BYTES), 0
    copy = copy._replace(target_pitch=padded + copy.target_pitch)
    if pads.isPad and _PAD_VALUE in held:
        held[_PAD_VALUE] = _padding_bits(core, pads, dtype)
    if left or right:
        state = WRITTEN if pads.isPad or _PAD_VALUE in held else UNWRITTEN
        value = held.get(_PAD_VALUE, _padding_bits(core, pads, dtype))
        if dtype.size == 8 and state == WRITTEN and value:
            core.launch.forbid(
                "not-on-a2",
                f"{_CALL}'s paddingValue has the bits {value % 2**64:#x}, and for {dtype} an A2 "
                "takes only 0. Fill the tensor first, or copy it as elements of 32 bits.",
            )
        copy = copy._replace(padded=padded, left=left, pad_state=state)
    elif padded > copy.width:  # the chip then repeats each run's first element
        copy = copy._replace(padded=padded, pads_with_first=1)
    issue_copy(core, _CALL, target, source, copy, value)


def _padding_bits(core: Core, pads: DataCopyPadExtParams, dtype: DType) -> int:
    value = pads.paddingValue
    if type(pads) is DataCopyPadParams and isinstance(value, Integral):
        return (int(value) + 2**63) % 2**64 - 2**63
    bits = bits_of(value, dtype, _CALL)
    if type(pads) is DataCopyPadParams and pads.isPad and bits:
        core.launch.forbid(
            "not-on-a2",
            f"DataCopyPadParams.paddingValue is {value}, and on a chip it is an integer that holds "
            f"an element's bits. Give {bits:#x}, or use DataCopyPadExtParams.",
        )
    return bits


def _copy_to_l1(core: Core, target: Pointer, source: Pointer, copy: Copy, nz: Nd2NzParams) -> None:
    field(nz, "ndNum", 1, 1)
    check_path(core, _CALL, target, source)
    size, room = (copy.runs - 1) * copy.target_pitch + copy.width, core.launch.chip.l1_capacity
    if size > room:
        raise KernelError(
            "bad-copy", f"{_CALL}'s runs and gaps make {size} bytes, and L1 has {room}."
        )
    stage = pointer_to(core.spare_buffer("its runs", L1, size), source.dtype)
    issue_copy(core, _CALL, stage, source, copy)
    copy_to_nz(core, _CALL, target, stage, nz)


@declared
@by_hand
def SetPadValue(paddingValue: Element, dtype: Template) -> None:
    """What `DataCopyPad` pads with when `isPad` is off."""
    value = bits_of(paddingValue, as_element_type(dtype), "SetPadValue")
    current_core().registers[_PAD_VALUE] = value
