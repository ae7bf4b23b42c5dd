"""What can go wrong between a rank's cores and the buffers that its server uses."""

from collections.abc import Sequence

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import describe_overrun, require_writable
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Access
from ascend_jit.machine.memory import pointer_to
from ascend_jit.mc2.collectives import Collective
from ascend_jit.mc2.transfer import overwrites_its_input

_BARRIER = (
    "Commit is no barrier: put SyncAll or a cross-core flag before it, and prepare with "
    "commit=False, which is `<false>` in C++."
)


def check_buffers(launch: Launch, collective: Collective, rank: int) -> None:
    """The checks that a Prepare's arguments alone decide."""
    call, dtype = collective.call, collective.dtype
    require_writable(collective.recv.buffer, call)
    for verb, side in (("send", collective.send), ("receive", collective.recv)):
        blocks = side.blocks(0) + side.blocks(collective.repeat - 1)
        span = Region.spanning(min(blocks), max(blocks, key=lambda b: b.end)) if blocks else None
        if span and not side.buffer.holds(span):
            overrun = describe_overrun(pointer_to(side.buffer, dtype), span)
            raise KernelError(
                "out-of-bounds",
                f"{collective.describe()} over {len(side.sizes)} ranks, to {verb}, {overrun}. "
                "Counts and strides are in elements, and an address's offset is in bytes.",
            )
    if any(overwrites_its_input(collective, rank, turn) for turn in {0, collective.repeat - 1}):
        launch.warn_once(
            "in-place",
            f"{call} receives into memory of `{collective.recv.buffer.name}` that the same turn "
            "sends. Here it sends the old values; a chip may not. Use a buffer of its own.",
        )


def check_element_type(launch: Launch, collective: Collective, writes: Sequence[Access]) -> None:
    """A reduction in another type than the data's gives garbage. A copy only moves bytes."""
    buffer, dtype = collective.send.buffer, collective.dtype
    held = writes[-1].dtype.dtype if writes else buffer.array.dtype
    if held != dtype.dtype and held.kind != "u":
        launch.warn_once(
            "reinterpreted-array",
            f"{collective.call} reduces `{buffer.name}` as {dtype}, and it holds {held}. Pass the "
            "HcclDataType of the data.",
        )


def report_overflow(launch: Launch, rank: str, collective: Collective, turn: int) -> None:
    launch.warn_once(
        "cast-overflow",
        f"Some sums of {collective.call}'s turn {turn} are too large for {collective.dtype}, in "
        "which the ranks add, and became infinite. Scale the inputs, or reduce a wider type.",
        rank,
        collective.line,
    )


def report_unwritten(collective: Collective, label: str, address: int) -> None:
    buffer = collective.send.buffer
    index = (address - buffer.start) // collective.dtype.size
    fail(
        "early-commit",
        f"{label} is committed and sends element {index} of `{buffer.name}`, which nothing has "
        f"written yet. Write the whole tile first, and check the count and the stride. {_BARRIER}",
    )


def report_race(
    call: str, verb: str, turn: Access, sends: bool, element: str, is_after_commit: bool
) -> None:
    """Nothing orders a core's `call` and a turn's access."""
    start = f"{call} {verb} {element}"
    action = f"{turn.describe()} {'sends' if sends else 'receives'}"
    if verb == "reads":
        fail(
            "missing-wait",
            f"{start}, which {action}, and that core has not waited for the turn. Call Wait there "
            "first, once for each turn. If it means to read the old values, put a barrier before "
            "Commit.",
        )
    elif is_after_commit:
        fail(
            "missing-wait",
            f"{start} after the Commit, while {action} it. Write it before the Commit, or Wait for "
            "the turn before reusing the buffer.",
        )
    else:
        fail(
            "early-commit", f"{start}, which {action}, and nothing makes it come first. {_BARRIER}"
        )
