"""Several matrices in one buffer: right kernels are silent, and a missing SetTail is found."""

import itertools

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.diagnoses.twins import BOTH, HALVES, MIX, twins
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    copy_in_turn,
    gm_type,
    hand_tiling,
    local,
    run_body,
    tensor,
    user_workspace,
    with_inputs,
)

CORES = 4


def packed(matrices, gaps):
    """One flat array, and where each matrix starts in it."""
    parts = [np.append(np.ones(g, m.dtype), m) for m, g in zip(matrices, gaps, strict=True)]
    ends = np.cumsum([part.size for part in parts]).tolist()
    return np.concatenate(parts), [end - m.size for end, m in zip(ends, matrices, strict=True)]


class Groups:
    """Products of differing M, whose As are in one array, their Bs in one and their Cs in one."""

    def __init__(self, seed, heights=None):
        self.random = random = np.random.default_rng(seed)
        self.n, self.k = map(int, random.choice([16, 24, 40, 72], 2))
        self.heights = heights or random.choice([8, 16, 24, 32, 40, 56], random.integers(2, 5))
        self.heights = [*map(int, self.heights)]
        self.tiled_m = int(random.choice([self.heights[0], max(self.heights), sum(self.heights)]))
        self.binding = random.choice(["indexed", "bound", "sized"])
        self.sets_shape, self.is_mix, self.trans_b, has_gaps = random.integers(2, size=4).tolist()
        self.a = [small((m, self.k), seed=seed + i) for i, m in enumerate(self.heights)]
        self.b = [small((self.k, self.n), seed=seed - i + 9) for i in range(len(self.a))]
        self.c = [np.zeros((m, self.n), np.float32) for m in self.heights]
        stored_b = [b.T.copy() for b in self.b] if self.trans_b else self.b
        self.arrays, self.starts = zip(
            *(
                packed(matrices, has_gaps * random.integers(1, 30, len(matrices)))
                for matrices in (self.a, stored_b, self.c)
            ),
            strict=True,
        )
        self.shares = [
            (group, top, left)
            for group, m in enumerate(self.heights)
            for left, top in itertools.product(range(0, self.n, 16), range(0, m, 16))
        ]

    def run(self, tails="MN"):
        def body(mm, *pools):
            for group, top, left in self.shares[ac.GetBlockIdx() :: CORES]:
                m, n, k = self.heights[group], self.n, self.k
                a, b, c = (self.matrix(pool, role, group) for role, pool in enumerate(pools))
                if self.sets_shape:
                    mm.SetOrgShape(m, n, k)
                height, width = min(16, m - top), min(16, n - left)
                mm.SetTail(height if "M" in tails else -1, width if "N" in tails else -1)
                mm.SetTensorA(a[top * k])
                mm.SetTensorB(b[left * k if self.trans_b else left], bool(self.trans_b))
                mm.IterateAll(c[top * n + left])
            mm.End()

        t = hand_tiling(max(self.tiled_m, 16), self.n, self.k, (16, 16, self.k), usedCoreNum=CORES)
        options = {"both_vectors": True, "cube_only": not self.is_mix}
        types = HALF, gm_type("float16", transposed=self.trans_b), FLOAT
        run_body(body, t, *self.arrays, types=types, blocks=CORES >> self.is_mix, **options)

    def matrix(self, pool, role, group):
        start = pool[self.starts[role][group]]
        size = (self.a, self.b, self.c)[role][group].size if self.binding == "sized" else None
        return start if self.binding == "indexed" else tensor(start.GetPhyAddr(), pool.dtype, size)

    def check(self):
        for a, b, start in zip(self.a, self.b, self.starts[2], strict=True):
            expected = exact(a, b).ravel()
            np.testing.assert_array_equal(self.arrays[2][start:][: expected.size], expected)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_groups_of_any_height_at_any_offset(first):
    for seed in range(first, first + 50):
        groups = Groups(seed)
        if seed % 2:
            groups.shares = groups.random.permutation(groups.shares).tolist()
        with aj.checks(strict=True):
            groups.run()
        groups.check()


@pytest.mark.parametrize("tails", ["M", "N"])
def test_groups_without_one_of_their_tails(tails):
    for seed in range(40):
        groups = Groups(seed, heights=[40, 40])
        groups.tiled_m = 40
        groups.arrays = [np.append(pool, np.zeros(999, pool.dtype)) for pool in groups.arrays]
        if tails == "M" and groups.n == 16:
            continue
        with aj.checks(ignore="past-declared-size"), pytest.raises(aj.KernelError) as caught:
            groups.run(tails)
        assert caught.value.code in ("past-edge", "race"), seed


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))])
@pytest.mark.parametrize("is_bound", [False, True])
def test_q_k_and_v_side_by_side(order, is_bound):
    lefts, widths = (0, 32, 48), (32, 16, 32)
    qkv, w, c = small((32, 80)), small((32, 16), seed=1), np.zeros((3, 32, 16), np.float32)

    def body(mm, qkv, w, c):
        mm.SetOrgShape(32, 16, 80, 32)
        for part, top in itertools.product(order, (0, 16)):
            a = qkv[lefts[part]]
            a = tensor(a.GetPhyAddr(), a.dtype) if is_bound else a
            mm.SetTail(16, 16, widths[part])
            with_inputs(mm, a[top * 80], w).IterateAll(c[(part * 32 + top) * 16])

    with aj.checks(strict=True):
        tiling = hand_tiling(32, 16, 32, (16, 16, 32), usedCoreNum=1)
        run_body(body, tiling, np.append(qkv, np.float16(0)), w, c)
    for part, (left, width) in enumerate(zip(lefts, widths, strict=True)):
        np.testing.assert_array_equal(c[part], exact(qkv[:, left : left + width], w[:width]))


@pytest.mark.parametrize("slot", [16 * 24, 512])
def test_slots_of_a_workspace_take_turns(slot):
    """A slot is lower than the tiling's M, and need not start on a row of the one before."""
    a, b, c = small((72, 48)), small((48, 24), seed=1), np.zeros((72, 24), np.float32)

    def body(mm, a, b, c):
        tile, core = local(16 * 24), ac.GetBlockIdx()
        for turn, top in enumerate(range(16 * core, 72, 32)):
            place, rows = user_workspace()[(3 * core + turn) * slot], min(16, 72 - top)
            mm.SetTail(rows)
            with_inputs(mm, a[top * 48], b).IterateAll(place)
            ac.DataCopy(tile, place, rows * 24)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopy(c[top * 24], tile, rows * 24)
            ac.PipeBarrier(ac.PIPE_ALL)

    with aj.checks(strict=True):
        tiling = hand_tiling(72, 24, 48, (16, 24, 48), usedCoreNum=2)
        run_body(body, tiling, a, b, c, both_vectors=True, **MIX)
    np.testing.assert_array_equal(c, exact(a, b))


def test_tiles_are_copied_to_results_that_follow_a_gap():
    a, b = small((32, 48)), small((48, 24), seed=1)
    c, starts = packed([np.zeros((16, 24), np.float32)] * 2, [0, 20])

    def body(mm, a, b, c):
        tile = local(256)
        for half, start in enumerate(starts):
            mm.SetTail(16)
            with_inputs(mm, a[half * 16 * 48], b)
            for left, blocks in ((0, 2), (16, 1)):
                mm.Iterate()
                mm.GetTensorC(tile, 0, True)
                ac.PipeBarrier(ac.PIPE_ALL)
                ac.DataCopy(c[start + left], tile, ac.DataCopyParams(16, blocks, 0, 3 - blocks))
                ac.PipeBarrier(ac.PIPE_ALL)
            mm.End()

    with aj.checks(strict=True):
        run_body(body, hand_tiling(32, 24, 48), a, b, c, types=TO_UB, **MIX)
    np.testing.assert_array_equal(np.delete(c, range(384, 404)), exact(a, b).ravel())


@twins("nz-mid-fractal", "B is NZ")
def test_an_nz_matrix_behind_an_nd_one(wrong):
    a, b, c = small((24, 48)), small((48, 32), seed=1), np.zeros((24, 32), np.float32)

    def body(mm, pool, c):
        left = 16 * ac.GetBlockIdx()
        with_inputs(mm, pool, pool[a.size + left * (1 if wrong else 48)]).IterateAll(c[left])

    types, tiling = (HALF, gm_type("float16", "NZ"), FLOAT), hand_tiling(24, 32, 48, (24, 16, 48))
    run_body(body, tiling, np.append(a, oracle.to_nz(b)), c, types=types, blocks=2)
    np.testing.assert_array_equal(c, exact(a, b))


@twins("past-edge", "A's share covers rows 32-47 of 40", "M = 8")
def test_no_tail_in_a_matrix_far_into_its_pool(wrong):
    (pool, (start,)), b = packed([small((60, 48))], [1001]), small((48, 16), seed=1)

    def body(mm, pool, b, c):
        top = 32 - 16 * ac.GetBlockIdx()
        mm.SetTail(16 if wrong else min(16, 40 - top))
        with_inputs(mm, pool[start + top * 48], b).IterateAll(c[top * 16])

    c = np.zeros((50, 16), np.float32)
    run_body(body, hand_tiling(40, 16, 48, (16, 16, 48)), pool, b, c, blocks=3)
    np.testing.assert_array_equal(c[:40], exact(pool[start:].reshape(60, 48)[:40], b))


def behind_other_data(wrong, layout):
    """A vector's result comes first in the pool, and C after a gap."""
    a, b, pool = small((32, 48)), small((48, 32), seed=1), np.zeros(128 + 1024, np.float32)

    def body(mm, a, b, pool):
        top = 16 * ac.GetBlockIdx()
        if not top:
            ac.Duplicate(ones := local(8), 1, 8)
            copy_in_turn(pool, ones, 8)
        if not (wrong and top):
            c = pool[128 + top * (32 if layout == "ND" else 16)]
            with_inputs(mm, a[top * 48], b).IterateAll(c)

    run_body(body, HALVES, a, b, pool, types=(HALF, HALF, gm_type("float32", layout)), **BOTH)
    expected = exact(a, b) if layout == "ND" else oracle.to_nz(exact(a, b), 16)
    np.testing.assert_array_equal(pool[128:], expected.ravel())


@twins("unwritten-output", "32 x 32")
def test_an_nd_result_behind_other_data(wrong):
    behind_other_data(wrong, "ND")


@twins("unwritten-output", "32 x 32")
def test_an_nz_result_behind_other_data(wrong):
    behind_other_data(wrong, "NZ")


@twins("unwritten-output", "rows 16-31")
def test_a_short_matrix_in_the_first_of_equal_slots(wrong):
    a, b, c = small((64, 48)), small((48, 32), seed=1), np.zeros(64 * 32, np.float32)

    def body(mm, a, b, c):
        for top in [[0, 32], [] if wrong else [48]][ac.GetBlockIdx()]:
            with_inputs(mm, a[top * 48], b).IterateAll(c[top * 32])

    run_body(body, HALVES, a, b, c, blocks=2)
    np.testing.assert_array_equal(c[32 * 32 :], exact(a[32:], b).ravel())


def test_tiles_are_copied_to_results_of_several_widths():
    a, b, c = small((16, 48)), small((48, 32), seed=1), np.zeros(1024, np.float32)

    def body(mm, a, b, c):
        tile = local(256)
        for start, width in ((0, 16), (512, 32)):
            mm.SetOrgShape(16, 32, 48, 48, width)
            mm.SetTail(16, width)
            with_inputs(mm, a, b)
            for left in range(0, width, 16):
                mm.Iterate()
                mm.GetTensorC(tile, 0, True)
                copy_in_turn(c[start + left], tile, ac.DataCopyParams(16, 2, 0, width // 8 - 2))
            mm.End()

    with aj.checks(strict=True):
        run_body(body, hand_tiling(16, 32, 48), a, b, c, types=TO_UB, **MIX)
    np.testing.assert_array_equal(c[:256], exact(a, b[:, :16]).ravel())
    np.testing.assert_array_equal(c[512:], exact(a, b).ravel())
