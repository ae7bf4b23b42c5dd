"""A pointer is checked when it is used, not when it is bound."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit.machine.memory import stray_address
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    gm_type,
    hand_tiling,
    local,
    raises,
    run_body,
    tensor,
    whole_product,
    with_inputs,
)

A, B, TILING = small((32, 32)), small((32, 32), seed=1), hand_tiling(32, 32, 32, isBias=1)
STRAYS = [(None, "a null pointer"), (stray_address(4096, "host memory"), "host memory")]


@pytest.mark.parametrize("address", [address for address, _ in STRAYS])
def test_a_stray_pointer_that_nothing_reads(address):
    def body(mm, a, b, c):
        bias = tensor(address, ac.float32, 32)[16]
        assert bias.GetSize() == 32
        mm.SetBias(tensor(bias.GetPhyAddr() + 4, ac.float32))
        mm.DisableBias()
        whole_product(mm, a, b, c)

    run_body(body, TILING, A, B, c := np.zeros((32, 32), np.float32))
    np.testing.assert_array_equal(c, exact(A, B))


def as_bias(mm, a, b, c, stray):
    mm.SetBias(stray(ac.float32))
    whole_product(mm, a, b, c)


def as_workspace(mm, a, b, c, stray):
    mm.SetWorkspace(stray(ac.float32))
    with_inputs(mm, a, b).Iterate(sync=False)


ROWS = ac.DataCopyParams(2, 1, 1, 1)
USES = {
    "A": lambda mm, a, b, c, stray: whole_product(mm, stray(ac.half), b, c),
    "B": lambda mm, a, b, c, stray: with_inputs(mm, a, stray(ac.half)[8]).Iterate(),
    "C": lambda mm, a, b, c, stray: whole_product(mm, a, b, stray(ac.float32)),
    "bias": as_bias,
    "workspace": as_workspace,
    "read": lambda mm, a, b, c, stray: stray(ac.half).GetValue(3),
    "write": lambda mm, a, b, c, stray: stray(ac.half).SetValue(0, 1),
    "copy": lambda mm, a, b, c, stray: ac.DataCopy(local(64), stray(ac.float32), ROWS),
    "fill": lambda mm, a, b, c, stray: ac.Fill(stray(ac.half), 16, 0),
    "dump": lambda mm, a, b, c, stray: ac.DumpTensor(stray(ac.half), 0, 16),
}


@pytest.mark.parametrize(("address", "what"), STRAYS)
@pytest.mark.parametrize("use", USES)
def test_using_one(use, address, what):
    def body(*arguments):
        USES[use](*arguments, lambda dtype: tensor(address, dtype))

    with raises("bad-address", what):
        run_body(body, TILING, A, B, np.zeros((32, 32), np.float32), types=TO_UB, cube_only=False)


def test_a_null_nz_input_and_null_scales():
    c, nz = np.zeros((32, 32), np.float32), (gm_type("float16", "NZ"), HALF, FLOAT)
    with raises("bad-address", "a null pointer"):
        run_body(
            lambda mm, b, c: whole_product(mm, tensor(None, ac.half), b, c),
            *(hand_tiling(32, 32, 20), B, c),
            types=nz,
        )

    def scaled(mm, a, c):
        mm.SetQuantVector(tensor(None, ac.uint64))
        whole_product(mm, a, a, c)

    with raises("bad-address", "a null pointer"):
        types = gm_type("int8"), gm_type("int8"), HALF
        run_body(scaled, hand_tiling(32, 32, 32), A.astype("i1"), c.astype("f2"), types=types)
