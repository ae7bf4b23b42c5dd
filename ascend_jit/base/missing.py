"""The errors for names that are not emulated."""

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ascend_jit.base.errors import InputError, unsupported

# Parts of the names of the 950's small floats, and of the scales of its MX types.
_MARKS_OF_950 = ("fp8", "float8", "fp4", "float4", "withscale", "tensorscale", "mxmatmul")
_LIKENESS = 0.72  # of two names, below which one is no help in finding the other


class MissingName(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


class NamesWhatIsMissing:
    """A class of Ascend C's, whose missing methods are diagnosed."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise missing_name(type(self).__name__, name, dir(type(self)))


def only_on_950(feature: str, instead: str = "") -> InputError:
    return unsupported(f"{feature}, a feature of the Ascend 950,", instead)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The public name that is most like `name`, whatever its case and underscores."""
    by_key = {_key(each): each for each in sorted(known) if each != name and each[0] != "_"}
    matches = difflib.get_close_matches(_key(name), by_key, 1, _LIKENESS)
    return by_key[matches[0]] if matches else None


def _key(name: str) -> str:
    return name.lower().replace("_", "")


def missing_name(owner: str, name: str, known: Iterable[str] = ()) -> MissingName:
    """`known` has the names that `owner` does have."""
    if owner == "ascendc" and any(mark in name.lower() for mark in ("hccl", "tiling_")):
        return MissingName(
            "unsupported", f"Look for {name} in ascend_jit.mc2, which docs/mc2.md describes."
        )
    whole = f"{owner}.{name}" if owner else name
    if any(mark in name.lower() for mark in _MARKS_OF_950):
        return MissingName("unsupported", only_on_950(whole).message)
    near = None if name.startswith("_") else nearest(name, known)  # Python probes for its own
    hint = f"The nearest name is {near}. " if near else ""
    return MissingName(
        "unsupported",
        f"{whole} is not emulated, or is misspelled. {hint}docs/reference.md lists what is"
        f"{' emulated' * bool(near)}.",
    )
