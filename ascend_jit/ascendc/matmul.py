"""The `Matmul` object, and the two ways to run one product: tile by tile, or all at once."""

import numpy as np

from ascend_jit.ascendc import addressing
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.batch import MatmulBatches
from ascend_jit.ascendc.missing import partly_emulated
from ascend_jit.ascendc.setters import atomic_mode
from ascend_jit.ascendc.settings import Quant
from ascend_jit.ascendc.tensor import GlobalTensor, pointer_of
from ascend_jit.ascendc.walk import Walk
from ascend_jit.device.launch import current_core
from ascend_jit.device.memory import Region
from ascend_jit.dtypes import accumulator_of, is_quantised
from ascend_jit.errors import KernelError, unsupported
from ascend_jit.packing import SCALE_MASK, SIGNED_AT, scale_fault

_M, _N = range(2)


class Matmul(MatmulBatches):
    """`Matmul<A, B, C, BIAS, CFG>`: computes one core's share of C = A x B + bias.

    It never offsets by core; the kernel passes tensors that start at its share.
    """

    @partly_emulated
    def Iterate(self, enPartialSum: bool = False, *, sync: bool = True) -> bool:
        """Compute the next tile into L0C, or add it there. Returns False when none is left."""
        if not sync:
            raise unsupported("Asynchronous Iterate")
        walk = self._resume("Iterate")
        if walk.next_step == walk.tile_count:
            self._holder = None
            return False
        earlier = self._holder
        self._take_l0c("Iterate")
        if enPartialSum:
            self._add_onto(earlier, walk)
        walk.next_step += 1
        self._holder, current_core().tile_inputs = walk, walk.reads
        return True

    @partly_emulated
    def GetTensorC(
        self,
        gm: GlobalTensor,
        enAtomic: int = 0,
        enSequentialWrite: bool = False,
        *,
        sync: bool = True,
    ) -> None:
        """Write the current tile to its place in C, or packed at `gm[0]` if sequential."""
        self._ready("GetTensorC")
        if not sync:
            raise unsupported("Asynchronous GetTensorC")
        walk = self._holder
        if walk is None:
            raise KernelError(
                "call-order",
                "GetTensorC has no tile to write, and a chip would wait for ever. Call it once "
                "after each Iterate that returns True, before End.",
            )
        _require_unchanged(walk)
        c, atomic, step = self._result(gm, "GetTensorC"), atomic_mode(enAtomic), walk.next_step - 1
        self._holder, current_core().tile_inputs = None, []
        if enSequentialWrite:
            walk.write_packed(c, step, atomic, "GetTensorC")
        else:
            walk.write(c, step, step + 1, atomic, "GetTensorC")

    def IterateAll(
        self,
        gm: GlobalTensor,
        enAtomic: int = 0,
        enSequentialWrite: bool = False,
        waitIterateAll: bool = False,
        fakeMsg: bool = False,
        *,
        sync: bool = True,
    ) -> None:
        """Compute and write every tile that is left. `enAtomic`: 1 add, 2 max, 3 min."""
        if waitIterateAll or not sync or fakeMsg:
            raise unsupported("IterateAll with fakeMsg" if fakeMsg else "Asynchronous IterateAll")
        walk = self._resume("IterateAll")
        c, atomic = self._result(gm, "IterateAll"), atomic_mode(enAtomic)
        first, end = walk.next_step, walk.tile_count
        if first == end:
            raise KernelError(
                "call-order",
                "IterateAll has no tile left, so a chip would compute nothing. Call SetTensorA or "
                "SetTensorB again to restart the walk.",
            )
        self._take_l0c("IterateAll")
        walk.next_step = end
        if enSequentialWrite and not self._launch.cube_only:  # CUBE_ONLY ignores the flag
            slot = walk.product.base_m * walk.product.base_n
            for step in range(first, end):
                walk.write_packed(
                    self._result(gm[step * slot], "IterateAll"), step, atomic, "IterateAll"
                )
        else:
            walk.write(c, first, end, atomic, "IterateAll")
        if not self._launch.cube_only:
            self.End()

    def _add_onto(self, earlier: Walk | None, walk: Walk) -> None:
        tile = walk.product.base_m, walk.product.base_n
        if earlier is None:
            raise unsupported(
                "enPartialSum with no untaken tile in L0C",
                "Start with a plain Iterate, and call GetTensorC only after the last one.",
            )
        for shape in ((w.product.m, w.product.n) for w in (earlier, walk)):
            if shape != tile:
                raise KernelError(
                    "call-order",
                    f"enPartialSum needs a share of exactly one base block, {tile}, not {shape}. "
                    "Pin the tiling's baseM and baseN to the share.",
                )
        walk.continue_from(earlier, accumulator_of(self._a_type.dtype))
        self._operands.bias = None  # until the next SetBias

    def _resume(self, call: str) -> Walk:
        """The walk under way, or a new one if the settings restarted it."""
        self._ready(call)
        self._take_cube(call)
        if self._walk is None:
            self._walk = self._start_walk(call)
        elif self._walk.next_step < self._walk.tile_count:
            _require_unchanged(self._walk)
        return self._walk

    def _start_walk(self, call: str) -> Walk:
        if self._a_type.layout:
            raise KernelError(
                "bad-config",
                f"{call} computes one product, and this Matmul has the batch layout "
                f"{self._a_type.layout.name}. Call IterateBatch, or drop the layouts.",
            )
        launch, bias, long_rows = self._launch, self._operands.bias, self._config.intrinsicsCheck
        a, b = self._input_matrices(*self._inputs(call))
        a_source, a_region = addressing.read_input(launch, a, long_rows)
        b_source, b_region = addressing.read_input(launch, b, long_rows)
        reads, owners = [a_region, b_region], [a.pointer.buffer, b.pointer.buffer]
        if bias is not None:
            reads.append(addressing.read_bias(launch, bias, self._shape[_N]))
            owners.append(bias.buffer)
        product = self._product(a_source, b_source, bias)
        if is_quantised(self._a_type.dtype, self._c_type.dtype):
            quant = self._operands.quant
            if quant is None:
                raise KernelError(
                    "bad-quant",
                    f"{self._a_type.dtype} to {self._c_type.dtype} is quantised, and {call} has no "
                    "scale. Call SetQuantScalar or SetQuantVector first.",
                )
            reads.append(self._read_quant(quant))
            owners.append(quant.pointer.buffer)
            product = product._replace(
                quant_address=quant.pointer.address, quant_step=8 * quant.is_per_column
            )
        return Walk(launch, product, reads, owners, self._policy)

    def _read_quant(self, quant: Quant) -> Region:
        launch, pointer = self._launch, quant.pointer
        count = self._shape[_N] if quant.is_per_column else 1
        region = Region.contiguous(pointer.address, 8 * count)
        pointer.check(launch, region, f"The vector of {count} scales", "Check its offset.")
        launch.queue.before_read(region)
        parameters = pointer.buffer.view(pointer.address, (count,), None, np.uint64)
        if fault := scale_fault(parameters & np.uint64(SCALE_MASK)):
            raise KernelError("bad-quant", fault)
        if (
            self._c_type.dtype.is_integer
            and not (parameters >> np.uint64(SIGNED_AT) & np.uint64(1)).all()
        ):
            launch.warn_once(
                "quant-unsigned",
                f"C is int8, but a parameter has bit {SIGNED_AT} clear, so a chip stores 0 to 255. "
                "Make it with pack_quant, which sets that bit.",
            )
        return region

    def _result(self, gm: GlobalTensor, call: str) -> Matrix:
        pointer = pointer_of(gm, self._c_type.dtype, call)
        if self._c is None or self._c.pointer is not pointer:
            tiling, shape, org = self._ready(call), self._shape, self._org
            axes = tiling.axis(_M, shape, org.m), tiling.axis(_N, shape, org.c_width)
            self._c = Matrix("C", pointer, self._c_type.format, *axes, self._result_c0)
        return self._c


def _require_unchanged(walk: Walk) -> None:
    if walk.changed_by:
        raise KernelError(
            "call-order",
            f"{walk.changed_by} came in the middle of a walk over the tiles. Call it before "
            "SetTensorA and SetTensorB, which restart the walk.",
        )
