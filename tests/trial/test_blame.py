"""A mismatch names the core that wrote it, whichever way the kernel deals its shares."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit.regress import assert_matmul, launch
from tests import oracle
from tests.support import FLOAT, HALF, WORKSPACE, hand_tiling, ignoring, tensor

A, B = oracle.small((32, 64)), oracle.small((64, 96))
TILING = hand_tiling(32, 96, 64, share=(16, 32, 64))


def dealing(share_of, cube_only=True):
    """A kernel whose core takes the rows, columns and half of K that `share_of` gives."""

    @ac.kernel(cube_only=cube_only)
    def kernel(a, b, c, workspace, tiling):
        mm = ac.Matmul(HALF, HALF, FLOAT)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
        if share := share_of(ac.GetBlockIdx()):
            row, column, k = 16 * share[0], 32 * share[1], 32 * share[2]
            mm.SetTensorA(tensor(a, ac.half)[row * 64 + k])
            mm.SetTensorB(tensor(b, ac.half)[k * 96 + column])
            mm.IterateAll(tensor(c, ac.float32)[row * 96 + column], tiling.singleCoreK < 64)
        mm.End()

    return kernel


def along_n(core):
    return core // 3, core % 3, 0


def failure(c, place=(3, 70), **keywords):
    golden = oracle.exact(A, B)
    golden[place] += 1
    with pytest.raises(AssertionError) as caught:
        assert_matmul(c, A, B, expected=golden, **keywords)
    return str(caught.value)


@pytest.mark.parametrize("cube_only", [True, False])
def test_shares_dealt_along_n(cube_only):
    c, _ = launch(dealing(along_n, cube_only), A, B, tiling=TILING)
    text = failure(c, tiling=TILING)
    assert "Cores: 2. Wrong tiles: 1, the worst being core 2's (0, 0)." in text
    assert "Cores: 3." in failure(c, (20, 0))


def test_a_launch_of_ones_own_is_seen_and_a_copy_is_only_assumed():
    c = np.zeros((32, 96), np.float32)
    dealing(along_n)[6](A, B, c, WORKSPACE, TILING)
    assert "Cores: 2. Wrong" in failure(c, tiling=TILING)
    foreign = np.frombuffer(c.data, c.dtype).reshape(c.shape)  # as a torch tensor's view is
    assert "Cores: 2. Wrong" in failure(foreign, tiling=TILING)
    assert "Cores: 4. (That assumes" in failure(c.copy(), tiling=TILING)
    assert "Cores" not in failure(c.copy())


def test_every_core_that_added_is_named():
    tiling = hand_tiling(32, 96, 64, share=(16, 32, 32))
    c, _ = launch(dealing(lambda core: (*along_n(core // 2)[:2], core % 2)), A, B, tiling=tiling)
    assert "Cores: 4-5." in failure(c, tiling=tiling)


def test_the_later_of_two_launches_is_blamed():
    c = np.zeros((32, 96), np.float32)
    dealing(along_n)[6](A, B, c, WORKSPACE, TILING)
    dealing(lambda core: along_n(5 - core))[6](A, B, c, WORKSPACE, TILING)
    assert "Cores: 3." in failure(c)


def test_no_core_is_blamed_for_what_none_wrote():
    c, _ = launch(dealing(along_n), A, B, tiling=TILING)
    c[:] = 1000
    with ignoring("unwritten-output"):
        dealing(lambda core: core < 5 and along_n(core))[6](A, B, c, WORKSPACE, TILING)
    with pytest.raises(AssertionError, match="No core of the launch wrote 512 of them") as caught:
        assert_matmul(c, A, B, tiling=TILING)
    assert "Cores" not in str(caught.value)
