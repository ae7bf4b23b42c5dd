"""`OP_ADD`, and the single-operator call: check, tile, allocate and launch."""

import inspect
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ascend_jit.ascendc.kernel import Kernel, blame_unfilled_tiling
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import AscendError, InputError, KernelError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.source_lines import line_of, placed
from ascend_jit.chips import DEFAULT_SOC, Chip, find_chip
from ascend_jit.host import TCubeTiling, TilingData
from ascend_jit.machine.launch import run_together
from ascend_jit.machine.memory import Buffer, GmAddress
from ascend_jit.mc2.arguments import (
    Arguments,
    Given,
    bind,
    by_rank,
    check_arguments,
    keep_ranks_apart,
)
from ascend_jit.mc2.cc_tiling import encoded
from ascend_jit.mc2.declaring import bad_prototype
from ascend_jit.mc2.enums import GRAPH_FAILED, GRAPH_SUCCESS, Option
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.prototype import CONFIG_NAMES, OpDef, Prototype, prototype_of
from ascend_jit.mc2.rank import OperatorLaunch, Tiled
from ascend_jit.mc2.server import Communicator, Polls, Server
from ascend_jit.mc2.tiling_context import TilingContext, logged, results_of

_MAX_RANKS = {"Atlas A2": 8, "Atlas A3": 128}  # in a communicator


def OP_ADD(definition: type[OpDef], kernel: Kernel | None = None) -> "Operator":
    """Register an operator, and return the function that calls it.

    Its kernel is the one that the caller knows by the class's name in snake case, unless given.
    """
    if not (isinstance(definition, type) and issubclass(definition, OpDef)):
        raise bad_prototype(f"OP_ADD takes a subclass of OpDef, not {shorten(definition)}.")
    name, caller = definition.__name__, sys._getframe(1)
    takes_name = bool(inspect.signature(definition.__init__).parameters.keys() - {"self"})
    prototype = prototype_of(definition(name) if takes_name else definition())
    kernel_name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    if kernel is None:
        kernel = caller.f_locals.get(kernel_name) or caller.f_globals.get(kernel_name)
    return Operator(prototype, kernel_name, kernel, caller.f_globals)


class Operator:
    """Call it with the inputs and outputs in their declared order, and the attributes by name.

    An MC2 operator takes a list for each tensor, with an entry for each rank. An attribute may be
    such a list too: the ranks that give one name for a group form one communicator.
    """

    def __init__(
        self, prototype: Prototype, kernel_name: str, kernel: Any, scope: Mapping[str, Any]
    ) -> None:
        self._prototype, self._name, self._groups = prototype, prototype.name, prototype.groups
        self._kernel_name, self._scope = kernel_name, scope
        self._kernel = None if kernel is None else self._adopt(kernel)

    def __repr__(self) -> str:
        return f"<operator {self._name}>"

    def __call__(self, /, *tensors: Any, soc: str = DEFAULT_SOC, **attributes: Any) -> None:
        # The kernel may be defined below OP_ADD, as it is in another file in C++.
        kernel = self._kernel = self._kernel or self._adopt(self._scope.get(self._kernel_name))
        chip = find_chip(soc)
        ranks = self._arguments(chip, tensors, attributes)
        sizes = self._group_sizes(chip, ranks)
        tilings = []
        for rank, arguments in enumerate(ranks):
            own = {name: sizes[name] for name in self._group_names(arguments)}
            with self._locating_errors(rank):
                tilings.append(self._tile(kernel, chip, arguments, own))
        if self._is_empty(ranks):
            return
        require_memory(sum(tiled.workspace_bytes for tiled in tilings), "This call's workspace")

        polls = Polls()
        communicators = {name: Communicator(name, polls) for name in sizes}
        launches: list[OperatorLaunch] = []
        for arguments, tiled in zip(ranks, tilings, strict=True):
            launch = self._launch_for(chip, arguments, tiled, launches)
            for name in self._group_names(arguments):
                server = Server(communicators[name], launch, launch.rank, launch.results)
                launch.servers.append(server)
            launches.append(launch)
        try:
            run_together(launches)
        except ZeroDivisionError as error:
            blame_unfilled_tiling([tiled.struct for tiled in tilings], error)
            raise

    def _adopt(self, kernel: Any) -> Kernel:
        if not isinstance(kernel, Kernel):
            raise bad_prototype(
                f"{self._name}'s kernel is {shorten(kernel)}. Define {self._kernel_name} with "
                f"@kernel where OP_ADD is called, or pass one: OP_ADD({self._name}, kernel)."
            )
        names = [*self._prototype.tensor_names, "workspace", "tiling"]
        try:
            kernel.signature.bind(*names)
        except TypeError:
            raise bad_prototype(
                f"{kernel.name} takes ({', '.join(kernel.signature.parameters)}), and "
                f"{self._name} passes ({', '.join(names)}). Attributes go in the tiling data."
            ) from None
        if self._groups:
            kernel.mc2_operator = self._name
        return kernel

    def _arguments(
        self, chip: Chip, positional: tuple[Any, ...], keywords: dict[str, Any]
    ) -> list[Arguments]:
        configs, family = self._prototype.tensors, CONFIG_NAMES[chip.family]
        if family not in configs:
            raise InputError(
                "bad-call",
                f"{self._name} is built for {', '.join(configs)}, and {chip.name} is an "
                f'{chip.family}. Add AddConfig("{family}"), or call it with another `soc`.',
            )
        tensors, attributes = configs[family], self._prototype.attributes
        given = bind(self._name, tensors, attributes, positional, keywords)
        ranks = []
        for rank, own in enumerate(by_rank(given, attributes) if self._groups else [given]):
            with self._locating_errors(rank):
                ranks.append(check_arguments(tensors, attributes, own))
        keep_ranks_apart(ranks)
        return ranks

    def _group_names(self, arguments: Arguments) -> list[str]:
        return [arguments.attributes[attribute] for attribute in self._groups]

    def _group_sizes(self, chip: Chip, ranks: list[Arguments]) -> Counter[str]:
        names = [self._group_names(arguments) for arguments in ranks]
        sizes, limit = Counter(name for own in names for name in own), _MAX_RANKS[chip.family]
        for name, size in sizes.items():
            places = {i for own in names for i, other in enumerate(own) if other == name}
            if not encoded(name, "A communicator's name") or len(places) > 1:
                raise InputError(
                    "unknown-group",
                    f"{self._name} got the communicator {name!r}. Give each of its HcclGroup "
                    "attributes a name of its own, which is not empty.",
                )
            if size > limit:
                raise InputError(
                    "bad-rank-count",
                    f"The communicator {name!r} has {size} ranks, and on {chip.family} one has at "
                    f"most {limit}. Use fewer, or name several communicators.",
                )
        return sizes

    def _is_empty(self, ranks: list[Arguments]) -> bool:
        """Whether there is nothing to launch, since no output has an element."""
        sizes = [[given.view.size for _, given in _outputs_of(arguments)] for arguments in ranks]
        idle = [rank for rank, own in enumerate(sizes) if own and not any(own)]
        if not idle or self._prototype.launches_when_empty:
            return False
        if len(idle) < len(ranks):
            warn(
                "not-on-a2",
                f"{self._name}'s outputs are all empty on rank {idle[0]}, so that chip launches "
                "nothing, and the others wait for it. Call LaunchWithZeroEleOutputTensors(True).",
            )
        return len(idle) == len(ranks)

    def _tile(
        self, kernel: Kernel, chip: Chip, arguments: Arguments, sizes: dict[str, int]
    ) -> Tiled:
        context = TilingContext(self._name, chip, arguments, sizes)
        function, log = self._prototype.tile, list[str]()
        token = logged.set(log)
        try:
            status = function(context)
        finally:
            logged.reset(token)
        start = getattr(function, "__name__", "The tiling function")
        if isinstance(status, bool) or status != GRAPH_SUCCESS:
            result = "GRAPH_FAILED" if status == GRAPH_FAILED else shorten(status)
            why = " ".join(log) or "Return GRAPH_SUCCESS, or say why not with OP_LOGE."
            raise InputError("tiling-failed", f"{start} returned {result}. {why}")
        blocks, mode, cubes = context.GetBlockDim(), kernel.mode, chip.cube_cores
        if not blocks:
            raise KernelError("bad-launch", f"{start} chose no cores. Call SetBlockDim.")
        if mode.cubes and (self._groups or not mode.cube_only) and blocks > cubes:
            raise KernelError(
                "bad-launch",
                f"{start} set blockDim to {blocks}. In MIX and in an MC2 operator, all the blocks "
                f"must run at once, each on a cube core, and {chip.name} has {cubes}.",
            )
        data, struct, workspace_bytes, fills_outputs = results_of(context)
        if struct is None and (annotated := _tiling_type(kernel)):
            struct = annotated.from_bytes(data)
        return Tiled(blocks, context.GetTilingKey(), data, struct, workspace_bytes, fills_outputs)

    def _launch_for(
        self, chip: Chip, arguments: Arguments, tiled: Tiled, earlier: list[OperatorLaunch]
    ) -> OperatorLaunch:
        assert self._kernel is not None
        buffers = {
            declared: [Buffer(declared.name, given.stored) for given in entries]
            for declared, entries in arguments.tensors.items()
        }
        for declared, own in buffers.items():
            if declared.initial and own:
                self._initialise(declared, own, arguments.column, tiled)
        workspace = GmAddress(Buffer("workspace", np.zeros(tiled.workspace_bytes, np.uint8)))
        workspace.buffer.use_as_workspace()
        tiling = tiled.struct or GmAddress(Buffer("tiling", np.frombuffer(tiled.data, np.uint8)))
        values = [*map(_kernel_argument, buffers, buffers.values()), workspace, tiling]
        rank = f"Rank {len(earlier)}" if self._groups else ""
        program, first = self._kernel.program(values, workspace), earlier[0] if earlier else None
        launch = OperatorLaunch(tiled, program, first, chip, rank)
        launch.arguments = values
        inputs = [b.region for d, own in buffers.items() if not d.is_output for b in own]
        outputs = [
            b for d, own in buffers.items() if d.is_output for b in own if not b.has_init_value
        ]
        launch.results += [b for b in outputs if not any(map(b.region.may_overlap, inputs))]
        return launch

    def _initialise(
        self, declared: Parameter, buffers: list[Buffer], column: int, tiled: Tiled
    ) -> None:
        """Apply an output's `InitValue`."""
        if not tiled.fills_outputs:
            warn(
                "init-value-ignored",
                f"{self._name}'s {declared.name} has an InitValue, which a chip applies only "
                "if the tiling function calls SetNeedAtomic(True). Add that call.",
            )
            return
        pattern = np.frombuffer(declared.initial[column], np.uint8)
        for buffer in buffers:
            data = buffer.array.reshape(-1).view(np.uint8)
            data[:] = np.tile(pattern, ceil_div(data.size, pattern.size))[: data.size]
            buffer.has_init_value = True

    @contextmanager
    def _locating_errors(self, rank: int) -> Iterator[None]:
        place = f"{self._name} on rank {rank}" if self._groups else self._name
        try:
            yield
        except AscendError as error:
            error.locate(placed(place, line_of(error)))
            raise
        except Exception as error:
            error.add_note(f"Raised for {place}.")
            raise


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
