"""What all forms of copy share: checking their ends, who runs them, and issuing their runs."""

from typing import Any

from ascend_jit.ascendc.copies.atomics import atomic_for
from ascend_jit.ascendc.copies.params import require_one_type
from ascend_jit.ascendc.tensor import pointer_in
from ascend_jit.base.dtypes import float16, float32
from ascend_jit.base.enums import BT, FB, GM, L1, UB
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at
from ascend_jit.checking import edges
from ascend_jit.checking.bounds import describe_overrun, require_aligned
from ascend_jit.checking.junk import Doubts
from ascend_jit.checking.outputs import Outputs
from ascend_jit.engine.instructions import UNWRITTEN, Copy
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import NO_JUNK, SOME_JUNK
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import copy_operation

_IN_CUBE_CODE = "in the cube's code"  # the register of a vector core that has skipped such a call


def leaves_it_to_the_cube(core: Core, call: str) -> bool:
    """A vector core skips the cube's calls, unless it stands in for its cube core."""
    if core.is_cube or core.is_standing_in:
        return False
    if not core.launch.mode.cubes:
        raise KernelError("wrong-mode", f"{call} needs a cube core, and this kernel type has none.")
    core.launch.run_both_kinds()
    core.registers[_IN_CUBE_CODE] = True
    return True


def is_for_the_cube(core: Core, target: Pointer, source: Pointer) -> bool:
    """Whether a vector core that is passing through the cube's code skips this copy too.

    It may still fill L1 for a Matmul object.
    """
    if _IN_CUBE_CODE not in core.registers or core.is_standing_in:
        return False
    path = source.buffer.space, target.buffer.space
    return path == (L1, GM) or (path == (GM, L1) and not core.objects)


def check_path(core: Core, call: str, target: Pointer, source: Pointer) -> None:
    """A vector core has no L1. It asks the server of its Matmul to fill the cube core's."""
    path = source.buffer.space, target.buffer.space
    if core.is_standing_in or L1 not in path or path[1] in (BT, FB):
        return
    if path == (UB, L1) and not core.objects:
        core.launch.forbid(
            "not-on-a2",
            f"{call} from UB to L1 is a message to a Matmul's server on an A2, and this core has "
            "registered none. Call REGIST_MATMUL_OBJ first, or go through GM.",
        )
    elif path == (L1, GM) and core.objects:
        core.launch.forbid(
            "not-on-a2",
            f"{call} from L1 to GM does nothing on a vector core, and the cube core is serving "
            "Matmul. Copy from UB, or on a cube core.",
        )
    elif not core.launch.mode.cubes:  # a kernel that states no type may have been misjudged
        core.launch.warn_once(
            "not-on-a2",
            f"{call} from {path[0]} to {path[1]} needs a cube core, and this kernel type has none. "
            "Give the kernel a type with one.",
        )


def ends_of(core: Core, dst: Any, src: Any, call: str) -> tuple[Pointer, Pointer]:
    paths = core.launch.chip.copy_paths
    source = pointer_in(src, tuple(paths), call)
    target = pointer_in(dst, paths[source.buffer.space], f"{call} from {source.buffer.space}")
    if target.dtype is not source.dtype and (
        (target.buffer.space, target.dtype, source.dtype) != (BT, float32, float16)
    ):
        require_one_type(call, target.dtype, source.dtype)
    for pointer in (target, source):
        if not pointer.buffer.is_global:
            require_aligned(pointer, call)
    return target, source


def issue_copy(
    core: Core, call: str, target: Pointer, source: Pointer, copy: Copy, value: int = 0
) -> None:
    if not (copy.runs and copy.width):
        return
    if source.buffer.slack and not copy.width % BLOCK_BYTES:
        end = source.address + (copy.runs - 1) * copy.source_pitch + copy.width
        if 0 < end - source.buffer.end < source.buffer.slack and not copy.padded:
            _copy_into_slack(core, call, target, source, copy, end)
            return
    buffer, dtype = target.buffer, target.dtype
    is_result = buffer.is_global and not buffer.is_workspace
    if is_result and core.launch.trim_copy:
        copy = core.launch.trim_copy(core, call, target, source, copy)
    atomic = core.atomic and atomic_for(core, target, call)
    junk = NO_JUNK if is_result else SOME_JUNK
    operation = copy_operation(call, dtype, source.buffer.space, buffer.space, copy, atomic, junk)
    in_gm, span = (target, operation.spans[1]) if buffer.is_global else (source, operation.spans[0])
    has_gaps = in_gm.buffer.is_global and span.region.has_gaps
    if has_gaps:
        edges.check_copy(
            core.launch, in_gm, span.region, call, "target" if buffer.is_global else "source"
        )
    core.issue(operation, target, source, value=value)
    if is_result:
        core.launch.parts[Outputs].note_copy(
            buffer, dtype.size, span.region.pitch if has_gaps else 0
        )


def _copy_into_slack(
    core: Core, call: str, target: Pointer, source: Pointer, copy: Copy, end: int
) -> None:
    """The vendor's programs read a last block that ends in the bytes which aclrtMalloc adds."""
    launch, last = core.launch, copy.runs - 1
    core.log.drain()  # junk that earlier calls have stored is not this copy's fault
    overrun = describe_overrun(source, Region.contiguous(source.address, end - source.address))
    message = f"{call} {overrun}. Check the offset, or copy only the real elements."
    launch.warn_once("read-past-end", message)
    error = KernelError("out-of-bounds", message)
    launch.parts[Doubts].suspect(core, error, line_at(launch.locate()))
    issue_copy(core, call, target, source, copy._replace(runs=last))
    target, source = target.moved(last * copy.target_pitch), source.moved(last * copy.source_pitch)
    real = source.buffer.end - source.address
    tail = copy._replace(runs=1, width=real, padded=copy.width, pad_state=UNWRITTEN)
    issue_copy(core, call, target, source, tail)
