"""A case's listed outputs: filled with junk before the run, and judged after it."""

import math
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.layouts import Stored
from ascend_jit.machine.writers import writes_to
from ascend_jit.trial.call import TensorSpec
from ascend_jit.trial.launching import POISON
from ascend_jit.trial.mismatch import spans
from ascend_jit.trial.tensor_data import layout_of, listed_array, plain_array, stored_array
from ascend_jit.verify.elements import differing, rule_for, share_below
from ascend_jit.verify.locate import blame_by_writes
from ascend_jit.verify.tolerance import Rule

_NEAR = 16
_MANY = 0.25  # of an output's values


class Finding(NamedTuple):
    """An output that differs from its expected values."""

    name: str
    wrong_count: int
    passed: bool  # since the case allows so many
    message: str
    wrong: Array  # flags, with every axis but the last as the rows


class Output:
    """One output on every rank. `expected` is None if nothing judges it."""

    def __init__(
        self,
        spec: TensorSpec,
        name: str,
        ranks: int | None,
        expected: list[Array] | None,
        in_place: list[Array] | None,
    ) -> None:
        assert spec.shape is not None
        self.spec, self.name, self.expected = spec, name, expected
        self._shape, self._layout, self._ranks = spec.shape, layout_of(spec, is_output=True), ranks
        count, dtype = ranks or 1, self._layout.dtype
        require_memory(count * (3 * self._layout.byte_count + math.prod(spec.shape)), name)
        self._rules = [rule_for(spec.rule, dtype, each, count) for each in expected or ()]
        self._has_junk = in_place is None and spec.values is None
        self.arrays = in_place or [
            stored_array(self._initial(rank), self._layout) for rank in range(count)
        ]

    def _initial(self, rank: int) -> Array:
        if self.spec.values is not None:
            return listed_array(self.spec)
        dtype = self._layout.dtype
        junk = np.empty(self._shape, dtype.dtype)
        junk.reshape(-1).view(np.uint8).fill(POISON if dtype.bits >= 8 else 7)
        if self.expected is not None:  # the usual junk may be the very value, such as int8's 127
            junk[~differing(junk, self.expected[rank], self._rules[rank], dtype)] = 0
        return junk

    def plain(self, rank: int) -> Array:
        return plain_array(self.arrays[rank], self._layout, self._shape)

    def doubts(self) -> list[str]:
        """A note, if the limit that we chose leaves much of the output as good as unchecked."""
        if self.expected is None or self.spec.rule.atol is not None:
            return []
        atol = self._rules[0].atol or 0
        if (share := share_below(self.expected[0], atol)) < _MANY:
            return []
        return [
            f"{share:.0%} of {self.name}'s nonzero values are below the default atol of "
            f"{atol:.2g}, and so are hardly checked. Give it a smaller atol."
        ]

    def judged(self) -> Finding | None:
        found: dict[int, Array] = {}
        for rank, expected in enumerate(self.expected or ()):
            wrong = differing(self.plain(rank), expected, self._rules[rank], self._layout.dtype)
            if wrong.any():
                found[rank] = wrong
        if not found:
            return None
        counts = {rank: int(np.count_nonzero(wrong)) for rank, wrong in found.items()}
        unwritten = {rank: self._unwritten(rank, wrong) for rank, wrong in found.items()}
        rank = max(found, key=lambda rank: (unwritten[rank], counts[rank]))
        count, elements = sum(counts.values()), len(self.arrays) * found[rank].size
        rule = self._rules[rank].describe(self._layout.dtype, 0, False)
        parts = [f"{self.name}: {count} of {elements} elements differ (tolerance: {rule})."]
        if self._ranks:
            parts.append(f"They lie in ranks {spans([*found])}; what follows is about rank {rank}.")
        parts += self._where(rank, found[rank], unwritten[rank])
        parts += [] if unwritten[rank] else self._likely_cause(rank)
        passed = count <= self.spec.rule.allowed_share * elements and not unwritten[rank]
        flags = found[rank].reshape(-1, (1, *self._shape)[-1])
        return Finding(self.name, count, passed, " ".join(parts), flags)

    def _likely_cause(self, rank: int) -> list[str]:
        """Where the fault may well be the case's, and not the kernel's."""
        assert self.expected is not None
        expected, dtype, rule = self.expected[rank], self._layout.dtype, self._rules[rank]
        if self.spec.rule.is_fixed or dtype.is_integer:
            return []
        if expected.dtype.kind not in "iub" and expected.dtype.itemsize < dtype.size:
            return [f"The expected values are only {expected.dtype}: compute them in float64."]
        loose = Rule(_NEAR * (rule.rtol or 0), _NEAR * (rule.atol or 0))
        if differing(self.plain(rank), expected, loose, dtype).any():
            return []
        return [
            f"All are within {_NEAR} times the tolerance. If the kernel rounds between its steps, "
            "give the case rtol and atol."
        ]

    def _unwritten(self, rank: int, wrong: Array) -> int:
        """The wrong elements that still hold their junk."""
        if not self._has_junk:
            return 0
        bits = f"u{self._layout.dtype.size}"
        kept = self.plain(rank)[wrong].view(bits) == self._initial(rank)[wrong].view(bits)
        if self._layout.dtype.size > 1:
            return int(np.count_nonzero(kept))
        is_junk = np.zeros(self._shape, bool)  # a wrong byte equals the junk now and then
        is_junk[wrong] = kept
        return self._blame(rank, is_junk)[1]

    def _blame(self, rank: int, wrong: Array) -> tuple[list[int], int]:
        """The cores that wrote these elements, and how many of them no core wrote."""
        flags = stored_array(wrong, self._layout).reshape(1, -1)
        row = Stored(self.name, *flags.shape, self._layout.dtype, "ND", 1)
        blame = blame_by_writes(flags, row, writes_to(self.arrays[rank]), 0)
        return blame.cores, blame.unwritten

    def _where(self, rank: int, wrong: Array, unwritten: int) -> list[str]:
        assert self.expected is not None
        names = {1: ["elements"], 2: ["rows", "columns"]}.get(wrong.ndim)
        parts = []
        for axis in range(wrong.ndim):
            others = tuple(other for other in range(wrong.ndim) if other != axis)
            name = names[axis] if names else f"along axis {axis}"
            parts.append(f"Wrong {name}: {spans(np.flatnonzero(wrong.any(axis=others)))}.")
        if cores := self._blame(rank, wrong)[0]:
            parts.append(f"Cores: {spans(cores)}.")
        if unwritten:
            parts.append(f"{unwritten} of them were never written.")
        actual, expected = self.plain(rank)[wrong], self.expected[rank][wrong]
        with np.errstate(all="ignore"):
            errors = np.abs(actual.astype(np.float64) - expected.astype(np.float64))
        worst = int(np.argmax(errors))  # or the first NaN
        place = np.unravel_index(np.flatnonzero(wrong)[worst], wrong.shape)
        shown = [_shown(array[worst]) for array in (actual, expected)]
        return [*parts, f"Worst at {[*map(int, place)]}: {shown[0]}, expected {shown[1]}."]


def _shown(value: np.generic) -> str:
    return str(value) if isinstance(value, np.integer) else f"{float(value.item()):.7g}"
