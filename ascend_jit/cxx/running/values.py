"""Python's values for C++'s, and the bytes of the replies. The headers call these by name."""

import ctypes
import dataclasses
import functools
import struct
import sys
import typing
from collections.abc import Callable
from typing import Any

from ascend_jit import ascendc
from ascend_jit.ascendc import (
    GlobalTensor,
    LocalTensor,
    MatmulApiStaticTiling,
    ShapeInfo,
    TBuffAddr,
)
from ascend_jit.ascendc.shapes import frozen_shape, shape_of
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.regions import Region
from ascend_jit.cxx.running import crossing, sites
from ascend_jit.cxx.running.crossing import Function, scope
from ascend_jit.cxx.running.memory import SPACE, launch_memory
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.host.cube_tiling import FIELDS
from ascend_jit.machine.cores import NO_CORE, CoreReturned, current_core, require_kernel
from ascend_jit.machine.memory import GmAddress, Pointer
from ascend_jit.machine.moves import peek

_UNSIZED, _UNSET = -1, -2  # a GlobalPlace's size
_PLANNED = -(2**31)  # a PlannedField's value
_MAX_TENSORS = 2**14
_WORD, _REAL = struct.Struct("Q"), struct.Struct("d")
_C_TYPES: dict[Any, Any] = {"uint16_t": "H", "uint32_t": "I", "int32_t": "i", "uint64_t": "Q"}


any_pipe = ascendc.TPipe.borrowed()


def tuple_of(*values: Any) -> tuple[Any, ...]:
    return values


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def integer_bytes(value: int | None) -> bytes:
    return _WORD.pack((value or 0) % 2**64)


def real_bytes(value: float) -> bytes:
    return _REAL.pack(value)


def int32_bytes(values: tuple[int, ...]) -> bytes:
    return struct.pack(f"{len(values)}i", *values)


# Objects


def keep(value: Any) -> bytes:
    return _WORD.pack(scope.get().keep(value))


def kept(key: int) -> Any:
    try:
        return scope.get().kept[key]
    except KeyError:
        raise KernelError(
            "bad-address",
            "This object or tensor is another core's, or something has written over it. Keep it in "
            "a local variable, or in a __BLOCK_LOCAL__ one.",
        ) from None


def forget(key: int) -> None:
    scope.get().kept.pop(key, None)


def pipe_at(address: int) -> ascendc.TPipe:
    """The TPipe at a C++ address, so that a loop of them keeps only one."""
    pipe: ascendc.TPipe = kept(_keep_once((ascendc.TPipe, address), object.__new__(ascendc.TPipe)))
    return pipe


def open_pipe(pipe: ascendc.TPipe) -> None:
    ascendc.InitSocState()
    pipe.Init()


def popped(tensor: LocalTensor, position: ascendc.TPosition) -> LocalTensor:
    ascendc.PopStackBuffer(tensor, pos=position)
    return tensor


# Addresses and tensors


def gm_address(number: int) -> GmAddress | None:
    require_kernel()
    return launch_memory.get().gm_address(number) if number else None


def address_or_number(number: int) -> GmAddress | int | None:
    return gm_address(number) if SPACE.at(number) else number


def address_bytes(address: GmAddress | None) -> bytes:
    return _WORD.pack(launch_memory.get().number_of(address))


def global_tensor(dtype: DType, origin: int, size: int, offset: int) -> GlobalTensor:
    require_kernel()
    tensors, key = launch_memory.get().tensors, (dtype, origin, size)
    if (tensor := tensors.get(key)) is None:
        tensor = GlobalTensor(dtype)
        if size == _UNSET:
            return tensor
        tensor.SetGlobalBuffer(gm_address(origin), None if size == _UNSIZED else size)
        if len(tensors) >= _MAX_TENSORS:
            tensors.clear()
        tensors[key] = tensor
    return tensor[offset] if offset else tensor


def global_tensor_bytes(tensor: GlobalTensor | None) -> bytes:
    if tensor is None or (pointer := tensor.pointer) is None:
        return struct.pack("Qqq", 0, _UNSET, 0)
    origin = GmAddress(pointer.buffer, pointer.origin - pointer.buffer.start)
    size = _UNSIZED if pointer.declared is None else pointer.declared
    return address_bytes(origin) + struct.pack("qq", size, _offset_of(pointer))


def local_tensor(dtype: DType, key: int, offset: int) -> LocalTensor:
    if not key:
        return LocalTensor(dtype)
    tensor: LocalTensor | TBuffAddr = kept(key)
    if isinstance(tensor, TBuffAddr):  # the kernel has filled in its fields one by one
        tensor = changed(LocalTensor(dtype), b"SetAddr", tensor)
    elif tensor.dtype is not dtype:  # the kernel has cast the tensor itself
        tensor = tensor.ReinterpretCast(dtype)
    return tensor[offset] if offset else tensor


def local_tensor_bytes(tensor: LocalTensor) -> bytes:
    """Each start of a tensor is kept once, so that a loop keeps no more than its first turn."""
    own, pointer = scope.get(), tensor.pointer
    assert pointer is not None
    offset = 0 if pointer.address == pointer.origin and not pointer.nibble else _offset_of(pointer)
    start = pointer.buffer, pointer.dtype, pointer.origin, pointer.declared, shape_of(pointer)
    if (key := own.keys.get(start)) is None:
        key = own.keys[start] = own.keep(tensor[-offset])
    return struct.pack("Qq", key, offset)


def glimpse(tensor: LocalTensor, index: int, junk_flag: int) -> Any:
    """An element's value, unchecked, since the kernel may be about to write it instead.

    If it is junk, the bool at the address `junk_flag` is set.
    """
    pointer, offsets = tensor[index].pointer, Region.contiguous(0, tensor.dtype.size)
    if pointer is None or not pointer.buffer.holds(element := offsets.moved(pointer.address)):
        return tensor.GetValue(index)  # for its error
    value = peek(core := current_core(), pointer, offsets).view(tensor.dtype.dtype).item()
    if not core.is_cube and pointer.buffer.states_of(element).max() != WRITTEN:
        ctypes.c_bool.from_address(junk_flag).value = True
    return value


def use_glimpsed_junk() -> None:
    fail(
        "unwritten-read",
        "This copy of `tensor(index)` holds an element that nothing wrote, or that was computed "
        "from one. Fill the tensor first, and check the index.",
    )


def changed(tensor: LocalTensor, method: bytes, *arguments: Any) -> LocalTensor:
    """A copy of a tensor, after a call that changes it."""
    own = LocalTensor(tensor.dtype)
    own.pointer = tensor.pointer
    getattr(own, method.decode())(*arguments)
    return own


def address_field(dtype: DType, key: int, offset: int, field: bytes) -> int:
    return int(getattr(_address_of(dtype, key, offset), field.decode()))


def with_address_field(dtype: DType, key: int, offset: int, field: bytes, value: int) -> bytes:
    """The place of a tensor whose `address_` has been assigned to. It may not be whole yet."""
    address = _address_of(dtype, key, offset)
    setattr(address, field.decode(), value)
    return struct.pack("Qq", _keep_once(dataclasses.astuple(address), address), 0)


def _address_of(dtype: DType, key: int, offset: int) -> TBuffAddr:
    start = kept(key) if key else TBuffAddr()
    if isinstance(start, TBuffAddr):
        step = dtype.bytes_in(offset)
        left = max(start.dataLen - step, 0)
        return TBuffAddr(left, start.bufferAddr + step, None, start.logicPos)
    tensor = local_tensor(dtype, key, offset)
    return TBuffAddr(tensor.GetLength(), tensor.GetPhyAddr(), None, tensor.GetPosition())


def _keep_once(identity: Any, value: Any) -> int:
    own = scope.get()
    if identity not in own.keys:
        own.keys[identity] = own.keep(value)
    return own.keys[identity]


def keep_shape(info: ShapeInfo) -> bytes:
    return _WORD.pack(_keep_once(frozen_shape(info), info))


def shape_bytes(info: ShapeInfo) -> bytes:
    extents, original, layout = frozen_shape(info)
    padded = [extent for each in (extents, original) for extent in (*each, *[0] * 8)[:8]]
    return struct.pack("BB16Ii", len(extents), len(original), *padded, layout)


def _offset_of(pointer: Pointer) -> int:
    return pointer.elements_in(pointer.address - pointer.origin) + pointer.nibble


# Matmul


class _Idle:
    """A Matmul on a core that has returned from its registration. Its calls do nothing."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments, **keywords: None


def register_objects(*arguments: Any) -> bool:
    """Whether the core goes on. One that returns may have a caller that does go on."""
    try:
        ascendc.REGIST_MATMUL_OBJ(*arguments)
    except CoreReturned:
        own = scope.get()
        own.has_returned = True
        for key, value in own.kept.items():
            if any(value is matmul for matmul in arguments[2::2]):
                own.kept[key] = _Idle()
        return False
    return True


@functools.cache
def callbacks(*functions: Function) -> ascendc.MatmulCallBackFunc:
    return ascendc.MatmulCallBackFunc(
        *(functools.partial(_call_back, each) if each.address else None for each in functions)
    )


def _call_back(function: Function, *arguments: Any) -> None:
    caller = sites.trace.get()
    packed = [_argument_bytes(value) for value in arguments]
    sizes = [parameter.size for parameter in function.parameters]
    fitted = [data[:size].ljust(size, b"\0") for data, size in zip(packed, sizes, strict=True)]
    crossing.enter(function, crossing.block_of(fitted))
    sites.trace.set(caller)


def _argument_bytes(value: Any) -> bytes:
    if isinstance(value, LocalTensor):
        return local_tensor_bytes(value)
    if isinstance(value, GmAddress):
        return address_bytes(value)
    if isinstance(value, ascendc.DataCopyOutParams):
        return struct.pack(_layout_of(ascendc.DataCopyOutParams), *dataclasses.astuple(value))
    return integer_bytes(value)


@functools.cache
def _layout_of(kind: Any) -> str:
    """A generated struct's fields, as `struct` spells them. Its one enumeration is an int."""
    hints = typing.get_type_hints(kind, include_extras=True).values()
    names = [getattr(hint, "__metadata__", [hint])[0] for hint in hints]
    return "".join("?" if name is bool else _C_TYPES.get(name, "i") for name in names)


def planned_tiling(types: tuple[Any, ...], config: Any, l1_size: int) -> MatmulApiStaticTiling:
    a, b, c, bias = types
    return ascendc.GetMatmulApiTiling(a, b, c, bias, config, *([] if l1_size == -1 else [l1_size]))


def planned_field(tiling: MatmulApiStaticTiling, name: bytes) -> Any:
    return getattr(tiling, name.decode())


@functools.lru_cache(256)
def static_tiling(
    planned: MatmulApiStaticTiling, config: Any, values: tuple[int, ...]
) -> MatmulApiStaticTiling:
    given: dict[str, Any] = dict(zip(FIELDS, values, strict=True))
    changes = {name: value for name, value in given.items() if value != _PLANNED}
    return dataclasses.replace(planned, **changes | {"cfg": config})


# Printing


def flush_output() -> None:
    """C++ and Python each have a buffer of their own."""
    ctypes.CDLL(None).fflush(None)
    if sys.stdout is not None:
        sys.stdout.flush()


def in_order(call: Callable[..., None]) -> Callable[..., None]:
    """A kernel's output comes after what the host has printed, and before what it prints next."""

    def print_in_order(*arguments: Any) -> None:
        flush_output()
        call(*arguments)
        flush_output()

    return print_in_order


printf = in_order(ascendc.printf)
DumpTensor = in_order(ascendc.DumpTensor)
DumpAccChkPoint = in_order(ascendc.DumpAccChkPoint)


def position_at(number: int) -> ascendc.TPosition:
    """For asc_dump, since a pointer's `__ubuf__` and its like mean nothing here."""
    if SPACE.at(number) or number >= ascendc.ASC_L1_SIZE:
        return ascendc.TPosition.GM
    if current_core().is_cube:
        raise unsupported(
            "asc_dump of a cube core's own memory", "Use asc_dump_l1buf or asc_dump_cbuf."
        )
    return ascendc.TPosition.VECCALC


def is_in_kernel() -> bool:
    return current_core() is not NO_CORE
