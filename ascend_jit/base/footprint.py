"""Refusing work that cannot fit in the host's memory, before any of it is allocated."""

import os
from contextlib import suppress
from pathlib import Path

from ascend_jit.base.errors import InputError

_ALWAYS_FITS = 2**28  # not worth reading the system's files for
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int | None:
    """The tightest limit on new memory that this system reveals, if it reveals any."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, KeyError, ValueError):
        fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
        limits.append((int(fields["MemAvailable:"]) + int(fields["SwapFree:"])) * 1024)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])  # -1 when there is none
    return min((limit for limit in limits if limit > 0), default=None)


def require_memory(needed: int, what: str) -> None:
    if needed <= _ALWAYS_FITS:
        return
    available = available_bytes()
    if available is not None and needed > available:
        raise InputError(
            "out-of-memory",
            f"{what} needs {needed / 2**30:,.1f} GiB of memory ({needed} bytes), and this host has "
            f"{available / 2**30:,.1f} GiB available. Use a smaller shape or a larger host.",
        )
