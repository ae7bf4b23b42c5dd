"""Launches, their arguments, and the calls that a kernel makes."""

from __future__ import annotations  # so ConstExpr is tried as a string too

import importlib

import asc
import asc.lib.runtime as rt
import numpy as np
import pytest
from asc.runtime import config

import ascend_jit as aj
from tests.oracle import exact, small
from tests.pyasc.programs.matmuls import (
    GM,
    ND,
    WORKSPACE,
    hand_tiling,
    registered,
    tensor_at,
    tiler_for,
    tiling_of,
)
from tests.support import ignoring, raises, warns


@asc.jit(debug=True, opt_level=3)
def roll_call(seen: asc.ConstExpr, registers: asc.ConstExpr[bool], workspace, tiling):
    if registers:
        half = tensor_at(asc.GlobalAddress(workspace._emulated, asc.half))
        registered(half, half, GM, asc.TPipe(), workspace, tiling)
    seen.append((int(asc.get_block_idx()), bool(asc.ascend_is_aic()), int(tiling.share_mode)))
    tiling.share_mode = 1


@pytest.mark.parametrize(
    ("registers", "options", "cores", "is_cube"),
    [
        (True, {}, 6, False),
        (True, {"matmul_cube_only": True}, 3, True),
        (False, {"always_compile": True, "stream": None}, 3, False),
        (True, {"kernel_type": config.KernelType.MIX_AIC_1_1}, 3, False),
        (False, {"kernel_type": config.KernelType.MIX_AIC_HARD_SYNC}, 3, True),
    ],
)
def test_modes_and_private_structs(registers, options, cores, is_cube):
    seen, tiling = [], hand_tiling()
    roll_call[3, rt.current_stream()](seen, registers, WORKSPACE, tiling=tiling, **options)
    assert seen == [(index, is_cube, 0) for index in range(cores)]
    assert tiling.share_mode == 0 and type(tiling.m) is int


@asc.jit
def store(out, value):
    tensor_at(out + 1).set_value(0, value)


def test_bad_launches():
    out = np.zeros(2, np.int32)
    for blocks in (0, -1, (0, None)):
        with pytest.raises(ValueError, match="number of blocks"):
            store[blocks](out, 1)
    for value in ([1], "1", None, np.zeros(1, bool), asc.half):
        with pytest.raises(TypeError, match="`value` is"):
            store[1](out, value)
    with pytest.raises(TypeError, match="missing a required argument"):
        store[1](out)
    with pytest.raises(RuntimeError, match="`fast`"):
        store[1](out, 1, fast=True)
    with pytest.raises(RuntimeError, match="`fast`"):
        asc.jit(fast=True)
    with pytest.raises(RuntimeError, match="`debug`"):
        asc.jit(lambda debug: None)
    with raises("int-overflow", "`value`"):
        store[1](out, 2**31)


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("float64", 0.1, float(np.float32(0.1))),
        ("float64", np.float64(0.1), 0.1),
        ("float16", 3, 3),
        ("int64", np.int64(2**40), 2**40),
        ("uint8", -1, 255),
        ("int16", True, 1),
    ],
)
def test_scalars_reach_arrays_in_place_even_strided_ones(dtype, value, expected):
    memory = np.zeros(4, dtype)
    store[1](memory[::2], value)
    assert memory.tolist() == [0, 0, expected, 0]
    assert getattr(asc, dtype).sizeof() == memory.itemsize


def in_kernel(body, *arrays, **options):
    """Launch plain Python, `body(workspace, *tensors)`, on one block."""

    @asc.jit
    def kernel(workspace, a, b, c):
        body(workspace, tensor_at(a), tensor_at(b), tensor_at(c))

    kernel[1](WORKSPACE, *arrays, *arrays[-1:] * (3 - len(arrays)), **options)


def doubled(order):
    """`order(pipe)` comes between the vector call and the copy out."""

    def body(workspace, x, *_):
        pipe, buffer = asc.TPipe(), asc.TBuf()
        pipe.init_buffer(buf=buffer, len=32)
        tile = buffer.get(asc.float32)
        asc.data_copy(tile, x, 8)
        asc.set_flag(asc.HardEvent.MTE2_V)
        asc.wait_flag(asc.HardEvent.MTE2_V)
        asc.muls(tile, tile, 2, count=8)
        order(pipe)
        asc.data_copy(x, tile, 8)

    x = np.ones(8, np.float32)
    in_kernel(body, x)
    return x.tolist()


def test_flags_order_two_pipes():
    def order(pipe, event=asc.HardEvent.V_MTE3):
        taken = pipe.alloc_event_id(event)
        free = pipe.fetch_event_id(event=event)
        asc.set_flag(event, free)
        asc.wait_flag(event=event, event_id=free)
        pipe.release_event_id(taken, event)
        assert (int(taken), int(free), int(pipe.fetch_event_id(event))) == (0, 1, 0)

    assert doubled(order) == [2] * 8


def test_a_barrier_covers_only_its_own_pipe():
    assert doubled(lambda _: asc.pipe_barrier(asc.PipeID.PIPE_ALL)) == [2] * 8
    with aj.checks(strict=True), raises("pipe-race", "Muls on PIPE_V", "SetFlag is set_flag"):
        doubled(lambda _: asc.pipe_barrier(asc.PipeID.PIPE_V))
    with warns("not-on-a2"):
        in_kernel(lambda *_: asc.pipe_barrier(asc.PipeID.PIPE_MTE4), np.zeros(1))


@pytest.mark.parametrize("options", [{}, {"dcci_dst": asc.DcciDst.CACHELINE_OUT}])
def test_a_scalar_leaves_the_data_cache_when_it_is_cleaned(options):
    def body(workspace, x, y, _, cleans=True):
        buffer = asc.TBuf()
        asc.TPipe().init_buffer(buf=buffer, len=32)
        x.set_value(0, 5)
        if cleans:
            asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, x, **options)
        asc.data_copy(buffer.get(asc.int32), x, 8)
        y.set_value(0, buffer.get(asc.int32).get_value(0))

    x, y = np.zeros(8, np.int32), np.zeros(1, np.int32)
    in_kernel(body, x, y)
    assert y == 5
    with warns("stale-cache"):
        in_kernel(lambda *given: body(*given, cleans=False), x, y)


def test_views_queues_and_strided_copies():
    def body(workspace, x, y, _):
        queue = asc.TQue(pos=asc.TPosition.VECIN, depth=2)
        asc.TPipe().init_buffer(queue, num=2, len=64)
        for start in (0, 8):
            tile = queue.alloc_tensor(asc.float_)
            asc.data_copy(tile, x[start], asc.DataCopyParams(2, 1, src_stride=1))
            queue.enque(tile)
        first, second = queue.deque(asc.float32), queue.deque(asc.float32)
        asc.leaky_relu(dst=first, src=first, scalar=0.5, count=16)
        asc.add(second[8:], second[8:], second, 8)
        second[8].set_value(1, x[2:][3].get_value(1))
        asc.data_copy(y, first, count=16)
        asc.data_copy(y[16:], second, 16)

    x, y = np.arange(-8, 24, dtype=np.float32), np.zeros(32, np.float32)
    in_kernel(body, x, y)
    expected = np.concatenate([x[:8] / 2, x[16:24], x[8:16], x[24:] + x[8:16]])
    expected[25] = x[6]
    np.testing.assert_array_equal(y, expected)


def test_local_tensor_auto_allocates_once_for_each_place():
    @asc.jit
    def filled(value):
        tensor = asc.LocalTensorAuto(asc.int32, 8192)  # a sixth of UB
        asc.duplicate(tensor, value, 8)
        return tensor

    @asc.jit
    def kernel(out, unrolled: asc.ConstExpr[int]):
        for i in range(100):
            first, second = filled(i), filled(1)
            tensor_at(out).set_value(0, first.get_value(0) + second.get_value(0))
        for _ in asc.static_range(unrolled):
            filled(0)

    out = np.zeros(1, np.int32)
    kernel[1](out, 4)
    assert out[0] == 100
    with raises("on-chip-overflow", "LocalTensorAuto"):
        kernel[1](out, 5)


@pytest.mark.parametrize(
    ("misuse", "kind", "fragment"),
    [
        (lambda x: x[0:4], RuntimeError, "no stop or step"),
        (lambda x: x[::2], RuntimeError, "no stop or step"),
        (lambda x: x.__setitem__(0, 1), RuntimeError, "set_value"),
        (lambda x: x[99].get_value(0), Exception, "out-of-bounds"),
        (lambda x: asc.GlobalTensor()[1:], Exception, "set_global_buffer"),
        (lambda x: x.set_l2_cache_hint, AttributeError, "GlobalTensor.set_l2_cache_hint is not"),
        (lambda x: asc.bfloat16, AttributeError, "asc.bfloat16 is not emulated"),
        (lambda x: asc.adv.softmax, AttributeError, "asc.adv.softmax is not emulated"),
        (lambda x: asc.CubeFormat.ZZ, AttributeError, "CubeFormat.ZZ is not emulated"),
        (lambda x: asc.adv.MatmulConfig(fast=1), AttributeError, "MatmulConfig.fast is not"),
        (lambda x: asc.leaky_relu(x, x, 1, mask=8), ValueError, "asc.leaky_relu with mask"),
        (lambda x: importlib.import_module("asc.codegen"), ImportError, "asc.codegen is not"),
    ],
)
def test_misuse_and_missing_parts_are_named_at_the_users_line(misuse, kind, fragment):
    with pytest.raises(kind, match=fragment) as caught:
        in_kernel(lambda workspace, x, *_: misuse(x), np.zeros(8, np.float32))
    assert "Core 0, " in str(caught.value)


def with_matmul(body, a, b, c, *, transposed=False, **keywords):
    """Run `body(matmul, c)` on one vector core, with A and B set."""
    dtype = {"float16": "DT_FLOAT16", "float32": "DT_FLOAT", "int8": "DT_INT8"}[a.dtype.name]
    tiling = tiling_of(tiler_for(*c.shape, a.shape[1], 1, dtype))

    def registering(workspace, a, b, c):
        kinds = ((a.dtype,), (b.dtype, transposed), (c.dtype,))
        matmul = asc.adv.Matmul(*(asc.adv.MatmulType(GM, ND, *kind) for kind in kinds), **keywords)
        asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
        if asc.get_sub_block_idx() == 0:
            matmul.set_hf32(tiling.m == 16)
            matmul.set_tensor_a(a)
            matmul.set_tensor_b(b, transpose=transposed)
            body(matmul, c)
            matmul.set_hf32(False)

    in_kernel(registering, a, b, c)
    return c


def test_iterate_all_takes_its_arguments_in_pyascs_order():
    def body(matmul, c):
        matmul.set_single_shape(32, 32, 16)
        matmul.disable_bias()
        matmul.iterate_all(c, 1, False, None, True)
        matmul.wait_iterate_all()

    a, b, c = small((32, 32)), small((32, 32), seed=1), np.ones((32, 32), np.float32)
    mdl = asc.adv.MatmulConfig(do_norm=False, do_multi_data_load=True)
    with ignoring("atomic-uncleared"):
        with_matmul(body, a, b, c, transposed=True, matmul_config=mdl)
    np.testing.assert_array_equal(c, exact(a[:, :16], b[:, :16].T, 1))
    assert (mdl.is_bias_batch, mdl.batch_mode) == (True, 1)


@pytest.mark.filterwarnings("ignore:.*SetHF32 only for CUBE_ONLY")
def test_hf32_when_asked():
    a, b = np.full((16, 16), 1 + 2**-15, np.float32), np.eye(16, dtype=np.float32)
    assert (with_matmul(lambda mm, c: mm.iterate_all(c), a, b, np.zeros_like(a)) == 1).all()


def test_quantised_result():
    def body(matmul, c):
        matmul.set_quant_scalar(int(np.float32(0.5).view(np.uint32)))
        matmul.iterate_all(c)

    a, b = small((32, 32), "int8"), small((32, 32), "int8", seed=1)
    with pytest.warns(UserWarning, match="tiling-mismatch"):  # tiled for a float32 C
        c = with_matmul(body, a, b, np.zeros((32, 32), np.float16))
    np.testing.assert_array_equal(c, exact(a, b) / 2)


@pytest.mark.filterwarnings("ignore:.*tiling-mismatch")
@pytest.mark.parametrize(
    ("misuse", "fragment"),
    [
        (lambda mm, c: mm.iterate_all(c, en_atomic=4), "en_atomic is 4"),
        (lambda mm, c: mm.get_tensor_c(c, -1), "en_atomic is -1"),
        (lambda mm, c: mm.iterate_all(c, wait_iterate_all=True), "sync=False"),
        (lambda mm, c: mm.iterate_batch(c, 1, 1, False, wait_iterate_batch=True), "sync=False"),
        (lambda mm, c: mm.iterate_batch(c, 1, 1, True), "en_sequential_write=False"),
        (lambda mm, c: mm.set_bias(c), "int32 bias"),
    ],
)
def test_value_errors(misuse, fragment):
    a = small((32, 32), "int8")
    with pytest.raises(ValueError, match=fragment):
        with_matmul(misuse, a, a, np.zeros((32, 32), np.float16))


def test_iterate_is_no_condition():
    a = small((32, 32))
    with raises("pyasc-rejects", "with matmul.iterate() as count"):
        with_matmul(lambda mm, c: bool(mm.iterate()), a, a, np.zeros((32, 32), np.float32))


def test_a_scale_for_each_column():
    @asc.jit(matmul_cube_only=True)
    def kernel(a, scales, c, tiling, workspace):
        matmul = registered(tensor_at(a), tensor_at(c), GM, asc.TPipe(), workspace, tiling)
        matmul.set_quant_vector(quant_vector=tensor_at(scales))
        matmul.set_tensor_a(tensor_at(a))
        matmul.set_tensor_b(tensor_at(a))
        matmul.iterate_all(tensor_at(c))

    a, c = small((64, 64), "int8"), np.zeros((64, 64), np.float16)
    scales, tiling = np.tile(np.float32([0.5, 2]), 32), hand_tiling()
    tiling.used_core_num = 1
    tiling.m = tiling.n = tiling.k_a = tiling.k_b = tiling.single_core_k = 64
    kernel[1](a, scales.view(np.uint32).astype(np.uint64), c, tiling, WORKSPACE)
    np.testing.assert_array_equal(c, exact(a, a) * scales)


@pytest.mark.parametrize("sync", [True, False])
def test_tiles_reach_a_plain_buffer_with_a_tiling_built_in_the_kernel(sync):
    @asc.jit
    def kernel(a, c, slots, workspace, size):
        tiling = asc.adv.TCubeTiling(
            m=size, n=16, k_a=16, k_b=16, single_core_m=size, single_core_n=16, single_core_k=16,
            base_m=16, base_n=16, base_k=16, depth_a1=1, depth_b1=1, step_m=1, step_n=1,
        )  # fmt: skip
        pipe, buffer, gm_a, gm_c = asc.TPipe(), asc.TBuf(), tensor_at(a), tensor_at(c)
        pipe.init_buffer(buf=buffer, len=256 * 4)
        matmul = registered(gm_a, gm_c, asc.TPosition.VECIN, pipe, workspace, tiling)
        if asc.get_block_idx() == 0:
            matmul.set_workspace(slots)
            matmul.set_tensor_a(gm_a)
            matmul.set_tensor_b(gm_a)
            with matmul.iterate(sync=sync) as count:
                tile = buffer.get(c.dtype)
                matmul.get_tensor_c(tile, en_sequential_write=True, sync=sync)
                asc.pipe_barrier(asc.PipeID.PIPE_ALL)
                asc.muls(tile, tile, 2, count=256)
                asc.pipe_barrier(asc.PipeID.PIPE_ALL)
                asc.data_copy(gm_c[count * 256 :], tile, 256)
                asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            matmul.end()

    a, c = small((48, 16)), np.zeros((48, 16), np.float32)
    kernel[1](a, c, np.zeros_like(c), WORKSPACE, 48)
    np.testing.assert_array_equal(c, 2 * exact(a, a[:16]))
