"""A thin layer over LLVM's IR builder, for the vector code that Numba's loops do not produce."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ascend_jit.engine.isa import Isa, host_isa

Value = Any  # an llvmlite value; the library has no type stubs

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64 = ir.HalfType(), ir.FloatType(), ir.DoubleType()
vector = ir.VectorType
_STAY_ROLLED = ("unroll.disable", "disable_nonforced")


def constant(kind: Any, value: float) -> Value:
    """`value` as a scalar, or in every lane of a vector."""
    return ir.Constant(kind, [value] * kind.count if isinstance(kind, vector) else value)


class Emitter:
    """Emits the instructions of one primitive. Addresses are plain 64-bit integers."""

    def __init__(self, builder: Any, isa: Isa) -> None:
        self.builder = builder
        self.isa = isa

    def __getattr__(self, instruction: str) -> Callable[..., Value]:
        """Any two-operand instruction. A Python number takes the type of the first operand."""
        emit = getattr(self.builder, instruction)
        return lambda left, right: emit(left, self._like(left, right))

    @staticmethod
    def _like(model: Value, value: Any) -> Value:
        return constant(model.type, value) if isinstance(value, int | float) else value

    def compare(self, left: Value, relation: str, right: Any) -> Value:
        return self.builder.icmp_signed(relation, left, self._like(left, right))

    def select(self, condition: Value, if_true: Any, if_false: Value) -> Value:
        return self.builder.select(condition, self._like(if_false, if_true), if_false)

    def clamp(self, value: Value, low: Any, high: Any) -> Value:
        is_float = value.type.element in (F32, F64)
        compare = self.builder.fcmp_ordered if is_float else self.builder.icmp_signed
        value = self.select(compare("<", value, self._like(value, low)), low, value)
        return self.select(compare(">", value, self._like(value, high)), high, value)

    def lanewise(self, cast: str, value: Value, element: Any) -> Value:
        """Apply a cast such as "zext" or "bitcast" to every lane."""
        return getattr(self.builder, cast)(value, vector(element, value.type.count))

    def step(self, address: Value, index: Any, stride: Any) -> Value:
        """address + index * stride"""
        return self.add(address, self.mul(self._like(address, index), stride))

    def pointer(self, address: Value, kind: Any, offset: int = 0) -> Value:
        base = self.builder.inttoptr(address, I8.as_pointer())
        return self.builder.bitcast(self.builder.gep(base, [I64(offset)]), kind.as_pointer())

    def load(self, kind: Any, address: Value, offset: int = 0) -> Value:
        return self.builder.load(self.pointer(address, kind, offset), align=1)

    def store(self, value: Value, address: Value, offset: int = 0) -> None:
        self.builder.store(value, self.pointer(address, value.type, offset), align=1)

    def prefetch(self, address: Value) -> None:
        """Ask for a line in the second-level cache. This never faults, whatever the address."""
        for_reading, into_l2, of_data = I32(0), I32(2), I32(1)
        arguments = [self.pointer(address, I8), for_reading, into_l2, of_data]
        self.call("llvm.prefetch.p0", ir.VoidType(), arguments)

    def call(self, name: str, result: Any, arguments: Sequence[Value]) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def shuffle(self, left: Value, right: Value, lanes: Sequence[int]) -> Value:
        mask = ir.Constant(vector(I32, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(left, right, mask)

    def splat(self, value: Value, lanes: int) -> Value:
        empty = ir.Constant(vector(value.type, lanes), ir.Undefined)
        first = self.builder.insert_element(empty, value, I32(0))
        return self.shuffle(first, first, [0] * lanes)

    def any_lane(self, mask: Value) -> Value:
        return self.compare(self.builder.bitcast(mask, ir.IntType(mask.type.count)), "!=", 0)

    def opaque(self, value: Value, register_class: str) -> Value:
        """Pin a vector in a register. LLVM otherwise regroups integer sums, and spills them."""
        signature = ir.FunctionType(value.type, [value.type])
        return self.builder.asm(signature, "", f"={register_class},0", [value], side_effect=True)

    def variable(self, initial: Value) -> Value:
        """A slot that LLVM keeps in a register; use `get` and `set`."""
        return cgutils.alloca_once_value(self.builder, initial)

    def get(self, variable: Value) -> Value:
        return self.builder.load(variable)

    def set(self, variable: Value, value: Value) -> None:
        self.builder.store(value, variable)

    @contextmanager
    def loop(self, count: Value) -> Iterator[Value]:
        """Repeat the block, yielding the index. It stays rolled, which keeps compiling quick."""
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index
            latch = self.builder.block
        module = self.builder.module
        hints = [module.add_metadata([f"llvm.loop.{hint}"]) for hint in _STAY_ROLLED]
        identity = ir.MDValue(module, [], name=str(len(module.metadata)))
        identity.operands = (identity, *hints)  # LLVM wants a loop's hints to list themselves first
        latch.terminator.set_metadata("llvm.loop", identity)

    def cases(self, selector: Value, choices: Sequence[int]) -> Iterator[int]:
        """Emit the caller's loop body once per choice, as the branches of a switch."""
        after = self.builder.append_basic_block()
        switch = self.builder.switch(selector, after)
        for choice in choices:
            branch = self.builder.append_basic_block()
            switch.add_case(selector.type(choice), branch)
            self.builder.position_at_end(branch)
            yield choice
            self.builder.branch(after)
        self.builder.position_at_end(after)


def primitive(emit: Callable[..., Value]) -> Callable[..., int]:
    """Make `emit(emitter, *values)` callable from jitted code, with integers in and one out."""
    names = list(inspect.signature(emit).parameters)[1:]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        result = emit(Emitter(builder, host_isa()), *arguments)
        return I64(0) if result is None else result

    def declare(typing_context: Any, *arguments: Any) -> Any:
        return types.int64(*[types.int64] * len(names)), generate

    declare.__name__ = emit.__name__
    declare.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
    compiled: Callable[..., int] = intrinsic(declare)
    return compiled
