"""Trying tilings on a user's kernel."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.regress.testing import launch as launch_on
from kernels.fused_leaky_relu import fused_leaky_relu
from kernels.multi_core import multi_core
from tests.support import raises
from tests.tuning.test_outputs import Page

P = aj.Problem(400, 1000, 64, bias_dtype="float32")
QUICK = {"candidates": 1000}


def leaky(a, b, bias, slope):
    c = a.astype(np.float64) @ b + bias
    return np.where(c < 0, slope * c, c)


def limited(can_run):
    def launch(a, b, bias, c, workspace, tiling):
        assert can_run(tiling), "not this one"
        multi_core[tiling.usedCoreNum](a, b, bias, c, workspace, tiling)

    return launch


@pytest.fixture(scope="module")
def fused():
    arguments = {"slope": 0.25}
    return aj.tune(P, 4, kernel=fused_leaky_relu, reference=leaky, arguments=arguments, **QUICK)


def test_a_fused_kernel_is_ranked_by_its_own_timelines(fused):
    times = [one.total_us for one in fused]
    assert len(fused) == 4 and times == sorted(times)
    best = fused[0]
    assert best.template == "norm" and best.options.mix and fused.default.tiling.usedCoreNum > 24
    a, b, bias = np.ones((400, 64), "f2"), np.ones((64, 1000), "f2"), np.ones(1000, "f4")
    with aj.profile() as profile:
        launch_on(fused_leaky_relu, a, b, bias, tiling=best.tiling, slope=0.25)
    assert best.total_us == profile.total_us != best.estimate.total_us
    assert best.timelines[0].figures["aiv_vec_time(us)"] > 0
    assert best.vendor_speedup == aj.estimate(P).total_us / best.total_us


def test_the_report_draws_the_timelines(fused, tmp_path):
    fused.save_report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags and all(link.startswith("data:") for link in page.links)
    assert "Timelines of fused_leaky_relu" in page.text and fused[0].reason in page.text
    assert page.pictures[0].count(": Fixpipe") >= 3 and "Vector core" in page.pictures[0]


@pytest.mark.parametrize(
    "can_run",
    [
        lambda t: t.baseM * t.baseN <= 4096 and t.iterateOrder == 1,
        lambda t: (t.baseM, t.baseN) == (128, 128),
        lambda t: t.M % t.singleCoreM == t.N % t.singleCoreN == 0 and t.usedCoreNum % 2 == 0,
    ],
)
def test_a_kernel_with_limits_still_gets_a_list(can_run):
    ranking = aj.tune(P, 4, kernel=limited(can_run), strategies=False, **QUICK)
    assert len(ranking) == 4 and all(can_run(one.tiling) for one in ranking)
    failed = [one for one in (*ranking.failed, ranking.default) if one.failure]
    assert failed and not any(can_run(one.tiling) or one.timelines for one in failed)
    assert "not this one" in str(ranking) and " fails " in str(ranking)


def test_a_wrong_result_cannot_win():
    usual = aj.tune(P, 1, kernel=multi_core, **QUICK)[0].tiling

    def launch(a, b, bias, c, workspace, tiling):
        multi_core[tiling.usedCoreNum](a, b, bias, c, workspace, tiling)
        c[7, 9] += tiling.baseN == usual.baseN

    ranking = aj.tune(P, 3, kernel=launch, compare=usual, **QUICK)
    assert all(one.tiling.baseN != usual.baseN for one in ranking)
    assert "[mismatch] 1 of 400000 elements differ" in ranking.given[0].failure


def test_more_shares_than_cores_go_only_to_a_kernel_that_deals_them():
    half, single = (
        ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, t) for t in (ac.half, ac.float32)
    )

    @ac.kernel(cube_only=True)
    def dealing(a: ac.GM_ADDR, b: ac.GM_ADDR, c: ac.GM_ADDR, tiling: ac.TCubeTiling):
        t, tensors = tiling, [ac.GlobalTensor(kind) for kind in (ac.half, ac.half, ac.float32)]
        for tensor, address in zip(tensors, (a, b, c), strict=True):
            tensor.SetGlobalBuffer(address)
        mm = ac.Matmul(half, half, single, single)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, t)
        corners = [
            (i, j) for j in range(0, t.N, t.singleCoreN) for i in range(0, t.M, t.singleCoreM)
        ]
        for i, j in corners[ac.GetBlockIdx() :: t.usedCoreNum]:
            mm.SetTail(min(t.singleCoreM, t.M - i), min(t.singleCoreN, t.N - j))
            mm.SetTensorA(tensors[0][i * t.Ka])
            mm.SetTensorB(tensors[1][j])
            mm.IterateAll(tensors[2][i * t.N + j])
        mm.End()

    def dealt(p, kernel, **request):
        ranking = aj.tune(p, 8, kernel=kernel, cores=2, **QUICK, **request)
        return [
            [one for one in own if aj.check_tiling(p, one.tiling)]
            for own in (ranking, ranking.failed)
        ]

    passed, failed = dealt(aj.Problem(512, 768, 64), dealing)
    assert passed and not failed and passed[0].verify()
    mine = iter([passed[0].tiling])
    again = aj.tune(aj.Problem(512, 768, 64), 1, kernel=dealing, compare=mine, candidates=100)
    assert again.given[0].total_us == passed[0].total_us and not again.given[0].violations
    passed, failed = dealt(aj.Problem(512, 768, 64, bias_dtype="float32"), multi_core)
    assert failed and not passed
    assert dealt(aj.Problem(512, 768, 64), dealing, strategies=False) == [[], []]


@pytest.mark.parametrize(
    ("code", "text", "asked"),
    [
        ("bad-kernel", "no parameter named tiling", {"kernel": lambda a, b, bias: None}),
        (
            "bad-kernel",
            "launched no kernel",
            {"kernel": lambda a, b, bias, tiling: a.astype("f4") @ b + bias},
        ),
        ("bad-kernel", "takes slope", {"kernel": fused_leaky_relu}),
        ("bad-kernel", "no parameter named slop", {"kernel": multi_core, "arguments": {"slop": 1}}),
        ("bad-argument", "give a dict", {"kernel": multi_core, "arguments": [1]}),
        ("bad-argument", "have mix, but the kernel", {"kernel": multi_core, "options": "mix"}),
        ("bad-argument", "kernel uses norm", {"kernel": multi_core, "template": "mdl"}),
        (
            "exception",
            "The reference failed",
            {"kernel": multi_core, "reference": lambda a, b, bias: 1 / 0},
        ),
    ],
)
def test_unusable_kernels(code, text, asked):
    with raises(code, text):
        aj.tune(aj.Problem(32, 32, 32, bias_dtype="float32"), candidates=100, **asked)
