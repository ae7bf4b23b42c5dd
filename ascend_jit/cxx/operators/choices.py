"""What a call's types and tiling key choose: the macros, the template and the kernel type."""

from typing import NamedTuple

from ascend_jit.ascendc.kernel import KernelMetaType
from ascend_jit.base.diagnoses import fail, warn
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import InputError, KernelError, unsupported
from ascend_jit.cxx.generate.graph_types import DATA_TYPES
from ascend_jit.cxx.operators import templates
from ascend_jit.cxx.operators.survey import Survey
from ascend_jit.cxx.operators.templates import Selection
from ascend_jit.mc2.enums import Format, data_type_of
from ascend_jit.mc2.parameters import Parameter

_C_TYPES = {
    "DT_FLOAT": "float", "DT_FLOAT16": "half", "DT_BF16": "bfloat16_t", "DT_INT4": "int4b_t",
    "DT_DOUBLE": "double", "DT_BOOL": "bool",
    **{f"DT_{s}INT{n}": f"{s.lower()}int{n}_t" for s in ("", "U") for n in (8, 16, 32, 64)},
}  # fmt: skip
_TYPES_BY_NUMBER = {DATA_TYPES[name]: spelling for name, spelling in _C_TYPES.items()}
# The numbers of ASCENDC_TPL_AIV_ONLY and the others.
_KERNEL_TYPES = dict(zip((0, 1, 4, 5, 6, 7), KernelMetaType.__members__, strict=True))


class Tensor(NamedTuple):
    """One of a kernel's parameters, in one variant."""

    name: str  # as its macros have it
    is_output: bool
    dtype: DType
    format: Format

    def flags(self) -> list[str]:
        kind = data_type_of(self.dtype).name
        return [
            f"-DDTYPE_{self.name}={_C_TYPES[kind]}",
            f"-DORIG_DTYPE_{self.name}={kind}",
            f"-DFORMAT_{self.name}={self.format.value}",
        ]


class Choice(NamedTuple):
    key: int  # that the kernel is built for
    kernel_type: str | None  # or else it is inferred
    template_arguments: str = ""  # such as <half, 8>
    is_deterministic: bool = False


def tensors_of(declared: list[Parameter], column: int) -> tuple[Tensor, ...]:
    """`DataTypeForBinQuery` counts only where it leads to another of the prototype's columns."""

    def entries(column: int, is_binary: bool) -> list[tuple[DType, Format]]:
        dtypes = [(is_binary and each.binary_dtypes) or each.dtypes for each in declared]
        formats = [(is_binary and each.binary_formats) or each.formats for each in declared]
        return [
            (own[column], its_formats[column] if its_formats else Format.FORMAT_ND)
            for own, its_formats in zip(dtypes, formats, strict=True)
        ]

    chosen, columns = entries(column, True), range(len(declared[0].dtypes) if declared else 1)
    if all(chosen != entries(other, False) for other in (column, *columns)):
        chosen = entries(column, False)
    inputs = {each.name for each in declared if not each.is_output}
    return tuple(
        Tensor(d.name.upper() + "_REF" * (d.is_output and d.name in inputs), d.is_output, *entry)
        for d, entry in zip(declared, chosen, strict=True)
    )


def choose(found: Survey, file: str, tensors: tuple[Tensor, ...], key: int) -> Choice:
    if found.parameters:
        return _choose_template(found, file, tensors, key)
    for spelling in found.unread_keys:
        warn(
            "unknown-tiling-key",
            f"{file} has TILING_KEY_IS({spelling}), and the vendor's build makes a kernel only for "
            "a plain decimal number, or for a macro that is one. Write it so.",
        )
    if not (found.keys or found.unread_keys):
        if key:
            warn(
                "unknown-tiling-key",
                f"The tiling function set the key {key}, and {file} has no TILING_KEY_IS, so the "
                "vendor's build makes a kernel only for 0. Drop SetTilingKey, or test the key.",
            )
        key = 0
    elif key not in found.keys and not found.unread_keys:
        listed = ", ".join(map(str, sorted(found.keys)))
        fail(
            "unknown-tiling-key",
            f"The tiling key is {key}, and {file} has branches for {listed}. A chip has no kernel "
            f"for it: add TILING_KEY_IS({key}), or set another key.",
        )
    types = found.kernel_types
    if types and None not in types and (untyped := sorted({*found.keys, key} - types.keys())):
        raise InputError(
            "compile-error",
            f"{file} gives some keys a KERNEL_TASK_TYPE, but not {untyped[0]}. Give it one, or add "
            "KERNEL_TASK_TYPE_DEFAULT.",
        )
    return Choice(key, _checked(types.get(key) or types.get(None)))


def _checked(kernel_type: str | None) -> str | None:
    if kernel_type and kernel_type not in KernelMetaType.__members__:
        names = ", ".join(KernelMetaType.__members__)
        raise unsupported(f"The kernel type {kernel_type}", f"Atlas A2 and A3 have {names}.")
    return kernel_type


def _choose_template(found: Survey, file: str, tensors: tuple[Tensor, ...], key: int) -> Choice:
    if (arguments := templates.arguments_of(key, found.parameters)) is None:
        raise KernelError(
            "unknown-tiling-key",
            f"The tiling key is {key}, which stands for none of the template arguments of {file}. "
            "Set it with ASCENDC_TPL_SEL_PARAM, from the header that the kernel includes.",
        )
    fitting = [each for each in found.selections if _fits(found, each, arguments, tensors)]
    if not fitting:
        values = ", ".join(f"{name} = {value}" for name, value in arguments.items())
        fail(
            "unknown-tiling-key",
            f"The tiling key {key} stands for {values}, and no ASCENDC_TPL_ARGS_SEL of {file} has "
            "those for this call's types. A chip has no kernel for it: select them, or set others.",
        )
    if len({each.kernel_type is None for each in found.selections}) > 1:
        warn(
            "not-on-a2",
            f"Only some ASCENDC_TPL_ARGS_SEL of {file} have an ASCENDC_TPL_KERNEL_TYPE_SEL. The "
            "vendor's build needs one in all of them, or in none.",
        )
    selection = min(fitting or [Selection({}, None, False)], key=lambda s: s.is_deterministic)
    number, spellings = selection.kernel_type, []
    for parameter in found.parameters:
        value = arguments[parameter.name]
        number = value if parameter.kind == "KERNEL_TYPE" else number
        if parameter.kind == "DATATYPE" and value not in _TYPES_BY_NUMBER:
            raise unsupported(f"The type {value}, which {parameter.name} stands for,")
        spellings.append(_TYPES_BY_NUMBER[value] if parameter.kind == "DATATYPE" else str(value))
    stated = found.kernel_types.get(None)
    kernel_type = stated if number is None else _KERNEL_TYPES.get(number, f"number {number}")
    return Choice(
        key, _checked(kernel_type), f"<{', '.join(spellings)}>", selection.is_deterministic
    )


def _fits(
    found: Survey, selection: Selection, arguments: dict[str, int], tensors: tuple[Tensor, ...]
) -> bool:
    for parameter in found.parameters:
        value, listed = arguments[parameter.name], selection.values.get(parameter.name, [])
        is_of_tensor = parameter.kind in ("DATATYPE", "FORMAT")
        if is_of_tensor and (named := templates.tensor_named([*listed, *parameter.values])):
            is_output, index = named
            own = [tensor for tensor in tensors if tensor.is_output == is_output][index : index + 1]
            numbers = [
                t.format if parameter.kind == "FORMAT" else data_type_of(t.dtype) for t in own
            ]
            if numbers != [value]:
                return False
            if templates.tensor_named(listed):
                continue
        if value not in listed:
            return False
    return True
