"""Which features a model, or one prediction, rests on. `chart` draws each result.

`groups` maps a name to columns that count as one player. For `scale`, `label` and `budget`, see `effects`.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from secondline.api.explained import Explained, Scale, checked_weights, require_choice, require_count, tagged
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.data.sample import Sample
from secondline.explain import importance, linear, permutation, shapley
from secondline.explain.association import Association
from secondline.explain.budget import PREDICTIONS, affordable
from secondline.explain.path_shap import path_dependent_shap
from secondline.explain.players import Players, cluster_players, players_of, positions_of
from secondline.explain.predictor import Predictor
from secondline.explain.shapley import Attribution
from secondline.stats.design import Design

Groups = Mapping[str, Sequence[Hashable]]
MOST_REPEATS = 1000


def baseline_shap(
    model: Any,
    X: pd.DataFrame,
    reference: pd.DataFrame,
    *,
    groups: Groups | None = None,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """Contributions with X's index and columns. A row's add up to its output less the mean output of `reference`.

    `weights` are those of the reference rows. Values are exact for trees, additive models and few players, and
    otherwise sampled: `attrs` has `exact`, `how`, `scale` and `largest_se`, and `shap_table` every standard error.
    For multiclass without a `label`, each row's likeliest class is explained.
    """
    given = Explained(model, X, others=[reference], scale=scale, label=label, seed=seed)
    players = _players(given, groups)
    return _wide(given, players, _against(given, players, weights, budget), groups)


def shap_table(
    model: Any,
    X: pd.DataFrame,
    reference: pd.DataFrame,
    *,
    groups: Groups | None = None,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """`baseline_shap` as a tidy table: `row` (the position in X), `feature`, its value, `contribution` and `se`."""
    given = Explained(model, X, others=[reference], scale=scale, label=label, seed=seed)
    players = _players(given, groups)
    found = _against(given, players, weights, budget)
    table = found.table(given.schema, players, given.X).assign(scale=given.predictor.scale)
    return tagged(table, "contributions", exact=found.exact, how=found.method)


def tree_shap(model: Any, X: pd.DataFrame, *, label: object = None) -> pd.DataFrame:
    """Path-dependent Tree SHAP from XGBoost's or LightGBM's own code, with X's index and columns."""
    given = Explained(model, X, label=label)
    return _wide(given, players_of(given.schema), _of_likeliest(given, path_dependent_shap), None)


def permutation_importance(
    model: Any,
    X: pd.DataFrame,
    y: Any,
    repeats: int = 5,
    *,
    groups: Groups | Literal["clusters"] | None = None,
    correlation: float = 0.6,
    metric: str | None = None,
    weights: Any = None,
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """How much worse the metric (by default log loss, MSE or deviance) gets when a feature is shuffled.

    `sd` is the spread over the repeats; `low` and `high` also allow for the sampling of rows. With
    `groups="clusters"`, features whose absolute correlations average at least `correlation` are shuffled together.
    """
    require_count("repeats", repeats, 1, MOST_REPEATS)
    if y is None:
        raise BadInput("Permutation importance needs the outcomes, `y`.")
    given = Explained(model, X, y, weights=weights, label=label, seed=seed)
    if isinstance(groups, str):
        require_choice("groups", groups, ["clusters"])
        clusters = Association(given.schema, given.X, given.weights, given.rng).clusters(correlation)
        names = given.schema.names
        groups = {name: [names[j] for j in each] for name, each in cluster_players(given.schema, clusters).items()}
    assert given.y is not None
    table = permutation.permutation_importance(
        given.predictor,
        given.X,
        given.y,
        given.design,
        _players(given, groups),
        repeats,
        metric=metric,
        budget=budget,
        rng=given.rng,
    )
    return tagged(table, "permutation", predictions=given.predictor.note)


def impurity_importance(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Each column's share of the fall in impurity or training loss at a tree model's splits. X only gives types."""
    return tagged(importance.impurity_importance(Explained(model, X).predictor), "impurity")


def shapley_effects(
    model: Any,
    X: pd.DataFrame,
    *,
    groups: Groups | None = None,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """Each feature's `share` of the variance of the output, and its `mean_absolute` SHAP value against all rows."""
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    players = _players(given, groups)

    def measure(predictor: Predictor) -> pd.DataFrame:
        most = shapley.affordable_row_count(predictor, len(players), budget)
        rows, shares = affordable(given.X, given.weights, most, given.rng)
        found = shapley.baseline_shap(
            predictor, rows, rows, players=players, weights=shares, budget=budget, rng=given.rng
        )
        return importance.shapley_effects(found, list(players), Design(shares))

    return given.table("shapley_effects", measure)


def linear_weights(
    model: Any, X: pd.DataFrame, y: Any = None, *, weights: Any = None, label: object = None
) -> pd.DataFrame:
    """A linear model's `weight` for one unit of each term, `normalised` for one standard deviation, and odds ratio.

    Give the training rows with their outcomes for standard errors and p-values. `attrs["note"]` says why there
    are none, as for a penalised fit.
    """
    gives_means = hasattr(model, "predict_proba") or not hasattr(model, "classes_")
    given = Explained(model, X, y if gives_means else None, weights=weights, label=label)
    outcomes = np.full(len(given.X), np.nan) if given.y is None else given.y
    sample = Sample("X", given.schema, given.X, outcomes, given.design)
    found = {each: linear.linear_weights(each, sample, given.rng, fitted=given.y is not None) for each in given.outputs}
    return given.table("linear_weights", lambda each: found[each].table, note=found[given.outputs[0]].note)


def correlations(X: pd.DataFrame, *, weights: Any = None, seed: int = 0) -> pd.DataFrame:
    """The correlation of every pair of columns, from ranks. One with a category is canonical, so it has no sign."""
    given = Explained(len, X, weights=weights, seed=seed)
    association = Association(given.schema, given.X, given.weights, given.rng)
    return tagged(association.table(given.positions(None)).assign(rows=len(association.X)), "correlations")


def _players(given: Explained, groups: Groups | None) -> Players:
    known = set(map(str, given.frame.columns))
    named = {
        str(name): [each] if isinstance(each, str) else list(map(str, each)) for name, each in (groups or {}).items()
    }
    positions_of(given.schema, (member for each in named.values() for member in each if member not in known))
    return players_of(given.schema, named)


def _against(given: Explained, players: Players, weights: Any, budget: float) -> Attribution:
    reference = given.others[0]
    shares = checked_weights(weights, len(reference))
    return _of_likeliest(
        given,
        lambda each, rows: shapley.baseline_shap(
            each, rows, reference, players=players, weights=shares, budget=budget, rng=given.rng
        ),
    )


def _of_likeliest(given: Explained, explain: Callable[[Predictor, Floats], Attribution]) -> Attribution:
    """Each row explained for its likeliest class, where there is a choice."""
    if len(given.outputs) == 1:
        return explain(given.outputs[0], given.X)
    likeliest = given.model.predict(given.X).argmax(axis=1)
    parts = [explain(given.outputs[each], given.X[likeliest == each]) for each in np.unique(likeliest)]
    back = np.argsort(np.argsort(likeliest, kind="stable"))
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])[back]
        for name in ("values", "se", "output", "baseline")
    }
    return replace(min(parts, key=lambda part: part.exact), **joined)


def _wide(given: Explained, players: Players, found: Attribution, groups: Groups | None) -> pd.DataFrame:
    """In X's order. A column that the model does not take contributes nothing."""
    group_of = {
        str(member): str(name)
        for name, each in (groups or {}).items()
        for member in ([each] if isinstance(each, str) else each)
    }
    labels = list(dict.fromkeys(group_of.get(str(each), each) for each in given.frame.columns))
    table = pd.DataFrame(found.values, index=given.frame.index, columns=list(players), copy=False)
    table = table.reindex(columns=[str(each) for each in labels], fill_value=0.0)
    table.columns = pd.Index(labels) if groups else given.frame.columns
    baseline = (
        float(found.baseline.mean()) if np.ptp(found.baseline) < 1e-4 * (1 + np.abs(found.baseline).max()) else None
    )
    facts = {
        "exact": found.exact,
        "how": found.method,
        "largest_se": 0.0 if found.exact else float(found.se.max()),
        "baseline": baseline,
    }
    return tagged(table, "shap", scale=given.predictor.scale, predictions=given.predictor.note, **facts)
