"""What a kernel's `workspace` is, and the first release's programs that took it for the whole."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit.ascendc.workspace import open_workspace
from ascend_jit.regress import launch
from tests.oracle import exact, small
from tests.support import FLOAT, HALF, hand_tiling, raises, tensor, warns, whole_product

SYSTEM = 16 * 2**20
A, B, TILING = small((16, 16)), small((16, 16), seed=1), hand_tiling(16, 16, 16)


def marked_byte(place, size=SYSTEM + 64, **options):
    """Where a write to the tensor `place(workspace)` lands in the array."""
    array = np.zeros(size, np.uint8)
    kernel = ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY", **options)
    kernel(lambda workspace: place(workspace).SetValue(0, 1))[1](array)
    return int(array.argmax()) if array.any() else None


def at(address):
    return tensor(address, ac.uint8)


def after_setting(workspace):
    ac.SetSysWorkspace(workspace)
    return at(ac.GetUserWorkspace(workspace))


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (at, SYSTEM),
        (lambda w: at(8 + w)[3], SYSTEM + 11),
        (lambda w: at(ac.GetUserWorkspace(w)), SYSTEM),
        (lambda w: at(ac.GetUserWorkspace(w + 8)), SYSTEM),
        (lambda w: at(ac.GetUserWorkspace(None)), SYSTEM),
        (lambda w: at(ac.GetSysWorkSpacePtr() + 5), 5),
        (after_setting, SYSTEM),
    ],
)
def test_the_argument_is_the_users_part(place, expected):
    assert marked_byte(place) == expected


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (lambda w: at(w + 5), 5),
        (lambda w: at(ac.GetUserWorkspace(w)), SYSTEM),
        (after_setting, SYSTEM),
        (lambda w: at(open_workspace(w)), SYSTEM),
    ],
)
def test_without_have_workspace_it_is_the_whole(place, expected):
    assert marked_byte(place, have_workspace=False) == expected


@pytest.mark.parametrize(
    "place",
    [
        lambda w: at(w + SYSTEM + 8),
        lambda w: at(w + 8 + SYSTEM),
        lambda w: at(w)[SYSTEM + 8],
        lambda w: at(w + 2)[6][SYSTEM],
        lambda w: at(w + SYSTEM // 2 + 8 + SYSTEM // 2),
        lambda w: at(at(w).GetPhyAddr(8) + SYSTEM),
    ],
)
def test_a_kernel_that_skips_the_systems_part_itself(place):
    with warns("workspace-layout"):
        assert marked_byte(place) == SYSTEM + 8


def test_a_large_users_part_takes_large_offsets():
    assert marked_byte(lambda w: at(w + SYSTEM), 2 * SYSTEM + 1) == 2 * SYSTEM
    with raises("out-of-bounds"):  # and not the same byte again
        marked_byte(lambda w: at(w + SYSTEM)[SYSTEM], 3 * SYSTEM)
    with raises("out-of-bounds", "starts after the system's 16 MiB"):
        marked_byte(lambda w: at(w + 64))


@pytest.mark.parametrize("size", [64, SYSTEM])
def test_a_workspace_with_no_users_part_is_handed_over_whole(size):
    with warns("workspace-layout"):
        assert marked_byte(lambda w: at(w + 5), size) == 5
    with raises("out-of-bounds"):
        marked_byte(lambda w: at(ac.GetUserWorkspace(w)), size)


def multiply(a, b, c, system):
    mm = ac.Matmul(HALF, HALF, FLOAT)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), system, mm, TILING)
    if ac.GetBlockIdx() == 0:
        whole_product(mm, tensor(a, ac.half), tensor(b, ac.half), tensor(c, ac.float32))


@pytest.mark.parametrize(
    ("cube_only", "size"), [(False, SYSTEM), (False, SYSTEM + 64), (True, SYSTEM), (True, 0)]
)
def test_registering_with_the_argument_itself(cube_only, size):
    c = np.zeros((16, 16), np.float32)
    kernel = ac.kernel(cube_only=cube_only)(lambda a, b, c, workspace: multiply(a, b, c, workspace))
    kernel[1](A, B, c, np.zeros(size, np.uint8))
    np.testing.assert_array_equal(c, exact(A, B))


def test_cube_only_needs_no_workspace():
    c = np.zeros((16, 16), np.float32)
    ac.kernel(cube_only=True)(multiply)[1](A, B, c, None)
    np.testing.assert_array_equal(c, exact(A, B))


def test_launch_passes_on_a_workspace():
    @ac.kernel(cube_only=True)
    def kernel(a, b, c, workspace):
        multiply(a, b, workspace, None)

    array = np.zeros(SYSTEM + 1024, np.uint8)
    launch(kernel, A, B, tiling=TILING, workspace=array)
    np.testing.assert_array_equal(array[SYSTEM:].view(np.float32), exact(A, B).ravel())
