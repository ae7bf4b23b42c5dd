"""ACL's devices and contexts, of which each thread has a current one."""

import itertools
import threading


class _Current(threading.local):
    device = 0  # a chip would refuse a thread that has chosen none


_current = _Current()
_keys = itertools.count(16, 16)  # C++ has them as pointers
_devices: dict[int, int] = {}  # by context


def current_device() -> int:
    return _current.device


def set_device(device: int) -> None:
    _current.device = device


def create(device: int) -> int:
    _devices[key := next(_keys)] = _current.device = device
    return key


def select(context: int) -> bool:
    """Whether there is such a context."""
    _current.device = _devices.get(context, _current.device)
    return context in _devices


def destroy(context: int) -> int:
    """Returns its device."""
    return _devices.pop(context, _current.device)
