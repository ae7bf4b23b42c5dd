"""Mmad, on operands that NumPy has put in the chip's orders."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from kernels import low_level
from tests import oracle
from tests.cube.fractals import (
    as_bytes,
    at,
    c0_of,
    contents,
    draw,
    nz,
    on_cube,
    placed,
    sums_in,
    zn,
    zz,
)
from tests.support import barrier, copy_in_turn, raises, run_vector, warns

TYPES = ["float16", "bfloat16", "float32", "int8", "int4"]


def product(a, b, dtype, multiply=ac.Mmad, bias=None, pad_to=1):
    """The padding holds 3s, which must not count."""
    (m, k), n, c0 = a.shape, b.shape[1], c0_of(dtype)
    sums = "int32" if "int" in dtype else "float32"
    vector = np.resize(np.append(a, np.full(16 * c0, 3, a.dtype)), oracle.up(k, 16 * c0))
    raw_a = as_bytes(zz(a, c0, filler=3, pad_to=pad_to) if m > 1 else vector, dtype)
    raw_b = as_bytes(zn(b, c0, filler=3), dtype)
    row = np.resize(np.zeros(1, sums) if bias is None else bias, oracle.up(n, 32))

    def body(gm_a, gm_b, gm_bias):
        a2, b2 = placed(gm_a, raw_a.size, "A2", dtype), placed(gm_b, raw_b.size, "B2", dtype)
        if bias is not None:
            in_l1 = placed(gm_bias, row.nbytes, "C1", row.dtype)
            copy_in_turn(at("C2", sums), in_l1, ac.DataCopyParams(1, row.nbytes // 64))
        multiply(co1 := at("CO1", sums), a2, b2, ac.MmadParams(m, n, k))
        return sums_in(co1, m, n, sums)

    return on_cube(body, raw_a, raw_b, row)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 40, 300), (2, 1, 1), (30, 40, 70), (128, 256, 64)])
def test_the_bits_are_matmuls(dtype, shape):
    m, n, k = *shape[:2], oracle.up(shape[2], 2 if dtype == "int4" else 1)
    a, b = draw((m, k), dtype), draw((k, n), dtype, 1)
    c = product(a, b, dtype)
    oracle.assert_same_bits(c, oracle.product(a, b))
    oracle.assert_same_bits(c, aj.matmul(a, b))


@pytest.mark.parametrize(
    ("dtype", "bias_dtype"), [("float16", "float16"), ("bfloat16", "float32"), ("int8", "int32")]
)
@pytest.mark.parametrize("is_named", [False, True])
def test_sums_start_from_the_bias_table_and_go_on(dtype, bias_dtype, is_named):
    a, b, bias = draw((30, 40), dtype), draw((40, 50), dtype, 1), draw(50, bias_dtype, 2)

    def twice(c, a2, b2, params):
        params.cmatrixInitVal, params.cmatrixSource = False, not is_named
        ac.Mmad(c, a2, b2, *[at("C2", c.dtype)] * is_named, params)
        ac.PipeBarrier(ac.PIPE_M)
        ac.Mmad(c, a2, b2, ac.MmadParams(params.m, params.n, params.k, isBias=True))

    expected = oracle.product(np.hstack([a, a]), np.vstack([b, b]), bias)
    oracle.assert_same_bits(product(a, b, dtype, twice, bias), expected)


def test_k_direction_align_pads_the_rows_of_a():
    a, b = draw((40, 36), "float32"), draw((36, 20), "float32", 1)

    def aligned(c, a2, b2, params):
        params.kDirectionAlign = True
        ac.Mmad(c, a2, b2, params)

    oracle.assert_same_bits(product(a, b, "float32", aligned, pad_to=16), oracle.product(a, b))
    assert not np.allclose(product(a, b, "float32", pad_to=16), oracle.product(a, b))


@pytest.mark.parametrize(("ties", "kept"), [("NEAREST_EVEN", 1), ("NEAREST_ZERO", 1 + 2**-11)])
def test_hf32_rounds_the_inputs_while_it_is_on(ties, kept):
    a, b = np.full((2, 1), 1 + 2**-12, np.float32), np.ones((1, 1), np.float32)

    def rounding(is_on):
        def multiply(*arguments):
            ac.SetHF32Mode(ac.HF32Mode.ENABLE)
            ac.SetHF32TransMode(ac.HF32TransMode[ties])
            ac.SetHF32Mode(is_on)
            ac.Mmad(*arguments)
            ac.SetHF32Mode(False)

        return product(a, b, "float32", multiply)[0, 0]

    assert (rounding(True), rounding(False)) == (kept, a[0, 0])


def test_integer_sums_saturate():
    a, b, bias = np.full((2, 32), 100, "i1"), np.full((32, 2), 100, "i1"), np.int32([2**31 - 9, 7])
    with warns("int32-saturated"):
        c = product(a, b, "int8", lambda *at_: ac.Mmad(*at_[:3], (2, 2, 32, 0, True, False)), bias)
    assert c.tolist() == [[2**31 - 1, 320007]] * 2


def test_a_sparse_b_gives_the_dense_product():
    rng, (m, n, k) = np.random.default_rng(0), (20, 40, 128)
    first = rng.integers(0, 3, (n, k // 4))
    places = np.stack([first, rng.integers(first + 1, 4)], axis=-1)
    values, dense = draw((n, k // 4, 2), "int8"), np.zeros((n, k // 4, 4), np.int8)
    np.put_along_axis(dense, places, values, axis=-1)
    pairs = nz((places - [0, 1]).reshape(n, -1), 32).reshape(-1, 4)
    a, packed = draw((m, k), "int8"), nz(values.reshape(n, -1), 32).copy()
    indices = (pairs << [0, 2, 4, 6]).sum(axis=1).astype(np.uint8)

    def body(gm_a, gm_b, gm_indices):
        a2, b2, co1 = placed(gm_a, 32 * k, "A2", "int8"), at("B2", "int8", 1024), at("CO1", "int32")
        b1 = placed(gm_b, packed.size, "B1", "int8")
        idx = placed(gm_indices, indices.size, "B1", "uint8", 8192)
        for half in (0, 1):
            ac.LoadDataWithSparse(b2[half * 3 * 512], b1, idx, ac.LoadData2DParams(3 * half, 3))
        barrier()
        ac.MmadWithSparse(co1, a2, b2, ac.MmadParams(m, n, k))
        return sums_in(co1, m, n, "int32")

    c = on_cube(body, zz(a, 32).copy(), packed, indices)
    np.testing.assert_array_equal(c, oracle.exact(a, dense.reshape(n, k).T))


@pytest.mark.parametrize(
    ("dtype", "shape", "real"),
    [
        ("float16", (32, 32, 16), (20, 24)),  # whole fractals of a tail
        ("float16", (20, 24, 10), (32, 32)),  # their padding counts as zeros
        ("int8", (32, 24, 32), (20, 32)),
    ],
)
def test_junk_reaches_only_the_sums_that_use_it(dtype, shape, real):
    c0, sums = c0_of(dtype), "int32" if dtype == "int8" else "float32"

    def body(gm):
        for rows, address, position in ((20, 0, "A2"), (24, 4096, "B2")):
            l1 = at("A1", dtype, address)
            copy_in_turn(l1, gm, ac.Nd2NzParams(1, rows, 10, 0, 10, 32, 1, 0))
            ac.LoadData(at(position, dtype), l1, ac.LoadData2DParams(0, 2, 1))
        barrier()
        ac.Mmad(co1 := at("CO1", sums), at("A2", dtype), at("B2", dtype), shape)
        return np.hstack(contents(co1, 4096)[1][::4].reshape(2, 32, 16))

    expected = np.ones((32, 32), bool)
    expected[real[0] :, : shape[1]] = expected[: shape[0], real[1] :] = False
    np.testing.assert_array_equal(on_cube(body, draw((24, c0), dtype)), expected)


@pytest.mark.parametrize(("dtype", "is_real"), [("int8", True), ("float16", False)])
def test_zeros_cancel_junk_only_among_integers(dtype, is_real):
    c0 = c0_of(dtype)

    def body(gm):
        a1, b1 = at("A1", dtype), at("B1", dtype, 4096)
        ac.DataCopy(a1, gm, ac.Nd2NzParams(1, 16, 10, 0, 10, 16, 1, 0))
        ac.DataCopy(b1, gm, ac.Nd2NzParams(1, 10, 16, 0, 16, c0, 1, 0))
        barrier()
        ac.LoadData(a2 := at("A2", dtype), a1, (0, 1))
        ac.LoadDataWithTranspose(b2 := at("B2", dtype), b1, (0, 1))
        barrier()
        ac.Mmad(co1 := at("CO1", "int32" if is_real else "float32"), a2, b2, (16, 16, c0))
        return set(contents(co1, 1024)[1])

    assert on_cube(body, draw(160, dtype)) == {is_real}


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (129, 257, 300), (700, 530, 65)])
def test_the_low_level_kernel_gives_matmuls_bits(monkeypatch, threads, shape):
    monkeypatch.setenv("ASCEND_JIT_THREADS", threads)
    a, b = draw(shape[::2], "float16"), draw(shape[:0:-1], "float16", 1)
    with aj.checks(strict=True):
        oracle.assert_same_bits(low_level.launch(a, b), oracle.product(a, b))


def operands(sums="float32", a="float16", b="float16"):
    for position in ("A2", "B2"):
        ac.Fill(at(position, "uint16"), (1, 128, 0, 0))
    barrier()
    return at("CO1", sums), at("A2", a), at("B2", b)


def test_vector_cores_leave_the_calls_to_their_cube_core():
    def body(c):
        co1, *inputs = operands()
        ac.Mmad(co1, *inputs, (16, 16, 16))
        barrier()
        ac.Fixpipe(c, co1, ac.FixpipeParamsV220(16, 16, 16, 16))

    with aj.checks(strict=True):
        run_vector(body, c := np.ones(256, np.float32), kernel_type="KERNEL_TYPE_MIX_AIC_1_2")
    assert not c.any()
    with raises("wrong-mode", "needs a cube core"):
        run_vector(body, c)


def test_vector_cores_leave_it_the_copies_between_l1_and_gm_too():
    def body(c, again):
        co1, *inputs = operands()
        ac.Mmad(co1, *inputs, (16, 16, 16))
        barrier()
        ac.Fixpipe(l1 := at("A1", ac.half), co1, (16, 16, 16, 16, False, "F322F16"))
        copy_in_turn(c, l1, 256)
        copy_in_turn(l1[256], c, 256)  # on a vector core, this would race with the cube's write
        ac.DataCopy(again, l1[256], 256)

    results = np.ones((2, 256), np.float16)
    with aj.checks(strict=True):
        run_vector(body, *results, kernel_type="KERNEL_TYPE_MIX_AIC_1_2")
    assert not results.any()
    with raises("wrong-mode", "DataCopy needs a cube core"):
        run_vector(lambda: ac.DataCopy(at("C2", ac.float32), at("C1", ac.float32), 16))


SIZE = 16, 16, 16
MISUSES = [
    ("bad-dtype", "into float16", lambda: ac.Mmad(*operands("float16"), SIZE)),
    ("bad-dtype", "times int8", lambda: ac.Mmad(*operands(b="int8"), SIZE)),
    ("bad-dtype", "a bias of int32", lambda: ac.Mmad(*operands(), at("C2", "int32"), SIZE)),
    ("bad-shape", "k is 4096", lambda: ac.Mmad(*operands(), (16, 16, 4096))),
    ("bad-config", "unitFlag of 1", lambda: ac.Mmad(*operands(), (*SIZE, 1))),
    (
        "bad-config",
        "GEMV",
        lambda: ac.MmadWithSparse(*operands("int32", "int8", "int8"), (1, 16, 64)),
    ),
    ("bad-address", "1024", lambda: ac.Mmad(at("CO1", "float32", 512), *operands()[1:], SIZE)),
    ("bad-tensor", "in L0A", lambda: ac.Mmad(*operands()[::2], at("B2", "float16"), SIZE)),
    ("out-of-bounds", "L0C", lambda: ac.Mmad(*operands(), (256, 256, 16))),
    ("unwritten-read", "cmatrixInitVal", lambda: ac.Mmad(*operands(), (*SIZE, 0, False, False))),
    ("unwritten-read", "BT", lambda: ac.Mmad(*operands(), (*SIZE, 0, True, False))),
    ("bad-address", "64", lambda: ac.DataCopy(at("C2", "int32", 32), at("C1", "int32"), 16)),
    ("bad-dtype", "float32 or int32", lambda: ac.DataCopy(at("C2", "int8"), at("C1", "int8"), 64)),
]


@pytest.mark.parametrize(("code", "fragment", "body"), MISUSES, ids=[row[1] for row in MISUSES])
def test_a_misuse_is_named(code, fragment, body):
    with raises(code, fragment):
        on_cube(body)


def test_the_older_constructors_mean_what_they_do_in_cxx():
    older = ac.MmadParams(16, 32, 48, True, 0, False, False, False)
    assert older == ac.MmadParams(16, 32, 48, isBias=True)
    assert ac.InitConstValueParams(4, 1.5) == ac.InitConstValueParams(4, 0, 0, 1.5)
