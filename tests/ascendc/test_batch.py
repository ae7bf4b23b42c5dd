import itertools
from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host
from tests import oracle
from tests.diagnoses.twins import twins
from tests.oracle import exact, small
from tests.support import (
    HALF,
    copy_in_turn,
    hand_tiling,
    ignoring,
    local,
    raises,
    run_body,
    user_workspace,
    warns,
)

LESS, LARGE, SINGLE = list(ac.BatchMode)[1:]
AXES = {"BSNGD": (0, 3, 1, 2, 4), "SBNGD": (3, 0, 1, 2, 4), "BNGS1S2": (0, 1, 2, 3, 4)}


def types(inputs="NORMAL", result="NORMAL", trans_b=False, formats=("ND", "ND")):
    a = ac.MatmulType("GM", formats[0], ac.half, False, inputs)
    b = ac.MatmulType("GM", formats[0], ac.half, trans_b, inputs)
    return a, b, ac.MatmulType("GM", formats[1], ac.float32, False, result)


def config(mode=LESS, is_bias_batch=True, n_batch=False):
    params = ac.MatmulBatchParams(n_batch, mode, is_bias_batch)
    return ac.GetMMConfig(ac.MatmulConfigMode.CONFIG_NORM, params)


def five_axis_tiling(m, n, k, a, b, c, batch_num, **fields):
    """`a`, `b` and `c` are each tensor's (B, N, G)."""
    sizes = [(axes[0], rows, *axes[1:], d) for axes, rows, d in ((a, m, k), (b, n, k), (c, m, n))]
    names = [name for name in ac.TCubeTiling().to_dict() if "LayoutInfo" in name]
    fields |= dict(zip(names, itertools.chain(*sizes), strict=True))
    return hand_tiling(m, n, k, BatchNum=batch_num, **fields)


def stored(bngsd, layout):
    return np.ascontiguousarray(bngsd.transpose(AXES[layout]))


def one_call(batches, trans_b=False, **options):
    """A kernel body for either mode. Its third tensor, if any, is the bias."""

    def body(mm, a, b, *rest):
        mm.SetTensorA(a)
        mm.SetTensorB(b, trans_b)
        if len(rest) == 2:
            mm.SetBias(rest[0])
        if ac.GetTaskRatio() == 1:
            mm.SetBatchNum(*batches)
            mm.SetNBatchOutNum(2)  # which SINGLE_BATCH ignores
            mm.IterateBatch(rest[-1], False, 0, False, **options)
        elif ac.GetBlockIdx() == 0:
            mm.IterateBatch(rest[-1], *batches, False, **options)

    return body


@pytest.mark.parametrize("cube_only", [True, False])
@pytest.mark.parametrize(
    ("bias", "mode", "expected"),
    [
        (None, SINGLE, [7, 10, 15, 22, 67, 78, 91, 106]),
        (range(100, 900, 100), LESS, [107, 210, 315, 422, 567, 678, 791, 906]),
        ([100, 200], LARGE, [107, 210, 115, 222, 167, 278, 191, 306]),
    ],
)
def test_neighbours_share_and_the_bias_may_be_reused(bias, mode, expected, cube_only):
    values, c = np.arange(1, 9, dtype=np.float16), np.zeros(8, np.float32)
    arrays = [values, values, *([np.float32(bias)] if bias else []), c]
    options = {"types": types(), "config": config(mode, not bias or len(bias) > 2)}
    tiling = hand_tiling(1, 2, 2, isBias=1, BatchNum=4)
    run_body(one_call((4, 2)), tiling, *arrays, cube_only=cube_only, **options)
    assert c.tolist() == expected


@pytest.mark.parametrize(
    ("result", "b_g", "c_g", "bias", "expected"),
    [
        ("BNGS1S2", 2, 2, None, [1, 3, 5, 11, 4, 2, 8, 6]),
        ("BSNGD", 2, 2, None, [1, 3, 4, 2, 5, 11, 8, 6]),
        ("BSNGD", 2, 1, None, [5, 5, 13, 17]),
        ("BSNGD", 2, 1, [100, 200], [105, 205, 113, 217]),
        ("BSNGD", 1, 2, None, [1, 3, 3, 7, 5, 11, 7, 15]),
    ],
)
def test_known_bsngd_results(result, b_g, c_g, bias, expected):
    a, c = np.arange(1, 9, dtype=np.float16), np.zeros(len(expected), np.float32)
    b = np.float16([1, 0, 0, 1, 1, 1, 2, -1] if b_g == 2 else [1, 0, 1, 1])
    tiling = five_axis_tiling(2, 2, 2, (1, 1, 2), (1, 1, b_g), (1, 1, c_g), 2, isBias=1)
    arrays = [a, b, *([np.float32(bias)] if bias else []), c]
    run_body(one_call((2, b_g), True), tiling, *arrays, types=types("BSNGD", result, True))
    assert c.tolist() == expected


@pytest.mark.parametrize(("inputs", "result"), list(itertools.product(AXES, AXES)))
@pytest.mark.parametrize(("b_g", "c_g"), [(3, 3), (1, 3), (3, 1)])
def test_iterate_n_batch_covers_every_pair_of_layouts(inputs, result, b_g, c_g):
    m, n, k = 19, 35, 24
    a, b = small((2, 2, 3, m, k), seed=1), small((2, 2, b_g, n, k), seed=2)
    bias = small((2, 2, c_g, 1, n), "float32", 3)
    products = exact(a, b.swapaxes(-1, -2))
    expected = stored((products if c_g == 3 else products.sum(2, keepdims=True)) + bias, result)
    c = np.zeros(expected.shape, np.float32)

    def body(mm, a, b, bias, c):
        if ac.GetBlockIdx() == 0:
            mm.SetWorkspace(c)
            mm.SetTensorA(a)
            mm.SetTensorB(b, True)
            mm.SetBias(bias)
            mm.IterateNBatch(4, 3, b_g, False, sync=False, waitIterateBatch=True)
            mm.WaitIterateBatch()

    tiling = five_axis_tiling(m, n, k, (2, 2, 3), (2, 2, b_g), (2, 2, c_g), 3, isBias=1)
    options = {"types": types(inputs, result, True), "config": config(n_batch=True)}
    run_body(
        body, tiling, stored(a, inputs), stored(b, inputs), bias, c, cube_only=False, **options
    )
    np.testing.assert_array_equal(c, expected)


def test_get_batch_tensor_c_gives_each_step_in_turn_and_no_more():
    a, b, c = small((4, 5, 8), seed=1), small((4, 6, 8), seed=2), np.zeros((4, 5, 6), np.float32)
    corners = []

    def body(mm, a, b, c):
        mm.SetWorkspace(c)
        mm.SetTensorA(a)
        mm.SetTensorB(b, True)
        mm.IterateNBatch(2, 2, 2, False, sync=False)
        for _ in range(3):
            corners.append(mm.GetBatchTensorC(2, 2, sync=False).GetValue(0))

    tiling = five_axis_tiling(5, 6, 8, *[(1, 4, 1)] * 3, 2)
    options = {"types": types("BNGS1S2", "BNGS1S2", True), "config": config(n_batch=True)}
    with raises("call-order", "no step"):
        run_body(body, tiling, a, b, c, cube_only=False, **options)
    assert corners == exact(a, b.swapaxes(1, 2))[::2, 0, 0].tolist()


@pytest.mark.parametrize("b_axes", [(2, 1, 1), (1, 3, 1)])
def test_heads_and_batches_broadcast(b_axes):
    axes = (2, 3, 1)
    a, b = small((*axes, 5, 8), seed=1), small((*b_axes, 6, 8), seed=2)
    c = np.zeros((*axes, 5, 6), np.float32)
    tiling = five_axis_tiling(5, 6, 8, axes, b_axes, axes, 6)
    body = one_call((6, int(np.prod(b_axes))), True)
    run_body(body, tiling, a, b, c, types=types("BNGS1S2", "BNGS1S2", True))
    np.testing.assert_array_equal(c, exact(a, b.swapaxes(-1, -2)))


def test_nz_matrices_and_matrix_strides():
    a, b, c = (
        small((6, 32, 40), seed=1),
        small((3, 40, 24), seed=2),
        np.zeros((3, 32 * 32), np.float32),
    )
    tiling, expected = hand_tiling(32, 24, 40, BatchNum=3), exact(a[::2], b)
    nz = [np.array([oracle.to_nz(matrix) for matrix in x]) for x in (a[::2], b)]
    run_body(one_call((3, 3)), tiling, *nz, c, types=types(formats=("NZ", "NZ")))
    np.testing.assert_array_equal(c, [oracle.to_nz(matrix, 16).ravel() for matrix in expected])
    c = np.zeros((3, 32, 24), np.float32)
    run_body(one_call((3, 3), matrixStrideA=2 * 32 * 40), tiling, a, b, c, types=types())
    np.testing.assert_array_equal(c, expected)


def test_a_sum_over_several_groups_gets_the_bias_only_in_the_first():
    a, b, c = (
        np.ones((4, 1, 1), np.float16),
        np.ones((4, 1, 1), np.float16),
        np.zeros(2, np.float32),
    )
    tiling = five_axis_tiling(1, 1, 1, (1, 2, 2), (1, 2, 2), (1, 2, 1), 4, isBias=1)
    with warns("bias-first-group-only"):
        arrays = a, b, np.float32([10, 20]), c
        run_body(one_call((4, 4)), tiling, *arrays, types=types("BNGS1S2", "BNGS1S2"))
    assert c.tolist() == [12, 2]

    def twice(mm, a, b, bias, c):
        one_call((2, 2))(mm, a, b, bias, c)
        one_call((2, 2))(mm, a, b, c[1])

    with warns("atomic-uncleared"), ignoring("unread-input"):
        run_body(twice, tiling, *arrays, types=types("BNGS1S2", "BNGS1S2"))
    assert c.tolist() == [24, 4]


@pytest.mark.parametrize(
    ("fragment", "operands", "settings"),
    [
        ("Bias reuse", types(), config(SINGLE, False)),
        ("needs batch layouts", types("NONE", "NONE"), config(LESS, False)),
        ("all three NORMAL", types("BSNGD", "BSNGD"), config(LARGE)),
        ("same batch layout", (HALF, *types()[1:]), config()),
        ("Norm template", types(), ac.CFG_MDL),
        ("cannot be NZ", types("SBNGD", formats=("NZ", "ND")), config()),
    ],
)
def test_illegal_configurations_are_refused(fragment, operands, settings):
    with raises("bad-config", fragment):
        ac.Matmul(*operands, config=settings)


@pytest.mark.parametrize(
    ("mode", "side", "needed"),
    [(LESS, 256, 2 * 262144), (LARGE, 368, 541696), (LESS, 255, 2 * 262144)],
)
def test_data_that_breaks_its_modes_l1_condition_is_refused(mode, side, needed):
    a, c = np.zeros((2, side, side), np.float16), np.zeros((2, side, side), np.float32)
    tiling = hand_tiling(side, side, side, BatchNum=2)
    with raises("batch-exceeds-l1", f"{needed} bytes", "524160"):
        run_body(one_call((2, 2)), tiling, a, a, c, types=types(), config=config(mode))
    run_body(
        one_call((2, 2)), tiling, a, a, c, types=types(), config=config(ac.BatchMode(mode + 1))
    )


@pytest.mark.parametrize(
    ("code", "fragment", "cube_only", "call"),
    [
        (
            "bad-batch",
            "reads 3 and 3 as enPartialSum",
            True,
            lambda mm, c: mm.IterateBatch(c, 3, 3, False),
        ),
        ("bad-batch", "In MIX", False, lambda mm, c: mm.IterateBatch(c, False, 0, False)),
        ("bad-batch", "only in CUBE_ONLY", False, lambda mm, c: mm.SetBatchNum(3, 3)),
        ("bad-batch", "only in CUBE_ONLY", False, lambda mm, c: mm.SetNBatchOutNum(2)),
        ("bad-batch", "missing", False, lambda mm, c: mm.IterateBatch(c, 3, 3)),
        ("bad-batch", "divide", False, lambda mm, c: mm.IterateBatch(c, 3, 2, False)),
        ("bad-batch", "BatchNum of 4", False, lambda mm, c: mm.IterateBatch(c, 5, 5, False)),
        ("bad-batch", "enSequentialWrite", False, lambda mm, c: mm.IterateBatch(c, 3, 3, True)),
        ("out-of-bounds", "A[3]", False, lambda mm, c: mm.IterateBatch(c, 4, 1, False)),
        ("out-of-bounds", "C[0..2]", False, lambda mm, c: mm.IterateBatch(c[4], 3, 3, False)),
        (
            "out-of-bounds",
            "isBiasBatch",
            False,
            lambda mm, c: (mm.SetBias(c[40]), mm.IterateBatch(c, 3, 3, False)),
        ),
        ("bad-config", "isNBatch", False, lambda mm, c: mm.IterateNBatch(1, 3, 3, False)),
        ("bad-config", "Call IterateBatch", True, lambda mm, c: mm.IterateAll(c)),
        ("call-order", "nothing to wait", False, lambda mm, c: mm.WaitIterateBatch()),
    ],
)
def test_batch_misuses_are_diagnosed(code, fragment, cube_only, call):
    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        call(mm, c)

    a, c = small((3, 4, 4)), np.zeros((3, 4, 4), np.float32)
    with raises(code, fragment):
        run_body(
            body,
            hand_tiling(4, 4, 4, BatchNum=4, isBias=1),
            a,
            a,
            c,
            types=types(),
            cube_only=cube_only,
        )


def test_g_broadcasts_only_from_one():
    a, c = small((4, 4, 4)), np.zeros((4, 4, 4), np.float32)
    tiling = five_axis_tiling(4, 4, 4, (1, 1, 4), (1, 1, 2), (1, 1, 4), 4)
    with raises("bad-batch", "G is 4 against 2"):
        run_body(one_call((4, 2)), tiling, a, a, c, types=types("BNGS1S2", "BNGS1S2"))


def test_the_tiler_refuses_a_five_axis_batch_that_overfills_l1():
    tiler, tiling = host.BatchMatmulTiling(), host.TCubeTiling()
    tiler.SetShape(128, 128, 128)
    tiler.SetBatchNum(4)
    assert tiler.GetTiling(tiling) == -1
    assert "524288 bytes" in tiler.last_error
    assert "SetBatchNum(3)" in tiler.last_error
    tiler.SetBatchInfoForNormal(4, 4, 128, 128, 128)
    assert tiler.GetTiling(tiling) == 0
    assert (tiling.BatchNum, tiler.GetCoreNum()) == (4, (1, 1, 1, 1, 1))


@pytest.mark.parametrize(("mode", "slot"), [(LESS, 16), (SINGLE, 5)])
def test_a_tail_shortens_the_results_slots_only_if_products_go_one_by_one(mode, slot):
    a, b, c = small((3, 5, 8)), small((3, 8, 16), seed=1), np.zeros((3, slot, 16), np.float32)

    def body(mm, *tensors):
        mm.SetTail(5)
        one_call((3, 3))(mm, *tensors)

    run_body(body, hand_tiling(16, 16, 8, BatchNum=3), a, b, c, types=types(), config=config(mode))
    np.testing.assert_array_equal(c[:, :5], exact(a, b))


def steps_through_ub(c_format, is_sequential=False):
    """Two steps of two 5 x 6 results, as they arrive in UB."""
    a, b = small((4, 5, 8), seed=1), small((4, 6, 8), seed=2)
    c = np.zeros((4, 5, 8), np.float32)

    def body(mm, a, b, c):
        mm.SetWorkspace(user_workspace())
        mm.SetTensorA(a)
        mm.SetTensorB(b, True)
        mm.IterateNBatch(2, 2, 2, is_sequential, sync=False)
        tile = local(80)
        for step in range(2):
            mm.GetBatchTensorC(tile, 2, 2, sync=False)
            copy_in_turn(c[step * 80], tile, 80 if c_format == "ND_ALIGN" else 56)

    *inputs, result = types("BNGS1S2", "BNGS1S2", True, ("ND", c_format))
    options = {"types": (*inputs, replace(result, position="VECIN")), "cube_only": False}
    tiling = five_axis_tiling(5, 6, 8, *[(1, 4, 1)] * 3, 2)
    run_body(body, tiling, a, b, c, config=config(n_batch=True), **options)
    return c, exact(a, b.swapaxes(1, 2))


@pytest.mark.parametrize("is_sequential", [False, True])
def test_steps_of_an_nd_align_result_are_padded(is_sequential):
    c, expected = steps_through_ub("ND_ALIGN", is_sequential)
    np.testing.assert_array_equal(c, np.pad(expected, [(0, 0), (0, 0), (0, 2)]))


def test_unaligned_steps_into_ub_need_nd_align():
    with aj.checks(strict=True), raises("not-on-a2", "rows of 6", "ND_ALIGN"):
        steps_through_ub("ND")


@twins("unconfirmed-on-a2", "1 to 4", is_warning=True)
def test_batch_sizes_out_of_the_ratio_of_g(wrong):
    a, b, c = small((1, 16, 8)), small((4, 16, 8), seed=1), np.zeros((5, 16, 16), np.float32)
    tiling, count = five_axis_tiling(16, 16, 8, (1, 1, 1), (1, 1, 4), (1, 1, 4), 4), 4 >> wrong
    options = {"types": types("BNGS1S2", "BNGS1S2", True), "config": config()}
    with ignoring("unread-input"):
        run_body(one_call((1, count), True), tiling, a, b, c, **options)
    np.testing.assert_array_equal(c[:count], exact(a, b[:count].swapaxes(1, 2)))
