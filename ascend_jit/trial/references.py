"""The expected values of a case's listed outputs, from its reference function."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.trial.binding import call_by_name, name_among
from ascend_jit.trial.call import TensorSpec
from ascend_jit.trial.case import Case
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.tensor_data import numbers_of


def expected_by_reference(
    case: Case, values: Mapping[str, Any], inputs: Sequence[str], outputs: Sequence[TensorSpec]
) -> list[list[Array] | None]:
    """For each output, an array for each rank, or None if the reference leaves it out."""
    source, names = str(case.reference), list(dict.fromkeys(spec.name for spec in outputs))
    with resolved(case.reference) as function:
        result = call_by_name(function, values, inputs)
    is_one_list = len(names) == 1 and (outputs[0].is_listed or case.ranks)
    named = by_output(result, names, source, bool(is_one_list) and isinstance(result, list))
    expected: list[list[Array] | None] = []
    for index, spec in enumerate(outputs):
        value, places = named.get(spec.name), [t.name == spec.name for t in outputs]
        if spec.is_listed and value is not None:
            if not hasattr(value, "__len__") or len(value) != sum(places):
                raise _bad(f"{source} must return a list of {sum(places)} arrays for {spec.name}.")
            value = value[sum(places[:index])]
        expected.append(None if value is None else _by_rank(value, spec, case.ranks, source))
    return expected


def by_output(result: Any, names: list[str], source: str, is_one: bool = False) -> dict[str, Any]:
    """A function returns one output, a tuple or list of them in order, or a dict by name."""
    if isinstance(result, dict):
        found = {name_among(str(key), names): value for key, value in result.items()}
        if None not in found:
            return {str(name): value for name, value in found.items()}
        raise _bad(f"{source} returned {shorten([*result])}; the outputs are {', '.join(names)}.")
    results = result if isinstance(result, list | tuple) and not is_one else [result]
    if result is None or len(results) != len(names):
        got = "nothing" if result is None else f"{len(results)} item{'s' * (len(results) != 1)}"
        raise _bad(
            f"{source} returned {got}, and the outputs are: {', '.join(names)}. Return an array "
            "for each, or None for one that is not to be checked."
        )
    return dict(zip(names, results, strict=True))


def _by_rank(value: Any, spec: TensorSpec, ranks: int | None, source: str) -> list[Array]:
    assert spec.shape is not None
    array = numbers_of(value, source)
    for count in (1, ranks or 1):
        is_flat = array.ndim == 1 and array.size == count * math.prod(spec.shape)
        if is_flat or _without_ones(array.shape) == _without_ones((count, *spec.shape)):
            stack = array.reshape(count, *spec.shape)
            return [np.asarray(each) for each in stack] * ((ranks or 1) // count)
    stacked = f", or {(ranks, *spec.shape)} for all the ranks" if ranks else ""
    raise _bad(f"{source} returned shape {array.shape}, but {spec.name} is {spec.shape}{stacked}.")


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _bad(message: str) -> InputError:
    return InputError("bad-kernel", message)
