"""What stands in for an installed operator: aclnn functions that lead back to its project.

A caller holds only the project's place. The project is built as the caller runs, so an edit to its
tiling function or its kernel needs no new caller.
"""

import functools
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.chips import Chip
from ascend_jit.cxx.aclnn.signatures import Signature, signatures_of
from ascend_jit.cxx.aclnn.sources import definitions_of, headers_of
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.compiling import Options, compile_source
from ascend_jit.cxx.building.errors import require_success
from ascend_jit.cxx.building.toolchain import binutil, find_compiler, run
from ascend_jit.cxx.operators.loading import Host
from ascend_jit.cxx.operators.project import Project
from ascend_jit.files.text import write_bytes
from ascend_jit.mc2.stages import Implementation


class Installed(NamedTuple):
    """A folder in the cache, laid out as CANN's `opp` is."""

    root: Path

    @property
    def headers(self) -> Path:
        return self.root / "vendors/customize/op_api/include"

    @property
    def library(self) -> Path:
        return self.root / "vendors/customize/op_api/lib/libcust_opapi.a"


class Bound(NamedTuple):
    """A first stage, and the operator behind it."""

    implementation: Implementation
    signature: Signature


def install(folders: Sequence[Path], flags: Sequence[str], chip: Chip) -> Installed:
    """Make the aclnn functions of every operator in these projects. `flags` are for both sides."""
    signatures: dict[str, Signature] = {}
    homes: dict[str, str] = {}
    for folder in dict.fromkeys(map(os.path.abspath, folders)):
        host = _host(folder, tuple(flags))
        if not host.names:
            host.operator()  # for its message
        for name in host.names:
            implementation = host.operator(name).implementation
            prototype = implementation.prototype
            if homes.setdefault(prototype.name, folder) != folder:
                raise InputError(
                    "bad-project",
                    f"{homes[prototype.name]} and {folder} both define {name}. Give --op only one.",
                )
            if len(host.names) == 1:  # of several, the caller may not need this one
                implementation.try_kernel(chip)
            for each in signatures_of(prototype):
                signatures[json.dumps([folder, flags, name, _outline(each)])] = each
    installed = Installed(cache.folder_for(cache.digest(signatures)))
    if not installed.library.exists():
        _write(installed, signatures)
    return installed


def _write(installed: Installed, signatures: dict[str, Signature]) -> None:
    """The library comes last, so that it stands for a whole folder."""
    for folder in (installed.headers, installed.library.parent):
        folder.mkdir(parents=True, exist_ok=True)
    for name, text in headers_of(signatures.values()).items():
        write_bytes(installed.headers / name, text.encode())
    write_bytes(source := installed.root / "aclnn.cpp", definitions_of(signatures).encode())
    options = Options(is_host=True, overrides=("-g0",))  # so that a diagnosis names the caller
    compiled = compile_source(find_compiler(), source, options)
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, installed.library.name)
        require_success(run(binutil("ar"), "qcs", archive, compiled.path), "ar has failed")
        write_bytes(installed.library, archive.read_bytes())


@functools.cache
def bound_by(facts: bytes) -> Bound:
    """`facts` are those that `install` gave a first stage."""
    folder, flags, name, outline = json.loads(facts)
    implementation = _implementation(folder, tuple(flags), name)
    for each in signatures_of(implementation.prototype):
        if _outline(each) == outline:
            return Bound(implementation, each)
    raise InputError(
        "bad-program",
        f"{name}'s parameters in {folder} have changed since this program was built. Run "
        "`ascend-jit cc --op` or `ascend-jit env --op` again, and build it anew.",
    )


def _outline(signature: Signature) -> list[str]:
    return [signature.first, *(f"{formal.c_type} {formal.name}" for formal in signature.formals)]


@functools.cache
def _host(folder: str, flags: tuple[str, ...]) -> Host:
    return Host(Project(Path(folder), [*flags]))


@functools.cache
def _implementation(folder: str, flags: tuple[str, ...], name: str) -> Implementation:
    return _host(folder, flags).operator(name).implementation
