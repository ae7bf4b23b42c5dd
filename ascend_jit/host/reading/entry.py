"""One thing that a file records, and the spellings of field names that files use."""

from dataclasses import dataclass

from ascend_jit.host.cube_tiling import FIELDS, TCubeTiling
from ascend_jit.host.structs import field_key

MAX_ENTRIES = 20_000

_FIELD_BY_KEY = {field_key(name): name for name in FIELDS} | {
    "usedl1size": "shareL1Size",  # logs print the share sizes under these names
    "usedl0csize": "shareL0CSize",
    "usedubsize": "shareUbSize",
    "reserved": "mxTypePara",  # its name in CANN 8.1
}


@dataclass(frozen=True)
class TilingRecord:
    """A tiling; or, with a `fault` in its place, a tiling that is cut off or a logged failure."""

    tiling: TCubeTiling | None
    line: int | None = None  # where it starts in a log
    assumed: str = ""  # what was filled in for fields that the file lacks
    fault: str = ""
    is_failure: bool = False

    def describe(self) -> str:
        tiling = self.tiling
        what = f"{tiling.M}x{tiling.N}x{tiling.Ka}" if tiling else "incomplete"
        return what if self.line is None else f"{what} at line {self.line}"


def field_named(spelling: str) -> str | None:
    """The field that a file means by `spelling`, in any case and with any underscores."""
    return _FIELD_BY_KEY.get(field_key(spelling))
