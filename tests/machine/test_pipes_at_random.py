"""Seeded programs of copies, vector calls, products and flags, against the brute-force oracle.

Set ASCEND_JIT_PIPE_SEEDS to run more of them.
"""

import functools
import os
import re
from collections import Counter

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.base.diagnoses import SILENCEABLE
from tests.machine.happens_before import GM
from tests.machine.random_programs import ROUTES, program_for
from tests.machine.random_work import FRACTAL, QUEUED_BYTES, SIZES

SEEDS = range(int(os.environ.get("ASCEND_JIT_PIPE_SEEDS", 80)))
RACES = {"pipe-race", "race", "equal-writes"}
TYPES = {"vector": "AIV_ONLY", "cube": "AIC_ONLY"}
TYPES |= {"two vectors": "MIX_AIV_1_0", "mixed": "MIX_AIC_1_1"}
NAMES = {name: getattr(ac, name) for name in ac.__all__}
POSITIONS = {"L1": "A1", "L0A": "A2", "L0B": "B2", "L0C": "CO1"}


@functools.lru_cache(64)
def on_line(text, line):
    return compile("\n" * (line - 1) + text, "<program>", "exec")


class Player:
    """One core's memories, filled with zeros, and its way through the steps."""

    def __init__(self, program, gm, zeros):
        self.program, self.gm, self.tensors = program, gm, {}
        if ac.ASCEND_IS_AIC:
            self.fill_cube(zeros)
        else:
            self.fill_ub()
        ac.PipeBarrier(ac.PIPE_ALL)

    def fill_ub(self):
        self.pipe, plain = ac.TPipe(), ac.TBuf(ac.TPosition.VECCALC)
        self.pipe.InitBuffer(plain, SIZES["UB"])
        self.tensors["UB"] = plain.Get(ac.float32)
        ac.Duplicate(self.tensors["UB"], 0.0, SIZES["UB"] // 4)
        self.queues = {position: ac.TQue(ac.TPosition[position], 2) for position in ROUTES}
        for queue in self.queues.values():
            self.pipe.InitBuffer(queue, 2, QUEUED_BYTES)
            for tensor in [queue.AllocTensor(ac.float32) for _ in range(2)]:
                ac.Duplicate(tensor, 0.0, QUEUED_BYTES // 4)
                queue.FreeTensor(tensor)

    def fill_cube(self, zeros):
        for memory, position in POSITIONS.items():
            dtype = ac.float32 if memory == "L0C" else ac.half
            count = SIZES[memory] // dtype.size
            self.tensors[memory] = ac.LocalTensor(dtype, ac.TPosition[position], 0, count)
        l1, a, b, sums = self.tensors.values()
        (source := ac.GlobalTensor(ac.half)).SetGlobalBuffer(zeros)
        ac.DataCopy(l1, source, SIZES["L1"] // 2)
        for side in (a, b):
            ac.LoadData(side, source, ac.LoadData2DParams(0, SIZES["L0A"] // FRACTAL, 1))
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Mmad(sums, a, b, ac.MmadParams(64, 128, 16))

    def tensor(self, access, dtype):
        if access.memory == GM:
            (whole := ac.GlobalTensor(dtype)).SetGlobalBuffer(self.gm)
        else:
            whole = self.tensors[access.memory].ReinterpretCast(dtype)
        return whole[access.bytes.first // dtype.size]

    def play(self, step):
        match step.name, step.detail:
            case "work", call:
                tensors = [*map(self.tensor, call.accesses, call.dtypes)]
                exec(on_line(call.text, step.line), NAMES, {"tensors": tensors})
            case "PipeBarrier", pipe:
                ac.PipeBarrier(getattr(ac, f"PIPE_{pipe}"))
            case "SetFlag" | "WaitFlag", (setter, waiter, number):
                getattr(ac, step.name)(number, event=ac.HardEvent[f"{setter}_{waiter}"])
            case "AllocTensor" | "DeQue", buffer:
                self.tensors[buffer] = getattr(self.queues[buffer[0]], step.name)(ac.float32)
            case "EnQue" | "FreeTensor", buffer:
                getattr(self.queues[buffer[0]], step.name)(self.tensors[buffer])
            case "CrossCoreSetFlag", pipe:
                mode = 2 if self.program.layout == "mixed" else 0
                ac.CrossCoreSetFlag(step.group % 4, modeId=mode, pipe=getattr(ac, f"PIPE_{pipe}"))
            case "CrossCoreWaitFlag", _:
                ac.CrossCoreWaitFlag(step.group % 4)


def first_race(program):
    """The package's message, if it finds one."""
    kind = ac.KernelMetaType[f"KERNEL_TYPE_{TYPES[program.layout]}"]

    @ac.kernel(kernel_type=kind, auto_sync=program.auto_sync)
    def body(gm, zeros):
        core = int(bool(ac.ASCEND_IS_AIV)) if program.layout == "mixed" else ac.GetBlockIdx()
        player = Player(program, gm, zeros)
        for step in program.steps:
            if step.core == core:
                player.play(step)

    try:
        with aj.checks(strict=True, ignore=SILENCEABLE - RACES):
            arrays = np.zeros(SIZES[GM], np.uint8), np.zeros(SIZES["L1"], np.uint8)
            body[1 + (program.layout == "two vectors")](*arrays)
    except aj.KernelError as error:
        if error.code not in RACES:
            raise
        return error.message
    return None


def disagreement(program):
    """Where the oracle's two readings differ, the package may take either."""
    message, races = first_race(program), program.races()
    if message is None:
        return races and program.races(is_generous=True) and f"missed {races}"
    lines = frozenset(map(int, re.findall(r"<program>:(\d+)", message)))
    return lines not in races and f"{message} The oracle has {races}."


@pytest.mark.parametrize(
    ("layout", "auto_sync"),
    [("vector", True), ("vector", False), ("cube", True), ("two vectors", False), ("mixed", True)],
)
def test_the_first_race_is_one_that_the_oracle_finds(layout, auto_sync):
    programs = [program_for(seed, layout, auto_sync) for seed in SEEDS]
    faults = {seed: fault for seed in SEEDS if (fault := disagreement(programs[seed]))}
    assert faults == {}
    assert 0.3 < np.mean([not program.races() for program in programs]) < 0.7
    uses = Counter(
        (seed, access.memory)
        for seed, program in enumerate(programs)
        for step in program.steps
        if step.name == "work"
        for access in step.detail.accesses
    )
    assert sum(count >= 100 for count in uses.values()) >= 3
