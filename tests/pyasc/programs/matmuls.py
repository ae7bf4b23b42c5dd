"""Kernels in the manner of pyasc's tutorials and tests, with the rules that those break."""

import asc
import asc.lib.host as host
import numpy as np

WORKSPACE = np.zeros(16 * 1024 * 1024, np.uint8)
IS_TRANS_A = IS_TRANS_B = False
GM, ND = asc.TPosition.GM, asc.CubeFormat.ND


def tiler_for(m, n, k, dim, dtype="DT_FLOAT16", c_position="VECCALC", has_bias=False):
    tiler = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    tiler.set_a_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType[dtype], False)
    tiler.set_b_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType[dtype], False)
    tiler.set_c_type(host.TPosition[c_position], host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.set_bias_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.set_dim(dim)
    tiler.set_org_shape(m, n, k)
    tiler.set_shape(m, n, k)
    tiler.enable_bias(has_bias)
    if c_position == "VECCALC":
        tiler.set_traverse(host.MatrixTraverse.FIRSTM)
    tiler.set_buffer_space(-1, -1, -1)
    return tiler


def tiling_of(tiler):
    tiling = asc.adv.TCubeTiling()
    assert tiler.get_tiling(tiling) == 0, tiler.last_error
    return tiling


def hand_tiling():
    """It leaves the K steps and the double-buffer flags at 0."""
    return asc.adv.TCubeTiling(
        used_core_num=16, m=256, n=256, k_a=256, k_b=256,
        single_core_m=64, single_core_n=64, single_core_k=256, base_m=64, base_n=64, base_k=64,
        depth_a1=1, depth_b1=1, step_m=1, step_n=1,
    )  # fmt: skip


@asc.jit(always_compile=True)
def mix_kernel(
    a: asc.GlobalAddress,
    b: asc.GlobalAddress,
    c: asc.GlobalAddress,
    tiling: asc.adv.TCubeTiling,
    workspace: asc.GlobalAddress,
):
    gm_a, gm_b, gm_c, tail_m, tail_n = share_of(asc.get_block_idx(), a, b, c, tiling, IS_TRANS_A)
    matmul = registered(gm_a, gm_c, GM, asc.TPipe(), workspace, tiling)
    if asc.get_block_idx() < tiling.used_core_num:
        matmul.set_tensor_a(gm_a, IS_TRANS_A)
        matmul.set_tensor_b(gm_b, IS_TRANS_B)
        matmul.set_tail(tail_m, tail_n)
        matmul.iterate_all(gm_c)
        matmul.end()
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


@asc.jit(matmul_cube_only=True)
def cube_kernel(a, b, c, bias, tiling: asc.adv.TCubeTiling, workspace):
    if asc.ascend_is_aic():
        tiling.share_l1_size = asc.property(asc.TOTAL_L1_SIZE)
        tiling.share_l0c_size = asc.property(asc.TOTAL_L0C_SIZE)
        gm_a, gm_b, gm_c, tail_m, tail_n = share_of(asc.get_block_idx(), a, b, c, tiling)
        matmul = registered(gm_a, gm_c, GM, asc.TPipe(), workspace, tiling)
        if asc.get_block_idx() < tiling.used_core_num:
            matmul.set_org_shape(tiling.m, tiling.n, tiling.k_a, tiling.k_b)
            matmul.set_tensor_a(gm_a)
            matmul.set_tensor_b(gm_b)
            if tiling.is_bias:
                matmul.set_bias(tensor_at(bias))
            matmul.set_tail(tail_m=tail_m, tail_n=tail_n)
            matmul.iterate_all(gm_c)
            matmul.end()


@asc.jit
def wrapped_kernel(a, b, c, tiling, workspace, by_tile: asc.ConstExpr[bool] = False):
    """Twice as many cores as shares, and no set_tail."""
    gm_a, gm_b, gm_c, _, _ = share_of(asc.get_block_idx() % tiling.used_core_num, a, b, c, tiling)
    matmul = registered(gm_a, gm_c, GM, asc.TPipe(), workspace, tiling)
    matmul.set_tensor_a(gm_a)
    matmul.set_tensor_b(gm_b)
    if by_tile:
        with matmul.iterate():
            matmul.get_tensor_c(gm_c)
    else:
        matmul.iterate_all(gm_c)
    matmul.end()


@asc.jit(insert_sync=True)
def queueless_kernel(a, b, c, tiling, workspace):
    gm_a, gm_b, gm_c, _, _ = share_of(asc.get_block_idx() % tiling.used_core_num, a, b, c, tiling)
    matmul = registered(gm_a, gm_c, asc.TPosition.VECCALC, asc.TPipe(), workspace, tiling)
    matmul.set_tensor_a(gm_a)
    matmul.set_tensor_b(gm_b)
    with matmul.iterate() as count:
        tile = asc.LocalTensorAuto(c.dtype, (tiling.base_m, tiling.base_n))
        matmul.get_tensor_c(tile, en_sequential_write=True)
        copy_out(gm_c, tile, count, tiling)
    matmul.end()


@asc.jit
def queued_kernel(a, b, bias, c, alpha: float, tiling, workspace, queues: asc.ConstExpr[int]):
    """It reserves two tiles in UB, in one queue or in two, even where only one fits."""
    index = asc.get_block_idx() % tiling.used_core_num
    gm_a, gm_b, gm_c, _, _ = share_of(index, a, b, c, tiling)
    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT, 2)
    size = tiling.base_m * tiling.base_n
    pipe.init_buffer(queue, 2 // queues, size * c.dtype.sizeof())
    if queues == 2:
        pipe.init_buffer(asc.TQue(asc.TPosition.VECIN, 1), 1, size * c.dtype.sizeof())
    matmul = registered(gm_a, gm_c, asc.TPosition.VECCALC, pipe, workspace, tiling)
    matmul.set_tensor_a(gm_a)
    matmul.set_tensor_b(gm_b)
    column = index / asc.ceildiv(tiling.m, tiling.single_core_m) * tiling.single_core_n
    matmul.set_bias(tensor_at(bias)[column])
    with matmul.iterate() as count:
        tile = queue.alloc_tensor(c.dtype)
        matmul.get_tensor_c(tile, en_sequential_write=True)
        asc.leaky_relu(tile, tile, alpha, count=size)
        queue.enque(tile)
        tile = queue.deque(c.dtype)
        copy_out(gm_c, tile, count, tiling)
        queue.free_tensor(tile)
    matmul.end()


@asc.jit
def batch_kernel(a, b, c, tiling, workspace, layout: asc.ConstExpr):
    """It never calls end()."""
    matmul = asc.adv.Matmul(
        a=asc.adv.MatmulType(GM, ND, a.dtype, False, layout),
        b=asc.adv.MatmulType(GM, ND, b.dtype, False, layout),
        c=asc.adv.MatmulType(GM, ND, c.dtype, layout=layout),
        matmul_config=asc.adv.MatmulConfig(batch_mode=asc.BatchMode.BATCH_LESS_THAN_L1),
    )
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul)
    matmul.init(tiling)
    matmul.set_tensor_a(tensor_at(a))
    matmul.set_tensor_b(tensor_at(b))
    matmul.iterate_batch(
        tensor_at(c), tiling.batch_num, tiling.batch_num, en_sequential_write=False
    )


@asc.jit
def share_of(index, a, b, c, tiling, is_trans_a: bool = False) -> int:  # a wrong annotation
    m_cores = tiling.m.ceildiv(tiling.single_core_m)
    row, column = index % m_cores * tiling.single_core_m, index // m_cores * tiling.single_core_n
    offset_a = row * tiling.k_a
    if is_trans_a:
        offset_a = row
    tail_m, tail_n = tiling.m - row, tiling.n - column
    if tail_m > tiling.single_core_m:
        tail_m = tiling.single_core_m
    tail_n = tail_n if tail_n < tiling.single_core_n else tiling.single_core_n
    gm_c = tensor_at(c + row * tiling.n + column)
    return tensor_at(a + offset_a), tensor_at(b)[column:], gm_c, tail_m, tail_n


@asc.jit
def tensor_at(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


@asc.jit
def registered(gm_a, gm_c, c_position, pipe, workspace, tiling):
    operand = asc.adv.MatmulType(position=GM, format=ND, dtype=gm_a.dtype)
    matmul = asc.adv.Matmul(operand, operand, asc.adv.MatmulType(c_position, ND, gm_c.dtype))
    asc.adv.register_matmul(pipe, workspace, matmul, tiling)
    return matmul


@asc.jit
def copy_out(gm_c, tile, count, tiling):
    m_tiles = tiling.single_core_m / tiling.base_m
    start = count % m_tiles * tiling.base_m * tiling.n + count / m_tiles * tiling.base_n
    size, block = tile.dtype.sizeof(), asc.property(asc.DEFAULT_C0_SIZE)
    gap = (tiling.n - tiling.base_n) * size // block
    params = asc.DataCopyParams(tiling.base_m, tiling.base_n * size // block, 0, gap)
    asc.data_copy(gm_c[start:], tile, params)
