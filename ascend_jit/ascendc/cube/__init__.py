"""The cube's own calls: from L1 into L0, the product, and the way out of L0C."""

from ascend_jit.ascendc.cube.fixpipe import DataCopy, Fixpipe
from ascend_jit.ascendc.cube.img2col import load_3d, load_3d_pro
from ascend_jit.ascendc.cube.loads import (
    BroadCastVecToMM,
    Fill,
    InitConstValue,
    LoadDataWithSparse,
    LoadDataWithTranspose,
    load_2d,
)
from ascend_jit.ascendc.cube.mmad import Mmad, MmadWithSparse
from ascend_jit.ascendc.cube.params import (
    CFG_NZ,
    CFG_ROW_MAJOR,
    IS_RESER_LOAD3D_DEFAULT_CONFIG,
    CO2Layout,
    DataCopyCO12DstParams,
    FixpipeParamsV220,
    InitConstValueParams,
    IsResetLoad3dConfig,
    LoadData2DParams,
    LoadData2dParams,
    LoadData2dTransposeParams,
    LoadData3DParamsV2,
    LoadData3DParamsV2Pro,
    LoadDataRepeatParam,
    MmadParams,
    QuantMode_t,
)
from ascend_jit.ascendc.cube.registers import (
    FmatrixMode,
    HF32Mode,
    HF32TransMode,
    SetFixPipeConfig,
    SetFixpipeNz2ndFlag,
    SetFixpipePreQuantFlag,
    SetFmatrix,
    SetHF32Mode,
    SetHF32TransMode,
    SetLoadDataBoundary,
    SetLoadDataPaddingValue,
    SetLoadDataRepeat,
    SetMMColumnMajor,
    SetMMLayoutTransform,
    SetMMRowMajor,
)
from ascend_jit.base.calls import overloaded

LoadData = overloaded(
    "LoadData",
    """Load fractals of 512 bytes into L0A or L0B: from L1 on PIPE_MTE1, or from GM on PIPE_MTE2.

    The 2D form copies them, and from GM may go to L1 too. The 3D forms take a block of the img2col
    matrix of a feature map in L1, which for a filter of 1 x 1 is any NZ matrix, and make ZZ in L0A
    or ZN in L0B. Elements have 4 to 32 bits; a 3D load transposes only those of 16 or 32. An
    address in L0 is a multiple of 512 bytes, and one in L1 of 32.
    """,
    [load_2d, load_3d, load_3d_pro],
)

__all__ = [
    "CFG_NZ", "CFG_ROW_MAJOR", "IS_RESER_LOAD3D_DEFAULT_CONFIG", "BroadCastVecToMM", "CO2Layout",
    "DataCopy", "DataCopyCO12DstParams", "Fill", "Fixpipe", "FixpipeParamsV220", "FmatrixMode",
    "HF32Mode", "HF32TransMode", "InitConstValue", "InitConstValueParams", "IsResetLoad3dConfig",
    "LoadData", "LoadData2DParams", "LoadData2dParams", "LoadData2dTransposeParams",
    "LoadData3DParamsV2", "LoadData3DParamsV2Pro", "LoadDataRepeatParam", "LoadDataWithSparse",
    "LoadDataWithTranspose", "Mmad", "MmadParams", "MmadWithSparse", "QuantMode_t",
    "SetFixPipeConfig", "SetFixpipeNz2ndFlag", "SetFixpipePreQuantFlag", "SetFmatrix",
    "SetHF32Mode", "SetHF32TransMode", "SetLoadDataBoundary", "SetLoadDataPaddingValue",
    "SetLoadDataRepeat", "SetMMColumnMajor", "SetMMLayoutTransform", "SetMMRowMajor",
]  # fmt: skip
