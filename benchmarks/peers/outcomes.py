"""Peers of the data, performance and fairness checks.

Both sides start from predictions that are already made. The peers give no intervals where they would need a bootstrap
for them, though we do.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from _evidently import evidently_seconds
from _studies import THRESHOLD
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from peers import Contest
from secondline.core.cores import threads

BANDS = [0.02, 0.05, 0.1, 0.2, 0.4]
RATED = {"decision": {"rating": {"bands": BANDS, "previous": "x1"}}}
OWN_EXPECTATIONS = [
    {"type": "expect_column_values_to_be_between", "column": "x1", "min_value": 0},
    {"type": "expect_column_values_to_be_in_set", "column": "x16", "value_set": list("abcdef")},
    {"type": "expect_column_mean_to_be_between", "column": "x0", "min_value": -1, "max_value": 1},
]


def risk(model, X):
    return model(X) if callable(model) else model.predict_proba(X)[:, 1]


def scored(study):
    """The training and the test rows, each with its score and decision."""
    both = [rows.assign(score=risk(study.model, rows[study.inputs])) for rows in (study.train, study.test)]
    return [rows.assign(accepted=rows["score"] <= THRESHOLD, good=1 - rows["bad"]) for rows in both]


def as_numbers(X):
    return X.apply(lambda column: column.cat.codes if column.dtype == "category" else column).fillna(0)


def on_scores(work):
    def prepare(study):
        train, test = scored(study)
        return lambda: work(train, test)

    return prepare


def profile(study):
    rows = study.train.drop(columns=["bad", "month"])
    numbers = rows.select_dtypes("number")
    modes = rows.drop(columns=numbers.columns).mode
    return lambda: (numbers.quantile([0.01, 0.5, 0.99]), modes(), rows.nunique(), rows.isna().mean())


def repeats(study):
    def work():
        train, test = (pd.util.hash_pandas_object(rows, index=False) for rows in (study.train, study.test))
        return train.duplicated().sum(), test.duplicated().sum(), test.isin(train).sum()

    return work


def with_identifier(study):
    train, test = (rows.assign(account_id=rows.index) for rows in (study.train, study.test))
    return replace(study, train=train, test=test)


def identifiers(study):
    def work():
        distinct = pd.concat([study.train["account_id"], study.test["account_id"]]).nunique()
        rows = study.train[:5000]
        shuffled = rows.assign(account_id=rows["account_id"].array[::-1])
        return distinct, (risk(study.model, rows) != risk(study.model, shuffled)).mean()

    return work


def alone_and_together(X, y, rounds, leaves):
    """How well a tree on each column, and boosting on all, fitted to half of the rows, find `y` in the others."""
    from lightgbm import LGBMClassifier

    half = len(X) // 2
    for j in range(X.shape[1]):
        tree = DecisionTreeRegressor(max_leaf_nodes=20, min_samples_leaf=20).fit(X[:half, [j]], y[:half])
        metrics.roc_auc_score(y[half:], tree.predict(X[half:, [j]]))
    booster = LGBMClassifier(n_estimators=rounds, num_leaves=leaves, n_jobs=threads(), verbose=-1).fit(
        X[:half], y[:half]
    )
    return metrics.roc_auc_score(y[half:], booster.predict_proba(X[half:])[:, 1])


def leakage(study):
    def work():
        rows = study.train[:40_000]
        X, y = as_numbers(rows[[*study.inputs, "sex"]]).to_numpy(), rows["bad"].to_numpy()
        return alone_and_together(X, y, 20, 16), LogisticRegression(C=1e3).fit(X[::2], y[::2]).score(X[1::2], y[1::2])

    return work


def proxies(study):
    rows = study.test[:20_000]
    women = (rows["sex"] == "female").to_numpy()
    return lambda: alone_and_together(as_numbers(rows[study.inputs]).to_numpy(), women, 40, 8)


def validated(frame, expectations):
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("rows").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": frame})
    classes = [getattr(gx.expectations, each["type"].title().replace("_", "")) for each in expectations]
    arguments = [{key: value for key, value in each.items() if key != "type"} for each in expectations]
    suite = gx.ExpectationSuite(
        "suite", expectations=[make(**given) for make, given in zip(classes, arguments, strict=True)]
    )
    return batch.validate(suite, result_format={"result_format": "BASIC", "partial_unexpected_count": 0})


def expectations(study):
    def work():
        suite = [{"type": "expect_table_columns_to_match_set", "column_set": list(study.train)}]
        for name in [*study.inputs, "sex"]:
            column = study.train[name]
            if column.dtype == "category":
                values = {"type": "expect_column_values_to_be_in_set", "value_set": list(column.unique())}
            else:
                values = {"type": "expect_column_values_to_be_between"}
                values |= {"min_value": column.min(), "max_value": column.max()}
            typed = {"type": "expect_column_values_to_be_of_type", "type_": column.dtype.type.__name__}
            filled = {"type": "expect_column_values_to_not_be_null", "mostly": 0.99 * column.notna().mean()}
            suite.extend(each | {"column": name} for each in (typed, filled, values))
        return validated(study.test[:200_000], suite)

    return work


def own_expectations(study):
    return lambda: [validated(rows, OWN_EXPECTATIONS) for rows in (study.train, study.test)]


def metric_set(y, score):
    others, events, _ = metrics.roc_curve(y, score)
    ranked = metrics.auc(others, events), (events - others).max(), metrics.average_precision_score(y, score)
    return *ranked, metrics.log_loss(y, score), metrics.brier_score_loss(y, score)


def all_metrics(*samples):
    return [metric_set(rows["bad"], rows["score"]) for rows in samples]


def calibration(train, test):
    for rows in (train, test):
        calibration_curve(rows["bad"], rows["score"], n_bins=10, strategy="quantile")
    margin = stats.logistic.ppf(test["score"].clip(1e-9, 1 - 1e-9))
    terms = np.vander((margin - margin.mean()) / margin.std(), 4)[:, :3]
    regression = LogisticRegression(C=np.inf, solver="newton-cholesky")
    corrected = cross_val_predict(regression, terms, test["bad"], method="predict_proba")
    return metrics.log_loss(test["bad"], corrected) / metrics.log_loss(test["bad"], test["score"])


def by_evidently(report):
    def prepare(study):
        train, test = (rows.drop(columns=["accepted", "good"]) for rows in scored(study))
        return lambda: evidently_seconds([report], train, test, target="bad", score="score")

    return prepare


def grades(scores):
    return np.searchsorted(BANDS, scores)


def backtest(_, test):
    table = test.groupby(grades(test["score"])).agg(n=("bad", "size"), d=("bad", "sum"), p=("score", "mean"))
    n, d, p = table["n"], table["d"], table["p"]
    squares = ((d - n * p) ** 2 / (n * p * (1 - p))).sum()
    return stats.beta.cdf(p, d + 0.5, n - d + 0.5), stats.binom.sf(d - 1, n, p), stats.chi2.sf(squares, len(table))


def grade_auc(_, test):
    """With DeLong's variance, from midranks."""
    grade, bad = grades(test["score"]), test["bad"].to_numpy() == 1
    ranks = stats.rankdata(grade)
    beaten = [(ranks[side] - stats.rankdata(grade[side])) / (~side).sum() for side in (bad, ~bad)]
    return beaten[0].mean(), sum(each.var(ddof=1) / len(each) for each in beaten)


def concentration(*samples):
    return [stats.variation(pd.Series(grades(rows["score"])).value_counts(normalize=True)) for rows in samples]


def migration(_, test):
    return pd.crosstab(grades(test["x1"]), grades(test["score"]), normalize="index")


def by_sex(measures, rows, predictions):
    from fairlearn.metrics import MetricFrame

    return MetricFrame(metrics=measures, y_true=rows["good"], y_pred=predictions, sensitive_features=rows["sex"])


def impact(_, test):
    from fairlearn.metrics import selection_rate

    scores = test.groupby("sex")["score"].agg(["mean", "var", "size"])
    return by_sex(selection_rate, test, test["accepted"]).ratio(), scores


def errors(_, test):
    from fairlearn.metrics import false_negative_rate, false_positive_rate

    rates = {"declined": false_negative_rate, "accepted": false_positive_rate, "good": metrics.precision_score}
    ranks = {"auc": metrics.roc_auc_score, "loss": metrics.log_loss}
    return by_sex(rates, test, test["accepted"].astype(int)).difference(), by_sex(
        ranks, test, 1 - test["score"]
    ).difference()


def thresholds(_, test):
    """In pandas, which is many times faster at this than fairlearn."""
    cuts = [*test["score"].quantile([*np.arange(1, 10) / 10, 0.95]), THRESHOLD]
    accepted = pd.DataFrame({cut: test["score"] <= cut for cut in cuts})
    return accepted.groupby(test["sex"]).mean(), accepted.groupby([test["sex"], test["bad"]]).mean()


def direct_use(study):
    _, test = scored(study)

    def work():
        women = test[test["sex"] == "female"][:20_000]
        return ((risk(study.model, women.assign(sex="male")) <= THRESHOLD) != women["accepted"]).mean()

    return work


def drivers(study):
    import shap

    pairs = 2_000 if len(study.inputs) < 100 else 200
    X = study.test[study.inputs]
    coded, levels = X.assign(x16=X["x16"].cat.codes).to_numpy(float), X["x16"].dtype

    def predict(rows):
        frame = pd.DataFrame(rows, columns=X.columns)
        return risk(study.model, frame.assign(x16=pd.Categorical.from_codes(frame["x16"].astype(int), dtype=levels)))

    def work():
        # As many pairs as ours, each with one permutation there and back. Many references a row are shap's fastest way.
        women, men = (coded[study.test["sex"] == sex] for sex in ("female", "male"))
        explainer = shap.PermutationExplainer(predict, men[:20], seed=0)
        return explainer(women[: pairs // 20], max_evals=2 * X.shape[1] + 1, silent=True)

    return work


def alternatives(study):
    (train, test), find_drivers = scored(study), drivers(study)

    def work():
        find_drivers()
        # The first refit shows that refits stand for the model, as ours does.
        for change in ({}, {"x0": train["x0"].median()}):
            refitted = clone(study.model).fit(train[study.inputs].assign(**change), train["bad"])
            score = risk(refitted, test[study.inputs].assign(**change))
            accepted = pd.Series(score <= np.quantile(score, test["accepted"].mean()), test.index)
            metrics.roc_auc_score(test["bad"], score), accepted.groupby(test["sex"]).mean()

    return work


CONTESTS = [
    Contest("data.profile", "pandas", profile),
    Contest("data.profile", "Evidently", by_evidently("DataSummaryPreset"), times_itself=True),
    Contest("data.repeats", "pandas", repeats),
    Contest("data.identifiers", "pandas", identifiers, ("function",), variant=with_identifier),
    Contest("data.leakage", "plain scikit-learn and LightGBM", leakage),
    Contest("data.expectations", "Great Expectations", expectations),
    Contest(
        "data.own_expectations",
        "Great Expectations",
        own_expectations,
        settings={"data.own_expectations": {"expectations": OWN_EXPECTATIONS}},
    ),
    Contest("performance.metrics", "scikit-learn", on_scores(all_metrics)),
    Contest("performance.metrics", "Evidently", by_evidently("ClassificationQuality"), times_itself=True),
    Contest("performance.calibration", "scikit-learn", on_scores(calibration)),
    Contest("performance.grade_backtest", "plain pandas and SciPy", on_scores(backtest), case=RATED),
    Contest("performance.grade_auc", "plain SciPy", on_scores(grade_auc), case=RATED),
    Contest("performance.grade_concentration", "plain pandas", on_scores(concentration), case=RATED),
    Contest("performance.grade_migration", "plain pandas", on_scores(migration), case=RATED),
    Contest("fairness.impact", "fairlearn", on_scores(impact)),
    Contest("fairness.errors", "fairlearn", on_scores(errors)),
    Contest("fairness.thresholds", "plain pandas", on_scores(thresholds)),
    Contest("fairness.direct_use", "plain pandas", direct_use, models=("function",), case={"features": None}),
    Contest("fairness.drivers", "shap", drivers),
    Contest("fairness.proxies", "plain scikit-learn and LightGBM", proxies),
    Contest(
        "fairness.alternatives",
        "plain scikit-learn and shap",
        alternatives,
        models=("booster", "forest", "pipeline", "network"),
        settings={"fairness.alternatives": {"without": ["x0"]}},
    ),
]
