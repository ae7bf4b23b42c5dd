"""From a `Matmul` object's settings to the product that the engine computes."""

import numpy as np

from ascend_jit.ascendc import access, addressing
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.callbacks import fetch_by_callback
from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.pointer import Pointer, private_pointer
from ascend_jit.ascendc.setters import MatmulSetters
from ascend_jit.ascendc.settings import Input, Quant
from ascend_jit.ascendc.tensor import L1, require_aligned, space_of
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.dtypes import float32, int4, is_quantised
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.base.packing import SCALE_MASK, SIGNED_AT, expand_sparse, scale_fault
from ascend_jit.base.recording import open_profiles
from ascend_jit.engine.job import AS_STORED, FROM_INT4, HF32_EVEN, TYPE_CODES, Product, Source
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.config import IterateOrder
from ascend_jit.matmul_api.operand_types import ONE_ROW

_M, _N, _K = range(3)
_VECTOR_ALIGNMENT = 16  # bytes
_INDEX_C0 = 8  # bytes in a row of a sparse index's fractal, each for 8 of K


def start_walk(mm: MatmulSetters, call: str) -> Walk:
    if mm._a_type.layout:
        raise KernelError(
            "bad-config",
            f"{call} computes one product, and this Matmul has the batch layout "
            f"{mm._a_type.layout.name}. Call IterateBatch, or drop the layouts.",
        )
    launch, bias = mm._launch, mm._operands.bias
    a, b = input_matrices(mm, *required_inputs(mm, call))
    (a_source, a_read), (b_source, b_read) = _fetch(mm, a), _fetch(mm, b)
    reads = [a_read, b_read]
    if bias is not None:
        reads.append(addressing.read_bias(launch, bias, mm._shape[_N]))
    product = product_of(mm, a_source, b_source, bias)
    if is_quantised(mm._a_type.dtype, mm._c_type.dtype):
        quant = mm._operands.quant
        if quant is None:
            raise KernelError(
                "bad-quant",
                f"{mm._a_type.dtype} to {mm._c_type.dtype} is quantised, and {call} has no "
                "scale. Call SetQuantScalar or SetQuantVector first.",
            )
        reads.append(_read_quant(mm, quant))
        product = product._replace(
            quant_address=quant.pointer.address, quant_step=8 * quant.is_per_column
        )
    walk = Walk(launch, product, reads, mm._policy, mm._config.isPartialOutput)
    walk.is_part_of_sum = product.k < min(mm._org.ka, mm._org.kb)
    if open_profiles.get():
        from ascend_jit.ascendc.profiling import record_products

        record_products(mm, *required_inputs(mm, call), bias is not None, walk=walk)
    return walk


def required_inputs(mm: MatmulSetters, call: str) -> tuple[Input, Input]:
    a, b = mm._operands.a, mm._operands.b
    if a is None or b is None:
        name = "A" if a is None else "B"
        fix = f". Call SetTensor{name} first."
        if mm._discarded_by:
            fix = f": in MIX, {mm._discarded_by} discarded the setters before it. Call it first."
        raise KernelError("call-order", f"{call} has no {name}{fix}")
    return a, b


def input_matrices(mm: MatmulSetters, a: Input, b: Input) -> list[Matrix]:
    """This core's shares of A and B, as stored."""
    tiling, shape, org = mm._ready("Matmul"), mm._shape, mm._org
    a_axes = tiling.axis(_M, shape, org.m), tiling.axis(_K, shape, org.ka)
    b_axes = tiling.axis(_K, shape, org.kb), tiling.axis(_N, shape, org.n)
    a_format = mm._a_type.format
    if a_format in ONE_ROW:
        _require_one_row(a.pointer, a_format, shape[_M])
        a_format, a_axes = CubeFormat.ND, (a_axes[0], a_axes[1]._replace(whole=0))  # no pitch
    matrices = [
        Matrix("A", a.pointer, a_format, *(a_axes[::-1] if a.is_transposed else a_axes)),
        Matrix("B", b.pointer, mm._b_type.format, *(b_axes[::-1] if b.is_transposed else b_axes)),
    ]
    return [m if m.pointer.buffer.is_global else _on_chip(mm, m) for m in matrices]


def product_of(mm: MatmulSetters, a: Source, b: Source, bias: Pointer | None) -> Product:
    tiling, core, config = mm._ready("Matmul"), current_core(), mm._config
    order = tiling.order if config.iterateOrder is IterateOrder.UNDEF else int(config.iterateOrder)
    conversion = FROM_INT4 if mm._a_type.dtype is int4 else AS_STORED
    if mm._a_type.dtype is float32 and core.hf32_mode is not None:
        conversion = HF32_EVEN + core.hf32_mode
    first_k = 0
    if config.enableKdimReorderLoad:
        first_k = core.block.index % ceil_div(mm._shape[_K], tiling.k_chunk) * tiling.k_chunk
    return Product(
        TYPE_CODES[mm._a_type.dtype.name],
        *mm._shape,
        *tiling.base,
        order,
        tiling.groups[order],
        conversion,
        first_k,
        a,
        b,
        bias.address if bias else 0,
        TYPE_CODES[mm._bias_type.dtype.name],
    )


def _fetch(mm: MatmulSetters, matrix: Matrix) -> tuple[Source, Read]:
    is_a, long_rows = matrix.name == "A", mm._config.intrinsicsCheck
    if callback := (mm._callbacks.CopyA1 if is_a else mm._callbacks.CopyB1):
        tiling = mm._ready("Matmul")
        matrix = fetch_by_callback(callback, matrix, tiling, mm._config.is_mdl, mm._user_data)
    elif not is_a and mm._b_type.isSparse:
        matrix = _expanded(mm, matrix)
    return addressing.read_input(
        mm._launch, matrix, long_rows or not matrix.pointer.buffer.is_global
    )


def _on_chip(mm: MatmulSetters, matrix: Matrix) -> Matrix:
    """In UB and L1 a share is stored on its own, so the original shape does not count."""
    require_aligned(matrix.pointer, f"SetTensor{matrix.name}")
    rows, columns = matrix.rows, matrix.columns
    is_in_l1 = space_of(matrix.pointer) == L1
    if not (is_in_l1 and mm._config.is_mdl and mm._ready("Matmul").is_constant):
        rows = Axis(rows.name, rows.extent, rows.extent, 0)
        columns = Axis(columns.name, columns.extent, columns.extent, 0)
    if is_in_l1:
        rows = rows._replace(
            whole=addressing.rows_in_l1(rows.whole, rows.name, matrix.pointer.dtype)
        )
    return matrix._replace(rows=rows, columns=columns)


def _require_one_row(a: Pointer, layout: CubeFormat, m: int) -> None:
    if m != 1:
        raise KernelError(
            "bad-shape", f"A is {layout.name}, so M must be 1, not {m}. Call SetTail(1)."
        )
    if (offset := a.address - a.buffer.start) % _VECTOR_ALIGNMENT:
        raise KernelError(
            "bad-address",
            f"A is {layout.name} and starts at byte {offset}; a chip needs a multiple of "
            f"{_VECTOR_ALIGNMENT}. Use the ND format, which needs no alignment.",
        )


def _expanded(mm: MatmulSetters, b: Matrix) -> Matrix:
    """A sparse B's share, with its zeros put back."""
    index, n, k = mm._sparse_index, b.rows.extent, b.columns.extent
    if index is None:
        raise KernelError("call-order", "B is sparse and has no index. Call SetSparseIndex first.")
    if k % 4 or b.columns.whole % 4:
        raise KernelError(
            "bad-shape",
            f"B is sparse, with K = {k} of {b.columns.whole}. Both must be multiples of 4.",
        )
    kept = b._replace(columns=Axis("K", k // 2, b.columns.whole // 2, b.columns.stride // 2))
    _, (pointer, region) = addressing.read_input(mm._launch, kept, mm._config.intrinsicsCheck)
    values = access.load(pointer, region, "The sparse B").values.view(np.int8)
    if b.format is CubeFormat.NZ:
        values = addressing.rows_of_blocks(values, n)[:, : k // 2]
    block_stride = round_up(b.rows.whole, FRACTAL) * _INDEX_C0
    region = Region.of(index.address, ceil_div(k, 8 * _INDEX_C0), block_stride, n * _INDEX_C0)
    indices = addressing.rows_of_blocks(access.load(index, region, "The sparse index").values, n)
    dense = np.ascontiguousarray(expand_sparse(values, indices[:, : ceil_div(k, 8)]))
    axes = Axis("N", n, n, 0), Axis("K", k, k, 0)
    return Matrix("B", private_pointer("the expanded B", dense), CubeFormat.ND, *axes)


def _read_quant(mm: MatmulSetters, quant: Quant) -> Read:
    launch, pointer = mm._launch, quant.pointer
    count = mm._shape[_N] if quant.is_per_column else 1
    region = Region.contiguous(pointer.address, 8 * count)
    pointer.check(launch, region, f"The vector of {count} scales", "Check its offset.")
    parameters = access.load(pointer, region, "The vector of scales").values.view(np.uint64)[0]
    if fault := scale_fault(parameters & np.uint64(SCALE_MASK)):
        raise KernelError("bad-quant", fault)
    is_signed = parameters >> np.uint64(SIGNED_AT) & np.uint64(1)
    if mm._c_type.dtype.is_integer and not is_signed.all():
        launch.warn_once(
            "quant-unsigned",
            f"C is int8, but a parameter has bit {SIGNED_AT} clear, so a chip stores 0 to 255. "
            "Make it with pack_quant, which sets that bit.",
        )
    return Read(pointer, region)
