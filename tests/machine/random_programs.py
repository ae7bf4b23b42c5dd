"""Seeded programs for one or two cores: made right with the oracle's help, and then broken."""

import itertools
from collections import deque
from random import Random
from typing import Any, NamedTuple

from tests.machine.happens_before import Chip, Core, Work
from tests.machine.random_work import Drawer, unit_of

# Whether each core of a program is a cube core.
LAYOUTS = {"vector": [False], "cube": [True], "two vectors": [False] * 2, "mixed": [True, False]}
ROUTES = {"VECIN": ("MTE2", "V"), "VECOUT": ("V", "MTE3")}  # of a queue, which has two buffers
_VECTOR_EVENTS = [*itertools.permutations(["S", "V", "MTE2", "MTE3"], 2)]
_CUBE_PAIRS = "M_MTE1 M_MTE2 M_FIX MTE1_MTE2 MTE1_MTE3 MTE1_FIX MTE2_MTE3"
_CUBE_EVENTS = [(*pair.split("_")[::way],) for pair in _CUBE_PAIRS.split() for way in (1, -1)]


class Step(NamedTuple):
    core: int
    name: str  # "work", or a call's
    detail: Any
    line: int
    group: int = 0  # steps that can only be dropped together share one


class Model:
    """Runs steps on the oracle."""

    def __init__(self, layout: str, auto_sync: bool, is_generous: bool = False) -> None:
        self.chip = Chip(is_generous)
        self.cores = [Core(self.chip, is_cube, auto_sync) for is_cube in LAYOUTS[layout]]
        self._sent: dict[int, list[int]] = {}

    def work_of(self, step: Step) -> Work:
        call = step.detail
        return Work(step.line, self.cores[step.core], call.pipe, call.accesses, call.has_unit_flag)

    def run(self, step: Step) -> None:
        core = self.cores[step.core]
        match step.name, step.detail:
            case "work", call:
                if call.starts_with_barrier:
                    core.fence(call.pipe, call.pipe)
                core.run(self.work_of(step))
                if call.ends_in_barrier:
                    core.fence(call.pipe, call.pipe)
            case "PipeBarrier", pipe:
                core.fence(pipe, pipe)
            case "SetFlag", flag:
                core.set_flag(*flag)
            case "WaitFlag", flag:
                core.wait_flag(*flag)
            case "EnQue", buffer:
                core.set_flag(*ROUTES[buffer[0]], buffer)
            case "DeQue", buffer:
                core.wait_flag(*ROUTES[buffer[0]], buffer)
            case "FreeTensor", buffer:
                core.set_flag(*ROUTES[buffer[0]][::-1], buffer)
            case "AllocTensor", buffer if (*ROUTES[buffer[0]][::-1], buffer) in core.flags:
                core.wait_flag(*ROUTES[buffer[0]][::-1], buffer)
            case "CrossCoreSetFlag", pipe:
                self._sent.setdefault(step.group, []).append(core.publish(pipe))
            case "CrossCoreWaitFlag", _:
                core.hold("ALL", *self._sent[step.group])


class Writer:
    """Adds random work, and before each piece whatever orders it after its rivals."""

    def __init__(self, random: Random, layout: str, auto_sync: bool) -> None:
        self.random, self.layout, self.model = random, layout, Model(layout, auto_sync)
        self.steps: list[Step] = []
        self._drawer = Drawer(random, random.choice([4, 16, 64]), len(LAYOUTS[layout]) == 1)
        self._numbers = itertools.count(1)
        self._open: dict[tuple[int, tuple[str, str, int]], int] = {}  # flags, with their groups
        self._uses_queues = layout == "vector" and random.random() < 0.5
        # Each queue's buffers, by the call that they await.
        self._stages = {
            position: {"AllocTensor": deque([0, 1])}
            | {name: deque() for name in ("EnQue", "DeQue", "FreeTensor")}
            for position in ROUTES
        }

    def write(self, length: int, has_loops: bool) -> list[Step]:
        for _ in range(length):
            core, chance = self.random.randrange(len(self.model.cores)), self.random.random()
            if chance < 0.1:
                self._set(core, *self.random.choice(self._events(core)))
            elif chance < 0.2 and self.model.cores[core].is_cube:
                self._work(core, mmad := self._drawer.mmad(unit_flag=3))
                self._work(core, self._drawer.fixpipe(mmad.accesses[0]))
            elif chance < 0.5 and self._uses_queues:
                self._use_queue(self.random.choice([*ROUTES]))
            elif chance > 0.75 and has_loops:
                self._loop(core)
            else:
                self._work(core, self._draw(core))
        for core, flag in [*self._open]:
            self._wait(core, flag)
        for position, stages in self._stages.items():
            for index in stages["DeQue"]:
                self._add(0, "DeQue", (position, index))
        return self.steps

    def _add(self, core, name, detail, group=0, line=0):
        self.steps.append(Step(core, name, detail, line or next(self._numbers), group))
        self.model.run(self.steps[-1])

    def _events(self, core):
        return _CUBE_EVENTS if self.model.cores[core].is_cube else _VECTOR_EVENTS

    def _draw(self, core):
        if self.model.cores[core].is_cube:
            return self._drawer.for_cube_core()
        held = [
            (position, index)
            for position, stages in self._stages.items()
            for index in (*stages["EnQue"], *stages["FreeTensor"])
        ]
        return self._drawer.for_vector_core(["UB", *held])

    def _loop(self, core):
        """A few lines, each of which stays put or walks along its buffers."""
        body = []
        for _ in range(self.random.randint(1, 3)):
            call = self._draw(core)
            strides = [
                self.random.choice(
                    [0, -unit, unit, -(-access.bytes.width // unit) * unit, 5 * unit]
                )
                for access in call.accesses
                for unit in [4 if call.pipe == "S" else unit_of(access.memory)]
            ]
            body.append((call, strides, next(self._numbers)))
        for turn in range(self.random.choice([5, 20, 60])):
            for call, strides, line in body:
                if moved := call.moved([turn * stride for stride in strides]):
                    self._work(core, moved, line)

    def _use_queue(self, position):
        stages = self._stages[position]
        names = [*stages]
        name = self.random.choice([name for name in names if stages[name]])
        stages[names[(names.index(name) + 1) % 4]].append(index := stages[name].popleft())
        self._add(0, name, (position, index))

    def _work(self, core, call, line=0):
        work, own = self.model.work_of(Step(core, "work", call, 0)), self.model.cores[core]
        while rivals := [each for each in own.rivals(work) if not own.is_mended(each, work)]:
            rival = self.random.choice(rivals)
            if rival.core is own:
                self._order(core, rival.pipe, call.pipe)
            else:
                self._signal(1 - core, rival.pipe)
        self._add(core, "work", call, line=line)

    def _order(self, core, setter, waiter):
        """It may wait for a flag that was set too early, and so need another try."""
        events = self._events(core)
        set_earlier = [f for c, f in self._open if c == core and f[:2] == (setter, waiter)]
        relays = [b for a, b in events if a == setter and (b == "S" or (b, waiter) in events)]
        chance = self.random.random()
        if set_earlier:
            self._wait(core, set_earlier[0])
        elif setter == waiter and chance < 0.8:
            self._add(core, "PipeBarrier", setter, next(self._numbers))
        elif (setter, waiter) in events and chance < 0.8:
            self._wait(core, self._set(core, setter, waiter))
        elif relays and chance < 0.95:
            self._wait(core, self._set(core, setter, relay := self.random.choice(relays)))
            if relay != "S":
                self._wait(core, self._set(core, relay, waiter))
        else:
            self._add(core, "PipeBarrier", "ALL", next(self._numbers))

    def _set(self, core, setter, waiter):
        flag = setter, waiter, self.random.randrange(4)
        if (core, flag) in self._open:
            self._wait(core, flag)
        self._open[core, flag] = next(self._numbers)
        self._add(core, "SetFlag", flag, self._open[core, flag])
        return flag

    def _wait(self, core, flag):
        self._add(core, "WaitFlag", flag, self._open.pop((core, flag)))

    def _signal(self, sender, pipe):
        """Half of the time on any pipe, which may not do. Vector cores both set, and both wait."""
        group, is_mutual = next(self._numbers), self.layout == "two vectors"
        for core in (0, 1) if is_mutual else [sender]:
            pipes = sorted({setter for setter, _ in self._events(core)} - {"S"})
            is_apt = core == sender and pipe != "S" and self.random.random() < 0.5
            own = pipe if is_apt else self.random.choice(pipes)
            self._add(core, "CrossCoreSetFlag", own, group)
        for core in (0, 1) if is_mutual else [1 - sender]:
            self._add(core, "CrossCoreWaitFlag", None, group)


def broken(steps: list[Step], random: Random) -> list[Step]:
    """Without one barrier or pair of flags, or with a set made earlier or a wait made later."""
    places = [index for index, step in enumerate(steps) if step.name not in ("work", "AllocTensor")]
    if not places:
        return steps
    step = steps[index := random.choice(places)]
    if step.group and random.random() < 0.5:
        return [each for each in steps if each.group != step.group]
    way = 1 if "Wait" in step.name or step.name == "DeQue" else -1
    other = index + way
    while 0 <= other < len(steps) and steps[other].core != step.core:
        other += way
    if not 0 <= other < len(steps) or steps[other].name != "work":
        return steps
    rest = steps[:index] + steps[index + 1 :]
    return [*rest[:other], step, *rest[other:]]


class Program(NamedTuple):
    layout: str
    auto_sync: bool
    steps: list[Step]

    def races(self, is_generous: bool = False) -> set[frozenset[int]]:
        """As pairs of lines."""
        model = Model(self.layout, self.auto_sync, is_generous)
        for step in self.steps:
            model.run(step)
        return {frozenset(work.label for work in race) for race in model.chip.races}


def program_for(seed: int, layout: str, auto_sync: bool) -> Program:
    random, has_loops = Random(f"{seed} {layout} {auto_sync}"), seed % 4 == 0
    right = Writer(random, layout, auto_sync).write(random.randint(4, 24), has_loops)
    wants_race = random.random() < 0.55
    for _ in range(8):
        program = Program(layout, auto_sync, broken(right, random))
        if bool(program.races()) == wants_race:
            break
    return program
