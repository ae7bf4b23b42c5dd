"""Where a `Matmul` object's tiles go: to global memory, UB, L1 or a callback."""

from typing import Any

from ascend_jit.ascendc import local_results
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.callbacks import write_by_callback
from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.local_results import TilesAhead
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.setters import MatmulSetters
from ascend_jit.ascendc.tensor import L1, SPACES, UB, pointer_of, require_aligned, space_of
from ascend_jit.ascendc.walk import TRIANGLES, Walk
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.outputs import Output

_M, _N = range(2)


class MatmulResults(MatmulSetters):
    def _reset(self) -> None:
        super()._reset()
        self._ahead: TilesAhead | None = None

    def _destination(self, tensor: Any, atomic: int, call: str) -> Pointer:
        """Whatever position C declares, a tensor in GM is taken as it is."""
        spaces = tuple(dict.fromkeys(("GM", SPACES[self._c_type.position])))
        pointer = pointer_of(tensor, self._c_type.dtype, call, spaces)
        if not pointer.buffer.is_global:
            require_aligned(pointer, call)
            if space_of(pointer) == UB:
                self._require_vector_core(f"{call} into UB")
            if atomic:
                raise KernelError(
                    "bad-config", f"enAtomic works only in GM; pass 0 to this {call}."
                )
        return pointer

    def _result(self, pointer: Pointer) -> Matrix:
        if self._c is None or self._c.pointer is not pointer:
            tiling, shape, org = self._ready("Matmul"), self._shape, self._org
            axes = tiling.axis(_M, shape, org.m), tiling.axis(_N, shape, org.c_width)
            if space_of(pointer) == L1:  # stored on its own, to be the next product's input
                m, n, _ = shape
                axes = Axis("M", m, round_up(m, FRACTAL), 0), Axis("N", n, n, 0)
            self._c = Matrix("C", pointer, self._c_type.format, *axes, self._result_c0)
        return self._c

    def _deliver(
        self, walk: Walk, steps: range, target: Pointer, atomic: int, is_packed: bool, call: str
    ) -> None:
        """Write tiles to their places in C, or packed in consecutive slots."""
        if self._config.isPartialOutput and not is_packed:
            raise KernelError(
                "bad-config", f"isPartialOutput needs enSequentialWrite=True in each {call}."
            )
        self._expect_inputs()
        c, callback = self._result(target), self._callbacks.DataCopyOut
        if callback is not None:
            self._expect_copies()
            context = self._a_type.dtype, self._operands.quant, self._config.enUnitFlag
            for step in steps:
                write_by_callback(callback, walk, step, c, *context, self._user_data)
        elif space_of(target) == UB:
            self._expect_copies()
            self._deliver_to_ub(walk, steps, c, is_packed, call)
        elif is_packed:
            self._expect_copies()
            walk.write_slots(c, steps, atomic, call)
        else:
            if target.buffer.is_global and not target.buffer.is_workspace:
                self._launch.outputs.expect(target.buffer, self._output(c))
            walk.write(c, steps.start, steps.stop, atomic, call)

    def _deliver_to_ub(
        self, walk: Walk, steps: range, c: Matrix, is_packed: bool, call: str
    ) -> None:
        ub, plain, share = c.pointer, local_results.as_plain(c), self._ready(call).share
        is_padded = plain is not c and share[_N] % ub.dtype.c0
        if is_packed and not is_padded:
            if self._ahead is None or not self._ahead.has(walk, steps.start):
                self._ahead = TilesAhead(walk, plain, steps.start, call)
            self._ahead.copy_to(ub, steps.start, call)
            return
        scratch = local_results.scratch_for(ub, call)
        if is_packed:
            walk.write_slots(plain._replace(pointer=scratch), steps, 0, call)
        else:
            walk.write(plain._replace(pointer=scratch), steps.start, steps.stop, 0, call)
        local_results.copy_in(ub, scratch, call, share[:2] if is_padded else None)

    def _expect_inputs(self) -> None:
        """Where the tiling deals out a whole product, its first core says what must be read."""
        tiling, operands, (m, n, ka, kb, _) = self._ready("Matmul"), self._operands, self._org
        if current_core().index or not (tiling.dealing.covers_all and tiling.is_shared):
            return
        if self._org != tiling.org or ka != kb or self._callbacks.CopyA1 or self._callbacks.CopyB1:
            return
        inputs = (operands.a, self._a_type, (m, ka)), (operands.b, self._b_type, (kb, n))
        for given, kind, shape in inputs:
            if given is not None and kind.dtype.bits >= 8 and not kind.isSparse:
                (rows, columns), size = shape[:: -1 if given.is_transposed else 1], kind.dtype.size
                c0 = kind.dtype.c0 * (kind.format is CubeFormat.NZ)
                pitch = size * (c0 * round_up(rows, FRACTAL) if c0 else columns)
                matrix = Output(rows, columns, size, pitch, c0)
                self._launch.outputs.expect_input(given.pointer.buffer, matrix)
        if (bias := operands.bias) is not None:
            size = bias.dtype.size
            self._launch.outputs.expect_input(bias.buffer, Output(1, n, size, n * size))

    def _expect_copies(self) -> None:
        if output := self._output(None):
            self._launch.outputs.expect_copies(output)

    def _output(self, c: Matrix | None) -> Output | None:
        """The matrix that the tiling promises, unless the kernel has other plans for it."""
        tiling, org = self._ready("Matmul"), self._org
        if org[:4] != tiling.org[:4] or self._policy in TRIANGLES:
            return None
        if org.c_width < org.n or (
            org.c_width > org.n and (c is None or c.format is CubeFormat.NZ)
        ):
            return None
        size, c0, pitch = self._c_type.dtype.size, 0, org.c_width
        if c is not None and c.format is CubeFormat.NZ:
            c0, pitch = c.c0, c.c0 * (round_up(org.m, FRACTAL) if c.c0 < FRACTAL else org.m)
        elif c is not None and c.format is CubeFormat.ND_ALIGN:
            pitch = round_up(pitch, c.pointer.dtype.c0)
        return Output(org.m, org.n, size, pitch * size, c0, tiling.dealing, org.c_width > org.n)
