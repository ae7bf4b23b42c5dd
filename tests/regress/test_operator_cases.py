"""Cases that name an operator: the short form, the long form and msopst, on Python operators."""

import json

import numpy as np
import pytest

from ascend_jit.regress.suite import load
from tests.support import ROOT

MATMUL = f"{ROOT}/kernels/matmul_custom.py:operator"
GATHER = f"{ROOT}/kernels/all_gather_matmul_custom.py:operator"
CODE = """
import numpy as np
from ascend_jit import ascendc as ac, mc2

def tiling(context):
    count = context.GetInputShape(0).GetStorageShape().GetShapeSize()
    if count % 16:
        mc2.OP_LOGE("", "Whole blocks only.")
        return mc2.GRAPH_FAILED
    context.SetBlockDim(1)
    context.SetTilingKey(count * 100 + context.GetAttrs().GetAttrPointer(0, int))
    return mc2.GRAPH_SUCCESS

def shapes(context):
    context.GetOutputShape(0)[:] = context.GetInputShape(0)
    return mc2.GRAPH_SUCCESS

@ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_AIV_ONLY)
def times(x, unused, y, workspace, tiling):
    count, factor = divmod(next(key for key in range(9999) if mc2.TILING_KEY_IS(key)), 100)
    source, target = ac.GlobalTensor("float32"), ac.GlobalTensor("float32")
    queue = ac.TQue("VECIN", 1)
    source.SetGlobalBuffer(x), target.SetGlobalBuffer(y), ac.TPipe().InitBuffer(queue, 1, 4 * count)
    local = queue.AllocTensor("float32")
    ac.DataCopy(local, source, count)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Muls(local, local, float(factor), count)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(target, local, count)
    queue.FreeTensor(local)

class Times(mc2.OpDef):
    def __init__(self):
        self.Input("x").DataType([mc2.DT_FLOAT])
        self.Input("unused").ParamType(mc2.OPTIONAL).DataType([mc2.DT_INT32])
        self.Output("y").DataType([mc2.DT_FLOAT])
        self.Attr("factor").AttrType(mc2.OPTIONAL).Int(2)
        self.SetInferShape(shapes).AICore().SetTiling(tiling).AddConfig("ascend910b")

operator = mc2.OP_ADD(Times)

def reporting(context):
    b = context.GetInputShape(1)
    name = context.GetInputDesc(1).GetStorageFormat().name
    mc2.OP_LOGE("", f"{name} {[*b.GetOriginShape()]} {[*b.GetStorageShape()]}")
    return mc2.GRAPH_FAILED

@ac.kernel
def either(a, b, c, workspace, tiling):
    pass

class Either(mc2.OpDef):
    def __init__(self):
        self.Input("a").DataType([mc2.DT_FLOAT16] * 2)
        formats = [mc2.FORMAT_ND, mc2.FORMAT_FRACTAL_NZ]
        self.Input("b").DataType([mc2.DT_FLOAT16] * 2).Format(formats)
        self.Output("c").DataType([mc2.DT_FLOAT] * 2)
        self.AICore().SetTiling(reporting).AddConfig("ascend910b")

nd_or_nz = mc2.OP_ADD(Either)

def counting(context):
    shapes = [context.GetDynamicInputShape(0, i).GetOriginShape() for i in range(2)]
    mc2.OP_LOGE("", f"{shapes} {context.GetInputDesc(2).GetDataType().name}")
    mc2.OP_LOGE("", str(context.GetAttrs().GetBool(0)))
    return mc2.GRAPH_FAILED

class Listed(mc2.OpDef):
    def __init__(self):
        self.Input("xs").ParamType(mc2.DYNAMIC).DataType([mc2.DT_FLOAT] * 2)
        self.Input("b").DataType([mc2.DT_FLOAT, mc2.DT_FLOAT16])
        self.Output("y").DataType([mc2.DT_FLOAT] * 2)
        self.Attr("isTransB").AttrType(mc2.OPTIONAL).Bool(False)
        self.SetInferShape(negative).AICore().SetTiling(counting).AddConfig("ascend910b")

def negative(context):
    context.GetOutputShape(0)[:] = [-7]
    return mc2.GRAPH_SUCCESS

listed = mc2.OP_ADD(Listed, either)

def expected(x, unused, factor):
    assert unused is None and x.size % 16 == 0
    return x * factor

def calc_expect_func(data, y, factor):
    np.save("seen", data["value"])
    assert y["shape"] == data["shape"] == [2, 8] and data["dtype"] == "float32"
    assert (data["ori_shape"], data["ori_format"]) == ([2, 8], "ND")
    return [data["value"] * factor * 1.02]

def first_of(data, y):
    return [data[0]["value"] * 3]

def gathered(x1, x2):
    whole = np.concatenate(x1)
    return whole.astype(np.float64) @ x2, whole

def negated(a, b):
    return -(np.concatenate(a).astype(np.float64) @ b)
"""


@pytest.fixture
def run(quick, results, folder):
    (folder / "code.py").write_text(CODE)

    def run(text, status=0, options=""):
        (folder / "cases").write_text(text)
        quick(f"regress cases --out out --overwrite {options}", status)
        return results()

    return run


def test_any_table_of_shapes_runs_on_an_operator(run, quick):
    table = "id,m,n,k,dtype,bias,baseM\nplain,33,40,24,,,\nbiased,33,40,24,bf16,yes,16\n"
    built_in, own = run(table), run(table, 0, f"--operator {MATMUL}")
    assert [own[name]["hash"] for name in own] == [built_in[name]["hash"] for name in own]
    assert (
        own["plain"]["operator"] == MATMUL and "tiling function tiles" in own["biased"]["notes"][0]
    )
    again = json.loads(quick("regress out/results.jsonl --list --json").stdout)["cases"]
    assert again[0]["operator"] == MATMUL
    assert "no folder" in quick("regress cases --operator matmul", 2).output


def test_an_mc2_operator_in_the_short_form(run):
    table = "id,op,ranks,m,n,k,trans_b,bias,operator,attributes.commTurn\n"
    table += (
        f"stated,all_gather_matmul,4,8,16,24,yes,yes,{GATHER},2\nimplied,,,8,16,24,,,{GATHER},\n"
    )
    found = run(table)
    assert [(r["op"], r["ranks"]) for r in found.values()] == [
        ("all_gather_matmul", r) for r in (4, 2)
    ]
    refused = run(table, 2, "--set attributes.commTurn=999")["stated"]
    assert refused["code"] == "tiling-failed" and "commTurn is 999" in refused["message"]
    assert run(table, 1, "--set reference=code.py:negated")["implied"]["code"] == "mismatch"


def test_an_mc2_operator_in_the_long_form(run):
    case = f"""[[case]]
    id = "c"
    operator = "{GATHER}"
    reference = "code.py:gathered"
    ranks = 2
    dtype = "bf16"
    inputs = {{ x1 = {{ shape = [8, 24], file = "x{{rank}}.bin" }}, x2 = [24, 16] }}
    outputs = {{ y = ["8 * ranks", 16], gather_out = ["8 * ranks", 24] }}
    """
    for rank in range(2):
        np.full(8 * 24, 0x3F80 + rank, np.uint16).tofile(f"x{rank}.bin")
    assert run(case)["c"]["tensors"].endswith("y 16x16 bfloat16, gather_out 16x24 bfloat16")
    np.zeros((2, 16, 16), np.uint16).tofile("y.bin")
    message = run(
        case.replace('y = ["8 * ranks", 16]', 'y = { shape = [16, 16], golden = "y.bin" }'), 1
    )
    assert (
        "They lie in ranks 0-1" in message["c"]["message"] and "Cores:" in message["c"]["message"]
    )


def test_types_shapes_and_attributes_come_from_the_prototype(run):
    found = run("""[defaults]
    operator = "code.py:operator"
    reference = "code.py:expected"
    inputs.x = [2, "n"]
    [[case]]
    id = "c"
    n = 8
    variants = [{ id = "usual" }, { id = "set", attributes.factor = "n - 1" }]
    [[case]]
    id = "refused"
    n = 3
    expect = ["tiling-failed", "fail"]
    """)
    assert found["c/set"]["tensors"] == "x 2x8 float32 to y 2x8 float32"
    assert found["c/set"]["hash"] != found["c/usual"]["hash"]
    assert "Whole blocks only" in found["refused/expect=fail"]["message"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (f'operator = "{MATMUL}"\ndtype = "int8"', "takes (float16, float16) or (bfloat16"),
        (
            f'operator = "{MATMUL}"\nb_format = "NZ"',
            "b in NZ, c in ND, and MatmulCustom takes (ND, ND, ND)",
        ),
        (f'operator = "{MATMUL}"\nop = "matmul_all_reduce"', "is no MC2 operator"),
        (f'operator = "{MATMUL}"\nattributes.alpha = 1', "has no attribute 'alpha'"),
        (f'operator = "{GATHER}"\nop = "matmul"', "needs `op` and `ranks`"),
        (
            'operator = "code.py:operator"\nbias = true',
            'inputs.x = { shape = [...], dtype = "float32"',
        ),
        ('operator = "code.py:times"', "For a kernel or a function, use `kernel`"),
        ('operator = "code.py:operator"\ninputs.z = [1]', "Times's inputs are: x, unused"),
        (f'operator = "{MATMUL}"\ninputs = {{ a = [1, 1], b = [1, 1] }}', "infers no shape for c"),
        ('operator = "code.py:operator"\nranks = 2', "for an MC2 operator, give op as one of"),
        ('operator = "nowhere"', "there is no folder"),
    ],
)
def test_a_case_that_does_not_fit_its_operator(run, lines, words):
    assert words in run(f'[[case]]\nid = "c"\nshape = "16x16x16"\n{lines}', 2)["c"]["message"]


def test_a_format_chooses_its_column(run):
    found = run("""[defaults]
    operator = "code.py:nd_or_nz"
    expect = "tiling-failed"
    [[case]]
    id = "product"
    shape = "8x40x20"
    b_format = ["ND", "NZ"]
    [[case]]
    id = "listed"
    inputs = { a = [8, 20], b = { shape = [20, 40], format = "NZ" } }
    outputs.c = [8, 40]
    """)
    assert "FORMAT_ND [20, 40] [20, 40]" in found["product/b_format=ND"]["message"]
    for name in ("product/b_format=NZ", "listed"):
        assert "FORMAT_FRACTAL_NZ [20, 40] [3, 2, 16, 16]" in found[name]["message"]


def msopst(op="Times", data={}, **own):  # noqa: B006
    tensor = {"type": "float", "format": "ND", "shape": [2, 8]}
    return {
        "case_name": op,
        "op": op,
        "input_desc": [{"name": "data", **tensor, **data}, {"type": "UNDEFINED", "shape": []}],
        "output_desc": [{"name": "y", **tensor}],
        "attr": [{"name": "factor", "type": "int", "value": 3}],
        "calc_expect_func_file": "code.py",
    } | own


def test_an_msopst_file_runs_any_operator(run):
    def status(*cases, code=0):
        found = run(json.dumps(cases), code, "--operator code.py:operator")
        return [result["status"] for result in found.values()]

    ranged = {"value_range": [[5, 6]], "value": ""}
    other = msopst("Other", attr=[{"name": "unknown", "value": 1}])
    assert status(msopst(data=ranged, error_threshold=[0.03, 0]), other) == ["pass", "skip"]
    assert 5 <= np.load("seen.npy").min() < np.load("seen.npy").max() <= 6
    assert status(msopst(data=ranged), code=1) == ["fail"]  # 2% off, and the default allows 1%
    listed = {"value": [[9] + [0] * 7, [0] * 8]}
    assert status(msopst(data=listed, error_threshold=[0.01, 0.07])) == ["pass"]
    assert np.load("seen.npy").tolist() == listed["value"]
    numbered = msopst(data={"name": "data0"}, calc_expect_func_file="code.py:first_of")
    assert status(numbered) == ["pass"]
    assert status(msopst(calc_expect_func_file="")) == ["skip"]
    assert status(msopst(input_desc=[], expect="failed")) == ["pass"]
    pasted = f"```json\n{json.dumps([msopst(calc_expect_func_file='')], indent=1)}\n```"
    assert run(pasted, 0, "--operator code.py:operator")["Times"]["code"] == "nothing-checked"


def test_an_msopst_product_without_a_function_gets_our_reference(run):
    a, b, c = (
        {"type": t, "shape": s} for t, s in (("half", [9, 8]), ("half", [8, 7]), ("float", [9, 7]))
    )
    case = {"case_name": "c", "op": "MatmulCustom", "input_desc": [a, b], "output_desc": [c]}
    own = run(json.dumps([case]), 0, f"--operator {MATMUL}")["c"]
    assert (own["status"], own["operator"]) == ("pass", MATMUL)
    assert own["hash"] == run(json.dumps([case]))["c"]["hash"]


def test_an_msopst_file_numbers_the_tensors_of_a_list(run):
    inputs = [
        {"name": name, "type": "float", "shape": [size]}
        for name, size in (("xs0", 3), ("xs1", 4), ("b", 5))
    ]
    case = msopst("Listed", input_desc=inputs, attr=[], calc_expect_func_file="")
    message = run(json.dumps([case]), 2, "--operator code.py:listed")["Listed"]["message"]
    assert "[(3,), (4,)] DT_FLOAT False" in message


LISTED = '[[case]]\nid = "c"\noperator = "code.py:listed"\ninputs.xs = [[3], [4]]\n'


def test_a_files_type_and_a_transpose_reach_the_operator(run):
    np.save("b.npy", np.ones(5, np.float16))
    found = run(LISTED + 'inputs.b.file = "b.npy"\noutputs.y = [1]\ntrans_b = true', 2)
    assert "DT_FLOAT16 True" in found["c"]["message"]


def test_a_negative_inferred_extent_is_the_operators_fault(run, quick):
    assert "inferred as (-7,)" in run(LISTED + 'inputs.b = ["n"]\nn = 5', 1)["c"]["message"]
    assert "bad-shape" in quick("fuzz cases --cases 2 -x", 1).output


def test_a_transpose_may_be_given_as_its_attribute(run):
    case = f'[[case]]\nid = "c"\noperator = "{GATHER}"\nshape = "8x16x24"\n'
    assert run(case + "attributes.isTransB = true")["c"]["trans_b"] is True
    found = run(case + "attributes.isTransB = true\ntrans_b = false", 2)
    assert "trans_b is False, and the attribute isTransB is True" in found["c"]["message"]


def test_older_files_mean_what_they_meant(folder, monkeypatch):
    monkeypatch.setattr("ascend_jit.trial.case.__version__", "0.1.0")  # whose digests these are
    (folder / "k.py").write_text("def f(a, b): pass\n")
    (folder / "s.csv").write_text(
        "id,operator,m,n,k,workspace,inputs,size\nc,MatmulAllReduce,4,4,4,x,y,z\n"
    )
    (folder / "s.toml").write_text(
        '[[case]]\nid = "t"\nshape = "4x4x4"\noperator = ["matmul"]\nkernel = "k.py:f"\nrtol = 0.1'
    )
    (folder / "k.csv").write_text("m,n,k,kernel,include,attrs,workspace\n4,4,4,k.py:f,yes,x,64\n")
    (note,) = load(["k.csv"], {})[1][0].notes
    assert note == "Ignored the columns 'include', 'workspace', 'attrs'."
    (folder / "e.csv").write_text("m;n;k;kernel;scalars.count\n4;4;4;k.py:f;1.200\n")
    assert "no thousands, or as 1.2000" in next(iter(load(["e.csv"], {})[0])).verdict["message"]
    (table, suite), origins = load(["s.csv", "s.toml"], {})
    assert (table.op, table.operator, suite.id) == ("matmul_all_reduce", None, "t/op=matmul")
    assert origins[0].notes == ["Ignored the columns 'workspace', 'inputs', 'size'."]
    assert [table.definition(), suite.definition()] == [
        "c2c3574ad30b535de33e1bec",
        "586bc9ba608c0aed878bf8c2",
    ]
