"""Hints from the text of a user's code. They only steer the drawing, and decide no result."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from ascend_jit.files.text import read_bytes
from ascend_jit.trial.case import Case
from ascend_jit.trial.cxx_code import CxxCode
from ascend_jit.trial.user_code import Code

_MAX_BYTES = 2**26
_MOST_CONSTANTS = 64
_CONSTANTS = range(8, 2**24)
_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_PYTHON_COMMENT = re.compile(rb'#[^\n]*|""".*?(?:"""|\Z)', re.DOTALL)
_PRODUCT = re.compile(rb"(?<![\w.])\d{1,8}[uUlL]*(?:\s*\*\s*\d{1,8}[uUlL]*){0,3}(?![\w.])")


def constants_in(case: Case) -> list[int]:
    """In the source's order. They hold any limit, tile or one shape that the operator has."""
    found: dict[int, None] = {}
    for text in _texts(case):
        for written in _PRODUCT.findall(text):
            factors = [int(digits) for digits in re.findall(rb"\d+", written)]
            found |= dict.fromkeys(n for n in (math.prod(factors), *factors) if n in _CONSTANTS)
    return [*found][:_MOST_CONSTANTS]


def speaks_of_products(case: Case) -> bool:
    return any(re.search(rb"(?i)matmul|mmad|gemm", text) for text in _texts(case))


def _texts(case: Case) -> Iterator[bytes]:
    """Without comments. An operator's host code comes first."""
    for code in (case.operator, case.kernel, case.call and case.call.tiling):
        if isinstance(code, Code):
            yield from (_PYTHON_COMMENT.sub(b"", source.text) for source in code.sources)
        elif isinstance(code, CxxCode):
            paths = [Path(file.path) for file in code.files]
            for path in sorted(paths, key=lambda path: "op_host" not in path.parts):
                if path.suffix != ".txt":
                    yield _COMMENT.sub(b"", read_bytes(path, _MAX_BYTES))
