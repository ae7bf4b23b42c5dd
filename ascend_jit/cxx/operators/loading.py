"""`load_operator`: an operator project's folder, as the function that calls the operator."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.cxx.building.linking import build
from ascend_jit.cxx.building.toolchain import find_compiler
from ascend_jit.cxx.library import loading, users_flags
from ascend_jit.cxx.operators import definitions
from ascend_jit.cxx.operators.layouts import Side
from ascend_jit.cxx.operators.project import Project
from ascend_jit.cxx.operators.variants import Variants
from ascend_jit.cxx.running import names
from ascend_jit.mc2.operators import Operator, snake_case
from ascend_jit.mc2.stages import Implementation


class Host:
    """A project's `op_host/`, built and loaded. `names` are those of its operators."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._side = Side(find_compiler(), (*project.host_sources,), project.host_options())
        built = build(*self._side, "kernels")
        with loading:
            names.attach(str(built.runtime))
            parts = definitions.parts_of(built.library)
        self._library = built.library
        self.names = sorted({part.owner for part in parts if part.role == "OpDef"})

    def operator(self, name: str | None = None) -> Operator:
        """`name` is its class's, or that in snake case. A project with only one needs none."""
        matches = [each for each in self.names if name in (None, each, snake_case(each))]
        if len(matches) != 1:
            lacks = "has several operators" if name is None else f"has no {shorten(name)}"
            fault = f"{lacks}. Name one of: {', '.join(self.names)}"
            none = "has no operator. Register its OpDef with OP_ADD, in a .cpp file of op_host/"
            raise InputError(
                "bad-project", f"{self._project.folder} {fault if self.names else none}."
            )
        declared = definitions.declared_in(self._library, matches[0])
        variants, sources = Variants(self._project, self._side, declared), self._project.sources
        return Operator(
            Implementation(declared.prototype, variants.kernel_for, sources, variants.try_kernel)
        )


def load_operator(
    folder: str | os.PathLike[str],
    name: str | None = None,
    defines: Mapping[str, Any] | None = None,
    include: Iterable[str | os.PathLike[str]] = (),
    auto_sync: bool = True,
) -> Operator:
    """Build the project with `op_host/` and `op_kernel/` in `folder`, and return its operator.

    Call that with the inputs and outputs in their declared order, and the attributes by name. The
    kernel is built when a call first needs it for some types and tiling key. `name` chooses among
    several operators. `defines`, `include` and `auto_sync` are as for `load`, and apply to the
    host and the kernel. A project that does not compile raises an `InputError`.
    """
    flags = users_flags("load_operator", folder, defines, include, auto_sync)
    return Host(Project(Path(folder), flags)).operator(name)
