"""Seeded problems of every kind, and a plain random search that shares no code with the tuner."""

import random

import numpy as np

import ascend_jit as aj
from ascend_jit.chips import CHIPS, find_chip

BITS = {"float16": 16, "bfloat16": 16, "float32": 32, "int8": 8, "int4": 4}


def random_problem(seed, bits=14):
    """One that the emulator can run, with extents up to about 2**bits."""
    rng = random.Random(seed)

    def extent():
        aligned = max(int(2 ** rng.uniform(0, bits - 6)), 1) * 64
        return rng.choice([rng.randint(1, 40), aligned, aligned, int(2 ** rng.uniform(3, bits))])

    while True:
        try:
            p = aj.Problem(
                *(extent(), extent(), extent(), rng.choice(list(BITS))),
                out_dtype=rng.choice([None, None, "float16", "bfloat16", "int8"]),
                bias_dtype=rng.choice([None, None, None, "float32", "float16", "int32"]),
                trans_a=rng.random() < 0.3,
                trans_b=rng.random() < 0.5,
                a_format=rng.choice(["ND", "ND", "NZ"]),
                b_format=rng.choice(["ND", "ND", "NZ"]),
                c_format=rng.choice(["ND", "ND", "NZ", "ND_ALIGN"]),
                soc=rng.choice(CHIPS).name,
            )
        except aj.InputError:
            continue
        if p.dtype != "int4" or not (p.trans_a or p.k % 2 or p.n % 2):
            return p


def random_tilings(p, count, seed=0):
    """Rows of TILING_FIELDS that keep R1 to R15 and cut NZ operands between fractals."""
    rng, bits = np.random.default_rng(seed), BITS[p.dtype]
    c0, cubes = 256 // bits, find_chip(p.soc).cube_cores

    def below(most):
        """Any of 1 to `most`, leaning to both ends and to powers of two."""
        spread = np.maximum(most, 1) ** rng.random(count)
        choices = np.round(spread), 2 ** np.floor(np.log2(spread)), most, most * rng.random(count)
        return np.maximum(np.choose(rng.integers(0, 4, count), choices), 1).astype(np.int64)

    def cut(extent, cores, unit):
        unit = np.maximum(unit, 2 ** rng.integers(0, 9, count))
        return np.minimum(-(-extent // (cores * unit)) * unit, extent)

    plain = {p.a_format, p.b_format, p.c_format} == {"ND"}
    unit = (2 if bits == 4 else 1) if plain else max(c0, 32)
    block = 16 if plain else unit
    splits = p.out_dtype in ("float32", "int32") and not p.bias_dtype
    gk = np.where(splits & (rng.random(count) < 0.4), below(cubes), 1)
    gm = below(cubes // gk)
    sm, sn, sk = (
        cut(p.m, gm, unit),
        cut(p.n, below(cubes // gk // gm), unit),
        cut(p.k, gk, max(c0, 16)),
    )
    cores = -(-p.m // sm) * -(-p.n // sn) * -(-p.k // sk)
    m = block * below(np.minimum(-(-sm // block), 1024 // block))
    n = block * below(np.minimum(-(-sn // block), np.minimum(32768 // m, 1024) // block))
    db, dc = 2 - (rng.random(count) < 0.15), rng.integers(1, 3, count)
    k_unit = max(c0, 16)
    k = k_unit * below(
        np.minimum(-(-sk // k_unit), 2**19 // (np.maximum(m, n) * bits * db * k_unit))
    )
    blocks, loads = -(-sk // k), []
    for share, base in ((sm, m), (sn, n)):
        k_step = below(np.minimum(blocks, 2**22 // (base * k * bits)))
        step = np.where(k_step >= blocks, below(-(-share // base)), 1)
        loads.append((step * k_step * rng.integers(1, 3, count), step, k_step))
    (da, step_m, ka), (depth_b, step_n, kb) = loads
    legal = (np.maximum(m, n) * k * bits * db <= 2**19) & (m * n * dc <= 32768)
    legal &= (m * da + n * depth_b) * k * bits // 8 + 4 * n * bool(p.bias_dtype) <= 524032
    legal &= (np.maximum(ka, kb) % np.minimum(ka, kb) == 0) & ((n <= 256) | (not p.bias_dtype))
    order = rng.integers(0, 2, count)
    fields = cores, sm, sn, sk, m, n, k, da, depth_b, step_m, step_n, ka, kb, order, db, db, dc
    return np.stack(fields, axis=1)[legal]
