"""`make_tiling`: a problem's tiling in one call."""

from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import Declared, TCubeTiling
from ascend_jit.host.enums import MatrixTraverse
from ascend_jit.host.tiler.advice import working_setting
from ascend_jit.host.tiler.plan import plan
from ascend_jit.host.tiler.request import UNSET, Refusal, request_for
from ascend_jit.host.tiler.settings import checked_pin


def make_tiling(
    problem: Problem,
    cores: int | None = None,
    *,
    split_k: bool = False,
    base_m: int | None = None,
    base_n: int | None = None,
    traverse: MatrixTraverse | str = MatrixTraverse.NOSET,
) -> TCubeTiling:
    """Tile `problem` as `MultiCoreMatmulTiling` does, on at most `cores` cores.

    The default is every cube core. More than that means a MIX kernel, and counts vector cores.
    `split_k` lets cores share K; unlike the class, this weighs the cost of the atomic adds.
    `base_m` and `base_n` pin the base block, in multiples of 16 elements. `traverse`, "FIRSTM" or
    "FIRSTN", pins the axis along which `Iterate` advances first.
    Raises `InputError` with the code "no-tiling" if the pins allow none.
    """
    chip = find_chip(as_problem(problem).soc)
    offered = chip.cube_cores if cores is None else int(as_int(cores, "cores"))
    if not 1 <= offered <= chip.vector_cores:
        raise InputError(
            "bad-core-count",
            f"cores is {offered}, but {problem.soc} has {chip.cube_cores} cube cores, and "
            f"{chip.vector_cores} vector cores for a MIX kernel. Use 1 to {chip.vector_cores}.",
        )
    order, splits_k = as_enum(MatrixTraverse, traverse, "traverse"), as_flag(split_k, "split_k")
    request = request_for(
        problem, traverse=order, cores=offered, split_k=splits_k, counts_atomics=splits_k
    )
    if base_m is not None or base_n is not None:
        pins = (UNSET if side is None else side for side in (base_m, base_n))
        try:
            m, n = map(checked_pin, "MN", pins, [request.dtype] * 2)
        except Refusal as refusal:
            raise InputError("no-tiling", str(refusal)) from None
        request = request._replace(base_m=m, base_n=n)
    tiling = TCubeTiling()
    try:
        vars(tiling).update(plan(request), M=problem.m, N=problem.n, Ka=problem.k, Kb=problem.k)
    except Refusal as refusal:
        raise InputError("no-tiling", f"{refusal} {working_setting(request, chip)}") from None
    tiling.declare(Declared((request.a, request.b, request.c), request.bias, None))
    return tiling
