"""Where a batch's matrices lie, and which of them each product pairs."""

from typing import NamedTuple

from ascend_jit.base.errors import KernelError
from ascend_jit.engine.job import Pairing
from ascend_jit.matmul_api.operand_types import LayoutMode


class Axes(NamedTuple):
    """A batch tensor's five axes, from the tiling. S and D are one matrix's rows and columns."""

    b: int
    s: int
    n: int
    g: int
    d: int


class Picks(NamedTuple):
    """Product i takes matrix i % modulus + i // divisor."""

    modulus: int = 1
    divisor: int = 1

    def last(self, products: int) -> int:
        """The highest index that any of the first `products` takes."""
        end = products - 1
        ends = (end, max(end - end % self.modulus - 1, 0))  # of the last two cycles
        return max(i % self.modulus + i // self.divisor for i in ends)

    def every(self, step_bytes: int) -> Pairing:
        return Pairing(self.modulus, self.divisor, step_bytes)


def pitch_and_step(
    layout: LayoutMode, axes: Axes, rows: int, columns: int, depth: int
) -> tuple[int, int]:
    """Elements between a matrix's rows, and between matrices. `depth` is the layout's D."""
    if layout is LayoutMode.BSNGD:
        return axes.n * axes.g * depth, columns
    if layout is LayoutMode.SBNGD:
        return axes.b * axes.n * axes.g * depth, columns
    return columns, rows * columns


def start_of(layout: LayoutMode, axes: Axes, index: int) -> int:
    """The offset of the matrix with flat index (b * N + head) * G + g."""
    if layout is LayoutMode.BSNGD:
        b, within = divmod(index, axes.n * axes.g)
        return (b * axes.s * axes.n * axes.g + within) * axes.d
    return index * axes.d * (1 if layout is LayoutMode.SBNGD else axes.s)


def broadcast(own: Axes, other: Axes) -> Picks:
    """In the five-axis layouts, an axis of 1 is broadcast along the other tensor's."""
    if own.g == 1 != other.g:
        return Picks(1, other.g)
    if own.n == 1 != other.n:
        return Picks(other.g, other.g * other.n)
    if own.b == 1 != other.b:
        return Picks(other.g * other.n, other.g * other.n * other.b)
    return Picks()


def pair_inputs(
    layout: LayoutMode, axes: tuple[Axes, Axes], batches: tuple[int, int]
) -> list[Picks]:
    """Which A and which B each product takes."""
    products = max(batches)
    if layout is LayoutMode.NORMAL:  # neighbours share, as with np.repeat
        return [Picks(1, products // batch) for batch in batches]
    a, b = axes
    pairs = ("B", a.b, b.b), ("N", a.n, b.n), ("G", a.g, b.g)
    unequal = [(name, x, y) for name, x, y in pairs if x != y]
    if len(unequal) > 1 or any(min(x, y) != 1 for _, x, y in unequal):
        sizes = ", ".join(f"{name} is {x} against {y}" for name, x, y in unequal)
        raise KernelError(
            "bad-batch",
            f"In A's and B's layouts, {sizes}. A chip broadcasts only one axis, and only from 1; "
            "loop over the rest in the kernel.",
        )
    picks = [broadcast(a, b), broadcast(b, a)]
    for name, own, batch, pick in zip("AB", axes, batches, picks, strict=True):
        if pick.last(products) >= batch:
            raise KernelError(
                "bad-batch",
                f"By the tiling's layouts, {products} products take {pick.last(products) + 1} "
                f"matrices of {name}, and batch{name} is {batch}. Make the two agree.",
            )
        if layout is LayoutMode.BSNGD and own.n * own.g % batch:
            raise KernelError(
                "bad-batch",
                f"batch{name} is {batch}, and a BSNGD call must stay within one b: use a divisor "
                f"of N * G = {own.n * own.g}, and loop over the rest.",
            )
    return picks
