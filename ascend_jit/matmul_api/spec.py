"""What C++ fixes when it compiles a Matmul, with the tiling. Every rule runs here, once."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from ascend_jit.base.dtypes import is_quantised
from ascend_jit.base.enums import GM, SPACES, UB, CubeFormat, TPosition
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.layouts import Axis
from ascend_jit.checking.outputs import Dealing
from ascend_jit.chips import Chip
from ascend_jit.host import ScheduleType
from ascend_jit.host.cube_tiling import Declared, tiling_of
from ascend_jit.host.rules import l1_bytes
from ascend_jit.machine.launch import Mode
from ascend_jit.matmul_api import agreement, cautions
from ascend_jit.matmul_api.batch_layout import Axes
from ascend_jit.matmul_api.batch_rules import check_batch_config
from ascend_jit.matmul_api.config import IterateMode, MatmulConfig, MatmulPolicy
from ascend_jit.matmul_api.constant_tiling import MatmulApiStaticTiling
from ascend_jit.matmul_api.operand_types import MatmulType, check_bias_type, check_types
from ascend_jit.matmul_api.template_rules import check_template, check_template_tiling, variant_of

Shape = tuple[int, int, int]
M, N, K = range(3)


class OrgShape(NamedTuple):
    """The whole matrices, which give the pitches."""

    m: int
    n: int
    ka: int
    kb: int
    c_width: int


@dataclass(frozen=True, eq=False)
class TemplateArguments:
    """Interned by `template_arguments`."""

    a: MatmulType
    b: MatmulType
    c: MatmulType
    bias: MatmulType | None  # None if it has no type of its own
    config: MatmulConfig
    constant_tiling: MatmulApiStaticTiling | None
    policy: MatmulPolicy
    fetches: tuple[bool, bool]  # whether a callback brings A, and B
    gathers_vectors: bool  # in MIX, a product starts once every vector core of the block asks

    def check(self, mode: Mode) -> None:
        """Refuse what no tiling could make legal."""
        check_template(
            self.a, self.b, self.c, self.config, self.policy, mode.cube_only, mode.vectors
        )


@functools.lru_cache(maxsize=256)
def template_arguments(
    a: MatmulType,
    b: MatmulType,
    c: MatmulType,
    bias: MatmulType | None,
    config: MatmulConfig | MatmulApiStaticTiling,
    policy: MatmulPolicy,
    fetches: tuple[bool, bool],
) -> TemplateArguments:
    constant_tiling = None
    if isinstance(config, MatmulApiStaticTiling):
        constant_tiling, config = config, config.cfg
    check_types(a, b, c)
    check_batch_config(a, b, c, config)
    gathers = config.enableMixDualMaster or (a.ibShare and b.ibShare)
    return TemplateArguments(a, b, c, bias, config, constant_tiling, policy, fetches, gathers)


class MatmulSpec:
    """Interned by `spec_for`, and never changed. Its `tiling` is a copy."""

    def __init__(
        self,
        template: TemplateArguments,
        mode: Mode,
        chip: Chip,
        fields: tuple[int, ...] | None,
        declared: Declared | None,
    ) -> None:
        template.check(mode)
        types = a, b, c, bias = template.a, template.b, template.c, template.bias or template.c
        config, policy = template.config, template.policy
        t = given = tiling_of(fields) if fields else None
        if constant := template.constant_tiling:
            t = constant.resolved(given, chip)
        assert t is not None
        check_template_tiling(*types, config, policy, t.field_values(), chip)

        self.template, self.config, self.policy, self.chip = template, config, policy, chip
        self.a, self.b, self.c, self.bias = types
        self.cube_only = mode.cube_only  # of this object: a MatmulImpl is so in any launch
        self.tiling, self.declared = t, declared
        self.org = OrgShape(t.M, t.N, t.Ka, t.Kb, t.N)
        self.constant_org = None  # what a chip starts from instead, if that differs
        if constant and (whole := constant.whole_shape) and whole != self.org[:4]:
            self.constant_org = OrgShape(*whole, whole[N])
        self.share: Shape = t.singleCoreM, t.singleCoreN, t.singleCoreK
        self.base: Shape = t.baseM, t.baseN, t.baseK
        self.k_chunk = max(t.stepKa, t.stepKb) * t.baseK  # what MDL loads of K at a time
        shares = ceil_div(t.M, t.singleCoreM) * ceil_div(t.N, t.singleCoreN)
        self.dealing = Dealing(
            t.usedCoreNum, t.singleCoreM * t.singleCoreN, shares <= max(t.usedCoreNum, 1)
        )
        constants = config.singleCoreM, config.singleCoreN, config.singleCoreK
        self.is_constant = all((*constants, config.basicM, config.basicN, config.basicK))
        self.takes_pairs = config.scheduleType is ScheduleType.OUTER_PRODUCT
        can_cache = config.doNorm or (config.doMultiDataLoad and not self.takes_pairs)
        self.keeps_blocks_in_l0 = (  # A's only one and B's latest two, until End
            self.is_constant
            and can_cache
            and not config.isA2B2Shared
            and self.share[M] <= t.baseM
            and self.share[K] <= t.baseK
        )
        self.l1_bytes = l1_bytes(t, a.dtype, bias.dtype, variant_of(a, b, config))
        self.result_c0 = c.dtype.c0 if config.isEnableChannelSplit else c.dtype.result_c0
        self.result_spaces = tuple(dict.fromkeys((GM, SPACES[c.position])))
        is_padded = c.format is CubeFormat.ND_ALIGN and t.singleCoreN % c.dtype.c0
        self.padded_in_ub = self.share[:2] if is_padded else None  # the rows that reach UB so
        self.is_quantised = is_quantised(a.dtype, c.dtype)
        # Whether another core takes part in this object's IterateAll.
        shares_l1 = (a.ibShare or b.ibShare) and mode.vectors > 1
        self.is_dual_master = config.enableMixDualMaster and not mode.cube_only
        self.is_paired = self.is_dual_master or (shares_l1 and not mode.cube_only)

        # What to tell each launch that uses it, and each call that cannot run.
        faults = [*cautions.faults(a, b, template.bias, config, policy, mode.cube_only)]
        faults += cautions.tiling_faults(a, config, policy, t, bool(constant), bool(given))
        self.faults, self.doubts = " ".join(faults), [*cautions.doubts(a, b, config, t, chip)]
        if constant and given and constant.plans_for(given):
            self.doubts.append(cautions.unsuited_tiling(given, t))
        self.mismatches = agreement.differences(declared, types) if declared else ("", "")
        self.lacks_iterate = self.lacks("Iterate", IterateMode.ITERATE_MODE_NORMAL)
        if not self.lacks_iterate and (cause := self._only_all_at_once(mode)):
            self.lacks_iterate = f"{cause} has no Iterate. Use IterateAll."
        self.lacks_iterate_all = self.lacks("IterateAll", IterateMode.ITERATE_MODE_ALL)

    @functools.cached_property
    def bias_spaces(self) -> tuple[str, ...]:
        """Where SetBias's tensor may be. It is an error to ask if the object takes none."""
        if not self.tiling.isBias:
            raise KernelError(
                "bias-not-tiled",
                "SetBias was called, but the tiling has isBias = 0 and leaves the bias no room. "
                "Call SetBias(True) on the host's tiler.",
            )
        if self.config.isPartialOutput:
            raise KernelError("bad-config", "isPartialOutput takes no bias; add it to the sum.")
        own = self.template.bias  # without it, only C's element type counts
        check_bias_type(
            self.a, self.c, own or MatmulType(TPosition.GM, CubeFormat.ND, self.c.dtype)
        )
        return (SPACES[own.position],) if own else (GM, UB)

    @functools.cached_property
    def layouts(self) -> tuple[Axes, Axes, Axes]:
        t = self.tiling
        return (
            Axes(t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD),
            Axes(t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD),
            Axes(t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2),
        )

    def axis(self, index: int, shape: Shape, whole: int) -> Axis:
        extent = shape[index]
        is_cut = extent == self.share[index] < whole
        stride = extent if is_cut and self.dealing.cores > 1 else 0
        return Axis("MNK"[index], extent, whole, stride, is_cut and whole == self.org[index])

    def lacks(self, call: str, mode: IterateMode) -> str:
        if int(self.config.iterateMode) & int(mode):
            return ""
        return f"{call} is compiled out: the config's iterateMode lacks {mode.name}. Add it."

    def _only_all_at_once(self, mode: Mode) -> str:
        if self.policy is MatmulPolicy.NBuffer33:
            return "The policy NBuffer33"
        if self.takes_pairs and self.config.is_mdl:
            return "OUTER_PRODUCT under MDL"
        if self.is_dual_master:
            return "enableMixDualMaster"
        if not mode.cube_only and self.a.ibShare and self.b.ibShare:
            return "IBShare on both A and B"
        return ""


spec_for = functools.lru_cache(maxsize=256)(MatmulSpec)
