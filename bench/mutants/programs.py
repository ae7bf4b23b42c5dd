"""Running one mutant of a Python script, or of a C++ program."""

import contextlib
import ctypes
import io
import mmap
import os
import pickle
import re
import signal
import struct
import sys
import types
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.base.diagnoses import SILENCEABLE
from ascend_jit.cxx.building.compiling import Options
from ascend_jit.cxx.building.linking import build
from ascend_jit.cxx.building.toolchain import find_compiler
from ascend_jit.cxx.running import crossing, names
from bench.mutants.judge import recording
from bench.mutants.mutations import Mutant
from bench.mutants.rewriting import applied, is_switchable, with_switches
from bench.mutants.sources import Source

BUILDS = Path(__file__).resolve().parents[2] / "build" / "mutants"
_HANG_SECONDS = 120
_CHOSEN, _REACHED = 1, 2  # as in mutant.h


class Diagnosis(NamedTuple):
    code: str
    lines: frozenset[str]


class Run(NamedTuple):
    error: Diagnosis | None = None
    warnings: frozenset[Diagnosis] = frozenset()
    result: Hashable = None
    hazards: frozenset[Hashable] = frozenset()
    hangs: bool = False
    is_unusable: bool = False  # Python itself stops it, or it is no mutant that we meant


def _diagnosis(of: Any) -> Diagnosis:
    return Diagnosis(of.code, frozenset(re.findall(r"\.\w+:(\d+)", of.message)))


def _observed(main: Callable[[], int], is_judged: bool) -> Run:
    """A run with the checks as users have them, or one for the judge with them silenced."""
    error = status = record = None
    with contextlib.ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always")
        if is_judged:
            stack.enter_context(aj.checks(ignore=SILENCEABLE))
            record = stack.enter_context(recording())
        try:
            status = main()
        except aj.AscendError as raised:
            error = _diagnosis(raised)
    warned = (_diagnosis(w.message) for w in caught if issubclass(w.category, aj.AscendWarning))
    run = Run(error, frozenset(warned), hangs=bool(error) and error.code == "deadlock")
    if record:
        # A run that stopped had no chance to pair its flags or to reset its modes.
        hazards = (h for h in record.hazards() if not error or h[0] == "race")
        run = run._replace(result=(status, record.results.digest()), hazards=frozenset(hazards))
    return run._replace(is_unusable=status is NotImplemented)


class Script:
    """A Python program, which compares its own result with NumPy's."""

    def __init__(self, path: Path, source: Source, mutants: Sequence[Mutant]) -> None:
        self._path, self._source, self.mutants = path, source, mutants

    def run(self, mutant: Mutant | None, is_judged: bool) -> Run:
        text = applied(self._source, mutant) if mutant else self._source.text
        text = text.replace("np.empty(", "poisoned(").replace('"__main__"', '"__mutant__"')
        module = sys.modules["__mutant__"] = types.ModuleType("__mutant__")
        vars(module).update(poisoned=_poisoned, Bypass=_bypass(), __file__=str(self._path))

        def main() -> Any:
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    exec(compile(text, self._path, "exec"), vars(module))
            except aj.AscendError:
                raise
            except Exception as error:
                return 1 if isinstance(error, AssertionError) else NotImplemented
            return 0

        return _observed(main, is_judged)


def _poisoned(shape: Any, dtype: Any) -> Any:
    """In place of np.empty, whose memory may still hold an earlier run's right answer."""
    return np.full(shape, 77, dtype)


def _bypass() -> Callable[[ac.TQue], Any]:
    """As mutant.h has it."""
    waiting: dict[ac.TQue, deque[ac.LocalTensor]] = defaultdict(deque)
    return lambda que: types.SimpleNamespace(put=waiting[que].append, take=waiting[que].popleft)


class Program:
    """A C++ program with a `main`. It is built once, and each run is a copy of this process.

    `mutants` are those that it reaches. The process must have one thread, and nothing to print.
    """

    def __init__(
        self,
        path: Path,
        source: Source,
        mutants: Sequence[Mutant],
        flags: Sequence[str] = (),
        arguments: Sequence[str] = (),
    ) -> None:
        self._path, self._source, self._arguments = path, source, [path.stem, *arguments]
        header = Path(__file__).with_name("mutant.h")
        self._options = Options((f"-I{path.parent}", f"-include{header}", *flags))
        self._numbers = {mutant: number for number, mutant in enumerate(mutants)}
        self._table = mmap.mmap(-1, len(mutants) + 1, mmap.MAP_PRIVATE)
        os.environ["MUTANT_TABLE"] = str(ctypes.addressof(ctypes.c_char.from_buffer(self._table)))
        self._library = self._built(with_switches(source, mutants), "all")
        crossing.watch_signals_for_good()
        _observed(self._main(self._library), is_judged=True)  # which warms every cache
        self.mutants = [
            mutant
            for mutant, number in self._numbers.items()
            if self._table[number] & _REACHED or not is_switchable(mutant)
        ]
        self._alone: dict[Mutant, Path] = {}

    def run(self, mutant: Mutant | None, is_judged: bool) -> Run:
        if mutant and not is_switchable(mutant) and mutant not in self._alone:
            text = applied(self._source, mutant)
            self._alone[mutant] = self._built(text, str(self._numbers[mutant]))
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                signal.alarm(_HANG_SECONDS)
                self._table[self._numbers.get(mutant, -1)] = _CHOSEN
                main = self._main(self._alone.get(mutant, self._library))
                with open(writer, "wb") as pipe:
                    pickle.dump(_observed(main, is_judged), pipe)
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            answer = pipe.read()
        hangs = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGALRM
        return pickle.loads(answer) if answer else Run(hangs=hangs, is_unusable=not hangs)

    def _built(self, text: str, name: str) -> Path:
        copy = BUILDS / self._path.stem / name / self._path.name  # the cache goes by the path
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
        built = build(find_compiler(), [copy], self._options, "program")
        names.attach(str(built.runtime))
        return built.library

    def _main(self, library: Path) -> Callable[[], int]:
        def main() -> int:
            status, count = ctypes.c_int(), len(self._arguments)
            texts = (ctypes.c_char_p * (count + 1))(*map(os.fsencode, self._arguments))
            block = struct.pack("PlP", ctypes.addressof(status), count, ctypes.addressof(texts))
            crossing.enter(crossing.main_of(crossing.open_library(str(library))), block)
            return status.value

        return main
