"""Typed pointers: `GlobalTensor` into global memory, and `LocalTensor` into a core's own."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, NoReturn, Self

import numpy as np

from ascend_jit.ascendc.places import LocalBuffer, TBuffAddr, on_chip_position, whole_memory
from ascend_jit.ascendc.scalar_access import load, store
from ascend_jit.ascendc.shapes import ShapedPointer, ShapeInfo, frozen_shape, shape_info, shape_of
from ascend_jit.ascendc.system import as_address, doubt, require_vector_cores
from ascend_jit.base.calls import (
    Element,
    Int32,
    Template,
    UInt32,
    UInt64,
    by_hand,
    with_declared_calls,
)
from ascend_jit.base.dtypes import DType, as_element_type, int4, uint8
from ascend_jit.base.enums import GM, SPACES, UB, CacheMode, CacheRwMode, TPosition, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.base.regions import Region
from ascend_jit.checking.races import Polling
from ascend_jit.machine.cores import NO_CORE, current_core
from ascend_jit.machine.memory import Buffer, GmAddress, Pointer, pointer_to
from ascend_jit.machine.moves import peek
from ascend_jit.machine.recording import Note, Topic

_ON_CHIP = tuple(space for space in dict.fromkeys(SPACES.values()) if space != GM)


class Tensor(NamesWhatIsMissing):
    """`tensor[n]` is the tensor from element n on, and `tensor(n)` reads that element."""

    __slots__ = ("dtype", "pointer")
    __iter__ = None  # indexing never ends, so Python's fallback would loop for ever
    dtype: DType
    pointer: Pointer | None

    def __init__(self, dtype: Template) -> None:
        """A tensor of this element type, which points nowhere yet."""
        if type(dtype) is not DType:
            dtype = as_element_type(dtype, f"{type(self).__name__}'s type")
        self.dtype, self.pointer = dtype, None

    @classmethod
    def at(cls, pointer: Pointer) -> Self:
        """For the emulator's own use: the tensor that has this value."""
        tensor = object.__new__(cls)
        tensor.dtype, tensor.pointer = pointer.dtype, pointer
        return tensor

    def __getitem__(self, offset: int) -> Self:
        tensor, pointer = object.__new__(type(self)), self.pointer or _target(self, "Indexing")
        offset = offset if type(offset) is int else as_int(offset, "A tensor offset")
        if offset & 1 and self.dtype is int4:
            offset = _whole_bytes(offset, pointer)
        tensor.dtype, tensor.pointer = self.dtype, pointer.advanced(offset) if offset else pointer
        return tensor

    def __call__(self, offset: int) -> Any:
        return self.GetValue(offset)

    def GetValue(self, offset: UInt64) -> Element:
        """The element at `offset` in GM or UB, on PIPE_S. A cube core reads UB as 0."""
        if self.dtype is int4:
            pairs, index, shift = self._pair_of(offset, "GetValue")
            return (pairs.GetValue(index) >> shift & 15 ^ 8) - 8
        core, pointer = current_core(), self._element(offset, "GetValue")
        if core.is_cube and pointer.buffer.space == UB:
            require_vector_cores(core, "GetValue")
            return 0
        if 0 <= pointer.address - pointer.buffer.end < pointer.buffer.slack:
            core.launch.warn_once(
                "read-past-end",
                f"GetValue reads just past the end of `{pointer.buffer.name}`, where a chip has "
                "junk. It gives 0 here. Leave it unused, or check the index.",
            )
            return 0
        element = load(core, pointer, pointer.dtype.size, "GetValue")
        value = element.view(pointer.dtype.dtype).item()
        core.launch.parts[Polling].notice()
        return value

    def SetValue(self, offset: UInt64, value: Element) -> None:
        """Write the element at `offset` in GM or UB, on PIPE_S. A uint64 may be an address."""
        if self.dtype is int4:
            pairs, index, shift = self._pair_of(offset, "SetValue")
            other = _unchecked(pairs[index]) & 0xF0 >> shift
            return pairs.SetValue(index, other | (as_int(value, "An int4") & 15) << shift)
        pointer = self._element(offset, "SetValue")
        store(current_core(), pointer, bits_of(value, self.dtype, "SetValue"), "SetValue")

    @by_hand
    def SetShapeInfo(self, shapeInfo: ShapeInfo) -> None:
        """Give the tensor a shape, which its copies and `tensor[n]` keep."""
        self.pointer = ShapedPointer.of(_target(self, "SetShapeInfo"), frozen_shape(shapeInfo))

    @by_hand
    def GetShapeInfo(self) -> ShapeInfo:
        """The shape that the tensor was given, or one of no dimensions."""
        return shape_info(shape_of(self.pointer))

    def _pair_of(self, offset: int, call: str) -> tuple[Self, int, int]:
        """The tensor as bytes, the one that holds an int4, and that element's first bit."""
        pointer = _target(self, call)
        index, half = divmod(pointer.nibble + as_int(offset, "A tensor offset"), 2)
        return self.at(_resized(pointer, uint8, None)), index, 4 * half

    def _element(self, offset: int, call: str) -> Pointer:
        pointer = _target(self, call).advanced(as_int(offset, "A tensor offset"))
        if (space := pointer.buffer.space) not in (GM, UB):
            current_core().launch.forbid(
                "not-on-a2",
                f"{call} uses `{pointer.buffer.name}` in {space}, and the scalar unit reaches only "
                "UB and GM. Use a copy, or DumpTensor to see the values.",
            )
        return pointer

    def __repr__(self) -> str:
        start, pointer = f"{type(self).__name__} of {self.dtype}", self.pointer
        if pointer is None:
            return f"<{start}, unset>"
        offset = pointer.address - pointer.buffer.start
        return f"<{start} at `{pointer.buffer.name}` + {offset} bytes>"


@with_declared_calls
class GlobalTensor(Tensor):
    """`GlobalTensor<dtype>`: elements in global memory. `tensor[n]` starts at element n."""

    __slots__ = ()

    def SetGlobalBuffer(self, buffer: GmAddress | None, bufferSize: UInt64 | None = None) -> None:
        """Point the tensor at an address. `bufferSize` counts elements; to go beyond only warns.

        None is a null pointer, which is an error only when something reads or writes through it.
        An address may also come as its integer.
        """
        address = buffer if type(buffer) is GmAddress else as_address(buffer, "SetGlobalBuffer")
        key = self.dtype, None if bufferSize is None else as_int(bufferSize, "bufferSize")
        if key not in address.pointers:
            _check_type(address.buffer, self.dtype)
            address.pointer_for(*key)
        self.pointer = address.pointers[key]

    def GetSize(self) -> UInt64:
        """The elements that `SetGlobalBuffer` was given, or 0. `tensor[n]` has the same size."""
        return _target(self, "GetSize").declared or 0

    def GetPhyAddr(self, offset: UInt64 = 0) -> GmAddress:
        """The address of the element at `offset`."""
        return _target(self[offset], "GetPhyAddr").as_address()

    def ReinterpretCast(self, dtype: Template) -> "GlobalTensor":
        """The same bytes, as elements of another type. Its size is what was left, rounded down."""
        pointer, kind = _target(self, "ReinterpretCast"), as_element_type(dtype)
        left = _elements_left(pointer)
        count = None if left is None else left * self.dtype.bits // kind.bits
        return self.at(_resized(pointer, kind, count))

    @by_hand
    def SetL2CacheHint(self, mode: CacheMode, *, rwMode: CacheRwMode = CacheRwMode.RW) -> None:
        """Say whether the tensor should pass through L2. It changes a profile, and no value."""
        accesses, mode = as_enum(CacheRwMode, rwMode, "rwMode"), as_enum(CacheMode, mode, "mode")
        core = current_core()
        if mode is CacheMode.CACHE_MODE_PERSISTENT:
            doubt(core, "An A2 has no CACHE_MODE_PERSISTENT. Use CACHE_MODE_NORMAL.")
        if core is not NO_CORE and core.recording and self.pointer:
            passing = accesses if mode is CacheMode.CACHE_MODE_DISABLE else 0
            core.recording.note(core, Note(Topic.L2_HINT, detail=passing), self.pointer.address)

    def __add__(self, other: Any) -> NoReturn:
        raise unsupported("`+` on a GlobalTensor", "Write tensor[n] to start at element n.")


def _operator(
    sign: str, call: str, ending: str = "dst.GetSize()"
) -> Callable[[Any, Any], NoReturn]:
    """C++'s `dst = a + b` fills `dst`, and Python's assignment would only rename it."""

    def refuse(self: Any, other: Any) -> NoReturn:
        raise unsupported(
            f"In Python, `dst = src0 {sign} src1` on tensors",
            f"Write {call}(dst, src0, src1, {ending}).",
        )

    return refuse


@with_declared_calls
class LocalTensor(Tensor):
    """`LocalTensor<dtype>`: part of a core's UB, L1 or L0. `tensor[n]` starts at element n."""

    __slots__ = ()
    __add__, __sub__ = _operator("+", "Add"), _operator("-", "Sub")
    __mul__, __truediv__ = _operator("*", "Mul"), _operator("/", "Div")
    __and__, __or__ = _operator("&", "And"), _operator("|", "Or")
    __lt__, __le__, __gt__, __ge__ = (
        _operator(sign, "Compare", f"CMPMODE.{mode}, src0.GetSize()")
        for sign, mode in [("<", "LT"), ("<=", "LE"), (">", "GT"), (">=", "GE")]
    )

    def __init__(
        self,
        dtype: Template,
        pos: TPosition | None = None,
        addr: UInt32 | None = None,
        tileSize: UInt32 | None = None,
    ) -> None:
        """`tileSize` elements from byte `addr` of the memory at `pos`; or, with none, unset.

        To go beyond that size only warns. To leave the memory is an error, once the tensor is used.
        """
        super().__init__(dtype)
        if pos is not None or addr is not None or tileSize is not None:
            whole = whole_memory(on_chip_position(pos, "A LocalTensor's position"))
            start, count = as_int(addr, "addr"), as_int(tileSize, "tileSize")
            if count < 0:
                raise InputError("bad-argument", f"tileSize is {count}; use 0 or more elements.")
            self.pointer = pointer_to(whole, self.dtype, start, count)

    @by_hand
    def SetAddr(self, address: TBuffAddr) -> None:
        """Point the tensor at a place. A `dataLen` of 0 leaves it the rest of the memory."""
        if not isinstance(address, TBuffAddr):
            raise InputError("bad-argument", f"SetAddr takes a TBuffAddr, not {shorten(address)}.")
        count = as_int(address.dataLen, "dataLen") * 8 // self.dtype.bits
        whole = whole_memory(on_chip_position(address.logicPos, "logicPos"))
        start = as_int(address.bufferAddr, "bufferAddr")
        self.pointer = pointer_to(whole, self.dtype, start, count or None)

    @by_hand
    def SetAddrWithOffset(self, src: "LocalTensor", offset: UInt32) -> None:
        """Point the tensor at `src[offset]`, whatever that one's type."""
        pointer_in(src, _ON_CHIP, "SetAddrWithOffset")
        self.pointer = src[offset].ReinterpretCast(self.dtype).pointer

    def GetPhyAddr(self, offset: UInt32 = 0) -> UInt64:
        """The address of the element at `offset`, in bytes from the start of its memory."""
        return _target(self[offset], "GetPhyAddr").place

    def GetPosition(self) -> Int32:
        """The tensor's `TPosition`."""
        buffer = _target(self, "GetPosition").buffer
        if isinstance(buffer, LocalBuffer):
            return buffer.position
        return next(position for position, space in SPACES.items() if space == buffer.space)

    def SetUserTag(self, tag: Int32) -> None:
        """Keep a number with the tensor's buffer, which takes it through a queue."""
        self._dealt_buffer("SetUserTag").tag = as_int(tag, "tag")

    def GetUserTag(self) -> Int32:
        """The number that `SetUserTag` has kept, or -1."""
        return self._dealt_buffer("GetUserTag").tag or 0

    def _dealt_buffer(self, call: str) -> LocalBuffer:
        buffer = _target(self, call).buffer
        if not isinstance(buffer, LocalBuffer) or buffer.tag is None:
            raise KernelError(
                "bad-tensor", f"{call} needs a tensor from a TQue or a TBuf. No other has a tag."
            )
        return buffer

    def GetSize(self) -> UInt32:
        """Elements from the tensor's start to the end of its size."""
        return _elements_left(_target(self, "GetSize")) or 0

    def SetSize(self, size: UInt32) -> None:
        """Give the tensor a size, in elements."""
        shape = shape_of(self.pointer)
        pointer = _resized(_target(self, "SetSize"), self.dtype, as_int(size, "size"))
        self.pointer = ShapedPointer.of(pointer, shape) if shape else pointer

    @by_hand
    def SetBufferLen(self, dataLen: UInt32) -> None:
        """Give the tensor a size, in bytes."""
        self.SetSize(as_int(dataLen, "dataLen") * 8 // self.dtype.bits)

    def GetLength(self) -> UInt32:
        """The size in bytes."""
        return self.dtype.bytes_in(self.GetSize())

    def ReinterpretCast(self, dtype: Template) -> "LocalTensor":
        """The same bytes, as elements of another type."""
        pointer, kind = _target(self, "ReinterpretCast"), as_element_type(dtype)
        count = None if pointer.declared is None else self.GetLength() * 8 // kind.bits
        return self.at(_resized(pointer, kind, count))


# For declarations: tensors whose element type is not the call's T.
LocalU = Annotated[LocalTensor, "U"]
LocalV = Annotated[LocalTensor, "V"]
LocalBytes = Annotated[LocalTensor, "uint8_t"]


def _elements_left(pointer: Pointer) -> int | None:
    passed = pointer.elements_in(pointer.address - pointer.origin) + pointer.nibble
    return None if pointer.declared is None else pointer.declared - passed


def _whole_bytes(offset: int, pointer: Pointer) -> int:
    current_core().launch.warn_once(
        "int4-mid-byte",
        f"An int4 tensor on `{pointer.buffer.name}` gets the odd offset {offset}. A chip addresses "
        f"whole bytes, so it starts at {offset - 1}. Make each share's offset even.",
    )
    return offset - 1


def _resized(pointer: Pointer, dtype: DType, count: int | None) -> Pointer:
    return pointer_to(pointer.buffer, dtype, pointer.address - pointer.buffer.start, count)


def _unchecked(tensor: Tensor) -> int:
    """The first byte of a tensor, even if it is junk; or 0 outside its buffer."""
    pointer, byte = _target(tensor, "SetValue"), Region.contiguous(0, 1)
    is_inside = pointer.buffer.holds(byte.moved(pointer.address))
    return int(peek(current_core(), pointer, byte).item()) if is_inside else 0


def _check_type(buffer: Buffer, dtype: DType) -> None:
    given = buffer.array.dtype
    if dtype is int4 and given.name == int4.name:
        raise KernelError(
            "type-mismatch",
            f"`{buffer.name}` spends a byte on each int4, and a chip packs two into one. Pass "
            f"pack_int4({buffer.name}).",
        )
    # An array may only lend its bytes, as a workspace or bfloat16 kept in uint16 does.
    is_bits = given.kind == "i" and given.itemsize == dtype.size
    is_bits = is_bits and (given.itemsize <= 2 or dtype.dtype.kind == "u")  # torch has few unsigned
    is_raw = buffer.is_workspace or buffer.name == "workspace" or given.kind == "u"
    if not (is_raw or is_bits or given.type is np.void or given == dtype.dtype):
        current_core().launch.warn_once(
            "reinterpreted-array",
            f"`{buffer.name}` is a {given} array, and its bytes are read as {dtype}. "
            "Convert the array, or pass it as .view(np.uint8) if that is meant.",
        )


def bits_of(value: Any, dtype: DType, call: str) -> int:
    """A number's bits, once it is converted as C++ converts an argument."""
    if type(value) in (int, float) and value:  # 0.0 and -0.0 are equal, so neither is cached
        return _cached_bits(value, dtype, call)
    return _bits(value, dtype, call)


def _bits(value: Any, dtype: DType, call: str) -> int:
    element = np.zeros(8 // dtype.size, dtype.dtype)
    try:
        if value is None or isinstance(value, str):
            raise TypeError
        element[0] = value
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "bad-argument", f"{call} got {shorten(value)}, which is no {dtype} value."
        ) from None
    return int(element.view(np.int64)[0])


_cached_bits = functools.lru_cache(256, typed=True)(_bits)


def _target(tensor: Tensor, call: str) -> Pointer:
    if tensor.pointer is None:
        kind = type(tensor).__name__
        fix = "Call SetGlobalBuffer" if kind == "GlobalTensor" else "Get it from a TQue or TBuf"
        raise KernelError("unset-tensor", f"{call} uses a {kind} that points nowhere. {fix} first.")
    return tensor.pointer


def pointer_in(
    tensor: Any, spaces: tuple[str, ...], call: str, dtype: DType | None = None
) -> Pointer:
    """Where `tensor` points, which must be in one of `spaces`.

    A Matmul's operand must be of its `dtype` too, as C++'s compiler insists.
    """
    if type(tensor) not in (GlobalTensor, LocalTensor) and not isinstance(tensor, Tensor):
        kind, fix = "LocalTensor", "Get one from a TQue or a TBuf."
        if GM in spaces:
            kind, fix = "GlobalTensor", "Make one, and give it the address with SetGlobalBuffer."
        raise KernelError("bad-tensor", f"{call} needs a {kind}, not {shorten(tensor)}. {fix}")
    pointer: Pointer = tensor.pointer or _target(tensor, call)
    if pointer.buffer.space not in spaces:
        raise KernelError(
            "bad-tensor",
            f"{call} needs a tensor in {' or '.join(spaces)}, and `{pointer.buffer.name}` is in "
            f"{pointer.buffer.space}. Check the positions of its queue and of any MatmulType.",
        )
    if dtype and pointer.dtype is not dtype:
        raise KernelError(
            "type-mismatch",
            f"{call} got a tensor of {pointer.dtype}, and its MatmulType says {dtype}. Make the "
            "two agree.",
        )
    return pointer
