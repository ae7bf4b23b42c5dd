"""What follows from a tiling's fields: its grid of cores, its tails and its use of the buffers.

Illegal tilings are explained too, so each function copes with any field values.
"""

from typing import NamedTuple

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host.cube_tiling import TCubeTiling
from ascend_jit.host.rules import block_bytes, l0_copies, l0c_bytes, l1_bytes


class BufferUse(NamedTuple):
    used: int
    capacity: int


def describe(problem: Problem) -> str:
    """A problem in one line, without what is usual."""
    p = problem
    parts = [f"{p.m}x{p.n}x{p.k}", f"{p.dtype} to {p.out_dtype}"]
    if p.bias_dtype:
        parts.append(f"{p.bias_dtype} bias")
    parts += [f"{name} transposed" for name, on in (("A", p.trans_a), ("B", p.trans_b)) if on]
    formats = {"A": p.a_format, "B": p.b_format, "C": p.c_format}
    parts += [f"{name} in {layout}" for name, layout in formats.items() if layout != "ND"]
    return ", ".join([*parts, p.soc])


def core_grid(tiling: TCubeTiling) -> list[int] | None:
    """The numbers of shares along M, N and K."""
    return [ceil_div(extent, share) for extent, share in _axes(tiling)] or None


def last_share(tiling: TCubeTiling) -> list[int] | None:
    """The extents that are left for the last share along M, N and K."""
    return [extent % share or share for extent, share in _axes(tiling)] or None


def buffer_use(problem: Problem, tiling: TCubeTiling) -> dict[str, BufferUse]:
    """Bytes of each of a core's buffers, double buffering included."""
    if min(tiling.baseM, tiling.baseN, tiling.baseK, tiling.depthA1, tiling.depthB1) < 1:
        return {}
    chip, dtype = find_chip(problem.soc), as_dtype(problem.dtype)
    bias = as_dtype(problem.bias_dtype) if problem.bias_dtype else None
    l0a = block_bytes(tiling.baseM, tiling.baseK, dtype) * l0_copies(tiling)
    l0b = block_bytes(tiling.baseN, tiling.baseK, dtype) * l0_copies(tiling)
    return {
        "L0A": BufferUse(l0a, chip.l0a_bytes),
        "L0B": BufferUse(l0b, chip.l0b_bytes),
        "L0C": BufferUse(l0c_bytes(tiling), chip.l0c_bytes),
        "L1": BufferUse(l1_bytes(tiling, dtype, bias), chip.l1_capacity),
    }


def _axes(tiling: TCubeTiling) -> list[tuple[int, int]]:
    """Each axis's extent and share; nothing unless all are positive."""
    axes = [
        (tiling.M, tiling.singleCoreM),
        (tiling.N, tiling.singleCoreN),
        (min(tiling.Ka, tiling.Kb), tiling.singleCoreK),
    ]
    return axes if min(map(min, axes)) > 0 else []
