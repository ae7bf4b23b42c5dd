"""Which batch configurations a chip accepts, and what each needs of L1."""

import functools

from ascend_jit.base.dtypes import DType, int4, int8, is_quantised
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.chips import DEFAULT_CHIP, Chip
from ascend_jit.matmul_api.config import BatchMode, MatmulConfig
from ascend_jit.matmul_api.operand_types import ONE_ROW, LayoutMode, MatmulType

INTERLEAVED = (LayoutMode.BSNGD, LayoutMode.SBNGD)


@functools.lru_cache(maxsize=256)
def check_batch_config(a: MatmulType, b: MatmulType, c: MatmulType, config: MatmulConfig) -> None:
    """Refuse what would not compile, or would assert."""
    layouts = (a.layout, b.layout, c.layout)
    named = "A, B and C are {}, {} and {}".format(*(layout.name for layout in layouts))
    mode = config.batchMode
    fault = None
    if not any(layouts):
        if not config.isBiasBatch:
            fault = "isBiasBatch=False needs batch layouts; give each MatmulType a LayoutMode."
    elif a.layout is not b.layout or not all(layouts):
        fault = f"{named}; A and B need the same batch layout, and C needs one too."
    elif a.dtype is int4 or is_quantised(a.dtype, c.dtype) or a.format in ONE_ROW:
        fault = "Batch matmul takes no int4, quantised output, VECTOR or SCALAR; use IterateAll."
    elif not config.doNorm:
        fault = "Batch matmul needs the Norm template; use CONFIG_NORM."
    elif config.enableMixDualMaster:
        fault = "Batch matmul cannot run with enableMixDualMaster; drop the switch."
    elif a.ibShare and b.ibShare:
        fault = "Batch matmul cannot have ibShare on both A and B; share one at most."
    elif c.position in (TPosition.CO1, TPosition.TSCM):
        fault = f"Batch matmul writes C to GM or VECIN, not to {c.position.name}."
    elif mode > BatchMode.BATCH_LESS_THAN_L1 and set(layouts) != {LayoutMode.NORMAL}:
        fault = f"{named}, and {mode.name} needs all three NORMAL. Use BATCH_LESS_THAN_L1."
    elif mode is BatchMode.SINGLE_LARGE_THAN_L1 and not config.isBiasBatch:
        fault = (
            "Bias reuse (isBiasBatch=False) is illegal under SINGLE_LARGE_THAN_L1: it needs one A "
            "and one B to fit L1. Repeat the bias for each product, or use BATCH_LARGE_THAN_L1."
        )
    elif any(kind.layout in INTERLEAVED and kind.format is CubeFormat.NZ for kind in (a, b, c)):
        fault = f"{named}, and BSNGD and SBNGD cannot be NZ. Use ND."
    if fault:
        raise KernelError("bad-config", fault)


def l1_bytes(rows: int, columns: int, dtype: DType, rows_are_k: bool) -> int:
    """What one stored matrix takes in L1, as whole fractals."""
    height = round_up(rows, dtype.c0 if dtype is int8 and rows_are_k else FRACTAL)
    return height * round_up(columns, dtype.c0) * dtype.size


def roomiest_mode(batch_bytes: int, product_bytes: int, chip: Chip = DEFAULT_CHIP) -> BatchMode:
    """The mode that keeps the most in L1, given what a call and one of its products need."""
    if batch_bytes <= chip.l1_buffer_bytes:
        return BatchMode.BATCH_LESS_THAN_L1
    if product_bytes <= chip.l1_buffer_bytes:
        return BatchMode.BATCH_LARGE_THAN_L1
    return BatchMode.SINGLE_LARGE_THAN_L1


def require_room(
    mode: BatchMode, batch_bytes: int, product_bytes: int, chip: Chip = DEFAULT_CHIP
) -> None:
    fitting = roomiest_mode(batch_bytes, product_bytes, chip)
    if mode < fitting:
        is_less = mode is BatchMode.BATCH_LESS_THAN_L1
        what = "this call's matrices" if is_less else "one A and one B"
        needed = batch_bytes if is_less else product_bytes
        raise KernelError(
            "batch-exceeds-l1",
            f"{mode.name} keeps {what} in L1, which needs {needed} bytes with the bias, and "
            f"{chip.l1_buffer_bytes} are available. Use {fitting.name} with NORMAL layouts, or "
            "pass less.",
        )
