import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_jit as aj
from ascend_jit.ops.batched import plan_batch, run_batched
from tests import oracle
from tests.oracle import assert_same_bits, draw, exact, small
from tests.support import raises


@given(
    shape=st.tuples(*[st.integers(1, 40)] * 3),
    batches=st.sampled_from([(1, 1), (5, 5), (6, 2), (3, 12), (1, 7), (7, 1), (30, 30)]),
    dtype=st.sampled_from(["float16", "bfloat16", "float32", "int8"]),
    transposes=st.tuples(st.booleans(), st.booleans()),
    shares_bias=st.booleans(),
    cores=st.integers(1, 24),
)
def test_every_product_follows_the_contract(shape, batches, dtype, transposes, shares_bias, cores):
    (m, n, k), count, sums = shape, max(batches), "int32" if dtype == "int8" else "float32"
    a, b = draw((batches[0], m, k), dtype, 1), draw((batches[1], k, n), dtype, 2)
    bias = draw(n if shares_bias else (count, n), sums, 3)
    repeated = [np.repeat(x, count // len(x), axis=0) for x in (a, b)]
    expected = np.array(list(map(oracle.product, *repeated, np.broadcast_to(bias, (count, n)))))
    a, b = (
        x.swapaxes(1, 2).copy() if flip else x for x, flip in zip((a, b), transposes, strict=True)
    )
    assert_same_bits(
        aj.batch_matmul(a, b, bias, trans_a=transposes[0], trans_b=transposes[1]), expected
    )
    plan = plan_batch(
        aj.Problem(*shape, dtype, None, sums, *transposes), batches, shares_bias, cores
    )
    assert_same_bits(run_batched(plan, a, b, bias), expected)


@pytest.mark.parametrize(
    ("side", "mode", "reuses_bias"),
    [
        (64, "BATCH_LESS_THAN_L1", True),
        (300, "BATCH_LARGE_THAN_L1", True),
        (400, "SINGLE_LARGE_THAN_L1", False),
    ],
)
def test_the_mode_suits_the_size_and_a_shared_bias_works_in_each(side, mode, reuses_bias):
    plan = plan_batch(aj.Problem(side, side, side, bias_dtype="float32"), (6, 6), True, 2)
    assert (plan.config.batchMode.name, not plan.config.isBiasBatch) == (mode, reuses_bias)
    a, b, bias = (
        small((6, side, side), seed=1),
        small((6, side, side), seed=2),
        small(side, "float32"),
    )
    np.testing.assert_array_equal(run_batched(plan, a, b, bias), exact(a, b, bias))
    np.testing.assert_array_equal(aj.batch_matmul(a, b, bias), exact(a, b, bias))


def test_bad_shapes_are_explained():
    a = small((4, 5, 5))
    with raises("bad-shape", "x[None]"):
        aj.batch_matmul(a, a[0])
    with raises("bad-shape", "dividing"):
        aj.batch_matmul(a, a[:3])
    with raises("bad-shape", "(5,) or (4, 5)"):
        aj.batch_matmul(a, a, np.zeros((2, 5), np.float32))
