"""A list of arrays as one argument of a kernel."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.support import raises, run_vector, tensor


def arrays():
    return [np.arange(6, dtype=np.int32).reshape(2, 3), np.full((4, 1), 9, np.int32)]


def described(index, room=2):
    (desc := ac.TensorDesc(ac.int32)).SetShapeAddr([0] * room)
    ac.ListTensorDesc(arrays(), 72, 2).GetDesc(desc, index)
    return desc


def test_each_core_finds_its_tensor_and_its_shape():
    @ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY")
    def negate(inputs):
        tensors, desc, extents = ac.ListTensorDesc(inputs), ac.TensorDesc(ac.int32), [0] * 3
        desc.SetShapeAddr(extents)
        tensors.GetDesc(desc, ac.GetBlockIdx())
        seen.append((tensors.GetSize(), desc.GetIndex(), desc.GetDim(), extents))
        for index in range(desc.GetShape(0) * desc.GetShape(1)):
            value = desc.GetDataObj().GetValue(index)
            tensor(desc.GetDataPtr(), ac.int32).SetValue(index, -value)

    seen = []
    negate[2](given := arrays())
    assert seen == [(2, 0, 2, [2, 3, 0]), (2, 1, 2, [4, 1, 0])]
    assert all((each == -before).all() for each, before in zip(given, arrays(), strict=True))


def test_cores_that_write_one_tensor_of_a_list_race():
    def body():
        tensor(ac.ListTensorDesc(given).GetDataPtr(1), ac.int32).SetValue(0, ac.GetBlockIdx())

    given = arrays()
    with raises("race", "list[1]"):
        run_vector(body, blocks=2)


@pytest.mark.parametrize(
    ("code", "fragment", "body"),
    [
        ("out-of-bounds", "no index 2", lambda: described(2)),
        ("out-of-bounds", "axis 2 of 2", lambda: described(0).GetShape(2)),
        ("call-order", "SetShapeAddr", lambda: described(0, room=1)),
        ("bad-argument", "2 tensors in 72 bytes", lambda: ac.ListTensorDesc(arrays(), 64, 2)),
        ("bad-argument", "one or more arrays", lambda: ac.ListTensorDesc([])),
        ("bad-argument", "one or more arrays", lambda: ac.ListTensorDesc([[1, 2]])),
    ],
)
def test_a_misuse_is_diagnosed(code, fragment, body):
    with raises(code, fragment):
        run_vector(body)
