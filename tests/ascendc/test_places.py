"""Tensors at addresses of their own, and what a tensor knows about itself."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.support import copy_in_turn, local, raises, run_vector, warns

VALUES = np.arange(32, dtype=np.float32)


def at(address, count, position="VECIN"):
    return ac.LocalTensor(ac.float32, position, address, count)


def test_tensors_at_one_address_share_their_bytes_with_a_queues():
    def body(source, target):
        ac.DataCopy(local(32), source, 32)
        copy_in_turn(target, at(64, 16, "VECOUT"), 16)

    out = np.zeros(16, np.float32)
    run_vector(body, VALUES, out)
    assert (out == VALUES[16:]).all()


def test_each_core_has_its_own_memory():
    def body(target):
        if ac.GetBlockIdx() == 0:
            ac.Duplicate(at(0, 8), 1, 8)
        else:
            at(0, 8).GetValue(0)

    with raises("unwritten-read"):
        run_vector(body, VALUES, blocks=2)


def test_passing_the_size_only_warns():
    with warns("past-declared-size"):
        run_vector(lambda: ac.Duplicate(at(32, 8), 0, 16))


@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("out-of-bounds", lambda: ac.Duplicate(at(192 * 1024 - 32, 16), 0, 16)),
        ("bad-address", lambda: ac.Duplicate(at(4, 8), 0, 8)),
        ("bad-argument", lambda: at(0, 8, "GM")),
        ("bad-argument", lambda: ac.LocalTensor(ac.half, "VECIN")),
        ("bad-argument", lambda: ac.LocalMemAllocator(ac.Hardware.GM)),
        ("bad-argument", lambda: ac.LocalMemAllocator().Alloc(ac.half, 16, pos="A1")),
        ("bad-tensor", lambda: at(0, 8).SetUserTag(1)),
    ],
)
def test_a_wrong_place_is_diagnosed(code, body):
    with raises(code):
        run_vector(body)


def test_an_allocator_places_tensors_one_after_another():
    seen = []

    def body():
        allocator = ac.LocalMemAllocator(ac.Hardware.L1)
        for tensor in allocator.Alloc(ac.half, 48), allocator.Alloc(ac.int4, 64, pos="B1"):
            seen.append((tensor.GetPosition(), tensor.GetPhyAddr(), tensor.GetPhyAddr(2)))
        seen.append(allocator.GetCurAddr())

    run_vector(body)
    assert seen == [(ac.TPosition.A1, 0, 4), (ac.TPosition.B1, 96, 97), 128]


def test_a_tensor_keeps_its_shape_and_its_buffer_keeps_a_tag():
    seen = []

    def body():
        tensor, other = local(64), ac.LocalTensor(ac.half)
        tensor.SetShapeInfo(ac.ShapeInfo(2, [4, 16]))
        tensor.SetUserTag(7)
        tensor.SetBufferLen(128)
        other.SetAddrWithOffset(tensor, 8)
        seen.extend([tensor[8].GetShapeInfo(), other.GetUserTag(), other.GetSize()])

    run_vector(body)
    assert seen == [ac.ShapeInfo(2, (4, 16), 2, (4, 16)), 7, 48]


def test_a_comparison_of_tensors_names_the_call():
    with raises("unsupported", "Compare(dst, src0, src1, CMPMODE.GE, src0.GetSize())"):
        run_vector(lambda: at(0, 8) >= at(32, 8))
