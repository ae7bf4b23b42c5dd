"""What the measurements behind a calibration cover, and where a prediction leaves that."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, fields

from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.timing.cases import offset_inputs
from ascend_jit.timing.options import Options

OUTSIDE = "Outside the calibrated range"
_SWITCHES = [field.name for field in fields(Options) if field.type is bool]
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


def features_of(
    problem: Problem, tiling: TCubeTiling, template: str, options: Options
) -> list[str]:
    p, t = problem, tiling
    present = {
        "a transposed A": p.trans_a,
        "A in NZ": p.a_format == "NZ",
        "B in NZ": p.b_format == "NZ",
        "C in NZ": p.c_format == "NZ",
        "mix": t.usedCoreNum > find_chip(p.soc).cube_cores,
        "split_k": t.singleCoreK < p.k,
        "a single L0 buffer": t.dbL0A != 2 or t.dbL0B != 2,
        "a double L0C": t.dbL0C == 2,
        "loads that start off a 32-byte boundary": any(offset_inputs(p, t)),
    }
    kind = "16-bit inputs" if p.dtype.endswith("float16") else p.dtype  # both run at one rate
    found = (p.soc, kind, template, *(name for name, is_on in present.items() if is_on))
    return list(dict.fromkeys((*found, *_strategies(options))))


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
