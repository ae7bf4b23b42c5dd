"""Which part of a chip runs each actor's steps. Blocks beyond its cores wait their turn on them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ascend_jit.chips import Chip
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ordering import WORD_OF, Actor
from ascend_jit.machine.recording import Recording
from ascend_jit.timing.model.records import Records
from ascend_jit.timing.timeline.jitted.records import NOBODY, UNIT


class Role(IntEnum):
    CUBE = 0
    VECTOR = 1
    ASYNCHRONOUS = 2  # a vector core's requests that it has not waited for
    LINKS = 3


class Seat(NamedTuple):
    """A unit's place."""

    rank: int  # the index of its launch
    block: int
    role: Role
    index: int  # type: ignore[assignment]  # among its role's

    @property
    def name(self) -> str:
        names = {Role.CUBE: "Cube core", Role.LINKS: "Communicator"}
        return f"{names.get(self.role, 'Vector core')} {self.index}"


def resident_blocks(launch: Launch, chip: Chip) -> int:
    """How many of a launch's blocks the chip runs at once."""
    return chip.cube_cores if launch.mode.cubes else chip.vector_cores // launch.mode.vectors


def seat_units(recording: Recording, chip: Chip) -> tuple[list[Seat], Records, Records]:
    """Each unit's seat and record, and the steps in the order in which those run them."""
    seated = [_seat_of(*pair, recording, chip) for pair in recording.actors]
    own = {seat for seat, _ in seated}
    cubes = {_cube_of(seat) for seat in own if recording.launches[seat.rank].mode.cubes}
    seats = sorted(own | cubes)
    index_of = {seat: index for index, seat in enumerate(seats)}

    units = np.zeros(len(seats), UNIT)
    for name in ("client", "product", "flagged", "latest", "cause", "wait", "flag_causes"):
        units[name] = NOBODY
    units["chip"] = [seat.rank for seat in seats]
    units["cube"] = [index_of.get(_cube_of(seat), index) for seat, index in index_of.items()]
    units["is_core"] = [seat.role <= Role.VECTOR for seat in seats]
    unit_of = np.array([index_of[seat] for seat, _ in seated])
    units["is_serial"][unit_of] = [a.progress[WORD_OF["is_serial"]] for a, _ in recording.actors]

    steps = recording.steps()
    places = np.argsort(np.lexsort((np.array([turn for _, turn in seated]), unit_of)))
    order = np.argsort(
        places.astype(np.min_scalar_type(len(places)))[steps["actor"]], kind="stable"
    )
    counts = np.bincount(unit_of, np.bincount(steps["actor"], minlength=len(seated)), len(seats))
    units["end"] = counts.cumsum()
    units["next"] = units["end"] - counts
    return seats, units, steps.take(order)


def _seat_of(actor: Actor, launch: Launch, recording: Recording, chip: Chip) -> tuple[Seat, int]:
    """And its turn there."""
    rank, core = recording.launches.index(launch), actor.starter or actor
    if not isinstance(core, Core):
        links = [a for a, own in recording.actors if own is launch and not isinstance(a, Core)]
        return Seat(rank, 0, Role.LINKS, links.index(actor)), 0
    turn, block = divmod(core.block.index, resident_blocks(launch, chip))
    per_block = 1 if core.is_cube else launch.mode.vectors
    role = Role.CUBE if core.is_cube else Role.VECTOR
    index = block * per_block + core.index % per_block
    return Seat(rank, block, Role.ASYNCHRONOUS if actor.starter else role, index), turn


def _cube_of(seat: Seat) -> Seat:
    return Seat(seat.rank, seat.block, Role.CUBE, seat.block)
