import json
from pathlib import Path

import numpy as np
import pytest

from tests import oracle


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "int8"])
def test_a_round_trip_through_every_format(cli, dtype):
    nd = oracle.draw((21, 45), dtype)
    nd.tofile("nd.bin")
    options = f"--shape 21x45 --dtype {dtype}"
    cli(f"convert nd.bin nz.bin --to nz {options}")
    cli(f"convert nz.bin aligned.bin --from NZ --to ND_ALIGN {options}")
    cli(f"convert aligned.bin back.bin --from nd_align --to ND {options}")
    assert Path("nz.bin").read_bytes() == oracle.to_nz(nd).tobytes()
    assert Path("aligned.bin").read_bytes() == oracle.to_nd_align(nd).tobytes()
    assert Path("back.bin").read_bytes() == nd.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_npy_files_state_their_own_type_shape_and_c0(cli, dtype):
    nd = oracle.draw((21, 45), dtype)
    np.save("nd.npy", nd)
    report = json.loads(cli("convert nd.npy nz.npy --to NZ --c0 16 --json").stdout)
    assert (report["target"]["dtype"], report["target"]["stored_shape"]) == (dtype, [3, 2, 16, 16])
    assert "C0 = 16" in cli("convert nz.npy x --from NZ --to ND --shape 21x45 --c0 8", 2).stderr
    cli("convert nz.npy back.bin --from NZ --to ND --shape 21x45")
    assert Path("back.bin").read_bytes() == nd.tobytes()


def test_assumptions_are_stated(cli):
    np.zeros(512, np.float32).tofile("x.bin")
    assert (
        "--c0 16" in cli("convert x.bin y.bin --from NZ --to ND --shape 16x32 --dtype fp32").stdout
    )
    assert "float16 was assumed" in cli("convert x.bin y.bin --to NZ --shape 32x32").stdout


def test_a_failure_leaves_the_target_alone(cli):
    Path("x.bin").write_bytes(bytes(100))
    Path("y.bin").write_bytes(b"precious")
    errors = cli("convert x.bin y.bin --to NZ --shape 8x8", 2).stderr
    assert "128 bytes" in errors
    assert "has 100" in errors
    assert "--shape" in cli("convert x.bin y.bin --to NZ", 2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["x.bin", "y.bin"]
    assert Path("y.bin").read_bytes() == b"precious"
