"""The closed-form byte counts, against a cache simulated block by block along the tile walk."""

from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj
from ascend_jit.schedule.dealing import turn_of
from ascend_jit.schedule.walk import tile_at
from tests.support import hand_tiling

BITS = {"float16": 16, "float32": 32, "int8": 8, "int4": 4}


def up(value, unit):
    return -(-value // unit) * unit


def pieces(extent, size):
    return [min(size, extent - start) for start in range(0, extent, size)]


def pins(depth, need, k_blocks):
    if depth >= need:
        return 0 if (k_blocks, depth) == (1, 2) else depth
    return depth - 2 if depth > 2 else 0


def walked(p, t, template, m, n, k):
    """The bytes of one share, from the slots of L1 at every step."""
    bits, moved = BITS[p.dtype], Counter()
    c0, sides, depths = 256 // bits, (pieces(m, t.baseM), pieces(n, t.baseN)), pieces(k, t.baseK)
    steps, k_steps, slots = (t.stepM, t.stepN), (t.stepKa, t.stepKb), (t.depthA1, t.depthB1)
    along_k, is_nz = (not p.trans_a, p.trans_b), (p.a_format == "NZ", p.b_format == "NZ")
    grouped, k_blocks = 1 - t.iterateOrder, len(pieces(t.singleCoreK, t.baseK))
    held, owner = [set(), set()], [None, None]

    def fetch(x, panel, block):
        side, depth = sides[x][panel], depths[block]
        if is_nz[x]:
            side, depth = (
                (up(side, 16), up(depth, c0)) if along_k[x] else (up(side, c0), up(depth, 16))
            )
        moved["ab"[x] + "_to_l1"] += side * depth * bits / 8

    for step in range(len(sides[0]) * len(sides[1])):
        tile = tile_at(step, len(sides[0]), len(sides[1]), t.iterateOrder, steps[grouped])
        height, width = sides[0][tile[0]], sides[1][tile[1]]
        group = tile[grouped] // steps[grouped]
        for (block, depth), x in product(enumerate(depths), (0, 1)):
            if template == "norm":
                lifetime = group if x == grouped else (group, tile[x])
                slot = block + (x == grouped) * (tile[x] % steps[x]) * len(depths)
                if owner[x] != lifetime:
                    owner[x], held[x] = lifetime, set()
                if slot not in held[x]:
                    fetch(x, tile[x], block)
                if slot < pins(slots[x], k_blocks * steps[x], k_blocks):
                    held[x].add(slot)
            elif owner[x] != (chunk := (tile[x] // steps[x], block // k_steps[x])):
                owner[x] = chunk
                for panel, part in product(range(len(sides[x])), range(len(depths))):
                    if (panel // steps[x], part // k_steps[x]) == chunk:
                        fetch(x, panel, part)
            moved["l1_to_l0" + "ab"[x]] += up(sides[x][tile[x]], 16) * up(depth, c0) * bits / 8
        moved["l0c_to_gm"] += height * width * 4
        moved["bias_to_l1"] += width * 4 * t.isBias
    return moved


@st.composite
def launches(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    dtype, template = pick(*BITS), pick("norm", "mdl")
    c0, formats = 256 // BITS[dtype], (pick("ND", "NZ"), pick("ND", "NZ"))
    unit = max(c0, 16)
    m, n, k = (2 * draw(st.integers(1, 4 * unit)) for _ in "mnk")
    bias = pick(None, "int32" if "int" in dtype else "float32")
    p = aj.Problem(m, n, k, dtype, None, bias, pick(False, True), pick(False, True), *formats)
    share = [min(extent, unit * pick(4, 5, 8)) for extent in (m, n, k)]
    base = [unit * pick(1, 2) for _ in "mnk"]
    fields = {"iterateOrder": pick(0, 1), "isBias": int(bool(bias))}
    for step, k_step, depth in (("stepM", "stepKa", "depthA1"), ("stepN", "stepKb", "depthB1")):
        fields[k_step] = pick(1, 2, 4, 8)
        may_group = template == "norm" or fields[k_step] * base[2] >= share[2]
        fields[step] = pick(1, 2, 3) if may_group else 1
        fields[depth] = fields[step] * fields[k_step] * pick(1, 2)
    return p, hand_tiling(m, n, k, share, base, **fields), template


@settings(max_examples=120)
@given(launches())
def test_bytes_match_a_walk_of_every_block(launch):
    p, t, template = launch
    shares = product(
        pieces(p.m, t.singleCoreM), pieces(p.n, t.singleCoreN), pieces(p.k, t.singleCoreK)
    )
    expected = sum((walked(p, t, template, *share) for share in shares), Counter())
    traffic = aj.estimate(p, t, template).traffic
    assert {name: getattr(traffic, name) for name in expected} == expected


@pytest.mark.parametrize(("template", "blocks"), [("norm", (64, 32)), ("mdl", (64, 64))])
def test_two_by_four_tiles_of_eight_blocks(template, blocks):
    loads = {"stepKa": 4, "stepKb": 4, "depthA1": 8, "depthB1": 8}
    tiling = hand_tiling(128, 256, 512, base=(64, 64, 64), **loads)
    traffic = aj.estimate(aj.Problem(128, 256, 512), tiling, template).traffic
    assert (traffic.a_to_l1 / 8192, traffic.b_to_l1 / 8192) == blocks


def test_a_stays_in_l0a_under_a_constant_tiling():
    p, t = aj.Problem(64, 256, 64), hand_tiling(64, 256, 64, base=(64, 64, 64), stepKa=1, stepKb=1)
    assert aj.estimate(p, t).traffic.l1_to_l0a == 4 * 8192
    assert aj.estimate(p, t, constant_tiling=True).traffic.l1_to_l0a == 8192


def test_a_swizzle_snakes_through_its_bands():
    turns = [[turn_of(row, column, 3, 3, 2, True) for column in range(3)] for row in range(3)]
    assert turns == [[0, 2, 4], [1, 3, 5], [8, 7, 6]]


@given(st.tuples(*[st.integers(1, 300)] * 3), st.integers(1, 24), st.integers(1, 5), st.booleans())
def test_each_core_gets_the_shares_of_its_turns(extents, cores, band, by_columns):
    t = hand_tiling(*extents, (32, 48, 128), stepKa=1, stepKb=1, usedCoreNum=cores)
    rows, columns, layers = map(pieces, extents, (32, 48, 128))
    outer, inner = (columns, rows) if by_columns else (rows, columns)
    order = [
        (side, other)[:: -1 if by_columns else 1]
        for index, start in enumerate(range(0, len(outer), band))
        for other in inner[:: -1 if index % 2 else 1]
        for side in outer[start : start + band]
    ]
    dealt = [(*share, depth) for depth in layers for share in order]
    found = aj.estimate(aj.Problem(*extents), t, swizzle=(band, int(by_columns))).cores
    assert [{(s.m, s.n, s.k): s.number for s in core.shares} for core in found] == [
        Counter(dealt[core::cores]) for core in range(min(cores, len(dealt)))
    ]
