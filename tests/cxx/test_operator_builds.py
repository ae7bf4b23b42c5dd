"""What the vendor's build makes of an operator's keys and structs, on one small project."""

import numpy as np
import pytest

from ascend_jit import cxx
from tests.support import raises, warns

pytestmark = pytest.mark.usefixtures("any_compiler")

HOST = """#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "pair.h"
BEGIN_TILING_DATA_DEF(Named)
TILING_DATA_FIELD_DEF(int32_t, value);
TILING_DATA_FIELD_DEF_ARR(int32_t, 2, values);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, Named)

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const int64_t key = *context->GetAttrs()->GetInt(0), fault = *context->GetAttrs()->GetInt(1);
    gert::TilingData* raw = context->GetRawTilingData();
    if (key == 9) {
        *context->GetTilingData<Pair>() = {.first = 1, .second = 2};
    } else {
        Named named;
        int32_t values[] = {6, 7};
        named.set_value(5);
        named.set_values(values);
        named.SaveToBuffer(raw->GetData(), raw->GetCapacity());
        raw->SetDataSize(named.GetDataSize());
    }
    for (int i = 0; fault == 1 && i < 10000; ++i) static_cast<int32_t*>(raw->GetData())[i] = i;
    const int64_t extent = context->GetInputShape(0)->GetOriginShape()[fault == 2];
    context->GetWorkspaceSizes(1)[0] = fault == 3 ? 8 - extent : fault == 4 ? 0 : 16 << 20;
    context->SetTilingKey(key);
    return context->SetBlockDim(1);
}
namespace ops {
struct Probe : OpDef {
    explicit Probe(const char* name) : OpDef(name)
    {
        Input("x").DataType({ge::DT_INT32});
        Output("y").DataType({ge::DT_INT32});
        Attr("key").Int();
        Attr("fault").AttrType(OPTIONAL).Int(0);
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};
OP_ADD(Probe);
}
"""
PAIR = "struct Pair { int first; int second; };"
START = """#include "kernel_operator.h"
#include "lib/matmul_intf.h"
#include "pair.h"
using namespace AscendC;
#define Y ((__gm__ int32_t*)y)
"""
MATMUL = """
using Half = MatmulType<TPosition::GM, CubeFormat::ND, half>;
TPipe pipe;
Matmul<Half, Half, Half> mm;
REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm);
"""
RATIO = "if (g_coreType == AIV && GetBlockIdx() == 0) *Y = GetTaskRation();"


@pytest.fixture
def load(tmp_path_factory):
    """All share one folder, so that the host is built once."""
    folder = tmp_path_factory.getbasetemp() / "probe"

    def load(body, pair=PAIR, x="GM_ADDR x"):
        head = f"__global__ __aicore__ void probe({x}, GM_ADDR y, GM_ADDR workspace, GM_ADDR t)"
        files = {"op_host/probe.cpp": HOST, "op_kernel/pair.h": pair}
        for name, text in (files | {"op_kernel/probe.cpp": f"{START}{head} {{{body}}}"}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return cxx.load_operator(folder)

    return load


def result(operator, key, count=1, **attributes):
    operator(np.zeros(16, "int32"), y := np.zeros(count, "int32"), key=key, **attributes)
    return y.tolist()


@pytest.fixture
def keyed(load):
    return load("""
        if (TILING_KEY_IS(001)) {
            GET_TILING_DATA(data, t);
            Y[0] = data.value, Y[1] = data.values[1];
        } else if (TILING_KEY_IS(2)) {
        } else if (TILING_KEY_IS(3)) {
            *Y = *(__gm__ int32_t*)x = 1;
        }""")


def test_fields_may_be_named_value(keyed):
    assert result(keyed, 1, count=2) == [5, 7]


def test_a_key_with_an_empty_branch(keyed):
    with warns("unwritten-output", "`y`"):
        assert result(keyed, 2) == [0]


def test_a_kernel_that_writes_its_input(keyed):
    with warns("input-written", "`x`"):
        assert result(keyed, 3) == [1]


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        (1, "bad-address", "outgrew GetCapacity"),
        (3, "bad-launch", "negative or overflowed"),
    ],
)
def test_a_tiling_functions_faults(keyed, fault, code, words):
    with raises(code, words):
        result(keyed, 1, fault=fault)


def test_an_index_past_a_shapes_axes(keyed):
    with warns("missing-axis", "1 axes"):
        result(keyed, 1, count=2, fault=2)


def test_one_matmul_makes_every_key_mix(load):
    operator = load(f"if (TILING_KEY_IS(1)) {{{RATIO}}} else if (TILING_KEY_IS(2)) {{{MATMUL}}}")
    assert result(operator, 1) == [2]


def test_otherwise_the_first_key_gives_the_type(load):
    cube = "LocalTensor<half> a(TPosition::A1, 0, 256); InitConstValue(a, {1, 1, 0, half(0)});"
    operator = load(f"if (TILING_KEY_IS(2)) *Y = 1; else if (TILING_KEY_IS(1)) {{{cube}}}")
    with raises("wrong-mode", "type is inferred"):
        result(operator, 1)


def test_the_last_default_type_counts_and_mix_needs_a_workspace(load):
    types = (f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{t});" for t in ("AIC_ONLY", "MIX_AIC_1_2"))
    operator = load("".join(types) + RATIO)
    assert result(operator, 0) == [2]
    with warns("not-on-a2", "requires a workspace"):
        result(operator, 0, fault=4)


def test_a_key_must_be_a_plain_number(load):
    with warns("unknown-tiling-key", "100 + 1"):
        assert result(load("if (TILING_KEY_IS(100 + 1)) *Y = 4;"), 101) == [4]


def test_declarations_that_no_chip_builds(load):
    with raises("compile-error", "names Pair and int"):
        result(load("REGISTER_TILING_DEFAULT(Pair); REGISTER_TILING_DEFAULT(int);"), 0)
    with raises("bad-prototype", "parameter x is no GM_ADDR"):
        result(load("*Y = x;", x="int x"), 0)


READS_PAIR = (
    "REGISTER_TILING_DEFAULT(Pair); GET_TILING_DATA(p, t); if (TILING_KEY_IS(9)) *Y = p.first;"
)


def test_one_header_with_a_layout_for_each_side(load):
    swapped = "struct Pair { int second; int first; };"
    with raises("tiling-mismatch", "`second`"):
        result(load(READS_PAIR, f"#ifdef ORIG_DTYPE_X\n{swapped}\n#else\n{PAIR}\n#endif"), 9)


def test_a_header_that_changes_between_the_host_and_the_kernel(load):
    stale = load(READS_PAIR)
    assert result(load(READS_PAIR, PAIR.replace("{", "{ int earlier;")), 9) == [1]
    with raises("bad-project", "pair.h has changed"):
        result(stale, 9)
