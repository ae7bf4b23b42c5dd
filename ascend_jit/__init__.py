"""A fast CPU emulator of Ascend C's Matmul stack.

Names load on first use, so that making a tiling does not pay for importing Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_jit.diagnoses import checks
    from ascend_jit.errors import AscendError, AscendWarning, InputError, KernelError
    from ascend_jit.host import check_tiling, make_tiling
    from ascend_jit.ops.batch_matmul import batch_matmul
    from ascend_jit.ops.formats import nd_to_nd_align, nd_to_nz, nz_to_nd
    from ascend_jit.ops.matmul import matmul
    from ascend_jit.packing import pack_int4, pack_quant, pack_sparse, unpack_int4
    from ascend_jit.problem import Problem

__version__ = "0.1.0"

__all__ = [
    "AscendError",
    "AscendWarning",
    "InputError",
    "KernelError",
    "Problem",
    "batch_matmul",
    "check_tiling",
    "checks",
    "make_tiling",
    "matmul",
    "nd_to_nd_align",
    "nd_to_nz",
    "nz_to_nd",
    "pack_int4",
    "pack_quant",
    "pack_sparse",
    "unpack_int4",
]

_HOMES = {
    "AscendError": "errors",
    "AscendWarning": "errors",
    "InputError": "errors",
    "KernelError": "errors",
    "Problem": "problem",
    "batch_matmul": "ops.batch_matmul",
    "check_tiling": "host",
    "checks": "diagnoses",
    "make_tiling": "host",
    "matmul": "ops.matmul",
    "nd_to_nd_align": "ops.formats",
    "nd_to_nz": "ops.formats",
    "nz_to_nd": "ops.formats",
    "pack_int4": "packing",
    "pack_quant": "packing",
    "pack_sparse": "packing",
    "unpack_int4": "packing",
}


def __getattr__(name: str) -> Any:
    if name in ("ascendc", "host"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", "ascendc", "host"]
