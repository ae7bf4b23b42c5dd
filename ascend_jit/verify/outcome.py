"""What a comparison found."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array


class Element(NamedTuple):
    row: int
    column: int
    actual: float
    expected: float

    @property
    def error(self) -> float:
        return float(np.nan_to_num(abs(self.actual - self.expected), nan=np.inf))


@dataclass
class Comparison:
    wrong: Array  # M x N flags
    wrong_count: int = 0
    stray_nans: int = 0  # NaN on one side only
    has_finite: bool = False  # without one finite value, agreement shows nothing
    largest_error: float = 0.0  # among the finite values that were summed in float64
    largest_limit: float = 0.0
    is_screened: bool = False  # some elements passed without being summed in float64
    worst: Element | None = None  # the mismatch with the largest error
    bias_multiple: int = 0  # if not 0, the wrong elements are off by this many times the bias
    passed: bool = False

    def add(self, part: "Comparison", top: int, left: int) -> None:
        """Take in the findings on a block that starts at this row and column."""
        self.add_figures(part)
        if part.worst is None:
            return
        height, width = part.wrong.shape
        self.wrong[top : top + height, left : left + width] = part.wrong
        self.wrong_count += part.wrong_count
        self.stray_nans += part.stray_nans
        self.bias_multiple = self.bias_multiple or part.bias_multiple
        if self.worst is None or part.worst.error > self.worst.error:
            row, column = top + part.worst.row, left + part.worst.column
            self.worst = part.worst._replace(row=row, column=column)

    def add_figures(self, other: "Comparison") -> None:
        self.has_finite |= other.has_finite
        self.is_screened |= other.is_screened
        self.largest_error = max(self.largest_error, other.largest_error)
        self.largest_limit = max(self.largest_limit, other.largest_limit)


@dataclass
class StackComparison(Comparison):
    """Of a batch's products, or of the ranks. The flags are those of the one with the worst."""

    wrong: Array = field(default_factory=lambda: np.zeros((0, 0), bool))
    elements: int = 0
    worst_index: int = 0
    wrong_indices: list[int] = field(default_factory=list)

    def add_next(self, one: Comparison, index: int) -> None:
        self.add_figures(one)
        self.elements += one.wrong.size
        if one.worst is None:
            return
        self.wrong_count += one.wrong_count
        self.stray_nans += one.stray_nans
        self.wrong_indices.append(index)
        if self.worst is None or one.worst.error > self.worst.error:
            self.wrong, self.worst, self.worst_index = one.wrong, one.worst, index
            self.bias_multiple = one.bias_multiple
