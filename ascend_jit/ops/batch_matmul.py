"""`batch_matmul`: the products of two stacks of matrices."""

from typing import Any

from ascend_jit.base.arrays import as_array, dense, like
from ascend_jit.base.errors import InputError
from ascend_jit.base.footprint import require_memory
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.ops.batched import plan_batch, run_batched
from ascend_jit.ops.matmul import problem_of


def batch_matmul(
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    out_dtype: Any = None,
    trans_a: bool = False,
    trans_b: bool = False,
    soc: str = DEFAULT_SOC,
) -> Any:
    """a[i] x b[i] + bias for each i, at any size: the batch mode is chosen to suit L1.

    `a` and `b` are 3-D. If their batch sizes differ, one must divide the other, and neighbouring
    products share a matrix, as with `np.repeat`. A bias of (N,) serves every product, and one of
    (batch, N) has a row for each.

    `out_dtype`, `trans_a`, `trans_b` and `soc` are as in `matmul`. A chip has no batch of int4, nor
    with a quantised result.
    """
    left, right = as_array(a, "a"), as_array(b, "b")
    rows = None if bias is None else as_array(bias, "bias")
    batches = (len(left), len(right)) if left.ndim == right.ndim == 3 else (0, 0)
    products = max(batches)
    if not min(batches) or products % min(batches):
        raise InputError(
            "bad-shape",
            f"a has shape {left.shape} and b {right.shape}; give two 3-D arrays, with one batch "
            "size dividing the other. For a single matrix, pass x[None].",
        )
    problem = problem_of(left[0], right[0], rows, out_dtype, trans_a, trans_b, soc)
    n = problem.n
    bias_shapes = (n,), (1, n), (1, 1, n), (products, n), (products, 1, n)
    if rows is not None and rows.shape not in bias_shapes:
        raise InputError(
            "bad-shape", f"bias has shape {rows.shape}; give ({n},) or ({products}, {n})."
        )
    shares_bias = rows is not None and rows.size == n
    plan = plan_batch(problem, batches, shares_bias, find_chip(problem.soc).cube_cores)
    copies = sum(array.nbytes for array in (left, right) if not array.flags.c_contiguous)
    require_memory(products * plan.op.c.byte_count + copies, "This batch")
    rows = None if rows is None else dense(rows)
    return like(a, run_batched(plan, dense(left), dense(right), rows))
