"""Tell real sensitivity from fitted noise, by asking the outcomes.

If a change in the prediction is real, the prediction at the row itself is closer to the outcome than those
around it, and the squared error rises by the square of the change. If it is noise, the neighbours are as good.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from secondline.core.arrays import Floats, Rows
from secondline.core.estimate import Estimate
from secondline.stats.design import Design

LEVEL = 0.01
MOSTLY = 0.5


@dataclass(frozen=True)
class Wobble:
    """What perturbing does to each row. Arrays have one column for each output."""

    shift: Floats
    """The mean of the perturbed predictions, less the prediction."""
    square: Floats
    """The mean square of the changes."""

    @classmethod
    def of(cls, moved: Floats, original: Floats) -> "Wobble":
        change = (moved - original).reshape(*moved.shape[:2], -1)
        return cls(change.mean(axis=0), (change**2).mean(axis=0))

    @classmethod
    def joined(cls, blocks: list["Wobble"]) -> "Wobble":
        return cls(np.concatenate([each.shift for each in blocks]), np.concatenate([each.square for each in blocks]))


@dataclass(frozen=True)
class Verdict:
    noise_share: Estimate
    """Of the variance of the changes: 0 for the true conditional mean, and 1 for pure noise."""
    p_value: float

    def reading(self, tests: int = 1) -> str:
        if np.isnan(self.noise_share.value):
            return "does not move"
        if self.p_value * tests < LEVEL:
            return "mostly fitted noise" if self.noise_share.value >= MOSTLY else "partly fitted noise"
        return "real sensitivity" if self.noise_share.high < MOSTLY else "too small to tell"


@dataclass(frozen=True)
class Errors:
    residuals: Floats
    design: Design
    probabilities: Floats | None
    """For a classifier, whose outcomes have a known variance if it is sound."""

    def verdict(self, wobble: Wobble, rows: Rows = slice(None)) -> Verdict:
        design, shift = self.design.take(rows), wobble.shift[rows]
        agreement = design.average((self.residuals[rows] * shift).sum(axis=1))
        share = design.estimate(agreement.scaled(2) / design.average(wobble.square[rows].sum(axis=1)))
        p_value = design.p_above(agreement)
        if self.probabilities is not None and agreement.value > 0:
            # With rare events, a sample may hold none of those that would have pulled the other way.
            p = self.probabilities[rows]
            variances = (p * shift**2).sum(axis=1) - (p * shift).sum(axis=1) ** 2
            p_value = max(p_value, float(ndtr(-agreement.value / max(design.known_error(variances), 1e-150))))
        return Verdict(share, p_value)

    def gain_from_smoothing(self, wobbles: list[Wobble], rng: np.random.Generator) -> Estimate:
        """The share of the squared error that the best blend of the smoothed predictions removes, cross-fitted."""
        from scipy.optimize import nnls

        shifts = np.stack([each.shift for each in wobbles], axis=-1)
        folds, after = self.design.folds(5, rng), self.residuals.copy()
        root = np.sqrt(self.design.shares)[:, None]
        for fold in np.unique(folds):
            known = folds != fold
            if known.any():
                inputs = (shifts * root[..., None])[known].reshape(-1, len(wobbles))
                blend = nnls(inputs, (self.residuals * root)[known].ravel(), maxiter=1000)[0]
                after[~known] -= shifts[~known] @ blend.clip(max=1)
        before, left = (self.design.average((each**2).sum(axis=1)) for each in (self.residuals, after))
        return self.design.estimate((before - left) / before)
