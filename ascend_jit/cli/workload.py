"""What `ascend-jit run` emulates: one product under a tiling, or a batch of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ascend_jit.arrays import Array
from ascend_jit.chips import find_chip
from ascend_jit.errors import InputError
from ascend_jit.host import TCubeTiling
from ascend_jit.layouts import Stored, stored_inputs, stored_result
from ascend_jit.ops.batched import BatchPlan, plan_batch, run_batched
from ascend_jit.ops.tiled import is_mix, run_tiled
from ascend_jit.problem import Problem


@dataclass(frozen=True)
class Workload:
    problem: Problem
    tiling: TCubeTiling
    inputs: list[Stored]
    result: Stored
    mode: str
    emulate: Callable[..., Array]  # from the inputs, as stored
    batch: BatchPlan | None = None

    @property
    def multiply_adds(self) -> int:
        return (self.result.batch or 1) * self.problem.m * self.problem.n * self.problem.k


def one_product(problem: Problem, tiling: TCubeTiling) -> Workload:
    mode = "MIX" if is_mix(problem, tiling) else "CUBE_ONLY"
    layouts = stored_inputs(problem), stored_result(problem)
    return Workload(problem, tiling, *layouts, mode, partial(run_tiled, problem, tiling))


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
    return Workload(
        problem, plan.tiling, inputs, result, "CUBE_ONLY", partial(run_batched, plan), plan
    )
