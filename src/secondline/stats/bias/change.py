"""Whether the outcome depends on the columns in a new way, where two samples overlap.

Let d mark the newer sample, e(x) be its chance, and m(x) the pooled mean outcome. If only the columns have
moved, y − m(x) and d − e(x) are uncorrelated given x. A test of that errs by the product of the errors in m
and e, so it holds when either is good, and rows that only one sample could hold carry no weight.
"""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.bias.causes import grouped
from secondline.stats.bias.fit import Fit, Problem
from secondline.stats.bias.learner import Learner
from secondline.stats.bias.search import FIRST_ENTRY, Search
from secondline.stats.design import Statistic
from secondline.stats.task import Task

LEVEL_SHARE, MOST_TERMS = 0.25, 6


@dataclass(frozen=True)
class Change:
    p_value: float
    features: tuple[str, ...]
    """Whose effects changed, the largest first. None for a change of level or scale alone."""
    difference: Floats
    """Each row's newer margin less its older one, fitted to other rows."""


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

    def change(self, task: Task, y: Floats, start: Floats | None, rng: np.random.Generator) -> Change:
        """`start` is a margin that is honest on both samples, if there is one."""
        pooled = self.learner.cross_fitted(task, y, self.halves, rng, start)
        problem = Problem(task, y, pooled, self.design, lever=self.contrast)
        level = Fit(problem, constant=False).test(np.ones((len(y), 1)))
        p_value, blocks, names = np.exp(level.log_p) / LEVEL_SHARE, [], {}
        if len(grid := self.learner.grid):
            search = Search(problem, grid, rng).run(MOST_TERMS)
            # A change of scale enters at a plain 5%, so it must pay for its part of the false alarms here.
            found = [trial.p_value * (1 if trial.term.positions else 6) for trial in search.entered]
            p_value = min([p_value, *(each / (1 - LEVEL_SHARE) * 7 / 6 for each in found)])
            blocks = [trial.columns for trial in search.kept]
            for members in sorted(grouped(search), key=lambda members: -sum(search.kept[k].gain for k in members)):
                if min(search.kept[k].p_value for k in members) < FIRST_ENTRY / 5:
                    names |= dict.fromkeys(grid.schema[j].name for j in search.kept[members[0]].term.positions)
        difference = Fit(problem, blocks).held_out(self.design.folds(10, rng, y))
        return Change(min(1.0, float(p_value)), tuple(names), difference)

    def rise_between_like_rows(self, loss: Floats, rng: np.random.Generator) -> Statistic:
        """The newer sample's mean loss less the older one's, at equal columns."""
        design = self.design
        # A few huge losses would spoil the fit, and only the fit is spared them.
        tamed = np.minimum(loss, np.quantile(loss, 0.995))
        expected = self.learner.cross_fitted(Task("regression"), tamed, self.halves, rng, boosted=False)
        excess = design.average(loss - expected).influence
        return design.average(self.contrast * excess) / design.average(self.contrast**2)
