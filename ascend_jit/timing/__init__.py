"""A chip's time for a tiling, predicted from its schedule without touching any data."""

import inspect
import typing

from ascend_jit.timing.calibration import Calibration as Calibration
from ascend_jit.timing.cases import tiling_from as tiling_from
from ascend_jit.timing.estimating import estimate as estimate
from ascend_jit.timing.estimating import score as score
from ascend_jit.timing.fitting import calibrate as calibrate
from ascend_jit.timing.measurements import Measurement as Measurement
from ascend_jit.timing.model.records import TILING_FIELDS as TILING_FIELDS
from ascend_jit.timing.options import Options as Options
from ascend_jit.timing.options import Overlap as Overlap
from ascend_jit.timing.profiling import Profile as Profile
from ascend_jit.timing.profiling import profile as profile
from ascend_jit.timing.result import CoreTime as CoreTime
from ascend_jit.timing.result import Estimate as Estimate
from ascend_jit.timing.result import Pipes as Pipes
from ascend_jit.timing.result import Traffic as Traffic

# Every name above is public, but for modules. Type checkers go by the `as` of each import.
if not typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_" and not inspect.ismodule(globals()[name])]
