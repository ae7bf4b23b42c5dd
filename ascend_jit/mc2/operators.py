"""`OP_ADD`, and the single-operator call: check, tile, allocate and launch."""

import functools
import inspect
import re
import sys
from collections import Counter
from typing import Any

from ascend_jit.ascendc.kernel import Kernel, blame_unfilled_tiling
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.chips import DEFAULT_SOC, Chip, find_chip
from ascend_jit.machine.launch import run_together
from ascend_jit.mc2.arguments import (
    Arguments,
    bind,
    by_rank,
    check_arguments,
    keep_ranks_apart,
)
from ascend_jit.mc2.cc_tiling import encoded
from ascend_jit.mc2.declaring import bad_prototype
from ascend_jit.mc2.inference import Inferred, infer
from ascend_jit.mc2.prototype import OpDef, Prototype, prototype_of
from ascend_jit.mc2.stages import (
    Implementation,
    group_names,
    launches_of,
    locating_errors,
    require_rank_count,
    tensors_on,
    tile,
)


def OP_ADD(definition: type[OpDef], kernel: Kernel | None = None) -> "Operator":
    """Register an operator, and return the function that calls it.

    Its kernel is the one that the caller knows by the class's name in snake case, unless given.
    """
    if not (isinstance(definition, type) and issubclass(definition, OpDef)):
        raise bad_prototype(f"OP_ADD takes a subclass of OpDef, not {shorten(definition)}.")
    name, caller = definition.__name__, sys._getframe(1)
    takes_name = bool(inspect.signature(definition.__init__).parameters.keys() - {"self"})
    prototype = prototype_of(definition(name) if takes_name else definition())
    kernel_name = snake_case(name)
    if kernel is None:
        kernel = caller.f_locals.get(kernel_name) or caller.f_globals.get(kernel_name)
    scope = caller.f_globals

    @functools.cache
    def adopted() -> Kernel:
        # The kernel may be defined below OP_ADD, as it is in another file in C++.
        return adopt(prototype, kernel_name, scope.get(kernel_name) if kernel is None else kernel)

    if kernel is not None:
        adopted()
    return Operator(Implementation(prototype, lambda arguments, key: adopted()))


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def adopt(prototype: Prototype, kernel_name: str, kernel: Any) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise bad_prototype(
            f"{prototype.name}'s kernel is {shorten(kernel)}. Define {kernel_name} with "
            f"@kernel where OP_ADD is called, or pass one: OP_ADD({prototype.name}, kernel)."
        )
    names = [*prototype.tensor_names, "workspace", "tiling"]
    try:
        kernel.signature.bind(*names)
    except TypeError:
        raise bad_prototype(
            f"{kernel.name} takes ({', '.join(kernel.signature.parameters)}), and "
            f"{prototype.name} passes ({', '.join(names)}). Attributes go in the tiling data."
        ) from None
    if prototype.groups:
        kernel.mc2_operator = prototype.name
    return kernel


class Operator:
    """Call it with the inputs and outputs in their declared order, and the attributes by name.

    An MC2 operator takes a list for each tensor, with an entry for each rank. An attribute may be
    such a list too: the ranks that give one name for a group form one communicator.
    """

    def __init__(self, implementation: Implementation) -> None:
        self.implementation, prototype = implementation, implementation.prototype
        self._prototype, self._name, self._groups = prototype, prototype.name, prototype.groups

    def __repr__(self) -> str:
        return f"<operator {self._name}>"

    def __call__(self, /, *tensors: Any, soc: str = DEFAULT_SOC, **attributes: Any) -> None:
        prototype, chip = self._prototype, find_chip(soc)
        ranks = self._arguments(chip, tensors, attributes)
        sizes = self._group_sizes(chip, ranks)
        calls = []
        for rank, arguments in enumerate(ranks):
            own = {name: sizes[name] for name in group_names(prototype, arguments)}
            with locating_errors(prototype, rank):
                calls.append(tile(self.implementation, chip, arguments, own))
        try:
            if launches := launches_of(prototype, chip, calls):
                run_together(launches)
        except ZeroDivisionError as error:
            blame_unfilled_tiling([call.tiled.struct for call in calls], error)
            raise

    def infer_outputs(
        self, /, *inputs: Any, soc: str = DEFAULT_SOC, **attributes: Any
    ) -> dict[str, Inferred]:
        """The shape and type of each output, by its name, for a call without the outputs.

        They come from the operator's inference functions, or else from `Follow` and its lists of
        types. For an MC2 operator, pass one rank's tensors.
        """
        prototype = self._prototype
        tensors = tensors_on(prototype, find_chip(soc))
        declared = [tensor for tensor in tensors if not tensor.is_output]
        given = bind(self._name, declared, prototype.attributes, inputs, attributes)
        with locating_errors(prototype, 0):
            arguments = check_arguments(declared, prototype.attributes, given)
            return infer(prototype, arguments, tensors[len(declared) :])

    def _arguments(
        self, chip: Chip, positional: tuple[Any, ...], keywords: dict[str, Any]
    ) -> list[Arguments]:
        tensors, attributes = tensors_on(self._prototype, chip), self._prototype.attributes
        given = bind(self._name, tensors, attributes, positional, keywords)
        ranks = []
        for rank, own in enumerate(by_rank(given, attributes) if self._groups else [given]):
            with locating_errors(self._prototype, rank):
                ranks.append(check_arguments(tensors, attributes, own))
        keep_ranks_apart(ranks)
        return ranks

    def _group_sizes(self, chip: Chip, ranks: list[Arguments]) -> Counter[str]:
        names = [group_names(self._prototype, arguments) for arguments in ranks]
        sizes = Counter(name for own in names for name in own)
        for name, size in sizes.items():
            places = {i for own in names for i, other in enumerate(own) if other == name}
            if not encoded(name, "A communicator's name") or len(places) > 1:
                raise InputError(
                    "unknown-group",
                    f"{self._name} got the communicator {name!r}. Give each of its HcclGroup "
                    "attributes a name of its own, which is not empty.",
                )
            require_rank_count(f"The communicator {name!r}", size, chip)
        return sizes
