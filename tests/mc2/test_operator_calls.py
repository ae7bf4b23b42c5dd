"""Prototypes, the tiling context, and the single-operator call."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host, mc2
from kernels import matmul_custom
from tests.mc2.harness import floats
from tests.oracle import exact, small
from tests.support import raises

X = np.zeros((2, 3), np.float32)


class Scale(host.TilingData):
    factor: float


def one_block(context):
    return context.SetBlockDim(1)


def operator(declare=lambda op: None, tile=one_block, body=lambda *arguments: None, kernel=None):
    @ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_1)
    def my_op2_custom(*arguments):
        body(*arguments)

    class MyOp2Custom(mc2.OpDef):
        def __init__(self, name):
            super().__init__(name)
            self.Input("x").DataType([mc2.DT_FLOAT]).Format([mc2.FORMAT_ND])
            self.Output("y").DataType([mc2.DT_FLOAT])
            self.SetInferShape(None).SetInferDataType(None)
            self.AICore().SetTiling(tile).AddConfig("ascend910b")
            declare(self)

    return mc2.OP_ADD(MyOp2Custom, kernel)


def context_of(declare, *tensors, **attributes):
    seen = []
    operator(declare, lambda context: seen.append(context) or one_block(context))(
        *tensors, **attributes
    )
    return seen[0]


def three_groups(op):
    for name in "abc":
        op.Attr(name).String()
    op.MC2().HcclGroup(["a", "b", "c"])


@pytest.mark.parametrize(
    ("declare", "text"),
    [
        (lambda op: op.Input("z").DataType(["half", "float"]), "2 entries in DataType"),
        (lambda op: op.Input("x").UnknownShapeFormat("ND", "ND"), "UnknownShapeFormat"),
        (lambda op: op.Input("z").DataType({mc2.DT_FLOAT16, mc2.DT_BF16}), "order"),
        (lambda op: op.Input("z"), "no types"),
        (lambda op: op.Attr("lambda"), "keyword"),
        (lambda op: op.Attr("a"), "no type"),
        (lambda op: op.Attr("x").Int(), "name of a tensor"),
        (lambda op: op.Attr("a").AttrType(mc2.OPTIONAL).Int(), "default"),
        (lambda op: op.AICore().AddConfig("ascendxxx"), "placeholder"),
        (lambda op: op.AICore().AddConfig("ascend910b"), "twice"),
        (lambda op: op.MC2(), "no communicator"),
        (lambda op: op.MC2().HcclGroup("group"), "required string"),
        (lambda op: op.Attr("g").Int() and op.MC2().HcclGroup("g"), "required string"),
        (
            lambda op: op.Attr("g").AttrType(mc2.OPTIONAL).String("tp") and op.MC2().HcclGroup("g"),
            "required string",
        ),
        (
            lambda op: op.Attr("g").String() and op.MC2().HcclGroup("g") and op.Attr("g").Int(),
            "required string",
        ),
        (three_groups, "at most 2"),
    ],
)
def test_bad_prototypes(declare, text):
    with raises("bad-prototype", text):
        operator(declare)


def test_the_kernel_must_exist_and_fit():
    class Lonely(matmul_custom.MatmulCustom):
        pass

    with raises("bad-prototype", "Define lonely"):
        mc2.OP_ADD(Lonely)(
            square := np.ones((16, 16), np.float16), square, None, square.astype("f")
        )
    with raises("bad-prototype", "(a, b, bias, c, workspace, tiling)"):
        mc2.OP_ADD(Lonely, ac.kernel(lambda a, b, c: None))


def with_attributes(op):
    op.Attr("count").Int()
    op.Attr("name").AttrType(mc2.OPTIONAL).String("")
    op.Attr("factor").AttrType(mc2.OPTIONAL).Float(0.1)
    op.Attr("axes").AttrType(mc2.OPTIONAL).ListListInt([[1], [2, 3]])
    op.Attr("flags").AttrType(mc2.OPTIONAL).ListBool([])


def test_attributes_have_types_and_defaults():
    attrs = context_of(with_attributes, X, X.copy(), count=np.int8(3), flags=(1, 0)).GetAttrs()
    values = [3, "", float(np.float32(0.1)), [[1], [2, 3]], [True, False], None]
    assert [attrs.GetAttrPointer(index) for index in range(6)] == values
    assert (attrs.GetAttrPointer(0, "int64_t"), attrs.GetListBool(4)) == (3, [True, False])
    with raises("type-mismatch", "Attribute 0 is count"):
        attrs.GetAttrPointer(0, bool)


@pytest.mark.parametrize(
    ("tensors", "attributes", "code", "text"),
    [
        ((X, X), {}, "bad-call", "needs count"),
        ((X,), {"count": 1}, "bad-call", "needs y"),
        ((X, X, 1), {}, "bad-call", "by name"),
        ((X, X), {"count": 1, "x": X}, "bad-call", "x twice"),
        ((X, X), {"count": 1, "cuont": 1}, "bad-call", "cuont"),
        ((X, X), {"count": 1, "soc": "Ascend910_9391"}, "bad-call", "ascend910_93"),
        ((X, X), {"count": 1.5}, "bad-argument", "count must be an integer"),
        ((X, X), {"count": 2**63}, "bad-argument", "int64"),
        ((X, X), {"count": 1, "name": 5}, "bad-argument", "string"),
        ((X, X), {"count": 1, "axes": [1]}, "bad-argument", "axes[0]"),
        ((X.T, X), {"count": 1}, "bad-array", "IgnoreContiguous"),
        ((X.tolist(), X), {"count": 1}, "bad-array", "x is a list"),
        ((X, np.broadcast_to(X, X.shape)), {"count": 1}, "bad-array", "read-only"),
        ((X.astype(np.float16), X), {"count": 1}, "bad-dtype", "x float16, y float32"),
    ],
)
def test_bad_calls(tensors, attributes, code, text):
    with raises(code, text):
        operator(with_attributes)(*tensors, **attributes)


def test_inputs_are_counted_two_ways():
    def declare(op):
        op.Input("absent").ParamType(mc2.OPTIONAL).DataType(mc2.DT_FLOAT)
        op.Input("several").ParamType(mc2.DYNAMIC).DataType(mc2.DT_INT64)

    several = [np.zeros(size, np.int64) for size in (4, 5)]
    context = context_of(declare, X, several=several, y=X.copy())
    assert context.GetOptionalInputShape(1) is context.GetInputShape(3) is None
    assert context.GetInputShape(1).GetStorageShape().GetDim(0) == 4
    assert context.GetDynamicInputShape(2, 1).GetOriginShape() == (5,)
    assert context.GetInputDesc(2).GetDataType() is host.DataType.DT_INT64
    assert context.GetOutputShape(0).GetStorageShape().GetDimNum() == 2


@pytest.mark.parametrize(
    ("option", "view", "stored", "strides"),
    [
        ("IgnoreContiguous", X.T, (2, 3), (1, 3)),
        ("IgnoreContiguous", X[:, :2], (5,), (3, 1)),
        ("AutoContiguous", X.T, (3, 2), (2, 1)),
    ],
)
def test_views(option, view, stored, strides):
    context = context_of(lambda op: getattr(op.Input("x"), option)(), view, X.copy())
    shape = context.GetInputShape(0)
    assert (shape.GetOriginShape(), shape.GetStorageShape()) == (view.shape, stored)
    assert context.GetInputStride(0) == strides


def test_a_chips_config_overrides_a_tensor():
    def declare(op):
        config = mc2.OpAICoreConfig().DynamicCompileStaticFlag(True).ExtendCfgInfo("a", "b")
        config.Input("x").DataType([mc2.DT_INT8])
        op.AICore().AddConfig("ascend910_93", config)

    context = context_of(declare, X.astype(np.int8), X, soc="Ascend910_9362")
    assert host.PlatformAscendC(context.GetPlatformInfo()).GetCoreNumAic() == 20
    with raises("bad-dtype"):
        context_of(declare, X.astype(np.int8), X)


def test_raw_tiling_data_and_the_workspace_reach_the_kernel():
    def tile(context):
        raw = context.GetRawTilingData()
        Scale(factor=2.5).SaveToBuffer(raw.GetData(), raw.GetCapacity())
        raw.SetDataSize(8)
        context.GetWorkspaceSizes(1)[0] = 2**24 + 4
        context.SetTilingKey(7)
        return one_block(context)

    def body(x, y, workspace, tiling):
        mc2.REGISTER_TILING_DEFAULT(Scale)
        assert mc2.TILING_KEY_IS(7) and not mc2.TILING_KEY_IS(0)
        user = floats(workspace)
        assert workspace.offset == ac.GetUserWorkspace(None).offset == 2**24
        user.SetValue(0, mc2.GET_TILING_DATA(tiling).factor)
        floats(y).SetValue(0, user.GetValue(0))
        user.SetValue(1, 0)

    y = X.copy()
    with raises("out-of-bounds", "needs 16777224 bytes"):
        operator(tile=tile, body=body)(X, y)
    assert y[0, 0] == 2.5


def refuse(context):
    mc2.OP_LOGE(context.GetNodeName(), "%s has %lu rows", "x", 2)
    return mc2.GRAPH_FAILED


@pytest.mark.parametrize(
    ("tile", "code", "text"),
    [
        (refuse, "tiling-failed", "MyOp2Custom: refuse returned GRAPH_FAILED. x has 2 rows"),
        (lambda context: None, "tiling-failed", "returned None"),
        (lambda context: 0, "bad-launch", "SetBlockDim"),
        (lambda context: context.SetBlockDim(25), "bad-launch", "has 24"),
        (lambda context: context.SetBlockDim(0), "bad-argument", "test_operator_calls.py:"),
        (lambda context: context.SetTilingKey(2**64 - 1), "bad-argument", "tiling key"),
        (
            lambda c: Scale(factor=1).SaveToBuffer(c.GetRawTilingData().GetData()) or one_block(c),
            "bad-tiling-size",
            "SetDataSize",
        ),
    ],
)
def test_bad_tilings(tile, code, text):
    with raises(code, text):
        operator(tile=tile)(X, X)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (129, 257, 65)])
def test_matmul_custom(dtype, m, n, k):
    a, b, bias = small((m, k), dtype, 1), small((k, n), dtype, 2), small(n, "float32")
    c = np.empty((m, n), np.float32)
    matmul_custom.operator(a, b, bias, c)
    np.testing.assert_array_equal(c, exact(a, b, bias))
    matmul_custom.operator(a, b, c=c)
    np.testing.assert_array_equal(c, exact(a, b))


def test_types_pair_by_column():
    with raises("bad-dtype", "(float16, float16, float32) or (bfloat16, bfloat16, float32)"):
        matmul_custom.operator(small((2, 2)), small((2, 2), "bfloat16"), None, X)


def test_only_an_mc2_operator_has_a_context():
    with raises("direct-launch", "HcclGroup"):
        ac.kernel(lambda: mc2.GetHcclContext(0))[1]()
    with raises("direct-launch", "HcclGroup"):
        operator(body=lambda *arguments: mc2.GetHcclContext(0))(X, X)


def as_mc2(op):
    op.Attr("group").String()
    op.MC2().HcclGroup("group")


@pytest.mark.parametrize(
    ("xs", "ys", "group", "code", "text"),
    [
        (X, X, "tp", "bad-call", "a list"),
        ([X] * 2, [X.copy()], "tp", "bad-call", "x has 2, y has 1"),
        ([], [], "tp", "bad-call", "x has 0"),
        ([X, None], [X.copy(), X.copy()], "tp", "bad-call", "on rank 1"),
        ([X] * 2, [X.copy()] * 2, "tp", "shared-memory", "rank 1's y"),
        ([X] * 9, [X.copy() for _ in range(9)], "tp", "bad-rank-count", "at most 8"),
        ([X], [X.copy()], "", "unknown-group", "not empty"),
        ([X], [X.copy()], "tp", "no-finalize", "Rank 0"),
    ],
)
def test_bad_mc2_calls(xs, ys, group, code, text):
    with raises(code, text):
        operator(as_mc2)(xs, ys, group=group)


def test_no_rank_writes_to_an_input_that_another_has_too():
    scribble = operator(as_mc2, body=lambda x, *others: floats(x).SetValue(0, 1))
    with raises("read-only", "Rank 0"):
        scribble([X, X], [X.copy(), X.copy()], group="tp")


def test_every_public_name_exists():
    assert all(hasattr(aj.mc2, name) for name in mc2.__all__)
