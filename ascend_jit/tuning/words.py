"""How the table, the report and the exported code word a problem, a tiling and a quantity."""

from ascend_jit.host import TCubeTiling
from ascend_jit.host.explain import core_grid
from ascend_jit.timing import Estimate, Options
from ascend_jit.tuning.strategies import dealt_tiling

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


def share_and_base(t: TCubeTiling) -> str:
    share = f"{t.singleCoreM}x{t.singleCoreN}x{t.singleCoreK}"
    return f"share {share}, base {t.baseM}x{t.baseN}x{t.baseK}"


def ratio(gain: float, is_tie: bool) -> str:
    return (f"{gain:.2f}x" if gain >= 0.1 else f"{gain:.2g}x") + " tie" * is_tie


def options(own: Options) -> str:
    return str(own).replace(";", ", ")


def bottleneck(estimate: Estimate) -> str:
    return PIPES.get(estimate.bottleneck, estimate.bottleneck)


def columns(estimate: Estimate) -> dict[str, str]:
    """A tiling as the cells of a table, under their headings."""
    t = dealt_tiling(estimate)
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
