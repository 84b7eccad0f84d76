"""Peers of the residuals, drift and uncertainty checks. Like a Case, each is handed the model's scores."""

import itertools

import numpy as np
import pandas as pd
from _evidently import evidently_seconds
from scipy import stats
from scipy.special import logit

from peers import Contest
from peers.altered_rows import scores_of

DRIFT_ROWS = 40_000


def scored(study, table, most=None):
    """The inputs as numbers, the outcomes and the scores."""
    table = table[:most]
    X = table[study.inputs].assign(x16=table["x16"].cat.codes)
    return X, table["bad"].to_numpy(), scores_of(study, table)


def log_losses(y, p):
    return -np.log(np.where(y == 1, p, 1 - p).clip(1e-15))


def boosted(X, y, folds=2):
    """Cross-fitted means from small trees that stop early, and the last fit."""
    import lightgbm
    from sklearn.model_selection import KFold

    means = np.empty(len(y))
    for rest, fold in KFold(folds, shuffle=True, random_state=0).split(X):
        stops = np.arange(len(rest)) % 5 == 0
        model = lightgbm.LGBMRegressor(n_estimators=300, num_leaves=12, max_bin=63, n_jobs=0, verbose=-1)
        stopping = {"eval_set": [(X.iloc[rest[stops]], y[rest[stops]])]}
        model.fit(
            X.iloc[rest[~stops]], y[rest[~stops]], callbacks=[lightgbm.early_stopping(12, verbose=False)], **stopping
        )
        means[fold] = model.predict(X.iloc[fold])
    return means, model


def _bands(values, count):
    return pd.qcut(values, count, labels=False, duplicates="drop").fillna(-1).astype(int)


def small_tree(X, values, depth):
    """Grown on the even rows, with each leaf's mean and its error on the odd ones."""
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=0.02).fit(X[::2], values[::2])
    leaves = tree.apply(X[1::2])
    return tree, leaves, pd.Series(values[1::2]).groupby(leaves).agg(["mean", "sem"])


def bias_tests(X, residual):
    """A test of each column's bands, of each pair's product, and of a tree's leaves."""
    for name in X:
        by_band = pd.Series(residual, X.index).groupby(_bands(X[name], 12)).agg(["mean", "sem"])
        stats.chi2.sf(((by_band["mean"] / by_band["sem"]) ** 2).sum(), len(by_band))
    Z = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
    stats.chi2.sf(((Z.T * residual) @ Z) ** 2 / ((Z.T**2 * residual**2) @ Z**2), 1)
    small_tree(X, residual, 3)


def _psi(first, second):
    cuts = np.unique(np.nanquantile(first, np.linspace(0.1, 0.9, 9)))
    counts = np.array([np.bincount(np.searchsorted(cuts, each), minlength=10) + 0.5 for each in (first, second)])
    before, after = counts / counts.sum(axis=1, keepdims=True)
    return (after - before) @ np.log(after / before), stats.chi2_contingency(counts).pvalue


def causes(study):
    X, y, p = scored(study, study.test)
    return lambda: (bias_tests(X, y - p), stats.sem((y - p - boosted(X, y - p, 3)[0]) ** 2 - (y - p) ** 2))


def booster(study):
    """Without H, which scikit-learn lacks."""
    from sklearn.inspection import partial_dependence, permutation_importance

    X, y, p = scored(study, study.test)
    X = X.astype(float)

    def work():
        model, rows = boosted(X, y - p, 3)[1], X[:5000]
        leading = X.columns[np.argsort(-model.feature_importances_)[:20]]
        permutation_importance(model, rows, (y - p)[:5000], n_repeats=3)
        for name in leading[:6]:
            partial_dependence(model, rows.fillna(0), [name], grid_resolution=12, kind="both")
        for pair in itertools.pairwise(leading[:3]):
            partial_dependence(model, rows.fillna(0), pair, grid_resolution=8)

    return work


def tree(study):
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    X, y, p = scored(study, study.test)

    def work():
        nodes, rows = small_tree(X, np.abs(y - p), 3)[0].tree_, X[1::2]
        splits = np.flatnonzero(nodes.feature >= 0)
        for path in (splits[:3], splits[-3:]):
            sides = {f"s{k}": rows.iloc[:, nodes.feature[k]] > nodes.threshold[k] for k in path}
            anova_lm(ols(f"r ~ ({' + '.join(sides)}) ** 2", pd.DataFrame(sides).assign(r=(y - p)[1::2])).fit())

    return work


def largest(study):
    X, y, p = scored(study, study.test)

    def work():
        top = np.abs(y - p) > np.quantile(np.abs(y - p), 0.95)
        return [_psi(values[~top], values[top]) for values in X.to_numpy(float).T]

    return work


def plots(study):
    X, y, p = scored(study, study.test)
    X, residual = X.assign(prediction=p), pd.Series(y - p, X.index)
    return lambda: [residual.groupby(_bands(X[name], 12)).agg(["mean", "sem", "size"]) for name in X]


def variance(study):
    X, y, p = scored(study, study.test)

    def work():
        residual = pd.Series(y - p - boosted(X, y - p)[0], X.index)
        return [stats.levene(*(rows for _, rows in residual.groupby(_bands(X[name], 5)))) for name in X]

    return work


def over_time(study):
    import statsmodels.api as sm

    X, y, p = scored(study, study.test)
    month = study.test["month"].dt.month.to_numpy()

    def work():
        residual = y - p - boosted(X, y - p)[0]
        for degree in (1, 2):
            sm.OLS(residual, np.vander(month, degree + 1)).fit(cov_type="cluster", cov_kwds={"groups": month}).pvalues  # noqa: B018
        return pd.Series(residual).groupby(month).agg(["mean", "sem"])

    return work


def segments(study):
    from sklearn.metrics import roc_auc_score

    X, y, p = scored(study, study.test)

    def work():
        table = pd.DataFrame({"y": y, "p": p, "loss": log_losses(y, p), "left": y - p - boosted(X, y - p)[0]}, X.index)
        for _, rows in itertools.chain(table.groupby(X["x16"]), table.groupby(_bands(X["x0"], 5))):
            roc_auc_score(rows["y"], rows["p"]), rows["loss"].sem(), stats.ttest_1samp(rows["left"], 0)

    return work


def overfitting(study):
    (X, y, p), (X_test, y_test, p_test) = (scored(study, table, DRIFT_ROWS) for table in (study.train, study.test))

    def work():
        own, plainer = log_losses(y_test, p_test), boosted(X, y)[1].predict(X_test).clip(1e-3, 1 - 1e-3)
        stats.ttest_ind(own, log_losses(y, p), equal_var=False), stats.ttest_rel(own, log_losses(y_test, plainer))
        small_tree(pd.concat([X, X_test]), np.append(-log_losses(y, p) / len(y), own / len(own)), 2)

    return work


def drift_by_evidently(study):
    """One statistic a column, where ours gives three and a test."""
    old, new = (table[study.inputs].assign(score=scores_of(study, table)) for table in (study.train, study.test))
    return lambda: evidently_seconds({"DataDriftPreset": {"method": "psi"}}, old, new)


def drift_by_scipy(study):
    old, new = (X.assign(score=p) for X, _, p in (scored(study, table) for table in (study.train, study.test)))

    def work():
        for name in old:
            first, second = old[name].dropna().to_numpy(), new[name].dropna().to_numpy()
            (
                _psi(first, second),
                stats.ks_2samp(first, second, method="asymp"),
                stats.wasserstein_distance(first, second),
            )

    return work


def _pooled(study):
    old, new = (scored(study, table, DRIFT_ROWS) for table in (study.train, study.test))
    is_new = np.repeat([0.0, 1.0], [len(old[1]), len(new[1])])
    return pd.concat([old[0], new[0]], ignore_index=True), np.append(old[1], new[1]), is_new, new


def domain_classifier(study):
    """With each input's PSI, since a single input that moved is the smaller cause."""
    X, _, is_new, _ = _pooled(study)
    old, new = (scored(study, table)[0].to_numpy(float).T for table in (study.train, study.test))

    def work():
        list(map(_psi, old, new))
        chance = boosted(X, is_new)[0]
        return stats.mannwhitneyu(chance[is_new == 1], chance[is_new == 0]), _psi(
            chance[is_new == 0], chance[is_new == 1]
        )

    return work


def concept(study):
    """The same doubly robust plan: models of membership, outcome and loss, and two searches for changed effects."""
    X, y, is_new, (X_new, y_new, p_new) = _pooled(study)

    def work():
        contrast, old = is_new - boosted(X, is_new)[0], is_new == 0
        seen, stand_in = boosted(X[old], y[old])
        loss = log_losses(y, np.append(seen, stand_in.predict(X_new)).clip(1e-3, 1 - 1e-3))
        stats.ttest_1samp(contrast * (loss - boosted(X, loss)[0]), 0)
        bias_tests(X, contrast * (y - boosted(X, y)[0]))
        bias_tests(X_new, y_new - p_new)

    return work


def _mapie(y, p, rows=slice(1, None, 2)):
    """Whether each row's set holds its outcome, and the set's size, calibrated on the even rows."""
    from mapie.classification import SplitConformalClassifier
    from sklearn.linear_model import LogisticRegression

    stored = LogisticRegression()
    stored.coef_, stored.intercept_, stored.classes_ = np.ones((1, 1)), np.zeros(1), np.arange(2)
    stored.n_features_in_, margin = 1, logit(p.clip(1e-12, 1 - 1e-12))[:, None]
    conformal = SplitConformalClassifier(stored, confidence_level=0.9, prefit=True).conformalize(margin[::2], y[::2])
    sets = conformal.predict_set(margin[rows])[1][..., 0]
    return pd.DataFrame({"covered": sets[np.arange(len(sets)), y[rows]], "width": sets.sum(axis=1)})


def _coverage(sets, by):
    from statsmodels.stats.proportion import proportion_confint

    table = sets.groupby(np.asarray(by)).agg(held=("covered", "sum"), rows=("covered", "size"), width=("width", "mean"))
    return table, proportion_confint(table["held"], table["rows"], method="beta")


def _leading(study, count):
    """By how far shuffling each input moves the scores of 400 rows."""
    rows = study.train[study.inputs][:400]
    shuffled = pd.concat([rows.assign(**{name: rows[name].array[::-1]}) for name in rows])
    moves = (scores_of(study, shuffled).reshape(-1, len(rows)) - scores_of(study, rows)).std(axis=1)
    return rows.columns[np.argsort(-moves)[:count]]


def coverage(study):
    """Calibrated once, where ours also calibrates by class."""
    _, y, p = scored(study, study.test)

    def work():
        hashes = (pd.util.hash_pandas_object(t[[*study.inputs, "bad"]], index=False) for t in (study.test, study.train))
        fresh = ~next(hashes).isin(next(hashes)).to_numpy()
        return _coverage(_mapie(y[fresh], p[fresh]), y[fresh][1::2])

    return work


def coverage_by_segment(study):
    X, y, p = scored(study, study.test)

    def work():
        sets, bands = _mapie(y, p), [_bands(each, 5) for each in (pd.Series(p), *(X[n] for n in _leading(study, 5)))]
        return [_coverage(sets, by[1::2]) for by in (*bands, study.test["sex"], study.test["month"])]

    return work


def widest(study):
    from sklearn.neighbors import KNeighborsRegressor

    X, y, p = scored(study, study.test, 20_000)

    def work():
        sizes = _mapie(y, p, slice(None))["width"].to_numpy()
        _, leaves, widths = small_tree(X, sizes, 3)
        inside = np.isin(leaves, widths["mean"].nlargest(3).index)
        Z = ((X - X.mean()) / X.std())[_leading(study, 20)].fillna(0)
        foreseen = KNeighborsRegressor().fit(Z[::2], (y - p)[::2]).predict(Z[1::2][inside])
        return stats.ttest_1samp(foreseen * (y - p)[1::2][inside], 0)

    return work


AS_AMOUNTS = {"task": "regression", "threshold": None}
SEGMENTS = {"residuals.segments": {"by": ["x16", "x0"]}}

CONTESTS = [
    Contest("residuals.causes", "plain: SciPy, scikit-learn, LightGBM", causes),
    Contest("residuals.booster", "LightGBM and scikit-learn", booster),
    Contest("residuals.tree", "scikit-learn and statsmodels", tree),
    Contest("residuals.largest", "plain: NumPy", largest),
    Contest("residuals.plots", "plain: pandas", plots),
    # These three first take out what the inputs explain, so their peers do too, by boosting.
    Contest("residuals.variance", "SciPy and LightGBM", variance, models=("function",), case=AS_AMOUNTS),
    Contest("residuals.over_time", "statsmodels and LightGBM", over_time),
    Contest("residuals.segments", "scikit-learn and LightGBM", segments, settings=SEGMENTS),
    Contest("residuals.overfitting", "plain: scikit-learn, LightGBM", overfitting),
    Contest("drift.features", "Evidently", drift_by_evidently, times_itself=True),
    Contest("drift.features", "SciPy", drift_by_scipy),
    Contest("drift.classifier", "plain: LightGBM, SciPy", domain_classifier),
    Contest("drift.concept", "plain: LightGBM, SciPy", concept),
    Contest("uncertainty.coverage", "MAPIE", coverage),
    Contest("uncertainty.segments", "MAPIE", coverage_by_segment),
    Contest("uncertainty.widest", "MAPIE and scikit-learn", widest),
]
