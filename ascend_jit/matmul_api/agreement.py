"""Whether a kernel's types agree with the ones that its tiling was made for."""

from collections.abc import Sequence

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.host.cube_tiling import Declared
from ascend_jit.matmul_api.operand_types import MatmulType

_FIX = "Give the host's tiler the kernel's types."


def check_scales(declared: Declared, is_per_column: bool, call: str) -> None:
    if declared.has_column_scales not in (None, is_per_column):
        made, needed = ("SCALAR", "TENSOR") if is_per_column else ("TENSOR", "SCALAR")
        fail(
            "tiling-mismatch",
            f"{call} meets a tiling made with DequantType.{made}. Call "
            f"SetDequantType(DequantType.{needed}) on the host's tiler.",
        )


def differences(declared: Declared, types: Sequence[MatmulType]) -> tuple[str, str]:
    """Those that make a chip compute garbage, and those that may only cost speed or room."""
    errors: list[str] = []
    warnings: list[str] = []
    for name, host, kernel in zip("ABC", declared.operands, types, strict=False):
        if kernel.position is TPosition.CO1:  # raw sums; the host describes C after its Fixpipe
            continue
        start = f"The tiling was made for {name} as"
        if host.dtype is not kernel.dtype:
            is_fatal = name != "C" and host.dtype.bits != kernel.dtype.bits
            message = f"{start} {host.dtype}, and its MatmulType has {kernel.dtype}."
            (errors if is_fatal else warnings).append(message)
        if (host.format is CubeFormat.NZ) != (kernel.format is CubeFormat.NZ):
            warnings.append(f"{start} {host.format.name}, and the kernel has {kernel.format.name}.")
        if name != "C" and host.transposed != kernel.isTrans and kernel.dtype.bits != 16:
            errors.append(
                f"The tiling was made with isTrans = {host.transposed} for {name}, and its "
                f"MatmulType has {kernel.isTrans}; for {kernel.dtype} they must agree."
            )
    if declared.bias not in (None, types[3].dtype):
        warnings.append(
            f"The tiling was made for a {declared.bias} bias, and the kernel has {types[3].dtype}."
        )
    fatal, harmless = " ".join(errors), " ".join(warnings)
    return (
        fatal and f"{fatal} {_FIX}",
        harmless and f"{harmless} The blocks fit all the same. {_FIX}",
    )
