"""The functional ANOVA form of any model that has one exactly."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.schema import Schema
from secondline.explain.predictor import Predictor
from secondline.models.interpretable.anova import AdditiveEstimator, FunctionalAnova
from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.ebm import tables_of
from secondline.models.interpretable.effects import Additive, Effect, Term
from secondline.models.model import Model
from secondline.models.wrappers import is_a, unwrap
from secondline.trees.ensemble import Ensemble
from secondline.trees.grid import Grid

CHECKED_ROWS = 2000
MOST_LEVELS_APART = 100


def anova_of(predictor: Predictor, X: Floats, weights: Floats) -> FunctionalAnova:
    """Of the predictor's output, purified on `X`. Raises NotApplicable for a model with no such form."""
    model = predictor.model
    transformers, final = unwrap(model.source)
    if not transformers and isinstance(final, AdditiveEstimator):
        return anova_of_estimator(model, X, weights, predictor.position)
    if not transformers and is_a(final, "EBMModel"):
        additive = _of_machine(final, predictor, X)
    elif predictor.ensemble is not None:
        additive = of_ensemble(predictor.ensemble)
    else:
        raise NotApplicable(
            f"{model.description} has no exact form of main effects and pairs. EBM, GAMI-Net, GAMI-Tree and "
            "tree ensembles of depth two have one."
        )
    return FunctionalAnova(additive, model.schema, X, weights, predictor.scale, _coder(model.schema))


def anova_of_estimator(model: Model, X: Floats, weights: Floats, position: int = 0) -> FunctionalAnova:
    """Of one of secondline's own estimators: for the event or, with more classes, the one at `position`."""
    labels = getattr(model, "labels", ())
    label = labels[position if len(labels) > 2 else 1] if len(labels) else None
    return unwrap(model.source)[1].anova(model.inputs(X), weights, label)


def of_ensemble(ensemble: Ensemble) -> Additive:
    """A leaf that tests one or two features is a block in their table."""
    leaves = ensemble.leaves
    if (widest := int(np.diff(leaves.start).max(initial=0))) > 2:
        raise NotApplicable(f"Some leaves of these trees depend on {widest} features, so they are no sum of pairs.")
    by_term: dict[Term, list[int]] = defaultdict(list)
    for leaf in range(len(leaves)):
        by_term[tuple(leaves.feature[leaves.start[leaf] : leaves.start[leaf + 1]].tolist())].append(leaf)
    intercept = ensemble.base + leaves.value[by_term.pop((), [])].sum()
    effects = []
    for term, chosen in by_term.items():
        part = leaves.take(np.array(chosen))
        axes, passing = zip(*(_axis(ensemble.grid, j, part.allowed(j)[1]) for j in term), strict=True)
        blocks = passing[0].T * part.value
        effects.append(Effect(term, axes, blocks @ passing[1] if len(term) == 2 else blocks.sum(axis=1)))
    return Additive.of(intercept, effects)


def _axis(grid: Grid, feature: int, passing: Mask) -> tuple[Axis, Mask]:
    """An axis, and the nodes that each leaf passes. Many bins that these leaves treat alike become one node."""
    if grid.levels[feature]:
        if grid.levels[feature] <= MOST_LEVELS_APART:
            return Axis("levels", np.arange(grid.levels[feature])), passing
        _, first, nodes = np.unique(passing[:, :-1], axis=1, return_index=True, return_inverse=True)
        return Axis("levels", nodes), passing[:, [*first, -1]]
    changes = np.flatnonzero((passing[:, 1:-1] != passing[:, :-2]).any(axis=0))
    return Axis("steps", np.nextafter(grid.thresholds[feature][changes], np.inf)), passing[:, [0, *(changes + 1), -1]]


def _of_machine(machine: Any, predictor: Predictor, X: Floats) -> Additive:
    """InterpretML's own EBM, whose tables are used only if they give back its predictions."""
    schema = predictor.schema
    nominal = [kind != "continuous" for kind in machine.feature_types_in_]
    if predictor.task.name == "multiclass" or max(map(len, machine.term_features_), default=0) > 2:
        raise NotApplicable("This EBM has three or more classes, or terms of three or more features.")
    if nominal != [column.categorical for column in schema]:
        raise NotApplicable("This EBM's categories are not the data's: declare the same columns categorical.")
    additive, rows = tables_of(machine, schema, coded=False), X[:: -(-len(X) // CHECKED_ROWS)]
    for sign in (1, -1):
        if np.allclose(sign * additive.margin(rows), predictor.output(rows), rtol=1e-6, atol=1e-6):
            return additive.scaled(sign)
    raise NotApplicable("This EBM's tables do not give back its predictions, so they are not shown.")


def _coder(schema: Schema) -> Callable[[Any], Floats]:
    def code(rows: Any) -> Floats:
        frame = pd.DataFrame(rows)
        if absent := [column.name for column in schema if column.label not in frame.columns]:
            raise BadInput(f"These rows lack the column '{absent[0]}'.")
        matrix = schema.encode(frame)
        for j in schema.categorical:
            if (np.isnan(matrix[:, j]) & frame[schema[j].label].notna()).any():
                raise BadInput(f"'{schema[j].name}' has a level here that the rows used to purify do not have.")
        return matrix

    return code
