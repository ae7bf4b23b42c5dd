"""The rules that one Matmul object depends on: alignment, buffer capacities and L1 stepping."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ascend_jit.base.dtypes import DType, float32
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import Chip
from ascend_jit.host.cube_tiling import TCubeTiling

ACCUMULATOR_BYTES = 4  # L0C and the bias table hold float32 or int32, whatever C's type is
NBUFFER_BLOCKS = 3  # NBuffer33 keeps at most this many blocks of A along M, and along K

_POSITIVE = (
    *("M", "N", "Ka", "Kb", "singleCoreM", "singleCoreN", "singleCoreK"),
    *("baseM", "baseN", "baseK", "depthA1", "depthB1", "stepM", "stepN"),
)
_SHARE_FIELDS = ("shareMode", "shareL1Size", "shareL0CSize", "shareUbSize")
BUFFER_FLAGS = ("dbL0A", "dbL0B", "dbL0C")


@dataclass(frozen=True)
class Violation:
    """A broken rule: its name, such as "R7", and a message with the values and the fix."""

    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.message}"


class Variant(NamedTuple):
    """How an object departs from dense operands that Norm or MDL copies into L1."""

    a_in_tscm: bool = False  # already in L1, so its depth and K step are not read
    b_in_tscm: bool = False
    sparse_b: bool = False
    special_mdl: bool = False

    @property
    def unread_fields(self) -> tuple[str, ...]:
        return ("depthA1", "stepKa") * self.a_in_tscm + ("depthB1", "stepKb") * self.b_in_tscm


PLAIN = Variant()
NEVER_FILLED = Violation(
    "R1",
    "The tiling was never filled: every field is 0. Check whether GetTiling returned -1, and "
    "read the tiler's last_error.",
)


def core_violations(
    tiling: TCubeTiling,
    *,
    dtype: DType,
    bias_dtype: DType | None,
    chip: Chip,
    mdl: bool,
    variant: Variant = PLAIN,
) -> list[Violation]:
    """What would stop one Matmul object on a chip. Nothing that a chip tolerates is reported."""
    both_double = tiling.dbL0A == tiling.dbL0B == 2
    copies = 2 if both_double else 1
    return block_violations(tiling, dtype, bias_dtype, chip, mdl, (copies, copies), variant)


def block_violations(
    tiling: TCubeTiling,
    dtype: DType,
    bias_dtype: DType | None,
    chip: Chip,
    mdl: bool,
    l0_copies: tuple[int, int],
    variant: Variant = PLAIN,
) -> list[Violation]:
    """R1, R2 and R6 to R15, with L0A and L0B holding `l0_copies` base blocks each."""
    if not any(tiling.field_values()):
        return [NEVER_FILLED]
    too_small = list(_too_small(tiling, mdl, variant))
    violations = [*too_small, *_flags(tiling)]
    if not too_small:  # the other rules divide by these fields
        violations += _alignment(tiling, dtype)
        violations += _l0_capacity(tiling, dtype, chip, l0_copies, variant)
        violations += _l1_and_ub_capacity(tiling, dtype, bias_dtype, chip, variant)
        if mdl:
            violations += _mdl_steps(tiling, dtype, variant)
    return violations


def block_bytes(rows: int, columns: int, dtype: DType) -> int:
    return ceil_div(rows * columns * dtype.bits, 8)


def l0c_bytes(tiling: TCubeTiling) -> int:
    return tiling.baseM * tiling.baseN * ACCUMULATOR_BYTES * (2 if tiling.dbL0C == 2 else 1)


def l1_bytes(
    tiling: TCubeTiling, dtype: DType, bias_dtype: DType | None, variant: Variant = PLAIN
) -> int:
    a_block, b_block = _l1_blocks(tiling, dtype, variant)
    bias = tiling.baseN * bias_dtype.size if tiling.isBias and bias_dtype else 0
    return a_block * tiling.depthA1 + b_block * tiling.depthB1 + bias


def _l1_blocks(tiling: TCubeTiling, dtype: DType, variant: Variant) -> tuple[int, int]:
    """The bytes that the object reserves in L1 for one block of A, and for one of B."""
    a = block_bytes(tiling.baseM, tiling.baseK, dtype)
    b = block_bytes(tiling.baseN, tiling.baseK, dtype)
    if variant.sparse_b:
        b = b // 2 + b // 8  # half of the values, and two bits of index for each
    return 0 if variant.a_in_tscm else a, 0 if variant.b_in_tscm else b


def _too_small(tiling: TCubeTiling, mdl: bool, variant: Variant) -> Iterator[Violation]:
    fields = vars(tiling) | dict.fromkeys(variant.unread_fields, 1)
    if bad := [f"{name} is {fields[name]}" for name in _POSITIVE if fields[name] < 1]:
        yield Violation("R1", f"{', '.join(bad)}; set {_it(bad)} to 1 or more.")
    least = 1 if mdl else 0  # the Norm template does not read the K steps
    if bad := [
        f"{name} is {fields[name]}" for name in ("stepKa", "stepKb") if fields[name] < least
    ]:
        fix = f"set {_it(bad)} to 1 or more. Only the Norm template does without K steps."
        yield Violation("R1", f"{', '.join(bad)}; {fix}")


def _it(things: list[str]) -> str:
    return "it" if len(things) == 1 else "them"


def _flags(tiling: TCubeTiling) -> Iterator[Violation]:
    fields = vars(tiling)
    for name in ("isBias", "iterateOrder"):
        if fields[name] not in (0, 1):
            yield Violation("R2", f"{name} is {fields[name]}; use 0 or 1.")
    for name in BUFFER_FLAGS:
        if fields[name] not in (0, 1, 2):
            yield bad_buffer_flag(name, fields[name])
    for name in _SHARE_FIELDS:
        if fields[name] < 0:
            yield Violation("R2", f"{name} is {fields[name]}; use 0 or more.")


def bad_buffer_flag(name: str, value: int) -> Violation:
    return Violation("R2", f"{name} is {value}; use 1 for a single buffer or 2 for a double one.")


def _alignment(tiling: TCubeTiling, dtype: DType) -> Iterator[Violation]:
    for name, size, unit in (
        ("baseM", tiling.baseM, FRACTAL),
        ("baseN", tiling.baseN, FRACTAL),
        ("baseK", tiling.baseK, dtype.c0),
    ):
        if size % unit:
            yield Violation(
                "R6",
                f"{name} is {size}, but {dtype} blocks are whole fractals: use a multiple of "
                f"{unit}, such as {round_up(size, unit)}.",
            )


def _l0_capacity(
    tiling: TCubeTiling, dtype: DType, chip: Chip, l0_copies: tuple[int, int], variant: Variant
) -> Iterator[Violation]:
    base_m, base_n, base_k = tiling.baseM, tiling.baseN, tiling.baseK
    for rule, operand, name, size, capacity, copies in (
        ("R7", "A", "baseM", base_m, chip.l0a_bytes, l0_copies[0]),
        ("R8", "B", "baseN", base_n, chip.l0b_bytes, l0_copies[1]),
    ):
        thinning = 2 if operand == "B" and variant.sparse_b else 1
        needed = block_bytes(size, base_k, dtype) // thinning
        if needed * copies > capacity:
            elements = capacity // copies * 8 // dtype.bits * thinning
            yield Violation(
                rule,
                f"{operand}'s base block ({name} {size} x baseK {base_k}, {dtype}) needs "
                f"{needed:,} bytes; L0{operand} has {_room(capacity, copies)}. "
                + _largest(elements, (name, size, FRACTAL), ("baseK", base_k, dtype.c0)),
            )
    if l0c_bytes(tiling) > chip.l0c_bytes:
        copies = 2 if tiling.dbL0C == 2 else 1
        elements = chip.l0c_bytes // copies // ACCUMULATOR_BYTES
        yield Violation(
            "R9",
            f"C's base block (baseM {base_m} x baseN {base_n}) needs "
            f"{l0c_bytes(tiling) // copies:,} bytes; L0C has {_room(chip.l0c_bytes, copies)}. "
            + _largest(elements, ("baseM", base_m, FRACTAL), ("baseN", base_n, FRACTAL)),
        )
    if tiling.isBias and base_n * ACCUMULATOR_BYTES > chip.bias_table_bytes:
        yield Violation(
            "R10",
            f"A bias of baseN {base_n} needs {base_n * ACCUMULATOR_BYTES:,} bytes; the bias table "
            f"has {chip.bias_table_bytes:,}. The largest baseN that fits is "
            f"{chip.bias_table_bytes // ACCUMULATOR_BYTES}.",
        )


def _room(capacity: int, copies: int) -> str:
    return f"{capacity:,}" + (", halved by double buffering" if copies == 2 else "")


def _largest(elements: int, first: tuple[str, int, int], second: tuple[str, int, int]) -> str:
    """How far either side of a block, given as (name, size, unit), must shrink to fit."""
    options = [
        f"largest {name} that fits is {fit}"
        for (name, _, unit), (_, other, _) in ((first, second), (second, first))
        if (fit := elements // other // unit * unit)
    ]
    if not options:
        return f"Shrink both, so that their product is at most {elements:,}."
    return f"The {'; or the '.join(options)}."


def _l1_and_ub_capacity(
    tiling: TCubeTiling, dtype: DType, bias_dtype: DType | None, chip: Chip, variant: Variant
) -> Iterator[Violation]:
    needed = l1_bytes(tiling, dtype, bias_dtype, variant)
    if needed > chip.l1_bytes:
        a_block, b_block = _l1_blocks(tiling, dtype, variant)
        fixes = [
            f"{name} to {fit} or less"
            for name, depth, block in (
                ("depthA1", tiling.depthA1, a_block),
                ("depthB1", tiling.depthB1, b_block),
            )
            if block and (fit := depth - ceil_div(needed - chip.l1_bytes, block)) > 0
        ]
        yield Violation(
            "R11",
            f"depthA1 {tiling.depthA1} blocks of {a_block:,} bytes and depthB1 {tiling.depthB1} "
            f"of {b_block:,}{', with the bias,' if tiling.isBias else ''} need {needed:,} bytes; "
            f"L1 has {chip.l1_bytes:,}. Lower {', or '.join(fixes) or 'both depths'}.",
        )
    if tiling.shareUbSize > chip.ub_bytes:
        yield Violation(
            "R12",
            f"shareUbSize is {tiling.shareUbSize:,}, but UB has {chip.ub_bytes:,} bytes. Set it "
            "to 0: Matmul needs no UB on this chip.",
        )


def _mdl_steps(tiling: TCubeTiling, dtype: DType, variant: Variant) -> Iterator[Violation]:
    fields = vars(tiling)
    k_blocks = ceil_div(tiling.singleCoreK, tiling.baseK)
    for depth, step, k_step in (("depthA1", "stepM", "stepKa"), ("depthB1", "stepN", "stepKb")):
        if depth in variant.unread_fields:
            continue
        load = fields[step] * fields[k_step]
        # The vendor's tiler trims B's second buffer when half-aligned float32 blocks crowd L1.
        may_be_trimmed = depth == "depthB1" and dtype is float32 and tiling.baseK % FRACTAL == 8
        trimmed = may_be_trimmed and load < fields[depth] < 2 * load
        if fields[depth] not in (load, 2 * load) and not trimmed:
            yield Violation(
                "R13",
                f"{depth} is {fields[depth]}, but the MDL template holds one or two loads of "
                f"{step} {fields[step]} x {k_step} {fields[k_step]} blocks: use {load} or "
                f"{2 * load}.",
            )
        if fields[step] > 1 and k_blocks > fields[k_step] and not variant.special_mdl:
            yield Violation(
                "R14",
                f"{step} is {fields[step]}, but {k_step} {fields[k_step]} covers only part of the "
                f"{k_blocks} blocks along K. The MDL template needs {step} 1, or {k_step} "
                f"{k_blocks}.",
            )
    is_b_streamed = not variant.b_in_tscm and tiling.singleCoreK // tiling.baseK > tiling.stepKb
    if variant.special_mdl and is_b_streamed and tiling.stepN > 2:
        yield Violation(
            "R23",
            f"stepN is {tiling.stepN}, but stepKb {tiling.stepKb} covers only part of the "
            f"{k_blocks} blocks along K. SpecialMDL needs stepN 1 or 2, or stepKb {k_blocks}.",
        )
    short, long = sorted((tiling.stepKa, tiling.stepKb))
    if not variant.unread_fields and long % short:
        yield Violation(
            "R15",
            f"stepKa is {tiling.stepKa} and stepKb is {tiling.stepKb}, but the MDL template needs "
            f"one to divide the other: change {long} to {long // short * short}.",
        )
