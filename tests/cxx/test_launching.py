"""`cxx.load`: arguments, pointers, templates and the types that C++ lacks."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import ml_dtypes
import numpy as np
import pytest

from ascend_jit.cxx.running import raw
from tests.cxx.building import library, line
from tests.support import hand_tiling, raises

pytestmark = pytest.mark.usefixtures("each_compiler")
RECORD = np.dtype([("small", "i1"), ("large", "i8"), ("values", "f4", 5)], align=True)


@pytest.fixture
def kernels(each_compiler):
    return library("kernels.asc")


@pytest.mark.parametrize("size", [32, 1024])  # only large products run on other threads
def test_pointers_and_the_cube_see_each_others_work_in_order(kernels, size, monkeypatch):
    monkeypatch.setattr(raw, "load", reads := Mock(wraps=raw.load))
    a, b = np.ones((2, size, size), np.float16)
    c, corner = np.zeros((size, size), np.float32), np.zeros(2, np.float32)
    kernels.around_a_product[1](a, b, c, corner, hand_tiling(size, size, size, base=(32, 32, 32)))
    assert corner.tolist() == [size + 2, size]
    assert (a[0, 0], c[0, 1], c[0, 2]) == (100, size + 2.5, size + 2)
    assert reads.call_count < 100 + c.size // 100  # its scan of C goes by runs, not by elements


def test_a_pointer_reads_what_it_wrote(kernels):
    values = np.arange(2000, dtype=np.int32)
    kernels.running_sum[1](values, 2000)
    np.testing.assert_array_equal(values, np.cumsum(np.arange(2000)))


def test_a_long_run_of_reads_is_checked_to_its_end(kernels):
    values, total = np.arange(5000, dtype=np.int32), np.zeros(1, np.int64)
    kernels.total[1](values, 5000, total)
    assert total == values.sum()
    with raises("out-of-bounds", "5000", line("kernels.asc", "total")):
        kernels.total[1](values, 5001, total)


def test_structs_pass_by_value_and_copy_through_pointers(kernels):
    given, out = np.array((-3, 2**40, [1, 2, 3, 4, 5]), RECORD)[()], np.zeros(3 * 40, np.uint8)
    kernels.records[1](given, out)
    out = out.view(RECORD)
    assert out["small"].tolist() == [-3] * 3 and out["large"].tolist() == [2**40] * 3
    assert out["values"].tolist() == [[1, 2, 3, 4, 5], [1, 2, 3, 4, 10], [0, 2, 3, 4, 10]]


def test_scalars_arrive_in_their_own_types(kernels):
    out = np.zeros(9, np.float32)
    kernels.scalars[1](out, -5, 65535, -(2**40), 2049, 257, 0.5, 2.25, True, 1, 0)
    assert out.tolist() == [-5, 65535, -(2**40), 2048, 256, 0.5, 2.25, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "code", "fragment"),
    [
        ((np.zeros(4, np.int32), -1), "bad-argument", "0 to 4294967295"),
        ((np.zeros(4, np.int32), 1.5), "bad-argument", "count"),
        ((5, 1), "bad-argument", "`values` is a pointer"),
        ((np.zeros(4, np.int32),), "bad-launch", "running_sum(values, count)"),
    ],
)
def test_a_wrong_argument_is_named(kernels, arguments, code, fragment):
    with raises(code, fragment):
        kernels.running_sum[1](*arguments)


def test_arguments_go_by_name_too(kernels):
    values = np.ones(3, np.int32)
    kernels.running_sum[1](count=3, values=values, soc="Ascend910B4")
    assert values.tolist() == [1, 2, 3]


def test_a_template_is_built_when_it_is_named(kernels):
    values = np.arange(64, dtype=np.float16)
    kernels["doubled<half, 32>"][1](values)
    np.testing.assert_array_equal(values, np.arange(64) * np.repeat([2, 1], 32))
    with raises("no-kernel", 'library["doubled<arguments>"]', "running_sum"):
        kernels.doubled[1](values)


def test_each_core_has_its_stack_and_its_block_locals(kernels):
    for _ in range(2):
        out = np.zeros((3, 16), np.int32)
        kernels.block_local[3](out)
        assert out[:, 0].tolist() == [100, 1101, 2102]


def test_each_kind_of_core_runs_its_own_compilation():
    out = np.zeros((3, 16), np.int32)
    library("sides.asc").kinds[1](out)
    assert out[:, 0].tolist() == [11, 22, 22]


def test_a_named_template_is_compiled_for_each_kind_too():
    out = np.zeros((3, 16), np.int32)
    library("sides.asc")["scaled_kinds<10>"][1](out)
    assert out[:, 0].tolist() == [10, 20, 20]


def test_printing(kernels, capsys):
    kernels.prints[1](np.arange(16, dtype=np.float16) / 4)
    text, done, *dump = capsys.readouterr().out.splitlines()
    assert (text, done) == ("text -3 200 0.25 ff <<<>>>", "done")
    assert "desc=5" in dump[0] and "0.75" in dump[1]


@pytest.mark.parametrize(("name", "dtype"), [("half", "f2"), ("bfloat16_t", ml_dtypes.bfloat16)])
def test_16_bit_floats_round_as_numpy_does(kernels, name, dtype):
    """Every value, and the floats at and beside each midpoint."""
    with np.errstate(all="ignore"):
        every = np.arange(2**16, dtype=np.uint16).view(dtype).astype(np.float32)
        middles = every + (np.roll(every, -1) - every) / 2
        wide = np.concatenate(
            [every, middles, *(np.nextafter(middles, to) for to in (0, 2 * middles))]
        )
        wide[-2:] = 65519.99, 65520
        expected = wide.astype(dtype).astype(np.float32)
    narrow, back = np.zeros(wide.size, dtype), np.zeros_like(wide)
    kernels[f"converts<{name}>"][wide.size // 4096](wide, narrow, back)
    np.testing.assert_array_equal(narrow.astype(np.float32), expected)
    np.testing.assert_array_equal(back, expected)
    assert (np.signbit(back) == np.signbit(expected))[~np.isnan(expected)].all()


def test_threads_launch_side_by_side(kernels):
    arrays = [np.full(300, number, np.int32) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda values: kernels.running_sum[1](values, 300), arrays))
    assert [values[-1] for values in arrays] == [300 * number for number in range(8)]
