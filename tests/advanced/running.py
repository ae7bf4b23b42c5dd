"""Shorthand for the tests of the high-level calls."""

import numpy as np

from ascend_jit import ascendc as ac
from tests.support import copy_in_turn, local, run_vector


def on_chip(call, *arrays):
    """Run `call(*tensors)` on copies of the arrays in UB, and give all of them back."""
    padded = [np.zeros(-(-array.nbytes // 32) * 32, np.uint8) for array in arrays]
    for memory, array in zip(padded, arrays, strict=True):
        memory[: array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)

    def body(*memories):
        tensors = [local(memory.size, ac.uint8) for memory in padded]
        for tensor, memory in zip(tensors, memories, strict=True):
            copy_in_turn(tensor, memory, tensor.GetSize())
        call(*(t.ReinterpretCast(a.dtype) for t, a in zip(tensors, arrays, strict=True)))
        for tensor, memory in zip(tensors, memories, strict=True):
            copy_in_turn(memory, tensor, tensor.GetSize())

    run_vector(body, *padded)
    return [
        memory[: array.nbytes].view(array.dtype).reshape(array.shape)
        for memory, array in zip(padded, arrays, strict=True)
    ]


def spare(byte_count=16384):
    return local(byte_count, ac.uint8)


def normal(shape, dtype, seed=0, spread=2.0):
    return np.random.default_rng(seed).normal(0, spread, shape).astype(dtype)


def assert_rounded(actual, exact, steps=1):
    """Within so many steps of its type from the exact value."""
    nearest = np.broadcast_to(exact, actual.shape).astype(actual.dtype)
    gap = np.abs(actual.astype(np.float64) - exact)
    assert (gap <= steps * np.spacing(np.abs(nearest)).astype(np.float64)).all(), gap.max()
