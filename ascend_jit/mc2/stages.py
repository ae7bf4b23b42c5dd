"""The two stages of an operator's call, as in aclnn: tile it on each rank, and then launch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.ascendc.kernel import Kernel
from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import AscendError, InputError, KernelError
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.source_lines import line_of, placed
from ascend_jit.chips import Chip
from ascend_jit.host import TCubeTiling, TilingData
from ascend_jit.machine.memory import Buffer, GmAddress
from ascend_jit.mc2.arguments import Arguments, Given
from ascend_jit.mc2.call_context import run_host_function
from ascend_jit.mc2.enums import Option
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.prototype import CONFIG_NAMES, Prototype
from ascend_jit.mc2.rank import OperatorLaunch, Tiled
from ascend_jit.mc2.server import Communicator, Polls, Server
from ascend_jit.mc2.tiling_context import TilingContext, results_of

_MAX_RANKS = {"Atlas A2": 8, "Atlas A3": 128}  # in a communicator


class Implementation(NamedTuple):
    """An operator, in either language."""

    prototype: Prototype
    kernel_for: Callable[[Arguments, int], Kernel]  # for a call and its tiling key
    sources: Callable[[], list[Path]] = list  # the files of a C++ project
    try_kernel: Callable[[Chip], None] = lambda chip: None  # raises if it cannot be built


class TiledCall(NamedTuple):
    """One rank's part of a call, ready to launch."""

    arguments: Arguments
    tiled: Tiled
    kernel: Kernel
    workspace: Array | None = None  # if the caller has allocated it


def tensors_on(prototype: Prototype, chip: Chip) -> list[Parameter]:
    configs, family = prototype.tensors, CONFIG_NAMES[chip.family]
    if family not in configs:
        raise InputError(
            "bad-call",
            f"{prototype.name} is built for {', '.join(configs)}, and {chip.name} is an "
            f'{chip.family}. Add AddConfig("{family}"), or call it with another `soc`.',
        )
    return configs[family]


def require_rank_count(communicator: str, size: int, chip: Chip) -> None:
    """`communicator` starts the message."""
    if not 0 < size <= (limit := _MAX_RANKS[chip.family]):
        raise InputError(
            "bad-rank-count",
            f"{communicator} has {size} ranks, and on {chip.family} one has at most {limit}. "
            f"Use 1 to {limit}, or name several communicators.",
        )


def run_tiling(
    prototype: Prototype, chip: Chip, arguments: Arguments, sizes: dict[str, int]
) -> Tiled:
    """The tiling function's results alone, for which no kernel is built."""
    context = TilingContext(prototype.name, chip, arguments, sizes)
    run_host_function(prototype.tile, context, "tiling-failed", "The tiling function")
    if not (blocks := context.GetBlockDim()):
        raise KernelError("bad-launch", f"{_tiler(prototype)} chose no cores. Call SetBlockDim.")
    return Tiled(blocks, context.GetTilingKey(), *results_of(context), context.written_as)


def _tiler(prototype: Prototype) -> str:
    return getattr(prototype.tile, "__name__", "The tiling function")


def tile(
    implementation: Implementation, chip: Chip, arguments: Arguments, sizes: dict[str, int]
) -> TiledCall:
    """Run the tiling function. `sizes` has the number of ranks of each of its communicators."""
    prototype = implementation.prototype
    tiled, start = run_tiling(prototype, chip, arguments, sizes), _tiler(prototype)
    kernel = implementation.kernel_for(arguments, tiled.key)
    blocks, mode, cubes = tiled.block_dim, kernel.mode, chip.cube_cores
    if mode.cubes and (prototype.groups or not mode.cube_only) and blocks > cubes:
        raise KernelError(
            "bad-launch",
            f"{start} set blockDim to {blocks}. In MIX and in an MC2 operator, all the blocks "
            f"must run at once, each on a cube core, and {chip.name} has {cubes}.",
        )
    if tiled.struct is None and (annotated := _tiling_type(kernel)):
        tiled = tiled._replace(struct=annotated.from_bytes(tiled.data))
    return TiledCall(arguments, tiled, kernel)


def launches_of(
    prototype: Prototype, chip: Chip, calls: Sequence[TiledCall]
) -> list[OperatorLaunch]:
    """A launch for each rank, for `run_together`. An empty call has none."""
    if _is_empty(prototype, [call.arguments for call in calls]):
        return []
    lacking = sum(call.tiled.workspace_bytes for call in calls if call.workspace is None)
    require_memory(lacking, "This call's workspace")
    polls = Polls()
    names = [name for call in calls for name in group_names(prototype, call.arguments)]
    communicators = {name: Communicator(name, polls) for name in names}
    launches: list[OperatorLaunch] = []
    for call in calls:
        launch = _launch_for(prototype, chip, call, launches)
        for name in group_names(prototype, call.arguments):
            server = Server(communicators[name], launch, launch.rank, launch.results)
            launch.servers.append(server)
        launches.append(launch)
    return launches


def group_names(prototype: Prototype, arguments: Arguments) -> list[str]:
    return [arguments.attributes[attribute] for attribute in prototype.groups]


@contextmanager
def locating_errors(prototype: Prototype, rank: int) -> Iterator[None]:
    place = f"{prototype.name} on rank {rank}" if prototype.groups else prototype.name
    try:
        yield
    except AscendError as error:
        error.locate(placed(place, line_of(error)))
        raise
    except Exception as error:
        error.add_note(f"Raised for {place}.")
        raise


def _is_empty(prototype: Prototype, ranks: list[Arguments]) -> bool:
    """Whether there is nothing to launch, since no output has an element."""
    sizes = [[given.view.size for _, given in _outputs_of(arguments)] for arguments in ranks]
    idle = [rank for rank, own in enumerate(sizes) if own and not any(own)]
    if not idle or prototype.launches_when_empty:
        return False
    if len(idle) < len(ranks):
        warn(
            "not-on-a2",
            f"{prototype.name}'s outputs are all empty on rank {idle[0]}, so that chip launches "
            "nothing, and the others wait for it. Call LaunchWithZeroEleOutputTensors(True).",
        )
    return len(idle) == len(ranks)


def _launch_for(
    prototype: Prototype, chip: Chip, call: TiledCall, earlier: list[OperatorLaunch]
) -> OperatorLaunch:
    arguments, tiled, kernel, room = call
    buffers = {
        declared: [Buffer(declared.name, given.stored) for given in entries]
        for declared, entries in arguments.tensors.items()
    }
    for declared, own in buffers.items():
        if declared.initial and own:
            _initialise(prototype.name, declared, own, arguments.column, tiled)
    room = np.zeros(tiled.workspace_bytes, np.uint8) if room is None else room
    workspace = GmAddress(Buffer("workspace", room))
    workspace.buffer.use_as_workspace()
    tiling = tiled.struct or GmAddress(Buffer("tiling", np.frombuffer(tiled.data, np.uint8)))
    values = [*map(_kernel_argument, buffers, buffers.values()), workspace, tiling]
    rank = f"Rank {len(earlier)}" if prototype.groups else ""
    program, first = kernel.program(values, workspace), earlier[0] if earlier else None
    launch = OperatorLaunch(tiled, program, first, chip, rank)
    launch.arguments = values
    inputs = [b for declared, own in buffers.items() if not declared.is_output for b in own]
    outputs = [b for declared, own in buffers.items() if declared.is_output for b in own]
    launch.results += [b for b in _apart(outputs, inputs) if not b.has_init_value]
    launch.inputs += _apart(inputs, outputs)
    return launch


def _apart(buffers: list[Buffer], others: list[Buffer]) -> list[Buffer]:
    return [b for b in buffers if not any(b.region.may_overlap(o.region) for o in others)]


def _initialise(
    operator: str, declared: Parameter, buffers: list[Buffer], column: int, tiled: Tiled
) -> None:
    """Apply an output's `InitValue`."""
    if not tiled.fills_outputs:
        warn(
            "init-value-ignored",
            f"{operator}'s {declared.name} has an InitValue, which a chip applies only "
            "if the tiling function calls SetNeedAtomic(True). Add that call.",
        )
        return
    pattern = np.frombuffer(declared.initial[column], np.uint8)
    for buffer in buffers:
        data = buffer.array.reshape(-1).view(np.uint8)
        data[:] = np.tile(pattern, ceil_div(data.size, pattern.size))[: data.size]
        buffer.has_init_value = True


def _outputs_of(arguments: Arguments) -> list[tuple[Parameter, Given]]:
    return [(d, given) for d, own in arguments.tensors.items() if d.is_output for given in own]


def _kernel_argument(declared: Parameter, buffers: list[Buffer]) -> Any:
    addresses = tuple(map(GmAddress, buffers))
    if declared.option is Option.DYNAMIC:
        return addresses
    return addresses[0] if addresses else None


def _tiling_type(kernel: Kernel) -> type[TilingData] | type[TCubeTiling] | None:
    """The struct that the kernel's last parameter is annotated with, if any."""
    kind = [*kernel.signature.parameters.values()][-1].annotation
    if isinstance(kind, str):
        kind = getattr(kernel.function, "__globals__", {}).get(kind)
    return kind if isinstance(kind, type) and issubclass(kind, TilingData | TCubeTiling) else None
