"""Pipes, queues, pools and the system calls in C++, and the note on a name that we lack."""

import numpy as np
import pytest

from ascend_jit import cxx
from ascend_jit.cxx.building.vocabulary import names_in
from tests.cxx.building import library
from tests.support import raises, warns


@pytest.fixture
def kernels(each_compiler):
    return library("resources.asc")


def test_pipes_and_pools_deal_out_addresses(kernels):
    kernels.pipes[1](out := np.zeros(13, np.int64))
    assert out.tolist() == [0, 64, 0, 1, 0, 0, 64, 64, 384, 320, 448, 0, 0]


def test_a_core_has_one_pipe_of_64_buffers(kernels):
    with raises("call-order", "second TPipe"):
        kernels.two_pipes[1]()
    with raises("on-chip-overflow", "65 buffers"):
        kernels.many_buffers[1]()


def test_each_form_of_a_queue_passes_its_tensor_on(kernels):
    kernels.queues[1](out := np.zeros(16, np.int32))
    assert out.tolist() == [512] * 8 + [515] * 8


def test_the_scalar_calls(kernels, capsys):
    kernels.scalars[1](out := np.zeros(8, np.int64))
    assert out.tolist() == [32, 32 + 0x220, 55, -2, 4100, 261, 1, 1]
    assert capsys.readouterr().out.splitlines()[1::2] == ["[6, 6]", "[32]"]


@pytest.mark.parametrize("heads", [(2, 0), (0, 1)], ids=["counted", "numbered"])
def test_a_list_of_tensors_is_decoded(kernels, heads):
    first, second = (2 + (head << 32) for head in heads)
    words = np.array([56, first, 4, 5, second, 1, 3, 0, 0], np.uint64)
    kernels.lists[1](words, out := np.zeros(3, np.int64))
    assert out.tolist() == [2, 2, 3]


def test_a_list_of_arrays_serves_for_a_pointer(kernels):
    arrays = [np.array([[1, 2, 3]], np.int32), np.array([[4, 5], [6, 7]], np.int32)]
    kernels.last_elements[1](arrays, out := np.zeros(2, np.int32))
    assert out.tolist() == [3, 7]
    with raises("bad-argument", "same number of dimensions"):
        kernels.last_elements[1]([arrays[0], out], out)


def test_queues_run_out_of_event_ids(kernels):
    kernels.five_queues[1](True)
    with warns("on-chip-overcommitted"):
        kernels.five_queues[1](False)


def test_cores_hand_over_through_flags(kernels):
    kernels.handovers[2](np.zeros(1024, np.uint8), data := np.zeros(1, np.int32))
    assert data[0] == 3 * 512


def test_a_missing_name_gets_the_nearest_or_a_reason(each_compiler, tmp_path):
    (tmp_path / "k.asc").write_text(
        '#include "kernel_operator.h"\nusing namespace AscendC;\n__global__ __vector__ void k() {\n'
        "TQue<TPosition::VECIN, 1> que; que.HasIdleBuffers(); AscendC::GetBlockIndex();\n"
        "GetTPipePtr()->GetBaseAddr(0); }"
    )
    with raises("compile-error", "name is HasIdleBuffer.", "name is GetBlockIdx.", "for a CPU"):
        cxx.load(tmp_path / "k.asc")


def test_a_classs_names_are_its_members():
    assert {"SetTensorA", "Init"} <= names_in("AscendC::MatmulImpl<A, B>")
    assert {"GetSize", "SetSize"} <= names_in("class AscendC::LocalTensor<float>")
    assert {"DataCopy", "TPipe"} <= names_in("AscendC") and "SetSize" not in names_in("AscendC")
    assert {"Queue", "Message", "Reservation"}.isdisjoint(names_in("AscendC"))
