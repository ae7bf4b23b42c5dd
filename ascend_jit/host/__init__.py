"""The host side of Ascend C's Matmul: the platform, the tiling classes and `TCubeTiling`."""

import inspect
import typing

from ascend_jit.base.enums import CubeFormat as CubeFormat
from ascend_jit.base.enums import DataType as DataType
from ascend_jit.base.enums import TPosition as TPosition
from ascend_jit.host.check import check_tiling as check_tiling
from ascend_jit.host.cube_tiling import TCubeTiling as TCubeTiling
from ascend_jit.host.enums import CoreMemType as CoreMemType
from ascend_jit.host.enums import DequantType as DequantType
from ascend_jit.host.enums import MatrixMadType as MatrixMadType
from ascend_jit.host.enums import MatrixTraverse as MatrixTraverse
from ascend_jit.host.enums import ScheduleType as ScheduleType
from ascend_jit.host.enums import SocVersion as SocVersion
from ascend_jit.host.make import make_tiling as make_tiling
from ascend_jit.host.platform import PlatformAscendC as PlatformAscendC
from ascend_jit.host.platform import PlatformAscendCManager as PlatformAscendCManager
from ascend_jit.host.platform import PlatformInfo as PlatformInfo
from ascend_jit.host.rules import Violation as Violation
from ascend_jit.host.tiling_classes import BatchMatmulTiling as BatchMatmulTiling
from ascend_jit.host.tiling_classes import MatmulApiTiling as MatmulApiTiling
from ascend_jit.host.tiling_classes import MatmulConfigParams as MatmulConfigParams
from ascend_jit.host.tiling_classes import MultiCoreMatmulTiling as MultiCoreMatmulTiling
from ascend_jit.host.tiling_data import TilingData as TilingData
from ascend_jit.host.tiling_files import load_tiling as load_tiling
from ascend_jit.host.tiling_files import load_tilings as load_tilings
from ascend_jit.host.tiling_files import save_tiling as save_tiling

# Every name above is public, but for modules. Type checkers go by the `as` of each import.
if not typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_" and not inspect.ismodule(globals()[name])]
