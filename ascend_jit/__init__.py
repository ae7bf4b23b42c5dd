"""A fast CPU emulator of Ascend C's Matmul stack.

Names load on first use, so that making a tiling does not pay for importing Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_jit.base.diagnoses import checks
    from ascend_jit.base.errors import AscendError, AscendWarning, InputError, KernelError
    from ascend_jit.base.packing import pack_int4, pack_quant, pack_sparse, unpack_int4
    from ascend_jit.chips.problem import Problem
    from ascend_jit.host import check_tiling, make_tiling
    from ascend_jit.ops.batch_matmul import batch_matmul
    from ascend_jit.ops.formats import nd_to_nd_align, nd_to_nz, nz_to_nd
    from ascend_jit.ops.matmul import matmul
    from ascend_jit.ops.mc2 import all_gather_matmul, matmul_all_reduce, matmul_reduce_scatter
    from ascend_jit.timing import calibrate, estimate, profile
    from ascend_jit.tuning import tune
    from ascend_jit.verify.ranks import check_ranks

__version__ = "0.1.0"

__all__ = [
    "AscendError",
    "AscendWarning",
    "InputError",
    "KernelError",
    "Problem",
    "all_gather_matmul",
    "batch_matmul",
    "calibrate",
    "check_ranks",
    "check_tiling",
    "checks",
    "estimate",
    "make_tiling",
    "matmul",
    "matmul_all_reduce",
    "matmul_reduce_scatter",
    "nd_to_nd_align",
    "nd_to_nz",
    "nz_to_nd",
    "pack_int4",
    "pack_quant",
    "pack_sparse",
    "profile",
    "tune",
    "unpack_int4",
]

_HOMES = {
    "AscendError": "base.errors",
    "AscendWarning": "base.errors",
    "InputError": "base.errors",
    "KernelError": "base.errors",
    "Problem": "chips.problem",
    "all_gather_matmul": "ops.mc2",
    "batch_matmul": "ops.batch_matmul",
    "calibrate": "timing",
    "check_ranks": "verify.ranks",
    "check_tiling": "host",
    "checks": "base.diagnoses",
    "estimate": "timing",
    "make_tiling": "host",
    "matmul": "ops.matmul",
    "matmul_all_reduce": "ops.mc2",
    "matmul_reduce_scatter": "ops.mc2",
    "nd_to_nd_align": "ops.formats",
    "nd_to_nz": "ops.formats",
    "nz_to_nd": "ops.formats",
    "pack_int4": "base.packing",
    "pack_quant": "base.packing",
    "pack_sparse": "base.packing",
    "profile": "timing",
    "tune": "tuning",
    "unpack_int4": "base.packing",
}
_MODULES = ("ascendc", "host", "mc2", "pyasc", "regress", "timing", "tuning")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", *_MODULES]
