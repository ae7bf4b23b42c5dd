"""AllGatherMatmulCustom, and a port of the vendor sample's schedule with its liberties."""

import itertools

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host, mc2
from kernels.all_gather_matmul_custom import operator
from tests.mc2.harness import started
from tests.oracle import as_input, assert_same_bits, draw, exact, product, small
from tests.support import HALF, raises, tensor, warns

SOC = "Ascend910B4"  # the fewest cores


def check(ranks, m, n, k, dtype="float16", has_bias=True, make=small, is_view=False, **attributes):
    call = attributes.pop("call", operator)
    a, b = ([make(s, dtype, r + i) for r in range(ranks)] for i, s in ((0, (m, k)), (9, (k, n))))
    x1s = [as_input(x1, attributes.get("isTransA")) for x1 in a]
    x2s = [as_input(x2, attributes.get("isTransB") or is_view) for x2 in b]
    gathered = np.concatenate(x2s if attributes.get("gatherIndex") else x1s)
    if attributes.get("gatherIndex"):
        b = [np.concatenate(b, axis=1)] * ranks
    else:
        a = [np.concatenate(a)] * ranks
    shape = len(a[0]), b[0].shape[1]
    biases = [make(shape[1], dtype, 20 + r) if has_bias else None for r in range(ranks)]
    if not attributes.get("is_gather_out", True):
        gathered = gathered.ravel()[:0]
    ys, outs = ([np.empty(s, x1s[0].dtype) for _ in a] for s in (shape, gathered.shape))
    given = [x2.T for x2 in x2s] if is_view else x2s
    call(x1s, given, biases, ys, outs, group="tp", soc=SOC, **attributes)
    for rank in range(ranks):
        assert_same_bits(ys[rank], product(a[rank], b[rank], biases[rank], dtype))
        assert_same_bits(outs[rank], gathered)


@pytest.mark.parametrize(
    ("trans_a", "trans_b", "index"), list(itertools.product([False, True], [False, True], [0, 1]))
)
def test_transposes_and_either_operand(trans_a, trans_b, index):
    flags = {"isTransA": trans_a, "isTransB": trans_b, "gatherIndex": index}
    check(2, 70, 50, 19, "float16", make=draw, commTurn=3, **flags)
    check(3, 5, 37, 7, "bfloat16", make=draw, is_gather_out=False, rank_size=3, **flags)


@pytest.mark.parametrize(
    ("ranks", "m", "n", "options"),
    [
        (8, 512, 16, {"has_bias": False}),
        (2, 300, 900, {}),
        (1, 3, 3, {"rank_size": 0}),
        (2, 3, 20, {"commTurn": 200}),
        (2, 9, 9, {"is_view": True}),
        (2, 9, 5, {"is_view": True, "isTransB": True}),
        (2, 0, 5, {}),
        (2, 5, 0, {}),
        (2, 1, 9001, {"dtype": "bfloat16"}),
    ],
)
def test_shapes(ranks, m, n, options):
    check(ranks, m, n, 9, **options)


@pytest.mark.parametrize(("turns", "rows"), [(0, [448, 64]), (1, [512]), (3, [170, 170, 172])])
def test_the_local_block_comes_first_and_then_each_tile(turns, rows, monkeypatch):
    events = []

    def record(owner, name, describe):
        original = getattr(owner, name)

        def recording(self, *arguments):
            if ac.GetBlockIdx() == 0 and mc2.GetHcclContext().rank_id == 0:
                events.append(describe(*arguments))
            return original(self, *arguments)

        monkeypatch.setattr(owner, name, recording)

    record(mc2.Hccl, "Wait", lambda handle: "Wait")
    record(ac.Matmul, "Init", lambda tiling: tiling.M)
    check(2, 512, 4, 2, commTurn=turns)
    assert events == [512, *(event for height in rows for event in ("Wait", height))]


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"gatherIndex": 2}, "gatherIndex is 2"),
        ({"commTurn": -1}, "commTurn is -1"),
        ({"rank_size": 4}, "has 2 ranks"),
        ({"isTransB": True}, "Check isTransA and isTransB"),
        ({"is_gather_out": False}, "need (0,)"),
        ({"gatherIndex": 1}, "y has shape (4, 3)"),
        ({"bias": [small(4)] * 2}, "bias has shape (4,)"),
    ],
)
def test_its_tiling_function_refuses(change, text):
    ys, outs = ([np.empty(shape, np.float16) for _ in range(2)] for shape in ((4, 3), (4, 5)))
    with raises("tiling-failed", "rank 0", text):
        operator(
            [small((2, 5))] * 2, [small((5, 3))] * 2, y=ys, gather_out=outs, group="g", **change
        )


# The schedule of the vendor's sample: every piece on all the cores, a Matmul with no
# registration, no copy of the local block, and no barrier before Finalize.

RANKS, M, N, K, TILE = 4, 96, 80, 32, 64


class SampleTiling(host.TilingData):
    init: mc2.Mc2InitTiling
    cc: mc2.Mc2CcTiling
    local: host.TCubeTiling
    tile: host.TCubeTiling
    tail: host.TCubeTiling


def sample_tiling(context):
    tiling = context.GetTilingData(SampleTiling)
    for name, rows in (("local", M), ("tile", TILE), ("tail", M - TILE)):
        setattr(tiling, name, aj.make_tiling(aj.Problem(rows, N, K, out_dtype="half"), 6))
    config = mc2.Mc2CcTilingConfig(context.GetAttrs().GetAttrPointer(0, "char"), 6, "")
    config.SetSkipLocalRankCopy(1)
    config.GetTiling(tiling.init)
    config.GetTiling(tiling.cc)
    context.GetWorkspaceSizes(1)[0] = 16 * 2**20
    return context.SetBlockDim(7)


class Sample(mc2.OpDef):
    def __init__(self):
        for declared in (self.Input("a"), self.Input("b"), self.Output("c"), self.Output("out")):
            declared.DataType([mc2.DT_FLOAT16])
        self.Attr("group").String()
        self.AICore().SetTiling(sample_tiling).AddConfig("ascend910b")
        self.MC2().HcclGroup("group")


def multiply(a, b, c, t):
    if ac.GetBlockIdx() < t.usedCoreNum:
        across, down = divmod(ac.GetBlockIdx(), ac.Ceil(t.M, t.singleCoreM))
        row, column, mm = down * t.singleCoreM, across * t.singleCoreN, ac.Matmul(HALF, HALF, HALF)
        mm.SetSubBlockIdx(0)
        mm.Init(t, ac.TPipe())
        mm.SetSingleShape(min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column), K)
        mm.SetTensorA(tensor(a, ac.half)[row * K])
        mm.SetTensorB(tensor(b, ac.half)[column])
        mm.IterateAll(tensor(c, ac.half)[row * N + column])
        mm.End()


def run_sample(waits=True):
    @ac.kernel
    def sample(a, b, c, out, workspaceGM, tilingGM):
        if ac.ASCEND_IS_AIV:
            return
        t = mc2.GET_TILING_DATA(tilingGM)
        hccl, parts = started(t, ["cc"]), ((0, t.tile), (TILE, t.tail))
        handles = [
            hccl.AllGather(a + 2 * row * K, out + 2 * row * K, cube.M * K, 3, M * K, commit=True)
            for row, cube in parts
        ]
        multiply(a, b, c + 2 * hccl.GetRankId() * M * N, t.local)
        for handle, (row, cube) in zip(handles, parts, strict=True):
            if waits:
                hccl.Wait(handle)
            for rank in set(range(RANKS)) - {hccl.GetRankId()}:
                multiply(out + 2 * (rank * M + row) * K, b, c + 2 * (rank * M + row) * N, cube)
        hccl.Finalize()

    a, b = [small((M, K), seed=rank) for rank in range(RANKS)], small((K, N))
    cs, outs = ([np.empty((RANKS * M, width), np.float16) for _ in a] for width in (N, K))
    mc2.OP_ADD(Sample)(a, [b] * RANKS, cs, outs, group="tp")
    np.testing.assert_array_equal(cs, [exact(np.concatenate(a), b)] * RANKS)


def test_the_samples_schedule_passes_with_one_warning():
    with warns("finalize-race") as caught:
        run_sample()
    assert len(caught) == 1


def test_the_cube_may_not_read_a_tile_before_its_wait():
    with raises("missing-wait", "Rank 0 cube core 0", "IterateAll reads", "of `out`, at [96, 0]"):
        run_sample(waits=False)
