"""For users' own tests: launch a kernel on arrays, and assert that its result is right."""

from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array, dense, like
from ascend_jit.base.errors import InputError
from ascend_jit.chips import DEFAULT_SOC
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.matmul import problem_of
from ascend_jit.ops.numerics import numerics_for
from ascend_jit.trial import launching
from ascend_jit.trial.binding import role_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.mismatch import explain
from ascend_jit.trial.plan import Plan, plan_of
from ascend_jit.trial.running import run_trial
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
    from `arguments`. The workspace has only the system's 16 MiB, unless `arguments` gives one. The
    keywords that describe the product are those of `matmul`.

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
    if unknown := [name for name in arguments if role_of(name) not in roles]:
        raise InputError("bad-argument", f"The kernel has no parameter named {unknown[0]}.")
    case = Case("", "", problem, tiling=tiling, cores=cores, kernel=kernel, block_dim=block_dim)
    plan = plan_of(case)
    [c] = run_trial(plan, {"inputs": inputs, "arguments": arguments}, judges=False).results
    assert plan.tiling is not None
    return like(a, c), plan.tiling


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

    The failure names the wrong rows and columns, the cores that wrote them, and with a `tiling`
    the tiles.

    With `rtol` or `atol`, an element passes if |error| <= atol + rtol * |expected|. The other
    keywords are those of `matmul`.
    """
    __tracebackhide__ = True
    result = dense(as_array(c, "c"))
    problem, inputs = _problem_and_inputs(
        a, b, bias, result.dtype, trans_a, trans_b, DEFAULT_SOC, c_format, shape
    )
    stored, numerics = stored_result(problem), numerics_for(problem, scale, offset, hf32)
    golden = None if expected is None else dense(as_array(expected, "expected"))
    for name, array in (("c", result), ("expected", golden)):
        if array is not None and array.shape != stored.shape:
            raise AssertionError(f"{name} has shape {array.shape}, but the product is {stored}.")
    # The kernel has run, so there is nothing to tile, and its tiling is not ours to judge.
    case = Case("", "", problem, tiling=tiling, rule=Rule(rtol, atol))
    plan = Plan(case, problem, stored_inputs(problem), stored, tiling, scale, numerics)
    trial = run_trial(plan, {"inputs": inputs, "result": result, "golden": golden})
    if not trial.passed:
        raise AssertionError(explain(trial))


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
