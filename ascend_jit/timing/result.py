"""`Estimate`: a predicted time, and why it is that."""

import os
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, Violation
from ascend_jit.host.explain import BufferUse
from ascend_jit.timing.options import Options

_JSON_VERSION = 1


class Pipes(NamedTuple):
    """Busy microseconds of each unit. They overlap, so they do not add up to the total."""

    scalar: float
    mte2: float  # GM to L1
    mte1: float  # L1 to L0A and L0B
    mac: float  # the cube
    fixpipe: float  # L0C to GM

    def as_msprof(self) -> dict[str, float]:
        """The times under their names in msprof's `op_summary`."""
        return {f"aic_{name}_time(us)": time for name, time in self._asdict().items()}


class Traffic(NamedTuple):
    """Bytes moved by all the cores together."""

    a_to_l1: int
    b_to_l1: int
    bias_to_l1: int
    l1_to_l0a: int
    l1_to_l0b: int
    l0c_to_gm: int
    hbm_read: int  # this and the next are predictions; the others are counts
    hbm_written: int

    @property
    def gm_to_l1(self) -> int:
        """The bytes of A, B and the bias together."""
        return self.a_to_l1 + self.b_to_l1 + self.bias_to_l1


class Shares(NamedTuple):
    """A core's shares of one size, and their walk."""

    number: int
    m: int
    n: int
    k: int
    base_m: int
    base_n: int
    order: int
    group: int


class CoreTime(NamedTuple):
    """One cube core. Times count from its start."""

    index: int  # type: ignore[assignment]
    total_us: float
    pipes: Pipes
    tiles: int
    shares: tuple[Shares, ...]
    setup_us: float  # before its first load
    fill_us: float  # from then until the cube starts
    drain_us: float  # after the cube's last step
    vector_us: float
    fixpipe_wait_us: float  # the part of its fixpipe time that is spent waiting for the unit flag


class Turn(NamedTuple):
    """Some rows of an MC2 operator: when they are multiplied, and when they travel."""

    rows: int
    compute_start_us: float
    compute_us: float
    communication_start_us: float
    communication_us: float


@dataclass(frozen=True)
class Estimate:
    """A prediction of one launch on a chip. Times are in microseconds.

    total_us             msprof's Task Duration
    aicore_us, pipes     means over the cores, as msprof gives them
    bottleneck           what the slowest core does most: a field of `Pipes`, "startup", "vector"
                         or "communication"
    traffic, buffers     the bytes that are moved, and those that a core's buffers hold
    cube_bound_us        the roofline with every cube at its peak
    hbm_bound_us         the roofline with A and B read once from HBM
    error                the model's typical relative error; a smaller gap is a tie
    outside_calibration  no measurement is like this launch; the notes say how
    violations           the rules that the tiling breaks
    tiling               for the vendor's operator, the one that its rules pick
    turns                those of an MC2 operator
    """

    total_us: float
    aicore_us: float
    bottleneck: str
    pipes: Pipes
    traffic: Traffic
    buffers: dict[str, BufferUse]
    cores: tuple[CoreTime, ...] = field(repr=False)
    cube_bound_us: float
    hbm_bound_us: float
    error: float
    outside_calibration: bool
    notes: tuple[str, ...]
    violations: tuple[Violation, ...]
    problem: Problem
    tiling: TCubeTiling = field(repr=False)
    template: str
    options: Options = field(repr=False)
    turns: tuple[Turn, ...] = ()

    @property
    def cube_utilisation(self) -> float:
        """The part of the chip's peak rate that the launch reaches."""
        return self.cube_bound_us / self.total_us

    @property
    def imbalance(self) -> float:
        """The slowest core's time over the mean."""
        return max(core.total_us for core in self.cores) / self.aicore_us

    def to_dict(self) -> dict[str, Any]:
        """What `ascend-jit estimate --json` prints."""
        return {
            "version": _JSON_VERSION,
            "total_us": self.total_us,
            "aicore_us": self.aicore_us,
            "bottleneck": self.bottleneck,
            "pipes": self.pipes.as_msprof(),
            "traffic": self.traffic._asdict(),
            "buffers": {name: use._asdict() for name, use in self.buffers.items()},
            "core_us": [core.total_us for core in self.cores],
            "cube_bound_us": self.cube_bound_us,
            "hbm_bound_us": self.hbm_bound_us,
            "error": self.error,
            "outside_calibration": self.outside_calibration,
            "notes": list(self.notes),
            "violations": [asdict(violation) for violation in self.violations],
            "problem": self.problem and asdict(self.problem),
            "tiling": self.tiling and self.tiling.to_dict(),
            "template": self.template,
            "options": str(self.options),
            "overlap": self.options.overlap and asdict(self.options.overlap),
            "turns": [turn._asdict() for turn in self.turns],
        }

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a timeline of every core's pipes in Chrome's trace format, for Perfetto."""
        from ascend_jit.timing.trace import save_trace

        save_trace(self, path)
