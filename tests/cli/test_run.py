import json
from pathlib import Path

import numpy as np
import pytest

from ascend_jit import host
from ascend_jit.cli import progress
from ascend_jit.trial import emulating
from tests import oracle
from tests.support import hand_tiling

FILES = "run --shape 64x1024x96 --a a.bin --b b.bin --golden golden.bin"


@pytest.fixture
def golden(cli):
    """A case as the vendor's scripts write it. Change the array, and save it again."""
    a, b = oracle.draw((64, 96), "float16", 1), oracle.draw((96, 1024), "float16", 2)
    a.tofile("a.bin")
    b.tofile("b.bin")
    expected = a.astype(np.float32) @ b.astype(np.float32)
    expected.tofile("golden.bin")
    return expected


def test_the_report_has_the_check_the_tiling_and_the_speed(cli):
    text = cli("run --shape 1000x700x500 --bias-dtype float32").stdout
    assert all(word in text for word in ("PASS", "cores", "base block", "GFLOP/s"))


@pytest.mark.parametrize(
    "options",
    [
        "--dtype bf16 --out-dtype bf16 --bias-dtype fp32 --trans-a --a-format nz",
        "--dtype int8 --bias-dtype int32 --trans-b --b-format NZ --c-format NZ",
        "--dtype DT_FLOAT --out-dtype half --c-format ND_ALIGN --cores 48",
        "--out-dtype float16 --bias-dtype float16 --soc ascend910b4 --split-k",
        "--dtype int4 --trans-b --b-format NZ",
        "--dtype int4 --out-dtype half --bias-dtype int32 --trans-b --split-k",
        "--dtype int8 --out-dtype int8 --offset -7 --c-format NZ",
        "--dtype bf16 --out-dtype int8 --scale 2.5 --c-format ND_ALIGN",
        "--out-dtype int8 --scale 100000",
        "--dtype float32 --hf32",
        "--dtype float32 --hf32 away --trans-a",
        "--out-dtype bfloat16 --vendor-rule --max-mismatch 0.01",
    ],
)
def test_seeded_runs_pass(cli, options):
    report = json.loads(cli(f"run --shape 48x100x5000 --json {options}").stdout)
    assert (report["status"], report["check"]["elements"]) == ("pass", 4800)


def test_users_files_give_the_product(cli, golden):
    cli(f"{FILES} --out c.bin")
    a, b = (np.fromfile(f"{name}.bin", np.float16) for name in "ab")
    expected = oracle.product(a.reshape(64, 96), b.reshape(96, 1024))
    assert Path("c.bin").read_bytes() == expected.tobytes()


def test_stored_layouts_and_npy_files(cli):
    a, b = oracle.small((20, 33), "bfloat16", 1), oracle.small((33, 21), "bfloat16", 2)
    bias = oracle.small(21, "float16", 3)
    np.save("a.npy", np.asfortranarray(a))
    np.save("bias.npy", bias.astype(">f2"))
    oracle.as_input(b, True, "NZ").tofile("b.bin")
    files = "--a a.npy --b b.bin --bias bias.npy --out c.npy"
    cli(f"run --shape 20x21x33 --dtype bf16 --trans-b --b-format NZ --c-format ND_ALIGN {files}")
    expected = oracle.to_nd_align(oracle.exact(a, b, bias).astype(np.float32))
    np.testing.assert_array_equal(np.load("c.npy"), expected, strict=True)


def test_one_wrong_column_in_1024_fails_and_is_located(cli, golden):
    golden[:, 600] += 0.05
    golden.tofile("golden.bin")
    host.save_tiling(hand_tiling(64, 1024, 96, (32, 512, 96), (32, 64, 32)), "t.json")
    check = json.loads(cli(f"{FILES} --tiling t.json --json", 1).stdout)["check"]
    assert (check["rows"], check["columns"], check["cores"]) == ([[0, 63]], [[600, 600]], [2, 3])
    first = {"core": 2, "tile": [0, 1], "rows": [0, 31], "columns": [576, 639], "wrong": 32}
    assert check["tiles"][0] == first
    assert "columns 600" in cli(FILES, 1).stdout
    assert "PASS: 64 of 65536" in cli(f"{FILES} --vendor-rule").stdout
    cli(f"{FILES} --rtol 1e-3 --atol 1e-3", 1)
    cli(f"{FILES} --atol 0.06")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_stray_special_value_fails(cli, golden, value):
    golden[5, 7] = value
    golden.tofile("golden.bin")
    check = json.loads(cli(f"{FILES} --json", 1).stdout)["check"]
    assert (check["mismatches"], check["worst"]["expected"]) == (1, str(value))
    assert "row 5, column 7" in cli(f"{FILES} --rtol 0.1 --atol 0.1", 1).stdout


@pytest.mark.parametrize("out_dtype", ["float32", "float16", "bfloat16"])
def test_the_reference_catches_one_lost_product(cli, monkeypatch, out_dtype):
    def run_badly(problem, tiling, a, b, numerics, run_tiled=emulating.run_tiled):
        b = b.copy()
        b[-1, 3] = 0
        return run_tiled(problem, tiling, a, b)

    monkeypatch.setattr(emulating, "run_tiled", run_badly)
    report = json.loads(cli(f"run --shape 64x64x4096 --out-dtype {out_dtype} --json", 1).stdout)
    assert report["check"]["columns"] == [[3, 3]]


@pytest.mark.parametrize("value", [0.1, 1e-7, 300.0, np.inf, np.nan])
@pytest.mark.parametrize("out_dtype", ["float32", "float16"])
def test_constant_inputs_pass_although_their_errors_add_up(cli, value, out_dtype):
    np.full((16, 20000), value, np.float32).tofile("a.bin")
    cli(f"run --shape 16x16x20000 --dtype fp32 --out-dtype {out_dtype} --a a.bin --b a.bin")


def save_case(a, b, golden=None):
    """Write the files, and return the options that read them."""
    a.tofile("a.bin")
    b.tofile("b.bin")
    line = f"run --shape {len(a)}x{b.shape[1]}x{len(b)} --dtype {a.dtype} --a a.bin --b b.bin"
    if golden is None:
        return line
    np.save("golden.npy", golden)
    return f"{line} --golden golden.npy"


def uniform(low, high, k, dtype="float16"):
    rng = np.random.default_rng(0)
    return (rng.uniform(low, high, shape).astype(dtype) for shape in ((32, k), (k, 32)))


def test_sums_that_cancel_pass(cli):
    a, b = np.full((16, 4096), 0.1, np.float32), np.full((4096, 16), 0.3, np.float32)
    b[2048:] = -0.3131
    cli(save_case(a, b))
    a, b = uniform(0, 1, 4096)
    b[2048:] *= -1
    host.save_tiling(hand_tiling(32, 32, 4096, share=(32, 32, 2048)), "t.json")
    cli(f"{save_case(a, b)} --tiling t.json --out-dtype float16")


@pytest.mark.parametrize("low", [-10, 1])
def test_a_lost_k_tail_fails_at_long_k(cli, low):
    a, b = uniform(low, 10, 32768)
    cli(save_case(a, b, oracle.exact(a, b)))
    cli(save_case(a, b, a.astype(np.float32) @ b.astype(np.float32)))
    cli(save_case(a, b, oracle.exact(a[:, :-16], b[:-16])), 1)


def test_float32_inputs_rounded_to_half_fail(cli):
    a, b = uniform(-1, 1, 16384, "float32")
    cli(save_case(a, b, oracle.exact(a.astype(np.float16), b.astype(np.float16))), 1)


def test_outlier_channels_do_not_loosen_the_check(cli):
    a, b = uniform(-1, 1, 4096, "float32")
    a[:, :2] *= [1000, 0.001]
    b[:2] *= [[0.001], [1000]]
    cli(save_case(a, b, oracle.exact(a, b)))
    cli(save_case(a, b, oracle.exact(a, b) + np.eye(32) * 0.01), 1)


def test_blocks_of_different_scale_do_not_loosen_the_check(cli):
    a, b = (oracle.draw((128, 128), "float32", seed) for seed in (1, 2))
    scales = np.kron([[300, 0], [0, 1]], np.ones((64, 64))).astype(np.float32)
    a, b = a * scales, b * scales
    cli(save_case(a, b, oracle.exact(a, b)))
    cli(save_case(a, b, oracle.exact(a, b) * np.where(scales == 1, 1.001, 1)), 1)


def test_a_quantised_split_k_result_passes_an_unsplit_golden(cli):
    a, b = oracle.draw((32, 4096), "int8", 1), oracle.draw((4096, 32), "int8", 2)
    host.save_tiling(hand_tiling(32, 32, 4096, share=(32, 32, 1024)), "t.json")
    options = f"--tiling t.json --out-dtype half --scale {2**-10}"
    cli(f"{save_case(a, b, (oracle.exact(a, b) / 1024).astype(np.float16))} {options}")
    cli(
        f"{save_case(a, b, (oracle.exact(a[:, 32:], b[32:]) / 1024).astype(np.float16))} {options}",
        1,
    )


def test_an_infinite_input_does_not_excuse_a_finite_golden(cli):
    a, b = np.ones((16, 16), np.float16), np.ones((16, 16), np.float16)
    a[:, 0] = np.inf
    cli(save_case(a, b, np.zeros((16, 16), np.float32)), 1)


def test_a_tiling_alone_gives_the_shape_and_the_bias(cli):
    host.save_tiling(hand_tiling(20, 30, 40, isBias=1, stepKa=1, stepKb=1, depthA1=3), "t.json")
    assert "R13" in cli("run --tiling t.json", 1).stderr
    problem = json.loads(cli("run --tiling t.json --template norm --json").stdout)["problem"]
    assert (problem["n"], problem["bias_dtype"]) == (30, "float32")
    assert "also an input" in cli("tiling t.json --out t.json", 2).stderr
    Path("t.bin").write_bytes(bytes(200))
    assert "never filled" in cli("run --tiling t.bin", 1).stderr


def test_a_batch_runs_from_seeds_and_from_files(cli):
    report = json.loads(cli("run --shape 20x30x40 --batch 50 --bias-dtype fp32 --json").stdout)
    assert (report["check"]["elements"], report["batch"]["cores"]) == (30000, 17)
    a, b, bias = oracle.small((50, 20, 40)), oracle.small((50, 40, 30)), oracle.small(30, "float32")
    golden = oracle.exact(a, b, bias).astype(np.float32)
    line = "run --shape 20x30x40 --batch 50 --a a --b b --bias bias --golden golden"
    for name, array in {"a": a, "b": b, "bias": bias, "golden": golden}.items():
        array.tofile(name)
    assert "6000 bytes" in cli(line, 2).stderr
    assert "bias reused" in cli(f"{line} --shared-bias").stdout
    golden[7, 2, 3] += 1
    golden[40, 5, 6] += 2
    golden.tofile("golden")
    check = json.loads(cli(f"{line} --shared-bias --json", 1).stdout)["check"]
    assert (check["products"], check["cores"]) == ([[7, 7], [40, 40]], [2, 13])
    assert (check["worst_product"], check["rows"]) == (40, [[5, 5]])
    assert "products 7, 40" in cli(f"{line} --shared-bias", 1).stdout


def test_packed_int4_files_and_scale_files(cli):
    a, b = oracle.small((5, 8), "int8", 1), oracle.small((8, 6), "int8", 2)
    scales = np.float32([0.5, 1, 2, 4, 8, 16])
    (a[:, ::2] & 15 | a[:, 1::2] << 4).tofile("a.bin")
    np.save("b.npy", b.astype(oracle.TYPES["int4"]))
    (oracle.exact(a, b) * scales).astype(np.float16).tofile("golden.bin")
    scales.tofile("floats.bin")
    scales.view(np.uint32).astype(np.uint64).tofile("words.bin")
    line = "run --shape 5x6x8 --dtype int4 --out-dtype half --a a.bin --b b.npy --golden golden.bin"
    cli(f"{line} --scale floats.bin")
    cli(f"{line} --scale words.bin")
    cli(f"{line} --scale 0x3F800000", 1)
    assert "looks like a packed" in cli(f"{line} --scale {0x3F800000}", 2).stderr
    assert "also an input" in cli(f"{line} --scale floats.bin --out floats.bin", 2).stderr
    (scales * 0.01).astype(np.float64).tofile("doubles.bin")
    assert "float64" in cli(f"{line} --scale doubles.bin", 2).stderr
    cli("convert b.npy b.bin --to ND")
    assert "give a scale" in cli(line, 2).stderr
    cli("convert a.bin nz.bin --shape 5x8 --dtype int4 --to NZ")
    nz = oracle.to_nz(a, 64)
    assert Path("nz.bin").read_bytes() == (nz[..., ::2] & 15 | nz[..., 1::2] << 4).tobytes()


def test_hf32_fails_a_float32_golden(cli):
    a, b = uniform(-1, 1, 256, "float32")
    cli(f"{save_case(a, b, oracle.exact(a, b))} --hf32", 1)


def test_warnings_reach_the_json_report(cli):
    result = cli("run --shape 20x40x16 --c-format NZ --json")
    assert [w["code"] for w in json.loads(result.stdout)["warnings"]] == ["nz-result-unaligned"]
    assert "warning: [nz-result-unaligned]" in result.stderr


def test_long_runs_show_progress(cli, monkeypatch):
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    errors = cli("run --shape 64x64x64").stderr
    assert "Emulating: 100%" in errors
    assert "Checking: 100%" in errors


def test_an_illegal_tiling_is_a_wrong_kernel(cli):
    host.save_tiling(hand_tiling(64, 512, 128, base=(64, 512, 128)), "t.bin")
    assert "R8" in cli("run --tiling t.bin", 1).stderr


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        (f"{FILES} --dtype float32", ["24576 bytes", "has 12288", "2-byte"]),
        (f"{FILES} --out golden.bin", ["also an input"]),
        (f"{FILES} --out nowhere/c.bin", ["no folder"]),
        (f"{FILES} --bias-dtype float32", ["--bias"]),
        (f"{FILES} --rtol nan", ["finite"]),
        ("run --shape 4x4x4 --a missing.bin", ["missing.bin"]),
        ("run --shape 4x4x4 --a .", ["Cannot read"]),
        ("run --shape 4x4x4 --a objects.npy", ["holds object"]),
        ("run --shape 4x4x4 --a broken.npy", ["not a readable"]),
        ("run --shape 2x8x8 --a wide.npy", ["(8, 2)", "2 x 8"]),
        ("run --shape 4x4", ["MxNxK"]),
        ("run --shape 4x0x4", ["N is 0"]),
        ("run --shape 1000000x1000000x1000000", ["out-of-memory", "GiB"]),
        ("run --shape 4x4x4 --dtype float64", ["float64"]),
        ("run --shape 4x4x4 --cores 0", ["cores"]),
        ("run", ["--shape"]),
    ],
)
def test_unusable_input_is_explained(cli, golden, line, fragments):
    np.save("objects.npy", np.zeros((4, 4), object))
    np.save("wide.npy", np.zeros((8, 2), np.float16))
    Path("broken.npy").write_bytes(b"\x93NUMPY\x01\x00\x05\x00{'a':")
    errors = cli(line, 2).stderr
    assert all(fragment in errors for fragment in fragments), errors
    assert json.loads(cli(f"{line} --json", 2).stdout)["status"] == "error"


def test_strict_and_ignore(cli):
    line = "run --shape 20x32x16 --c-format NZ"
    assert "nz-result-unaligned" in cli(line).stderr
    assert "error: [nz-result-unaligned]" in cli(f"{line} --strict", 1).stderr
    assert cli(f"{line} --strict --ignore nz-result-unaligned").stderr == ""
    assert "Did you mean race?" in cli(f"{line} --ignore races", 2).stderr


def test_a_tiling_with_more_shares_than_cores_runs_once_they_are_dealt(cli):
    host.save_tiling(
        hand_tiling(64, 64, 32, (16, 16, 32), usedCoreNum=3, stepKa=1, stepKb=1), "t.json"
    )
    assert "PASS" in cli("run --tiling t.json --deals-shares").stdout
    assert "--deals-shares" in cli("run --tiling t.json", 1).stderr
    assert "needs a --tiling" in cli("run --shape 64x64x64 --deals-shares", 2).stderr
