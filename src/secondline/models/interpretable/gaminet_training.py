"""GAMI-Net's three stages: main effects, screened pairs, and joint tuning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable.descent import Pace
from secondline.models.interpretable.effects import Additive, Effect, Term
from secondline.models.interpretable.grid import Grid
from secondline.models.interpretable.problem import Split
from secondline.models.interpretable.selection import best_pairs, fast_score, final_model, prune
from secondline.models.interpretable.spikes import refitted_spikes
from secondline.models.interpretable.subnetworks import Subnetworks, Weights, first_layer

TUNING_RATE = 0.5
ROUGHNESS = 12.0
"""A last pass lets the curves bend this much more freely. Early stopping undoes it where the truth is smooth."""


class _Member:
    """The networks of one bag."""

    def __init__(self, grid: Grid, layer: Floats, signs: Ints, split: Split, pace: Pace) -> None:
        self.grid, self.layer, self.signs, self.split, self.pace = grid, layer, signs, split, pace
        self.weights: Weights = {}
        self.smooth = Additive(grid.problem.start, {})
        self.spikes: dict[Term, Effect] = {}

    @property
    def model(self) -> Additive:
        return self._with_spikes(self.smooth)

    def keep(self, terms: Sequence[Term]) -> None:
        """Drop the other effects, leaving their means in the intercept."""
        before = self._mean_margin()
        self.smooth = self.smooth.only(terms)
        self.spikes = {term: effect for term, effect in self.spikes.items() if term in terms}
        self.smooth = self.smooth.scaled(1, before - self._mean_margin())

    def train(self, terms: Sequence[Term], slower: float = 1.0, roughness: float = 1.0) -> None:
        """Train these effects, new or old, with all others frozen."""
        frozen = [effect for term, effect in self.smooth.effects.items() if term not in terms]
        offset = self.grid.margin(self._with_spikes(Additive.of(0, frozen)), self.grid.all_places)
        networks = Subnetworks(self.grid, self.layer, self.signs, terms, self.weights, self.smooth.intercept)
        networks.train(self.split, offset, replace(self.pace, rate=self.pace.rate * slower), roughness)
        self.weights |= networks.weights
        trained = networks.model()
        self.smooth = Additive.of(trained.intercept, [*frozen, *trained.effects.values()])

    def fit_spikes(self) -> None:
        free = [term for term in self.grid.mains if not self.signs[term[0]]]
        self.spikes = refitted_spikes(self.grid, self.model, self.spikes, free, self.split.fitting)

    def _with_spikes(self, model: Additive) -> Additive:
        fine = [e.on([self.grid.fine[e.term[0]]]) if len(e.term) == 1 else e for e in model.effects.values()]
        return Additive.of(model.intercept, [*fine, *self.spikes.values()])

    def _mean_margin(self) -> float:
        model = self.model
        means = (np.average(e.table, weights=self.grid.mass(term)) for term, e in model.effects.items())
        return model.intercept + float(sum(means))


def train(
    grid: Grid, splits: Sequence[Split], signs: Ints, pairs: int, heredity: bool, tolerance: float, pace: Pace
) -> Additive:
    layer = first_layer(grid)
    members = [_Member(grid, layer, signs, split, pace) for split in splits]

    def keep_best(settled: Sequence[Term] = ()) -> list[Term]:
        kept = prune(grid, [member.model for member in members], splits, tolerance, settled)
        for member in members:
            member.keep(kept)
        return kept

    for member in members:
        member.train(grid.mains)
        member.fit_spikes()
    mains = keep_best()
    model = Additive.mean([member.model for member in members])
    screened = best_pairs(grid, model, pairs, lambda pair, g, h: _score(grid, pair, g, h), heredity)
    # A monotone pair cannot be centred, so its parents must be free to give way.
    yielding = [term for term in mains if signs[term[0]]]
    for member in members if screened else ():
        member.train([*yielding, *screened])
    parents = sorted({*mains, *((feature,) for pair in screened for feature in pair)})
    kept = keep_best(parents)
    survivors = sorted({*mains, *(each for pair in kept[len(parents) :] for each in (pair, pair[:1], pair[1:]))})
    for member in members:
        member.train(survivors, TUNING_RATE)
        member.train(survivors, TUNING_RATE, ROUGHNESS)
        member.fit_spikes()
    return _kept_monotone(grid, final_model(grid, [member.model for member in members], splits, tolerance), signs)


def _score(grid: Grid, pair: Term, gradient: Floats, curvature: Floats) -> float:
    """FAST, with a category's levels ordered by how their residuals follow the other feature."""
    ridge = 5 * curvature.sum() / grid.problem.weights.sum()
    for side, feature in enumerate(pair):
        if grid.coarse[feature].kind == "levels":
            sums, weights = (np.moveaxis(each, side, 0).cumsum(axis=1) for each in (gradient, curvature))
            cut = (sums**2 / (weights + ridge)).sum(axis=0).argmax()
            order = np.argsort(sums[:, cut] / (weights[:, cut] + ridge))
            gradient, curvature = gradient.take(order, side), curvature.take(order, side)
    return fast_score(gradient, curvature, ridge)


def _kept_monotone(grid: Grid, model: Additive, signs: Ints) -> Additive:
    """Pruning a purified effect can leave a slight wrong slope. Tilt the main effect by just enough to undo it."""
    for feature in np.flatnonzero(signs).tolist():
        axis, sign = grid.fine[feature], signs[feature]
        least = np.zeros(len(axis) - 2)
        for effect in (effect for term, effect in model.effects.items() if feature in term):
            side = effect.term.index(feature)
            table = effect.on([axis if k == side else own for k, own in enumerate(effect.axes)]).table
            along = np.moveaxis(table, side, 0).reshape(len(axis), -1)[:-1]
            least += (sign * np.diff(along, axis=0)).min(axis=1)
        if (least < 0).any():
            tilt = np.append(0, np.cumsum(sign * (-least).clip(0)))
            tilt = np.append(tilt - np.average(tilt, weights=grid.mass((feature,))[:-1]), 0)
            model = Additive.of(model.intercept, [*model.effects.values(), Effect((feature,), (axis,), tilt)])
    return model
