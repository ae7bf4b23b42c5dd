"""What `ascend-jit run` emulates: one product under a tiling, or a batch of them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import float32, uint64
from ascend_jit.base.errors import InputError
from ascend_jit.base.layouts import Stored
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.files.matrices import read_header, read_matrix
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.batched import BatchPlan, plan_batch, run_batched
from ascend_jit.ops.numerics import PLAIN, Numerics
from ascend_jit.ops.tiled import is_mix, run_tiled
from ascend_jit.verify.data import usual_scale


@dataclass(frozen=True)
class Workload:
    problem: Problem
    tiling: TCubeTiling
    inputs: list[Stored]
    result: Stored
    mode: str
    emulate: Callable[..., Array]  # from the inputs, as stored
    batch: BatchPlan | None = None
    numerics: Numerics = PLAIN

    @property
    def multiply_adds(self) -> int:
        return (self.result.batch or 1) * self.problem.m * self.problem.n * self.problem.k


def one_product(problem: Problem, tiling: TCubeTiling, numerics: Numerics) -> Workload:
    mode = "MIX" if is_mix(problem, tiling) else "CUBE_ONLY"
    emulate = partial(run_tiled, problem, tiling, numerics=numerics)
    inputs, result = stored_inputs(problem), stored_result(problem)
    return Workload(problem, tiling, inputs, result, mode, emulate, numerics=numerics)


def batch_of(problem: Problem, products: int, shares_bias: bool, cores: int | None) -> Workload:
    cubes = find_chip(problem.soc).cube_cores
    if cores is not None and not 1 <= cores <= cubes:
        raise InputError("bad-core-count", f"cores is {cores}; a batch runs on 1 to {cubes}.")
    plan = plan_batch(problem, (products, products), shares_bias, cores or cubes)
    inputs = [
        stored if stored.name == "bias" and shares_bias else stored._replace(batch=products)
        for stored in stored_inputs(problem)
    ]
    result = stored_result(problem)._replace(batch=products)
    emulate = partial(run_batched, plan)
    return Workload(problem, plan.tiling, inputs, result, "CUBE_ONLY", emulate, plan)


def read_scale(option: str | None, problem: Problem, is_seeded: bool) -> tuple[Any, str]:
    """The scale that `--scale` gives, or one that suits seeded data; and a few words on it."""
    if option is None:
        scale = usual_scale(problem) if is_seeded else None
        return scale, "" if scale is None else f"{scale:.6g}, chosen for seeded data"
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", option):
        return np.uint64(int(option, 16)), f"the parameter {option}"
    try:
        return (int(option) if option.isdecimal() else float(option)), option
    except ValueError:
        return _read_scale_file(Path(option), problem.n)


def _read_scale_file(path: Path, n: int) -> tuple[Array, str]:
    """N values or one, as float32 or as packed uint64. A raw file's size tells which."""
    header = read_header(path)
    if header is not None:
        count = 1 if math.prod(header.shape) == 1 else n
        kind = uint64 if header.dtype.kind == "u" else float32
    else:
        forms = {4: (1, float32), 8: (1, uint64), 4 * n: (n, float32), 8 * n: (n, uint64)}
        count, kind = forms.get(path.stat().st_size if path.is_file() else 0, (n, float32))
    stored = Stored("the scale", 1, count, kind, "ND", 1)
    scales = read_matrix(path, stored)
    # A parameter's top bits are clear, or all set by the cast of a negative scale.
    if kind is uint64 and not np.isin(scales >> np.uint64(47), (0, 2**17 - 1)).all():
        raise InputError(
            "bad-file", f"{path} holds no packed parameters. If it is float64, save it as float32."
        )
    return scales, f"{stored}, from {path}"
