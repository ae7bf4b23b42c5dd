"""`asc.lib.host`: the tiling classes, over those of `ascend_jit.host`."""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ascend_jit import host
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import as_dtype, int8
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_flag
from ascend_jit.pyasc.enums import POSITIONS, name_in, numbered
from ascend_jit.pyasc.errors import BadType, Partial
from ascend_jit.pyasc.platform import PlatformAscendC, host_platform
from ascend_jit.pyasc.tiling import TCubeTiling, unwrapped

TPosition = numbered("TPosition", POSITIONS, LCM=11, SPM=12, SHM=12, TSCM=13, MAX=14)
ScheduleType = numbered("ScheduleType", "INNER_PRODUCT OUTER_PRODUCT")
_Host = host.MultiCoreMatmulTiling
_UNPINNED = (-1, -1, -1)
_INNER, _NOSET = ScheduleType.INNER_PRODUCT, host.MatrixTraverse.NOSET


@dataclass
class MatmulConfigParams:
    mm_config_type: int = 1
    enable_l1_cache_ub: bool = False
    schedule_type: Any = _INNER
    traverse: Any = _NOSET
    en_vec_nd2nz: bool = False


def _setter(setter: Callable[..., Any], names: str) -> Callable[..., int]:
    """A setter of the host's tiler, with its defaults and with pyasc's `names` for parameters."""
    own = inspect.signature(setter)
    pairs = zip(own.parameters.values(), ["self", *names.split()], strict=True)
    signature = own.replace(parameters=[each.replace(name=name) for each, name in pairs])

    def call(*arguments: Any, **keywords: Any) -> int:
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        self, *values = bound.args
        return int(self._set(getattr(self._tiler, setter.__name__), *values))

    vars(call)["__signature__"] = signature
    return call


class MatmulApiTiling(Partial):
    """The tiler for one core. Calls return 0, or -1 with the reason in `last_error`."""

    _kind: type[host.MatmulApiTiling] = host.MatmulApiTiling

    def __init__(self, platform: PlatformAscendC) -> None:
        self._tiler: Any = self._kind(host_platform(platform))
        self._refusals: dict[str, InputError] = {}
        self._taken: dict[str, tuple[Any, ...]] = {}  # the arguments of each setter's last success
        self._is_sparse = False

    @property
    def last_error(self) -> str:
        return str(self._tiler.last_error)

    def set_a_type(self, pos: Any, type: Any, data_type: Any, is_trans: bool = False) -> int:
        return self._set(self._tiler.SetAType, *_operand(pos, type, data_type), is_trans)

    def set_b_type(self, pos: Any, type: Any, data_type: Any, is_trans: bool = False) -> int:
        return self._set(self._tiler.SetBType, *_operand(pos, type, data_type), is_trans)

    def set_c_type(self, pos: Any, type: Any, data_type: Any) -> int:
        return self._set(self._tiler.SetCType, *_operand(pos, type, data_type))

    def set_bias_type(self, pos: Any, type: Any, data_type: Any) -> int:
        return self._set(self._tiler.SetBiasType, *_operand(pos, type, data_type))

    set_shape = _setter(_Host.SetShape, "m n k")

    def set_org_shape(
        self,
        org_m_in: int,
        org_n_in: int,
        org_ka_in: int | None = None,
        org_kb_in: int | None = None,
        *,
        org_k_in: int | None = None,
    ) -> int:
        k_a = org_k_in if org_ka_in is None else org_ka_in
        return self._set(self._tiler.SetOrgShape, org_m_in, org_n_in, k_a, org_kb_in)

    enable_bias = set_bias = _setter(_Host.EnableBias, "is_bias_in")
    set_fix_split = _setter(_Host.SetFixSplit, "base_m_in base_n_in base_k_in")
    set_buffer_space = _setter(_Host.SetBufferSpace, "l1_size l0_c_size ub_size bt_size")
    set_split_range = _setter(
        _Host.SetSplitRange, "max_base_m max_base_n max_base_k min_base_m min_base_n min_base_k"
    )
    set_traverse = _setter(_Host.SetTraverse, "traverse")
    set_mad_type = _setter(_Host.SetMadType, "mad_type")
    set_dequant_type = _setter(_Host.SetDequantType, "dequant_type")

    def set_sparse(self, flag: bool = False) -> int:
        self._is_sparse = as_flag(flag, "flag")
        return 0

    set_double_buffer = _setter(_Host.SetDoubleBuffer, "a b c bias trans_nd2nz trans_nz2nd")
    set_a_layout = _setter(_Host.SetALayout, "b s n g d")
    set_b_layout = _setter(_Host.SetBLayout, "b s n g d")
    set_c_layout = _setter(_Host.SetCLayout, "b s n g d")
    set_batch_num = _setter(_Host.SetBatchNum, "batch")
    set_batch_info_for_normal = _setter(_Host.SetBatchInfoForNormal, "batch_a batch_b m n k")

    def set_matmul_config_params(self, *arguments: Any, **keywords: Any) -> None:
        """Takes one `MatmulConfigParams`, or its fields."""
        match (*arguments, *keywords.values()):
            case [MatmulConfigParams() as params]:
                pass
            case _:
                params = MatmulConfigParams(*arguments, **keywords)
        schedule = name_in(ScheduleType, params.schedule_type, "schedule_type")
        fields = vars(params) | {"schedule_type": schedule}
        self._set(self._tiler.SetMatmulConfigParams, *fields.values())

    def get_tiling(self, tiling: TCubeTiling) -> int:
        """Fill `tiling` in place."""
        if not isinstance(tiling, TCubeTiling):
            raise BadType(
                "bad-argument", f"get_tiling fills an asc.adv.TCubeTiling, not {shorten(tiling)}."
            )
        for refusal in self._refusals.values():
            if refusal.code == "unsupported":
                raise refusal
            self._tiler.last_error = refusal.message
            return -1
        *_, b_type, is_trans = self._taken.get("SetBType", ("float32", False))
        can_be_sparse = as_dtype(b_type) is int8 and bool(is_trans)
        if self._is_sparse and not can_be_sparse:
            warn(
                "tiling-mismatch",
                f"set_sparse needs a transposed int8 B, and B is {as_dtype(b_type)} with "
                f"is_trans = {bool(is_trans)}. The tiling is for a dense B.",
            )
        self._tiler.SetSparse(self._is_sparse and can_be_sparse)
        return int(self._tiler.GetTiling(unwrapped(tiling)))

    def get_base_m(self) -> int:
        return int(self._tiler.GetBaseM())

    def get_base_n(self) -> int:
        return int(self._tiler.GetBaseN())

    def get_base_k(self) -> int:
        """The fixed split if there is one, although the tiling itself ignores a fixed base_k."""
        fixed = self._taken.get("SetFixSplit", _UNPINNED)[2]
        return int(self._tiler.GetBaseK() if fixed == -1 else fixed)

    def _set(self, setter: Callable[..., int], *arguments: Any) -> int:
        """pyasc's setters take any member of an enumeration, so `get_tiling` does the refusing."""
        self._refusals.pop(setter.__name__, None)
        try:
            status = setter(*arguments)
        except InputError as error:
            if error.code not in ("unsupported", "bad-format"):
                raise
            self._refusals[setter.__name__] = error
            return 0
        if not status:
            self._taken[setter.__name__] = arguments
        return status

    def _report(self, getter: str) -> Any:
        """What the last `get_tiling` chose, or else what the next would. None if that fails."""
        with suppress(InputError):
            return getattr(self._tiler, getter)()
        trial = copy.copy(self._tiler)
        return None if trial.GetTiling(host.TCubeTiling()) else getattr(trial, getter)()


class MultiCoreMatmulTiling(MatmulApiTiling):
    _kind = host.MultiCoreMatmulTiling

    set_dim = _setter(_Host.SetDim, "dim")
    set_single_shape = _setter(_Host.SetSingleShape, "single_m_in single_n_in single_k_in")
    set_align_split = _setter(_Host.SetAlignSplit, "align_m align_n align_k")
    set_single_range = _setter(_Host.SetSingleRange, "max_m max_n max_k min_m min_n min_k")

    def enable_multi_core_split_k(self, flag: bool) -> None:
        self._tiler.EnableMultiCoreSplitK(flag)

    def get_single_shape(self) -> Any:
        """(m, n, k)."""
        pinned = tuple(map(int, self._taken.get("SetSingleShape", _UNPINNED)))
        return self._report("GetSingleShape") or (pinned if min(pinned) > 0 else None)

    def get_core_num(self) -> Any:
        """(dim, m_dim, n_dim)."""
        return self._report("GetCoreNum")


class BatchMatmulTiling(MatmulApiTiling):
    _kind = host.BatchMatmulTiling

    def get_core_num(self) -> Any:
        """(dim, m_dim, n_dim, batch_core_m, batch_core_n)."""
        return self._report("GetCoreNum")


def _operand(position: Any, layout: Any, data_type: Any) -> tuple[Any, ...]:
    return (
        name_in(TPosition, position, "pos"),
        name_in(host.CubeFormat, layout, "type"),
        as_enum(host.DataType, data_type, "data_type"),
    )
