"""The template arguments of a `Matmul`: operand types and the configuration."""

import functools
from dataclasses import dataclass
from typing import Any

from ascend_jit.dtypes import DType, as_dtype, combination_fault, int4, is_quantised
from ascend_jit.enums import CubeFormat, TPosition, as_enum
from ascend_jit.errors import InputError, KernelError, unsupported
from ascend_jit.integers import as_flag


@dataclass(frozen=True, init=False)
class MatmulType:
    """Where an operand lives, its format and its type. `isTrans` only permits a transpose."""

    position: TPosition
    format: CubeFormat
    dtype: DType
    isTrans: bool

    def __init__(
        self,
        position: TPosition,
        format: CubeFormat,
        dtype: Any,
        isTrans: bool = False,
        layout: int = 0,
        ibShare: bool = False,
    ) -> None:
        if layout or ibShare:
            raise unsupported("A batch layout" if layout else "IBShare")
        vars(self).update(
            position=as_enum(TPosition, position, "MatmulType's position"),
            format=as_enum(CubeFormat, format, "MatmulType's format"),
            dtype=as_dtype(dtype, "MatmulType's type"),
            isTrans=as_flag(isTrans, "isTrans"),
        )


@dataclass(frozen=True, kw_only=True)
class MatmulConfig:
    """A template and its switches. Start from `GetNormalConfig` or `GetMDLConfig`."""

    doNorm: bool = True
    doMultiDataLoad: bool = False
    intrinsicsCheck: bool = False  # allows ND inputs whose rows exceed 65535 elements
    enUnitFlag: bool = True  # overlaps the cube and the output stage, one GetTensorC per Iterate

    def __post_init__(self) -> None:
        if self.doNorm == self.doMultiDataLoad:
            raise KernelError(
                "bad-config",
                f"doNorm and doMultiDataLoad are both {self.doNorm}; set exactly one of them.",
            )


# The presets' parameters in C++'s order, with their defaults.
_NORMAL = {
    "intrinsicsLimit": 0, "batchLoop": 0, "isVecND2NZ": 0, "bmmMode": 1, "isMsgReuse": 1,
    "iterateOrder": 2, "scheduleType": 0, "enUnitFlag": 1, "enableMixDualMaster": 0,
    "bmmOutMode": 0,
}  # fmt: skip
_MDL = {
    "intrinsicsLimit": 0, "batchLoop": 0, "doMTE2Preload": 0, "isVecND2NZ": 0, "isPerTensor": 0,
    "hasAntiQuantOffset": 0, "enUnitFlag": 0, "isMsgReuse": 1, "enableUBReuse": 1,
    "enableL1CacheUB": 0, "enableMixDualMaster": 0, "enableKdimReorderLoad": 0,
    "enableL1BankConflictOptimise": 0,
}  # fmt: skip


def GetNormalConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The Norm template. Only `intrinsicsLimit` and `enUnitFlag` may leave their defaults."""
    return _preset("GetNormalConfig", _NORMAL, arguments, keywords)


def GetMDLConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The MDL template. Only `intrinsicsLimit` and `enUnitFlag` may leave their defaults."""
    return _preset("GetMDLConfig", _MDL, arguments, keywords)


def _preset(
    call: str, defaults: dict[str, int], arguments: tuple[int, ...], keywords: dict[str, int]
) -> MatmulConfig:
    if len(arguments) > len(defaults) or not keywords.keys() <= set([*defaults][len(arguments) :]):
        raise InputError("bad-argument", f"{call} takes {', '.join(defaults)}, each at most once.")
    given = defaults | dict(zip(defaults, arguments, strict=False)) | keywords
    switches = [as_flag(given.pop(name), name) for name in ("intrinsicsLimit", "enUnitFlag")]
    for name, value in given.items():
        if value != defaults[name]:
            raise unsupported(f"{call} with {name} = {value}")
    is_mdl = defaults is _MDL
    return MatmulConfig(
        doNorm=not is_mdl,
        doMultiDataLoad=is_mdl,
        intrinsicsCheck=switches[0],
        enUnitFlag=switches[1],
    )


CFG_NORM = GetNormalConfig()
CFG_MDL = GetMDLConfig()

_FORMATS = {
    "A": (CubeFormat.ND, CubeFormat.NZ),
    "B": (CubeFormat.ND, CubeFormat.NZ),
    "C": (CubeFormat.ND, CubeFormat.NZ, CubeFormat.ND_ALIGN),
    "the bias": (CubeFormat.ND,),
}


@functools.lru_cache(maxsize=256)
def check_types(a: MatmulType, b: MatmulType, c: MatmulType) -> None:
    """Refuse operand types that would not compile for the chip, or that are not emulated."""
    for name, operand in zip("ABC", (a, b, c), strict=True):
        _check_placement(name, operand)
    if a.dtype is not b.dtype:
        raise KernelError("bad-dtype", f"A is {a.dtype} and B is {b.dtype}; give both one type.")
    if fault := combination_fault(a.dtype, c.dtype, None):
        raise KernelError("bad-dtype", fault)
    require_emulated(a.dtype, c.dtype)


def check_bias_type(a: MatmulType, c: MatmulType, bias: MatmulType) -> None:
    _check_placement("the bias", bias)
    if fault := combination_fault(a.dtype, c.dtype, bias.dtype):
        raise KernelError(
            "bad-dtype", f"{fault} Without a fourth MatmulType, the bias is C's type."
        )


def require_emulated(dtype: DType, out: DType) -> None:
    if dtype is int4:
        raise unsupported("int4 input", "Widen it to int8.")
    if is_quantised(dtype, out):
        raise unsupported(f"Quantised output ({dtype} to {out})", "Keep the accumulator's type.")


def _check_placement(name: str, operand: MatmulType) -> None:
    if operand.position is not TPosition.GM:
        raise unsupported(f"Matmul with {name} in {operand.position.name}", "Use TPosition.GM.")
    if operand.format not in _FORMATS[name]:
        choices = " or ".join(choice.name for choice in _FORMATS[name])
        raise unsupported(f"Matmul with {name} in {operand.format.name} format", f"Use {choices}.")
