"""pytest cases in the manner of pyasc's, with torch tensors on "npu". A child process runs them."""

import asc.lib.runtime as rt
import pytest
import torch
from asc.runtime import config

from tests.pyasc.programs import matmuls


@pytest.fixture(params=[config.Backend.Model, config.Backend.NPU])
def device(request):
    config.set_platform(request.param)
    return "npu" if config.Backend(request.param) == config.Backend.NPU else "cpu"


def workspace(device):
    return torch.zeros(16 * 1024 * 1024, dtype=torch.uint8, device=device)


def test_hand_tiling(device):
    a, b = (torch.rand((256, 256), dtype=torch.float32, device=device) for _ in "ab")
    c = torch.zeros_like(a)
    matmuls.wrapped_kernel[16, rt.current_stream()](
        a, b, c, matmuls.hand_tiling(), workspace(device)
    )
    assert torch.allclose(c, torch.matmul(a, b), atol=1e-3)


def test_mix(device):
    a = torch.randint(-5, 5, (512, 512), device=device).to(torch.float16)
    b = torch.randint(-5, 5, (1024, 512)).to(torch.float16).to(device).T  # not contiguous
    c = torch.empty((512, 1024), device=device)
    tiling = matmuls.tiling_of(matmuls.tiler_for(512, 1024, 512, 48, c_position="GM"))
    matmuls.mix_kernel[24, rt.current_stream()](a, b, c, tiling, workspace(device))
    assert torch.equal(c.cpu(), a.float() @ b.float())


def test_the_spellings_of_npu():
    import torch_npu

    ones = torch.ones(2, device=torch.device("npu:0")).npu().to("npu").to(device="npu:1")
    torch_npu.npu.synchronize()
    assert ones.tolist() == [1, 1] and torch.npu.is_available()
    with pytest.raises(AttributeError, match="npu_rms_norm is not emulated"):
        torch_npu.npu_rms_norm(ones)


def test_bfloat16_is_refused():
    a = torch.zeros(16, dtype=torch.bfloat16)
    with pytest.raises(TypeError, match="`a` is bfloat16"):
        matmuls.mix_kernel[1](a, a, a, matmuls.hand_tiling(), workspace("npu"))


def test_the_seed_was_set_as_torch_was_imported():
    assert torch.initial_seed() == 7
