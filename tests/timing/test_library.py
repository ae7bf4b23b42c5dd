"""The tiling and the strategies that the vendor's operator is timed with."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj

sides = st.integers(1, 40000) | st.sampled_from([1, 16, 64, 128, 200, 256, 320, 4096, 16384])


def operator(m, n, k, layout="NN", dtype="float16", **more):
    trans_a, trans_b = (letter == "T" for letter in layout)
    return aj.estimate(aj.Problem(m, n, k, dtype, trans_a=trans_a, trans_b=trans_b, **more))


@settings(max_examples=200)
@given(
    st.tuples(sides, sides, sides),
    st.sampled_from(["NN", "NT", "TN", "TT"]),
    st.sampled_from(["float16", "float32", "int8"]),
    st.booleans(),
    st.sampled_from(["910B2", "910B4"]),
)
def test_its_tiling_is_legal_and_takes_as_long_in_a_users_kernel(shape, layout, dtype, bias, soc):
    bias_dtype = ("int32" if dtype == "int8" else "float32") if bias else None
    e = operator(*shape, layout, dtype, bias_dtype=bias_dtype, soc=soc)
    again = aj.estimate(e.problem, e.tiling, e.template, e.options)
    assert (again.total_us, again.violations) == (e.total_us, ())


@pytest.mark.parametrize(
    ("product", "block", "k_steps"),
    [
        ((8192, 8192, 8192, "NN"), (128, 256, 64), (8, 4)),
        ((8192, 8192, 8192, "TT"), (256, 128, 64), (4, 8)),
        ((8192, 2048, 8192, "NT"), (256, 128, 64), (4, 8)),
        ((8192, 8192, 8192, "NN", "float32"), (128, 256, 32), (8, 4)),
        ((8192, 8192, 7168, "NN"), (128, 256, 64), (4, 4)),  # K is no power of two
        ((1024, 1024, 1024, "NN"), (96, 256, 64), (8, 4)),  # 44 tiles fill two rounds
        ((128, 512, 4096, "TN"), (128, 256, 64), (8, 4)),  # aligned rows are not cut for cores
    ],
)
def test_the_block_and_the_loads_follow_the_rules(product, block, k_steps):
    t = operator(*product).tiling
    assert ((t.baseM, t.baseN, t.baseK), (t.stepKa, t.stepKb)) == (block, k_steps)


def test_a_bias_takes_l1_from_a():
    assert operator(8192, 8192, 8192, bias_dtype="float32").tiling.depthA1 == 8


def test_k_is_split_where_c_has_too_few_tiles_that_cannot_be_cut():
    assert operator(256, 256, 9216).tiling.singleCoreK == 384
    assert operator(256, 256, 9216, "NT").tiling.singleCoreK == 9216
    assert operator(256, 256, 8192).tiling.singleCoreK == 8192


def test_a_small_b_stays_in_l1():
    assert operator(98304, 128, 256).traffic.b_to_l1 == 24 * 128 * 256 * 2


def test_only_16_bit_inputs_are_converted_for_their_alignment():
    for dtype, converts in (("float16", True), ("float32", False), ("int8", False)):
        assert operator(2048, 2048, 1040, dtype=dtype).options.vector_nd2nz == converts
    assert not operator(2048, 2048, 96).options.vector_nd2nz


def test_a_tiny_product_takes_about_two_microseconds():
    assert operator(32, 32, 32, dtype="int8").total_us < 2.5
    assert 1.5 < operator(32, 32, 32).total_us < 2.5 < operator(256, 256, 256).total_us / 2
