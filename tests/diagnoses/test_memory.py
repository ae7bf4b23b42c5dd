"""Races, unwritten memory and buffers that are too small."""

import numpy as np

from ascend_jit import ascendc as ac
from tests.diagnoses.twins import (
    BOTH,
    HALVES,
    MIX,
    PRODUCT,
    TILING,
    A,
    B,
    check,
    product_of,
    twins,
)
from tests.oracle import small
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    barrier,
    copy_in_turn,
    flush,
    gm_type,
    hand_tiling,
    loaded,
    local,
    queue_of,
    run_body,
    run_vector,
    tensor,
    user_workspace,
    whole_product,
    with_inputs,
)

ONE_TILE = hand_tiling(32, 32, 48, base=(32, 32, 48))


def own_half(mm, a, b, c):
    whole_product(mm, a[ac.GetBlockIdx() * 16 * 48], b, c[ac.GetBlockIdx() * 16 * 32])


# Between cores


@twins("race", "Core 1", "core 0", "another value", "element 0 of")
def test_two_cores_write_different_values(wrong):
    def body(mm, a, b, c):
        row = ac.GetBlockIdx() * 16
        whole_product(mm, a[row * 48], b, c[0 if wrong else row * 32])

    check(body, HALVES, blocks=2)


@twins("equal-writes", "Core 1", "core 0", is_warning=True)
def test_two_cores_write_equal_values(wrong):
    check(blocks=1 + wrong)


def exchange(wrong, reader):
    """One core computes into the workspace, and the other copies that to C."""

    def body(mm, a, b, c):
        if ac.GetBlockIdx() != reader:
            whole_product(mm, a, b, user_workspace())
        if not wrong:
            ac.SyncAll()
        if ac.GetBlockIdx() == reader:
            ac.DataCopy(c, loaded(user_workspace(), 1024), 1024)

    check(body, **BOTH)


RACE = twins("race", "ore 0", "ore 1", "DataCopy", "IterateAll", "SyncAll")
test_a_later_core_reads_without_a_barrier = RACE(lambda wrong: exchange(wrong, 1))
test_an_earlier_core_reads_without_a_barrier = RACE(lambda wrong: exchange(wrong, 0))


@twins("race", "writes", "reads")
def test_a_buffer_is_reused_before_its_reader_is_done(wrong):
    seen = []

    def body(x):
        for turn in range(2):
            if ac.GetBlockIdx() == 0:
                x.SetValue(0, turn)
            flush(x)
            ac.SyncAll()
            seen.append(x.GetValue(0))
            if not wrong:
                ac.SyncAll()

    run_vector(body, np.zeros(8, np.int32), blocks=2, kernel_type="KERNEL_TYPE_MIX_AIV_1_0")
    assert seen == [0, 0, 1, 1]


@twins("race", "Vector core 0", "core 0")
def test_a_flag_set_before_the_work_orders_nothing(wrong):
    c, seen = np.zeros((32, 32), np.float32), []

    @ac.kernel(cube_only=True)
    def fused(a, b, c, workspace):
        c = tensor(c, ac.float32)
        if ac.ASCEND_IS_AIV:
            ac.CrossCoreWaitFlag(3)
            seen.append(c.GetValue(5))
            return
        mm = ac.Matmul(HALF, HALF, FLOAT)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, TILING)
        steps = [
            lambda: whole_product(mm, tensor(a, ac.half), tensor(b, ac.half), c),
            lambda: ac.CrossCoreSetFlag(3, modeId=2, pipe=ac.PIPE_FIX),
        ]
        for step in steps[:: -1 if wrong else 1]:
            step()

    fused[1](A, B, c, np.zeros(2**24, np.uint8))
    assert seen == [PRODUCT[0, 5]] * 2


# Sums over cores

K_HALVES = hand_tiling(32, 32, 48, (32, 32, 32), isBias=1)


def add_share(mm, a, b, c, bias=None, atomic=1):
    depth = ac.GetBlockIdx() * 32
    mm.SetTail(tailK=min(32, 48 - depth))
    with_inputs(mm, a[depth], b[depth * 32])
    if bias is not None:
        mm.SetBias(bias)
    mm.IterateAll(c, atomic)


@twins("atomic-uncleared", "not zero", "Zero C")
def test_an_atomic_add_onto_an_uncleared_result(wrong):
    c = np.full((32, 32), wrong, np.float32)
    run_body(add_share, K_HALVES, A, B, c, blocks=2)
    np.testing.assert_array_equal(c, PRODUCT)


@twins("race", "InitGlobalMemory", "adds to")
def test_clearing_in_the_kernel_needs_a_barrier(wrong):
    def body(mm, a, b, c):
        if ac.GetBlockIdx() == 1:
            ac.InitGlobalMemory(c, 1024, 0)
        if not wrong:
            ac.SyncAll()
        add_share(mm, a, b, c)

    c = np.ones((32, 32), np.float32)
    run_body(body, K_HALVES, A, B, c, **BOTH)
    np.testing.assert_array_equal(c, PRODUCT)


@twins("race", "Core 1", "core 0")
def test_split_k_without_the_atomic(wrong):
    check(lambda *tensors: add_share(*tensors, atomic=not wrong), K_HALVES, blocks=2)


@twins("bias-repeated", "Core 1", "core 0", "twice")
def test_a_bias_on_every_share_of_k(wrong):
    bias, c = small(32, "float32"), np.zeros((32, 32), np.float32)

    def body(mm, a, b, c, bias):
        add_share(mm, a, b, c, bias if wrong or ac.GetBlockIdx() == 0 else None)

    run_body(body, K_HALVES, A, B, c, bias, blocks=2)
    np.testing.assert_array_equal(c, PRODUCT + bias)


# Unwritten memory


@twins("unwritten-output", "rows 16-31 x columns 0-31", "blockDim")
def test_too_few_blocks(wrong):
    check(own_half, HALVES, blocks=2 - wrong)


@twins("unwritten-output", "rows 16-31 x columns 16-31")
def test_a_tile_that_is_never_copied_out(wrong):
    def body(mm, a, b, c):
        row, tile = ac.GetBlockIdx() * 16, local(256)
        with_inputs(mm, a[row * 48], b)
        for column in (0, 16):
            mm.Iterate()
            mm.GetTensorC(tile, 0, True)
            if not (wrong and row and column):
                copy_in_turn(c[row * 32 + column], tile, ac.DataCopyParams(16, 2, 0, 2))
        mm.End()

    check(body, HALVES, types=TO_UB, **BOTH)


@twins("unread-input", "rows 16-31 x columns 0-47", is_warning=True)
def test_a_forgotten_offset_into_an_input(wrong):
    def body(mm, a, b, c):
        row = ac.GetBlockIdx() * 16
        whole_product(mm, a if wrong else a[row * 48], b, c[row * 32])

    check(body, HALVES, np.tile(PRODUCT[:16], (2, 1)) if wrong else PRODUCT, blocks=2)


@twins("unread-input", "nothing calls SetBias", is_warning=True)
def test_a_forgotten_bias(wrong):
    def body(mm, a, b, c, bias):
        if not wrong:
            mm.SetBias(bias)
        whole_product(mm, a, b, c)

    c = np.zeros((32, 32), np.float32)
    run_body(body, hand_tiling(32, 32, 48, isBias=1), A, B, c, np.ones(32, np.float32))
    assert (c - PRODUCT == (not wrong)).all()


def test_a_bias_that_is_absent_zero_or_turned_off_is_not_forgotten():
    for size, value, is_off in ((64, 1, False), (32, 0, False), (32, 1, True)):

        def body(mm, a, b, c, _, is_off=is_off):
            if is_off:
                mm.DisableBias()
            whole_product(mm, a, b, c)

        c = np.zeros((32, 32), np.float32)
        run_body(body, hand_tiling(32, 32, 48, isBias=1), A, B, c, np.full(size, value, "f4"))
        assert (c == PRODUCT).all()


@twins("unwritten-read", "workspace", "nothing wrote 512 of the 1024")
def test_reading_workspace_that_nothing_wrote(wrong):
    def body(mm, a, b, c):
        mm.SetTail(16 if wrong else 32)
        whole_product(mm, a, b, user_workspace())
        ac.DataCopy(c, loaded(user_workspace(), 1024), 1024)

    check(body, **MIX)


@twins("unwritten-read", "Add reads", "TQue<VECIN>")
def test_summing_into_a_tensor_that_was_never_cleared(wrong):
    def body(x):
        total = local(8)
        if not wrong:
            ac.Duplicate(total, 0, 8)
        ac.Add(total, total, loaded(x, 8), 8)
        copy_in_turn(x, total, 8)

    x = np.arange(8, dtype=np.float32)
    run_vector(body, x)
    assert x.tolist() == list(range(8))


@twins("unwritten-read", "puts junk", "only the latest tile")
def test_ub_keeps_only_the_latest_tile(wrong):
    def body(mm, a, b, c):
        whole = local(1024)
        with_inputs(mm, a, b)
        while mm.Iterate():
            mm.GetTensorC(whole)
        copy_in_turn(c, whole, 1024)

    check(body, TILING if wrong else ONE_TILE, types=TO_UB, **MIX)


@twins("unwritten-read", "TSCM")
def test_an_operand_in_l1_that_is_half_filled(wrong):
    def body(mm, a, b, c):
        l1 = local(32 * 48, ac.half, "TSCM")
        ac.DataCopy(l1, a, ac.Nd2NzParams(1, 16 if wrong else 32, 48, 0, 48, 32, 1, 0))
        whole_product(mm, l1, b, c)

    check(body, types=(ac.MatmulType("TSCM", "NZ", ac.half), HALF, FLOAT), **MIX)


@twins("stale-input", "SetValue", "SetTensorA again")
def test_an_input_rewritten_without_a_new_set_tensor(wrong):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).Iterate()
        mm.GetTensorC(c)
        barrier()
        a.SetValue(0, A[0, 0])
        flush(a)
        if not wrong:
            mm.SetTensorA(a)
        mm.IterateAll(c)

    check(body)


@twins("stale-input", "L0A", "Call End")
def test_a_new_a_while_the_old_one_stays_in_l0(wrong):
    def body(mm, a, b, c):
        for row in (0, 16):
            with_inputs(mm, a[row * 48], b).IterateAll(c[row * 32])
            if not wrong:
                mm.End()

    config = ac.GetMMConfig("CONFIG_NORM", ac.MatmulShapeParams(16, 32, 48, 16, 16, 48))
    tiling = hand_tiling(32, 32, 48, (16, 32, 48), (16, 16, 48), usedCoreNum=1)
    check(body, tiling, config=ac.GetMatmulApiTiling(HALF, HALF, FLOAT, FLOAT, config))


# Bounds


@twins("out-of-bounds", "holds 960", "padding")
def test_nd_align_without_its_padding(wrong):
    c = np.ones((32, 30 if wrong else 32), np.float32)
    types = HALF, HALF, gm_type("float32", "ND_ALIGN")
    run_body(whole_product, hand_tiling(32, 30, 48), A, B[:, :30].copy(), c, types=types)
    np.testing.assert_array_equal(c, PRODUCT * (np.arange(32) < 30))


def one_tile_through(size, is_sequential, tiling=ONE_TILE):
    def body(mm, a, b, c):
        tile = local(size)
        with_inputs(mm, a, b)
        while mm.Iterate():
            mm.GetTensorC(tile, 0, is_sequential)
        copy_in_turn(c, tile, 1024)

    check(body, tiling, types=TO_UB, **MIX)


@twins("out-of-bounds", "needs 1024", "baseM * baseN")
def test_a_destination_smaller_than_the_tile(wrong):
    one_tile_through(1024 - 8 * wrong, True)


@twins("out-of-bounds", "TQue<VECIN>", "holds 256")
def test_a_tile_written_to_its_place_in_a_small_local_tensor(wrong):
    one_tile_through(*((256, False, TILING) if wrong else (1024, False)))


@twins("past-edge", "DataCopy", "columns 24-39 of the 32")
def test_a_strided_copy_that_wraps_into_the_next_row(wrong):
    def body(x):
        ac.DataCopy(local(32), x[24 if wrong else 16], ac.DataCopyParams(2, 2, 2, 0))

    run_vector(body, np.zeros((4, 32), np.float32))


@twins("past-declared-size", "sized at 1535", is_warning=True)
def test_passing_the_declared_size(wrong):
    check(
        lambda mm, a, b, c: whole_product(mm, tensor(a.GetPhyAddr(), ac.half, 1536 - wrong), b, c)
    )


@twins("read-only", "writable")
def test_a_read_only_result(wrong):
    c = np.zeros((32, 32), np.float32)
    c.flags.writeable = not wrong
    run_body(whole_product, TILING, A, B, c)


@twins("in-place", "buffer of its own", is_warning=True)
def test_a_result_over_its_own_input(wrong):
    x, y = small((32, 32)), np.zeros((32, 32), np.float16)

    def body(mm, x, y):
        whole_product(mm, x, x, x if wrong else y)

    run_body(body, hand_tiling(32, 32, 32), x, y, types=(HALF, HALF, HALF))


@twins("rows-overlap", "pitch of 32", is_warning=True)
def test_input_rows_that_run_into_each_other(wrong):
    product_of(
        lambda mm, *rest: (
            mm.SetOrgShape(32, 32, 32 if wrong else 48, 48),
            whole_product(mm, *rest),
        )
    )


@twins("on-chip-overflow", "196640", "196608")
def test_more_than_ub_holds(wrong):
    run_vector(lambda: [queue_of("VECIN", size) for size in (96 * 1024, 96 * 1024 + wrong)])


@twins("on-chip-overcommitted", "buffer 2", is_warning=True)
def test_a_second_buffer_that_does_not_fit_but_is_never_used(wrong):
    run_vector(lambda: queue_of("VECIN", 128 * 1024, 1 + wrong).AllocTensor(ac.half))


@twins("on-chip-overflow", "AllocTensor", "buffer 2")
def test_using_that_second_buffer(wrong):
    def body():
        queue = queue_of("VECIN", (128 if wrong else 96) * 1024, 2)
        assert queue.AllocTensor(ac.half).GetSize() == queue.AllocTensor(ac.half).GetSize()

    run_vector(body)


@twins("system-workspace-written", "GetUserWorkspace", is_warning=True)
def test_results_in_the_system_workspace(wrong):
    def body(mm, a, b, c):
        system = tensor(ac.GetSysWorkSpacePtr(), ac.float32)
        whole_product(mm, a, b, system if wrong else user_workspace())

    product_of(body, **MIX)


@twins("workspace-layout", "16777216 bytes leave the kernel none", is_warning=True)
def test_a_host_that_forgot_the_users_part(wrong):
    kernel = ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY")
    array = np.zeros(2**24 + (0 if wrong else 32), np.uint8)
    kernel(lambda workspace: ac.Fill(tensor(workspace, ac.half), 16, 1))[1](array)
    assert array.view(np.float16).sum() == 16


@twins("bad-printf", "takes 2 values, and it got 1")
def test_printf_with_a_value_missing(wrong):
    run_vector(lambda: ac.printf("%d %d", *range(2 - wrong)))


@twins("printf-mismatch", "%d takes an integer", is_warning=True)
def test_printf_with_a_float_for_an_integer(wrong):
    run_vector(lambda: ac.printf("%d", 1.5 if wrong else 1))


@twins("dump-too-large", "30721 int8", "30720 bytes", is_warning=True)
def test_a_dump_that_a_chip_would_drop(wrong):
    run_vector(lambda x: ac.DumpTensor(x, 0, 30720 + wrong), np.zeros(2**15, np.int8))
