"""`Mmad`: one product on the cube, from L0A and L0B into L0C."""

import functools
import operator
from typing import Annotated, Any

from ascend_jit.ascendc.copies.issuing import leaves_it_to_the_cube
from ascend_jit.ascendc.copies.params import as_struct, field
from ascend_jit.ascendc.cube.loads import indices_of
from ascend_jit.ascendc.cube.params import MmadParams
from ascend_jit.ascendc.cube.unit import check_unit_flag, hand_over
from ascend_jit.ascendc.places import whole_memory
from ascend_jit.ascendc.tensor import LocalTensor, LocalU, LocalV, pointer_in
from ascend_jit.base.calls import declared, overloaded
from ascend_jit.base.dtypes import DType, accumulator_of, bfloat16, float16, float32, int4, int8
from ascend_jit.base.enums import BT, L0A, L0B, L0C, TPosition
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, as_flag, ceil_div
from ascend_jit.engine.instructions import FROM_BIAS, FROM_L0C, FROM_ZEROS
from ascend_jit.engine.job import AS_STORED, HF32_EVEN
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.cube import mmad_operation
from ascend_jit.machine.jitted.records import UNIT_FLAG
from ascend_jit.machine.memory import NOWHERE, Pointer, pointer_to
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import Operation, altered

_FRACTALS_WITHOUT_BARRIER = 10  # of sums. From so many, the cube orders the next Mmad itself
_SPARSE = "MmadWithSparse"
_INPUT_TYPES = float16, bfloat16, float32, int8, int4
_fields_of = operator.attrgetter(*MmadParams.__slots__)


def _plain(dst: LocalTensor, fm: LocalU, filter: LocalV, mmadParams: MmadParams) -> None:
    _multiply("Mmad", dst, fm, filter, NOWHERE, mmadParams)


def _with_bias(
    dst: LocalTensor,
    fm: LocalU,
    filter: LocalV,
    bias: Annotated[LocalTensor, "W"],
    mmadParams: MmadParams,
) -> None:
    _multiply("Mmad", dst, fm, filter, pointer_in(bias, (BT, L0C), "Mmad's bias"), mmadParams)


Mmad = overloaded(
    "Mmad",
    """C = A x B, plus zeros, the bias or C itself, on PIPE_M. It gives the bits that Matmul does.

    A is ZZ in L0A, or a plain vector if m is 1. B is ZN in L0B, and C is NZ in L0C. They start on
    multiples of 512, 512 and 1024 bytes, and the bias in C2 on one of 64. float16, bfloat16 and
    float32 sum in float32; int8 and int4 in int32. m, n and k go up to 4095. A bias has C's type,
    and counts only without `cmatrixInitVal`. For int4, k is even.
    """,
    [_plain, _with_bias],
)


@declared
def MmadWithSparse(dst: LocalTensor, fm: LocalU, filter: LocalU, mmadParams: MmadParams) -> None:
    """`Mmad` in int8, on PIPE_M, with a B from `LoadDataWithSparse`. k is A's full length."""
    _multiply(_SPARSE, dst, fm, filter, NOWHERE, mmadParams)


def _multiply(call: str, dst: Any, fm: Any, filter: Any, bias: Pointer, params: Any) -> None:
    core, c = current_core(), pointer_in(dst, (L0C,), call)
    a, b = pointer_in(fm, (L0A,), call), pointer_in(filter, (L0B,), call)
    if type(params) is not MmadParams:
        params = as_struct(MmadParams, params, call)
    types = c.dtype, a.dtype, b.dtype, bias.dtype
    operation, start, fractals = _decode(
        call, *types, bias.buffer.space, core.hf32_mode, *_fields_of(params)
    )
    if operation is None or leaves_it_to_the_cube(core, call):
        return
    if start == FROM_BIAS and bias is NOWHERE:
        bias = pointer_to(whole_memory(TPosition.C2), c.dtype)
    elif start == FROM_ZEROS and bias.buffer.space == BT:
        core.launch.warn_once(
            "bias-ignored",
            "Mmad is given a bias, and cmatrixInitVal, which is on unless you turn it off, starts "
            "from zeros instead. Set it to false.",
        )
    if a.dtype is int4 and params.k % 2:
        core.launch.forbid(
            "not-on-a2", f"{call} got a k of {params.k}, and int4 needs an even one. Add a zero."
        )
    core.issue(operation, c, a, b, bias, indices_of(core, b) if call == _SPARSE else NOWHERE)
    if params.unitFlag:
        hand_over(core, c, fractals, params.unitFlag)


@functools.lru_cache(DECODED)
def _decode(
    call: str,
    sums: DType,
    dtype: DType,
    b_type: DType,
    bias_type: DType,
    bias_space: str,
    hf32_mode: int | None,
    *fields: Any,
) -> tuple[Operation | None, int, int]:
    """Any operation, what its sums start from, and a bit for each of their fractals."""
    params, is_sparse, has_bias = MmadParams(*fields), call == _SPARSE, bias_space in (BT, L0C)
    inputs = (int8,) if is_sparse else _INPUT_TYPES
    if dtype not in inputs or b_type is not dtype or sums is not accumulator_of(dtype):
        choices = ", ".join(f"{kind} into {accumulator_of(kind)}" for kind in inputs)
        raise KernelError(
            "bad-dtype", f"{call} got {dtype} times {b_type} into {sums}. It takes {choices}."
        )
    if has_bias and (bias_type is not sums or dtype is int4):
        raise KernelError(
            "bad-dtype",
            f"{call} got a bias of {bias_type} for {dtype} inputs. It has the sums' type, {sums}, "
            "and int4 takes none.",
        )
    m, n, k = (field(params, name, 0, 4095, "bad-shape") for name in "mnk")
    check_unit_flag(params.unitFlag, call)
    pads_k = as_flag(params.kDirectionAlign, "kDirectionAlign")
    if is_sparse and (m == 1 or pads_k):
        raise KernelError("bad-config", f"{call} has neither GEMV, at m = 1, nor kDirectionAlign.")
    from_table = bias_space == BT if has_bias else as_flag(params.cmatrixSource, "cmatrixSource")
    start = FROM_BIAS if from_table else FROM_L0C
    is_adding = as_flag(params.isBias, "isBias") and not (has_bias or is_sparse)
    if as_flag(params.cmatrixInitVal, "cmatrixInitVal") and not is_adding:
        start = FROM_ZEROS
    if not (m and n and k):
        return None, start, 0
    is_float32 = dtype is float32
    conversion = HF32_EVEN + hf32_mode if is_float32 and hf32_mode is not None else AS_STORED
    pads_k = is_sparse or (pads_k and is_float32)
    operation = mmad_operation(dtype, (m, n, k), start, conversion, pads_k, is_sparse)
    is_large = ceil_div(m, FRACTAL) * ceil_div(n, FRACTAL) >= _FRACTALS_WITHOUT_BARRIER
    operation = altered(operation, after="M_M" * is_large, traits=UNIT_FLAG * bool(params.unitFlag))
    return operation, start, (1 << ceil_div(m, FRACTAL) * ceil_div(n, FRACTAL)) - 1
