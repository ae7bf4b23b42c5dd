"""Requests that a block's cores make together: IBShare, and dual master."""

from ascend_jit.ascendc.setters import MatmulSetters
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.source_lines import Line, current_line, placed
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.signals import Channel, meet, post, take

_Requests = list[tuple[int | None, Line]]  # the shared operand's address in each, unless fake
_EQUALLY_OFTEN = "Both must call it equally often; with no work, pass fakeMsg=True."


def is_paired(mm: MatmulSetters) -> bool:
    """Whether another core takes part in this object's IterateAll."""
    if mm._launch.cube_only:
        return False
    shares = mm._a_type.ibShare or mm._b_type.ibShare
    return mm._config.enableMixDualMaster or (shares and mm._launch.mode.vectors > 1)


def join_request(mm: MatmulSetters, is_fake: bool) -> bool:
    """Match this IterateAll with the other cores'. Returns whether this core's request runs."""
    core = current_core()
    if mm._config.enableMixDualMaster:
        return core.is_cube and not is_fake
    if mm._a_type.ibShare and mm._b_type.ibShare:
        meet(core, _name(mm), _vectors(core), _EQUALLY_OFTEN)
        return core.index % 2 == 0 and not is_fake
    _compare_shared_input(mm, core, is_fake)
    return not is_fake


def runs_own_requests(mm: MatmulSetters) -> bool:
    return _result_channel(mm, current_core()) is None


def announce_result(mm: MatmulSetters, is_awaited: bool) -> None:
    """On the core whose request ran, let the others go on."""
    core = current_core()
    channel = _result_channel(mm, core)
    if is_awaited and channel is not None and core.number in channel.senders:
        post(core, channel)


def await_result(mm: MatmulSetters) -> None:
    core = current_core()
    channel = _result_channel(mm, core)
    if channel is not None and core.number in channel.receivers:
        take(core, channel, "Every core of the block must make this call.")


def _result_channel(mm: MatmulSetters, core: Core) -> Channel | None:
    vectors = _vectors(core)
    if mm._config.enableMixDualMaster:
        return Channel(_name(mm), core.launch.numbers(True, core.block.index), vectors)
    if mm._a_type.ibShare and mm._b_type.ibShare:
        return Channel(_name(mm), vectors[:1], vectors[1:])
    return None


def _name(mm: MatmulSetters) -> str:
    return f"The shared IterateAll of object {mm._slot}"


def _vectors(core: Core) -> range:
    return core.launch.numbers(False, core.block.index)


def _compare_shared_input(mm: MatmulSetters, core: Core, is_fake: bool) -> None:
    name, shared = ("A", mm._operands.a) if mm._a_type.ibShare else ("B", mm._operands.b)
    if mm._slot not in core.block.shared_inputs:
        requests: tuple[_Requests, _Requests] = [], []
        core.block.shared_inputs[mm._slot] = requests
        core.launch.final_checks.append(lambda: _require_equal_counts(core, *requests))
    own, others = core.block.shared_inputs[mm._slot][:: -1 if core.index % 2 else 1]
    offset = None if is_fake or shared is None else shared.pointer.address
    own.append((offset, current_line()))
    other = others[len(own) - 1][0] if len(others) >= len(own) else None
    if shared is not None and offset is not None and other not in (None, offset):
        fail(
            "ibshare-mismatch",
            f"IterateAll shares {name} with core {core.index ^ 1}, whose {name} starts "
            f"{shared.pointer.elements_in(other - offset):+} elements from this one's. L1 holds "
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
