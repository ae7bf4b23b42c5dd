"""How A and B enter L1: as much as possible stays there, and the rest streams through along K."""

from typing import NamedTuple

from ascend_jit.base.integers import FRACTAL, ceil_div
from ascend_jit.host.rules import block_bytes
from ascend_jit.host.tiler.base_block import load_instructions
from ascend_jit.host.tiler.counts import divisors, in_fractals, largest_divisor
from ascend_jit.host.tiler.request import Extents, Request

_ENOUGH = 32  # a load that feeds so many instructions, or has so many fractals, hides its latency


class Loads(NamedTuple):
    """How one operand enters L1, in base blocks."""

    step: int  # along M for A, along N for B
    k_step: int
    depth: int  # held at once: one load, or two when the next arrives while this one is used


Pair = tuple[Loads, Loads]


class Blocks(NamedTuple):
    """One operand's share, as base blocks. A panel is a row of them that spans K."""

    size: int  # bytes in one block
    padded_size: int  # what a block counts for when we ask what can stay
    reserved_size: int  # what it counts for beside the other operand's long loads
    extent: int  # of the share, along M for A and N for B
    panels: int
    along_k: int
    full_along_k: int  # without a last block that is short of fractals
    short_step: int  # the most blocks along K in a load that merely passes through
    runs_along_k: bool  # its rows in memory do

    def whole(self) -> Loads:
        return Loads(self.panels, self.along_k, self.panels * self.along_k)

    def by_panel(self) -> Loads:
        return Loads(1, self.along_k, self.along_k * min(self.panels, 2))

    def one_panel(self) -> Loads:
        return Loads(1, self.along_k, self.along_k)

    def streamed(self, k_step: int) -> Loads:
        return self.by_panel() if k_step >= self.along_k else Loads(1, k_step, 2 * k_step)

    def longest_step(self, room: int, most: int | None = None) -> int:
        """The most blocks along K that fit twice and leave no shorter last load."""
        fitting = min(room // (2 * self.size), self.full_along_k, most or self.along_k)
        return largest_divisor(self.along_k, fitting)

    def doubled(self, k_step: int, room: int) -> Loads:
        """Two loads. If they span K, each has as many panels as fit and divide the share."""
        spans_k = k_step == self.along_k == self.full_along_k
        step = largest_divisor(self.panels, room // (2 * k_step * self.size)) if spans_k else 1
        return Loads(step, k_step, 2 * step * k_step)


def blocks_of(request: Request, share: Extents, base: Extents) -> tuple[Blocks, Blocks]:
    """A's and B's."""
    dtype = request.dtype
    block = in_fractals(base, dtype.c0)
    enough_instructions = _ENOUGH // load_instructions(block)

    def operand(extent: int, side: int, runs_along_k: bool) -> Blocks:
        size = block_bytes(side, base.k, dtype)
        # The vendor's tiler allows generously for types whose fractals are not square. The same
        # allowances give the same steps, and so the same order of tiles.
        is_padded = dtype.bits == 32 or (dtype.bits == 8 and not runs_along_k)
        if dtype.is_integer:
            reserve = block.k if runs_along_k else 2 * block.k
        else:
            reserve = block.k if is_padded and not runs_along_k else 1
        return Blocks(
            size=size,
            padded_size=2 * size if is_padded else size,
            reserved_size=reserve * size,
            extent=extent,
            panels=ceil_div(extent, side),
            along_k=ceil_div(share.k, base.k),
            full_along_k=max(ceil_div(share.k, dtype.c0) // block.k, 1),
            short_step=max(enough_instructions, ceil_div(_ENOUGH * FRACTAL, side * block.k)),
            runs_along_k=runs_along_k,
        )

    a = operand(share.m, base.m, not request.a.transposed)
    return a, operand(share.n, base.n, request.b.transposed)


def least_traffic(a: Blocks, b: Blocks, room: int) -> Pair:
    """Keep both operands whole; or else one or neither, whichever reads the least from GM."""
    if _fits(a, a.whole(), b, b.whole(), room):
        return a.whole(), b.whole()
    choices = []
    if of_a := _past(b, a, room):
        choices.append((of_a, b.whole()))
    if of_b := _past(a, b, room):
        choices.append((a.whole(), of_b))
    choices.append(_both_streamed(a, b, room))
    return min(choices, key=lambda pair: (_traffic(a, b, pair), -pair[0].step - pair[1].step))


def favours_a(a: Blocks, of_a: Loads, b: Blocks, of_b: Loads) -> bool:
    """Whether holding each load of A while B passes reads less than the other way round."""
    a_again = a.extent * (ceil_div(b.panels, of_b.step) - 1)
    b_again = b.extent * (ceil_div(a.panels, of_a.step) - 1)
    return b_again < a_again


def _fits(a: Blocks, of_a: Loads, b: Blocks, of_b: Loads, room: int) -> bool:
    return of_a.depth * a.padded_size + of_b.depth * b.padded_size <= room


def _traffic(a: Blocks, b: Blocks, pair: Pair) -> int:
    """Rows and columns read. A load that spans K serves every tile beside it."""
    of_a, of_b = pair
    a_stays, b_stays = of_a.k_step == a.along_k, of_b.k_step == b.along_k
    a_passes = ceil_div(b.panels, of_b.step) if a_stays else b.panels
    b_passes = ceil_div(a.panels, of_a.step) if b_stays else a.panels
    reads = [a.extent * a_passes + b.extent * b_passes]
    if a_stays:
        reads.append(a.extent + b.extent * b_passes)
    if b_stays:
        reads.append(b.extent + a.extent * a_passes)
    return min(reads)


def _past(kept: Blocks, passing: Blocks, room: int) -> Loads | None:
    """The loads of `passing` beside all of `kept`, if there is room for any."""
    if not _fits(kept, kept.whole(), passing, Loads(1, 1, 1), room):
        return None
    spare = room - kept.whole().depth * kept.size
    if not _fits(kept, kept.whole(), passing, Loads(1, 1, 2), room):
        k_step = passing.longest_step(2 * spare, passing.short_step)
        return Loads(1, k_step, k_step)
    loads = passing.doubled(passing.longest_step(spare, passing.short_step), spare)
    return passing.whole() if loads[:2] == passing.whole()[:2] else loads


def _both_streamed(a: Blocks, b: Blocks, room: int) -> Pair:
    """Steps along K first. Spare room then goes to the operand whose panels save more."""
    if not _fits(a, Loads(1, 1, 2), b, Loads(1, 1, 2), room):
        is_double = _fits(a, Loads(1, 1, 2), b, Loads(1, 1, 1), room)
        return Loads(1, 1, 2 if is_double else 1), Loads(1, 1, 1)
    a_step, b_step = _k_steps(a, b, room)
    of_a = a.doubled(a_step, room - 2 * b_step * b.size)
    a_first = of_a, b.doubled(b_step, room - of_a.depth * a.size)
    of_b = b.doubled(b_step, room - 2 * a_step * a.size)
    b_first = a.doubled(a_step, room - of_b.depth * b.size), of_b
    return a_first if favours_a(a, of_a, b, of_b) else b_first


def _k_steps(a: Blocks, b: Blocks, room: int) -> tuple[int, int]:
    """An operand whose rows run along K gets long loads, and the other short ones."""
    if a.runs_along_k and (not b.runs_along_k or a.size > b.size):
        return _long_and_short(a, b, room)
    if b.runs_along_k or _fits(a, Loads(1, 1, 2), b, Loads(1, 1, 2 * b.along_k), room):
        b_step, a_step = _long_and_short(b, a, room)
        return a_step, b_step
    both = a._replace(size=a.size + b.size)
    step = both.longest_step(room, max(a.short_step, b.short_step))
    return step, step


def _long_and_short(long: Blocks, short: Blocks, room: int) -> tuple[int, int]:
    """Two steps along K, of which one divides the other."""
    short = short._replace(size=short.reserved_size)
    long_step = long.longest_step(room - 2 * short.size)
    short_step = short.longest_step(room - 2 * long_step * long.size, short.short_step)
    small, large = sorted((long_step, short_step))
    large = max(step for step in divisors(long.along_k) if step <= large and step % small == 0)
    return (large, small) if long_step >= short_step else (small, large)
