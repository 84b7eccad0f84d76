"""scikit-learn's random forests, with their trees grown on at most 1,023 bins a column, as boosters grow theirs.

That is many times faster than sorting. What is fitted is an ordinary forest of scikit-learn trees.
"""

import copy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from secondline.core.arrays import Floats, Ints
from secondline.stats.binning import quantiles


class _GrownOnBins:
    """Of the forest's settings it heeds the trees, leaf size, features, share of rows, seed and Poisson loss."""

    def fit(self: Any, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Any:
        from secondline.models.benchmarks import tree_growth
        from secondline.trees.threads import in_ranges

        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        classes, labels = np.unique(y, return_inverse=True) if is_classifier(self) else (np.ones(1), y)
        template = self._fit_stump(X.shape[1], classes)
        codes, lowest, highest = _binned(X)
        # The Gini impurity of two classes is the variance of a flag, so one sum serves.
        many = len(classes) > 2
        slots, outcomes = (labels, np.ones(len(y))) if many else (np.zeros(len(y)), labels)
        slots, usable = slots.astype(np.int32), np.flatnonzero(weights > 0)
        drawn, trees = round((self.max_samples or 1) * len(usable)), [template] * self.n_estimators
        poisson = self.criterion == "poisson"
        # Far from zero, squared sums would lose the differences between splits to rounding.
        shift = 0.0 if is_classifier(self) or poisson else float(np.mean(y))

        def grow(first: int, stop: int) -> None:
            for number in range(first, stop):
                rng = np.random.default_rng([self.random_state, number])
                times = np.bincount(usable[rng.integers(len(usable), size=drawn)], minlength=len(y))
                rows = np.flatnonzero(times > 0)
                bag = times[rows] * weights[rows]
                nodes, tallies = tree_growth.grow(
                    codes,
                    rows.astype(np.int32),
                    bag,
                    bag * (outcomes[rows] - shift),
                    slots[rows],
                    len(classes) if many else 1,
                    self.min_samples_leaf,
                    template.max_features_,
                    poisson,
                    int(rng.integers(2**62)),
                )
                trees[number] = _as_tree(template, nodes, tallies, lowest, highest, shift)

        in_ranges(grow, self.n_estimators, 30 * drawn)
        self.estimators_ = trees
        return self

    def _fit_stump(self: Any, features: int, classes: Floats) -> Any:
        """Let scikit-learn set every fitted attribute, on a row for each class. Returns its tree."""
        asked = {"n_estimators": self.n_estimators, "max_samples": self.max_samples}
        self.set_params(n_estimators=1, max_samples=None)
        super().fit(np.zeros((len(classes), features)), classes)  # type: ignore[misc]
        return self.set_params(**asked).estimators_[0]


class BinnedForestClassifier(_GrownOnBins, RandomForestClassifier):
    pass


class BinnedForestRegressor(_GrownOnBins, RandomForestRegressor):
    pass


def _binned(X: Floats) -> tuple[Any, Floats, Floats]:
    """By feature: each row's bin, and the lowest and highest value in each bin."""
    from secondline.models.benchmarks.tree_growth import MISSING_BIN

    codes = np.full(X.shape[::-1], MISSING_BIN, np.uint16)
    lowest, highest = np.full((2, len(codes), MISSING_BIN + 1), np.inf)
    for j in range(len(codes)):
        # The trees compare in single precision.
        column = X[:, j].astype(np.float32)
        order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
        if not len(order):
            continue
        values = column[order]
        tops = values[np.append(values[1:] > values[:-1], True)]
        if len(tops) > MISSING_BIN:
            tops = np.unique(quantiles(values, np.arange(1, MISSING_BIN + 1) / MISSING_BIN))
        ends = np.searchsorted(values, tops, side="right")
        sizes = np.diff(ends, prepend=0)
        codes[j, order] = np.repeat(np.arange(len(tops)), sizes)
        lowest[j, : len(tops)], highest[j, : len(tops)] = values[ends - sizes], tops
    return codes, lowest, highest


def _as_tree(template: Any, nodes: Ints, tallies: Floats, lowest: Floats, highest: Floats, shift: float) -> Any:
    """A fitted scikit-learn tree, made the way that unpickling makes one."""
    from secondline.models.benchmarks import tree_growth as growth

    kind, arguments, state = template.tree_.__reduce__()
    feature, leaf = nodes[:, growth.FEATURE], nodes[:, growth.LEFT] < 0
    means = tallies[:, growth.SUMS :] / tallies[:, [growth.WEIGHT]]
    middle = (highest[feature, nodes[:, growth.LAST_LEFT]] + lowest[feature, nodes[:, growth.FIRST_RIGHT]]) / 2
    values = np.hstack([1 - means, means]) if state["values"].shape[2] == 2 else means + shift
    if is_classifier(template):
        values = values.clip(0, 1) if values.shape[1] > 1 else np.ones_like(values)
    table = np.zeros(len(nodes), state["nodes"].dtype)
    table["left_child"], table["right_child"] = nodes[:, growth.LEFT], nodes[:, growth.RIGHT]
    table["feature"], table["threshold"] = np.where(leaf, -2, feature), np.where(leaf, -2, middle)
    table["missing_go_to_left"] = nodes[:, growth.MISSING_LEFT] == 1
    table["n_node_samples"], table["weighted_n_node_samples"] = tallies[:, growth.ROWS], tallies[:, growth.WEIGHT]
    # For amounts this is the variance less the mean square, which cancels in the decrease that importances read.
    table["impurity"] = 1 - (values**2).sum(axis=1) if is_classifier(template) else -(means[:, 0] ** 2)
    tree = copy.copy(template)
    tree.tree_ = kind(*arguments)
    shape = {"max_depth": int(nodes[:, growth.DEPTH].max()), "node_count": len(nodes)}
    tree.tree_.__setstate__(state | shape | {"nodes": table, "values": np.ascontiguousarray(values[:, None])})
    return tree
