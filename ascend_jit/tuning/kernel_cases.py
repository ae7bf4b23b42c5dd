"""A user's kernel as a case, and running it under one tiling after another."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ascend_jit.base.errors import AscendError, AscendWarning, InputError, KernelError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.casefiles.own_code import cxx_parts
from ascend_jit.chips.problem import Problem
from ascend_jit.files.paths import find_file
from ascend_jit.host import TCubeTiling
from ascend_jit.timing import Calibration, Timeline, profile
from ascend_jit.trial import launching
from ascend_jit.trial.attachments import Attachment
from ascend_jit.trial.binding import role_of
from ascend_jit.trial.call import Call
from ascend_jit.trial.case import Case
from ascend_jit.trial.cxx_code import BuildOptions, collect_cxx
from ascend_jit.trial.emulating import users_reference
from ascend_jit.trial.inputs import golden_of, inputs_of
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.mismatch import explain
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.running import run_trial
from ascend_jit.trial.tensor_trial import run_tensors
from ascend_jit.trial.user_code import collect
from ascend_jit.workers.task import attempt

# No other tiling would mend these.
_UNUSABLE = ("bad-case", "bad-kernel", "no-kernel", "compile-error", "out-of-memory")


class Outcome(NamedTuple):
    """Of one run. It has timelines or an error."""

    timelines: tuple[Timeline, ...] = ()
    error: AscendError | None = None
    warned: tuple[Warning, ...] = ()

    @property
    def main_launch(self) -> Timeline | None:
        """The one that does most of the product, if the run passed."""
        return max(self.timelines, key=lambda launch: launch.cube_bound_us, default=None)


def case_for(problem: Problem, kernel: Any, reference: Any, arguments: Any) -> Case:
    """From the arguments of `tune`."""
    if not isinstance(arguments, Mapping | None):
        raise InputError(
            "bad-argument",
            f'arguments is {shorten(arguments)}; give a dict, as in {{"slope": 0.1}}.',
        )
    if isinstance(kernel, str) and (parts := cxx_parts(kernel)):
        kernel = collect_cxx(find_file(parts[0], Path()), parts[1], BuildOptions())
    elif isinstance(kernel, str):
        kernel = collect(kernel, Path())
    if isinstance(reference, str):
        reference = collect(reference, Path())
    call = Call(scalars=dict(arguments)) if arguments else None
    return Case("", "", problem, kernel=kernel, reference=reference, call=call)


def problem_of(case: Case) -> Problem:
    """The product that the case's tiling is for."""
    if case.problem is not None:
        return case.problem
    call = case.call
    if call is None or not {"m", "n", "k"} <= set(call.sizes):
        raise InputError("bad-case", "The case lists its tensors. Give it m, n and k to tile for.")
    present = [spec for spec in call.inputs if not spec.is_absent]
    usual = call.stated.get("dtype", "float16")
    bias = next((t.dtype or usual for t in present if role_of(t.name) == "bias"), None)
    types = {"dtype": (present and present[0].dtype) or usual, "bias_dtype": bias}
    return Problem(call.sizes["m"], call.sizes["n"], call.sizes["k"], **{**types, **call.stated})


class Runner:
    """Runs a case under any tiling. A product's data and expected result are made only once."""

    def __init__(self, case: Case, cache: str, calibration: Calibration) -> None:
        _require_tunable(case)
        self._case = case._replace(cores=None, split_k=False, template=None)
        self._setting: dict[str, Any] = {"cache": cache, "calibration": calibration}
        self._data: dict[str, Any] = {}
        self._timelines: list[Timeline] = []  # of the latest run

    def run(self, tiling: TCubeTiling) -> Outcome:
        case = self._case._replace(tiling=tiling.to_dict())
        launch = self._listed if case.lists_tensors else self._prepared(case)
        self._timelines = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AscendWarning)
            _, error = attempt(launch, case)
        if isinstance(error, InputError) and error.code in _UNUSABLE:
            raise error
        if error is not None:
            return Outcome(error=error)
        if not self._timelines:
            raise InputError("bad-kernel", "The function launched no kernel, so nothing is timed.")
        warned = {str(each.message): each.message for each in caught}
        return Outcome(tuple(self._timelines), warned=tuple(warned.values()))  # type: ignore[arg-type]

    def advice(self, error: AscendError) -> str:
        """What the request may lack, if the kernel fails under every tiling."""
        case = self._case
        if error.code == "bias-not-tiled" and not problem_of(case).bias_dtype:
            return "The product has no bias; for one, give bias_dtype."
        if error.code == "mismatch" and not case.reference:
            return "If it computes more than A x B + bias, give a reference."
        return "If it needs a certain tiling, give one that works, to start from."

    @contextmanager
    def _timing(self) -> Iterator[None]:
        """Around the kernel alone, since a reference may launch kernels too."""
        with profile(**self._setting) as timed:
            yield
        self._timelines = timed.calls

    def _prepared(self, case: Case) -> Callable[[Case], None]:
        if not self._data:
            plan = plan_of(case)
            require_memory(case.bytes_needed(), "This case")
            inputs, golden = inputs_of(case, plan.inputs), golden_of(case, plan.result)
            if case.reference:
                golden, error = attempt(lambda own: users_reference(own, inputs), plan)
                if error is not None:
                    raise InputError(error.code, f"The reference failed. {error.message}")
            self._data = {"inputs": inputs, "golden": golden}
        return self._product

    def _product(self, case: Case) -> None:
        with self._timing():
            trial = run_trial(plan_of(case._replace(reference=None)), self._data, measures=False)
        if not trial.passed:
            raise KernelError("mismatch", explain(trial))

    def _listed(self, case: Case) -> None:
        trial = run_tensors(case, [], lambda _: None, self._timing())
        if failures := [finding.message for finding in trial.findings if not finding.passed]:
            raise KernelError("mismatch", " ".join(failures))
        if not trial.checked:
            raise InputError(
                "bad-case",
                "No output is checked, so a wrong tiling could win. Give the case a reference, or "
                "its outputs golden files.",
            )


def _require_tunable(case: Case) -> None:
    if case.operator or case.kernel is None:
        raise InputError(
            "bad-case",
            "Tilings can be tried only on a kernel, since an operator makes its own. Give the case "
            "`kernel`, as file.cpp:name or file.py:name.",
        )
    own = case.call.tiling if case.call else None
    if isinstance(own, Attachment):
        raise InputError(
            "bad-case",
            "The case's tiling is fixed bytes, which leave nothing to tune. Give a function that "
            "packs its parameter `tiling` into your struct (docs/cases.md).",
        )
    for code in filter(None, (case.kernel, own)):
        with resolved(code) as target:
            if "tiling" not in launching.roles_of(target):
                name = getattr(target, "__name__", code)
                raise InputError(
                    "bad-kernel",
                    f"{name} has no parameter named tiling, so it cannot be given the tilings to "
                    "try. Add one, or name the kernel that it launches.",
                )
