"""The names that our headers declare, read from their text, since importing them is slow."""

import functools
import re
from collections import defaultdict

from ascend_jit.cxx.building.toolchain import INCLUDE

_NOISE = re.compile(r'//.*|"[^"\n]*"')
_INCLUDED = re.compile(r'#include "(ascend_jit/generated/\w+\.inc)"')
_OWN_NAMESPACE = "namespace ascend_jit {"  # whose names are not for users
_PARTS = re.compile(
    rf"{_OWN_NAMESPACE}|(?:class|struct|union) ([A-Z]\w*)[^;{{}}()]*\{{|[{{}}]"
    r"|ascend_jit::\w+|\b[A-Za-z]\w*[^\W_]\b"
)
_CAPITALISED = re.compile(r"[A-Z]\w{2,}")
_DECLARES = re.compile(r" ?[(=;\[]")  # what follows a member's name
# The classes that hold the members of the one that users name.
_BASES = {
    **dict.fromkeys(["TQue", "TQueBind", "TSCM"], ("Queue", "Reservation")),
    **dict.fromkeys(
        ["TilingContext", "InferShapeContext"], ("ContextWithShapes", "ExtendedKernelContext")
    ),
    "TBuf": ("Reservation",),
    **dict.fromkeys(["TPipe", "TBufPool"], ("Dealer",)),
    **dict.fromkeys(["Matmul", "MatmulImpl", "MatmulClient"], ("MatmulObject",)),
    "MultiCoreMatmulTiling": ("MatmulApiTilingBase",),
    "BatchMatmulTiling": ("MatmulApiTilingBase",),
    "MatmulApiTiling": ("MatmulApiTilingBase",),
}


def names_in(owner: str) -> set[str]:
    """The members of a class, as a compiler spells it; or else the names outside any class."""
    scopes = _scopes()
    name = owner.partition("<")[0].rpartition("::")[2].split(" ")[-1]
    members = [scopes.get(each, set()) for each in (name, *_BASES.get(name, ())) if each]
    return set().union(*members) or scopes[""]


@functools.cache
def _scopes() -> dict[str, set[str]]:
    scopes = defaultdict[str, set[str]](set)
    for header in INCLUDE.rglob("*.h"):
        text = _INCLUDED.sub(lambda match: (INCLUDE / match[1]).read_text(), header.read_text())
        blocks: list[str | None] = []  # a class's name, or None for other braces
        for match in _PARTS.finditer(_NOISE.sub("", text)):
            if match[0] == "}":
                del blocks[-1:]
            elif match[0] == _OWN_NAMESPACE:
                blocks.append("ascend_jit")
            elif match[0].endswith("{"):
                if not any(blocks):
                    scopes[""].update(filter(_CAPITALISED.fullmatch, [match[1] or ""]))
                blocks.append(match[1])
            elif not any(blocks):
                scopes[""].update(filter(_CAPITALISED.fullmatch, [match[0]]))
            elif blocks[-1] and _DECLARES.match(match.string, match.end()):
                scopes[blocks[-1]].add(match[0])
    return scopes
