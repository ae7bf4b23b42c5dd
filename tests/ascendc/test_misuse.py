"""Kernels that are wrong on a chip must not pass."""

import contextlib
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    gm_type,
    hand_tiling,
    raises,
    run_body,
    tensor,
    warns,
    whole_product,
)

A, B = small((32, 48), seed=1), small((48, 32), seed=2)
TILING = hand_tiling(32, 32, 48)
NZ = gm_type("float16", "NZ")


def run(body, tiling=TILING, **options):
    c = np.zeros((32, 32), np.float32)
    run_body(body, tiling, A, B, c, **options)
    return c


def loaded(mm, a, b):
    mm.SetTensorA(a)
    mm.SetTensorB(b)
    return mm


def second_object(mm, a, b, c):
    other = ac.Matmul(HALF, HALF, FLOAT)
    other.Init(TILING, ac.TPipe())
    loaded(mm, a, b).IterateAll(c)
    whole_product(other, a, b, c)


def tail_in_mid_walk(mm, a, b, c):
    loaded(mm, a, b).Iterate()
    mm.GetTensorC(c)
    mm.SetTail(16)
    mm.Iterate()


def tail_before_get(mm, a, b, c):
    loaded(mm, a, b).Iterate()
    mm.SetTail(5)
    mm.GetTensorC(c)


@pytest.mark.parametrize(
    ("code", "fragment", "body"),
    [
        ("out-of-bounds", "1 to 1536", lambda mm, a, b, c: whole_product(mm, a[1], b, c)),
        ("out-of-bounds", "-1 to 1534", lambda mm, a, b, c: whole_product(mm, a, b[-1], c)),
        ("out-of-bounds", "holds 1024", lambda mm, a, b, c: whole_product(mm, a, b, c[1])),
        ("out-of-bounds", "A's", lambda mm, a, b, c: whole_product(mm, a[2**63], b, c)),
        ("out-of-bounds", "GetValue", lambda mm, a, b, c: c.GetValue(1024)),
        ("bad-tail", "N = 0", lambda mm, a, b, c: mm.SetTail(16, 0)),
        ("bad-tail", "M = -16", lambda mm, a, b, c: mm.SetSingleShape(-16, 16, 16)),
        ("bad-tail", "singleCoreK = 48", lambda mm, a, b, c: mm.SetTail(tailK=65)),
        ("bad-shape", "SetOrgShape", lambda mm, a, b, c: mm.SetOrgShape(32, 0, 48)),
        ("bad-argument", "1.5", lambda mm, a, b, c: a[1.5]),
        ("type-mismatch", "float32", lambda mm, a, b, c: mm.SetTensorA(c)),
        ("bad-tensor", "GM address", lambda mm, a, b, c: mm.SetTensorA(a.GetPhyAddr())),
        ("unset-tensor", "SetTensorB", lambda mm, a, b, c: mm.SetTensorB(ac.GlobalTensor(ac.half))),
        ("bias-not-tiled", "isBias = 0", lambda mm, a, b, c: mm.SetBias(c)),
        ("call-order", "SetTensorB", lambda mm, a, b, c: (mm.SetTensorA(a), mm.Iterate())),
        ("call-order", "no tile", lambda mm, a, b, c: loaded(mm, a, b).GetTensorC(c)),
        (
            "call-order",
            "never taken",
            lambda mm, a, b, c: (loaded(mm, a, b).Iterate(), mm.Iterate()),
        ),
        (
            "call-order",
            "restart",
            lambda mm, a, b, c: (whole_product(mm, a, b, c), mm.IterateAll(c)),
        ),
        ("call-order", "REGIST", lambda mm, a, b, c: ac.Matmul(HALF, HALF, FLOAT).SetTensorA(a)),
        ("call-order", "Call End", second_object),
        ("call-order", "middle of a walk", tail_in_mid_walk),
        ("call-order", "middle of a walk", tail_before_get),
        (
            "call-order",
            "never taken",
            lambda mm, a, b, c: [loaded(mm, a, b).Iterate() for _ in "12"],
        ),
        (
            "call-order",
            "before End",
            lambda mm, a, b, c: (loaded(mm, a, b).Iterate(), mm.End(), mm.GetTensorC(c)),
        ),
        (
            "call-order",
            "between Iterate",
            lambda mm, a, b, c: (loaded(mm, a, b).Iterate(), a.SetValue(0, 1)),
        ),
        ("bad-registration", "pass 0", lambda mm, a, b, c: mm.SetSubBlockIdx(1)),
        ("bad-argument", "enAtomic", lambda mm, a, b, c: loaded(mm, a, b).IterateAll(c, 7)),
    ],
)
def test_a_misuse_is_diagnosed_with_its_core_and_line(code, fragment, body):
    with raises(code, fragment, "Core 0, ", ".py:"):
        run(body)


def test_the_first_failing_core_is_the_one_named():
    with raises("out-of-bounds", "Core 1, "):
        run(lambda mm, a, b, c: whole_product(mm, a[ac.GetBlockIdx()], b, c), blocks=3)


@pytest.mark.parametrize(
    ("fragment", "tiling"),
    [
        ("never filled", ac.TCubeTiling()),
        ("R8", hand_tiling(32, 32, 48, base=(64, 512, 128))),
        ("R9", hand_tiling(32, 32, 48, base=(256, 256, 16))),
        ("R6", hand_tiling(32, 32, 48, base=(24, 16, 16))),
    ],
)
def test_an_illegal_tiling_stops_at_registration(fragment, tiling):
    with raises("illegal-tiling", fragment):
        run(whole_product, tiling)


def test_only_mdl_reads_the_k_steps():
    np.testing.assert_array_equal(run(whole_product), exact(A, B))
    with raises("illegal-tiling", "stepKa"):
        run(whole_product, config=ac.CFG_MDL)


def test_rows_of_c_may_not_overwrite_each_other():
    with raises("out-of-bounds", "overwrites itself"):
        run(lambda mm, a, b, c: (mm.SetOrgShape(32, 32, 48, 48, 16), whole_product(mm, a, b, c)))


def test_input_rows_that_run_into_each_other_warn():
    with warns("rows-overlap"):
        run(lambda mm, a, b, c: (mm.SetOrgShape(32, 32, orgK=16), whole_product(mm, a, b, c)))


def test_presets_take_their_cpp_arguments_and_refuse_the_rest_by_name():
    assert ac.GetNormalConfig(False, False, False) == ac.CFG_NORM
    assert ac.GetMDLConfig(True, doMTE2Preload=0).intrinsicsCheck
    assert ac.GetNormalConfig(False, False, True).enVecND2NZ  # which the A2 does not read
    with raises("unsupported", "enableL1CacheUB"):
        ac.MatmulConfig(enableL1CacheUB=True)
    with raises("bad-argument", "intrinsicsLimit"):
        ac.GetMDLConfig(intrinsicLimit=True)


def test_a_long_pitch_needs_intrinsics_check():
    a, b, c = small((2, 65536)), small((65536, 1)), np.zeros((2, 1), np.float32)
    with raises("pitch-too-long", "65536"):
        run_body(whole_product, hand_tiling(2, 1, 65536), a, b, c)
    run_body(whole_product, hand_tiling(2, 1, 65536), a, b, c, config=ac.GetNormalConfig(True))
    np.testing.assert_array_equal(c, exact(a, b))


def test_a_type_that_permits_a_transpose_needs_one_unless_it_has_16_bits():
    c = run(whole_product, types=(HALF, gm_type("float16", transposed=True), FLOAT))
    np.testing.assert_array_equal(c, exact(A, B))
    with raises("transpose-mismatch", "float32"):
        types = (gm_type("float32", transposed=True), FLOAT, FLOAT)
        run(lambda mm, a, b, c: mm.SetTensorA(c), types=types)
    with raises("transpose-mismatch", "float32"):
        run(lambda mm, a, b, c: mm.SetTensorB(c, True), types=(FLOAT, FLOAT, FLOAT))
    with raises("transpose-mismatch", "VECTOR"):
        types = (gm_type("float16", "VECTOR"), HALF, FLOAT)
        run(lambda mm, a, b, c: mm.SetTensorA(a, True), types=types)


def test_mix_loses_settings_made_before_set_org_shape():
    def body(mm, a, b, c):
        loaded(mm, a, b).SetOrgShape(32, 32, 48)
        mm.IterateAll(c)

    np.testing.assert_array_equal(run(body), exact(A, B))
    with warns("settings-lost"), raises("call-order"):
        run(body, cube_only=False)


def test_nd_align_needs_its_padding_allocated():
    types = (HALF, HALF, gm_type("float32", "ND_ALIGN"))
    with raises("out-of-bounds", "padding"):
        c = np.zeros((32, 30), np.float32)
        run_body(whole_product, hand_tiling(32, 30, 48), A, B, c, types=types)
    with raises("padding-overlaps", "multiple of 8"):
        aj.matmul(A, B, c_format="ND_ALIGN", tiling=hand_tiling(32, 32, 48, share=(32, 20, 48)))


@pytest.mark.parametrize(
    ("layouts", "share"),
    [("NZ ND ND", (20, 32, 48)), ("ND NZ ND", (32, 20, 48)), ("ND ND NZ", (32, 20, 48))],
)
def test_a_share_that_starts_mid_fractal_is_legal_but_does_not_run(layouts, share):
    a_format, b_format, c_format = layouts.split()
    problem = aj.Problem(32, 32, 48, a_format=a_format, b_format=b_format, c_format=c_format)
    tiling = hand_tiling(32, 32, 48, share, stepKa=1, stepKb=1)
    assert aj.check_tiling(problem, tiling) == []
    a, b = oracle.as_input(A, False, a_format), oracle.as_input(B, False, b_format)
    with raises("nz-mid-fractal", "20"):
        aj.matmul(a, b, c_format=c_format, tiling=tiling)


def test_an_nd_offset_into_an_nz_operand_is_diagnosed():
    with raises("nz-mid-fractal", "offset of 16"):
        body = lambda mm, a, b, c: (mm.SetTail(32, 16), whole_product(mm, a, b[16], c))  # noqa: E731
        run(body, types=(HALF, NZ, FLOAT))


@pytest.mark.parametrize("dirty", ["a", "b"])
def test_nonzero_k_padding_in_nz_warns(dirty):
    a, b = A.copy(), B.copy()
    (b[40:] if dirty == "a" else a[:, 40:])[:] = 0
    with warns("nz-dirty-padding"):
        c = aj.matmul(oracle.to_nz(a), oracle.to_nz(b), shape=(32, 32, 40))
    np.testing.assert_array_equal(c, exact(A[:, :40], B[:40]))


def test_passing_the_declared_size_warns():
    with warns("past-declared-size"):
        run(lambda mm, a, b, c: whole_product(mm, tensor(a.GetPhyAddr(), ac.half, 100), b, c))


@pytest.mark.parametrize(
    ("code", "types"),
    [
        ("bad-dtype", (HALF, FLOAT, FLOAT)),
        ("bad-dtype", (HALF, HALF, gm_type("int32"))),
        ("unsupported", (HALF, gm_type("float16", "ZN"), FLOAT)),
    ],
)
def test_impossible_types_are_refused(code, types):
    with raises(code):
        ac.Matmul(*types)


wild = st.integers(-3, 70) | st.sampled_from([-(2**31), 2**31 - 1, 2**16, 2**40])


@settings(max_examples=400)
@given(
    org=st.tuples(*[st.integers(1, 70)] * 5),
    tail=st.tuples(wild, wild, st.integers(1, 64)),
    offsets=st.tuples(*[st.sampled_from([0, 0, 256, 512, 17, -256, 2**61])] * 3),
    layouts=st.tuples(
        *[st.sampled_from(["ND", "NZ"])] * 2, st.sampled_from(["ND", "NZ", "ND_ALIGN"])
    ),
    is_sequential=st.booleans(),
)
def test_no_settings_reach_outside_the_buffers(org, tail, offsets, layouts, is_sequential):
    """Each buffer is the middle of a larger array, with NaN around it."""
    homes = [np.full(30_000, np.nan, dtype) for dtype in (np.float16, np.float16, np.float32)]
    buffers = [home[14_000:16_000] for home in homes]
    for buffer in buffers:
        buffer[:] = 1

    def body(mm, a, b, c):
        mm.SetOrgShape(*org)
        mm.SetTail(*tail)
        loaded(mm, a[offsets[0]], b[offsets[1]])
        while mm.Iterate():
            mm.GetTensorC(c[offsets[2]], 0, is_sequential)

    with warnings.catch_warnings(), contextlib.suppress(aj.AscendError):
        warnings.simplefilter("ignore", aj.AscendWarning)
        run_body(
            body, TILING, *buffers, types=tuple(map(gm_type, (h.dtype for h in homes), layouts))
        )
    assert np.isfinite(homes[2]).sum() == np.isfinite(buffers[2]).sum() == 2000
