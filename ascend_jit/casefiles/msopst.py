"""msopst's case JSON. The Python that a case names is run only beside the user's operator."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import as_dtype, int4
from ascend_jit.base.errors import AscendError, InputError, shorten, unsupported
from ascend_jit.casefiles import tensors
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.fields import Fields, parsed
from ascend_jit.casefiles.msopst_calls import DISTRIBUTIONS, call_fields, record_of
from ascend_jit.casefiles.reader import Reader
from ascend_jit.casefiles.tensors import is_matmul, kind_of
from ascend_jit.files.tables import column_key

_CASE_NAME = re.compile(r'"case_name"\s*:')
_DEFAULT_THRESHOLD = (0.01, 0.05)
_LIST_VALUED = ("shape", "ori_shape", "typical_shape", "value_range")
_VARYING = ("format", "type", "data_distribute", "value", *_LIST_VALUED)

_Object = dict[str, Any]


def read(entries: list[Any], text: str, reader: Reader) -> tuple[int, Iterator[Entry]]:
    """How many cases the `entries` of the JSON `text` make, and the cases."""
    _require_cases(entries, reader.path)
    count = 0
    for entry in entries:
        size = 1
        with suppress(InputError):  # it becomes one case, with that error
            entry = _object(entry, "A case")
            described = [*_objects(entry, "input_desc"), *_objects(entry, "output_desc")]
            size = math.prod(_lengths(_lists(described)))
        count += size
        reader.require_room(count)
    return count, _entries(entries, text, reader)


def _entries(entries: list[Any], text: str, reader: Reader) -> Iterator[Entry]:
    starts = [match.start() for match in _CASE_NAME.finditer(text)]
    line, counted = 1, 0
    ops = tuple(dict.fromkeys(str(each.get("op")) for each in entries if isinstance(each, dict)))
    for index, entry in enumerate(entries):
        if len(starts) == len(entries):
            line, counted = line + text.count("\n", counted, starts[index]), starts[index]
        at = line if len(starts) == len(entries) else None
        fields: Fields = {"id": f"case{index + 1}"}
        try:
            entry = _object(entry, "A case")
            fields = {"id": entry.get("case_name") or fields["id"], "expect": entry.get("expect")}
            yield from _cases(entry, fields, at, reader, ops)
        except AscendError as error:
            yield reader.refused(fields, at, error)


def _require_cases(entries: list[Any], path: str) -> None:
    keys = {key.lower() for entry in entries if isinstance(entry, dict) for key in entry}
    if entries and "case_name" not in keys:
        what = "JSON without msopst cases"
        if "input_desc" in keys:
            what = "an operator prototype for msopgen, which has no cases or shapes"
        raise InputError(
            "bad-file", f"{path} is {what}. Give the file that `msopst create` writes."
        )


def _object(value: Any, name: str) -> _Object:
    if not isinstance(value, dict):
        raise InputError("bad-case", f"{name} is {shorten(value)}; it must be a JSON object.")
    return {key.strip().lower(): each for key, each in value.items()}


def _objects(entry: _Object, key: str) -> list[_Object]:
    value = entry.get(key) or []
    return [_object(each, key) for each in (value if isinstance(value, list) else [value])]


def _cases(
    entry: _Object, own: Fields, line: int | None, reader: Reader, ops: tuple[str, ...]
) -> Iterator[Entry]:
    """`ops` are the operators of all the file's cases."""
    operator, notes = str(entry.get("op", "")), list[str]()
    is_users = "operator" in reader.settings
    if not is_users:
        if reader.purpose.runs and (kind_of(operator) is None or "custom" in operator.lower()):
            reader.note("To run its cases on your own operator, add --operator FOLDER.")
        operator = _built_in(operator, entry, own, notes)
    if entry.get("fuzz_impl"):
        raise unsupported("A case whose shapes come from fuzz_impl", "That code was not run.")
    inputs, outputs = _objects(entry, "input_desc"), _objects(entry, "output_desc")
    variants = _variants([*inputs, *outputs], notes)
    for number, variant in enumerate(variants, 1):
        fields = own | {"id": f"{own['id']}/{number}"} if len(variants) > 1 else own
        assumed, sides = list(notes), (variant[: len(inputs)], variant[len(inputs) :])
        try:
            attributes = {str(a.get("name")): a.get("value") for a in _objects(entry, "attr")}
            if is_users:
                function = entry.get("calc_expect_func_file")
                fields = fields | _for_operator(operator, *sides, attributes, function, assumed)
            else:
                stated = tensors.attribute_fields(attributes, assumed)
                fields = fields | _product(operator, *sides, stated, assumed)
            fields |= _limits(entry.get("error_threshold"))
        except AscendError as error:
            yield reader.refused(fields, line, error)
        else:
            case = reader.entry(fields, line, dict.fromkeys(assumed))
            yield case._replace(msopst_ops=(operator, *ops)) if is_users else case


def _built_in(operator: str, entry: _Object, own: Fields, notes: list[str]) -> str:
    """The operator that runs in this one's place."""
    if not is_matmul(operator):
        own["expect"] = None
        raise unsupported(f"The operator {shorten(operator)}")
    if kind_of(operator) is None or "custom" in operator.lower():
        notes.append(f"{operator} ran as the built-in product; set `kernel` to run your own.")
    if entry.get("calc_expect_func_file"):
        notes.append("calc_expect_func_file was not run; the reference is A x B + bias.")
    return operator if kind_of(operator) is not None else "MatMul"


def _product(
    operator: str, inputs: list[_Object], outputs: list[_Object], stated: Fields, notes: list[str]
) -> Fields:
    *ins, out = map(record_of, [*inputs, [*outputs, {}][0]])
    fields = tensors.fields_of(operator, ins, out, stated, notes)
    for name, slot in tensors.slots_of(operator, fields).items():
        fields |= _data(name, inputs[slot], fields, notes)
    return fields


def _for_operator(
    operator: str,
    inputs: list[_Object],
    outputs: list[_Object],
    attributes: Fields,
    function: Any,
    notes: list[str],
) -> Fields:
    """A plain or fused product with no function of its own is judged by our reference."""
    if not function and kind_of(operator) not in (None, "quantised", "grouped"):
        with suppress(AscendError):
            assumed = ["There is no calc_expect_func_file, so the reference is A x B + bias."]
            stated = tensors.attribute_fields(attributes, [])
            fields = _product(operator, inputs, outputs, stated, assumed)
            if not any(map(record_of, inputs[3:])):
                if "bias_dtype" in fields:  # so that it gets the type which the operator declares
                    fields |= {"bias": fields.get("bias", True), "bias_dtype": None}
                notes += assumed
                return fields | {"attributes": attributes}
    return call_fields(inputs, outputs, function, notes) | {"attributes": attributes}


def _choices(key: str, value: Any) -> list[Any]:
    """A key holds one value or a list of them, and some values are lists themselves."""
    if not isinstance(value, list) or not value:
        return [value]
    if key == "value":
        return value if all(isinstance(each, str) for each in value) else [value]
    return value if key not in _LIST_VALUED or isinstance(value[0], list) else [value]


def _lists(described: list[_Object]) -> list[dict[str, list[Any]]]:
    return [{key: _choices(key, t[key]) for key in _VARYING if key in t} for t in described]


def _lengths(choices: list[dict[str, list[Any]]]) -> set[int]:
    lengths = set()
    for key in _VARYING:
        own = {len(tensor[key]) for tensor in choices if key in tensor} - {1}
        if len(own) > 1:
            raise InputError(
                "bad-case", f"The tensors' {key} lists have lengths {sorted(own)}; make them equal."
            )
        lengths |= own
    return lengths


def _variants(described: list[_Object], notes: list[str]) -> list[list[_Object]]:
    """Lists of one length pair by position, and lists of different lengths are crossed."""
    choices = _lists(described)
    lengths = _lengths(choices)
    if len(lengths) > 1:
        notes.append("Lists of different lengths were crossed.")
    variants = []
    for indices in itertools.product(*map(range, sorted(lengths))):
        index = {1: 0} | dict(zip(sorted(lengths), indices, strict=True))
        chosen = [{key: each[index[len(each)]] for key, each in t.items()} for t in choices]
        names = ({"name": tensor.get("name")} for tensor in described)
        variants.append([name | own for name, own in zip(names, chosen, strict=True)])
    return variants


def _limits(threshold: Any) -> Fields:
    """The element error is taken as both absolute and relative."""
    if isinstance(threshold, str):
        threshold = threshold.strip("[]() ").split(",")
    limits = threshold or _DEFAULT_THRESHOLD
    if not isinstance(limits, list | tuple) or len(limits) != 2 or None in limits:
        raise InputError(
            "bad-case", f"error_threshold is {shorten(threshold)}; give [element error, share]."
        )
    return parsed({"rtol": limits[0], "atol": limits[0], "max_mismatch": limits[1]})


def _data(name: str, described: _Object, fields: Fields, notes: list[str]) -> Fields:
    value = described.get("value")
    if value and isinstance(value, str):
        return {name: value}
    if value not in (None, ""):
        dtype = as_dtype(fields["bias_dtype" if name == "bias" else "dtype"])
        if dtype is int4:
            raise unsupported("A list of int4 values", "Give a .bin file.")
        try:
            data = np.array(value, np.float64).astype(dtype.dtype).tobytes()
        except (ValueError, TypeError, OverflowError):
            raise InputError("bad-case", f"value is {shorten(value)}; give numbers.") from None
        return {name: data}
    asked = column_key(str(described.get("data_distribute") or "uniform"))
    used = fields.get("distribution", asked if asked in DISTRIBUTIONS else "uniform")
    if used != asked:
        notes.append(f"Drew {used} values in place of {asked} ones.")
    return {"distribution": used, f"{name}_range": described.get("value_range") or None}
