"""The legality rules as bare formulas that share no code with the package, and random problems."""

from hypothesis import strategies as st

from ascend_jit import Problem

BITS = {"float16": 16, "bfloat16": 16, "float32": 32, "int32": 32, "int8": 8, "int4": 4, None: 0}
TYPES = [  # inputs, result, bias
    ("float16", "float32", None),
    ("float16", "float16", "float16"),
    ("float16", "int8", "float32"),
    ("bfloat16", "bfloat16", "float32"),
    ("float32", "float32", None),
    ("float32", "float16", "float32"),
    ("int8", "int32", "int32"),
    ("int8", "int8", None),
    ("int4", "float16", None),
]


def ceil_div(a, b):
    return (a + b - 1) // b


@st.composite
def problems(draw):
    extents = st.integers(1, 100) | st.integers(1, 1500) | st.integers(1, 70_000)
    inputs = st.sampled_from(["ND", "NZ"])
    return Problem(
        *(draw(extents) for _ in "MNK"),
        *draw(st.sampled_from(TYPES)),
        *(draw(st.booleans()) for _ in "AB"),
        *(draw(inputs) for _ in "AB"),
        draw(st.sampled_from(["ND", "NZ", "ND_ALIGN"])),
    )


def broken_rules(p, t, l1=524288, l0c=131072):
    """The names of the rules that tiling `t` breaks. Its sizes and steps must be positive."""
    s = BITS[p.dtype] / 8
    c0 = int(32 / s)
    bias = BITS[p.bias_dtype] / 8 * t.baseN if t.isBias else 0
    sm, sn, sk = t.singleCoreM, t.singleCoreN, t.singleCoreK
    a_load, b_load = t.stepM * t.stepKa, t.stepN * t.stepKb
    trimmed = s == 4 and t.baseK % 16 == 8 and b_load < t.depthB1 < 2 * b_load
    k_blocks = ceil_div(sk, t.baseK)
    copies = 2 if t.dbL0A == t.dbL0B == 2 else 1
    holds = {
        "R2": {t.isBias, t.iterateOrder} <= {0, 1} and {t.dbL0A, t.dbL0B, t.dbL0C} <= {1, 2},
        "R3": t.usedCoreNum <= 48,
        "R4": t.usedCoreNum == ceil_div(p.m, sm) * ceil_div(p.n, sn) * ceil_div(p.k, sk),
        "R5": sm <= ceil_div(p.m, 16) * 16
        and sn <= ceil_div(p.n, 16) * 16
        and (sk == p.k or (sk % c0 == 0 and sk < p.k + c0)),
        "R6": t.baseM % 16 == t.baseN % 16 == t.baseK % c0 == 0,
        "R7": t.baseM * t.baseK * s * copies <= 65536,
        "R8": t.baseN * t.baseK * s * copies <= 65536,
        "R9": t.baseM * t.baseN * 4 * t.dbL0C <= l0c,
        "R10": not t.isBias or t.baseN <= 256,
        "R11": (t.baseM * t.depthA1 + t.baseN * t.depthB1) * t.baseK * s + bias <= l1,
        "R12": t.shareUbSize <= 196352,
        "R13": t.depthA1 in (a_load, 2 * a_load) and (t.depthB1 in (b_load, 2 * b_load) or trimmed),
        "R14": (k_blocks <= t.stepKa or t.stepM == 1) and (k_blocks <= t.stepKb or t.stepN == 1),
        "R15": t.stepKa % t.stepKb == 0 or t.stepKb % t.stepKa == 0,
    }
    return {rule for rule, held in holds.items() if not held}
