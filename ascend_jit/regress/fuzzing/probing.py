"""Asking a user's code about a case without running its kernel. This is what a worker does."""

import ctypes
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ascend_jit.base.errors import InputError
from ascend_jit.host.structs import Struct
from ascend_jit.mc2.enums import Option
from ascend_jit.mc2.operators import Operator
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.tiling_context import TilingContext, results_of
from ascend_jit.regress.execute import run_case, verdict_for
from ascend_jit.regress.fuzzing.asking import Probe
from ascend_jit.regress.fuzzing.findings import is_no_verdict
from ascend_jit.regress.fuzzing.options import Outline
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
_KEPT_CHARACTERS = 300


class _Tiled(BaseException):
    """Ends a trial where its kernel would start. No handler of errors catches it."""


def answer(job: str, case: Case) -> Any:
    jobs: dict[str, Callable[[Case], Any]] = {"outline": _outline, "probe": _probe, "run": run_case}
    with _captured() as printed:
        result = jobs[job](case)
    if isinstance(result, Probe) and result.refusal and printed:
        result.refusal["message"] += f" It printed: {printed[-1].strip()[:_KEPT_CHARACTERS]}"
    return result


@contextmanager
def _captured() -> Iterator[list[str]]:
    """The lines printed, in either language. A thousand refusals must not fill the screen."""
    lines: list[str] = []
    with tempfile.TemporaryFile() as file:
        kept = {stream: os.dup(stream) for stream in (1, 2)}
        for stream in kept:
            os.dup2(file.fileno(), stream)
        try:
            yield lines
        finally:
            sys.stderr.flush()
            if os.name == "posix":
                ctypes.CDLL(None).fflush(None)
            for stream, copy in kept.items():
                os.dup2(copy, stream)
                os.close(copy)
        file.seek(max(file.seek(0, os.SEEK_END) - 2**16, 0))
        lines += file.read().decode(errors="replace").strip().splitlines()


def _outline(case: Case) -> Outline:
    with resolved(case.operator) as operator:
        use = OperatorUse(case, operator)
    tensors, roles = [*use.inputs, *use.outputs], {}
    if case.problem:
        try:
            with_bias = replace(case.problem, bias_dtype="float32")
            roles = tensors_by_role(use, case._replace(problem=with_bias))
        except InputError:
            roles = tensors_by_role(use, case)
    prototype = operator.implementation.prototype
    return Outline(
        use.name,
        bool(use.ranks),
        [{t.name: _kind(t, column) for t in tensors} for column in range(len(tensors[0].dtypes))],
        [tensor.name for tensor in use.inputs if tensor.option is Option.OPTIONAL],
        {role: tensor.name for role, tensor in roles.items()},
        {a.name: (a.kind, a.default) for a in prototype.attributes if a.name not in use.attributes},
        *(own[0].name if own else "" for own in (use.inputs, use.outputs)),
    )


def _kind(tensor: Parameter, column: int) -> tuple[str, str]:
    is_nz = tensor.formats and tensor.formats[column].name.startswith("FORMAT_FRACTAL_NZ")
    return tensor.dtypes[column].name, "NZ" if is_nz else "ND"


def _probe(case: Case) -> Probe:
    """The case's own trial, up to its launch."""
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
        verdict = verdict_for(case, as_coded(fault))
        # Before the tiling function starts, an error of ours only says that there is no such case.
        is_fault = contexts or verdict["status"] == "fail"
        is_fault = is_fault or verdict.get("code") in ("exception", *CXX_CRASHES)
        if is_fault and not is_no_verdict(verdict):
            return Probe(failure=verdict)
        return Probe(refusal={"code": ""} | verdict)
    return Probe()


def _tile_operator(case: Case, operator: Operator, contexts: list[TilingContext]) -> None:
    prototype = operator.implementation.prototype

    def tile(context: TilingContext) -> Any:
        contexts.append(context)
        return prototype.tile(context)

    def stop(arguments: Any, key: int) -> NoReturn:
        raise _Tiled(key, contexts[0].GetBlockDim(), _numbers_in(results_of(contexts[0])[0]))

    tile.__name__ = getattr(prototype.tile, "__name__", "The tiling function")
    stopping: Any = Operator(
        operator.implementation._replace(prototype=prototype._replace(tile=tile), kernel_for=stop)
    )
    case = case._replace(operator=stopping)
    if case.lists_tensors:
        _run_unjudged(case)
        return
    plan = plan_of(case)
    assert plan.match is not None
    inputs = [np.zeros(stored.shape, stored.dtype.dtype) for stored in plan.inputs]
    scale = None if plan.scale is None else np.ones(plan.problem.n, np.float32)
    run_operator(plan.case, plan.match, inputs, scale, plan.result, has_values=False)


def _tile_kernel(case: Case, kernel: Any) -> None:
    def stop(block_dim: int, tiling: Any = None) -> NoReturn:
        is_bytes = isinstance(tiling, Struct | np.ndarray)
        raise _Tiled(None, block_dim, _numbers_in(bytes(tiling)) if is_bytes else ())

    if not case.lists_tensors:
        tiling = plan_of(case).tiling
        stop(tiling.usedCoreNum if tiling else 1, tiling)
    stand_in = stop if "tiling" in roles_of(kernel) else lambda block_dim: stop(block_dim)
    _run_unjudged(case._replace(kernel=stand_in))


def _run_unjudged(case: Case) -> None:
    """With its inputs' true values, since a tiling function may read them."""
    run_tensors(case._replace(reference=None), [], lambda settled: None)


def _numbers_in(data: bytes) -> tuple[int, ...]:
    words = np.frombuffer(data, np.uint32, len(data) // 4)
    return tuple(word for word in np.unique(words).tolist() if word in _NUMBERS)
