"""Tensors at addresses, in C++."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.cxx.building import library
from tests.support import raises, warns

P = ac.TPosition


@pytest.mark.parametrize(
    ("kernel", "dtype", "expected"),
    [
        (
            "addresses",
            np.int64,
            [P.VECCALC, P.VECIN, 38, 112, 128, P.B2, 512, 64, 8, 40, 12, P.VECIN],
        ),
        ("scalars", np.int32, [8, -3, 5, 0x5D, 4, 0, 8, 14]),
        ("aliases", np.int32, [1] * 8 + [2] * 8 + [3] * 8),
        ("comparisons", np.uint8, [0x03, 0x87, 0x78, 0xFC, 0x84, 0x7B]),
        ("traits", np.int32, [32, 72, *[0] * 6, 37, 77, *[5] * 6]),
        ("elements", np.int32, [5, 7, 7, 5, 8, 7, -8, 6]),
        ("shapes", np.int64, [64, 3, 10, ac.DataFormat.NZ, 0]),
        (
            "sizes",
            np.uint64,
            [getattr(ac, f"ASC_{name}_SIZE") for name in ("UB", "L1", "L0A", "L0B", "L0C", "BT")],
        ),
    ],
)
def test_a_tensor_lies_where_it_was_put(each_compiler, kernel, dtype, expected):
    out = np.zeros(len(expected), dtype)
    library("places.asc")[kernel][1](out)
    assert out.tolist() == expected


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_the_bitwise_operators_cover_whole_32_bit_tensors(each_compiler, dtype):
    rows = np.random.default_rng(0).integers(0, 2**32, (6, 8), np.uint32).view(dtype)
    expected = rows.copy()
    expected[2], expected[4] = rows[0] & rows[1], rows[0] | rows[1]
    library("places.asc")[f"bitwise<{dtype}_t>"][1](rows)
    np.testing.assert_array_equal(rows, expected)


def test_a_tensor_holds_doubles(each_compiler):
    library("places.asc").doubles[1](values := np.resize([0.1, 0.2, 1e300, 0], 12))
    assert values[4:].tolist() == [0.1, 0.2, 1e300, 0.1 + 0.2, 0, 0.1, 0.2, 0]


def test_a_raw_pointer_into_ub_is_explained(each_compiler):
    with raises("bad-address", "address 64", "on-chip memory are not emulated"):
        library("places.asc").raw_pointer[1]()


def test_the_scalar_unit_does_not_reach_l1(any_compiler):
    with raises("not-on-a2", "SetValue uses `L1`"):
        library("places.asc").scalar_in_l1[1]()


def test_an_event_has_eight_ids(any_compiler):
    with warns("unconfirmed-on-a2") as caught:
        library("places.asc").ninth_event[1]()
    assert "eventID is 8" in str(caught[0].message)


def test_what_only_other_chips_have(any_compiler):
    with warns("unconfirmed-on-a2"):
        library("places.asc").persistent[1](np.zeros(8, np.int32))
    with raises("not-on-a2", "CO2"):
        library("places.asc").at_co2[1]()
