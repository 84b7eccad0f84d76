"""Rows to search and test on: bounded in number, with one figure predicted for each."""

from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Ints, Rows, draw_rows
from secondline.data.sample import Sample
from secondline.explain.budget import sampling_error
from secondline.stats.bias.fit import Problem, safe_margin
from secondline.stats.design import Design
from secondline.stats.task import Task

MOST_CLASSES = 8
FEWEST_UNITS, FEWEST_EVENTS = 50, 10


@dataclass(frozen=True)
class Selection:
    """Positions in a sample. A row whose weight is a count is repeated, so that folds can part its copies."""

    positions: Ints
    note: str = ""

    @classmethod
    def of(cls, sample: Sample, most: int, rng: np.random.Generator) -> "Selection":
        counted = _is_counted(sample)
        copies = np.floor(sample.weights + rng.random(len(sample))).astype(np.int64) if counted else 1
        total = int(np.sum(copies)) if counted else len(sample)
        if total <= most:
            return cls(np.repeat(np.arange(len(sample)), copies))
        chosen = draw_rows(total, most, rng)
        positions = np.searchsorted(np.cumsum(copies), chosen, side="right") if counted else chosen
        return cls(positions, sampling_note(most, total, sample.name))

    def rows(self, sample: Sample) -> Sample:
        taken = sample.take(self.positions)
        return replace(taken, design=Design.simple(len(taken))) if _is_counted(sample) else taken


def sampling_note(used: int, total: int, sample: str) -> str:
    drawn = f"A random {used:,} of the {total:,} {sample} rows were used, which intervals and tests allow for."
    return f"{drawn} {sampling_error(used)}"


def _is_counted(sample: Sample) -> bool:
    return sample.design.counts and sample.design.groups is None


@dataclass(frozen=True)
class View:
    """The outcome as one number a row: for a multiclass task, one class against the rest."""

    task: Task
    y: Floats
    mean: Floats
    label: str = ""
    position: int = 0

    def take(self, rows: Rows) -> "View":
        return replace(self, y=self.y[rows], mean=self.mean[rows])

    def problem(self, design: Design) -> Problem:
        return Problem(self.task, self.y, safe_margin(self.task, self.mean), design)

    def applied(self, predictions: Floats, correction: Floats) -> Floats:
        """The task's whole predictions, after this view's margin is corrected."""
        own = predictions[:, self.position] if predictions.ndim == 2 else predictions
        corrected = self.task.inverse_link(safe_margin(self.task, own) + correction)
        if predictions.ndim == 1:
            return corrected
        others = np.maximum(predictions, 1e-12)
        others[:, self.position] = 0
        others *= ((1 - corrected) / others.sum(axis=1))[:, None]
        others[:, self.position] = corrected
        return others


def views_of(task: Task, y: Floats, predictions: Floats) -> list[View]:
    """For a multiclass task, the commonest classes first."""
    if task.name != "multiclass":
        return [View(task, y, predictions)]
    commonest = np.argsort(-np.bincount(y.astype(int), minlength=len(task.classes)), kind="stable")[:MOST_CLASSES]
    return [View(Task("binary"), (y == k).astype(float), predictions[:, k], task.classes[k], int(k)) for k in commonest]


def too_few(task: Task, y: Floats, design: Design) -> str:
    """Why these rows cannot support a test, if they cannot."""
    if design.effective_size < FEWEST_UNITS:
        return f"fewer than {FEWEST_UNITS} independent rows"
    commonest = np.bincount(y.astype(int)).max() if task.classifies else (y == 0).sum() * task.log_link
    return f"fewer than {FEWEST_EVENTS} events" if len(y) - commonest < FEWEST_EVENTS else ""
