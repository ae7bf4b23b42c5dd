import copy
import ctypes
import pickle
import struct
from typing import Annotated, ClassVar

import numpy as np
import pytest

from ascend_jit import InputError
from ascend_jit.base.dtypes import uint16
from ascend_jit.host import TCubeTiling, TilingData


class Inner(TilingData):
    flag: bool


class Outer(TilingData):
    KIND: ClassVar[str] = "not a field"
    small: np.uint8
    alpha: float = 0.5
    count: "int"
    cubeTilingData: TCubeTiling
    shape: Annotated[np.ndarray, "uint16_t", 3]
    total: ctypes.c_uint64
    inner: Inner
    last: uint16


def numbered():
    return TCubeTiling(**{name: i + 1 for i, name in enumerate(TCubeTiling().to_dict())})


def test_fields_lie_where_cpp_has_them():
    tiling = numbered()
    assert bytes(tiling) == tiling.SaveToBuffer() == struct.pack("<50i", *range(1, 51))
    assert tiling.GetDataSize() == 200
    landmarks = (
        tiling.M,
        tiling.baseM,
        tiling.isBias,
        tiling.stepKa,
        tiling.dbL0A,
        tiling.BatchNum,
    )
    assert landmarks == (2, 9, 16, 27, 31, 49)


def test_bytes_read_back_also_without_the_last_field():
    data = bytes(numbered())
    assert TCubeTiling.from_bytes(np.frombuffer(data, np.int32)) == numbered()
    short = TCubeTiling.from_bytes(data[:196])
    assert (short.BatchNum, short.mxTypePara) == (49, 0)
    with pytest.raises(InputError, match=r"200 bytes.*not 204"):
        TCubeTiling.from_bytes(data + bytes(4))


def test_saving_fills_only_the_start_of_a_buffer():
    buffer = np.full(52, -1, np.int32)
    numbered().SaveToBuffer(buffer, buffer.nbytes)
    assert buffer.tolist() == [*range(1, 51), -1, -1]
    for arguments in [(bytearray(199),), (bytearray(),), (buffer, 100)]:
        with pytest.raises(InputError, match="buffer-too-small"):
            numbered().SaveToBuffer(*arguments)
    for unusable in [bytes(200), np.zeros(400, np.uint8)[::2], [0] * 200]:
        with pytest.raises(InputError, match="cannot write"):
            numbered().SaveToBuffer(unusable)


def test_values_become_plain_ints():
    tiling = TCubeTiling(isBias=True)
    tiling.set_baseM(np.int64(128))
    assert tiling.get_baseM() == 128
    assert repr(tiling) == "TCubeTiling(baseM=128, isBias=1)"


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("basem", 16, "Did you mean baseM"),
        ("single_core_n", 16, "Did you mean singleCoreN"),
        ("baseM", 16.0, "must be an integer"),
        ("M", 2**31, "is an int32"),
        ("M", -(2**31) - 1, "is an int32"),
    ],
)
def test_typos_and_bad_values_are_refused(name, value, words):
    with pytest.raises(InputError, match=words):
        TCubeTiling(**{name: value})
    with pytest.raises(InputError, match=words):
        setattr(TCubeTiling(), name, value)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_clones_are_equal_and_independent(clone):
    tiling, outer = numbered(), Outer(cubeTilingData=numbered(), shape=[1, 2, 3])
    twin, outer_twin = clone(tiling), clone(outer)
    assert (twin, outer_twin) == (tiling, outer)
    twin.M = outer_twin.cubeTilingData.M = outer_twin.shape[0] = 99
    assert twin != tiling and outer_twin != outer
    assert (tiling.M, outer.cubeTilingData.M, outer.shape[0]) == (2, 2, 1)


def test_a_users_struct_is_padded_as_in_cpp():
    outer = Outer(small=7, count=-3, cubeTilingData=numbered(), shape=(4, 5, 6), total=2**63)
    outer.inner.flag = True
    outer.set_last(9)
    expected = struct.pack(
        "<B3xfi4x50i3H2xQ?7xH6x", 7, 0.5, -3, *range(1, 51), 4, 5, 6, 2**63, 1, 9
    )
    assert outer.SaveToBuffer() == expected
    assert outer.GetDataSize() == len(expected) == 248
    back = Outer.from_bytes(expected)
    assert back == outer
    assert (back.total, back.inner.flag, back.get_cubeTilingData().baseM) == (2**63, True, 9)
    with pytest.raises(InputError, match="248 bytes, not 247"):
        Outer.from_bytes(expected[1:])


def test_a_subclass_appends_its_fields():
    class Longer(Inner):
        scale: np.float16

    assert bytes(Longer(flag=True, scale=1)) == struct.pack("<?xe4x", 1, 1.0)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("small", 256, "from 0 to 255"),
        ("count", 1.5, "must be an integer"),
        ("alpha", "1", "must be a number"),
        ("alpha", 1e39, "cannot hold"),
        ("shape", [1, 2], "takes 3 values"),
        ("shape", [1, -2, 3], r"shape\[1\]"),
        ("cubeTilingData", 0, "takes a TCubeTiling"),
        ("alpah", 1, "Did you mean alpha"),
    ],
)
def test_a_users_struct_refuses_what_its_fields_cannot_hold(name, value, words):
    with pytest.raises(InputError, match=words):
        setattr(Outer(), name, value)


@pytest.mark.parametrize("annotation", [str, list[int], None, "nonsense", Annotated[list, int, 0]])
def test_a_field_needs_a_cpp_layout(annotation):
    with pytest.raises(InputError, match="bad-field-type"):
        type("Bad", (TilingData,), {"__annotations__": {"field": annotation}})
