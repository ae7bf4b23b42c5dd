"""`Options`: what a kernel does beyond its tiling, and how it is launched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any, Self

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import INT32_MAX, as_bounded, as_flag
from ascend_jit.casefiles.entry import MC2_OPERATORS

TEMPLATES = ("norm", "mdl", "basic_api")
CACHES = ("cold", "warm", "event_loop")
_MOST_TURNS = 1024


@dataclass(frozen=True)
class Overlap:
    """An MC2 operator on `ranks` chips, which communicates some rows while it multiplies others.

    The problem is one rank's whole product, so M counts the rows of every rank. `cut` is the rows
    of M in each turn, or a number of equal turns. The default is the cut of `aj`'s own operators.
    """

    operator: str
    ranks: int = 8
    cut: int | Sequence[int] | None = None

    def __post_init__(self) -> None:
        values = vars(self)
        values["operator"] = choice(self.operator, "operator", MC2_OPERATORS)
        values["ranks"] = as_bounded(self.ranks, "ranks", 2, 64)
        if isinstance(self.cut, list | tuple):
            as_bounded(len(self.cut), "The number of turns in cut", 1, _MOST_TURNS)
            values["cut"] = tuple(as_bounded(n, "A turn of cut", 1, INT32_MAX) for n in self.cut)
        elif self.cut is not None:
            values["cut"] = as_bounded(self.cut, "cut", 1, _MOST_TURNS)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The strategies that change a kernel's time, beyond its tiling.

    mix                 a MIX kernel; implied by more cores than the chip has cubes
    constant_tiling     the tiling is fixed at compile time
    unit_flag           the cube and the fixpipe overlap; by default only in Norm
    hf32                the cube takes float32 as HF32, at twice the rate

    The order of the shares. With more shares than cores, they are always dealt in turn:
    deal_tiles          each baseM x baseN tile is a share, whatever the tiling's own shares are
    round_robin         the shares are dealt to the cores in turn, along M first
    swizzle             the band's size, and 0 for bands of rows or 1 for bands of columns
    l2_split_m          all cores finish one of so many parts of M before the next
    l2_tiles_diagonal   they are dealt along diagonals, in bands that fit L2
    split_k             cores share K; implied by a singleCoreK below K
    workspace_split_k   whatever the tiling's shares are, up to so many cores each take all of C
                        and a part of K. They sum in a workspace, which the vector cores turn into C

    Loads:
    k_reorder           each core starts K at another chunk
    mte2_preload_m, _n  the next blocks of A, or of B, are loaded early
    block_preload       the next tile's first blocks are loaded early
    a_resident          a share of A stays in L1
    ibshare_a, _b       two vector cores share that operand in L1
    nbuffer33           up to 3 x 3 blocks of A stay in L1

    Work on the vector cores:
    vector_nd2nz        they make NZ of the inputs declared so, or else of unaligned ones
    vector_epilogue     they pass over C

    batch               products, which are dealt to all of the chip's cores
    broadcast           "a" or "b": every product has that one matrix
    overlap             the communication of an MC2 operator
    cache               L2 at the start: "cold"; "warm", as a repeated launch leaves it; or
                        "event_loop", which takes turns with six copies of B
    """

    mix: bool = False
    constant_tiling: bool = False
    unit_flag: bool | None = None
    hf32: bool = False

    deal_tiles: bool = False
    round_robin: bool = False
    swizzle: tuple[int, int] | None = None
    l2_split_m: int = 1
    l2_tiles_diagonal: bool = False
    split_k: bool = False
    workspace_split_k: int = 1

    k_reorder: bool = False
    mte2_preload_m: bool = False
    mte2_preload_n: bool = False
    block_preload: bool = False
    a_resident: bool = False
    ibshare_a: bool = False
    ibshare_b: bool = False
    nbuffer33: bool = False

    vector_nd2nz: bool = False
    vector_epilogue: bool = False

    batch: int = 1
    broadcast: str | None = None
    overlap: Overlap | None = None
    cache: str = "cold"

    def __post_init__(self) -> None:
        values = vars(self)
        for name in _FLAGS:
            if type(values[name]) is not bool:
                values[name] = as_flag(values[name], name)
        if self.unit_flag is not None:
            values["unit_flag"] = as_flag(self.unit_flag, "unit_flag")
        if self.swizzle is not None:
            values["swizzle"] = _as_swizzle(self.swizzle)
        if self.broadcast is not None:
            values["broadcast"] = choice(self.broadcast, "broadcast", ("a", "b"))
        for name in ("l2_split_m", "workspace_split_k", "batch"):
            values[name] = as_bounded(values[name], name, 1, INT32_MAX)
        values["cache"] = choice(self.cache, "cache", CACHES)
        if not isinstance(self.overlap, Overlap | None):
            raise _bad(f"overlap is {shorten(self.overlap)}; give a timing.Overlap.")
        if self.overlap and self.batch > 1:
            raise _bad("The MC2 operators take no batch. Drop batch or overlap.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Options from text such as "constant_tiling;swizzle=3x1;unit_flag=0"."""
        return cls.of(parse_items(text))

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """Options from a mapping of their fields. An unknown name is told its nearest."""
        require_known(given)
        for name, value in given.items():
            if value is True and name not in (*_FLAGS, "unit_flag"):
                raise _bad(f"{name} needs a value, as in l2_split_m=2 or swizzle=3x1.")
        return cls(**given)

    def __str__(self) -> str:
        """The options that are set, as `parse` reads them. `overlap` has no such form."""
        items = []
        for name, default in _DEFAULTS.items():
            value = getattr(self, name)
            if value != default and name != "overlap":
                text = "{}x{}".format(*value) if name == "swizzle" else value or 0
                items.append(name if value is True else f"{name}={text}")
        return ";".join(items)


_DEFAULTS = {field.name: field.default for field in fields(Options)}
_FLAGS = [field.name for field in fields(Options) if field.type is bool]
_WORDS = {"true": True, "on": True, "false": False, "off": False}


def batched(options: Options, batches: tuple[int, int]) -> Options:
    """`options` for so many matrices of A and of B. A lone matrix is broadcast."""
    single = [name for name, size in zip("ab", batches, strict=True) if size == 1]
    return replace(options, batch=max(batches), broadcast=min(single, default=None))


def matrices_of(options: Options) -> tuple[int, int]:
    """How many matrices A and B have."""
    a, b = (1 if options.broadcast == name else options.batch for name in "ab")
    return a, b


def parse_items(text: str) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for item in re.split(r"[;,|+\s\uff1b\uff0c]+", re.sub(r"\s*=\s*", "=", text.lower())):
        name, has_value, value = item.partition("=")
        if name:
            number = int(value) if re.fullmatch(r"[0-9]{1,18}", value) else value
            given[name.replace("-", "_")] = _WORDS.get(value, number) if has_value else True
    return given


def require_known(names: dict[str, Any]) -> None:
    for name in names:
        if name not in _DEFAULTS:
            likely = get_close_matches(name[:100], _DEFAULTS, 1)
            hint = f"Did you mean {likely[0]}?" if likely else f"Use {', '.join(_DEFAULTS)}."
            raise _bad(f"There is no option named {shorten(name)}. {hint}")


def choice(value: Any, name: str, allowed: tuple[str, ...]) -> str:
    """The one of `allowed` that `value` spells, in any case and with any punctuation."""
    if isinstance(value, str):
        if value in allowed:
            return value
        for word in allowed:
            if word.replace("_", "") == re.sub(r"[\s_-]", "", value.lower()):
                return word
    raise _bad(f"{name} is {shorten(value)}; use {', '.join(allowed[:-1])} or {allowed[-1]}.")


def _as_swizzle(value: Any) -> tuple[int, int]:
    if isinstance(value, str) and (match := re.fullmatch(r"([0-9]{1,9})[x*\u00d7]([01])", value)):
        value = int(match[1]), int(match[2])
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise _bad(f"swizzle is {shorten(value)}; give the band's size and 0 or 1, as in 3x1.")
    size = as_bounded(value[0], "The swizzle's size", 1, INT32_MAX)
    return size, as_bounded(value[1], "Its direction", 0, 1)


def _bad(message: str) -> InputError:
    return InputError("bad-argument", message)


PLAIN = Options()
