"""The host side of Ascend C: the platform, the tilings and the sizes of temporary buffers."""

from ascend_jit.base.enums import CubeFormat, DataType, TPosition
from ascend_jit.host import axis_sizes, matmul_sizes, softmax_tiling, tmp_sizes
from ascend_jit.host.axis_sizes import *  # noqa: F403
from ascend_jit.host.check import check_tiling
from ascend_jit.host.cube_tiling import TCubeTiling
from ascend_jit.host.enums import (
    CoreMemType,
    DequantType,
    MatrixMadType,
    MatrixTraverse,
    ScheduleType,
    SocVersion,
)
from ascend_jit.host.make import make_tiling
from ascend_jit.host.matmul_sizes import *  # noqa: F403
from ascend_jit.host.platform import PlatformAscendC, PlatformAscendCManager, PlatformInfo
from ascend_jit.host.rules import Violation
from ascend_jit.host.softmax_tiling import *  # noqa: F403
from ascend_jit.host.tiling_classes import (
    BatchMatmulTiling,
    MatmulApiTiling,
    MatmulConfigParams,
    MultiCoreMatmulTiling,
)
from ascend_jit.host.tiling_data import TilingData
from ascend_jit.host.tiling_files import load_tiling, load_tilings, save_tiling
from ascend_jit.host.tmp_sizes import *  # noqa: F403

__all__ = [
    "BatchMatmulTiling", "CoreMemType", "CubeFormat", "DataType", "DequantType", "MatmulApiTiling",
    "MatmulConfigParams", "MatrixMadType", "MatrixTraverse", "MultiCoreMatmulTiling",
    "PlatformAscendC", "PlatformAscendCManager", "PlatformInfo", "ScheduleType", "SocVersion",
    "TCubeTiling", "TPosition", "TilingData", "Violation", "check_tiling", "load_tiling",
    "load_tilings", "make_tiling", "save_tiling",
]  # fmt: skip
__all__ += axis_sizes.__all__
__all__ += matmul_sizes.__all__
__all__ += softmax_tiling.__all__
__all__ += tmp_sizes.__all__
