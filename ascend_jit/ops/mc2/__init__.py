"""The fused communication and matmul operators, on lists with one array for each rank."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array, like
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.ops.mc2.definitions import staged_elements
from ascend_jit.ops.mc2.kernels import OPERATORS
from ascend_jit.ops.mc2.limits import Fused, require_supported
from ascend_jit.ops.mc2.operands import RankOperands, read_operands

__all__ = ["all_gather_matmul", "matmul_all_reduce", "matmul_reduce_scatter"]


def all_gather_matmul(
    x1s: Sequence[Any],
    x2s: Sequence[Any],
    biases: Sequence[Any] | None = None,
    *,
    trans_b: bool = False,
    gather_output: bool = True,
    comm_turn: int = 0,
    soc: str = DEFAULT_SOC,
    cores: int | None = None,
) -> tuple[list[Any], list[Any]]:
    """On rank r, y = concat(x1s) x x2s[r] + biases[r]. Returns each rank's y and concat(x1s).

    Without `gather_output`, the second list holds empty arrays.

    Each list has an entry for each rank, all float16 or all bfloat16: x1 is M x K, x2 is K x N and
    a bias has N values. K runs from 256 to 65,534. There are 2, 4 or 8 ranks, or on an Atlas A3
    also 16 or 32. `trans_b` means that each x2 is stored N x K. `cores` is the cube cores of each
    rank, by default all of them. `comm_turn` must be 0.
    """
    _require_defaults("sum", comm_turn)
    operands = read_operands(Fused.ALL_GATHER, x1s, x2s, biases, trans_b)
    ys, gathered = run_fused(operands, soc, cores, as_flag(gather_output, "gather_output"))
    return _like(x1s, ys), _like(x1s, gathered)


def matmul_reduce_scatter(
    x1s: Sequence[Any],
    x2s: Sequence[Any],
    biases: Sequence[Any] | None = None,
    *,
    trans_b: bool = False,
    reduce_op: str = "sum",
    comm_turn: int = 0,
    soc: str = DEFAULT_SOC,
    cores: int | None = None,
) -> list[Any]:
    """Rank r gets row block r of the sum over all ranks of x1 x x2 + bias.

    Every rank's bias joins the sum: to add one once, give the other ranks None.

    The ranks must divide M, and `reduce_op` must be "sum". The other parameters and their limits
    are those of `all_gather_matmul`.
    """
    _require_defaults(reduce_op, comm_turn)
    operands = read_operands(Fused.REDUCE_SCATTER, x1s, x2s, biases, trans_b)
    return _like(x1s, run_fused(operands, soc, cores)[0])


def matmul_all_reduce(
    x1s: Sequence[Any],
    x2s: Sequence[Any],
    biases: Sequence[Any] | None = None,
    *,
    x3s: Sequence[Any] | None = None,
    trans_b: bool = False,
    reduce_op: str = "sum",
    comm_turn: int = 0,
    soc: str = DEFAULT_SOC,
    cores: int | None = None,
) -> list[Any]:
    """Every rank gets the sum over all ranks of x1 x x2 + bias + x3. x1 may be (b, s, k).

    Every rank's bias joins the sum: to add one once, give the other ranks None.

    There are 1, 2, 4 or 8 ranks, and any K. An x3 has the shape of the result, and `reduce_op` must
    be "sum". The other parameters are those of `all_gather_matmul`.
    """
    _require_defaults(reduce_op, comm_turn)
    operands = read_operands(Fused.ALL_REDUCE, x1s, x2s, biases, trans_b, x3s)
    ys, _ = run_fused(operands, soc, cores)
    shape = (*as_array(x1s[0], "x1").shape[:-1], operands.n)
    return _like(x1s, [y.reshape(shape) for y in ys])


def run_fused(
    operands: RankOperands, soc: str, cores: int | None = None, gather_output: bool = True
) -> tuple[list[Array], list[Array]]:
    """Each rank's y, and what it gathered."""
    op, x1s, x2s, biases, x3s, trans_b = operands
    ranks, (m, k), n, dtype = len(x1s), x1s[0].shape, operands.n, as_dtype(x1s[0].dtype)
    require_supported(op, ranks, m, n, k, dtype.name, soc)
    cores = require_cores(cores, soc)
    if op is not Fused.ALL_REDUCE and any(bias is not None and bias.any() for bias in biases):
        warn(
            "unsupported-bias",
            f"The vendor does not support a non-zero bias in {op}, though its kernel applies one, "
            "as this one does. Add the bias to the result instead.",
        )
    gathers = gather_output and op is Fused.ALL_GATHER
    require_memory(result_bytes(op, ranks, m, n, k), f"{op} on {ranks} ranks")
    shape = op.result_rows(m, ranks), n
    ys = [np.empty(shape, dtype.dtype) if x3 is None else x3.astype(dtype.dtype, "C") for x3 in x3s]
    gathered = [np.empty((ranks * m, k) if gathers else 0, dtype.dtype) for _ in x1s]
    OPERATORS[op](
        x1s,
        x2s,
        [None if bias is None else bias.astype(np.float32) for bias in biases],
        ys,
        *[gathered] * gathers,
        group=str(op),
        is_trans_b=trans_b,
        adds_to_y=[x3 is not None for x3 in x3s],
        cores=cores,
        soc=soc,
    )
    return ys, gathered


def result_bytes(op: Fused, ranks: int, m: int, n: int, k: int) -> int:
    """What all the ranks need for y, and for the gathered x1 or the partial sums."""
    return 2 * ranks * (op.result_rows(m, ranks) * n + staged_elements(op, ranks, m, n, k, False))


def require_cores(cores: int | None, soc: str) -> int | None:
    cubes = find_chip(soc).cube_cores
    if cores is not None and not 1 <= as_int(cores, "cores") <= cubes:
        raise InputError("bad-core-count", f"cores is {cores}; each rank has 1 to {cubes}.")
    return cores


def _require_defaults(reduce_op: Any, comm_turn: Any) -> None:
    if not (isinstance(reduce_op, str) and reduce_op == "sum") or as_int(comm_turn, "comm_turn"):
        raise InputError(
            "bad-argument",
            f"reduce_op is {shorten(reduce_op)} and comm_turn is {shorten(comm_turn)}; the "
            'built-in operators take only "sum" and 0.',
        )


def _like(models: Sequence[Any], arrays: list[Array]) -> list[Any]:
    return list(map(like, models, arrays))
