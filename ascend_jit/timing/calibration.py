"""`Calibration`: the model's fitted constants, and the file that keeps them."""

import functools
import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.files.text import open_text, write_bytes
from ascend_jit.timing.coverage import Coverage
from ascend_jit.timing.error_classes import OUTSIDE, ErrorClass
from ascend_jit.timing.model.records import CONSTANTS, Constants, Records

FORMAT_NAME, FORMAT_VERSION = "ascend-jit-calibration", 1
BUILT_IN = Path(__file__).with_name("calibration.json")
_MAX_BYTES = 2**20
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
APART = 0.05  # the least gap at which the order of two times is checked
_RANGE = 4.0  # a constant stays within this factor of its default
# Files of earlier releases lack these, and take them from the built-in calibration.
_LATER_CONSTANTS = Constants._fields[Constants._fields.index("basic_setup_cycles") :]
_UNMEASURED_ERROR = 0.25  # about that of the worst classes, before they had measurements

LEAST = Constants(*(value / _RANGE for value in Constants()))._replace(float32_cost=1.0)
MOST = Constants(*(value * _RANGE for value in Constants()))._replace(l2_usable=1.0)
MOST = MOST._replace(one_core_setup_us=MOST.constant_setup_us)  # one core may be as slow as all


class Accuracy(NamedTuple):
    """The relative errors of some predictions."""

    rows: int
    median: float
    mean: float
    pairs: int  # of one study's times that are over 5% apart
    pairs_in_order: int


@dataclass(frozen=True)
class Calibration:
    """The model's constants, what they were fitted to, and how well they predict it."""

    constants: Constants = field(default_factory=Constants)
    coverage: Coverage = field(default_factory=Coverage, repr=False)
    # For "tiled" and "library" measurements: "before" the fit, "fitted", and "held_out" of it.
    accuracy: dict[str, dict[str, Accuracy]] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()  # on the measurements that the fit left out
    # The median error of each class that has enough measurements, with their sources left out.
    class_errors: dict[str, float] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        bounded = zip(Constants._fields, self.constants, LEAST, MOST, strict=True)
        for name, value, least, most in bounded:
            if not isinstance(value, int | float) or not least <= value <= most:
                raise InputError(
                    "bad-calibration", f"{name} is {shorten(value)}; use {least:g} to {most:g}."
                )

    @functools.cached_property
    def record(self) -> Records:
        """The constants as the one NumPy record that the jitted model reads."""
        return np.array([self.constants], CONSTANTS)

    def error(self, kind: str = "tiled") -> float:
        """The median error on measurements held out of the fit, but no less than `APART`.

        It is relative. `kind` is "tiled", or "library" for the vendor's operator.
        """
        figures = self.accuracy.get(kind) or _read_cached(BUILT_IN).accuracy[kind]
        return max((figures.get("held_out") or figures["fitted"]).median, APART)

    def knows(self, which: ErrorClass) -> bool:
        """Whether its own measurements, or the built-in ones, give an error for this class."""
        return str(which) in self.class_errors | _read_cached(BUILT_IN).class_errors

    def error_of(self, which: ErrorClass, is_outside: bool) -> float:
        """The typical relative error of a prediction of this class, but no less than `APART`."""
        errors = _read_cached(BUILT_IN).class_errors | self.class_errors
        error = errors.get(str(which), _UNMEASURED_ERROR)
        if str(which) not in self.class_errors:
            error = max(error, self.error(which.kind))
        if is_outside and str(which) in errors:  # the two are taken to be independent
            return round(math.hypot(max(error, APART), errors.get(OUTSIDE, _UNMEASURED_ERROR)), 4)
        return max(error, APART)

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "constants": self.constants._asdict(),
            "coverage": {
                "features": sorted(self.coverage.features),
                "least": self.coverage.least,
                "most": self.coverage.most,
            },
            "accuracy": {
                kind: {stage: figures._asdict() for stage, figures in stages.items()}
                for kind, stages in self.accuracy.items()
            },
            "class_errors": self.class_errors,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, for `load` or for any `calibration` parameter."""
        write_bytes(path, json.dumps(self.to_dict(), indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The calibration in a JSON file, as `save` and `ascend-jit calibrate` write it."""
        text = open_text(path, _MAX_BYTES).read()
        try:
            document = json.loads(text)
            return cls(*_parts(document), class_errors=_class_errors(document))
        except InputError as error:
            error.locate(str(path))
            raise
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
            raise InputError(
                "bad-calibration",
                f"{path} is no calibration: {cause}. Make one with `ascend-jit calibrate`.",
            ) from None


def _parts(document: Any) -> tuple[Constants, Coverage, dict[str, dict[str, Accuracy]]]:
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise ValueError(f'its "format" is not "{FORMAT_NAME}"')
    if document["version"] != FORMAT_VERSION:
        raise InputError(
            "bad-calibration",
            f"The version is {shorten(document['version'])}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade ascend-jit, or calibrate again.",
        )
    constants, covered = document["constants"], document["coverage"]
    if unknown := sorted(set(constants) - set(Constants._fields)):
        raise ValueError(f"the model has no constant {shorten(unknown[0])}")
    least, most = (_extents(covered[end]) for end in ("least", "most"))
    accuracy = {
        kind: {stage: _accuracy(figures) for stage, figures in stages.items()}
        for kind, stages in document["accuracy"].items()
    }
    if not all("fitted" in stages for stages in accuracy.values()):
        raise KeyError("fitted")
    coverage = Coverage(frozenset(map(str, covered["features"])), least, most)
    for name in _LATER_CONSTANTS:
        if name not in constants:
            constants[name] = getattr(_read_cached(BUILT_IN).constants, name)
    return Constants(*(constants[name] for name in Constants._fields)), coverage, accuracy


def _class_errors(document: dict[str, Any]) -> dict[str, float]:
    errors = {name: float(error) for name, error in document.get("class_errors", {}).items()}
    if not np.isfinite(list(errors.values())).all():
        raise ValueError("an error figure is not a number")
    return errors


def _extents(values: Any) -> tuple[int, int, int] | None:
    if values is None:
        return None
    m, n, k = map(int, values)
    return m, n, k


def _accuracy(figures: dict[str, Any]) -> Accuracy:
    rows, median, mean, pairs, in_order = (figures[name] for name in Accuracy._fields)
    if not np.isfinite([median, mean]).all():
        raise ValueError("an error figure is not a number")
    return Accuracy(int(rows), float(median), float(mean), int(pairs), int(in_order))


@functools.lru_cache(maxsize=16)
def _read_cached(path: str | Path, stamp: object = None) -> Calibration:
    return Calibration.load(path)


CalibrationLike = Calibration | str | os.PathLike[str] | None


def as_calibration(given: CalibrationLike) -> Calibration:
    """A calibration or its file; by default `ASCEND_JIT_CALIBRATION`, or else the built-in one."""
    if isinstance(given, Calibration):
        return given
    path = os.environ.get("ASCEND_JIT_CALIBRATION") or None if given is None else given
    if path is None:
        return _read_cached(BUILT_IN)
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            "bad-argument", f"calibration is {shorten(path)}; give a Calibration or its file."
        )
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return Calibration.load(path)  # which says why it cannot be read
    return _read_cached(os.fspath(path), (status.st_ino, status.st_mtime_ns, status.st_size))
