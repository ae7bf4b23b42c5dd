"""A vector call may read junk alone, so whatever depends on that junk must not pass for data."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.support import barrier, copy_in_turn, ignoring, loaded, local, raises, run_vector

COUNT = 512  # elements of each tensor
DENSE, ROWS, ANY = ac.BinaryRepeatParams(), (8, 32, 8, 29), ac.SoftMaxTiling()
SCALAR, SAME_BITS = ac.SELMODE.VSEL_TENSOR_SCALAR_MODE, ac.SELMODE.VSEL_CMPMASK_SPR


def values(seed):
    return np.random.default_rng(seed).normal(size=COUNT).astype(np.float32)


def cast(tensor, dtype, mode="CAST_RINT"):
    ac.Cast(result := local(COUNT, dtype), tensor, mode, COUNT)
    return result


def words(tensor):
    return tensor.ReinterpretCast(ac.uint32)


def selects(dst, x, y):
    ac.Compares(bits := local(32, ac.uint8), x, 0, "LT", 64)
    ac.Select(dst, bits, y, 0, SCALAR, 64)


def selects_by_register(dst, x, y):
    ac.Compare(x, y, "LT", 64, DENSE)
    ac.Select(dst, y, y[64], 1, DENSE, selMode=SAME_BITS)


def merges(dst, x, y):
    ac.MrgSort(dst, ac.MrgSortSrcList(x, y), ac.MrgSort4Info([3, 3, 0, 0], True, 3))


def gathers(dst, x, offsets):
    ac.Abs(offsets, offsets, COUNT)
    ac.Muls(whole := cast(offsets, ac.int32), whole, 4, COUNT)
    ac.Gather(dst, x, words(whole), 0, 64)


def passes_through_int4(dst, x):
    pairs = cast(cast(x, ac.half), ac.int4)
    ac.Cast(dst, cast(pairs, ac.half, "CAST_NONE"), "CAST_NONE", COUNT)


def updates(dst, x, sums, maxima):
    ac.SoftmaxFlashV2(x, dst, dst[64], x, dst[128], sums, maxima, ANY, ROWS, isUpdate=True)


def adjusts(dst, maxima):
    return ac.AdjustSoftMaxRes(local(COUNT), maxima, int(values(10).view("u4")[0]), 5, ROWS)


def second(_, result):
    return result


# Each takes a tensor for its results and then its sources, and may return a scalar.
USES = {
    "Add": lambda dst, x, y: ac.Add(dst, x, y, 64),
    "MulAddDst": lambda dst, x, y, z: (ac.MulAddDst(z, x, y, 64), ac.Abs(dst, z, 64)),
    "Cast": passes_through_int4,
    "Select": selects,
    "Select by the register": selects_by_register,
    "GetCmpMask": lambda dst, x, y: (ac.Compare(x, y, "LT", 64, DENSE), ac.GetCmpMask(dst)),
    "Gather": gathers,
    "GatherMask": lambda dst, x, bits: ac.GatherMask(dst, x, words(bits), False, 0, (1, 1, 8, 1)),
    "Brcb": lambda dst, x: ac.Brcb(dst, x, 1, (1, 8)),
    "Transpose": lambda dst, x: ac.Transpose(dst.ReinterpretCast(ac.half), cast(x, ac.half)),
    "WholeReduceMax": lambda dst, x: ac.WholeReduceMax(dst, x, 64, 1, 1, 1, 8),
    "GetAccVal": lambda dst, x: second(ac.ReduceSum(x, x, x, 64), ac.GetAccVal(ac.float32)),
    "GetReduceMaxMinCount": lambda dst, x: second(
        ac.WholeReduceMax(local(8), x, 1, 1, 1, 1, 8), ac.GetReduceMaxMinCount(ac.float32)
    ),
    "Sort32": lambda dst, x, indices: ac.Sort32(dst, x, words(indices), 1),
    "MrgSort": merges,
    "GetMrgSortResult": lambda dst, x, y: second(merges(local(80), x, y), ac.GetMrgSortResult()),
    "GetValue": lambda dst, x: x.ReinterpretCast(ac.uint64).GetValue(0),
    "Sigmoid": lambda dst, x: ac.Sigmoid(dst, x, 64),
    "Sum": lambda dst, x: ac.Sum(dst, x, (2, 32, 29)),
    "AscendDequant": lambda dst, x, scales: ac.AscendDequant(dst, cast(x, ac.int32), scales, 64),
    "SoftMax": lambda dst, x: ac.SoftMax(x, dst, dst[64], x, ANY, ROWS),
    "SoftmaxFlashV2": updates,
    "AdjustSoftMaxRes": adjusts,
}


def outcome(use, operand, count, seed, index=None):
    """The scalar and the results when a source starts with junk; or only the result at `index`."""

    def body(out, *inputs):
        dst, *sources = (loaded(each, COUNT) for each in (out, *inputs))
        junk = local(COUNT)
        junk.pointer.buffer.array[:] = values(seed).view(np.uint8)  # a chip may have any
        ac.Muls(sources[operand], junk, 1, count)
        returned.append(use(dst, *sources))
        if index is None:
            copy_in_turn(out, dst, COUNT)
        else:
            dst.GetValue(index)

    returned, out = [], np.zeros(COUNT, np.float32)
    run_vector(body, out, *map(values, range(use.__code__.co_argcount - 1)))
    return repr(returned), out.view(np.uint32)


@pytest.mark.parametrize("name", USES)
def test_whatever_changes_with_a_junk_source_is_junk(name):
    use = USES[name]
    for operand in range(use.__code__.co_argcount - 1):
        has_mattered = False
        for count in (1, COUNT):
            with ignoring("unwritten-read", "in-place"):
                runs = [outcome(use, operand, count, seed) for seed in range(10, 16)]
                scalars, results = zip(outcome(use, operand, 0, 0), *runs, strict=True)
            changed = np.flatnonzero((np.array(results) != results[0]).any(0)).tolist()
            for index in changed[:1] + changed[-1:] + [COUNT - 1] * (len(set(scalars)) > 1):
                has_mattered = True
                with ignoring("in-place"), raises("unwritten-read"):
                    outcome(use, operand, count, 10, index)
        assert has_mattered


def test_each_store_of_padding_must_be_read_again():
    def body(staged):
        ac.Duplicate(tile := local(32), 1, 8)
        barrier()
        ac.DataCopy(staged, tile, 32)
        barrier()
        loaded(staged, 32)
        ac.DataCopy(staged[32], tile, 32)

    with ignoring("junk-padding"), raises("unwritten-read", "element 40 of"):
        run_vector(body, np.zeros(64, np.float32))
    with aj.checks(strict=True), raises("junk-padding", "Core 0, ", "test_junk_travels.py:"):
        run_vector(body, np.zeros(64, np.float32))


def test_a_read_past_the_end_is_not_blamed_for_earlier_junk():
    def body(x, out):
        x.pointer.buffer.slack = 32
        ac.Duplicate(tile := local(8), 1, 5)
        copy_in_turn(out, tile, 8)
        ac.DataCopy(tile, x, 8)

    with ignoring("junk-padding", "read-past-end"):
        run_vector(body, np.zeros(5, np.float32), out := np.zeros(8, np.float32))
    assert out[:5].all()
