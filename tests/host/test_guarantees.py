"""The tilers keep what kernels written against the vendor's tiler assume."""

import random

import pytest

from ascend_jit import Problem, host, make_tiling
from tests.host.guarantees import base, broken_guarantees, divides, extents, grid, share
from tests.host.oracle import TYPES, broken_rules

SIZES = {  # each draws an extent
    "any": lambda rng: int(2 ** rng.uniform(0, 15)),
    "round": lambda rng: rng.choice([1, 3, 5, 7, 11, 43]) << rng.randint(4, 9),
    "powers of two": lambda rng: 1 << rng.randint(6, 14),
    "small": lambda rng: rng.randint(1, 64),
}
UB = 196352


def tiled(problem, cores, *calls):
    """Through the class, as a C++ program would. Each call is a setter's name and arguments."""
    p, tiler, tiling = problem, host.MultiCoreMatmulTiling(), host.TCubeTiling()
    tiler.SetAType("GM", p.a_format, p.dtype, p.trans_a)
    tiler.SetBType("GM", p.b_format, p.dtype, p.trans_b)
    tiler.SetCType("GM", p.c_format, p.out_dtype)
    tiler.SetBiasType("GM", "ND", p.bias_dtype or "float32")
    tiler.SetBias(bool(p.bias_dtype))
    tiler.SetShape(*extents(p))
    tiler.SetDim(cores)
    for name, *arguments in calls:
        getattr(tiler, name)(*arguments)
    assert tiler.GetTiling(tiling) == 0, tiler.last_error
    return tiling


@pytest.mark.parametrize("split_k", [False, True])
@pytest.mark.parametrize("sizes", SIZES)
def test_random_requests_keep_every_guarantee(sizes, split_k):
    rng = random.Random(f"{sizes} {split_k}")
    for _ in range(400):
        m, n, k = (SIZES[sizes](rng) for _ in "MNK")
        k = rng.randint(1, 2048) if sizes == "small" else k
        formats = [rng.choice(["ND"] * 5 + ["NZ"]) for _ in "ABC"]
        p = Problem(m, n, k, *rng.choice(TYPES), rng.random() < 0.3, rng.random() < 0.3, *formats)
        cores = rng.choice([1, 2, 8, 16, 20, 24, 32, 40, 48, rng.randint(1, 48)])
        for t in tiled(p, cores, ("SetSplitK", split_k)), make_tiling(p, cores, split_k=split_k):
            assert broken_guarantees(p, cores, t) == [], (p, cores, t)
            assert broken_rules(p, t) == set(), (p, cores, t)
            assert split_k or t.singleCoreK == k
            panels = [-(-part // side) for part, side in zip(share(t), base(t), strict=True)]
            assert divides((t.stepM, t.stepN), panels[:2]), (p, cores, t)


@pytest.mark.parametrize("cores", [20, 24])
@pytest.mark.parametrize(("k", "parts"), [(512, 1), (1024, 2), (35 * 16, 5), (67 * 16, 1)])
def test_a_small_product_splits_k_into_the_fewest_equal_parts(k, parts, cores):
    problem = Problem(16, 16, k)
    for t in tiled(problem, cores, ("SetSplitK", True)), make_tiling(problem, cores, split_k=True):
        assert (t.usedCoreNum, t.singleCoreK) == (parts, k // parts)


def test_only_make_tiling_weighs_the_atomic_adds():
    problem = Problem(4096, 4096, 256)
    assert make_tiling(problem, split_k=True).singleCoreK == 256
    assert tiled(problem, 24, ("SetSplitK", True)).singleCoreK < 256
    assert make_tiling(Problem(16, 16, 4096), 4, split_k=True).singleCoreK == 1024


def test_integers_take_a_pinned_width_of_32_beside_a_narrower_share():
    t = tiled(Problem(256, 64, 128, "int8"), 4, ("SetFixSplit", -1, 32))
    assert (t.singleCoreN, t.baseN) == (16, 32)


def test_nz_shares_are_whole_bursts_where_every_core_still_gets_work():
    assert tiled(Problem(16, 7168, 4096, c_format="NZ"), 2).singleCoreN == 3584
    assert tiled(Problem(16, 1184, 4096, c_format="NZ"), 2).singleCoreN == 640
    assert tiled(Problem(16, 1184, 4096), 2).singleCoreN == 592


# What the kernels of the vendor's examples assume. Those that clamp their shares and leave the
# tiles to IterateAll assume only a legal tiling.


def no_tails(p, t):
    return divides(share(t), extents(p))


def whole_tiles(p, t):
    return divides(base(t)[:2], share(t)[:2])


def pairs_of_cores(p, t):
    return t.usedCoreNum % 2 == 0


def m_is_whole(p, t):
    return grid(p, t)[0] == 1


def n_is_whole(p, t):
    return grid(p, t)[1] == 1


def one_row_of_tiles(p, t):
    return t.baseM >= t.singleCoreM


def one_tile(p, t):
    return base(t)[:2] == (p.m, p.n) and p.k % t.baseK == 0


def two_tiles_fit_ub(p, t):
    return 2 * t.baseM * t.baseN * 4 <= UB


def columns_in_fractals(p, t):
    return t.singleCoreN % 16 == 0


def biased(m, n, k, **fields):
    return Problem(m, n, k, bias_dtype="float32", **fields)


CUBE, VECTOR = "cube", "vector"
M_FIRST = ("SetTraverse", "FIRSTM")
NBUFFER = ("SetMatmulConfigParams", 1, False, "N_BUFFER_33")
EXAMPLES = {  # the problem, the cores on offer, further calls and the assumptions
    "a2b2_share": (biased(7680, 480, 320), CUBE, [], [no_tails]),
    "async_iterate": (
        biased(640, 1024, 512), VECTOR, [("SetCType", "VECIN", "ND", "float")],
        [pairs_of_cores, whole_tiles, one_row_of_tiles, two_tiles_fit_ub],
    ),
    "async_iterate_all": (biased(640, 1024, 512), VECTOR, [], [pairs_of_cores]),
    "batch": (Problem(32, 256, 64, trans_b=True), 1, [("SetFixSplit", 32, 32)], [no_tails]),
    "callback": (biased(2560, 128, 512), 20, [("SetSingleShape", 128, 128, 512)], [no_tails]),
    "channelsplit_output": (biased(64, 7680, 64, c_format="NZ"), CUBE, [], [columns_in_fractals]),
    "co1_output": (
        biased(32, 256, 128), 1, [("SetFixSplit", 32, 128)], [whole_tiles, one_row_of_tiles]
    ),
    "format_nd_align": (
        biased(128, 7679, 128, c_format="ND_ALIGN"), CUBE, [], [m_is_whole, columns_in_fractals]
    ),
    "fused": (
        biased(1024, 640, 256), 2, [M_FIRST, ("SetFixSplit", 256, 128)],
        [pairs_of_cores, no_tails, whole_tiles],
    ),
    "fused_manual": (biased(128, 128, 256), 1, [M_FIRST, ("SetFixSplit", 128, 128)], [no_tails]),
    "ibshareB": (Problem(64, 256, 384), 2, [], [pairs_of_cores, no_tails, n_is_whole]),
    "nbuffer33": (biased(256, 512, 192), CUBE, [NBUFFER], [no_tails]),
    "partial_output": (Problem(128, 128, 256), 1, [], [one_tile, two_tiles_fit_ub]),
    "preload": (Problem(128, 24576, 512), 1, [("SetTraverse", "FIRSTN")], [no_tails]),
    "sparse": (
        Problem(128, 7680, 64, "int8", trans_b=True), CUBE, [("SetSparse", True)],
        [columns_in_fractals],
    ),
    "splitk": (Problem(16, 16, 1024), CUBE, [("SetSplitK", True)], [no_tails]),
    "tscm": (biased(64, 64, 64), CUBE, [("SetAType", "TSCM", "NZ", "half")], [m_is_whole]),
}  # fmt: skip


@pytest.mark.parametrize("cube_cores", [20, 24])
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_vendors_examples_get_what_their_kernels_assume(name, cube_cores):
    problem, cores, calls, assumptions = EXAMPLES[name]
    t = tiled(problem, {CUBE: cube_cores, VECTOR: 2 * cube_cores}.get(cores, cores), *calls)
    assert [holds.__name__ for holds in assumptions if not holds(problem, t)] == [], t
