"""Every kernel of the first release still gives the bits that it gave then."""

import hashlib
import json
import runpy

import numpy as np
import pytest

import ascend_jit as aj
from tests.support import ROOT

RECORDED = json.loads((ROOT / "tests" / "release_bits.json").read_text())


def digest_of(path):
    """Of each result that the file's own program goes on to compare."""
    results = []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("assert_allclose", "assert_array_equal"):
            patch.setattr(np.testing, name, lambda result, *_, **__: results.append(result))
        patch.setattr(aj, "check_ranks", lambda _, ys, *__, **___: results.extend(ys) or True)
        runpy.run_path(str(path), run_name="__main__")
    assert results
    return hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in results)).hexdigest()[:16]


@pytest.mark.parametrize("name", RECORDED)
def test_bits(name):
    assert digest_of(ROOT / "kernels" / f"{name}.py") == RECORDED[name]
