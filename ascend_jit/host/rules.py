"""The rules that one Matmul object depends on: alignment, buffer capacities and L1 stepping."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ascend_jit.base.dtypes import DType, float32
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import Chip
from ascend_jit.host.cube_tiling import TCubeTiling
from ascend_jit.host.repairs import Fault, Rules, advised, choices, listed

ACCUMULATOR_BYTES = 4  # L0C and the bias table hold float32 or int32, whatever C's type is
NBUFFER_BLOCKS = 3  # NBuffer33 keeps at most this many blocks of A along M, and along K

_POSITIVE = (
    *("M", "N", "Ka", "Kb", "singleCoreM", "singleCoreN", "singleCoreK"),
    *("baseM", "baseN", "baseK", "depthA1", "depthB1", "stepM", "stepN"),
)
_SHARE_FIELDS = ("shareMode", "shareL1Size", "shareL0CSize", "shareUbSize")
_BUFFER_FLAGS = ("dbL0A", "dbL0B", "dbL0C")
_LOADS = (("depthA1", "stepM", "stepKa"), ("depthB1", "stepN", "stepKb"))  # of A, and of B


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
    """What would stop one Matmul object on `chip`: R1, R2, R6 to R11, R13 to R15 and R23.

    `check_tiling`, `matmul` and a kernel all judge a tiling's blocks here.
    """
    return violations_of(tiling, partial(core_faults, dtype, bias_dtype, chip, mdl, variant))


def violations_of(tiling: TCubeTiling, rules: Rules) -> list[Violation]:
    if not any(tiling.field_values()):
        return [NEVER_FILLED]
    return [Violation(fault.rule, advised(fault, tiling, rules)) for fault in rules(tiling)]


def core_faults(
    dtype: DType, bias: DType | None, chip: Chip, mdl: bool, variant: Variant, tiling: TCubeTiling
) -> Iterator[Fault]:
    too_small = list(_too_small(tiling, dtype, mdl, variant))
    yield from too_small
    yield from _flags(tiling)
    if too_small:  # the other rules divide by these fields
        return
    yield from _alignment(tiling, dtype)
    yield from _l0_capacity(tiling, dtype, chip, variant)
    if (needed := l1_bytes(tiling, dtype, bias, variant)) > chip.l1_capacity:
        yield _l1_overflow(tiling, _l1_blocks(tiling, dtype, variant), needed, chip, mdl)
    if mdl:
        yield from _mdl_steps(tiling, dtype, variant)


def block_bytes(rows: int, columns: int, dtype: DType) -> int:
    return ceil_div(rows * columns * dtype.bits, 8)


def l0_copies(tiling: TCubeTiling) -> int:
    """The base blocks in L0A, and in L0B. They share one ping and pong, so both flags must ask."""
    return 2 if tiling.dbL0A == tiling.dbL0B == 2 else 1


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


def _too_small(tiling: TCubeTiling, dtype: DType, mdl: bool, variant: Variant) -> Iterator[Fault]:
    fields = vars(tiling) | dict.fromkeys(variant.unread_fields, 1)
    extents = {"singleCoreM": tiling.M, "singleCoreN": tiling.N, "singleCoreK": tiling.Ka}
    usual = extents | {"baseM": FRACTAL, "baseN": FRACTAL, "baseK": dtype.c0}
    least_k_step = 1 if mdl else 0  # the Norm template does not read the K steps
    for names, least, remark in (
        (_POSITIVE, 1, ""),
        (("stepKa", "stepKb"), least_k_step, " Only the Norm template does without K steps."),
    ):
        bad = [name for name in names if fields[name] < least]
        if not bad:
            continue
        values = ", ".join(f"{name} is {fields[name]}" for name in bad)
        text = f"{values}; {'it' if len(bad) == 1 else 'they'} must be 1 or more."
        if min(tiling.M, tiling.N, tiling.Ka, tiling.Kb) < 1:  # only the user knows the shape
            yield Fault("R1", text + remark, {})
        else:
            fix = {name: usual.get(name, 1) for name in bad}
            yield Fault("R1", f"{text} Use {{}}.", {listed(fix): fix}, remark=remark)


def _flags(tiling: TCubeTiling) -> Iterator[Fault]:
    fields = vars(tiling)
    for name in ("isBias", "iterateOrder"):
        if fields[name] not in (0, 1):
            text = f"{name} is {fields[name]}, but it is a flag. Use {{}}."
            yield Fault("R2", text, choices(name, 0, 1), " or ")
    for name in _BUFFER_FLAGS:
        if fields[name] not in (0, 1, 2):
            text = f"{name} is {fields[name]}, but a buffer is single or double. Use {{}}."
            yield Fault("R2", text, choices(name, 1, 2), " or ")
    for name in _SHARE_FIELDS:
        if fields[name] < 0:
            text = f"{name} is {fields[name]}; it must be 0 or more. Use {{}}."
            yield Fault("R2", text, choices(name, 0))


def _alignment(tiling: TCubeTiling, dtype: DType) -> Iterator[Fault]:
    for name, unit in (("baseM", FRACTAL), ("baseN", FRACTAL), ("baseK", dtype.c0)):
        if (size := vars(tiling)[name]) % unit:
            yield Fault(
                "R6",
                f"{name} is {size}, but {dtype} blocks are whole fractals. Use a multiple of "
                f"{unit}, such as {{}}.",
                choices(name, round_up(size, unit)),
            )


def _l0_capacity(
    tiling: TCubeTiling, dtype: DType, chip: Chip, variant: Variant
) -> Iterator[Fault]:
    base_m, base_n, base_k, copies = tiling.baseM, tiling.baseN, tiling.baseK, l0_copies(tiling)
    for rule, operand, name, size, capacity in (
        ("R7", "A", "baseM", base_m, chip.l0a_bytes),
        ("R8", "B", "baseN", base_n, chip.l0b_bytes),
    ):
        thinning = 2 if operand == "B" and variant.sparse_b else 1
        needed = block_bytes(size, base_k, dtype) // thinning
        if needed * copies > capacity:
            yield _oversized(
                rule,
                f"{operand}'s base block ({name} {size} x baseK {base_k}, {dtype}) needs "
                f"{needed:,} bytes; L0{operand} has {_room(capacity, copies)}.",
                capacity // copies * 8 // dtype.bits * thinning,
                (name, size, FRACTAL),
                ("baseK", base_k, dtype.c0),
            )
    if l0c_bytes(tiling) > chip.l0c_bytes:
        copies = 2 if tiling.dbL0C == 2 else 1
        yield _oversized(
            "R9",
            f"C's base block (baseM {base_m} x baseN {base_n}) needs "
            f"{l0c_bytes(tiling) // copies:,} bytes; L0C has {_room(chip.l0c_bytes, copies)}.",
            chip.l0c_bytes // copies // ACCUMULATOR_BYTES,
            ("baseM", base_m, FRACTAL),
            ("baseN", base_n, FRACTAL),
        )
    if tiling.isBias and base_n > (widest := chip.bias_table_bytes // ACCUMULATOR_BYTES):
        yield Fault(
            "R10",
            f"A bias of baseN {base_n} needs {base_n * ACCUMULATOR_BYTES:,} bytes; the bias table "
            f"has {chip.bias_table_bytes:,}. The largest baseN that fits is {{}}.",
            choices("baseN", widest),
        )


def _room(capacity: int, copies: int) -> str:
    return f"{capacity:,}" + (", halved by double buffering" if copies == 2 else "")


def _oversized(
    rule: str, text: str, elements: int, first: tuple[str, int, int], second: tuple[str, int, int]
) -> Fault:
    """How far either side of a block, given as (name, size, unit), must shrink to fit."""
    fixes = {
        f"largest {name} that fits is {fit}": {name: fit}
        for (name, _, unit), (_, other, _) in ((first, second), (second, first))
        if (fit := elements // other // unit * unit)
    }
    if fixes:
        return Fault(rule, f"{text} The {{}}.", fixes, "; or the ")
    both = {first[0]: 128, second[0]: elements // 128}
    advice = f"Shrink both, so that their product is at most {elements:,}, as in {{}}."
    return Fault(rule, f"{text} {advice}", {listed(both): both})


def _l1_overflow(
    tiling: TCubeTiling, blocks: tuple[int, int], needed: int, chip: Chip, mdl: bool
) -> Fault:
    fields, fixes = vars(tiling), {}
    for (depth, step, k_step), block in zip(_LOADS, blocks, strict=True):
        if not block or (fit := fields[depth] - ceil_div(needed - chip.l1_capacity, block)) < 1:
            continue
        load = fields[step] * fields[k_step]
        if not mdl:
            fixes[f"{depth} to {fit} or less"] = {depth: fit}
        elif fit >= load:  # MDL holds one load or two
            fit = min(fit // load, 2) * load
            fixes[f"{depth} to {fit}"] = {depth: fit}
        else:
            shorter = {depth: fit, k_step: fit} | ({step: 1} if fields[step] > 1 else {})
            fixes[f"the loads, as in {listed(shorter)}"] = shorter
    least = dict.fromkeys(_LOADS[0] + _LOADS[1], 1)
    return Fault(
        "R11",
        f"depthA1 {tiling.depthA1} blocks of {blocks[0]:,} bytes and depthB1 {tiling.depthB1} "
        f"of {blocks[1]:,}{', with the bias,' if tiling.isBias else ''} need {needed:,} bytes; "
        f"L1 has {chip.l1_capacity:,}. Lower {{}}.",
        fixes or {f"both depths, as in {listed(least)}": least},
    )


def _mdl_steps(tiling: TCubeTiling, dtype: DType, variant: Variant) -> Iterator[Fault]:
    fields = vars(tiling)
    k_blocks = ceil_div(tiling.singleCoreK, tiling.baseK)
    for depth, step, k_step in _LOADS:
        if depth in variant.unread_fields:
            continue
        if fields[step] > 1 and k_blocks > fields[k_step] and not variant.special_mdl:
            yield Fault(
                "R14",
                f"{step} is {fields[step]}, but {k_step} {fields[k_step]} covers only part of the "
                f"{k_blocks} blocks along K. The MDL template needs {{}}.",
                {f"{step} 1": {step: 1}, f"{k_step} {k_blocks}": {k_step: k_blocks}},
            )
        load = fields[step] * fields[k_step]
        # The vendor's tiler trims B's second buffer when half-aligned float32 blocks crowd L1.
        may_be_trimmed = depth == "depthB1" and dtype is float32 and tiling.baseK % FRACTAL == 8
        trimmed = may_be_trimmed and load < fields[depth] < 2 * load
        if fields[depth] not in (load, 2 * load) and not trimmed:
            yield Fault(
                "R13",
                f"{depth} is {fields[depth]}, but the MDL template holds one or two loads of "
                f"{step} {fields[step]} x {k_step} {fields[k_step]} blocks. Use {{}}.",
                choices(depth, load, 2 * load),
                " or ",
            )
    is_b_streamed = not variant.b_in_tscm and tiling.singleCoreK // tiling.baseK > tiling.stepKb
    if variant.special_mdl and is_b_streamed and tiling.stepN > 2:
        yield Fault(
            "R23",
            f"stepN is {tiling.stepN}, but stepKb {tiling.stepKb} covers only part of the "
            f"{k_blocks} blocks along K, which allows at most 2. SpecialMDL needs {{}}.",
            {"stepN 2": {"stepN": 2}, f"stepKb {k_blocks}": {"stepKb": k_blocks}},
        )
    (short, _), (long, name) = sorted((fields[name], name) for name in ("stepKa", "stepKb"))
    if not variant.unread_fields and long % short:
        yield Fault(
            "R15",
            f"stepKa is {tiling.stepKa} and stepKb is {tiling.stepKb}, but the MDL template needs "
            f"one to divide the other. Change {long} to {{}}.",
            choices(name, long // short * short),
        )
