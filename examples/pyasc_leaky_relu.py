"""C = LeakyReLU(A x B + bias), for pyasc. Run it with `ascend-jit pyasc` and this file's name."""

import argparse

import asc
import asc.lib.host as host
import asc.lib.runtime as rt
import asc.runtime.config as config
import numpy as np


@asc.jit
def leaky_relu_kernel(
    a: asc.GlobalAddress,
    b: asc.GlobalAddress,
    bias: asc.GlobalAddress,
    c: asc.GlobalAddress,
    slope: float,
    tiling: asc.adv.TCubeTiling,
    workspace: asc.GlobalAddress,
):
    m_cores = tiling.m.ceildiv(tiling.single_core_m)
    row = asc.get_block_idx() % m_cores * tiling.single_core_m
    column = asc.get_block_idx() // m_cores * tiling.single_core_n
    gm_a, gm_b = tensor_at(a + row * tiling.k_a), tensor_at(b + column)
    gm_bias, gm_c = tensor_at(bias + column), tensor_at(c + row * tiling.n + column)

    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(que=queue, num=1, len=tiling.base_m * tiling.base_n * c.dtype.sizeof())
    matmul = asc.adv.Matmul(
        a=asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, a.dtype),
        b=asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, b.dtype),
        c=asc.adv.MatmulType(asc.TPosition.VECCALC, asc.CubeFormat.ND, c.dtype),
        bias=asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, bias.dtype),
    )
    asc.adv.register_matmul(pipe, workspace, matmul, tiling)
    matmul.set_tensor_a(gm_a)
    matmul.set_tensor_b(gm_b)
    matmul.set_bias(gm_bias)

    m_tiles = tiling.single_core_m // tiling.base_m
    per_block = asc.property(asc.DEFAULT_C0_SIZE) // c.dtype.sizeof()
    rows = asc.DataCopyParams(
        block_count=tiling.base_m,
        block_len=tiling.base_n // per_block,
        dst_stride=(tiling.n - tiling.base_n) // per_block,
    )
    with matmul.iterate() as count:  # a loop over the tiles
        tile = queue.alloc_tensor(c.dtype)
        matmul.get_tensor_c(tile, en_sequential_write=True)
        asc.leaky_relu(tile, tile, slope, count=tiling.base_m * tiling.base_n)
        queue.enque(tile)
        tile = queue.deque(c.dtype)
        corner = count % m_tiles * tiling.base_m * tiling.n + count // m_tiles * tiling.base_n
        asc.data_copy(gm_c[corner:], tile, repeat_params=rows)
        queue.free_tensor(tile)
    matmul.end()
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


@asc.jit
def tensor_at(address: asc.GlobalAddress) -> asc.GlobalTensor:
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


def make_tiling(m: int, n: int, k: int) -> asc.adv.TCubeTiling:
    tiler = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    tiler.set_a_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
    tiler.set_b_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
    tiler.set_c_type(host.TPosition.VECCALC, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.set_bias_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.enable_bias(True)
    tiler.set_dim(2)
    tiler.set_shape(m, n, k)
    tiler.set_traverse(host.MatrixTraverse.FIRSTM)
    tiler.set_fix_split(256, 128, -1)
    tiling = asc.adv.TCubeTiling()
    if tiler.get_tiling(tiling) == -1:
        raise ValueError("The tiler refused these settings.")
    return tiling


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("-r", default="Model", choices=config.Backend.__members__)
    parser.add_argument("-v", choices=[platform.value for platform in config.Platform])
    options = parser.parse_args()
    config.set_platform(config.Backend(options.r), options.v and config.Platform(options.v))

    m, n, k = 1024, 640, 256
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape).astype(np.float16) for shape in ((m, k), (k, n)))
    bias, c = rng.standard_normal(n, np.float32), np.zeros((m, n), np.float32)
    tiling, workspace = make_tiling(m, n, k), np.zeros(16 * 2**20, np.uint8)
    blocks = asc.ceildiv(tiling.used_core_num, 2)  # each block has two vector cores
    leaky_relu_kernel[blocks, rt.current_stream()](a, b, bias, c, 0.01, tiling, workspace)

    product = a.astype(np.float64) @ b + bias
    np.testing.assert_allclose(c, np.where(product < 0, 0.01 * product, product), atol=1e-3)
    print(f"The result on {rt.get_soc_version().value} matches NumPy.")
