"""The scalar unit's reads and writes. Those in global memory go through its data cache."""

from ascend_jit.base.arrays import Array
from ascend_jit.base.enums import HOST, Pipe
from ascend_jit.base.regions import Region
from ascend_jit.checking.caches import DataCaches
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import CACHED, SOME_JUNK
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import Reader, copy_operation, read
from ascend_jit.machine.operations import Kind, altered


def load(core: Core, pointer: Pointer, size: int, call: str, traits: int = CACHED) -> Array:
    """So many bytes, as one row."""
    reader = Reader(Kind.COPY, Pipe.PIPE_S, SOME_JUNK, traits & ~CACHED)
    values = read(core, pointer, Region.contiguous(0, size), call, reader)
    if traits & CACHED and pointer.buffer.is_global:
        core.launch.parts[DataCaches].note_read(core, pointer, size)
    return values


def store(
    core: Core, pointer: Pointer, value: int | Pointer, call: str, traits: int = CACHED
) -> None:
    """One element's bits, or all the bytes of a buffer on the host."""
    buffer, dtype = pointer.buffer, pointer.dtype
    if isinstance(value, Pointer):
        source, bits, size = value, 0, value.buffer.array.nbytes
        copy = Copy(1, size, size, size)
    else:
        source, bits, size = NOWHERE, value, dtype.size
        copy = Copy(1, 0, 0, 0, padded=size)
    if not buffer.is_global:
        traits &= ~CACHED
    operation = copy_operation(call, dtype, HOST, buffer.space, copy, pipe=Pipe.PIPE_S)
    core.issue(altered(operation, traits=traits), pointer, source, value=bits)
    if traits & CACHED:
        core.launch.parts[DataCaches].note_write(core, pointer, size, call)
