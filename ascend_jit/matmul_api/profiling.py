"""Telling the open profiles which products a launch's cores issue."""

import copy
from collections.abc import Hashable, Iterable

from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.recording import open_profiles
from ascend_jit.chips.problem import Problem
from ascend_jit.engine.job import HF32_EVEN
from ascend_jit.machine.launch import Launch
from ascend_jit.matmul_api.config import PRELOAD_M, PRELOAD_N, IterateOrder, MatmulPolicy
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.settings import Input
from ascend_jit.matmul_api.shares import input_matrices
from ascend_jit.matmul_api.walk import Walk
from ascend_jit.timing.options import Options
from ascend_jit.timing.profiling import ProfiledProduct, Use, add_launch

_Setting = tuple[tuple[int, int, int], bool, bool, bool]  # the pitches, the transposes and the bias


class _Recorder:
    """Collects one launch's products, and hands them over once it has ended well."""

    def __init__(self, launch: Launch) -> None:
        launch.final_checks.append(self)
        self.profiles = open_profiles.get()
        self.products: list[tuple[ProfiledProduct, Walk | None]] = []
        self.uses: dict[Hashable, Use] = {}
        self.unmodelled: set[str] = set()

    def __call__(self) -> None:
        products = []
        for product, walk in self.products:
            if walk is not None:
                done = sum(not walk.plan.skips(step) for step in range(walk.next_step))
                product = product._replace(done=done / walk.plan.step_count)
                if walk.plan.product.conversion >= HF32_EVEN:
                    self.unmodelled.add("HF32")
                if walk.sums:
                    self.unmodelled.add("enPartialSum")
            products.append(product)
        for profile in self.profiles:
            add_launch(profile, products, sorted(self.unmodelled))


def record_products(
    mm: Instance,
    a: Input,
    b: Input,
    has_bias: bool,
    matrices: Iterable[tuple[int, int]] = ((0, 0),),
    walk: Walk | None = None,
) -> None:
    """Note a walk over a share, or a batch that pairs these `matrices` of A and B."""
    recorder, core, settings = mm.launch.parts[_Recorder], mm.core, mm.settings
    stored = input_matrices(mm.spec, settings.shape, settings.org, a[1], b[1])
    a_pitch, b_pitch = (matrix.columns.whole or matrix.columns.extent for matrix in stored)
    is_split = walk is not None and walk.plan.is_part_of_sum
    setting = (a_pitch, b_pitch, settings.org.c_width), a[1], b[1], has_bias
    key = mm.spec, setting, walk is None, is_split
    if key not in recorder.uses:
        recorder.uses[key] = _use_of(mm, setting, walk is None, is_split)
        recorder.unmodelled.update(_unmodelled(mm))
    place = recorder.uses[key], core.index, core.block.index, settings.shape
    recorder.products += (
        (ProfiledProduct(*place, (a[0].address, i), (b[0].address, j)), walk) for i, j in matrices
    )


def _use_of(mm: Instance, setting: _Setting, is_batch: bool, is_split: bool) -> Use:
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
