"""What one call of a Matmul leaves for the next: flags, L0's contents and constant shapes."""

from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.diagnoses.test_matmul_rules import DUAL, SHARED, STEPS, doubted, forbidden, register
from tests.diagnoses.twins import MIX, TILING, A, B, check, twins
from tests.oracle import exact, small
from tests.support import FLOAT, HALF, hand_tiling, run_body, whole_product, with_inputs


def constant(*shapes, config=ac.CFG_NORM, types=(HALF, HALF, FLOAT)):
    return ac.GetMatmulApiTiling(
        *types, None, replace(config, **vars(ac.MatmulShapeParams(*shapes)))
    )


# Flags


def signal(flag):
    if ac.ASCEND_IS_AIV:
        ac.CrossCoreSetFlag(flag, modeId=0, pipe=ac.PIPE_MTE3)
        ac.CrossCoreWaitFlag(flag)


@twins("reserved-flag", "flag 9", "enableMixDualMaster", is_warning=True)
def test_flag_9_under_dual_master(wrong):
    register((HALF, HALF, FLOAT, FLOAT, DUAL), body=lambda mm: signal(8 + wrong))


@twins("reserved-flag", "flag 9", "ibShare on both", is_warning=True)
def test_flag_9_with_both_operands_shared(wrong):
    register((SHARED if wrong else HALF, SHARED, FLOAT), body=lambda mm: signal(9))


def start(mm, a, b, c, is_awaited=True):
    with_inputs(mm, a, b).IterateAll(c, waitIterateAll=is_awaited, sync=False)


@twins("unpaired-flag", "no WaitIterateAll takes it", is_warning=True)
def test_a_flag_that_is_asked_for_and_never_taken(wrong):
    check(lambda *given: start(*given, is_awaited=wrong), **MIX)


@twins("missing-wait", "IterateAll is synchronous", is_warning=True)
def test_a_synchronous_call_before_the_wait(wrong):
    def body(mm, a, b, c):
        start(mm, a, b, c)
        if not wrong:
            mm.WaitIterateAll()
        whole_product(mm, a, b, c)
        if wrong:
            mm.WaitIterateAll()

    check(body, **MIX)


@twins("flag-overflow", "16 calls", is_warning=True)
def test_too_many_calls_before_their_waits(wrong):
    def body(mm, a, b, c):
        for _ in range(15 + wrong):
            start(mm, a, b, c)
        for _ in range(15 + wrong):
            mm.WaitIterateAll()

    check(body, **MIX)


# L0


@forbidden("never taken", "its buffer in L0C")
def test_a_tile_is_skipped_with_no_unit_flag(wrong):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).Iterate()
        if not wrong:
            mm.GetTensorC(c)
        whole_product(mm, a, b, c)

    check(body, STEPS, config=ac.CFG_MDL)


def two_products(ends, n=32, config=ac.CFG_NORM, changes_a=False):
    a, b, c = small((2, 16, 48)), small((2, 48, n), seed=1), np.zeros((2, 16, n), np.float32)

    def body(mm, a, b, c):
        for index in (0, 1):
            with_inputs(mm, a[changes_a * index * 768], b[index * 48 * n])
            mm.IterateAll(c[index * 16 * n])
            if ends:
                mm.End()

    run_body(body, None, a, b, c, config=constant(16, n, 48, 16, 16, 48, config=config))
    np.testing.assert_array_equal(c, exact(a if changes_a else a[0], b))


@twins("stale-input", "L0B", "Call End", is_warning=True)
def test_a_new_b_while_the_old_one_stays_in_l0(wrong):
    two_products(ends=not wrong)


def test_l0_keeps_neither_a_wide_b_nor_anything_if_it_is_shared():
    with aj.checks(strict=True):
        two_products(False, n=48)
        two_products(False, config=replace(ac.CFG_NORM, isA2B2Shared=True), changes_a=True)


# Constant shapes


@forbidden("N = 33", "a single block of 32")
def test_a_tail_beyond_the_only_constant_block(wrong):
    config = constant(32, 24, 48, 16, 32, 16)
    run_body(lambda mm: mm.SetTail(64, 32 + wrong), None, config=config)


@forbidden("A constant tiling needs the Norm, MDL or IBShare")
def test_a_constant_tiling_of_another_template(wrong):
    config = ac.GetBasicConfig(16, 16, 16) if wrong else ac.CFG_NORM
    check(tiling=None, config=constant(32, 32, 48, 16, 16, 16, config=config))


@forbidden("A batch needs its run-time tiling")
def test_a_batch_with_a_null_tiling(wrong):
    types = [replace(kind, layout="NORMAL") for kind in (HALF, HALF, FLOAT)]
    config = constant(32, 32, 48, 16, 16, 32, types=types)
    run_body(lambda mm: None, None if wrong else TILING, types=types, config=config)


@forbidden("Init sends its tiling")
def test_a_null_tiling_for_init_in_mix(wrong):
    config = constant(32, 32, 48, 16, 16, 32)
    run_body(lambda mm: mm.Init(None), None, config=config, cube_only=not wrong)


@doubted("SetTail has cut off")
def test_a_tail_before_the_chunk_where_k_starts(wrong):
    def body(mm, a, b, c):
        top = 16 * ac.GetBlockIdx()
        mm.SetTail(tailK=k)
        whole_product(mm, a[top * 48], b, c[top * 32])

    k, config = 16 if wrong else 32, ac.GetMDLConfig(enableKdimReorderLoad=True)
    tiling = hand_tiling(32, 32, 48, (16, 32, 48), (16, 16, 16), stepKa=1, stepKb=1)
    with aj.checks(ignore="unread-input"):
        check(body, tiling, exact(A[:, :k], B[:k]), config=config, blocks=2)


# The callbacks' data


@doubted("enableReuse = False")
def test_an_address_for_callbacks_that_is_never_given(wrong):
    def body(mm, a, b, c):
        if not wrong:
            mm.SetSelfDefineData(a.GetPhyAddr())
        whole_product(mm, a, b, c)

    check(body, config=ac.GetNormalConfig(isMsgReuse=False), **MIX)


def data_seen(is_late, cube_only):
    seen = []

    def body(mm, a, b, c):
        mm.SetSelfDefineData(1 if is_late else 2)
        with_inputs(mm, a, b)
        while mm.Iterate():
            if is_late:
                mm.SetSelfDefineData(2)
            mm.GetTensorC(c)

    callbacks = ac.MatmulCallBackFunc(lambda *given: seen.append(given[-1]))
    run_body(
        body, TILING, A, B, np.zeros(1100, np.float32), callbacks=callbacks, cube_only=cube_only
    )
    return set(seen)


@twins("settings-lost", "SetSelfDefineData", is_warning=True)
def test_data_for_callbacks_after_the_tensors_in_mix(wrong):
    assert data_seen(wrong, cube_only=False) == {1 if wrong else 2}


@pytest.mark.parametrize("is_late", [False, True])
def test_data_for_callbacks_acts_at_once_on_a_cube_core(is_late):
    assert data_seen(is_late, cube_only=True) == {2}
