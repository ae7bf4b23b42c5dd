"""The ways of dealing C to the cores that the tuner tries, and what each asks of a kernel."""

from dataclasses import replace

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.dealing import Dealing
from ascend_jit.schedule.dealing import band_in_l2
from ascend_jit.timing import Estimate, Options
from ascend_jit.timing.coverage import as_dealt
from ascend_jit.timing.options import PLAIN, batched, matrices_of

# These need tilings with rules of their own, or more than one launch.
UNSEARCHED_OPTIONS = (
    *("mte2_preload_m", "mte2_preload_n", "a_resident", "ibshare_a", "ibshare_b", "nbuffer33"),
    "overlap",
)
_BANDS = (2, 3, 4, 6, 8, 12, 16)  # of a swizzle


def searchable(options: Options) -> Options:
    if refused := [n for n in UNSEARCHED_OPTIONS if getattr(options, n) != getattr(PLAIN, n)]:
        raise InputError(
            "bad-argument",
            "The tuner keeps to one launch under the plain rules of Norm and MDL, so it cannot "
            f"search with {', '.join(refused)}. Drop that, and try it on the winner with estimate.",
        )
    return options


def has_order(options: Options) -> bool:
    """Whether they say in which order a kernel deals out more shares than it has cores."""
    return bool(options.round_robin or options.swizzle or options.l2_tiles_diagonal)


def deals(options: Options) -> bool:
    return options.deal_tiles or has_order(options)


def kind_of_order(options: Options) -> tuple[bool, ...]:
    o = options
    return (
        o.deal_tiles,
        o.round_robin,
        o.swizzle is not None,
        o.l2_tiles_diagonal,
        o.workspace_split_k > 1,
    )


def workload(options: Options) -> Options:
    """What holds for any kernel that does this work, and so for the vendor's operator too."""
    o = options
    return Options(hf32=o.hf32, batch=o.batch, broadcast=o.broadcast, cache=o.cache)


def batches_of(options: Options) -> tuple[int, int] | None:
    """The matrices of A and of B, if there is a batch."""
    return matrices_of(options) if options.batch > 1 else None


def with_batches(options: Options, batches: tuple[int, int]) -> Options:
    """Equal counts say nothing against a `broadcast` among the options."""
    a, b = batches
    return replace(options, batch=a) if a == b else batched(options, batches)


def ways_to_deal(options: Options, template: str, vendor: Estimate | None) -> list[Options]:
    """The options under which to time dealt tiles, the likeliest to win first.

    `options` describe the user's kernel. What they leave open is tried as `vendor` has it, and with
    no `vendor`, it is left alone.
    """
    if deals(options) and (vendor is None or has_order(options)):
        return [options]
    if vendor is None:
        return []
    own = replace(_with_unit_flag(options, template), deal_tiles=True, l2_split_m=1)
    ways = [replace(own, l2_tiles_diagonal=True), replace(own, round_robin=True)]
    ways += [replace(own, swizzle=(band, axis)) for band in _BANDS for axis in (0, 1)]
    return _with_conversion(ways, vendor)


def ways_to_switch(options: Options, template: str, vendor: Estimate | None) -> list[Options]:
    """The options under which to time a core's own share, where the operator has no more to deal.

    Cores that start K at different places do not queue for one line, and nor do the operator's.
    """
    if vendor is None or has_spare_shares(vendor) or options.batch > 1:
        return []
    own = replace(
        _with_unit_flag(options, template), k_reorder=options.k_reorder or template == "mdl"
    )
    return [way for way in _with_conversion([own], vendor) if way != options]


def ways_to_split(options: Options, template: str, vendor: Estimate, cores: int) -> list[Options]:
    """The options under which to split K through a workspace, where the operator does.

    A split in C itself would round each part to C's type.
    """
    if vendor.tiling.singleCoreK >= vendor.problem.k or deals(options) or cores == 1:
        return []
    parts = min(cores, find_chip(vendor.problem.soc).cube_cores)
    own = replace(_with_unit_flag(options, template), workspace_split_k=parts, l2_split_m=1)
    return _with_conversion([own], vendor)


def _with_unit_flag(options: Options, template: str) -> Options:
    is_open = options.unit_flag is None and template == "mdl"  # Norm has it on already
    return replace(options, unit_flag=True) if is_open else options


def _with_conversion(ways: list[Options], vendor: Estimate) -> list[Options]:
    converting = [replace(way, vector_nd2nz=True) for way in ways if vendor.options.vector_nd2nz]
    return list(dict.fromkeys(converting + ways))


def dealt_tiling(estimate: Estimate) -> TCubeTiling:
    """Its tiling, with the shares that the cores really take."""
    return as_dealt(estimate.problem, estimate.tiling, estimate.options)


def part_counts(estimate: Estimate) -> tuple[int, int, int]:
    """Into how many parts the cores cut M, N and K."""
    p, t = estimate.problem, dealt_tiling(estimate)
    return ceil_div(p.m, t.singleCoreM), ceil_div(p.n, t.singleCoreN), ceil_div(p.k, t.singleCoreK)


def has_spare_shares(estimate: Estimate) -> bool:
    """Whether the tiling itself has more shares than cores, as `deals_shares` allows."""
    rows, columns, layers = part_counts(estimate)
    return (
        not estimate.options.deal_tiles
        and rows * columns * layers > dealt_tiling(estimate).usedCoreNum
    )


def cores_of(estimate: Estimate) -> int:
    """The cores that take parts of C. A batch has all of the chip's."""
    o, used = estimate.options, dealt_tiling(estimate).usedCoreNum
    if o.batch == 1:
        return used
    chip, (rows, columns, layers) = find_chip(estimate.problem.soc), part_counts(estimate)
    offered = chip.vector_cores if o.mix or used > chip.cube_cores else chip.cube_cores
    return min(offered, o.batch * rows * columns * layers)


def dealing_of(estimate: Estimate) -> Dealing | None:
    """The order that the prediction assumes. None if each core just takes its own share."""
    p, o = estimate.problem, estimate.options
    if not deals(o) and o.batch == 1:
        return None
    along_m = Dealing(cores_of(estimate), o.deal_tiles)
    if o.swizzle:
        return along_m._replace(band=o.swizzle[0], of_columns=bool(o.swizzle[1]), snakes=True)
    if o.l2_tiles_diagonal:
        t, of_columns = dealt_tiling(estimate), p.n > p.m
        side = min(t.singleCoreN, p.n) if of_columns else min(t.singleCoreM, p.m)
        panel = as_dtype(p.dtype).bytes_in(side * min(t.singleCoreK, p.k))
        band = band_in_l2(find_chip(p.soc).l2_bytes, panel)
        band = min(band, part_counts(estimate)[of_columns])
        return along_m._replace(band=band, of_columns=of_columns, diagonal=True)
    return along_m
