"""What a Matmul tells its callbacks, and when."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.oracle import exact, small
from tests.support import FLOAT, HALF, gm_type, hand_tiling, run_body, tensor, with_inputs

A, B = small((40, 48), seed=1), small((48, 24), seed=2)
TILING = hand_tiling(40, 24, 48)


def copy_out(gm, co1, tile, *_):
    height = tile.burstLen // 2
    params = ac.FixpipeParamsV220(tile.oriNSize, height, oracle.up(height, 16), tile.dstStride)
    ac.Fixpipe(tensor(gm, ac.float32), co1.ReinterpretCast(ac.float32), params)


@pytest.mark.parametrize("cube_only", [True, False])
@pytest.mark.parametrize("atomic", [0, 1])
def test_a_tile_goes_to_the_address_that_the_callback_gets(cube_only, atomic):
    def body(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(c, atomic)

    c, callbacks = np.ones((40, 24), np.float32), ac.MatmulCallBackFunc(copy_out)
    run_body(body, TILING, A, B, c, callbacks=callbacks, cube_only=cube_only)
    np.testing.assert_array_equal(c, exact(A, B) + atomic)


def told(c_type, is_packed, a_type=HALF, **options):
    """The offset in bytes and the parameters of each tile, by its place."""
    seen = {}

    def note(gm, _, tile, *__):
        seen[tile.curM, tile.curN] = gm.offset, tile

    def body(mm, a, b, c):
        if a_type is not HALF:
            mm.SetQuantScalar(aj.pack_quant(0.5))
        with_inputs(mm, a, b)
        if "cube_only" in options:
            mm.IterateAll(c, 0, is_packed)
        while "cube_only" not in options and mm.Iterate():
            mm.GetTensorC(c, 0, is_packed)

    arrays = (x.astype(a_type.dtype.dtype) for x in (A, B))
    c, types = np.zeros(2048, c_type.dtype.dtype), (a_type, a_type, c_type)
    run_body(
        body, TILING, *arrays, c, types=types, callbacks=ac.MatmulCallBackFunc(note), **options
    )
    return seen


@pytest.mark.parametrize(
    ("layout", "dtype", "is_packed", "offset", "stride", "width"),
    [
        ("ND", "float32", False, 32 * 24 + 16, 24, 8),
        ("ND", "float32", True, 0, 8, 8),
        ("ND_ALIGN", "float16", False, 32 * 32 + 16, 32, 8),
        ("NZ", "float32", False, 16 * 40 + 32 * 16, 80, 0),
        ("NZ", "float16", True, 0, 16, 0),
    ],
)
def test_the_last_tiles_parameters(layout, dtype, is_packed, offset, stride, width):
    at, tile = told(gm_type(dtype, layout), is_packed)[2, 1]
    assert (at // np.dtype(dtype).itemsize, tile.dstStride, tile.oriNSize) == (
        offset,
        stride,
        width,
    )
    assert (tile.cBurstNum, tile.burstLen, tile.srcStride, tile.quantMode) == (1, 16, 0, 0)


def test_only_a_scale_gives_a_quant_mode():
    _, tile = told(HALF, False, gm_type("int8"))[0, 0]
    assert (tile.quantMode, tile.quantScalar) == (ac.QuantMode_t.DEQF16, aj.pack_quant(0.5))


def test_a_sequential_iterate_all_in_mix_gives_each_tile_a_slot():
    offsets = [at for at, _ in told(FLOAT, True, cube_only=False).values()]
    assert offsets == [*range(0, 6 * 1024, 1024)]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("config", [ac.CFG_NORM, ac.CFG_MDL])
def test_blocks_are_asked_for_along_m_k_and_n_however_they_are_stored(transposed, config):
    def copier(shape, base):
        def copy_in(block, gm, row, column, height, width, *_):
            top, left, pitch = row * base[0], column * base[1], shape[1]
            if transposed:
                top, left, height, width, pitch = left, top, width, height, shape[0]
            params = ac.Nd2NzParams(1, height, width, 0, pitch, oracle.up(height, 16), 1, 0)
            source = tensor(gm, ac.half)[top * pitch + left]
            ac.DataCopy(block.ReinterpretCast(ac.half), source, params)

        return copy_in

    def body(mm, a, b, c):
        mm.SetTensorA(a, transposed)
        mm.SetTensorB(b, transposed)
        mm.IterateAll(c)

    callbacks = ac.MatmulCallBackFunc(None, copier(A.shape, (16, 32)), copier(B.shape, (32, 16)))
    kind, c = gm_type("float16", transposed=transposed), np.zeros((40, 24), np.float32)
    tiling = hand_tiling(40, 24, 48, stepKa=1, stepKb=2, depthB1=2)
    arrays = (oracle.as_input(x, transposed) for x in (A, B))
    run_body(
        body, tiling, *arrays, c, types=(kind, kind, FLOAT), callbacks=callbacks, config=config
    )
    np.testing.assert_array_equal(c, exact(A, B))
