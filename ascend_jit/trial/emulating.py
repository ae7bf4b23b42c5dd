"""Running a case's operator, or the user's kernel or reference, on its inputs."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array
from ascend_jit.base.errors import InputError
from ascend_jit.ops.batched import run_batched
from ascend_jit.ops.tiled import run_tiled
from ascend_jit.trial import launching
from ascend_jit.trial.inputs import products_of
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.plan import Plan

if TYPE_CHECKING:
    from ascend_jit.ops.mc2.operands import RankOperands


def emulate(
    plan: Plan, inputs: list[Array], arguments: Mapping[str, Any] | None
) -> tuple[list[Array], list[Array] | None]:
    """C as stored. For a fused operator, each rank's y and what it gathered."""
    case, problem, tiling = plan.case, plan.problem, plan.tiling
    if plan.match is not None:
        from ascend_jit.trial.product_operator import run_operator

        return run_operator(case, plan.match, inputs, _extras(plan)["scale"], plan.result)
    if tiling is None:
        from ascend_jit.ops.mc2 import run_fused

        return run_fused(rank_operands(plan, inputs), problem.soc, case.cores)
    if case.kernel is not None:
        others = _extras(plan) if arguments is None else arguments
        values = launching.named_values(problem, inputs, **others)
        adds_to_c = case.split_k or tiling.singleCoreK < problem.k
        with resolved(case.kernel) as target:
            c = launching.launched(case, target, values, plan.result, tiling, adds_to_c)
        return [c], None
    if plan.batch is not None:
        return [run_batched(plan.batch, *inputs)], None
    one = partial(run_tiled, problem, tiling, numerics=plan.numerics)
    if case.dealing and (case.batches is None or case.shared_bias):
        return [one(*inputs, dealing=case.dealing, batches=case.batches)], None
    if case.batches is None:
        return [one(*inputs)], None
    return [np.stack([one(*own) for own in products_of(case, inputs)])], None


def rank_operands(plan: Plan, inputs: list[Array]) -> "RankOperands":
    from ascend_jit.ops.mc2.limits import Fused
    from ascend_jit.ops.mc2.operands import read_operands

    x1s, x2s, *bias = inputs
    biases = list(np.broadcast_to(bias[0], (len(x1s), 1, plan.problem.n))) if bias else None
    return read_operands(Fused(plan.case.op), list(x1s), list(x2s), biases, plan.problem.trans_b)


def users_reference(plan: Plan, inputs: list[Array]) -> Array:
    reference = plan.case.reference
    assert reference is not None
    with resolved(reference) as function:
        values = launching.named_values(plan.problem, inputs, **_extras(plan))
        golden = as_array(launching.call(function, function, values), "The reference's result")
    if golden.shape != plan.result.shape:
        raise InputError(
            "bad-kernel", f"{reference} returned shape {golden.shape}, but C is {plan.result}."
        )
    return golden


def _extras(plan: Plan) -> dict[str, Any]:
    scale = plan.scale
    if scale is not None:
        row = np.broadcast_to(scale, (1, plan.problem.n))[0]
        scale = row.astype(np.uint64 if row.dtype == np.uint64 else np.float32)
    extras = {"scale": scale, "offset": plan.case.offset, "batch": plan.result.batch or 1}
    if call := plan.case.call:
        extras |= {"ranks": plan.case.ranks, **call.sizes, **call.scalars}
    return extras | (plan.match.attributes if plan.match else {})
