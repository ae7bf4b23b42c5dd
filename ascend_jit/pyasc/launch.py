"""`@asc.jit` and `kernel[blocks](...)`: the options, the cores, and how arguments reach them."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit.base.arrays import as_array, dense, is_torch
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.chips import find_chip
from ascend_jit.host.structs import field_key
from ascend_jit.pyasc import memory
from ascend_jit.pyasc.dtypes import DataType, of_numpy
from ascend_jit.pyasc.enums import name_in
from ascend_jit.pyasc.errors import BadOption, BadType
from ascend_jit.pyasc.function import JitFunction
from ascend_jit.pyasc.matmul import Matmul
from ascend_jit.pyasc.platform import KernelType, get_soc_version
from ascend_jit.pyasc.reach import registers_matmul
from ascend_jit.pyasc.scalars import Scalar, runtime
from ascend_jit.pyasc.tilers import MultiCoreMatmulTiling
from ascend_jit.pyasc.tiling import NAMES, TCubeTiling, unwrapped, wrapped

_OPTIONS = {
    *("matmul_cube_only", "kernel_type", "insert_sync", "auto_sync"),
    # These steer the compiler or name a stream, and leave a correct kernel's results alone.
    *("always_compile", "debug", "strip_loc", "verify_sync", "run_passes"),
    *("print_ir_before_all", "opt_level", "auto_sync_log", "bisheng_options"),
    *("capture_exceptions", "ir_multithreading", "core_num", "stream"),
}
_FUNCTIONS = (
    *("register_matmul", "get_block_idx", "data_copy"),
    *("pipe_barrier", "set_flag", "wait_flag", "data_cache_clean_and_invalid"),
)
_SPELLINGS = {
    field_key(name): name
    for owner in (Matmul, MultiCoreMatmulTiling, memory.GlobalTensor, memory.TQue, memory.TPipe)
    for name in (*dir(owner), *NAMES, *_FUNCTIONS)
    if not name.startswith("_")
} | {"registmatmulobj": "register_matmul"}


class JitKernel(JitFunction):
    """A function marked `@asc.jit`. Launch it as `name[blocks]` or `name[blocks, stream]`."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function)
        self._options = options
        if clashes := sorted(_OPTIONS & self.signature.parameters.keys()):
            raise BadOption(
                "bad-kernel",
                f"The parameter `{clashes[0]}` of {self.fn.__name__} is named like a launch "
                "option. Rename it.",
            )

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        if isinstance(grid, tuple) and len(grid) in (1, 2):
            grid = grid[0]
        blocks = as_int(grid, "The number of blocks")
        if blocks <= 0:
            raise InputError(
                "bad-launch",
                f"The number of blocks is {blocks}; launch 1 or more. A used_core_num of 0 means "
                "that the tiling was never filled: check whether get_tiling returned -1.",
            )
        return functools.partial(self._launch, blocks)

    def _launch(self, blocks: int, /, *arguments: Any, **keywords: Any) -> None:
        extra = {k: keywords.pop(k) for k in list(keywords) if k not in self.signature.parameters}
        options = self._options | _checked(extra)
        given = self.bind(arguments, keywords)
        constants = {name: given.pop(name) for name in self.constants}
        decorate = _decorator_for(options, registers_matmul(self, constants))
        sent = {name: _to_device(name, value) for name, value in given.items()}
        arrays = {name: value for name, value in sent.items() if isinstance(value, np.ndarray)}
        dtypes = {name: of_numpy(array.dtype, name) for name, array in arrays.items()}
        copies = {k: copy for k, array in arrays.items() if (copy := dense(array)) is not array}
        for name, copy in copies.items():
            copy.flags.writeable = arrays[name].flags.writeable
        before = {name: copy.tobytes() for name, copy in copies.items()}

        def body(**own: Any) -> None:
            memory.start_core(options.get("insert_sync"))
            self.run(constants | {k: _on_core(v, dtypes.get(k)) for k, v in own.items()})

        try:
            decorate(body).launcher(blocks, find_chip(get_soc_version().value))(**sent | copies)
        except KernelError as error:
            _add_spellings(error)
            raise
        for name, copy in copies.items():
            # An input may overlap an output, and must not undo it.
            if copy.tobytes() != before[name]:
                arrays[name][...] = copy


def jit(fn: Any = None, **options: Any) -> Any:
    """Mark a kernel, or a function that kernels call: `@asc.jit` or `@asc.jit(**options)`."""
    decorate = functools.partial(JitKernel, options=_checked(options))
    return decorate if fn is None else decorate(fn)


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    for name in sorted(options.keys() - _OPTIONS):
        raise BadOption(
            "bad-argument",
            f"`{name}` is neither a parameter nor an option. The options are "
            f"{', '.join(sorted(_OPTIONS))}.",
        )
    return options


def _decorator_for(options: dict[str, Any], has_matmul: bool) -> Any:
    cube_only = as_flag(options.get("matmul_cube_only", False), "matmul_cube_only")
    if options.get("kernel_type") is not None:
        name = name_in(KernelType, options["kernel_type"], "kernel_type")
    else:
        name = "AIC_ONLY" if cube_only else "MIX_AIC_1_2" if has_matmul else "AIV_ONLY"
    kind = ac.KernelMetaType[f"KERNEL_TYPE_{name.replace('HARD_SYNC', '1_0')}"]
    auto_sync = bool(options.get("auto_sync", True))
    return ac.kernel(
        cube_only=cube_only, have_workspace=False, kernel_type=kind, auto_sync=auto_sync
    )


def _to_device(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray) or is_torch(value):
        return as_array(value, name)
    if isinstance(value, TCubeTiling):
        return unwrapped(value)  # of which each core gets a copy
    if isinstance(value, int) and not isinstance(value, bool):
        value = int(value)  # it may be an enumeration's member
    scalar = runtime(value, f"The argument `{name}`")
    if type(scalar) is not Scalar:
        raise BadType(
            "bad-argument",
            f"`{name}` is {shorten(value)} ({type(value).__name__}). A kernel takes arrays, "
            "tensors, numbers and structs; annotate anything else as asc.ConstExpr.",
        )
    return scalar


def _on_core(value: Any, dtype: DataType | None) -> Any:
    if dtype is not None:
        return memory.GlobalAddress(value, dtype)
    return wrapped(value) if isinstance(value, ac.TCubeTiling) else value


def _add_spellings(error: KernelError) -> None:
    """Diagnoses use C++'s names, so say what pyasc calls them."""
    words = re.findall(r"\b(?:[A-Za-z][a-z]+[A-Z]\w*|REGIST_MATMUL_OBJ)\b(?![./])", error.message)
    pairs = [
        f"{word} is {_SPELLINGS[field_key(word)]}"
        for word in dict.fromkeys(words)
        if field_key(word) in _SPELLINGS
    ]
    if pairs:
        error.message += f" (In pyasc, {', '.join(pairs)}.)"
        error.args = (error.code, error.message)
