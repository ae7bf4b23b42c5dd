"""One case, as every command, reader and helper describes it."""

import hashlib
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ascend_jit import __version__
from ascend_jit.base.diagnoses import current_policy
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips.problem import Problem
from ascend_jit.ops.dealing import Dealing
from ascend_jit.trial.attachments import Attachment
from ascend_jit.trial.call import Call
from ascend_jit.trial.cxx_code import CxxCode
from ascend_jit.trial.user_code import Code
from ascend_jit.verify.draw import Spread
from ascend_jit.verify.tolerance import Rule

if TYPE_CHECKING:
    from ascend_jit.casefiles.entry import Measured
    from ascend_jit.host import TCubeTiling

_SMALL = 2**25  # multiply-adds
_USUAL_SECONDS = 120
_LONG_K = 2**16  # from which the check's panels grow with the inputs
_BYTES_PER_ELEMENT = 24  # of a listed tensor: its copies, and a reference's float64
_WORKING_BYTES = 2**29  # the engine's scratch and the check's blocks, for the largest cases


class Case(NamedTuple):
    """`problem` is None if `call` lists the tensors, or if `verdict` settles the case unrun."""

    id: str
    place: str  # file and line
    problem: Problem | None = None
    op: str = "matmul"
    batches: tuple[int, int] | None = None  # matrices of A and of B
    shared_bias: bool = False
    ranks: int | None = None
    tiling: "TCubeTiling | Mapping[str, int] | None" = None  # every field, or only some
    cores: int | None = None
    split_k: bool = False
    template: str | None = None
    kernel: Code | CxxCode | Callable[..., Any] | None = None
    reference: Code | None = None
    block_dim: int | None = None
    files: Mapping[str, Attachment] = {}  # a, b, bias, scale, golden
    seed: int = 0
    spreads: tuple[Spread, ...] = (Spread(),) * 3  # of A, B and the bias
    scale: Any = None  # a number, or a word that asks for one drawn for each column
    offset: int | None = None
    hf32: str | None = None
    rule: Rule = Rule()
    expect: str | None = None  # ANY_FAILURE or a code
    measured_us: float | None = None  # for one call
    calls: int | None = None
    measured_on: "Measured | None" = None
    tags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what was assumed
    verdict: dict[str, Any] | None = None
    operator: Code | CxxCode | None = None
    call: Call | None = None  # never None with an operator
    dealing: Dealing | None = None  # with one, the tiling may have more shares than cores

    @property
    def lists_tensors(self) -> bool:
        return self.problem is None and self.call is not None

    @property
    def cxx(self) -> CxxCode | None:
        code = self.operator or self.kernel
        return code if isinstance(code, CxxCode) else None

    def usual_time_limit(self) -> float | None:
        """In seconds, where the run sets none. A product with a Python kernel has never had one."""
        return _USUAL_SECONDS + self.bytes_needed() // 2**20 if self.call or self.cxx else None

    @property
    def constrains_tiling(self) -> bool:
        """Whether the case says how it is to be tiled."""
        return bool(self.tiling or self.split_k or self.template or self.kernel)

    @property
    def is_small(self) -> bool:
        """Whether it has too little work to repay waking more threads."""
        p, products = self.problem, max(self.batches or (self.ranks or 1,))
        return p is not None and products * p.m * p.n * p.k < _SMALL

    def definition(self) -> str:
        """A digest of all that decides the result, down to the files' contents."""
        policy = current_policy()
        # Stored results had no call and no dealing, so these count only where a case has them.
        fields = self[2:] if self.dealing else self[2:-1] if self.call else self[2:-3]
        text = ascii((__version__, policy.strict, sorted(policy.ignored), fields))
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    def bytes_needed(self) -> int:
        """The arrays, any copies of them, a flag for each result, and working memory."""
        workspace = self.call.workspace if self.call else 0
        if self.problem is None:
            tensors = (*self.call.inputs, *self.call.outputs) if self.call else ()
            elements = sum(math.prod(tensor.shape or ()) for tensor in tensors)
            return _BYTES_PER_ELEMENT * elements * (self.ranks or 1) + workspace
        p, products = self.problem, max(self.batches or (self.ranks or 1,))
        rows = p.m * products if self.op == "all_gather_matmul" else p.m
        a_count, b_count = self.batches or (products, products)
        inputs = (a_count * rows * p.k + b_count * p.k * p.n) * as_dtype(p.dtype).size
        results = products * rows * p.n
        held = inputs + results * as_dtype(p.out_dtype).size * (1 + ("golden" in self.files))
        is_copied = "NZ" in (p.a_format, p.b_format, p.c_format) or p.dtype == "int4"
        held *= 2 if is_copied or self.ranks or self.kernel or self.operator else 1
        held += inputs if p.k > _LONG_K else 0
        return workspace + held + results + min(_WORKING_BYTES, 16 * held)
