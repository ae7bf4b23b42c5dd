"""What the measurements behind a calibration cover, and where a prediction leaves that."""

import copy
import functools
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.timing.cases import dealt_rows, fields_of, offset_inputs
from ascend_jit.timing.model.records import TILING
from ascend_jit.timing.options import Options

OUTSIDE = "Outside the calibrated range"
_SWITCHES = [field.name for field in fields(Options) if field.type is bool]
_SWITCHES.remove("deal_tiles")  # to the model, it is `round_robin` with smaller shares
_LONGEST_SIDE = 256
_Extents = tuple[int, int, int]


@dataclass(frozen=True)
class Coverage:
    features: frozenset[str] = frozenset()  # chips, types, layouts, templates and strategies
    least: _Extents | None = None  # of M, N and K
    most: _Extents | None = None

    def including(self, problem: Problem, features: Iterable[str]) -> "Coverage":
        m, n, k = problem.m, problem.n, problem.k
        low, high = self.least or (m, n, k), self.most or (m, n, k)
        return Coverage(
            self.features.union(features),
            (min(m, low[0]), min(n, low[1]), min(k, low[2])),
            (max(m, high[0]), max(n, high[1]), max(k, high[2])),
        )

    def notes_on(self, problem: Problem, features: Iterable[str]) -> list[str]:
        """A note if the measurements lack some of `features`, or anything of this size."""
        lacking = [feature for feature in features if feature not in self.features]
        if self.least and self.most:
            extents = problem.m, problem.n, problem.k
            for axis, extent, low, high in zip("MNK", extents, self.least, self.most, strict=True):
                if extent < low:
                    lacking.append(f"{axis} under {low}")
                elif extent > high:
                    lacking.append(f"{axis} over {high}")
        if not lacking:
            return []
        return [f"{OUTSIDE}, which has no measurement of: {', '.join(lacking)}."]

    def unsupported(self, problem: Problem, tiling: TCubeTiling, options: Options) -> list[str]:
        """What no measurement has among the tiling's own choices: blocks, shares and buffers."""
        choices = _choices(problem, as_dealt(problem, tiling, options))
        made = [name for name, is_made in choices.items() if is_made]
        return [
            name for name in _unusual_blocks(problem, tiling) + made if name not in self.features
        ]

    def are_doubtful(self, problem: Problem, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """`unsupported` for many rows of `TILING_FIELDS`, though every unusual block counts."""
        tilings: Any = np.ascontiguousarray(rows).view(TILING).reshape(-1).view(np.recarray)
        doubtful: NDArray[np.bool_] = ~_has_usual_block(problem, tilings)
        for name, is_made in _choices(problem, tilings).items():
            if name not in self.features:
                doubtful |= is_made
        return doubtful


def features_of(
    problem: Problem, tiling: TCubeTiling, template: str, options: Options, is_library: bool
) -> list[str]:
    """The vendor's operator is measured as a whole, so its blocks neither need nor give support."""
    p = problem
    present = {
        "a transposed A": p.trans_a,
        "A in NZ": p.a_format == "NZ",
        "B in NZ": p.b_format == "NZ",
        "C in NZ": p.c_format == "NZ",
        "mix": tiling.usedCoreNum > find_chip(p.soc).cube_cores,
        **_choices(p, as_dealt(p, tiling, options)),
    }
    kind = "16-bit inputs" if p.dtype.endswith("float16") else p.dtype  # both run at one rate
    found = (p.soc, kind, template, *(name for name, is_on in present.items() if is_on))
    blocks = [] if is_library else _unusual_blocks(p, tiling)
    return list(dict.fromkeys((*found, *blocks, *_strategies(options))))


def _unusual_blocks(problem: Problem, tiling: TCubeTiling) -> list[str]:
    """The base block as a feature, if only a measurement of that very block can support it."""
    is_usual = _has_usual_block(problem, tiling)
    return [] if is_usual else [f"a base block of {tiling.baseM}x{tiling.baseN}"]


def as_dealt(problem: Problem, tiling: TCubeTiling, options: Options) -> TCubeTiling:
    """The tiling with the shares that the cores really take."""
    if not options.deal_tiles and options.workspace_split_k == 1:
        return tiling
    dealt, (row,) = copy.copy(tiling), dealt_rows(problem, np.array([fields_of(tiling)]), options)
    dealt.usedCoreNum, dealt.singleCoreM, dealt.singleCoreN, dealt.singleCoreK = row[:4].tolist()
    return dealt


def _has_usual_block(problem: Problem, t: TCubeTiling) -> Any:
    """Whether published kernels, or the tilings stored with the vendor's operator, have such sides.

    A side that spans the matrix is only the tail of a longer one. `t` may hold arrays.
    """
    m, n = t.baseM, t.baseN
    has_usual_m = (m <= 128) | (m == 192) | (m == 256) | (m == round_up(problem.m, FRACTAL))
    has_usual_n = (n & (n - 1) == 0) | (n == round_up(problem.n, FRACTAL))
    return has_usual_m & has_usual_n & (m <= _LONGEST_SIDE) & (n <= _LONGEST_SIDE)


def _choices(problem: Problem, t: TCubeTiling) -> dict[str, Any]:
    """The features that a tiling chooses, and whether it has each. `t` may hold arrays."""
    a_is_offset, b_is_offset = offset_inputs(problem, t)
    return {
        "split_k": t.singleCoreK < problem.k,
        "a single L0 buffer": (t.dbL0A != 2) | (t.dbL0B != 2),
        "a double L0C": t.dbL0C == 2,
        "loads that start off a 32-byte boundary": a_is_offset | b_is_offset,
    }


@functools.lru_cache(maxsize=256)
def _strategies(options: Options) -> list[str]:
    o = options
    others = {
        "swizzle": o.swizzle,
        "l2_split_m": o.l2_split_m > 1,
        "a batch": o.batch > 1,
        "a warm L2": o.cache == "warm",
    }
    switched = [name for name in _SWITCHES if getattr(o, name)]
    return switched + [name for name, is_on in others.items() if is_on]
