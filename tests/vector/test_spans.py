"""The bytes that each call says it touches, on which the search for races relies."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit.ascendc.vector.walks import Lanes, Walk, span
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.jitted.records import READ, WRITE
from tests.support import local
from tests.vector.ub import in_ub, places


def test_a_span_is_exact_just_when_it_has_no_other_bytes():
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(400):
        block, step, repeats, count = (int(random.integers(1, n)) for n in (4, 26, 5, 65))
        block, step = block - 1, step - 1
        if kind := random.integers(3):
            bits = (1 << count) - 1 if kind == 1 else int(random.integers(1, 2**63))
            lanes = Lanes(bits, repeats, bits)
        else:
            lanes = Lanes.counting(64 * (repeats - 1) + count, 64)
        picked = [
            (repeat, lane)
            for repeat in range(repeats)
            for lane in range(64)
            if (lanes.last if repeat == repeats - 1 else lanes.bits) >> lane & 1
        ]
        touched = {4 * at + byte for at in places("f4", picked, block, step) for byte in range(4)}
        claimed = span(0, READ, ac.float32, Walk.of(4, block, step).trail(lanes))
        covered = set(claimed.region.addresses().tolist())
        assert touched <= covered and claimed.is_exact == (touched == covered)
        verdicts.add(claimed.is_exact)
    assert verdicts == {False, True}


def spans_in(call, mode):
    """The runs, and whether they are exact, that `call(x, other)` touches in `other`."""
    found = []

    def body(x, other):
        core = current_core()
        core.issued = issued = []
        call(x, other)
        core.issued = None
        for operation, pointers, _ in issued:
            for each in operation.spans:
                if each.mode == mode and pointers[each.operand].buffer is other.pointer.buffer:
                    region = each.region
                    found.append((region.runs, region.pitch, region.width, each.is_exact))
        ac.Duplicate(other, 0, 2048)

    in_ub(body, np.zeros(1024, "f4"), np.zeros(2048, "f4"))
    return found


def as_bytes(tensor):
    return tensor.ReinterpretCast(ac.uint8)


def halves(tensor):
    return tensor.ReinterpretCast(ac.half)


def gather(step):
    def call(x, source):
        ac.CreateVecIndex(offsets := local(8, ac.int32), 0, 8)
        ac.Muls(offsets, offsets, step, 8)
        ac.Gather(x, source, offsets.ReinterpretCast(ac.uint32), 0, 8)

    return call


def add_deq_relu(x, other):
    ac.SetDeqScale(1.0)
    words = x.ReinterpretCast(ac.int32)
    ac.AddDeqRelu(halves(x), words[512], other.ReinterpretCast(ac.int32), 100)


@pytest.mark.parametrize(
    ("call", "mode", "expected"),
    [
        (lambda x, y: ac.BlockReduceSum(y, x, 3, 20, 2, 1, 8), WRITE, (3, 64, 12, True)),
        (
            lambda x, y: ac.BlockReduceSum(y, x, 1, [0x101 << 16 | 1], 1, 1, 8),
            WRITE,
            (1, 16, 16, False),
        ),
        (lambda x, y: ac.Select(x, as_bytes(y), x, 0, 1, 10, 3, ()), READ, (3, 8, 2, True)),
        (gather(4), READ, (1, 32, 32, True)),
        (gather(8), READ, (1, 60, 60, False)),
        (gather(8), READ, (2, 56, 4, True)),
        (add_deq_relu, WRITE, (1, 200, 200, True)),
        (lambda x, y: ac.Gelu(x, x, as_bytes(y), 100), WRITE, (2, 4096, 400, True)),
        (lambda x, y: ac.Erf(x, x[512], as_bytes(y), 100), WRITE, (3, 2688, 400, True)),
        (
            lambda x, y: ac.GeGLU(*[halves(x[at]) for at in (0, 64, 128)], as_bytes(y), 100),
            WRITE,
            (2, 448, 400, True),
        ),
        (lambda x, y: ac.Sign(x, x[512], as_bytes(y), 100), WRITE, (1, 8192, 8192, False)),
    ],
)
def test_what_a_call_touches(call, mode, expected):
    assert expected in spans_in(call, mode)
