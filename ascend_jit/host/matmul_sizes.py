"""The bytes of each buffer that a Matmul takes, according to its tiling."""

from dataclasses import dataclass

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.host.cube_tiling import TCubeTiling, as_tiling

__all__ = [
    "BatchMatmulGetTmpBufSize", "BatchMatmulGetTmpBufSizeV2", "MatmulGetTmpBufSize",
    "MatmulGetTmpBufSizeV2", "MultiCoreMatmulGetTmpBufSize", "MultiCoreMatmulGetTmpBufSizeV2",
    "SysTilingTempBufSize",
]  # fmt: skip


@dataclass
class SysTilingTempBufSize:
    """Bytes of UB, L1 and L0C."""

    ubSize: int = 0
    l1Size: int = 0
    l0cSize: int = 0


def MatmulGetTmpBufSize(tiling: TCubeTiling, bufSize: SysTilingTempBufSize) -> int:
    """Raise each size to what `tiling` takes, so that one struct can cover several. Returns 0."""
    tiling = as_tiling(tiling)
    if not isinstance(bufSize, SysTilingTempBufSize):
        raise InputError(
            "bad-argument", f"bufSize is {shorten(bufSize)}; pass a SysTilingTempBufSize to fill."
        )
    bufSize.ubSize = max(bufSize.ubSize, tiling.shareUbSize, 2 * tiling.transLength)
    bufSize.l1Size = max(bufSize.l1Size, tiling.shareL1Size)
    bufSize.l0cSize = max(bufSize.l0cSize, tiling.shareL0CSize)
    return 0


MultiCoreMatmulGetTmpBufSize = BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize
MatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize
MultiCoreMatmulGetTmpBufSizeV2 = BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize
