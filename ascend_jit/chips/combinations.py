"""The input, bias and result types that the cube of an Atlas A2 or A3 accepts together."""

from typing import Any

from ascend_jit.base.dtypes import (
    DType,
    accumulator_of,
    bfloat16,
    float16,
    float32,
    int4,
    int8,
    int32,
)

# For each input type: each bias type, and the result types that go with it.
_COMBINATIONS: dict[DType, dict[DType, tuple[DType, ...]]] = {
    float16: {float32: (float32, float16, bfloat16, int8), float16: (float32, float16, bfloat16)},
    bfloat16: {float32: (float32, float16, bfloat16, int8), float16: (float32, float16)},
    float32: {float32: (float32, float16, bfloat16), float16: (float32, float16, bfloat16)},
    int8: {int32: (int32, float16, int8)},
    int4: {int32: (int32, float16)},
}


def combination_fault(dtype: DType, out: DType, bias: DType | None) -> str | None:
    """Why the cube refuses these input, result and bias types, or None if it takes them."""
    if dtype not in _COMBINATIONS:
        return f"The cube does not multiply {dtype}; use {_either(_COMBINATIONS)} inputs."
    results_by_bias = _COMBINATIONS[dtype]
    if bias is not None and bias not in results_by_bias:
        return f"{dtype} inputs take a {_either(results_by_bias)} bias, not {bias}."
    results = results_by_bias[bias or accumulator_of(dtype)]
    if out not in results:
        with_bias = f" with a {bias} bias" if bias else ""
        return f"{dtype} inputs{with_bias} give {_either(results)} results, not {out}."
    return None


def _either(kinds: Any) -> str:
    *others, last = (kind.name for kind in kinds)
    return f"{', '.join(others)} or {last}" if others else str(last)
