import json

import numpy as np
import pytest

from ascend_jit.ops import mc2
from tests.oracle import exact, small

SCATTER = "run --op matmul_reduce_scatter --ranks 2 --shape 4x16x256"
pytestmark = pytest.mark.filterwarnings("default:.*unsupported-bias")


@pytest.mark.parametrize(
    ("options", "ranks", "shape"),
    [
        ("--op all_gather_matmul --cores 2", 8, [8, 320, 24]),
        ("--op MatmulReduceScatter --ranks 4 --dtype bf16 --bias-dtype bf16", 4, [4, 10, 24]),
        ("--op all-reduce --ranks 1 --trans-b --bias-dtype half --shared-bias", 1, [1, 40, 24]),
    ],
)
def test_each_rank_is_checked(cli, options, ranks, shape):
    report = json.loads(cli(f"run --shape 40x24x256 {options} --json").stdout)
    assert [rank["status"] for rank in report["check"]["ranks"]] == ["pass"] * ranks
    assert (report["version"], report["shapes"]["y"]) == (1, shape)
    assert report["check"]["elements"] == np.prod(shape)
    assert [w["code"] for w in report["warnings"]] == ["unsupported-bias"] * (ranks == 4)


def test_a_wrong_rank_is_named(cli, monkeypatch):
    def spoiled(*arguments, right=mc2.run_fused):
        ys, gathered = right(*arguments)
        ys[1][1, 3] = np.nan
        return ys, gathered

    monkeypatch.setattr(mc2, "run_fused", spoiled)
    text = cli(SCATTER, status=1).stdout
    assert "1 of 2 ranks differ" in text and "Rank 1: 1 of 32" in text and "nan at [1, 3]" in text
    assert json.loads(cli(f"{SCATTER} --json", status=1).stdout)["status"] == "fail"


def test_files_stack_the_ranks_or_come_one_for_each(cli):
    x1s, x2s, bias = small((2, 4, 256), seed=1), small((2, 256, 16), seed=2), small(16, seed=3)
    x1s.tofile("a.bin")
    bias.tofile("bias.bin")
    for rank in range(2):
        np.save(f"b{rank}.npy", x2s[rank])
    once = (exact(x1s[0], x2s[0]) + exact(x1s[1], x2s[1], bias)).reshape(2, 2, 16)
    np.save("once.npy", once)
    np.save("twice.npy", once + bias)
    line = SCATTER + " --a a.bin --b b{rank}.npy --bias bias.bin --shared-bias"
    cli(line + " --golden twice.npy --out y{rank}.bin")
    np.testing.assert_array_equal(np.fromfile("y1.bin", np.float16), (once + bias)[1].ravel())
    assert "1 times the bias" in cli(f"{line} --golden once.npy --out y.npy", status=1).stdout
    np.testing.assert_array_equal(np.load("y.npy"), once + bias)
    assert "a.bin" in cli(line.replace("--ranks 2", "--ranks 4"), status=2).stderr


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("--ranks 16 --shape 32x16x256", "2, 4 or 8"),
        ("--ranks 0", "2, 4 or 8"),
        ("--ranks 8", "do not divide"),
        ("--shape 4x16x128", "256 to 65,534"),
        ("--shape 2000000000x2000000x256", "GiB"),
        ("--dtype int8", "float16 or bfloat16"),
        ("--out-dtype float32", "--out-dtype"),
        ("--trans-a", "transposed A"),
        ("--b-format NZ", "ND"),
        ("--batch 2 --offset 0", "--batch or --offset"),
        ("--shared-bias", "--bias-dtype"),
        ("--shared-bias --bias b{rank}.bin", "one --bias file"),
        ("--cores 48", "1 to 24"),
        ("--op broadcast", "all_gather_matmul"),
        ("--op matmul", "--ranks needs"),
    ],
)
def test_unusable_options(cli, options, text):
    assert text in cli(f"{SCATTER} {options}", status=2).stderr


def test_files_may_concatenate_the_ranks_and_one_golden_serves_an_all_reduce(cli):
    x1s, x2s = small((2, 4, 256), seed=1), small((2, 256, 16), seed=2)
    whole = exact(x1s[0], x2s[0]) + exact(x1s[1], x2s[1])
    np.save("a.npy", np.concatenate(x1s))
    np.save("b.npy", x2s)
    np.save("y.npy", whole)
    np.save("wrong.npy", whole[::-1])
    whole.astype(np.float16).tofile("y.bin")
    for line in (SCATTER, SCATTER.replace("reduce_scatter", "all_reduce")):
        for golden, status in (("y.npy", 0), ("y.bin", 0), ("wrong.npy", 1)):
            cli(f"{line} --a a.npy --b b.npy --golden {golden}", status=status)


@pytest.mark.parametrize(("option", "rows", "fix"), [("b", 256, "{rank}"), ("bias", 1, "--shared")])
def test_one_ranks_file_is_named_as_such(cli, option, rows, fix):
    small((rows, 16)).tofile("one.bin")
    np.save("one.npy", small((rows, 16)))
    for name in ("one.bin", "one.npy"):
        text = cli(f"{SCATTER} --{option} {name}", status=2).stderr
        assert "one rank's" in text and fix in text
