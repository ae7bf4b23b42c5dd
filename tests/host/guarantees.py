"""What kernels may assume of a tiling without checking, as bare formulas.

Each takes a `Problem`, the cores on offer and a tiling that was made without pins.
"""

from math import prod

from tests.host.oracle import BITS, ceil_div


def extents(p):
    return p.m, p.n, p.k


def share(t):
    return t.singleCoreM, t.singleCoreN, t.singleCoreK


def base(t):
    return t.baseM, t.baseN, t.baseK


def grid(p, t):
    return tuple(map(ceil_div, extents(p), share(t)))


def c0(p):
    return 256 // BITS[p.dtype]


def divides(parts, wholes):
    return all(whole % part == 0 for part, whole in zip(parts, wholes, strict=True))


def are_powers_of_two(*numbers):
    return all(number.bit_count() == 1 for number in numbers)


def is_all_nd(p):
    return p.a_format == p.b_format == p.c_format == "ND"


def one_core_gets_the_exact_shape(p, cores, t):
    return cores > 1 or share(t) == extents(p)


def every_core_has_one_share(p, cores, t):
    return t.usedCoreNum == prod(grid(p, t)) <= cores


def nd_shares_are_even(p, cores, t):
    padded = ceil_div(p.m, 16) * 16, ceil_div(p.n, 16) * 16
    even = tuple(map(ceil_div, padded, grid(p, t)))
    return cores == 1 or not is_all_nd(p) or (share(t)[:2] == even and min(even) >= 16)


def k_is_cut_into_even_fractals(p, cores, t):
    even = ceil_div(ceil_div(p.k, c0(p)), grid(p, t)[2]) * c0(p)
    return t.singleCoreK in (p.k, even) or not is_all_nd(p)


def a_small_product_has_no_tails(p, cores, t):
    m, n, k = ceil_div(p.m, 16), ceil_div(p.n, 16), ceil_div(p.k, c0(p))
    if m * n > cores or max(m, n) * k > 128:
        return True
    along_m, along_n, along_k = grid(p, t)
    has_k_tail = is_all_nd(p) and along_k * t.singleCoreK not in (p.k, k * c0(p))
    return along_m == along_n == 1 and (k > 32 or along_k == 1) and not has_k_tail


def powers_of_two_have_no_tails(p, cores, t):
    if p.trans_b or min(extents(p)) < 64 or not are_powers_of_two(*extents(p), cores):
        return True
    return divides(share(t), extents(p)) and divides(map(min, base(t), share(t)), share(t))


def integer_blocks_are_32_wide(p, cores, t):
    return BITS[p.dtype] > 8 or t.baseN % 32 == 0


def loads_along_k_are_equal(p, cores, t):
    return divides((t.stepKa, t.stepKb), [ceil_div(t.singleCoreK, t.baseK)] * 2)


def tiles_go_along_m_unless_a_spans_k(p, cores, t):
    return t.iterateOrder == 0 or t.stepKa * t.baseK >= t.singleCoreK


def half_fractals_of_b_load_singly(p, cores, t):
    return t.baseK >= 16 or t.stepKb == 1


GUARANTEES = [
    one_core_gets_the_exact_shape,
    every_core_has_one_share,
    nd_shares_are_even,
    k_is_cut_into_even_fractals,
    a_small_product_has_no_tails,
    powers_of_two_have_no_tails,
    integer_blocks_are_32_wide,
    loads_along_k_are_equal,
    tiles_go_along_m_unless_a_spans_k,
    half_fractals_of_b_load_singly,
]


def broken_guarantees(problem, cores, tiling):
    return [holds.__name__ for holds in GUARANTEES if not holds(problem, cores, tiling)]
