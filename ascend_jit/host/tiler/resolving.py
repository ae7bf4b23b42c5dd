"""From what a tiler's setters have collected to the fields of a tiling."""

import operator

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import int8
from ascend_jit.base.enums import TPosition
from ascend_jit.host.cube_tiling import FIELDS
from ascend_jit.host.enums import ScheduleType
from ascend_jit.host.rules import block_bytes
from ascend_jit.host.tiler.advice import working_setting
from ascend_jit.host.tiler.plan import plan
from ascend_jit.host.tiler.request import UNSET, Extents, Misuse, Refusal, Request, Unsplittable
from ascend_jit.host.tiler.settings import Settings, WholeShape


def resolve(settings: Settings, is_lenient: bool) -> tuple[Request, dict[str, int]]:
    """What was tiled, and all the fields. Raises a `Refusal` that says what to change.

    With `is_lenient`, some of what the vendor's tiler refuses only warns: Python has tiled it.
    """
    request, whole = _request_of(settings)
    _check_shape_calls(settings, request, is_lenient)
    try:
        chosen = _plan_with_earlier_pins(settings, request, is_lenient)
    except (Misuse, Unsplittable):
        raise
    except Refusal as refusal:
        raise Refusal(f"{refusal} {working_setting(request, settings.chip)}") from None
    _check_batch(settings, chosen)
    if (
        request.split_k
        and chosen["singleCoreK"] < request.k
        and request.c.position is not TPosition.GM
    ):
        warn(
            "not-on-a2",
            f"The cores share K, and C is in {request.c.position.name}. They can add their sums "
            "only in GM: give SetCType that position, or drop EnableMultiCoreSplitK.",
        )
    return request, dict.fromkeys(FIELDS, 0) | chosen | whole._asdict() | settings.batch_fields


def _request_of(settings: Settings) -> tuple[Request, WholeShape]:
    """With each of the two shapes completed from the other, and the latest pins."""
    given, pins = settings.request, settings.latest_pins
    m, n, k = map(_first_set, given[:3], settings.whole)
    whole = WholeShape(*map(_first_set, settings.whole, (m, n, k, k)))
    if min(m, n, k, *whole) < 1:
        raise Misuse(
            f"The shape is {m}x{n}x{k} (MxNxK) and the original shape {tuple(whole)} (M, N, "
            "Ka, Kb). Call SetShape or SetOrgShape with extents of 1 or more."
        )
    if given.is_sparse and not (given.b.dtype is int8 and given.b.transposed):
        raise Misuse(
            f"SetSparse needs a transposed int8 B, and B is {given.b.dtype} with isTrans = "
            f"{given.b.transposed}. Change SetBType, or drop SetSparse."
        )
    request = given._replace(
        m=m,
        n=n,
        k=k,
        bias=settings.bias_dtype if settings.has_bias else None,
        is_batch=any(settings.batch_fields.values()),
        base_m=pins.m,
        base_n=pins.n,
        has_shape=(given.m, given.n) != (UNSET, UNSET),
    )
    return request, whole


def _first_set(value: int, fallback: int) -> int:
    return fallback if value == UNSET else value


def _check_shape_calls(settings: Settings, request: Request, is_lenient: bool) -> None:
    given, whole = settings.request, settings.whole
    if given.share and (UNSET, UNSET) in zip(given.share, given[:3], strict=True):
        _forbid(
            f"SetSingleShape{given.share} takes each -1 from SetShape, and not from "
            "SetOrgShape. Call SetShape with all three extents.",
            is_lenient,
        )
    if settings.is_whole_implied and any(map(operator.gt, given[:3], whole)):
        warn(
            "tiler-misuse",
            f"The shape is {request.m}x{request.n}x{request.k}, but the first SetShape has "
            f"set the original shape, and so the strides, to {whole.M}x{whole.N}x{whole.Ka}. "
            "Call SetOrgShape too, or use a new tiler for each tiling.",
        )


def _plan_with_earlier_pins(
    settings: Settings, request: Request, is_lenient: bool
) -> dict[str, int]:
    """If those do not suit, the latest SetFixSplit's own may.

    The other schedules' blocks are our own choice, so they would not tell what the vendor's leave.
    """
    is_usual = request.schedule is ScheduleType.INNER_PRODUCT
    kept = settings.base if is_usual else settings.pins
    try:
        return _plan(request, kept)
    except Refusal:
        if kept == settings.latest_pins:
            raise
    chosen = _plan(request, settings.latest_pins)
    _forbid(
        f"An earlier GetTiling or SetFixSplit left this tiler's base block pinned to "
        f"{kept.m}x{kept.n}x{kept.k}, which does not suit these settings, and a -1 frees no pin. "
        "Use a new tiler for each tiling.",
        is_lenient,
    )
    return chosen


def _plan(request: Request, pins: Extents) -> dict[str, int]:
    """A pinned baseK steers nothing, but with a pinned baseM or baseN it must fit L0 once."""
    for axis, side, operand, buffer, room in (
        ("M", pins.m, request.a, "L0A", request.budget.l0a_bytes),
        ("N", pins.n, request.b, "L0B", request.budget.l0b_bytes),
    ):
        needed = block_bytes(side, pins.k, operand.dtype)
        if UNSET not in (side, pins.k) and needed > room:
            raise Misuse(
                f"base{axis} {side} and baseK {pins.k} are pinned, and need {needed:,} bytes of "
                f"{buffer}, which has {room:,}. Leave baseK at -1: the tiler chooses its own."
            )
    return dict(plan(request._replace(base_m=pins.m, base_n=pins.n)))


def _forbid(reason: str, is_lenient: bool) -> None:
    if not is_lenient:
        raise Misuse(reason)
    warn("tiler-misuse", f"The vendor's GetTiling returns -1 here. {reason}")


def _check_batch(settings: Settings, fields: dict[str, int]) -> None:
    """In every layout but NORMAL, a whole call's matrices must fit L1."""
    m, n, k = (fields[f"singleCore{axis}"] for axis in "MNK")
    products, room = settings.batch_fields.get("BatchNum", 0), settings.request.budget.l1_bytes
    each = ((m + n) * k + settings.has_bias * n) * settings.request.a.dtype.bits // 8
    if not settings.is_normal_batch and products * each > room:
        fix = f"SetBatchNum({room // each}), or " if each <= room else ""
        raise Misuse(
            f"{products} products of {m}x{n}x{k} need {products * each} bytes of L1, and {room} "
            f"are available. Use {fix}the NORMAL layout, with SetBatchInfoForNormal."
        )
