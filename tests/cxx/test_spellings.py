"""C++'s own forms mean what they mean on a chip, or are refused."""

import numpy as np
import pytest

from tests.cxx.building import library
from tests.support import raises, warns


@pytest.fixture
def kernels(each_compiler):
    return library("spellings.asc")


def test_halves_pass_between_pointers_and_calls(kernels):
    c = np.zeros(4, np.float16)
    kernels.halves[1](np.arange(1, 5, dtype=np.float16), c)
    assert c.tolist() == [3, 3, 4, -4]


@pytest.mark.parametrize("near", [False, True])
@pytest.mark.parametrize("writes", [False, True])
def test_a_hidden_access_is_right_or_refused(kernels, each_compiler, near, writes):
    pairs = np.array([0, 0, 20, 22], np.int32)
    if each_compiler == "g++" and (writes or not near):
        with raises("unsupported", "copy it through a local variable"):
            kernels.by_value[1](pairs, near, writes)
    else:
        kernels.by_value[1](pairs, near, writes)
        assert pairs.tolist() == ([0, 0, 5, 6] if writes else [0, 42, 20, 22])


def test_raw_accesses_may_span_any_number_of_pages(kernels):
    values = np.zeros((4200, 2048), np.int32)
    values[0, 0] = 7
    kernels.strided[1](values, len(values))
    assert (values[:, 0] == 7).all() and values.sum() == 7 * len(values)


def test_a_named_element_is_a_copy(kernels, capsys):
    out = np.zeros(4, np.float32)
    kernels.elements[1](out)
    assert out.tolist() == [2, 5, 9, 16]
    assert capsys.readouterr().out.startswith("5\nDumpTensor")


def test_printing_can_be_compiled_out(any_compiler, capsys):
    library("spellings.asc", defines={"ASCENDC_DUMP": 0}).elements[1](np.zeros(4, np.float32))
    assert not capsys.readouterr().out


def test_a_new_pipe_starts_afresh(kernels):
    out = np.zeros(8, np.float32)
    kernels.pipes_in_turn[1](out)
    assert (out == 2).all()


@pytest.mark.parametrize(
    ("name", "cube_and_vectors"),
    [
        ("plain", [0, 1, 0]),
        ("generic<OnCube>", [1, 0, 0]),
        ("generic<OnCube, true>", [1, 1, 1]),
        ("generic<Client>", [1, 1, 1]),
    ],
)
def test_a_kernels_type_follows_from_the_code_that_it_reaches(
    each_compiler, name, cube_and_vectors
):
    cores = np.zeros((3, 64), np.uint8)
    library("types.asc")[name][1](cores)
    assert cores[:, 0].tolist() == cube_and_vectors


def test_a_loop_that_rereads_its_bound_is_no_deadlock(any_compiler):
    out = bytearray(4)
    library("spellings.asc").rereads[1](np.array([70_000], np.int32), out)
    assert int.from_bytes(out, "little") == 70_000


def test_a_pointers_own_type_is_compared_with_its_array(kernels):
    with warns("reinterpreted-array"):
        kernels.rereads[1](np.zeros(1), np.zeros(1, np.int32))
    with raises("read-only"):
        kernels.rereads[1](bytes(4), bytes(4))


def test_block_idx_counts_blocks(kernels):
    out = np.zeros((4, 16), np.int32)
    kernels.built_ins[2](out)
    assert out[:, 0].tolist() == [20, 20, 21, 21]
