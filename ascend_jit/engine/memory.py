"""Reading and writing raw addresses from jitted code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic

from ascend_jit.engine.ir import I1, I8, I32, I64, Emitter, Value, primitive
from ascend_jit.engine.job import layout_of

_Record = TypeVar("_Record")


def size_of(record: type) -> int:
    return layout_of(record).itemsize


def offset_of(record: type, path: str) -> int:
    """Where a field such as "job.c.address" lies in `record`."""
    layout, offset = layout_of(record), 0
    for name in path.split("."):
        assert layout.fields is not None
        layout, start = layout.fields[name][:2]
        offset += start
    return offset


def viewer(record: type[_Record]) -> Callable[[int], _Record]:
    """A jitted function that views an address as `record`, a nest of named tuples of int64."""
    kind = from_dtype(layout_of(record))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    def view(typing_context: Any, address: Any) -> Any:
        return kind(types.int64), generate

    return cast(Callable[[int], _Record], intrinsic(view))


@primitive
def read_byte(emit: Emitter, address: Value) -> Value:
    return emit.builder.zext(emit.load(I8, address), I64)


@primitive
def write_byte(emit: Emitter, address: Value, value: Value) -> None:
    emit.store(emit.builder.trunc(value, I8), address)


@primitive
def read_int32(emit: Emitter, address: Value) -> Value:
    return emit.builder.sext(emit.load(I32, address), I64)


@primitive
def write_int32(emit: Emitter, address: Value, value: Value) -> None:
    emit.store(emit.builder.trunc(value, I32), address)


@primitive
def read_int64(emit: Emitter, address: Value) -> Value:
    return emit.load(I64, address)


@primitive
def write_int64(emit: Emitter, address: Value, value: Value) -> None:
    emit.store(value, address)


@primitive
def atomic_read(emit: Emitter, address: Value) -> Value:
    return emit.builder.load_atomic(emit.pointer(address, I64), "acquire", 8)


@primitive
def atomic_add(emit: Emitter, address: Value, value: Value) -> Value:
    """Returns the value from before."""
    return emit.builder.atomic_rmw("add", emit.pointer(address, I64), value, "acq_rel")


@primitive
def atomic_or(emit: Emitter, address: Value, value: Value) -> None:
    emit.builder.atomic_rmw("or", emit.pointer(address, I64), value, "monotonic")


@primitive
def copy_bytes(emit: Emitter, target: Value, source: Value, count: Value) -> None:
    arguments = [emit.pointer(target, I8), emit.pointer(source, I8), count, I1(0)]
    emit.call("llvm.memcpy.p0.p0.i64", ir.VoidType(), arguments)


@primitive
def fill_bytes(emit: Emitter, target: Value, byte: Value, count: Value) -> None:
    arguments = [emit.pointer(target, I8), emit.builder.trunc(byte, I8), count, I1(0)]
    emit.call("llvm.memset.p0.i64", ir.VoidType(), arguments)


@primitive
def prefetch(emit: Emitter, address: Value) -> None:
    emit.prefetch(address)


@primitive
def call_routine(emit: Emitter, address: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
    """Call compiled code that takes four integers and returns one."""
    kind = ir.FunctionType(I64, [I64] * 4).as_pointer()
    return emit.builder.call(emit.builder.inttoptr(address, kind), [a, b, c, d])


@primitive
def zero_bytes(emit: Emitter, target: Value, count: Value) -> None:
    emit.call("llvm.memset.p0.i64", ir.VoidType(), [emit.pointer(target, I8), I8(0), count, I1(0)])
