"""Reads of bytes that hold no real data: on the chip, in a workspace, or under a sum."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import fail, is_silenced
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import L0A, L0B, L0C
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, placed
from ascend_jit.engine.instructions import AWAITED, UNWRITTEN, WRITTEN
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import NO_JUNK, READ, READS, WRITE, WRITES
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.log import Issue
from ascend_jit.machine.memory import Buffer, Pointer
from ascend_jit.machine.operations import Kind, Operation, Span


def tolerated_states() -> int:
    codes = {UNWRITTEN: "unwritten-read", AWAITED: "missing-wait"}
    return sum(1 << state for state, code in codes.items() if is_silenced(code))


class Doubts:
    """Junk that is a fault only if the rest of the launch makes it one."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._suspects: dict[Core, KernelError] = {}
        self._stores: dict[Region, tuple[Issue, KernelError]] = {}  # the latest to each

    def suspect(self, core: Core, error: KernelError, line: Line) -> None:
        """Keep a core's first error that matters only if junk then leaves the core."""
        if core not in self._suspects:
            core.blame(error, line)
            self._suspects[core] = error

    def blame_suspect(self, issue: Issue) -> None:
        """Junk is about to leave a core, so raise its suspect, if it has one."""
        core = issue.core
        if error := self._suspects.get(core):
            reached = f"{issue.operation.call} ({placed(core.name.lower(), issue.line)})"
            message = f"{error.message} Junk then reaches {reached}."
            core.log.failure = KernelError(error.code, message)
            raise core.log.failure

    def note_store(self, issue: Issue, region: Region, error: KernelError) -> None:
        """A kernel may pad its input into an array of its own. Only in a result is junk a fault."""
        self._stores[region] = issue, error

    def check(self) -> None:
        for region, (issue, error) in self._stores.items():
            try:
                if not (readers := self._launch.log.accesses(region, READS, issue.serial)):
                    raise error
                _warn_of_padding(
                    issue,
                    f"{issue.operation.call} puts junk among the data in "
                    f"`{readers[0].buffer.name}`, which {readers[0].describe()} reads. It counts "
                    "as real data from there on, so check that it is only padding.",
                )
            except KernelError as failure:  # in strict mode, the warning too
                issue.core.blame(failure, issue.line)
                raise


def report_junk(issue: Issue) -> None:
    """Junk may travel on within a core, as padding does on a chip, but not into a result."""
    for span in issue.operation.on_chip_spans:
        if span.mode == READ:
            _judge_read(issue, span)


def _judge_read(issue: Issue, span: Span) -> None:
    operation, doubts = issue.operation, issue.core.launch.parts[Doubts]
    region = issue.region_of(span)
    buffer = issue.core.log.ledger.buffer_at(region)
    states = buffer.states_of(region)
    if not (error := _fault(buffer, span.dtype, region, states, f"{operation.call} reads")):
        return
    if error.code == "missing-wait":
        raise error
    has_data, takes_junk = states.max() == WRITTEN, operation.junk != NO_JUNK
    if takes_junk and operation.kind is Kind.VECTOR:
        if not has_data:  # a core with no rows may still run its vector calls
            doubts.suspect(issue.core, error, issue.line)
        return
    doubts.blame_suspect(issue)
    if has_data and takes_junk:
        return
    if not (has_data and operation.kind is Kind.COPY and operation.global_spans):
        raise error
    _judge_store(issue, span.dtype, states)


def _judge_store(issue: Issue, dtype: DType, states: Array) -> None:
    """A copy puts junk among real data, in an array that is no workspace."""
    region = issue.region_of(issue.operation.spans[-1])
    buffer, action = issue.core.log.ledger.buffer_at(region), f"{issue.operation.call} puts junk in"
    if _only_pads(states):
        _warn_of_padding(
            issue,
            f"{action} {_element(buffer, dtype, region, states == UNWRITTEN)}, to fill a block of "
            f"{BLOCK_BYTES} bytes. If that is no padding, copy only the real elements, with "
            "DataCopyPad.",
        )
    elif error := _fault(buffer, dtype, region, states, action):
        issue.core.launch.parts[Doubts].note_store(issue, region, error)


def _warn_of_padding(issue: Issue, message: str) -> None:
    issue.core.launch.warn_once("junk-padding", message, issue.core.name, issue.line)


def _only_pads(states: Array) -> bool:
    """Whether each run is real up to somewhere in its last block, and is whole blocks."""
    last = states.shape[1] - BLOCK_BYTES
    is_real = states == WRITTEN
    is_in_order = (is_real[:, :-1] >= is_real[:, 1:]).all()
    return last % BLOCK_BYTES == 0 and bool(is_in_order and is_real[:, last].all())


def check_workspace(
    core: Core, operation: Operation, span: Span, region: Region, buffer: Buffer
) -> Array | None:
    """For a copy that brings junk along, returns the states of its source's bytes."""
    call, launch, system = operation.call, core.launch, core.sys_workspace
    if span.mode != READ and core.objects and system and not launch.cube_only:
        offset, size = region.start - buffer.start - system.offset, launch.chip.sys_workspace_bytes
        if system.buffer is buffer and 0 <= offset < size:
            launch.warn_once(
                "system-workspace-written",
                f"{call} writes at byte {offset} of the system workspace, whose {size} "
                "bytes carry Matmul's messages in MIX. Use GetUserWorkspace(workspace).",
            )
    elif span.mode != READ and buffer.lacks_user_part:
        launch.warn_once(
            "workspace-layout",
            f"{call} writes to `{buffer.name}`, whose {buffer.array.nbytes} bytes leave the kernel "
            f"none: on a chip its part starts after the system's {launch.chip.sys_workspace_bytes}"
            ". Allocate GetLibApiWorkSpaceSize() bytes, plus the kernel's own.",
        )
    if span.mode == WRITE or operation.kind is Kind.COLLECTIVE or not core.log.first_gap(region):
        return None
    serial = core.log.serial
    launch.scheduler.pause()  # if a later core writes it, the race names both
    later = core.log.writes_since([region], serial)
    if any(not core.follows(w.actor, w.time) for w in later) and not is_silenced("race"):
        return None
    flat, states = _states_in_gm(core, region)
    if span.mode != READ or operation.junk == NO_JUNK or not states.any():
        action = f"{call} reads" if span.mode == READ else f"{call} merges with"
        if error := _fault(buffer, span.dtype, region, states, action):
            raise error
    return flat if span.mode == READ and operation.kind is Kind.COPY else None


def check_share_of_sum(
    core: Core, c: Pointer, region: Region, call: str, bias: int, is_fatal: bool
) -> None:
    """Shares of one sum are about to be added here: onto zeros, and with the bias only once."""
    log, buffer = core.log, c.buffer
    if not buffer.holds(region):
        return
    is_exempt = buffer.is_workspace or buffer.has_init_value
    if not is_exempt and log.first_gap(region) and buffer.bytes_of(region).any():
        dirty = (buffer.bytes_of(region) != 0) & (_states_in_gm(core, region)[1] == UNWRITTEN)
        if dirty.any():
            core.launch.scheduler.pause()  # a core that clears it too late is the better diagnosis
        if dirty.any() and log.first_gap(region):
            (fail if is_fatal else core.launch.warn_once)(
                "atomic-uncleared",
                f"{call} adds a part of a sum to {_element(buffer, c.dtype, region, dirty)}, which "
                "is not zero, and nothing in this launch has cleared it. Zero C on the host, or "
                "in the kernel before a barrier. To add onto old values on purpose, silence this "
                "code.",
            )
    for earlier in reversed(log.accesses(region, WRITES) if bias else []):
        if earlier.bias == bias:
            fail(
                "bias-repeated",
                f"{call} adds a share of K with the bias to {earlier.shared_element(region)}, and "
                f"so does {earlier.describe()}, so the sum holds the bias twice. Call SetBias only "
                "for the first share of K.",
            )
        if earlier.mode == WRITE:
            return


def _states_in_gm(core: Core, region: Region) -> tuple[Array, Array]:
    """Which bytes this launch has written: from the region's start to its end, and by its runs."""
    flat = np.zeros(region.end - region.start, np.uint8)
    for write in core.log.accesses(region, WRITES):
        first, end, pitch, width = write.region.moved(-region.start)
        skipped = max((-first - width) // pitch + 1, 0)
        for start in range(first + skipped * pitch, min(end, flat.size), pitch):
            flat[max(start, 0) : start + width] = WRITTEN
    return flat, np.ndarray((region.runs, region.width), np.uint8, flat, 0, (region.pitch, 1))


def _element(buffer: Buffer, dtype: DType, region: Region, flags: Array) -> str:
    """The first flagged element of a region."""
    run, byte = divmod(int(flags.argmax()), flags.shape[-1])
    offset = region.start + run * region.pitch + byte - buffer.start
    return f"element {offset * 8 // dtype.bits} of `{buffer.name}`"


def _fault(
    buffer: Buffer, dtype: DType, region: Region, states: Array, action: str
) -> KernelError | None:
    if (awaited := states == AWAITED).any():
        return _unless_silenced(
            "missing-wait",
            f"{action} {_element(buffer, dtype, region, awaited)}, which AsyncGetTensorC is still "
            "filling. Call WaitGetTensorC first.",
        )
    if (junk := states == UNWRITTEN).any():
        fix = "A workspace starts as junk on a chip: write it first, or pass the data as an input."
        if buffer.space in (L0A, L0B, L0C):
            fix = (
                "A sum is junk if anything that went into it was. Check the copies and LoadData's "
                "strides against Mmad's m, n and k, and that a sum's first Mmad has cmatrixInitVal."
            )
        elif not buffer.is_workspace:
            fix = (
                "On-chip memory and workspace start as junk: fill them first, and check the counts "
                "against a tail tile's size. GetTensorC keeps only the latest tile, packed if "
                "sequential."
            )
        return _unless_silenced(
            "unwritten-read",
            f"{action} {_element(buffer, dtype, region, junk)}: nothing wrote "
            f"{max(int(junk.sum()) * 8 // dtype.bits, 1)} of the "
            f"{states.size * 8 // dtype.bits} elements that it reads. {fix}",
        )
    return None


def _unless_silenced(code: str, message: str) -> KernelError | None:
    return None if is_silenced(code) else KernelError(code, message)
