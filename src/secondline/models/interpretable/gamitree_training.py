"""GAMI-Tree's rounds: boost main effects, filter pairs, and boost those."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from secondline.core.arrays import Floats
from secondline.models.interpretable.descent import WORTHWHILE
from secondline.models.interpretable.effects import Additive, Term
from secondline.models.interpretable.grid import Grid, Layout
from secondline.models.interpretable.model_trees import Spline, interaction_tree, main_tree
from secondline.models.interpretable.problem import Split
from secondline.models.interpretable.selection import best_pairs, final_model

RIDGE_ROWS = 10
"""Each coefficient is shrunk as if by this many rows with no residual."""
COST = 0.5
"""What a degree of freedom must gain, in units of the noise."""
NEAR_BEST, TREES_A_VISIT = 0.5, 8
"""A sweep adds the trees that gain at least this share of what the best did at its start."""
LONGEST_STEP = 4.0
WORTH_A_ROUND = 1e-3


class _Trees:
    """Finds the best tree for an effect, from the gradient and curvature in the cells of its table."""

    def __init__(self, grid: Grid, spline_knots: int) -> None:
        self.lines = [Spline.on(axis, 2) if axis.kind != "levels" else None for axis in grid.fine]
        self.splines = [Spline.on(axis, spline_knots) for axis in grid.coarse]
        self.ordered = [axis.kind != "levels" for axis in grid.coarse]
        problem = grid.problem
        curvature = problem.derivatives(np.full(len(problem), problem.start), slice(None))[1]
        self.ridge = RIDGE_ROWS * float(curvature.sum() / problem.weights.sum())

    def gain(self, term: Term, gradient: Floats, curvature: Floats, noise: float) -> float:
        return self.best(term, gradient, curvature, noise)[0]

    def best(self, term: Term, gradient: Floats, curvature: Floats, noise: float) -> tuple[float, Floats]:
        ridge, cost = self.ridge, COST * noise
        if len(term) == 1:
            return main_tree(self.lines[term[0]], gradient, curvature, ridge, cost)
        first, second = term
        gain, table = interaction_tree(self.splines[second], self.ordered[first], gradient, curvature, ridge, cost)
        other, turned = interaction_tree(
            self.splines[first], self.ordered[second], gradient.T, curvature.T, ridge, cost
        )
        return (gain, table) if gain >= other else (other, turned.T)


class _Member:
    """The boosted tables of one bag."""

    def __init__(self, grid: Grid, trees: _Trees, split: Split, rate: float, max_trees: int, patience: int) -> None:
        self.grid, self.trees, self.split = grid, trees, split
        self.rate, self.max_trees, self.patience = rate, max_trees, patience
        self.model = Additive(grid.problem.start, {})
        self.noise = 1.0

    def boost(self, terms: Sequence[Term]) -> bool:
        """Add trees until the held-out loss stalls, and go back to its least. Say whether that was worthwhile."""
        grid, problem, rows = self.grid, self.grid.problem, self.split.fitting
        places, held = grid.places(rows), grid.places(self.split.held)
        layout, singles = Layout(grid, terms), [Layout(grid, [term]) for term in terms]
        margin, held_margin = grid.margin(self.model, places), grid.margin(self.model, held)
        added = np.zeros(layout.size)
        first = least = problem.loss(held_margin, self.split.held)
        best, tables, count, stalled = added.copy(), layout.tables(added), 0, 0
        while terms and count < self.max_trees and stalled < self.patience:
            gradient, curvature = problem.derivatives(margin, rows)
            self.noise = problem.noise(gradient, curvature, rows)
            slopes, weights = (layout.tables(layout.totals(each, places)) for each in (gradient, curvature))
            gains = np.array([self.trees.gain(*each, self.noise) for each in zip(terms, slopes, weights, strict=True)])
            if gains.max() <= 0:
                break
            bar = NEAR_BEST * gains.max()
            for chosen in np.argsort(-gains)[: (gains >= bar).sum()]:
                single = singles[chosen]
                slope = single.tables(single.totals(gradient, places))[0]
                step, grown = self._several(terms[chosen], slope, weights[chosen], bar)
                if grown:
                    count += grown
                    tables[chosen] += step
                    margin += single.margin(single.flatten([step]), places)
                    gradient = problem.derivatives(margin, rows)[0]
            loss = problem.loss(held_margin + layout.margin(added, held), self.split.held)
            stalled = 0 if loss < least * (1 - WORTHWHILE) else stalled + 1
            if loss < least:
                least, best = loss, added.copy()
        new = [effect for effect in layout.effects(best) if effect.table.any()]
        self.model = Additive.of(self.model.intercept, [*self.model.effects.values(), *new])
        return least < first * (1 - WORTH_A_ROUND)

    def _several(self, term: Term, gradient: Floats, curvature: Floats, bar: float) -> tuple[Floats, int]:
        """Trees on one table for as long as they gain enough, with no pass over the rows between them."""
        total = np.zeros_like(gradient)
        for grown in range(TREES_A_VISIT):
            gain, tree = self.trees.best(term, gradient + curvature * total, curvature, self.noise)
            if gain < bar:
                return total, grown
            total += self.rate * tree.clip(-LONGEST_STEP, LONGEST_STEP)
        return total, TREES_A_VISIT


def train(
    grid: Grid,
    splits: Sequence[Split],
    *,
    pairs: int,
    rounds: int,
    spline_knots: int,
    rate: float,
    max_trees: int,
    patience: int,
    tolerance: float,
) -> Additive:
    trees = _Trees(grid, spline_knots)
    members = [_Member(grid, trees, split, rate, max_trees, patience) for split in splits]
    for _ in range(rounds):
        gained = [member.boost(grid.mains) for member in members]
        model, noise = Additive.mean([member.model for member in members]), members[0].noise
        filtered = best_pairs(grid, model, pairs, partial(trees.gain, noise=noise), heredity=False)
        gained += [member.boost(filtered) for member in members]
        if sum(gained) < len(members) / 2:
            break
    return final_model(grid, [member.model for member in members], splits, tolerance)
