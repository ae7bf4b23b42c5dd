"""The rules on a Matmul's template that do not stop its product from being emulated."""

from collections.abc import Iterator, Sequence

from ascend_jit.base.enums import TPosition
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import Chip
from ascend_jit.host import ScheduleType, TCubeTiling
from ascend_jit.host.rules import ACCUMULATOR_BYTES, NBUFFER_BLOCKS
from ascend_jit.matmul_api.config import BatchMode, IterateOrder, MatmulConfig, MatmulPolicy
from ascend_jit.matmul_api.operand_types import MatmulType


def faults(
    a: MatmulType,
    b: MatmulType,
    bias: MatmulType | None,
    config: MatmulConfig,
    policy: MatmulPolicy,
    cube_only: bool,
) -> Iterator[str]:
    """What the vendor forbids."""
    is_dual_master = config.enableMixDualMaster and not cube_only
    for feature, is_used in (
        (f"The policy {policy.name}", policy in (MatmulPolicy.TrianUpper, MatmulPolicy.TrianLower)),
        ("enableMixDualMaster", is_dual_master),
    ):
        if is_used and not (config.doNorm or config.doMultiDataLoad):
            yield f"{feature} needs the Norm or MDL template; use CFG_NORM or CFG_MDL."
    if is_dual_master and bias and bias.position is not TPosition.GM:
        yield f"enableMixDualMaster needs the bias in GM, not in {bias.position.name}."
    if config.doIBShareNorm and cube_only:
        yield "The IBShare template needs MIX, and this Matmul is CUBE_ONLY. Use CFG_NORM."
    if config.doIBShareNorm and a.ibShare and b.ibShare:
        yield "The IBShare template shares one operand. With ibShare on A and B, use CFG_NORM."
    is_outer = config.scheduleType is ScheduleType.OUTER_PRODUCT
    if is_outer and config.iterateOrder is IterateOrder.UNDEF:
        yield "OUTER_PRODUCT needs the config's iterateOrder. Set ORDER_M or ORDER_N."
    if policy is MatmulPolicy.NBuffer33 and {a.position, b.position} != {TPosition.GM}:
        yield (
            f"The policy NBuffer33 needs A and B in GM, not in {a.position.name} and "
            f"{b.position.name}."
        )
    if config.batchMode > BatchMode.BATCH_LESS_THAN_L1 and not a.layout:
        yield (
            f"{config.batchMode.name} does not compile without NORMAL layouts. Give each "
            "MatmulType one, or use BATCH_LESS_THAN_L1."
        )


def tiling_faults(
    a: MatmulType,
    config: MatmulConfig,
    policy: MatmulPolicy,
    t: TCubeTiling,
    is_constant: bool,
    is_given: bool,
) -> Iterator[str]:
    """The same for its tiling, which may be constant, be given at run time, or both."""
    if is_constant and not (config.doNorm or config.doMultiDataLoad or config.doIBShareNorm):
        yield "A constant tiling needs the Norm, MDL or IBShare template. Pass the config itself."
    if a.layout and not is_given:
        yield "A batch needs its run-time tiling, even if that is constant. Pass a TCubeTiling."
    if policy is MatmulPolicy.NBuffer33 and t.stepM > NBUFFER_BLOCKS:
        yield (
            f"stepM is {t.stepM}, and the policy NBuffer33 takes at most {NBUFFER_BLOCKS}. Pass "
            "N_BUFFER_33 to the tiler's SetMatmulConfigParams."
        )


def disagreements(objects: Sequence[tuple[MatmulType, MatmulType, MatmulConfig]]) -> Iterator[str]:
    """What stops objects, given as their A, B and config, from being registered together in MIX."""
    for feature, flags in (
        ("enableMixDualMaster", [config.enableMixDualMaster for _, _, config in objects]),
        ("ibShare on both A and B", [a.ibShare and b.ibShare for a, b, _ in objects]),
    ):
        if len(set(flags)) > 1:
            yield (
                f"The objects have {feature} = {', '.join(map(str, flags))}, which does not "
                "compile for a chip. Set it on all of them, or on none."
            )


def doubts(
    a: MatmulType, b: MatmulType, config: MatmulConfig, t: TCubeTiling, chip: Chip
) -> Iterator[str]:
    """What the vendor forbids, yet its tiler makes or only its debug build stops at."""
    if config.is_mdl and min(t.stepKa, t.stepKb) > 0:  # an operand in L1 has no step
        loads = [ceil_div(t.singleCoreK, t.baseK * step) for step in (t.stepKa, t.stepKb)]
        if max(loads) % min(loads):
            yield (
                f"stepKa = {t.stepKa} and stepKb = {t.stepKb} cut K into {loads[0]} loads of A and "
                f"{loads[1]} of B, and the vendor documents that under MDL one count must divide "
                "the other. Make the steps equal."
            )
    pair_bytes = 2 * t.baseM * t.baseN * ACCUMULATOR_BYTES
    if config.scheduleType is ScheduleType.OUTER_PRODUCT and pair_bytes > chip.l0c_bytes:
        yield (
            f"OUTER_PRODUCT takes room for two tiles of {t.baseM} x {t.baseN}, {pair_bytes} bytes, "
            f"and L0C has {chip.l0c_bytes}. Pass the schedule to the tiler's SetMatmulConfigParams."
        )
    if config.doSpecialMDL and config.doMTE2Preload:
        yield "The vendor documents doMTE2Preload for MDL, and not for SpecialMDL. Use CFG_MDL."
    if config.doIBShareNorm:
        yield from _ibshare_doubts(a, b, config, t)


def unsuited_tiling(given: TCubeTiling, used: TCubeTiling) -> str:
    bases = [(t.baseM, t.baseN, t.baseK) for t in (given, used)]
    return (
        f"A chip takes the depths and steps of a partly constant tiling from the run-time one, "
        f"which has none for a base block of {bases[1]}; its own is {bases[0]}. They are planned "
        "anew here. Give the host's tiler the config's base block."
    )


def _ibshare_doubts(
    a: MatmulType, b: MatmulType, config: MatmulConfig, t: TCubeTiling
) -> Iterator[str]:
    if not (a.ibShare or b.ibShare):
        yield (
            "The IBShare template has nothing to share, and the vendor's debug build stops at "
            "that. Set ibShare in A's or B's MatmulType, or use CFG_NORM."
        )
    is_pinned = config.iterateOrder is not IterateOrder.UNDEF
    order = IterateOrder(config.iterateOrder if is_pinned else t.iterateOrder)
    name, kind, axis = ("B", b, "N") if order is IterateOrder.ORDER_M else ("A", a, "M")
    share, base, step = (vars(t)[field + axis] for field in ("singleCore", "base", "step"))
    if kind.ibShare and step < (blocks := ceil_div(share, base)):
        yield (
            f"With a shared {name} in {order.name}, the vendor's debug build needs step{axis} to "
            f"span the share's {blocks} blocks, and it is {step}. Raise it, or use the other order."
        )
    name, depth, step = ("A", t.depthA1, t.stepM) if a.ibShare else ("B", t.depthB1, t.stepN)
    if (a.ibShare or b.ibShare) and depth < (needed := step * ceil_div(t.singleCoreK, t.baseK)):
        yield (
            f"The shared {name} must keep all of K in L1, for which the vendor's debug build needs "
            f"a depth{name}1 of {needed}, and it is {depth}. Raise it."
        )
