"""`Measurement`: a launch, and the time that a chip took for it."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import as_tiling
from ascend_jit.timing.options import PLAIN, TEMPLATES, Options, choice
from ascend_jit.timing.result import Pipes

_LONGEST_US = 1e12


@dataclass(frozen=True)
class Measurement:
    """A launch, and what a chip took for it. Without a tiling, it is the vendor's operator.

    `total_us` and `pipes`, in the order of `Pipes`, are microseconds. Measurements of one `study`
    are left out of a fit together, and so are those of one `source`, or publisher, for the errors
    of predictions. If `is_suspect`, only its rank in the study counts.
    """

    problem: Problem
    tiling: TCubeTiling | None = None
    template: str = "mdl"
    options: Options = PLAIN
    total_us: float | None = None
    pipes: tuple[float | None, ...] = (None,) * len(Pipes._fields)
    study: str = ""
    is_suspect: bool = False
    source: str = ""

    def __post_init__(self) -> None:
        as_problem(self.problem)
        vars(self)["template"] = choice(self.template, "template", TEMPLATES)
        if self.tiling is not None:
            as_tiling(self.tiling)
        if not isinstance(self.options, Options) or self.options.overlap:
            raise InputError("bad-argument", "A measurement takes Options, without an overlap.")
        require_time(self.total_us, "total_us")
        for pipe, time in zip(Pipes._fields, self.pipes, strict=True):
            require_time(time, f"The {pipe} time")


def require_time(time: Any, name: str) -> None:
    if time is not None and not (isinstance(time, Real) and 0 <= float(time) < _LONGEST_US):
        raise InputError("bad-value", f"{name} is {shorten(time)}; give a time in microseconds.")
