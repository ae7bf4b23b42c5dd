"""What the examples share: the host's tiling code, a core's share, and the launch."""

from typing import NamedTuple

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit import host
from tests.oracle import small, walk
from tests.support import FLOAT, HALF, tensor

PLATFORM = host.PlatformAscendC("Ascend910B1")
CUBES, VECTORS = PLATFORM.GetCoreNumAic(), PLATFORM.GetCoreNumAiv()
PLAIN = (HALF, HALF, FLOAT, FLOAT)
MDL, NORM = ac.MatmulConfigMode.CONFIG_MDL, ac.MatmulConfigMode.CONFIG_NORM


def operands(m, n, k, dtype="float16"):
    """A, B, a bias, and a C that is wrong everywhere."""
    sums = "int32" if dtype == "int8" else "float32"
    c = np.full((m, n), 2**24, sums)
    return small((m, k), dtype, 1), small((k, n), dtype, 2), small(n, sums, 3), c


def product(a, b, bias=0):
    """Exact in float32, because the operands are small integers."""
    return a.astype(np.float32) @ b.astype(np.float32) + bias


def assert_equal(actual, expected):
    if not np.array_equal(actual, expected):  # several times faster than the report
        np.testing.assert_array_equal(actual, expected)


def tile(shape, types=PLAIN, cores=CUBES, tiler_class=host.MultiCoreMatmulTiling, **setters):
    """Each keyword is a further setter of the tiler, with its arguments."""
    tiler, (a, b, c, bias) = tiler_class(PLATFORM), types
    if tiler_class is host.MultiCoreMatmulTiling:
        tiler.SetDim(cores)
    tiler.SetAType(a.position, a.format, a.dtype, a.isTrans)
    tiler.SetBType(b.position, b.format, b.dtype, b.isTrans)
    tiler.SetCType(c.position, c.format, c.dtype)
    tiler.SetBiasType(bias.position, bias.format, bias.dtype)
    tiler.SetOrgShape(*shape)
    tiler.SetShape(*shape)
    for name, arguments in {"EnableBias": [True], **setters}.items():
        assert getattr(tiler, name)(*arguments) in (0, None), tiler.last_error
    tiling = host.TCubeTiling()
    assert tiler.GetTiling(tiling) == 0, tiler.last_error
    return tiling


class Share(NamedTuple):
    """Where a core's part of the product starts, and its extents."""

    row: int
    column: int
    depth: int
    m: int
    n: int
    k: int

    @staticmethod
    def of(t, index=None):
        index = ac.GetBlockIdx() if index is None else index
        rest, i = divmod(index, ac.Ceil(t.M, t.singleCoreM))
        p, j = divmod(rest, ac.Ceil(t.N, t.singleCoreN))
        row, column, depth = i * t.singleCoreM, j * t.singleCoreN, p * t.singleCoreK
        m, n = min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column)
        return Share(row, column, depth, m, n, min(t.singleCoreK, t.Ka - depth))

    def set_inputs(self, mm, t, a, b, bias=None):
        mm.SetTail(self.m, self.n, self.k)
        mm.SetTensorA(a[self.row * t.Ka + self.depth])
        mm.SetTensorB(b[self.depth * t.N + self.column])
        if bias is not None:
            mm.SetBias(bias[self.column])

    def tiles(self, t):
        """Each tile's offset in C, its height and its width, in the order of the walk."""
        counts = ac.Ceil(self.m, t.baseM), ac.Ceil(self.n, t.baseN)
        for i, j in walk(*counts, t.iterateOrder, t.stepM, t.stepN):
            top, left = i * t.baseM, j * t.baseN
            offset = (self.row + top) * t.N + self.column + left
            yield offset, min(t.baseM, self.m - top), min(t.baseN, self.n - left)


def multiply_share(mm, t, a, b, bias, c):
    share = Share.of(t)
    mm.SetOrgShape(t.M, t.N, t.Ka, t.Kb)
    share.set_inputs(mm, t, a, b, bias)
    mm.IterateAll(c[share.row * t.N + share.column])
    mm.End()


def hand_over(event):
    """Hold the event's second pipe until its first has come this far."""
    number = ac.GetTPipePtr().FetchEventID(event)
    ac.SetFlag(number, event=event)
    ac.WaitFlag(number, event=event)


def workspace_with(user_bytes=0):
    return np.zeros(PLATFORM.GetLibApiWorkSpaceSize() + user_bytes, np.uint8)


def launch(body, tiling, *arrays, types=PLAIN, cube_only=True, user_bytes=0, **options):
    """Run `body(mm, tiling, *tensors)` on every core that the tiling uses."""

    @ac.kernel(cube_only=cube_only)
    def example(workspace, tiling, *addresses):
        mm = ac.Matmul(*types, **options)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
        if ac.GetBlockIdx() < tiling.usedCoreNum:
            body(mm, tiling, *map(tensor, addresses, (array.dtype for array in arrays)))

    blocks = ac.Ceil(tiling.usedCoreNum, 1 if cube_only else 2)
    example[blocks](workspace_with(user_bytes), tiling, *arrays)


def check_plain(shape, tiling=None, **options):
    """The usual kernel must give A x B + bias."""
    a, b, bias, c = operands(*shape)
    launch(multiply_share, tiling or tile(shape), a, b, bias, c, **options)
    assert_equal(c, product(a, b, bias))
