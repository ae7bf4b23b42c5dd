"""The names and parameters of an operator's aclnn functions, by the vendor's rules."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ascend_jit.base.dtypes import float32
from ascend_jit.base.errors import unsupported
from ascend_jit.mc2.attributes import Attribute
from ascend_jit.mc2.enums import Option
from ascend_jit.mc2.operators import snake_case
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.prototype import Prototype

_ATTRIBUTE_TYPES = {
    "String": "char",
    "Bool": "bool",
    "Int": "int64_t",
    "Float": "double",
    "ListBool": "aclBoolArray",
    "ListInt": "aclIntArray",
    "ListFloat": "aclFloatArray",
}
NUMBERS = ("bool", "int64_t", "double")  # any other type is passed by a pointer


class Formal(NamedTuple):
    """One parameter of a first stage."""

    name: str  # in the prototype
    kind: str  # its type in C, without const and *
    c_name: str
    is_optional: bool
    is_written: bool = False  # an input that is an output too

    @property
    def c_type(self) -> str:
        if self.kind in NUMBERS:
            return self.kind
        return f"{self.kind}*" if self.is_written or self.kind == "char" else f"const {self.kind}*"


class Signature(NamedTuple):
    """A first stage. Those of one version of the operator share their second."""

    header: str
    first: str
    second: str
    formals: list[Formal]


def header_of(prototype: Prototype) -> str:
    return f"aclnn_{snake_case(prototype.name)}.h"


def signatures_of(prototype: Prototype) -> list[Signature]:
    """One for each version, and a second, which takes tensors, if an input has ValueDepend."""
    tensors = next(iter(prototype.tensors.values()))
    declared: list[Parameter | Attribute] = [*tensors, *prototype.attributes]
    forms = ["", "Tensor"] if any(tensor.is_value_dependent for tensor in tensors) else [""]
    signatures = []
    for version in sorted({0, *(each.version for each in declared)}):
        second, header = f"aclnn{prototype.name}", header_of(prototype)
        if version:
            second, header = f"{second}V{version}", header.replace(".h", f"_v{version}.h")
        for form in forms:
            formals = [*_formals(prototype, tensors, version, takes_tensors=bool(form))]
            signatures.append(Signature(header, f"{second}{form}GetWorkspaceSize", second, formals))
    return signatures


def _formals(
    prototype: Prototype, tensors: list[Parameter], version: int, takes_tensors: bool
) -> Iterator[Formal]:
    """The inputs, then the attributes, then the outputs that are no inputs."""
    inputs = {each.name: each for each in tensors if not each.is_output}
    outputs = {each.name: each for each in tensors if each.is_output}
    for name, tensor in inputs.items():
        if tensor.version <= version:
            is_optional, is_written = tensor.option is Option.OPTIONAL, name in outputs
            suffix = "Ref" if is_written else "Optional" * is_optional
            kind = _kind_of(tensor, takes_tensors)
            yield Formal(name, kind, _camel_case(name) + suffix, is_optional, is_written)
    for attribute in prototype.attributes:
        if attribute.kind not in _ATTRIBUTE_TYPES:
            raise unsupported(
                f"An aclnn function for {prototype.name}, whose {attribute.name} is a "
                f"{attribute.kind},",
                "aclnn has no such type. Call the operator from Python, or flatten the attribute.",
            )
        if attribute.version <= version:
            kind, is_optional = (
                _ATTRIBUTE_TYPES[attribute.kind],
                attribute.option is Option.OPTIONAL,
            )
            suffix = "Optional" * (is_optional and kind not in NUMBERS)
            yield Formal(attribute.name, kind, _camel_case(attribute.name) + suffix, is_optional)
    for name, tensor in outputs.items():
        if name not in inputs and tensor.version <= version:
            is_optional = tensor.option is Option.OPTIONAL
            c_name = "out" if len(outputs) == 1 else f"{_camel_case(name)}Out"
            yield Formal(
                name, _kind_of(tensor, True), c_name + "Optional" * is_optional, is_optional
            )


def _kind_of(tensor: Parameter, takes_tensors: bool) -> str:
    if tensor.is_value_dependent and not takes_tensors:
        return "aclFloatArray" if tensor.dtypes[0] is float32 else "aclIntArray"
    if tensor.scalar_form:
        return f"acl{tensor.scalar_form}"
    return "aclTensorList" if tensor.option is Option.DYNAMIC else "aclTensor"


def _camel_case(name: str) -> str:
    return name[0].lower() + re.sub(r"_(.?)", lambda match: match[1].upper(), name[1:])
