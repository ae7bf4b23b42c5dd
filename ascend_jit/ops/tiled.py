"""Running a `Problem` under a tiling, with an ordinary kernel written against `ascendc`."""

import copy
import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, accumulator_of, as_dtype, int4
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.base.layouts import Stored
from ascend_jit.base.packing import pack_int4
from ascend_jit.chips import DEFAULT_CHIP, find_chip
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.host import TCubeTiling, check_tiling
from ascend_jit.ops.dealing import Dealing
from ascend_jit.ops.numerics import PLAIN, Numerics

_ALONG_M = Dealing()
_CONFIG = ac.GetNormalConfig(intrinsicsLimit=True)
# Launches share it, since operands in GM leave it alone.
WORKSPACE = np.empty(DEFAULT_CHIP.sys_workspace_bytes, np.uint8)


class _Share(NamedTuple):
    offsets: tuple[int, int, int]  # in elements, into A, B and C
    column: int
    is_first_of_k: bool
    extents: tuple[int, int, int]


class TemplatedProblem(NamedTuple):
    """What a C++ kernel would have as template arguments."""

    problem: Problem
    a: Stored
    b: Stored
    c: Stored
    types: tuple[ac.MatmulType, ac.MatmulType, ac.MatmulType, ac.MatmulType]


@functools.lru_cache(maxsize=256)
def operator_for(problem: Problem) -> TemplatedProblem:
    a, b = stored_inputs(problem)[:2]
    c = stored_result(problem)
    if a.dtype is int4 and (
        problem.trans_a or any(s.format == "ND" and s.columns % 2 for s in (a, b))
    ):
        raise InputError(
            "bad-shape",
            f"A is {a} and B is {b}. int4 needs rows of an even length, and an A that is not "
            "transposed.",
        )
    bias = as_dtype(problem.bias_dtype or accumulator_of(a.dtype))
    types = (
        _type_in_gm(a.format, a.dtype, problem.trans_a),
        _type_in_gm(b.format, b.dtype, problem.trans_b),
        _type_in_gm(c.format, c.dtype),
        _type_in_gm("ND", bias),
    )
    return TemplatedProblem(problem, a, b, c, types)


@functools.cache  # the same objects compare faster than equal ones
def _type_in_gm(format: str, dtype: DType, is_transposed: bool = False) -> ac.MatmulType:
    return ac.MatmulType(ac.TPosition.GM, ac.CubeFormat[format], dtype, is_transposed)


def _matmul_kernel(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    bias: ac.GM_ADDR | None,
    quant: ac.GM_ADDR | int | None,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: TCubeTiling,
    op: TemplatedProblem,
    shares: list[_Share],
    hf32: int | None,
) -> None:
    core, cores, problem = ac.GetBlockIdx(), tiling.usedCoreNum, op.problem
    if core >= cores:
        return
    matmul = ac.Matmul(*op.types, _CONFIG)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), matmul, tiling)
    if hf32 is not None:
        matmul.SetHF32(True, hf32)
    shape = tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK
    splits_k = shape[2] < problem.k
    for (in_a, in_b, in_c), column, is_first_of_k, extents in shares[core::cores]:
        if isinstance(quant, int):
            matmul.SetQuantScalar(quant)
        elif quant is not None:
            matmul.SetQuantVector(tensor_at(quant, ac.uint64, column))
        if extents != shape:
            matmul.SetTail(*extents)
            shape = extents
        matmul.SetTensorA(tensor_at(a, op.a.dtype, in_a), problem.trans_a)
        matmul.SetTensorB(tensor_at(b, op.b.dtype, in_b), problem.trans_b)
        if bias is not None and is_first_of_k:  # once, however many cores share K
            matmul.SetBias(tensor_at(bias, op.types[3].dtype, column))
        elif bias is not None:
            matmul.DisableBias()
        matmul.IterateAll(tensor_at(c, op.c.dtype, in_c), splits_k)
    matmul.End()
    if hf32 is not None:
        matmul.SetHF32(False)


@functools.lru_cache(maxsize=16)
def _shares_of(problem: Problem, dealing: Dealing, *share: int) -> list[_Share]:
    """In the order of the dealing, for each part of K in turn."""
    op, shares = operator_for(problem), []
    ms, ns, ks = (
        [(start, min(step, extent - start)) for start in range(0, extent, step)]
        for extent, step in zip((problem.m, problem.n, problem.k), share, strict=True)
    )
    for (k, depth), (row, column) in itertools.product(ks, dealing.places(len(ms), len(ns))):
        (m, height), (n, width) = ms[row], ns[column]
        in_a = _offset(op.a, k, m) if problem.trans_a else _offset(op.a, m, k)
        in_b = _offset(op.b, n, k) if problem.trans_b else _offset(op.b, k, n)
        shares.append(_Share((in_a, in_b, _offset(op.c, m, n)), n, k == 0, (height, width, depth)))
    return shares


def _for_each_product(
    op: TemplatedProblem, shares: list[_Share], batches: tuple[int, int]
) -> list[_Share]:
    """Neighbouring products share a matrix where one batch is the shorter."""
    products, every = max(batches), []
    for index in range(products):
        in_a = index * batches[0] // products * math.prod(op.a.shape)
        in_b = index * batches[1] // products * math.prod(op.b.shape)
        in_c = index * math.prod(op.c.shape)
        for share in shares:
            a, b, c = share.offsets
            every.append(share._replace(offsets=(in_a + a, in_b + b, in_c + c)))
    return every


def _offset(stored: Stored, row: int, column: int) -> int:
    if stored.format == "NZ":
        block_rows = stored.rows if stored.name == "C" else round_up(stored.rows, FRACTAL)
        return column * block_rows + row * stored.c0
    return row * (stored.columns if stored.format == "ND" else stored.shape[1]) + column


def tensor_at(address: ac.GM_ADDR, dtype: DType, offset: int) -> ac.GlobalTensor:
    """What SetGlobalBuffer and indexing give, for arrays whose types have been checked."""
    pointer = address.pointers.get((dtype, None)) or address.pointer_for(dtype, None)
    return ac.GlobalTensor.at(pointer.advanced(offset) if offset else pointer)


_CUBE_ONLY = ac.kernel(cube_only=True)(_matmul_kernel)
_MIX = ac.kernel(_matmul_kernel)


def require_legal(
    problem: Problem, tiling: TCubeTiling, template: str | None, deals_shares: bool = False
) -> None:
    if template is None:
        # Tilings written by hand for the Norm template leave out the steps that only MDL reads.
        is_norm = isinstance(tiling, TCubeTiling) and tiling.stepKa == tiling.stepKb == 0
        template = "norm" if is_norm else "mdl"
    if violations := check_tiling(problem, tiling, template=template, deals_shares=deals_shares):
        raise KernelError("illegal-tiling", " ".join(map(str, violations)))


def is_mix(problem: Problem, tiling: TCubeTiling) -> bool:
    """More cores than the chip has cubes can only be vector cores."""
    return tiling.usedCoreNum > find_chip(problem.soc).cube_cores


def run_tiled(
    problem: Problem,
    tiling: TCubeTiling,
    a: Array,
    b: Array,
    bias: Array | None = None,
    numerics: Numerics = PLAIN,
    dealing: Dealing = _ALONG_M,
    batches: tuple[int, int] | None = None,
) -> Array:
    """C as stored, from inputs as stored. The tiling must have passed `require_legal`.

    With `batches`, A and B are stacks of so many matrices, whose products have one bias.
    """
    op, tiling = operator_for(problem), copy.copy(tiling)
    tiling.declare(None)  # the rules have been checked for this problem, whatever it was made for
    tiling.usedCoreNum = dealing.cores or tiling.usedCoreNum
    if op.a.dtype is int4:
        a, b = pack_int4(a), pack_int4(b)
    scales = numerics.quant
    quant = int(scales[0]) if scales is not None and scales.size == 1 else scales
    splits_k = tiling.singleCoreK < problem.k
    if splits_k and op.c.dtype is ac.int8:
        raise KernelError(
            "illegal-tiling",
            "Split-K would round and offset each share of an int8 result; keep K whole.",
        )
    # The chip pads an NZ result to 16 columns, which is only half of an int8 fractal.
    shape = (max(batches), *op.c.shape) if batches else op.c.shape
    c = (np.zeros if splits_k or op.c.c0 > FRACTAL else np.empty)(shape, op.c.dtype.dtype)
    if dealing.takes_tiles:
        height, width = tiling.baseM, tiling.baseN
    else:
        height, width = tiling.singleCoreM, tiling.singleCoreN
    shares = _shares_of(problem, dealing, height, width, tiling.singleCoreK)
    if batches:
        shares = _for_each_product(op, shares, batches)
    arguments = a, b, bias, quant, c, WORKSPACE, tiling, op, shares, numerics.hf32
    if is_mix(problem, tiling):
        _MIX.launcher(ceil_div(tiling.usedCoreNum, 2), find_chip(problem.soc))(*arguments)
    else:
        _CUBE_ONLY.launcher(tiling.usedCoreNum, find_chip(problem.soc))(*arguments)
    if op.c.format != "NZ" or problem.m % FRACTAL == 0:
        return c
    if batches:
        return np.stack([_with_padding_rows(one, op.c) for one in c])
    return _with_padding_rows(c, op.c)


def _with_padding_rows(c: Array, stored: Stored) -> Array:
    """Standard NZ from the chip's, whose column blocks are only M rows long."""
    blocks = c.shape[0]
    written = c.reshape(-1, stored.c0)[: blocks * stored.rows]
    padded = np.zeros_like(c)
    padded.reshape(blocks, -1, stored.c0)[:, : stored.rows] = written.reshape(blocks, -1, stored.c0)
    return padded
