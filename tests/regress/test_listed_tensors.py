"""Cases in the long form, on Python kernels and functions, which need no compiler."""

import json

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.sizes import count_of

CODE = """
import numpy as np
from ascend_jit import ascendc as ac

@ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_AIV_ONLY)
def rows(x_gm, y_gm, n, factor, spoilt=-1, idle=-1):
    row, pipe = ac.GetBlockIdx(), ac.TPipe()
    x, y, queue = ac.GlobalTensor("float32"), ac.GlobalTensor("float32"), ac.TQue("VECIN", 1)
    x.SetGlobalBuffer(x_gm), y.SetGlobalBuffer(y_gm), pipe.InitBuffer(queue, 1, 4 * n)
    local = queue.AllocTensor("float32")
    ac.DataCopy(local, x[row * n], n)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Muls(local, local, factor + (row == spoilt), n)
    ac.PipeBarrier(ac.PIPE_ALL)
    if row != idle:
        ac.DataCopy(y[row * n], local, n)
    queue.FreeTensor(local)

def scaled(x, factor):
    return x * factor

def keep(**values):
    np.savez("seen", **{name: value for name, value in values.items() if value is not None})

def nothing():
    pass

def saturated(shape_of_y=(4,)):
    return np.full(shape_of_y, 127)

def pair(x):
    return x + 1, x * 2

def nearly(x):
    return {"second": x * 2.001, "first": x + 1}

def sums(rng, x, shape):
    return x.sum() + rng.integers(0, 1, shape)

def tile(m):
    return {"tiling": np.array([m, 7], np.int32), "block_dim": 3, "workspace": 5}

def double(x):
    x *= 2

def doubled(x):
    return 2 * x

def leaky(x):
    return np.where(x > 0, x, x / 1000)

def leaky_after_a_sum(x):
    return leaky(x + np.float32(8) - np.float32(8))

def same(x):
    return x

def halved(x):
    return x.astype(np.float16)

def slightly_off(x):
    return x * np.float32(1 + 2**-11)

def masked(x):
    return np.where(np.arange(x.size) % 2, np.float32(-1e9), x)

def masked_and_wrong(x):
    return masked(x + 1)

def tiny_half(x):
    return np.where(np.arange(x.size) % 2, x / 2**20, x)

def ragged():
    return {"y": [[1], [1, 2]]}

@ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_AIV_ONLY)
def spoils(x, y):
    for address in (x, y):
        tensor = ac.GlobalTensor("float32")
        tensor.SetGlobalBuffer(address), tensor.SetValue(0, 1.0)

def uneven(x):
    return np.split(x, 7)

def wrapped(tiling):
    return bytes(4) + bytes(tiling)

def keep_tiling(tiling):
    np.save("seen", np.frombuffer(bytes(tiling), np.int32))
"""
ROWS = """
[defaults]
kernel = "code.py:rows"
reference = "code.py:scaled"
m = 4
n = 16
block_dim = "m"
dtype = "float32"
inputs.x = { shape = ["m", "n"], range = [1, 2] }
outputs.y = ["m", "n"]
scalars.factor = 0.5
[[case]]
id = "c"
"""


@pytest.fixture
def run(quick, results, folder):
    (folder / "code.py").write_text(CODE)

    def run(text, status=0, options=""):
        (folder / "s.toml").write_text(text)
        quick(f"regress s.toml --out out --overwrite {options}", status)
        return results()

    return run


def one(lines, kernel="keep"):
    return f'[[case]]\nid = "c"\nkernel = "code.py:{kernel}"\n{lines}'


def test_sizes_and_scalars_make_grids(run):
    found = run(ROWS + "m = [1, 3]\nscalars.factor = [2, 0.25]")
    assert list(found) == [f"c/m={m}/factor={factor}" for m in (1, 3) for factor in (2, 0.25)]
    assert found["c/m=3/factor=2"]["tensors"] == "x 3x16 float32 to y 3x16 float32"
    assert len({result["hash"] for result in found.values()}) == 4


def test_a_mismatch_names_the_output_the_place_and_the_core(run, folder):
    result = run(ROWS + "scalars.spoilt = 2", 1)["c"]
    assert (result["code"], result["mismatches"]) == ("mismatch", 16)
    assert result["message"].startswith("y: 16 of 64 elements differ")
    assert "Wrong rows: 2. Wrong columns: 0-15. Cores: 2. Worst at [2, " in result["message"]
    assert "y: 4 rows down" in (folder / "out/report.html").read_text()
    assert "x 4x16 float32 to y" in (folder / "out/junit.xml").read_text()


def test_a_share_may_differ_but_not_be_unwritten(run):
    lenient = ROWS + "max_mismatch = 0.3\n"
    assert run(lenient + "scalars.spoilt = 2")["c"]["notes"][0].startswith("Passed, although y:")
    assert "16 of them were never written" in run(lenient + "scalars.idle = 1", 1)["c"]["message"]


def test_junk_is_never_the_expected_value(run):
    case = 'reference = "code.py:saturated"\noutputs.y = { shape = [4], dtype = "int8" }'
    assert run(one(case, "nothing"), 1)["c"]["mismatches"] == 4


def test_a_case_with_nothing_to_judge_by_is_no_pass(run):
    case = ROWS.replace('reference = "code.py:scaled"', "")
    assert [run(case)["c"][key] for key in ("status", "code")] == ["skip", "nothing-checked"]
    assert run(case, 1, "--strict")["c"]["status"] == "fail"
    assert run(case, 0, "--ignore nothing-checked")["c"]["status"] == "pass"
    assert run(case + 'expect = "race"', 1)["c"]["code"] == "unexpected-pass"
    assert run(case + 'expect = "nothing-checked"')["c"]["status"] == "pass"


def test_each_source_of_data(run, folder):
    stack = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    np.save("t.npy", stack)
    stack.tofile("t.bin")
    run(
        one("""m = 5
        rows = 20
        inputs.x = { values = [[1, 2], ["m", "rows / 2"]], dtype = "int64" }
        inputs.filled = { shape = "2, ceil_div(m, 2)", value = 1.5 }
        inputs.saved = { file = "t.npy" }
        inputs.raw = { file = "t.bin", shape = "2x3x4", dtype = "int16" }
        inputs.made = { generator = "code.py:sums", shape = 2, dtype = "uint8" }
        inputs.drawn = { shape = [4000], dtype = "uint32", range = "3..6" }
        inputs.nz = { shape = [2, "rows", 17], format = "NZ", range = [1, 2] }
        inputs.listed = [{ values = [1] }, { values = [2] }]
        inputs.shapes = [[3], [3]]
        inputs.absent = false
        tiling = "code.py:tile"
        """)
    )
    seen = np.load("seen.npz")
    assert seen["x"].tolist() == [[1, 2], [5, 10]] and seen["x"].dtype == np.int64
    assert seen["filled"].tolist() == [[1.5] * 3] * 2 and seen["filled"].dtype == np.float16
    assert np.array_equal(seen["saved"], stack) and np.array_equal(seen["raw"], stack)
    assert seen["made"].tolist() == [18, 18] and seen["made"].dtype == np.uint8
    assert set(seen["drawn"].tolist()) == {3, 4, 5, 6}
    assert seen["nz"].shape == (2, 2, 2, 16, 16) and np.count_nonzero(seen["nz"]) == 2 * 20 * 17
    assert np.count_nonzero(seen["nz"][1, 1, 1]) == 4
    assert seen["shapes"].shape == (2, 3)
    assert seen["listed"].tolist() == [[1], [2]] and "absent" not in seen
    assert seen["tiling"].view(np.int32).tolist() == [5, 7] and seen["block_dim"] == 3
    assert seen["workspace"].size == 2**24 + 5 and seen["workspace"][-5:].all()


@pytest.mark.parametrize(
    "tiling", ['{ hex = "05000000 07000000" }', '{ values = ["m", 7] }', '"t.bin"']
)
def test_a_tiling_as_bytes(run, tiling):
    np.array([5, 7], np.int32).tofile("t.bin")
    run(one(f"m = 5\ninputs.x = [1]\ntiling = {tiling}"))
    assert np.load("seen.npz")["tiling"].view(np.int32).tolist() == [5, 7]


def test_each_output_has_its_own_judge(run):
    np.array([2, 3], np.float32).tofile("first.bin")
    case = 'dtype = "float32"\ninputs.x.values = [1, 2]\noutputs.first = { shape = [2], %s }\n'
    case += "outputs.second = { shape = [2], %s }\n"
    judged = one('reference = "code.py:nearly"\n' + case, "pair")
    assert run(judged % ("rtol = 0", "rtol = 1e-3"))["c"]["status"] == "pass"
    assert run(judged % ("rtol = 1e-3", "rtol = 1e-4"), 1)["c"]["message"].startswith(
        "second: 2 of"
    )
    partly = run(one(case % ('golden = "first.bin"', "rtol = 0"), "pair"))["c"]
    assert (partly["status"], partly["notes"]) == (
        "pass",
        ["Nothing checked the values of second."],
    )


def test_the_usual_tolerance(run):
    def verdict(kernel, reference, status):
        tensors = 'dtype = "float32"\ninputs.x = { shape = [4000], range = [-1, 0.5] }\n'
        case = f'{tensors}outputs.y = [4000]\nreference = "code.py:{reference}"'
        return run(one(case, kernel), status)["c"].get("message")

    assert verdict("leaky_after_a_sum", "leaky", 0) is None  # though most values are tiny
    assert "within 16 times the tolerance" in verdict("slightly_off", "same", 1)
    assert "expected values are only float16" in verdict("same", "halved", 1)
    assert "tolerance. If" not in verdict("same", "leaky", 1)


def test_golden_files_and_their_inputs(run):
    np.array([1, 2], np.float16).tofile("x.bin")
    case = one(
        'inputs.x = { shape = [2] %s }\noutputs.y = { shape = [%d], golden = "x.bin" }', "same"
    )
    assert "but the case draws x." in run(case % ("", 2), 1)["c"]["message"]
    kept = run(case % (', file = "x.bin"', 2) + '\nreference = "code.py:uneven"')["c"]
    assert kept["status"] == "pass" and kept["notes"][0].startswith("The reference was not called")
    short = run(case.replace("same", "nothing") % ("", 3), 2)["c"]["message"]
    assert "takes 6 bytes" in short and "--shape" not in short


def test_an_exception_is_placed_in_the_users_file(run, folder):
    message = run(ROWS + 'reference = "code.py:uneven"', 1)["c"]["message"]
    assert message.endswith(f"code.py:{CODE.splitlines().index('def uneven(x):') + 2})")


def test_the_tilers_tiling_follows_the_inputs(run):
    case = 'shape = "64x48x96"\ncores = 1\ninputs.x = { shape = [1], dtype = "int8" }\n'
    case += 'inputs.bias = { shape = [1], dtype = "int32" }\n'
    problem = aj.Problem(64, 48, 96, "int8", bias_dtype="int32")
    for lines, start in (("", b""), ('tiling = "code.py:wrapped"', bytes(4))):
        run(one(case + lines, "keep_tiling"))
        assert np.load("seen.npy").tobytes() == start + bytes(aj.make_tiling(problem, 1))
    assert (
        "Give the case m, n and k" in run(one("inputs.x = [1]", "keep_tiling"), 2)["c"]["message"]
    )


def test_a_spreadsheets_numbers(cases_in, folder):
    (folder / "k.py").write_text("def f(workspace): pass")
    rows = ["0,25;4.096;1.048.576", "1,5;\uff11\uff12;8M", "n/a;12,0;m * 2"]
    table = "m;n;k;kernel;scalars.alpha;scalars.count;workspace\n"
    cases = cases_in(table + "".join(f"4;4;4;k.py:f;{row}\n" for row in rows))
    assert [repr((dict(case.call.scalars), case.call.workspace)) for case in cases] == [
        "({'alpha': 0.25, 'count': 4096}, 1048576)",
        "({'alpha': 1.5, 'count': 12}, 8388608)",
        "({'count': 12}, 8)",
    ]


def test_an_output_in_place(run):
    case = 'reference = "code.py:doubled"\ninputs.x = [3, 2]\noutputs.x = {}'
    assert run(one(case, "double"))["c"]["status"] == "pass"
    assert run(one(case, "nothing"), 1)["c"]["mismatches"] == 6


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('inputs.x = ["m", "q"]', "inputs.x: Its shape is 'q', but the case has no size named q"),
        ('inputs.x = ["m / 3"]', "'m / 3', which is 1.33"),
        ("inputs.x = { shap = [1] }", "inputs.x: There is no key 'shap'"),
        ("inputs.x = { shape = [3], values = [1, 2] }", "x has the shape (3,) and 2 values"),
        ('inputs.x = { values = [300], dtype = "int8" }', "x gives 300, which is no int8"),
        ("inputs.x = { values = [[1], [2, 3]] }", "A value is [1]"),
        ("inputs.x = { values = [1], range = [0, 1] }", "give one source of data"),
        ("inputs.x = {}", "The input x has no shape"),
        ("inputs.x = [1e9, 1e9]", "The input x"),
        ("inputs.z = [1]", "The case gives z, but rows takes (x_gm, y_gm, n, factor"),
        ('outputs.y = ["m", "2 * n"]', "returned shape (4, 16), but y is (4, 32)"),
        ("workspace = 64", "The case gives workspace, but rows takes"),
        ("attributes.alpha = 1", "attributes is for an operator"),
        ("defines.A = 1", "defines is for a C++ kernel or operator"),
        ("cores = 2", "no parameter named tiling takes its result"),
        ("bias = true", "takes no bias"),
        ("ranks = 2", "Only an MC2 operator has ranks"),
        ("grups = 2", "There is no field 'grups'"),
    ],
)
def test_a_faulty_case_is_one_error(run, line, words):
    result = run(ROWS + line, 2)["c"]
    assert result["status"] == "error" and words in result["message"]


def test_sizes_are_arithmetic_and_nothing_else():
    assert count_of("round_up(M, 16) * 2 - max(m, 1) // 2 % 7", {"m": 5}, "It") == 30
    for text in (
        "__import__('os')",
        "m.real",
        "9 ** 9 ** 9",
        "[m]",
        "m / 0",
        "(" * 150,
        "-m",
        "'a'",
    ):
        with pytest.raises(InputError, match="bad-case"):
            count_of(text, {"m": 5}, "It")


def test_the_other_commands_skip_it(run, quick):
    run(ROWS)
    listed = json.loads(quick("regress s.toml --list --json").stdout)["cases"]
    assert (listed[0]["tensors"], listed[0]["sizes"]) == ("x 4x16 to y 4x16", {"m": 4, "n": 16})
    for command in ("estimate", "tune"):
        assert "describes no product" in quick(f"{command} --table s.toml").output
    assert "Only its own suite" in quick("regress out/results.jsonl --list").output


def pointwise(kernel, reference, lines="", count=256):
    tensors = f'dtype = "float32"\ninputs.x = [{count}]\noutputs.y = [{count}]\n'
    return one(f'reference = "code.py:{reference}"\n{tensors}{lines}', kernel)


def test_a_mask_does_not_loosen_the_other_values(run):
    assert run(pointwise("masked", "masked"))["c"]["status"] == "pass"
    assert run(pointwise("masked_and_wrong", "masked"), 1)["c"]["mismatches"] == 128


def test_values_below_the_default_limit_get_a_note(run):
    assert "50% of y's nonzero values" in run(pointwise("tiny_half", "tiny_half"))["c"]["notes"][0]
    assert "notes" not in run(pointwise("tiny_half", "tiny_half", "atol = 0"))["c"]


def test_a_limit_that_is_left_out_keeps_its_default(run):
    lines = "range = [-0.1, 0.1]\nrtol = 1e-3"
    case = pointwise("leaky_after_a_sum", "leaky", lines, count=4096)
    assert run(case)["c"]["status"] == "pass"
    assert run(case + "\natol = 0", 1)["c"]["code"] == "mismatch"


def test_a_kernel_that_writes_an_input(run):
    case = one('dtype = "float32"\ninputs.x = [1]\noutputs.y = [1]', "spoils")
    assert "writes to the input x" in run(case)["c"]["warnings"][0]
    assert "warnings" not in run(case + "\noutputs.x = [1]")["c"]


def test_a_products_fields_that_nothing_takes(run):
    found = run(pointwise("same", "same", 'trans_b = true\nb_format = "NZ"\nop = "matmul"'))
    assert "Nothing took trans_b = True, b_format = NZ." in found["c"]["notes"][1]
    assert "`op` is for a product" in found["c"]["notes"][0]


def test_impossible_arrays(run):
    assert "unequal lengths" in run(pointwise("same", "ragged"), 2)["c"]["message"]
    huge = one("inputs.x = [4000000000000, 4000000000000, 0]\noutputs.y = [1]")
    assert "no memory holds" in run(huge, 2)["c"]["message"]


def test_resume_follows_a_helper_on_sys_path(quick, folder):
    (folder / "lib").mkdir()
    (folder / "code.py").write_text(
        "import os, sys\nsys.path.append(os.path.join(os.path.dirname(__file__), 'lib'))\n"
        "import far_helper\ndef same(x): return x\ndef moved(x): return x + far_helper.STEP\n"
    )
    (folder / "s.toml").write_text(pointwise("same", "moved"))
    for step in (0, 1):
        (folder / "lib/far_helper.py").write_text(f"STEP = {step}")
        quick("regress s.toml --out out --resume", status=step)
