"""The functions of `asc`: a core's identity, copies, vector arithmetic and synchronisation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ascend_jit import ascendc as ac
from ascend_jit.base.enums import Pipe
from ascend_jit.base.errors import shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_int
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.machine.cores import current_core
from ascend_jit.pyasc.dtypes import BOOL, BY_NAME, INT32
from ascend_jit.pyasc.enums import CacheLine, DcciDst, HardEvent, PipeID, name_in, numbered
from ascend_jit.pyasc.errors import BadType
from ascend_jit.pyasc.memory import emulated
from ascend_jit.pyasc.scalars import Scalar, plain

_PROPERTIES = {
    "DEFAULT_C0_SIZE": BLOCK_BYTES,
    "TOTAL_L1_SIZE": DEFAULT_CHIP.l1_buffer_bytes,
    "TOTAL_L0C_SIZE": DEFAULT_CHIP.l0c_bytes,
}
Property = numbered("Property", " ".join(_PROPERTIES))


def get_property(prop: Any) -> Scalar:
    return Scalar(_PROPERTIES[name_in(Property, prop, "The property")], INT32)


def get_block_idx() -> Scalar:
    return Scalar(ac.GetBlockIdx(), INT32)


def get_block_num() -> Scalar:
    return Scalar(ac.GetBlockNum(), INT32)


def get_sub_block_idx() -> Scalar:
    return Scalar(ac.GetSubBlockIdx(), INT32)


def ascend_is_aic() -> Scalar:
    return Scalar(bool(ac.ASCEND_IS_AIC), BOOL)


def ascend_is_aiv() -> Scalar:
    return Scalar(bool(ac.ASCEND_IS_AIV), BOOL)


def pipe_barrier(pipe: Any) -> None:
    if (name := name_in(PipeID, pipe, "pipe")) in Pipe.__members__:
        ac.PipeBarrier(Pipe[name])
    else:
        current_core().launch.forbid("not-on-a2", f"The A2 has no {name}. Name another pipe.")


def set_flag(event: Any, event_id: Any = 0) -> None:
    ac.SetFlag(plain(event_id), event=name_in(HardEvent, event, "event"))


def wait_flag(event: Any, event_id: Any = 0) -> None:
    ac.WaitFlag(plain(event_id), event=name_in(HardEvent, event, "event"))


def data_cache_clean_and_invalid(entire_type: Any, dst: Any, dcci_dst: Any = None) -> None:
    memory = DcciDst.CACHELINE_OUT if dcci_dst is None else dcci_dst
    ac.DataCacheCleanAndInvalid(
        emulated(dst),
        entireType=name_in(CacheLine, entire_type, "entire_type"),
        dcciDst=name_in(DcciDst, memory, "dcci_dst"),
    )


@dataclass(slots=True)
class DataCopyParams:
    """Runs of `block_len` blocks of 32 bytes. A stride is the gap between runs, in such blocks."""

    block_count: Any = 1
    block_len: Any = 0
    src_stride: Any = 0
    dst_stride: Any = 0

    def __setattr__(self, name: str, value: Any) -> None:
        """A field is a runtime uint16. One that does not fit is kept, for the copy to report."""
        object.__setattr__(self, name, Scalar(as_int(value, name), BY_NAME["uint16"]))


def data_copy(
    dst: Any, src: Any, count: Any = None, *more: Any, repeat_params: Any = None, **others: Any
) -> None:
    """Copy `count` elements, or the runs that `repeat_params` describes."""
    _refuse_other_forms("data_copy", more, others, "a count or DataCopyParams")
    if (count is None) == (repeat_params is None):
        raise BadType("bad-argument", "data_copy takes either a count or repeat_params.")
    extent = repeat_params if count is None else count
    if isinstance(extent, DataCopyParams):
        fields = extent.block_count, extent.block_len, extent.src_stride, extent.dst_stride
        extent = ac.DataCopyParams(*map(plain, fields))
    ac.DataCopy(emulated(dst), emulated(src), plain(extent))


def _refuse_other_forms(
    name: str, more: tuple[Any, ...], others: dict[str, Any], known: str
) -> None:
    if more or others:
        extra = ", ".join([*map(shorten, more), *others])
        raise unsupported(f"The form of asc.{name} with {extra}", f"Pass {known}.")


def _vector_call(name: str, call: Callable[..., None], operands: str) -> Callable[..., None]:
    """The form of a vector call that ends in `count`."""
    parameters = [*operands.split(), "count"]

    def counted(*arguments: Any, **keywords: Any) -> None:
        rest = [keywords.pop(p) for p in parameters[len(arguments) :] if p in keywords]
        values, known = (*arguments, *rest), ", ".join(parameters)
        _refuse_other_forms(name, values[len(parameters) :], keywords, known)
        if len(values) < len(parameters):
            raise BadType("bad-argument", f"asc.{name} takes {known}.")
        call(*map(emulated, values))

    counted.__name__ = counted.__qualname__ = name
    return counted


VECTOR_CALLS = {
    name: _vector_call(name, getattr(ac, name.title().replace("_", "")), operands)
    for names, operands in (
        ("leaky_relu adds muls", "dst src scalar"),
        ("add sub mul div", "dst src0 src1"),
        ("relu", "dst src"),
        ("duplicate", "dst scalar"),
    )
    for name in names.split()
}
