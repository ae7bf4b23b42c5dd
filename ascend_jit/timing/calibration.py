"""`Calibration`: the model's fitted constants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ascend_jit.timing.model.records import CONSTANTS, Constants, Records


@dataclass(frozen=True)
class Calibration:
    constants: Constants
    error: float = 0.08

    @cached_property
    def record(self) -> Records:
        return np.array([self.constants], CONSTANTS)


_BUILT_IN = Calibration(Constants(X8=0.5))


def as_calibration(given: Calibration | None) -> Calibration:
    return given or _BUILT_IN
