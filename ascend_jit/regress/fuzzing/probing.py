"""Asking a user's code about a case without running its kernel. This is what a worker does."""

import warnings
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.host.structs import Struct
from ascend_jit.mc2.enums import Format, Option
from ascend_jit.mc2.operators import Operator
from ascend_jit.mc2.tiling_context import TilingContext, results_of
from ascend_jit.regress.execute import verdict_for
from ascend_jit.regress.fuzzing.options import Outline
from ascend_jit.regress.fuzzing.search import Probe
from ascend_jit.regress.results import CXX_CRASHES
from ascend_jit.trial.case import Case
from ascend_jit.trial.launching import roles_of
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.operators import OperatorUse
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.product_operator import run_operator, tensors_by_role
from ascend_jit.trial.tensor_trial import run_tensors
from ascend_jit.workers.task import as_coded

_NUMBERS = range(8, 2**20)  # those that may be the size of a block or a share


class _Tiled(BaseException):
    """Ends a trial where its kernel would start. No handler of errors catches it."""


def outline_of(case: Case) -> Outline:
    with resolved(case.operator) as operator:
        use = OperatorUse(case, operator)
    tensors, roles = [*use.inputs, *use.outputs], {}
    if case.problem:
        try:
            with_bias = replace(case.problem, bias_dtype="float32")
            roles = tensors_by_role(use, case._replace(problem=with_bias))
        except InputError:
            roles = tensors_by_role(use, case)
    columns = [
        {
            t.name: (t.dtypes[i].name, "NZ" if Format.FORMAT_FRACTAL_NZ in t.formats[i:][:1] else "ND")
            for t in tensors
        }
        for i in range(len(tensors[0].dtypes))
    ]
    transposes = [
        f"trans_{role}"
        for role in "ab"
        if role in roles and (use.offer(f"trans_{role}", False) or roles[role].takes_views)
    ]
    optional = [tensor.name for tensor in use.inputs if tensor.option is Option.OPTIONAL]
    names = {role: tensor.name for role, tensor in roles.items()}
    firsts = [own[0].name if own else "" for own in (use.inputs, use.outputs)]
    return Outline(use.name, bool(use.ranks), columns, optional, names, transposes, *firsts)


def probe(case: Case) -> Probe:
    """The case's own trial, up to its launch and without its data."""
    contexts: list[TilingContext] = []
    try:
        with warnings.catch_warnings(), resolved(case.operator or case.kernel) as code:
            warnings.simplefilter("ignore")  # the run itself has them
            if case.operator:
                _tile_operator(case, code, contexts)
            else:
                _tile_kernel(case, code)
    except _Tiled as tiled:
        return Probe(None, None, *tiled.args)
    except Exception as fault:
        error = as_coded(fault)
        verdict = verdict_for(case, error)
        return Probe(failure=verdict) if _is_fault(error, contexts) else Probe(refusal=verdict)
    return Probe()


def _is_fault(error: AscendError, contexts: list[TilingContext]) -> bool:
    """Before the tiling function starts, an error of ours only says that there is no such case."""
    if error.code in ("exception", *CXX_CRASHES):
        return True
    return bool(contexts) and error.code != "tiling-failed"


def _tile_operator(case: Case, operator: Operator, contexts: list[TilingContext]) -> None:
    prototype = operator.implementation.prototype

    def tile(context: TilingContext) -> Any:
        contexts.append(context)
        return prototype.tile(context)

    def stop(arguments: Any, key: int) -> NoReturn:
        raise _Tiled(key, contexts[0].GetBlockDim(), _numbers_in(results_of(contexts[0])[0]))

    tile.__name__ = getattr(prototype.tile, "__name__", "The tiling function")
    stopping = {"prototype": prototype._replace(tile=tile), "kernel_for": stop}
    case = case._replace(operator=Operator(operator.implementation._replace(**stopping)))  # type: ignore[arg-type]
    if case.lists_tensors:
        tensors = [tensor for own in prototype.tensors.values() for tensor in own]
        _run_unjudged(case, has_values=any(tensor.is_value_dependent for tensor in tensors))
        return
    plan = plan_of(case)
    assert plan.match is not None
    inputs = [np.zeros(stored.shape, stored.dtype.dtype) for stored in plan.inputs]
    scale = None if plan.scale is None else np.ones(plan.problem.n, np.float32)
    run_operator(plan.case, plan.match, inputs, scale, plan.result, has_values=False)


def _tile_kernel(case: Case, kernel: Any) -> None:
    def stop(block_dim: int, tiling: Any = None) -> NoReturn:
        data = tiling.to_bytes() if isinstance(tiling, Struct) else tiling
        is_bytes = isinstance(data, bytes | np.ndarray)
        raise _Tiled(None, block_dim, _numbers_in(bytes(data)) if is_bytes else ())

    if not case.lists_tensors:
        tiling = plan_of(case).tiling
        stop(tiling.usedCoreNum if tiling else 1, tiling)
    stand_in = stop if "tiling" in roles_of(kernel) else lambda block_dim: stop(block_dim)
    _run_unjudged(case._replace(kernel=stand_in), has_values=True)


def _run_unjudged(case: Case, has_values: bool) -> None:
    assert case.call is not None
    inputs = case.call.inputs
    if not (has_values or any(spec.generator for spec in inputs)):
        inputs = tuple(spec._replace(values=spec.values or (0,)) for spec in inputs)
    unjudged = case._replace(reference=None, call=case.call._replace(inputs=inputs))
    run_tensors(unjudged, [], lambda settled: None)


def _numbers_in(data: bytes) -> tuple[int, ...]:
    words = np.frombuffer(data, np.uint32, len(data) // 4)
    return tuple(word for word in np.unique(words).tolist() if word in _NUMBERS)
