"""Telling the open profiles which products a launch's cores issue."""

from collections.abc import Hashable, Iterable

from ascend_jit.ascendc.inputs import input_matrices
from ascend_jit.ascendc.setters import MatmulSetters
from ascend_jit.ascendc.settings import Input
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.recording import open_profiles
from ascend_jit.chips.problem import Problem
from ascend_jit.engine.job import HF32_EVEN
from ascend_jit.host import ScheduleType, TCubeTiling
from ascend_jit.host.cube_tiling import FIELDS
from ascend_jit.machine.cores import current_core
from ascend_jit.matmul_api.config import PRELOAD_M, PRELOAD_N, IterateOrder, MatmulPolicy
from ascend_jit.timing.options import Options
from ascend_jit.timing.profiling import ProfiledProduct, Use, add_launch


class _Recorder:
    """Collects one launch's products, and hands them over once it has ended well."""

    def __init__(self) -> None:
        self.profiles = open_profiles.get()
        self.products: list[tuple[ProfiledProduct, Walk | None]] = []
        self.uses: dict[Hashable, Use] = {}
        self.unmodelled: set[str] = set()

    def __call__(self) -> None:
        products = []
        for product, walk in self.products:
            if walk is not None:
                done = sum(not walk.skips(step) for step in range(walk.next_step))
                product = product._replace(done=done / walk.step_count)
                if walk.product.conversion >= HF32_EVEN:
                    self.unmodelled.add("HF32")
                if walk.product.earlier_sums:
                    self.unmodelled.add("enPartialSum")
            products.append(product)
        for profile in self.profiles:
            add_launch(profile, products, sorted(self.unmodelled))


def record_products(
    mm: MatmulSetters,
    a: Input,
    b: Input,
    has_bias: bool,
    matrices: Iterable[tuple[int, int]] = ((0, 0),),
    walk: Walk | None = None,
) -> None:
    """Note a walk over a share, or a batch that pairs these `matrices` of A and B."""
    launch, core = mm._launch, current_core()
    recorder = next((c for c in launch.final_checks if isinstance(c, _Recorder)), None)
    if recorder is None:
        launch.final_checks.append(recorder := _Recorder())
    a_pitch, b_pitch = (x.columns.whole or x.columns.extent for x in input_matrices(mm, a, b))
    is_split = walk is not None and walk.is_part_of_sum
    setting = (a_pitch, b_pitch, mm._org.c_width), a.is_transposed, b.is_transposed, has_bias
    types = mm._a_type, mm._b_type, mm._c_type, mm._bias_type
    key = mm._tiling, types, mm._config, mm._policy, setting, walk is None, is_split
    if key not in recorder.uses:
        recorder.uses[key] = _use_of(mm, *setting, walk is None, is_split)
        recorder.unmodelled.update(_unmodelled(mm))
    place = recorder.uses[key], core.index, core.block.index, mm._shape
    recorder.products += (
        (ProfiledProduct(*place, (a.pointer.address, i), (b.pointer.address, j)), walk)
        for i, j in matrices
    )


def _use_of(
    mm: MatmulSetters,
    pitches: tuple[int, int, int],
    trans_a: bool,
    trans_b: bool,
    has_bias: bool,
    is_batch: bool,
    is_split: bool,
) -> Use:
    a, b, c, config, adopted = mm._a_type, mm._b_type, mm._c_type, mm._config, mm._ready("Matmul")
    tiling = TCubeTiling(**dict(zip(FIELDS, adopted.fields, strict=True)))
    if config.iterateOrder is not IterateOrder.UNDEF:
        tiling.iterateOrder = int(config.iterateOrder)
    a_format, b_format = ("NZ" if kind.format is CubeFormat.NZ else "ND" for kind in (a, b))
    bias = mm._bias_type.dtype if has_bias else None
    problem = Problem(
        1, 1, 1, a.dtype, c.dtype, bias, trans_a, trans_b, a_format, b_format, c.format
    )
    is_mix = not mm._launch.cube_only
    options = Options(
        mix=is_mix,
        constant_tiling=mm._constant_tiling is not None,
        unit_flag=config.enUnitFlag,
        k_reorder=config.enableKdimReorderLoad,
        mte2_preload_m=config.doMTE2Preload == PRELOAD_M,
        mte2_preload_n=config.doMTE2Preload == PRELOAD_N,
        ibshare_a=is_mix and a.ibShare,
        ibshare_b=is_mix and b.ibShare,
        nbuffer33=mm._policy is MatmulPolicy.NBuffer33,
        vector_epilogue=c.position is TPosition.VECIN,
    )
    in_l1 = a.position is TPosition.TSCM, b.position is TPosition.TSCM
    template = "mdl" if config.is_mdl else "norm"
    return Use(problem, bytes(tiling), template, options, pitches, in_l1, is_batch, is_split)


def _unmodelled(mm: MatmulSetters) -> list[str]:
    callbacks = mm._callbacks
    features = {
        "callbacks": callbacks.CopyA1 or callbacks.CopyB1 or callbacks.DataCopyOut,
        "isPartialOutput": mm._config.isPartialOutput,
        "OUTER_PRODUCT": mm._config.scheduleType is ScheduleType.OUTER_PRODUCT,
        "a sparse B": mm._b_type.isSparse,
        "a C in CO1": mm._c_type.position is TPosition.CO1,
    }
    return [name for name, is_used in features.items() if is_used]
