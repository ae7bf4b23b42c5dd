"""Every instruction set's logic runs on any host. The summary says which ones ran natively."""

import platform
import re

import llvmlite.binding as llvm
import pytest
from llvmlite import ir

from ascend_jit.engine.ir import I64, Emitter
from ascend_jit.engine.isa import ISAS, choose_isa, host_features, host_isa
from ascend_jit.engine.job import FLOAT32, INT8
from ascend_jit.engine.mmad import emit_micro_kernel
from tests.support import finish, raises, start_python

SUITE = (
    "-m",
    "pytest",
    "-q",
    "-p",
    "no:cacheprovider",
    *(f"tests/engine/test_{name}.py" for name in ("arithmetic", "conversions", "rounds")),
)
X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
x86_only = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")


@pytest.mark.parametrize("name", [isa.name for isa in ISAS])
def test_each_variant_computes_the_same_bits(name, record_property):
    isa = choose_isa(host_features(), name)
    probe = start_python("-m", "ascend_jit", "run", "--shape", "1x1x1", ASCEND_JIT_ISA=name)
    assert f", {name})" in finish(probe)[0]
    if isa != host_isa():  # that one is tested in this process
        finish(start_python(*SUITE, ASCEND_JIT_ISA=name))
    record_property("variant", name)
    record_property("is_native", isa.native)


@x86_only
@pytest.mark.parametrize(
    ("name", "cpu", "instruction"),
    [
        ("avx512-vnni", "sapphirerapids", "vpdpwssd.*zmm"),
        ("avx512", "skylake-avx512", "vpmaddwd.*zmm"),
        ("avx2-vnni", "alderlake", "vpdpwssd.*ymm"),
    ],
)
def test_the_whole_engine_compiles_for_other_cpus(name, cpu, instruction):
    program = """
import numba
from ascend_jit.engine.tiles import run_tiles
signature = "int64(int64, int64)"
compiled = numba.njit(signature, error_model="numpy")(run_tiles.__wrapped__)
print(compiled.inspect_asm(compiled.signatures[0]))
"""
    features = ",".join(f"+{need}" for isa in ISAS if isa.name == name for need in isa.needs)
    child = start_python("-c", program, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)
    assert re.search(instruction, finish(child)[0])


@x86_only
def test_a_cpu_with_no_vector_extensions_works():
    finish(start_python(*SUITE, NUMBA_CPU_NAME="generic"))


@pytest.mark.parametrize(
    ("name", "triple", "cpu", "dtype", "instruction"),
    [
        ("avx512", X86, "skylake-avx512", FLOAT32, r"vfmadd.*zmm"),
        ("avx2", X86, "haswell", INT8, r"vpmaddwd.*ymm"),
        ("avx2", X86, "haswell", FLOAT32, r"vfmadd.*ymm"),
        ("neon", ARM, "neoverse-n1", FLOAT32, r"fmla.*4s"),
        ("neon", ARM, "neoverse-n1", INT8, r"sadalp.*4s"),
    ],
)
def test_native_kernels_compile_to_their_instructions(name, triple, cpu, dtype, instruction):
    isa = next(isa for isa in ISAS if isa.name == name)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * 7), "kernel")
    builder = ir.IRBuilder(function.append_basic_block())
    shape = isa.row_groups[0], isa.fractals_wide
    emit_micro_kernel(Emitter(builder, isa), dtype, *shape, *function.args)
    builder.ret_void()

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=cpu)
    except RuntimeError:
        pytest.skip(f"this llvmlite cannot compile for {triple}")
    assert re.search(instruction, machine.emit_assembly(llvm.parse_assembly(str(module))))


@pytest.mark.parametrize(
    ("features", "name"),
    [
        ("avx2 fma f16c avx512f avx512bw avx512vnni avxvnni", "avx512-vnni"),
        ("avx2 fma f16c avx512f avx512bw", "avx512"),
        ("avx2 fma f16c avx512f", "avx2"),
        ("avx2 fma f16c avxvnni", "avx2-vnni"),
        ("avx f16c", "portable"),
        ("neon", "neon"),
    ],
)
def test_the_best_supported_set_is_chosen(features, name):
    assert choose_isa(set(features.split())).name == name


def test_an_unknown_set_is_refused():
    with raises("bad-setting", "sse9", "portable"):
        choose_isa(set(), "sse9")
