"""Which effects to try, and which to keep."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from secondline.core.arrays import Floats
from secondline.models.interpretable.effects import Additive, Term
from secondline.models.interpretable.grid import Grid, Layout
from secondline.models.interpretable.problem import Split
from secondline.models.interpretable.products import strongest_products

MOST_SCREENED_ROWS, MOST_SCREENED_PAIRS, MOST_PRODUCTS = 100_000, 3_000, 300
Score = Callable[[Term, Floats, Floats], float]
"""Of a pair, given the gradient and the curvature in each of its cells."""


def variances(grid: Grid, model: Additive) -> dict[Term, float]:
    """Of a purified model's effects, largest first."""
    found = {term: float(np.average(e.table**2, weights=grid.mass(term))) for term, e in model.effects.items()}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def best_pairs(grid: Grid, model: Additive, count: int, score: Score, heredity: bool) -> list[Term]:
    """The pairs that best explain what the model leaves. Under heredity, one parent must be in the model."""
    if not count:
        return []
    strongest = [term for term in variances(grid, grid.purified(model)) if len(term) == 1]
    rank = {term[0]: place for place, term in enumerate(dict.fromkeys([*strongest, *grid.mains]))}
    parents = len(strongest) if heredity and strongest else len(rank)
    ranked = [pair for pair in combinations(rank, 2) if rank[pair[0]] < parents]
    rows = grid.sample(MOST_SCREENED_ROWS)
    places = grid.places(rows)
    derivatives = grid.problem.derivatives(grid.margin(model, places), rows)
    if len(ranked) > MOST_SCREENED_PAIRS:
        # Pairs whose product stands out come first, and then those of the strongest features.
        products = set(strongest_products(grid.problem.X, rows, derivatives[0], MOST_PRODUCTS))
        ranked.sort(key=lambda pair: (rank[pair[0]] + 1) * (rank[pair[1]] + 1) * (tuple(sorted(pair)) not in products))
    scores = {}
    for pair in ranked[:MOST_SCREENED_PAIRS]:
        layout = Layout(grid, [tuple(sorted(pair))])
        gradient, curvature = (layout.tables(layout.totals(each, places))[0] for each in derivatives)
        scores[layout.terms[0]] = score(layout.terms[0], gradient, curvature)
    return sorted(sorted(scores, key=lambda pair: -scores[pair])[:count])


def fast_score(gradient: Floats, curvature: Floats, ridge: float = 0.0) -> float:
    """FAST: the most squared error that one cut in each feature removes, with a constant in each quadrant."""
    sums, weights = _quadrants(gradient), _quadrants(curvature)
    return float((sums**2 / np.maximum(weights + ridge, 1e-9)).sum(axis=0).max())


def _quadrants(cells: Floats) -> Floats:
    corner = cells.cumsum(axis=0).cumsum(axis=1)
    beside, below = corner[:, -1:] - corner, corner[-1:] - corner
    return np.stack([corner, beside, below, corner[-1, -1] - corner - beside - below])


def prune(
    grid: Grid, members: Sequence[Additive], splits: Sequence[Split], tolerance: float, keep: Sequence[Term] = ()
) -> list[Term]:
    """Add effects by decreasing variance, and keep the fewest that come near the least held-out loss.

    Near means within `tolerance` of the whole fall in loss. Each member is judged on the rows it held out.
    """
    problem = grid.problem
    pure = [grid.purified(member) for member in members]
    order = [term for term in variances(grid, Additive.mean(pure)) if term not in keep]
    losses, constant = np.zeros(len(order) + 1), 0.0
    for member, split in zip(pure, splits, strict=True):
        places = grid.places(split.held)
        margin = grid.margin(member.only(keep), places)
        constant += problem.loss(np.full(len(margin), problem.start), split.held)
        losses[0] += problem.loss(margin, split.held)
        for count, term in enumerate(order, 1):
            margin += grid.margin(replace(member.only([term]), intercept=0.0), places)
            losses[count] += problem.loss(margin, split.held)
    enough = losses <= losses.min() + tolerance * max(constant - losses.min(), 0)
    return [*keep, *order[: int(enough.argmax())]]


def final_model(grid: Grid, members: Sequence[Additive], splits: Sequence[Split], tolerance: float) -> Additive:
    """The members' mean, purified and pruned, in the target's own unit.

    A feature that was never missing in training has no effect when it is missing later.
    """
    model = grid.purified(Additive.mean(members)).only(prune(grid, members, splits, tolerance))
    for term, effect in model.effects.items():
        for side, feature in enumerate(term):
            if grid.mass((feature,))[-1] == 0:
                np.moveaxis(effect.table, side, 0)[-1] = 0
    # Averaging and pruning on the scale of the link move the mean prediction a little.
    model = model.scaled(1, grid.problem.level(grid.margin(model, grid.all_places)))
    return model.scaled(grid.problem.unit, grid.problem.shift)
