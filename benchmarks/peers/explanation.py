"""The explanation and adverse-action checks against shap, scikit-learn, statsmodels and plain pandas.

Both sides use the same number of rows, cut to what the peer can do in seconds. Where it can, the peer works on the
final estimator and preprocesses once, which is its fastest route. Woodelf cannot read this booster's categorical
splits: `benchmarks/explanation.py` races it on trees that it can read.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import shap
import statsmodels.api as sm
from _studies import THRESHOLD
from scipy.special import logit
from sklearn import inspection
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import quantile_transform
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

from peers import Contest

SIZES = {("booster", "forest"): (500, 40), ("pipeline", "network", "function"): (7500, 90)}
"""Rows for effects and for H. The second are about what our default budget of predictions allows."""
SHAP_ROWS, DECLINED_ROWS, REFERENCES = 100, 50, 100
SHOWN, GRID, BINS, REPEATS, NEIGHBOURS = 12, 20, 40, 5, 5000
COALITIONS, BACKGROUND = 110, 10
"""Their product is the number of predictions that our Kernel SHAP makes for a row of 20 features."""
LOCAL_EFFORT = (600, REFERENCES)
"""The same for three rows alone, on which it spends about 180,000."""


class Plain:
    """A study's model as a function of numbers: levels are codes, or what the model's preprocessing makes of them."""

    def __init__(self, study):
        self.study, model = study, study.model
        self.final = model[-1] if hasattr(model, "steps") else model
        self.dtype = study.train["x16"].dtype

    def numbers(self, table, rows=None):
        X = table[self.study.inputs][:rows]
        if hasattr(self.study.model, "steps"):
            return self.study.model[:-1].transform(X)
        return X.assign(x16=X["x16"].cat.codes).to_numpy(float)

    def predict(self, numbers):
        if hasattr(self.final, "predict_proba"):
            return self.final.predict_proba(numbers)[:, 1]
        X = pd.DataFrame(numbers, columns=self.study.inputs)
        return self.final(X.assign(x16=pd.Categorical.from_codes(X["x16"].astype(int), dtype=self.dtype)))

    def with_values(self, X, columns, values):
        """Predictions (points, rows), in one call."""
        stack = np.tile(X, (len(values), 1, 1))
        stack[:, :, columns] = values
        return self.predict(stack.reshape(-1, X.shape[1])).reshape(len(values), -1)

    def columns(self, X):
        """As many as the model has inputs. Dummies come first, and all but one are left out."""
        return list(range(X.shape[1]))[-len(self.study.inputs) :]

    def position(self, name):
        model = self.study.model
        names = model[:-1].get_feature_names_out() if hasattr(model, "steps") else self.study.inputs
        return [each.rpartition("__")[2] for each in names].index(name)

    def shap(self, X, references, effort=(COALITIONS, BACKGROUND)):
        if hasattr(self.final, "coef_"):
            return shap.LinearExplainer(self.final, _all_of(references)).shap_values(X)
        if hasattr(self.final, "n_estimators"):
            explainer = shap.TreeExplainer(self.final, _all_of(references), feature_perturbation="interventional")
            values = explainer.shap_values(X, check_additivity=False)
            return values[..., 1] if values.ndim == 3 else values
        explainer = shap.KernelExplainer(lambda rows: logit(self.predict(rows)), references[: effort[1]])
        return explainer.shap_values(X, nsamples=effort[0], l1_reg=0, silent=True)


def _all_of(references):
    return shap.maskers.Independent(references, max_samples=len(references))


def timed(work, *arguments):
    return lambda study: partial(work, Plain(study), *arguments)


def permutation(model, rows):
    X, y = model.numbers(model.study.test, rows), model.study.test["bad"][:rows].to_numpy()
    unused = LinearRegression()  # Only the scorer is called, which lets a plain function take part.
    inspection.permutation_importance(
        unused, X, y, scoring=lambda _, X, y: -log_loss(y, model.predict(X)), n_repeats=REPEATS
    )


def _grid(values, count):
    return np.unique(np.nanquantile(values, np.linspace(0.01, 0.99, count), method="nearest"))


def dependence(model, rows):
    X = model.numbers(model.study.test, rows)
    for j in model.columns(X)[:SHOWN]:
        model.with_values(X, [j], _grid(X[:, j], GRID)[:, None, None]).mean(axis=1)
    for j in model.columns(X)[:4]:
        # ICE curves, which are drawn with their average over all rows.
        model.with_values(X, [j], _grid(X[:, j], 10)[:, None, None])


def accumulated(model, rows):
    """ALE of the features shown, and the slope along every feature for ATDEV. Our check needs the curves too."""
    dependence(model, rows)
    X = model.numbers(model.study.test, rows)
    columns = model.columns(X)
    for j in [*columns[:SHOWN], *columns]:
        edges = _grid(X[:, j], BINS + 1)
        upper = np.clip(np.searchsorted(edges, X[:, j]), 1, len(edges) - 1)
        below, above = model.with_values(X, [j], edges[np.stack([upper - 1, upper])][..., None])
        pd.Series(above - below).groupby(upper).mean().cumsum()


def interactions(model, rows):
    """H from its definition, for the pairs of up to 20 features and the triples of five."""
    X = model.numbers(model.study.test, rows)
    columns = model.columns(X)[:20]
    subsets = [*combinations(columns, 1), *combinations(columns, 2), *combinations(columns[:5], 3)]
    at_rows = {each: model.with_values(X, list(each), X[:, None, each]).mean(axis=1) for each in subsets}
    return [np.std(at_rows[a, b] - at_rows[a,] - at_rows[b,]) for a, b in combinations(columns, 2)]


def shapley(model):
    X = model.numbers(model.study.test, SHAP_ROWS)
    values, output = model.shap(X, X), model.predict(X)
    return np.abs(values).mean(axis=0), (output - output.mean()) @ values / len(X) / output.var()


def rankings(model):
    permutation(model, SHAP_ROWS)
    shapley(model)
    X = model.numbers(model.study.test, SHAP_ROWS)
    if hasattr(model.final, "coef_"):
        weights(model)
    if hasattr(model.final, "booster_"):
        model.final.predict(X, pred_contrib=True)
    return pd.DataFrame(X).corr("spearman"), getattr(model.final, "feature_importances_", None)


def local(model):
    """SHAP, and LIME without the lime package's slow discretising and its search for features."""
    X, rng = model.numbers(model.study.test), np.random.default_rng(0)
    rows = X[np.argsort(model.predict(X))[[0, len(X) // 2, -1]]]
    model.shap(rows, model.numbers(model.study.train, REFERENCES), LOCAL_EFFORT)
    spread = np.nanstd(X, axis=0) * (np.nanmax(X % 1, axis=0) > 0)
    for row in rows:
        noise = rng.normal(size=(NEIGHBOURS, len(row)))
        LinearRegression().fit(noise, model.predict(row + noise * spread / 2))


def surrogate(model):
    X, unseen = model.numbers(model.study.train, 30_000), model.numbers(model.study.test, 100_000)
    DecisionTreeRegressor(max_depth=4).fit(X, model.predict(X)).score(unseen, model.predict(unseen))


def projection(model):
    X = model.numbers(model.study.test, 600)
    scores = quantile_transform(X, n_quantiles=len(X), output_distribution="normal")
    return PCA(2).fit_transform(np.nan_to_num(scores)), model.predict(X)


def weights(model):
    """One Newton step from the model's own weights, which gives statsmodels' sandwich errors without a refit."""
    X, start = model.numbers(model.study.train), np.append(model.final.intercept_, model.final.coef_)
    logistic = sm.Logit(model.study.train["bad"].to_numpy(), sm.add_constant(X), check_rank=False)
    logistic.fit(start_params=start, maxiter=1, cov_type="HC0", disp=False)


def _declined(model):
    X = model.numbers(model.study.test)
    return X[model.predict(X) > THRESHOLD][:DECLINED_ROWS]


def reasons(model):
    values = model.shap(_declined(model), model.numbers(model.study.train, REFERENCES))
    return pd.Series(np.argsort(-values)[:, :4].ravel()).value_counts()


def reasons_again(model):
    """Against those just accepted and a typical one, and for four perturbed copies. No peer finds the boundary."""
    X, references, rng = _declined(model), model.numbers(model.study.train, REFERENCES), np.random.default_rng(0)
    reasons(model)
    scores = model.predict(references)
    accepted = references[np.argsort(-scores)][(scores > THRESHOLD).sum() :]
    spread, copies = np.nanstd(references, axis=0) * (np.nanmax(references % 1, axis=0) > 0), np.tile(X, (4, 1))
    model.shap(X, accepted[: len(accepted) // 10])
    model.shap(X, np.round(np.nanmedian(accepted, axis=0))[None])
    model.shap(copies + 0.02 * spread * rng.normal(size=copies.shape), references)


def contrary_reasons(model):
    X, references = _declined(model), model.numbers(model.study.train, REFERENCES)
    j = model.position("x0")
    cited = (np.argsort(-model.shap(X, references))[:, :4] == j).any(axis=1)
    return (cited & (X[:, j] < np.median(references[:, j]))).mean()


def protected_reasons(model):
    """Proxies are found by a small tree on each input."""
    reasons(model)
    X, women = np.nan_to_num(model.numbers(model.study.test, 20_000)), model.study.test["sex"][:20_000] == "female"
    for j in model.columns(X):
        tree = DecisionTreeRegressor(max_leaf_nodes=20, min_samples_leaf=20).fit(X[::2, [j]], women[::2])
        roc_auc_score(women[1::2], tree.predict(X[1::2, [j]]))


def as_one_tree(study):
    model = make_pipeline(study.model[0], DecisionTreeClassifier(max_depth=6, random_state=0))
    return replace(study, model=clone(model).fit(study.train[study.inputs], study.train["bad"]))


def rules(model):
    leaves = pd.Series(model.final.apply(model.numbers(model.study.test))).value_counts(normalize=True)
    return export_text(model.final, feature_names=model.study.model[0].get_feature_names_out()), leaves


def on_rows(count):
    return {"explanation.subject": {"most_rows": count}}


FEW_REFERENCES = {"explanation.local": {"references": REFERENCES}}
FEW_REASONS = {"adverse_action.reasons": {"rows": DECLINED_ROWS, "references": REFERENCES}}

CONTESTS = [
    Contest("explanation.shapley", "shap", timed(shapley), settings=on_rows(SHAP_ROWS)),
    Contest("explanation.importance", "scikit-learn, shap", timed(rankings), settings=on_rows(SHAP_ROWS)),
    Contest("explanation.weights", "statsmodels", timed(weights), ("pipeline",)),
    Contest("explanation.local", "shap, scikit-learn", timed(local), settings=FEW_REFERENCES),
    Contest("explanation.surrogate", "scikit-learn", timed(surrogate)),
    Contest("explanation.map", "scikit-learn", timed(projection)),
    Contest("adverse_action.frequency", "shap", timed(reasons), settings=FEW_REASONS),
    Contest("adverse_action.stability", "shap", timed(reasons_again), settings=FEW_REASONS),
    Contest("adverse_action.directions", "shap", timed(contrary_reasons), settings=FEW_REASONS),
    Contest("adverse_action.protected", "shap, scikit-learn", timed(protected_reasons), settings=FEW_REASONS),
    Contest("explanation.rules", "scikit-learn", timed(rules), ("forest",), variant=as_one_tree),
]
for models, (rows, for_h) in SIZES.items():
    CONTESTS += [
        Contest("explanation.permutation", "scikit-learn", timed(permutation, rows), models, settings=on_rows(rows)),
        Contest("explanation.dependence", "plain NumPy", timed(dependence, rows), models, settings=on_rows(rows)),
        Contest("explanation.accumulated", "plain pandas", timed(accumulated, rows), models, settings=on_rows(rows)),
        Contest("explanation.interactions", "plain NumPy", timed(interactions, for_h), models, settings=on_rows(for_h)),
    ]
