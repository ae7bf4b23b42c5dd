"""What an A2 asks of copies, fills and tensors beyond their fields' ranges."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.machine.cores import current_core
from tests.cube.fractals import at, contents, on_cube
from tests.diagnoses.twins import twins
from tests.support import (
    barrier,
    hand_tiling,
    loaded,
    local,
    raises,
    run_body,
    run_vector,
    tensor,
    warns,
)


def beside_a_matmul(body, *arrays):
    run_body(lambda _, *ends: body(*ends), hand_tiling(16, 16, 32), *arrays, cube_only=False)


def halves(count=8192):
    return np.ones(count, np.float16)


def padding_of(runs, padding, dtype="float16"):
    def body(x):
        ac.DataCopyPad(ub := local(32, x.dtype), x, runs, padding)
        barrier()
        ac.DataCopy(x, ub, x.dtype.c0)

    run_vector(body, x := np.zeros(32 // np.dtype(dtype).itemsize, dtype))
    return x[-1]


@pytest.mark.parametrize(
    ("runs", "padding", "dtype", "expected"),
    [
        (ac.DataCopyParams(1, 16), ac.DataCopyPadParams(True, 0, 2, 0x3C00), "float16", 1),
        (ac.DataCopyParams(1, 16), (True, 0, 2, 0xC0000000), "float32", -2),
        (ac.DataCopyParams(1, 16), ac.DataCopyPadParams(True, 0, 2, -3), "int8", -3),
        (ac.DataCopyExtParams(1, 16), (True, 0, 2, 3), "float16", 3),
    ],
)
def test_the_older_padding_holds_bits(runs, padding, dtype, expected):
    assert padding_of(runs, padding, dtype) == expected


@twins("not-on-a2", "Give 0x3e00", is_warning=True)
def test_the_older_padding_is_no_float(wrong):
    padding = ac.DataCopyPadParams(True, 0, 2, 1.5 if wrong else 0x3E00)
    assert padding_of(ac.DataCopyParams(1, 16), padding) == 1.5


@twins("not-on-a2", "0x7", "takes only 0", is_warning=True)
def test_the_pad_register_has_no_64_bits(wrong):
    def body(x):
        ac.SetPadValue(7 * wrong, ac.int64)
        ac.DataCopyPad(local(4, ac.int64), x, (1, 8, 0, 0), (False, 0, 3, 0))

    run_vector(body, np.ones(1, np.int64))


def to_l1(params, x=None):
    on_cube(lambda gm: ac.DataCopy(at("A1", gm.dtype), gm, params), halves() if x is None else x)


@pytest.mark.parametrize("name", ["ndNum", "dstNzNStride"])
def test_a_field_that_starts_at_0_in_cxx_must_be_given(name):
    params = ac.Nd2NzParams(nValue=16, dValue=16, srcDValue=16, dstNzC0Stride=16)
    setattr(params, ({"ndNum", "dstNzNStride"} - {name}).pop(), 1)
    with pytest.warns(aj.AscendWarning, match=f"{name} is left out"):
        to_l1(params)
    setattr(params, name, 1)
    with aj.checks(strict=True):
        to_l1(params)


@twins("not-on-a2", "no int64 from ND to NZ", is_warning=True)
def test_nz_has_no_64_bits(wrong):
    to_l1((1, 16, 8, 0, 8, 16, 1, 0), np.ones(128, np.int64 if wrong else np.int32))


@twins("not-on-a2", "dstNzMatrixStride is 264", is_warning=True)
def test_each_nz_matrix_starts_on_a_block(wrong):
    to_l1((2, 16, 16, 256, 16, 16, 1, 264 if wrong else 272))


@twins("rows-overlap", "dstNzMatrixStride of 128", is_warning=True)
def test_nz_matrices_may_interleave_but_not_overlap(wrong):
    to_l1((2, 16, 32, 512, 32, 32, 1, 128 if wrong else 256))


@pytest.mark.parametrize(
    ("fields", "dtype", "fragment"),
    [
        ((1, 16, 32, 512, 32, 16, 1, 0), "float16", "stride between them"),
        ((1, 16, 32, 0, 32, 16, 1, 0), "float32", "16 elements wide"),
        ((1, 8, 32, 0, 32, 16, 2, 0), "float16", "other than 1"),
        ((1, 256, 16, 0, 32, 256, 1, 0), "float16", "over 255 rows"),
    ],
)
def test_nz_in_ub_warns_where_the_vendors_code_leaves_its_page(fields, dtype, fragment):
    def to_ub(fields, dtype):
        run_vector(lambda x: ac.DataCopy(local(4096, x.dtype), x, fields), np.ones(8192, dtype))

    with aj.checks(strict=True):
        to_ub((1, 16, 32, 0, 48, 16, 1, 0), "float16")
    with pytest.warns(aj.AscendWarning, match=fragment):
        to_ub(fields, dtype)


def from_ub(extent, position="TSCM"):
    return lambda x: ac.DataCopy(local(1024, ac.half, position), loaded(x, 1024), extent)


@twins("not-on-a2", "REGIST_MATMUL_OBJ first", is_warning=True)
def test_ub_reaches_l1_only_through_a_matmul(wrong):
    (run_vector if wrong else beside_a_matmul)(from_ub(256), halves())


@twins("not-on-a2", "this is 2 of 16 x 16", is_warning=True)
def test_ub_sends_one_matrix_to_l1(wrong):
    beside_a_matmul(from_ub((1 + wrong, 16, 16, 256, 16, 16, 1, 256)), halves())


@twins("unconfirmed-on-a2", "only the first 512", is_warning=True)
def test_ub_sends_rows_without_gaps_to_l1(wrong):
    beside_a_matmul(from_ub((1, 16, 16, 0, 32 if wrong else 16, 16, 1, 0)), halves())


@twins("not-on-a2", "only into L1", is_warning=True)
def test_there_is_no_nz_within_ub(wrong):
    fields = 1, 16, 16, 0, 16, 16, 1, 0
    beside_a_matmul(from_ub(fields, "VECOUT" if wrong else "TSCM"), halves())


def through_l1(x):
    ac.DataCopy(l1 := local(256, ac.half, "A1"), x, 256)
    barrier()
    ac.DataCopy(x[256], l1, 256)


@twins("not-on-a2", "needs a cube core", is_warning=True)
def test_vector_cores_alone_have_no_l1(wrong):
    (run_vector if wrong else on_cube)(through_l1, halves())


@twins("not-on-a2", "does nothing on a vector core", is_warning=True)
def test_a_matmuls_client_cannot_empty_l1(wrong):
    run_body(lambda _, x: through_l1(x), hand_tiling(16, 16, 32), halves(), cube_only=not wrong)


@twins("not-on-a2", "copies nothing into BT", is_warning=True)
def test_the_enhanced_form_does_not_reach_the_bias_table(wrong):
    def body(x):
        ac.DataCopy(l1 := at("C1", ac.float32), x, 16)
        barrier()
        more = [ac.DataCopyEnhancedParams()] * wrong
        ac.DataCopy(at("C2", ac.float32), l1, ac.DataCopyParams(1, 1), *more)

    on_cube(body, np.ones(16, np.float32))


@twins("unconfirmed-on-a2", "starts 32 bytes from its src", is_warning=True)
def test_a_copy_within_ub_may_interleave_but_not_overlap(wrong):
    def body(x):
        ub = loaded(x, 128)
        ac.DataCopy(ub[16], ub, (2, 2 if wrong else 1, 1, 1))

    run_vector(body, halves())


@twins("unconfirmed-on-a2", "from byte 3", "multiple of 2", is_warning=True)
def test_a_copy_to_ub_starts_on_an_element(wrong):
    run_vector(lambda x: loaded(tensor(x.GetPhyAddr() + 2 + wrong, ac.half), 16), halves())


@twins("unconfirmed-on-a2", "not int64", is_warning=True)
def test_slices_have_no_64_bits(wrong):
    x, slices = np.ones(16, np.int64 if wrong else np.int32), [(0, 7, 0, 1, 16)]
    run_vector(lambda x: ac.DataCopy(local(16, x.dtype), x, slices, slices), x)


@twins("not-on-a2", "1537 rows", is_warning=True)
def test_slices_lie_in_at_most_1536_rows(wrong):
    slices = [(0, 15, 0, 1, 16), (0, 1535 + wrong, 0, 1, 1537)]
    run_vector(lambda x: ac.DataCopy(local(2**15, ac.half), x, slices, slices, 2), halves(2**15))


@pytest.mark.parametrize("count", [5, 1024, 2500])
def test_a_fill_follows_the_atomic_mode(count):
    def body(x):
        ac.SetAtomicAdd(ac.float32)
        ac.Fill(x, count, 2)
        ac.SetAtomicNone()

    run_vector(body, x := np.arange(2600, dtype=np.float32))
    np.testing.assert_array_equal(x, np.arange(2600) + 2 * (np.arange(2600) < count))


@twins("unconfirmed-on-a2", "follows an InitBuffer", is_warning=True)
def test_a_fill_comes_before_the_buffers(wrong):
    def body(x):
        if wrong:
            local(8)
        ac.Fill(x, 16, 0)

    run_vector(body, halves())


@pytest.mark.parametrize(
    ("dtype", "code"), [("int8", "not-on-a2"), ("bfloat16", "unconfirmed-on-a2")]
)
def test_a_fill_warns_of_a_type_that_its_page_lacks(dtype, code):
    with warns(code):
        run_vector(lambda x: ac.InitGlobalMemory(x.ReinterpretCast(dtype), 16, 0), x := halves())
    assert not x[:8].any()


def wait_for(event):
    ac.SetFlag(0, event=event)
    ac.WaitFlag(0, event=event)


@twins("pipe-race", "DataCopy on PIPE_MTE2 writes", "which Fill on", is_warning=True)
def test_a_buffer_waits_for_a_fills_values_to_leave_ub(wrong):
    def body(x):
        ac.Fill(x, 16, 0)
        if not wrong:
            wait_for(ac.HardEvent.MTE3_MTE2)
        ac.DataCopy(local(16, ac.half), x[16], 16)

    run_vector(body, halves())


@twins("pipe-race", "Fill on PIPE_V writes", "HardEvent::MTE3_V", is_warning=True)
def test_only_a_fill_with_another_value_waits_for_the_one_before(wrong):
    def body(x):
        ac.Fill(x, 16, 2)
        ac.Fill(x[16].ReinterpretCast(ac.int32), 8, 0x40004000)
        if not wrong:
            wait_for(ac.HardEvent.MTE3_V)
        ac.Fill(x[32], 16, 3)

    run_vector(body, x := halves(64))
    assert x[::16].tolist() == [2, 2, 3, 1]


@twins("not-on-a2", "no atomic mode for uint32", is_warning=True)
def test_the_atomic_modes_have_no_unsigned_types(wrong):
    run_vector(lambda: (ac.SetAtomicAdd(ac.uint32 if wrong else ac.int32), ac.SetAtomicNone()))


@twins("not-on-a2", "CO2", is_warning=True)
def test_co2_is_not_on_the_chip(wrong):
    def body():
        ac.TQue("CO2", 1)  # a kernel for several chips may hold one that it leaves unused
        ac.Duplicate(local(16, ac.half, "CO2" if wrong else "VECOUT"), 1, 16)

    run_vector(body)


@twins("unconfirmed-on-a2", "no CACHE_MODE_PERSISTENT", is_warning=True)
def test_nothing_persists_in_l2(wrong):
    run_vector(lambda x: x.SetL2CacheHint(ac.CacheMode(4 if wrong else 0)), halves())


def test_an_address_may_be_kept_as_an_integer():
    def body(x, table):
        table.SetValue(0, x[2].GetPhyAddr())
        table.SetValue(1, int(x.GetPhyAddr()) + 12)
        first, second, from_host = (tensor(table.GetValue(i), ac.int32) for i in range(3))
        first.SetValue(0, second.GetValue(0) + from_host.GetValue(1))

    x = np.array([1, 20, 0, 300], np.int32)
    run_vector(body, x, np.array([0, 0, x.ctypes.data], np.uint64))
    assert x.tolist() == [1, 20, 320, 300]


@pytest.mark.parametrize(("number", "fragment"), [(0, "null pointer"), (4096, "not 4096")])
def test_any_other_integer_is_no_address(number, fragment):
    with raises("bad-address", fragment):
        run_vector(lambda: tensor(number, ac.half).GetValue(0))


def test_the_scalar_unit_reaches_each_int4():
    values = np.arange(-8, 8)

    def body(packed):
        gm, ub = packed.ReinterpretCast(ac.int4), local(64, ac.int4)
        for index in range(16):
            ub.SetValue(15 - index, gm.GetValue(index))
        for index in range(1, 16):
            gm.SetValue(index, ub.GetValue(index))

    run_vector(body, packed := aj.pack_int4(values))
    assert aj.unpack_int4(packed).tolist() == [-8, *values[-2::-1]]


def test_the_store_config_is_kept():
    def body():
        assert ac.GetStoreAtomicConfig() == (0, 0)
        ac.SetStoreAtomicConfig(type=ac.AtomicDtype.ATOMIC_F16, op=ac.AtomicOp.ATOMIC_SUM)
        assert ac.GetStoreAtomicConfig() == (2, 0)

    run_vector(body)


def l0(position):
    return at(position, ac.half)


LISTS = [
    ("Nd2NzParams.nValue", lambda x: ac.DataCopy(l0("A1"), x, ac.Nd2NzParams(1, [16]))),
    ("field 2 of its braces", lambda x: ac.LoadData(l0("A2"), x, (0, [1], 1))),
    ("l1H", lambda x: ac.LoadData(l0("A2"), l0("A1"), ac.LoadData3DParamsV2([0] * 4, [1]))),
    (
        "LoadData3DParamsV2.filterW",
        lambda x: ac.LoadData(l0("A2"), l0("A1"), ac.LoadData3DParamsV2([0] * 4, filterW=[1])),
    ),
    ("field 1", lambda x: ac.LoadDataWithTranspose(l0("A2"), l0("A1"), ([0], 1))),
    ("MmadParams.m", lambda x: ac.Mmad(at("CO1", "f32"), l0("A2"), l0("B2"), ac.MmadParams([1]))),
    ("nSize", lambda x: ac.Fixpipe(x, at("CO1", "f32"), ac.FixpipeParamsV220(np.ones(2, int)))),
    ("blockLen", lambda x: ac.DataCopy(l0("A1"), x, ac.DataCopyParams(1, [1]))),
]


@pytest.mark.parametrize(("fragment", "body"), LISTS, ids=[row[0] for row in LISTS])
def test_a_list_in_a_field_is_named(fragment, body):
    with raises("bad-argument", fragment):
        on_cube(body, halves())


def test_padded_runs_reach_l1_with_no_vector_work():
    def body(x):
        l1, ub, core = local(512, ac.half, "TSCM"), loaded(x, 512), current_core()
        core.issued = issued = []
        ac.DataCopyPad(l1, ub, (16, 32, 0, 0), (1, 16, 16, 0, 16, 16, 1, 0))
        assert {operation.pipe for operation, _, _ in issued} == {ac.PIPE_MTE3}
        assert contents(l1, 512)[1].all()

    beside_a_matmul(body, halves())


def test_doubles_are_moved_and_never_computed_with():
    def body(x):
        ub = loaded(x, 4).ReinterpretCast("double")
        ub.SetValue(index=3, value=ub(0) + ub.GetValue(index=1))
        ac.DataCopy(x[4], ub, 4)

    run_vector(body, x := np.resize([0.1, 0.2, 1e300, 0], 8))
    assert x[4:].tolist() == [0.1, 0.2, 1e300, 0.1 + 0.2]
    with raises("bad-dtype", "Duplicate", "not float64"):
        run_vector(lambda: ac.Duplicate(local(4, ac.float64), 0, 4))
