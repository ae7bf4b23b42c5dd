"""Asynchronous results, barriers, flags and deadlock."""

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit.regress import launch
from tests.diagnoses.twins import BOTH, HALVES, MIX, PRODUCT, TILING, A, B, check, twins
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    WORKSPACE,
    copy_in_turn,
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

TILE_ROWS = ac.DataCopyParams(16, 2, 0, 2)


def iterate_all_then_copy(is_awaited=True, waits=True):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(user_workspace(), 0, False, is_awaited, sync=False)
        if waits:
            mm.WaitIterateAll()
        ac.DataCopy(c, loaded(user_workspace(), 1024), 1024)

    check(body, **MIX)


@twins("missing-wait", "DataCopy reads", "WaitIterateAll")
def test_reading_c_before_its_wait(wrong):
    iterate_all_then_copy(waits=not wrong)


@twins("call-order", "waitIterateAll=True", "hangs")
def test_waiting_for_a_call_that_will_not_answer(wrong):
    iterate_all_then_copy(is_awaited=not wrong)


@twins("missing-wait", "SetValue writes", "still reads")
def test_changing_an_input_before_the_wait(wrong):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(c, 0, False, True, sync=False)
        for step in [mm.WaitIterateAll, lambda: a.SetValue(0, 9)][:: -1 if wrong else 1]:
            step()

    check(body, **MIX)


def iterate_asynchronously(workspace=lambda: user_workspace()[ac.GetBlockIdx() * 512], **changes):
    def body(mm, a, b, c):
        row, tile = ac.GetBlockIdx() * 16, local(256)
        if workspace:
            mm.SetWorkspace(workspace())
        with_inputs(mm, a[row * 48], b).Iterate(sync=False)
        for column in changes.get("columns", (0, 16)):
            mm.AsyncGetTensorC(tile)
            if changes.get("waits", True):
                mm.WaitGetTensorC()
            copy_in_turn(c[row * 32 + column], tile, TILE_ROWS)

    check(body, HALVES, types=TO_UB, **BOTH)


def changed_if(wrong, **changes):
    iterate_asynchronously(**changes if wrong else {})


@twins("no-workspace", "2048 bytes", "SetWorkspace")
def test_asynchronous_tiles_with_no_workspace(wrong):
    changed_if(wrong, workspace=None)


@twins("short-workspace", "2048 bytes", "has 1024")
def test_asynchronous_tiles_with_a_short_workspace(wrong):
    changed_if(wrong, workspace=lambda: user_workspace()[2**18 - 256])


@twins("race", "ore 0", "ore 1", "workspace")
def test_asynchronous_tiles_in_a_shared_workspace(wrong):
    changed_if(wrong, workspace=user_workspace)


@twins("call-order", "all 2 have been taken")
def test_taking_more_tiles_than_there_are(wrong):
    changed_if(wrong, columns=(0, 16, 16))


@twins("missing-wait", "WaitGetTensorC")
def test_reading_a_tile_before_its_wait(wrong):
    changed_if(wrong, waits=False)


# Deadlock


@twins("deadlock", "Core 0, core 1 and core 2", "SyncAll waits for core 3, which returned")
def test_a_spare_core_that_skips_the_barrier(wrong):
    def body():
        if not (wrong and ac.GetBlockIdx() == 3):
            ac.SyncAll()

    run_vector(body, blocks=4, kernel_type="KERNEL_TYPE_MIX_AIV_1_0")


@twins("deadlock", "25 blocks", "at most 24")
def test_a_barrier_among_more_blocks_than_a_chip_has(wrong):
    run_vector(ac.SyncAll, blocks=24 + wrong, kernel_type="KERNEL_TYPE_MIX_AIC_1_2")


@twins("deadlock", "CrossCoreWaitFlag(4)", "CrossCoreWaitFlag(5)", "is waiting too")
def test_cores_that_wait_for_each_others_flag(wrong):
    def body():
        own, other = (4, 5) if ac.ASCEND_IS_AIC else (5, 4)
        steps = [
            lambda: ac.CrossCoreSetFlag(own, modeId=2, pipe=ac.PIPE_MTE3),
            lambda: ac.CrossCoreWaitFlag(other),
        ]
        for step in steps[:: -1 if wrong else 1]:
            step()

    run_vector(body, kernel_type="KERNEL_TYPE_MIX_AIC_1_2")


@twins("deadlock", "waits for the cube core, which core 0 holds", "SyncAll")
def test_a_barrier_while_an_iterate_loop_holds_the_cube(wrong):
    def body(mm, a, b, c):
        row = ac.GetBlockIdx() * 16
        with_inputs(mm, a[row * 48], b)
        while mm.Iterate():
            mm.GetTensorC(c[row * 32])
        if not wrong:
            mm.End()
        ac.SyncAll()

    check(body, HALVES, **BOTH)


@twins("deadlock", "holds all 1", "FreeTensor")
def test_a_tensor_that_is_never_freed(wrong):
    def body():
        queue = queue_of("VECIN", 32)
        for _ in range(2):
            tile = queue.AllocTensor(ac.half)
            if not wrong:
                queue.FreeTensor(tile)

    run_vector(body)


@twins("deadlock", "MTE2_V event 1")
def test_waiting_for_an_event_that_was_not_set(wrong):
    run_vector(lambda: (ac.SetFlag(0, event="MTE2_V"), ac.WaitFlag(wrong, event="MTE2_V")))


@twins("deadlock", "GetValue", "element 3", "no other core")
def test_polling_a_value_that_nothing_will_change(wrong):
    def body(flags):
        while not flags.GetValue(3):
            pass

    run_vector(body, np.full(8, not wrong, np.int32), blocks=2)


def test_a_long_loop_over_one_value_is_no_deadlock():
    def body(x):
        x.SetValue(1, sum(x.GetValue(0) for _ in range(3000)))
        left = [3000]
        while left[0]:
            left[0] -= x.GetValue(0)

    x = np.ones(2, np.int32)
    run_vector(body, x)
    assert x[1] == 3000


@twins("deadlock", "cube core 0", "ASCEND_IS_AIV")
def test_a_cube_core_that_never_serves(wrong):
    @ac.kernel
    def register(workspace):
        if not wrong or ac.ASCEND_IS_AIV:
            mm = ac.Matmul(HALF, HALF, FLOAT)
            ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, TILING)

    register[1](WORKSPACE)


# Cores that work together

SHARES_B = HALF, ac.MatmulType("GM", "ND", ac.half, ibShare=True), FLOAT


@twins("ibshare-mismatch", "1 times and core 1 0 times", "fakeMsg")
def test_ibshare_with_unequal_counts(wrong):
    def body(mm, a, b, c):
        if not (wrong and ac.GetSubBlockIdx()):
            with_inputs(mm, a, b).IterateAll(c, fakeMsg=ac.GetSubBlockIdx() == 1)

    check(body, types=SHARES_B, **BOTH)


@twins("ibshare-mismatch", "-1536 elements", "same B")
def test_ibshare_with_different_shared_data(wrong):
    def body(mm, a, b, c):
        index = ac.GetBlockIdx()
        whole_product(mm, a[index * 768], b[wrong * index * 1536], c[index * 512])

    c = np.zeros((32, 32), np.float32)
    run_body(body, HALVES, A, np.stack([B, -B]), c, types=SHARES_B, **BOTH)
    np.testing.assert_array_equal(c, PRODUCT)


@twins("reserved-flag", "flag 1", "Use 2 or more")
def test_a_flag_that_matmul_uses(wrong):
    def body(mm):
        ac.CrossCoreSetFlag(2 - wrong, modeId=1, pipe=ac.PIPE_MTE3)
        ac.CrossCoreWaitFlag(2 - wrong)

    run_body(body, TILING, **BOTH)


@twins("vector-code-skipped", "ASCEND_IS_AIC")
def test_vector_code_after_registering_in_cube_only(wrong):
    @ac.kernel(cube_only=True)
    def fill(x, workspace):
        if wrong or ac.ASCEND_IS_AIC:
            mm = ac.Matmul(HALF, HALF, FLOAT)
            ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, TILING)
        if wrong or ac.ASCEND_IS_AIV:
            ac.InitGlobalMemory(tensor(x, ac.int32)[8 * ac.GetBlockIdx()], 8, 7)

    x = np.zeros(16, np.int32)
    fill[1](x, WORKSPACE)
    assert (x == 7).all()


@twins("deadlock", "Core 1", "which core 0 holds", "Call End")
def test_an_iterate_loop_that_never_ends_its_hold(wrong):
    def body(mm, a, b, c):
        row = 16 * ac.GetBlockIdx()
        with_inputs(mm, a[row * 48], b)
        while mm.Iterate():
            mm.GetTensorC(c[row * 32])
        if not wrong:
            mm.End()

    check(body, HALVES, **BOTH)


@twins("too-many-blocks", "24 blocks", "Ascend910B3", "at most 20", is_warning=True)
def test_a_barrier_for_more_blocks_than_a_cases_chip_runs(wrong):
    barrier = ac.kernel(lambda a, b, c: ac.SyncAll())
    launch(barrier, A, B, soc="Ascend910B3", block_dim=24 if wrong else 20)
