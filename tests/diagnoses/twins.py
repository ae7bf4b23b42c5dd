"""Each check has one kernel with a switch: wrong it is diagnosed, and right it is silent."""

import re
import warnings

import numpy as np
import pytest

import ascend_jit as aj
from tests.oracle import exact, small
from tests.support import hand_tiling, run_body, whole_product

A, B = small((32, 48), seed=1), small((48, 32), seed=2)
PRODUCT = exact(A, B)
TILING = hand_tiling(32, 32, 48)
HALVES = hand_tiling(32, 32, 48, share=(16, 32, 48))  # two cores, one above the other
MIX = {"cube_only": False}
BOTH = MIX | {"both_vectors": True}


def twins(code, *fragments, is_warning=False, is_located=True):
    """Make a test of `case(wrong)`, which checks its own result when `wrong` is False."""

    def decorate(case):
        def test(monkeypatch):
            with aj.checks(strict=True):
                case(False)
            messages = set()
            for threads in ("1", "3"):
                monkeypatch.setenv("ASCEND_JIT_THREADS", threads)
                diagnosis = _warning_of(case) if is_warning else _error_of(case)
                assert diagnosis.code == code, diagnosis
                messages.add(diagnosis.message)
            (message,) = messages
            for fragment in (*fragments, *(["ore ", ".py:"] * is_located)):
                assert fragment in message
            if is_warning:
                with aj.checks(strict=True):
                    error = _error_of(case)
                assert error.code == code
                assert not is_located or re.match(r"[^:]*ore \d+, [^:]*\.py:\d+", error.message)
                with aj.checks(strict=True, ignore=code):
                    case(True)

        return test

    return decorate


def _error_of(case):
    with warnings.catch_warnings(), pytest.raises(aj.AscendError) as caught:
        warnings.simplefilter("ignore", aj.AscendWarning)
        case(True)
    return caught.value


def _warning_of(case):
    with pytest.warns(aj.AscendWarning) as caught:
        case(True)
    return caught[0].message


def product_of(body=whole_product, tiling=TILING, **options):
    """C, after a launch on the usual A and B."""
    c = np.zeros((32, 32), np.float32)
    run_body(body, tiling, A.copy(), B, c, **options)
    return c


def check(body=whole_product, tiling=TILING, expected=PRODUCT, **options):
    np.testing.assert_array_equal(product_of(body, tiling, **options), expected)
