"""Moving a matrix between ND, NZ and ND_ALIGN. All three are blocks of rows at two strides."""

from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.engine.compiler import entry_point
from ascend_jit.engine.memory import copy_bytes, zero_bytes

_BAND = 16  # rows moved together


@entry_point
def copy_blocks(
    source: int,
    source_row_stride: int,
    source_block_stride: int,
    target: int,
    target_row_stride: int,
    target_block_stride: int,
    rows: int,
    row_bytes: int,
    block_bytes: int,
    padded_row_bytes: int,
) -> None:
    """Copy `rows` rows, cut into blocks of `block_bytes`, and fill the last block with zeros."""
    for top in range(0, rows, _BAND):
        band = min(_BAND, rows - top)
        for block in range((row_bytes + block_bytes - 1) // block_bytes):
            start = source + top * source_row_stride + block * source_block_stride
            end = target + top * target_row_stride + block * target_block_stride
            count = min(block_bytes, row_bytes - block * block_bytes)
            padding = min(block_bytes, padded_row_bytes - block * block_bytes) - count
            if count == BLOCK_BYTES and not padding:  # a constant count compiles to one vector move
                for i in range(band):
                    copy_bytes(
                        end + i * target_row_stride, start + i * source_row_stride, BLOCK_BYTES
                    )
                continue
            for i in range(band):
                copy_bytes(end + i * target_row_stride, start + i * source_row_stride, count)
                if padding:
                    zero_bytes(end + i * target_row_stride + count, padding)
