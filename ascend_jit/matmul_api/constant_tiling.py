"""`GetMatmulApiTiling`: a tiling that is fixed when the kernel is compiled."""

import copy
import functools
from dataclasses import dataclass, field, make_dataclass, replace
from typing import Any

from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.chips import DEFAULT_CHIP, Chip
from ascend_jit.host import MatrixTraverse, ScheduleType, TCubeTiling
from ascend_jit.host.cube_tiling import FIELDS
from ascend_jit.host.rules import ACCUMULATOR_BYTES, block_bytes, l1_bytes
from ascend_jit.host.tiler.l1 import choose_l1_plan
from ascend_jit.host.tiler.plan import block_fields
from ascend_jit.host.tiler.request import UNSET, Extents, Operand, Refusal, Request
from ascend_jit.matmul_api.config import IterateOrder, MatmulConfig, read_only
from ascend_jit.matmul_api.operand_types import MatmulType
from ascend_jit.matmul_api.template_rules import variant_of

_MANY_BLOCKS = 2**12  # stands in for an unknown extent: more than L1 holds, and freely divisible
_SHAPES = ("singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK")
_FROM_CONFIG = ("singleCoreM", "singleCoreN", "singleCoreK", "stepM", "stepN")  # unless 0
_TRAVERSALS = {
    IterateOrder.ORDER_M: MatrixTraverse.FIRSTM,
    IterateOrder.ORDER_N: MatrixTraverse.FIRSTN,
    IterateOrder.UNDEF: MatrixTraverse.NOSET,
}


_Fields: Any = make_dataclass(
    "_Fields",
    [("cfg", MatmulConfig), *((name, int, UNSET) for name in FIELDS)],
    frozen=True,
    kw_only=True,
)


@read_only
@dataclass(frozen=True, kw_only=True)
class MatmulApiStaticTiling(_Fields):  # type: ignore[misc]
    """A config, `cfg`, and every field of `TCubeTiling`: a constant, or -1 if it is not one.

    Pass it as a Matmul's config. To change a field, use `dataclasses.replace`.
    """

    _types: tuple[MatmulType, MatmulType, MatmulType] = field(repr=False)  # A, B and the bias
    _spare_plan: tuple[tuple[str, int], ...] = field(default=(), repr=False)  # see `plans_for`

    def resolved(self, tiling: TCubeTiling | None, chip: Chip = DEFAULT_CHIP) -> TCubeTiling:
        """A copy of `tiling`, with the constant fields laid over it.

        `tiling` may be None if `is_full`. `chip` decides whether a bias has room.
        """
        if tiling is None:
            tiling = self._lone_core()
        resolved = copy.copy(tiling)
        if self.plans_for(tiling):
            vars(resolved).update(self._spare_plan)
        vars(resolved).update(self._constants)
        # A constant isBias only permits a bias, so it gives way where the blocks leave no room.
        if resolved.isBias and not tiling.isBias and not self._has_room_for_bias(resolved, chip):
            resolved.isBias = 0
        return resolved

    def plans_for(self, tiling: TCubeTiling) -> bool:
        """Whether depths or steps are left to `tiling`, which has none for this base block."""
        left = [name for name, _ in self._spare_plan if name not in self._constants]
        sizes = [vars(tiling)[name] for name in left if name.startswith(("depth", "step"))]
        is_other_block = any(vars(tiling)[name] != vars(self)[name] for name in _SHAPES[3:])
        return bool(sizes) and (is_other_block or (self.cfg.is_mdl and not all(sizes)))

    @functools.cached_property
    def whole_shape(self) -> tuple[int, int, int, int] | None:
        """On a chip, a fully constant tiling's M, N, Ka and Kb: the share, unless assigned."""
        m, n, k = self.cfg.singleCoreM, self.cfg.singleCoreN, self.cfg.singleCoreK
        if not (self.is_full and m and n and k):
            return None
        given = self._constants.get
        return given("M", m), given("N", n), given("Ka", k), given("Kb", k)

    @functools.cached_property
    def _constants(self) -> dict[str, int]:
        checked = TCubeTiling(**{name: getattr(self, name) for name in FIELDS})
        return {name: value for name, value in vars(checked).items() if value != UNSET}

    @property
    def is_full(self) -> bool:
        """Whether the share and the base block are all constant, so that no tiling is needed."""
        return all(name in self._constants for name in _SHAPES)

    def _lone_core(self) -> TCubeTiling:
        """What stands in for a null tiling: until SetOrgShape, the share is the whole product."""
        if unknown := [name for name in _SHAPES if name not in self._constants]:
            raise KernelError(
                "bad-registration",
                f"The tiling is None, but the constant tiling lacks {', '.join(unknown)}. Pass a "
                "TCubeTiling, or give all six shapes in MatmulShapeParams.",
            )
        m, n, k = self.singleCoreM, self.singleCoreN, self.singleCoreK
        return TCubeTiling(usedCoreNum=1, M=m, N=n, Ka=k, Kb=k)

    def _has_room_for_bias(self, tiling: TCubeTiling, chip: Chip) -> bool:
        a, b, bias = self._types
        in_l1 = l1_bytes(tiling, a.dtype, bias.dtype, variant_of(a, b, self.cfg))
        in_table = tiling.baseN * ACCUMULATOR_BYTES
        return in_l1 <= chip.l1_capacity and in_table <= chip.bias_table_bytes


def GetMatmulApiTiling(
    a: MatmulType,
    b: MatmulType,
    c: MatmulType,
    bias: MatmulType | None,
    config: MatmulConfig,
    l1Size: int = DEFAULT_CHIP.l1_capacity,
) -> MatmulApiStaticTiling:
    """The constant tiling for `config`'s shapes, using at most `l1Size` bytes of L1.

    With basicM, basicN and basicK it is partly constant: depths, steps and the order are left to
    the run-time tiling. With the three singleCore extents too it is fully so, and the pitches are
    the share's until SetOrgShape. Without a base block, nothing is constant.

    `a`, `b`, `c` and `bias` are the Matmul's types; a `bias` of None has C's.
    """
    bias = c if bias is None else bias
    is_typed = all(isinstance(operand, MatmulType) for operand in (a, b, c, bias))
    if not is_typed or not isinstance(config, MatmulConfig):
        given = ", ".join(type(value).__name__ for value in (a, b, c, bias, config))
        raise InputError(
            "bad-argument",
            f"GetMatmulApiTiling got {given}. It takes a MatmulType each for A, B, C and the "
            "bias, and then a MatmulConfig.",
        )
    if not 0 < as_int(l1Size, "l1Size") <= (most := DEFAULT_CHIP.l1_capacity):
        raise InputError("bad-argument", f"l1Size is {l1Size}; use 1 to {most} bytes.")
    return _derive(a, b, c, bias, config, int(l1Size))


@functools.lru_cache(maxsize=256)
def _derive(
    a: MatmulType, b: MatmulType, c: MatmulType, bias: MatmulType, config: MatmulConfig, l1: int
) -> MatmulApiStaticTiling:
    static = MatmulApiStaticTiling(cfg=config, _types=(a, b, bias))
    base = Extents(config.basicM, config.basicN, config.basicK)
    if not all(base):
        return static
    is_outer = config.scheduleType is ScheduleType.OUTER_PRODUCT
    share = Extents(
        config.singleCoreM or base.m * _MANY_BLOCKS,
        config.singleCoreN or base.n * _MANY_BLOCKS,
        config.singleCoreK or base.k * (1 if is_outer and config.is_mdl else _MANY_BLOCKS),
    )
    request = Request(
        *share,
        a=_operand(a),
        b=_operand(b),
        c=_operand(c),
        bias=bias.dtype if config.enableSetBias else None,
        budget=replace(DEFAULT_CHIP, l1_bytes=l1),
        base_m=base.m,
        base_n=base.n,
        traverse=_TRAVERSALS[config.iterateOrder],
        schedule=config.scheduleType,
        is_mdl=config.is_mdl,
        preloaded=("", "A", "B")[config.doMTE2Preload],
    )
    try:
        plan = choose_l1_plan(request, share, base)
    except Refusal as refusal:
        raise KernelError(
            "bad-config", f"{refusal} Raise l1Size, or use a smaller basicM, basicN or basicK."
        ) from None
    larger_block = block_bytes(max(base.m, base.n), base.k, a.dtype)
    l0_copies = 2 if 2 * larger_block <= DEFAULT_CHIP.l0a_bytes else 1
    fixed = {name: value for name in _FROM_CONFIG if (value := getattr(config, name))}
    flags = {"isBias": int(config.enableSetBias), "dbL0A": l0_copies, "dbL0B": l0_copies}
    fields: dict[str, Any] = block_fields(base, plan) | fixed | flags
    if config.singleCoreM and config.singleCoreN and config.singleCoreK:
        return replace(static, **fields)
    constants = {name: fields.pop(name) for name in (*_SHAPES[3:], *fixed, *flags)}
    return replace(static, **constants, _spare_plan=tuple(fields.items()))


def _operand(kind: MatmulType) -> Operand:
    return Operand(kind.dtype, kind.format, kind.isTrans, kind.position)
