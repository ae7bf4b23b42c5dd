"""The host's communicators. Their ranks are devices of this process."""

import itertools
import os
import struct
from typing import NamedTuple

import numpy as np

from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.cxx.aclnn import objects
from ascend_jit.cxx.running import acl_contexts, sites, threads
from ascend_jit.cxx.running.device import device
from ascend_jit.mc2.stages import require_rank_count

_ROOT_INFO, _MARK = struct.Struct("16sQQ"), b"ascend-jit root"  # then the process, and a serial


class Group:
    """One communicator."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self.devices: dict[int, int] = {}  # by rank
        self.left: dict[int, int] = {}  # the site of each rank's HcclCommDestroy

    def rank_on(self, device: int) -> int | None:
        return next((rank for rank, own in self.devices.items() if own == device), None)

    def add(self, rank: int, device: int) -> None:
        if rank >= self.size or rank in self.devices:
            fault = "is taken" if rank in self.devices else f"is not below the count, {self.size}"
            raise KernelError("bad-rank-count", f"Rank {rank} {fault}. Give each rank once.")
        if device < 0 or self.rank_on(device) is not None:
            raise KernelError(
                "wrong-device",
                f"Rank {rank} is on device {device}, which does not exist or has a rank already. "
                "Give each rank its own device: in HcclCommInitAll's list, or with aclrtSetDevice.",
            )
        self.devices[rank] = device


class Member(NamedTuple):
    """What an HcclComm stands for."""

    group: Group
    rank: int


_serials = itertools.count()
_groups: dict[str, Group] = {}


def named(name: str) -> Group:
    if name not in _groups:
        raise InputError(
            "unknown-group",
            f"{shorten(name)} names no live communicator. Pass what HcclGetCommName gives.",
        )
    return _groups[name]


def member_of(handle: int) -> Member:
    member: Member = objects.find("HcclComm", handle, "The communicator")
    return member


def require_size(size: int) -> None:
    require_rank_count("This communicator", size, device.chip)


def create_whole(devices: bytes) -> bytes:
    """For HcclCommInitAll. Returns the name."""
    numbers = np.frombuffer(devices, np.int32).tolist()
    group = _group(next(_serials), len(numbers))
    for rank, number in enumerate(numbers):
        group.add(rank, number)
    return group.name.encode()


def handle_of(name: bytes, rank: int) -> int:
    return objects.keep("HcclComm", Member(_groups[name.decode()], rank))


def new_root_info() -> bytes:
    return _ROOT_INFO.pack(_MARK, os.getpid(), next(_serials))


def join(size: int, root_info: bytes, rank: int) -> int:
    """For HcclCommInitRootInfo, which returns once every rank has called it."""
    require_size(size)
    mark, process, serial = _ROOT_INFO.unpack_from(root_info)
    if mark.rstrip(b"\0") != _MARK:
        raise KernelError(
            "unknown-group", "This HcclRootInfo is not filled. Pass the one from HcclGetRootInfo."
        )
    if process != os.getpid():
        raise unsupported(
            "A communicator across several processes", "Give each rank a thread of one process."
        )
    group = _group(serial, size)
    if group.size != size:
        raise KernelError(
            "rank-mismatch",
            f"Rank {rank} counts {size} ranks, and an earlier one {group.size}. Make them agree.",
        )
    group.add(rank, acl_contexts.current_device())
    threads.note_progress()

    def reason() -> str:
        absent = min({*range(size)} - group.devices.keys())
        return (
            f"HcclCommInitRootInfo waits for rank {absent} of {size}. Call it on a thread for each "
            "rank; ranks in several processes are not emulated."
        )

    threads.wait_until(lambda: len(group.devices) == size, reason)
    return objects.keep("HcclComm", Member(group, rank))


def _group(serial: int, size: int) -> Group:
    name = f"communicator_{serial}"
    return _groups.setdefault(name, Group(name, size))


def name_of(handle: int) -> bytes:
    return member_of(handle).group.name.encode()


def size_of(handle: int) -> int:
    return member_of(handle).group.size


def rank_of(handle: int) -> int:
    return member_of(handle).rank


def leave(handle: int) -> None:
    group, rank = member_of(handle)
    group.left[rank] = sites.current_site()
    objects.end(handle, "HcclCommDestroy")
    if len(group.left) == group.size:
        del _groups[group.name]
