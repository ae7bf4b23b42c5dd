"""The vector unit's own calls, on tensors in UB."""

from ascend_jit.ascendc.vector.arithmetic import (
    Abs,
    Add,
    Adds,
    Div,
    Duplicate,
    Exp,
    Gelu,
    LeakyRelu,
    Max,
    Maxs,
    Min,
    Mins,
    Mul,
    Muls,
    Relu,
    Sub,
)
from ascend_jit.ascendc.vector.cast import Cast
from ascend_jit.ascendc.vector.lanes import BinaryRepeatParams, UnaryRepeatParams

__all__ = [
    "Abs", "Add", "Adds", "BinaryRepeatParams", "Cast", "Div", "Duplicate", "Exp", "Gelu",
    "LeakyRelu", "Max", "Maxs", "Min", "Mins", "Mul", "Muls", "Relu", "Sub", "UnaryRepeatParams",
]  # fmt: skip
