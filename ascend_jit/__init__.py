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

_NAMES_BY_HOME = {
    "base.diagnoses": "checks",
    "base.errors": "AscendError AscendWarning InputError KernelError",
    "base.packing": "pack_int4 pack_quant pack_sparse unpack_int4",
    "chips.problem": "Problem",
    "host": "check_tiling make_tiling",
    "ops.batch_matmul": "batch_matmul",
    "ops.formats": "nd_to_nd_align nd_to_nz nz_to_nd",
    "ops.matmul": "matmul",
    "ops.mc2": "all_gather_matmul matmul_all_reduce matmul_reduce_scatter",
    "timing": "calibrate estimate profile",
    "tuning": "tune",
    "verify.ranks": "check_ranks",
}
_HOMES = {name: home for home, names in _NAMES_BY_HOME.items() for name in names.split()}
_MODULES = ("ascendc", "cxx", "host", "mc2", "pyasc", "regress", "timing", "tuning")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", *_MODULES]
