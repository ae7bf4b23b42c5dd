"""The classes of prediction, each of which has an error of its own."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips.problem import Problem
from ascend_jit.timing.cases import fits_l0
from ascend_jit.timing.options import Options

OUTSIDE = "outside"  # in place of a class: whatever is outside the calibrated range
SHORT_US = 25.0  # under this, start-up is much of the time
_FEWEST = 5  # measurements that give a class an error
_CROWDED_PITCH = 2**16  # bytes; rows at a multiple of it fall on few of HBM's channels
_TRAITS = {
    "transposed": "{} products with a transposed A",
    "crowded": "{} rows at a multiple of 64 KiB",
}


class ErrorClass(NamedTuple):
    kind: str  # "library" for the vendor's operator, or "tiled"
    inputs: str
    size: str  # "short" or "long"; or, whatever the time, a trait that few measurements have

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def words(self) -> str:
        runner = "the vendor's operator" if self.kind == "library" else "known tilings"
        trait = _TRAITS.get(self.size, f"{self.size} {{}} products")
        return f"{trait.format(self.inputs)} under {runner}"


def class_of(problem: Problem, options: Options, is_library: bool, total_us: float) -> ErrorClass:
    p, dtype = problem, as_dtype(problem.dtype)
    inputs = "16-bit" if dtype.bits == 16 else p.dtype
    if options.hf32 and dtype.bits == 32:
        inputs = "HF32"
    size = "short" if total_us < SHORT_US else "long"
    stored = (p.a_format, p.a_shape), (p.b_format, p.b_shape)
    pitches = [columns for layout, (_, columns) in stored if layout == "ND"]
    traits = {
        "unaligned": any(pitch % dtype.c0 for pitch in pitches),
        "batched": options.batch > 1,
        "transposed": p.trans_a,
        "crowded": any(dtype.bytes_in(pitch) % _CROWDED_PITCH == 0 for pitch in pitches),
        "tiny": is_library and fits_l0(p),
    }
    size = next((trait for trait, is_present in traits.items() if is_present), size)
    return ErrorClass("library" if is_library else "tiled", inputs, size)


def median_errors(errors: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The median of the errors under each name that has enough of them."""
    by_name = defaultdict[str, list[float]](list)
    for name, error in errors:
        by_name[name].append(abs(error))
    return {
        name: round(median(own), 4) for name, own in sorted(by_name.items()) if len(own) >= _FEWEST
    }
