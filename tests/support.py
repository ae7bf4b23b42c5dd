"""Shorthand for the tests: hand-made tilings, one-off kernels and child processes."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac

ROOT = Path(__file__).resolve().parents[1]
WORKSPACE = np.zeros(17 * 2**20, np.uint8)  # the system's, and 1 MiB for the kernel


def hand_tiling(m, n, k, share=None, base=(16, 16, 32), **fields):
    """A legal tiling with small blocks, made without the tiler."""
    share = share or (m, n, k)
    cores = -(-m // share[0]) * -(-n // share[1]) * -(-k // share[2])
    names = ("singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK")
    values = dict(zip(names, (*share, *base), strict=True))
    values |= {"usedCoreNum": cores, "M": m, "N": n, "Ka": k, "Kb": k, "stepM": 1, "stepN": 1}
    values |= {"depthA1": 1, "depthB1": 1, "dbL0A": 2, "dbL0B": 2, "dbL0C": 1}
    return ac.TCubeTiling(**values | fields)


def gm_type(dtype, layout="ND", transposed=False):
    return ac.MatmulType(ac.TPosition.GM, ac.CubeFormat[layout], dtype, transposed)


HALF, FLOAT = gm_type("float16"), gm_type("float32")
TO_UB = (HALF, HALF, ac.MatmulType("VECIN", "ND", ac.float32))


def tensor(address, dtype, size=None):
    result = ac.GlobalTensor(dtype)
    result.SetGlobalBuffer(address, size)
    return result


def queue_of(position, byte_count, buffers=1):
    queue = ac.TQue(position, buffers)
    ac.TPipe().InitBuffer(queue, buffers, byte_count)
    return queue


def local(count, dtype=ac.float32, position="VECIN"):
    """A tensor of its own in a core's memory."""
    return queue_of(position, dtype.bytes_in(count)).AllocTensor(dtype)


def barrier():
    ac.PipeBarrier(ac.PIPE_ALL)


def flush(gm):
    """Write the scalar unit's data cache back, and empty it."""
    ac.DataCacheCleanAndInvalid(gm, entireType=ac.CacheLine.ENTIRE_DATA_CACHE)


def loaded(source, count, position="VECIN"):
    """A tensor of its own, filled from the start of one in GM and ready for any pipe."""
    result = local(count, source.dtype, position)
    ac.DataCopy(result, source, count)
    barrier()
    return result


def copy_in_turn(dst, src, *arguments):
    """A DataCopy that follows all earlier work, and that all later work follows."""
    barrier()
    ac.DataCopy(dst, src, *arguments)
    barrier()


def user_workspace(dtype=ac.float32):
    return tensor(ac.GetUserWorkspace(ac.GetSysWorkSpacePtr()), dtype)


def run_vector(body, *arrays, blocks=1, kernel_type="KERNEL_TYPE_AIV_ONLY"):
    """Launch `body(*tensors)` with no Matmul."""

    @ac.kernel(kernel_type=kernel_type)
    def launched(workspace, *addresses):
        body(*map(tensor, addresses, (array.dtype for array in arrays)))

    launched[blocks](WORKSPACE, *arrays)


def run_body(body, tiling, *arrays, types=(HALF, HALF, FLOAT), blocks=1, cube_only=True, **options):
    """Launch `body(mm, *tensors)` with one registered Matmul and a tensor on each array.

    In MIX only a block's first vector core runs it, unless `both_vectors` is set.
    """
    both_vectors = options.pop("both_vectors", False)

    @ac.kernel(cube_only=cube_only)
    def launched(workspace, *addresses):
        mm = ac.Matmul(*types, **options)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
        if both_vectors or ac.GetSubBlockIdx() == 0:
            body(mm, *map(tensor, addresses, (array.dtype for array in arrays)))

    launched[blocks](WORKSPACE, *arrays)


def with_inputs(mm, a, b):
    mm.SetTensorA(a)
    mm.SetTensorB(b)
    return mm


def whole_product(mm, a, b, c):
    with_inputs(mm, a, b).IterateAll(c)
    mm.End()


@contextmanager
def raises(code, *fragments):
    with pytest.raises(aj.AscendError) as caught:
        yield
    assert caught.value.code == code, caught.value
    for fragment in fragments:
        assert fragment in str(caught.value)


def warns(code, words=""):
    return pytest.warns(aj.AscendWarning, match=rf"(?s)\[{code}\].*{re.escape(words)}")


def ignoring(*codes):
    """For a test that does on purpose what a check would flag."""
    return aj.checks(ignore=codes)


def start_python(*arguments, cwd=ROOT, **environment):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """The output and errors of a child that must succeed."""
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, out + err
    return out, err
