"""The machine's budget: a hand-pipelined matmul, issued as copies, flags and Mmads.

`python bench/low_level.py` times 4096 cubed, whose log has some 650,000 operations.
"""

import statistics
import time
from unittest import mock

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit.base.enums import GM, L0A, L0B, L0C, L1, Pipe
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.cube import mmad_operation
from ascend_jit.machine.log import Log
from ascend_jit.machine.memory import pointer_to
from ascend_jit.machine.moves import copy_operation
from ascend_jit.machine.operations import Kind, signal

FRACTAL_BYTES = 512
BLOCKS_PER_LOAD = 4  # along K


@ac.kernel(cube_only=True)
def low_level(a, b, c, shape, base, dtype, issued):
    """C = A x B for a B that is stored N x K. Cores take whole base blocks in turn."""
    (m, n, k), (base_m, base_n, base_k), core = shape, base, current_core()
    sums = ac.int32 if dtype.is_integer else ac.float32
    load_k, k_fractals = min(BLOCKS_PER_LOAD * base_k, k), base_k // dtype.c0

    def halves(space, elements, start=0):
        size = elements * dtype.size
        return [
            pointer_to(core.buffer(space, space, start + i * size, size), dtype) for i in (0, 1)
        ]

    a1, b1 = (
        halves(L1, base_m * load_k),
        halves(L1, base_n * load_k, 2 * base_m * load_k * dtype.size),
    )
    a2, b2 = halves(L0A, base_m * base_k), halves(L0B, base_n * base_k)
    co1 = pointer_to(core.buffer(L0C, L0C, 0, 4 * base_m * base_n), sums)
    gm_a, gm_b, gm_c = (
        pointer_to(a.buffer, dtype),
        pointer_to(b.buffer, dtype),
        ac.GlobalTensor(sums),
    )
    gm_c.SetGlobalBuffer(c)

    def to_l1(rows):
        copy = Copy(rows, load_k * dtype.size, k * dtype.size, 32, block_stride=32 * rows)
        return copy_operation("DataCopy", dtype, GM, L1, copy)

    def to_l0(space, copy):
        return copy_operation("LoadData", dtype, L1, space, copy, pipe=Pipe.PIPE_MTE1)

    def flags(first, second):
        return signal("SetFlag", Kind.SET, first, second), signal(
            "WaitFlag", Kind.WAIT, second, first
        )

    load_a, load_b = to_l1(base_m), to_l1(base_n)
    strip_of_a = to_l0(L0A, Copy(k_fractals, FRACTAL_BYTES, 32 * base_m, FRACTAL_BYTES))
    column_of_b = to_l0(L0B, Copy(1, 32 * base_n, 0, 0))
    mmads = [mmad_operation(dtype, base_m, base_n, base_k, is_first) for is_first in (False, True)]
    loaded = flags(Pipe.PIPE_MTE2, Pipe.PIPE_MTE1) + flags(Pipe.PIPE_MTE1, Pipe.PIPE_MTE2)
    ready, done = flags(Pipe.PIPE_MTE1, Pipe.PIPE_M), flags(Pipe.PIPE_M, Pipe.PIPE_MTE1)

    # What each block of K issues is the same for every tile, so it is listed once.
    steps = {}
    for side, block in np.ndindex(2, load_k // base_k):
        half, step = block % 2, []
        a_block, b_block = (
            a1[side].advanced(block * base_k * base_m),
            b1[side].advanced(block * base_k * base_n),
        )
        for strip in range(base_m // 16):
            target = a2[half].moved(strip * k_fractals * FRACTAL_BYTES)
            step.append((strip_of_a, target, a_block.moved(strip * FRACTAL_BYTES)))
        for column in range(0, k_fractals * 32 * base_n, 32 * base_n):
            step.append((column_of_b, b2[half].moved(column), b_block.moved(column)))
        steps[side, block] = [*step, *((flag,) for flag in ready)]

    for tile in range(ac.GetBlockIdx(), (m // base_m) * (n // base_n), ac.GetBlockNum()):
        top, left = tile % (m // base_m) * base_m, tile // (m // base_m) * base_n
        for first_k in range(0, k, load_k):
            side = first_k // load_k % 2
            core.issue(load_a, a1[side], gm_a.advanced(top * k + first_k))
            core.issue(load_b, b1[side], gm_b.advanced(left * k + first_k))
            for flag in loaded * 2:
                core.issue(flag, value=side)
            for block in range(load_k // base_k):
                for arguments in steps[side, block]:
                    core.issue(*arguments)
                core.issue(mmads[first_k == block == 0], co1, a2[block % 2], b2[block % 2])
                for flag in done:
                    core.issue(flag, value=block % 2)
        params = ac.FixpipeParamsV220(base_n, base_m, base_m, n)
        ac.Fixpipe(gm_c[top * n + left], ac.LocalTensor.at(co1), params)
    issued.append(core.log.serial)


def launch(a, b, base, cores=24):
    """The product, and the number of operations that made it."""
    dtype, issued = getattr(ac, a.dtype.name), []
    c = np.empty((len(a), len(b)), np.int32 if dtype.is_integer else np.float32)
    low_level[cores](a, b, c, (*c.shape, a.shape[1]), base, dtype, issued)
    return c, max(issued)


def measure(a, b, base):
    """Seconds for the whole launch and for checking and running its log, and the operations."""
    spent = []

    def timed(method):
        def call(*arguments):
            started = time.perf_counter()
            method(*arguments)
            spent.append(time.perf_counter() - started)

        return call

    started = time.perf_counter()
    with mock.patch.multiple(Log, check=timed(Log.check), _run=timed(Log._run)):
        c, count = launch(a, b, base)
    seconds = time.perf_counter() - started
    np.testing.assert_allclose(c[::97], a[::97].astype("f4") @ b.astype("f4").T, atol=0.01)
    return seconds, sum(spent), count


def main():
    rng = np.random.default_rng(0)
    for shape, base in (((4096, 4096, 4096), (128, 256, 64)), ((1024, 1024, 256), (16, 16, 16))):
        a, b = (rng.standard_normal((rows, shape[2]), "f4").astype("f2") for rows in shape[:2])
        rounds = []
        for _ in range(5):
            started = time.perf_counter()
            a.astype("f4") @ b.astype("f4").T
            golden = time.perf_counter() - started
            time.sleep(0.2)  # BLAS's threads spin after a product
            rounds.append((golden, *measure(a, b, base)))
        golden, whole, log, count = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{shape} in blocks of {base}: {count:,} operations. Issuing from Python takes "
            f"{(whole - log) / count * 1e6:.2f} us each, and checking and running "
            f"{log / count * 1e6:.2f} us. Against NumPy: {golden / log:.2f}x for the log, "
            f"{golden / whole:.2f}x in all."
        )


if __name__ == "__main__":
    main()
