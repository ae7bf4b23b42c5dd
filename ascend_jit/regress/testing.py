"""For users' own tests: launch a kernel on arrays, and assert that its result is right."""

from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array, dense, like
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.chips import DEFAULT_SOC
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.ops.matmul import problem_of
from ascend_jit.ops.numerics import numerics_for
from ascend_jit.regress import launching
from ascend_jit.regress.mismatch import explain
from ascend_jit.verify.compare import compare
from ascend_jit.verify.tolerance import Rule


def launch(
    kernel: Any,
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    out_dtype: Any = None,
    trans_a: bool = False,
    trans_b: bool = False,
    c_format: str = "ND",
    shape: tuple[int, int, int] | None = None,
    soc: str = DEFAULT_SOC,
    tiling: TCubeTiling | None = None,
    cores: int | None = None,
    block_dim: int | None = None,
    **arguments: Any,
) -> tuple[Any, TCubeTiling]:
    """Tile the product, launch `kernel` with a new C and a workspace, and return C and the tiling.

    The kernel's parameters are filled by name: a, b, bias, c, workspace and tiling, and any others
    from `arguments`. The keywords that describe the product are those of `matmul`.

    `cores` is what the tiler may use, unless `tiling` is given. `block_dim` is the blocks to
    launch, by default enough for the tiling's cores. `kernel` may also be a plain function, which
    returns C or fills `c`.
    """
    problem, inputs = _problem_and_inputs(
        a, b, bias, out_dtype, trans_a, trans_b, soc, c_format, shape
    )
    if tiling is not None and cores is not None:
        raise InputError("bad-argument", "A tiling already fixes the cores; drop cores.")
    roles = launching.roles_of(kernel)
    if unknown := [name for name in arguments if launching.role_of(name) not in roles]:
        raise InputError("bad-argument", f"The kernel has no parameter named {unknown[0]}.")
    tiling = make_tiling(problem, cores) if tiling is None else tiling
    values = launching.named_values(problem, inputs, **arguments)
    splits_k = tiling.singleCoreK < problem.k
    c = launching.launched(kernel, values, stored_result(problem), tiling, block_dim, splits_k)
    return like(a, c), tiling


def assert_matmul(
    c: Any,
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    tiling: TCubeTiling | None = None,
    expected: Any = None,
    trans_a: bool = False,
    trans_b: bool = False,
    c_format: str = "ND",
    shape: tuple[int, int, int] | None = None,
    scale: Any = None,
    offset: Any = None,
    hf32: bool | str = False,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Assert that `c` is A x B + bias, or `expected`, to within what rounding can explain.

    The failure names the wrong rows and columns, and with a `tiling`, the cores and tiles.

    With `rtol` or `atol`, an element passes if |error| <= atol + rtol * |expected|. The other
    keywords are those of `matmul`.
    """
    __tracebackhide__ = True
    result = dense(as_array(c, "c"))
    problem, inputs = _problem_and_inputs(
        a, b, bias, result.dtype, trans_a, trans_b, DEFAULT_SOC, c_format, shape
    )
    stored, numerics = stored_result(problem), numerics_for(problem, scale, offset, hf32)
    golden = None if expected is None else as_array(expected, "expected")
    for name, array in (("c", result), ("expected", golden)):
        if array is not None and array.shape != stored.shape:
            raise AssertionError(f"{name} has shape {array.shape}, but the product is {stored}.")
    rule, k_share = Rule(rtol, atol), tiling.singleCoreK if tiling else problem.k
    outcome = compare(problem, inputs, result, golden, rule, k_share, numerics=numerics)
    if not outcome.passed:
        tolerance = rule.describe(as_dtype(problem.out_dtype), problem.k, scale is not None)
        raise AssertionError(explain(outcome, problem.m * problem.n, tolerance, tiling))


def _problem_and_inputs(
    a: Any, b: Any, bias: Any, *description: Any
) -> tuple[Problem, list[Array]]:
    given = {"a": a, "b": b} | ({} if bias is None else {"bias": bias})
    arrays = [dense(as_array(value, name)) for name, value in given.items()]
    problem = problem_of(arrays[0], arrays[1], None if bias is None else arrays[2], *description)
    layouts = stored_inputs(problem)
    for array, stored in zip(arrays, layouts, strict=True):
        if np.atleast_2d(array).shape != stored.shape:
            raise InputError("bad-shape", f"{stored.name} has shape {array.shape}; give {stored}.")
    return problem, [np.atleast_2d(array) for array in arrays]
