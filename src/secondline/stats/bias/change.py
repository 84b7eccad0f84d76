"""Whether the outcome depends on the columns in a new way, where two samples overlap.

Let d mark the newer sample, e(x) be its chance, and m(x) the pooled mean outcome. If only the columns have
moved, y − m(x) and d − e(x) are uncorrelated given x. A test of that errs by the product of the errors in m
and e, so it holds when either is good, and rows that only one sample could hold carry no weight.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.bias.causes import grouped, p_value_of
from secondline.stats.bias.fit import Fit, Problem
from secondline.stats.bias.grid import Grid
from secondline.stats.bias.learner import Learner
from secondline.stats.bias.search import FIRST_ENTRY, Search
from secondline.stats.design import Statistic
from secondline.stats.task import Task

SHARES = {"level": 0.25, "scale": 0.05, "search": 0.2, "bias": 0.5}
"""Of the chance of a false alarm."""
MOST_TERMS, NAMED, SURE = 6, 0.01, 1e-6


@dataclass(frozen=True)
class Change:
    p_value: float
    features: tuple[str, ...]
    """Whose effects changed, the largest first. None for a change of level or scale alone."""
    difference: Floats
    """Each row's newer margin less its older one, fitted to other rows."""


@dataclass(frozen=True)
class _Effect:
    positions: tuple[int, ...]
    blocks: list[Floats]
    p_value: float


def _effect(search: Search, members: list[int], p_value: float, grid: Grid | None = None) -> _Effect:
    terms = [search.kept[k].term for k in members]
    return _Effect(terms[0].positions, [term.columns((grid or search.grid).codes) for term in terms], p_value)


class Overlap:
    def __init__(self, learner: Learner, is_new: Mask, halves: Ints, rng: np.random.Generator) -> None:
        self.learner, self.is_new, self.halves, self.design = learner, is_new, halves, learner.design
        binary, newness = Task("binary"), is_new.astype(float)
        prior = float(self.design.shares @ newness)
        margin = learner.cross_fitted(binary, newness, halves, rng) - binary.link(np.array(prior))
        # Scaled on all rows, which leaves a constant where the classifier has found nothing.
        fit = Fit(Problem(binary, newness, binary.link(np.full(len(margin), prior)), self.design), [margin[:, None]])
        self.chance = binary.inverse_link(fit.margin) if fit.coefficients[1] > 0 else np.full(len(margin), prior)
        self.contrast = newness - self.chance
        self.share = float(self.design.shares @ self.contrast**2) / (prior * (1 - prior))
        """1 where the samples cannot be told apart, and 0 where they have nothing in common."""

    def change(self, model: Problem, honest: bool, rng: np.random.Generator) -> Change:
        """`model` holds the predictions for both samples. Those for the older are used only if they are `honest`."""
        task, y, grid = model.task, model.y, self.learner.grid
        pooled = self.learner.cross_fitted(task, y, self.halves, rng, model.margin if honest else None)
        problem = Problem(task, y, pooled, self.design, lever=self.contrast)
        level = Fit(problem, constant=False).test(np.ones((len(y), 1)))
        p_value, found = math.exp(level.log_p) / SHARES["level"], []
        if len(grid):
            routes = [self._searched(problem, rng), self._where_biased(problem, model, rng)]
            found = min(routes, key=lambda route: max(min((each.p_value for each in route), default=1.0), SURE))
        found = [each for each in found if each.p_value < FIRST_ENTRY]
        blocks = [block for each in found for block in each.blocks]
        names = dict.fromkeys(grid.schema[j].name for each in found if each.p_value < NAMED for j in each.positions)
        difference = Fit(problem, blocks).held_out(self.design.folds(10, rng, y))
        return Change(min([1.0, p_value, *(each.p_value for each in found)]), tuple(names), difference)

    def _searched(self, problem: Problem, rng: np.random.Generator) -> list[_Effect]:
        """Search the difference between the samples itself."""
        search = Search(problem, self.learner.grid, rng).run(MOST_TERMS)
        scale = [trial for trial in search.kept if not trial.term.positions]
        return [
            *(_effect(search, members, p_value_of(search, members) / SHARES["search"]) for members in grouped(search)),
            *(_Effect((), [trial.columns], trial.p_value / SHARES["scale"]) for trial in scale),
        ]

    def _where_biased(self, problem: Problem, model: Problem, rng: np.random.Generator) -> list[_Effect]:
        """Search the model's bias in the newer sample, which shows more clearly, then test whether it is new."""
        rows, grid = self.is_new, self.learner.grid
        newer = Problem(model.task, model.y[rows], model.margin[rows], self.design.take(rows))
        search = Search(newer, grid.take(rows), rng).run(MOST_TERMS)
        causes, fit, effects = grouped(search), Fit(problem), []
        for members in causes:
            effect = _effect(search, members, p_value_of(search, members), grid)
            is_new = math.exp(fit.test(np.column_stack(effect.blocks)).log_p) * len(causes)
            effects.append(replace(effect, p_value=max(effect.p_value, is_new) / SHARES["bias"]))
        return effects

    def rise_between_like_rows(self, loss: Floats, rng: np.random.Generator) -> Statistic:
        """The newer sample's mean loss less the older one's, at equal columns."""
        design = self.design
        # A few huge losses would spoil the fit, and only the fit is spared them.
        tamed = np.minimum(loss, np.quantile(loss, 0.995))
        expected = self.learner.cross_fitted(Task("regression"), tamed, self.halves, rng, boosted=False)
        excess = design.average(loss - expected).influence
        return design.average(self.contrast * excess) / design.average(self.contrast**2)
