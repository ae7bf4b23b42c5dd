"""Requests that a block's cores make together: IBShare, and dual master."""

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.enums import Pipe
from ascend_jit.base.source_lines import Line, line_at, placed
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.signals import Channel, awaited, meet, post, signal_of, take
from ascend_jit.matmul_api.instance import Instance

_Requests = list[tuple[int | None, Line]]  # the shared operand's address in each, unless fake
_EQUALLY_OFTEN = "Both must call it equally often; with no work, pass fakeMsg=True."
_BY_EVERY_CORE = "Every core of the block must make this call."


class _SharedInputs(dict[tuple[int, int], tuple[_Requests, _Requests]]):
    """The requests of a block's two vector cores, by block and registered object."""

    def __init__(self, _: Launch) -> None:
        super().__init__()


def join_request(mm: Instance, is_fake: bool) -> bool:
    """Match this IterateAll with the other cores'. Returns whether this core's request runs."""
    core = mm.core
    if mm.spec.config.enableMixDualMaster:
        _start_together(core)
        return core.is_cube
    if mm.spec.a.ibShare and mm.spec.b.ibShare:
        meet(core, _name(mm), _vectors(core), _EQUALLY_OFTEN)
        return core.index % 2 == 0 and not is_fake
    _compare_shared_input(mm, core, is_fake)
    return not is_fake


def runs_own_requests(mm: Instance) -> bool:
    return _result_channel(mm, mm.core) is None


def announce_result(mm: Instance, is_awaited: bool) -> None:
    """On the core whose request ran, let the others go on."""
    core = mm.core
    channel = _result_channel(mm, core)
    if is_awaited and channel is not None and core.number in channel.senders:
        post(core, channel)


def await_result(mm: Instance) -> None:
    core = mm.core
    channel = _result_channel(mm, core)
    if channel is not None and core.number in channel.receivers:
        take(core, channel, _BY_EVERY_CORE)


def _start_together(core: Core) -> None:
    """Under dual master, the cube waits until its vector cores have reached the call too."""
    launch = core.launch
    cube = launch.numbers(True, core.block.index)
    channel = Channel("IterateAll under enableMixDualMaster", _vectors(core), cube)
    if not core.is_cube:
        post(core, channel, Pipe.PIPE_MTE3, "IterateAll")
        return
    signal = signal_of(core, channel)
    inbox = signal.delivered[core.number]
    launch.scheduler.wait(
        core.name,
        lambda: bool(inbox) or any(number in launch.endings for number in signal.missing_senders()),
        lambda: f"{channel.name} {awaited(core, channel)}. {_BY_EVERY_CORE}",
    )
    if inbox:
        core.learn(inbox.popleft())
    else:
        launch.forbid("not-on-a2", f"{channel.name} {awaited(core, channel)}. {_BY_EVERY_CORE}")


def _result_channel(mm: Instance, core: Core) -> Channel | None:
    vectors = _vectors(core)
    if mm.spec.config.enableMixDualMaster:
        return Channel(_name(mm), core.launch.numbers(True, core.block.index), vectors)
    if mm.spec.a.ibShare and mm.spec.b.ibShare:
        return Channel(_name(mm), vectors[:1], vectors[1:])
    return None


def _name(mm: Instance) -> str:
    return f"The shared IterateAll of object {mm.user.slot}"


def _vectors(core: Core) -> range:
    return core.launch.numbers(False, core.block.index)


def _compare_shared_input(mm: Instance, core: Core, is_fake: bool) -> None:
    name, shared = ("A", mm.settings.a) if mm.spec.a.ibShare else ("B", mm.settings.b)
    blocks, key = core.launch.parts[_SharedInputs], (core.block.index, mm.user.slot)
    if key not in blocks:
        blocks[key] = [], []
        core.launch.final_checks.append(lambda: _require_equal_counts(core, *blocks[key]))
    own, others = blocks[key][core.index % 2], blocks[key][1 - core.index % 2]
    offset = None if is_fake or shared is None else shared[0].address
    own.append((offset, line_at(core.launch.locate())))
    other = others[len(own) - 1][0] if len(others) >= len(own) else None
    if shared is not None and offset is not None and other not in (None, offset):
        fail(
            "ibshare-mismatch",
            f"IterateAll shares {name} with core {core.index ^ 1}, whose {name} starts "
            f"{shared[0].elements_in(other - offset):+} elements from this one's. L1 holds "
            f"only one of them. Give both cores of a block the same {name}, or drop ibShare.",
        )


def _require_equal_counts(core: Core, *requests: _Requests) -> None:
    counts = [len(made) for made in requests]
    if counts[0] != counts[1]:
        busier = int(counts[1] > counts[0])
        number, line = _vectors(core)[busier], requests[busier][min(counts)][1]
        fail(
            "ibshare-mismatch",
            f"{placed(core.launch.name_of(number), line)}: with IBShare, this core calls "
            f"IterateAll {max(counts)} times and core {number ^ 1} {min(counts)} times, which "
            f"hangs a chip. {_EQUALLY_OFTEN}",
        )
