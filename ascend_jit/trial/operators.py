"""Calling a user's operator for a case: its prototype, attributes, types and ranks."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype, int4
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.packing import pack_int4
from ascend_jit.casefiles.sizes import number_of
from ascend_jit.casefiles.tensors import field_for_attribute
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.files.cells import to_flag
from ascend_jit.files.tables import column_key
from ascend_jit.mc2.arguments import Given
from ascend_jit.mc2.enums import Format, Option
from ascend_jit.mc2.operators import Operator
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.prototype import CONFIG_NAMES
from ascend_jit.trial.binding import name_among
from ascend_jit.trial.call import OTHER_OPERATOR
from ascend_jit.trial.case import Case

_USUAL_RANKS = 2


class OperatorUse:
    def __init__(self, case: Case, operator: Any) -> None:
        assert case.call is not None
        if not isinstance(operator, Operator):
            raise InputError(
                "bad-kernel",
                f"{case.operator} is {shorten(operator)}. `operator` names a project's folder, or "
                "what mc2.OP_ADD returned. For a kernel or a function, use `kernel`.",
            )
        self._operator, self._call = operator, case.call
        self._prototype = prototype = operator.implementation.prototype
        self.name, self._soc = prototype.name, case.call.stated.get("soc", DEFAULT_SOC)
        self._require_own_case()
        # A chip that the operator lacks is refused by the call.
        usual = next(iter(prototype.tensors.values()))
        self._tensors = prototype.tensors.get(CONFIG_NAMES[find_chip(self._soc).family], usual)
        self.inputs = [tensor for tensor in self._tensors if not tensor.is_output]
        self.outputs = [tensor for tensor in self._tensors if tensor.is_output]
        self._formats: dict[str, Format] = {}  # of the chosen column
        if case.ranks and not prototype.groups and (case.problem or case.ranks > 1):
            raise InputError(
                "bad-case",
                f"The case has {case.ranks} ranks, but {self.name} is no MC2 operator. Drop `op` "
                "and `ranks`, or leave the case out.",
            )
        self.ranks = (case.ranks or _USUAL_RANKS) if prototype.groups else None
        self.attributes = {each.name: f"group{i}" for i, each in enumerate(prototype.groups)}
        self.attributes |= self._given_attributes()
        if self.ranks:
            self.offer("ranks", self.ranks)

    def _given_attributes(self) -> dict[str, Any]:
        kinds, given = {each.name: each.kind for each in self._prototype.attributes}, {}
        for spelling, value in self._call.attributes.items():
            if (name := name_among(spelling, [*kinds])) is None:
                raise InputError(
                    "bad-case",
                    f"{self.name} has no attribute {shorten(spelling)}. Its attributes are: "
                    f"{', '.join(kinds) or 'none'}.",
                )
            if isinstance(value, list) and not kinds[name].startswith("List"):
                raise InputError(
                    "bad-case",
                    f"{name} takes one value, and a list of attributes is no grid. Write variants "
                    f"= [{{ attributes.{name} = ... }}, ...].",
                )
            given[name] = _attribute(kinds[name], value, self._call.sizes, name)
        return given

    def offer(self, field: str, value: Any) -> bool:
        """Pass a case's field, such as trans_b, to the attribute with its meaning, if one has."""
        for attribute in self._prototype.attributes:
            if field_for_attribute(attribute.name) == field:
                self.attributes.setdefault(attribute.name, value)
                return True
        return False

    def every_attribute(self) -> dict[str, Any]:
        return {each.name: each.default for each in self._prototype.attributes} | self.attributes

    def _require_own_case(self) -> None:
        """An msopst file may hold the cases of several operators."""
        ops, own = self._call.msopst_ops, column_key(self.name)
        if own in map(column_key, ops) and column_key(ops[0]) != own:
            raise InputError(
                OTHER_OPERATOR, f"The case is for {ops[0]}, and the operator is {self.name}."
            )

    def check_msopst_name(self, notes: list[str]) -> None:
        ops = self._call.msopst_ops
        if ops and column_key(ops[0]) != column_key(self.name):
            notes.append(f"The case is for {ops[0]}, and ran on {self.name}.")

    @staticmethod
    def is_required(tensor: Parameter) -> bool:
        return tensor.option is not Option.OPTIONAL

    def choose(self, types: Mapping[str, str], formats: Mapping[str, str]) -> dict[str, str]:
        """Take the prototype's first column with these types and formats. Gives its types."""
        columns = [
            {tensor.name: tensor.dtypes[index].name for tensor in self._tensors}
            for index in range(len(self._tensors[0].dtypes))
        ]
        wanted = {name: as_dtype(kind, f"{name}'s type").name for name, kind in types.items()}
        typed = [index for index, own in enumerate(columns) if wanted.items() <= own.items()]
        if not typed:
            raise self._refusal("bad-dtype", wanted, columns)
        layouts = [{t.name: _layout(t.format_in(index)) for t in self._tensors} for index in typed]
        for index, own in zip(typed, layouts, strict=True):
            if formats.items() <= own.items():
                self._formats = {t.name: t.format_in(index) for t in self._tensors}
                return columns[index]
        raise self._refusal("bad-format", formats, layouts)

    def _refusal(
        self, code: str, wanted: Mapping[str, str], columns: list[dict[str, str]]
    ) -> InputError:
        legal = dict.fromkeys(", ".join(column[name] for name in wanted) for column in columns)
        return InputError(
            code,
            f"The case has {', '.join(f'{name} in {kind}' for name, kind in wanted.items())}, and "
            f"{self.name} takes ({') or ('.join(legal)}).",
        )

    def described(self, name: str, array: Array, plain_shape: tuple[int, ...]) -> Given:
        """An array with the chosen column's format. In NZ, its own shape is only the stored one."""
        dtype, declared = as_dtype(array.dtype), self._formats[name]
        stored = pack_int4(array) if dtype is int4 and array.flags.c_contiguous else array
        if _layout(declared) == "ND":
            return Given(array, stored, dtype, declared)
        return Given(np.empty(plain_shape, array.dtype), stored, dtype, declared, array.shape)

    def inferred(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Each output's shape and type, for one rank's inputs."""
        return self._operator.infer_outputs(soc=self._soc, **inputs, **self.attributes)

    def call(self, tensors: Mapping[str, list[Any]]) -> None:
        """`tensors` has what each rank passes, under the prototype's names."""
        given = {name: own if self.ranks else own[0] for name, own in tensors.items()}
        self._operator(soc=self._soc, **given, **self.attributes)


def _layout(declared: Format) -> str:
    return "NZ" if declared.name.startswith("FORMAT_FRACTAL_NZ") else "ND"


def _attribute(kind: str, value: Any, sizes: Mapping[str, int], name: str) -> Any:
    """A table's cells are text, and a number may be written in the case's sizes."""
    if kind.startswith("List"):
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value if "[" in value else f"[{value}]")
        if isinstance(value, list):
            return [_attribute(kind.removeprefix("List"), each, sizes, name) for each in value]
    elif isinstance(value, str) and kind != "String":
        return to_flag(value, name) if kind == "Bool" else number_of(value, sizes, name)
    return value
