"""What the vendor's compiler does for a command line: an object, a library or a program."""

import json
import os
import re
import tempfile
from pathlib import Path

from ascend_jit.base.errors import InputError
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.cache import Product
from ascend_jit.cxx.building.command_line import CommandLine
from ascend_jit.cxx.building.compiling import compile_source
from ascend_jit.cxx.building.errors import require_success
from ascend_jit.cxx.building.linking import Built, build_runtime, link
from ascend_jit.cxx.building.programs import Settings, write_program
from ascend_jit.cxx.building.toolchain import Compiler, binutil, run
from ascend_jit.files.text import require_writable, write_bytes


def carry_out(compiler: Compiler, line: CommandLine, linker: Compiler | None = None) -> str:
    """Returns the compiler's warnings. `linker` is a project's own compiler, if that is to link."""
    if not (line.sources if line.goal == "object" else line.inputs):
        raise InputError("bad-argument", "There is nothing to build. Name a source file.")
    if line.goal == "object" and line.output and len(line.sources) > 1:
        raise InputError("bad-argument", "-c makes an object of each source, so drop -o.")
    if line.output:
        require_writable(line.output, map(Path, line.inputs))
    ending = _naming_the_chip(line.soc) if line.soc else ""
    objects = {path: compile_source(compiler, path, line.options, ending) for path in line.sources}
    if line.goal == "object":
        for source, product in objects.items():
            output = line.output or Path(f"{source.stem}.o")
            write_bytes(output, product.path.read_bytes())
            _write_rule(line, output, [product])
    else:
        inputs = [str(objects[x].path) if isinstance(x, Path) else x for x in line.inputs]
        if linker:  # it knows what its own objects need, such as its OpenMP
            inputs += line.compiler
        output = line.output or Path("a.out")
        _write_linked(compiler, linker or compiler, line, inputs, output)
        _write_rule(line, output, [*objects.values()])
    return "".join(product.warnings for product in objects.values())


def _naming_the_chip(soc: str) -> str:
    name = f"::ascend_jit::textOf({json.dumps(soc)})"
    call = f'::ascend_jit::call<bool>("device.built_for", {name})'
    return f"\nstatic const bool ascendJitChip = {call};\n"


def _write_rule(line: CommandLine, output: Path, products: list[Product]) -> None:
    if not (line.wants_rule and products):
        return
    read = [file for product in products for file in product.read]
    files = [*map(_for_make, dict.fromkeys([*read, *map(str, cache.own_files())]))]
    rules = [" \\\n  ".join([f"{_for_make(line.rule_target or str(output))}:", *files])]
    rules += (f"{file}:" for file in files if line.wants_empty_rules)
    write_bytes(line.rule_file or output.with_suffix(".d"), os.fsencode("\n".join([*rules, ""])))


def _for_make(file: str) -> str:
    return re.sub(r"([ #])", r"\\\1", file).replace("$", "$$")


def _write_linked(
    compiler: Compiler, linker: Compiler, line: CommandLine, inputs: list[str], output: Path
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "linked")
        if line.goal == "archive":
            objects = (each for each in inputs if each.endswith(".o"))
            require_success(run(binutil("ar"), "qcs", path, *objects), "The archive is not made")
        else:
            runtime = build_runtime(compiler)
            link(linker, inputs, runtime, path, line.goal)
        if line.goal == "program":
            write_program(output, Built(path, runtime), Settings(line.soc))
        else:
            write_bytes(output, path.read_bytes())
