"""The search for the causes of bias, done once for every check that builds on it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import Field

from secondline.checks import requirements
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.residuals._kinds import MISSED_EFFECT
from secondline.checks.shared.rows import View, too_few, views_of
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats
from secondline.core.settings import Settings
from secondline.stats.bias.causes import Cause, diagnose, near_misses
from secondline.stats.bias.grid import Grid
from secondline.stats.bias.search import Search

FOLDS, NEAR_MISSES = 10, 5


class SearchSettings(Settings):
    most_terms: int = Field(16, ge=1, le=100)
    """A cause may take several."""
    smallest_gain: float = Field(0.002, ge=0)
    """The search stops at corrections that remove less than this share of the loss."""


@dataclass
class Diagnosed:
    repaired: Floats
    """The predictions with their scale and the causes that matter corrected, each fitted without the row."""
    removable: float = 0.0
    """The share of the loss that all terms together remove, however small each is."""
    causes: list[tuple[int, Cause]] = field(default_factory=list)
    """Each with the position of its view, the largest first. P-values allow for the number of classes."""
    closest: list[tuple[tuple[str, ...], float, Floats]] = field(default_factory=list)
    """Where no term entered: the columns, p-values and rows' savings of those that came closest."""
    rescaled: bool = False

    @property
    def leading_view(self) -> int:
        """The class with the largest cause or, without any, the commonest."""
        return self.causes[0][0] if self.causes else 0


def _search(context: Context[SearchSettings]) -> Diagnosed:
    held, settings = HeldOut.of(context), context.settings
    found, design = Diagnosed(held.predictions), held.sample.design
    if held.too_few or held.exact or not len(grid := Grid.of(held.X, held.schema)):
        return found
    folds = design.folds(FOLDS, context.rng("folds"), held.sample.y)

    def search_of(view: View) -> Search:
        return Search(view.problem(design), grid, context.rng("boxes"), settings.smallest_gain)

    order = [k for k, view in enumerate(held.views) if not too_few(view.task, view.y, design)]
    if len(order) > 1:
        # A fault in one class shows in the others, so the class where it is plainest is repaired first.
        order.sort(key=lambda k: min((each.log_p for each in search_of(held.views[k]).run(1).entered), default=0))
    for k in order:
        view = views_of(held.task, held.sample.y, found.repaired)[k]
        search = search_of(view).run(settings.most_terms)
        if not search.entered and not found.closest:
            misses = near_misses(search, folds, NEAR_MISSES)
            found.closest = [(names, min(1.0, p_value * len(order)), saved) for names, p_value, saved in misses]
        if search.kept:
            diagnosis = diagnose(search, folds, MISSED_EFFECT.thresholds[0])
            found.repaired = view.applied(found.repaired, diagnosis.correction)
            found.causes += [(k, replace(c, p_value=min(1.0, c.p_value * len(order)))) for c in diagnosis.causes]
            found.removable += float(design.shares @ diagnosis.saved / (design.shares @ held.loss))
            found.rescaled |= diagnosis.rescaled
    found.causes.sort(key=lambda each: -float(np.nan_to_num(design.shares @ each[1].saved, nan=-math.inf)))
    return found


DIAGNOSIS: Resource[Diagnosed] = Resource(
    name="residuals.search", measure=_search, settings=SearchSettings, needs=[SCOPE]
)

# Through these, a check waits for the search only on the tasks where it reads it.
LEADING_CLASS: Resource[int] = Resource(
    name="residuals.leading_class",
    measure=lambda context: context.need(DIAGNOSIS).leading_view,
    requires=[requirements.task("multiclass")],
    needs=[DIAGNOSIS],
)
REPAIRED_AMOUNTS: Resource[Floats] = Resource(
    name="residuals.repaired_amounts",
    measure=lambda context: context.need(DIAGNOSIS).repaired,
    requires=[requirements.task("regression", "poisson", "gamma", "tweedie")],
    needs=[DIAGNOSIS],
)
