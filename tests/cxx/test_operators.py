"""`load_operator`, on kernels/matmul_custom/ and on the small operators of sources/operators/."""

import functools
import signal

import ml_dtypes
import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import cxx
from kernels.matmul_custom import operator as twin
from tests.cxx.building import SOURCES, ended, line
from tests.support import ROOT, raises, start_python, warns

pytestmark = pytest.mark.usefixtures("any_compiler")
MATMUL, PROJECT = ROOT / "kernels/matmul_custom", SOURCES / "operators"
load = functools.cache(cxx.load_operator)


def at(source, mark):
    return line(f"operators/{source}", mark)


def integers(*shape, dtype="float16"):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def multiply(operator, m, n, k, dtype="float16", has_bias=True, **options):
    a, b, c = integers(m, k, dtype=dtype), integers(k, n, dtype=dtype), np.empty((m, n), "float32")
    bias = integers(n, dtype="float32") * has_bias
    operator(a, b, bias if has_bias else None, c, **options)
    np.testing.assert_array_equal(c, a.astype("float64") @ b.astype("float64") + bias)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1, 1, 1), {}),
        ((100, 250, 72), {}),
        ((333, 7, 5), {"has_bias": False}),
        ((129, 515, 40), {"soc": "Ascend910_9362"}),
        ((33, 44, 55), {"dtype": ml_dtypes.bfloat16}),
        ((2, 3, 65536), {}),  # the other tiling key
    ],
)
def test_matmul_custom(shape, options):
    multiply(load(MATMUL), *shape, **options)


def test_matmul_custom_infers_its_output():
    (c,) = load(MATMUL).infer_outputs(integers(3, 4), integers(4, 5)).values()
    assert (c.shape, c.dtype.name) == ((3, 5), "float32")


def test_matmul_custom_without_its_tail():
    wrong = cxx.load_operator(MATMUL, defines={"FORGET_THE_TAIL": None})
    multiply(wrong, 16, 16, 16)
    with raises("out-of-bounds", "op_kernel/matmul_custom.cpp:", "SetTail"):
        multiply(wrong, 100, 256, 64)


A, B, C = integers(4, 8), integers(8, 6), np.empty((4, 6), "float32")


@pytest.mark.parametrize(
    ("code", "tensors", "named"),
    [
        ("bad-call", (A, B), {}),
        ("bad-call", (A, B, None, C), {"alpha": 1}),
        ("bad-dtype", (A, B.astype("float32"), None, C), {}),
        ("bad-array", (A, integers(6, 8).T, None, C), {}),
        ("tiling-failed", (A, A, None, C), {}),
        ("tiling-failed", (A[0], B, None, C), {}),
        ("tiling-failed", (A, B, C, C), {}),
        ("tiling-failed", (A[:, :0].copy(), B[:0], None, C), {}),
    ],
)
def test_it_refuses_what_its_twin_in_python_refuses(code, tensors, named):
    for operator in (twin, load(MATMUL)):
        with raises(code, "MatmulCustom"):
            operator(*tensors, **named)


# Echo


def echo(dtype="float16", values=None, tensors=(2, 9), **named):
    """What the kernel saw, and then what the tiling function saw."""
    y, listed = np.full(32, np.nan, "float32"), [np.full(n, n + 0.5, "float32") for n in tensors]
    with aj.checks(ignore="unwritten-output"):
        load(PROJECT, "Echo")(np.zeros((2, 3), dtype), values, listed, y, **named)
    return y[:7].tolist(), y[7:][~np.isnan(y[7:])].tolist()


def test_macros_structs_and_default_attributes():
    assert echo() == (
        [2, False, False, 11, True, 9.5, 200 - 2 - 3],
        [24, 12, -1, 2, 9, True, 0.5, 3, 4, 5, 1.5, True, 3],
    )


def test_another_column_chip_and_attributes():
    attributes = {"flag": False, "real": -2, "text": "中", "ints": [], "reals": [1, 2]}
    attributes |= {"flags": [True, False], "lists": [[], [7]]}
    assert echo("int8", np.array([1, 77]), (1, 3, 4), soc="Ascend910_9362", **attributes) == (
        [1, True, True, 12, False, 3.5, 195],
        [20, 6, 77, 1, 3, 4, False, -2, 3, 2, False, 7],
    )


def test_an_output_that_is_written_only_in_part():
    with pytest.warns(aj.AscendWarning, match="unwritten-output.*kernel never wrote `y`"):
        load(PROJECT, "Echo")(np.zeros((2, 3), "float16"), None, [], np.empty(64, "float32"))


def test_an_empty_list_is_a_null_pointer():
    assert echo(tensors=())[0][5] == -1


def test_a_key_has_its_own_struct_and_kernel_type():
    assert echo(key=2)[0][:2] == [99, True]


def test_inference_that_is_registered_apart():
    infer = load(PROJECT, "echo").infer_outputs
    assert infer(integers(2, 3), None, [], key=4)["y"].shape == (2, 3, 4)
    with raises("inference-failed", at("op_host/echo_tiling.cpp", "scalar")):
        infer(np.zeros((), "float16"), None, [])


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("refusal", "tiling-failed", "GRAPH_FAILED. 7 is too many."),
        ("null", "bad-address", "an omitted tensor"),
        ("values", "bad-address", "ValueDepend"),
        ("division", "division-by-zero", "divided by zero"),
        ("throw", "crash", "an exception"),
        ("recursion", "stack-overflow", "recursion"),
        ("attribute", "type-mismatch", "real, declared as Float"),
    ],
)
def test_a_tiling_function_stops_on_its_line(fault, code, words):
    with raises(code, "Echo", at("op_host/echo_tiling.cpp", fault), words):
        echo(fault=fault)
    assert echo()[1][0] == 24


@pytest.mark.parametrize(
    ("named", "code", "words"),
    [
        ({"fault": "invalid"}, "tiling-failed", "returned GRAPH_PARAM_INVALID"),
        ({"fault": "no blocks"}, "bad-launch", "Call SetBlockDim"),
        ({"fault": "0 blocks"}, "bad-argument", "blockDim is 0"),
        ({"fault": "no size"}, "bad-tiling-size", "SetDataSize"),
        ({"fault": "short workspace"}, "out-of-bounds", "needs 16777280 bytes, and has 16777248"),
        ({"fault": "no system's part"}, "out-of-bounds", "after the system's 16 MiB"),
        ({"key": 3}, "unknown-tiling-key", "key is 3, and echo.cpp has branches for 1, 2"),
        ({"key": 2, "fault": "other struct"}, "tiling-mismatch", "the host has `fault`"),
    ],
)
def test_a_tiling_function_decides_wrongly(named, code, words):
    with raises(code, words):
        echo(**named)


def test_a_struct_that_is_longer_than_the_data():
    # The default struct only warns, since it may be meant for the other keys.
    with warns("tiling-mismatch"), raises("bad-tiling-size", "120 bytes", "sent 8 bytes"):
        echo(fault="other struct")


def test_an_axis_that_a_shape_lacks():
    with warns("missing-axis") as caught:
        echo(fault="axis")
    assert at("op_host/echo_tiling.cpp", "axis") in str(caught[0].message)


def test_ctrl_c_stops_a_tiling_function_and_says_where():
    load(PROJECT, "Echo")
    child = start_python(
        "-uc",
        "import numpy as np, signal, ascend_jit as aj\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"echo = aj.cxx.load_operator({str(PROJECT)!r}, 'Echo')\n"
        "try: echo(np.zeros(1, 'int8'), None, [], np.zeros(1, 'float32'), fault='loop')\n"
        "except KeyboardInterrupt as stop: print(stop)",
    )
    assert child.stdout.readline() == "looping\n"
    child.send_signal(signal.SIGINT)
    out, err = ended(child)
    assert "echo_tiling.cpp:" in out, err


# Plain structs and templates


def small(name, choice, dtype="float32"):
    with aj.checks(ignore="unwritten-output"):
        load(PROJECT, name)(y := np.zeros(3, dtype), choice=choice)
    return y.tolist()


def test_each_side_may_have_its_own_copy_of_a_struct():
    assert small("PlainStructs", 0)[0] == 12
    place = at("op_kernel/more/structs.cpp", "read")
    with raises("tiling-mismatch", place, "`first`", "at byte 0 here", "at byte 4 on the host"):
        small("PlainStructs", 1)
    with raises("tiling-mismatch", "integer at byte 0 here, and a 4-byte float"):
        small("PlainStructs", 2)
    with pytest.warns(aj.AscendWarning, match="tiling-mismatch.*never sees `third`"):
        assert small("PlainStructs", 3)[0] == 12


def test_a_key_chooses_a_templates_arguments_and_kernel_type():
    assert small("Templated", 2) == [2, False, False]
    assert small("Templated", 8, "int32") == [8, True, True]
    with raises("unknown-tiling-key", "WIDTH = 8", "no ASCENDC_TPL_ARGS_SEL"):
        small("Templated", 8)
    with raises("unknown-tiling-key", "got 5 for WIDTH", "definitions.cpp:"):
        small("Templated", 5)


def test_a_config_names_the_kernel_and_an_initial_value():
    load(PROJECT, "Renamed")(y := np.zeros(3, "float32"), choice=0, soc="Ascend910_9362")
    assert y.tolist() == [12, 2.5, 2.5]


def test_a_prototype_that_is_not_emulated():
    with raises("unsupported", at("op_host/definitions.cpp", "computed"), "OutputShapeDepend"):
        cxx.load_operator(PROJECT, "NonZero")


def test_a_kernel_that_is_missing():
    with raises("bad-prototype", "has no fileless.cpp"):
        small("Fileless", 0)
    with raises("bad-prototype", "misnamed.cpp has no kernel named misnamed"):
        small("Misnamed", 0)


@pytest.mark.parametrize("name", [None, "Zip"])
def test_one_of_several_operators_must_be_named(name):
    with raises("bad-project", "Name one of: Echo, Fileless,"):
        cxx.load_operator(PROJECT, name)


# Copies past the end of an output


def spill(**named):
    a, b, guarded = integers(20, 16), integers(16, 64), np.full((2, 40 * 64), 7, "float32")
    c, five = guarded[0, : 20 * 64].reshape(20, 64), guarded[1, :5]
    load(PROJECT, "Spill")(a, b, c, five, **named)
    np.testing.assert_array_equal(c, a.astype("float64") @ b)
    assert (five == 1).all() and (guarded[0, c.size :] == 7).all() and (guarded[1, 5:] == 7).all()


@pytest.mark.parametrize(
    ("named", "words"), [({"rows": 35}, "15 rows of junk"), ({"extra": 7}, "28 bytes of junk")]
)
def test_a_little_junk_after_an_output_is_dropped(named, words):
    spill()
    with pytest.warns(aj.AscendWarning, match=f"write-past-end.*{words}"):
        spill(**named)
    with raises("write-past-end"), aj.checks(strict=True):
        spill(**named)


@pytest.mark.parametrize("named", [{"rows": 36}, {"extra": 8}])
def test_more_junk_is_an_error(named):
    with raises("out-of-bounds", at("op_kernel/spill.cpp", "rows" if "rows" in named else "block")):
        spill(**named)


@pytest.mark.parametrize("named", [{"rows": 26}, {"extra": 1}])
def test_real_data_after_an_output_are_an_error(named):
    with raises("out-of-bounds"):
        spill(fills=True, **named)


def test_a_workspace_too_small_for_matmul():
    with raises("short-workspace", "gives it 1024"):
        spill(has_room=False)
