"""What a prototype's tensors can declare, beyond a type and a format for each column."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import mc2
from tests.diagnoses.twins import PRODUCT, A, B, twins
from tests.mc2.test_operator_calls import X, context_of, one_block, operator
from tests.support import FLOAT, HALF, hand_tiling, ignoring, raises, tensor, with_inputs

INT16, FLOAT32 = mc2.ScalarType.INT16, mc2.ScalarType.FLOAT32


def with_lists(op):
    op.Input("x").DataType("half", "float").Format("ND", "NCHW")
    op.Input("w").DataTypeList("int8", "int32").FormatList("NHWC")
    op.Output("y").DataType().Follow("x")
    op.Output("z").Follow("w", mc2.FollowType.DTYPE)


@pytest.mark.parametrize(("x", "layout"), [("f2", mc2.FORMAT_ND), ("f4", mc2.FORMAT_NCHW)])
@pytest.mark.parametrize("w", ["i1", "i4"])
def test_a_list_goes_with_every_column_and_a_follower_with_its_input(x, layout, w):
    context = context_of(with_lists, *(X.astype(dtype) for dtype in (x, w, x, w)))
    formats = [context.GetOutputDesc(0), context.GetInputDesc(1), context.GetOutputDesc(1)]
    assert [desc.GetStorageFormat() for desc in formats] == [layout, mc2.FORMAT_NHWC, mc2.FORMAT_ND]
    with raises("bad-dtype", "pair by column"):
        operator(with_lists)(*(X.astype(dtype) for dtype in (x, w, x, "i2")))


def with_server(op, *arguments):
    op.Attr("group").String()
    op.MC2().HcclGroup("group").HcclServerType(*arguments)


@pytest.mark.parametrize(
    ("declare", "text"),
    [
        (lambda op: op.Input("x").DataTypeList("half"), "DataType and DataTypeList"),
        (lambda op: op.Input("x").FormatList("ND"), "Format and FormatList"),
        (lambda op: op.Input("z").DataTypeList("half").UnknownShapeFormat("ND"), "Drop one"),
        (lambda op: op.Output("z").Follow("y"), "no earlier input"),
        (lambda op: op.Input("z").Follow("x", "SHAPE"), "only an output"),
        (lambda op: op.Input("z").Follow("x") and op.Output("y").Follow("z", "DTYPE"), "chain"),
        (lambda op: op.Output("y").ValueDepend(mc2.REQUIRED), "for an input"),
        (lambda op: op.Input("x").DataType("half").ValueDepend(mc2.REQUIRED), "only float32"),
        (lambda op: op.Input("x").DataType("int32").ValueDepend(mc2.REQUIRED), "int64 among"),
        (lambda op: op.Input("x").InitValue(0), "for outputs"),
        (lambda op: op.Output("y").InitValue(1), "Give 0"),
        (lambda op: op.Output("y").InitValue([INT16, "one"]), "Give 0"),
        (lambda op: op.Output("y").InitValue([[INT16, 1], [INT16, 1]]), "one for each"),
        (lambda op: with_server(op, 0, "ascend910_93"), "AddConfig"),
    ],
)
def test_bad_declarations(declare, text):
    with raises("bad-prototype", text):
        operator(declare)


def test_only_the_ai_cpu_serves():
    assert operator(lambda op: with_server(op, "AICPU", "ascend910b"))
    with raises("unsupported", "CCU"):
        operator(lambda op: with_server(op, "CCU"))


@twins("bad-address", "ValueDepend", is_located=False)
def test_a_tiling_function_reads_an_input(wrong):
    def declare(op):
        if not wrong:
            op.Input("x").ValueDepend(mc2.OPTIONAL, mc2.DependScope.TILING)

    assert context_of(declare, X + 2, X.copy()).GetInputTensor(0).GetData().tolist() == [2] * 6


def initialised(value, needs_atomic=True):
    def tile(context):
        context.SetNeedAtomic(needs_atomic)
        return one_block(context)

    operator(lambda op: op.Output("y").InitValue(value), tile)(X, y := X + 9)
    return y


def test_an_initial_value_has_its_own_type():
    assert (initialised(mc2.ScalarVar(FLOAT32, 1.5)) == 1.5).all()
    assert (initialised([[INT16, -2]]).view(np.int16) == -2).all()


@twins("init-value-ignored", "SetNeedAtomic", is_warning=True, is_located=False)
def test_an_initial_value_needs_the_tiling_functions_word(wrong):
    assert (initialised(0, not wrong) == 9 * wrong).all()


def test_shares_of_k_may_be_added_onto_an_initial_value():
    def declare(op):
        op.Input("x").DataType("half")
        op.Input("w").DataType("half")
        op.Output("y").InitValue([FLOAT32, 1.5])

    def tile(context):
        context.SetNeedAtomic(True)
        return context.SetBlockDim(3)

    @ac.kernel(cube_only=True)
    def shares(x, w, y, workspace, tiling):
        mm, k = ac.Matmul(HALF, HALF, FLOAT), ac.GetBlockIdx() * 16
        tiling = hand_tiling(32, 32, 48, share=(32, 32, 16), base=(16, 16, 16))
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
        with_inputs(mm, tensor(x, ac.half)[k], tensor(w, ac.half)[k * 32])
        mm.IterateAll(tensor(y, ac.float32), enAtomic=1)
        mm.End()

    operator(declare, tile, kernel=shares)(A, B, y := np.zeros((32, 32), np.float32))
    assert (y == PRODUCT + 1.5).all()


@twins("unconfirmed-on-a2", "bfloat16", is_warning=True, is_located=False)
def test_clearing_a_type_that_the_vendor_does_not_list(wrong):
    assert operator(
        lambda op: op.Output("y").DataType("bfloat16" if wrong else "half").InitValue(0)
    )


@twins("not-on-a2", "all empty on rank 1", is_warning=True, is_located=False)
def test_one_rank_with_empty_outputs(wrong):
    def declare(op):
        op.AICore().LaunchWithZeroEleOutputTensors(not wrong)
        with_server(op, "AICPU")

    def body(*arguments):
        (hccl := mc2.Hccl()).Init(mc2.GetHcclContext())
        if ac.ASCEND_IS_AIV:
            hccl.Finalize()

    with ignoring("unwritten-output"):
        operator(declare, body=body)([X, X], [X.copy(), X[:0].copy()], group="tp")


def test_auto_contiguous_covers_the_other_inputs():
    def declare(op):
        op.Input("copied").DataType("float").AutoContiguous()
        op.Input("kept").DataType("float").IgnoreContiguous()

    context = context_of(declare, X.T, X.T, X.T, X.copy())
    assert [context.InputIsView(index) for index in range(3)] == [False, False, True]


@pytest.mark.parametrize("launches", [False, True])
def test_empty_outputs_launch_only_on_request(launches):
    def declare(op):
        op.AICore().LaunchWithZeroEleOutputTensors(launches)

    seen = []
    operator(declare, body=lambda *arguments: seen.append(True))(X, X[:0].copy())
    assert bool(seen) == launches


@twins("not-on-a2", "Rename it", is_warning=True, is_located=False)
def test_an_attribute_with_a_name_of_the_vendors_build(wrong):
    assert operator(lambda op: op.Attr("op_type" if wrong else "kind").Int())


def test_what_only_steers_the_vendors_build_chains():
    def declare(op):
        op.Comment("BRIEF", "Adds.").FormatMatchMode("STRICT").EnableFallBack()
        op.SetInferShapeRange(None).AICore().SetCheckSupport(None).SetParamGeneralize(None)
        op.Input("x").Comment("The input.").Version(1).ParamType(mc2.OPTIONAL)
        attribute = op.Attr("n").Comment("A count.").Version(2).AttrType(mc2.OPTIONAL).Int(3)
        assert (attribute.GetName(), attribute.IsRequired()) == ("n", False)

    assert context_of(declare, None, X.copy()).GetAttrs().GetInt(0) == 3
