"""The vector instruction sets that the micro-kernels are shaped for, and the choice among them."""

import functools
import os
from dataclasses import dataclass, replace

from ascend_jit.base.errors import InputError


@dataclass(frozen=True)
class Isa:
    """How to cut a 16x16 fractal so that its accumulators fill the registers without spilling."""

    name: str
    needs: frozenset[str]  # CPU features, as LLVM names them
    lanes: int  # 32-bit values in a register
    row_groups: tuple[int, ...]  # a fractal's 16 rows, in the groups that run together
    fractals_wide: int = 1  # fractals computed side by side
    pair_instruction: str = ""  # LLVM's name for the one that sums products of int16 in pairs
    native: bool = True  # False: the same blocking, on whatever instructions the host has

    @property
    def is_accelerated(self) -> bool:
        """Whether the hardware converts float16 and fuses multiply-adds, or LLVM calls helpers."""
        return self.native and bool(self.needs)

    def pair_dot(self, lanes: int) -> str:
        """The pair instruction for vectors of `lanes` words, or "" to use generic ones."""
        if self.native and lanes == self.lanes:
            return self.pair_instruction
        return _PMADDWD if self.native and lanes == 8 and "avx2" in self.needs else ""


_PMADDWD = "llvm.x86.avx2.pmadd.wd"
_AVX2 = frozenset({"avx2", "fma", "f16c"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw"}

# Best first.
ISAS = (
    Isa("avx512-vnni", _AVX512 | {"avx512vnni"}, 16, (8, 8), 2, "llvm.x86.avx512.vpdpwssd.512"),
    Isa("avx512", _AVX512, 16, (8, 8), 2, "llvm.x86.avx512.pmaddw.d.512"),
    Isa("avx2-vnni", _AVX2 | {"avxvnni"}, 8, (6, 5, 5), 1, "llvm.x86.avx512.vpdpwssd.256"),
    Isa("avx2", _AVX2, 8, (6, 5, 5), 1, _PMADDWD),
    Isa("neon", frozenset({"neon"}), 4, (6, 5, 5), 1, "llvm.aarch64.neon.saddlp.v4i32.v8i16"),
    Isa("portable", frozenset(), 4, (2,) * 8),
)


def choose_isa(features: set[str], wanted: str = "") -> Isa:
    """The best instruction set for a CPU with `features`, or else the one named `wanted`."""
    if not wanted:
        return next(isa for isa in ISAS if isa.needs <= features)
    for isa in ISAS:
        if isa.name == wanted.strip().lower():
            return replace(isa, native=isa.needs <= features)
    names = ", ".join(isa.name for isa in ISAS)
    raise InputError("bad-setting", f"ASCEND_JIT_ISA is {wanted!r}; use one of {names}.")


@functools.cache
def target() -> tuple[str, str, str]:
    """The triple, CPU name and feature list that Numba compiles for."""
    from numba.core.registry import cpu_target

    triple, cpu, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, cpu, features


def host_features() -> set[str]:
    triple, _, feature_list = target()
    features = {flag[1:] for flag in feature_list.split(",") if flag.startswith("+")}
    if triple.startswith(("aarch64", "arm64")):
        features.add("neon")  # part of the base architecture, so not always listed
    return features


@functools.cache
def host_isa() -> Isa:
    """The instruction set that this process uses."""
    return choose_isa(host_features(), os.environ.get("ASCEND_JIT_ISA", ""))
