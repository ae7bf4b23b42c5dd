"""`calibrate`: fitting the model's constants to measured times."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.chips import DEFAULT_SOC
from ascend_jit.timing import calibration
from ascend_jit.timing.calibration import APART, LEAST, MOST, Accuracy, Calibration, CalibrationLike
from ascend_jit.timing.cases import case_of, dealt_rows, fields_of, tiling_from, usable_rows
from ascend_jit.timing.coverage import Coverage, features_of
from ascend_jit.timing.error_classes import OUTSIDE, class_of, median_errors
from ascend_jit.timing.launches import CALIBRATING, MeasuredRow, read_launches
from ascend_jit.timing.measurements import Measurement
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.records import Constants, Floats
from ascend_jit.timing.running import library_choice, run_model

_Source = str | os.PathLike[str] | Measurement | MeasuredRow

MAX_MEASUREMENTS = 5000
_PULL = 0.12  # of each constant toward its start, against one measurement's pull of 1
_REFINING_PULLS = 0.02, 0.25  # of fixed costs, which vary by machine, and of rates once fitted
_ROBUST_ABOVE = 0.05  # larger errors count linearly, so that an odd measurement cannot dominate
_MTE2_WEIGHT = 0.4  # of that pipe's time, against the total
_MOST_MTE2_TIMES = 32
_MOST_FOLDS = 16
_RATED = ("clock", "hbm_efficiency")  # parts of the figures that the chip is rated at
_OTHER_UNIT = 100  # times that are off by this factor were hardly taken in microseconds
_MTE2 = r.MTE2_US - r.SCALAR_US


def calibrate(
    measurements: _Source | Iterable[_Source],
    *,
    start: CalibrationLike = None,
    soc: str = DEFAULT_SOC,
    out: str | os.PathLike[str] | None = None,
) -> Calibration:
    """Fit the model to tables of measured times, or to `Measurement`s, and save it as `out`.

    The constants move from `start` only as far as the measurements demand. `Calibration()` starts
    from the published rates. `soc` is the chip of the rows that name none.
    """
    base = calibration.as_calibration(start)
    found, notes = gather(measurements, soc)
    fit = Fit(found, base)
    constants = fit.solve(fit.counts)
    stages = {"before": fit.predict(base.constants), "fitted": fit.predict(constants)}
    if fit.counts.sum() > 1:
        stages["held_out"] = fit.held_out(fit.folds())
    accuracy = {
        kind: {stage: fit.accuracy(predicted, rows) for stage, predicted in stages.items()}
        for kind, rows in (("tiled", ~fit.is_library), ("library", fit.is_library))
        if (rows & fit.counts).any()
    }
    class_errors = {}
    if len(set(fit.sources[fit.counts])) > 1:
        folds = fit.folds(fit.sources)
        is_same = (folds == fit.folds()).all()
        class_errors = fit.class_errors(stages["held_out"] if is_same else fit.held_out(folds))
    coverage = fit.coverage(base.coverage, fit.counts)
    notes += _notes_on_bounds(constants, fit.measured[fit.counts], stages["before"][fit.counts])
    for name in _RATED:
        if getattr(constants, name) > 1 + 3 * APART:  # the model's own error may explain less
            notes.append(f"{name} is above 1: the times beat the chip's rating. Is soc right?")
    fitted = Calibration(constants, coverage, accuracy, tuple(notes), class_errors)
    if out is not None:
        fitted.save(out)
    return fitted


def _notes_on_bounds(constants: Constants, measured: Floats, predicted: Floats) -> list[str]:
    """Which constants could move no further, and what in the times drove them there."""
    stopped = [
        f"{name} stopped at its bound, {value:.3g}"
        for name, value, least, most in zip(Constants._fields, constants, LEAST, MOST, strict=True)
        if (value < 1.01 * least and least != 1) or (value > 0.99 * most and most != 1)
    ]
    if not stopped:
        return []
    ratios = measured / predicted
    if not 1 / _OTHER_UNIT < (usual := float(np.median(ratios))) < _OTHER_UNIT:
        cause = f"The times are about {usual:.3g} times the predictions. Are they in microseconds?"
    elif predicted.max() < 4 * (Constants().launch_us + Constants().setup_us):
        cause = (
            f"Every product is small, at {measured.min():g} to {measured.max():g} us, and start-up "
            "is most of its time, so the fit has only fixed costs to move. Add larger products."
        )
    else:
        cause = (
            f"The times are {ratios.min():.2g} to {ratios.max():.2g} times the predictions before "
            "the fit, which the model cannot explain. Check soc, and mark odd rows as suspect."
        )
    return [f"{'; '.join(stopped)}. {cause}"]


def gather(sources: Any, soc: str = DEFAULT_SOC) -> tuple[list[Measurement], list[str]]:
    """The measurements that have a time, and notes on the rows and columns that were left out."""
    timed, notes, left_out = list[Measurement](), list[str](), Counter[str]()
    for one in _rows_in(sources, soc, notes):
        if isinstance(one, MeasuredRow) and one.error:
            raise one.error
        measurement = one.measurement if isinstance(one, MeasuredRow) else one
        if isinstance(one, MeasuredRow) and (one.skip or one.overlap):
            why = one.skip or "An MC2 operator's time includes communication."
            left_out[f"as skipped ({why.removesuffix('.')})"] += 1
        elif measurement is None or not measurement.total_us:
            left_out["without a time"] += 1
        else:
            timed.append(measurement)
        if len(timed) > MAX_MEASUREMENTS:
            raise InputError(
                "too-many-measurements",
                f"There are over {MAX_MEASUREMENTS:,} measurements; give a smaller sample.",
            )
    left_out["marked suspect"] = sum(m.is_suspect for m in timed)
    notes += [f"Rows left out of the fit, {why}: {n}." for why, n in left_out.items() if n]
    if all(m.is_suspect for m in timed):
        raise InputError(
            "no-measurements",
            "No row has a usable time. Give microseconds in a column task_us, aicore_max_us or "
            "aicore_us, for an Atlas A2 or A3 chip.",
        )
    return timed, notes


def _rows_in(sources: Any, soc: str, notes: list[str]) -> Iterator[Measurement | MeasuredRow]:
    if isinstance(sources, str | os.PathLike) or not isinstance(sources, Iterable):
        sources = [sources]
    for source in sources:
        if isinstance(source, Measurement | MeasuredRow):
            yield source
        elif isinstance(source, str | os.PathLike):
            yield from read_launches([os.fspath(source)], CALIBRATING, {"soc": soc}, notes.extend)
        else:
            raise InputError(
                "bad-argument",
                f"Cannot calibrate to {shorten(source)}; give files or Measurements.",
            )


class Fit:
    """Measurements as the model's records, ready to be predicted under many constants."""

    def __init__(self, measurements: Sequence[Measurement], base: Calibration) -> None:
        self.measurements, self._start = measurements, np.array(base.constants)
        self.measured = np.array([m.total_us for m in measurements], float)
        self.counts = np.array([not m.is_suspect for m in measurements])
        self.is_library = np.array([m.tiling is None for m in measurements])
        self.studies = np.array([m.study for m in measurements])
        self.sources = np.array([m.source or m.study for m in measurements])
        self._covered = base.coverage
        self._cases = np.array([case_of(m.problem, m.template, m.options) for m in measurements])
        self.rows = np.zeros((len(measurements), len(r.TILING_FIELDS)), np.int64)
        for i, m in enumerate(measurements):
            if m.tiling is not None:
                template = case_of(m.problem, m.template, m.options).template
                own = np.array([fields_of(m.tiling)])
                self.rows[i] = dealt_rows(m.problem, usable_rows(own, template), m.options)[0]
        is_clock = np.array([name == "clock" for name in Constants._fields])
        # A fit from scratch is to many machines, which cannot share a clock or beat their rating.
        self._is_free, self._pulls = ~is_clock, np.full(len(is_clock), _PULL)
        self._most = MOST._replace(**dict.fromkeys(_RATED, 1.0))
        if base.coverage.features:
            self._most = MOST  # one user's chip may be faster than we take it to be
            is_fixed_cost = [name.endswith(("_us", "setup_cycles")) for name in Constants._fields]
            self._is_free[:] = True
            self._pulls[~is_clock] = np.where(is_fixed_cost, *_REFINING_PULLS)[~is_clock]
            # Moves are factors, and a cost of under a microsecond needs a large one to matter.
            self._pulls *= np.where(is_fixed_cost, np.minimum(self._start, 1.0), 1.0)

    def predict(self, constants: Constants) -> Floats:
        """What `estimate` gives for each measurement."""
        record = np.array([constants], r.CONSTANTS)
        for i in np.flatnonzero(self.is_library).tolist():
            m = self.measurements[i]
            _, options, self.rows[i] = library_choice(m.problem, m.options, record)
            self._cases[i] = case_of(m.problem, "mdl", options)
        return run_model(self._cases, self.rows, record)

    def solve(self, used: np.ndarray) -> Constants:
        """The constants that fit the `used` measurements best."""
        from scipy.optimize import least_squares

        free = self._is_free
        low, high = (np.log(np.array(bound) / self._start)[free] for bound in (LEAST, self._most))
        sizes = Counter(self.studies[used])
        # A study's errors are not independent, so its say grows more slowly than its size.
        weights = np.array([min(3 / sizes[study], 1.0) ** 0.2 for study in self.studies[used]])
        timed = [i for i in np.flatnonzero(used).tolist() if self.measurements[i].pipes[_MTE2]]
        timed = timed[:: max(len(timed) // _MOST_MTE2_TIMES, 1)]
        loading, sheet = np.array([self.measurements[i].pipes[_MTE2] for i in timed]), r.new_sheet()

        def values_at(moves: Floats) -> Floats:
            values = self._start.copy()
            values[free] *= np.exp(moves)
            return values

        def constants_at(moves: Floats) -> Constants:
            return Constants(*np.clip(values_at(moves).round(4), LEAST, self._most).tolist())

        def residuals(moves: Floats) -> Floats:
            record, loads = values_at(moves).view(r.CONSTANTS), np.empty(len(timed))
            totals = run_model(self._cases[used], self.rows[used], record)
            for place, i in enumerate(timed):
                run_model(self._cases[i], self.rows[i : i + 1], record, sheet)
                loads[place] = sheet.times[sheet.counts.any(axis=1), r.MTE2_US].mean()
            errors = weights * _robust(totals / self.measured[used])
            load_errors = _MTE2_WEIGHT * _robust(loads / loading)
            return np.concatenate([errors, load_errors, self._pulls[free] * moves])

        moves = np.clip(0.0, low + 0.02, high - 0.02)
        # The operator's choice of tiling depends on the constants, so the two take turns.
        for _ in range(2 if self.is_library[used].any() else 1):
            self.predict(constants_at(moves))
            moves = least_squares(residuals, moves, bounds=(low, high), ftol=1e-4, max_nfev=40).x
        return constants_at(moves)

    def folds(self, groups: np.ndarray | None = None) -> np.ndarray:
        """A number for each measurement: whole studies or `groups` if several, or else rows."""
        names, study = np.unique(self.studies if groups is None else groups, return_inverse=True)
        if len(set(study[self.counts])) > 1:
            return np.asarray(study % _MOST_FOLDS if len(names) > 2 * _MOST_FOLDS else study)
        return np.asarray(np.cumsum(self.counts) % 5)

    def held_out(self, folds: np.ndarray) -> Floats:
        """Each measurement, as predicted by a fit that saw nothing of its fold."""
        predicted = np.empty(len(folds))
        for fold in np.unique(folds):
            inside = folds == fold
            predicted[inside] = self.predict(self.solve(self.counts & ~inside))[inside]
        return predicted

    def coverage(self, start: Coverage, used: np.ndarray) -> Coverage:
        """`start`, with what the `used` measurements add to it."""
        for i in np.flatnonzero(used).tolist():
            start = start.including(self.measurements[i].problem, self._features(i))
        return start

    def _features(self, i: int) -> list[str]:
        m = self.measurements[i]
        tiling = tiling_from(m.problem, self.rows[i])
        return features_of(m.problem, tiling, m.template, m.options, m.tiling is None)

    def class_errors(self, held_out: Floats) -> dict[str, float]:
        """The median error of each class, from predictions that saw nothing of their source."""
        errors = []
        for source in set(self.sources[self.counts]):
            others = self.coverage(self._covered, self.counts & (self.sources != source))
            for i in np.flatnonzero(self.counts & (self.sources == source)).tolist():
                m, error = self.measurements[i], float(held_out[i] / self.measured[i] - 1)
                which = class_of(m.problem, m.options, m.tiling is None, held_out[i])
                errors.append((str(which), error))
                if others.notes_on(m.problem, self._features(i)):
                    errors.append((OUTSIDE, error))
        return median_errors(errors)

    def accuracy(self, predicted: Floats, rows: np.ndarray) -> Accuracy:
        errors = abs(predicted / self.measured - 1)[rows & self.counts]
        pairs = in_order = 0
        for study in set(self.studies[rows]):
            inside = rows & (self.studies == study)
            measured, guessed = self.measured[inside], predicted[inside]
            is_slower = measured[:, None] > (1 + APART) * measured
            pairs += int(is_slower.sum())
            in_order += int((is_slower & (guessed[:, None] > guessed)).sum())
        median, mean = (round(float(figure(errors)), 4) for figure in (np.median, np.mean))
        return Accuracy(len(errors), median, mean, pairs, in_order)


def _robust(ratios: Floats) -> Floats:
    """Residuals whose squares grow as the squares of small errors, and linearly for large ones."""
    errors = np.log(ratios.astype(float))
    return np.asarray(errors * np.sqrt(2 / (np.hypot(errors / _ROBUST_ABOVE, 1) + 1)))
