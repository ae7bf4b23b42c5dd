"""How the table, the report and the exported code word a problem, a tiling and a quantity."""

from ascend_jit.chips import find_chip
from ascend_jit.host import TCubeTiling
from ascend_jit.host.explain import core_grid
from ascend_jit.timing import Estimate

PIPES = {"scalar": "scalar", "mte2": "MTE2", "mte1": "MTE1", "mac": "cube", "fixpipe": "fixpipe"}
TEMPLATE_NAMES = {"mdl": "MDL", "norm": "Norm", "basic_api": "basic API"}
LEGEND = (
    "Grid, share and base are MxNxK. Depth is depthA1,depthB1. Step is stepM,stepN,stepKa,stepKb. "
    "dbL0 is A,B,C. Limit is what the slowest core does most."
)


def microseconds(time: float) -> str:
    if time >= 1e10:
        return f"{time:.3g}"
    return f"{time:,.{0 if time >= 1000 else 1 if time >= 100 else 2}f}"


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if count < 1000 or unit == "PiB":
            break
        count /= 1024
    return f"{count:.3g} {unit}"


def grid(tiling: TCubeTiling) -> str:
    counts = core_grid(tiling) or [1, 1, 1]
    return "x".join(map(str, counts if counts[2] > 1 else counts[:2]))


def bottleneck(estimate: Estimate) -> str:
    return PIPES.get(estimate.bottleneck, estimate.bottleneck)


def columns(estimate: Estimate) -> dict[str, str]:
    """A tiling as the cells of a table, under their headings."""
    t = estimate.tiling
    return {
        "Template": TEMPLATE_NAMES[estimate.template],
        "Grid": grid(t),
        "Share": f"{t.singleCoreM}x{t.singleCoreN}x{t.singleCoreK}",
        "Base": f"{t.baseM}x{t.baseN}x{t.baseK}",
        "Depth": f"{t.depthA1},{t.depthB1}",
        "Step": f"{t.stepM},{t.stepN},{t.stepKa},{t.stepKb}",
        "Order": "N" if t.iterateOrder else "M",
        "dbL0": f"{t.dbL0A},{t.dbL0B},{t.dbL0C}",
        "Limit": bottleneck(estimate),
    }


def kernel_needs(estimate: Estimate) -> list[str]:
    """What a kernel must do for this tiling, beyond offsets and tails."""
    t, p, needs = estimate.tiling, estimate.problem, []
    if estimate.options.mix or t.usedCoreNum > find_chip(p.soc).cube_cores:
        needs.append(f"Launch a MIX kernel on {(t.usedCoreNum + 1) // 2} blocks.")
    if t.singleCoreK < p.k:
        bias = ", with the bias in the first part of K alone" if p.bias_dtype else ""
        needs.append(f"K is split: zero C first, and add to it atomically{bias}.")
    return needs
