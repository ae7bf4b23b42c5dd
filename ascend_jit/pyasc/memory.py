"""Addresses, tensors, and the pipe and queues that hand out a core's memory."""

import math
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NoReturn, Self

from ascend_jit import ascendc as ac
from ascend_jit.base.errors import KernelError, shorten, unsupported
from ascend_jit.base.integers import as_int
from ascend_jit.base.source_lines import span_of
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.machine.cores import current_core
from ascend_jit.pyasc.control import unrolled
from ascend_jit.pyasc.dtypes import INT32, DataType, require_traits, traits_of
from ascend_jit.pyasc.enums import HardEvent, TPosition, name_in
from ascend_jit.pyasc.errors import BadType, Partial, rejected
from ascend_jit.pyasc.scalars import Scalar, plain


@dataclass
class _CoreMemory:
    insert_sync: bool | None  # None leaves it to the first LocalTensorAuto
    has_pipe: bool = False
    automatic: dict[Any, ac.TBuf] = field(default_factory=dict)  # by the place of their call


_memory: ContextVar[_CoreMemory] = ContextVar("pyasc memory")


def start_core(insert_sync: bool | None) -> None:
    _memory.set(_CoreMemory(insert_sync))
    if insert_sync:
        current_core().run_serially()


def _core_memory() -> _CoreMemory:
    current_core()  # outside a kernel, this explains
    return _memory.get()


def emulated(value: Any) -> Any:
    """What `ascendc` takes for an argument. It checks the kinds itself."""
    if isinstance(value, BaseTensor):
        return value._set()
    return value._emulated if isinstance(value, _Wrapper) else plain(value)


class _Wrapper(Partial):
    _emulated: Any

    def __repr__(self) -> str:
        return repr(self._emulated)


class GlobalAddress(_Wrapper):
    """What a kernel receives for an array. Adding to it counts elements."""

    def __init__(self, address: ac.GM_ADDR, dtype: DataType) -> None:
        self._emulated, self.dtype = address, dtype

    def __add__(self, offset: Any) -> "GlobalAddress":
        byte_count = as_int(offset, "An address offset") * self.dtype.sizeof()
        return GlobalAddress(self._emulated + byte_count, self.dtype)


class BaseTensor(_Wrapper):
    """`t[i:]` and `t[i]` are both the tensor from element i on."""

    __iter__ = None  # indexing never ends, so Python's fallback would loop for ever
    dtype: Any

    @classmethod
    def _around(cls, tensor: Any, dtype: DataType) -> Self:
        wrapper = cls.__new__(cls)
        wrapper._emulated, wrapper.dtype = tensor, dtype
        return wrapper

    def __getitem__(self, index: Any) -> Self:
        if isinstance(index, slice):
            if index.stop is not None or index.step is not None:
                raise rejected("A tensor's slice has no stop or step. Write t[i:].")
            index = 0 if index.start is None else index.start
        return self._around(self._set()[index], self.dtype)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise rejected("t[i] is a view, and cannot be assigned. Call t.set_value(i, value).")

    def get_value(self, index: Any = None, *, offset: Any = None) -> Scalar:
        return Scalar(self._set().GetValue(offset if index is None else index), self.dtype)

    def set_value(self, index: Any = None, value: Any = None, *, offset: Any = None) -> None:
        tensor = self._set()
        value = value.cast(self.dtype) if type(value) is Scalar else value
        tensor.SetValue(offset if index is None else index, plain(value))

    def _set(self) -> Any:
        if self._emulated is None:
            raise KernelError(
                "unset-tensor", "This GlobalTensor points nowhere. Call set_global_buffer first."
            )
        return self._emulated


class GlobalTensor(BaseTensor):
    def __init__(self) -> None:
        self._emulated = self.dtype = None

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: Any = None) -> None:
        """Point the tensor at an address, and take its type. `buffer_size` counts elements."""
        if not isinstance(buffer, GlobalAddress):
            raise BadType(
                "bad-address",
                f"set_global_buffer needs a GlobalAddress, not {shorten(buffer)}. Pass an array "
                "to the launch, and use the kernel's parameter for it.",
            )
        self._emulated, self.dtype = ac.GlobalTensor(traits_of(buffer.dtype).emulated), buffer.dtype
        self._emulated.SetGlobalBuffer(buffer._emulated, buffer_size)


class LocalTensor(BaseTensor):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise unsupported(
            "LocalTensor(...), at an address of your own,", "Use a TQue, TBuf or LocalTensorAuto."
        )


class LocalTensorAuto(LocalTensor):
    """A tensor in UB with no queue. Each place in the compiled kernel allocates once."""

    def __init__(self, dtype: DataType, shape: Any) -> None:
        kind, self.dtype = require_traits(dtype, "LocalTensorAuto").emulated, dtype
        extents = shape if isinstance(shape, tuple | list) else (shape,)
        counts = [as_int(extent, "LocalTensorAuto's shape") for extent in extents]
        if min(counts, default=0) < 1:
            raise KernelError("bad-shape", f"LocalTensorAuto has the shape {shape}; use 1 or more.")
        if _core_memory().insert_sync is None:
            current_core().run_serially()
        count, buffers = math.prod(counts), _core_memory().automatic
        place = (*_calls(sys._getframe(1)), unrolled.get())
        if place not in buffers or buffers[place].Get(kind).GetSize() < count:
            buffers[place] = ac.TBuf()
            buffers[place].name = "LocalTensorAuto"
            ac.GetTPipePtr().InitBuffer(buffers[place], count * dtype.sizeof())
        self._emulated = buffers[place].Get(kind, count)


def _calls(frame: FrameType | None) -> list[Any]:
    """Where each caller is. Not by `f_lasti`, which moves once Python has specialised a call."""
    calls = []
    while frame is not None:
        calls.append((id(frame.f_code), span_of(frame.f_code, frame.f_lasti)))
        frame = frame.f_back
    return calls


class TQue(_Wrapper):
    """Buffers that pass from stage to stage, first in, first out."""

    def __init__(self, pos: Any = TPosition.VECIN, depth: int = 1) -> None:
        self._emulated = ac.TQue(name_in(TPosition, pos, "pos"), depth)

    def alloc_tensor(self, dtype: DataType) -> LocalTensor:
        kind = require_traits(dtype, "alloc_tensor").emulated
        return LocalTensor._around(self._emulated.AllocTensor(kind), dtype)

    def enque(self, tensor: LocalTensor) -> None:
        self._emulated.EnQue(emulated(tensor))

    def deque(self, dtype: DataType) -> LocalTensor:
        kind = require_traits(dtype, "deque").emulated
        return LocalTensor._around(self._emulated.DeQue(kind), dtype)

    def free_tensor(self, tensor: LocalTensor) -> None:
        self._emulated.FreeTensor(emulated(tensor))


class TBuf(_Wrapper):
    """One buffer, for temporary values."""

    def __init__(self, pos: Any = TPosition.VECCALC) -> None:
        self._emulated = ac.TBuf(name_in(TPosition, pos, "pos"))

    def get(self, dtype: DataType, len: Any = None) -> LocalTensor:
        kind = require_traits(dtype, "get").emulated
        return LocalTensor._around(self._emulated.Get(kind, len), dtype)


class TPipe(_Wrapper):
    """The owner of a core's on-chip memory. A kernel has one."""

    def __init__(self) -> None:
        memory = _core_memory()
        if memory.has_pipe:
            raise rejected("This kernel has a TPipe already. Pass that one to its functions.")
        memory.has_pipe, self._emulated = True, ac.TPipe()

    def init_buffer(
        self, que: Any = None, num: Any = None, len: Any = None, *, buf: Any = None
    ) -> None:
        """`(que, num, len)` or `(buf, len)`, with `len` in bytes."""
        try:
            self._emulated.InitBuffer(emulated(buf if que is None else que), num, len)
        except KernelError as error:
            # pyasc's own programs reserve buffers past UB's end, and never touch those.
            size = as_int(num if len is None else len, "len")
            if error.code != "on-chip-overflow" or size > DEFAULT_CHIP.ub_bytes:
                raise
            message = f"{error.message} Using that buffer is an error."
            current_core().launch.warn_once("on-chip-overcommitted", message)

    def fetch_event_id(self, event: Any = HardEvent.V_S) -> Scalar:
        return Scalar(self._emulated.FetchEventID(name_in(HardEvent, event, "event")), INT32)

    def alloc_event_id(self, event: Any = HardEvent.V_S) -> Scalar:
        return Scalar(self._emulated.AllocEventID(name_in(HardEvent, event, "event")), INT32)

    def release_event_id(self, id: Any, event: Any = HardEvent.V_S) -> None:
        self._emulated.ReleaseEventID(plain(id), event=name_in(HardEvent, event, "event"))
