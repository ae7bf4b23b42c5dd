"""Which declarations go into which generated file."""

import dataclasses
import inspect
from collections.abc import Iterable
from enum import IntEnum, IntFlag
from typing import Any

from ascend_jit import ascendc as ac
from ascend_jit import host, mc2
from ascend_jit.ascendc import presets
from ascend_jit.base.calls import forms_of
from ascend_jit.base.enums import Pipe
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.cxx.generate import graph_types, hints, structs
from ascend_jit.cxx.generate.calls import Place, overloads_of, overloads_of_form
from ascend_jit.cxx.generate.spelling import Dialect
from ascend_jit.host.cube_tiling import FIELDS

_NOTICE = "// Written by `make headers` from the Python declarations. Edit those, not this."
_PUBLIC = {
    name: value
    for name, value in ((name, getattr(ac, name)) for name in sorted(ac.__all__))
    if name not in hints.BY_HAND and not (isinstance(value, type) and "is_by_hand" in vars(value))
}
_BUILT_IN = [Pipe, ac.QuantMode_t, ac.KernelMetaType]
_CONFIG_ENUMS = [
    *(ac.CubeFormat, ac.LayoutMode, ac.BatchMode, ac.BatchOutMode, ac.IterateOrder),
    *(ac.ScheduleType, ac.IterateMode, ac.MatmulConfigMode),
]
_OVERLAYS = [
    *(ac.MatmulShapeParams, ac.MatmulQuantParams, ac.MatmulBatchParams),
    *(ac.MatmulBiasParams, ac.MatmulFuncParams),
]
_TEMPLATES = [ac.MatmulType, ac.MatmulCallBackFunc, ac.MatmulApiStaticTiling, ac.MatmulPolicy]
_GLOBAL = [*_BUILT_IN, *_CONFIG_ENUMS, *_OVERLAYS, ac.MatmulConfig]
_OTHERS = [
    kind
    for kind in dict.fromkeys(value for value in _PUBLIC.values() if isinstance(value, type))
    if kind not in (*_GLOBAL, *_TEMPLATES)
]
_ENUMS = [kind for kind in _OTHERS if issubclass(kind, IntEnum | IntFlag)]
_STRUCTS = [*filter(dataclasses.is_dataclass, _OTHERS)]
_KERNEL = Dialect(
    "uint32_t",
    dict.fromkeys(_GLOBAL, "::") | dict.fromkeys([*_ENUMS, *_STRUCTS, ac.ShapeInfo], "AscendC::"),
)

_PLATFORM_ENUMS = [host.SocVersion, host.CoreMemType]
_TILER_ENUMS = [
    *(host.TPosition, host.CubeFormat, host.DataType, host.DequantType),
    *(host.MatrixMadType, host.MatrixTraverse, host.ScheduleType),
]
_HOST = Dialect(
    "int32_t",
    dict.fromkeys(_PLATFORM_ENUMS, "platform_ascendc::")
    | dict.fromkeys([*_TILER_ENUMS, host.MatmulConfigParams, host.PlatformInfo], "matmul_tiling::"),
    "host.",
)

_HCCL_ENUMS = [
    *(mc2.HcclDataType, mc2.HcclReduceOp, mc2.HcclCMDType, mc2.HcclServerType),
    *(mc2.CoreType, mc2.MC2_BUFFER_LOCATION),
]
_HCCL = Dialect("uint32_t", dict.fromkeys(_HCCL_ENUMS, "AscendC::"), "mc2.")


def generated_files() -> dict[str, str]:
    on_cube = Place(_KERNEL, "Matmul", "DstT")
    in_mix_form, on_cube_form = forms_of(ac.Matmul.IterateBatch)
    files = {
        "builtin_enums.h": _header("bridge.h", _enums(_BUILT_IN, _KERNEL)),
        "structs.h": _header("dialect.h", _kernel_types()),
        "calls.h": _header("debug.h", structs.in_namespace("AscendC", _free_calls())),
        "config.h": _header("bridge.h", _config()),
        "cube_tiling.h": _header("bridge.h", _cube_tiling()),
        "static_tiling.h": _header("generated/config.h", _static_tiling()),
        "host_enums.h": _header("bridge.h", _enums([*_PLATFORM_ENUMS, *_TILER_ENUMS], _HOST)),
        "host_structs.h": _header("generated/host_enums.h", _host_structs()),
        "hccl_enums.h": _header("bridge.h", _enums(_HCCL_ENUMS, _HCCL)),
        "Hccl.inc": _members(mc2.Hccl, _HCCL),
        "Mc2CcTilingConfig.inc": _members(mc2.Mc2CcTilingConfig, _HCCL),
        "graph_enums.h": _header("bridge.h", graph_types.host_enums()),
        "graph_macros.h": _header("bridge.h", graph_types.kernel_macros()),
        "GlobalTensor.inc": _members(ac.GlobalTensor, _KERNEL, "_Tp", is_const=True),
        "LocalTensor.inc": _members(ac.LocalTensor, _KERNEL, "_Tp", is_const=True),
        "TQue.inc": _members(ac.TQue, _KERNEL),
        "TBuf.inc": _members(ac.TBuf, _KERNEL),
        "TPipe.inc": _members(ac.TPipe, _KERNEL, is_const=True),
        "Matmul.inc": _members(ac.Matmul, _KERNEL, "DstT", but=["IterateBatch"]),
        "MatmulInMix.inc": [*overloads_of_form("IterateBatch", in_mix_form, on_cube)],
        "MatmulOnCube.inc": [*overloads_of_form("IterateBatch", on_cube_form, on_cube)],
        "PlatformAscendC.inc": _members(
            host.PlatformAscendC, _HOST._replace(integer="uint32_t"), is_const=True
        ),
        "MatmulApiTiling.inc": _members(host.MatmulApiTiling, _HOST, is_const=True),
        "MultiCoreMatmulTiling.inc": _members(
            host.MultiCoreMatmulTiling, _HOST, but=dir(host.MatmulApiTiling)
        ),
        "TCubeTiling.inc": [
            f"int32_t get_{name}() const {{ return fields_.{name}; }} "
            f"void set_{name}(int32_t value_) {{ fields_.{name} = value_; }}"
            for name in FIELDS
        ],
    }
    return {name: "\n".join([_NOTICE, *lines, ""]) for name, lines in files.items()}


def _header(needs: str, lines: Iterable[str]) -> list[str]:
    return ["#pragma once", f'#include "ascend_jit/{needs}"', *lines]


def _enums(kinds: Iterable[Any], dialect: Dialect) -> list[str]:
    return [line for kind in kinds for line in structs.enumeration(kind, dialect)]


def _structs(kinds: Iterable[Any], dialect: Dialect) -> list[str]:
    return [line for kind in kinds for line in structs.struct(kind, dialect)]


def _kernel_types() -> list[str]:
    chip = DEFAULT_CHIP
    sizes = {
        "UB": chip.ub_capacity,
        "L1": chip.l1_buffer_bytes,
        "L0A": chip.l0a_bytes,
        "L0B": chip.l0b_bytes,
        "L0C": chip.l0c_bytes,
    }
    constants = [f"constexpr uint32_t TOTAL_{name}_SIZE = {size};" for name, size in sizes.items()]
    constants.append(f"constexpr size_t RESERVED_WORKSPACE = {chip.sys_workspace_bytes};")
    types = [*_enums(_ENUMS, _KERNEL), *_structs(_STRUCTS, _KERNEL)]
    return [*types, *structs.in_namespace("AscendC", constants)]


def _is_preset(value: Any) -> bool:
    return inspect.isfunction(value) and value.__module__ == presets.__name__


def _free_calls() -> list[str]:
    return [
        overload
        for name, call in _PUBLIC.items()
        if inspect.isfunction(call) and name[0].isupper() and not _is_preset(call)
        for overload in overloads_of(name, call, Place(_KERNEL))
    ]


def _members(
    owner: type,
    dialect: Dialect,
    element: str | None = None,
    is_const: bool = False,
    but: Iterable[str] = (),
) -> list[str]:
    lines = []
    for name, call in inspect.getmembers(owner, inspect.isfunction):
        if (
            name[0].isupper()
            and name not in but
            and f"{owner.__name__}.{name}" not in hints.BY_HAND
        ):
            own = hints.MATMUL_ELEMENTS.get(name, element) if owner is ac.Matmul else element
            lines += overloads_of(name, call, Place(dialect, owner.__name__, own, is_const))
    return lines


def _config() -> list[str]:
    constants = {name: value for name, value in _PUBLIC.items() if type(value) is ac.MatmulConfig}
    starts = (structs.config_value(ac.GetMMConfig(mode), _KERNEL) for mode in ac.MatmulConfigMode)
    return [
        *_enums(_CONFIG_ENUMS, _KERNEL),
        *_structs([ac.MatmulConfig, *_OVERLAYS], _KERNEL),
        *(structs.preset(value, _KERNEL) for value in _PUBLIC.values() if _is_preset(value)),
        *(
            f"inline constexpr MatmulConfig {name} = {structs.config_value(config, _KERNEL)};"
            for name, config in constants.items()
        ),
        "namespace ascend_jit {",
        "constexpr MatmulConfig presetOf(MatmulConfigMode mode_) {",
        f"    const MatmulConfig presets_[] = {{{', '.join(starts)}}};",
        "    return presets_[static_cast<int>(mode_)];",
        "}",
        *map(structs.overlay, _OVERLAYS),
        "}",
    ]


def _cube_tiling() -> list[str]:
    return [
        "namespace AscendC { namespace tiling {",
        "struct TCubeTiling {",
        *(f"    int32_t {name} = 0;" for name in FIELDS),
        "};",
        "} }",
    ]


def _static_tiling() -> list[str]:
    planned = [name for name in FIELDS if name not in hints.FROM_CONFIG]
    sent = (f"tiling_.{name}" + f'.sentAs("{name}")' * (name in planned) for name in FIELDS)
    return [
        "struct MatmulApiStaticTiling {",
        *(
            f"    {'ascend_jit::PlannedField' if name in planned else 'int32_t'} {name} = -1;"
            for name in FIELDS
        ),
        "    MatmulConfig cfg = CFG_NORM;",
        "    ascend_jit::TilingRequest ascendJitRequest{};",
        "};",
        "namespace ascend_jit {",
        "constexpr MatmulApiStaticTiling plannedFor(const TilingRequest& request_) {",
        "    MatmulApiStaticTiling tiling_;",
        *(f'    tiling_.{name} = PlannedField(request_, "{name}");' for name in planned),
        "    tiling_.cfg = request_.config;",
        "    tiling_.ascendJitRequest = request_;",
        "    return tiling_;",
        "}",
        "inline auto fieldsOf(const MatmulApiStaticTiling& tiling_) {",
        "    return computed([&tiling_](Message& message_) {",
        f'        putCall(message_, "tuple_of", {", ".join(sent)});',
        "    });",
        "}",
        "}",
    ]


def _host_structs() -> list[str]:
    wide = _HOST._replace(integer="uint64_t")
    return [*_structs([host.MatmulConfigParams], _HOST), *_structs([host.PlatformInfo], wide)]
