"""From the tables of a case's `inputs` and `outputs` to its tensors."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import as_element_type
from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.casefiles.fields import Fields, parsed
from ascend_jit.casefiles.groups import members
from ascend_jit.casefiles.sizes import count_of, number_of
from ascend_jit.casefiles.tensors import MAX_AXES, NZ_NAMES, ROW_MAJOR
from ascend_jit.files.tables import column_key
from ascend_jit.trial.attachments import Attachment, attach
from ascend_jit.trial.call import TensorSpec
from ascend_jit.trial.rank_files import EACH_RANK
from ascend_jit.trial.user_code import collect
from ascend_jit.verify.draw import DISTRIBUTIONS, Spread
from ascend_jit.verify.tolerance import VENDOR_RULE, Rule

MAX_RANKS = 128
_SHARED_KEYS = ("shape", "dtype", "format", "absent")
_KEYS = {
    "inputs": (*_SHARED_KEYS, "range", "distribution", "values", "file", "generator"),
    "outputs": (*_SHARED_KEYS, "golden", "initial", "rtol", "atol", "max_mismatch", "vendor_rule"),
}
_SPELLINGS = {"type": "dtype", "value": "values", "data": "values", "valuerange": "range"}
_SPELLINGS |= {"gen": "generator", "generate": "generator", "init": "initial"}
_TYPE_FIELDS = ("dtype", "out_dtype", "bias_dtype")


def rule_of(given: Fields, usual: Rule) -> Rule:
    names = {"rtol": "rtol", "atol": "atol", "max_mismatch": "allowed_share"}
    limits: dict[str, Any] = {names[name]: given[name] for name in names if name in given}
    if min(limits.values(), default=0) < 0 or limits.get("allowed_share", 0) > 1:
        raise _bad("rtol and atol cannot be negative, and max_mismatch runs from 0 to 1.")
    rule = VENDOR_RULE if given.get("vendor_rule") else usual
    return replace(rule, **limits) if limits else rule


def choice_of(given: Fields, name: str, choices: tuple[str, ...]) -> str | None:
    word: str | None = given[name].lower() if name in given else None
    if word is not None and word not in choices:
        raise _bad(f"{name} is {shorten(word)}; use {' or '.join(choices)}.")
    return word


class TensorReader:
    """A tensor takes the case's range, distribution and tolerance, unless it has its own."""

    def __init__(self, given: Fields, sizes: Mapping[str, int], folder: Path) -> None:
        self._given, self._sizes, self._folder = given, sizes, folder

    def specs(self, group: str) -> tuple[TensorSpec, ...]:
        specs = []
        for name, value in members(self._given, group).items():
            is_listed = isinstance(value, list) and any(isinstance(v, dict | list) for v in value)
            try:
                for table in value if is_listed else [value]:
                    spec = self._spec(name, _keys_of(table, group), group == "outputs")
                    specs.append(spec._replace(is_listed=is_listed))
            except AscendError as error:
                error.locate(f"{group}.{name}")
                raise
        return tuple(specs)

    def _spec(self, name: str, own: Fields, is_output: bool) -> TensorSpec:
        if own.get("absent"):
            return TensorSpec(name, is_absent=True)
        if len(sources := own.keys() & {"range", "values", "file", "generator"}) > 1:
            raise _bad(f"It has {' and '.join(sorted(sources))}; give one source of data.")
        fields = ("range", "distribution", "rtol", "atol", "max_mismatch", "vendor_rule")
        settings = self._given | parsed({key: own[key] for key in fields if key in own})
        shape = _shape(own["shape"], self._sizes) if "shape" in own else None
        values = None
        if (listed := own.get("values", own.get("initial"))) is not None:
            array = np.array(listed, object)
            values = tuple(number_of(each, self._sizes, "A value") for each in array.flat)
            shape = array.shape if shape is None and not is_output else shape
        spec = TensorSpec(
            name,
            shape,
            self._dtype(own.get("dtype")),
            _format(own.get("format", "ND")),
            values=values,
            files=self._files(own.get("file", own.get("golden"))),
        )
        if is_output:
            return spec._replace(rule=rule_of(settings, Rule()))
        distribution = choice_of(settings, "distribution", DISTRIBUTIONS) or "uniform"
        generator = collect(str(own["generator"]), self._folder) if "generator" in own else None
        return spec._replace(
            spread=Spread(settings.get("range"), distribution), generator=generator
        )

    def _dtype(self, word: Any) -> str | None:
        """A type, or the name of the case's field that holds one."""
        if word in _TYPE_FIELDS:
            if word not in self._given:
                raise _bad(f"Its type is the case's {word}, but the case gives none.")
            word = self._given[word]
        if isinstance(word, list):
            raise _bad(
                f'Its type is {shorten(word)}. For a grid, write dtype = "dtype" here, and give '
                "the case that list as its dtype."
            )
        return None if word is None else as_element_type(word, "Its type").name

    def _files(self, name: Any) -> tuple[Attachment, ...]:
        if name is None:
            return ()
        names = [str(name)]
        if EACH_RANK in names[0]:
            if "ranks" not in self._sizes:
                raise _bad(f"{shorten(name)} names a file for each rank; give the case `ranks`.")
            names = [names[0].replace(EACH_RANK, str(r)) for r in range(self._sizes["ranks"])]
        return tuple(attach(each, self._folder) for each in names)


def _keys_of(table: Any, group: str) -> Fields:
    """A shape alone may stand for the table, and false for an absent tensor."""
    if not isinstance(table, dict):
        return {"absent": True} if str(table).lower() == "false" else {"shape": table}
    known = {column_key(key): key for key in _KEYS[group]}
    known |= {other: key for other, key in _SPELLINGS.items() if key in _KEYS[group]}
    if unknown := [key for key in table if column_key(key) not in known]:
        raise _bad(f"There is no key {shorten(unknown[0])}. Use {', '.join(_KEYS[group])}.")
    return {known[column_key(key)]: value for key, value in table.items()}


def _shape(value: Any, sizes: Mapping[str, int]) -> tuple[int, ...]:
    if isinstance(value, str):  # the commas inside a function's brackets part no extents
        value = re.split(r",(?![^()]*\))| x |(?<=\d)x(?=\d)", value.strip("[] ")[:2000])
    extents = value if isinstance(value, list | tuple) else [value]
    if len(extents) > MAX_AXES:
        raise _bad(f"Its shape has {len(extents)} axes, and the limit is {MAX_AXES}.")
    shape = tuple(count_of(extent, sizes, "Its shape") for extent in extents)
    if 0 in shape and math.prod(filter(None, shape)) >= 2**56:  # NumPy refuses even this
        raise _bad(f"Its shape is {shape}, which no memory holds. Give smaller extents.")
    return shape


def _format(value: Any) -> str:
    layout = str(value).strip().upper().removeprefix("FORMAT_")
    if layout not in (*NZ_NAMES, *ROW_MAJOR):
        raise unsupported(f"The format {shorten(value)}", "Give the stored shape, in ND.")
    return "NZ" if layout in NZ_NAMES else "ND"


def tiling_bytes(table: Fields, sizes: Mapping[str, int]) -> bytes:
    """A struct whose fields have one type, from `values` and `dtype`."""
    values = table.get("values")
    if table.keys() - {"values", "dtype"} or not isinstance(values, list):
        raise _bad(f"The tiling is {shorten(table)}; give `hex`, `file`, or `values` and `dtype`.")
    dtype = as_element_type(table.get("dtype", "int32"), "The tiling's type")
    numbers = [number_of(each, sizes, "A value of the tiling") for each in values]
    try:
        if dtype.is_integer and any(number % 1 for number in numbers):
            raise ValueError
        return np.array(numbers, dtype.dtype).tobytes()
    except (OverflowError, ValueError):
        raise _bad(f"The tiling's values are {shorten(numbers)}, not all {dtype}.") from None


def _bad(message: str) -> InputError:
    return InputError("bad-case", message)
