"""`make_tiling`: a problem's tiling in one call."""

from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_int
from ascend_jit.chips.problem import Problem
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import TCubeTiling
from ascend_jit.host.enums import MatrixTraverse
from ascend_jit.host.multi_core import MultiCoreMatmulTiling
from ascend_jit.host.platform import PlatformAscendC


def make_tiling(
    problem: Problem,
    cores: int | None = None,
    *,
    split_k: bool = False,
    base_m: int | None = None,
    base_n: int | None = None,
    traverse: MatrixTraverse | str = MatrixTraverse.NOSET,
) -> TCubeTiling:
    """Tile `problem` with `MultiCoreMatmulTiling`, on at most `cores` cores.

    The default is every cube core. More than that means a MIX kernel, and counts vector cores.
    `split_k` lets cores share K, and `base_m` and `base_n` pin the base block.
    """
    platform = PlatformAscendC(as_problem(problem).soc)
    cube_cores, vector_cores = platform.GetCoreNumAic(), platform.GetCoreNumAiv()
    offered = cube_cores if cores is None else as_int(cores, "cores")
    if not 1 <= offered <= vector_cores:
        raise InputError(
            "bad-core-count",
            f"cores is {offered}, but {problem.soc} has {cube_cores} cube cores, and "
            f"{vector_cores} vector cores for a MIX kernel. Use 1 to {vector_cores}.",
        )
    tiler = MultiCoreMatmulTiling(platform)
    tiler.SetDim(offered)
    tiler.SetAType(TPosition.GM, CubeFormat[problem.a_format], problem.dtype, problem.trans_a)
    tiler.SetBType(TPosition.GM, CubeFormat[problem.b_format], problem.dtype, problem.trans_b)
    tiler.SetCType(TPosition.GM, CubeFormat[problem.c_format], problem.out_dtype)
    if problem.bias_dtype:
        tiler.SetBiasType(TPosition.GM, CubeFormat.ND, problem.bias_dtype)
        tiler.SetBias(True)
    tiler.SetShape(problem.m, problem.n, problem.k)
    tiler.SetTraverse(traverse)
    tiler.SetSplitK(split_k)
    pins = (-1 if base_m is None else base_m, -1 if base_n is None else base_n)
    tiling = TCubeTiling()
    if tiler.SetFixSplit(*pins) == -1 or tiler.GetTiling(tiling) == -1:
        raise InputError("no-tiling", tiler.last_error)
    tiling.declare(tiling.declared._replace(has_column_scales=None))  # type: ignore[attr-defined]
    return tiling
