import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.support import FLOAT, HALF, WORKSPACE, hand_tiling, raises, tensor, warns


@pytest.mark.parametrize(
    ("cube_only", "expected"),
    [
        (True, [(0, 2, 0, 1), (1, 2, 0, 1)]),
        (False, [(0, 2, 0, 2), (1, 2, 1, 2), (2, 2, 0, 2), (3, 2, 1, 2)]),
    ],
)
def test_cores_know_their_place(cube_only, expected):
    seen = []

    @ac.kernel(cube_only=cube_only)
    def kernel():
        seen.append((ac.GetBlockIdx(), ac.GetBlockNum(), ac.GetSubBlockIdx(), ac.GetTaskRatio()))

    kernel[2]()
    assert seen == expected


def test_each_core_has_its_own_copy_of_the_tiling():
    tiling, seen = hand_tiling(16, 16, 16), []

    @ac.kernel
    def kernel(tiling):
        tiling.M += 1
        seen.append(tiling.M)

    kernel[1](tiling=tiling)
    assert (seen, tiling.M) == ([17, 17], 16)


def test_addresses_count_bytes_and_tensors_count_elements():
    values = np.arange(8, dtype=np.float32)

    @ac.kernel(cube_only=True)
    def kernel(x, scale=10):
        gm = tensor(x + 8, ac.float32, 6)[1]
        gm.SetValue(1, gm.GetValue(0) * scale + gm.GetSize())

    kernel[1](values)
    assert values.tolist() == [0, 1, 2, 3, 36, 5, 6, 7]


def register():
    matmul = ac.Matmul(HALF, HALF, FLOAT)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), matmul, hand_tiling(16, 16, 16))


def test_the_system_workspace_must_be_set_and_whole():
    ac.kernel(lambda workspace: register())[1](WORKSPACE)
    ac.kernel(lambda other: (ac.SetSysWorkspace(other), register()))[1](WORKSPACE)
    with raises("no-workspace"):
        ac.kernel(lambda other: register())[1](WORKSPACE)
    with raises("no-workspace"):
        ac.kernel(have_workspace=False)(lambda workspace: register())[1](WORKSPACE)
    with raises("short-workspace", "16777216", "16777215"):
        ac.kernel(lambda workspace: register())[1](workspace=WORKSPACE[: 2**24 - 1])


def test_bad_launches_are_explained():
    kernel = ac.kernel(lambda x: tensor(x, ac.half).SetValue(32 * ac.GetBlockIdx(), 1))
    x = np.zeros((8, 8), np.float16)
    with raises("bad-launch", "blockDim is 0"):
        kernel[0]
    with raises("bad-launch", "[blockDim]"):
        kernel(x)
    with raises("bad-launch", "missing"):
        kernel[1]()
    with raises("bad-array", "ascontiguousarray"):
        kernel[1](x.T)
    with raises("bad-address"):
        kernel[1]([1.0])
    with raises("outside-kernel"):
        ac.GetBlockIdx()
    with raises("bad-kernel"):
        ac.kernel(lambda: (yield))
    with warns("reinterpreted-array"):
        kernel[1](x.astype(np.float32))
    x.flags.writeable = False
    with raises("read-only", "`x`"):
        kernel[1](x)


def test_a_kernels_own_exception_names_its_core():
    with pytest.raises(ZeroDivisionError) as caught:
        ac.kernel(lambda: 1 / (ac.GetBlockIdx() - 3))[4]()
    assert "core 3" in caught.value.__notes__[0]


def test_dividing_by_an_unfilled_tiling_is_explained():
    with raises("illegal-tiling", "never filled"):
        ac.kernel(lambda t: ac.Ceil(t.M, t.singleCoreM))[1](ac.TCubeTiling())


def test_missing_parts_are_refused_by_name():
    with raises("unsupported", "Softmax"):
        ac.Softmax  # noqa: B018
    assert not hasattr(ac.Matmul(HALF, HALF, FLOAT), "SetAntiQuantScalar")
