"""Peers of the robustness and consistency checks: the model's own `predict` on the same number of altered rows."""

import numpy as np
import pandas as pd
from scipy import stats

from peers import Contest

ROWS, FEW_ROWS, MANY_ROWS, REPEATS = 500, 100, 2000, 100
"""Fewer rows than our defaults, on both sides, since the peers take a minute otherwise."""


def scores_of(study, table):
    X = table[study.inputs]
    return study.model.predict_proba(X)[:, 1] if hasattr(study.model, "predict_proba") else study.model(X)


class _Rows:
    def __init__(self, study, count):
        self.study, self.rng = study, np.random.default_rng(0)
        self.X, self.y = study.test[study.inputs][:count], study.test["bad"].to_numpy()[:count]
        self.numbers, self.known = self.X.columns.drop("x16"), study.train[study.inputs][:20_000]
        self.sd, self.low, self.high = self.known[self.numbers].agg(["std", "min", "max"]).to_numpy()
        self.original = scores_of(study, self.X)

    def copies(self, repeats):
        return self.X.iloc[np.tile(np.arange(len(self.X)), repeats)].reset_index(drop=True)

    def changes(self, altered):
        return scores_of(self.study, altered).reshape(-1, len(self.X)) - self.original

    def perturbed(self, budget, repeats, names=None):
        """Gaussian noise within the observed range, and a category that is redrawn now and then."""
        copies, moving = self.copies(repeats), self.numbers.isin(self.X if names is None else names)
        if moving.any():
            noise = self.rng.standard_normal((moving.sum(), len(copies))).T * (budget * self.sd[moving])
            moved = copies[self.numbers[moving]].to_numpy() + noise
            copies[self.numbers[moving]] = moved.clip(self.low[moving], self.high[moving])
        if names is None or "x16" in names:
            redrawn = self.rng.random(len(copies)) < budget
            copies.loc[redrawn, "x16"] = self.known["x16"].sample(redrawn.sum(), replace=True).array
        return self.changes(copies)

    def arppv(self, budget, names=None):
        rppv = np.sqrt((self.perturbed(budget, REPEATS, names) ** 2).mean(axis=0))
        return rppv.mean(), stats.sem(rppv)


def budgets(study):
    def work():
        rows = _Rows(study, ROWS)
        for budget in (0.01, 0.02, 0.05, 0.1):
            changes = rows.perturbed(budget, REPEATS)
            stats.sem(np.sqrt((changes**2).mean(axis=0))), np.quantile(changes, [0.25, 0.75], axis=0)
            np.quantile(np.abs(changes), [0.5, 0.9, 1], axis=0)
            np.log(np.abs(1 - rows.y - rows.original - changes).clip(1e-15)).mean()

    return work


def features(study):
    """Gaussian noise stands in for each of our seven kinds."""

    def work():
        rows = _Rows(study, FEW_ROWS)
        return [
            rows.arppv(0.02, names) for names in ([[n] for n in study.inputs[:20]] + [rows.numbers] * 7 + [["x16"]] * 2)
        ]

    return work


def instability(study):
    from sklearn.tree import DecisionTreeRegressor

    def work():
        few, rows = _Rows(study, ROWS), _Rows(study, MANY_ROWS)
        rppv = np.sqrt((few.perturbed(0.02, REPEATS) ** 2).mean(axis=0))
        DecisionTreeRegressor(max_depth=2).fit(few.X[few.numbers], rppv)
        for repeats, names in [(16, rows.numbers), *((8, [name]) for name in rows.numbers[:10])]:
            stats.ttest_1samp((rows.y - rows.original) * rows.perturbed(0.1, repeats, names).mean(axis=0), 0)

    return work


def worst_case(study):
    """The corner that each input's two ends favour, and twenty random corners. For trees ours is exact."""
    from sklearn.metrics import roc_auc_score

    def work():
        rows = _Rows(study, 1000)
        aim, width = 1 - 2 * rows.y, len(rows.numbers)

        def harm(signs, budget):
            copies = rows.copies(len(signs))
            copies[rows.numbers] += (budget * rows.sd * np.broadcast_to(signs, (len(signs), len(aim), width))).reshape(
                -1, width
            )
            return aim * rows.changes(copies)

        for budget in (0.01, 0.02):
            up, down = np.split(harm(np.vstack([np.eye(width), -np.eye(width)])[:, None], budget), 2)
            corners = np.vstack([np.sign(up - down).T[None], rows.rng.choice([-1, 1], (20, len(aim), width))])
            roc_auc_score(rows.y, rows.original + aim * harm(corners, budget).max(axis=0))

    return work


def monotone(study):
    """On 128 points, as ours is for any model but trees, where it tries every cell."""

    def work():
        rows, levels = _Rows(study, MANY_ROWS), np.linspace(0, 1, 64)
        observed = pd.concat([study.train["x0"], study.test["x0"]])
        points = np.union1d(observed.quantile(levels), observed.min() + levels * np.ptp(observed))
        curves = rows.changes(rows.copies(len(points)).assign(x0=np.repeat(points, len(rows.X))))
        return stats.sem((np.maximum.accumulate(curves) - curves).max(axis=0))

    return work


def signs(study):
    def work():
        rows = _Rows(study, 10_000)
        for name in SIGNS:
            values = rows.rng.choice(rows.X[name], (2, len(rows.X)))
            first, second = rows.changes(rows.copies(2).assign(**{name: values.ravel()}))
            stats.ttest_1samp((second - first) * np.sign(values[1] - values[0]), 0)

    return work


def leaders(study):
    def work():
        rows = _Rows(study, 5000)
        moves = [np.abs(rows.changes(rows.X.assign(**{name: rows.X[name].array[::-1]}))[0]) for name in rows.X]
        return stats.ttest_1samp(np.array(moves[1:]) - moves[0], 0, axis=1)

    return work


def scenarios(study):
    X = study.test[study.inputs][:50_000]
    before = scores_of(study, X)
    return lambda: stats.ttest_rel(scores_of(study, X.assign(x0=X["x0"] + 1)), before).confidence_interval()


SIGNS = {"x0": "positive", "x1": "negative", "x7": "positive"}
PERTURBED = {"robustness.perturbation": {"rows": ROWS}}
SHOCK = {"name": "shock", "add": {"x0": 1}, "expect": "increase"}


def _plain(check, prepare, shared=None, **settings):
    return Contest(check, "plain: NumPy and `predict`", prepare, settings=(shared or {}) | {check: settings})


CONTESTS = [
    _plain("robustness.budgets", budgets, PERTURBED),
    _plain("robustness.features", features, rows=FEW_ROWS),
    _plain("robustness.instability", instability, PERTURBED, rows=MANY_ROWS),
    _plain("robustness.worst_case", worst_case),
    _plain("consistency.monotone", monotone, rows=MANY_ROWS),
    _plain("consistency.signs", signs, expected=SIGNS),
    _plain("consistency.leaders", leaders, expected=["x0"]),
    _plain("consistency.scenarios", scenarios, what_if=[SHOCK]),
]
