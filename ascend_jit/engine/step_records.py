"""A high-level vector call as integers: a count of steps, and then each step's record."""

from typing import NamedTuple

from ascend_jit.engine.instructions import ROUTINE_SCRATCH, SHADOW

SCRATCH = 5  # as a place's base. The bases before it are the operands
VALUE_BYTES = 8  # the scratch starts with the value
SCRATCH_BYTES = ROUTINE_SCRATCH - SHADOW  # its bytes have states too
MAP, MAP_SCALAR, MOVE, UNPACK = range(4)


class Place(NamedTuple):
    """Where a step finds a matrix, in bytes. A stride of 0 repeats a row or an element."""

    base: int
    offset: int
    pitch: int  # between rows
    stride: int  # between the elements of a row


class Step(NamedTuple):
    """One pass over `rows` x `lanes` elements.

    MAP applies a lane function, and MAP_SCALAR does with one second element for each row. MOVE
    copies elements, and UNPACK applies a lane function to pairs of int4.
    """

    kind: int
    function: int
    rows: int
    lanes: int
    target: Place
    first: Place
    second: Place
