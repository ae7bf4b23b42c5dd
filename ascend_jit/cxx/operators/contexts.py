"""Running a C++ tiling or inference function on a Python context, and answering its questions.

include/ascend_jit/operators/contexts.h is the other half.
"""

import ctypes
import functools
import os
import re
import struct
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.enums import DataType, as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.source_lines import line_of, placed
from ascend_jit.cxx.generate.graph_types import DATA_TYPES
from ascend_jit.cxx.operators.records import Records, shape_at
from ascend_jit.cxx.running import crossing, sites, tilings
from ascend_jit.cxx.running.crossing import Function, scope
from ascend_jit.cxx.running.values import flush_output, text
from ascend_jit.host import PlatformAscendC
from ascend_jit.mc2 import GRAPH_SUCCESS, OP_LOGE, TilingContext
from ascend_jit.mc2.inference import MAX_AXES

_MAX_WORKSPACES, _MAX_REFUSALS = 16, 4


class Written(NamedTuple):
    """The struct that a tiling function put at the start of the tiling data."""

    name: str
    size: int


class _Session:
    """One run of a host function."""

    def __init__(self, context: Any) -> None:
        self.context, self.records = context, Records()
        self.compile_info = 0
        self.refusals: list[str] = []  # the lines that returned GRAPH_FAILED
        self.endings: dict[Hashable, Callable[[], None]] = {}  # that copy C++'s answers back
        self._lent: dict[Hashable, int] = {}

    def lend(self, key: Hashable, make: Callable[[], int]) -> int:
        """The same question gets the same address."""
        if key not in self._lent:
            self._lent[key] = make()
        return self._lent[key]


_session: ContextVar[_Session] = ContextVar("host function")


def run(function: Function, argument: int = 0) -> int:
    """Call a function of an operator's host with a pointer, and return its status."""
    status, trace = ctypes.c_uint32(), sites.trace.set(b"")
    # A context holds nothing, so any address will do for it.
    block = struct.pack("QQ", ctypes.addressof(status), argument or ctypes.addressof(status))
    try:
        with crossing.watching_signals():
            crossing.enter(function, block)
    except KeyboardInterrupt as interrupt:
        interrupt.args = (placed("Host", line_of(interrupt)),)
        raise
    finally:
        sites.trace.reset(trace)
        flush_output()
    return status.value


class HostFunction:
    """A C++ function, as one that `mc2.OpDef` takes."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.parsing: tuple[Function, Function] | None = None  # make a CompileInfo, and fill it
        self._compile_infos: dict[str, int] = {}  # by chip

    def __call__(self, context: Any) -> int:
        if not self._function.address:
            raise InputError("bad-prototype", "The OpDef names a null function. Give it its own.")
        token, earlier = _session.set(session := _Session(context)), tilings.failures.copy()
        tilings.failures.clear()
        try:
            if status := self._parse(session) or run(self._function):
                _explain_refusal(session)
                return status
        except KernelError as error:
            if error.code == "bad-address" and "null pointer" in error.message:
                error.message += (
                    " The context gives null for an omitted tensor, for an index that is too "
                    "large, and for the values of an input without ValueDepend."
                )
            elif error.code == "bad-address" and "tiling" in session.endings:
                error.message += " If that was the tiling data, they outgrew GetCapacity()."
            raise
        finally:
            _session.reset(token)
            tilings.failures[:] = earlier
        for ending in session.endings.values():
            ending()
        return GRAPH_SUCCESS

    def _parse(self, session: _Session) -> int:
        """As on a chip, TilingParse runs once, and its result serves every call."""
        if self.parsing is None:
            return GRAPH_SUCCESS
        (make, fill), chip = self.parsing, session.context.GetPlatformInfo()
        if chip not in self._compile_infos:
            run(make, ctypes.addressof(place := ctypes.c_size_t()))
            session.compile_info = place.value
            if status := run(fill):
                OP_LOGE(None, "That came from the function for TilingParse.")
                return status
            self._compile_infos[chip] = place.value
        session.compile_info = self._compile_infos[chip]
        return GRAPH_SUCCESS


def _explain_refusal(session: _Session) -> None:
    if failure := tilings.latest_failure():
        OP_LOGE(None, failure)
    if lines := [*dict.fromkeys(session.refusals)][-_MAX_REFUSALS:]:
        OP_LOGE(None, f"It was returned at {', and then '.join(lines)}.")


def _running() -> _Session:
    if session := _session.get(None):
        return session
    raise KernelError("bad-address", "A context is used after its function has returned.")


def type_name(pretty: bytes) -> str:
    """The type in the `__PRETTY_FUNCTION__` of enrolling.h's ascendJitStruct."""
    return re.sub(r".*?_Tp = (.*)\]", r"\1", text(pretty))


# What the headers call


def ask(method: bytes, *arguments: Any) -> Any:
    return getattr(_running().context, text(method))(*arguments)


def ask_buffer(method: bytes, *arguments: Any) -> Any:
    return getattr(ask(b"GetRawTilingData"), text(method))(*arguments)


def tensor(getter: bytes, *indices: int) -> int:
    session, info = _running(), ask(getter, *indices)
    return info and session.lend((getter, indices), lambda: session.records.tensor(info))


def count_attributes() -> int:
    return int(ask(b"GetAttrs").GetAttrNum())


def attribute(index: int, kinds: bytes) -> int:
    """`kinds` are the declared types that the reader's type fits. With none, any will do."""
    session, attributes = _running(), ask(b"GetAttrs")
    if index >= attributes.GetAttrNum():
        return 0
    kind, fitting = attributes.kind_at(index), text(kinds).split()
    value = attributes.read_as(index, kind if kind in fitting or not fitting else fitting[0])
    return session.lend(index, lambda: session.records.attribute(kind, value))


def node_name() -> int:
    session = _running()
    return session.lend("name", lambda: session.records.add(ask(b"GetNodeName").encode()))


def platform() -> int:
    """Null, outside a tiling function."""
    session = _session.get(None)
    if session is None or not isinstance(session.context, TilingContext):
        return 0
    return ctypes.addressof(_platform_of(session.context.GetPlatformInfo()))


@functools.cache
def _platform_of(chip: str) -> ctypes.c_uint64:
    """It lasts, since a project may keep it in a static variable."""
    return ctypes.c_uint64(scope.get().keep(PlatformAscendC(chip)))


def compile_info() -> int:
    return _running().compile_info


def tiling_buffer() -> int:
    session, data = _running(), ask_buffer(b"GetData")
    address = session.lend("tiling", lambda: session.records.guarded(len(data)))

    def copy_back() -> None:
        data[:] = ctypes.string_at(address, len(data))

    session.endings["tiling"] = copy_back
    return address


def note_written(address: int, pretty: bytes, size: int) -> None:
    session = _session.get(None)
    if session and isinstance(session.context, TilingContext) and address == tiling_buffer():
        session.context.written_as = Written(type_name(pretty), size)


def workspace_sizes(count: int) -> int:
    session, sizes = _running(), ask(b"GetWorkspaceSizes", count)
    address = session.lend("workspaces", lambda: session.records.add(bytes(8 * _MAX_WORKSPACES)))

    def copy_back() -> None:
        sizes[:] = (ctypes.c_uint64 * count).from_address(address)

    session.endings["workspaces"] = copy_back
    return address


def output_shape(index: int) -> int:
    session, shape = _running(), ask(b"GetOutputShape", index)
    if shape is None:
        return 0
    address = session.lend(("output", index), lambda: session.records.shape(shape))

    def copy_back() -> None:
        shape[:] = shape_at(address)

    session.endings["output", index] = copy_back
    return address


def output_type(index: int) -> int:
    dtype = ask(b"GetOutputDataType", index)
    return DATA_TYPES["DT_UNDEFINED"] if dtype is None else int(dtype)


def size_in_bytes(elements: int, number: int) -> int:
    return as_dtype(as_enum(DataType, number, "GetSizeInBytes's type")).bytes_in(elements)


def missing_axis(axis: int, count: int) -> None:
    """It only warns, since many functions read an extent before they check the number of axes."""
    line = sites.current_line()
    warn(
        "missing-axis",
        f"GetDim({axis}) asks a shape of {count} axes, and gets 0 here. Check GetDimNum() first.",
        placed("Host", line),
        line,
    )


def too_many_axes(axis: int) -> NoReturn:
    raise InputError(
        "bad-shape", f"A shape has no axis {axis}: it has room for {MAX_AXES}. Check that index."
    )


def log_error(message: bytes) -> None:
    OP_LOGE(None, text(message).strip())


def note_refusal(file: bytes, line: int) -> None:
    if session := _session.get(None):
        session.refusals.append(f"{os.path.normpath(os.fsdecode(file))}:{line}")
