"""Telling a profile which products a launch's cores issue, and when they ask for their tiles."""

import copy
from collections.abc import Hashable, Iterable

from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.chips.problem import Problem
from ascend_jit.engine.job import HF32_EVEN
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.ordering import Actor
from ascend_jit.machine.recording import Note, Topic
from ascend_jit.matmul_api.config import PRELOAD_M, PRELOAD_N, IterateOrder, MatmulPolicy
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.plan import SharePlan
from ascend_jit.matmul_api.settings import Input
from ascend_jit.matmul_api.shares import input_matrices
from ascend_jit.timing.options import Options
from ascend_jit.timing.timeline.products import Product, Products, Run, Use

_Setting = tuple[tuple[int, int, int], bool, bool, bool]  # the pitches, the transposes and the bias


class _Uses(dict[Hashable, Use]):
    def __init__(self, _: Launch) -> None:
        super().__init__()


class Timer:
    """Follows one walk over a share, or a batch that pairs these `matrices` of A and B."""

    def __init__(
        self,
        mm: Instance,
        a: Input,
        b: Input,
        has_bias: bool,
        plan: SharePlan,
        matrices: Iterable[tuple[int, int]] | None = None,
    ) -> None:
        products, uses, settings = mm.launch.parts[Products], mm.launch.parts[_Uses], mm.settings
        is_batch, is_hf32 = matrices is not None, plan.product.conversion >= HF32_EVEN
        stored = input_matrices(mm.spec, settings.shape, settings.org, a[1], b[1])
        a_pitch, b_pitch = (matrix.columns.whole or matrix.columns.extent for matrix in stored)
        setting = (a_pitch, b_pitch, settings.org.c_width), a[1], b[1], has_bias
        kind = setting, is_batch, plan.is_part_of_sum and not is_batch, is_hf32
        if (key := (mm.spec, kind)) not in uses:
            uses[key] = _use_of(mm, *kind)
            products.unmodelled.update(_unmodelled(mm))
        place, first = (
            (uses[key], mm.core.index, mm.core.block.index, settings.shape),
            len(products),
        )
        products += (
            Product(*place, (a[0].address, i), (b[0].address, j)) for i, j in matrices or [(0, 0)]
        )
        for name, (pointer, _) in zip("ab", (a, b), strict=True):
            if pointer.buffer not in mm.core.log.written:
                products.cold.add((uses[key], name))
        self._products, self._own = products, range(first, len(products))
        self._plan, self._next_step = plan, 0

    def multiply(self, actor: Actor, end: int, call: str, is_held: bool = False) -> None:
        """The cube starts on the steps up to `end`. If it `is_held`, it serves no other core."""
        plan, steps, share = self._plan, range(self._next_step, end), self._plan.product
        if not steps:
            return
        tiles, part, self._next_step = len(steps), 1.0, end
        if tiles < plan.step_count or plan.triangle:
            sides = [plan.tile(step)[2:] for step in steps if not plan.skips(step)]
            area = sum(height * width for height, width in sides)
            tiles, part = len(sides), area / (share.m * share.n * plan.k_parts)
        if tiles and actor.recording:
            note = Note(Topic.MULTIPLY, call, detail=is_held)
            actor.recording.note(actor, note, len(self._products.runs))
            self._products.runs.append(Run(self._own, part, tiles * len(self._own)))

    def doubt(self, feature: str) -> None:
        """The closed form lacks this, and times a plain product."""
        self._products.unmodelled.add(feature)

    def store(self, actor: Actor, end: int, call: str, target: Pointer, atomic: int = 0) -> None:
        """The steps up to `end` leave L0C."""
        if target.buffer.is_global:
            use = self._products[self._own.start].use
            self._products.targets[use].add(target.buffer)
            self._products.atomic.update([use] * bool(atomic))
        self.multiply(actor, end, call)
        if actor.recording:
            actor.recording.note(actor, Note(Topic.STORE, call))


def _use_of(
    mm: Instance,
    setting: _Setting,
    is_batch: bool,
    is_split: bool,
    is_hf32: bool,
) -> Use:
    pitches, trans_a, trans_b, has_bias = setting
    spec = mm.spec
    a, b, c, config, tiling = spec.a, spec.b, spec.c, spec.config, copy.copy(spec.tiling)
    if config.iterateOrder is not IterateOrder.UNDEF:
        tiling.iterateOrder = int(config.iterateOrder)
    a_format, b_format = ("NZ" if kind.format is CubeFormat.NZ else "ND" for kind in (a, b))
    bias = spec.bias.dtype if has_bias else None
    problem = Problem(
        1, 1, 1, a.dtype, c.dtype, bias, trans_a, trans_b, a_format, b_format, c.format
    )
    is_mix = not mm.spec.cube_only
    options = Options(
        mix=is_mix,
        hf32=is_hf32,
        constant_tiling=spec.template.constant_tiling is not None,
        unit_flag=config.enUnitFlag,
        k_reorder=config.enableKdimReorderLoad,
        mte2_preload_m=config.doMTE2Preload == PRELOAD_M,
        mte2_preload_n=config.doMTE2Preload == PRELOAD_N,
        ibshare_a=is_mix and a.ibShare,
        ibshare_b=is_mix and b.ibShare,
        nbuffer33=spec.policy is MatmulPolicy.NBuffer33,
        vector_epilogue=c.position is TPosition.VECIN,
    )
    in_l1 = a.position is TPosition.TSCM, b.position is TPosition.TSCM
    template = "mdl" if config.is_mdl else "norm"
    return Use(problem, bytes(tiling), template, options, pitches, in_l1, is_batch, is_split)


def _unmodelled(mm: Instance) -> list[str]:
    spec = mm.spec
    features = {
        "callbacks": any(spec.template.fetches) or mm.callbacks.DataCopyOut,
        "isPartialOutput": spec.config.isPartialOutput,
        "OUTER_PRODUCT": spec.takes_pairs,
        "a sparse B": spec.b.isSparse,
        "a C in CO1": spec.c.position is TPosition.CO1,
    }
    return [name for name, is_used in features.items() if is_used]
