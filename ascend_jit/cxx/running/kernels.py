"""A C++ kernel as the machine runs it, and the kernels that loaded libraries have."""

import contextlib
import ctypes
import inspect
import json
import keyword
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.ascendc.kernel import Kernel, KernelMetaType, mode_of
from ascend_jit.ascendc.tensor import GlobalTensor, bits_of
from ascend_jit.ascendc.tensor_list import addresses_of, words_before
from ascend_jit.ascendc.workspace import open_workspace
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.base.source_lines import line_of, placed
from ascend_jit.checking import CHECKS
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.cxx.running import crossing, sites, tilings
from ascend_jit.cxx.running.crossing import Function, Parameter, Scope, scope
from ascend_jit.cxx.running.kernel_types import inferred_type
from ascend_jit.cxx.running.memory import LaunchMemory, launch_memory
from ascend_jit.cxx.running.variables import variables_of
from ascend_jit.host.structs import Struct
from ascend_jit.machine.cores import Core, CoreReturned
from ascend_jit.machine.launch import Mode, Program
from ascend_jit.machine.memory import Buffer, GmAddress

_SYSTEM_BYTES = DEFAULT_CHIP.sys_workspace_bytes
_UNMAPPED = 2**62  # no address has this bit


class Facts(NamedTuple):
    """What the rewriting of the source found out about a kernel."""

    name: str
    parameters: list[str]
    workspace: int | None  # the parameter that is marked __kfc_workspace__
    have_workspace: bool  # or else that HAVE_WORKSPACE names
    awaits_workspace: bool  # its file calls GetSysWorkSpacePtr, and not SetSysWorkspace
    is_launched_here: bool  # its file has a <<<>>>
    cube_only: bool
    auto_sync: bool
    type: str | None
    side: str
    unit: str


class CxxKernel(Kernel):
    """A C++ kernel. Launch it as `name[blockDim](arguments)`, which waits for its end.

    An array or a tiling serves for a pointer, and None is a null one. A further keyword, `soc`,
    names the chip.
    """

    def __init__(self, facts: Facts, body: Function, block_locals: tuple[int, bytes]) -> None:
        self.facts, self._block_locals, self._parameters = facts, block_locals, body.parameters
        self._address = body.address
        self.bodies: dict[str, Function] = {}  # by the side that each was compiled for
        names = facts.parameters
        if len(names) != len(body.parameters):  # it has a pack
            names = [f"argument_{number + 1}" for number in range(len(body.parameters))]
        super().__init__(_declaration(facts.name, names), Mode(False), True, None)
        self.names = names
        self.pointers = [i for i, each in enumerate(body.parameters) if each.kind == "pointer"]

    def add_body(self, side: str, body: Function) -> None:
        self.bodies[side], stated = body, self.facts.type
        addresses = (each.address for side, each in self.bodies.items() if side != "host")
        mode = mode_of(False, KernelMetaType[stated] if stated else self._inferred_type(addresses))
        is_cube_only = mode.cube_only or (self.facts.cube_only and mode.cubes > 0)
        self.mode = mode._replace(
            cube_only=is_cube_only,
            has_flags=mode.has_flags or not stated,  # the vendor's compiler sees that it needs them
            has_auto_sync=self.facts.auto_sync,
        )

    def _inferred_type(self, bodies: Iterable[int]) -> KernelMetaType:
        return inferred_type(bodies)

    def __repr__(self) -> str:
        return f"<C++ kernel {self.name}({', '.join(self.names)})>"

    def program(self, values: list[Any], workspace: Any, keywords: Sequence[str] = ()) -> Program:
        split = len(values) - len(keywords)
        named = dict(zip([*self.signature.parameters][:split], values, strict=False))
        named |= dict(zip(keywords, values[split:], strict=True))
        given = [named[name] for name in self.signature.parameters]
        for value in given:
            tilings.remember(value, is_only_one=True)
        memory, index = LaunchMemory(), self.facts.workspace
        if index is None and not self.facts.is_launched_here and self._takes(workspace):
            index = next(i for i, value in enumerate(given) if value is workspace)
        try:
            arguments = [
                _argument_bytes(name, parameter, value, memory)
                for name, parameter, value in zip(self.names, self._parameters, given, strict=True)
            ]
        except BaseException:
            memory.close()
            raise
        return self.program_on(memory, arguments, index)

    def _takes(self, workspace: Any) -> bool:
        """Whether an array for an unmarked `workspace` is the whole one, as in an operator."""
        if not isinstance(workspace, GmAddress):
            return False
        has_clients = self.mode.cubes and not self.mode.cube_only
        return bool(has_clients) or workspace.buffer.array.nbytes >= _SYSTEM_BYTES

    def program_on(
        self, memory: LaunchMemory, arguments: list[bytes], workspace: int | None
    ) -> Program:
        """`workspace` is the index of the argument that is the whole workspace, if one is."""
        addresses = {}
        for index, parameter in enumerate(self._parameters):
            if parameter.kind == "pointer":
                (number,) = struct.unpack("Q", arguments[index])
                addresses[index] = memory.gm_address(number, self.names[index])
                if number and addresses[index].buffer.stray and sites.library_at(number)[1]:
                    # A kernel may use its library's variables, but not the host's by this way.
                    arguments[index] = struct.pack("Q", number | _UNMAPPED)
        whole = addresses.get(-1 if workspace is None else workspace)
        if workspace is not None and whole is not None and not whole.buffer.stray:
            arguments[workspace] = struct.pack("Q", memory.number_of(whole + _SYSTEM_BYTES))
        else:
            whole = None
        block = crossing.block_of(arguments)
        typed = [(self._parameters[index].element, address) for index, address in addresses.items()]

        def run_core(core: Core) -> None:
            scope.set(own := Scope(self._block_locals, variables_of(core.launch, self._address)))
            launch_memory.set(memory)
            sites.trace.set(b"")
            if whole is not None:
                open_workspace(whole)
            while typed:  # for the warning about an array of another type
                element, address = typed.pop()
                if element not in ("", "int8", "uint8"):
                    GlobalTensor(element).SetGlobalBuffer(address)
            if "cube" in self.bodies:  # the two kinds run other code
                core.launch.run_both_kinds()
            self._run(core, block)
            if own.has_returned:
                raise CoreReturned

        @contextlib.contextmanager
        def setting() -> Iterator[None]:
            with crossing.watching_signals(), contextlib.closing(memory):
                yield

        return Program(run_core, self.mode, sites.current_site, CHECKS, setting, False, self.name)

    def _run(self, core: Core, block: bytes) -> None:
        body = self.bodies.get("cube" if core.is_cube else "vector") or self.bodies.get("vector")
        if body is None:
            raise KernelError("bad-launch", f"{self.name} exists only where the host is compiled.")
        try:
            crossing.enter(body, block)
        except KeyboardInterrupt as interrupt:
            interrupt.args = (placed(core.name, line_of(interrupt)),)
            raise
        except KernelError as error:
            if error.code == "wrong-mode" and not self.facts.type:
                error.message += " This kernel's type is inferred; state it, as in __mix__(1, 2)."
            raise


def _declaration(name: str, parameters: list[str]) -> Any:
    """A function with the kernel's name and parameters, for `Kernel` to check launches against."""

    def declared() -> None: ...

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    names = [f"{each}_" if keyword.iskeyword(each) else each for each in parameters]
    declared.__name__ = declared.__qualname__ = name
    vars(declared)["__signature__"] = inspect.Signature([inspect.Parameter(n, kind) for n in names])
    return declared


def _argument_bytes(name: str, parameter: Parameter, value: Any, memory: LaunchMemory) -> bytes:
    kind, size, _ = parameter
    if kind == "pointer":
        if isinstance(value, list | tuple):
            tensors = addresses_of(value, name)
            words = [*words_before(tensors), *map(memory.number_of, tensors)]
            value = struct.pack(f"{len(words)}Q", *words)
        if isinstance(value, Struct | np.void):
            value = bytearray(_bytes_of(value) or b"")
        if isinstance(value, bytes | bytearray | ctypes.Structure):
            own_bytes: Any = value  # NumPy's annotations leave out ctypes
            value = GmAddress(Buffer(name, np.frombuffer(own_bytes, np.uint8)))
        if not isinstance(value, GmAddress | None):
            raise _misfit(name, "a pointer", value, "Pass an array, a tiling or None.")
        return struct.pack("Q", memory.number_of(value))
    if kind == "struct":
        data = _bytes_of(value)
        if data is None or len(data) != size:
            given = "" if data is None else f" That has {len(data)}."
            fix = f"Pass a tiling, bytes or a NumPy record.{given}"
            raise _misfit(name, f"a struct of {size} bytes", value, fix)
        return data
    if kind == "bool":
        return bytes([as_flag(value, name)])
    if "int" in kind:
        number, limits = as_int(value, name), np.iinfo(kind)
        if not limits.min <= number <= limits.max:
            raise _misfit(name, f"of type {kind}_t", value, f"Pass {limits.min} to {limits.max}.")
        return number.to_bytes(size, "little", signed=number < 0)
    if isinstance(value, str | bytes | None) or not hasattr(value, "__float__"):
        raise _misfit(name, "a floating-point number", value, "Pass a number.")
    if kind == "float64":
        return struct.pack("d", value)
    return struct.pack("q", bits_of(value, as_dtype(kind), name))[:size]


def _bytes_of(value: Any) -> bytes | None:
    if isinstance(value, Struct | bytes | bytearray | ctypes.Structure):
        return bytes(value)
    if isinstance(value, np.void):
        return value.tobytes()
    is_small = isinstance(value, GmAddress) and value.buffer.array.nbytes <= 2**16
    return value.buffer.array.tobytes() if is_small else None


def _misfit(name: str, kind: str, value: Any, fix: str) -> InputError:
    return InputError("bad-argument", f"`{name}` is {kind}, and got {shorten(value)}. {fix}")


# Each library tells of its kernels as it loads.

by_body: dict[int, CxxKernel] = {}
latest: list[CxxKernel] = []  # whoever loads a library empties this first
_by_identity: dict[tuple[int, str, bytes], CxxKernel] = {}
_block_locals: dict[int, bytes] = {}  # as each library starts with them


def enrol_kernel(
    identity: bytes, facts_json: bytes, body: Function, block_locals: int, size: int
) -> None:
    facts = Facts(**json.loads(facts_json))
    key = sites.library_at(body.address)[1], facts.unit, identity
    if block_locals not in _block_locals:
        _block_locals[block_locals] = ctypes.string_at(block_locals, size) if size else b""
    if key not in _by_identity:
        _by_identity[key] = CxxKernel(facts, body, (block_locals, _block_locals[block_locals]))
        latest.append(_by_identity[key])
    by_body[body.address] = _by_identity[key]
    _by_identity[key].add_body(facts.side, body)
