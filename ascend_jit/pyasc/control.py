"""What a rewritten kernel calls to get pyasc's loops, scopes and logic."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from ascend_jit.base.errors import shorten
from ascend_jit.base.integers import as_int
from ascend_jit.pyasc.dtypes import BOOL, INT32
from ascend_jit.pyasc.errors import rejected
from ascend_jit.pyasc.scalars import Scalar, fitted, runtime

UNBOUND = object()  # the value of a name that the kernel must delete
unrolled: ContextVar[tuple[int, ...]] = ContextVar("unrolled", default=())  # static_range's places


class Range:
    """`asc.range`: a runtime loop, which goes on while `i < stop` whatever the step."""

    def __init__(self, start: Any, stop: Any = None, step: Any = 1) -> None:
        bounds = (0, start, step) if stop is None else (start, stop, step)
        self._bounds = [fitted(as_int(bound, "A loop's bound"), INT32) for bound in bounds]

    def __iter__(self) -> Iterator[Scalar]:
        start, stop, step = self._bounds
        if start < stop and step <= 0:
            raise rejected(
                f"A loop from {start} in steps of {step} never ends, since pyasc tests "
                f"`i < {stop}` whatever the step. Count upward."
            )
        return (Scalar(i, INT32) for i in range(start, stop, max(step, 1)))


class StaticRange:
    """`asc.static_range`: an unrolled loop, whose variable keeps Python's rules."""

    def __init__(self, start: Any, stop: Any = None, step: Any = 1) -> None:
        if Scalar in (type(start), type(stop), type(step)):
            raise rejected(
                "static_range is unrolled, so its bounds cannot be runtime values. Use range, or "
                "annotate the parameter as asc.ConstExpr[int]."
            )
        self._range = range(0, start, step) if stop is None else range(start, stop, step)

    def __iter__(self) -> Iterator[int]:
        outer = unrolled.get()
        for i in self._range:
            unrolled.set((*outer, i))
            yield i
        unrolled.set(outer)


class TileLoop:
    """What `Matmul.iterate` returns. Only a `with` statement runs it."""

    def __init__(self, counts: Iterator[Scalar]) -> None:
        self.counts = counts

    def __bool__(self) -> bool:
        raise rejected(
            "iterate() is no condition. Write `with matmul.iterate() as count:`, which loops over "
            "the tiles, in a function marked @asc.jit."
        )

    __enter__ = __bool__

    def __exit__(self, *error: object) -> None:
        """Never reached, but Python looks for it before it calls `__enter__`."""


class BlockScope:
    """One run of an `if` or a loop, which decides what becomes of the names that it binds.

    In a runtime block, names that existed take the new values, as runtime values, and new names
    vanish. Those in `private` get their earlier values back.
    """

    def __init__(self, names: tuple[str, ...], is_runtime: bool, has_return: bool) -> None:
        if is_runtime and has_return:
            raise rejected(
                "pyasc cannot return from inside a runtime `if` or loop. Put the rest of the "
                "function under the opposite condition."
            )
        self._names = names
        self._before: dict[str, Any] | None = None
        if is_runtime:
            bound = sys._getframe(2).f_locals  # the kernel's, which called a function below
            self._before = {name: bound[name] for name in names if name in bound}
        self.is_taken = False
        self.private: tuple[str | None, ...] = ()
        self.counter: str | None = None
        self.counts: Iterable[Any] = ()
        self._count: Any = UNBOUND

    def __iter__(self) -> Iterator[None]:
        for count in self.counts:
            self._count = count
            yield
        self._count = UNBOUND

    def values(self) -> list[Any]:
        """What each name holds as a pass starts, or after the block."""
        bound, before, values = sys._getframe(1).f_locals, self._before, []
        for name in self._names:
            if name == self.counter and self._count is not UNBOUND:
                values.append(self._count)
            elif before is None:
                values.append(bound.get(name, UNBOUND))
            elif name in self.private or name not in before:
                values.append(before.get(name, UNBOUND))
            else:
                values.append(runtime(bound.get(name, UNBOUND), f"`{name}`"))
        return values


def start_if(condition: Any, names: tuple[str, ...], has_return: bool) -> BlockScope:
    block = BlockScope(names, type(condition) is Scalar, has_return)
    block.is_taken = bool(condition)
    return block


def start_while(names: tuple[str, ...], has_return: bool) -> BlockScope:
    return BlockScope(names, True, has_return)


def start_for(counts: Any, counter: str, names: tuple[str, ...], has_return: bool) -> BlockScope:
    if isinstance(counts, range):
        counts = Range(counts.start, counts.stop, counts.step)
    if not isinstance(counts, Range | StaticRange):
        raise rejected(
            f"pyasc loops over range, asc.range and asc.static_range, not over {shorten(counts)}."
        )
    block = BlockScope(names, isinstance(counts, Range), has_return)
    block.counts, block.counter, block.private = counts, counter, (counter,)
    return block


def start_with(
    loop: Any, counter: str | None, names: tuple[str, ...], has_return: bool
) -> BlockScope:
    if not isinstance(loop, TileLoop):
        raise rejected(f"In a kernel, `with` takes matmul.iterate(), not {shorten(loop)}.")
    block = BlockScope(names, True, has_return)
    block.counts, block.counter, block.private = loop.counts, counter, names
    return block


def both(left: Any, right: Any) -> Any:
    return _logical(left and right, left, right)


def either(left: Any, right: Any) -> Any:
    return _logical(left or right, left, right)


def negated(value: Any) -> Any:
    return _logical(not value, value)


def chosen(condition: Any, value: Any) -> Any:
    """The result of `x if condition else y`."""
    return runtime(value) if type(condition) is Scalar else value


def _logical(result: Any, *operands: Any) -> Any:
    return Scalar(bool(result), BOOL) if Scalar in map(type, operands) else result
