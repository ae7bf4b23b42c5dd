"""Whether a chip could run a program wrongly, decided without the checks.

We record what each core issues, and which signals pass between cores. The tests' brute-force oracle
then orders those operations, with a plain model of Matmul.
"""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from ascend_jit.ascendc.vector.registers import MASK, MaskState
from ascend_jit.base.enums import HOST, L0C, Pipe
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import UNIT_FLAG
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.log import Log
from ascend_jit.machine.operations import Kind, Operation, Span
from ascend_jit.machine.ordering import Actor
from tests.machine import happens_before as oracle

_MODES = (oracle.READ, oracle.WRITE, "add", "max", "min")
_STAGES = ("MTE2", "MTE1", "M", "FIX")  # of a product


def _name(pipe: Any) -> str:
    return pipe.name.removeprefix("PIPE_")


class _History:
    """The launches that share one log. It keeps their memory, so that no address has two uses."""

    def __init__(self) -> None:
        self.chip = oracle.Chip(is_generous=True)
        self.cores: dict[Actor, oracle.Core] = {}
        self._cubes: dict[Actor, oracle.Core] = {}  # that serve the vector cores' Matmuls
        self._signals: dict[tuple[int, int], int] = {}  # by their actor's key and time
        self._unawaited: dict[tuple[int, int], int] = {}  # CrossCoreSetFlags, with their sites
        self._set_at_start: set[Hashable] = set()
        self._kept: list[object] = []

    def model(self, actor: Actor) -> oracle.Core:
        """Other actors than cores do one thing at a time, as a cube core's PIPE_S does."""
        if actor not in self.cores:
            owner = actor.starter and self.model(actor.starter)
            is_vector = isinstance(actor, Core) and not actor.is_cube
            auto_sync = is_vector and actor.launch.mode.has_auto_sync
            self.cores[actor] = oracle.Core(self.chip, not is_vector, auto_sync, owner)
        return self.cores[actor]

    def issue(self, core: Core, operation: Operation, pointers: Any, row: bytes) -> None:
        _, site, _, key, _, value, _, *addresses = struct.unpack("12q", row)
        actor, own = core.log.ledger.actors[key], self.model(core)
        self._kept.append(pointers)

        def run(model: oracle.Core, pipe: str, spans: Any, has_unit_flag: bool = False) -> None:
            if accesses := [_access(s, addresses) for s in spans if s.space != HOST]:
                label = operation.call, pipe, site
                model.run(oracle.Work(label, model, pipe, accesses, has_unit_flag))

        if actor is not core:
            run(self.model(actor), "S", operation.spans)
        elif operation.is_for_the_cube and not core.is_cube:
            # The request is a message that PIPE_MTE3 writes, and PIPE_S waits for the reply.
            cube = self._cubes.setdefault(core, oracle.Core(self.chip, True, owner=own))
            own.fence("S", "MTE3")
            cube.hold("ALL", own.signal("MTE3"))
            run(cube, "S", operation.spans)
            own.hold("ALL", cube.signal("ALL"))
        elif operation.kind is Kind.PRODUCT:  # a flag leads from each stage to the next
            stages = defaultdict(list)
            for span in operation.spans:
                reader = "MTE2" if span.space == oracle.GM else "MTE1"
                stages["M" if span.space == L0C else "FIX" if span.mode else reader].append(span)
            for pipe, next_pipe in zip(_STAGES, (*_STAGES[1:], "FIX"), strict=True):
                run(own, pipe, stages[pipe], has_unit_flag=True)
                if stages["FIX"] or "FIX" not in (pipe, next_pipe):
                    own.fence(pipe, next_pipe)
        else:
            for setter, waiter in operation.before:
                own.fence(_name(setter), _name(waiter))
            run(own, _name(operation.pipe), operation.spans, bool(operation.traits & UNIT_FLAG))
            for setter, waiter in operation.after:
                own.fence(_name(setter), _name(waiter))
            if operation.partner is not None:
                self._flag(own, operation, value)

    def _flag(self, core: oracle.Core, operation: Operation, value: int) -> None:
        pipes = _name(operation.pipe), _name(operation.partner)
        name = operation.call in ("FreeTensor", "AllocTensor"), value
        if operation.kind is Kind.SET:
            core.set_flag(*pipes, name)
        elif (flag := (*pipes[::-1], name)) in core.flags:
            core.wait_flag(*flag)
        else:  # the run would have hung, had a TPipe not set it
            self._set_at_start.add((core, flag))

    def publish(self, actor: Actor, pipe: str, call: str = "") -> None:
        self._signals[actor.key, actor.time] = self.model(actor).publish(pipe)
        if call == "CrossCoreSetFlag":
            self._unawaited[actor.key, actor.time] = actor.launch.locate()

    def learn(self, actor: Actor, clock: dict[int, int]) -> None:
        """The clock only tells us whose signals these are."""
        for signal in filter(self._signals.__contains__, clock.items()):
            self.model(actor).hold("ALL", self._signals[signal])
            self._unawaited.pop(signal, None)

    def hazards(self) -> Iterator[Hashable]:
        yield from (("race", one.label, other.label) for one, other in self.chip.races)
        yield from (("never awaited", site) for site in self._unawaited.values())
        for actor, core in self.cores.items():
            left = [flag for flag in core.flags if (core, flag) not in self._set_at_start]
            for setter, waiter, (is_free, _) in (*core.set_twice, *left):
                if not is_free:  # a freed buffer need not be taken again
                    yield "unpaired", setter, waiter
            if isinstance(actor, Core):
                mask = actor.registers.get(MASK, MaskState())
                modes = {"atomic": actor.atomic, "HF32": actor.hf32_mode is not None}
                modes |= {"count": mask.is_count, "mask": mask.is_by_hand}
                yield from (("left on", name) for name, is_on in modes.items() if is_on)


def _access(span: Span, addresses: list[int]) -> oracle.Access:
    region = span.region.moved(addresses[span.operand])
    runs = oracle.Bytes(region.start, region.width, region.runs, region.pitch)
    return oracle.Access(span.space, runs, _MODES[span.mode])


class Recording:
    """Of one run of a program."""

    def __init__(self) -> None:
        self.histories: dict[Log, _History] = defaultdict(_History)
        self.results = hashlib.sha256()  # of every array that a launch has written

    def hazards(self) -> set[Hashable]:
        return {hazard for history in self.histories.values() for hazard in history.hazards()}

    def append(self, issued: Any) -> None:
        """It stands in for `Core.issued`, which also keeps C++ from repeating calls by itself."""
        core = current_core()
        self.histories[core.log].issue(core, *issued)

    def note_results(self, launch: Launch) -> None:
        for buffer in launch.log.written:
            if not buffer.is_workspace:
                self.results.update(buffer.array.tobytes())


@contextmanager
def recording() -> Iterator[Recording]:
    record = Recording()

    def publish(actor: Actor, pipe: Pipe = Pipe.PIPE_ALL, call: str = "") -> None:
        record.histories[current_core().log].publish(actor, _name(pipe), call)

    def publish_other(actor: Actor, *_: Pipe) -> None:
        if not isinstance(actor, Core):
            publish(actor)

    def learn(log: Log, actor: Actor, clock: dict[int, int]) -> None:
        record.histories[log].learn(actor, clock)

    with ExitStack() as patches:
        patches.enter_context(patch.object(Core, "issued", record))
        for owner, name, hook in (
            (Core, "publish", publish),
            (Actor, "publish", publish_other),
            (Log, "teach", learn),
            (Launch, "check_at_end", record.note_results),
        ):
            patches.enter_context(patch.object(owner, name, _preceded(hook, getattr(owner, name))))
        yield record


def _preceded(hook: Any, method: Any) -> Any:
    def hooked(*arguments: Any) -> Any:
        hook(*arguments)
        return method(*arguments)

    return hooked
