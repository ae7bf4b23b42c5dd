"""The `Matmul` object, and the two ways to run one product: tile by tile, or all at once."""

from ascend_jit.ascendc import addressing
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.batch import MatmulBatches
from ascend_jit.ascendc.setters import atomic_mode
from ascend_jit.ascendc.tensor import GlobalTensor, pointer_of
from ascend_jit.ascendc.walk import Walk
from ascend_jit.device.launch import current_core
from ascend_jit.errors import KernelError, unsupported

_M, _N = range(2)


class Matmul(MatmulBatches):
    """`Matmul<A, B, C, BIAS, CFG>`: computes one core's share of C = A x B + bias.

    It never offsets by core; the kernel passes tensors that start at its share.
    """

    def Iterate(self, enPartialSum: bool = False, *, sync: bool = True) -> bool:
        """Compute the next tile into L0C. Returns False when none is left."""
        if enPartialSum or not sync:
            raise unsupported("Iterate with enPartialSum" if sync else "Asynchronous Iterate")
        walk = self._resume("Iterate")
        if walk.next_step == walk.tile_count:
            self._holder = None
            return False
        self._take_l0c("Iterate")
        walk.next_step += 1
        self._holder, current_core().tile_inputs = walk, walk.reads
        return True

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
        c, add, step = self._result(gm, "GetTensorC"), atomic_mode(enAtomic), walk.next_step - 1
        self._holder, current_core().tile_inputs = None, []
        if enSequentialWrite:
            walk.write_packed(c, step, add, "GetTensorC")
        else:
            walk.write(c, step, step + 1, add, "GetTensorC")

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
        """Compute and write every tile that is left. `enAtomic=1` adds to C."""
        if waitIterateAll or not sync or fakeMsg:
            raise unsupported("IterateAll with fakeMsg" if fakeMsg else "Asynchronous IterateAll")
        walk = self._resume("IterateAll")
        c, add = self._result(gm, "IterateAll"), atomic_mode(enAtomic)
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
                    self._result(gm[step * slot], "IterateAll"), step, add, "IterateAll"
                )
        else:
            walk.write(c, first, end, add, "IterateAll")
        if not self._launch.cube_only:
            self.End()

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
        return Walk(launch, self._product(a_source, b_source, bias), reads, owners)

    def _result(self, gm: GlobalTensor, call: str) -> Matrix:
        pointer = pointer_of(gm, self._c_type.dtype, call)
        if self._c is None or self._c.pointer is not pointer:
            tiling, shape, org = self._ready(call), self._shape, self._org
            axes = tiling.axis(_M, shape, org.m), tiling.axis(_N, shape, org.c_width)
            self._c = Matrix("C", pointer, self._c_type.format, *axes)
        return self._c


def _require_unchanged(walk: Walk) -> None:
    if walk.changed_by:
        raise KernelError(
            "call-order",
            f"{walk.changed_by} came in the middle of a walk over the tiles. Call it before "
            "SetTensorA and SetTensorB, which restart the walk.",
        )
