"""What the vector calls' pages forbid, each beside the nearest kernel that they allow."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.host import SoftMaxTiling
from tests.diagnoses.twins import twins
from tests.support import loaded, local, run_vector, warns
from tests.vector.ub import DOUBT, result

ONES = np.ones(1024, "f4")


def forbidden(*fragments):
    """In Python these warn."""
    return twins("not-on-a2", *fragments, is_warning=True)


def view(tensor, dtype):
    return tensor.ReinterpretCast(getattr(ac, dtype))


@forbidden("Select's dst overwrites bits of its selMask")
def test_select_over_its_own_bits(wrong):
    def body(x, source):
        ac.Duplicate(view(x, "int32"), -1, 8)
        ac.PipeBarrier(ac.PIPE_V)
        mode = "VSEL_TENSOR_TENSOR_MODE" if wrong else "VSEL_CMPMASK_SPR"  # which takes them first
        ac.Select(x, view(x, "uint8"), source, x[512], mode, 128)

    y = result(body, ONES, 3 * ONES)
    assert wrong or (y[:128] == 3).all()


@forbidden("Select got a block stride of 256")
def test_a_block_stride_of_select(wrong):
    def body(x):
        ac.Select(x, view(x[512], "uint8"), x, x, 2, 8, 1, (1, 255 + wrong, 1, 8, 8, 8))

    assert result(body, ONES).all()


@twins(DOUBT, "block stride of 0", is_warning=True)
def test_select_onto_one_block(wrong):
    def body(x):
        ac.Select(x, view(x[512], "uint8"), x[64], x[64], 2, 16, 1, (1 - wrong, 1, 1, 8, 8, 8))

    assert result(body, ONES).all()


@forbidden("WholeReduceSum's dst overwrites what repeat 1 has yet to read")
def test_a_reduction_ahead_of_its_source(wrong):
    y = result(lambda x: ac.WholeReduceSum(x[64 * wrong], x, 64, 4, 1, 1, 8), ONES)
    assert wrong or y[:4].tolist() == [64] * 4


@forbidden("Compares's dst overwrites what repeat 1")
def test_a_comparison_ahead_of_its_source(wrong):
    y = result(lambda x: ac.Compares(view(x[64 * wrong], "uint8"), x, 1, "EQ", 128), ONES)
    assert wrong or (y.view("u1")[:16] == 255).all()


@forbidden("Sort32's dst overwrites what repeat 1")
def test_a_sort_in_place(wrong):
    y = result(lambda x: ac.Sort32(x, x, view(x[512], "uint32"), 1 + wrong), ONES)
    assert y.all()


@forbidden("Axpy's dst of float32 overlaps a source of float16")
def test_a_wider_sum_over_its_source(wrong):
    y = result(lambda x: ac.Axpy(x, view(x[32 if wrong else 64], "half"), 0, 64), ONES)
    assert y.all()


@forbidden("Gather got a count of 16384")
def test_more_repeats_than_gather_counts(wrong):
    def body(x):
        ac.Duplicate(offsets := local(16384, ac.uint32), 0, 16384)
        ac.PipeBarrier(ac.PIPE_V)
        ac.Gather(local(16384), x, offsets, 0, 16383 + wrong)

    assert result(body, ONES).all()


@twins(DOUBT, "an index of float16 ends at 65535", is_warning=True)
def test_an_index_beyond_a_half(wrong):
    def body(best):
        ac.Duplicate(x := local(65664, ac.half), 2, 65664)
        ac.PipeBarrier(ac.PIPE_V)
        ac.ReduceMax(best, x, local(2048, ac.half), 65536 + wrong, True)

    assert result(body, np.zeros(16, "f2"))[0] == 2


@twins(DOUBT, "no Compares into int8", is_warning=True)
def test_signed_bits_of_a_comparison_with_a_scalar(wrong):
    bits = np.zeros(32, "i1" if wrong else "u1")
    assert result(lambda bits, x: ac.Compares(bits, x, 1, "EQ", 256), bits, ONES).all()


@twins(DOUBT, "no GetCmpMask into uint64", is_warning=True)
def test_the_compare_mask_as_words_of_64_bits(wrong):
    def body(bits, x):
        ac.SetCmpMask(x)
        ac.PipeBarrier(ac.PIPE_V)
        ac.GetCmpMask(view(bits, "uint64" if wrong else "uint32"))

    assert result(body, 0 * ONES, ONES).sum() == 4


@twins(DOUBT, "TRANSPOSE_ND2ND_B16 only for uint16", is_warning=True)
def test_the_long_form_of_a_square_transpose(wrong):
    x = np.arange(256, dtype="f2" if wrong else "u2")
    y = result(lambda x: ac.Transpose(x, x, local(32, ac.uint8), (0, 0, 16, 16)), x)
    assert y[1] == 16


@twins("in-place", "Frac writes over its source", "gets this wrong", is_warning=True)
def test_a_fraction_in_place(wrong):
    assert result(lambda y, x: ac.Frac(y, y if wrong else x), ONES / 2, ONES / 2)[0] == 0.5


@twins(DOUBT, "which Sum has changed", is_warning=True)
def test_the_mask_after_a_long_sum(wrong):
    def body(y, x):
        ac.Sum(y, x, [1, 128, 128])
        if not wrong:
            ac.ResetMask()
        ac.PipeBarrier(ac.PIPE_V)
        ac.Abs(y, y, ac.MASK_PLACEHOLDER, 1, (), isSetMask=False)

    assert result(body, ONES, ONES)[0] == 128


@forbidden("AscendDequant works in 64 bytes")
def test_the_rest_of_a_dequantised_row(wrong):
    def body(x):
        ac.AscendDequant(local(8 if wrong else 16), view(x, "int32"), 1.0, [1, 16, 5])

    assert result(body, ONES).all()


@forbidden("Add's dst overlaps a source in part, within repeat 0")
def test_a_running_sum_lies_exactly_on_src1(wrong):
    y = result(lambda x: ac.Add(x[8 * wrong], x[512], x, 64, 4, (1, 1, 1, 0, 8, 0)), ONES)
    assert wrong or (y[:64] == 5).all()


@twins(DOUBT, "Cast's dst starts where its narrower source does", is_warning=True)
def test_a_wider_cast_of_one_repeat_in_place(wrong):
    def body(x):
        ac.Cast(view(x, "float32"), x[0 if wrong else 64], "CAST_NONE", 64)  # from its upper half

    assert (result(body, np.ones(128, "f2")).view("f4") == 1).all()


@forbidden("Gelu's sharedTmpBuffer starts at byte 4")
def test_the_buffer_of_gelu_starts_on_a_block(wrong):
    y = result(lambda x: ac.Gelu(x, x, local(2048, ac.uint8)[4 if wrong else 32], 64), 8 * ONES)
    assert (y == 8).all()


SHORT_OF_THE_BUFFER = {
    "SoftMax": lambda y, x, room: ac.SoftMax(y, x, room, SoftMaxTiling(), (2, 128, 2, 128)),
    "AscendDequant": lambda y, x, room: ac.AscendDequant(y, view(x, "int32"), 1.0, room, [2, 8, 8]),
    "AscendQuant": lambda y, x, room: ac.AscendQuant(view(y, "int8"), x, room, 1.0, 0.0, 64),
    "Broadcast": lambda y, x, room: ac.Broadcast(y, x, [8, 8], [8, 1], room, dim=2, axis=1),
    "ReduceSum": lambda y, x, room: ac.ReduceSum(y, x, room, [2, 128], True, pattern="AR"),
    "Sum": lambda y, x, room: ac.Sum(y, x, room, [2, 128, 128]),
}


@pytest.mark.parametrize("call", SHORT_OF_THE_BUFFER)
def test_a_call_leaves_its_buffer_alone_beyond_the_most_that_it_needs(call):
    def run(start):
        def body(gm):
            x, y, room = loaded(gm, 256), local(256), local(2**14, ac.uint8)
            ac.DataCopy(view(room[start], "float32"), gm, 8)  # which nothing waits for
            SHORT_OF_THE_BUFFER[call](y, x, room)

        run_vector(body, ONES)

    with aj.checks(strict=True):
        run(2**13)
    with warns("pipe-race"):
        run(0)
