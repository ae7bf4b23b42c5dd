"""Which core wrote which bytes of an array, for as long as a recent launch's array lives."""

import weakref
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.regions import Region
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import WRITE, WRITES
from ascend_jit.machine.ledger import Ledger
from ascend_jit.machine.memory import Buffer


class Write(NamedTuple):
    core: int  # as GetBlockIdx counts
    region: Region  # from the start of the array
    is_atomic: bool


class _Record(NamedTuple):
    ledger: Ledger
    cores: dict[int, int]  # by actor
    arrays: list["weakref.ref[Array]"]


_recent: deque[_Record] = deque(maxlen=4)


def remember(ledger: Ledger, written: Iterable[Buffer]) -> None:
    """Keep a launch's ledger. It is read only if a result turns out to be wrong."""
    starters = ((key, actor.starter or actor) for key, actor in ledger.actors.items())
    cores = {key: core.index for key, core in starters if isinstance(core, Core)}
    _recent.append(_Record(ledger, cores, [weakref.ref(_owner(b.array)) for b in written]))


def writes_to(array: Array) -> list[Write]:
    """In the order of their issue. There are none if no recent launch wrote this very memory."""
    owner, start = _owner(array), array.ctypes.data
    whole = Region.contiguous(start, array.nbytes)
    return [
        Write(cores[entry.actor], region.moved(-start), entry.mode != WRITE)
        for ledger, cores, arrays in list(_recent)
        if array.flags.c_contiguous and any(known() is owner for known in arrays)
        for entry in ledger.entries(whole, WRITES)
        if entry.actor in cores and start <= entry.start and entry.end <= whole.end
        for region in [Region(entry.start, entry.end, entry.pitch, entry.width)]
    ]


def _owner(array: Array) -> Array:
    return array.base if isinstance(array.base, np.ndarray) else array
