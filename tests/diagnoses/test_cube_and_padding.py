"""The checks on the cube's own calls, and on junk that only pads."""

from contextlib import nullcontext

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.cube.fractals import at, contents, on_cube
from tests.diagnoses.twins import twins
from tests.support import (
    barrier,
    copy_in_turn,
    loaded,
    local,
    raises,
    run_vector,
    user_workspace,
    warns,
)


def sums_of_ones(params, *bias):
    for position in ("A2", "B2"):
        ac.Fill(at(position, ac.half), (1, 1, 0, 1))
    barrier()
    ac.Mmad(sums := at("CO1", ac.float32), at("A2", ac.half), at("B2", ac.half), *bias, params)
    barrier()
    return sums


@twins("bias-ignored", "cmatrixInitVal", is_warning=True)
def test_a_bias_needs_the_zeros_turned_off(wrong):
    def body(gm):
        ac.DataCopy(bias := at("C2", ac.float32), loaded(gm, 16, "C1"), 16)
        return contents(sums_of_ones(ac.MmadParams(16, 16, 16, cmatrixInitVal=wrong), bias), 4)[0]

    assert on_cube(body, np.ones(16, np.float32)).view(np.float32) == (16 if wrong else 17)


@twins("not-on-a2", "float32 in L1", is_warning=True)
def test_l1_takes_no_float32_sums(wrong):
    dtype, mode = (ac.float32, "NoQuant") if wrong else (ac.half, "F322F16")

    def body():
        params = ac.FixpipeParamsV220(16, 16, 16, 32, quantPre=mode)
        ac.Fixpipe(l1 := at("A1", dtype), sums_of_ones((16, 16, 16)), params, config=ac.CFG_NZ)
        return contents(l1, 512)[0].view(dtype)

    assert set(on_cube(body)) == {16}


@twins("not-on-a2", "byte 32 of L0C", is_warning=True)
def test_fixpipe_starts_on_a_row_of_sums(wrong):
    def body(c):
        ac.Fixpipe(c, sums_of_ones((16, 16, 16))[8 if wrong else 16], (16, 1, 16, 16))

    on_cube(body, c := np.zeros(16, np.float32))
    assert set(c) == {16}


@twins("read-past-end", "reads 32 rows", "ends after 20", is_warning=True)
def test_rows_that_round_a_matrix_up_are_junk(wrong):
    def body(gm):
        rows = 32 if wrong else 20
        ac.DataCopy(l1 := at("A1", ac.half), gm, ac.Nd2NzParams(1, rows, 16, 0, 16, 32, 1, 0))
        return contents(l1, 1024)[1]

    assert on_cube(body, np.ones((20, 16), np.float16)).tolist() == [True] * 640 + [False] * 384


@twins("junk-padding", "element 13 of", is_warning=True)
def test_junk_fills_the_last_block_of_a_result(wrong):
    def body(out):
        ac.Duplicate(tile := local(16), 1, 13 if wrong else 16)
        copy_in_turn(out, tile, 16)
        ac.DataCopy(out[16], tile, 8)

    run_vector(body, out := np.zeros(24, np.float32))
    assert out[:13].all() and out[16:].all()


@twins("unwritten-read", "Muls reads", "then reaches DataCopy")
def test_computing_on_junk_is_a_fault_once_junk_leaves(wrong):
    def body(out):
        ac.Duplicate(tile := local(64), 1, 8)
        for row in range(8):
            ac.Muls(tile[8 * row], tile[8 * row], 2, 8)
        copy_in_turn(out, tile, 16 if wrong else 8)

    run_vector(body, out := np.zeros(16, np.float32))
    assert out.tolist() == [2] * 8 + [0] * 8


@pytest.mark.parametrize("is_padding", [True, False])
def test_a_workspace_takes_padding_but_nothing_computed_from_junk_alone(is_padding):
    def body():
        ac.Duplicate(tile := local(16), 1, 8)
        if is_padding:
            ac.Adds(tile, tile, 1, 16)
        ac.Muls(tile[8], tile[8], 2, 8)
        copy_in_turn(user_workspace(), tile, 16)

    with nullcontext() if is_padding else raises("unwritten-read", "Muls reads"):
        run_vector(body)


@pytest.mark.parametrize("is_read_again", [True, False])
def test_padding_may_wait_in_an_array_that_the_launch_reads_again(is_read_again):
    def body(staged, out):
        ac.Duplicate(tile := local(32), 1, 8)
        copy_in_turn(staged, tile, 32)
        if is_read_again:
            copy_in_turn(again := local(32), staged, 32)
            ac.DataCopy(out, again, 8)

    staged, out = np.zeros(32, np.float32), np.zeros(8, np.float32)
    with (
        warns("junk-padding")
        if is_read_again
        else raises("unwritten-read", "puts junk in element 8")
    ):
        run_vector(body, staged, out)
    assert set(out) == {is_read_again}


def test_a_last_block_may_end_in_the_bytes_that_aclrtmalloc_adds():
    def copy(start, count):
        def body(row):
            row.pointer.buffer.slack = 32
            ac.DataCopy(tile := local(16), row[start], ac.DataCopyParams(2, 1, 0, 0))
            barrier()
            ac.DataCopyPad(row, tile, ac.DataCopyExtParams(1, 4 * count, 0, 0, 0))

        run_vector(body, row := np.arange(13, dtype=np.float32))
        return row.tolist()

    with warns("read-past-end"):
        assert copy(1, 12) == [*range(1, 13), 12]
    with warns("read-past-end"), raises("out-of-bounds", "elements 1 to 16", "reaches DataCopyPad"):
        copy(1, 13)
    with raises("out-of-bounds", "elements 5 to 20"):
        copy(5, 8)


def test_so_may_the_last_block_of_a_copy_to_nz():
    def body(gm):
        gm.pointer.buffer.slack = 32
        ac.DataCopy(l1 := at("A1", ac.half), gm, ac.Nd2NzParams(1, 2, 32, 0, 28, 2, 1, 0))
        return contents(l1, 128)[1]

    with warns("read-past-end"):
        assert on_cube(body, np.ones(56, np.float16)).tolist() == [True] * 120 + [False] * 8
