"""How a kernel-side call is declared: once, as Python functions with typed parameters.

Each *form* of a call is one function, and one C++ overload for each choice among its parameters'
unions. Keyword-only parameters and those marked `Template` are C++'s template parameters. They
follow the element types T, U and V. A tensor's is T, unless it is `Annotated[LocalTensor, "U"]`,
or has a C++ type in that place.
"""

import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Annotated, Any, TypeVar, cast

import numpy as np

from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import InputError, shorten

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)
Form = Callable[..., Any]

# Python's int has no width, so a parameter's annotation names its C++ type.
Int16 = Annotated[int, "int16_t"]
Int32 = Annotated[int, "int32_t"]
Int64 = Annotated[int, "int64_t"]
UInt8 = Annotated[int, "uint8_t"]
UInt16 = Annotated[int, "uint16_t"]
UInt32 = Annotated[int, "uint32_t"]
UInt64 = Annotated[int, "uint64_t"]
Element = Annotated[Any, "T"]  # a number of the tensor's type
Template = Annotated[Any, "typename"]  # an element type

_SPELLINGS = [
    group.split()
    for group in (
        "gm tensor leftMatrix rightMatrix aScalar bScalar ubCmatrix co2Local dst c",
        "isTransposeA isTranspose",
        "isTransposeB isTranspose",
        "biasGlobal bias inputBias",
        "tailM singleM m",
        "tailN singleN n",
        "tailK singleK k",
        "orgM M",
        "orgN N",
        "orgKa Ka K",
        "orgKb Kb",
        "orgKc Kc",
        "enableHF32 enable",
        "intrinsicsCheck intrinsicsLimit",
        "localCmatrix co1",
        "workspace addr",
        "config cfg mmCfg MM_CFG",
        "a aType A_TYPE",
        "b bType B_TYPE",
        "c cType C_TYPE",
        "bias biasType BIAS_TYPE",
        "dtype type T dataType",
        "send sendBuf",
        "recv recvBuf",
        "position pos",
        "tiling cubeTiling gmCubeTiling",
        "pipe tpipe",
        "bufferSize size",
        "count calCount dataSize repeatParams intriParams",
        "dst dstLocal dstGlobal",
        "src srcLocal srcGlobal",
        "scalarValue scalar",
        "offset index",
    )
]


def declared(function: _Callable, name: str = "") -> _Callable:
    """Declare a call of one form. It also takes the vendor's other names for its parameters."""
    choose = _chooser(name or function.__qualname__, [function], "unsupported")
    own = frozenset(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            if not keywords:
                return function(*arguments)
            if own.issuperset(keywords):
                return function(*arguments, **keywords)
            _, names = choose((None,) * (len(arguments) + len(keywords)), *keywords)
            return function(*arguments, **dict(zip(names, keywords.values(), strict=True)))
        except TypeError as error:
            # It says so, if the call's form is at fault.
            choose((None,) * (len(arguments) + len(keywords)), *keywords)
            _blame_list(name or function.__qualname__, error, (*arguments, *keywords.values()))
            raise

    return cast(_Callable, call)


def overloaded(name: str, text: str, forms: Sequence[Form]) -> Form:
    """Declare a call whose forms differ in their parameters' number, names or classes."""
    choose = _chooser(name, forms, "bad-argument")

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            if not keywords:
                return choose((*map(type, arguments),))[0](*arguments)
            form, names = choose(tuple(map(type, (*arguments, *keywords.values()))), *keywords)
            return form(*arguments, **dict(zip(names, keywords.values(), strict=True)))
        except TypeError as error:
            _blame_list(name, error, (*arguments, *keywords.values()))
            raise

    call.__name__ = call.__qualname__ = name
    call.__doc__, call.__module__ = text, forms[0].__module__
    return with_forms(*forms)(call)


def joined(*calls: Form) -> Form:
    """One call with the forms of several that have the same name in different areas."""
    text = "\n\n".join(inspect.cleandoc(call.__doc__ or "") for call in calls)
    forms = [form for call in calls for form in getattr(call, "forms", [inspect.unwrap(call)])]
    whole = overloaded(calls[0].__name__, text, forms)
    vars(whole)["parts"] = calls
    return whole


def with_forms(*forms: Form) -> Callable[[_Callable], _Callable]:
    """Declare the forms of a call that chooses among them itself. `help` shows the first."""

    def declare(call: _Callable) -> _Callable:
        vars(call).update(forms=forms, __wrapped__=forms[0])
        return call

    return declare


def by_hand(declaration: _Callable) -> _Callable:
    """Mark a form, a method or a class whose C++ is written in a header, and not generated."""
    declaration.is_by_hand = True  # type: ignore[attr-defined]
    return declaration


def forms_of(call: Form) -> Sequence[Form]:
    return getattr(call, "forms", [call])


def with_declared_calls(owner: _Class) -> _Class:
    """Declare a class's constructor and its Ascend C methods."""
    for name, method in inspect.getmembers(owner, inspect.isfunction):
        if (name == "__init__" or name[0].isupper()) and not hasattr(method, "__wrapped__"):
            call = f"{owner.__name__}.{name}".removesuffix(".__init__")
            setattr(owner, name, declared(method, call))
    return owner


def binding_fault(function: Form, *arguments: Any, **keywords: Any) -> str | None:
    """Why `function` cannot be called with these arguments, or None if it can."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        return str(error)
    return None


def _blame_list(call: str, error: TypeError, arguments: Sequence[Any]) -> None:
    """A cache of decoded calls hashes a struct's fields before anything has checked them."""
    for struct in arguments if "unhashable" in str(error) else ():
        fields: dict[str, Any] = {}
        if isinstance(struct, list | tuple):  # C++'s braces
            fields = {f"field {index + 1} of its braces": each for index, each in enumerate(struct)}
        elif dataclasses.is_dataclass(struct):
            fields = {
                f"{type(struct).__name__}.{field.name}": getattr(struct, field.name)
                for field in dataclasses.fields(struct)
                if typing.get_origin(field.type) is not Sequence
            }
        for name, value in fields.items():
            if isinstance(value, list | dict | set | np.ndarray):
                raise InputError(
                    "bad-argument", f"{call} got {shorten(value)} for {name}, which is one number."
                ) from None


def _chooser(name: str, forms: Sequence[Form], code: str) -> Callable[..., tuple[Form, list[str]]]:
    @functools.cache
    def choose(kinds: tuple[Any, ...], *keywords: str) -> tuple[Form, list[str]]:
        """The form that best fits arguments of these classes, and its names for the keywords."""
        takes, fitting, count = [], [], len(kinds) - len(keywords)
        for form in forms:
            known = [*inspect.signature(form).parameters]
            names = respelled(dict(zip(keywords, kinds[count:], strict=True)), known)
            if not (fault := binding_fault(form, *kinds[:count], **names)):
                fitting.append((form, names))
            takes.append(", ".join(p for p in known if p != "self") or "nothing")
        if fitting[1:]:  # a form that still misfits says so itself
            fitting.sort(key=lambda fit: _misfits(fit[0], kinds[:count], fit[1]))
        if fitting:
            return fitting[0][0], [*fitting[0][1]]
        cause = f": {fault}" if len(forms) == 1 else ""
        raise InputError(
            code, f"This form of {name} is not emulated{cause}. It takes {'; or '.join(takes)}."
        )

    return choose


def _misfits(form: Form, kinds: tuple[type, ...], named: dict[str, type]) -> int:
    annotations = typing.get_type_hints(form)
    given = inspect.signature(form).bind(*kinds, **named).arguments
    return sum(not _fits(kind, annotations.get(name, Any)) for name, kind in given.items())


def _fits(kind: type, annotation: Any) -> bool:
    """As in C++, any number serves for another, and braces serve for a struct."""
    is_list, is_number = issubclass(kind, list | tuple), hasattr(kind, "__float__")
    if typing.get_origin(annotation) is Sequence:
        return is_list or issubclass(kind, np.ndarray)
    if choices := typing.get_args(annotation):
        return any(_fits(kind, choice) for choice in choices)
    if annotation is Any:
        return is_number or issubclass(kind, DType | str | type | np.dtype)
    if annotation in (int, float, bool):
        return is_number and not issubclass(kind, Enum)
    return issubclass(kind, annotation) or (is_list and dataclasses.is_dataclass(annotation))


def respelled(keywords: dict[str, Any], known: Sequence[str]) -> dict[str, Any]:
    """Keywords under the names in `known`. The vendor's headers and documents differ in them."""
    by_spelling = {name.lower(): name for name in known}
    for group in _SPELLINGS:
        for name in set(group).intersection(known):
            by_spelling = dict.fromkeys(map(str.lower, group), name) | by_spelling
    renamed = {by_spelling.get(name.lower(), name): value for name, value in keywords.items()}
    return renamed if len(renamed) == len(keywords) else keywords
