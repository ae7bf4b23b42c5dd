"""Every module of the emulated `asc`, and the names in it."""

from importlib import import_module
from types import ModuleType
from typing import Any

from ascend_jit import host
from ascend_jit.pyasc import calls, control, dtypes, enums, matmul, memory, platform, tilers
from ascend_jit.pyasc.errors import refuse_other_names
from ascend_jit.pyasc.function import ConstExpr
from ascend_jit.pyasc.launch import jit
from ascend_jit.pyasc.scalars import ceildiv
from ascend_jit.pyasc.tiling import TCubeTiling


def _from(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


_LANGUAGE = {
    **dtypes.BY_NAME,
    "half": dtypes.BY_NAME["float16"],
    "float_": dtypes.FLOAT32,
    "int_": dtypes.INT32,
    "DataType": dtypes.DataType,
    "ConstExpr": ConstExpr,
    "ceildiv": ceildiv,
    "range": control.Range,
    "static_range": control.StaticRange,
    "property": calls.get_property,
    **calls.Property.__members__,
    **calls.VECTOR_CALLS,
    **_from(calls, "get_block_idx get_block_num get_sub_block_idx ascend_is_aic ascend_is_aiv"),
    **_from(calls, "DataCopyParams data_copy pipe_barrier set_flag wait_flag"),
    **_from(calls, "data_cache_clean_and_invalid"),
    **_from(enums, "HardEvent CacheLine DcciDst"),
    **_from(enums, "TPosition CubeFormat LayoutMode BatchMode IterateOrder PipeID"),
    **_from(memory, "GlobalAddress GlobalTensor LocalTensor LocalTensorAuto TPipe TQue TBuf"),
}
_ADVANCED = {
    "TCubeTiling": TCubeTiling,
    **_from(matmul, "Matmul MatmulConfig MatmulType register_matmul"),
}
MODULES: dict[str, dict[str, Any]] = {
    "asc": {"jit": jit, **_LANGUAGE},
    "asc.adv": _ADVANCED,
    "asc.language": _LANGUAGE,
    "asc.language.adv": _ADVANCED,
    "asc.runtime": {},
    "asc.runtime.config": _from(platform, "Backend KernelType Platform set_platform"),
    "asc.lib": {},
    "asc.lib.runtime": _from(platform, "current_stream get_soc_version synchronize"),
    "asc.lib.host": {
        **_from(platform, "PlatformAscendC PlatformAscendCManager get_ascendc_platform"),
        **_from(tilers, "MatmulApiTiling MultiCoreMatmulTiling BatchMatmulTiling"),
        **_from(tilers, "MatmulConfigParams ScheduleType TPosition"),
        **_from(host, "CubeFormat DataType DequantType MatrixMadType MatrixTraverse"),
    },
}


def fill(module: ModuleType) -> None:
    """Give a new module its names, and its submodules as attributes."""
    names = MODULES[module.__name__]
    vars(module).update(names, __all__=list(names))
    refuse_other_names(module)
    for child in MODULES:
        if child.rpartition(".")[0] == module.__name__:
            import_module(child)
