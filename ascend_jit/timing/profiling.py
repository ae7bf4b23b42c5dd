"""`profile`: a `Timeline` for each launch, from the operations that its cores really issued."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ascend_jit.base.errors import InputError
from ascend_jit.base.recording import open_profiles
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.timing.calibration import Calibration, CalibrationLike, as_calibration
from ascend_jit.timing.options import CACHES, choice
from ascend_jit.timing.timeline.result import Timeline

if TYPE_CHECKING:
    from ascend_jit.machine.recording import Recording


@dataclass
class Profile:
    """Predictions for the launches of a `with profile()` block. Print it for a report."""

    soc: str
    calibration: Calibration = field(repr=False)
    cache: str = field(repr=False)
    launches: list[Timeline] = field(default_factory=list)  # an MC2 call has one for each rank
    follows_launches: bool = field(default=False, repr=False)  # `soc` is then the latest one's

    @property
    def calls(self) -> list[Timeline]:
        """The launches, with only the slowest of the ranks that ran together."""
        return [launch for launch in self.launches if launch.is_slowest_rank]

    @property
    def total_us(self) -> float:
        """The sum of the calls' predicted times, in microseconds."""
        return sum(call.total_us for call in self.calls)

    @property
    def estimate(self) -> Timeline:
        """The prediction for the block's one call, or else for its only one with a Matmul."""
        calls = self.calls
        chosen = [call for call in calls if call.problem is not None] or calls
        if len(chosen) != 1:
            raise InputError(
                "bad-argument",
                f"The profile saw {len(calls)} launches. Launch one kernel inside the `with` "
                "block, or pick from `.launches`.",
            )
        return chosen[0]

    @property
    def longest(self) -> Timeline:
        """The call that takes the most time."""
        return max(self.calls or [self.estimate], key=lambda call: call.total_us)

    def __str__(self) -> str:
        return "\n".join(map(str, self.calls)) or "The profile saw no launch."


def add_launches(opened: Profile, recording: "Recording") -> None:
    """Time launches that have run together, and ended well."""
    from ascend_jit.timing.timeline.products import Products, Setting
    from ascend_jit.timing.timeline.reading import timelines_of

    launch = recording.launches[0]
    if opened.follows_launches:
        opened.soc = launch.chip.name
    chip, cubes = find_chip(opened.soc), {product.block for product in launch.parts[Products]}
    if chip.cube_cores < len(cubes) <= launch.chip.cube_cores:
        raise InputError(
            "bad-core-count",
            f"The launch used {len(cubes)} cube cores, and the profile's {chip.name} has "
            f"{chip.cube_cores}. Launch fewer blocks, or give profile another soc.",
        )
    opened.launches += timelines_of(recording, Setting(chip, opened.cache, opened.calibration))


@contextmanager
def profile(
    *, soc: str | None = None, cache: str = "cold", calibration: CalibrationLike = None
) -> Iterator[Profile]:
    """Predict a chip's time for each kernel that is launched within the block.

    The chip is `soc`, or else the launch's own. `cache` is as in `Options`, and `calibration` as in
    `estimate`. The `Profile` that this yields gains a `Timeline` as each launch ends.
    """
    chip, fitted = find_chip(DEFAULT_SOC if soc is None else soc), as_calibration(calibration)
    opened = Profile(chip.name, fitted, choice(cache, "cache", CACHES), [], soc is None)
    token = open_profiles.set((*open_profiles.get(), functools.partial(add_launches, opened)))
    try:
        yield opened
    finally:
        open_profiles.reset(token)
