import json
import shutil
from pathlib import Path

import pytest

import ascend_jit as aj
from ascend_jit import host
from tests.support import ROOT

TUNE = "tune --candidates 500 --top 3"
PLAIN = f"--kernel {ROOT}/kernels/multi_core.py:multi_core"
FUSED = f"{ROOT}/kernels/fused_leaky_relu.py:fused_leaky_relu"
REFERENCE = """
import numpy as np

def leaky(a, b, bias, slope):
    c = a.astype(np.float64) @ b + bias
    return np.where(c < 0, slope * c, c)

def emulated(a, b, bias, slope):
    import ascend_jit as aj

    c = aj.matmul(a, b, bias=bias)
    return np.where(c < 0, slope * c, c)

def pack(tiling):
    return {"tiling": tiling, "block_dim": (tiling.usedCoreNum + 1) // 2}
"""
SUITE = f"""
[defaults]
kernel = "{FUSED}"
reference = "own.py:leaky"
scalars.slope = 0.5
m = 200
n = 328
k = 64

[[case]]
id = "product"
bias = true

[[case]]
id = "packed"
bias = true
tiling = "own.py:pack"

[[case]]
id = "listed"
inputs.a = ["m", "k"]
inputs.b = ["k", "n"]
inputs.bias = {{ shape = ["n"], dtype = "float32" }}
outputs.c = {{ shape = ["m", "n"], dtype = "float32" }}
"""
CONSTANT = """
#define ASCENDC_CUBE_ONLY
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
using namespace AscendC;
using In = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Out = MatmulType<TPosition::GM, CubeFormat::ND, float>;
constexpr auto CONFIG = GetMatmulApiTiling<In, In, Out, Out>(
    GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulShapeParams{512, 1024, 64, 64, 128, 32}));

extern "C" __global__ __aicore__ void own(GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling tiling) {
    GlobalTensor<half> gmA, gmB;
    GlobalTensor<float> gmC;
    gmA.SetGlobalBuffer((__gm__ half*)a);
    gmB.SetGlobalBuffer((__gm__ half*)b);
    gmC.SetGlobalBuffer((__gm__ float*)c);
    TPipe pipe;
    Matmul<In, In, Out, Out, CONFIG> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    const TCubeTiling& t = tiling;
    int rows = Ceil(t.M, t.singleCoreM);
    int i = GetBlockIdx() % rows * t.singleCoreM, j = GetBlockIdx() / rows * t.singleCoreN;
    mm.SetOrgShape(t.M, t.N, t.Ka);
    mm.SetTail(Std::min<int>(t.singleCoreM, t.M - i), Std::min<int>(t.singleCoreN, t.N - j), t.Ka);
    mm.SetTensorA(gmA[i * t.Ka]);
    mm.SetTensorB(gmB[j]);
    mm.IterateAll(gmC[i * t.N + j]);
    mm.End();
}
"""


def test_the_command_takes_a_fused_kernel_from_options_or_a_case(cli):
    Path("own.py").write_text(REFERENCE)
    options = f"--shape 200x328x64 --bias-dtype float32 --kernel {FUSED} --set scalars.slope=0.5"
    report = json.loads(
        cli(f"{TUNE} {options} --reference own.py:leaky --out t.json --json").stdout
    )
    assert report["total_us"] == report["ranking"][0]["timelines"][0]["total_us"]
    assert host.load_tiling("t.json").to_dict() == report["tiling"]
    Path("s.toml").write_text(SUITE)
    for name in ("product", "listed", "packed"):
        again = json.loads(cli(f"{TUNE} --case s.toml --only {name} --json").stdout)
        assert (again["tiling"], again["total_us"]) == (report["tiling"], report["total_us"])
    timed = f"{TUNE} --case s.toml --only listed --reference own.py:emulated --json"
    assert json.loads(cli(timed).stdout)["total_us"] == report["total_us"]
    assert "product, packed, listed" in cli(f"{TUNE} --case s.toml", 2).stderr


def test_the_command_fails_if_no_tiling_passes_or_the_users_own_does_not(cli):
    line = f"{TUNE} --shape 16x32x16 --bias-dtype float32 --out t.json"
    wrong = cli(f"{line} --kernel {FUSED} --set scalars.slope=0.5", 1)
    assert "give a reference" in wrong.stderr and not Path("t.json").exists()
    assert "give bias_dtype" in cli(f"{TUNE} --shape 16x16x16 {PLAIN}", 1).stderr
    mine = aj.make_tiling(aj.Problem(16, 32, 16, bias_dtype="float32"), 1)
    mine.singleCoreN = 16
    host.save_tiling(mine, "mine.json")
    assert "fails" in cli(f"{line} {PLAIN} --tiling mine.json", 1).stdout


def test_what_a_kernel_prints_stays_out_of_the_json(cli):
    source = (ROOT / "kernels/multi_core.py").read_text()
    Path("own.py").write_text(source.replace("    mm.End()", "    mm.End()\n    print('done')"))
    result = cli(f"{TUNE} --shape 16x32x16 --bias-dtype float32 --kernel own.py:multi_core --json")
    assert json.loads(result.stdout)["status"] == "pass" and "done" in result.stderr


def test_no_output_replaces_the_kernel(cli):
    Path("own.cpp").write_text("// mine")
    result = cli(f"{TUNE} --shape 8x8x8 --kernel own.cpp:k --out own.cpp", 2)
    assert "also an input" in result.stderr and Path("own.cpp").read_text() == "// mine"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (PLAIN, "--shape"),
        ("--shape 8x8x8 --kernel none.py:k", "none.py"),
        ("--shape 8x8x8 --set bias=true", "go with --kernel"),
        (f"--shape 8x8x8 {PLAIN} --only x", "--only with --case"),
        (f"--shape 8x8x8 --shape 9x9x9 {PLAIN}", "sweep"),
        (f"--shape 8x8x8 {PLAIN} --set defines.X=1", "C++"),
        (f"--shape 8x8x8 {PLAIN} --template any", "own template"),
        (f"--case {ROOT}/suites/matmul_custom.toml", "--only"),
        ("--case t.csv", "only on a kernel"),
    ],
)
def test_unusable_options(cli, line, text):
    Path("t.csv").write_text("m,n,k\n8,8,8\n")
    assert text in cli(f"{TUNE} {line}", 2).stderr


@pytest.mark.skipif(not (shutil.which("clang++") or shutil.which("g++")), reason="needs a compiler")
def test_the_cpp_kernel_follows_a_dealt_winner(cli):
    cli(f"{TUNE} --shape 520x1100x32 --cores 4 --extras deal_tiles,swizzle=2x1 --out t.json")
    line = f"{TUNE} --tiling t.json --cores 4 --kernel {ROOT}/kernels/dealt_tiles.asc --json"
    for order in ("ofColumns=true diagonal=false", "ofColumns=false diagonal=true"):
        scalars = " ".join(f"--set scalars.{each}" for each in ("band=2", *order.split()))
        report = json.loads(cli(f"{line} {scalars}").stdout)
        assert report["given"][0]["failure"] is None and report["template"] == "mdl"


@pytest.mark.skipif(not (shutil.which("clang++") or shutil.which("g++")), reason="needs a compiler")
def test_a_constant_tiling_is_listed_with_the_blocks_that_ran(cli):
    Path("own.asc").write_text(CONSTANT)
    report = json.loads(cli(f"{TUNE} --shape 512x1024x64 --kernel own.asc --json").stdout)
    tilings = [one["tiling"] for one in report["ranking"] if one["name"] != "default"]
    assert {(t["baseM"], t["baseN"], t["baseK"]) for t in tilings} == {(64, 128, 32)}
