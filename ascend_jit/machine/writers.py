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
from ascend_jit.machine.ledger import Ledger, region_of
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
    cores = {
        key: core.index
        for key, actor in ledger.actors.items()
        if isinstance(core := actor.starter or actor, Core)
    }
    _recent.append(_Record(ledger, cores, [weakref.ref(_owner(b.array)) for b in written]))


def writes_to(array: Array) -> list[Write]:
    """Those of the latest launch to write this very memory, in order, if it was a recent one."""
    if not array.flags.c_contiguous:
        return []
    for record in reversed(list(_recent)):
        # Only while an array lives do the ledger's addresses still mean it.
        living = (known for reference in record.arrays if (known := reference()) is not None)
        is_written = any(np.may_share_memory(known, array) for known in living)
        if is_written and (writes := _writes_in(record, array)):
            return writes
    return []


def _writes_in(record: _Record, array: Array) -> list[Write]:
    whole, writes = Region.contiguous(array.ctypes.data, array.nbytes), []
    for entry in record.ledger.entries(whole, WRITES):
        if entry.actor in record.cores and whole.start <= entry.start and entry.end <= whole.end:
            region = region_of(entry).moved(-whole.start)
            writes.append(Write(record.cores[entry.actor], region, entry.mode != WRITE))
    return writes


def _owner(array: Array) -> Array:
    return array.base if isinstance(array.base, np.ndarray) else array
