"""Checking a case's result, and wording the verdict."""

import hashlib
from dataclasses import replace

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.host import TCubeTiling
from ascend_jit.regress.inputs import products_of
from ascend_jit.regress.mismatch import explain, map_of
from ascend_jit.regress.plan import CasePlan
from ascend_jit.regress.results import Result
from ascend_jit.trial.case import Case
from ascend_jit.verify.compare import Comparison, compare
from ascend_jit.verify.draw import Spread
from ascend_jit.verify.screen import is_clearly_right


def check(
    case: Case, plan: CasePlan, inputs: list[Array], result: Array, golden: Array | None
) -> Comparison | None:
    """The mismatches, if there are any."""
    is_drawn = not case.files and golden is None
    may_screen = is_drawn and plan.is_plain and not case.rule.is_fixed
    is_uniform = case.spreads[:2] == (Spread(), Spread())
    total = None
    for index, own in enumerate(products_of(case, inputs)):
        c = result if case.batches is None else result[index]
        if may_screen and is_clearly_right(plan.problem, own, c, plan.k_share, is_uniform):
            continue
        wanted = golden if golden is None or case.batches is None else golden[index]
        one = compare(plan.problem, own, c, wanted, case.rule, plan.k_share, numerics=plan.numerics)
        total = merged(total, one, index)
    return total


def merged(total: Comparison | None, one: Comparison, index: int) -> Comparison | None:
    """Add a product's or a rank's mismatches. The flags are those of the one with the most."""
    if not one.wrong_count:
        return total
    one = replace(one, worst_product=index, wrong_products=[index])
    if total is None:
        return one
    return replace(
        one if one.wrong_count > np.count_nonzero(total.wrong) else total,
        wrong_count=total.wrong_count + one.wrong_count,
        stray_nans=total.stray_nans + one.stray_nans,
        wrong_products=[*total.wrong_products, index],
    )


def judged(
    case: Case,
    mismatch: Comparison,
    elements: int,
    tolerance: str,
    tiling: TCubeTiling | None,
    stack: str,
) -> Result:
    text = explain(mismatch, elements, tolerance, tiling, stack)
    if mismatch.wrong_count <= case.rule.allowed_share * elements:
        return {"mismatches": mismatch.wrong_count, "notes": [f"Passed, although {text}"]}
    return {
        "status": "fail",
        "code": "mismatch",
        "message": text,
        "mismatches": mismatch.wrong_count,
        "map": map_of(mismatch.wrong),
    }


def hash_of(arrays: list[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    return digest.hexdigest()[:16]
