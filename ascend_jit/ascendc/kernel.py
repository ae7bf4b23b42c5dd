"""The `@kernel` decorator, and how a launch's arguments reach each core."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, overload

import numpy as np

from ascend_jit.ascendc.workspace import workspace_argument
from ascend_jit.base.arrays import as_array, is_torch
from ascend_jit.base.calls import binding_fault
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.base.source_lines import current_site
from ascend_jit.checking import CHECKS
from ascend_jit.chips import DEFAULT_CHIP, Chip, find_chip
from ascend_jit.host import TCubeTiling, TilingData
from ascend_jit.host.rules import NEVER_FILLED
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Launch, Mode, Program, run_together
from ascend_jit.machine.memory import Buffer, GmAddress

_MAX_BLOCKS = 65535


class KernelMetaType(IntEnum):
    """The cores in a block: C++'s `KERNEL_TASK_TYPE_DEFAULT`. The digits count each kind."""

    KERNEL_TYPE_AIV_ONLY = 0
    KERNEL_TYPE_AIC_ONLY = 1
    KERNEL_TYPE_MIX_AIV_1_0 = 2
    KERNEL_TYPE_MIX_AIC_1_0 = 3
    KERNEL_TYPE_MIX_AIC_1_1 = 4
    KERNEL_TYPE_MIX_AIC_1_2 = 5


_CUBES_AND_VECTORS = ((0, 1), (1, 0), (0, 1), (1, 0), (1, 1), (1, 2))  # by KernelMetaType
_MIX = KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2


def mode_of(cube_only: bool, kernel_type: KernelMetaType, auto_sync: bool = True) -> Mode:
    kind = as_enum(KernelMetaType, kernel_type, "kernel_type")
    cubes, vectors = _CUBES_AND_VECTORS[kind]
    if as_flag(cube_only, "cube_only") and not cubes:
        raise InputError("bad-kernel", f"{kind.name} has no cube core; drop cube_only.")
    has_flags = kind >= KernelMetaType.KERNEL_TYPE_MIX_AIV_1_0
    return Mode(
        bool(cube_only) or not vectors, cubes, vectors, has_flags, as_flag(auto_sync, "auto_sync")
    )


class Kernel:
    """A kernel function. Launch it as `name[blockDim](arguments)`, which waits for its end.

    A further keyword, `soc`, names the chip for that launch, unless the function takes it itself.
    """

    def __init__(
        self, function: Callable[..., Any], mode: Mode, have_workspace: bool, chip: Chip | None
    ) -> None:
        if not callable(function) or _never_starts(function):
            raise InputError("bad-kernel", f"@kernel needs a plain function, not {function!r}.")
        functools.update_wrapper(self, function)
        self.function = function
        self.name = getattr(function, "__name__", "kernel")
        self.mode, self.chip = mode, chip
        self.mc2_operator = ""  # the name of the one that OP_ADD has given this kernel to
        self._have_workspace = as_flag(have_workspace, "have_workspace")
        self.signature = inspect.signature(function)
        self._positional = [
            name
            for name, parameter in self.signature.parameters.items()
            if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ]

    def __getitem__(self, block_dim: int) -> Callable[..., None]:
        return self.launcher(block_dim)

    def launcher(self, block_dim: int, usual_chip: Chip = DEFAULT_CHIP) -> Callable[..., None]:
        """The same, with the chip to use where neither the kernel nor the launch names one."""
        blocks = as_int(block_dim, "blockDim")
        if not 1 <= blocks <= _MAX_BLOCKS:
            raise InputError(
                "bad-launch",
                f"blockDim is {blocks}; launch from 1 to {_MAX_BLOCKS} blocks. A usedCoreNum of 0 "
                "means that the tiling was never filled: check whether GetTiling returned -1.",
            )
        return functools.partial(self._launch, blocks, usual_chip)

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        raise InputError("bad-launch", f"Give the number of blocks: {self.name}[blockDim](...).")

    def _launch(
        self, block_dim: int, usual_chip: Chip, /, *arguments: Any, **keywords: Any
    ) -> None:
        if self.mc2_operator:
            raise direct_launch(
                f"{self.name} is the kernel of the MC2 operator {self.mc2_operator}"
            )
        chip = self.chip
        if "soc" in keywords and binding_fault(self.function, *arguments, **keywords):
            chip = chip if "soc" in self.signature.parameters else find_chip(keywords.pop("soc"))
        names = self._names_of(arguments, keywords)
        values = list(map(_to_device, names, (*arguments, *keywords.values())))
        workspace = values[names.index("workspace")] if "workspace" in names else None
        launch = Launch(self.program(values, workspace, [*keywords]), block_dim, chip or usual_chip)
        launch.names_chip, launch.arguments = chip is not None, values
        try:
            run_together([launch])
        except ZeroDivisionError as error:
            blame_unfilled_tiling(values, error)
            raise

    def program(self, values: list[Any], workspace: Any, keywords: Sequence[str] = ()) -> Program:
        """What each core runs. The last of `values` go by the names in `keywords`.

        `workspace` is the one among them that is the whole workspace, if any.
        """
        structs = [i for i, value in enumerate(values) if isinstance(value, _STRUCTS)]
        split = len(values) - len(keywords)
        has_workspace = self._have_workspace and isinstance(workspace, GmAddress)
        if has_workspace:
            values = [workspace_argument(v) if v is workspace else v for v in values]

        def run_core(core: Core) -> None:
            own = values[:]
            for i in structs:  # as on a chip, each core works on its own copy of the tiling
                own[i] = own[i].__copy__()
            if has_workspace:
                core.sys_workspace = workspace
            if keywords:
                self.function(*own[:split], **dict(zip(keywords, own[split:], strict=True)))
            else:
                self.function(*own)

        return Program(run_core, self.mode, current_site, CHECKS, name=self.name)

    def _names_of(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[str]:
        """The parameter that each argument goes to."""
        names = self._positional
        if not keywords and len(arguments) == len(names) == len(self.signature.parameters):
            return names
        try:
            self.signature.bind(*arguments, **keywords)
        except TypeError as error:
            parameters = ", ".join(self.signature.parameters)
            raise InputError("bad-launch", f"{self.name}({parameters}): {error}.") from None
        extra = [f"argument {i + 1}" for i in range(len(names), len(arguments))]
        return [*names[: len(arguments)], *extra, *keywords]


_STRUCTS = (TCubeTiling, TilingData)


def direct_launch(evidence: str) -> KernelError:
    return KernelError(
        "direct-launch",
        f"{evidence}, and a chip runs those only as single-operator calls, which start the "
        "communication server. Call the operator that OP_ADD returns, with a list of tensors for "
        "the ranks.",
    )


def blame_unfilled_tiling(values: Iterable[Any], error: ZeroDivisionError) -> None:
    """Raise the better error, if a tiling among `values` or nested in them is all zeros."""
    for value in values:
        if isinstance(value, TilingData):
            blame_unfilled_tiling(vars(value).values(), error)
        elif isinstance(value, TCubeTiling) and value == TCubeTiling():
            raise KernelError("illegal-tiling", str(NEVER_FILLED)) from error


def _to_device(name: str, value: Any) -> Any:
    """An array becomes a GM address. Anything else passes as it is."""
    if isinstance(value, np.ndarray) or is_torch(value):
        return GmAddress(Buffer(name, as_array(value, name)))
    return value


def _never_starts(function: Callable[..., Any]) -> bool:
    """Calling a generator or a coroutine runs none of its body."""
    kinds = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    return any(is_kind(function) for is_kind in kinds)


@overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@overload
def kernel(
    *,
    cube_only: bool = False,
    have_workspace: bool = True,
    kernel_type: KernelMetaType = _MIX,
    soc: str | None = None,
    auto_sync: bool = True,
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(
    function: Callable[..., Any] | None = None,
    /,
    *,
    cube_only: bool = False,
    have_workspace: bool = True,
    kernel_type: KernelMetaType = _MIX,
    soc: str | None = None,
    auto_sync: bool = True,
) -> Any:
    """Mark a function as a kernel: C++'s `__global__ __aicore__`.

    With `cube_only` (`ASCENDC_CUBE_ONLY`) the body runs once per block, on its cube core. The
    default is MIX, where it runs on each block's two vector cores. Of the array for a parameter
    named `workspace`, the system takes the first 16 MiB and the kernel gets the rest. With
    `have_workspace=False` it gets the whole, to give to `SetSysWorkspace`.
    `kernel_type` gives a block other numbers of cores. `soc` names the chip, which is otherwise an
    Ascend910B1, or that of the case or the platform that launches the kernel.
    `auto_sync=False` is the compiler's `--cce-auto-sync=off`.
    """
    mode, chip = mode_of(cube_only, kernel_type, auto_sync), None if soc is None else find_chip(soc)
    if function is None:
        return functools.partial(Kernel, mode=mode, have_workspace=have_workspace, chip=chip)
    return Kernel(function, mode, have_workspace, chip)
