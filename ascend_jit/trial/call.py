"""What a case passes to a user's kernel or operator, beyond a product's A, B and bias."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ascend_jit.trial.attachments import Attachment
from ascend_jit.trial.user_code import Code
from ascend_jit.verify.draw import Spread
from ascend_jit.verify.tolerance import Rule

OTHER_OPERATOR = "other-operator"  # the code of an msopst case that is for another, and is skipped


class TensorSpec(NamedTuple):
    """An input or an output. Without values, files or a generator, an input is drawn."""

    name: str
    shape: tuple[int, ...] | None = None  # one rank's, before NZ pads it; None if it is inferred
    dtype: str | None = None
    format: str = "ND"
    spread: Spread = Spread()
    values: tuple[float, ...] | None = None  # an input's, or what an output starts with
    files: tuple[Attachment, ...] = ()  # an input's data or an output's golden; one, or one a rank
    generator: Code | None = None
    rule: Rule = Rule()
    is_listed: bool = False  # it is one of a list of tensors, which share its name
    is_absent: bool = False

    def packed(self) -> "TensorSpec":
        return self._replace(files=tuple(file.packed() for file in self.files))


class Call(NamedTuple):
    """A case in the long form has inputs and outputs here, and no `Problem`."""

    inputs: tuple[TensorSpec, ...] = ()
    outputs: tuple[TensorSpec, ...] = ()
    sizes: Mapping[str, int] = {}
    stated: Mapping[str, Any] = {}  # those of `Problem`'s other fields that the case gives
    scalars: Mapping[str, Any] = {}
    attributes: Mapping[str, Any] = {}
    workspace: int = 0  # bytes for a kernel's own use, after the system's
    tiling: Code | Attachment | None = None  # a function, or the bytes themselves
    msopst_ops: tuple[str, ...] = ()  # in an msopst case: its `op`, and then the file's others

    def packed(self) -> "Call":
        """With the contents of its files."""
        tiling = self.tiling.packed() if isinstance(self.tiling, Attachment) else self.tiling
        inputs, outputs = (tuple(t.packed() for t in own) for own in (self.inputs, self.outputs))
        return self._replace(inputs=inputs, outputs=outputs, tiling=tiling)
