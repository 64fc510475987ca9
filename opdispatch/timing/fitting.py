"""Refitting the model's constants to measured launches, and judging the fit on profiles that it has not seen."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.specs import Launch
from opdispatch.registry.timing.facts import AICPU, Constants, Soc, TimeClass, TimingFacts
from opdispatch.timing.model import TimeModel, classified, nanoseconds
from opdispatch.timing.work import Work

CLASS_FIGURES = ("floor_us", "ramp_us", "passes", "efficiency", "item_ns")
SHARED_FIGURES = tuple(field.name for field in dataclasses.fields(Constants))
COMPUTE_BOUND_WORK = ("convolution", "attention")  # where passes would only stand in for a poor efficiency
CUBE_WORK = ("matmul", *COMPUTE_BOUND_WORK)
COMMONEST_CLASS = "elementwise"
FIRST_ITEM_NS = 0.03
FIRST_AICPU_FLOOR_US = 50  # a task for another processor

# Errors and figures are logarithms of ratios.
SMALL_ERROR = 0.15  # a larger one pulls no harder, so that an odd row cannot bend its class
STIFFNESS = 2.0  # moving a figure by a factor of e resists as much as this many rows pull
GUESS_STIFFNESS = {"item_ns": 0.03}  # from scratch, not even its order of magnitude is known
LARGEST_STEP = 0.5
NUDGE = 1e-4
ROUNDS = 60
FIGURE_RANGE = (1e-6, 1e9)  # what an overlay may hold


class Measurement(NamedTuple):
    """One distinct launch of a profile."""

    profile: str
    soc: Soc | None  # None for a chip with no variants, whose rows cannot be fitted
    launch: Launch
    repeats: int
    time_ns: float


class Score(NamedTuple):
    """Estimates against measurements. An error is a factor of 1 or more, in either direction."""

    errors: list[float]
    estimated_ns: float
    measured_ns: float

    @property
    def median_error(self) -> float:
        return float(np.median(self.errors))


def score(rows: Sequence[Measurement], facts: TimingFacts) -> Score:
    """Over the rows that get an estimate."""
    errors, estimated_ns, measured_ns = [], 0.0, 0.0
    for row in rows:
        if row.soc and (estimate := TimeModel(facts, row.soc).estimate_ns(row.launch)):
            errors.append(max(estimate / row.time_ns, row.time_ns / estimate))
            estimated_ns += estimate * row.repeats
            measured_ns += row.time_ns * row.repeats
    return Score(errors, estimated_ns, measured_ns)


def median_error(scores: Iterable[Score]) -> float:
    return float(np.median([error for each in scores for error in each.errors]))


def by_profile(rows: Iterable[Measurement]) -> dict[str, list[Measurement]]:
    profiles = defaultdict(list)
    for row in rows:
        profiles[row.profile].append(row)
    return profiles


def figures_of(time_class: TimeClass) -> list[str]:
    """Those that a fit may move."""
    names = ["floor_us", "ramp_us"]
    if time_class.work not in COMPUTE_BOUND_WORK:
        names.append("passes")
    if time_class.work in CUBE_WORK:
        names.append("efficiency")
    if time_class.item_ns:
        names.append("item_ns")
    return names


def _columns(records: Sequence[Any], names: Sequence[str]) -> Any:
    """One record whose fields are arrays."""
    return SimpleNamespace(**{name: np.array([getattr(each, name) for each in records], float) for name in names})


def _weights(rows: Sequence[Measurement]) -> np.ndarray:
    """A row that takes much of its profile's time counts for more, as totals must be right too."""
    counts = Counter(row.profile for row in rows)
    totals = dict.fromkeys(counts, 0.0)
    for row in rows:
        totals[row.profile] += row.time_ns * row.repeats
    against_mean = [row.time_ns * row.repeats * counts[row.profile] / totals[row.profile] for row in rows]
    return (1 + np.sqrt(against_mean)) / 2


class _Problem:
    """The unknowns are shifts of the figures' logarithms: a block for each class, and then the shared ones."""

    def __init__(self, rows: Sequence[Measurement], start: TimingFacts, stiffness: Mapping[str, float]) -> None:
        known = [(row, found) for row in rows if row.soc and (found := classified(row.launch, start))]
        rows = [row for row, _ in known]
        self.start = start
        self.names = sorted({found.time_class for _, found in known})
        self.blocks = np.array([self.names.index(found.time_class) for _, found in known], int)
        self.work = _columns([found.work for _, found in known], Work._fields)
        self.socs = _columns([row.soc for row in rows], ("cube_tflops", "memory_gb_s", "cache_mb"))
        self.classes = _columns([start.classes[found.time_class] for _, found in known], CLASS_FIGURES)
        self.measured = np.log([row.time_ns for row in rows])
        self.weights = _weights(rows)
        figures = CLASS_FIGURES * len(self.names) + SHARED_FIGURES
        self.stiffness = np.array([stiffness.get(figure, STIFFNESS) for figure in figures])
        is_free = [figure in figures_of(start.classes[name]) for name in self.names for figure in CLASS_FIGURES]
        self.nudges = NUDGE * np.diag(is_free + [True] * len(SHARED_FIGURES))

    def _factors(self, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_class, shared = np.split(np.exp(shifts), [-len(SHARED_FIGURES)])
        return by_class.reshape(-1, len(CLASS_FIGURES)), shared

    def errors(self, shifts: np.ndarray) -> np.ndarray:
        by_class, shared = self._factors(shifts)
        classes: Any = SimpleNamespace(**_scaled(self.classes, CLASS_FIGURES, by_class[self.blocks].T))
        constants = Constants(**_scaled(self.start.constants, SHARED_FIGURES, shared))
        return np.log(nanoseconds(self.work, classes, constants, self.socs)) - self.measured

    def solve(self) -> np.ndarray:
        """Gauss-Newton steps on reweighted squares, which come near the least absolute error."""
        shifts = np.zeros_like(self.stiffness)
        for _ in range(ROUNDS):
            errors = self.errors(shifts)
            slopes = np.array([self.errors(shifts + nudge) - errors for nudge in self.nudges]) / NUDGE
            weighted = slopes * self.weights / np.hypot(errors, SMALL_ERROR)
            curvature = weighted @ slopes.T + np.diag(self.stiffness)
            step = np.linalg.solve(curvature, weighted @ errors + self.stiffness * shifts)
            shifts -= step.clip(-LARGEST_STEP, LARGEST_STEP)
            if abs(step).max() < 10 * NUDGE:
                break
        return shifts

    def fitted(self) -> TimingFacts:
        by_class, shared = self._factors(self.solve())
        classes = dict(self.start.classes)
        for name, factors in zip(self.names, by_class, strict=True):
            figures = _scaled(classes[name], CLASS_FIGURES, factors)
            fitted: dict[str, Any] = {each: _rounded(figures[each]) for each in figures_of(classes[name])}
            classes[name] = dataclasses.replace(classes[name], **fitted)
        constants = _scaled(self.start.constants, SHARED_FIGURES, shared)
        rounded = Constants(**{name: _rounded(figure) for name, figure in constants.items()})
        return dataclasses.replace(self.start, classes=classes, constants=rounded)


def _scaled(record: Any, names: Sequence[str], factors: np.ndarray) -> dict[str, Any]:
    return {name: getattr(record, name) * factor for name, factor in zip(names, factors, strict=True)}


def _rounded(figure: float) -> float:
    return float(f"{np.clip(figure, *FIGURE_RANGE):.3g}")


def fit(rows: Sequence[Measurement], start: TimingFacts) -> TimingFacts:
    """A figure that few rows bear on stays near its value in `start`, and one that none bear on stays there."""
    return _Problem(rows, start, {}).fitted()


def _alike(facts: TimingFacts, pattern: TimeClass) -> TimingFacts:
    """Every class with the same figures."""
    classes = {
        name: dataclasses.replace(pattern, work=each.work, item_ns=FIRST_ITEM_NS if each.item_ns else 0)
        for name, each in facts.classes.items()
    }
    classes[AICPU] = dataclasses.replace(classes[AICPU], floor_us=FIRST_AICPU_FLOOR_US)
    return dataclasses.replace(facts, classes=classes, constants=Constants())


def fit_from_scratch(rows: Sequence[Measurement], facts: TimingFacts) -> TimingFacts:
    """Take only the classes from `facts`. Plain streaming is fitted first, as the best guess for all that is rarer."""
    guess = TimeClass("stream")
    first = _Problem(rows, _alike(facts, guess), GUESS_STIFFNESS).fitted()
    return _Problem(rows, _alike(facts, first.classes[COMMONEST_CLASS]), GUESS_STIFFNESS).fitted()


def held_out(rows: Sequence[Measurement], facts: TimingFacts) -> dict[str, Score]:
    """Each profile's score under a fit to the others. The figures in force may have seen it, so they take no part."""
    scores = {}
    for profile, own in by_profile(rows).items():
        fitted = fit_from_scratch([row for row in rows if row.profile != profile], facts)
        scores[profile] = score(own, fitted)
    return scores
