"""One source into one object file: preprocess it, rewrite the dialect, and compile that."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.cache import Product
from ascend_jit.cxx.building.device_bodies import PLACES, without_device_bodies
from ascend_jit.cxx.building.dialect import Side, rewritten
from ascend_jit.cxx.building.errors import as_written, require_success
from ascend_jit.cxx.building.tokens import users_parts
from ascend_jit.cxx.building.toolchain import INCLUDE, Compiler, binutil, run
from ascend_jit.files.text import read_bytes

MAX_SOURCE_BYTES = 2**26
_ON_DEVICE = ("-D__NPU_ARCH__=2201", "-D__CCE_AICORE__=220")
_MACROS = {
    "host": (),
    "vector": (*_ON_DEVICE, "-D__DAV_C220_VEC__=1", "-D__DAV_VEC__=1"),
    "cube": (*_ON_DEVICE, "-D__DAV_C220_CUBE__=1", "-D__DAV_CUBE__=1"),
}
_ASKS_FOR_KIND = re.compile(rb"__DAV_|g_coreType|SPLIT_CORE_")
_ASKS_FOR_DEVICE = re.compile(rb"__DAV_|__NPU_ARCH__|__CCE_AICORE__")
_ASKS_FOR_HEADER = re.compile(rb'__has_include\s*\(\s*["<]([^">\n\0]+)')
_COMMENT = re.compile(rb"//.*|/\*(?s:.*?)\*/")
_HOST_CODE = re.compile(r"<<<|\bmain\s*\(")
_WARNING = re.compile(  # with the lines that quote the source, and its notes
    r"^.*\bwarning: .*\n(?:(?!.*\bwarning: |In file included |\d+ warnings? gen).*\n)*", re.M
)
_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")

# Unoptimised, so that each access is made, and on its own line. runtime/ has the sanitizers' hooks.
_FLAGS = (
    "-O0", "-fPIC", "-fno-omit-frame-pointer", "-fno-strict-aliasing", "-frtti",
    "-ffunction-sections",  # so that every call has a relocation, for running/kernel_types.py
    "-fno-builtin-memcpy", "-fno-builtin-memmove", "-fno-builtin-memset", "-fno-builtin-memcmp",
    "-fsanitize=thread,integer-divide-by-zero,signed-integer-overflow,return",
)  # fmt: skip
# A compilation for the host alone runs no kernel, and often holds a golden loop.
_HOST_FLAGS = (
    "-O2", "-fno-optimize-sibling-calls", "-ffp-contract=off",
    "-fno-sanitize=signed-integer-overflow", "-fwrapv",  # only a kernel's overflow is reported
)  # fmt: skip
_CLANG_FLAGS = (
    "-gline-tables-only", "-gdwarf-4", "-ferror-limit=5",
    "-fdelayed-template-parsing",  # so that a template which is never used may name what we lack
    "-mllvm", "-tsan-instrument-read-before-write",
    "-Wno-parentheses-equality", "-Wno-unused-value",  # they mistake macros for written code
)  # fmt: skip
_GCC_FLAGS = ("-gdwarf-4", "-g1", "-fmax-errors=5", "-fno-gnu-unique", "-Wno-tsan")


class Options(NamedTuple):
    """The user's flags. Their paths must be absolute."""

    preprocessor: tuple[str, ...] = ()  # such as -I/folder and -DX=Y, each as one word
    compiler: tuple[str, ...] = ()  # such as -std=c++20 and -Wall, which the preprocessor gets too
    is_host: bool = False  # whether the file is known to hold no kernel code
    overrides: tuple[str, ...] = ()  # of our own flags, such as -O0 for the host


def compile_source(compiler: Compiler, source: Path, options: Options, ending: str = "") -> Product:
    """`ending` is C++ to add to the end of the source, after the preprocessor."""
    return _cached(compiler, source, options, ending, lambda made: made.product(ending))


def preprocess_source(compiler: Compiler, source: Path, options: Options) -> Product:
    """The text of the user's own files, once for each side on which it differs."""
    return _cached(compiler, source, options, None, _Compilation.users_text)


def _cached(
    compiler: Compiler,
    source: Path,
    options: Options,
    variant: str | None,
    make: Callable[["_Compilation"], Product],
) -> Product:
    source = source.absolute()
    read_bytes(source, MAX_SOURCE_BYTES)  # for its message, if there is no such file
    searched = [os.environ.get(name) for name in _SEARCH_VARIABLES]
    key = cache.digest(compiler.identity, source, options, variant, searched)

    def made() -> Product:
        started = time.time_ns()
        with tempfile.TemporaryDirectory() as folder:
            product = make(_Compilation(compiler, source, options, Path(folder)))
            is_settled = all(os.stat(file).st_mtime_ns not in range(started, time.time_ns())
                             for file in product.read)  # fmt: skip
            return cache.keep(key if is_settled else None, product, _shadows(product.read, options))

    return cache.find_or_make(key, made)


class _Compilation:
    """The vendor compiles a file three times. We do so only where its macros make a difference."""

    def __init__(self, compiler: Compiler, source: Path, options: Options, folder: Path) -> None:
        self._compiler, self._source, self._folder = compiler, source, folder
        self._options, self._read = options, dict[str, None]()
        self._failure = f"{source.name} does not compile"
        self._differs_from_hosts = False  # and yet there is no compilation for the host

    def product(self, ending: str) -> Product:
        texts = self._texts()
        unit = cache.digest(self._source, texts, ending)
        for side in texts.keys() - {"host"} or texts:  # the host may lack a kernel that it names
            texts[side] += ending
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(self._compile_side, texts, Side(side, unit)) for side in texts]
            (first, *others), outputs = zip(*(job.result() for job in jobs), strict=True)
        if self._differs_from_hosts:
            self._keep_inline_functions_apart(first)
        path = self._merged(first, others) if others else first
        return Product(path, [*self._read], _each_once(outputs))

    def users_text(self) -> Product:
        path, texts = self._folder / "users.txt", self._texts()
        parts = (
            text[start:end]
            for side, text in texts.items()
            if side != "host"
            for start, end in users_parts(text, [""], with_systems=False)
        )
        path.write_text("".join(parts), "latin-1")
        return Product(path, [*self._read])

    def _texts(self) -> dict[str, str]:
        """By side. The first is the one whose names the linker sees."""
        if self._options.is_host:
            return {"host": self._preprocess("host")}
        vector = self._preprocess("vector")
        texts, own = {"vector": vector}, _own_text(self._read)
        if _ASKS_FOR_KIND.search(own) and (cube := self._preprocess("cube")) != vector:
            texts["cube"] = cube
        if not _ASKS_FOR_DEVICE.search(own):
            return texts
        code = _COMMENT.sub(b"", self._source.read_bytes())
        has_kernels = "__global__" in vector or b"__aicore__" in code
        host = self._preprocess("host", may_fail=has_kernels and not _HOST_CODE.search(vector))
        is_different = any(line[:1] != "#" for line in {*host.split("\n")} ^ {*vector.split("\n")})
        if not has_kernels:
            return {"host": host}
        if is_different and _HOST_CODE.search(host):
            return {"host": host} | texts
        self._differs_from_hosts = is_different
        return texts

    def _preprocess(self, side: str, *macros: str, may_fail: bool = False) -> str:
        text, listing = self._folder / f"{side}.i", self._folder / f"{side}.d"
        step = self._compiler.run(
            *("-E", "-std=c++17", "-U_FORTIFY_SOURCE", *_MACROS[side], *macros),
            *(() if self._compiler.is_clang else ["-ftrack-macro-expansion=0"]),
            *("-isystem", INCLUDE),
            *(() if self._options.is_host else ["-include", "ascend_jit/dialect.h"]),
            *(*self._options.preprocessor, *self._options.compiler),
            *("-MD", "-MT", "x", "-MF", listing, "-o", text, "-x", "c++", self._source),
        )
        if step.returncode and may_fail:
            return ""
        require_success(step, self._failure)
        self._read |= dict.fromkeys(_files_in(listing))
        return text.read_text("latin-1")  # which keeps every byte, whatever the encoding

    def _compile_side(self, texts: dict[str, str], side: Side) -> tuple[Path, str]:
        try:
            return self._compile(texts[side.name], side)
        except InputError:
            if side.name != "host" or "vector" not in texts:
                raise
        marked = self._preprocess("host", *(f"-D{name}={name}" for name in PLACES))
        return self._compile(without_device_bodies(marked, texts["vector"]), side)

    def _compile(self, text: str, side: Side) -> tuple[Path, str]:
        path = self._folder / f"{side.name}.ii"
        path.write_text(rewritten(text, side), "latin-1")
        step = self._compiler.run(
            *("-c", "-std=c++17", *self._options.compiler, *_FLAGS),
            *(_HOST_FLAGS if side.name == "host" else ()),
            *(_CLANG_FLAGS if self._compiler.is_clang else _GCC_FLAGS),
            *self._options.overrides,
            *(str(path), "-o", str(path.with_suffix(".o"))),
        )
        require_success(step, self._failure)
        return path.with_suffix(".o"), as_written(step.stderr)

    def _keep_inline_functions_apart(self, path: Path) -> None:
        """Or the linker would choose between them and a host file's. Kernels must stay known."""
        symbols = run(binutil("nm"), "--portability", path).stdout
        kernels = set(re.findall(r"^_ZZ(\S+?)EN15AscendJitKernel", symbols, re.MULTILINE))
        inline = re.findall(r"^_Z(\S+) W", symbols, re.MULTILINE)
        listing = self._folder / "inline.txt"
        listing.write_text("".join(f"_Z{name}\n" for name in ["", *inline] if name not in kernels))
        step = run(binutil("objcopy"), f"--localize-symbols={listing}", "-R", ".group", path)
        require_success(step, self._failure)

    def _merged(self, first: Path, others: list[Path]) -> Path:
        """One object, in which the others keep their own functions under no name."""
        for path in others:
            step = run(binutil("objcopy"), "--wildcard", "-L", "*", "-R", ".group", path)
            require_success(step, self._failure)
        merged = self._folder / "merged.o"
        require_success(run(binutil("ld"), "-r", first, *others, "-o", merged), self._failure)
        return merged


def _each_once(outputs: Iterable[str]) -> str:
    """The warnings of a file's compilations, which mostly repeat each other."""
    warnings = (each for output in outputs for each in _WARNING.findall(output))
    return "".join(dict.fromkeys(warnings))


def _own_text(read: Iterable[str]) -> bytes:
    return b"\n".join(Path(file).read_bytes() for file in read if not is_systems(file))


def is_systems(file: str) -> bool:
    return file.startswith((f"{INCLUDE}/", "/usr/include/", "/usr/lib/")) or "/include/c++/" in file


def _files_in(listing: Path) -> list[str]:
    """The prerequisites of a rule for Make."""
    rule = os.fsdecode(listing.read_bytes()).partition(":")[2].replace("\\\n", " ")
    words = re.findall(r"(?:\\[ #]|[^ \n])+", rule)
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]


def _shadows(read: list[str], options: Options) -> Iterator[str]:
    """The files that would be found in place of a header, or that the sources ask after."""
    given = re.findall(r"^-(?:I|isystem|iquote)(.+)$", "\n".join(options.preprocessor), re.M)
    own = [file for file in read if not is_systems(file)]
    folders = {*given, *map(os.path.dirname, own)}
    names = {
        file.removeprefix(f"{folder}/")
        for file in read
        for folder in (*folders, str(INCLUDE))
        if file.startswith(f"{folder}/")
    }
    names.update(map(os.fsdecode, _ASKS_FOR_HEADER.findall(_own_text(read))))
    return (os.path.join(folder, name) for folder in folders for name in names)
