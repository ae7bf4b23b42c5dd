"""`GET_TILING_DATA` in a kernel: its bytes, and whether the host wrote the struct that it reads."""

import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.cxx.operators.contexts import Written, type_name
from ascend_jit.cxx.operators.layouts import Leaf, Side
from ascend_jit.cxx.operators.twins import bare_name
from ascend_jit.machine.memory import GmAddress
from ascend_jit.mc2.rank import operator_launch

_BYTE = "1-byte integer"
_PADDING = 8  # either side may round a struct's size up to this
_BRANCH = re.compile(r"#\s*(if|ifdef|else|elif)\b|#\s*ifndef\b(?!\s+(\w+)\s+#\s*define\s+\2\b)")


class _Verdict(NamedTuple):
    code: str
    message: str
    is_certain: bool


class StructCheck:
    """For one variant of a kernel."""

    def __init__(self, host: Side, kernel: Side, twins: set[str], has_keyed_structs: bool) -> None:
        """`twins` are the host's names of the structs that the kernel has from us."""
        self._host, self._kernel, self._twins = host, kernel, twins
        self.has_keyed_structs = has_keyed_structs
        self._verdicts: dict[tuple[Written | None, int, Written], _Verdict | None] = {}

    def verdict(self, written: Written | None, count: int, read: Written) -> _Verdict | None:
        """`count` is the number of bytes that the host sent."""
        if written and abs(count - written.size) >= _PADDING:
            written = None  # the data are more, or less, than that struct
        if (key := (written, count, read)) not in self._verdicts:
            self._verdicts[key] = next(self._faults(*key), None)
        return self._verdicts[key]

    def _faults(self, written: Written | None, count: int, read: Written) -> Iterator[_Verdict]:
        if read.size <= count < read.size + _PADDING and (not written or self._is(written, read)):
            return
        sent = f"{count} bytes{f' as {written.name}' if written else ''}"
        start = f"The kernel reads {read.name}, of {read.size} bytes, and the host sent {sent}"
        fix = "Use one definition on both sides, and pass its size to SetDataSize."
        ours = self._kernel.leaves_of(*read) or []
        theirs = (written and self._host.leaves_of(*written)) or []
        if max((leaf.offset + leaf.size for leaf in ours), default=read.size) > count:
            yield _Verdict("bad-tiling-size", f"{start}. {fix}", True)
        for difference, is_certain in _differences(ours, theirs) if theirs else ():
            yield _Verdict("tiling-mismatch", f"{start}. {difference} {fix}", is_certain)
        # A kernel may well read only the struct that the host's starts with.
        left = [leaf for leaf in theirs if leaf.offset >= max(map(_end, ours), default=count)]
        is_member = ours and theirs and theirs[0].path.endswith(f".{ours[0].path}")
        if (left or count >= read.size + _PADDING) and not is_member:
            unread = f"`{left[0].path}`" if left else "the rest"
            yield _Verdict("tiling-mismatch", f"{start}, so it never sees {unread}. {fix}", False)

    def _is(self, written: Written, read: Written) -> bool:
        """Whether the two come from one definition, which spares us their layouts."""
        if written.name in self._twins:
            return read == Written(bare_name(written.name), written.size)
        ours, theirs = (side.texts_defining(read.name) for side in (self._kernel, self._host))
        return written == read and ours == theirs and not any(map(_BRANCH.search, ours))


def _end(leaf: Leaf) -> int:
    return leaf.offset + leaf.size


def _differences(ours: list[Leaf], theirs: list[Leaf]) -> Iterator[tuple[str, bool]]:
    """Each with whether it is certain. Fields may have other names, and bytes may be padding."""
    by_path = {leaf.path: leaf for leaf in theirs}
    for leaf in ours:
        if (twin := by_path.get(leaf.path, leaf))[:3] != leaf[:3]:
            yield f"`{leaf.path}` is {_placed(leaf)} here, and {_placed(twin)} on the host.", True
    for leaf in ours:
        under = [t for t in theirs if t.offset < _end(leaf) and leaf.offset < _end(t)]
        is_raw = leaf.element == _BYTE or any(t.element == _BYTE and t.size > 1 for t in under)
        if not is_raw and {each.element for each in under} != {leaf.element}:
            there = f"`{under[0].path}`, {_placed(under[0])}" if under else "only padding"
            yield f"`{leaf.path}` is {_placed(leaf)}, where the host has {there}.", bool(under)


def _placed(leaf: Leaf) -> str:
    return f"a{'n' * leaf.element.startswith('8')} {leaf.element} at byte {leaf.offset}"


struct_check: ContextVar[StructCheck] = ContextVar("struct_check")  # of the running core's kernel


# What the header calls


def check_tiling(address: GmAddress | None, pretty: bytes, size: int, is_default: bool) -> None:
    launch, check = operator_launch("GET_TILING_DATA"), struct_check.get()
    address, tiled = _in_tiling(address), launch.tiled
    if address.offset:  # the kernel reads a part that it has found for itself
        if not 0 < address.offset <= len(tiled.data) - size:
            raise KernelError(
                "bad-tiling-size",
                f"The kernel reads {size} bytes from byte {address.offset} of the tiling data, and "
                f"the host sent {len(tiled.data)}. Check the offset and SetDataSize.",
            )
        return
    verdict = check.verdict(tiled.written_as, len(tiled.data), Written(type_name(pretty), size))
    if verdict is None:
        return
    if is_default and check.has_keyed_structs:  # other keys' branches may be all that use it
        hint = "GET_TILING_DATA always reads the default struct; see GET_TILING_DATA_WITH_STRUCT."
        launch.warn_once("tiling-mismatch", f"{verdict.message} {hint}")
    elif not verdict.is_certain:
        launch.warn_once("tiling-mismatch", verdict.message)
    elif verdict.code == "tiling-mismatch":
        fail("tiling-mismatch", verdict.message)
    else:
        raise KernelError(verdict.code, verdict.message)


def tiling_bytes(address: GmAddress | None, size: int) -> bytes:
    offset, data = _in_tiling(address).offset, operator_launch("GET_TILING_DATA").tiled.data
    return data[offset : offset + size].ljust(size, b"\0")


def _in_tiling(address: GmAddress | None) -> GmAddress:
    tiling = operator_launch("GET_TILING_DATA").arguments[-1]
    assert isinstance(tiling, GmAddress)
    if address is None or address.buffer is not tiling.buffer:
        given = address and (address.buffer.stray or f"`{address.buffer.name}`")
        raise KernelError(
            "bad-address",
            f"The tiling data are read from {given or 'a null pointer'}. Pass the kernel's last "
            "parameter: they go inputs, outputs, workspace and tiling, whatever their names.",
        )
    return address
