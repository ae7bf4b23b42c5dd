"""The arithmetic options of a ready-made operator: quantised output and HF32."""

from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype, is_quantised
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.packing import pack_quant
from ascend_jit.chips.problem import Problem

HF32_MODES = ("even", "away")  # how ties round, in the order of SetHF32's transMode


class Numerics(NamedTuple):
    quant: Array | None = None  # packed parameters: one, or one per column
    hf32: int | None = None  # SetHF32's transMode


PLAIN = Numerics()


def numerics_for(problem: Problem, scale: Any, offset: Any, hf32: Any) -> Numerics:
    """Check the options against the problem's types. A uint64 `scale` is already packed."""
    types = f"{problem.dtype} to {problem.out_dtype}"
    if is_quantised(as_dtype(problem.dtype), as_dtype(problem.out_dtype)) != (scale is not None):
        fix = "is quantised: give a scale" if scale is None else "is not quantised: drop the scale"
        raise InputError("bad-quant", f"{types} {fix}, or change the result's type.")
    is_packed = getattr(scale, "dtype", None) == np.uint64
    if offset is not None and (problem.out_dtype != "int8" or is_packed):
        raise InputError("bad-quant", "An offset needs an int8 result and a plain scale; drop it.")
    quant = None
    if scale is not None:
        packed = np.asarray(
            scale if is_packed else pack_quant(scale, 0 if offset is None else offset)
        )
        if packed.shape not in ((), (1,), (1, 1), (problem.n,), (1, problem.n)):
            raise InputError(
                "bad-quant",
                f"The scale and offset have shape {packed.shape}; give one value, or one for each "
                f"column of N = {problem.n}.",
            )
        if not is_packed and _looks_packed(scale):
            raise InputError(
                "bad-quant",
                f"The scale {shorten(scale)} looks like a packed parameter. Pass that as np.uint64 "
                "(in hexadecimal on the command line), or a true scale as a float.",
            )
        quant = np.ascontiguousarray(packed).ravel()
    if hf32 is None or hf32 is False:
        return Numerics(quant)
    if not (hf32 is True or (isinstance(hf32, str) and hf32 in HF32_MODES)):
        raise InputError("bad-argument", f'hf32 is {shorten(hf32)}; use True, "even" or "away".')
    if problem.dtype != "float32":
        raise InputError("bad-dtype", f"HF32 rounds float32 inputs, not {problem.dtype}; drop it.")
    return Numerics(quant, int(hf32 == "away"))


def _looks_packed(scale: Any) -> bool:
    values = (
        np.asarray(scale)
        if isinstance(scale, int | list | tuple | np.generic | np.ndarray)
        else None
    )
    return values is not None and values.dtype.kind in "iu" and bool((abs(values) >= 2**24).any())
