"""`infer_outputs`, on operators in Python."""

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit import mc2
from tests.support import raises

X = np.zeros((2, 3), "float16")


@ac.kernel
def idle(x, y, z, workspace, tiling):
    pass


def inferred(shapes=None, types=None, **attributes):
    class Idle(mc2.OpDef):
        def __init__(self):
            self.Input("x").DataType([mc2.DT_FLOAT, mc2.DT_FLOAT16])
            self.Output("y").Follow("x")
            self.Output("z").DataType([mc2.DT_INT32, mc2.DT_INT8])
            self.Attr("extent").AttrType(mc2.OPTIONAL).Int(4)
            self.AICore().SetTiling(print).AddConfig("ascend910b")
            if shapes:
                self.SetInferShape(shapes).SetInferDataType(types)

    outputs = mc2.OP_ADD(Idle, idle).infer_outputs(X, **attributes)
    return [(shape, dtype.name) for shape, dtype in outputs.values()]


def shapes(context):
    if (extent := context.GetAttrs().GetInt(0)) == 0:
        mc2.OP_LOGE("", "No extent.")
        return mc2.GRAPH_FAILED
    context.GetOutputShape(0)[:] = context.GetInputShape(0)[::-1]
    context.GetOutputShape(1).AppendDim(context.GetInputShape(0).GetDim(1)).AppendDim(extent)
    return mc2.GRAPH_SUCCESS


def types(context):
    return context.SetOutputDataType(1, context.GetInputDataType(0))


def test_without_functions_the_prototype_decides():
    assert inferred() == [((2, 3), "float16"), (None, "int8")]


def test_the_functions_outrank_it():
    assert inferred(shapes, types) == [((3, 2), "float16"), ((3, 4), "float16")]
    assert inferred(shapes, types, extent=-1)[1] == (None, "float16")


def test_a_function_refuses():
    with raises("inference-failed", "shapes returned GRAPH_FAILED. No extent."):
        inferred(shapes, types, extent=0)
