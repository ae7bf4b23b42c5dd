"""Running vector calls on arrays, and the lanes that a mask and strides pick, one at a time."""

import numpy as np

from ascend_jit import ascendc as ac
from tests.support import copy_in_turn, loaded, run_vector

DOUBT = "unconfirmed-on-a2"


def in_ub(body, *arrays):
    """Copies of the arrays, once `body` has run on them as tensors in UB."""
    copies = [np.array(array).ravel() for array in arrays]

    def kernel(*tensors):
        pairs = list(zip(tensors, copies, strict=True))
        own = [loaded(tensor, copy.size) for tensor, copy in pairs]
        body(*own)
        ac.SetMaskNorm()
        ac.ResetMask()
        for local, (tensor, copy) in zip(own, pairs, strict=True):
            copy_in_turn(tensor, local, copy.size)

    run_vector(kernel, *copies)
    return copies


def result(body, *arrays):
    """The first of them."""
    return in_ub(body, *arrays)[0]


def numbers(count, dtype="float32", seed=0, low=-4, high=4):
    return np.random.default_rng(seed).uniform(low, high, count).astype(dtype)


def any_bits(count, dtype, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def words(bits):
    return [bits % 2**64, bits >> 64]


def places(dtype, lanes, block_stride, repeat_stride):
    """The element index of each (repeat, lane)."""
    per_block = 32 // np.dtype(dtype).itemsize
    return [
        (repeat * repeat_stride + lane // per_block * block_stride) * per_block + lane % per_block
        for repeat, lane in lanes
    ]


def masked_lanes(bits, repeats):
    return [(repeat, lane) for repeat in range(repeats) for lane in range(128) if bits >> lane & 1]


def counted_lanes(count, per_repeat):
    return [divmod(index, per_repeat) for index in range(count)]


def tree_sum(values):
    """Over the last axis, pair by pair, in the values' own type."""
    while values.shape[-1] > 1:
        values = values[..., ::2] + values[..., 1::2]
    return values[..., 0]
