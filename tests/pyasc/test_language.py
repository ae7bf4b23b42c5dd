"""Where a kernel's meaning departs from plain Python's."""

import runpy
import textwrap

import asc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_jit as aj
from tests.pyasc.programs.matmuls import GM, WORKSPACE, hand_tiling, registered, tensor_at
from tests.support import ignoring, raises

HEADER = """\
import asc
SEVEN = 7
@asc.jit
def same(x, y=3): return x, y
@asc.jit
def halved(x: asc.ConstExpr[int]): seen.append(x / 2)
@asc.jit
def kernel(i, f, c: asc.ConstExpr[int]):
"""
FIRST_LINE = HEADER.count("\n") + 1


@pytest.fixture
def run(tmp_path):
    """Runs a kernel's body with i = -7, f = 7.5 and the constant c = -7; gives what it saw."""

    def launch(body):
        path, seen = tmp_path / "program.py", []
        path.write_text(HEADER + textwrap.indent(body, "    "), encoding="utf-8")
        runpy.run_path(str(path), {"seen": seen})["kernel"][1](-7, 7.5, -7)
        return " ".join(map(str, seen))

    return launch


@pytest.mark.parametrize(
    ("expressions", "expected"),
    [
        ("i / 2, i // 2, i % 2, 7 % (i + 5), 20 / i", "-3 -3 -1 1 -2"),
        ("c / 2, c // 2, c % 2, SEVEN / 2, 7 / 2, c**2, ~c", "-3.5 -4 1 3.5 3.5 49 6"),
        ("f // 2, f / 2, 15 // f, f / 0", "3.75 3.75 2.0 inf"),
        ("i * 0.5, 0.5 * i, i * f, f * i, i + 1.9, 2 * f", "0 0 -49 -52.5 -6 15.0"),
        ("f + 2**24, i == -7.5, f > 7", "1.6777224e+07 True True"),
        ("i.ceildiv(2), (-i).ceildiv(2), asc.ceildiv(7, -i), asc.ceildiv(7, 2)", "-3 4 1 4"),
        ("i & 3, i | 2, i ^ -1, i >> 1, 1 << -i", "1 -5 6 -4 128"),
        ("i.cast(asc.int64) * 2**31, i.cast(asc.uint8) + 10", "-15032385536 3"),
        ("i and 5, 0 or i, not i, c and 5, (5 if i else 6) / 2", "True True False 5 2"),
        ("same(7)[0] / 2, same(1, y=7.0)[1] // 2, same(0)[1].ceildiv(2)", "3 3.5 2"),
        ("asc.get_block_num() / 2, asc.property(asc.TOTAL_L1_SIZE) / 1000", "0 524"),
        ("asc.DataCopyParams(7).block_count / 2, asc.DataCopyParams().block_len", "3 0"),
        ("asc.adv.TCubeTiling(m=-i).m / 2, f'{i:04d}'", "3 -007"),
    ],
)
def test_expressions(run, expressions, expected):
    assert run(f"seen.extend(({expressions}))") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("0 and seen.append(1)\ni or seen.append(2)", "1 2"),
        ("halved(c)\nhalved(7)", "-3.5 3.5"),
        ("for j in range(1, 6, 2): seen.append(j / 2)", "0 1 2"),
        ("for j in asc.range(-i - 5): seen.append(j / 2)", "0 0"),
        ("for j in range(5, 0, -1): seen.append(j)", ""),
        ("for j in asc.static_range(3, 0, -2): x = j / 2\nseen.extend((j, x))", "1 0.5"),
        ("x = 7\nif i > 0: x = 1\nseen.append(x / 2)", "3"),
        ("x = 1\nif i > 0: x = 3\nelif not i > 0: x = 7\nseen.append(x / 2)", "3"),
        ("if c < 0: x = 7\nseen.append(x / 2)", "3.5"),
        ("x = 7\nfor j in range(2):\n seen.append(x / 2)\n x += 2\nseen.append(x)", "3 4 11"),
        ("j = 9\nfor j in range(2): pass\nseen.append(j)", "9"),
        ("x = 9\nwhile x > 2: x /= 2\nseen.append(x)", "2"),
        ("if c < 0: return\nseen.append(1)", ""),
        ("min = 3\nseen.append(min)", "3"),
    ],
)
def test_statements(run, body, expected):
    assert run(body) == expected


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        ("for j in range(2): break", "`break`"),
        ("for j in range(2): continue", "`continue`"),
        ("try: pass\nfinally: pass", "`try`"),
        ("x = [j for j in range(2)]", "comprehension"),
        ("def inner(): pass", "nested `def`"),
        ("x = 0 < i < 2", "`0 < i < 2`"),
        ("x = i and i and i", "two operands"),
        ("seen.x += 1", "`seen.x += 1`"),
        ("if i > 0: x = min(i, 2)", "`min`"),
        ("x = i**2", "`i**2`"),
        ("x = 2**f", "`2**f`"),
        ("x = ~i", "`~i`"),
        ("x = f & 1", "needs integers"),
        ("if i > 0: return", "cannot return"),
        ("for j in range(0): return", "cannot return"),
        ("for j in (1, 2): pass", "not over (1, 2)"),
        ("for j in range(0, 2, -1): pass", "never ends"),
        ("for j in asc.static_range(i): pass", "unrolled"),
        ("with seen: pass", "matmul.iterate()"),
        ("halved(i)", "`x` of halved is a ConstExpr"),
        ("asc.TPipe(), asc.TPipe()", "has a TPipe already"),
    ],
)
def test_what_pyasc_rejects_is_refused_at_its_line(run, body, fragment):
    with raises("pyasc-rejects", fragment, f"program.py:{FIRST_LINE}:"):
        run(body)


@pytest.mark.parametrize(
    "block", ["if i < 0: x = 1", "for j in range(2): x = 1", "for x in range(2): pass"]
)
def test_new_names_stay_inside(run, block):
    with raises("pyasc-rejects", "`x` has no value", f"program.py:{FIRST_LINE + 1}:"):
        run(f"{block}\nseen.append(x)")


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        ("é = 1 + i * 2**30 + 1", "`i * 2**30` needs the value -7516192768"),
        ("i -= 2**31 - 1", "`i -= 2**31 - 1`"),
        ("x = (i *\n  2**30)", "`i * 2**30`"),
        ("x = i + 2**31", "2147483648"),
        ("x = (-i).ceildiv(2**31 - 1)", "`(-i).ceildiv(2**31 - 1)`"),
        ("same(2**31)", "The argument `x`"),
    ],
)
def test_overflow_names_the_expression(run, body, fragment):
    with raises("int-overflow", fragment, f"program.py:{FIRST_LINE}:"):
        run(body)


def test_silenced_overflow_wraps(run):
    with ignoring("int-overflow"):
        assert run("seen.append(i * 2**30)") == str(2**30)


def test_an_exception_keeps_the_users_line(run):
    with pytest.raises(ZeroDivisionError, match=r"`j % \(i \+ 7\)`") as caught:
        run("for j in range(2):\n x = j % (i + 7)")
    lines = [(e.name, e.lineno + 1) for e in caught.traceback if e.path.name == "program.py"]
    assert lines == [("kernel", FIRST_LINE + 1)]


def test_print_takes_any_python(run, capsys):
    run("print(i, f, min(i, 2), [j for j in range(2)], -9 < i < 0)")
    assert capsys.readouterr().out == "-7 7.5 -7 [0, 1] True\n"


@asc.jit
def divide(out, x, y):
    tensor_at(out).set_value(0, x / y)
    tensor_at(out).set_value(1, x % y)


@given(st.integers(-(2**31) + 1, 2**31 - 1), st.integers(-99, 99).filter(bool))
def test_division_is_cs(x, y):
    out = np.zeros(2, np.int32)
    divide[1](out, x, y)
    assert out.tolist() == [np.trunc(x / y), np.fmod(x, y)]


def test_names_bound_in_a_tile_loop_neither_carry_nor_outlive_it():
    seen = []

    @asc.jit(matmul_cube_only=True)
    def kernel(a, c, tiling, workspace):
        matmul = registered(tensor_at(a), tensor_at(c), GM, asc.TPipe(), workspace, tiling)
        matmul.set_tensor_a(tensor_at(a))
        matmul.set_tensor_b(tensor_at(a))
        total = 10
        with matmul.iterate() as count:
            matmul.get_tensor_c(tensor_at(c))
            total += count / 2
            seen.append(total)
        seen.append(total)
        seen.append(count)

    tiling, a = hand_tiling(), np.ones((256, 256), np.float32)
    tiling.single_core_m = 256
    with pytest.raises(NameError, match="`count` has no value"):
        kernel[1](a, np.zeros_like(a), tiling, WORKSPACE)
    assert seen == [10, 10, 11, 11, 10]


def test_a_function_without_source_is_refused():
    names = {"asc": asc}
    exec(compile("@asc.jit\ndef kernel(): pass", "<made up>", "exec"), names)
    with pytest.raises(aj.InputError, match="compiles from source"):
        names["kernel"][1]()
