"""What each template and switch demands of the operand types, the mode and the tiling."""

import functools
from collections.abc import Iterator, Sequence

from ascend_jit.base.dtypes import float32
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.missing import only_on_950
from ascend_jit.chips import DEFAULT_CHIP, Chip
from ascend_jit.host import ScheduleType, TCubeTiling, Violation
from ascend_jit.host.cube_tiling import tiling_of
from ascend_jit.host.rules import NBUFFER_BLOCKS, Variant, block_bytes, core_violations
from ascend_jit.matmul_api.batch_rules import check_batch_config, l1_bytes
from ascend_jit.matmul_api.config import PRELOAD_M, IterateOrder, MatmulConfig, MatmulPolicy
from ascend_jit.matmul_api.operand_types import ONE_ROW, MatmulType

_USE_CUBE_ONLY = "Use @kernel(cube_only=True)."

# Each constant of a config, and the tiling's field that must equal it.
_CONSTANTS = {
    **{f"basic{axis}": f"base{axis}" for axis in "MNK"},
    **{name: name for name in ("singleCoreM", "singleCoreN", "singleCoreK", "stepM", "stepN")},
}


@functools.lru_cache(maxsize=256)
def check_template(
    a: MatmulType,
    b: MatmulType,
    c: MatmulType,
    config: MatmulConfig,
    policy: MatmulPolicy,
    cube_only: bool,
    task_ratio: int = 2,
) -> None:
    """Refuse what no tiling could make legal. `task_ratio` is MIX's vector cores per block."""
    if policy in (MatmulPolicy.SplitM, MatmulPolicy.SplitN):
        raise only_on_950(f"The policy {policy.name}", "Give each vector core its own share.")
    check_batch_config(a, b, c, config)
    if policy and a.layout:
        raise unsupported(f"The policy {policy.name} in a batch")
    faults = [
        *_position_faults(a, b, c, config, cube_only),
        *_mdl_faults(b, config, policy, cube_only),
        *_basic_block_faults(a, config),
        *_ibshare_faults(a, b, config),
        *_schedule_faults(a, c, config, cube_only),
    ]
    if config.enableMixDualMaster and not cube_only:  # with no vector core, a chip ignores it
        faults += _dual_master_faults(a, b, c, task_ratio)
    if faults:
        raise KernelError("bad-config", " ".join(faults))


def check_objects(configs: Sequence[MatmulConfig]) -> None:
    """Refuse objects that cannot be registered together."""
    if len({config.isA2B2Shared for config in configs}) > 1:
        flags = ", ".join(str(config.isA2B2Shared) for config in configs)
        raise KernelError(
            "bad-config",
            f"The objects have isA2B2Shared = {flags}, but they all use one L0A and L0B. Set it "
            "on all of them, or on none.",
        )


@functools.lru_cache(maxsize=256)
def check_template_tiling(
    a: MatmulType,
    b: MatmulType,
    c: MatmulType,
    bias: MatmulType,
    config: MatmulConfig,
    policy: MatmulPolicy,
    values: tuple[int, ...],
    chip: Chip = DEFAULT_CHIP,
) -> None:
    """Refuse a tiling, given as its fields' values, that this object cannot run on one core."""
    tiling = tiling_of(values)
    violations = core_violations(
        tiling,
        dtype=a.dtype,
        bias_dtype=bias.dtype if tiling.isBias else None,
        chip=chip,
        mdl=config.is_mdl,
        variant=variant_of(a, b, config),
    )
    if all(violation.rule != "R1" for violation in violations):  # the rest divide by its fields
        violations += _constants(config, tiling)
        violations += _shared_l0(a, b, config, tiling, chip)
        if config.doBasicBlock or config.doSpecialBasicBlock:
            violations += _no_tails(tiling)
        if a.ibShare != b.ibShare:
            violations += _shared_operand(a, b, config, tiling, chip)
        if config.scheduleType is ScheduleType.OUTER_PRODUCT:
            violations += _outer_product(config, tiling, is_batch=bool(a.layout))
        if config.doMTE2Preload:
            violations += _preload(a, b, config, tiling)
        if policy is MatmulPolicy.NBuffer33:
            violations += _nbuffer33(tiling)
    if violations:
        raise KernelError("illegal-tiling", " ".join(map(str, violations)))


def variant_of(a: MatmulType, b: MatmulType, config: MatmulConfig) -> Variant:
    return Variant(
        a_in_tscm=a.position is TPosition.TSCM,
        b_in_tscm=b.position is TPosition.TSCM,
        sparse_b=b.isSparse,
        special_mdl=config.doSpecialMDL,
    )


# Rules that need no tiling


def _position_faults(
    a: MatmulType, b: MatmulType, c: MatmulType, config: MatmulConfig, cube_only: bool
) -> Iterator[str]:
    # A C that is declared in UB may still be given a destination in GM, so it passes.
    for name, operand in (("A", a), ("B", b)):
        if cube_only and operand.position is TPosition.VECOUT:
            yield (
                f"{name} is in VECOUT, but a CUBE_ONLY kernel runs on cube cores, which have no "
                "UB. Use GM, or a MIX kernel."
            )
    can_split = c.dtype is float32 and c.format is CubeFormat.NZ and c.position is TPosition.GM
    if config.isEnableChannelSplit and not can_split:
        yield (
            f"isEnableChannelSplit needs a float32 NZ C in GM, not {c.dtype} {c.format.name} in "
            f"{c.position.name}."
        )


def _mdl_faults(
    b: MatmulType, config: MatmulConfig, policy: MatmulPolicy, cube_only: bool
) -> Iterator[str]:
    if config.doMTE2Preload and not config.is_mdl:
        yield f"doMTE2Preload = {config.doMTE2Preload} needs the MDL template; use CONFIG_MDL."
    for feature, is_used, needs_cube_only in (
        ("isPartialOutput", config.isPartialOutput, False),
        ("The policy NBuffer33", policy is MatmulPolicy.NBuffer33, True),
        ("A sparse B", b.isSparse, True),
    ):
        if is_used and not config.doMultiDataLoad:
            yield f"{feature} needs the MDL template; use CONFIG_MDL."
        if is_used and needs_cube_only and not cube_only:
            yield f"{feature} needs CUBE_ONLY, and this kernel is MIX. {_USE_CUBE_ONLY}"


def _basic_block_faults(a: MatmulType, config: MatmulConfig) -> Iterator[str]:
    if not (config.doBasicBlock or config.doSpecialBasicBlock):
        return
    if a.dtype.is_integer:
        yield f"The BasicBlock template takes no {a.dtype} inputs; use CFG_NORM or CFG_MDL."
    if a.format in ONE_ROW:
        yield f"The BasicBlock template takes no {a.format.name} A; use CFG_NORM or CFG_MDL."
    if not all(block := (config.basicM, config.basicN, config.basicK)):
        yield (
            f"The BasicBlock template has basicM, basicN and basicK = {block}. Pass the tiling's "
            "base block to GetBasicConfig."
        )


def _ibshare_faults(a: MatmulType, b: MatmulType, config: MatmulConfig) -> Iterator[str]:
    for name, operand in (("A", a), ("B", b)):
        if operand.ibShare and operand.position is not TPosition.GM:
            yield (
                f"{name} has ibShare and is in {operand.position.name}, but IBShare shares an "
                "operand from GM. Use GM, or drop ibShare."
            )
    if a.ibShare and b.ibShare and not (config.doNorm or config.doIBShareNorm):
        yield "IBShare on both A and B needs the Norm template; use CFG_NORM."


def _schedule_faults(
    a: MatmulType, c: MatmulType, config: MatmulConfig, cube_only: bool
) -> Iterator[str]:
    if config.scheduleType is ScheduleType.N_BUFFER_33:
        yield (
            "N_BUFFER_33 is a schedule for the host's tiler. In the kernel, keep INNER_PRODUCT "
            "and pass policy=MatmulPolicy.NBuffer33."
        )
    if config.scheduleType is not ScheduleType.OUTER_PRODUCT:
        return
    if not (config.doNorm or config.doMultiDataLoad):
        yield "OUTER_PRODUCT needs the Norm or MDL template; use CONFIG_NORM or CONFIG_MDL."
    if not cube_only and not a.layout:
        yield f"OUTER_PRODUCT needs CUBE_ONLY, and this kernel is MIX. {_USE_CUBE_ONLY}"
    if c.position is not TPosition.GM:
        yield f"OUTER_PRODUCT needs C in GM, not in {c.position.name}."


def _dual_master_faults(
    a: MatmulType, b: MatmulType, c: MatmulType, task_ratio: int
) -> Iterator[str]:
    for name, operand in (("A", a), ("B", b), ("C", c)):
        if operand.position is not TPosition.GM:
            yield f"enableMixDualMaster needs {name} in GM, not in {operand.position.name}."
    if task_ratio > 1 and not (a.ibShare and b.ibShare):
        yield (
            f"With {task_ratio} vector cores to a cube core, enableMixDualMaster needs ibShare on "
            "both A and B. Set it in both MatmulTypes, or drop the switch."
        )


# Rules on the tiling


def _constants(config: MatmulConfig, tiling: TCubeTiling) -> Iterator[Violation]:
    fields = vars(tiling)
    pairs = [(constant, name, fields[name]) for constant, name in _CONSTANTS.items()]
    pairs += [
        ("baseMN", "baseM x baseN", tiling.baseM * tiling.baseN),
        ("singleCoreMN", "singleCoreM x singleCoreN", tiling.singleCoreM * tiling.singleCoreN),
    ]
    for constant, name, tiled in pairs:
        if (fixed := getattr(config, constant)) not in (0, tiled):
            yield Violation(
                "constant",
                f"The config has {constant} {fixed}, but the tiling has {name} {tiled}. Make them "
                "equal, or derive the tiling from the config with GetMatmulApiTiling.",
            )


def _no_tails(tiling: TCubeTiling) -> Iterator[Violation]:
    shares, bases = (tiling.singleCoreM, tiling.singleCoreN), (tiling.baseM, tiling.baseN)
    for axis, share, base in zip("MN", shares, bases, strict=True):
        if share % base:
            yield Violation(
                "BasicBlock",
                f"singleCore{axis} {share} leaves a tail of {share % base} after blocks of "
                f"base{axis} {base}, and this template has no tails. Use a multiple of {base}, or "
                "CFG_NORM.",
            )


def _shared_l0(
    a: MatmulType, b: MatmulType, config: MatmulConfig, tiling: TCubeTiling, chip: Chip
) -> Iterator[Violation]:
    if not config.isA2B2Shared and tiling.shareMode != 1:
        return
    cause = "isA2B2Shared" if config.isA2B2Shared else "shareMode 1"
    m, n, k = tiling.baseM, tiling.baseN, tiling.baseK
    blocks = [
        ("A", m, k, block_bytes(m, k, a.dtype), chip.l0a_bytes),
        ("B", n, k, block_bytes(n, k // 2 if b.isSparse else k, b.dtype), chip.l0b_bytes),
    ]
    if tiling.shareMode == 1:
        blocks.append(("C", m, n, block_bytes(m, n, float32), chip.l0c_bytes))
    for name, rows, columns, needed, capacity in blocks:
        if needed > capacity // 2:
            yield Violation(
                "R21",
                f"{name}'s base block ({rows} x {columns}) needs {needed:,} bytes, and "
                f"{'shareMode 1' if name == 'C' else cause} leaves it half of L0{name}, "
                f"{capacity // 2:,}. Use a smaller block.",
            )


def _shared_operand(
    a: MatmulType, b: MatmulType, config: MatmulConfig, tiling: TCubeTiling, chip: Chip
) -> Iterator[Violation]:
    """The whole of the shared operand stays in L1, and the other passes through beside it."""
    if a.ibShare:
        name, axis, side, other_side = "A", "M", tiling.singleCoreM, tiling.baseN
    else:
        name, axis, side, other_side = "B", "N", tiling.singleCoreN, tiling.baseM
    whole = l1_bytes(side, tiling.singleCoreK, a.dtype, rows_are_k=False)
    whole = whole * a.dtype.bits // (8 * a.dtype.size)  # int4 is packed
    copies = 2 if config.enableDoubleCache else 1
    room = chip.l1_capacity - block_bytes(other_side, tiling.baseK, b.dtype)
    if whole * copies > room:
        twice = ", twice over with enableDoubleCache" if copies == 2 else ""
        yield Violation(
            "IBShare",
            f"The shared {name} (singleCore{axis} {side} x singleCoreK {tiling.singleCoreK}) must "
            f"be fully loaded in L1, where it needs {whole:,} bytes{twice}, and {room:,} are "
            f"free. Give each core less of {axis} or K, or drop ibShare.",
        )


def _outer_product(
    config: MatmulConfig, tiling: TCubeTiling, is_batch: bool
) -> Iterator[Violation]:
    if (config.is_mdl or is_batch) and tiling.singleCoreK > tiling.baseK:
        yield Violation(
            "R22",
            f"singleCoreK is {tiling.singleCoreK} and baseK {tiling.baseK}, but OUTER_PRODUCT "
            f"{'in a batch' if is_batch else 'under MDL'} needs K in one block. Raise baseK, or "
            "use INNER_PRODUCT.",
        )
    is_pinned = config.iterateOrder is not IterateOrder.UNDEF
    along_n = (config.iterateOrder if is_pinned else tiling.iterateOrder) == IterateOrder.ORDER_N
    order, step = ("ORDER_N", "stepM") if along_n else ("ORDER_M", "stepN")
    if not is_batch and vars(tiling)[step] == 1:
        yield Violation(
            "R22",
            f"{step} is 1, but OUTER_PRODUCT in {order} takes two tiles at a time. Use a {step} of "
            "2 or more: pass the schedule to the tiler's SetMatmulConfigParams.",
        )


def _preload(
    a: MatmulType, b: MatmulType, config: MatmulConfig, tiling: TCubeTiling
) -> Iterator[Violation]:
    name, axis, operand = ("A", "M", a) if config.doMTE2Preload == PRELOAD_M else ("B", "N", b)
    if operand.position is TPosition.TSCM:
        return
    fields, cause = vars(tiling), f"doMTE2Preload = {config.doMTE2Preload}"
    k_name, depth_name = f"stepK{name.lower()}", f"depth{name}1"
    k_blocks, step = ceil_div(tiling.singleCoreK, tiling.baseK), fields[f"step{axis}"]
    load = step * fields[k_name]
    has_next_load = fields[f"singleCore{axis}"] > step * fields[f"base{axis}"]
    if fields[k_name] < k_blocks:
        yield Violation(
            "preload",
            f"{k_name} is {fields[k_name]}, but {cause} needs all of K in L1 for {name}: "
            f"{k_blocks} blocks. Raise {k_name}, with a smaller base{axis} if L1 is full, or drop "
            "the preload.",
        )
    elif has_next_load and fields[depth_name] < 2 * load:
        yield Violation(
            "preload",
            f"{depth_name} is {fields[depth_name]}, but {cause} loads {name} into a second "
            f"buffer. Use {2 * load}, or drop the preload.",
        )


def _nbuffer33(tiling: TCubeTiling) -> Iterator[Violation]:
    fix = "Pass N_BUFFER_33 to the tiler's SetMatmulConfigParams."
    m_blocks = ceil_div(tiling.singleCoreM, tiling.baseM)
    k_blocks = ceil_div(tiling.singleCoreK, tiling.baseK)
    if max(m_blocks, k_blocks) > NBUFFER_BLOCKS:
        yield Violation(
            "R24",
            f"A's share is {m_blocks} x {k_blocks} base blocks (M x K), and NBuffer33 holds at "
            f"most {NBUFFER_BLOCKS} x {NBUFFER_BLOCKS}. {fix}",
        )
    elif not tiling.stepKa == tiling.stepKb == k_blocks:
        yield Violation(
            "R24",
            f"stepKa is {tiling.stepKa} and stepKb is {tiling.stepKb}, but NBuffer33 needs both "
            f"to be {k_blocks}, the blocks along K. {fix}",
        )
