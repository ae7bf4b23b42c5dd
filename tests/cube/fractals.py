"""The chip's fractal orders in NumPy alone, and a cube core to try them on."""

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit.base.regions import Region
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.moves import peek
from tests import oracle
from tests.support import barrier, tensor


def c0_of(dtype):
    return 64 if dtype == "int4" else 32 // np.dtype(oracle.TYPES.get(dtype, dtype)).itemsize


def draw(shape, dtype, seed=0):
    """int4 values come one to a byte."""
    if dtype == "int4":
        return np.random.default_rng(seed).integers(-8, 8, shape, np.int8)
    return oracle.draw(shape, dtype, seed)


def as_bytes(values, dtype):
    flat = np.ascontiguousarray(values).ravel().view(np.uint8)
    return flat[::2] & 15 | flat[1::2] << 4 if dtype == "int4" else flat


def grid(matrix, c0, filler=0, pad_to=1):
    """A matrix as rows and columns of fractals, each 16 x c0."""
    rows, columns = oracle.up(len(matrix), 16), oracle.up(matrix.shape[1], max(c0, pad_to))
    whole = np.full((rows, columns), filler, matrix.dtype)
    whole[: len(matrix), : matrix.shape[1]] = matrix
    return whole.reshape(rows // 16, 16, columns // c0, c0).transpose(0, 2, 1, 3)


def zz(a, c0, **padding):
    return grid(a, c0, **padding)


def nz(matrix, c0, **padding):
    return grid(matrix, c0, **padding).transpose(1, 0, 2, 3)


def zn(b, c0, **padding):
    return nz(b.T, c0, **padding)


def on_cube(body, *arrays):
    """Launch `body(*tensors)` on one cube core, and give what it returns."""
    results = []

    @ac.kernel(kernel_type="KERNEL_TYPE_AIC_ONLY")
    def launched(*addresses):
        tensors = [tensor(at, array.dtype) for at, array in zip(addresses, arrays, strict=True)]
        results.append(body(*tensors))

    launched[1](*arrays)
    return results[0]


def at(position, dtype, address=0, byte_count=None):
    """A tensor up to the end of its memory."""
    room = {"A2": 2**16, "B2": 2**16, "CO1": 2**17, "C2": 1024, "C2PIPE2GM": 2048}
    byte_count = byte_count or room.get(position, 2**18) - address
    return ac.LocalTensor(ac.uint8, position, address, byte_count).ReinterpretCast(dtype)


def placed(source, byte_count, position, dtype, address=0):
    """A tensor that holds the bytes of one in GM: straight from there, by whole fractals."""
    raw, target = source.ReinterpretCast(ac.uint8), at(position, ac.uint8, address)
    if position in ("A2", "B2"):
        ac.LoadData(target, raw, ac.LoadData2DParams(0, byte_count // 512, 1))
    else:
        ac.DataCopy(target, raw, byte_count)
    barrier()
    return target.ReinterpretCast(dtype)


def contents(local, byte_count):
    """The bytes of a tensor on the chip, and which of them are real."""
    region = Region.contiguous(0, byte_count)
    values = peek(current_core(), local.pointer, region)[0].copy()
    return values, local.pointer.buffer.states_of(region.moved(local.pointer.address))[0] != 0


def sums_in(co1, m, n, dtype):
    words = contents(co1, 4 * oracle.up(m, 16) * oracle.up(n, 16))[0].view(dtype)
    return np.hstack(words.reshape(-1, oracle.up(m, 16), 16))[:m, :n]
