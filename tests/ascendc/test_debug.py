"""`printf` and the dumps."""

import ml_dtypes
import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.diagnoses.twins import PRODUCT, check
from tests.support import loaded, local, raises, run_vector, warns, whole_product


@pytest.mark.parametrize(
    ("fmt", "values", "expected"),
    [
        ("%d %i %ld %lld %hhu%%\n", (-1, True, 2**40, np.int64(5), 7), "-1 1 1099511627776 5 7%\n"),
        ("%5d|%-5d|%05d|%+d|% d|%06.3d", (1, 2, 3, 4, 5, 6), "    1|2    |00003|+4| 5|   006"),
        ("%x %#x %#x %x", (255, 255, 0, -1), "ff 0xff 0 ffffffffffffffff"),
        ("%+u %d", (-1, 2**64 - 2), "18446744073709551615 -2"),
        ("%f %.2lf %05F", (3.14, np.float16(0.5), np.inf), "3.140000 0.50   INF"),
        ("%f", (ml_dtypes.bfloat16(1.5),), "1.500000"),
        ("%*d|%*d|%.*f", (3, 1, -3, 2, 1, 0.75), "  1|2  |0.8"),
        ("%s|%4.2s|%p|%p", ("50%", "abc", 4096, None), "50%|  ab|0x1000|0x0"),
    ],
)
def test_printf(capsys, fmt, values, expected):
    run_vector(lambda: ac.PRINTF(fmt, *values))
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    ("fragment", "arguments"),
    [
        ("takes 1 values, and it got 2", ("%d", 1, 2)),
        ("no conversion '%g'", ("%g", 1.0)),
        ("no conversion '%'", ("100%",)),
    ],
)
def test_a_format_that_does_not_fit(fragment, arguments):
    with raises("bad-printf", fragment):
        run_vector(lambda: ac.printf(*arguments))


@pytest.mark.parametrize("arguments", [("%d", 1.5), ("%d", "text"), ("%.0f", 1), ("%s", 1)])
def test_a_value_of_another_type_only_warns(arguments, capsys):
    with warns("printf-mismatch"):
        run_vector(lambda: ac.printf(*arguments))
    assert capsys.readouterr().out == "0"


def test_in_mix_every_core_prints(capsys):
    ac.kernel(lambda: ac.printf("%d", ac.GetTaskRatio()))[2]()
    assert capsys.readouterr().out == "222211"


def test_dumps(capsys):
    def body(x, y):
        ac.DumpTensor(y[1], 4, 2)
        local(64)
        ac.Muls(tile := loaded(x, 32), tile, 0.5, 32)
        ac.DumpTensor(tile, 5, 2)
        ac.DumpAccChkPoint(tile, 6, 16, 1)

    run_vector(body, np.arange(32, dtype=np.float16), np.array([1, -2, 3], np.int32))
    assert capsys.readouterr().out.splitlines() == [
        "DumpTensor: desc=4, addr=0x4, data_type=int32, position=GM, dump_size=2",
        "[-2, 3]",
        "DumpTensor: desc=5, addr=0x100, data_type=float16, position=UB, dump_size=2",
        "[0.000000, 0.500000]",
        "DumpTensor: desc=6, addr=0x120, data_type=float16, position=UB, dump_size=1",
        "[8.000000]",
    ]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ([2, 2], "[[0,1],\n[2,3]]"),
        ([2, 1, 2], "[[[0,1]],\n[[2,3]]]"),
        ([1, 3], "shape is [1, 3], dumpSize is 4, dumpSize is greater than shapeSize.\n[[0,1,2]]"),
        ([2, 3], "shape is [2, 3], dumpSize is 4, data is not enough.\n[[0,1,2],\n[3,-,-]]"),
    ],
)
def test_a_dump_in_a_shape(capsys, shape, expected):
    info = ac.ShapeInfo(len(shape), [*shape, 9], ac.DataFormat.NZ)
    assert (ac.GetShapeSize(info), info.dataFormat) == (np.prod(shape), ac.DataFormat.NZ)
    run_vector(lambda x: ac.DumpTensor(x, 0, 4, info), np.arange(4, dtype=np.int8))
    assert capsys.readouterr().out.split("\n", 1)[1] == expected + "\n"


def test_each_kind_of_core_dumps_its_own_memory_even_if_unwritten(capsys):
    @ac.kernel(kernel_type="KERNEL_TYPE_MIX_AIC_1_1")
    def kernel():
        for position in ("VECIN", "A1", "CO1"):
            ac.DumpTensor(local(8, position=position), int(bool(ac.ASCEND_IS_AIC)), 8)

    kernel[1]()
    heads = [line.split(", ") for line in capsys.readouterr().out.splitlines()[::2]]
    assert [(head[0][-1], head[3][9:]) for head in heads] == [
        ("0", "UB"),
        ("1", "L1"),
        ("1", "L0C"),
    ]


def test_a_dump_sees_a_queued_product(capsys):
    check(lambda mm, a, b, c: (whole_product(mm, a, b, c), ac.DumpTensor(c, 0, 1)))
    assert capsys.readouterr().out.endswith(f"[{PRODUCT[0, 0]:f}]\n")


def test_bad_dumps():
    x = np.zeros(8, np.float32)
    with raises("out-of-bounds", "DumpTensor", "holds 8"):
        run_vector(lambda x: ac.DumpTensor(x, 0, 9), x)
    with raises("bad-address", "multiple of 32"):
        run_vector(lambda: ac.DumpAccChkPoint(local(16), 0, 1, 1))
    with raises("bad-argument", "no shape"):
        run_vector(lambda x: ac.DumpTensor(x, 0, 8, ac.ShapeInfo(2, [8])), x)
