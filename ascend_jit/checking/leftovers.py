"""What a kernel leaves behind in its cores, where the next kernel would meet it."""

from collections.abc import Callable
from typing import NamedTuple

from ascend_jit.base.enums import Pipe
from ascend_jit.base.source_lines import line_at
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import Flag
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.operations import LABELS
from ascend_jit.machine.pipes import CUBE_PIPES, PIPE_OF, event_name


class LastingMode(NamedTuple):
    """A setting that outlives its kernel."""

    is_on: Callable[[Core], object]
    effect: str  # on the next kernel
    fix: str
    only_warns: bool = False  # since one of the vendor's examples leaves it on


HF32 = LastingMode(
    lambda core: core.hf32_mode is not None, "round its float32 inputs", "it again with false"
)


class _Switched(dict[tuple[Core, LastingMode], tuple[str, int]]):
    """The call and site that last turned each mode on."""

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        launch.final_checks.append(self._check)

    def _check(self) -> None:
        for (core, mode), (call, site) in self.items():
            if mode.is_on(core):
                report = core.launch.warn_once if mode.only_warns else core.launch.forbid
                report(
                    "mode-left-on",
                    f"The kernel ends with this {call} in force, so the core's next kernel may "
                    f"{mode.effect}. Call {mode.fix} before it returns.",
                    core.name,
                    line_at(site),
                    topic=mode,
                )


def note_mode(core: Core, mode: LastingMode, call: str) -> None:
    core.launch.parts[_Switched][core, mode] = call, core.launch.locate()


def check_flags_are_paired(launch: Launch) -> None:
    ledger = launch.log.ledger
    for core in ledger.actors.values() if ledger.book.unpaired or ledger.book.has_clash else ():
        if isinstance(core, Core) and core.launch is launch:
            for flag in ledger.flags_of(core):
                _check_flag(core, flag)


def _check_flag(core: Core, flag: Flag) -> None:
    pipes, call = (PIPE_OF[flag.route >> 4], PIPE_OF[flag.route & 15]), LABELS[flag.label][1]
    if not ({Pipe.PIPE_V} if core.is_cube else CUBE_PIPES).isdisjoint(pipes):
        return  # it was passing through the other kind of core's code
    event = event_name(*pipes)
    if flag.clash:
        core.launch.warn_once(
            "unpaired-flag",
            f"SetFlag sets {event} event {flag.value} while a queue has that ID set too, so a wait "
            "may take the other's set. Beside queues, get IDs from FetchEventID or AllocEventID.",
            core.name,
            line_at(flag.clash),
            topic="a queue's",
        )
    if flag.count <= 0:
        return
    what, fix = f"{event} event {flag.value}", "Give every SetFlag its WaitFlag"
    if call == "EnQue":
        what, fix = f"an {event} event", "Give every EnQue its DeQue"
    core.launch.forbid(
        "unpaired-flag",
        f"{call} sets {what}, and the kernel ends with no wait for it. It stays set, so the "
        f"core's next kernel may hang or run ahead. {fix}, after a loop's last turn too.",
        core.name,
        line_at(flag.site),
    )
