"""The three fused operators, and what the vendor's built-in versions of them accept."""

from enum import StrEnum
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.chips import find_chip


class Fused(StrEnum):
    ALL_GATHER = "all_gather_matmul"
    REDUCE_SCATTER = "matmul_reduce_scatter"
    ALL_REDUCE = "matmul_all_reduce"

    def result_rows(self, m: int, ranks: int) -> int:
        """The rows of each rank's y, if its x1 has `m`."""
        if self is Fused.ALL_REDUCE:
            return m
        return m * ranks if self is Fused.ALL_GATHER else m // ranks


_COLLECTIVES = {"allgather": Fused.ALL_GATHER, "reducescatter": Fused.REDUCE_SCATTER}
_COLLECTIVES["allreduce"] = Fused.ALL_REDUCE


def as_fused(name: Any) -> Fused:
    """The operator that `name` spells: as here, as its class, as torch_npu, or by collective."""
    key = "".join(filter(str.isalpha, str(getattr(name, "__name__", name)).lower()))
    for filler in ("aclnn", "npu", "matmul", "base", "mm", "custom"):
        key = key.replace(filler, "")
    if key not in _COLLECTIVES:
        raise InputError(
            "bad-argument", f"The operator is {shorten(name)}; use {', '.join(Fused)}."
        )
    return _COLLECTIVES[key]


def require_rank_count(op: Fused, ranks: int, soc: str) -> None:
    chip = find_chip(soc)
    counts, note = [1, 2, 4, 8], ""
    if op is not Fused.ALL_REDUCE:
        counts, note = [2, 4, 8], ' An Atlas A3, such as soc "Ascend910_9391", also takes 16 or 32.'
        if chip.family == "Atlas A3":
            counts, note = [2, 4, 8, 16, 32], ""
    if ranks not in counts:
        raise InputError(
            "bad-rank-count",
            f"{op} got {ranks} ranks, and on {chip.name} ({chip.family}) it runs on "
            f"{', '.join(map(str, counts[:-1]))} or {counts[-1]}.{note}",
        )


def require_supported(op: Fused, ranks: int, m: int, n: int, k: int, dtype: str, soc: str) -> None:
    """Refuse what the built-in operator refuses. Each rank's x1 is m x k, and its x2 k x n."""
    require_rank_count(op, ranks, soc)
    if dtype not in ("float16", "bfloat16"):
        raise InputError("bad-dtype", f"{op} got {dtype}; it takes float16 or bfloat16.")
    low, high = (1, INT32_MAX) if op is Fused.ALL_REDUCE else (256, 65534)
    fault = ""
    if not low <= k <= high:
        fault = f"K = {k}, and takes {low} to {high:,}. Pad K with zeros, or split it."
    elif op is Fused.REDUCE_SCATTER and m % ranks:
        fault = f"M = {m}, which its {ranks} ranks do not divide. Pad M to {m + -m % ranks}."
    elif op is Fused.ALL_REDUCE and not (m and n):
        fault = f"M = {m} and N = {n}, and takes no empty product. Skip the call."
    elif max(m, op.result_rows(m, ranks), n) > INT32_MAX:
        fault = f"M = {m} and N = {n} on {ranks} ranks; y's extents go up to {INT32_MAX}."
    if fault:
        raise InputError("bad-shape", f"{op} got {fault}")
