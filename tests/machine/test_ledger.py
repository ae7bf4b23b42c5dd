"""Checking in bulk gives the verdicts of checking each access, and running in waves its values."""

import random
import warnings

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.base.regions import Region
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.jitted.records import WRITES
from tests.machine.eager_ledger import Access, EagerLedger, Race
from tests.support import barrier, copy_in_turn, local, run_vector, user_workspace

SIZE, CORES = 4096, 4


def random_copy(rng, size=SIZE):
    """Its start, runs, pitch and width, in int32 elements."""
    runs, pitch = rng.choice([1, 1, 2, 5, 9]), rng.choice([24, 40, 64, 64, 100])
    width = rng.choice([1, 8, 8, 16, rng.randint(1, pitch)])
    return rng.randrange(0, size - runs * pitch, rng.choice([1, 8])), runs, pitch, width


def places_of(start, runs, pitch, width):
    return [start + run * pitch + i for run in range(runs) for i in range(width)]


def copy(gm, tile, mode, start, runs, pitch, width):
    gap = 4 * (pitch - width)
    barrier()
    if mode == "read":
        ac.DataCopyPad(tile, gm[start], ac.DataCopyExtParams(runs, 4 * width, gap, 0))
        return
    if mode != "write":
        getattr(ac, f"SetAtomic{mode}")(ac.int32)
    ac.DataCopyPad(gm[start], tile, ac.DataCopyExtParams(runs, 4 * width, 0, gap))
    ac.SetAtomicNone()


def by_the_oracle(copies, endings, memory):
    ledger, verdict = EagerLedger(endings), None
    tiles = [np.full(1024, 1 + core % 2, np.int32) for core in range(CORES)]
    for core, phase, mode, (start, runs, pitch, width) in copies:
        places, padded = places_of(start, runs, pitch, width), -(-width // 8) * 8
        in_tile, before = places_of(0, runs, padded, width), memory.copy()
        rivals = ledger.enter(Access(frozenset(places), mode, core, phase))
        if mode == "read":
            tiles[core][: runs * padded] = np.repeat(memory[places[::width]], padded)
            tiles[core][in_tile] = memory[places]
            continue
        merge = {"write": lambda _, new: new, "Add": np.add, "Max": np.maximum}[mode]
        memory[places] = merge(memory[places], tiles[core][in_tile])
        changed = set(np.flatnonzero(memory != before).tolist())
        if any(rival.places & changed for rival in rivals):
            raise Race
        verdict = "equal-writes" if rivals else verdict
    return verdict


@pytest.mark.parametrize("seed", range(150))
def test_random_copies_get_the_eager_ledgers_verdict_and_values(seed, monkeypatch):
    monkeypatch.setenv("ASCEND_JIT_THREADS", "3")
    monkeypatch.setattr("ascend_jit.machine.log._ROWS_PER_THREAD", 1)
    monkeypatch.setattr("ascend_jit.machine.log.MAX_ROWS", [7, 2**18][seed % 2])
    rng, issued = random.Random(seed), []
    endings = rng.choices(["all", "pair"], k=6)
    modes = rng.choice([["read", "write"], ["write"], ["read", "write", "Add", "Max"], ["Add"]])
    most = rng.choice([1, 2, 8])
    phases = [
        [
            [(rng.choice(modes), random_copy(rng)) for _ in range(rng.randint(0, most))]
            for _ in range(CORES)
        ]
        for _ in endings
    ]

    def body(gm):
        core = ac.GetBlockIdx()
        ac.Duplicate(tile := local(1024, ac.int32), 1 + core % 2, 1024)
        for phase, ending in enumerate(endings):
            for mode, shape in phases[phase][core]:
                issued.append((core, phase, mode, shape))
                copy(gm, tile, mode, *shape)
            if ending == "all":
                ac.SyncAll()
            else:
                barrier()
                ac.CrossCoreSetFlag(8, modeId=1, pipe=ac.PIPE_MTE3)
                ac.CrossCoreWaitFlag(8)

    memory, expected = np.arange(SIZE, dtype=np.int32), np.arange(SIZE, dtype=np.int32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            run_vector(body, memory, blocks=CORES // 2, kernel_type="KERNEL_TYPE_MIX_AIC_1_2")
            verdict = caught[0].message.code if caught else None
        except aj.KernelError as error:
            verdict = error.code
    try:
        assert verdict == by_the_oracle(issued, endings, expected)
        np.testing.assert_array_equal(memory, expected)
    except Race:
        assert verdict == "race"


@pytest.mark.parametrize("seed", range(20))
def test_searches_and_gaps_are_those_of_plain_sets(seed):
    """The ledger has to grow, and in some seeds meets more pitches than it has levels."""
    rng, size = random.Random(seed), 2**16

    def shape():
        start, runs, pitch, width = random_copy(rng, size if seed % 2 else SIZE)
        return start, runs, pitch + rng.randrange(300) * (seed % 4 == 1), width

    def body(gm):
        ac.Duplicate(tile := local(1024, ac.int32), 1, 1024)
        log, written, base = current_core().log, set(), gm.pointer.address
        for _ in range(400):
            copy(gm, tile, "write", *(write := shape()))
            written.update(places_of(*write))
            start, runs, pitch, width = wanted = shape()
            region = Region.of(base + 4 * start, runs, 4 * pitch, 4 * width)
            gaps = [base + 4 * place for place in places_of(*wanted) if place not in written]
            assert log.first_gap(region) == min(gaps, default=0)
            found = [
                (access.region.start, access.region) for access in log.accesses(region, WRITES)
            ]
            addresses = base + 4 * np.array(places_of(*wanted))
            covered = {int(a) for _, each in found for a in addresses[each.contains(addresses)]}
            assert covered == set(addresses.tolist()) - set(gaps)

    run_vector(body, np.zeros(2 * size, np.int32))


def test_a_loop_over_the_same_places_keeps_the_ledger_and_the_log_small(monkeypatch):
    monkeypatch.setattr("ascend_jit.machine.log.MAX_ROWS", 100)
    sizes = []

    def body():
        ac.Duplicate(tile := local(512), 1, 512)
        workspace, log = user_workspace(), current_core().log
        for turn in range(3000):
            copy_in_turn(workspace[turn % 3 * 512], tile, 8 + turn % 64 * 8)
            copy_in_turn(tile, workspace[turn % 3 * 512], 8)
            sizes.append((log.end // 8, log.ledger.book.bucket_count))

    run_vector(body)
    assert max(sizes[1000:]) == max(sizes[:1000])
