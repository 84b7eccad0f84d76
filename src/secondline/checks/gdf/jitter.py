"""Random changes to the training outcomes that leave them valid for their task."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from secondline.checks.shared.refit import refit_or_skip, refit_scores
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.core.runtime import derive_seed
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.stats.task import Task

TRIAL_ROWS = 500
NOISE = 0.25
"""In standard deviations of the outcome, or for a positive amount of its residual."""
REDRAWN = 0.1
"""The share of labels that are redrawn, or of each positive amount."""


def task_to_jitter(model: Model, sample: Sample) -> Task:
    """A regression whose estimator refuses negative outcomes, such as a Poisson one, is jittered as an amount."""
    if model.task.name != "regression" or sample.y.min() < 0:
        return model.task
    some = sample.take(slice(None, None, max(1, len(sample) // TRIAL_ROWS)))

    def fits(y: Floats) -> bool:
        try:
            return bool(np.isfinite(refit_or_skip(model, replace(some, y=y)).score(some)).all())
        except NotApplicable:
            return False

    negative = np.append(-1 - some.y.std(), some.y[1:])
    return Task("tweedie") if not fits(negative) and fits(some.y) else model.task


@dataclass(frozen=True, eq=False)
class Jitter:
    """Numbers get Gaussian noise. Labels are redrawn from their frequencies, which keeps rare events rare.

    Arrays have a column for each output. A row's own class is no output of it, since probabilities sum to one.
    """

    task: Task
    sample: Sample
    fitted: Floats
    seed: int

    def jittered(self, number: int) -> Sample:
        return replace(self.sample, y=self._outcomes(number))

    def response(self, refitted: Model) -> Floats:
        """The change in the fitted values."""
        change = refit_scores(refitted, self.sample) - self.fitted
        return change.reshape(len(self.sample), -1).astype(np.float32)

    def change(self, number: int) -> Floats:
        change = self.task.observed(self._outcomes(number)) - self.task.observed(self.sample.y)
        return change.reshape(len(self.sample), -1)

    @cached_property
    def strata(self) -> Ints:
        """Entries with one code are jittered alike. -1 marks those that do not count."""
        y = self.sample.y.astype(np.intp)[:, None] if self.task.classifies else np.zeros((len(self.sample), 1), np.intp)
        if self.task.name != "multiclass":
            return y
        outputs = np.arange(len(self.task.classes))
        return np.where(y == outputs, -1, y * len(outputs) + outputs)

    @cached_property
    def variance(self) -> Floats:
        """Of the change, up to a factor for each stratum."""
        return ((REDRAWN * self._means) ** 2 / self._shape)[:, None] if self.task.log_link else np.ones((1, 1))

    def _outcomes(self, number: int) -> Floats:
        y, rng = self.sample.y, np.random.default_rng(derive_seed(self.seed, number))
        if self.task.classifies:
            redrawn = np.where(rng.random(len(y)) < REDRAWN, rng.choice(y, len(y)), y)
            # An estimator may refuse labels with a class missing.
            return np.where(
                np.bincount(redrawn.astype(int), minlength=len(self.task.classes))[y.astype(int)], redrawn, y
            )
        if self.task.log_link:
            # Gaussian noise would make amounts negative, so a part of each is redrawn around its fitted value.
            return (1 - REDRAWN) * y + REDRAWN * self._means * rng.gamma(self._shape) / self._shape
        return y + NOISE * y.std() * rng.standard_normal(len(y))

    @cached_property
    def _means(self) -> Floats:
        return np.maximum(self.fitted, 0.05 * self.sample.y.mean())

    @cached_property
    def _shape(self) -> Floats:
        variance = self.task.variance(self._means)
        spread = np.mean((self.sample.y - self._means) ** 2) / variance.mean()
        floor = 0.01 * self.sample.y.var() / variance.mean()
        return np.maximum((REDRAWN * self._means) ** 2 / (NOISE**2 * max(spread, floor) * variance), 0.01)
