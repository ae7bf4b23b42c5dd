"""`asc.adv`: the Matmul object, under pyasc's names and with its order of arguments."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any

from ascend_jit import ascendc as ac
from ascend_jit.base.errors import shorten
from ascend_jit.host.structs import field_key
from ascend_jit.pyasc.control import TileLoop
from ascend_jit.pyasc.dtypes import BY_NAME, INT32, DataType, require_traits
from ascend_jit.pyasc.enums import CubeFormat, LayoutMode, TPosition, name_in
from ascend_jit.pyasc.errors import BadType, BadValue, Partial, not_emulated
from ascend_jit.pyasc.memory import BaseTensor, GlobalTensor, emulated
from ascend_jit.pyasc.scalars import Scalar, plain
from ascend_jit.pyasc.tiling import TCubeTiling, unwrapped

_CONFIG_FIELDS = {field_key(field.name): field.name for field in fields(ac.MatmulConfig)}


@dataclass(frozen=True)
class MatmulType:
    position: Any
    format: Any
    dtype: DataType
    is_trans: Any = False
    layout: Any = LayoutMode.NONE


def _emulated_type(kind: MatmulType, name: str) -> ac.MatmulType:
    if not isinstance(kind, MatmulType):
        raise BadType("bad-argument", f"Matmul's {name} is {shorten(kind)}; pass a MatmulType.")
    return ac.MatmulType(
        name_in(TPosition, kind.position, "position"),
        name_in(CubeFormat, kind.format, "format"),
        require_traits(kind.dtype, "MatmulType").emulated,
        plain(kind.is_trans),
        name_in(LayoutMode, kind.layout, "layout"),
    )


def _config_field(name: str) -> str:
    if not name.islower() or name.startswith("_") or field_key(name) not in _CONFIG_FIELDS:
        raise not_emulated(f"MatmulConfig.{name}")
    return _CONFIG_FIELDS[field_key(name)]


class MatmulConfig:
    """A template and its switches: any field of `ascendc.MatmulConfig`, in snake case."""

    def __init__(self, do_norm: bool = True, **switches: Any) -> None:
        for name, value in {"do_norm": do_norm, **switches}.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        _config_field(name)
        vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        return getattr(ac.MatmulConfig, _config_field(name))  # its default

    def _build(self) -> ac.MatmulConfig:
        return ac.MatmulConfig(**{_config_field(k): _setting(v) for k, v in vars(self).items()})


def _setting(value: Any) -> Any:
    return value.name if isinstance(value, Enum) else plain(value)


def _flag(value: Any) -> bool:
    """pyasc converts runtime integers to flags as C does, and leaves some flags at None."""
    return bool(value)


class Matmul(Partial):
    """One core's share of C = A x B + bias. The bias's type defaults to C's."""

    def __init__(
        self,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        matmul_config: MatmulConfig | None = None,
        matmul_policy: Any = 0,
    ) -> None:
        if not isinstance(matmul_config, MatmulConfig | None):
            raise BadType(
                "bad-argument", f"matmul_config is {shorten(matmul_config)}; pass a MatmulConfig."
            )
        self._mm = ac.Matmul(
            _emulated_type(a, "a"),
            _emulated_type(b, "b"),
            _emulated_type(c, "c"),
            bias=None if bias is None else _emulated_type(bias, "bias"),
            config=ac.CFG_NORM if matmul_config is None else matmul_config._build(),
            policy=plain(matmul_policy),
        )
        self._is_int8 = a.dtype == BY_NAME["int8"]

    def init(self, tiling: TCubeTiling) -> None:
        self._mm.Init(unwrapped(tiling))

    def end(self) -> None:
        self._mm.End()

    def set_tensor_a(self, tensor: BaseTensor, transpose: Any = False) -> None:
        self._mm.SetTensorA(emulated(tensor), _flag(transpose))

    def set_tensor_b(self, tensor: BaseTensor, transpose: Any = False) -> None:
        self._mm.SetTensorB(emulated(tensor), _flag(transpose))

    def set_bias(self, tensor: BaseTensor) -> None:
        bias = emulated(tensor)
        if self._is_int8 and isinstance(tensor, BaseTensor) and tensor.dtype != INT32:
            raise BadValue("bad-dtype", f"int8 inputs take an int32 bias, not {tensor.dtype}.")
        self._mm.SetBias(bias)

    def disable_bias(self) -> None:
        self._mm.DisableBias()

    def set_tail(self, tail_m: Any = -1, tail_n: Any = -1, tail_k: Any = -1) -> None:
        self._mm.SetTail(tail_m, tail_n, tail_k)

    def set_single_shape(self, single_m: Any, single_n: Any, single_k: Any) -> None:
        self._mm.SetSingleShape(single_m, single_n, single_k)

    def set_org_shape(
        self, org_m: Any, org_n: Any, org_ka: Any, org_kb: Any = None, org_kc: Any = None
    ) -> None:
        self._mm.SetOrgShape(org_m, org_n, org_ka, org_kb, org_kc or 0)

    def set_quant_scalar(self, quant_scalar: Any) -> None:
        self._mm.SetQuantScalar(quant_scalar)

    def set_quant_vector(self, quant_vector: BaseTensor) -> None:
        self._mm.SetQuantVector(emulated(quant_vector))

    def set_hf32(self, enable_hf32: Any = False, trans_mode: Any = 0) -> None:
        self._mm.SetHF32(_flag(enable_hf32), plain(trans_mode))

    def set_workspace(self, addr: Any, size: Any = 0) -> None:
        self._mm.SetWorkspace(emulated(addr), size)

    def iterate(
        self, en_partial_sum: Any = False, sync: Any = True, local_c_matrix: Any = None
    ) -> TileLoop:
        """`with matmul.iterate() as count:` runs its body once for each tile."""

        def counts() -> Iterator[Scalar]:
            for count in itertools.count():
                co1 = emulated(local_c_matrix)
                if not self._mm.Iterate(_flag(en_partial_sum), co1, sync=_flag(sync)):
                    return
                yield Scalar(count, INT32)

        return TileLoop(counts())

    def get_tensor_c(
        self,
        tensor: BaseTensor,
        en_atomic: Any = 0,
        en_sequential_write: Any = False,
        sync: Any = True,
        optional_tensor: BaseTensor | None = None,
    ) -> None:
        tensors = (tensor,) if optional_tensor is None else (tensor, optional_tensor)
        self._mm.GetTensorC(
            *map(emulated, tensors),
            enAtomic=_atomic(en_atomic),
            enSequentialWrite=_flag(en_sequential_write),
            sync=_flag(sync),
        )

    def iterate_all(
        self,
        tensor: BaseTensor,
        en_atomic: Any = 0,
        sync: Any = True,
        en_sequential_write: Any = None,
        wait_iterate_all: Any = None,
        fake_msg: Any = None,
    ) -> None:
        _require_async(sync, wait_iterate_all, "wait_iterate_all")
        self._mm.IterateAll(
            emulated(tensor),
            _atomic(en_atomic),
            _flag(en_sequential_write),
            _flag(wait_iterate_all),
            _flag(fake_msg),
            sync=_flag(sync),
        )

    def iterate_batch(
        self,
        tensor: BaseTensor,
        batch_a: Any,
        batch_b: Any,
        en_sequential_write: Any,
        matrix_stride_a: Any = 0,
        matrix_stride_b: Any = 0,
        matrix_stride_c: Any = 0,
        en_partial_sum: Any = False,
        en_atomic: Any = 0,
        sync: Any = True,
        wait_iterate_batch: Any = None,
    ) -> None:
        _require_async(sync, wait_iterate_batch, "wait_iterate_batch")
        if en_sequential_write and isinstance(tensor, GlobalTensor):
            raise BadValue("bad-batch", "iterate_batch to GM needs en_sequential_write=False.")
        self._mm.IterateBatch(
            emulated(tensor),
            *map(plain, (batch_a, batch_b)),
            _flag(en_sequential_write),
            *map(plain, (matrix_stride_a, matrix_stride_b, matrix_stride_c)),
            _flag(en_partial_sum),
            _atomic(en_atomic),
            sync=_flag(sync),
            waitIterateBatch=_flag(wait_iterate_batch),
        )

    def wait_iterate_all(self) -> None:
        self._mm.WaitIterateAll()

    def wait_iterate_batch(self) -> None:
        self._mm.WaitIterateBatch()


def _atomic(en_atomic: Any) -> int:
    if plain(en_atomic) not in range(4):
        raise BadValue(
            "bad-argument",
            f"en_atomic is {shorten(en_atomic)}; use 0, or 1 to add, 2 for max, 3 for min.",
        )
    return int(en_atomic)


def _require_async(sync: Any, wait: Any, name: str) -> None:
    if sync and wait:
        raise BadValue("bad-config", f"{name} needs sync=False.")


def register_matmul(pipe: Any, workspace: Any, matmul: Matmul, tiling: Any = None) -> None:
    """Give `matmul` its cube core, which goes no further. Without a tiling, call `init` next."""
    if not isinstance(matmul, Matmul):
        raise BadType(
            "bad-registration",
            f"register_matmul takes a TPipe, the workspace, a Matmul and its tiling, and its "
            f"third argument is {shorten(matmul)}.",
        )
    ac.SetSysWorkspace(emulated(workspace))
    tilings = () if tiling is None else (unwrapped(tiling),)
    ac.REGIST_MATMUL_OBJ(emulated(pipe), emulated(workspace), matmul._mm, *tilings)
