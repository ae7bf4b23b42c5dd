"""Exact sums of int8 products, on a CPU that has AVX-512 VNNI.

A quantised result has to be checked against every one of its sums, and BLAS takes twice the
emulation's time for those. This loop takes half. It borrows the engine's compiler and none of its
arithmetic: whole dot products, of bytes as they are, with another instruction.
"""

import itertools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import round_up
from ascend_jit.engine.compiler import array_entry_point
from ascend_jit.engine.isa import host_isa
from ascend_jit.verify.data import cuts

_LONGEST_K = 2**17 - 1  # whose sums fit in int32
_INSTRUCTION = "llvm.x86.avx512.vpdpbusd.512"
_ROWS, _COLUMNS = 6, 4  # of the sums that are in registers
_VECTOR = 64  # steps of K at a time
_CACHED_BYTES = 2**18  # of B's columns
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_LANES = ir.VectorType(_I32, _VECTOR // 4)


def can_sum(k: int) -> bool:
    return k <= _LONGEST_K and host_isa().native and host_isa().name == "avx512-vnni"


def laid_out(lines: Array, spare: int = 0) -> Array:
    """As bytes, each line contiguous and aligned, and padded with zeros to whole registers."""
    (count, k), pitch = lines.shape, round_up(lines.shape[1], _VECTOR) | _VECTOR
    memory = np.zeros(round_up(count + spare, _ROWS * _COLUMNS) * pitch + _VECTOR, np.int8)
    padded = memory[-memory.ctypes.data % _VECTOR :][: memory.size - _VECTOR].reshape(-1, pitch)
    is_transposed = lines.strides[0] < lines.strides[1]
    for steps in cuts(k, _VECTOR // 4 if is_transposed else k):
        padded[:count, :k][:, steps] = lines[:, steps]
    return padded


def dot_products(a: Array, b: Array) -> Array:
    """Of each line of `a` with each of `b`, which is `laid_out`."""
    # The instruction takes one side unsigned. A line of zeros shows what that adds to each sum.
    unsigned = laid_out(a, spare=1)
    unsigned ^= -128
    sums, pitch = np.empty((len(unsigned), len(b)), np.int32), b.shape[1]
    for part in cuts(len(b), round_up(_CACHED_BYTES // pitch + 1, _COLUMNS)):
        addresses = unsigned.ctypes.data, b[part].ctypes.data, sums[:, part].ctypes.data
        _multiply(*addresses, len(unsigned), len(b[part]), pitch, sums.strides[0])
    sums[: len(a)] -= sums[len(a)]
    return sums[: len(a)]


@array_entry_point(*[0] * 7)
def _multiply(a: int, b: int, sums: int, rows: int, columns: int, pitch: int, step: int) -> None:
    _loops(a, b, sums, rows, columns, pitch, step)


@intrinsic  # type: ignore[untyped-decorator]
def _loops(
    typing: Any, a: Any, b: Any, sums: Any, rows: Any, columns: Any, pitch: Any, step: Any
) -> Any:
    return types.void(*[types.int64] * 7), _emit_loops


def _emit_loops(context: Any, code: ir.IRBuilder, signature: Any, arguments: Any) -> None:
    a, b, sums, rows, columns, pitch, sums_pitch = arguments
    module = code.module
    adding = ir.Function(module, ir.FunctionType(_LANES, [_LANES] * 3), _INSTRUCTION)
    folding = ir.Function(module, ir.FunctionType(_I32, [_LANES]), "llvm.vector.reduce.add.v16i32")
    registers = list(itertools.product(range(_ROWS), range(_COLUMNS)))
    totals = {place: cgutils.alloca_once(code, _LANES) for place in registers}

    def at(start: ir.Value, line: ir.Value, more: int, step: ir.Value, kind: ir.Type) -> ir.Value:
        offset = code.mul(code.add(line, _I64(more)), step)
        return code.inttoptr(code.add(start, offset), kind.as_pointer())

    with (
        cgutils.for_range_slice(code, _I64(0), rows, _I64(_ROWS)) as (row, _),
        cgutils.for_range_slice(code, _I64(0), columns, _I64(_COLUMNS)) as (column, _),
    ):
        for total in totals.values():
            code.store(_LANES(None), total)
        with cgutils.for_range_slice(code, _I64(0), pitch, _I64(_VECTOR)) as (step, _):
            left, right = (
                [code.load(at(code.add(side, step), line, i, pitch, _LANES)) for i in range(count)]
                for side, line, count in ((a, row, _ROWS), (b, column, _COLUMNS))
            )
            for i, j in registers:
                operands = code.load(totals[i, j]), left[i], right[j]
                code.store(code.call(adding, operands), totals[i, j])
        for i, j in registers:
            start = code.add(sums, code.mul(code.add(column, _I64(j)), _I64(4)))
            place = at(start, row, i, sums_pitch, _I32)
            code.store(code.call(folding, [code.load(totals[i, j])]), place)
