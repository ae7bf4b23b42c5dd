"""Spreading the check over threads. BLAS would use them only for its products."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from ascend_jit.engine.threads import thread_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_limiting = threading.Lock()


def in_parallel(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """The results in order. Infinities and NaNs are data here, so NumPy does not warn of them."""

    def quietly(item: _Item) -> _Result:
        with np.errstate(all="ignore"):
            return function(item)

    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1 or 4 * threads < thread_count():  # BLAS would keep more of them busy
        yield from map(quietly, items)
        return
    with _one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(quietly, items)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so only the first of overlapping checks sets it."""
    from threadpoolctl import threadpool_limits

    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        _limiting.release()
