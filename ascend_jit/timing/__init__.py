"""A chip's time for a tiling, predicted from its schedule without touching any data."""

from ascend_jit.timing.calibration import Calibration
from ascend_jit.timing.cases import tiling_from
from ascend_jit.timing.estimating import estimate, score
from ascend_jit.timing.fitting import calibrate
from ascend_jit.timing.measurements import Measurement
from ascend_jit.timing.model.records import TILING_FIELDS
from ascend_jit.timing.options import Options, Overlap
from ascend_jit.timing.profiling import Profile, profile
from ascend_jit.timing.result import CoreTime, Estimate, Pipes, Traffic
from ascend_jit.timing.timeline.result import Stall, Timeline
from ascend_jit.timing.timeline.tracks import Slice, Source, Track

__all__ = [
    "TILING_FIELDS", "Calibration", "CoreTime", "Estimate", "Measurement", "Options", "Overlap",
    "Pipes", "Profile", "Slice", "Source", "Stall", "Timeline", "Track", "Traffic", "calibrate",
    "estimate", "profile", "score", "tiling_from",
]  # fmt: skip
