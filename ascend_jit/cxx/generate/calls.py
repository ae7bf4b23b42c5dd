"""A Python call's forms, as typed C++ overloads that forward to it."""

import inspect
import itertools
import typing
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ascend_jit.base.calls import Form, forms_of
from ascend_jit.cxx.generate import hints
from ascend_jit.cxx.generate.spelling import (
    LAZY,
    LETTERS,
    Dialect,
    choices_in,
    has_elements,
    holds_bits,
    is_sequence,
    is_tensor,
    literal,
    mark_of,
    parameter_type_of,
    type_of,
)


class Place(NamedTuple):
    """What a call is a member of, if anything."""

    dialect: Dialect
    owner: str = ""  # the class's name in Python
    element: str | None = None  # the class's own element type, if the call uses that
    is_const: bool = False


class _Parameter(NamedTuple):
    name: str
    annotation: Any
    default: Any  # or REQUIRED
    is_template: bool
    is_keyword: bool


def overloads_of(name: str, call: Form, place: Place) -> list[str]:
    forms = [form for form in forms_of(call) if not hasattr(form, "is_by_hand")]
    return [text for form in forms for text in overloads_of_form(name, form, place)]


def overloads_of_form(name: str, form: Form, place: Place) -> Iterator[str]:
    annotations = typing.get_type_hints(inspect.unwrap(form), include_extras=True)
    parameters = _parameters_of(name, form, annotations, place)
    for kept in _lengths_of(parameters):
        for kinds in itertools.product(*(choices_in(p.annotation) for p in kept)):
            chosen = [_with_kind(p, kind) for p, kind in zip(kept, kinds, strict=True)]
            overload = _Overload(name, _trailing_defaults(chosen), annotations["return"], place)
            yield overload.text(hints.prefix_of(name, form), getattr(form, "leading_templates", ()))


def _parameters_of(
    name: str, form: Form, annotations: dict[str, Any], place: Place
) -> list[_Parameter]:
    defaults = hints.DEFAULTS.get(f"{place.owner}.{name}".removeprefix("."), {})
    parameters = []
    for each in inspect.signature(form).parameters.values():
        if each.name == "self" or each.name in hints.PYTHON_ONLY.get(name, ()):
            continue
        annotation, is_keyword = annotations[each.name], each.kind is each.KEYWORD_ONLY
        is_type = mark_of(annotation) == "typename"
        default = hints.REQUIRED if each.default is each.empty or is_type else each.default
        is_template = is_keyword or is_type or each.name in hints.AS_TEMPLATE.get(name, ())
        default = defaults.get(each.name, default)
        parameters.append(_Parameter(each.name, annotation, default, is_template, is_keyword))
    return parameters


def _lengths_of(parameters: list[_Parameter]) -> Iterator[list[_Parameter]]:
    """C++ has no None, so a parameter that defaults to it ends a shorter overload."""
    for index, parameter in enumerate(parameters):
        if parameter.default is None:
            yield [*parameters[:index], *(p for p in parameters[index:] if p.is_template)]
    yield parameters


def _with_kind(parameter: _Parameter, kind: Any) -> _Parameter:
    """A default of one of a union's kinds is no default for another."""
    is_other = choices_in(parameter.annotation)[0] is not kind or parameter.default is None
    return parameter._replace(
        annotation=kind, default=hints.REQUIRED if is_other else parameter.default
    )


def _trailing_defaults(parameters: list[_Parameter]) -> list[_Parameter]:
    plain = [index for index, p in enumerate(parameters) if not p.is_template]
    last = max((index for index in plain if parameters[index].default is hints.REQUIRED), default=0)
    return [
        p._replace(default=hints.REQUIRED) if index < last and not p.is_template else p
        for index, p in enumerate(parameters)
    ]


class _Overload:
    def __init__(self, name: str, parameters: list[_Parameter], result: Any, place: Place) -> None:
        self._name, self._parameters, self._place = name, parameters, place
        self._result = (choices_in(result) or [None])[0]
        if name == "GetTensorC":  # only its form without a tensor returns one
            self._result = None
        self._types = [
            self._element_of(p.name)
            for p in parameters
            if has_elements(p.annotation) or mark_of(p.annotation) == "typename"
        ]

    def text(self, prefix: str, leading: Sequence[str]) -> str:
        """`leading` names the template parameters that come before the element types."""
        dialect, owner = self._place.dialect, self._place.owner
        named = [p.name for p in self._parameters if mark_of(p.annotation) == "typename"]
        result = type_of(self._result, dialect, self._element_of(named[0] if named else ""))
        keywords = [p.name for p in self._parameters if p.is_keyword]
        target = " ".join([f".{self._name}" if owner else self._name, *keywords])
        arguments = [
            f'"{target}"',
            *["this->self()"] * bool(owner),
            *map(self._argument, self._parameters),
        ]
        declared = (self._declaration(p) for p in self._parameters if not p.is_template)
        templates = self._template_parameters(leading)
        head = f"template <{', '.join(templates)}> " if templates else LAZY * (not owner)
        return (
            f"{head}{result} {self._name}({', '.join(declared)}){' const' * self._place.is_const} "
            f"{{ {prefix}return ascend_jit::call<{result}>({', '.join(arguments)}); }}"
        )

    def _element_of(self, parameter: str) -> str:
        if parameter == "dtype":  # which the caller names
            return "_Up" if self._place.element else "_Tp"
        annotation = next((p.annotation for p in self._parameters if p.name == parameter), None)
        mark = mark_of(annotation) or "T"
        if mark != "T" and (mark in LETTERS or is_tensor(annotation)):
            return LETTERS.get(mark, mark)
        return self._place.element or "_Tp"

    def _template_parameters(self, leading: Sequence[str]) -> list[str]:
        types = [
            f"typename {name}"
            for name in LETTERS.values()
            if name in self._types and name != self._place.element
        ]
        values = [
            self._declaration(p)
            for p in self._parameters
            if p.is_template and mark_of(p.annotation) != "typename"
        ]
        first = len(values) if self._place.owner else len(leading)
        return [*values[:first], *types, *values[first:]]

    def _declaration(self, parameter: _Parameter) -> str:
        name, annotation, default, _, _ = parameter
        spelled = parameter_type_of(annotation, self._place.dialect, self._element_of(name))
        value = "" if default is hints.REQUIRED else f" = {literal(default, self._place.dialect)}"
        return f"{spelled} {name}_{value}"

    def _argument(self, parameter: _Parameter) -> str:
        if mark_of(parameter.annotation) == "typename":
            return f"ascend_jit::dtypeOf<{self._element_of(parameter.name)}>()"
        if is_sequence(parameter.annotation):
            bits = [self._element_of(p.name) for p in self._parameters if holds_bits(p.annotation)]
            lanes = (name for name in self._types if name.startswith("_") and name not in bits)
            types = ", ".join(dict.fromkeys(lanes))
            return f"ascend_jit::maskOf<{types}>({parameter.name}_)"
        return f"{parameter.name}_"
