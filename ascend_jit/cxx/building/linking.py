"""Objects into a shared library, beside the runtime that all such libraries share."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.cache import Product
from ascend_jit.cxx.building.compiling import Options, compile_source
from ascend_jit.cxx.building.errors import require_success
from ascend_jit.cxx.building.toolchain import INCLUDE, PACKAGE, Compiler

# runtime/library.cpp has a __wrap_ function for each.
_WRAPPED = (
    "memcpy", "memmove", "memset", "memcmp", "write", "fwrite", "read", "fread", "exit",
    "__assert_fail", "_ZNSo5writeEPKcl", "_ZNSi4readEPcl",
    "_ZNSt15basic_streambufIcSt11char_traitsIcEE5sgetnEPcl",
)  # fmt: skip
_FLAGS_BY_GOAL = {
    "program": ["-Wl,--no-undefined", "-Wl,--require-defined=main"],
    "kernels": ["-Wl,--no-undefined"],  # for Python to launch
    "shared": [],  # for a user's program to link to
}


class Built(NamedTuple):
    library: Path
    runtime: Path
    warnings: str = ""


def build(
    compiler: Compiler,
    sources: Sequence[Path],
    options: Options,
    goal: str,
    ending: str = "",
    libraries: Sequence[Path] = (),
) -> Built:
    """Compile and link. Whatever the cache holds is not made again."""
    with ThreadPoolExecutor(4) as pool:
        runtime = pool.submit(build_runtime, compiler)
        jobs = [pool.submit(compile_source, compiler, path, options, ending) for path in sources]
        objects = [job.result() for job in jobs]
    inputs = [*(str(product.path) for product in objects), *map(str, libraries)]
    contents = [*(product.path.name for product in objects), *map(cache.digest_of_file, libraries)]
    key = cache.digest(compiler.identity, contents, goal)
    library = cache.find_or_make(
        key, lambda: _linked(compiler, key, inputs, runtime.result(), goal)
    )
    return Built(library.path, runtime.result(), "".join(each.warnings for each in objects))


def _linked(compiler: Compiler, key: str, inputs: list[str], runtime: Path, goal: str) -> Product:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.so")
        link(compiler, inputs, runtime, path, goal)
        return cache.keep(key, Product(path, []))


def link(compiler: Compiler, inputs: Sequence[str], runtime: Path, output: Path, goal: str) -> None:
    """`inputs` are objects, libraries and the linker's flags. A program is a library too."""
    flags = [
        "-Wl,-Bsymbolic",  # or a function could give way to one of Python's with its name
        "-Wl,--emit-relocs",  # for running/kernel_types.py
        *(f"-Wl,--wrap={name}" for name in _WRAPPED),
        *_FLAGS_BY_GOAL[goal],
    ]
    step = compiler.run("-shared", "-pthread", *inputs, runtime, "-o", output, *flags)
    require_success(step, "The program does not link")


def build_runtime(compiler: Compiler) -> Path:
    """A process loads it before any user's library, which then finds it by its inner name."""
    key = cache.digest(compiler.identity, "runtime")
    return cache.find_or_make(key, lambda: _runtime(compiler, key)).path


def _runtime(compiler: Compiler, key: str) -> Product:
    with tempfile.TemporaryDirectory() as folder:
        whole, path = Path(folder, "runtime.cpp"), Path(folder, "runtime.so")
        sources = sorted(source.name for source in PACKAGE.glob("runtime/*.cpp"))
        whole.write_text("".join(f"#include <{name}>\n" for name in sources))  # one is quicker
        step = compiler.run(
            *("-std=c++17", "-O1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-w"),
            *("-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-I", PACKAGE / "runtime", "-I", INCLUDE),
            *(f"-Wl,-soname,libascend_jit_{cache.fingerprint()}.so", "-Wl,-Bsymbolic"),
            *(whole, "-o", path),
        )
        require_success(step, f"{compiler.command[0]} cannot build the runtime, which needs C++17")
        return cache.keep(key, Product(path, []))
