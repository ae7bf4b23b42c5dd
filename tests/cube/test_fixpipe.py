"""Every way out of L0C."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.cube.fractals import at, c0_of, contents, on_cube, placed, zn, zz
from tests.diagnoses.twins import twins
from tests.support import barrier, copy_in_turn, raises, warns

M, N = 20, 48
A, B = oracle.small((M, 32), "int8", 1), oracle.small((32, N), "int8", 2) * 3
SUMS = oracle.exact(A, B)
SCALES = 2.0 ** (np.arange(N) % 5 - 2)
MODES = [
    ("float16", "float32", "NoQuant"),
    ("int8", "int32", "NoQuant"),
    ("float16", "float16", "F322F16"),
    ("float16", "bfloat16", "F322BF16"),
    *(("int8", "float16", mode) for mode in ("DEQF16", "VDEQF16")),
    *(("float16", out, f"{v}QF322B8_PRE") for out in ("int8", "uint8") for v in ("", "V")),
    *(("int8", out, f"{v}REQ8") for out in ("int8", "uint8") for v in ("", "V")),
]


def with_sums(finish, c, dtype="float16", scales=None, unit_flag=0):
    """Launch `finish(c, co1, scales in L1)` once A x B is in L0C."""
    c0, kind = c0_of(dtype), oracle.TYPES[dtype]
    a, b = zz(A.astype(kind), c0).copy(), zn(B.astype(kind), c0).copy()

    def body(gm_a, gm_b, gm_scales, gm_c):
        co1 = at("CO1", "int32" if dtype == "int8" else "float32")
        inputs = placed(gm_a, a.nbytes, "A2", dtype), placed(gm_b, b.nbytes, "B2", dtype)
        in_l1 = placed(gm_scales, 8 * N, "C1", "uint64", 2**16)
        ac.Mmad(co1, *inputs, (M, N, 32, unit_flag))
        if not unit_flag:
            barrier()
        return finish(gm_c, co1, in_l1)

    return on_cube(body, a, b, np.zeros(N, np.uint64) if scales is None else scales, c)


def expected_of(out, mode, has_relu):
    """The result, and the parameters that ask for it."""
    is_cast = mode in ("NoQuant", "F322F16", "F322BF16")
    scales = SCALES if mode.startswith("V") else np.full(N, 1 if is_cast else 0.5)
    values = (np.maximum(SUMS, 0) if has_relu else SUMS) * scales
    if "int8" in out:
        values = np.clip(np.rint(values) + 3, np.iinfo(out).min, np.iinfo(out).max)
    words = aj.pack_quant(scales, 3 * ("int8" in out), signed=out != "uint8")
    return values.astype(oracle.TYPES.get(out, out)), words


def by_fixpipe(target, co1, scales, params, config):
    workspace = [scales] * params.quantPre.startswith("V")
    ac.Fixpipe(target, co1, *workspace, params, config=config)


def by_data_copy(target, co1, scales, params, config):
    copy_in_turn(table := at("C2PIPE2GM", "uint64", 128), scales, N)
    ac.SetFixPipeConfig(table)
    ac.SetFixpipePreQuantFlag(params.deqScalar)
    ac.SetFixpipeNz2ndFlag(params.ndNum, params.srcNdStride, params.dstNdStride)
    shape = params.nSize, params.mSize, params.dstStride, params.srcStride
    switches = int(params.reluEn), params.isChannelSplit, config is ac.CFG_ROW_MAJOR
    ac.DataCopy(target, co1, ac.DataCopyCO12DstParams(*shape, params.quantPre, *switches))


@pytest.mark.parametrize(("dtype", "out", "mode"), MODES)
@pytest.mark.parametrize(("call", "has_relu"), [(by_fixpipe, False), (by_data_copy, True)])
def test_each_mode_writes_rows(dtype, out, mode, call, has_relu):
    expected, words = expected_of(out, mode, has_relu)
    c = np.ones((M + 1, 50), expected.dtype)
    params = ac.FixpipeParamsV220(N - 5, M, 32, 50, has_relu, mode, words[0])
    with_sums(lambda *ends: call(*ends, params, ac.CFG_ROW_MAJOR), c, dtype, words)
    np.testing.assert_array_equal(c[:M, : N - 5], expected[:, : N - 5])
    assert (c[M] == 1).all() and (c[:, N - 5 :] == 1).all()


@pytest.mark.parametrize(("dtype", "out", "mode"), MODES)
@pytest.mark.parametrize("call", [by_fixpipe, by_data_copy])
def test_each_mode_writes_column_blocks(dtype, out, mode, call):
    """Those of 8 bits merge in pairs, and the third is left over. Those of float32 split."""
    expected, words = expected_of(out, mode, False)
    width = {"float32": 8, "int8": 32, "uint8": 32}.get(out, 16)
    stride = M * width * expected.itemsize // 32 + 1
    params = ac.FixpipeParamsV220(N, M, 32, stride, False, mode, words[0])
    params.isChannelSplit, c = out == "float32", np.zeros((6, 32 * stride), np.uint8)

    def finish(gm, co1, scales):
        call(gm.ReinterpretCast(out), co1, scales, params, ac.CFG_NZ)
        if expected.itemsize < 4:  # and L1 takes NZ whatever is asked for
            call(l1 := at("A1", out), co1, scales, params, ac.CFG_ROW_MAJOR)
            return contents(l1, c.size)

    in_l1, wanted, is_real = with_sums(finish, c, dtype, words), c * 0, c * 0
    for index, left in enumerate(range(0, N, width)):
        block = expected[:, left : left + width].ravel().view(np.uint8)
        wanted[index, : block.size], is_real[index, : block.size] = block, 1
    np.testing.assert_array_equal(c, wanted)
    if in_l1:
        np.testing.assert_array_equal(in_l1, [wanted.ravel(), is_real.ravel()])


@pytest.mark.parametrize("call", [by_fixpipe, by_data_copy])
def test_several_matrices_are_added_atomically(call):
    c = np.ones((3, 17, 16), np.float32)

    def finish(*ends):
        ac.SetAtomicAdd(ac.half)
        ac.SetAtomicType(ac.float32)
        params = ac.FixpipeParamsV220(16, 16, 32, 16, False, "NoQuant", 0, 3, 2, 17 * 16)
        call(*ends, params, ac.CFG_ROW_MAJOR)
        ac.SetAtomicNone()

    with_sums(finish, c)
    np.testing.assert_array_equal(np.hstack(c), np.vstack([SUMS[:16] + 1, np.ones(N)]))


def rows(n=N, m=M, **others):
    return ac.FixpipeParamsV220(n, m, 32, N, **others)


def finished(finish, unit_flag=0):
    with_sums(finish, c := np.zeros((M, N), np.float32), unit_flag=unit_flag)
    return c


@twins("deadlock", "no Mmad has handed over", "byte 0 of L0C")
def test_fixpipe_waits_for_a_unit_flag(wrong):
    c = finished(lambda c, co1, _: ac.Fixpipe(c, co1, rows(unitFlag=3)), 2 if wrong else 3)
    np.testing.assert_array_equal(c, SUMS)


@twins("deadlock", "no Fixpipe has freed", "byte 4096 of L0C")
def test_mmad_waits_for_all_of_the_last_result_to_leave(wrong):
    def finish(c, co1, _):
        ac.Fixpipe(c, co1, rows(32, unitFlag=2))
        ac.Fixpipe(c, co1, rows(32, unitFlag=3))
        if not wrong:
            ac.Fixpipe(c[32], co1[32 * 32], rows(16, unitFlag=3))
        ac.Mmad(co1, at("A2", ac.half), at("B2", ac.half), (M, N, 32, 3))
        ac.PipeBarrier(ac.PIPE_M)
        ac.SetFixPipeConfig(co1, True)
        ac.Mmad(co1, at("A2", ac.half), at("B2", ac.half), (M, N, 32, 2))

    np.testing.assert_array_equal(finished(finish, 3), SUMS)


@twins("unwritten-read", "Fixpipe reads", "LoadData's strides")
def test_a_wrong_source_stride_reads_junk(wrong):
    params = ac.FixpipeParamsV220(N, M, 48 if wrong else 32, N)
    np.testing.assert_array_equal(finished(lambda c, co1, _: ac.Fixpipe(c, co1, params)), SUMS)


@twins("past-edge", "columns 32-63 of the 48")
def test_a_whole_tile_at_a_tail_runs_into_the_next_row(wrong):
    c = finished(lambda c, co1, _: ac.Fixpipe(c[32], co1, rows(32 if wrong else 16, 16)))
    np.testing.assert_array_equal(c[:16, 32:], SUMS[:16, :16])


def copy(stride=N, **others):
    return ac.DataCopyCO12DstParams(N, M, stride, 32, **others)


MISUSES = [
    ("bad-quant", "needs NoQuant", lambda c, co1, _: ac.Fixpipe(c, co1, rows(quantPre="REQ8"))),
    ("out-of-bounds", "overwrites itself", lambda c, co1, _: ac.Fixpipe(c, co1, (N, M, 32, 16))),
    ("out-of-bounds", "32 bytes for NZ", lambda c, co1, _: ac.DataCopy(c, co1, copy(39))),
    ("bad-config", "isChannelSplit", lambda c, co1, _: ac.Fixpipe(c, co1, rows(isChannelSplit=1))),
    ("bad-address", "multiple of 32", lambda c, co1, _: ac.Fixpipe(c, co1[4], rows(16))),
    ("bad-copy", "nSize is 4096", lambda c, co1, _: ac.Fixpipe(c, co1, rows(4096))),
    ("call-order", "Nz2ndFlag", lambda c, co1, _: ac.DataCopy(c, co1, copy(nz2ndEn=True))),
    (
        "call-order",
        "SetFixPipeConfig",
        lambda c, co1, _: ac.DataCopy(c, co1, copy(quantPre="VREQ8")),
    ),
    ("unsupported", "eltWiseOp", lambda c, co1, _: ac.DataCopy(c, co1, copy(eltWiseOp=1))),
    (
        "bad-quant",
        "cbufWorkspace",
        lambda c, co1, _: ac.Fixpipe(c.ReinterpretCast("int8"), co1, rows(quantPre="VQF322B8_PRE")),
    ),
]


@pytest.mark.parametrize(("code", "fragment", "finish"), MISUSES, ids=[row[1] for row in MISUSES])
def test_a_misuse_is_named(code, fragment, finish):
    with raises(code, fragment):
        finished(finish)


def test_an_int8_result_warns_of_a_scale_that_asks_for_uint8():
    params = ac.FixpipeParamsV220(N, M, 32, N, False, "REQ8", aj.pack_quant(1.0, signed=False))
    with warns("quant-unsigned"):
        with_sums(lambda c, co1, _: ac.Fixpipe(c, co1, params), c := np.zeros((M, N), "i1"), "int8")
    np.testing.assert_array_equal(c.view(np.uint8), np.clip(SUMS, 0, 255))
