"""Rounds handed straight to the engine. test_variants.py runs this under each instruction set."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_jit.base.packing import pack_quant
from ascend_jit.engine import plan
from ascend_jit.engine.dispatch import Round
from ascend_jit.engine.job import (
    ATOMIC_ADD,
    TYPE_CODES,
    Board,
    Job,
    Product,
    Sink,
    Source,
    Task,
    layout_of,
)
from ascend_jit.engine.plan import prepare, tile_count
from ascend_jit.schedule.slots import step_at
from tests import oracle
from tests.oracle import assert_same_bits, draw

DTYPES = ["float16", "bfloat16", "float32", "int8"]


@pytest.fixture(autouse=True)
def join_small_jobs_too(monkeypatch):
    monkeypatch.setattr(plan, "_WORTH_JOINING", 0)


class Case:
    """A product's arrays, and the jobs for its shares."""

    def __init__(self, shape, dtype="float16", transposed=False, layouts=("ND", "ND"), seed=0):
        m, n, k = shape
        sums = "int32" if dtype == "int8" else "float32"
        self.a, self.b = draw((m, k), dtype, seed + 1), draw((k, n), dtype, seed + 2)
        self.bias, self.quant = draw(n, sums, seed + 3), None
        self.stored_b = oracle.as_input(self.b, transposed, layouts[0])
        self.transposed, self.layouts = transposed, layouts
        self.c = oracle.as_result(np.zeros((m, n), sums), layouts[1])

    def expected(self):
        return oracle.as_result(oracle.product(self.a, self.b, self.bias), self.layouts[1])

    def job(self, left, n, top=0, m=None, base=(16, 64, 32), atomic=0, **fields):
        """`fields` replace the product's."""
        (all_m, k), size = self.a.shape, self.a.itemsize
        m = m or all_m
        a = Source(0, k * size, 32, 1, m * k * size)
        b_address, b = self._b_share(left, n)
        c_address, sink = self._c_share(top, left, atomic)
        codes = TYPE_CODES[self.a.dtype.name], TYPE_CODES[self.bias.dtype.name]
        product = Product(codes[0], m, n, k, *base, 0, 1, 0, 0, a, b, 0, codes[1], 0, 8)
        product = product._replace(**fields)
        prepared = prepare(Job(product, sink, 0, tile_count(product)))
        quant = 0 if self.quant is None else self.quant[left:].ctypes.data
        bias = self.bias[left:].ctypes.data
        return prepared, self.a[top:].ctypes.data, b_address, bias, quant, c_address, 0

    def shares(self, width, **options):
        n = self.b.shape[1]
        return [self.job(left, min(width, n - left), **options) for left in range(0, n, width)]

    def _b_share(self, left, n):
        stored, k, size = self.stored_b, self.b.shape[0], self.b.itemsize
        strides = (32, stored.strides[0]) if self.layouts[0] == "NZ" else (stored.strides[0], 32)

        def offset(column, k):
            row, byte = (column, k * size) if self.transposed else (k, column * size)
            return row * strides[0] + byte // 32 * strides[1] + byte % 32

        start, end = offset(left, 0), offset(left + n - 1, k - 1) + size
        return stored.ctypes.data + start, Source(0, *strides, self.transposed, end - start)

    def _c_share(self, top, left, atomic):
        c, size = self.c, self.c.itemsize
        row, block = c.strides[0], 16 * size
        if self.layouts[1] == "NZ":
            row, block = block, row
        pad_to = {"ND": 1, "NZ": 16, "ND_ALIGN": 32 // size}[self.layouts[1]]
        address = c.ctypes.data + top * row + left // 16 * block + left % 16 * size
        return address, Sink(0, row, block, TYPE_CODES[c.dtype.name], pad_to, atomic, 16)


def task_count(jobs):
    words = len(plan.lay_out(jobs, 0, 2)) - len(Board._fields)
    return 8 * words // layout_of(Task).itemsize


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("m", [1, 2, 7, 13, 16])
def test_thin_shares_side_by_side_run_as_one(m, transposed, dtype):
    for layouts, width in [(("ND", "ND"), 43), (("NZ", "NZ"), 64), (("ND", "ND_ALIGN"), 40)]:
        case = Case((m, 151, 301), dtype, transposed, layouts)
        jobs = case.shares(width)
        assert task_count(jobs) == 1
        assert Round(jobs, 2).finish() == 0
        assert_same_bits(case.c, case.expected())


@pytest.mark.parametrize("dtype", ["float16", "int8"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("shape", [(3, 4500, 41), (3, 70, 8300), (9, 64, 7)])
def test_thin_products_of_several_tiles_or_passes(shape, transposed, dtype):
    case = Case(shape, dtype, transposed)
    Round(case.shares(500), 2).finish()
    assert_same_bits(case.c, case.expected())


@pytest.mark.parametrize("transposed", [False, True])
def test_a_thin_product_may_start_in_the_middle_of_k(transposed):
    case = Case((5, 100, 107), transposed=transposed)
    Round(case.shares(50, first_k=64), 1).finish()
    a, b = np.roll(case.a, -64, 1), np.roll(case.b, -64, 0)
    assert_same_bits(case.c, oracle.product(a, b, case.bias))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layouts", [("ND", "ND"), ("NZ", "NZ"), ("ND", "ND_ALIGN")])
def test_short_shares_one_below_another_run_as_one(layouts, dtype):
    case = Case((203, 150, 70), dtype, layouts=layouts)
    rows = [(45, 45, (48, 64, 32)), (0, 45, (48, 64, 32)), (90, 64, (32, 32, 16))]
    rows += [(199, 4, (16, 128, 64)), (154, 45, (48, 64, 32))]
    jobs = [job for top, m, base in rows for job in case.shares(96, top=top, m=m, base=base)]
    assert task_count(jobs) == 2
    assert Round(jobs, 2).finish() == 0
    assert_same_bits(case.c, case.expected())


def test_shares_stay_apart_across_a_gap_or_with_another_start_of_k():
    case = Case((100, 40, 107))
    jobs = [case.job(0, 40, top, 20) for top in (0, 40)] + [case.job(0, 40, 60, 40, first_k=64)]
    assert task_count(jobs) == 3
    Round(jobs, 1).finish()
    expected = case.expected()
    expected[20:40] = 0
    expected[60:] = oracle.product(np.roll(case.a[60:], -64, 1), np.roll(case.b, -64, 0), case.bias)
    assert_same_bits(case.c, expected)


def test_joined_shares_add_atomically():
    case = Case((5, 151, 70))
    case.c[:] = before = draw(case.c.shape, "float32", 9)
    Round(case.shares(43, atomic=ATOMIC_ADD), 1).finish()
    assert_same_bits(case.c, before + case.expected())


@pytest.mark.parametrize("step", [0, 8])
def test_joined_shares_keep_their_scales(step):
    case = Case((5, 151, 70), "int8")
    scales = (2.0 ** -(4 + np.arange(151) % 5 * step // 8)).astype(np.float32)
    case.quant, case.c = pack_quant(scales), np.zeros((5, 151), np.float16)
    jobs = case.shares(43, quant_step=step)
    if not step:
        jobs = [(*job[:4], case.quant.ctypes.data, *job[5:]) for job in jobs]
    assert task_count(jobs) == 1
    Round(jobs, 1).finish()
    sums = oracle.product(case.a, case.b, case.bias)
    assert_same_bits(case.c, (sums.astype(np.float32) * scales).astype(np.float16))


@pytest.mark.parametrize("differs", ["a", "b", "bias", "no bias", "c", "k", "m", "atomic"])
def test_shares_that_only_nearly_adjoin_stay_apart(differs):
    case, other = Case((5, 96, 70)), Case((5, 96, 70), seed=10)
    case.c[:] = other.c[:] = 1
    options = {"k": {"k": 64}, "m": {"m": 4}, "atomic": {"atomic": ATOMIC_ADD}}.get(differs, {})
    right = list(case.job(48, 48, **options))
    if field := {"a": 1, "b": 2, "bias": 3, "c": 5}.get(differs):
        right[field] = other.job(48, 48)[field]
    elif differs == "no bias":
        right[3] = 0
    jobs = [case.job(0, 48), tuple(right)]
    assert task_count(jobs) == 2
    Round(jobs, 1).finish()

    a, b, bias, c = (getattr(other if n == differs else case, n) for n in ("a", "b", "bias", "c"))
    m, k = options.get("m", 5), options.get("k", 70)
    sums = oracle.product(a[:m, :k], b[:k, 48:], None if differs == "no bias" else bias[48:])
    assert_same_bits(case.c[:, :48], case.expected()[:, :48])
    assert_same_bits(c[:m, 48:], sums + 1 if differs == "atomic" else sums)
    assert (c[m:, 48:] == 1).all()


@pytest.mark.parametrize("layouts", [("NZ", "ND"), ("ND", "NZ"), ("ND", "ND_ALIGN")])
def test_shares_that_meet_inside_a_block_stay_apart(layouts):
    assert task_count(Case((5, 40, 70), layouts=layouts).shares(20)) == 2


def test_only_thin_shares_are_joined_side_by_side():
    assert task_count(Case((17, 128, 70)).shares(64)) == 2


@pytest.mark.parametrize("room", [0, 2**16, 2**26])
@pytest.mark.parametrize("threads", [1, 3])
def test_ranks_of_single_tiles_share_a_round(monkeypatch, threads, room):
    monkeypatch.setattr(plan, "PANEL_BYTES", room)
    ranks, jobs = [Case((100, 150, 270), seed=10 * rank) for rank in range(4)], []
    for case, left, top in itertools.product(ranks, (0, 75), (0, 50)):
        prepared, *addresses, _ = case.job(left, 75, top, 50, base=(32, 32, 32))
        tile = prepare(prepared.job._replace(end_step=1))
        jobs += [(tile, *addresses, step) for step in range(prepared.job.end_step)]
    Round(jobs, threads).finish()
    for case in ranks:
        assert_same_bits(case.c, case.expected())


def test_one_address_read_in_different_ways_gets_different_panels():
    case = Case((40, 120, 64), "float32")
    jobs = [
        case.job(0, 20, m=24, base=(32, 16, 32)),
        case.job(20, 20, base=(32, 16, 32)),
        case.job(40, 20, base=(32, 16, 32), k=48),
        case.job(60, 20, base=(32, 16, 32), a=Source(0, 128, 32, 1, 40 * 256)),
        case.job(80, 20, base=(32, 16, 32), a=Source(0, 160, 32, 0, 40 * 256)),
        case.job(100, 20, base=(32, 16, 32), first_k=32),
    ]
    Round(jobs, 1).finish()
    together = case.c.copy()
    for job in jobs:
        Round([job], 1).finish()
    assert_same_bits(together, case.c)


@pytest.mark.parametrize("n", [3, 8, 13, 27])
def test_blocks_of_eight_columns_are_padded_with_zeros(n):
    case = Case((21, n, 40))
    prepared, *addresses, _, _ = case.job(0, n)
    c = oracle.to_nz(np.ones((21, oracle.up(n, 8)), np.float32), 8)
    sink = Sink(0, 32, c.strides[0], TYPE_CODES["float32"], 8, 0, 8)
    Round([(prepare(prepared.job._replace(c=sink)), *addresses, c.ctypes.data, 0)], 1).finish()
    assert_same_bits(c, oracle.to_nz(case.expected(), 8))


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 1), st.integers(1, 7))
def test_step_at_inverts_the_walk(m_tiles, n_tiles, order, group):
    for step, tile in enumerate(oracle.walk(m_tiles, n_tiles, order, group, group)):
        assert step_at(*tile, m_tiles, n_tiles, order, group) == step


def test_a_thin_tail_of_a_tall_base_block_widens_too():
    case = Case((8, 2048, 64))
    Round(case.shares(1024, base=(128, 256, 64)), 1).finish()
    assert_same_bits(case.c, case.expected())
