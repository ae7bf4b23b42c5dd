"""Fuzzing through an operator's own tiling function. docs/fuzzing.md runs the C++ projects."""

import json
import tomllib

import pytest

from tests.support import ROOT

MATMUL = (ROOT / "kernels" / "matmul_custom.py").read_text()
BEFORE_TILING = "    platform = host.PlatformAscendC("
TAIL = "    mm.SetTail(min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column))\n"
# y = factor * x, in whole blocks. It forgets a factor of 3 when there are over 500 elements.
SCALING = """
import os
from ascend_jit import ascendc as ac, host, mc2

class Data(host.TilingData):
    count: "int32"
    factor: "int32"

def tiling(context):
    data, raw = Data(), context.GetRawTilingData()
    data.count = context.GetInputShape(0).GetStorageShape().GetShapeSize()
    data.factor = context.GetAttrs().GetAttrPointer(0, int)
    if data.count % 8 or data.count > 4000:
        os.write(1, b"I cannot take %d." % data.count)
        return mc2.GRAPH_FAILED
    if data.factor == 3 and data.count > 500:
        data.factor = 1
    data.SaveToBuffer(raw.GetData(), raw.GetCapacity())
    raw.SetDataSize(data.GetDataSize())
    context.SetBlockDim(1)
    return mc2.GRAPH_SUCCESS

@ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_AIV_ONLY)
def scaling(x, y, workspace, tiling: Data):
    source, target = ac.GlobalTensor("float32"), ac.GlobalTensor("float32")
    queue, count = ac.TQue("VECIN", 1), int(tiling.count)
    source.SetGlobalBuffer(x), target.SetGlobalBuffer(y), ac.TPipe().InitBuffer(queue, 1, 4 * count)
    local = queue.AllocTensor("float32")
    ac.DataCopy(local, source, count)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Muls(local, local, float(tiling.factor), count)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(target, local, count)
    queue.FreeTensor(local)

class Scaling(mc2.OpDef):
    def __init__(self):
        self.Input("x").DataType([mc2.DT_FLOAT])
        self.Output("y").DataType([mc2.DT_FLOAT])
        self.Attr("factor").AttrType(mc2.OPTIONAL).Int(2)
        self.AICore().SetTiling(tiling).AddConfig("ascend910b")

operator = mc2.OP_ADD(Scaling)

def expected(x, factor):
    return x * factor
"""
SUITE = """[[case]]
id = "scaled"
operator = "scaling.py:operator"
reference = "scaling.py:expected"
length = [64, 80]
inputs.x = ["length"]
outputs.y = ["length"]
"""


@pytest.fixture
def fuzz(quick, folder):
    """The report on MatmulCustom, with a line before its tiling and with other edits."""

    def report(status, line="pass", *edits, options="--cases 25 --max-extent 400"):
        source = MATMUL.replace(
            BEFORE_TILING, f"    (m, k), n = a, b[1]\n    {line}\n{BEFORE_TILING}"
        )
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        (folder / "op.py").write_text(source)
        result = quick(f"fuzz --operator op.py:operator --json {options}", status)
        return result.output if status == 2 else json.loads(result.stdout)

    return report


@pytest.fixture
def suite(folder):
    (folder / "my op").mkdir()
    (folder / "my op/scaling.py").write_text(SCALING)
    (folder / "my op/s.toml").write_text(SUITE)
    return "'my op/s.toml'"


def replayed(quick, failure):
    return quick(failure["command"].removeprefix("ascend-jit "), 1).output


def shape_of(failure):
    return [failure["shrunk"][axis] for axis in "mnk"]


def test_refusals_are_counted_and_the_few_accepted_shapes_run(fuzz):
    report = fuzz(0, "if m % 128 or n % 128 or k < 256: return mc2.GRAPH_FAILED")
    assert (report["status"], report["cases"], [*report["tiling_keys"]]) == ("pass", 25, ["1", "2"])
    assert report["refused"] == report["refusals"][0]["count"] > 25


def test_the_one_shape_that_the_source_names_is_found(fuzz):
    line = "if (m, n, k) != (136, 72, 264): return mc2.GRAPH_FAILED"
    report = fuzz(0, line, options="--cases 20 --set dtype=fp16 --set bias=true")
    assert report["cases"] == 3
    assert "Only 3 of 20 cases ran" in report["notes"][-1]


def test_refusing_everything_is_no_pass(fuzz):
    line = "mc2.OP_LOGE('', 'Not today.'); return mc2.GRAPH_FAILED"
    output = fuzz(2, line, options="--max-extent 4")
    assert "[no-cases]" in output and "Not today." in output


def test_a_missing_tail_shrinks_to_the_least_accepted_shape(fuzz, quick):
    (failure,) = fuzz(1, "if k < 256: return mc2.GRAPH_FAILED", (TAIL, ""))["failures"]
    assert shape_of(failure) == [1, 1, 256]
    assert "[out-of-bounds]" in replayed(quick, failure)


def test_a_failing_tiling_function_is_no_refusal(fuzz, quick):
    report = fuzz(1, "n // (k % 48)")
    (failure,) = report["failures"]
    assert (failure["first"], shape_of(failure), report["refused"]) == (None, [1, 1, 48], 0)
    assert "ZeroDivisionError" in replayed(quick, failure)


def test_wrong_values_in_one_column_of_types(fuzz):
    edit = "gm_bias[column]", "gm_bias[column * (dtype is ac.half)]"
    (failure,) = fuzz(1, "pass", edit)["failures"]
    assert failure["code"] == "mismatch"
    assert (failure["shrunk"]["dtype"], failure["shrunk"]["bias"]) == ("bfloat16", True)
    assert fuzz(0, "pass", edit, options="--cases 10 --max-extent 99 --set dtype=fp16")["cases"]


def test_a_case_depends_only_on_the_seed_and_its_number(fuzz, folder):
    fixed = "--set m=20:90:7 --set n=33,47,90 --set k=5:60 --seed 4"

    def shapes(options):
        log = "    print(t.M, t.N, t.Ka, file=open('log', 'a')) if not ac.GetBlockIdx() else 0"
        fuzz(0, "pass", ("    mm.End()", f"    mm.End()\n{log}"), options=f"{fixed} {options}")
        lines = (folder / "log").read_text().splitlines()
        (folder / "log").unlink()
        return lines

    whole = shapes("--cases 8")
    assert shapes("--cases 3 --start 5") == whole[5:] != shapes("--cases 3 --start 5 --seed 5")
    assert all(int(line.split()[0]) % 7 == 6 for line in whole)


def test_a_tiling_function_that_loops_or_ends_its_process(command, folder):
    line = "    while a[1] > 2: pass\n    if b[1] > 2: import os; os._exit(3)\n"
    (folder / "op.py").write_text(MATMUL.replace(BEFORE_TILING, line + BEFORE_TILING))
    start = "fuzz --operator op.py:operator --json -x --time-limit 2 --set m=1"
    start += " --set dtype=fp16 --set bias=false"
    for options, code in (
        ("--set n=1 --set k=2,3", "timed-out"),
        ("--set n=3 --set k=1", "crashed"),
    ):
        (failure,) = json.loads(command(f"{start} {options}", 1).stdout)["failures"]
        assert (failure["code"], max(shape_of(failure))) == (code, 3)
        assert failure["command"].endswith("--time-limit 2") == (code == "timed-out")


def test_an_mc2_operator(quick):
    line = f"fuzz --operator {ROOT}/kernels/all_gather_matmul_custom.py:operator --cases 6"
    assert "6 from seed 0" in quick(f"{line} --max-extent 300 --set m=1:40 --set n=1:40").output


def test_named_sizes_and_an_attribute_that_the_reference_names(quick, suite, folder):
    report = json.loads(quick(f"fuzz {suite} --cases 40 --json", 1).stdout)
    (failure,) = report["failures"]
    assert report["operators"] == {"scaled": 40}
    assert "It printed: I cannot take" in report["refusals"][0]["message"]
    (saved,) = tomllib.loads((folder / failure["saved"]).read_text())["case"]
    assert (saved["sizes"], saved["attributes"]) == ({"length": 504}, {"factor": 3})
    assert saved["operator"] == "../my op/scaling.py:operator"
    assert "[mismatch]" in replayed(quick, failure)
    quick(f"fuzz {suite} --cases 10 --set length=8:496:8")
    quick(f"fuzz {suite} --cases 10 --set attributes.factor=2,5")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--operator nowhere", "there is no folder"),
        ("--operator 'my op/scaling.py:operator'", "does not seem to multiply matrices"),
        ("--operator 'my op/scaling.py:operator' --kernel k.py:k", "both a kernel and an operator"),
        ("--only scaled", "--only chooses"),
        ("{} --only other", "No case is left"),
        ("{} --tiler-only", "drop --tiler-only"),
        ("{} --set width=1:9", "Its sizes are: length"),
        ("{} --set m=1:9", "Its sizes are: length"),
        ("{} --set length=9:1", "give extents"),
        ("{} --set dtype=int8", "No column of Scaling"),
        ("{} --set attributes.facter=1", "Its attributes are: factor"),
        (f"{ROOT}/suites/tails.toml", "name no kernel and no operator"),
    ],
)
def test_unusable_input(quick, suite, folder, options, words):
    assert words in quick(f"fuzz {options.format(suite)}", 2).output
    assert not (folder / "fuzz-failures").exists()
