"""The cube's own calls: from L1 into L0, the product, and the way out of L0C."""

from ascend_jit.ascendc.cube.fixpipe import (
    CFG_NZ,
    CFG_ROW_MAJOR,
    Fixpipe,
    FixpipeParamsV220,
    QuantMode_t,
)

__all__ = [
    "CFG_NZ", "CFG_ROW_MAJOR", "Fixpipe", "FixpipeParamsV220", "QuantMode_t",
]  # fmt: skip
