"""How many base blocks of A and B are loaded into L1 at a time."""

from typing import NamedTuple

from ascend_jit.host.enums import MatrixTraverse
from ascend_jit.host.tiler.request import Extents, Request


class Loads(NamedTuple):
    step: int
    k_step: int
    depth: int


class L1Plan(NamedTuple):
    a: Loads
    b: Loads
    iterate_order: int


def choose_l1_plan(request: Request, share: Extents, base: Extents) -> L1Plan:
    return L1Plan(Loads(1, 1, 2), Loads(1, 1, 2), int(request.traverse is MatrixTraverse.FIRSTN))
