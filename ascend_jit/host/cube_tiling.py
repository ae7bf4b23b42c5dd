"""`TCubeTiling`: the 50 integers that tell a Matmul object how to cut up its work."""

import struct
from collections.abc import Iterable
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import INT32_MAX, as_int
from ascend_jit.host.structs import Struct, add_accessors, as_bytes, unknown_field
from ascend_jit.host.tiler.request import Operand

TILING_BYTES = 200
USUAL_BUFFERS = {"dbL0A": 2, "dbL0B": 2, "dbL0C": 1}  # what the vendor's tiler always picks
PYASC_TILING_BYTES = 196  # pyasc's struct ends before mxTypePara


class Declared(NamedTuple):
    """The types that a tiler was given. They are no part of the struct, and no file keeps them."""

    operands: tuple[Operand, Operand, Operand]
    bias: DType | None
    has_column_scales: bool | None  # None if the caller had no way to say


class TCubeTiling(Struct):
    """A tiling, with Ascend C's field names. Every field is an int32 and starts as 0.

    Set fields as keywords, as attributes or with `set_X()`. Extents count elements.

    usedCoreNum             cores with work
    M, N, Ka, Kb            the whole matrices: A is M x Ka, and B is Kb x N
    singleCoreM, N, K       one core's share
    baseM, N, K             the block of one cube instruction
    depthA1, depthB1        base blocks of A and of B that L1 holds
    stepM, stepN            base blocks that one load brings along M, and along N
    stepKa, stepKb          base blocks that one load of A, and of B, brings along K
    isBias                  1 if there may be a bias
    iterateOrder            0: Iterate advances along M first; 1: along N first
    dbL0A, dbL0B, dbL0C     1 for a single buffer, 2 for a double one
    ALayoutInfoB and so on  the axes of batched operands
    BatchNum                the products in one IterateBatch
    share*, *batch*         reserved; tilers record in share* the bytes that they used
    transLength             UB scratch for format conversion, unused on A2 and A3
    depth*L1CacheUB         for the 310P
    mxTypePara              for the 950's MX types
    """

    __slots__ = ("declared",)

    usedCoreNum: int
    M: int
    N: int
    Ka: int
    Kb: int

    singleCoreM: int
    singleCoreN: int
    singleCoreK: int
    baseM: int
    baseN: int
    baseK: int

    depthA1: int
    depthB1: int
    stepM: int
    stepN: int

    isBias: int
    transLength: int
    iterateOrder: int

    shareMode: int
    shareL1Size: int
    shareL0CSize: int
    shareUbSize: int
    batchM: int
    batchN: int
    singleBatchM: int
    singleBatchN: int

    stepKa: int
    stepKb: int

    depthAL1CacheUB: int
    depthBL1CacheUB: int

    dbL0A: int
    dbL0B: int
    dbL0C: int

    ALayoutInfoB: int
    ALayoutInfoS: int
    ALayoutInfoN: int
    ALayoutInfoG: int
    ALayoutInfoD: int
    BLayoutInfoB: int
    BLayoutInfoS: int
    BLayoutInfoN: int
    BLayoutInfoG: int
    BLayoutInfoD: int
    CLayoutInfoB: int
    CLayoutInfoS1: int
    CLayoutInfoN: int
    CLayoutInfoG: int
    CLayoutInfoS2: int
    BatchNum: int

    mxTypePara: int

    def __init__(self, /, **fields: int) -> None:
        # The instance's dict holds every field in struct order, so reads and copies are cheap.
        vars(self).update(_ZEROS)
        for name, value in fields.items():
            self._assign(name, value)

    @classmethod
    def from_bytes(cls, data: Any) -> Self:
        """The tiling in 200 bytes as `SaveToBuffer` writes them, or in pyasc's 196."""
        raw = as_bytes(data)
        if len(raw) not in (TILING_BYTES, PYASC_TILING_BYTES):
            raise InputError(
                "bad-tiling-size",
                f"A TCubeTiling takes {TILING_BYTES} bytes ({PYASC_TILING_BYTES} from pyasc), not "
                f"{len(raw)}. If it is nested in a struct of yours, declare that as a TilingData.",
            )
        tiling, values = cls(), _LAYOUT.unpack(raw.ljust(TILING_BYTES, b"\0"))
        vars(tiling).update(zip(FIELDS, values, strict=True))
        return tiling

    def to_dict(self) -> dict[str, int]:
        """Every field by name, in struct order."""
        return dict(vars(self))

    def GetDataSize(self) -> int:
        """The struct's bytes: 200."""
        return TILING_BYTES

    def __bytes__(self) -> bytes:
        return _LAYOUT.pack(*self.field_values())

    def __repr__(self) -> str:
        filled = (f"{name}={value}" for name, value in vars(self).items() if value)
        return f"TCubeTiling({', '.join(filled)})"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        object.__setattr__(twin, "__dict__", {**self.__dict__})
        object.__setattr__(twin, "declared", getattr(self, "declared", None))
        return twin

    def __getstate__(self) -> dict[str, int]:
        return vars(self)

    def declare(self, declared: Declared | None) -> None:
        """Record the types that a tiler was given, for the kernel to check; None forgets them."""
        object.__setattr__(self, "declared", declared)

    def field_values(self) -> tuple[int, ...]:
        """Every field's value, in struct order."""
        return tuple(self.__dict__.values())

    def _assign(self, name: str, value: Any) -> None:
        if name not in _ZEROS:
            raise unknown_field("TCubeTiling", name, FIELDS)
        number = value if type(value) is int else int(as_int(value, name))
        if not -INT32_MAX - 1 <= number <= INT32_MAX:
            raise InputError(
                "bad-field-value",
                f"{name} is an int32 and cannot hold {shorten(number)}; it runs up to {INT32_MAX}.",
            )
        vars(self)[name] = number

    if not TYPE_CHECKING:  # hidden, so that type checkers still catch misspelt fields
        __setattr__ = _assign


FIELDS = tuple(TCubeTiling.__annotations__)
_ZEROS = dict.fromkeys(FIELDS, 0)
_LAYOUT = struct.Struct(f"<{len(FIELDS)}i")
add_accessors(TCubeTiling, FIELDS)
_KEYWORDS = [Parameter(name, Parameter.KEYWORD_ONLY, default=0, annotation=int) for name in FIELDS]
TCubeTiling.__signature__ = Signature(_KEYWORDS)  # type: ignore[attr-defined]


def tiling_of(values: Iterable[int]) -> TCubeTiling:
    """The tiling whose `field_values()` these are."""
    tiling = object.__new__(TCubeTiling)
    vars(tiling).update(zip(FIELDS, values, strict=True))
    return tiling


def as_tiling(value: Any) -> TCubeTiling:
    """`value`, if it is a tiling."""
    if not isinstance(value, TCubeTiling):
        raise InputError(
            "bad-argument",
            f"Expected a TCubeTiling, not {type(value).__name__}. From a struct of yours, pass the "
            "field that holds it; for a file, call load_tiling.",
        )
    return value
