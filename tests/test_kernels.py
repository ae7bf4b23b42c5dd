import runpy

import numpy as np
import pytest

import ascend_jit as aj
from kernels import multi_core, one_core, reuse, split_k
from tests.oracle import exact, small
from tests.support import ROOT

SHAPES = [
    (1, 1, 1),
    (1, 300, 70),
    (129, 257, 65),
    (500, 333, 1000),
    (16, 576, 16384),
    (16, 16, 1024),
]


@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_each_kernel_multiplies(m, n, k):
    a, b, bias = small((m, k), seed=1), small((k, n), seed=2), small(n, "float32")
    np.testing.assert_array_equal(one_core.launch(a, b, bias), exact(a, b, bias))
    np.testing.assert_array_equal(one_core.launch(a, b, bias, True), exact(a, b, bias))
    np.testing.assert_array_equal(multi_core.launch(a, b, bias), exact(a, b, bias))
    np.testing.assert_array_equal(split_k.launch(a, b), exact(a, b))


@pytest.mark.parametrize("extents", [(1, 1, 1, 1), (700, 100, 330, 50), (33, 200, 17, 260)])
def test_one_object_serves_two_layers(extents):
    x, w1, w2 = (small(extents[i : i + 2], seed=i) for i in range(3))
    expected = exact(exact(x, w1).astype(np.float16), w2).astype(np.float16)
    np.testing.assert_array_equal(reuse.launch(x, w1, w2), expected)


@pytest.mark.parametrize("script", sorted(ROOT.glob("kernels/*.py")), ids=lambda path: path.stem)
def test_each_script_checks_itself(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert "NumPy" in capsys.readouterr().out


@pytest.mark.parametrize("shape", SHAPES[-2:])
def test_the_split_k_shapes_do_split(shape):
    assert aj.make_tiling(aj.Problem(*shape), split_k=True).singleCoreK < shape[2]
